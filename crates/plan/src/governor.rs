//! Holding a frame rate when balancing is not enough: first detail gives way, then resolution.

use serde::{Deserialize, Serialize};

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
/// Frames of one quality from which its speed is judged.
const SAMPLES: usize = 3;

/// How much is given up, for the whole wall at once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Multiplies the error that the level of detail may have.
    pub coarseness: f32,
    /// Multiplies the sides of every view.
    pub resolution: f32,
}

impl Quality {
    /// Nothing is given up.
    pub const FULL: Self = Self { coarseness: 1.0, resolution: 1.0 };
}

/// Chooses the best quality that is fast enough.
#[derive(Debug, Clone)]
pub struct Governor {
    target_ms: f64,
    step: i32,
    samples: Vec<[f64; 2]>,
}

impl Governor {
    /// Starts at full quality.
    pub fn new(frames_per_s: f64) -> Self {
        Self { target_ms: 1000.0 / frames_per_s, step: 0, samples: Vec::new() }
    }

    /// The quality of the next frame.
    pub fn quality(&self) -> Quality {
        let detail_steps = self.step.min(DETAIL_STEPS);
        Quality {
            coarseness: DETAIL_STEP.powi(detail_steps),
            resolution: RESOLUTION_STEP.powi(self.step - detail_steps),
        }
    }

    /// Takes in a frame. `busy_ms` is its slowest node's work, which shows room to spare even while the displays'
    /// refresh sets `frame_ms`.
    pub fn observe(&mut self, drawn_at: Quality, frame_ms: f64, busy_ms: f64) {
        if drawn_at == self.quality() {
            self.samples.push([frame_ms, busy_ms]);
        }
        if self.samples.len() < SAMPLES {
            return;
        }
        let [frame_ms, busy_ms] = [0, 1].map(|kind| {
            self.samples.sort_by(|a, b| a[kind].total_cmp(&b[kind]));
            self.samples[SAMPLES / 2][kind]
        });
        self.samples.clear();
        if busy_ms * WORK_PER_STEP < self.target_ms * 0.9 {
            self.step -= 1;
        } else if frame_ms > self.target_ms * 1.02 {
            self.step += (frame_ms / self.target_ms).log(WORK_PER_STEP).ceil() as i32;
        }
        self.step = self.step.clamp(0, DETAIL_STEPS + RESOLUTION_STEPS);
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
}
