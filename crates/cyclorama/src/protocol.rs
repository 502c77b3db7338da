//! What the coordinator and its nodes say to each other. They are always the same program.

use std::ffi::OsString;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cyclorama_cluster::Incarnation;
use cyclorama_plan::{Factors, NodeId, PieceCosts, Plan, Quality, Split, ViewId};
use cyclorama_site::{Effects, Site, Stereo};
use glam::{DAffine3, UVec2};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use crate::application::Settings;
use crate::corrections::Corrections;
use crate::delivery::chunks::{Chunk, ChunkId};
use crate::input::Input;
use crate::notices::Panels;
use crate::pattern::Pattern;
use crate::report::Report;
use crate::subframes::Subframes;

/// A message from the coordinator to a node.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ToNode {
    /// The first message.
    Join(Box<Show>, Snapshot),
    /// The show has changed in a reload.
    Reconfigure(Box<Show>),
    /// To a node that is desynced: the world as it is after the step of that frame.
    Restore(Snapshot),
    /// To a node that is joining: the state of a frame that has changed the world.
    Step(SharedBytes),
    State(FrameState),
    /// The frame's plan, or `None` if it is the same as the last frame's.
    Plan(u64, Option<Assignment>),
    /// Every node is ready, so the frame is to be presented.
    Release(u64),
    /// The answer to [`FromNode::WantsChunk`].
    Chunk(Chunk),
}

impl ToNode {
    /// The step of a frame that this message is, by its name in profiles, and that frame.
    pub fn step_of_frame(&self) -> Option<(&'static str, u64)> {
        match self {
            Self::State(state) => Some(("state", state.frame)),
            Self::Plan(frame, _) => Some(("plan", *frame)),
            Self::Release(frame) => Some(("release", *frame)),
            Self::Join(..) | Self::Reconfigure(_) | Self::Restore(_) | Self::Step(_) | Self::Chunk(_) => None,
        }
    }
}

/// A message from a node to the coordinator.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum FromNode {
    /// It has opened its GPU and loaded the world.
    Loaded(Hardware),
    /// It has kept windows from another show, and they do not fit this one.
    NeedsRestart,
    Estimate {
        frame: u64,
        view: ViewId,
        loads: ByteBuf,
    },
    /// It has compared its world with the digest in the frame's state.
    Checked {
        frame: u64,
        is_in_step: bool,
    },
    Ready(u64, Report),
    /// The frame is on its screens, and its pictures are written.
    Presented(u64, Presentation),
    /// It has been doing one thing for this long. This is repeated until it is done.
    Busy {
        frame: u64,
        activity: Activity,
        elapsed: Duration,
    },
    /// It needs a chunk that its host does not have.
    WantsChunk(ChunkId),
    /// It goes on, but people should know of this.
    Warning(String),
    /// It cannot go on, for this reason.
    Failed(String),
    /// Something that has no bearing on the frames.
    Auxiliary(Auxiliary),
}

/// What became of a frame on one node after its release. Times are on the node's clock.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Presentation {
    pub release_received_ms: f64,
    /// When the last of its windows had been given the frame.
    pub presented_ms: f64,
    /// A window that is hidden, or has no refresh to wait for, is left out.
    pub shown: Vec<Shown>,
}

impl Presentation {
    /// Corrects its times for its host's clock.
    pub fn shifted(mut self, by_ms: f64) -> Self {
        self.release_received_ms += by_ms;
        self.presented_ms += by_ms;
        for shown in &mut self.shown {
            shown.at_ms += by_ms;
        }
        self
    }
}

/// When a frame reached a display's screen.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub at_ms: f64,
    /// The time between two refreshes of its monitor.
    pub refresh_ms: f64,
}

/// What a node sends beside its part in the frames.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Auxiliary {
    /// A picture for `--out`, from a node that does not share the coordinator's files.
    Picture {
        frame: u64,
        display: usize,
        png: ByteBuf,
    },
    Thumbnail {
        display: usize,
        jpeg: ByteBuf,
    },
    /// A display's [pixels](crate::screenshot::DisplayPicture::pixels), if the frame's state has asked for them.
    Screenshot {
        frame: u64,
        display: usize,
        pixels: ByteBuf,
    },
    Input(Input),
    /// A key or a button was pressed in that display's window.
    Pressed {
        display: usize,
    },
    WindowClosed,
}

/// What a node can be stuck in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Activity {
    Stepping,
    Restoring,
    Estimating,
    Drawing,
    WaitingForGpu,
    Compositing,
    Composing,
    Presenting,
    Writing,
}

impl Activity {
    /// Whether it may take long on a healthy node, however quick its frames are.
    pub fn may_be_slow(self) -> bool {
        matches!(self, Self::Stepping | Self::Restoring)
    }

    /// What has probably hung when it never ends.
    pub fn suspect(self) -> &'static str {
        match self {
            Self::Writing => "disk",
            _ => "GPU or driver",
        }
    }
}

/// The words are followed by "frame" and its number.
impl fmt::Display for Activity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Stepping => "taking the step of",
            Self::Restoring => "restoring the world of",
            Self::Estimating => "estimating",
            Self::Drawing => "drawing",
            Self::WaitingForGpu => "waiting for its GPU to finish",
            Self::Compositing => "compositing",
            Self::Composing => "composing",
            Self::Presenting => "showing",
            Self::Writing => "writing",
        })
    }
}

