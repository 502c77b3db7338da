//! The planner. Every split is made in two stages: the views are cut into tiles, each for one node, and in a sort-last
//! split each tile's data is then shared among that node's team.
//!
//! Combined splits reuse the sort-first balancers by showing them a wall on which they can only do the right thing:
//! one with a single node for each host, or one on which each eye's nodes are a pool that owns that eye's views.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::bands::BandChooser;
use crate::cost::{Factors, Loads};
use crate::eyes;
use crate::ids::NodeId;
use crate::link::Network;
use crate::pacing::Pacing;
use crate::piece_costs::PieceCosts;
use crate::plan::{Interval, Measured, Plan, SortLast, Task, Tile};
use crate::ranges::RangeBalancer;
use crate::screen::ScreenBalancer;
use crate::strategy::{Balance, Split, Strategy};
use crate::turns::Turns;
use crate::wall::Wall;

/// Plans one frame after another. Every [`Wall`] that it is given has the same nodes and views.
pub struct Planner {
    strategy: Strategy,
    screen: ScreenBalancer,
    turns: Turns,
    /// The chooser of bands, if tasks can have bands and the balancer does not choose them itself.
    bands: Option<BandChooser>,
    /// Each team's balancer, under the team's first node.
    ranges: BTreeMap<NodeId, RangeBalancer>,
}

impl Planner {
    /// `gpus` has each node's factors, and `network` what is known of the links before any is used.
    pub fn new(strategy: Strategy, wall: &Wall, gpus: &[Factors], network: Network) -> Self {
        let slowness = |node: NodeId| {
            let on_its_host = NodeId::all(gpus.len()).filter(|&other| wall.share_host(node, other)).count();
            let team_size = if strategy.split == Split::DataAndScreen { on_its_host } else { 1 };
            gpus[node].typical_cost() / gpus[0].typical_cost() / team_size as f64
        };
        let screen = match strategy.split {
            Split::Data | Split::Time | Split::Eye => ScreenBalancer::Off,
            Split::Screen | Split::DataAndScreen | Split::EyeAndScreen => {
                ScreenBalancer::new(&strategy, gpus[0], NodeId::all(gpus.len()).map(slowness).collect(), network)
            }
        };
        // In a split by time, a whole frame travels while its node draws the next.
        let has_bands = !strategy.split.is_sort_last() && strategy.split != Split::Time;
        let needs_chooser = has_bands && !matches!(screen, ScreenBalancer::Auto(_));
        let bands = needs_chooser.then(|| BandChooser::new(strategy.max_bands, gpus));
        Self { strategy, screen, turns: Turns::default(), bands, ranges: BTreeMap::new() }
    }

    /// Takes in what a node has measured as it started: the costs of its pieces, and the rate at which bytes came from
    /// another host. Call it again when the node is restarted. What was not measured is guessed.
    pub fn introduce(&mut self, wall: &Wall, node: NodeId, costs: PieceCosts, network_gbit: Option<f64>) {
        if let ScreenBalancer::Auto(auto) = &mut self.screen {
            auto.introduce(wall, node, costs, network_gbit);
        }
        if let Some(bands) = &mut self.bands {
            bands.introduce(node, costs);
        }
    }

    /// Takes in the pacing of the frames that are observed and planned from now on.
    pub fn set_pacing(&mut self, pacing: Pacing) {
        if let ScreenBalancer::Auto(auto) = &mut self.screen {
            auto.set_pacing(pacing);
        }
    }

    /// Whether the next plan is worth a round of estimates.
    pub fn wants_estimates(&self, wall: &Wall) -> bool {
        self.screen.wants_estimates() && self.screen_wall(wall).living().count() > 1
    }

    /// `loads` has the estimate of every view, if they were wanted.
    pub fn plan(&mut self, wall: &Wall, loads: Option<&[Loads]>) -> Plan {
        // Cut the views into tiles.
        let mut plan = match self.strategy.split {
            Split::Time => Plan { tasks: self.turns.plan(wall), ..Plan::default() },
            Split::Eye => Plan { tasks: eyes::assign(wall), ..Plan::default() },
            _ => {
                // A layer is drawn whole, and has bands only as it is read back.
                let max_bands = if self.strategy.split.is_sort_last() { 1 } else { self.strategy.max_bands };
                self.screen.plan(&self.screen_wall(wall), loads, &Strategy { max_bands, ..self.strategy })
            }
        };
        plan.tasks.sort_by_key(|task| (task.view, task.rect.y, task.rect.x));
        for task in &mut plan.tasks {
            task.destination = wall.views[task.view].owner;
            task.bands = self.bands.as_ref().map_or(task.bands, |chooser| chooser.bands(task));
        }

        // Share each tile's data among a team.
        if self.strategy.split.is_sort_last() {
            plan.tasks = plan.tasks.iter().flat_map(|tile| self.share_data(wall, tile)).collect();
            plan.sort_last = Some(SortLast { exchange: self.strategy.exchange, max_bands: self.strategy.max_bands });
        }
        plan
    }

