//! Carries out the jobs of a node's state machine, with the application's renderer and the GPU.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use cyclorama_cluster::Uplink;
use cyclorama_gpu::{
    Canvas, Commands, Destination, Finished, Gpu, GpuError, Painter, Picture, Readback, Recording, TaskView,
};
use cyclorama_pixels::Compositing;
use cyclorama_plan::{NodeId, PieceCosts, Task, ViewId};
use cyclorama_site::{DataRange, PixelRect, Site};
use serde_bytes::ByteBuf;

use super::displays::Displays;
use super::machine::{Applied, Composite, Draw, DrawCost, Event, Job, OperatorTraits, Region, StepRef, Tint};
use super::panels::PanelPictures;
use super::pieces::{FrameOptions, Pieces, measure_costs};
use super::pixels::Pixels;
use super::screenshot::Screenshot;
use super::submission::{Recorded, Submission, Timed, answers};
use super::thumbnails::Thumbnails;
use super::uploads::{OpenUploads, Upload};
use super::views::Views;
use super::watchdog::Lane;
use super::windows::{DisplayWindow, Surfaces};
use crate::application::{Estimate, Settings};
use crate::calibration;
use crate::digest::digest;
use crate::erased::{DecodedState, DynRenderer, RendererFactory, Turn};
use crate::error::Error;
use crate::protocol::{Activity, FrameState, Hardware, Show, Snapshot};
use crate::tint::tint;

/// What the renderer keeps of a frame until it is retired.
struct FrameData {
    state: FrameState,
    decoded: DecodedState,
    /// The pictures of the displays that are composed, if their thumbnails are wanted.
    composed: BTreeMap<usize, Picture>,
    /// The same as they were read back for `--out` or for a screenshot.
    read_back: Vec<(usize, Readback)>,
}

/// Where the GPU's answers go, on another thread: those of each submission in turn, and every fault.
#[derive(Clone)]
pub(crate) struct GpuListener {
    /// The submissions that the GPU has not finished.
    lane: Lane,
    on_answers: Arc<dyn Fn(Result<Vec<Timed>, GpuError>) + Send + Sync>,
}

impl GpuListener {
    pub fn new(lane: Lane, on_answers: impl Fn(Result<Vec<Timed>, GpuError>) + Send + Sync + 'static) -> Self {
        Self { lane, on_answers: Arc::new(on_answers) }
    }

    fn on_finished(&self, finished: Result<Finished<Submission>, GpuError>) {
        self.lane.end();
        (self.on_answers)(finished.and_then(answers));
    }
}

/// Takes a display's picture for `--out`: the site, the frame, the display and a PNG file.
pub(crate) type PictureSink<'a> = &'a dyn Fn(&Site, u64, usize, Vec<u8>) -> Result<(), Error>;

/// Work that is recorded, for a frame.
struct Unsubmitted {
    frame: u64,
    commands: Commands,
    submission: Submission,
}

pub(crate) struct NodeRenderer {
    show: Show,
    /// The show's, for the driver that the frames are drawn for. Until the first, that is taken to be this node's own.
    settings: Settings,
    /// The node whose displays it makes. `None` is every node.
    node: Option<NodeId>,
    gpu: Gpu,
    factory: RendererFactory,
    app_renderer: Box<dyn DynRenderer>,
    painter: Painter<Submission>,
    gpu_lane: Lane,
    /// How many submissions it has made.
    submitted: u64,
    /// The drawing that waits for [`Job::SubmitHeld`].
    held: Vec<Unsubmitted>,
    open_uploads: Option<OpenUploads>,
    pieces: Pieces,
    piece_costs: PieceCosts,
    views: Views,
    displays: Displays,
    panels: PanelPictures,
    /// The maker of thumbnails, from when the first is asked for.
    thumbnails: Option<Arc<Mutex<Thumbnails>>>,
    uplink: Uplink,
    frames: BTreeMap<u64, FrameData>,
}

