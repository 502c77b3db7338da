//! Which plan `auto` wants of three: no help, the present plan, and a new one. The simpler or older one wins unless the
//! other is clearly better.

use super::cutter::Directions;
use super::model::Times;
use super::refresh::Budget;
use crate::Task;

/// Help must promise to save this part of the frame.
const LEAST_GAIN: f64 = 0.06;
/// And this much time, which is about what a round of estimates takes.
pub(super) const LEAST_GAIN_MS: f64 = 0.5;
/// A new plan must promise to save this part of the last one's time.
const HYSTERESIS: f64 = 0.025;
/// A plan that makes the refresh may move this part more than is needed.
const EXCESS: f64 = 0.15;
/// In a still scene, a change that only sends less or widens the margin to the refresh counts as this gain.
const TIDYING_GAIN: f64 = 0.12;
/// The gain of a change that makes a refresh which would be missed. Even a still scene gets such a change at once.
pub(super) const WINS_REFRESH: f64 = f64::INFINITY;

/// A plan, and what the model expects of it.
#[derive(Clone)]
pub(super) struct Candidate {
    pub tasks: Vec<Task>,
    pub directions: Directions,
    pub times: Times,
    /// How long the owners would take for the tasks that others draw.
    pub moved_ms: f64,
}

impl Candidate {
    pub fn has_help(&self) -> bool {
        self.tasks.iter().any(Task::travels)
    }

    pub fn is_same_work(&self, other: &Self) -> bool {
        self.tasks.len() == other.tasks.len() && self.tasks.iter().zip(&other.tasks).all(|(a, b)| a.is_same_work(b))
    }

    /// The part of the other plan's time that this one saves.
    pub fn gain_over(&self, other: &Self) -> f64 {
        1.0 - self.times.period_ms / other.times.period_ms
    }
}

pub(super) struct Choice {
    pub best: Candidate,
    /// Whether the best plan is to be preferred to no help.
    pub pays: bool,
    /// What a change from the present plan is worth, as a part of the frame's time, or [`WINS_REFRESH`].
    pub gain: f64,
}

/// Chooses for the shortest frame.
pub(super) fn fastest(unhelped: &Candidate, current: &Candidate, new: Candidate) -> Choice {
    let keeps_cuts = current.has_help() && new.gain_over(current) < HYSTERESIS;
    let best = if keeps_cuts { current.clone() } else { new };
    // Help that is under way is kept for a smaller gain than would start it.
    let least_gain = if current.has_help() { LEAST_GAIN / 2.0 } else { LEAST_GAIN };
    let pays = best.times.period_ms < unhelped.times.period_ms * (1.0 - least_gain) - LEAST_GAIN_MS;
    Choice { gain: if pays { &best } else { unhelped }.gain_over(current), best, pays }
}

/// Chooses for making the refresh with little help. `is_late` says which nodes need help, and `new` gives them just
/// enough. `None` if neither plan makes the refresh.
pub(super) fn in_time(budget: Budget, is_late: &[bool], current: &Candidate, new: Candidate) -> Option<Choice> {
    let makes_it = |plan: &Candidate| plan.times.latency_ms <= budget.limit_ms;
    if !makes_it(current) {
        return makes_it(&new).then_some(Choice { best: new, pays: true, gain: WINS_REFRESH });
    }
    let helps_needlessly = current.tasks.iter().any(|task| task.travels() && !is_late[task.destination]);
    let moves_too_much = current.moved_ms > new.moved_ms + EXCESS * new.moved_ms.max(budget.aim_ms());
    let is_tight = current.times.latency_ms > budget.aim_ms().midpoint(budget.limit_ms);
    let could_be_safer = is_tight && new.times.latency_ms < current.times.latency_ms * (1.0 - HYSTERESIS);
    Some(if makes_it(&new) && (helps_needlessly || moves_too_much || could_be_safer) {
        Choice { best: new, pays: true, gain: TIDYING_GAIN }
    } else {
        Choice { best: current.clone(), pays: true, gain: 0.0 }
    })
}
