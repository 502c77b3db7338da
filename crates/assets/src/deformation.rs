//! Skins and morph targets, as a reader hands them over. glTF 2.0, sections 3.7.2.2 and 3.7.3.

use glam::{DAffine3, Vec3};
use serde::{Deserialize, Serialize};

/// How an animation changes the shape of a mesh of triangles. Morph targets apply first, and then the skin.
///
/// The mesh's own positions and normals are the result at rest. The joint of each of its instances is the one whose
/// tracks give the weights.
#[derive(Debug, Default, Clone)]
pub struct Deformation {
    /// One for each of the mesh's vertices, before any of this has applied.
    pub positions: Vec<Vec3>,
    /// The same, or empty.
    pub normals: Vec<Vec3>,
    /// The weight of each morph target at rest.
    pub weights: Vec<f32>,
    /// In the order of their vertices.
    pub displacements: Vec<Displacement>,
    /// Index into [`Model::skins`](crate::model::Model::skins). Only its bones move a mesh that has a skin, and each
    /// instance otherwise stays where it is at rest.
    pub skin: Option<u32>,
    /// In the order of their vertices. With a skin, each vertex has some, and their weights add up to one.
    pub influences: Vec<Influence>,
}

/// What one morph target adds to one vertex, at a weight of one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Displacement {
    /// Index into [`Deformation::positions`].
    pub vertex: u32,
    /// Index into [`Deformation::weights`].
    pub target: u32,
    /// What is added to the position.
    pub position: Vec3,
    /// What is added to the normal.
    pub normal: Vec3,
}

/// How much one bone moves one vertex.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Influence {
    /// Index into [`Deformation::positions`].
    pub vertex: u32,
    /// Index into [`Skin::bones`].
    pub bone: u32,
    /// Above zero.
    pub weight: f32,
}

/// The joints that move the vertices of some meshes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skin {
    /// What [`Influence::bone`] refers to.
    pub bones: Vec<Bone>,
    /// Takes what the bones have moved to the coordinates of the meshes' own positions.
    pub mesh_from_model: DAffine3,
}

/// A joint, as a skin is bound to it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bone {
    /// Index into [`Model::joints`](crate::model::Model::joints).
    pub joint: u32,
    /// The inverse bind matrix.
    pub joint_from_mesh: DAffine3,
}
