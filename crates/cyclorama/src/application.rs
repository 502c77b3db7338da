//! What a program gives the library, and what it gets from it.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::hub::Registration;
use cyclorama_gpu::{COLOR_FORMAT, Canvas, Gpu, TRANSLUCENT_FORMAT};
use cyclorama_pixels::Compositing;
use cyclorama_plan::{Loads, affordable_in_software};
use cyclorama_scene::Anchors;
use cyclorama_site::{DataRange, Detail, Effects, Site, Surface, View};
use glam::{DAffine3, DVec3, Vec2, Vec3};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::camera::{CameraChange, CameraInfo, CameraLink};
use crate::delivery::{Deliveries, LoadReport};
use crate::digest::digest;
use crate::error::Error;
use crate::graph::Ray;
use crate::input::{Input, Place, Wand};
use crate::notices::{KeyList, Notifier};
use crate::progress::Progress;
use crate::screenshot::ScreenshotSender;
use crate::shared::{SharedFile, Shares};
use crate::shot::{Placing, Shot};

/// The part of a program that runs once, on the coordinator.
pub trait Application: Sized + 'static {
    /// The application's own arguments of `view` and `render`. One that has the name of an option of the library's
    /// takes its place, and that option keeps its default.
    type Options: clap::Args;
    /// The part that runs on every node.
    type Renderer: Renderer;

    /// Loads whatever the show needs, before any node starts, and makes the first world. Both live until the show ends.
    fn start(options: Self::Options, startup: &mut Startup) -> Result<(Self, World<Self>), Error>;

    /// Advances to `frame`, and returns what every node is told of it. An error ends the show.
    fn update(&mut self, world: &World<Self>, frame: &Frame<'_>) -> Result<State<Self>, Error>;

    /// Is offered each input as it comes. If this returns true, the input is the application's alone: it steers nothing,
    /// and is not among the next frame's [`inputs`](Frame::inputs).
    fn takes_input(&mut self, input: &Input) -> bool {
        let _ = input;
        false
    }

    /// Is called when the show has drawn its last frame or has been stopped, but not when it has failed.
    fn finish(&mut self) {}

    /// Whether the application has what the next frame needs, or gets it within `timeout`. No frame begins until then.
    #[doc(hidden)]
    fn is_ready(&mut self, timeout: Duration) -> bool {
        let _ = timeout;
        true
    }

    /// Is called just before each update. Unlike a cut, the change that it returns shows in that very frame.
    #[doc(hidden)]
    fn change_camera(&mut self) -> Option<CameraChange> {
        None
    }

    /// Carries out a remote control's command. `is_from_parent` is whether that is the console which started the show,
    /// and `frame` is the latest. Returns the answer.
    #[doc(hidden)]
    fn obey(
        &mut self,
        command: serde_json::Value,
        is_from_parent: bool,
        frame: &Frame<'_>,
    ) -> Result<serde_json::Value, Error> {
        let _ = (command, is_from_parent, frame);
        Err("this show has no cues".into())
    }

    /// What remote controls are told of the application.
    #[doc(hidden)]
    fn status(&self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

type World<A> = <<A as Application>::Renderer as Renderer>::World;
type State<A> = <<A as Application>::Renderer as Renderer>::State;

/// The part of a program that runs on every node.
///
/// Any node may draw any rectangle of any view, so the picture may depend on the world and the state only: on no
/// clock, no random numbers and no earlier task.
pub trait Renderer: Sized + 'static {
    /// What lasts from frame to frame. The coordinator and every node have a copy, which only [`Self::step`] changes. A
    /// node that joins is sent a snapshot. Keep bulk numbers in an [`Array`](crate::Array), and large files in a
    /// [`SharedFile`].
    type World: Serialize + DeserializeOwned;
    /// Sent to every node in every frame: all that the frame needs, or what changes in the world.
    type State: Serialize + DeserializeOwned;

    /// Makes the lasting resources: when a node joins, and again if it must be brought back in step.
    fn new(gpu: &Gpu, world: &Self::World, settings: &Settings) -> Result<Self, Error>;

    /// Applies a frame's state to the world, alike on the coordinator and on every node, once per frame and in order.
    /// Returns whether the world changed; if not, nodes skip this.
    fn step(world: &mut Self::World, state: &Self::State) -> bool {
        let _ = (world, state);
        false
    }

    /// Brings the GPU up to date after each [`Self::step`] that changed the world. Earlier frames are submitted.
    fn follow(&mut self, gpu: &Gpu, world: &Self::World, state: &Self::State) -> Result<(), Error> {
        let _ = (gpu, world, state);
        Ok(())
    }

    /// A hash of the world, taken after each step. A node whose hash is not the coordinator's is named, and sent a
    /// snapshot before it draws. Without this the whole world is hashed, so equal worlds must serialise alike: no
    /// `HashMap`. A large world should keep its own hash up to date.
    fn digest(world: &Self::World) -> u64 {
        digest(world)
    }

    /// Records the work that all of a frame's tasks on this node share, such as a shadow map. It comes before the first of
    /// them, and again if a task of another frame has come in between. A node that has no task in a frame skips it.
    fn begin_frame(
        &mut self,
        gpu: &Gpu,
        world: &Self::World,
        state: &Self::State,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(), Error> {
        let _ = (gpu, world, state, encoder);
        Ok(())
    }

    /// Records one task, and returns how many triangles it draws.
    fn draw(&mut self, world: &Self::World, state: &Self::State, canvas: &mut Canvas<'_>) -> Result<u64, Error>;

    /// Says where the work of a view lies, in up to about a thousand boxes. Without it, work is taken to be spread
    /// evenly, and timings correct that.
    fn estimate(&self, world: &Self::World, state: &Self::State, estimate: &mut Estimate) {
        let _ = (world, state);
        estimate.add_projected([Vec2::ZERO, estimate.view.size.as_vec2()], 0, Surface::Shaded);
    }

    /// Allows `--split data`, by saying how the pictures of ranges are combined. [`Self::draw`] must then draw only
    /// [`Canvas::range`], in [`Settings::color_format`], and should load no more than that. An error is shown to the
    /// user as the reason why the data cannot be split.
    ///
    /// It is asked again after each step. If the answer changes, so does the canvas's format: see [`Canvas::color_format`].
    fn compositing(world: &Self::World) -> Result<Compositing, Error> {
        let _ = world;
        Err("this program does not divide its data into ranges; use another --split".into())
    }

    /// Sorts all ranges from front to back, as `view` sees them. This is called only if order matters to the operator,
    /// and every node must answer alike. Without it, earlier ranges are in front.
    fn order(&self, world: &Self::World, state: &Self::State, view: &View, ranges: &mut [DataRange]) {
        let _ = (world, state, view, ranges);
    }

    /// The effects that would change the picture of this world. It is asked again after each step. Frames have eye-dome
    /// lighting, and the guard band for it, only while it is among them.
    fn effects(world: &Self::World) -> Effects {
        let _ = world;
        Effects::NONE
    }

    /// Whether the ranges of this world can be composited by depth, and then be given their eye-dome lighting by a further
    /// call of [`Self::draw`], on a canvas that has their colour and their depth.
    #[doc(hidden)]
    fn can_draw_composited(world: &Self::World) -> bool {
        let _ = world;
        false
    }

    /// How much data the renderer holds on the GPU, for the stats.
    fn resident_bytes(&self) -> u64 {
        0
    }

    /// What the node has yet to load. A renderer that holds a [`GraphRenderer`](crate::graph::GraphRenderer) returns that
    /// one's report, so that no frame waits for an item.
    fn load_report(&mut self) -> LoadReport {
        LoadReport::default()
    }
}

/// How a show is drawn. It is the same on every node.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the user asked for full detail.
    pub exact: bool,
    /// Samples per pixel, which pipelines must match.
    pub samples: u32,
    /// Whether [`Self::samples`] may become 4 by the time that renderers are made. It does in the full look if all nodes
    /// have GPUs, unless the user or the split rules it out. At first false.
    pub smooths_edges: bool,
    /// For effects that read neighbouring pixels: every view and every task is this much larger on each side, and
    /// that rim is thrown away. At most 256.
    pub guard_px: u32,
    /// Whether domes and warps mix neighbouring pixels, as they do at first. Not for pictures of masks or ids.
    pub interpolates: bool,
    /// The effects that the show may have. [`Detail::effects`] has those of each frame.
    pub effects: Effects,
    /// Whether the software driver leaves out the effects that are too slow for it.
    pub(crate) spares_software: bool,
    pub(crate) is_split_by_data: bool,
    /// Whether ranges of the data are blended, as the show starts.
    pub(crate) is_translucent: bool,
}

impl Settings {
    pub(crate) fn new(exact: bool, samples: u32) -> Self {
        Self {
            exact,
            samples,
            smooths_edges: false,
            guard_px: 0,
            interpolates: true,
            effects: Effects::NONE,
            spares_software: false,
            is_split_by_data: false,
            is_translucent: false,
        }
    }

    /// The settings that renderers are made with, if any node draws in software or if none does.
    pub(crate) fn for_driver(mut self, is_software: bool) -> Self {
        if self.smooths_edges && !is_software {
            self.samples = 4;
        }
        if self.spares_software && is_software {
            self.effects = affordable_in_software(self.effects);
        }
        self
    }

    /// The format that a renderer's pipelines must write: [`COLOR_FORMAT`], unless the data is split and its operator
    /// takes [`Translucent`](crate::Translucent) pixels. It is not yet known while the application starts.
    pub fn color_format(&self) -> wgpu::TextureFormat {
        if self.is_translucent { TRANSLUCENT_FORMAT } else { COLOR_FORMAT }
    }

    /// The usual test and writing of depth, which is reversed.
    pub fn depth_state(&self) -> wgpu::DepthStencilState {
        wgpu::DepthStencilState {
            format: cyclorama_gpu::DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: wgpu::StencilState::default(),
            bias: wgpu::DepthBiasState::default(),
        }
    }

    /// What pipelines for [`Canvas::pass`] must have.
    pub fn multisample_state(&self) -> wgpu::MultisampleState {
        wgpu::MultisampleState { count: self.samples, ..Default::default() }
    }
}

/// What an application may tell the library as it starts.
#[non_exhaustive]
pub struct Startup {
    /// How the show is drawn, as its options say. The application may change them here.
    pub settings: Settings,
    /// The least and greatest corner of the scene, by which it is placed in the room. At first -1 and 1.
    pub bounds: [DVec3; 2],
    /// The box where the bulk of the scene lies, if a few strays make [`Self::bounds`] much larger. Without a camera
    /// path, the start view frames this box, and the scene turns about its middle. At first `None`, which means the
    /// bounds.
    pub bulk: Option<[DVec3; 2]>,
    /// Where in the room the scene starts. At first on the stage.
    pub placing: Placing,
    /// The seed for random numbers: `--seed`, or else 0 in `render` and a new one in each `view`.
    pub seed: u64,
    /// Whether keys and the mouse steer the scene and the show, as they do at first. If not, all but Escape are the
    /// application's alone.
    pub has_controls: bool,
    /// A bar that tells the user of slow loading.
    pub progress: Progress,
    /// Whether frames are drawn in real time, for people who watch them as they come.
    pub is_live: bool,
    /// All of the first shot but its bounds, its bulk and its placing.
    pub(crate) shot: Shot,
    pub(crate) wall_aspect: f64,
    pub(crate) units: Option<f64>,
    pub(crate) shares: Shares,
    pub(crate) deliveries: Deliveries,
    /// Whether frames should begin before a slow item is loaded.
    pub(crate) opens_at_once: bool,
    /// The show's link to its cluster's hub, if it has a cluster.
    pub(crate) registration: Option<Arc<Registration>>,
    /// The keys that the application has described.
    pub(crate) keys: KeyList,
}

impl Startup {
    /// Makes a file reachable from every node. Each other host is sent it once, and keeps it for later shows. It must
    /// not change while the show runs.
    pub fn share(&mut self, path: impl AsRef<Path>) -> Result<SharedFile, Error> {
        Ok(self.shares.share(path.as_ref(), None)?)
    }

    /// Adds a line to the list of keys that `?` and F1 show, as in `describe_key("X, Y", "Cut the model")`. A key that
    /// is named here is left out of the library's own lines.
    pub fn describe_key(&mut self, keys: &str, action: &str) {
        self.keys.add(keys, action);
    }

    /// Has the show begin with a shot. This sets [`Self::bounds`], [`Self::bulk`] and [`Self::placing`] too.
    pub fn begin_with(&mut self, shot: Shot) {
        self.bounds = shot.bounds;
        self.bulk = shot.bulk;
        self.placing = shot.placing;
        self.shot = shot;
    }

    /// The width over the height of the wall that things can be [fixed to](crate::graph::Anchor::Wall).
    pub fn wall_aspect(&self) -> f64 {
        self.wall_aspect
    }

    /// The metres in one unit of the scene, if `--units` gives them.
    pub fn units(&self) -> Option<f64> {
        self.units
    }
}

/// What an update may depend on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The frame's number, from 0.
    pub number: u64,
    /// The time since the first frame. In `view`, it counts to when this frame is expected on the screens. In `render`,
    /// it is the frame's number over 60.
    pub seconds: f64,
    /// Where the scene is: on the camera path or else on the site's front wall, and then as the user has moved it.
    pub room_from_scene: DAffine3,
    /// What users have done in any window since the last frame.
    pub inputs: &'a [Input],
    /// Where each viewer's head is in the room: as its tracker last said, or at rest. X is right and -Z ahead.
    pub room_from_heads: &'a [DAffine3],
    /// The site's wand, once its tracker has reported.
    pub wand: Option<Wand>,
    /// A seed for random numbers. It differs from frame to frame, and follows from [`Startup::seed`].
    pub seed: u64,
    /// Whether a user has moved the scene since the last frame, by any means.
    pub is_steered: bool,
    pub(crate) anchors: Anchors,
    pub(crate) site: &'a Site,
    /// The metres in one unit of the scene, if it has its true size.
    pub(crate) scene_units: Option<f64>,
    pub(crate) shares: &'a RefCell<Shares>,
    pub(crate) deliveries: &'a RefCell<Deliveries>,
    pub(crate) directions: &'a RefCell<Directions>,
    /// Whether people watch the frames as they come.
    pub(crate) is_live: bool,
    pub(crate) is_split_by_data: bool,
}

impl Frame<'_> {
    /// Makes the next frame the first of another shot. The user's moves are undone, and a camera path begins again.
    ///
    /// This frame's picture then fades out over the first `fade_seconds` of that shot. At 0 it is gone at once.
    pub fn cut_to(&self, shot: Shot, fade_seconds: f64) {
        self.directions.borrow_mut().cut = Some(Cut { shot, fade_seconds });
    }

    /// Stops the shot's [motion](Shot::motion) where it is, or lets it go on.
    pub fn pause_motion(&self, is_paused: bool) {
        self.directions.borrow_mut().is_motion_paused = is_paused;
    }

    /// Shows a few words on the operator's display for a moment, in place of any earlier notice. Only a window shows
    /// them, so they are in no picture that is saved.
    pub fn notify(&self, text: impl Into<String>) {
        self.directions.borrow().notifier.notify(text);
    }

    /// Puts the viewer's feet at a point of the room, from the next frame on. In orbit, the point becomes the centre of
    /// turning instead.
    pub fn teleport(&self, room_point: DVec3) {
        let destination = self.room_from_scene.inverse().transform_point3(room_point);
        self.directions.borrow_mut().navigation.destination = Some(destination).filter(|point| point.is_finite());
    }

    /// The ray from the eye through a point of a display, in the room. `None` where the display shows nothing.
    pub fn ray_through(&self, place: Place) -> Option<Ray> {
        let line = self.site.sight_line(place.display, place.at.as_dvec2(), self.room_from_heads)?;
        Some(Ray { origin: line.eye, direction: line.direction })
    }

    /// Adds a line to the list of keys for this frame alone, as [`Startup::describe_key`] does for all. It is for keys that
    /// work only at times, and does nothing while the list is hidden.
    pub fn describe_key(&self, keys: &str, action: &str) {
        if let Some(list) = &mut self.directions.borrow_mut().keys {
            list.add(keys, action);
        }
    }

    /// Whether the displays are blacked out.
    pub fn blackout(&self) -> bool {
        self.directions.borrow().blackout
    }

    /// Begins or ends a blackout with this frame.
    pub fn set_blackout(&self, blackout: bool) {
        self.directions.borrow_mut().blackout = blackout;
    }

    /// The width over the height of the wall that things can be [fixed to](crate::graph::Anchor::Wall).
    pub fn wall_aspect(&self) -> f64 {
        self.anchors.wall_aspect
    }
}

