//! The scene, or one of the test patterns that take its place.

/// What a sheet shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    /// The sheet's views of the scene.
    Views,
    /// Lines a quarter of a metre apart in the room, and diagonals.
    Grid,
    /// Lines ten degrees apart around the viewer.
    Globe,
    /// Full white.
    White,
    /// A fifth of the light of white.
    Gray,
    /// Slanting bands of the primary colours and their sums.
    Bars,
    /// Bars that move with each frame.
    Sweep,
    /// One picture, upright but otherwise uncorrected, and unfiltered.
    Card,
}
