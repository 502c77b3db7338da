//! The simulated renderer. Its pixels are not colours, but say what was drawn on them: which view, which state and
//! which ranges of the data. So every step can check its inputs, and a display can check that it has each pixel once.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use cyclorama_plan::{Interval, Loads, Task, ViewId};
use cyclorama_site::{PixelRect, SiteView, Surface};
use serde_bytes::ByteBuf;

use super::application::{Truth, mix, number_in, stamp};
use super::scenario::Scenario;
use crate::node::machine::{Applied, Composite, Draw, DrawCost, Event, Job, OperatorTraits, Outlet, Region, StepRef};
use crate::protocol::{FrameState, Show, Snapshot};

/// What any small job takes.
const MOMENT: Duration = Duration::from_micros(200);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Image {
    view: ViewId,
    rect: PixelRect,
    stamp: u64,
    /// The ranges of the data that have been drawn here, from front to back.
    ranges: Vec<Interval>,
}

pub(super) type Pixels = Rc<Image>;

/// Something that must never happen.
pub(super) type Violation = String;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
pub(super) use ensure;

/// What a job has given.
#[derive(Default)]
pub(super) struct Answers {
    pub from_processor: Option<Event<Pixels>>,
    /// Each with the GPU's time for it.
    pub from_gpu: Vec<(Event<Pixels>, Duration)>,
}

#[derive(Default)]
struct ViewPicture {
    /// The last frame that put something on it.
    frame: Option<u64>,
    /// What it shows where. The rectangles do not overlap.
    patches: Vec<(PixelRect, u64)>,
    /// Whether that frame has put something on a pixel twice.
    is_overdrawn: bool,
}

pub(super) struct Renderer {
    scenario: Rc<Scenario>,
    views: Vec<SiteView>,
    world: u64,
    frames: BTreeMap<u64, FrameState>,
    pictures: BTreeMap<ViewId, ViewPicture>,
    /// The displays that each frame has composed, until it is presented.
    composed: BTreeMap<u64, Vec<usize>>,
    /// What the GPU will answer for the drawing that is not submitted yet.
    held: Vec<(Event<Pixels>, Duration)>,
    /// Whether the next step that is checked goes wrong.
    pub will_desync: bool,
    /// Whether a peer or a piece may have been lost, so that tiles are drawn again.
    pub may_recover: bool,
}

impl Renderer {
    pub fn new(scenario: Rc<Scenario>, show: &Show, snapshot: &Snapshot) -> Self {
        Self {
            scenario,
            views: show.site.views(),
            world: number_in(&snapshot.checkpoint),
            frames: BTreeMap::new(),
            pictures: BTreeMap::new(),
            composed: BTreeMap::new(),
            held: Vec::new(),
            will_desync: false,
            may_recover: false,
        }
    }

