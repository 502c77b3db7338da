//! Measuring the factors of the cost estimate on a GPU, and keeping them in the user's cache.

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cyclorama_gpu::{Gpu, TaskView, draw_picture};
use cyclorama_plan::{Factors, Fit, Terms};
use cyclorama_site::{PixelRect, Site};
use serde::{Deserialize, Serialize};

use crate::application::{Estimate, Renderer, Settings};
use crate::error::Error;
use crate::progress::Progress;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// The parts of the screen that are drawn, as x, y, width and height. Thin strips cross many objects and show little of
/// each, which tells constant costs from relative ones.
const RECTS: [[u32; 4]; 5] = [[0, 0, 1280, 720], [0, 0, 640, 360], [630, 0, 8, 720], [0, 350, 1280, 8], [0, 0, 1, 1]];
/// Each part is drawn this many times, and the fastest counts.
const REPEATS: usize = 3;
/// An idle GPU lowers its clocks, so it is kept busy for this long before each state is timed.
const WARM_UP: Duration = Duration::from_millis(300);

#[derive(Debug, thiserror::Error)]
enum CalibrationError {
    #[error("there is no scene to calibrate with")]
    NoScene,
    #[error("there is no cache folder; set XDG_CACHE_HOME")]
    NoCacheFolder,
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

/// What one task was estimated to need, and the time that it took.
struct Sample {
    terms: Terms,
    ms: f64,
}

/// What drawing costs one renderer on one GPU. Displaying it gives a short table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration {
    version: u32,
    gpu: String,
    factors: Factors,
    /// The median miss of the fitted factors, as a fraction of the measured time.
    error: f64,
}

impl fmt::Display for Calibration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Factors { task, constant, relative, pixel } = self.factors;
        let to_ns = |ms: f64| ms * 1e6;
        let constant = to_ns(constant);
        let relative = to_ns(relative);
        let [plain, textured, shaded] = pixel.map(to_ns);
        writeln!(out, "{}\n  per task      {task:.3} ms", self.gpu)?;
        writeln!(out, "  per triangle  {constant:.3} ns constant, {relative:.3} ns relative")?;
        writeln!(out, "  per pixel     {plain:.3} ns plain, {textured:.3} ns textured, {shaded:.3} ns shaded")?;
        write!(out, "  median error  {:.0}%", self.error * 100.0)
    }
}

/// Where the calibration of that renderer on that GPU is kept.
fn cache_path(renderer: &str, gpu: &Gpu) -> Option<PathBuf> {
    let key = blake3::hash(format!("{renderer} {}", gpu.name()).as_bytes()).to_hex();
    Some(dirs::cache_dir()?.join("cyclorama/calibration").join(format!("{}.json", &key[..16])))
}

fn guess(gpu: &Gpu) -> Factors {
    if gpu.is_software() { Factors::SOFTWARE } else { Factors::HARDWARE }
}

/// The calibrated factors, or else a guess.
pub(crate) fn factors(renderer: &str, gpu: &Gpu) -> Factors {
    stored_factors(renderer, gpu).unwrap_or_else(|| guess(gpu))
}

fn stored_factors(renderer: &str, gpu: &Gpu) -> Option<Factors> {
    let bytes = cyclorama_files::read(&cache_path(renderer, gpu)?, MAX_BYTES).ok()?;
    let stored: Calibration = serde_json::from_slice(&bytes).ok()?;
    (stored.version == VERSION && stored.factors.is_sound()).then_some(stored.factors)
}

fn store(calibration: &Calibration, path: &Path) -> io::Result<()> {
    let json = serde_json::to_vec_pretty(calibration)?;
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    cyclorama_files::replace(path, |out| out.write_all(&json))
}

/// Draws parts of each state of each scene at full detail, fits the cost of the renderer's estimates to their times,
/// and stores the result for later shows. Worlds take no step. Scenes should differ in triangles, pixels and surfaces.
/// They are seen from the origin, on a screen of 1280x720 pixels that is one metre high and one metre ahead.
pub fn calibrate<R: Renderer>(gpu: &Gpu, scenes: Vec<(R::World, Vec<R::State>)>) -> Result<Calibration, Error> {
    // Time every part of every state.
    let progress = Progress::default();
    let scene_count = scenes.len();
    let mut samples = Vec::new();
    for (index, (world, states)) in scenes.into_iter().enumerate() {
        progress.show("calibrating", index as f32 / scene_count as f32);
        let mut renderer = R::new(gpu, &world, &Settings::new(true, 1))?;
        for state in &states {
            let began = Instant::now();
            while !gpu.is_software() && began.elapsed() < WARM_UP {
                measure(gpu, &mut renderer, &world, state, RECTS[0].into())?;
            }
            for rect in RECTS {
                samples.push(measure(gpu, &mut renderer, &world, state, rect.into())?);
            }
        }
    }

    // Fit the factors, and find how well they predict the samples.
    let mut fit = Fit::new(guess(gpu), 1e-4);
    for sample in &samples {
        fit.add(&sample.terms, sample.ms, sample.ms);
    }
    let factors = fit.solve(10_000);
    let relative_error = |sample: &Sample| (factors.cost(&sample.terms) / sample.ms - 1.0).abs();
    let mut errors: Vec<f64> = samples.iter().map(relative_error).collect();
    errors.sort_by(f64::total_cmp);
    let error = *errors.get(errors.len() / 2).ok_or(CalibrationError::NoScene)?;

    // Keep the result for later shows.
    let calibration = Calibration { version: VERSION, gpu: gpu.name(), factors, error };
    let path = cache_path(std::any::type_name::<R>(), gpu).ok_or(CalibrationError::NoCacheFolder)?;
    store(&calibration, &path).map_err(|cause| CalibrationError::Unwritable { path, cause })?;
    Ok(calibration)
}

fn measure<R: Renderer>(
    gpu: &Gpu,
    renderer: &mut R,
    world: &R::World,
    state: &R::State,
    rect: PixelRect,
) -> Result<Sample, Error> {
    let site = Site::single_screen();
    let view = site.views()[0].view;
    let detail = site.detail();
    let mut least_ms = f64::MAX;
    for _ in 0..REPEATS {
        let (recording_time, finished) = draw_picture(gpu, TaskView { view, rect, detail }, 1, |canvas| {
            let began = Instant::now();
            renderer.begin_frame(gpu, world, state, &mut canvas.encoder)?;
            renderer.draw(world, state, canvas).map(|_| began.elapsed())
        })?;
        // In a show, a GPU draws one task while the processor records the next.
        let time = if gpu.is_software() { recording_time + finished.draw } else { recording_time.max(finished.draw) };
        least_ms = least_ms.min(time.as_secs_f64() * 1e3);
    }
    let loads = Estimate::of(view, detail, |estimate| renderer.estimate(world, state, estimate));
    Ok(Sample { terms: loads.terms(rect), ms: least_ms.max(1e-6) })
}