/// Opens the GPU that the site gives a node, which must be able to show pictures in its `windows`.
pub(crate) fn open_gpu(show: &Show, node: NodeId, windows: &[Arc<DisplayWindow>]) -> Result<Gpu, GpuError> {
    let nodes = &show.site.nodes;
    let earlier_on_its_host = nodes[..node.0].iter().filter(|other| other.host == nodes[node].host).count();
    let windows: Vec<_> = windows.iter().map(|window| window.clone() as _).collect();
    cyclorama_output::choose_gpu_for(nodes[node].gpu.as_ref(), earlier_on_its_host, &windows)
}

impl NodeRenderer {
    pub fn new(
        gpu: &Gpu,
        show: Show,
        node: Option<NodeId>,
        factory: RendererFactory,
        snapshot: &Snapshot,
        uplink: Uplink,
        listener: GpuListener,
    ) -> Result<Self, Error> {
        let on_answers = listener.on_answers.clone();
        cyclorama_gpu::on_fault(gpu, move |error| on_answers(Err(error)));
        let settings = show.settings.for_driver(gpu.is_software());
        let app_renderer = (factory.make)(gpu, snapshot, &settings)?;
        if show.split.is_sort_last() {
            // Layers take megabytes for a moment, and faulting them in anew would take a quarter of compositing's time.
            cyclorama_platform::keep_freed_memory();
        }
        let mut pieces = Pieces::new(gpu, show.split.is_sort_last().then(|| app_renderer.compositing()).transpose()?);
        if show.split.is_sort_last() && settings.effects.eye_dome {
            pieces.transfers().prepare_unpacking();
        }
        let is_alone = show.site.nodes.len() == 1;
        let piece_costs =
            if is_alone { PieceCosts::default() } else { measure_costs(gpu, &mut pieces, show.has_links())? };
        let gpu_lane = listener.lane.clone();
        let painter = Painter::new(gpu, settings.samples, move |finished| listener.on_finished(finished));
        Ok(Self {
            painter: painter.with_guard(show.settings.guard_px),
            views: Views::new(gpu, &show),
            displays: Displays::new(gpu, &show, node)?,
            panels: PanelPictures::default(),
            gpu: gpu.clone(),
            submitted: 0,
            held: Vec::new(),
            open_uploads: None,
            thumbnails: None,
            frames: BTreeMap::new(),
            show,
            settings,
            node,
            factory,
            app_renderer,
            gpu_lane,
            pieces,
            piece_costs,
            uplink,
        })
    }

    pub fn show(&self) -> &Show {
        &self.show
    }

    /// What the application's renderer is made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The answer to [`Action::Load`](super::machine::Action::Load).
    pub fn loaded(&self) -> Event<Pixels> {
        let info = self.gpu.adapter.get_info();
        let hardware = Hardware {
            name: self.gpu.name(),
            driver: format!("{} {}", info.driver, info.driver_info),
            is_software: self.gpu.is_software(),
            factors: calibration::factors(self.factory.name, &self.gpu),
            piece_costs: self.piece_costs,
            network_gbit: None,
        };
        Event::Loaded(hardware)
    }

    /// Lets one renderer stand in for several nodes.
    pub fn swap_app_renderer(&mut self, other: &mut Box<dyn DynRenderer>) -> Result<(), Error> {
        std::mem::swap(&mut self.app_renderer, other);
        self.follow_compositing()
    }

    /// Call it whenever the world has changed.
    fn follow_compositing(&mut self) -> Result<(), Error> {
        if self.show.split.is_sort_last() {
            self.pieces.set_compositing(self.app_renderer.compositing()?);
        }
        Ok(())
    }

    /// How many submissions it has made, each of which its listener is told of.
    pub fn submitted(&self) -> u64 {
        self.submitted
    }

