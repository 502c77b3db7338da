//! Counts and bounds of a model.

use serde::Serialize;

use super::Contents;

/// What a model holds, in the file's own coordinates and its rest pose.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// Of every drawn instance. A face with n corners counts n - 2.
    pub triangles: u64,
    /// Line segments of every drawn instance.
    #[serde(skip_serializing_if = "is_zero")]
    pub lines: u64,
    /// Vertices as the file lists them; in glTF, those of every drawn instance.
    pub points: u64,
    /// The lowest corner of the bounding box.
    pub min: [f64; 3],
    /// The highest corner of the bounding box.
    pub max: [f64; 3],
    /// As [`Model::warnings`](crate::model::Model::warnings).
    #[serde(skip)]
    pub warnings: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Summary {
    pub(super) fn of(Contents { model, listed_vertices }: Contents) -> Self {
        let drawn = || model.instances.iter().map(|instance| &model.meshes[instance.mesh as usize]);
        let bounds = model.bounds(true).unwrap_or_default();
        Self {
            triangles: drawn().map(|mesh| mesh.triangles.len() as u64).sum(),
            lines: drawn().map(|mesh| mesh.lines.len() as u64).sum(),
            points: listed_vertices.unwrap_or_else(|| drawn().map(|mesh| mesh.positions.len() as u64).sum()),
            min: bounds.min.into(),
            max: bounds.max.into(),
            warnings: model.warnings,
        }
    }
}
