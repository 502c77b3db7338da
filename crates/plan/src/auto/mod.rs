//! The default balancer: estimates, corrected by timings, planned for the least time of the slowest node.
//!
//! Each frame has three candidates: no help, the last plan, and a new one. The model times all three, readback and
//! transfer included, and the simpler or older one wins unless the other is clearly faster.

mod audit;
mod backoff;
mod damper;
mod model;
mod pace;
mod shares;

use std::collections::HashMap;

use cyclorama_site::PixelRect;

use self::audit::Audit;
use self::backoff::Backoff;
use self::damper::Damper;
use self::model::Model;
use self::shares::Share;
use crate::plan::Forecast;
use crate::region::{Direction, Region};
use crate::{Cut, Factors, Loads, Measured, Network, NodeId, Plan, Strategy, Task, Terms, ViewId, Wall};

/// Help must promise to save this part of the frame.
const LEAST_GAIN: f64 = 0.06;
/// And this much time, which is about what a round of estimates takes.
const LEAST_GAIN_MS: f64 = 0.5;
/// A new plan must promise to save this part of the last one's time.
const HYSTERESIS: f64 = 0.025;

/// A cut, by its view and its place in that view's tree of cuts.
type Directions = HashMap<(ViewId, u32), Direction>;

/// A plan, and the time that the model expects of it.
#[derive(Clone)]
struct Candidate {
    tasks: Vec<Task>,
    ms: f64,
}

pub(crate) struct Auto {
    model: Model,
    audit: Audit,
    backoff: Backoff,
    damper: Damper,
    plans: u64,
    /// The last plan that was made from estimates.
    last: Option<(Wall, Vec<Task>)>,
    directions: Directions,
    /// How much cutting a view into n parts adds to its work, per root of n less one.
    waste: f64,
}

impl Auto {
    pub fn new(factors: Factors, slowness: Vec<f64>, network: Network) -> Self {
        let model = Model::new(factors, slowness, network);
        Self {
            model,
            audit: Audit::default(),
            backoff: Backoff::default(),
            damper: Damper::default(),
            plans: 0,
            last: None,
            directions: Directions::new(),
            waste: 0.1,
        }
    }

    pub fn wants_estimates(&self) -> bool {
        self.backoff.wants_estimates()
    }

