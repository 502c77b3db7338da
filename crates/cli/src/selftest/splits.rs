//! Checking that each way to divide the work gives one node's picture.

use std::thread;

use image::RgbImage;

use super::failure::Failure;
use super::inputs::{AROUND, AROUND_FRAMES, SMALL_MODEL, VOLUME, Wall};
use super::machine::GpuEntry;
use super::report::Outcome;
use super::runner::{Runner, Show};

/// With two nodes for each eye, every split has something to divide.
const NODES: usize = 4;
/// A picture shows something if at least one pixel in this many is lit.
const PIXELS_PER_LIT: usize = 100;
const LIT_LEVEL: u8 = 24;

/// How far a picture may be from one node's, as the manual promises.
#[derive(Clone, Copy)]
enum Bound {
    SameBytes,
    /// At most one pixel in this many differs.
    OnePixelIn(usize),
    /// No channel differs by more than this.
    Levels(u8),
}

struct Split {
    name: &'static str,
    arguments: &'static str,
    bound: Bound,
}

struct Scene {
    /// The name of the check that draws the scene on one node.
    name: &'static str,
    file: &'static str,
    size: [u32; 2],
    splits: &'static [Split],
}

/// The default balancer moves no work where that would not pay, so the splits by screen name one that always does.
const MODEL_SPLITS: &[Split] = &[
    Split { name: "screen", arguments: "--balance feedback", bound: Bound::SameBytes },
    Split { name: "screen, by sockets", arguments: "--balance feedback --no-shared-memory", bound: Bound::SameBytes },
    Split { name: "time", arguments: "--split time", bound: Bound::SameBytes },
    Split { name: "eye", arguments: "--split eye", bound: Bound::SameBytes },
    Split { name: "eye+screen", arguments: "--split eye+screen --balance feedback", bound: Bound::SameBytes },
    Split { name: "data", arguments: "--split data", bound: Bound::OnePixelIn(10_000) },
    Split { name: "data+screen", arguments: "--split data+screen", bound: Bound::OnePixelIn(10_000) },
];
const VOLUME_SPLITS: &[Split] = &[Split { name: "data, a volume", arguments: "--split data", bound: Bound::Levels(2) }];

/// The sizes are no multiples of a power of two, so that rows need padding and tiles have remainders.
const SCENES: [Scene; 2] = [
    Scene { name: "one node", file: SMALL_MODEL, size: [666, 251], splits: MODEL_SPLITS },
    Scene { name: "one node, a volume", file: VOLUME, size: [266, 101], splits: VOLUME_SPLITS },
];

/// Checks all GPUs at the same time, and returns each one's outcomes.
pub fn check_each(runner: &Runner, gpus: &[&GpuEntry]) -> Vec<Vec<Outcome>> {
    thread::scope(|scope| {
        let threads: Vec<_> = gpus.iter().map(|gpu| scope.spawn(|| check(runner, gpu.number))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no check panics")).collect()
    })
}

/// Stops when one node cannot draw or a show hangs, since the later checks would only fail in the same way.
fn check(runner: &Runner, gpu: usize) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for scene in &SCENES {
        let render = |nodes: usize, arguments: &str| {
            let wall = Wall { gpu: Some(gpu), nodes, displays: 1, size: scene.size, is_stereo: true };
            runner.render(wall, &format!("{} --exact --path {AROUND} --frames {AROUND_FRAMES} {arguments}", scene.file))
        };
        let reference = match render(1, "").and_then(|show| reference_pictures(&show)) {
            Ok(pictures) => pictures,
            Err(failure) => {
                outcomes.push(Outcome { name: scene.name, result: Err(failure) });
                return outcomes;
            }
        };
        for split in scene.splits {
            let result = render(NODES, split.arguments).and_then(|show| compare(&reference, &show, split.bound));
            let has_hung = matches!(result, Err(Failure::Timeout { .. }));
            outcomes.push(Outcome { name: split.name, result });
            if has_hung {
                return outcomes;
            }
        }
    }
    outcomes
}

/// Blank pictures would be equal in every split, so they are refused.
fn reference_pictures(show: &Show) -> Result<Vec<RgbImage>, Failure> {
    let read = |frame| {
        let picture = show.picture(frame)?;
        let lit = picture.pixels().filter(|pixel| pixel.0.iter().any(|&level| level >= LIT_LEVEL)).count();
        if lit * PIXELS_PER_LIT < picture.pixels().len() { Err(Failure::Blank(frame)) } else { Ok(picture) }
    };
    (0..AROUND_FRAMES).map(read).collect()
}

/// Returns how near the show's pictures are to the reference, if that is within the bound.
fn compare(reference: &[RgbImage], show: &Show, bound: Bound) -> Result<String, Failure> {
    if show.frames.iter().all(|frame| frame.bytes_sent == 0) {
        return Err(Failure::NothingSent);
    }
    let mut most_pixels = 0;
    let mut most_levels = 0;
    for (frame, expected) in reference.iter().enumerate() {
        let found = show.picture(frame)?;
        let pixels = expected.pixels().zip(found.pixels()).filter(|(a, b)| a != b).count();
        let levels = expected.iter().zip(found.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0);
        let is_within = match bound {
            Bound::SameBytes => pixels == 0,
            Bound::OnePixelIn(many) => pixels * many <= expected.pixels().len(),
            Bound::Levels(allowed) => levels <= allowed,
        };
        if !is_within {
            return Err(Failure::Different { frame, pixels, levels });
        }
        most_pixels = most_pixels.max(pixels);
        most_levels = most_levels.max(levels);
    }
    Ok(match bound {
        _ if most_pixels == 0 => "the same bytes as one node".to_owned(),
        Bound::Levels(_) => format!("within {most_levels}/255 of one node"),
        _ => format!("as one node, but for {most_pixels} of {} pixels", reference[0].pixels().len()),
    })
}
