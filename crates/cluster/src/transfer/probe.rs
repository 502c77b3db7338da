//! Timing a link with filler, which travels just as pieces do.

use std::time::Duration;

use super::messages::MAX_FILLER_BYTES;

const FIRST_BYTES: usize = 64 << 10;
/// A transfer that takes this long says more of the link's rate than of its latency.
const LONG_ENOUGH: Duration = Duration::from_millis(4);
/// The fastest of this many transfers counts, since a busy processor can only make one slower.
const REPEATS: usize = 3;
/// No transfer is begun after this time.
const BUDGET: Duration = Duration::from_millis(40);

/// Returns a link's rate in Gbit/s. `transfer` moves that many bytes and returns the time, unless it fails.
pub(super) fn measure_gbit(mut transfer: impl FnMut(usize) -> Option<Duration>) -> Option<f64> {
    let mut len = FIRST_BYTES;
    let mut spent = Duration::ZERO;
    let mut repeats = 0;
    let mut best_gbit = None;
    while repeats < REPEATS && spent < BUDGET {
        let Some(took) = transfer(len) else { break };
        spent += took;
        let gbit = len as f64 * 8e-9 / took.as_secs_f64().max(1e-6);
        // A short transfer may pass in one burst, so it counts only until a longer one has been timed.
        best_gbit = Some(best_gbit.filter(|_| repeats > 0).map_or(gbit, |best: f64| best.max(gbit)));
        if took < LONG_ENOUGH && len < MAX_FILLER_BYTES {
            len *= 2;
            repeats = 0;
        } else {
            repeats += 1;
        }
    }
    best_gbit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_measured_quickly_in_spite_of_its_latency_and_of_one_late_transfer() {
        for gbit in [0.1, 1.0, 10.0, 25.0] {
            for late_transfer in 0..10 {
                let mut times = Vec::new();
                let measured = measure_gbit(|len| {
                    let delay_s = if times.len() == late_transfer { 5e-3 } else { 1e-4 };
                    times.push(Duration::from_secs_f64(delay_s + len as f64 * 8e-9 / gbit));
                    times.last().copied()
                });
                assert!((0.9..=1.0).contains(&(measured.unwrap() / gbit)), "{gbit}: {measured:?}");
                assert!(times.iter().sum::<Duration>() < Duration::from_millis(50), "{times:?}");
            }
        }
        assert_eq!(measure_gbit(|_| None), None);
    }
}
