//! Measuring the factors of the cost estimate on a GPU, and keeping them in the user's cache.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use cyclorama_plan::{Factors, Fit};
use cyclorama_render::{Gpu, Job, draw_picture};
use cyclorama_site::{PixelRect, Site};
use serde::{Deserialize, Serialize};

use crate::error::unwritable;
use crate::protocol::ms;
use crate::{Error, Estimate, Progress, Renderer, Settings};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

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
        let [constant, relative, plain, textured, shaded] =
            [constant, relative, pixel[0], pixel[1], pixel[2]].map(|ms| ms * 1e6);
        writeln!(out, "{}\n  per task      {task:.3} ms", self.gpu)?;
        writeln!(out, "  per triangle  {constant:.3} ns constant, {relative:.3} ns relative")?;
        writeln!(out, "  per pixel     {plain:.3} ns plain, {textured:.3} ns textured, {shaded:.3} ns shaded")?;
        write!(out, "  median error  {:.0}%", self.error * 100.0)
    }
}

fn path(renderer: &str, gpu: &Gpu) -> Option<PathBuf> {
    let key = blake3::hash(format!("{renderer} {}", gpu.name()).as_bytes()).to_hex();
    Some(dirs::cache_dir()?.join("cyclorama/calibration").join(format!("{}.json", &key[..16])))
}

fn guess(gpu: &Gpu) -> Factors {
    if gpu.is_software() { Factors::SOFTWARE } else { Factors::HARDWARE }
}

/// The calibrated factors, or else a guess.
pub(crate) fn factors(renderer: &str, gpu: &Gpu) -> Factors {
    let bytes = path(renderer, gpu).and_then(|path| cyclorama_files::read(&path, MAX_BYTES).ok());
    let stored = bytes.and_then(|bytes| serde_json::from_slice::<Calibration>(&bytes).ok());
    stored
        .filter(|stored| stored.version == VERSION && stored.factors.is_sound())
        .map_or(guess(gpu), |stored| stored.factors)
}

/// Draws parts of each state of each scene at full detail, fits the cost of the renderer's estimates to their times,
/// and stores the result for later shows. Worlds take no step. Scenes should differ in triangles, pixels and surfaces.
/// They are seen from the origin, on a screen of 1280x720 pixels that is one metre high and one metre ahead.
pub fn calibrate<R: Renderer>(gpu: &Gpu, scenes: Vec<(R::World, Vec<R::State>)>) -> Result<Calibration, Error> {
    let site = Site::single_screen();
    let (view, detail, count) = (site.views()[0].view, site.detail(), scenes.len());
    // Thin strips cross many objects and show little of each, which tells constant costs from relative ones.
    let rects =
        [[0, 0, 1280, 720], [0, 0, 640, 360], [630, 0, 8, 720], [0, 350, 1280, 8], [0, 0, 1, 1]].map(PixelRect::from);
    let (progress, mut samples) = (Progress::default(), Vec::new());
    for (index, (world, states)) in scenes.into_iter().enumerate() {
        progress.show("calibrating", index as f32 / count as f32);
        let mut renderer = R::new(gpu, &world, &Settings::new(true, 1))?;
        for (state, rect) in states.iter().flat_map(|state| rects.map(|rect| (state, rect))) {
            let mut least_ms = f64::MAX;
            for _ in 0..3 {
                let (record, finished) = draw_picture(gpu, Job { view, rect, detail }, 1, |canvas| {
                    let begun = Instant::now();
                    renderer.draw(&world, state, canvas).map(|_| begun.elapsed())
                })?;
                least_ms = least_ms.min(ms(record + finished.draw));
            }
            let loads = Estimate::of(view, detail, |estimate| renderer.estimate(&world, state, estimate));
            samples.push((loads.terms(rect), least_ms.max(1e-6)));
        }
    }
    let mut fit = Fit::new(guess(gpu), 1e-4);
    samples.iter().for_each(|(terms, ms)| fit.add(terms, *ms, *ms));
    let factors = fit.solve(10_000);
    let mut errors: Vec<f64> = samples.iter().map(|(terms, ms)| (factors.cost(terms) / ms - 1.0).abs()).collect();
    errors.sort_by(f64::total_cmp);
    let error = errors.get(errors.len() / 2).copied().ok_or("there is no scene to calibrate with")?;

    let calibration = Calibration { version: VERSION, gpu: gpu.name(), factors, error };
    let path = path(std::any::type_name::<R>(), gpu).ok_or("there is no cache folder; set XDG_CACHE_HOME")?;
    let json = serde_json::to_vec_pretty(&calibration)?;
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| cyclorama_files::replace(&path, |out| out.write_all(&json)))
        .map_err(unwritable(&path))?;
    Ok(calibration)
}
