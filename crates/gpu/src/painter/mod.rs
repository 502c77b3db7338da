//! Runs tasks on the GPU one after another, and reports each when it is done, so that the caller never waits.

mod range_targets;
mod ranges;
mod recording;
mod watcher;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use cyclorama_site::DataRange;
use cyclorama_site::{Detail, PixelRect, View, guard_px};
use glam::UVec2;

use self::range_targets::RangeTargets;
pub use self::recording::{Commands, Recording};
pub use self::watcher::Finished;
use self::watcher::{Submitted, Watcher};
use crate::acquire::{Readback, StagingPool};
use crate::canvas::{COLOR_FORMAT, Canvas, DEPTH_FORMAT};
use crate::gpu::{Gpu, GpuError, GpuInternals};
use crate::picture::Picture;
use crate::resources::{extent, target};
use crate::timer::{TimerPool, Timestamp};
use crate::transfer::Format;

/// Targets are kept for this many sizes of view, as a stereo dome has; the least recently used go first.
const MAX_KEPT_SIZES: usize = 12;

/// What to draw.
#[derive(Debug, Clone, Copy)]
pub struct TaskView {
    /// The whole view.
    pub view: View,
    /// The pixels to fill, at least one.
    pub rect: PixelRect,
    /// What the level of detail is chosen from.
    pub detail: Detail,
}

impl TaskView {
    /// The same job with a guard band: its view and its rectangle are larger by `guard_px` on each side.
    fn padded(mut self, guard_px: u32) -> Self {
        self.view = padded_view(self.view, guard_px);
        self.rect = PixelRect::between(self.rect.min(), self.rect.end() + 2 * guard_px);
        self
    }
}

/// The view with `guard_px` more pixels on each side.
pub fn padded_view(mut view: View, guard_px: u32) -> View {
    if guard_px > 0 {
        let size = view.size + 2 * guard_px;
        let shrink = glam::Mat4::from_scale((view.size.as_vec2() / size.as_vec2()).extend(1.0));
        view.clip_from_room = shrink * view.clip_from_room;
        view.size = size;
    }
    view
}

