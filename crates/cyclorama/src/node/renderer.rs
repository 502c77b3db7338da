//! Carries out the jobs of a node's state machine, with the application's renderer and the GPU.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use cyclorama_cluster::Uplink;
use cyclorama_pixels::Compositing;
use cyclorama_plan::{NodeId, Task, ViewId};
use cyclorama_render::{
    Canvas, DataRange, Destination, Drawn, Finished, Gpu, GpuError, Painter, Picture, Readback, TaskView,
};
use cyclorama_site::PixelRect;
use serde_bytes::ByteBuf;

use super::displays::Displays;
use super::machine::{Draw, DrawCost, Event, Job, OperatorTraits, RunId, StepRef, Tint};
use super::pixels::Pixels;
use super::thumbnails::Thumbnails;
use super::views::Views;
use super::windows::Surfaces;
use crate::application::Estimate;
use crate::calibration;
use crate::digest::digest;
use crate::erased::{DecodedState, DynRenderer, RendererFactory};
use crate::error::Error;
use crate::protocol::{FrameState, Hardware, Show, Snapshot};

/// Says what a submission to the GPU was for.
pub(crate) enum Submission {
    /// A sort-first task, which is read back whole for that step if it has one.
    Region(Option<StepRef>),
    /// A sort-last task, and its bands in which it has drawn nothing.
    Range {
        empty_bands: Vec<StepRef>,
        background: [f32; 3],
    },
    Band {
        step: StepRef,
        background: [f32; 3],
    },
    Display {
        frame: u64,
        display: usize,
    },
    Thumbnail {
        display: usize,
    },
    /// Nothing but the uploads that were queued.
    Uploads,
}

/// A submission that the GPU has yet to finish.
struct Unfinished {
    frame: u64,
    /// If it draws a task: its run, its place in the tile, and what recording it took.
    draw: Option<(RunId, usize, DrawCost)>,
}

/// What the renderer keeps of a frame until it is presented.
struct FrameData {
    state: FrameState,
    decoded: DecodedState,
    /// The pictures of the displays that are composed, if their thumbnails are wanted.
    composed: BTreeMap<usize, Picture>,
    /// The same as they were read back, if pictures are being written.
    read_back: Vec<(usize, Readback)>,
}

/// An event, and when its work ended.
pub(crate) type Timed = (Event<Pixels>, Instant);

pub(crate) struct NodeRenderer {
    show: Show,
    /// The node whose displays it makes. `None` is every node.
    node: Option<NodeId>,
    gpu: Gpu,
    factory: RendererFactory,
    app_renderer: Box<dyn DynRenderer>,
    /// How layers are combined, if the split is sort-last.
    compositing: Option<Compositing>,
    painter: Painter<Submission>,
    views: Views,
    displays: Displays,
    /// The maker of thumbnails, from when the first is asked for.
    thumbnails: Option<Thumbnails>,
    uplink: Uplink,
    frames: BTreeMap<u64, FrameData>,
    /// The oldest first, which is the order in which they finish.
    unfinished: VecDeque<Unfinished>,
    /// The last range's picture, and those of its bands that have yet to be submitted.
    unread: Option<(Drawn, VecDeque<(StepRef, PixelRect)>)>,
    scratch: Vec<[u8; 4]>,
}

/// Opens the GPU that the site gives a node.
pub(crate) fn open_gpu(show: &Show, node: NodeId) -> Result<Gpu, GpuError> {
    let nodes = &show.site.nodes;
    let earlier_on_its_host = nodes[..node.0].iter().filter(|other| other.host == nodes[node].host).count();
    cyclorama_render::choose_gpu(nodes[node].gpu.as_ref(), earlier_on_its_host)
}

