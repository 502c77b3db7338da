//! The planner and the governor, with what they must be told of the site, the members and the frames.

use cyclorama_plan::{
    Balance, Factors, Governor, Loads, Measured, Network, NodeId, Pacing, Plan, Planner, Quality, Split, Strategy,
    ViewId, Wall, WallNode, WallView,
};
use cyclorama_site::{Effects, Site, SiteView};

use super::events::{Action, Config, Context};
use super::membership::Membership;
use crate::protocol::{Assignment, Estimator, FrameState, Hardware, Show, drawn_size};
use crate::report::{Phase, Report};

pub(super) struct Planning {
    config: Config,
    /// The site's wall at full resolution.
    site_wall: Wall,
    network: Network,
    planner: Planner,
    governor: Option<Governor>,
    has_warned_of_unlike_gpus: bool,
}

/// A frame that was released, as the planner learns from it.
pub(super) struct Observation<'a> {
    pub wall: &'a Wall,
    pub plan: &'a Plan,
    pub quality: Quality,
    /// Each node's report, if the node took part.
    pub reports: Vec<Option<&'a Report>>,
    pub frame_ms: f64,
    /// Whether the frame shows what the one before did.
    pub is_still: bool,
    /// Whether helpers could draw the next frame while owners composed this one.
    pub overlaps_next: bool,
    /// The time between two refreshes of the displays, if frames wait for them.
    pub refresh_ms: Option<f64>,
}

impl Planning {
    pub fn new(config: Config, show: &Show) -> Self {
        let site = &show.site;
        // In a split by data, the effects decide how ranges are composited, which may change only with the world.
        let tradable = if show.split.is_sort_last() { Effects::NONE } else { show.settings.effects };
        let site_wall = site_wall(site, config.separates_nodes);
        let network = Network::new(&site_wall, config.between_hosts);
        let gpus = vec![Factors::HARDWARE; site.nodes.len()];
        Self {
            planner: Planner::new(config.strategy.clone(), &site_wall, &gpus, network.clone()),
            governor: config.target_fps.map(|rate| Governor::new(rate).with_effects(tradable)),
            has_warned_of_unlike_gpus: false,
            config,
            site_wall,
            network,
        }
    }

    pub fn balance(&self) -> Balance {
        self.config.strategy.balance
    }

    /// Begins anew with a balancer, on the present site. A GPU that has not been seen is taken to be like the first
    /// that has.
    pub fn restart(&mut self, balance: Balance, membership: &Membership, context: &Context<'_>) {
        self.config.strategy.balance = balance;
        self.site_wall = site_wall(&context.show.site, self.config.separates_nodes);
        self.network = Network::new(&self.site_wall, self.config.between_hosts);
        let known = || membership.slots.iter().map(|slot| slot.gpu.as_ref().map(|gpu| gpu.factors));
        let first = known().flatten().next().unwrap_or(Factors::HARDWARE);
        let gpus: Vec<Factors> = known().map(|factors| factors.unwrap_or(first)).collect();
        self.planner = Planner::new(self.config.strategy.clone(), &self.site_wall, &gpus, self.network.clone());
        for node in membership.nodes() {
            self.introduce(node, membership);
        }
    }

    /// Tells the planner what a node has measured as it started. The planner of a site that is being replaced may have
    /// other nodes, and is told nothing.
    pub fn introduce(&mut self, node: NodeId, membership: &Membership) {
        let has_these_nodes = self.site_wall.nodes.len() == membership.slots.len();
        if let Some(gpu) = membership.slots[node].gpu.as_ref().filter(|_| has_these_nodes) {
            self.planner.introduce(&self.site_wall, node, gpu.piece_costs, gpu.network_gbit);
        }
    }

    pub fn quality(&self) -> Quality {
        self.governor.as_ref().map_or(Quality::FULL, Governor::quality)
    }

