//! Runs tasks on the GPU one after another, and reports each when it is done, so that the caller never waits.

mod layers;
mod range_targets;

use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cyclorama_scene::DataRange;
use cyclorama_site::{Detail, PixelRect, View};
use glam::UVec2;

pub use self::layers::Drawn;
use self::range_targets::RangeTargets;
use crate::acquire::Readback;
use crate::acquire::StagingPool;
use crate::canvas::{COLOR_FORMAT, Canvas, DEPTH_FORMAT};
use crate::gpu::{Gpu, GpuError};
use crate::picture::Picture;
use crate::resources::{extent, target};
use crate::timer::{Timer, TimerPool, Timestamp, Timings};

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
        if guard_px > 0 {
            let size = self.view.size + 2 * guard_px;
            let shrink = glam::Mat4::from_scale((self.view.size.as_vec2() / size.as_vec2()).extend(1.0));
            self.view.clip_from_room = shrink * self.view.clip_from_room;
            self.view.size = size;
        }
        self.rect = PixelRect::between(self.rect.min(), self.rect.end() + 2 * guard_px);
        self
    }
}

/// Where a task's pixels go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// Into a picture of the view's size, whose other pixels may be overwritten. This saves a copy.
    Over(&'a Picture),
    /// Into a picture of the view's size, whose other pixels are kept.
    Into(&'a Picture),
    /// The pixels are read back to the processor.
    Readback,
}

/// Work that the GPU has done.
pub struct Finished<T> {
    /// The tag that was given when the work was submitted.
    pub tag: T,
    /// The GPU's time for drawing.
    pub draw: Duration,
    /// The GPU's time for copying the result to its destination.
    pub copy: Duration,
    /// When the CPU learnt that the work was done.
    pub at: Instant,
    /// The pixels, if they were asked for.
    pub pixels: Option<Readback>,
}

struct Submitted<T> {
    tag: T,
    index: Option<wgpu::SubmissionIndex>,
    at: Instant,
    timer: Timer,
    pixels: Option<Readback>,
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
    /// Whether a shader packs colour and depth. In software that takes several times as long as copying both.
    packs_by_shader: bool,
    staging: StagingPool,
    timers: TimerPool,
    submitted: mpsc::Sender<Submitted<T>>,
    /// The thread that waits for the GPU. It ends when `submitted` is dropped, so it must be declared after that field.
    _watcher: JoinOnDrop,
}

/// A thread that is waited for when this is dropped. Drivers crash if a thread still uses them while the process exits.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take() {
            thread.join().ok();
        }
    }
}

