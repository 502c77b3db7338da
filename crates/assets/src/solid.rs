//! Solids: closed surfaces, which get a cap where a section cuts them.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::Extent;

/// The solid whose surface a [`Part`](crate::Part) is, alone or with others that stand in the same place. Those all have
/// the same size and colour.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Solid {
    /// The box around all of it, in the part's coordinates.
    pub extent: Extent,
    /// The side of a cube of its volume.
    pub size: f32,
    /// The mean colour of its surface, in linear light.
    pub color: Vec3,
    /// Whether several parts make up its surface.
    pub is_in_pieces: bool,
    /// Whether its surface is in several named parts. A model has at most one such solid.
    pub spans_named_parts: bool,
}

/// What the instances of a batch have of solids, if they have any.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct BatchSolids {
    /// Whether every instance belongs to one.
    pub are_all: bool,
    /// How far a solid's box reaches beyond that of its instance, at most. It is zero if each is closed by itself.
    pub margin: f32,
}

impl BatchSolids {
    /// A box around the solids of the instances that lie in a box of their body.
    pub fn around(self, extent: &Extent) -> Extent {
        Extent { half: extent.half + self.margin, ..*extent }
    }
}