/// What an update can ask of the show, and learn from it.
#[derive(Debug, Default)]
pub(crate) struct Directions {
    pub cut: Option<Cut>,
    pub is_motion_paused: bool,
    pub blackout: bool,
    /// Who wants the pictures of this frame.
    pub screenshot: Option<ScreenshotSender>,
    /// The camera in this frame.
    pub camera: Option<CameraInfo>,
    pub navigation: CameraLink,
    pub notifier: Notifier,
    /// The keys that the update has described. It is `None` while the list of keys is hidden.
    pub keys: Option<KeyList>,
}

#[derive(Debug)]
pub(crate) struct Cut {
    pub shot: Shot,
    pub fade_seconds: f64,
}

/// Where the work of one view lies.
#[non_exhaustive]
pub struct Estimate {
    /// The view whose work is estimated.
    pub view: View,
    /// What the level of detail will be chosen from.
    pub detail: Detail,
    pub(crate) loads: Loads,
}

impl Estimate {
    /// Adds an object by the least and greatest corner of its box in the room.
    pub fn add(&mut self, [min, max]: [Vec3; 2], triangles: u32, surface: Surface) {
        if let Some(corners) = self.view.project_box(min, max) {
            self.add_projected(corners, triangles, surface);
        }
    }

    /// Adds an object by its least and greatest pixel coordinates, which may lie outside the view.
    pub fn add_projected(&mut self, corners: [Vec2; 2], triangles: u32, surface: Surface) {
        self.loads.add(self.view.size, corners, triangles as f32, surface);
    }

    /// The loads that `fill` adds for a view.
    pub(crate) fn of(view: View, detail: Detail, fill: impl FnOnce(&mut Self)) -> Loads {
        let mut estimate = Self { view, detail, loads: Loads::default() };
        fill(&mut estimate);
        estimate.loads
    }
}
