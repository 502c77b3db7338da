//! Holding a frame rate when balancing is not enough: first detail gives way, then effects, and then resolution.
//!
//! Quality is lowered when frames are slow, and raised when the work leaves room. The two are judged by different
//! times, because a frame that waits for the refresh is no shorter for having less work.

use std::collections::BTreeMap;

use cyclorama_site::Effects;
use serde::{Deserialize, Serialize};

use crate::effects::Effect;

/// Each step of detail allows this much more error.
const DETAIL_STEP: f32 = 1.26;
/// In this many steps, the error that is allowed grows to eight times its size.
const DETAIL_STEPS: i32 = 9;
/// Each step of resolution leaves this much of a side.
const RESOLUTION_STEP: f32 = 0.87;
/// In this many steps, the picture shrinks to a quarter of its width.
const RESOLUTION_STEPS: i32 = 10;
/// The most that one step changes the work by.
const WORK_PER_STEP: f64 = 1.6;
/// Frames of one quality that make one verdict.
const SAMPLES: usize = 3;
/// Work that takes less than this part of a frame's budget leaves room for a better quality.
const ROOM: f64 = 0.75;
/// Work that takes less than this part of a slow frame is not what makes it slow.
const BLAMELESS: f64 = 0.25;
/// A quality that was too slow is tried again at once when the work has shrunk to this part.
const LIGHTER: f64 = 0.85;
/// Otherwise it is tried again after this many verdicts.
const FIRST_WAIT: u32 = 100;
/// The same for an effect, whose cost may have been measured in a hiccup. At 60 frames a second it is two minutes.
const FIRST_EFFECT_WAIT: u32 = 2400;
/// Each further wait is this many times as long as the one before.
const WAIT_GROWTH: u32 = 8;
/// Work that leaves no room is too much when this many of the last 32 frames have missed their refresh.
const MISSES: u32 = 3;
/// Verdicts in a row that show that frames are held up, or that they no longer are.
const CONFIRMATIONS: u32 = 5;
/// Frames that are held up may take this many times as long for the sake of quality.
const HELD_TOLERANCE: f64 = 1.1;
/// Frames are no longer held up when they take less than this part of what they did.
const FREED: f64 = 0.8;

/// How much is given up, for the whole wall at once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Multiplies the error that the level of detail may have.
    pub coarseness: f32,
    /// Multiplies the sides of every view.
    pub resolution: f32,
    /// The effects that are not given up.
    pub effects: Effects,
}

impl Quality {
    /// Nothing is given up.
    pub const FULL: Self = Self { coarseness: 1.0, resolution: 1.0, effects: Effects::ALL };
}

#[derive(Debug, Clone, Copy)]
struct Timing {
    frame_ms: f64,
    /// The slowest node's work.
    busy_ms: f64,
}

/// What is remembered at a step when the next better one has been too slow.
#[derive(Debug, Clone, Copy)]
struct Setback {
    /// The work at this step, from when it has been timed.
    busy_ms: Option<f64>,
    /// The better step is tried again at once when the work has shrunk to this part.
    lighter: f64,
    /// The verdicts until the better step is tried again.
    wait: u32,
    /// How long the whole wait is.
    whole_wait: u32,
}

/// Chooses the best quality that is fast enough.
#[derive(Debug, Clone)]
pub struct Governor {
    target_ms: f64,
    refresh_ms: Option<f64>,
    /// The effects that may be given up, in that order. Each is one step.
    effects: Vec<Effect>,
    step: i32,
    samples: Vec<Timing>,
    /// A bit for each of the last frames of this quality, which is set if it missed its refresh.
    misses: u32,
    /// Whether the last verdict raised the quality.
    is_on_trial: bool,
    /// Verdicts in a row that have kept the quality.
    steady_verdicts: u32,
    setbacks: BTreeMap<i32, Setback>,
    /// What frames took when a lower quality could no longer shorten them. It stands in for the target.
    held: Option<Timing>,
    /// Verdicts in a row that have spoken against `held`.
    doubts: u32,
}

impl Governor {
    /// Starts at full quality.
    pub fn new(frames_per_s: f64) -> Self {
        Self {
            target_ms: 1000.0 / frames_per_s,
            refresh_ms: None,
            effects: Vec::new(),
            step: 0,
            samples: Vec::new(),
            misses: 0,
            is_on_trial: false,
            steady_verdicts: 0,
            setbacks: BTreeMap::new(),
            held: None,
            doubts: 0,
        }
    }