impl NodeRenderer {
    /// `on_finished` is called on another thread, with each submission in turn and with every fault of the GPU.
    pub fn new(
        gpu: &Gpu,
        show: Show,
        node: Option<NodeId>,
        factory: RendererFactory,
        snapshot: &Snapshot,
        uplink: Uplink,
        on_finished: impl Fn(Result<Finished<Submission>, GpuError>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let on_fault = on_finished.clone();
        cyclorama_render::on_fault(gpu, move |error| on_fault(Err(error)));
        let app_renderer = (factory.make)(gpu, snapshot, &show.settings)?;
        if show.split.is_sort_last() {
            // Layers take megabytes for a moment, and faulting them in anew would take a quarter of compositing's time.
            cyclorama_platform::keep_freed_memory();
        }
        Ok(Self {
            compositing: show.split.is_sort_last().then(|| app_renderer.compositing()).transpose()?,
            painter: Painter::new(gpu, show.settings.samples, on_finished).with_guard(show.settings.guard_px),
            views: Views::new(gpu, &show.site),
            displays: Displays::new(gpu, &show, node)?,
            gpu: gpu.clone(),
            thumbnails: None,
            frames: BTreeMap::new(),
            unfinished: VecDeque::new(),
            unread: None,
            scratch: Vec::new(),
            show,
            node,
            factory,
            app_renderer,
            uplink,
        })
    }

    pub fn show(&self) -> &Show {
        &self.show
    }

    /// The answer to [`Action::Load`](super::machine::Action::Load).
    pub fn loaded(&self) -> Event<Pixels> {
        let info = self.gpu.adapter.get_info();
        let hardware = Hardware {
            name: self.gpu.name(),
            driver: format!("{} {}", info.driver, info.driver_info),
            is_software: self.gpu.is_software(),
            factors: calibration::factors(self.factory.name, &self.gpu),
            piece_costs: Default::default(),
            network_gbit: None,
        };
        let traits = |operator: &Compositing| OperatorTraits {
            order_matters: operator.order_matters(),
            is_associative: operator.is_associative(),
        };
        Event::Loaded(hardware, self.compositing.as_ref().map(traits).unwrap_or_default())
    }

    /// Lets one renderer stand in for several nodes.
    pub fn swap_app_renderer(&mut self, other: &mut Box<dyn DynRenderer>) {
        std::mem::swap(&mut self.app_renderer, other);
    }

    /// The frame of the oldest submission that the GPU has not finished.
    pub fn frame_on_gpu(&self) -> Option<u64> {
        self.unfinished.front().map(|submission| submission.frame)
    }

    /// Does a job, and returns its answer unless that comes from the GPU.
    pub fn run(&mut self, job: Job<Pixels>, surfaces: &mut Surfaces) -> Result<Option<Event<Pixels>>, Error> {
        let _span = job.activity().map(|(activity, frame)| {
            tracing::trace_span!(target: "cyclorama::frame", "job", frame, ?activity).entered()
        });
        let begun = Instant::now();
        let answer = match job {
            Job::Reconfigure(show) => return self.reconfigure(*show).map(|()| None),
            Job::Step(state) => {
                return self.app_renderer.step(&self.gpu, &self.app_renderer.decode(&state)?, None).map(|()| None);
            }
            Job::Draw(draw) => return self.draw(draw).map(|()| None),
            Job::Compose { frame, display, tints } => {
                self.compose(frame, display, &tints, surfaces);
                return Ok(None);
            }
            Job::Thumbnail { frame, display } => {
                self.make_thumbnail(frame, display);
                return Ok(None);
            }
            Job::Apply(state) => self.apply(state)?,
            Job::Restore(frame, snapshot) => {
                self.app_renderer = (self.factory.make)(&self.gpu, &snapshot, &self.show.settings)?;
                self.applied(frame, true)
            }
            Job::Estimate { frame, view } => {
                let loads = self.estimate(frame, view);
                Event::Estimated { frame, view, loads, took: begun.elapsed() }
            }
            Job::Sort { frame, tile, tasks } => Event::Sorted { frame, tile, order: self.sort(frame, &tasks)? },
            Job::Pack { step, pixels, task } => {
                let is_tinted = self.frames[&step.run.frame].state.tint;
                let (pixels, raw_bytes) = match &self.compositing {
                    Some(compositing) => (pixels.pack_layer(&task, compositing, is_tinted)?, 0),
                    None => pixels.pack_region(&task)?,
                };
                Event::Packed { step, pixels, raw_bytes, took: begun.elapsed() }
            }
            Job::Composite { step, layers, region, is_last_round } => {
                let compositing = self.compositing.as_ref().expect("only a sort-last split has layers");
                let pixels = Pixels::composite(layers, compositing, &region, is_last_round)?;
                Event::Composited { step, pixels, took: begun.elapsed() }
            }
            Job::Upload { step, pixels, view, region } => {
                let (picture, _) = self.views.picture(view, &self.frames[&step.run.frame].state);
                let upload = |rgba: &[u8]| picture.upload(&self.gpu, region.rect(), rgba);
                pixels.unpack(&region, self.compositing.is_some(), &mut self.scratch, upload)?;
                Event::Uploaded { step, took: begun.elapsed() }
            }
        };
        Ok(Some(answer))
    }

    /// Takes in a submission that the GPU has finished, and returns the answers that it gives.
    pub fn finish(&mut self, finished: Finished<Submission>) -> Vec<Timed> {
        let Finished { tag, draw, copy, at, pixels } = finished;
        let recorded = self.unfinished.pop_front().and_then(|submission| submission.draw);
        let drawn = |draw, pack, at| {
            recorded.map(|(run, task, cost)| (Event::Drawn { run, task, cost: DrawCost { draw, pack, ..cost } }, at))
        };
        let read_back = |step, pixels: Option<Readback>, background, took| {
            (Event::ReadBack { step, pixels: Pixels::Readback(pixels.map(Into::into), background), took }, at)
        };
        let mut answers = Vec::new();
        match tag {
            Submission::Region(None) => answers.extend(drawn(draw + copy, Duration::ZERO, at)),
            Submission::Region(Some(step)) => {
                answers.extend(drawn(draw, Duration::ZERO, at - copy));
                answers.push(read_back(step, pixels, [0.0; 3], copy));
            }
            Submission::Range { empty_bands, background } => {
                answers.extend(drawn(draw, copy, at));
                answers.extend(empty_bands.into_iter().map(|step| read_back(step, None, background, Duration::ZERO)));
            }
            Submission::Band { step, background } => answers.push(read_back(step, pixels, background, copy)),
            Submission::Display { frame, display } => {
                if let (Some(data), Some(pixels)) = (self.frames.get_mut(&frame), pixels) {
                    data.read_back.push((display, pixels));
                }
                answers.push((Event::Composed { frame, took: draw }, at));
            }
            Submission::Thumbnail { display } => {
                if let (Some(thumbnails), Some(pixels)) = (&self.thumbnails, pixels) {
                    thumbnails.send(display, pixels);
                }
                answers.push((Event::ThumbnailMade, at));
            }
            Submission::Uploads => {}
        }
        self.read_bands();
        answers
    }

    /// Submits the queued uploads alone, which otherwise run with the next submission.
    pub fn submit_uploads(&mut self, frame: u64) {
        self.painter.submit(Submission::Uploads, None, |_| ());
        self.unfinished.push_back(Unfinished { frame, draw: None });
    }

    /// Frees a frame that was released. Returns its displays' pictures as PNG files, if those are being written.
    pub fn retire(&mut self, frame: u64) -> impl Iterator<Item = Result<(usize, Vec<u8>), Error>> + use<> {
        let read_back = self.frames.remove(&frame).map(|data| data.read_back).unwrap_or_default();
        read_back.into_iter().map(|(display, pixels)| {
            Ok((display, crate::outputs::encode_frame(pixels.rect().size(), &pixels.to_rgb()?)?))
        })
    }

    /// Rebuilds all that depends on the site. The GPU and the application's renderer stay.
    fn reconfigure(&mut self, show: Show) -> Result<(), Error> {
        self.displays = Displays::new(&self.gpu, &show, self.node)?;
        self.views = Views::new(&self.gpu, &show.site);
        self.thumbnails = None;
        self.show = show;
        Ok(())
    }

    fn apply(&mut self, state: FrameState) -> Result<Event<Pixels>, Error> {
        let decoded = self.app_renderer.decode(&state.state)?;
        if state.steps {
            self.app_renderer.step(&self.gpu, &decoded, state.digest)?;
        }
        let frame = state.frame;
        let is_in_step = state.digest.is_none_or(|digest| digest == self.app_renderer.digest());
        self.frames.entry(frame).or_insert(FrameData {
            state,
            decoded,
            composed: BTreeMap::new(),
            read_back: Vec::new(),
        });
        Ok(self.applied(frame, is_in_step))
    }

    fn applied(&self, frame: u64, is_in_step: bool) -> Event<Pixels> {
        // The hash is of this node's own copies of the world and of the state.
        let state_hash = format!("{:016x}", digest(&(self.app_renderer.digest(), self.frames[&frame].decoded.hash)));
        Event::Applied { state_hash, resident_bytes: self.app_renderer.resident_bytes(), is_in_step }
    }

    fn estimate(&self, frame: u64, view: ViewId) -> ByteBuf {
        let data = &self.frames[&frame];
        let (view, detail) = self.views.seen(view, &data.state);
        let loads = Estimate::of(view, detail, |estimate| self.app_renderer.estimate(&data.decoded, estimate));
        ByteBuf::from(loads.as_bytes())
    }

    fn sort(&self, frame: u64, tasks: &[Task]) -> Result<Vec<usize>, Error> {
        let data = &self.frames[&frame];
        let mut ranges = data_ranges(tasks);
        self.app_renderer.order(&data.decoded, &self.views.seen(tasks[0].view, &data.state).0, &mut ranges);
        let order: Vec<usize> = ranges.iter().map(DataRange::index).collect();
        if !(0..tasks.len()).all(|task| order.contains(&task)) {
            return Err("the renderer's \"order\" must only sort the ranges".into());
        }
        Ok(order)
    }

    fn draw(&mut self, Draw { run, tasks, task, bands }: Draw) -> Result<(), Error> {
        let data = &self.frames[&run.frame];
        let Task { view: view_id, rect, .. } = tasks[task];
        let (view, detail) = self.views.seen(view_id, &data.state);
        let job = TaskView { view, rect, detail };
        let record = |canvas: &mut Canvas<'_>| -> Result<DrawCost, Error> {
            let begun = Instant::now();
            let triangles = self.app_renderer.draw(&data.decoded, canvas)?;
            let record = begun.elapsed();
            Ok(DrawCost { triangles, resident_bytes: self.app_renderer.resident_bytes(), record, ..Default::default() })
        };
        let mut bands = bands.into_iter().map(|(step, region)| (StepRef { run, step }, region.rect()));

        let cost = if self.compositing.is_some() {
            let range = data_ranges(&tasks).swap_remove(task);
            let mut unread = VecDeque::new();
            let tag = |drawn: &Drawn| {
                let (empty, filled): (VecDeque<_>, _) =
                    bands.partition(|(_, band)| band.intersect(drawn.rect).is_empty());
                unread = filled;
                Submission::Range {
                    empty_bands: empty.into_iter().map(|(step, _)| step).collect(),
                    background: drawn.background,
                }
            };
            let (cost, drawn) = self.painter.draw_range(job, range, self.show.settings.is_translucent, tag, record)?;
            self.unread = Some((drawn, unread));
            cost
        } else if let Some((step, _)) = bands.next() {
            self.painter.draw(job, Destination::Readback, Submission::Region(Some(step)), record)?
        } else {
            let (picture, is_blank) = self.views.picture(view_id, &data.state);
            let destination = if is_blank { Destination::Over(&picture) } else { Destination::Into(&picture) };
            self.painter.draw(job, destination, Submission::Region(None), record)?
        };
        self.unfinished.push_back(Unfinished { frame: run.frame, draw: Some((run, task, cost)) });
        self.read_bands();
        Ok(())
    }

