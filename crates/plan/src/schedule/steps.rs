//! The steps that take a tile's pixels from the GPUs that draw them to the view that shows them.

use std::ops::Range;

use crate::ids::{NodeId, StepId};

/// Something that one node does to some rows of a tile.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The node that does it.
    pub node: NodeId,
    /// Counted from the top of the tile. Not empty.
    pub rows: Range<u32>,
    /// What is done.
    pub work: Work,
}

/// What a [`Step`] does.
#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    /// Reads a band of a task's picture back from the GPU. The task is given by its place in the tile.
    Read(usize),
    /// Combines layers, given from front to back. Each is made of the results of these steps, from top to bottom.
    Combine(Vec<Vec<StepId>>),
    /// The same in the last round, whose result is opaque.
    Finish(Vec<Vec<StepId>>),
    /// Puts that step's result into the destination's view.
    Show(StepId),
}

impl Step {
    /// The steps whose results it takes.
    pub fn inputs(&self) -> impl Iterator<Item = StepId> + '_ {
        let (layers, shown): (&[Vec<StepId>], _) = match &self.work {
            Work::Read(_) => (&[], None),
            Work::Combine(layers) | Work::Finish(layers) => (layers, None),
            Work::Show(step) => (&[], Some(*step)),
        };
        layers.iter().flatten().copied().chain(shown)
    }
}
