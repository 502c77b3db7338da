//! Checks that help really shortens frames. The model cannot see all that help costs: nodes may share one GPU, or a
//! host's cores.
//!
//! Frames that wait for a refresh last a whole number of refreshes, and never less than one. Help that leaves that
//! number as it is may well have shortened the work, so it is found wanting only when it raises the number.

use super::refresh::refreshes;
use crate::plan::Forecast;

/// Frames that make one verdict.
const SAMPLES: usize = 7;
/// The frames of a still scene are all alike, so its verdicts use up to this many.
const STILL_SAMPLES: usize = 63;
/// Frames without help after a first bad verdict, and after several.
const PAUSES: [u32; 2] = [24, 400];
/// Help that takes less than this part of the time without it needs no second look.
const CLEAR_GAIN: f64 = 0.7;
/// A pause ends early when the work, or what help promises, has grown by this.
const CHANGE: f64 = 1.2;
/// Help may cost this many more frames a refresh than it saves one, since any frame can be interrupted.
const TOLERATED_MISSES: f64 = 2.0;
/// It may also cost this part of all frames a refresh.
const TOLERATED_PART: f64 = 0.05;
/// How far the mean length of a pause's frames moves towards each.
const QUICKNESS: f64 = 0.1;
/// Frames without help that take this part of the time with it are no shorter.
const ALIKE: f64 = 0.97;
/// A frame's work is taken to end no nearer to a refresh than this part of one.
const REFRESH_MARGIN: f64 = 0.1;

/// What a frame took.
#[derive(Debug, Clone, Copy)]
pub(super) struct Timing {
    pub frame_ms: f64,
    pub refresh_ms: Option<f64>,
    /// The longest time that a node worked on it.
    pub busiest_ms: f64,
}

impl Timing {
    fn refreshes(self) -> f64 {
        self.refresh_ms.map_or(1.0, |refresh_ms| refreshes(self.frame_ms, refresh_ms))
    }

    /// What a frame without help would have taken if it had not waited for the refresh.
    fn unpaced_ms(self) -> f64 {
        let Some(refresh_ms) = self.refresh_ms else { return self.frame_ms };
        let count = self.refreshes();
        let earliest = if count > 1.0 { count - 1.0 + REFRESH_MARGIN } else { 0.0 };
        self.busiest_ms.max(earliest * refresh_ms).min((count - REFRESH_MARGIN) * refresh_ms)
    }
}

/// A frame that had help.
#[derive(Debug, Clone, Copy)]
struct Sample {
    timing: Timing,
    work: f64,
}

struct Verdict {
    is_clearly_good: bool,
    is_bad: bool,
}

/// Frames without help.
#[derive(Debug, Clone, Copy)]
struct Pause {
    frames_left: u32,
    /// The forecast that did not come true.
    forecast: Forecast,
    /// The mean refreshes of the frames that had help.
    helped_refreshes: f64,
    /// The mean refreshes of the last frames of the pause.
    unhelped_refreshes: f64,
}

impl Pause {
    /// What is left after a frame. Near a refresh, a verdict can err by a whole one, so the pause then also ends when
    /// its frames prove no shorter than those with help.
    fn after(mut self, timing: Timing) -> Option<Self> {
        self.frames_left = self.frames_left.checked_sub(1)?;
        self.unhelped_refreshes += QUICKNESS * (timing.refreshes() - self.unhelped_refreshes);
        let is_mistaken = timing.refresh_ms.is_some() && self.unhelped_refreshes > ALIKE * self.helped_refreshes;
        (!is_mistaken).then_some(self)
    }
}

#[derive(Debug, Default)]
pub(super) struct Audit {
    /// The times per unit of work of frames without help, newest last.
    unhelped: Vec<f64>,
    helped: Vec<Sample>,
    pause: Option<Pause>,
    last_pause: u32,
    has_seen_a_frame: bool,
    is_still: bool,
}