/// What a node is told first, and again at each reload.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Show {
    /// The name of the renderer's type, for a program that has several.
    pub renderer: String,
    pub site: Site,
    pub corrections: Corrections,
    pub settings: Settings,
    pub split: Split,
    /// Whether a node gives its GPU nothing more until a picture is read back and packed.
    pub blocks_on_readback: bool,
    /// Whether this is `view`, which people watch.
    pub has_windows: bool,
    /// The folder of `--out`, if owners make the pictures for it.
    pub out: Option<OsString>,
    /// Whether owners send the pixels of every frame, from which the coordinator makes the files of `--out`.
    pub sends_pixels: bool,
    pub subframes: Subframes,
    /// Whether the nodes of a host leave pieces for each other in shared memory.
    pub shares_memory: bool,
    pub deadline: Duration,
    /// The least time after which a live wall goes on without a node that makes no progress.
    pub stall_timeout: Duration,
    pub began: SystemTime,
}

impl Show {
    /// The indices of a node's displays.
    pub fn displays_of(&self, node: NodeId) -> impl Iterator<Item = usize> + '_ {
        (0..self.site.displays.len()).filter(move |&display| self.site.displays[display].node == node.0)
    }

    /// Whether every display's picture of every frame is needed for `--out`.
    pub fn keeps_pictures(&self) -> bool {
        self.out.is_some() || self.sends_pixels
    }

    pub fn owns_displays(&self, node: NodeId) -> bool {
        self.displays_of(node).next().is_some()
    }

    /// Whether any pieces may have to go through sockets.
    pub fn has_links(&self) -> bool {
        !self.shares_memory || self.site.nodes.iter().any(|node| node.host != self.site.nodes[0].host)
    }

    /// Whether a node's process can go from this show to `next` with the GPU and the windows that it has.
    pub fn keeps_process(&self, next: &Self, node: NodeId) -> bool {
        let [old, new] = [self, next].map(|show| {
            // A window knows its display by its place in the site, and has its name for a title.
            let window = |index: usize| {
                let display = &show.site.displays[index];
                let swapchain = (show.site.vsync, show.site.present_barrier, display.stereo == Stereo::QuadBuffer);
                (index, &display.name, display.size, &display.window, swapchain)
            };
            let windows: Vec<_> = show.displays_of(node).filter(|_| show.has_windows).map(window).collect();
            (show.site.nodes.get(node.0), windows)
        });
        old == new
    }
}

/// A node's GPU.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Hardware {
    pub name: String,
    /// The driver's name and version. GPUs are alike if their names and drivers are.
    pub driver: String,
    pub is_software: bool,
    pub factors: Factors,
    pub piece_costs: PieceCosts,
    /// The rate at which bytes have come from another host, in Gbit/s, if the node has a peer on one.
    pub network_gbit: Option<f64>,
}

/// The replicated state of one frame.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FrameState {
    pub frame: u64,
    /// The application's state.
    pub state: SharedBytes,
    /// Whether the state changes the world.
    pub steps: bool,
    /// The digest of the coordinator's world after this frame's step, if nodes are to compare theirs.
    pub digest: Option<u64>,
    pub quality: Quality,
    /// The effects that the user wants, that would change the scene, and that the split can have.
    #[serde(skip)]
    pub useful_effects: Effects,
    /// The effects that it is drawn with.
    pub effects: Effects,
    /// Whether renderers have the [settings](Settings::for_driver) of the software driver.
    pub is_for_software: bool,
    /// In a split by data, the plan's views are this much larger on each side. Their owners then get the depth too, apply
    /// the effects that read neighbouring pixels, and crop the views.
    pub planned_guard_px: u32,
    pub tint: bool,
    pub pattern: Option<Pattern>,
    pub fade: Fade,
    /// Whether owners send small pictures of their displays.
    pub has_thumbnails: bool,
    /// Whether owners send the whole pictures of their displays.
    pub has_screenshot: bool,
    /// What the operator's display shows over the scene from now on, if that has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub panels: Option<Box<Panels>>,
    /// Where each viewer's head is in the room.
    pub heads: Vec<DAffine3>,
    /// Who estimates which view. The list is empty if the planner needs no estimates.
    pub estimators: Vec<Estimator>,
    /// The nodes that hold the frames of all films, if there are any films. No other node draws for others.
    #[serde(skip)]
    pub film_holders: Option<Vec<NodeId>>,
}

impl FrameState {
    pub fn shows_same_as(&self, last: &Self) -> bool {
        !self.steps && *self.state == *last.state && self.heads == last.heads && self.quality == last.quality
    }
}

/// A frame's part in a fade.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Fade {
    /// The share that the pictures which were last kept have in this frame's light, from 0 to 1.
    pub kept_share: f32,
    /// Whether owners keep this frame's pictures, because a fade begins with the next.
    pub keeps_views: bool,
}

/// A node that is to estimate a view.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Estimator {
    pub view: ViewId,
    pub node: NodeId,
}

/// A plan, and who its nodes are.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub plan: Plan,
    /// Each node's incarnation. A node without one takes no part.
    pub members: Vec<Option<Incarnation>>,
    /// Whether any of them draws in software, so that all must pack and composite on their processors.
    pub has_software_node: bool,
    /// Whether this is for a newcomer that only loads its range of the data, and so has too little for a picture.
    pub only_loads: bool,
}

/// The world as it once was, and the states that have changed it since.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub checkpoint: SharedBytes,
    pub steps: Vec<SharedBytes>,
}

/// Bytes that are cloned without being copied.
#[derive(Clone, Default)]
pub(crate) struct SharedBytes(Arc<ByteBuf>);

impl From<ByteBuf> for SharedBytes {
    fn from(bytes: ByteBuf) -> Self {
        Self(Arc::new(bytes))
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for SharedBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for SharedBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ByteBuf::deserialize(deserializer).map(Self::from)
    }
}

/// The size at which a viewport's view is drawn.
pub(crate) fn drawn_size(viewport: UVec2, quality: Quality) -> UVec2 {
    (viewport.as_vec2() * quality.resolution).round().as_uvec2().max(UVec2::ONE)
}
