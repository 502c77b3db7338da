//! Counts and bounds of a model.

use glam::{BVec3, DAffine3, DVec3};
use rayon::prelude::*;
use serde::Serialize;

use super::Contents;
use crate::model::{Instance, Mesh, Model};

/// What a model holds, in the file's own coordinates and its rest pose.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// Of every drawn instance. A face with n corners counts n - 2.
    pub triangles: u64,
    /// Vertices as the file lists them; in glTF, those of every drawn instance.
    pub points: u64,
    /// The lowest corner of the bounding box.
    pub min: [f64; 3],
    /// The highest corner of the bounding box.
    pub max: [f64; 3],
    /// As [`Model::warnings`].
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Summary {
    pub(super) fn of(Contents { model, listed_vertices }: Contents) -> Self {
        let drawn = || model.instances.iter().map(|instance| &model.meshes[instance.mesh as usize]);
        let bounds = model_bounds(&model);
        Self {
            triangles: drawn().map(|mesh| mesh.triangles.len() as u64).sum(),
            points: listed_vertices.unwrap_or_else(|| drawn().map(|mesh| mesh.positions.len() as u64).sum()),
            min: bounds.min.into(),
            max: bounds.max.into(),
            warnings: model.warnings,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Bounds {
    min: DVec3,
    max: DVec3,
}

impl Bounds {
    const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    fn point(point: DVec3) -> Self {
        Self { min: point, max: point }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn of(mesh: &Mesh, transform: DAffine3) -> Self {
        let positions = mesh.positions.par_iter().with_min_len(1 << 14);
        let points =
            positions.map(|position| Self::point(transform.transform_point3(mesh.origin + position.as_dvec3())));
        points.reduce(|| Self::EMPTY, Self::union)
    }

    fn transformed(self, transform: DAffine3) -> Self {
        let corners = (0..8).map(|i| DVec3::select(BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), self.min, self.max));
        corners.map(|corner| Self::point(transform.transform_point3(corner))).fold(Self::EMPTY, Self::union)
    }
}

/// Each instance with its model-from-mesh transform in the rest pose.
pub(super) fn placements(model: &Model) -> impl Iterator<Item = (&Instance, DAffine3)> {
    let mut model_from_joint: Vec<DAffine3> = Vec::with_capacity(model.joints.len());
    let of = |all: &[DAffine3], joint: Option<u32>| joint.map_or(DAffine3::IDENTITY, |joint| all[joint as usize]);
    for joint in &model.joints {
        let parent_from_joint =
            DAffine3::from_scale_rotation_translation(joint.scale, joint.rotation, joint.translation);
        model_from_joint.push(of(&model_from_joint, joint.parent) * parent_from_joint);
    }
    model
        .instances
        .iter()
        .map(move |instance| (instance, of(&model_from_joint, instance.joint) * instance.joint_from_mesh))
}

fn model_bounds(model: &Model) -> Bounds {
    let mesh_bounds: Vec<_> = model.meshes.iter().map(|mesh| Bounds::of(mesh, DAffine3::IDENTITY)).collect();
    placements(model).fold(Bounds::EMPTY, |bounds, (instance, model_from_mesh)| {
        // Most instances of a large scene cannot widen the box, and their vertices need no visit.
        if bounds.union(mesh_bounds[instance.mesh as usize].transformed(model_from_mesh)) == bounds {
            return bounds;
        }
        bounds.union(Bounds::of(&model.meshes[instance.mesh as usize], model_from_mesh))
    })
}