    /// Does a job, and returns its answer unless that comes from the GPU. Call [`Self::submit_uploads`] when no further
    /// job is waiting.
    pub fn run(
        &mut self,
        job: Job<Pixels>,
        surfaces: &Mutex<Surfaces>,
        pictures: PictureSink<'_>,
    ) -> Result<Option<Event<Pixels>>, Error> {
        let _span = job.activity().map(|(activity, frame)| {
            tracing::trace_span!(target: "cyclorama::frame", "job", frame, ?activity).entered()
        });
        let joins_uploads_of = match &job {
            Job::Upload { step, .. } => Some(step.run.frame),
            // Only timestamps can tell the uploads' time from that of composing.
            Job::Compose { frame, .. } if self.painter.has_timestamps() => Some(*frame),
            _ => None,
        };
        if self.open_uploads.as_ref().map(|open| open.frame) != joins_uploads_of {
            self.submit_uploads();
        }
        match job {
            Job::Reconfigure(show) => self.reconfigure(*show)?,
            Job::Step(state) => {
                self.app_renderer.step(&self.gpu, &self.app_renderer.decode(&state)?, None)?;
                self.follow_compositing()?;
            }
            Job::Apply(state) => return self.apply(state).map(Some),
            Job::Restore(frame, snapshot) => {
                self.app_renderer = (self.factory.make)(&self.gpu, &snapshot, &self.settings)?;
                self.follow_compositing()?;
                return Ok(Some(self.applied(frame, true)));
            }
            Job::Estimate { frame, view } => {
                let begun = Instant::now();
                let loads = self.estimate(frame, view);
                return Ok(Some(Event::Estimated { frame, view, loads, took: begun.elapsed() }));
            }
            Job::Sort { frame, tile, tasks } => {
                return Ok(Some(Event::Sorted { frame, tile, order: self.sort(frame, &tasks)? }));
            }
            Job::Draw(draw) if self.pieces.compositing().is_some() => self.draw_range(&draw)?,
            Job::Draw(draw) => self.draw_region(&draw)?,
            Job::SubmitHeld => {
                for work in std::mem::take(&mut self.held) {
                    self.submit(work, false);
                }
            }
            Job::Composite(step) => return self.composite(step),
            Job::Upload { step, pixels, view, region } => self.upload(step, pixels, view, &region)?,
            Job::Compose { frame, display, tints } => self.compose(frame, display, &tints, surfaces)?,
            Job::Thumbnail { frame, display } => self.make_thumbnail(frame, display),
            Job::Retire(frame) => return self.retire(frame, pictures).map(Some),
        }
        Ok(None)
    }

    pub fn submit_uploads(&mut self) {
        let Some(OpenUploads { frame, recording, uploads }) = self.open_uploads.take() else { return };
        let begun = Instant::now();
        let commands = recording.finish();
        let submission = Submission::Uploads { uploads, record: begun.elapsed() };
        self.submit(Unsubmitted { frame, commands, submission }, false);
    }

    fn submit(&mut self, work: Unsubmitted, is_held: bool) {
        if is_held {
            return self.held.push(work);
        }
        self.submitted += 1;
        self.gpu_lane.begin(Activity::WaitingForGpu, work.frame);
        self.painter.submit(work.commands, work.submission);
    }

    fn retire(&mut self, frame: u64, pictures: PictureSink<'_>) -> Result<Event<Pixels>, Error> {
        self.pieces.retire(frame);
        let Some(data) = self.frames.remove(&frame) else { return Ok(Event::Retired(frame)) };
        for (display, pixels) in data.read_back {
            if self.show.out.is_some() {
                let png = crate::outputs::encode_frame(pixels.rect().size(), &pixels.to_rgb()?)?;
                pictures(&self.show.site, frame, display, png)?;
            }
            if data.state.has_screenshot {
                let screenshot = Screenshot { frame, display, pixels, uplink: self.uplink.clone() };
                if self.show.has_windows { screenshot.send_beside_frames() } else { screenshot.send()? }
            }
        }
        Ok(Event::Retired(frame))
    }

