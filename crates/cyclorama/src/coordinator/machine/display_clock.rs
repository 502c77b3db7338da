//! The display clock: from when the last frame reached the screens, it tells when the next ones will.
//!
//! Displays show a frame together if it is released within a *window*. That opens when the last of them shows the frame
//! before, and closes just before the first of them refreshes again. Each frame is aimed at one window. It is begun as
//! late as that allows, so that it has the newest place of the head, and is animated for the refresh that follows.
//!
//! A compositor takes pictures some time before the refresh, and says nothing of it. That *lead* is learnt from the frames
//! that come too late for it.
//!
//! All times are in milliseconds on the coordinator's clock.

use std::collections::VecDeque;

use crate::protocol::Shown;
use crate::stats::ScreenStats;

/// A frame is given as much time as the slowest of this many has needed.
const MEMORY: usize = 256;
/// The first frames load the scene and compile shaders, so they say nothing of what later ones need.
const LOADING_FRAMES: usize = 8;
/// Until this many frames are known, each is begun as soon as it can be.
const MIN_FRAMES: usize = 16;
/// A frame is given this much more.
const MARGIN_MS: f64 = 2.0;
/// A window closes this much sooner than presenting usually needs.
const GUARD_MS: f64 = 1.0;
/// A frame that is held for a refresh is released this long after it.
const CLEARANCE_MS: f64 = 0.2;
/// A frame that is ready in this first part of a window is never held, since the next window would be no better.
const EARLY_PART: f64 = 0.25;
/// No lead is believed to be longer than this part of a refresh.
const LONGEST_LEAD: f64 = 0.6;
/// Displays count as genlocked if they show a frame within this part of a refresh.
const GENLOCK_SPREAD: f64 = 0.25;
/// How much of its error the time of the animation makes up in a frame. Reports of refreshes jitter, and motion must
/// not.
const TRACKING: f64 = 0.05;

/// What became of a frame that was presented.
pub(super) struct Course {
    pub frame: u64,
    /// When the application was asked for it.
    pub begun_ms: f64,
    /// When its last node had done all its work.
    pub drawn_ms: f64,
    /// How long it would have taken until then, had it not queued behind the frame before.
    pub needed_ms: f64,
    pub released_ms: f64,
    /// From its release until every window had been given it.
    pub presenting_ms: f64,
    pub shown: Vec<Shown>,
}

/// When a frame reached the screens.
#[derive(Clone, Copy)]
struct Refresh {
    frame: u64,
    displays: usize,
    first_ms: f64,
    last_ms: f64,
    /// That of the slowest monitor, which sets the pace.
    period_ms: f64,
}

/// The latest values of something, the oldest first.
#[derive(Default)]
struct Recent(VecDeque<f64>);

impl Recent {
    fn add(&mut self, value: f64) {
        if self.0.len() == MEMORY {
            self.0.pop_front();
        }
        self.0.push_back(value);
    }

    fn max(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }

    /// The value above the part `below` of the last [`MIN_FRAMES`].
    fn quantile(&self, below: f64) -> f64 {
        let mut values: Vec<f64> = self.0.iter().rev().take(MIN_FRAMES).copied().collect();
        values.sort_by(f64::total_cmp);
        values.get((values.len() as f64 * below) as usize).copied().unwrap_or(0.0)
    }
}

#[derive(Default)]
pub(super) struct DisplayClock {
    /// `None` while no display has a refresh to wait for.
    latest: Option<Refresh>,
    needed_ms: Recent,
    /// From a frame's beginning until it was drawn.
    taken_ms: Recent,
    presenting_ms: Recent,
    /// By how much each frame was in time for a refresh that it missed all the same, or else zero.
    spare_ms: Recent,
    /// A picture that is presented no sooner than this before a refresh misses it.
    lead_ms: f64,
    /// The time that the last frame was animated for.
    aimed_at_ms: f64,
}

impl DisplayClock {
    /// Forgets the displays. The time of the animation goes on.
    pub fn reset(&mut self) {
        *self = Self { aimed_at_ms: self.aimed_at_ms, ..Self::default() };
    }

    pub fn period_ms(&self) -> Option<f64> {
        self.latest.map(|refresh| refresh.period_ms)
    }

    /// Takes in each frame in turn, and returns its stats if it waited for a refresh.
    pub fn observe(&mut self, course: &Course) -> Option<ScreenStats> {
        let before = self.latest.take();
        let times = || course.shown.iter().map(|shown| shown.at_ms);
        let refresh = Refresh {
            frame: course.frame,
            displays: course.shown.len(),
            first_ms: times().reduce(f64::min)?,
            last_ms: times().reduce(f64::max)?,
            period_ms: course.shown.iter().map(|shown| shown.refresh_ms).reduce(f64::max).filter(|&ms| ms > 0.0)?,
        };
        self.latest = Some(refresh);
        if self.taken_ms.0.len() >= LOADING_FRAMES {
            self.needed_ms.add(course.needed_ms);
            self.learn_lead(course, refresh.period_ms);
        }
        self.taken_ms.add(course.drawn_ms - course.begun_ms);
        self.presenting_ms.add(course.presenting_ms);

        let refreshes_since = |before: Refresh| ((refresh.last_ms - before.last_ms) / refresh.period_ms).round() as u32;
        Some(ScreenStats {
            refresh_ms: refresh.period_ms,
            skew_ms: refresh.last_ms - refresh.first_ms,
            latency_ms: refresh.last_ms - course.begun_ms,
            missed_refreshes: before.map_or(0, |before| refreshes_since(before).saturating_sub(1)),
        })
    }