fn median(samples: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = samples.collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

impl Audit {
    /// A verdict on a still scene stands until the scene moves.
    pub fn set_still(&mut self, is_still: bool) {
        if self.is_still && !is_still {
            self.pause.take_if(|pause| pause.frames_left > PAUSES[0]);
            self.helped.clear();
        }
        self.is_still = is_still;
    }

    pub fn allows_help(&mut self, now: Forecast) -> bool {
        self.pause.take_if(|Pause { forecast: then, .. }| {
            now.gain > then.gain * CHANGE || now.work > then.work * CHANGE * CHANGE
        });
        self.pause.is_none()
    }

    pub fn observe(&mut self, forecast: Option<Forecast>, was_helped: bool, timing: Timing) {
        self.pause = self.pause.and_then(|pause| pause.after(timing));
        // The first frame loads the scene.
        let is_warm = std::mem::replace(&mut self.has_seen_a_frame, true);
        let Some(forecast) = forecast.filter(|_| is_warm) else { return };
        if !was_helped {
            self.unhelped.drain(..self.unhelped.len().saturating_sub(SAMPLES - 1));
            self.unhelped.push(timing.unpaced_ms() / forecast.work);
            return self.helped.clear();
        }
        self.helped.push(Sample { timing, work: forecast.work });
        if !self.helped.len().is_multiple_of(SAMPLES) {
            return;
        }
        let verdict = match (median(self.unhelped.iter().copied()), timing.refresh_ms) {
            (None, _) => Verdict { is_clearly_good: false, is_bad: false },
            (Some(ms_per_work), None) => self.judge_by_time(ms_per_work),
            (Some(ms_per_work), Some(refresh_ms)) => self.judge_by_refreshes(ms_per_work, refresh_ms),
        };
        let total_refreshes: f64 = self.helped.iter().map(|sample| sample.timing.refreshes()).sum();
        let helped_refreshes = total_refreshes / self.helped.len() as f64;
        let pause = |frames_left| Pause { frames_left, forecast, helped_refreshes, unhelped_refreshes: 0.0 };
        let kept = if self.is_still { STILL_SAMPLES - SAMPLES } else { 0 };
        self.helped.drain(..self.helped.len().saturating_sub(kept));
        if self.unhelped.len() < 3 {
            // Too little is known of frames without help, so a few are drawn unless help is clearly winning.
            self.pause = (verdict.is_bad || !verdict.is_clearly_good).then(|| pause(3));
        } else if verdict.is_bad {
            self.last_pause = (self.last_pause * 4).clamp(PAUSES[0], PAUSES[1]);
            self.pause = Some(pause(if self.is_still { PAUSES[1] } else { self.last_pause }));
        } else {
            self.last_pause /= 2;
        }
    }

    fn judge_by_time(&self, unhelped_ms_per_work: f64) -> Verdict {
        let parts = self.helped.iter().map(|sample| sample.timing.frame_ms / (sample.work * unhelped_ms_per_work));
        let part = median(parts).unwrap_or(1.0);
        Verdict { is_clearly_good: part <= CLEAR_GAIN, is_bad: part > 1.0 }
    }

    fn judge_by_refreshes(&self, unhelped_ms_per_work: f64, refresh_ms: f64) -> Verdict {
        let helped = |sample: &Sample| sample.timing.refreshes();
        let unhelped = |sample: &Sample| (sample.work * unhelped_ms_per_work / refresh_ms).ceil().max(1.0);
        let is_good = |sample: &&Sample| helped(sample) <= (CLEAR_GAIN * unhelped(sample)).max(1.0);
        let net_misses: f64 =
            self.helped.iter().map(|sample| (helped(sample) - unhelped(sample)).clamp(-1.0, 1.0)).sum();
        Verdict {
            is_clearly_good: 2 * self.helped.iter().filter(is_good).count() > self.helped.len(),
            is_bad: net_misses > TOLERATED_MISSES + TOLERATED_PART * self.helped.len() as f64,
        }
    }
}
