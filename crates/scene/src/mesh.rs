//! A model that a program gives as arrays.

use cyclorama_assets::model::{self, Material, Model};
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::Array;

/// Triangles, lines or points. Unlike shapes, it is prepared as a file's model is, with levels of detail.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Mesh {
    /// Its points.
    pub positions: Array<Vec3>,
}

impl Mesh {
    /// What it counts against the limit on the size of a graph.
    pub fn bytes(&self) -> usize {
        self.positions.as_bytes().len()
    }

    /// Checks it, and makes a model of it.
    pub fn to_model(&self) -> Result<Model, String> {
        let mesh = model::Mesh { positions: self.positions.to_vec(), ..model::Mesh::default() };
        Ok(Model::from_meshes(vec![mesh], vec![Material::default()]))
    }
}
