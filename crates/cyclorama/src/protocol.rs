//! What the coordinator and its nodes say to each other. They are always the same program.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use cyclorama_plan::{Factors, Measured, Phase, Plan, Quality, Span};
use cyclorama_site::Site;
use glam::{DAffine3, UVec2};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::corrections::Corrections;
use crate::outputs::save_frame;
use crate::pattern::Pattern;
use crate::{Error, Input, Settings};

/// To every node.
#[derive(Serialize, Deserialize)]
pub(crate) enum Down {
    /// The first message, with a snapshot of the world.
    Join(Box<Show>, ByteBuf),
    /// At a reload.
    Show(Box<Show>),
    /// To a node that has diverged: the world as it is after that frame's step.
    World(ByteBuf),
    /// To a node that is on its way in: the state of a frame that changed the world.
    Step(ByteBuf),
    State(Cue),
    Plan(u64, Plan),
    Release(u64),
    /// That node is gone, and its pieces will not come.
    Lost(usize),
    /// That node takes part from the next frame on.
    Admitted(usize),
}

/// From a node.
#[derive(Serialize, Deserialize)]
pub(crate) enum Up {
    Opened(Hardware),
    Estimate {
        frame: u64,
        view: usize,
        loads: ByteBuf,
    },
    /// Whether its world has the digest of that frame's cue.
    InStep(u64, bool),
    Ready(u64, Report),
    Presented {
        frame: u64,
        released_ms: f64,
    },
    /// For `--out`, from a node that does not share the coordinator's files.
    Picture {
        frame: u64,
        display: usize,
        png: ByteBuf,
    },
    Thumbnail {
        display: usize,
        jpeg: ByteBuf,
    },
    Input(Input),
    Quit,
    /// It cannot go on, for this reason.
    Failed(String),
    /// It missed the progress deadline while doing this.
    Stuck(String),
}

/// What a node is told first, and again at each reload.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Show {
    /// The name of its type, for a program that has several.
    pub renderer: String,
    pub site: Site,
    pub corrections: Corrections,
    pub settings: Settings,
    pub has_windows: bool,
    pub out: Option<OsString>,
    pub shares_memory: bool,
    pub deadline: Duration,
    pub began: SystemTime,
}

impl Show {
    /// Writes a display's picture where `--out` says.
    pub fn save(&self, frame: u64, display: usize, png: &[u8]) -> Result<(), Error> {
        save_frame(Path::new(self.out.as_deref().unwrap_or_default()), &self.site.displays[display].name, frame, png)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hardware {
    pub name: String,
    pub is_software: bool,
    pub factors: Factors,
}

/// The replicated state of one frame.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cue {
    pub frame: u64,
    /// The application's.
    pub state: ByteBuf,
    /// Whether the state changes the world.
    pub steps: bool,
    /// Of the coordinator's world after this frame's step, if nodes are to compare theirs.
    pub digest: Option<u64>,
    pub quality: Quality,
    pub tint: bool,
    pub pattern: Option<Pattern>,
    /// Whether owners send small pictures of their displays.
    pub has_thumbnails: bool,
    /// Where each viewer's head is in the room.
    pub heads: Vec<DAffine3>,
    /// Views, and the nodes that are to estimate them. Empty if the planner needs no estimates.
    pub estimators: Vec<(usize, usize)>,
}

/// The size at which a viewport's view is drawn.
pub(crate) fn drawn_size(viewport: UVec2, quality: Quality) -> UVec2 {
    (viewport.as_vec2() * quality.resolution).round().as_uvec2().max(UVec2::ONE)
}

/// What a node did in one frame.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub state_hash: String,
    pub triangles: u64,
    pub stall_ms: f64,
    pub latency_ms: f64,
    pub resident_bytes: u64,
    /// Sent while compositing ranges of the data.
    pub layer_bytes: u64,
    /// Its tasks by their place in the plan, without the receiver's part.
    pub drawn: Vec<(usize, Measured)>,
    /// The pieces that it used, with their times for transfer and for receiving.
    pub received: Vec<(usize, f64, f64)>,
    pub spans: Vec<Span>,
    pub ready_ms: f64,
}

impl Report {
    /// Corrects its times for its host's clock.
    pub fn shift(&mut self, by_ms: f64) {
        self.ready_ms += by_ms;
        self.spans.iter_mut().for_each(|span| span.1 += by_ms);
    }

    /// Counts a readback, by the GPU's time for its copy and by its time until it was packed. Drawing waits for the
    /// first of these, or when acquisition blocks, for the second.
    pub fn acquired(&mut self, show: &Show, copy_ms: f64, packed_ms: f64, latency_ms: Option<f64>) {
        self.stall_ms += if show.settings.is_blocking { packed_ms } else { copy_ms };
        self.latency_ms = self.latency_ms.max(latency_ms.unwrap_or(0.0));
    }

    pub fn bytes_sent(&self) -> u64 {
        self.drawn.iter().map(|task| task.1.bytes).sum::<u64>() + self.layer_bytes
    }

    pub fn total_ms(&self, counts: impl Fn(Phase) -> bool) -> f64 {
        self.spans.iter().filter(|span| counts(span.0)).fold(0.0, |sum, span| sum + span.2)
    }
}

/// Milliseconds since the show began. Processes agree on them as well as their system clocks did at the start.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    origin: Instant,
    origin_ms: f64,
}

impl Clock {
    pub fn new(show: &Show) -> Self {
        Self { origin: Instant::now(), origin_ms: ms(show.began.elapsed().unwrap_or_default()) }
    }

    pub fn at(&self, instant: Instant) -> f64 {
        self.origin_ms + ms(instant - self.origin)
    }

    pub fn now(&self) -> f64 {
        self.at(Instant::now())
    }
}

pub(crate) fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
