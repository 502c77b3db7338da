//! The default balancer: estimates, corrected by timings, planned for the least time of the slowest node, or for the
//! least help that makes the displays' refresh.
//!
//! Each frame has three candidates: no help, the last plan, and a new one. The model times all three, readback and
//! transfer included.

mod audit;
mod backoff;
mod choice;
mod cutter;
mod damper;
mod model;
mod pace;
mod pieces;
mod refresh;
mod shares;
mod warmth;

use cyclorama_site::PixelRect;

use self::audit::{Audit, Timing};
use self::backoff::Backoff;
use self::choice::{Candidate, Choice, WINS_REFRESH};
use self::cutter::{Cutter, Directions};
use self::damper::Damper;
use self::model::Model;
use self::refresh::{Allowance, Budget, refreshes};
use self::shares::{Problem, Share};
use crate::plan::Forecast;
use crate::{Factors, Loads, Measured, Network, NodeId, Pacing, PieceCosts, Plan, Strategy, Task, Terms, Wall};

pub(crate) struct Auto {
    model: Model,
    audit: Audit,
    backoff: Backoff,
    damper: Damper,
    cutter: Cutter,
    pacing: Pacing,
    allowance: Allowance,
    plans: u64,
    /// The last plan that was made from estimates.
    last: Option<(Wall, Vec<Task>)>,
}

/// What one frame is planned from.
struct Frame<'a> {
    wall: &'a Wall,
    loads: &'a [Loads],
    /// The terms of each whole view.
    whole: Vec<Terms>,
    strategy: &'a Strategy,
}

impl Auto {
    pub fn new(factors: Factors, slowness: Vec<f64>, network: Network) -> Self {
        Self {
            model: Model::new(factors, slowness, network),
            audit: Audit::default(),
            backoff: Backoff::default(),
            damper: Damper::default(),
            cutter: Cutter::default(),
            pacing: Pacing::default(),
            allowance: Allowance::default(),
            plans: 0,
            last: None,
        }
    }

    pub fn introduce(&mut self, wall: &Wall, node: NodeId, costs: PieceCosts, network_gbit: Option<f64>) {
        self.model.pieces.introduce(wall, node, costs, network_gbit);
    }

    pub fn set_pacing(&mut self, pacing: Pacing) {
        self.pacing = pacing;
    }

    pub fn wants_estimates(&self) -> bool {
        self.backoff.wants_estimates()
    }