    /// Takes in what a frame took, and each task unless its node was lost. `wall` is the one that was planned for.
    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>], frame_ms: f64) {
        if self.strategy.split == Split::Time {
            return self.turns.observe(wall, plan, measured);
        }
        if let Some(bands) = &mut self.bands {
            for (task, measured) in plan.tasks.iter().zip(measured) {
                if let Some(measured) = measured {
                    bands.observe(wall, task, measured);
                }
            }
        }
        let screen_wall = self.screen_wall(wall);
        let as_planned = |tile: Tile<'_>| screen_task(&screen_wall, tile);
        let screen_plan =
            Plan { tasks: plan.tiles().map(as_planned).collect(), forecast: plan.forecast, sort_last: None };
        let measured: Vec<_> = plan.tiles().map(|tile| slowest(tile, measured)).collect();
        self.screen.observe(&screen_wall, &screen_plan, &measured, frame_ms);
    }

    /// Takes in how long a node took to make its displays' pictures, where its helpers can draw ahead meanwhile or a
    /// refresh is to be made.
    pub fn observe_composing(&mut self, node: NodeId, ms: f64) {
        if let ScreenBalancer::Auto(auto) = &mut self.screen {
            auto.observe_composing(node, ms);
        }
    }

    /// Takes in how long each node worked on a frame, unless it was lost, and whether the frame shows what the one
    /// before did.
    pub fn observe_busy(&mut self, plan: &Plan, busy_ms: &[Option<f64>], is_still: bool) {
        if self.strategy.balance == Balance::Off {
            return;
        }
        for (first_node, balancer) in &mut self.ranges {
            if let Some(tile) = plan.tiles().find(|tile| tile.tasks[0].node == *first_node) {
                balancer.observe(tile.tasks, busy_ms, is_still);
            }
        }
    }

    /// The wall as the sort-first balancer is to see it.
    fn screen_wall<'a>(&self, wall: &'a Wall) -> Cow<'a, Wall> {
        match self.strategy.split {
            Split::DataAndScreen => Cow::Owned(one_node_per_host(wall)),
            Split::EyeAndScreen => Cow::Owned(eyes::one_pool_per_eye(wall)),
            _ => Cow::Borrowed(wall),
        }
    }

    fn share_data(&mut self, wall: &Wall, tile: &Task) -> Vec<Task> {
        let is_in_team = |&node: &NodeId| self.strategy.split == Split::Data || wall.share_host(node, tile.node);
        let team: Vec<NodeId> = wall.living().filter(is_in_team).collect();
        let cuts = self.ranges.entry(team[0]).or_default().cuts(&team);
        let task = |(&node, ends): (&NodeId, &[f64])| Task {
            node,
            range: Interval(ends[0], ends[1]),
            compress: false,
            ..*tile
        };
        team.iter().zip(cuts.windows(2)).map(task).collect()
    }
}

/// The first living node of each host stands for all of that host's nodes.
fn one_node_per_host(wall: &Wall) -> Wall {
    let first_on_host = |node: NodeId| wall.living().find(|&other| wall.share_host(node, other)).unwrap_or(node);
    let mut hosts = wall.clone();
    for node in wall.living() {
        let first = first_on_host(node);
        hosts.nodes[node].alive = node == first;
        if !wall.share_pool(node, first) {
            // A host with unlike GPUs is like no other.
            hosts.nodes[first].pool = usize::MAX - first.0;
        }
    }
    for (id, view) in wall.shown() {
        hosts.views[id].owner = first_on_host(view.owner);
    }
    hosts
}

/// A tile as the sort-first balancer planned it.
fn screen_task(screen_wall: &Wall, tile: Tile<'_>) -> Task {
    let first = tile.tasks[0];
    Task { range: Interval::WHOLE, destination: screen_wall.views[first.view].owner, ..first }
}

/// What a tile took, as if its slowest node had drawn it alone. Its first task has the cost of its transfer.
fn slowest(tile: Tile<'_>, measured: &[Option<Measured>]) -> Option<Measured> {
    let mut tasks = measured[tile.first_task.0..][..tile.tasks.len()].iter();
    let first = (*tasks.next()?)?;
    tasks.try_fold(first, |tile, task| Some(Measured { draw_ms: tile.draw_ms.max((*task)?.draw_ms), ..tile }))
}
