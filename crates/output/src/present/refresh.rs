//! Measuring a monitor's refresh from the times at which its pictures were seen to change.
//!
//! Those times lie on the grid of the refreshes, but each is late by however long its observer took to wake, and
//! frames may take any number of refreshes. Medians make the measurement deaf to the stragglers.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many times are kept.
const HISTORY: usize = 128;
/// How many of the latest times give the grid's phase.
const PHASE_HISTORY: usize = 15;
/// How many frames shown back to back give the first measurement.
pub const CALIBRATION_FRAMES: usize = 16;
/// A median is taken of at least this many spans.
const MIN_SPANS: usize = 5;
/// The period of a monitor of which nothing is known yet.
const USUAL_PERIOD: Duration = Duration::from_micros(16_667);
/// How far an interval may be from a multiple of the nominal period, in periods, and still confirm it.
const NOMINAL_TOLERANCE: f64 = 0.1;

/// When a picture reached the screen.
#[derive(Debug, Clone, Copy)]
pub struct Refresh {
    /// The start of the refresh that first showed the picture.
    pub at: Instant,
    /// The measured time between two refreshes.
    pub period: Duration,
}

pub(super) struct RefreshMeter {
    times: VecDeque<Instant>,
    /// The period that the desktop states.
    nominal: Option<Duration>,
    period_s: f64,
}

impl RefreshMeter {
    pub fn new(nominal: Option<Duration>) -> Self {
        Self { times: VecDeque::new(), nominal, period_s: nominal.unwrap_or(USUAL_PERIOD).as_secs_f64() }
    }

    /// Takes in the time at which a picture was seen to be on the screen, and returns the refresh that showed it.
    pub fn observe(&mut self, seen: Instant) -> Refresh {
        if self.times.len() == HISTORY {
            self.times.pop_front();
        }
        self.times.push_back(seen);
        if self.times.len() == CALIBRATION_FRAMES {
            self.period_s = self.first_period_s();
        }
        if self.times.len() < CALIBRATION_FRAMES {
            return Refresh { at: seen, period: Duration::from_secs_f64(self.period_s) };
        }
        self.refine_period();
        Refresh { at: seen - self.lateness(seen), period: Duration::from_secs_f64(self.period_s) }
    }

    /// The lengths of all spans of `frames` frames, in seconds.
    fn spans_s(&self, frames: usize) -> impl Iterator<Item = f64> {
        let ends = self.times.iter().skip(frames);
        self.times.iter().zip(ends).map(|(&start, &end)| (end - start).as_secs_f64())
    }

    /// The first frames follow each other as fast as they can, so the shorter of their intervals are one refresh.
    /// A host that is too slow for that is found out by the nominal period.
    fn first_period_s(&self) -> f64 {
        let interval_s = quantile(self.spans_s(1).collect(), 0.25);
        let divides_interval = |period_s: &f64| {
            let refreshes = interval_s / period_s;
            (refreshes - refreshes.round().max(1.0)).abs() < NOMINAL_TOLERANCE
        };
        let nominal_s = self.nominal.map(|period| period.as_secs_f64());
        nominal_s.filter(divides_interval).unwrap_or(interval_s)
    }

    /// Each round counts the refreshes in longer spans, with the period that the round before it has found.
    fn refine_period(&mut self) {
        let mut frames = 1;
        while frames + MIN_SPANS <= self.times.len() {
            let period_of = |span_s: f64| span_s / (span_s / self.period_s).round().max(frames as f64);
            self.period_s = quantile(self.spans_s(frames).map(period_of).collect(), 0.5);
            frames *= 2;
        }
    }

    /// How much later than usual after its refresh `seen` is.
    fn lateness(&self, seen: Instant) -> Duration {
        let off_grid_s = |&earlier: &Instant| {
            let span_s = (seen - earlier).as_secs_f64();
            span_s - (span_s / self.period_s).round() * self.period_s
        };
        let offsets_s = self.times.iter().rev().take(PHASE_HISTORY).map(off_grid_s).collect();
        Duration::try_from_secs_f64(quantile(offsets_s, 0.5)).unwrap_or_default()
    }
}

fn quantile(mut values: Vec<f64>, fraction: f64) -> f64 {
    let index = (values.len() as f64 * fraction) as usize;
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A monitor whose observer wakes up to 0.3 ms late, and every seventh time 6 ms late.
    struct Monitor {
        meter: RefreshMeter,
        now: Instant,
        frames: u32,
    }

    impl Monitor {
        fn new(nominal_hz: Option<f64>) -> Self {
            let nominal = nominal_hz.map(|hz| Duration::from_secs_f64(1.0 / hz));
            Self { meter: RefreshMeter::new(nominal), now: Instant::now(), frames: 0 }
        }

        fn show(&mut self, hz: f64, refreshes: u32) -> Refresh {
            self.frames += 1;
            self.now += Duration::from_secs_f64(f64::from(refreshes) / hz);
            let late_us = if self.frames.is_multiple_of(7) { 6000 } else { self.frames * 7919 % 300 };
            self.meter.observe(self.now + Duration::from_micros(late_us.into()))
        }

        fn settle(&mut self, hz: f64, refreshes: u32, frames: usize) {
            for _ in 0..frames {
                self.show(hz, refreshes);
            }
        }

        fn assert_measures(&mut self, hz: f64, refreshes: u32) {
            let refresh = self.show(hz, refreshes);
            assert!((refresh.period.as_secs_f64() * hz - 1.0).abs() < 0.002, "{refresh:?} at {hz} Hz");
            let error = refresh.at.max(self.now) - refresh.at.min(self.now);
            assert!(error < Duration::from_millis(1), "{error:?} at {hz} Hz");
        }
    }

    #[test]
    fn the_period_and_the_phase_are_found_whatever_the_frames_take() {
        for hz in [24.0, 59.94, 75.0] {
            let mut monitor = Monitor::new(None);
            monitor.settle(hz, 1, CALIBRATION_FRAMES);
            for frame in 0..400 {
                monitor.assert_measures(hz, 2 + frame % 3);
            }
        }
    }

    #[test]
    fn a_slow_start_is_corrected_by_the_nominal_rate_but_a_wrong_nominal_rate_is_not_believed() {
        let mut slow = Monitor::new(Some(60.0));
        slow.settle(59.8, 2, CALIBRATION_FRAMES);
        slow.assert_measures(59.8, 2);

        let mut misnamed = Monitor::new(Some(60.0));
        misnamed.settle(25.0, 1, CALIBRATION_FRAMES);
        misnamed.assert_measures(25.0, 1);
    }

    #[test]
    fn a_change_of_rate_is_followed() {
        let mut monitor = Monitor::new(None);
        for hz in [60.0, 50.0, 120.0] {
            monitor.settle(hz, 1, HISTORY);
            monitor.assert_measures(hz, 1);
        }
    }
}