    /// Lets it give up these effects, the dearest first. Lighting always stays.
    pub fn with_effects(mut self, effects: Effects) -> Self {
        self.effects = Effect::dearest_first(effects);
        self.effects.retain(|&effect| effect != Effect::Lighting);
        self
    }

    /// The quality of the next frame.
    pub fn quality(&self) -> Quality {
        let detail_steps = self.step.min(DETAIL_STEPS);
        let mut effects = Effects::ALL;
        for effect in self.effects.iter().take((self.step - detail_steps) as usize) {
            effect.turn_off(&mut effects);
        }
        Quality {
            coarseness: DETAIL_STEP.powi(detail_steps),
            resolution: RESOLUTION_STEP.powi((self.step - self.last_effect_step()).max(0)),
            effects,
        }
    }

    /// The step at which every effect has been given up.
    fn last_effect_step(&self) -> i32 {
        DETAIL_STEPS + self.effects.len() as i32
    }

    fn last_step(&self) -> i32 {
        self.last_effect_step() + RESOLUTION_STEPS
    }

    /// Takes in the time between two refreshes of the displays, if frames wait for them.
    pub fn set_refresh(&mut self, refresh_ms: Option<f64>) {
        self.refresh_ms = refresh_ms;
    }

    /// Takes in a frame. `busy_ms` is its slowest node's work, which shows room to spare even while the displays'
    /// refresh sets `frame_ms`.
    pub fn observe(&mut self, drawn_at: Quality, frame_ms: f64, busy_ms: f64) {
        if drawn_at == self.quality() {
            self.samples.push(Timing { frame_ms, busy_ms });
            self.misses = self.misses << 1 | u32::from(self.refresh_ms.is_some() && frame_ms > self.slow_ms());
        }
        if self.samples.len() == SAMPLES {
            let timing = Timing {
                frame_ms: self.median(|timing| timing.frame_ms),
                busy_ms: self.median(|timing| timing.busy_ms),
            };
            self.samples.clear();
            let step = self.step;
            self.judge(timing);
            self.steady_verdicts = if self.step == step { self.steady_verdicts.saturating_add(1) } else { 0 };
            if self.steady_verdicts == FIRST_WAIT {
                // Whatever once made this quality slow has passed.
                self.setbacks.remove(&(self.step + 1));
            }
        }
    }

    fn median(&mut self, of: fn(&Timing) -> f64) -> f64 {
        self.samples.sort_by(|a, b| of(a).total_cmp(&of(b)));
        of(&self.samples[SAMPLES / 2])
    }

    fn judge(&mut self, timing: Timing) {
        let was_on_trial = std::mem::take(&mut self.is_on_trial);
        let stutters = self.misses.count_ones() >= MISSES && timing.busy_ms >= self.room_ms();
        let is_slow = timing.frame_ms > self.slow_ms() || stutters;
        let can_mend = self.step < self.last_step() && self.is_work_to_blame(timing);
        self.follow_hold(timing, is_slow && !can_mend);
        let may_raise = self.has_got_over_setback(timing) && self.step > 0;
        if is_slow && was_on_trial {
            self.lower(1, timing);
        } else if is_slow && can_mend {
            let excess = (timing.frame_ms / self.slow_ms()).min(timing.busy_ms / self.budget_ms());
            self.lower((excess.log(WORK_PER_STEP).ceil() as i32).clamp(1, self.last_step()), timing);
        } else if !is_slow && may_raise && timing.busy_ms < self.room_ms() {
            self.step -= 1;
            self.misses = 0;
            self.is_on_trial = true;
        }
    }

    /// The time that a frame may take. With a refresh, it is the most whole refreshes that keep to the target, or one.
    fn budget_ms(&self) -> f64 {
        // A monitor of 59.94 Hz counts as one of 60.
        let whole = |refresh_ms: f64| (self.target_ms / refresh_ms * 1.02).floor().max(1.0) * refresh_ms;
        self.refresh_ms.map_or(self.target_ms, whole)
    }

    /// The time beyond which a frame is slow.
    fn slow_ms(&self) -> f64 {
        let held_ms = self.held.map_or(0.0, |held| held.frame_ms);
        match self.refresh_ms {
            Some(refresh_ms) => self.budget_ms().max(held_ms) + refresh_ms / 2.0,
            None => (self.budget_ms() * 1.02).max(held_ms * HELD_TOLERANCE),
        }
    }