    /// Submits the readback of the last range's bands. The software driver takes one at a time.
    fn read_bands(&mut self) {
        let Some((drawn, bands)) = &mut self.unread else { return };
        while let Some((step, band)) = bands.pop_front_if(|_| self.unfinished.is_empty() || !self.gpu.is_software()) {
            self.painter.read_band(drawn, band, Submission::Band { step, background: drawn.background });
            self.unfinished.push_back(Unfinished { frame: step.run.frame, draw: None });
        }
    }

    /// Submits the making of a display's picture, its copy to the display's window, and its readback if pictures are
    /// being written.
    fn compose(&mut self, frame: u64, display: usize, tints: &[Tint], surfaces: &mut Surfaces) {
        let data = self.frames.get_mut(&frame).expect("a frame is applied before it is composed");
        let views = self.displays.views_of(display).map(|view| (view, self.views.picture(ViewId(view), &data.state).0));
        let composition = self.displays.begin(&data.state, display, views.collect());
        let to_read = self.show.out.as_ref().map(|_| &composition.picture);
        self.painter.submit(Submission::Display { frame, display }, to_read, |encoder| {
            self.displays.record(encoder, &data.state, tints, &composition);
            surfaces.stage(encoder, display, &composition.picture);
        });
        self.unfinished.push_back(Unfinished { frame, draw: None });
        if data.state.has_thumbnails {
            data.composed.insert(display, composition.picture);
        }
    }

    fn make_thumbnail(&mut self, frame: u64, display: usize) {
        let start = || Thumbnails::new(&self.gpu, &self.show.site, self.uplink.clone());
        let picture = &self.frames[&frame].composed[&display];
        let (thumbnail, record) = self.thumbnails.get_or_insert_with(start).shrink(display, picture);
        self.painter.submit(Submission::Thumbnail { display }, Some(&thumbnail), record);
        self.unfinished.push_back(Unfinished { frame, draw: None });
    }
}

/// The ranges of a tile's tasks, as the application sees them.
fn data_ranges(tasks: &[Task]) -> Vec<DataRange> {
    let cuts: Vec<f64> = tasks.iter().map(|task| task.range.0).chain([1.0]).collect();
    DataRange::between(&cuts)
}