    /// The wall of a frame in which the members that are now active take part. A node that lacks a film's frame is like no
    /// other, so it helps nobody.
    pub fn wall_of(&self, state: &FrameState, membership: &Membership) -> Wall {
        let mut wall = self.wall(membership, state);
        let lacks_film = |node: &NodeId| state.film_holders.as_ref().is_some_and(|holders| !holders.contains(node));
        for node in membership.nodes().filter(lacks_film) {
            wall.nodes[node].pool = wall.nodes.len() + node.0;
        }
        wall
    }

    fn wall(&self, membership: &Membership, state: &FrameState) -> Wall {
        let mut wall = self.site_wall.clone();
        let mut kinds: Vec<&Hardware> = Vec::new();
        for node in membership.nodes() {
            wall.nodes[node].alive = membership.active(node).is_some();
            if let Some(gpu) = membership.slots[node].gpu.as_ref().filter(|_| !self.config.mixes_gpus) {
                let known = kinds.iter().position(|kind| is_alike(kind, gpu));
                wall.nodes[node].pool = known.unwrap_or(kinds.len());
                if known.is_none() {
                    kinds.push(gpu);
                }
            }
        }
        for view in &mut wall.views {
            view.size = drawn_size(view.size, state.quality) + 2 * state.planned_guard_px;
        }
        wall
    }

    /// Deals the views out to be estimated, if the planner wants that.
    pub fn estimators(&self, wall: &Wall) -> Vec<Estimator> {
        if !self.planner.wants_estimates(wall) {
            return Vec::new();
        }
        wall.shown().zip(wall.living().cycle()).map(|((view, _), node)| Estimator { view, node }).collect()
    }

    pub fn plan(&mut self, wall: &Wall, loads: Option<&[Loads]>) -> Plan {
        self.planner.plan(wall, loads)
    }

    /// A frame for a newcomer to draw alone, so that its shaders and its data are ready when it joins. It draws its own
    /// views, or if it has none the first. If the data is split, it draws only the range that it is going to get.
    pub fn warm_up(&self, node: NodeId, membership: &Membership, state: &FrameState) -> Assignment {
        let split = self.config.strategy.split;
        let mut wall = self.wall(membership, state);
        for other in membership.nodes() {
            wall.nodes[other].alive = other == node || (wall.nodes[other].alive && split.is_sort_last());
        }
        if !wall.views.iter().any(|view| view.owner == node) {
            wall.views[0].owner = node;
        }
        let strategy = Strategy { split, balance: Balance::Off, ..Default::default() };
        let gpus = vec![Factors::HARDWARE; wall.nodes.len()];
        let plan = Planner::new(strategy, &wall, &gpus, self.network.clone()).plan(&wall, None);
        let mut members = vec![None; wall.nodes.len()];
        members[node] = membership.member(node).map(|member| member.incarnation);
        Assignment { plan, members, has_software_node: false, only_loads: split.is_sort_last() }
    }

    pub fn learn(&mut self, observation: &Observation<'_>) {
        let refresh_ms = observation.refresh_ms.filter(|ms| ms.is_normal() && *ms > 0.0);
        self.planner.set_pacing(Pacing { refresh_ms, is_quality_reduced: self.quality() != Quality::FULL });
        self.planner.observe(observation.wall, observation.plan, &measured(observation), observation.frame_ms);
        for (node, report) in NodeId::all(observation.reports.len()).zip(&observation.reports) {
            if let Some(report) = report.filter(|_| observation.overlaps_next || refresh_ms.is_some()) {
                let uploading_ms: f64 = report.received.iter().map(|(_, piece)| piece.receive_ms).sum();
                self.planner.observe_composing(node, (report.total_ms(Phase::Compose) - uploading_ms).max(0.0));
            }
        }
        let busy_ms: Vec<Option<f64>> = observation.reports.iter().map(|report| report.map(Report::busy_ms)).collect();
        self.planner.observe_busy(observation.plan, &busy_ms, observation.is_still);
        if let Some(governor) = &mut self.governor {
            // A frame that is drawn in turn has the time of a whole round.
            let turns = if self.config.strategy.split == Split::Time { observation.wall.living().count() } else { 1 };
            // A lower resolution also shortens the time that a node waits for its pieces.
            let work_ms = |report: &&Report| report.busy_ms().max(report.total_ms(Phase::Transfer));
            let slowest_ms = observation.reports.iter().flatten().map(work_ms).fold(0.0, f64::max);
            governor.set_refresh(refresh_ms);
            governor.observe(observation.quality, observation.frame_ms, slowest_ms / turns.max(1) as f64);
        }
    }

