//! Brings the plan to rest while the scene stands still, where every further change would only follow noise in the
//! timings.

use std::collections::VecDeque;

use crate::cost::Factors;
use crate::plan::Task;

/// The scene has moved when a task's cost has changed by this part of the costliest task's.
const MOVEMENT: f64 = 0.02;
/// The scene is still after this many frames without movement.
const STILL_FRAMES: u32 = 4;
/// A change of plan counts against later ones for this many frames.
const MEMORY_FRAMES: u64 = 300;
/// The conditions of the second change, the third, and so on. None is made after the last. They are spread out, so that
/// they are not all spent while the model is still learning.
const CONDITIONS: [Condition; 4] = [
    Condition { pause_frames: 4, least_gain: 0.025, confirmations: 1 },
    Condition { pause_frames: 4, least_gain: 0.03, confirmations: 3 },
    Condition { pause_frames: 24, least_gain: 0.06, confirmations: 3 },
    Condition { pause_frames: 48, least_gain: 0.12, confirmations: 3 },
];
/// A change that promises this gain need not wait for its pause.
const URGENT_GAIN: f64 = 0.15;

/// What a change of plan needs in a still scene.
struct Condition {
    /// The frames since the last change.
    pause_frames: u64,
    /// The part of the frame's time that the change must promise to save.
    least_gain: f64,
    /// The frames in a row for which the promise must hold.
    confirmations: u32,
}

#[derive(Default)]
pub(super) struct Damper {
    frame: u64,
    /// The current plan, with the terms that it had when the scene last moved.
    anchor: Vec<Task>,
    frames_without_movement: u32,
    /// The frames in which the plan has changed since the scene last moved.
    changes: VecDeque<u64>,
    confirmations: u32,
}

impl Damper {
    /// Takes in the current plan with this frame's terms.
    pub fn observe(&mut self, current: &[Task], factors: &Factors) {
        self.frame += 1;
        self.changes.retain(|&frame| frame + MEMORY_FRAMES > self.frame);
        let cost = |task: &Task| task.terms.map_or(0.0, |terms| factors.cost(&terms));
        let tolerance = MOVEMENT * current.iter().map(cost).fold(0.0, f64::max);
        let is_unmoved = |(then, now): (&Task, &Task)| (cost(then) - cost(now)).abs() <= tolerance;
        if self.anchor.len() == current.len() && self.anchor.iter().zip(current).all(is_unmoved) {
            self.frames_without_movement = self.frames_without_movement.saturating_add(1);
        } else {
            self.anchor = current.to_vec();
            self.frames_without_movement = 0;
            self.changes.clear();
        }
    }

    pub fn is_still(&self) -> bool {
        self.frames_without_movement >= STILL_FRAMES
    }

    /// Whether the plan may change for one that promises to save this part of the frame's time. Ask once a frame.
    pub fn allows(&mut self, gain: f64) -> bool {
        let Some(last_change) = self.changes.back() else { return true };
        let Some(condition) = CONDITIONS.get(self.changes.len() - 1) else { return false };
        self.confirmations = if gain >= condition.least_gain { self.confirmations + 1 } else { 0 };
        let has_paused = self.frame >= last_change + condition.pause_frames;
        self.confirmations >= condition.confirmations && (has_paused || gain >= URGENT_GAIN)
    }

    /// Notes that the plan has changed to `tasks`.
    pub fn record_change(&mut self, tasks: &[Task]) {
        self.anchor = tasks.to_vec();
        self.changes.push_back(self.frame);
        self.confirmations = 0;
    }
}
