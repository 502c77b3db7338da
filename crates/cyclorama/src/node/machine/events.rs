//! What goes into the node's state machine, and what comes out. `P` stands for some pixels, which the machine passes on
//! and never looks at.

use std::ops::Range;
use std::time::Duration;

use cyclorama_cluster::{Incarnation, PieceId};
use cyclorama_plan::{NodeId, StepId, Task, TileId, ViewId};
use cyclorama_site::PixelRect;
use serde_bytes::ByteBuf;

use crate::delivery::LoadReport;
use crate::protocol::{Activity, FrameState, FromNode, Hardware, SharedBytes, Show, Shown, Snapshot, ToNode};

/// One run through the schedule of a tile. A tile has a second run if its destination must recover it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct RunId {
    pub frame: u64,
    /// Its place among the node's runs in that frame.
    pub index: usize,
}

/// A step of a run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct StepRef {
    pub run: RunId,
    pub step: StepId,
}

/// What the machine must know of the application's operator for compositing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct OperatorTraits {
    pub order_matters: bool,
    pub is_associative: bool,
}

/// How the world and its renderer stand after a frame's state.
#[derive(Default)]
pub(crate) struct Applied {
    pub state_hash: String,
    pub resident_bytes: u64,
    pub is_in_step: bool,
    pub operator: OperatorTraits,
    pub loading: LoadReport,
}

/// Something that has happened. The time that comes with an event is when its work ended.
pub(crate) enum Event<P> {
    Message(ToNode),
    /// A peer's piece has arrived. It has no pixels if the peer lacked one of its inputs.
    Piece {
        id: PieceId,
        pixels: Option<P>,
        bytes: u64,
        took: Duration,
    },
    PeerLost(Incarnation),

    // Each of the rest answers an action.
    Loaded(Hardware),
    Applied(Applied),
    Estimated {
        frame: u64,
        view: ViewId,
        loads: ByteBuf,
        took: Duration,
    },
    Sorted {
        frame: u64,
        tile: TileId,
        order: Vec<usize>,
    },
    Drawn {
        run: RunId,
        task: usize,
        cost: DrawCost,
    },
    ReadBack {
        step: StepRef,
        /// The pixels for each of the band's outlets.
        pixels: Vec<P>,
        raw_bytes: u64,
        /// The GPU's time.
        copy: Duration,
        /// The processor's time.
        pack: Duration,
    },
    Composited {
        step: StepRef,
        /// The pixels for each of the step's outlets.
        pixels: Vec<P>,
        took: Duration,
    },
    Sent {
        frame: u64,
        bytes: u64,
    },
    Uploaded {
        step: StepRef,
        took: Duration,
    },
    Composed {
        frame: u64,
        took: Duration,
    },
    ThumbnailMade,
    /// The windows have been given that frame.
    Presented(u64),
    /// That frame is on the screens. This follows [`Self::Presented`], on a node with windows.
    Shown {
        frame: u64,
        shown: Vec<Shown>,
    },
    Retired(u64),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct DrawCost {
    pub triangles: u64,
    pub resident_bytes: u64,
    /// The processor's time for culling, recording and encoding.
    pub record: Duration,
    /// The GPU's time for drawing.
    pub draw: Duration,
    /// The GPU's time for packing colour and depth together, after it has drawn.
    pub pack: Duration,
}

/// Something for the driver to do. It must do jobs in the order in which they come, and so too the other actions.
pub(crate) enum Action<P> {
    /// Open the GPU and make the renderer. [`Event::Loaded`] answers.
    Load(Box<Show>, Snapshot),
    Work(Job<P>),
    /// Offer a peer a piece, or tell it that the piece is lost. [`Event::Sent`] answers.
    Send {
        to: Incarnation,
        id: PieceId,
        pixels: Option<P>,
    },
    /// Give the windows the frame, before any later job is begun. [`Event::Presented`] answers, before any such job.
    Present(u64),
    /// The pieces of that frame need not be kept or fetched any longer.
    FreePieces(u64),
    /// Send the coordinator a message.
    SendUp(FromNode),
}

/// Work for the renderer.
pub(crate) enum Job<P> {
    Reconfigure(Box<Show>),
    /// Apply a state to the world, for a frame that this node does not draw.
    Step(SharedBytes),
    /// Take in a frame's state. [`Event::Applied`] answers.
    Apply(FrameState),
    /// Replace the world with the one that this frame should have made. [`Event::Applied`] answers.
    Restore(u64, Snapshot),
    /// [`Event::Estimated`] answers.
    Estimate {
        frame: u64,
        view: ViewId,
    },
    /// Sort a tile's tasks from front to back. [`Event::Sorted`] answers.
    Sort {
        frame: u64,
        tile: TileId,
        tasks: Vec<Task>,
    },
    /// [`Event::Drawn`] answers, and then [`Event::ReadBack`] for each band.
    Draw(Draw),
    /// Submit the drawing that was held.
    SubmitHeld,
    /// [`Event::Composited`] answers.
    Composite(Composite<P>),
    /// Put finished pixels into a view. [`Event::Uploaded`] answers.
    Upload {
        step: StepRef,
        pixels: P,
        view: ViewId,
        region: Region,
    },
    /// Make a display's picture from its views, with these regions tinted. [`Event::Composed`] answers.
    Compose {
        frame: u64,
        display: usize,
        tints: Vec<Tint>,
    },
    /// [`Event::ThumbnailMade`] answers.
    Thumbnail {
        frame: u64,
        display: usize,
    },
    /// Free a frame that was released, and write its pictures if those are wanted. [`Event::Retired`] answers.
    Retire(u64),
}

/// One task to draw.
pub(crate) struct Draw {
    pub run: RunId,
    /// The tile's tasks.
    pub tasks: Vec<Task>,
    /// The place among those of the one to draw.
    pub task: usize,
    /// The bands to read back. Without any, the task is drawn straight into its view. A sort-first task is drawn one
    /// band at a time.
    pub bands: Vec<Band>,
    /// Whether it is only recorded, until [`Job::SubmitHeld`].
    pub is_held: bool,
    /// Whether every node of the frame can take pieces that shaders have made.
    pub allows_shaders: bool,
}

/// Some rows of a task's picture, and the steps that take them.
pub(crate) struct Band {
    pub step: StepId,
    pub region: Region,
    pub outlets: Vec<Outlet>,
}

/// One step that combines layers.
pub(crate) struct Composite<P> {
    pub step: StepRef,
    pub node: NodeId,
    /// From front to back, and each as its strips.
    pub layers: Vec<Vec<P>>,
    pub region: Region,
    pub is_last_round: bool,
    pub outlets: Vec<Outlet>,
    /// See [`Draw::allows_shaders`].
    pub allows_shaders: bool,
}

/// The part of a step's result that another step takes.
pub(crate) struct Outlet {
    pub region: Region,
    pub route: Route,
}

/// The way from one step to another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// Both steps are this node's.
    Here,
    /// Through memory that the nodes of a host share.
    Ring,
    /// Through a socket.
    Link,
}

