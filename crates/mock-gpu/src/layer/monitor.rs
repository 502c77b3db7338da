//! When a monitor refreshes, and when it shows the images that are queued for it.

use crate::Monitors;

/// The multiples of these irrational numbers spread evenly over the unit square (Roberts's R2 sequence).
const PHASE_STEP: f64 = 0.754_877_666_246_692_7;
const RATE_STEP: f64 = 0.569_840_290_998_053_2;
/// The most by which the periods of two free-running monitors differ.
const RATE_TOLERANCE: f64 = 0.001;

/// A monitor whose refreshes are numbered from the start of the clock.
#[derive(Clone, Copy)]
pub struct Monitor {
    pub period_s: f64,
    phase_s: f64,
}

impl Monitor {
    pub fn new(monitors: Monitors, number: u32) -> Self {
        let spread = |step: f64| if monitors.is_genlocked { 0.0 } else { (f64::from(number) * step).fract() };
        let period_s = (1.0 + RATE_TOLERANCE * spread(RATE_STEP)) / monitors.hz;
        Self { period_s, phase_s: period_s * spread(PHASE_STEP) }
    }

    /// Returns when an image that is presented at `called_s` is shown, if the one before it is shown at `previous_s`.
    pub fn shows_at(&self, called_s: f64, previous_s: Option<f64>) -> f64 {
        let refresh = |time_s: f64| (time_s - self.phase_s) / self.period_s;
        let after_call = refresh(called_s).ceil();
        let after_previous = previous_s.map_or(after_call, |previous_s| refresh(previous_s).round() + 1.0);
        self.phase_s + after_call.max(after_previous) * self.period_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_waits_for_the_next_refresh_that_no_earlier_image_takes() {
        let monitor = Monitor::new(Monitors::genlocked(4.0), 3);
        assert_eq!(monitor.shows_at(10.1, None), 10.25);
        assert_eq!(monitor.shows_at(10.1, Some(10.0)), 10.25);
        assert_eq!(monitor.shows_at(10.1, Some(10.25)), 10.5);
        assert_eq!(monitor.shows_at(11.3, Some(10.5)), 11.5);
    }

    #[test]
    fn free_running_monitors_differ_in_phase_and_slightly_in_rate() {
        let monitors: Vec<Monitor> = (0..6).map(|number| Monitor::new(Monitors::free_running(1.0), number)).collect();
        for (index, a) in monitors.iter().enumerate() {
            for b in &monitors[..index] {
                assert!((a.phase_s - b.phase_s).abs() > 0.01);
                assert!((1e-5..RATE_TOLERANCE).contains(&(a.period_s - b.period_s).abs()));
            }
        }
    }
}
