//! How much a VTK file may ask for. docs/vtk.md lists the same numbers.

use crate::read::error::{Cause, Result};

pub(super) struct Limit {
    what: &'static str,
    most: usize,
}

/// Eight faces of each must be numbered in 32 bits.
pub(super) const CELLS: Limit = Limit { what: "cells in one piece", most: 500_000_000 };
pub(super) const FACES: Limit = Limit { what: "faces in one piece", most: u32::MAX as usize };
pub(super) const GRID_POINTS: Limit = Limit { what: "points in a grid", most: 64 << 30 };
pub(super) const ARRAY_BYTES: Limit = Limit { what: "bytes in an array", most: 64 << 30 };
pub(super) const FIELDS: Limit = Limit { what: "arrays", most: 2_000 };
pub(super) const COMPONENTS: Limit = Limit { what: "components in an array", most: 10_000 };
pub(super) const ELEMENTS: Limit = Limit { what: "XML elements and attributes", most: 2_000_000 };
pub(super) const STEPS: Limit = Limit { what: "time steps", most: 1_000_000 };
pub(super) const SERIES_BYTES: Limit = Limit { what: "bytes in a list of files", most: 16 << 20 };
pub(super) const BLOCKS: Limit = Limit { what: "blocks", most: 100_000 };
pub(super) const NESTING: Limit = Limit { what: "levels of nesting", most: 64 };
/// Each point of a Bézier cell's face depends on all the others.
pub(super) const BEZIER_DEGREE: Limit = Limit { what: "degrees in a Bézier cell", most: 10 };

impl Limit {
    pub fn check(&self, count: usize) -> Result<()> {
        if count > self.most {
            return Err(Cause::Limit { what: self.what, count: count as u64, most: self.most as u64 });
        }
        Ok(())
    }
}
