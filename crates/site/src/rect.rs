//! Rectangles of pixels.

use glam::UVec2;
use serde::{Deserialize, Serialize};

/// Whole pixels, from the top left. Written as `[x, y, width, height]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "[u32; 4]", into = "[u32; 4]")]
pub struct PixelRect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// How many columns.
    pub width: u32,
    /// How many rows.
    pub height: u32,
}

impl PixelRect {
    /// All of a picture of `size`.
    pub fn whole(size: UVec2) -> Self {
        Self::between(UVec2::ZERO, size)
    }

    /// From `min` up to `end`, which is left out. Empty unless `end` lies beyond `min`.
    pub fn between(min: UVec2, end: UVec2) -> Self {
        let size = end.saturating_sub(min);
        Self { x: min.x, y: min.y, width: size.x, height: size.y }
    }

    /// The top left pixel.
    pub fn min(self) -> UVec2 {
        UVec2::new(self.x, self.y)
    }

    /// One past the bottom right pixel.
    pub fn end(self) -> UVec2 {
        self.min().saturating_add(self.size())
    }

    /// Width and height.
    pub fn size(self) -> UVec2 {
        UVec2::new(self.width, self.height)
    }

    /// How many pixels it holds.
    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// Whether it holds no pixel.
    pub fn is_empty(self) -> bool {
        self.area() == 0
    }

    /// The pixels in both.
    pub fn intersect(self, other: Self) -> Self {
        Self::between(self.min().max(other.min()), self.end().min(other.end()))
    }

    /// The smallest rectangle that holds both. An empty one counts for nothing.
    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::between(self.min().min(other.min()), self.end().max(other.end())),
        }
    }

    /// Whether `other` lies within its edges.
    pub fn contains(self, other: Self) -> bool {
        self.min().cmple(other.min()).all() && other.end().cmple(self.end()).all()
    }

    /// The parts before and from column `at` (`axis` 0) or row `at` (`axis` 1).
    #[doc(hidden)]
    pub fn split(self, axis: usize, at: u32) -> [Self; 2] {
        let (mut first_end, mut second_min) = (self.end(), self.min());
        first_end[axis] = at.clamp(self.min()[axis], self.end()[axis]);
        second_min[axis] = first_end[axis];
        [Self::between(self.min(), first_end), Self::between(second_min, self.end())]
    }

    /// Where it lies when its picture is resized. Rectangles that touched still touch.
    #[doc(hidden)]
    pub fn resized(self, from: UVec2, to: UVec2) -> Self {
        let edge = |at: UVec2| (at.as_dvec2() * to.as_dvec2() / from.as_dvec2()).round().as_uvec2();
        Self::between(edge(self.min()), edge(self.end()))
    }
}

impl From<[u32; 4]> for PixelRect {
    fn from([x, y, width, height]: [u32; 4]) -> Self {
        Self { x, y, width, height }
    }
}

impl From<PixelRect> for [u32; 4] {
    fn from(rect: PixelRect) -> Self {
        [rect.x, rect.y, rect.width, rect.height]
    }
}
