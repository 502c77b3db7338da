//! Measuring drawing, pieces and pacing. No figure is too slow to pass, but a show that breaks is a failure.

use std::time::Duration;

use cyclorama::stats::{FrameStats, ScreenStats};

use super::failure::Failure;
use super::inputs::{LARGE_MODEL, NEAR, SMALL_MODEL, Wall};
use super::runner::{Enough, Runner, Show};

const FULL_HD: [u32; 2] = [1920, 1080];
const RENDERING: Enough = Enough { frames: 8, time: Duration::from_secs(1) };
const VIEWING: Enough = Enough { frames: 30, time: Duration::from_secs(4) };

/// Times one node that draws a large model in full detail.
pub fn drawing(runner: &Runner, gpu: usize) -> Result<String, Failure> {
    let wall = Wall { gpu: Some(gpu), nodes: 1, displays: 1, size: FULL_HD, is_stereo: false };
    let show = runner.sample(wall, &format!("render {LARGE_MODEL} --exact --path {NEAR}"), RENDERING)?;
    let frames = warm_frames(&show);
    let triangles = median(frames.iter().map(|frame| frame.nodes[0].triangles as f64));
    let draw_ms = median(frames.iter().map(|frame| frame.nodes[0].draw_ms));
    let frame_ms = median(frames.iter().map(|frame| frame.frame_ms));
    Ok(format!("{draw_ms:.2} ms for {triangles:.0} triangles at 1920x1080, in a frame of {frame_ms:.2} ms"))
}

/// Times the whole frames that a helper sends to their owner in a split by time.
pub fn pieces(runner: &Runner, gpu: usize) -> Result<String, Failure> {
    let wall = Wall { gpu: Some(gpu), nodes: 2, displays: 1, size: FULL_HD, is_stereo: false };
    let show = runner.sample(wall, &format!("render {SMALL_MODEL} --split time --path {NEAR}"), RENDERING)?;
    let frames: Vec<&FrameStats> = warm_frames(&show).iter().filter(|frame| frame.bytes_sent > 0).collect();
    if frames.is_empty() {
        return Err(Failure::NothingSent);
    }
    let megabytes = median(frames.iter().map(|frame| frame.bytes_sent as f64)) / 1e6;
    let [readback_ms, transfer_ms, compose_ms] =
        ["readback", "transfer", "compose"].map(|phase| median(frames.iter().map(|frame| phase_ms(frame, phase))));
    Ok(format!(
        "{megabytes:.1} MB: {readback_ms:.2} ms to read back, {transfer_ms:.2} to move, {compose_ms:.2} to compose"
    ))
}

/// Shows two small windows, each on a node of its own.
pub fn pacing(runner: &Runner, gpu: Option<usize>) -> Result<String, Failure> {
    let wall = Wall { gpu, nodes: 2, displays: 2, size: [192, 144], is_stereo: false };
    let show = runner.sample(wall, &format!("view {SMALL_MODEL} --balance off"), VIEWING)?;
    let frames = warm_frames(&show);
    let frames_per_s = 1e3 * frames.len() as f64 / frames.iter().map(|frame| frame.frame_ms).sum::<f64>();
    let screens: Vec<ScreenStats> = frames.iter().filter_map(|frame| frame.screen).collect();
    let complaints = runner.warnings(&show);
    if show.has_said("shows nothing") || (screens.is_empty() && show.has_said("misses its frames")) {
        return Err(Failure::BlankWindow { complaints });
    }
    let on_screen = if screens.is_empty() {
        "; no frame waited for a refresh".to_owned()
    } else {
        let hz = 1e3 / median(screens.iter().map(|screen| screen.refresh_ms));
        let skew_ms = percentile(screens.iter().map(|screen| screen.skew_ms), 95);
        let latency_ms = median(screens.iter().map(|screen| screen.latency_ms));
        let missed: u32 = screens.iter().map(|screen| screen.missed_refreshes).sum();
        format!(" at {hz:.1} Hz; skew {skew_ms:.1} ms, latency {latency_ms:.1} ms, {missed} missed refreshes")
    };
    Ok(format!("{frames_per_s:.1} frames/s{on_screen}{complaints}"))
}

/// Leaves out the first quarter of a show, in which it loads data and its GPU's clocks rise.
fn warm_frames(show: &Show) -> &[FrameStats] {
    &show.frames[show.frames.len() / 4..]
}

/// Returns all nodes' time in one phase of a frame.
fn phase_ms(frame: &FrameStats, phase: &str) -> f64 {
    let spans = frame.nodes.iter().flat_map(|node| &node.spans);
    spans.filter(|(name, _, _)| name == phase).fold(0.0, |sum, (_, _, ms)| sum + ms)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    percentile(values, 50)
}

/// There must be at least one value.
fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> f64 {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}