    /// The work below which a better quality is worth a try.
    fn room_ms(&self) -> f64 {
        let usual_ms = ROOM * self.budget_ms();
        let Some(held) = self.held else { return usual_ms };
        // The work stays short enough for the end of the hold to show.
        let freed_ms = self.refresh_ms.map_or(FREED * held.frame_ms, |refresh_ms| 0.95 * (held.frame_ms - refresh_ms));
        (freed_ms / WORK_PER_STEP).max(held.busy_ms * 1.05)
    }

    fn is_work_to_blame(&self, timing: Timing) -> bool {
        let unpaced_ms = timing.frame_ms - self.refresh_ms.unwrap_or(0.0);
        timing.busy_ms > BLAMELESS * unpaced_ms.max(self.budget_ms())
    }

    /// Notes when frames are held up by something that quality cannot mend, and when that ends.
    fn follow_hold(&mut self, timing: Timing, is_held: bool) {
        let is_freed = self.held.is_some_and(|held| timing.frame_ms < FREED * held.frame_ms);
        self.doubts = if is_held || is_freed { self.doubts + 1 } else { 0 };
        if self.doubts == CONFIRMATIONS {
            self.doubts = 0;
            self.held = is_held.then_some(timing);
            self.setbacks.clear();
        }
    }

    /// A single step shows where the edge lies, and is remembered so that quality does not swing across it.
    ///
    /// An effect that comes and goes is easily seen. So effects are given up one at a time, which measures the cost of
    /// each, and one returns when there is room for that cost.
    fn lower(&mut self, mut steps: i32, timing: Timing) {
        if !self.effects.is_empty() && self.step < self.last_effect_step() {
            steps = steps.min((DETAIL_STEPS - self.step).max(1));
        }
        self.step = (self.step + steps).min(self.last_step());
        self.misses = 0;
        if steps > 1 {
            return;
        }
        let mut lighter = LIGHTER;
        let mut first_wait = FIRST_WAIT;
        if (DETAIL_STEPS + 1..=self.last_effect_step()).contains(&self.step) {
            lighter = LIGHTER.min(self.room_ms() / timing.busy_ms);
            first_wait = FIRST_EFFECT_WAIT;
        }
        let earlier = self.setbacks.get(&self.step);
        let wait = earlier.map_or(first_wait, |earlier| earlier.whole_wait.saturating_mul(WAIT_GROWTH));
        self.setbacks.insert(self.step, Setback { busy_ms: None, lighter, wait, whole_wait: wait });
    }

