//! A model in its rest pose: where its instances stand, and the box around them.

use glam::DAffine3;
use rayon::prelude::*;

use crate::model::{Instance, Mesh, Model};
use crate::{Bounds, animation};

impl Model {
    /// Each instance with its model-from-mesh transform.
    pub(crate) fn placements(&self) -> impl Iterator<Item = (&Instance, DAffine3)> + Clone {
        let model_from_joint = animation::model_from_joints(&self.joints);
        self.instances.iter().map(move |instance| match instance.joint {
            Some(joint) => (instance, model_from_joint[joint as usize] * instance.joint_from_mesh),
            None => (instance, instance.joint_from_mesh),
        })
    }

    /// `None` if it is empty. Unless it `is_exact`, a turned mesh is bounded by its turned box.
    pub(crate) fn bounds(&self, is_exact: bool) -> Option<Bounds> {
        let boxes: Vec<_> = self.meshes.par_iter().map(|mesh| around(mesh, DAffine3::IDENTITY)).collect();
        self.placements().fold(None, |all: Option<Bounds>, (instance, model_from_mesh)| {
            let with = |own: Bounds| all.map_or(own, |all| all.union(own));
            let corners = boxes[instance.mesh as usize].into_iter().flat_map(Bounds::corners);
            let Some(loose) = Bounds::around(corners.map(|at| model_from_mesh.transform_point3(at))) else {
                return all;
            };
            // Most instances of a large scene cannot widen the box, and their vertices need no visit.
            if !is_exact || is_aligned(model_from_mesh) || Some(with(loose)) == all {
                return Some(with(loose));
            }
            around(&self.meshes[instance.mesh as usize], model_from_mesh).map(with)
        })
    }
}

fn is_aligned(transform: DAffine3) -> bool {
    (0..3).all(|row| transform.matrix3.row(row).to_array().iter().filter(|&&entry| entry != 0.0).count() <= 1)
}

fn around(mesh: &Mesh, transform: DAffine3) -> Option<Bounds> {
    let place = |position: &glam::Vec3| transform.transform_point3(mesh.origin + position.as_dvec3());
    let runs = mesh.positions.par_chunks(1 << 14).filter_map(|run| Bounds::around(run.iter().map(place)));
    runs.reduce_with(Bounds::union)
}
