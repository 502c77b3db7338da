//! Measuring what a piece costs on this node, by sending itself some before the first frame.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use cyclorama_gpu::{Drawn, Finished, Format, Gpu, GpuError, Layout, Painter, Picture, Recording};
use cyclorama_pixels::RowsMut;
use cyclorama_plan::{PieceCosts, PixelCosts};
use cyclorama_site::PixelRect;

use super::{FrameOptions, Pieces};
use crate::clock::ms;
use crate::error::Error;
use crate::node::machine::{Region, Route};

/// Large enough that the fixed costs are the lesser part, and small enough not to delay the start.
const LARGE: [u32; 4] = [0, 0, 1024, 384];
const SMALL: [u32; 4] = [0, 0, 64, 8];
/// The least of this many times counts. The first compiles and allocates.
const TRIALS: usize = 3;
const OPTIONS: FrameOptions = FrameOptions { frame: 0, allows_shaders: true, tint: None };

/// What one piece has taken.
struct Trial {
    send_ms: f64,
    receive_ms: f64,
    bytes: u64,
}

struct Bench<'a> {
    pieces: &'a mut Pieces,
    painter: Painter<()>,
    finished: mpsc::Receiver<Result<Finished<()>, GpuError>>,
    picture: Picture,
}

/// Call it before any frame. Compression is measured, and its shaders are compiled, only if the node `has_links`.
pub(in crate::node) fn measure_costs(gpu: &Gpu, pieces: &mut Pieces, has_links: bool) -> Result<PieceCosts, Error> {
    let (sender, finished) = mpsc::channel();
    let painter = Painter::new(gpu, 1, move |finished| drop(sender.send(finished)));
    let large = PixelRect::from(LARGE);
    let mut bench = Bench { pieces, painter, finished, picture: Picture::new(gpu, large.size()) };
    bench.paint_picture()?;

    let small = bench.best_trial(SMALL.into(), Route::Ring)?;
    let per_pixel = |trial: Trial| PixelCosts {
        send_ms_per_px: (trial.send_ms - small.send_ms).max(0.1 * trial.send_ms) / large.area() as f64,
        receive_ms_per_px: (trial.receive_ms - small.receive_ms).max(0.1 * trial.receive_ms) / large.area() as f64,
        bytes_per_px: trial.bytes as f64 / large.area() as f64,
    };
    let plain = per_pixel(bench.best_trial(large, Route::Ring)?);
    let compressed = if has_links { per_pixel(bench.best_trial(large, Route::Link)?) } else { plain };
    let band_ms = small.send_ms.midpoint(small.receive_ms);
    Ok(PieceCosts { band_ms, plain, compressed, always_compresses: !gpu.is_software() })
}

impl Bench<'_> {
    fn paint_picture(&mut self) -> Result<(), Error> {
        let (image, ()) = self.pieces.transfers.write(Layout::whole(Format::Color, LARGE.into()), 0, shade)?;
        let mut recording = self.painter.begin();
        self.pieces.transfers.show(&mut recording, &image, &self.picture);
        self.run(recording, Instant::now()).map(drop)
    }

    fn best_trial(&mut self, rect: PixelRect, route: Route) -> Result<Trial, Error> {
        let mut best = self.trial(rect, route)?;
        for _ in 1..TRIALS {
            let trial = self.trial(rect, route)?;
            best.send_ms = best.send_ms.min(trial.send_ms);
            best.receive_ms = best.receive_ms.min(trial.receive_ms);
        }
        Ok(best)
    }

    fn trial(&mut self, rect: PixelRect, route: Route) -> Result<Trial, Error> {
        let begun = Instant::now();
        let mut recording = self.painter.begin();
        let drawn = Drawn::of_picture(&self.picture, rect);
        let outgoing = self.pieces.read_region(&self.painter, &mut recording, &drawn, route, true, OPTIONS)?;
        let read = self.run(recording, begun)?;
        let begun = Instant::now();
        let (pixels, _) = outgoing.complete()?;
        let send_ms = ms(read + begun.elapsed());
        let bytes = pixels.size();

        let begun = Instant::now();
        let mut recording = self.painter.begin();
        let region = Region { tile: rect, rows: 0..rect.height };
        self.pieces.show(&mut recording, pixels, &region, &self.picture, OPTIONS.frame)?;
        let receive_ms = ms(self.run(recording, begun)?);
        self.pieces.retire(OPTIONS.frame);
        Ok(Trial { send_ms, receive_ms, bytes })
    }

    /// The processor's time since `begun`, and the GPU's for the recording.
    fn run(&self, recording: Recording, begun: Instant) -> Result<Duration, Error> {
        let commands = recording.finish();
        let recorded = begun.elapsed();
        self.painter.submit(commands, ());
        let finished = self.finished.recv()??;
        Ok(recorded + finished.draw + finished.copy)
    }
}

/// Like a lit, bumpy surface of one colour, which compresses about as a scanned model does.
fn shade(mut rows: RowsMut<'_>) {
    let wave = |at: u32, period: u32| (at % period).abs_diff(period / 2);
    for y in 0..rows.height {
        for (x, pixel) in (0..).zip(rows.row(y)) {
            let light = 60 + wave(x + y, 190) + wave(x * 3 + y * y / 64, 46) + wave(x * x / 128 + y * 5, 28);
            *pixel = [light, light * 15 / 16, light * 13 / 16, 255].map(|channel| channel as u8);
        }
    }
}
