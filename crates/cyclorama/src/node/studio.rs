//! A node's GPU at work: estimating and drawing tasks, taking in pieces, and making its displays' pictures.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use cyclorama_pixels::Rows;
use cyclorama_plan::{Loads, Measured, Plan, Quality, Task};
use cyclorama_render::{
    COLOR_FORMAT, Compositor, Destination, Finished, Gpu, GpuError, Job, Layer, Painter, Picture, Readback,
};
use cyclorama_site::{Detail, PixelRect, SiteView, View};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use crate::error::unwritable;
use crate::protocol::{Cue, Hardware, Show, decode, drawn_size, ms};
use crate::{Error, Estimate, Renderer, calibration};

/// `T` tags each submission to the GPU.
pub(crate) struct Studio<R, T> {
    show: Show,
    site_views: Vec<SiteView>,
    detail: Detail,
    gpu: Gpu,
    renderer: R,
    painter: Painter<T>,
    compositor: Compositor,
    /// The pictures of views, each with the last frame in which something was put on it.
    views: HashMap<usize, (Picture, Option<u64>)>,
    /// The pictures of displays that are more than one view.
    displays: HashMap<usize, Picture>,
    unpacked: Vec<[u8; 4]>,
}

impl<R: Renderer, T: Send + 'static> Studio<R, T> {
    /// `finished` is called on another thread, with each submission in turn and with every fault of the GPU.
    pub fn open(
        show: &Show,
        node: usize,
        finished: impl Fn(Result<Finished<T>, GpuError>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let (gpu, fault) = (Gpu::open(show.site.nodes[node].gpu, node)?, finished.clone());
        cyclorama_render::on_fault(&gpu, move |error| fault(Err(error)));
        Ok(Self {
            show: show.clone(),
            site_views: show.site.views(),
            detail: show.site.detail(),
            renderer: R::new(&gpu, decode(&show.setup)?, &show.settings)?,
            painter: Painter::new(&gpu, show.settings.samples, finished),
            compositor: Compositor::new(&gpu, COLOR_FORMAT),
            gpu,
            views: HashMap::new(),
            displays: HashMap::new(),
            unpacked: Vec::new(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub fn hardware(&self) -> Hardware {
        let factors = calibration::factors::<R>(&self.gpu);
        Hardware { name: self.gpu.name(), is_software: self.gpu.is_software(), factors }
    }

    fn view(&self, cue: &Cue, index: usize) -> (View, Detail) {
        let (mut view, mut detail) = (self.site_views[index].view, self.detail);
        view.size = drawn_size(view.size, cue.quality);
        detail.pixel_angle *= cue.quality.coarseness / cue.quality.resolution;
        (view, detail)
    }

    /// A view's picture, and whether this frame has put nothing on it yet.
    fn picture(&mut self, cue: &Cue, view: usize) -> (Picture, bool) {
        let size = self.view(cue, view).0.size;
        let (picture, used) = self.views.entry(view).or_insert_with(|| (Picture::new(&self.gpu, size), None));
        if picture.size() != size {
            *picture = Picture::new(&self.gpu, size);
        }
        (picture.clone(), used.replace(cue.frame) != Some(cue.frame))
    }

    pub fn estimate(&self, state: &R::State, cue: &Cue, view: usize) -> Loads {
        let (view, detail) = self.view(cue, view);
        Estimate::of(&self.renderer, state, view, detail)
    }

    /// Submits a task, to be read back if it is `for_another` node. Returns its triangles and its time on the CPU.
    pub fn draw(
        &mut self,
        state: &R::State,
        cue: &Cue,
        task: &Task,
        for_another: bool,
        tag: T,
    ) -> Result<(u64, Duration), Error> {
        let ((view, detail), picture) =
            (self.view(cue, task.view), (!for_another).then(|| self.picture(cue, task.view)));
        let destination = match &picture {
            None => Destination::Readback,
            Some((picture, true)) => Destination::Over(picture),
            Some((picture, false)) => Destination::Into(picture),
        };
        self.painter.draw(Job { view, rect: task.rect, detail }, destination, tag, |canvas| {
            let begun = Instant::now();
            Ok((self.renderer.draw(state, canvas)?, begun.elapsed()))
        })
    }

    /// Queues another node's piece for its view's picture.
    pub fn upload(&mut self, cue: &Cue, task: &Task, piece: &[u8]) -> Result<(), Error> {
        cyclorama_pixels::unpack(piece, task.rect.width, task.rect.height, &mut self.unpacked)?;
        self.picture(cue, task.view).0.upload(&self.gpu, task.rect, self.unpacked.as_flattened());
        Ok(())
    }

    /// Submits the queued uploads alone.
    pub fn flush(&self, tag: T) {
        self.painter.submit(tag, None, |_| ());
    }

    /// Submits the making of a display's picture from its views, then what `show` records with that picture, and then
    /// its readback if pictures are being written.
    pub fn compose(
        &mut self,
        cue: &Cue,
        display: usize,
        plan: &Plan,
        tag: T,
        show: impl FnOnce(&mut wgpu::CommandEncoder, &Picture),
    ) {
        let size = self.show.site.displays[display].size;
        let first = self.site_views.partition_point(|view| view.display < display);
        let indices = first..first + self.show.site.displays[display].viewports.len();
        let mut views: Vec<_> =
            indices.clone().map(|view| (self.site_views[view].rect, self.picture(cue, view).0)).collect();
        // A view that is the whole display needs no copy.
        let picture = match &views[..] {
            [(rect, picture)] if rect.size() == size && picture.size() == size => views.remove(0).1,
            _ => self.displays.entry(display).or_insert_with(|| Picture::new(&self.gpu, size)).clone(),
        };
        let tinted = plan.tasks.iter().filter(|task| cue.tint && indices.contains(&task.view));
        let tints = tinted
            .map(|task| (shown_rect(task, &self.site_views[task.view], cue.quality), Layer::Tint(tint(task.node))));
        let layers: Vec<_> =
            views.iter().map(|(rect, picture)| (*rect, Layer::Picture(picture))).chain(tints).collect();
        self.painter.submit(tag, self.show.out.as_ref().map(|_| &picture), |encoder| {
            self.compositor.compose(encoder, picture.view(), &layers);
            show(encoder, &picture);
        });
    }

    /// Writes a display's picture where `--out` says.
    pub fn write(&self, frame: u64, display: usize, pixels: &Readback) -> Result<(), Error> {
        let (out, display) = (self.show.out.as_deref().unwrap_or_default(), &self.show.site.displays[display]);
        let (path, mut png) = (Path::new(out).join(&display.name).join(format!("{frame:05}.png")), Vec::new());
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
        encoder.write_image(&pixels.to_rgb()?, display.size.x, display.size.y, ExtendedColorType::Rgb8)?;
        Ok(std::fs::write(&path, png).map_err(unwritable(&path))?)
    }
}

/// A finished task's times on the GPU, and its piece if it was read back.
pub(crate) fn pack<T>(finished: &Finished<T>, task: &Task) -> Result<(Measured, Option<Vec<u8>>), GpuError> {
    let Some(pixels) = &finished.pixels else {
        return Ok((Measured { draw_ms: ms(finished.draw + finished.copy), ..Default::default() }, None));
    };
    let (begun, PixelRect { width, height, .. }) = (Instant::now(), task.rect);
    let packed = pixels
        .with_rows(|bytes, stride| cyclorama_pixels::pack(Rows { bytes, stride, width, height }, task.compress))?;
    let (draw_ms, send_ms) = (ms(finished.draw), ms(finished.copy + begun.elapsed()));
    let (bytes, raw_bytes) = (packed.bytes.len() as u64, packed.raw_len as u64);
    Ok((Measured { draw_ms, send_ms, bytes, raw_bytes, ..Default::default() }, Some(packed.bytes)))
}

/// Where a task's pixels are in their display.
pub(crate) fn shown_rect(task: &Task, view: &SiteView, quality: Quality) -> PixelRect {
    let rect = task.rect.resized(drawn_size(view.rect.size(), quality), view.rect.size());
    PixelRect::between(view.rect.min() + rect.min(), view.rect.min() + rect.end())
}

/// Hues a golden angle apart, so that any few nodes are easy to tell from each other.
fn tint(node: usize) -> [u8; 3] {
    let channel = |third: f32| 0.5 + 0.5 * (std::f32::consts::TAU * (node as f32 * 0.381_966 - third / 3.0)).cos();
    [0.0, 1.0, 2.0].map(|third| (channel(third).powi(2) * 255.0) as u8)
}
