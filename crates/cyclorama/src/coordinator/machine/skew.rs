//! How far another host's clock is from the coordinator's, for the stats and the display clock.
//! No deadline depends on it.

/// How fast two clocks may drift apart: quartz keeps within 100 parts in a million.
const DRIFT: f64 = 1e-4;
/// The clocks of one machine agree, unless it was suspended or its time was set. That parts them by more than this.
const LEAST_STEP_MS: f64 = 100.0;

/// An estimate as NTP makes it: the quickest messages up and down are taken to have been equally long on their way.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Skew {
    /// The least difference of two clocks' readings for a message, and when it was seen.
    up: Option<(f64, f64)>,
    down: Option<(f64, f64)>,
}

impl Skew {
    pub fn saw_up(&mut self, sent_there_ms: f64, heard_here_ms: f64) {
        keep_least(&mut self.up, heard_here_ms - sent_there_ms, heard_here_ms);
    }

    pub fn saw_down(&mut self, sent_here_ms: f64, heard_there_ms: f64) {
        keep_least(&mut self.down, heard_there_ms - sent_here_ms, sent_here_ms);
    }

    /// What to add to a time of that node's.
    pub fn correction_ms(&self, is_on_this_machine: bool) -> f64 {
        let estimate_ms = self.up.zip(self.down).map_or(0.0, |(up, down)| (up.0 - down.0) / 2.0);
        if is_on_this_machine && estimate_ms.abs() < LEAST_STEP_MS { 0.0 } else { estimate_ms }
    }
}

fn keep_least(least: &mut Option<(f64, f64)>, seen: f64, now_ms: f64) {
    if least.is_none_or(|(least, at_ms)| seen <= least + DRIFT * (now_ms - at_ms)) {
        *least = Some((seen, now_ms));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_ahead_and_fast_is_followed_through_delays() {
        let mut skew = Skew::default();
        let there = |here: f64| 5000.0 + here * 1.00005;
        for frame in 0..10_000 {
            let now = frame as f64 * 16.0;
            let delay = if frame % 7 == 0 { 0.2 } else { 3.0 };
            skew.saw_down(now, there(now + delay));
            skew.saw_up(there(now + 4.0), now + 4.0 + if frame % 5 == 0 { 0.2 } else { 9.0 });
        }
        assert!((there(160_000.0) + skew.correction_ms(false) - 160_000.0).abs() < 0.02, "{skew:?}");
    }

    #[test]
    fn a_clock_of_this_machine_is_corrected_only_after_a_step() {
        for (ahead_ms, expected_ms) in [(0.0, 0.0), (60_000.0, -60_001.0)] {
            let mut skew = Skew::default();
            skew.saw_down(0.0, ahead_ms + 3.0);
            skew.saw_up(ahead_ms + 4.0, 5.0);
            assert_eq!(skew.correction_ms(true), expected_ms);
        }
    }
}