impl<T: Send + 'static> Painter<T> {
    /// `finished` is called on a thread of the painter's own, in the order of submission.
    pub fn new(gpu: &Gpu, samples: u32, finished: impl Fn(Result<Finished<T>, GpuError>) + Send + 'static) -> Self {
        let (submitted, to_watch) = mpsc::channel();
        let timers = TimerPool::default();
        let watcher = {
            let gpu = gpu.clone();
            let timers = timers.clone();
            std::thread::spawn(move || watch(&gpu, &timers, to_watch, finished))
        };
        Self {
            gpu: gpu.clone(),
            samples,
            guard_px: 0,
            targets: Vec::new(),
            range_targets: Vec::new(),
            packs_by_shader: !gpu.is_software(),
            staging: StagingPool::default(),
            timers,
            submitted,
            _watcher: JoinOnDrop(Some(watcher)),
        }
    }

    /// Gives every task a guard band: it is drawn `guard_px` larger on each side, and cropped afterwards.
    pub fn with_guard(self, guard_px: u32) -> Self {
        Self { guard_px, ..self }
    }

    /// Calls `draw` to record a task, and submits the task. Nothing is reported for a task whose `draw` fails.
    pub fn draw<R, E>(
        &mut self,
        job: TaskView,
        destination: Destination<'_>,
        tag: T,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let guard_px = self.guard_px;
        let rect = job.rect;
        let rect_in_padded_view = PixelRect { x: rect.x + guard_px, y: rect.y + guard_px, ..rect };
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
        let drawn = draw(&mut canvas)?;
        if canvas.background.is_none() {
            // A task that began no pass still has to clear its pixels.
            canvas.pass(wgpu::Color::BLACK);
        }
        let mut encoder = canvas.encoder;
        timer.stamp(&mut encoder, Timestamp::Drawn);

        let pixels = match destination {
            Destination::Over(_) => None,
            Destination::Into(picture) => {
                encoder.copy_texture_to_texture(
                    drawn_on.at(rect_in_padded_view.min()),
                    picture.at(rect.min()),
                    extent(rect.size()),
                );
                None
            }
            Destination::Readback => Some(self.read(&mut encoder, drawn_on, rect_in_padded_view)),
        };
        timer.stamp(&mut encoder, Timestamp::Copied);
        self.submit_encoder(encoder, tag, timer, pixels);
        Ok(drawn)
    }

    /// Submits what `record` adds, after the uploads that are queued, and then reads back `picture` if there is one.
    pub fn submit(&self, tag: T, picture: Option<&Picture>, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.gpu.encoder();
        record(&mut encoder);
        let pixels = picture.map(|picture| self.read(&mut encoder, picture, PixelRect::whole(picture.size())));
        self.submit_encoder(encoder, tag, Timer::default(), pixels);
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
        }
    }

    fn read(&self, encoder: &mut wgpu::CommandEncoder, picture: &Picture, rect: PixelRect) -> Readback {
        self.staging.read(&self.gpu, encoder, picture.view().texture(), None, rect, picture.size().y)
    }

    fn submit_encoder(&self, encoder: wgpu::CommandEncoder, tag: T, timer: Timer, pixels: Option<Readback>) {
        let commands = encoder.finish();
        let at = Instant::now();
        let index = self.gpu.queue.submit([commands]);
        // The watcher ends early only after it has reported a fault.
        self.submitted.send(Submitted { tag, index, at, timer, pixels }).ok();
    }

    fn bring_targets_to_front(&mut self, size: UVec2) {
        let targets = match self.targets.iter().position(|targets| targets.color.size() == size) {
            Some(index) => self.targets.remove(index),
            None => {
                let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
                let attachment = |format| target(&self.gpu, size, format, self.samples, usage);
                Targets {
                    color: Picture::new(&self.gpu, size),
                    multisampled: (self.samples > 1).then(|| attachment(COLOR_FORMAT)),
                    depth: attachment(DEPTH_FORMAT),
                }
            }
        };
        self.targets.insert(0, targets);
        self.targets.truncate(MAX_KEPT_SIZES);
    }
}

/// Waits for each submission in turn, and reports it to `finished`.
fn watch<T>(
    gpu: &Gpu,
    timers: &TimerPool,
    submitted: mpsc::Receiver<Submitted<T>>,
    finished: impl Fn(Result<Finished<T>, GpuError>),
) {
    let mut idle_since = Instant::now();
    for Submitted { tag, index, at: submitted_at, timer, pixels } in submitted {
        if let Err(error) = gpu.wait(index) {
            return finished(Err(error));
        }
        let at = Instant::now();
        // Without timestamps, all the time that the GPU was busy counts as drawing.
        let by_the_clock = Timings { draw: at - submitted_at.max(idle_since), copy: Duration::ZERO };
        let Timings { draw, copy } = timers.read(gpu, timer).unwrap_or(by_the_clock);
        idle_since = at;
        finished(Ok(Finished { tag, draw, copy, at, pixels }));
    }
}

/// Draws one task and waits for it: for tests and measurements. [`Finished::pixels`] is always there.
pub fn draw_picture<R, E: From<GpuError>>(
    gpu: &Gpu,
    job: TaskView,
    samples: u32,
    draw: impl FnOnce(&mut Canvas<'_>) -> Result<R, E>,
) -> Result<(R, Finished<()>), E> {
    let (sender, receiver) = mpsc::channel();
    let mut painter = Painter::new(gpu, samples, move |finished| {
        sender.send(finished).ok();
    });
    let drawn = painter.draw(job, Destination::Readback, (), draw)?;
    Ok((drawn, receiver.recv().expect("the painter reports every task")?))
}