    pub fn observe_composing(&mut self, node: NodeId, ms: f64) {
        self.model.observe_composing(node, ms);
    }

    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>], frame_ms: f64) {
        let observed = self.model.observe(wall, plan, measured);
        let was_helped = plan.tasks.iter().any(Task::travels);
        let refresh_ms = self.pacing.refresh_ms;
        // Help is judged only once its GPUs have their clocks.
        if !(was_helped && observed.is_warming_up) {
            let timing = Timing { frame_ms, refresh_ms, busiest_ms: observed.busiest_ms };
            self.audit.observe(plan.forecast, was_helped, timing);
        }
        if let Some(refresh_ms) = refresh_ms.filter(|_| !observed.is_warming_up) {
            let expected_ms = plan.forecast.filter(|_| was_helped).map_or(0.0, |forecast| forecast.latency_ms);
            self.allowance.observe(refresh_ms, observed.busiest_ms.max(expected_ms), frame_ms);
        }
        let makes_refresh = self.budget().is_some_and(|budget| observed.busiest_ms <= budget.limit_ms);
        self.backoff.observe(observed.draw_ms, makes_refresh);
        if !makes_refresh && refresh_ms.is_some_and(|refresh_ms| refreshes(frame_ms, refresh_ms) > 1.0) {
            self.backoff.stop_skipping();
        }
    }

    pub fn plan(&mut self, wall: &Wall, loads: &[Loads], strategy: &Strategy) -> Plan {
        let whole = wall.views.iter().zip(loads).map(|(view, loads)| loads.terms(PixelRect::whole(view.size)));
        let frame = Frame { wall, loads, whole: whole.collect(), strategy };

        // Time the frame without help, and with the last plan.
        let unhelped = frame.judge(&self.model, wall.unbalanced(), Directions::new());
        let last = self.last.take().filter(|(last_wall, _)| last_wall == wall).map(|(_, tasks)| tasks);
        if last.is_none() {
            self.damper = Damper::default();
        }
        let current = match last.filter(|tasks| tasks.iter().any(Task::travels)) {
            Some(tasks) => frame.judge(&self.model, tasks, Directions::new()),
            None => unhelped.clone(),
        };
        self.damper.observe(&current.tasks, self.model.factors());
        self.audit.set_still(self.damper.is_still());

        // Choose the best plan with help, and see whether it may be had.
        let choice = self.choose(&frame, &unhelped, &current);
        let forecast = Forecast {
            work: self.busiest_owner_ms(&frame),
            gain: unhelped.times.period_ms / choice.best.times.period_ms,
            latency_ms: choice.best.times.latency_ms,
        };
        // The second frame shows the audit what a warm one takes without help.
        self.plans += 1;
        let is_allowed = self.audit.allows_help(forecast) && self.plans > 2 && self.model.has_learnt();
        let wanted = if choice.pays && is_allowed { &choice.best } else { &unhelped };

        // In a still scene, only the audit and a missed refresh may change the plan freely.
        let may_change = !is_allowed || choice.gain == WINS_REFRESH || self.damper.allows(choice.gain);
        let chosen = if may_change { wanted } else { &current };
        if !chosen.is_same_work(&current) {
            self.damper.record_change(&chosen.tasks);
            self.cutter.directions = chosen.directions.clone();
        }
        self.backoff.record_estimates(!wanted.has_help() && !chosen.has_help());
        self.last = Some((wall.clone(), chosen.tasks.clone()));
        let forecast = Forecast { latency_ms: chosen.times.latency_ms, ..forecast };
        Plan { tasks: chosen.tasks.clone(), sort_last: None, forecast: Some(forecast) }
    }

    /// The time that a frame has, unless it is to be as short as can be.
    fn budget(&self) -> Option<Budget> {
        let refresh_ms = self.pacing.refresh_ms.filter(|_| !self.pacing.is_quality_reduced)?;
        Some(self.allowance.budget(refresh_ms))
    }

    /// Plans for the refresh if there is one and it can be made, and otherwise for the shortest frame.
    fn choose(&mut self, frame: &Frame<'_>, unhelped: &Candidate, current: &Candidate) -> Choice {
        let budget = self.budget();
        let Frame { wall, loads, strategy, .. } = *frame;
        let problem = Problem::new(wall, strategy, &self.model, &frame.whole, self.cutter.waste, &current.tasks);
        let mut candidate = |shares: Vec<Vec<Share>>| {
            let (tasks, directions) = self.cutter.cut(wall, loads, self.model.factors(), &shares, strategy.cut);
            frame.judge(&self.model, tasks, directions)
        };
        if let Some(budget) = budget {
            let is_helped = |node| current.tasks.iter().any(|task| task.travels() && task.destination == node);
            let is_late = |node| budget.is_late(problem.own_ms(node), is_helped(node));
            let is_late: Vec<bool> = NodeId::all(wall.nodes.len()).map(is_late).collect();
            let new = problem.in_time(budget, &is_late).map_or_else(|| current.clone(), &mut candidate);
            if let Some(choice) = choice::in_time(budget, &is_late, current, new) {
                return choice;
            }
        }
        choice::fastest(unhelped, current, candidate(problem.soonest()))
    }

    fn busiest_owner_ms(&self, frame: &Frame<'_>) -> f64 {
        let mut work = vec![0.0; frame.wall.nodes.len()];
        for (id, view) in frame.wall.shown() {
            work[view.owner] += self.model.factors().cost(&frame.whole[id]);
        }
        work.into_iter().fold(1e-9, f64::max)
    }
}

impl Frame<'_> {
    /// Gives the tasks this frame's terms, and has the model time them.
    fn judge(&self, model: &Model, mut tasks: Vec<Task>, directions: Directions) -> Candidate {
        let mut moved_ms = 0.0;
        for task in &mut tasks {
            let is_whole = task.bands == 1 && task.rect.size() == self.wall.views[task.view].size;
            task.terms = Some(if is_whole { self.whole[task.view] } else { self.loads[task.view].terms_of(task) });
            if task.travels() {
                task.compress = model.pieces.route(self.wall, task.node, task.destination).compresses();
                moved_ms += model.work(task) * model.pace(task.destination);
            }
        }
        Candidate { times: model.times(self.wall, &tasks), tasks, directions, moved_ms }
    }
}