    /// Says once that the show has unlike GPUs, and what follows from that.
    pub fn check_gpus(&mut self, membership: &Membership, context: &mut Context<'_>) {
        let mut gpus = membership.nodes().filter_map(|node| Some((node, membership.slots[node].gpu.as_ref()?)));
        let Some((first_node, first)) = gpus.next() else { return };
        let Some((other_node, other)) = gpus.find(|(_, gpu)| !is_alike(first, gpu)) else { return };
        if self.config.mixes_gpus || std::mem::replace(&mut self.has_warned_of_unlike_gpus, true) {
            return;
        }
        let describe =
            |node: NodeId, gpu: &Hardware| format!("node \"{}\" has {}", context.show.site.nodes[node].name, gpu.name);
        let consequence = match self.config.strategy.split {
            Split::Data | Split::Time => "this split uses every node all the same",
            Split::DataAndScreen => "so only hosts with like ones help each other, and --mix-gpus lifts that",
            Split::Screen | Split::Eye | Split::EyeAndScreen => {
                "so only like ones help each other, and --mix-gpus lifts that"
            }
        };
        let warning = format!(
            "{}, and {}. Unlike GPUs and drivers may leave seams in a view that they share; {consequence}",
            describe(first_node, first),
            describe(other_node, other),
        );
        context.act(Action::Warn(None, warning));
    }
}

fn is_alike(a: &Hardware, b: &Hardware) -> bool {
    a.name == b.name && a.driver == b.driver
}

/// What each task took. The first task of a tile that travelled counts only if both of its ends have reported it.
fn measured(observation: &Observation<'_>) -> Vec<Option<Measured>> {
    let mut drawn = vec![None; observation.plan.tasks.len()];
    let mut received = drawn.clone();
    for report in observation.reports.iter().flatten() {
        for &(task, cost) in &report.drawn {
            drawn[task] = Some(cost);
        }
        for &(task, cost) in &report.received {
            received[task] = Some(cost);
        }
    }
    for tile in observation.plan.tiles().filter(|tile| tile.tasks.iter().all(|task| task.travels())) {
        let both_ends = drawn[tile.first_task].zip(received[tile.first_task]);
        drawn[tile.first_task] = both_ends.map(|(sent, arrived): (Measured, Measured)| Measured {
            draw_ms: sent.draw_ms,
            send_ms: sent.send_ms,
            raw_bytes: if tile.tasks[0].compress { sent.raw_bytes } else { arrived.bytes },
            ..arrived
        });
    }
    drawn
}

/// The site as the planner sees it, with every node alive.
pub(crate) fn site_wall(site: &Site, separates_nodes: bool) -> Wall {
    let is_apart = separates_nodes && site.nodes.iter().all(|node| node.host.is_none());
    let node = |node: usize| {
        let first_on_host = site.nodes.iter().position(|other| other.host == site.nodes[node].host);
        WallNode { host: first_on_host.filter(|_| !is_apart).unwrap_or(node), alive: true, pool: 0 }
    };
    let views = site.views();
    let view = |id: ViewId| {
        let SiteView { view, display, owner, viewer, eye, .. } = views[id];
        let first_of_eye = views.iter().position(|other| other.viewer == viewer && other.eye == eye);
        WallView { size: view.size, display, owner: NodeId(owner), eye: first_of_eye.unwrap_or_default() }
    };
    Wall { nodes: (0..site.nodes.len()).map(node).collect(), views: ViewId::all(views.len()).map(view).collect() }
}