/// Some rows of a tile.
#[derive(Debug, Clone)]
pub(crate) struct Region {
    /// The whole tile, in its view.
    pub tile: PixelRect,
    /// Counted from the top of the tile.
    pub rows: Range<u32>,
}

impl Region {
    /// Where the rows lie in the view.
    pub fn rect(&self) -> PixelRect {
        PixelRect { y: self.tile.y + self.rows.start, height: self.rows.end - self.rows.start, ..self.tile }
    }

    /// The numbers of their pixels within the tile.
    pub fn span(&self) -> Range<u32> {
        self.rows.start * self.tile.width..self.rows.end * self.tile.width
    }
}

/// A region of a view that is to have the colour of the node that drew it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tint {
    pub view: ViewId,
    pub rect: PixelRect,
    pub node: NodeId,
}

impl<P> Job<P> {
    /// What a node is doing while it does this, and for which frame.
    pub fn activity(&self) -> Option<(Activity, u64)> {
        Some(match self {
            Self::Reconfigure(_) | Self::Step(_) | Self::SubmitHeld => return None,
            Self::Apply(state) => (Activity::Stepping, state.frame),
            Self::Restore(frame, _) => (Activity::Restoring, *frame),
            Self::Estimate { frame, .. } => (Activity::Estimating, *frame),
            Self::Sort { frame, .. } => (Activity::Drawing, *frame),
            Self::Draw(draw) => (Activity::Drawing, draw.run.frame),
            Self::Composite(composite) => (Activity::Compositing, composite.step.run.frame),
            Self::Retire(frame) => (Activity::Writing, *frame),
            Self::Upload { step, .. } => (Activity::Composing, step.run.frame),
            Self::Compose { frame, .. } | Self::Thumbnail { frame, .. } => (Activity::Composing, *frame),
        })
    }
}