    /// Rebuilds all that depends on the site. The GPU and the application's renderer stay.
    fn reconfigure(&mut self, show: Show) -> Result<(), Error> {
        self.displays = Displays::new(&self.gpu, &show, self.node)?;
        self.views = Views::new(&self.gpu, &show);
        self.thumbnails = None;
        self.show = show;
        Ok(())
    }

    fn apply(&mut self, mut state: FrameState) -> Result<Event<Pixels>, Error> {
        if let Some(panels) = state.panels.take() {
            self.panels = PanelPictures::new(*panels);
        }
        self.follow_driver(state.is_for_software)?;
        let decoded = self.app_renderer.decode(&state.state)?;
        if state.steps {
            self.app_renderer.step(&self.gpu, &decoded, state.digest)?;
            self.follow_compositing()?;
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

    /// Where GPUs and the software driver are mixed, some nodes learn from their first frame that they must draw as the
    /// others do.
    fn follow_driver(&mut self, is_software: bool) -> Result<(), Error> {
        let settings = self.show.settings.for_driver(is_software);
        if settings == self.settings {
            return Ok(());
        }
        self.settings = settings;
        self.painter.set_samples(settings.samples);
        self.app_renderer.change_settings(&self.gpu, settings)?;
        self.follow_compositing()
    }

    fn applied(&mut self, frame: u64, is_in_step: bool) -> Event<Pixels> {
        // The hash is of this node's own copies of the world and of the state.
        let state_hash = format!("{:016x}", digest(&(self.app_renderer.digest(), self.frames[&frame].decoded.hash)));
        let traits = |operator: &Compositing| OperatorTraits {
            order_matters: operator.order_matters(),
            is_associative: operator.is_associative(),
        };
        Event::Applied(Applied {
            state_hash,
            loading: self.app_renderer.load_report(),
            resident_bytes: self.app_renderer.resident_bytes(),
            is_in_step,
            operator: self.pieces.compositing().map(traits).unwrap_or_default(),
        })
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

    fn task_view(&self, frame: u64, view: ViewId, rect: PixelRect) -> TaskView {
        let (view, detail) = self.views.seen(view, &self.frames[&frame].state);
        TaskView { view, rect, detail }
    }

    fn frame_options(&self, frame: u64, node: NodeId, allows_shaders: bool) -> FrameOptions {
        FrameOptions { frame, allows_shaders, tint: self.frames[&frame].state.tint.then(|| tint(node.0)) }
    }

    /// Call it once the task's recording is finished, since much of the processor's time goes into that.
    fn recorded(&self, draw: &Draw, triangles: u64, begun: Instant) -> Recorded {
        let resident_bytes = self.app_renderer.resident_bytes();
        let cost = DrawCost { triangles, resident_bytes, record: begun.elapsed(), ..Default::default() };
        Recorded { run: draw.run, task: draw.task, cost }
    }

    /// Draws a sort-first task into its view, or one band of it for another step.
    fn draw_region(&mut self, draw: &Draw) -> Result<(), Error> {
        let begun = Instant::now();
        let frame = draw.run.frame;
        let task = draw.tasks[draw.task];
        let band = draw.bands.first();
        let job = self.task_view(frame, task.view, band.map_or(task.rect, |band| band.region.rect()));
        let options = self.frame_options(frame, task.node, draw.allows_shaders);

        let data = &self.frames[&frame];
        let view = band.is_none().then(|| self.views.picture(task.view, &data.state));
        let destination = match &view {
            Some((picture, true)) => Destination::Over(picture),
            Some((picture, false)) => Destination::Into(picture),
            None => Destination::Target,
        };
        let turn = Turn { frame: self.show.subframes.at(frame).frame, node: task.node };
        let record = |canvas: &mut Canvas<'_>| self.app_renderer.draw(turn, &data.decoded, canvas);
        let (triangles, mut recording, drawn) = self.painter.draw(job, destination, record)?;
        let mut read = None;
        if let Some(band) = band {
            let route = band.outlets[0].route;
            let outgoing =
                self.pieces.read_region(&self.painter, &mut recording, &drawn, route, task.compress, options)?;
            read = Some((StepRef { run: draw.run, step: band.step }, outgoing));
        }

        let commands = recording.finish();
        let recorded = self.recorded(draw, triangles, begun);
        let submission = match read {
            Some((step, outgoing)) => Submission::Region(recorded, step, outgoing),
            None => Submission::InPlace(recorded),
        };
        self.submit(Unsubmitted { frame, commands, submission }, draw.is_held);
        Ok(())
    }

    /// Draws a sort-last task, and reads its bands back.
    fn draw_range(&mut self, draw: &Draw) -> Result<(), Error> {
        let begun = Instant::now();
        let frame = draw.run.frame;
        let task = draw.tasks[draw.task];
        let job = self.task_view(frame, task.view, task.rect);
        let options = self.frame_options(frame, task.node, draw.allows_shaders);

        let is_translucent = self.pieces.compositing().is_some_and(Compositing::is_translucent);
        let range = data_ranges(&draw.tasks).swap_remove(draw.task);
        let turn = Turn { frame: self.show.subframes.at(frame).frame, node: task.node };
        let record = |canvas: &mut Canvas<'_>| self.app_renderer.draw(turn, &self.frames[&frame].decoded, canvas);
        let (triangles, mut recording, drawn) = self.painter.draw_range(job, range, is_translucent, record)?;
        let depth = self.pieces.read_depth(&mut recording, &drawn, frame)?;
        let commands = recording.finish();
        let submission = Submission::Range(self.recorded(draw, triangles, begun));
        self.submit(Unsubmitted { frame, commands, submission }, draw.is_held);

        for band in &draw.bands {
            let begun = Instant::now();
            let mut recording = self.painter.begin();
            let outgoing = self.pieces.read_band(&mut recording, &drawn, depth.as_ref(), band, options)?;
            let commands = recording.finish();
            let step = StepRef { run: draw.run, step: band.step };
            let submission = Submission::Band { step, outgoing, record: begun.elapsed() };
            self.submit(Unsubmitted { frame, commands, submission }, draw.is_held);
        }
        Ok(())
    }

    fn composite(&mut self, mut composite: Composite<Pixels>) -> Result<Option<Event<Pixels>>, Error> {
        let begun = Instant::now();
        let step = composite.step;
        let frame = step.run.frame;
        let options = self.frame_options(frame, composite.node, composite.allows_shaders);
        // Where the owner needs the depth, the last round is like the earlier ones, which keep it.
        composite.is_last_round &= self.frames[&frame].state.planned_guard_px == 0;
        if !self.pieces.composites_by_shaders(options) {
            let pixels = self.pieces.composite_by_processor(composite, frame)?;
            return Ok(Some(Event::Composited { step, pixels, took: begun.elapsed() }));
        }
        let mut recording = self.painter.begin();
        let outgoing = self.pieces.composite_by_shaders(&mut recording, composite, options)?;
        let commands = recording.finish();
        let submission = Submission::Composite { step, outgoing, record: begun.elapsed() };
        self.submit(Unsubmitted { frame, commands, submission }, false);
        Ok(None)
    }

    fn upload(&mut self, step: StepRef, pixels: Pixels, view: ViewId, region: &Region) -> Result<(), Error> {
        let begun = Instant::now();
        let frame = step.run.frame;
        let state = &self.frames[&frame].state;
        let begin = || OpenUploads { frame, recording: self.painter.begin(), uploads: Vec::new() };
        let open = self.open_uploads.get_or_insert_with(begin);
        if state.planned_guard_px > 0 {
            let picture = self.views.solid_picture(view, state, self.pieces.transfers(), &mut open.recording);
            self.pieces.show_solid(&mut open.recording, pixels, region, picture, frame)?;
        } else {
            let (picture, _) = self.views.picture(view, state);
            self.pieces.show(&mut open.recording, pixels, region, &picture, frame)?;
        }
        open.uploads.push(Upload { step, area: region.rect().area(), record: begun.elapsed() });
        Ok(())
    }

    /// Has the application draw on a view whose composited ranges have kept their depth, and crops that to its picture.
    fn draw_composited(
        &mut self,
        recording: &mut Recording,
        frame: u64,
        id: ViewId,
        owner: NodeId,
    ) -> Result<(), Error> {
        let data = &self.frames[&frame];
        let (view, detail) = self.views.shown(id, &data.state);
        let job = TaskView { view, rect: PixelRect::whole(view.size), detail };
        let (picture, _) = self.views.picture(id, &data.state);
        let composited = self.views.solid_picture(id, &data.state, self.pieces.transfers(), recording);
        self.painter.draw_within(recording, job, &picture, |canvas| {
            composited.unpack(canvas);
            self.app_renderer.draw(Turn { frame, node: owner }, &data.decoded, canvas).map(drop)
        })
    }

    /// Submits the making of a display's picture, its copy to the display's window, and its readback if that is wanted.
    fn compose(&mut self, frame: u64, display: usize, tints: &[Tint], surfaces: &Mutex<Surfaces>) -> Result<(), Error> {
        let begun = Instant::now();
        let (mut recording, uploads) = match self.open_uploads.take() {
            Some(open) => (open.recording, open.uploads),
            None => (self.painter.begin(), Vec::new()),
        };
        recording.divide();
        if self.frames[&frame].state.planned_guard_px > 0 {
            let owner = NodeId(self.show.site.displays[display].node);
            for view in self.displays.views_of(display) {
                self.draw_composited(&mut recording, frame, ViewId(view), owner)?;
            }
        }

        let data = self.frames.get_mut(&frame).expect("a frame is applied before it is composed");
        let views = self.displays.views_of(display).map(|view| (view, self.views.picture(ViewId(view), &data.state).0));
        let composition = self.displays.begin(&data.state, display, views.collect());
        self.displays.record(&mut recording.encoder, &data.state, tints, &composition);
        if self.show.out.is_some() || data.state.has_screenshot {
            data.read_back.push((display, self.painter.read_picture(&mut recording, &composition.picture)));
        }

        // Staging may wait for the window's next image, which is not work.
        let before_staging = begun.elapsed();
        let mut surfaces = surfaces.lock().unwrap_or_else(PoisonError::into_inner);
        let panels = self.panels.of(&self.gpu, &self.show.site, display, || surfaces.size_of(display));
        surfaces.stage(&mut recording.encoder, display, &composition.picture, panels);
        drop(surfaces);
        let staged = Instant::now();
        if data.state.has_thumbnails {
            data.composed.insert(display, composition.picture);
        }
        let commands = recording.finish();
        let submission = Submission::Display { uploads, frame, record: before_staging + staged.elapsed() };
        self.submit(Unsubmitted { frame, commands, submission }, false);
        Ok(())
    }

    fn make_thumbnail(&mut self, frame: u64, display: usize) {
        let start = || Arc::new(Mutex::new(Thumbnails::new(&self.gpu, &self.show.site, self.uplink.clone())));
        let thumbnails = self.thumbnails.get_or_insert_with(start).clone();
        let mut recording = self.painter.begin();
        let pixels = {
            let mut thumbnails = thumbnails.lock().unwrap_or_else(PoisonError::into_inner);
            let (thumbnail, record) = thumbnails.shrink(display, &self.frames[&frame].composed[&display]);
            record(&mut recording.encoder);
            self.painter.read_picture(&mut recording, &thumbnail)
        };
        let submission = Submission::Thumbnail { display, pixels, thumbnails };
        self.submit(Unsubmitted { frame, commands: recording.finish(), submission }, false);
    }
}

/// The ranges of a tile's tasks, as the application sees them.
fn data_ranges(tasks: &[Task]) -> Vec<DataRange> {
    let cuts: Vec<f64> = tasks.iter().map(|task| task.range.0).chain([1.0]).collect();
    DataRange::between(&cuts)
}