    pub fn observe_composing(&mut self, node: NodeId, ms: f64) {
        self.model.observe_composing(node, ms);
    }

    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>], frame_ms: f64) {
        self.audit.observe(plan.forecast, plan.tasks.iter().any(Task::travels), frame_ms);
        let draw_ms = self.model.observe(wall, plan, measured);
        self.backoff.observe(draw_ms);
    }

    pub fn plan(&mut self, wall: &Wall, loads: &[Loads], strategy: &Strategy) -> Plan {
        let whole: Vec<Terms> =
            wall.views.iter().zip(loads).map(|(view, loads)| loads.terms(PixelRect::whole(view.size))).collect();
        let judge = |model: &Model, mut tasks: Vec<Task>| {
            for task in &mut tasks {
                let is_whole = task.rect.size() == wall.views[task.view].size;
                task.terms = Some(if is_whole { whole[task.view] } else { loads[task.view].terms(task.rect) });
                task.compress = task.travels() && model.compresses(task.node, task.destination);
            }
            Candidate { ms: model.slowest_ms(wall, &tasks), tasks }
        };

        // Time the three candidates.
        let unhelped = judge(&self.model, wall.unbalanced());
        let last = self.last.take().filter(|(last_wall, _)| last_wall == wall).map(|(_, tasks)| tasks);
        if last.is_none() {
            self.damper = Damper::default();
        }
        let helping = last.filter(|tasks| tasks.iter().any(Task::travels));
        let is_helping = helping.is_some();
        let shares =
            shares::deal(wall, strategy, &self.model, &whole, self.waste, helping.as_deref().unwrap_or_default());
        let (tasks, directions) = self.cut(wall, loads, &shares, strategy.cut);
        let new = judge(&self.model, tasks);
        let current = helping.map_or_else(|| unhelped.clone(), |tasks| judge(&self.model, tasks));
        self.damper.observe(&current.tasks, self.model.factors());
        self.audit.set_still(self.damper.is_still());

        // Choose the best plan with help, and see whether help is worth it.
        let keeps_cuts = is_helping && new.ms > current.ms * (1.0 - HYSTERESIS);
        let best = if keeps_cuts { &current } else { &new };
        let forecast = Forecast { work: self.busiest_owner_ms(wall, &whole), gain: unhelped.ms / best.ms };
        // Help that is under way is kept for a smaller gain than would start it.
        let least_gain = if is_helping { LEAST_GAIN / 2.0 } else { LEAST_GAIN };
        // The second frame shows the audit what a warm one takes without help.
        self.plans += 1;
        let promises =
            self.plans > 2 && self.model.has_learnt() && best.ms < unhelped.ms * (1.0 - least_gain) - LEAST_GAIN_MS;
        let is_allowed = self.audit.allows_help(forecast);
        let wanted = if promises && is_allowed { best } else { &unhelped };

        // In a still scene, only the audit may change the plan freely.
        let may_change = self.damper.allows(1.0 - wanted.ms / current.ms) || !is_allowed;
        let chosen = if may_change { wanted } else { &current };
        if !is_same_work(&chosen.tasks, &current.tasks) {
            self.damper.record_change(&chosen.tasks);
            self.directions = directions;
        }
        let is_in_vain = !wanted.tasks.iter().chain(&chosen.tasks).any(Task::travels);
        self.backoff.record_estimates(is_in_vain);
        self.last = Some((wall.clone(), chosen.tasks.clone()));
        Plan { tasks: chosen.tasks.clone(), sort_last: None, forecast: Some(forecast) }
    }

    fn busiest_owner_ms(&self, wall: &Wall, whole: &[Terms]) -> f64 {
        let mut work = vec![0.0; wall.nodes.len()];
        for (id, view) in wall.shown() {
            work[view.owner] += self.model.factors().cost(&whole[id]);
        }
        work.into_iter().fold(1e-9, f64::max)
    }

    /// Cuts each view into its shares, as a tree of halves, which keeps the parts compact.
    fn cut(&mut self, wall: &Wall, loads: &[Loads], shares: &[Vec<Share>], cut: Cut) -> (Vec<Task>, Directions) {
        let mut tasks = Vec::new();
        let mut directions = Directions::new();
        let mut added = 0.0;
        let mut cuts = 0.0;
        for (view, _) in wall.shown() {
            let rect = PixelRect::whole(wall.views[view].size);
            if let [only] = shares[view][..] {
                tasks.push(wall.task(view, rect, only.node));
                continue;
            }
            let region = Region::new(rect, &loads[view], self.model.factors());
            cuts += region.cost * ((shares[view].len() as f64).sqrt() - 1.0);
            added -= region.cost;
            let mut pending = vec![(region, &shares[view][..], 1)];
            while let Some((region, shares, place)) = pending.pop() {
                let (kept, given) = halves(shares);
                let [per_given, per_kept] = [given, kept].map(|half| 1.0 / work(half).max(1e-9));
                let preferred = self.directions.get(&(view, place)).copied();
                let worst = |given: f64, kept: f64| (given * per_given).max(kept * per_kept);
                if let Some(division) = (shares.len() > 1).then(|| region.divide(cut, preferred, worst)).flatten() {
                    directions.insert((view, place), division.direction);
                    let below = place.wrapping_mul(2);
                    pending.extend([(division.kept, kept, below), (division.given, given, below + 1)]);
                } else {
                    added += region.cost;
                    tasks.push(wall.task(view, region.rect, shares[0].node));
                }
            }
        }
        if cuts > 0.0 {
            self.waste += 0.5 * ((added / cuts).clamp(0.0, 2.0) - self.waste);
        }
        (tasks, directions)
    }
}

fn is_same_work(a: &[Task], b: &[Task]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_same_work(b))
}

fn work(shares: &[Share]) -> f64 {
    shares.iter().map(|share| share.work).sum()
}

/// The first half holds the owner, if it has a share.
fn halves(shares: &[Share]) -> (&[Share], &[Share]) {
    shares.split_at((shares.len() / 2).max(1))
}