    /// `truths` is by frame.
    pub fn run(&mut self, job: Job<Pixels>, truths: &[Truth]) -> Result<Answers, Violation> {
        let mut answers = Answers::default();
        match job {
            Job::Reconfigure(show) => {
                self.views = show.site.views();
                self.pictures.clear();
            }
            Job::Step(state) => self.world = mix(self.world, number_in(&state)),
            Job::Apply(state) => answers.from_processor = Some(self.apply(state)),
            Job::Restore(_, snapshot) => {
                self.world = number_in(&snapshot.checkpoint);
                answers.from_processor = Some(applied(&self.scenario, true));
            }
            Job::Estimate { frame, view } => {
                // The first view has the most work, and that swings, so that plans change.
                let size = self.views[view].view.size;
                let triangles = if view.0 == 0 { 4e6 + 1e6 * (frame / 4 % 3) as f32 } else { 3e5 };
                let mut loads = Loads::default();
                loads.add(size, [glam::Vec2::ZERO, size.as_vec2() - 1.0], triangles, Surface::Plain);
                answers.from_processor =
                    Some(Event::Estimated { frame, view, loads: ByteBuf::from(loads.as_bytes()), took: MOMENT });
            }
            Job::Sort { frame, tile, tasks } => {
                let mut order: Vec<usize> = (0..tasks.len()).collect();
                order.sort_by_key(|&task| self.depth_of(tasks[task].range, tasks[0].view, frame));
                answers.from_processor = Some(Event::Sorted { frame, tile, order });
            }
            Job::Draw(draw) if draw.is_held => {
                ensure!(self.held.is_empty(), "a second task is held");
                self.held = self.draw(&draw)?;
            }
            Job::Draw(draw) => {
                ensure!(self.held.is_empty(), "a task is drawn while another is held");
                answers.from_gpu = self.draw(&draw)?;
            }
            Job::SubmitHeld => answers.from_gpu = std::mem::take(&mut self.held),
            Job::Composite(Composite { step, layers, region, outlets, .. }) => {
                let pixels = for_outlets(&composite(&layers, &region)?, &outlets)?;
                answers.from_processor = Some(Event::Composited { step, pixels, took: MOMENT });
            }
            Job::Upload { step, pixels, view, region } => {
                ensure!(
                    pixels.view == view && pixels.rect == region.rect(),
                    "{pixels:?} is uploaded to {region:?} of {view:?}"
                );
                self.check_ranges(&pixels, step.run.frame)?;
                self.put(&pixels, step.run.frame, false);
                answers.from_gpu.push((Event::Uploaded { step, took: MOMENT }, MOMENT));
            }
            Job::Compose { frame, display, .. } => {
                self.check_display(display, frame, truths[frame as usize].stamp)?;
                self.composed.entry(frame).or_default().push(display);
                answers.from_gpu.push((Event::Composed { frame, took: MOMENT }, MOMENT));
            }
            Job::Thumbnail { .. } => answers.from_gpu.push((Event::ThumbnailMade, MOMENT)),
            Job::Retire(frame) => {
                self.frames.remove(&frame);
                answers.from_processor = Some(Event::Retired(frame));
            }
        }
        Ok(answers)
    }

    /// Returns the displays that show the frame.
    pub fn present(&mut self, frame: u64) -> Result<Vec<usize>, Violation> {
        let mut displays = self.composed.remove(&frame).unwrap_or_default();
        // A window holds one picture until it is presented.
        ensure!(
            !self.scenario.is_live || self.composed.is_empty(),
            "frame {frame} is presented after a later one was composed"
        );
        displays.sort_unstable();
        Ok(displays)
    }

    fn apply(&mut self, state: FrameState) -> Event<Pixels> {
        if state.steps {
            self.world = mix(self.world, number_in(&state.state)) + u64::from(std::mem::take(&mut self.will_desync));
        }
        let is_in_step = state.digest.is_none_or(|digest| digest == self.world);
        self.frames.insert(state.frame, state);
        applied(&self.scenario, is_in_step)
    }

    fn draw(&mut self, draw: &Draw) -> Result<Vec<(Event<Pixels>, Duration)>, Violation> {
        let frame = draw.run.frame;
        let Task { view, rect, range, .. } = draw.tasks[draw.task];
        let pixels_drawn =
            draw.bands.iter().map(|band| band.region.rect().area()).reduce(|a, b| a + b).unwrap_or(rect.area());
        let image =
            Image { view, rect, stamp: stamp(self.world, &self.frames[&frame].state, frame), ranges: vec![range] };
        if draw.bands.is_empty() {
            self.put(&image, frame, true);
        }
        let view_share = if view.0 == 0 { 0.7 } else { 0.3 / self.views.len() as f64 };
        let share = view_share * pixels_drawn as f64 / f64::from(self.views[view].view.size.element_product());
        let took = MOMENT + self.scenario.draw_time.mul_f64(share * (range.1 - range.0));
        let cost = DrawCost { draw: took, ..Default::default() };
        let mut answers = vec![(Event::Drawn { run: draw.run, task: draw.task, cost }, took)];
        for band in &draw.bands {
            let step = StepRef { run: draw.run, step: band.step };
            let pixels = for_outlets(&Image { rect: band.region.rect(), ..image.clone() }, &band.outlets)?;
            answers
                .push((Event::ReadBack { step, pixels, raw_bytes: 1000, copy: MOMENT, pack: Duration::ZERO }, MOMENT));
        }
        Ok(answers)
    }

    /// Where a range lies for an eye. That changes with the view and the frame, if it matters.
    fn depth_of(&self, range: Interval, view: ViewId, frame: u64) -> u64 {
        let start = range.0.to_bits();
        if self.scenario.order_matters { mix(mix(start, frame), view.0 as u64) } else { start }
    }

