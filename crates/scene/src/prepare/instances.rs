//! The instances of a model: their table, and the box around them.

use std::ops::Range;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::spatial;
use crate::format::StoredInstance;
use crate::model::{Instance, Model};
use crate::{Bounds, animation};

/// Beyond this many placed vertices, a turned mesh is bounded by its turned box.
const EXACT_BOUNDS_LIMIT: usize = 200_000_000;

fn rest_pose(model: &Model) -> impl Fn(&Instance) -> DAffine3 + Sync {
    let model_from_joint = animation::model_from_joints(&model.joints, &[], 0.0);
    move |instance| match instance.joint {
        Some(joint) => model_from_joint[joint as usize] * instance.joint_from_mesh,
        None => instance.joint_from_mesh,
    }
}

/// The table, and each mesh's range of it. Neighbours follow each other, so that what a task sees of them is a few
/// long runs, each drawn by one call.
pub(super) fn by_mesh(model: &Model) -> (Vec<StoredInstance>, Vec<Range<u32>>) {
    let model_from_mesh = rest_pose(model);
    let mut placed = vec![Vec::new(); model.meshes.len()];
    for instance in &model.instances {
        placed[instance.mesh as usize].push((model_from_mesh(instance).translation.as_vec3(), instance));
    }
    let mut table = Vec::with_capacity(model.instances.len());
    let ranges = placed.into_iter().map(|mut instances| {
        spatial::sort(&mut instances, 4, &|&(position, _)| position);
        let first = table.len() as u32;
        table.extend(instances.iter().map(|(_, instance)| StoredInstance {
            joint_from_mesh: instance.joint_from_mesh.to_cols_array(),
            joint: instance.joint.map_or(u64::MAX, u64::from),
        }));
        first..table.len() as u32
    });
    let ranges = ranges.collect();
    (table, ranges)
}

/// The box around the rest pose, unless the model is empty.
pub(super) fn bounds(model: &Model) -> Option<Bounds> {
    let model_from_mesh = rest_pose(model);
    let points = |mesh: usize| {
        let mesh = &model.meshes[mesh];
        mesh.positions.iter().map(|position| mesh.origin + position.as_dvec3())
    };
    let boxes: Vec<_> = (0..model.meshes.len()).into_par_iter().map(|mesh| Bounds::around(points(mesh))).collect();
    let placed: usize = model.instances.iter().map(|instance| points(instance.mesh as usize).len()).sum();
    let each = model.instances.par_iter().filter_map(|instance| {
        let model_from_mesh = model_from_mesh(instance);
        let axes = model_from_mesh.matrix3;
        let aligned = (0..3).all(|row| axes.row(row).cmpne(DVec3::ZERO).bitmask().count_ones() <= 1);
        let place = |point| model_from_mesh.transform_point3(point);
        if aligned || placed > EXACT_BOUNDS_LIMIT {
            Bounds::around(boxes[instance.mesh as usize]?.corners().map(place))
        } else {
            Bounds::around(points(instance.mesh as usize).map(place))
        }
    });
    each.reduce_with(Bounds::union)
}