    /// Whether the next better step is not known to be too slow. Ask once for each verdict.
    fn has_got_over_setback(&mut self, timing: Timing) -> bool {
        let Some(setback) = self.setbacks.get_mut(&self.step) else { return true };
        setback.wait = setback.wait.saturating_sub(1);
        if timing.busy_ms >= setback.lighter * *setback.busy_ms.get_or_insert(timing.busy_ms) {
            return setback.wait == 0;
        }
        self.setbacks.remove(&self.step);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(governor: &mut Governor, geometry_ms: f64, pixels_ms: f64) -> (Quality, f64) {
        let ms =
            |q: Quality| geometry_ms / f64::from(q.coarseness.powi(2)) + pixels_ms * f64::from(q.resolution.powi(2));
        let qualities: Vec<Quality> = (0..120)
            .map(|_| {
                let quality = governor.quality();
                governor.observe(quality, ms(quality), ms(quality));
                quality
            })
            .collect();
        assert!(qualities[90..].iter().all(|&quality| quality == qualities[119]), "it never settles");
        (qualities[119], ms(qualities[119]))
    }

    #[test]
    fn detail_gives_way_before_resolution_and_both_come_back() {
        let mut governor = Governor::new(50.0);
        let (quality, ms) = settle(&mut governor, 100.0, 5.0);
        assert!(
            quality.coarseness > 2.0 && quality.resolution == 1.0 && (11.0..20.5).contains(&ms),
            "{quality:?} {ms}"
        );
        let (quality, ms) = settle(&mut governor, 100.0, 60.0);
        assert!(quality.coarseness > 7.9 && quality.resolution < 0.6 && (11.0..20.5).contains(&ms), "{quality:?} {ms}");
        assert_eq!(settle(&mut governor, 4.0, 4.0).0, Quality::FULL);
    }

    const REFRESH_MS: f64 = 1000.0 / 59.94;

    /// A show whose work shrinks with the quality, and whose frames have other causes too.
    #[derive(Clone, Copy, Default)]
    struct Show {
        geometry_ms: f64,
        pixels_ms: f64,
        /// What each effect adds to the pixels' work at full resolution.
        effect_ms: f64,
        /// Work that no quality changes.
        fixed_ms: f64,
        /// What a frame takes beyond the work.
        overhead_ms: f64,
        /// No frame is shorter than this, as when the application's update is slow.
        held_ms: f64,
        refresh_ms: Option<f64>,
    }

    const PACED: Show = Show {
        geometry_ms: 6.0,
        pixels_ms: 4.0,
        effect_ms: 0.0,
        fixed_ms: 0.0,
        overhead_ms: 1.0,
        held_ms: 0.0,
        refresh_ms: Some(REFRESH_MS),
    };
    const HEAVY: Show = Show { geometry_ms: 100.0, pixels_ms: 30.0, ..PACED };

    impl Show {
        /// The step and the time of each frame. Timings are noisy, and reach the governor a frame late.
        fn run(self, governor: &mut Governor, frames: u32) -> (Vec<i32>, Vec<f64>) {
            governor.set_refresh(self.refresh_ms);
            let mut pending = None;
            let frame = |frame: u32| {
                let quality = governor.quality();
                let step = governor.step;
                let noise = f64::from(frame.wrapping_mul(0x9e37_79b9) >> 16) / 32_768.0 - 1.0;
                let geometry_ms = self.geometry_ms / f64::from(quality.coarseness.powi(2));
                let effects_ms = self.effect_ms * Effect::each_of(quality.effects).count() as f64;
                let pixels_ms = (self.pixels_ms + effects_ms) * f64::from(quality.resolution.powi(2));
                let busy_ms = (geometry_ms + pixels_ms + self.fixed_ms) * (1.0 + 0.02 * noise);
                let unpaced_ms = (busy_ms + self.overhead_ms).max(self.held_ms);
                let paced = |refresh_ms: f64| ((unpaced_ms / refresh_ms).ceil() + 0.2 * noise) * refresh_ms;
                let frame_ms = self.refresh_ms.map_or(unpaced_ms, paced);
                if let Some((quality, frame_ms, busy_ms)) = pending.replace((quality, frame_ms, busy_ms)) {
                    governor.observe(quality, frame_ms, busy_ms);
                }
                (step, frame_ms)
            };
            (0..frames).map(frame).unzip()
        }
    }

    fn count_changes(steps: &[i32]) -> usize {
        steps.windows(2).filter(|pair| pair[0] != pair[1]).count()
    }

    #[test]
    fn quality_comes_back_under_a_refresh_whatever_the_target() {
        for (target, refreshes) in [(30.0, 2.0), (45.0, 1.0), (60.0, 1.0), (144.0, 1.0)] {
            let mut governor = Governor::new(target);
            let (steps, _) = PACED.run(&mut governor, 300);
            assert!(steps.iter().all(|&step| step == 0), "{target}: {steps:?}");

            let (steps, times) = HEAVY.run(&mut governor, 200);
            let keeps_up = |ms: &f64| (ms / REFRESH_MS).round() == refreshes;
            assert!(steps[199] < 15 && times[150..].iter().all(keeps_up), "{target}: {steps:?} {times:?}");

            let (steps, _) = PACED.run(&mut governor, 100);
            assert_eq!(steps[99], 0, "{target}: {steps:?}");
        }
    }

    #[test]
    fn detail_comes_back_when_it_costs_little() {
        let mut governor = Governor::new(60.0);
        HEAVY.run(&mut governor, 200);
        let (steps, _) = Show { geometry_ms: 1.0, pixels_ms: 11.0, ..PACED }.run(&mut governor, 100);
        assert_eq!(steps[99], 0, "{steps:?}");
    }

    #[test]
    fn quality_settles_at_any_load_and_overhead() {
        for (refresh_ms, overheads_ms) in [(None, [0.0, 4.0, 9.0]), (Some(REFRESH_MS), [0.0, 1.0, 3.5])] {
            for overhead_ms in overheads_ms {
                for geometry_ms in (10..120).map(f64::from) {
                    let show = Show { geometry_ms, pixels_ms: 2.0, overhead_ms, refresh_ms, ..Show::default() };
                    let (steps, times) = show.run(&mut Governor::new(60.0), 6000);
                    let slow_frames = times[500..].iter().filter(|&&ms| ms > 1.25 * REFRESH_MS).count();
                    let case = format!("{geometry_ms} + {overhead_ms} ms, refresh {refresh_ms:?}");
                    assert!(count_changes(&steps[500..]) <= 6, "{case}: {}", count_changes(&steps[500..]));
                    assert!(slow_frames <= 55, "{case}: {slow_frames}");
                }
            }
        }
    }

    #[test]
    fn effects_give_way_dearest_first_and_before_resolution_and_all_come_back() {
        let order = Effect::dearest_first(Effects::ALL);
        let show = |pixels_ms| Show { geometry_ms: 1.0, pixels_ms, effect_ms: 3.0, ..PACED };
        let mut governor = Governor::new(60.0).with_effects(Effects::ALL);
        for (pixels_ms, given_up) in [(5.0, 1), (8.0, 2), (11.0, 3), (40.0, 3)] {
            let (_, times) = show(pixels_ms).run(&mut governor, 200);
            assert!(times[150..].iter().all(|&ms| ms < 1.25 * REFRESH_MS), "{pixels_ms}: {times:?}");
            let quality = governor.quality();
            assert_eq!(Effect::dearest_first(quality.effects), order[given_up..], "{pixels_ms}");
            assert_eq!(quality.resolution < 1.0, pixels_ms == 40.0, "{pixels_ms}");
        }
        Show { effect_ms: 0.5, ..show(1.0) }.run(&mut governor, 200);
        assert_eq!(governor.quality(), Quality::FULL);
    }

    #[test]
    fn an_effect_that_does_not_fit_is_not_tried_again_however_much_room_it_leaves() {
        for effect_ms in [5.0, 7.0, 10.0] {
            let show = Show { geometry_ms: 1.0, pixels_ms: 1.0, effect_ms, ..PACED };
            let (steps, _) = show.run(&mut Governor::new(60.0).with_effects(Effects::ALL), 6000);
            assert!(steps[5999] > DETAIL_STEPS && steps.is_sorted(), "{effect_ms}: {:?}", &steps[..400]);
        }
    }

    #[test]
    fn hiccups_far_apart_do_not_keep_quality_down_for_ever_longer() {
        let mut governor = Governor::new(60.0);
        for hiccup in 0..6 {
            Show { held_ms: 30.0, ..PACED }.run(&mut governor, 4);
            let (steps, _) = PACED.run(&mut governor, 900);
            assert_eq!(steps[400], 0, "{hiccup}");
        }
    }

    #[test]
    fn the_target_counts_again_after_a_hold_of_two_refreshes() {
        let mut governor = Governor::new(60.0);
        let busy = Show { geometry_ms: 24.0, ..PACED };
        Show { held_ms: 25.0, ..busy }.run(&mut governor, 2000);
        let (_, times) = busy.run(&mut governor, 200);
        assert!(times[150..].iter().all(|&ms| ms < 1.25 * REFRESH_MS), "{times:?}");
    }

    #[test]
    fn quality_is_kept_while_frames_are_held_up_by_something_else() {
        for refresh_ms in [None, Some(REFRESH_MS)] {
            let light = Show { refresh_ms, geometry_ms: 3.0, ..PACED };
            let busy = Show { geometry_ms: 24.0, ..light };
            let held = [Show { held_ms: 45.0, ..light }, Show { held_ms: 45.0, ..busy }];
            for show in held.into_iter().chain([Show { fixed_ms: 40.0, geometry_ms: 1.0, pixels_ms: 0.5, ..light }]) {
                let mut governor = Governor::new(60.0);
                let (steps, _) = show.run(&mut governor, 2000);
                assert!(steps[200..].iter().all(|&step| step == 0), "{refresh_ms:?}: {:?}", &steps[..300]);

                // The target counts again when the hold has ended.
                let (_, times) = busy.run(&mut governor, 200);
                assert!(times[150..].iter().all(|&ms| ms < 1.25 * REFRESH_MS), "{refresh_ms:?}: {times:?}");
            }
        }
    }
}