/// Where a task's pixels go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// Into a picture of the view's size, whose other pixels may be overwritten. This saves a copy.
    Over(&'a Picture),
    /// Into a picture of the view's size, whose other pixels are kept.
    Into(&'a Picture),
    /// They stay on the painter's own target, from which they must be copied before the next task is drawn.
    Target,
}

/// Where a task's pixels lie once it is drawn.
pub struct Drawn {
    pub(crate) format: Format,
    pub(crate) pixels: wgpu::Texture,
    /// The pixels' depth, if their format has it in a plane of its own.
    pub(crate) depth: Option<wgpu::Texture>,
    /// Where the view's first pixel lies in the textures.
    pub(crate) origin: UVec2,
    /// The rectangle of the view outside which the task has drawn nothing.
    pub rect: PixelRect,
    /// What goes behind all ranges, in linear light.
    pub(crate) background: [f32; 3],
}

impl Drawn {
    /// As if a task had drawn that rectangle of a picture.
    pub fn of_picture(picture: &Picture, rect: PixelRect) -> Self {
        let pixels = picture.view().texture().clone();
        Self { format: Format::Color, pixels, depth: None, origin: UVec2::ZERO, rect, background: [0.0; 3] }
    }
}

struct Targets {
    color: Picture,
    multisampled: Option<wgpu::TextureView>,
    depth: wgpu::TextureView,
}

/// The queue of a node's GPU work. `T` tags each submission. Dropping it waits for that work.
pub struct Painter<T> {
    gpu: Gpu,
    samples: u32,
    guard_px: u32,
    /// The targets for each size of view, the most recently used first.
    targets: Vec<Targets>,
    range_targets: Vec<RangeTargets>,
    /// What packs colour and depth together. In software that takes several times as long as copying both.
    pack_pipeline: Option<wgpu::RenderPipeline>,
    staging: StagingPool,
    timers: TimerPool,
    watcher: Watcher<T>,
}

impl<T: Send + 'static> Painter<T> {
    /// `finished` is called on a thread of the painter's own, in the order of submission.
    pub fn new(gpu: &Gpu, samples: u32, finished: impl Fn(Result<Finished<T>, GpuError>) + Send + 'static) -> Self {
        let timers = TimerPool::default();
        Self {
            gpu: gpu.clone(),
            samples,
            guard_px: 0,
            targets: Vec::new(),
            range_targets: Vec::new(),
            pack_pipeline: (!gpu.is_software()).then(|| range_targets::pack_pipeline(gpu)),
            staging: StagingPool::default(),
            watcher: Watcher::start(gpu.clone(), timers.clone(), finished),
            timers,
        }
    }

    /// Gives every task a guard band: it is drawn `guard_px` larger on each side, and cropped afterwards. The band
    /// that a task's effects need is added to it.
    pub fn with_guard(self, guard_px: u32) -> Self {
        Self { guard_px, ..self }
    }

    /// Calls `draw` to record a task. What is added to the recording afterwards is timed as the task's copy.
    pub fn draw<R, E>(
        &mut self,
        job: TaskView,
        destination: Destination<'_>,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
    ) -> Result<(R, Recording, Drawn), E> {
        let guard_px = self.guard_px + guard_px(job.detail.effects);
        let rect = job.rect;
        let origin = UVec2::splat(guard_px);
        let job = job.padded(guard_px);
        let destination = match destination {
            Destination::Over(picture) if guard_px > 0 => Destination::Into(picture),
            other => other,
        };

        self.bring_targets_to_front(job.view.size);
        let targets = &self.targets[0];
        let drawn_on = if let Destination::Over(picture) = destination { picture } else { &targets.color };
        let (color, resolve) = match &targets.multisampled {
            Some(samples) => (samples, Some(drawn_on.view())),
            None => (drawn_on.view(), None),
        };
        let mut canvas = Canvas { resolve, ..self.canvas(job, color, &targets.depth) };

        let timer = self.timers.take(&self.gpu);
        timer.stamp(&mut canvas.encoder, Timestamp::Begun);
        let outcome = draw(&mut canvas)?;
        if canvas.background.is_none() {
            // A task that began no pass still has to clear its pixels.
            canvas.pass(wgpu::Color::BLACK);
        }
        let mut recording = Recording::new(canvas.encoder, timer);
        recording.pending.triangles = canvas.triangles;
        recording.divide();

        if let Destination::Into(picture) = destination {
            let source = drawn_on.at(origin + rect.min());
            recording.encoder.copy_texture_to_texture(source, picture.at(rect.min()), extent(rect.size()));
        }
        let drawn = Drawn { origin, ..Drawn::of_picture(drawn_on, rect) };
        Ok((outcome, recording, drawn))
    }

    /// Like [`Self::draw`] into a picture, but as a part of other work, and with one sample per pixel. All that is
    /// recorded so far is submitted, as each task must be.
    pub fn draw_within<R, E>(
        &mut self,
        recording: &mut Recording,
        job: TaskView,
        picture: &Picture,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let guard_px = self.guard_px + guard_px(job.detail.effects);
        let rect = job.rect;
        let job = job.padded(guard_px);
        self.bring_targets_to_front(job.view.size);
        let targets = &self.targets[0];
        let mut canvas = self.canvas(job, targets.color.view(), &targets.depth);

        std::mem::swap(&mut canvas.encoder, &mut recording.encoder);
        let outcome = draw(&mut canvas)?;
        let source = targets.color.at(rect.min() + guard_px);
        canvas.encoder.copy_texture_to_texture(source, picture.at(rect.min()), extent(rect.size()));
        canvas.flush();
        Ok(outcome)
    }

    /// Changes the samples per pixel of later tasks.
    pub fn set_samples(&mut self, samples: u32) {
        self.samples = samples;
        self.targets.clear();
    }

    /// Whether the GPU times the two parts of a recording. Otherwise all of its time counts as the first part's.
    pub fn has_timestamps(&self) -> bool {
        self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    }

    /// Begins to record work that draws no task.
    pub fn begin(&self) -> Recording {
        let mut encoder = self.gpu.encoder();
        let timer = self.timers.take(&self.gpu);
        timer.stamp(&mut encoder, Timestamp::Begun);
        Recording::new(encoder, timer)
    }

    /// Records the readback of a whole picture.
    pub fn read_picture(&self, recording: &mut Recording, picture: &Picture) -> Readback {
        let whole = PixelRect::whole(picture.size());
        self.staging.read(&self.gpu, &mut recording.encoder, picture.view().texture(), whole)
    }

    /// Records the readback of a task that draws all of the data.
    pub fn read_task(&self, recording: &mut Recording, drawn: &Drawn) -> Readback {
        let rect = PixelRect::between(drawn.origin + drawn.rect.min(), drawn.origin + drawn.rect.end());
        self.staging.read(&self.gpu, &mut recording.encoder, &drawn.pixels, rect)
    }

    /// Gives the GPU its next work.
    pub fn submit(&self, commands: Commands, tag: T) {
        let Commands { buffer, pending } = commands;
        let at = Instant::now();
        let index = self.gpu.queue.submit([buffer]);
        self.watcher.watch(Submitted { tag, index, at, pending });
    }

    fn canvas<'a>(&'a self, job: TaskView, color: &'a wgpu::TextureView, depth: &'a wgpu::TextureView) -> Canvas<'a> {
        Canvas {
            gpu: &self.gpu,
            view: job.view,
            rect: job.rect,
            range: DataRange::whole(),
            detail: job.detail,
            samples: self.samples,
            encoder: self.gpu.encoder(),
            color,
            resolve: None,
            depth,
            background: None,
            layer_rect: None,
            triangles: Vec::new(),
        }
    }

    fn bring_targets_to_front(&mut self, size: UVec2) {
        let targets = match self.targets.iter().position(|targets| targets.color.size() == size) {
            Some(index) => self.targets.remove(index),
            None => {
                let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
                let attachment = |format, usage| target(&self.gpu, size, format, self.samples, usage);
                Targets {
                    color: Picture::new(&self.gpu, size),
                    multisampled: (self.samples > 1).then(|| attachment(COLOR_FORMAT, usage)),
                    // Volumes read the depth of the surfaces.
                    depth: attachment(DEPTH_FORMAT, usage | wgpu::TextureUsages::TEXTURE_BINDING),
                }
            }
        };
        self.targets.insert(0, targets);
        self.targets.truncate(MAX_KEPT_SIZES);
    }
}

/// A task that [`draw_picture`] has drawn.
pub struct Drawing {
    /// The GPU's time for drawing.
    pub draw: Duration,
    /// The triangles that the GPU has chosen by itself.
    pub triangles: u64,
    /// The task's pixels.
    pub pixels: Option<Readback>,
}

/// Draws one task and waits for it: for tests and measurements.
pub fn draw_picture<R, E: From<GpuError>>(
    gpu: &Gpu,
    job: TaskView,
    samples: u32,
    draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
) -> Result<(R, Drawing), E> {
    let (sender, receiver) = mpsc::channel();
    let mut painter = Painter::new(gpu, samples, move |finished| {
        sender.send(finished).ok();
    });
    let (outcome, mut recording, drawn) = painter.draw(job, Destination::Target, draw)?;
    let pixels = painter.read_task(&mut recording, &drawn);
    painter.submit(recording.finish(), ());
    let finished = receiver.recv().expect("the painter reports every task")?;
    Ok((outcome, Drawing { draw: finished.draw, triangles: finished.triangles, pixels: Some(pixels) }))
}
