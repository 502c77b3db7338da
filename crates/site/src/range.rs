//! A node's part of the data.

use std::ops::Range;
use std::sync::Arc;

/// One of the ranges into which the data is cut. The data runs from 0 to 1, in equal steps of memory; the renderer
/// says what lies where, and does well to keep neighbours together. Cuts move between frames.
#[derive(Debug, Clone, PartialEq)]
pub struct DataRange {
    cuts: Arc<[f64]>,
    index: usize,
}

impl DataRange {
    /// All of the data.
    pub fn whole() -> Self {
        Self { cuts: [0.0, 1.0].into(), index: 0 }
    }

    /// Each range between `cuts`, which rise from 0 to 1.
    pub fn between(cuts: &[f64]) -> Vec<Self> {
        let cuts: Arc<[f64]> = cuts.into();
        (1..cuts.len()).map(|end| Self { cuts: cuts.clone(), index: end - 1 }).collect()
    }

    /// Whether it is the only one.
    pub fn is_whole(&self) -> bool {
        self.cuts.len() == 2
    }

    /// Where it starts and ends, within 0 to 1.
    pub fn span(&self) -> Range<f64> {
        self.cuts[self.index]..self.cuts[self.index + 1]
    }

    /// Its part of `count` items. Each item falls to exactly one range.
    pub fn of(&self, count: usize) -> Range<usize> {
        let Range { start, end } = self.span();
        (start * count as f64).round() as usize..(end * count as f64).round() as usize
    }

    /// Which range it is, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The ends of all ranges, for data that is divided as a tree.
    pub fn cuts(&self) -> &[f64] {
        &self.cuts
    }
}
