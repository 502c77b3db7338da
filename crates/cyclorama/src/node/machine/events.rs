//! What goes into the node's state machine, and what comes out. `P` stands for some pixels, which the machine passes on
//! and never looks at.

use std::ops::Range;
use std::time::Duration;

use cyclorama_cluster::{Incarnation, PieceId};
use cyclorama_plan::{NodeId, StepId, Task, TileId, ViewId};
use cyclorama_site::PixelRect;
use serde_bytes::ByteBuf;

use crate::protocol::{Activity, FrameState, FromNode, Hardware, SharedBytes, Show, Snapshot, ToNode};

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
    Loaded(Hardware, OperatorTraits),
    Applied {
        state_hash: String,
        resident_bytes: u64,
        is_in_step: bool,
    },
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
        pixels: P,
        took: Duration,
    },
    Packed {
        step: StepRef,
        pixels: P,
        raw_bytes: u64,
        took: Duration,
    },
    Composited {
        step: StepRef,
        pixels: P,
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
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct DrawCost {
    pub triangles: u64,
    pub resident_bytes: u64,
    /// The processor's time for culling and recording.
    pub record: Duration,
    /// The GPU's time for drawing.
    pub draw: Duration,
    /// The GPU's time for packing colour and depth together, after it has drawn.
    pub pack: Duration,
}

/// Something for the driver to do. It must begin actions in the order in which they come.
pub(crate) enum Action<P> {
    /// Open the GPU and make the renderer. [`Event::Loaded`] answers.
    Load(Box<Show>, Snapshot),
    Work(Job<P>),
    /// Offer a peer a piece, or tell it that the piece is lost. [`Event::Sent`] answers.
    Send {
        to: Incarnation,
        id: PieceId,
        pixels: Option<P>,
        crop: Option<Region>,
    },
    /// Show the frame, and free its pictures.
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
    /// Make a piece of what was read back. [`Event::Packed`] answers.
    Pack {
        step: StepRef,
        pixels: P,
        task: Task,
    },
    /// Combine layers, which are given from front to back and each as its strips. [`Event::Composited`] answers.
    Composite {
        step: StepRef,
        layers: Vec<Vec<P>>,
        region: Region,
        is_last_round: bool,
    },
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
}

/// One task to draw.
pub(crate) struct Draw {
    pub run: RunId,
    /// The tile's tasks.
    pub tasks: Vec<Task>,
    /// The place among those of the one to draw.
    pub task: usize,
    /// The bands to read back. Without any, the task is drawn straight into its view.
    pub bands: Vec<(StepId, Region)>,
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
            Self::Reconfigure(_) | Self::Step(_) => return None,
            Self::Apply(state) => (Activity::Stepping, state.frame),
            Self::Restore(frame, _) => (Activity::Restoring, *frame),
            Self::Estimate { frame, .. } => (Activity::Estimating, *frame),
            Self::Sort { frame, .. } => (Activity::Drawing, *frame),
            Self::Draw(draw) => (Activity::Drawing, draw.run.frame),
            Self::Pack { step, .. } | Self::Composite { step, .. } => (Activity::Compositing, step.run.frame),
            Self::Upload { step, .. } => (Activity::Composing, step.run.frame),
            Self::Compose { frame, .. } | Self::Thumbnail { frame, .. } => (Activity::Composing, *frame),
        })
    }
}
