//! The hierarchy over a model's instances, as the prepared file stores it.
//!
//! A model has bodies, a body has batches, a batch has clusters, and a cluster has instances. Each table is sorted by the
//! one above it, and that is the order in which opaque instances are drawn.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::bounds::{Extent, largest_stretch};
use crate::solid::BatchSolids;

/// The instances that move as one. A model without an animation is one body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Body {
    /// What carries it, if it is animated. The model's joints are numbered first, and then its rigs.
    pub(crate) carrier: Option<u32>,
    /// Its origin in the coordinates of that carrier, or of the model.
    pub(crate) origin: DVec3,
    /// Its batches in the model's table.
    pub batches: Range<u32>,
}

/// The instances of a body that one pipeline draws with one set of textures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    /// One of its parts. The others have the same layout and flags.
    pub part: u32,
    /// A material that differs from those of its parts only in base colour, metalness and roughness.
    pub material: u32,
    /// Whether its triangles are so small and so rough that lighting their corners is enough.
    pub is_lit_at_corners: bool,
    /// Whether its instances reverse the winding.
    pub is_mirrored: bool,
    /// Whether its instances have no thickness.
    pub(crate) is_flat: bool,
    /// What it has of solids, if anything.
    pub(crate) solids: Option<BatchSolids>,
    /// The least change of its texture coordinates along one unit of its body.
    pub(crate) uv_density: f32,
    /// The box around it in its body.
    pub(crate) extent: Extent,
    /// Its clusters in the model's table.
    pub clusters: Range<u32>,
}

/// Neighbouring instances of about one size.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Cluster {
    /// The box around it in its body.
    pub extent: Extent,
    /// A group without meshlets, whose simplified form are the cluster's impostors. Or else [`Cluster::UNMERGED`].
    pub merged: u32,
    pub(crate) first_instance: u32,
    pub(crate) instance_count: u32,
}

impl Cluster {
    /// Says that a cluster has no impostors.
    pub const UNMERGED: u32 = u32::MAX;

    /// Its instances in the model's table.
    pub fn instances(&self) -> Range<u32> {
        self.first_instance..self.first_instance + self.instance_count
    }
}

/// Where one part stands in its body. Shaders read it as it is.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Instance {
    pub(crate) x_axis: Vec3,
    /// The most that the axes lengthen anything.
    pub stretch: f32,
    pub(crate) y_axis: Vec3,
    /// Index into [`Prepared::parts`](crate::Prepared::parts).
    pub part: u32,
    pub(crate) z_axis: Vec3,
    /// Index into [`Prepared::clusters`](crate::Prepared::clusters).
    pub(crate) cluster: u32,
    pub(crate) translation: Vec3,
    /// One more than an index into [`Prepared::part_tree`](crate::Prepared::part_tree), or zero.
    named_part: u32,
    /// What rounding the translation to single precision has left out.
    pub(crate) remainder: Vec3,
    end_padding: u32,
}

impl Instance {
    pub(crate) fn new(part: u32, cluster: u32, body_from_mesh: &DAffine3) -> Self {
        let axes = body_from_mesh.matrix3.as_mat3();
        let translation = body_from_mesh.translation.as_vec3();
        Self {
            x_axis: axes.x_axis,
            stretch: largest_stretch(body_from_mesh.matrix3),
            y_axis: axes.y_axis,
            part,
            z_axis: axes.z_axis,
            cluster,
            translation,
            named_part: 0,
            remainder: (body_from_mesh.translation - translation.as_dvec3()).as_vec3(),
            end_padding: 0,
        }
    }

    /// The same instance as a piece of a named part.
    pub(crate) fn in_named_part(self, named_part: Option<u32>) -> Self {
        Self { named_part: named_part.map_or(0, |index| index + 1), ..self }
    }

    /// The leaf of [`Prepared::part_tree`](crate::Prepared::part_tree) that it belongs to. The instance of a batch of
    /// impostors belongs to none.
    pub fn named_part(&self) -> Option<u32> {
        self.named_part.checked_sub(1)
    }

    pub(crate) fn body_from_mesh(&self) -> DAffine3 {
        let axes = DMat3::from_cols(self.x_axis.as_dvec3(), self.y_axis.as_dvec3(), self.z_axis.as_dvec3());
        DAffine3::from_mat3_translation(axes, self.translation.as_dvec3() + self.remainder.as_dvec3())
    }
}