    fn learn_lead(&mut self, course: &Course, period_ms: f64) {
        let waited_ms = |shown: &Shown| shown.at_ms - course.released_ms - course.presenting_ms;
        let spare_ms = course.shown.iter().map(|shown| waited_ms(shown) - shown.refresh_ms).fold(0.0, f64::max);
        self.spare_ms.add(spare_ms);
        if self.spare_ms.0.len() < MIN_FRAMES {
            return;
        }
        // One miss may be a late report, so it takes two to lengthen the lead. A frame that has waited less disproves it.
        let longest_wait_ms = course.shown.iter().map(waited_ms).fold(0.0, f64::max);
        self.lead_ms = self.lead_ms.max(self.spare_ms.quantile(0.9)).min(longest_wait_ms).min(LONGEST_LEAD * period_ms);
    }

    /// The latest time at which that frame can safely be begun, if that is known.
    pub fn begin_by(&self, frame: u64) -> Option<f64> {
        let latest = self.latest.filter(|_| self.needed_ms.0.len() >= MIN_FRAMES)?;
        Some(self.closes_at(latest, latest.first_window_of(frame)) - self.needed_ms.max() - MARGIN_MS)
    }

    /// The time to animate a frame for that is begun now: when it is expected on the screens. It never goes back.
    pub fn aim(&mut self, frame: u64, now_ms: f64) -> f64 {
        let Some(latest) = self.latest else {
            self.aimed_at_ms = self.aimed_at_ms.max(now_ms);
            return self.aimed_at_ms;
        };
        let mut window = latest.first_window_of(frame);
        let closes_at = self.closes_at(latest, window);
        if now_ms + self.needed_ms.quantile(0.5) > closes_at {
            let late_ms = now_ms + self.taken_ms.quantile(0.5) - closes_at;
            window += (late_ms / latest.period_ms).ceil().max(0.0);
        }
        let ahead_ms = latest.last_ms + (window + 1.0) * latest.period_ms - self.aimed_at_ms;
        let refreshes_ms = (ahead_ms / latest.period_ms).round() * latest.period_ms;
        self.aimed_at_ms += (refreshes_ms + TRACKING * (ahead_ms - refreshes_ms)).max(0.0);
        self.aimed_at_ms
    }

    /// How long to hold a frame that is ready now. So close before genlocked displays refresh, some would get it in time
    /// and some not, so it waits until they have.
    pub fn wait_ms(&self, now_ms: f64) -> f64 {
        let is_genlocked = |latest: &Refresh| {
            latest.displays > 1 && latest.last_ms - latest.first_ms < GENLOCK_SPREAD * latest.period_ms
        };
        let Some(latest) = self.latest.filter(is_genlocked) else { return 0.0 };
        let window = ((now_ms - latest.last_ms) / latest.period_ms).floor();
        let next_opens_at = latest.opens_at(window + 1.0);
        let doubtful_from = self.closes_at(latest, window).max(latest.opens_at(window + EARLY_PART));
        let is_in_doubt = doubtful_from < now_ms && now_ms <= next_opens_at - self.lead_ms;
        if is_in_doubt { next_opens_at + CLEARANCE_MS - now_ms } else { 0.0 }
    }

    /// Displays that run freely may leave a window no time. A frame is then released as it opens.
    fn closes_at(&self, latest: Refresh, window: f64) -> f64 {
        let guard_ms = self.lead_ms + (self.presenting_ms.quantile(0.9) + GUARD_MS).min(latest.period_ms / 2.0);
        (latest.first_ms + (window + 1.0) * latest.period_ms - guard_ms).max(latest.opens_at(window))
    }
}

/// Windows are counted from the one that this frame has opened.
impl Refresh {
    /// The soonest window of a later frame, since each frame takes one.
    fn first_window_of(&self, frame: u64) -> f64 {
        frame.saturating_sub(self.frame + 1) as f64
    }

    fn opens_at(&self, window: f64) -> f64 {
        self.last_ms + window * self.period_ms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_not_held_at_the_start_of_a_window_however_slow_presenting_is() {
        let mut clock = DisplayClock::default();
        for frame in 0..40 {
            let released_ms = 48.0 * frame as f64;
            // Presenting takes half a refresh, and then the compositor wants as much again.
            let shown = vec![Shown { at_ms: released_ms + 32.0, refresh_ms: 16.0 }; 2];
            let begun_ms = released_ms - 1.0;
            let drawn_ms = released_ms;
            clock.observe(&Course {
                frame,
                begun_ms,
                drawn_ms,
                needed_ms: 1.0,
                released_ms,
                presenting_ms: 8.0,
                shown,
            });
        }
        let opens_at = 48.0 * 39.0 + 32.0;
        assert_eq!(clock.lead_ms, 8.0);
        assert_eq!([1.0, 6.0].map(|late_ms| clock.wait_ms(opens_at + late_ms) > 0.0), [false, true]);
    }
}
