//! What the planner returns, and what it is told afterwards.

use std::ops::Range;

use cyclorama_site::PixelRect;
use serde::{Deserialize, Serialize};

use crate::cost::Terms;
use crate::ids::{NodeId, TaskId, TileId, ViewId};

/// A part of the data, which runs from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Interval(pub f64, pub f64);

impl Interval {
    /// All of the data.
    pub const WHOLE: Self = Self(0.0, 1.0);
}

/// What one node draws: a range of the data, in a rectangle of a view, for a destination. Every split is made of these.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// The view that it is a part of.
    pub view: ViewId,
    /// The part of the view, which is never empty.
    pub rect: PixelRect,
    /// The data that is drawn.
    pub range: Interval,
    /// The node that draws it.
    pub node: NodeId,
    /// The node that shows it.
    pub destination: NodeId,
    /// Whether its piece is compressed for the way.
    pub compress: bool,
    /// In how many bands a sort-first task is drawn, so that each can leave while the next is drawn. At least one.
    pub bands: u32,
    /// What was expected of it, for learning from its timing.
    #[serde(skip)]
    pub(crate) terms: Option<Terms>,
}

impl Task {
    /// Whether its pixels go to another node.
    pub fn travels(&self) -> bool {
        self.node != self.destination
    }

    /// The rows of each band, counted from the top of the task. No band is empty.
    pub(crate) fn band_rows(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let height = u64::from(self.rect.height);
        let count = u64::from(self.bands).min(height).max(1);
        let edge = move |band: u64| (height * band / count) as u32;
        (0..count).map(move |band| edge(band)..edge(band + 1))
    }

    /// Whether the same node draws the same thing for the same destination.
    pub(crate) fn is_same_work(&self, other: &Self) -> bool {
        *self == Self { compress: self.compress, terms: self.terms, ..*other }
    }
}

/// The tasks that draw one rectangle of one view. Their ranges follow each other from 0 to 1, so a sort-first tile has
/// one task.
#[derive(Debug, Clone, Copy)]
pub struct Tile<'a> {
    /// Its place among the plan's tiles.
    pub id: TileId,
    /// The id of the first of `tasks`.
    pub first_task: TaskId,
    /// One task or more, which differ only in their ranges and nodes.
    pub tasks: &'a [Task],
}

/// How nodes exchange their layers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exchange {
    /// Direct send while that takes few messages, and else radix-k.
    #[default]
    Auto,
    /// In one round, straight to the nodes that finish each strip.
    Direct,
    /// In rounds, within groups of at most this many nodes. Two is binary swap.
    Radix(usize),
}

/// How the tiles of a sort-last frame are composited.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SortLast {
    /// How layers are exchanged.
    pub exchange: Exchange,
    /// The most bands in which a task's picture is read back.
    pub max_bands: u32,
}

/// What the `auto` balancer's model said of a frame.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Forecast {
    /// The work of the busiest owner without help, by the factors alone.
    pub work: f64,
    /// How many times as fast the best plan should be.
    pub gain: f64,
    /// The time from the plan until every display's picture is made.
    pub latency_ms: f64,
}

/// The work of one frame.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// They cover every pixel of every shown view with all of the data, once. They are sorted by view, rectangle and
    /// range.
    pub tasks: Vec<Task>,
    /// Set if tasks give layers that must be composited, and not finished pixels.
    pub sort_last: Option<SortLast>,
    #[serde(skip)]
    pub(crate) forecast: Option<Forecast>,
}

impl Plan {
    /// The tasks, grouped by the rectangle that they draw.
    pub fn tiles(&self) -> impl Iterator<Item = Tile<'_>> {
        let mut next_task = 0;
        let groups = self.tasks.chunk_by(|a, b| a.view == b.view && a.rect == b.rect);
        groups.enumerate().map(move |(index, tasks)| {
            let first_task = TaskId(next_task);
            next_task += tasks.len();
            Tile { id: TileId(index), first_task, tasks }
        })
    }

    /// The range that a node draws, if the data is split.
    pub fn range_of(&self, node: NodeId) -> Option<Interval> {
        self.sort_last?;
        self.tasks.iter().find(|task| task.node == node).map(|task| task.range)
    }

    /// Whether nodes would do exactly the same for both plans.
    pub fn is_same_for_nodes(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Task, &Task)| a.is_same_work(b) && a.compress == b.compress;
        self.sort_last == other.sort_last
            && self.tasks.len() == other.tasks.len()
            && self.tasks.iter().zip(&other.tasks).all(is_same)
    }
}

/// What a task took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// Culling and recording on the processor, and drawing on the GPU: the longer of the two, where they overlap.
    pub draw_ms: f64,
    /// Reading the piece back and packing it.
    pub send_ms: f64,
    /// The time that the piece spent on the link.
    pub transfer_ms: f64,
    /// Unpacking and uploading the piece.
    pub receive_ms: f64,
    /// The size of the piece as it was sent.
    pub bytes: u64,
    /// The size of the piece before compression.
    pub raw_bytes: u64,
}
