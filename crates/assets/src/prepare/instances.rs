//! The table of a model's instances.

use std::ops::Range;

use super::spatial;
use crate::format::StoredInstance;
use crate::model::Model;

/// The table, and each mesh's range of it. Neighbours follow each other, so that what a task sees of them is a few
/// long runs, each drawn by one call.
pub(super) fn by_mesh(model: &Model) -> (Vec<StoredInstance>, Vec<Range<u32>>) {
    let mut placed = vec![Vec::new(); model.meshes.len()];
    for (instance, model_from_mesh) in model.placements() {
        placed[instance.mesh as usize].push((model_from_mesh.translation.as_vec3(), instance));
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
