//! Checks that help really shortens frames. The model cannot see all that help costs: nodes may share one GPU, or a
//! host's cores, or be held to the monitors' refresh anyway.

use crate::plan::Forecast;

/// Frames whose median is one verdict.
const SAMPLES: usize = 7;
/// The frames of a still scene are all alike, so its verdicts use up to this many.
const STILL_SAMPLES: usize = 63;
/// Frames without help after a first bad verdict, and after several.
const PAUSES: [u32; 2] = [24, 400];
/// Help that takes less than this part of the time without it needs no second look.
const CLEAR_GAIN: f64 = 0.7;
/// A pause ends early when the work, or what help promises, has grown by this.
const CHANGE: f64 = 1.2;

#[derive(Debug, Default)]
pub(super) struct Audit {
    /// Frame times per unit of work, newest last.
    unhelped: Vec<f64>,
    helped: Vec<f64>,
    /// Frames still to go without help, and the forecast that did not come true.
    pause: Option<(u32, Forecast)>,
    last_pause: u32,
    has_seen_a_frame: bool,
    is_still: bool,
}

fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

impl Audit {
    /// A verdict on a still scene stands until the scene moves.
    pub fn set_still(&mut self, is_still: bool) {
        if self.is_still && !is_still {
            self.pause.take_if(|(frames, _)| *frames > PAUSES[0]);
            self.helped.clear();
        }
        self.is_still = is_still;
    }

    pub fn allows_help(&mut self, now: Forecast) -> bool {
        self.pause.take_if(|(_, then)| now.gain > then.gain * CHANGE || now.work > then.work * CHANGE * CHANGE);
        self.pause.is_none()
    }

    pub fn observe(&mut self, forecast: Option<Forecast>, was_helped: bool, frame_ms: f64) {
        self.pause = self.pause.and_then(|(frames, then)| Some((frames.checked_sub(1)?, then)));
        // The first frame loads the scene.
        let is_warm = std::mem::replace(&mut self.has_seen_a_frame, true);
        let Some(forecast) = forecast.filter(|_| is_warm) else { return };
        if !was_helped {
            self.unhelped.drain(..self.unhelped.len().saturating_sub(SAMPLES - 1));
            self.unhelped.push(frame_ms / forecast.work);
            return self.helped.clear();
        }
        self.helped.push(frame_ms / forecast.work);
        if !self.helped.len().is_multiple_of(SAMPLES) {
            return;
        }
        let part = median(&self.helped).zip(median(&self.unhelped)).map_or(1.0, |(a, b)| a / b);
        let kept = if self.is_still { STILL_SAMPLES - SAMPLES } else { 0 };
        self.helped.drain(..self.helped.len().saturating_sub(kept));
        if self.unhelped.len() < 3 {
            // Too little is known of frames without help, so a few are drawn unless help is clearly winning.
            self.pause = (part > CLEAR_GAIN).then_some((3, forecast));
        } else if part > 1.0 {
            self.last_pause = (self.last_pause * 4).clamp(PAUSES[0], PAUSES[1]);
            self.pause = Some((if self.is_still { PAUSES[1] } else { self.last_pause }, forecast));
        } else {
            self.last_pause /= 2;
        }
    }
}