    fn check_ranges(&self, image: &Image, frame: u64) -> Result<(), Violation> {
        let is_in_order = image.ranges.is_sorted_by_key(|&range| self.depth_of(range, image.view, frame));
        let mut ranges = image.ranges.clone();
        ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let end = ranges.iter().try_fold(0.0, |end, range| (range.0 == end).then_some(range.1));
        ensure!(is_in_order && end == Some(1.0), "{image:?} does not have all of the data once, in order");
        Ok(())
    }

    /// The first task that a frame draws in place may overwrite the whole picture.
    fn put(&mut self, image: &Image, frame: u64, is_drawn_in_place: bool) {
        let picture = self.pictures.entry(image.view).or_default();
        if picture.frame.replace(frame) != Some(frame) {
            picture.is_overdrawn = false;
            if is_drawn_in_place {
                picture.patches.clear();
            }
        }
        let mut patches = vec![(image.rect, image.stamp)];
        for &(rect, stamp) in &picture.patches {
            picture.is_overdrawn |= stamp == image.stamp && !rect.intersect(image.rect).is_empty();
            patches.extend(subtract(rect, image.rect).map(|rest| (rest, stamp)));
        }
        picture.patches = patches;
    }

    fn check_display(&self, display: usize, frame: u64, stamp: u64) -> Result<(), Violation> {
        for view in ViewId::all(self.views.len()).filter(|&view| self.views[view].display == display) {
            let picture = self.pictures.get(&view).ok_or(format!("{view:?} is composed without pixels"))?;
            let right = picture.patches.iter().filter(|patch| patch.1 == stamp);
            let right_area: u64 = right.map(|(rect, _)| rect.area()).sum();
            let area = PixelRect::whole(self.views[view].view.size).area();
            ensure!(right_area == area, "{right_area} of the {area} pixels of {view:?} are from frame {frame}");
            ensure!(!picture.is_overdrawn || self.may_recover, "pixels of {view:?} are drawn twice in frame {frame}");
        }
        Ok(())
    }
}

/// The part of an image that each outlet takes.
fn for_outlets(image: &Image, outlets: &[Outlet]) -> Result<Vec<Pixels>, Violation> {
    let part = |outlet: &Outlet| {
        let rect = outlet.region.rect();
        ensure!(image.rect.contains(rect), "{rect:?} is taken from {image:?}");
        Ok(Rc::new(Image { rect, ..image.clone() }))
    };
    outlets.iter().map(part).collect()
}

fn applied(scenario: &Scenario, is_in_step: bool) -> Event<Pixels> {
    let operator = OperatorTraits { order_matters: scenario.order_matters, is_associative: true };
    Event::Applied(Applied { is_in_step, operator, ..Applied::default() })
}

fn composite(layers: &[Vec<Pixels>], region: &Region) -> Result<Image, Violation> {
    let mut combined = Image { rect: region.rect(), ranges: Vec::new(), ..*layers[0][0] };
    for strips in layers {
        let is_alike = |strip: &Pixels| {
            strip.view == combined.view && strip.stamp == combined.stamp && strip.ranges == strips[0].ranges
        };
        let area: u64 = strips.iter().map(|strip| strip.rect.intersect(combined.rect).area()).sum();
        ensure!(
            strips.iter().all(is_alike) && area == combined.rect.area(),
            "{strips:?} are composited into {combined:?}"
        );
        combined.ranges.extend(&strips[0].ranges);
    }
    Ok(combined)
}

/// The parts of `rect` outside `hole`.
fn subtract(rect: PixelRect, hole: PixelRect) -> impl Iterator<Item = PixelRect> {
    let hole = hole.intersect(rect);
    let parts = if hole.is_empty() {
        vec![rect]
    } else {
        let above = PixelRect { height: hole.y - rect.y, ..rect };
        let below = PixelRect { y: hole.end().y, height: rect.end().y - hole.end().y, ..rect };
        let left = PixelRect { x: rect.x, width: hole.x - rect.x, ..hole };
        let right = PixelRect { x: hole.end().x, width: rect.end().x - hole.end().x, ..hole };
        vec![above, below, left, right]
    };
    parts.into_iter().filter(|part| !part.is_empty())
}
