//! The deformation table: the bones and the morph targets of a model's vertices, as words. deformation.wesl in the content
//! crate reads it too.
//!
//! A vertex names the first word of its record, and vertices that deform alike share one.
//!
//! ```text
//! number of displacements | number of influences | target, position, normal ... | bone, weight ...
//! ```

use glam::{Vec3, Vec3A};
use rustc_hash::FxHashMap;

use super::RigPose;
use crate::model::{Deformation, Displacement, Influence};

const HEADER_WORDS: usize = 2;
const DISPLACEMENT_WORDS: usize = 7;
const INFLUENCE_WORDS: usize = 2;
pub(crate) const DISPLACEMENT_BYTES: u64 = 4 * DISPLACEMENT_WORDS as u64;
/// What a model's records and poses may take together. Every Vulkan device can bind a storage buffer of 128 MiB.
pub(crate) const ROOM_BYTES: u64 = (128 << 20) - 4 * HEADER_WORDS as u64;
/// The warning for a model that asks for more.
pub(crate) const NO_ROOM: &str = "some meshes show their rest pose: skins and morph targets may take 128 MiB";

/// The most that the records of a mesh take, without their displacements.
pub(crate) fn record_bytes(vertex_count: usize, influence_count: usize) -> u64 {
    4 * (HEADER_WORDS * vertex_count + INFLUENCE_WORDS * influence_count.max(vertex_count)) as u64
}

/// The most that one pose takes on the GPU, with its alignment.
pub(crate) fn pose_bytes(bone_count: usize, weight_count: usize) -> u64 {
    (512 + 48 * bone_count + 4 * weight_count) as u64
}

/// Adds the records of a mesh to a table, and returns where that of each vertex begins.
pub(crate) fn append(table: &mut Vec<u32>, deformation: &Deformation) -> Vec<u32> {
    if table.is_empty() {
        // A table begins with the record of all vertices that do not deform.
        table.extend([0; HEADER_WORDS]);
    }
    let mut displacements = deformation.displacements.iter().peekable();
    let mut influences = deformation.influences.iter().peekable();
    let mut known = FxHashMap::default();
    let record_of = |vertex: u32| {
        let mut record = vec![0; HEADER_WORDS];
        while let Some(&Displacement { target, position, normal, .. }) = displacements.next_if(|it| it.vertex == vertex)
        {
            record[0] += 1;
            record.push(target);
            record.extend([position, normal].iter().flat_map(Vec3::to_array).map(f32::to_bits));
        }
        while let Some(&Influence { bone, weight, .. }) = influences.next_if(|it| it.vertex == vertex) {
            record[1] += 1;
            record.extend([bone, weight.to_bits()]);
        }
        if record[1] == 0 {
            // The pose of a mesh without a skin has one bone.
            record[1] = 1;
            record.extend([0, 1.0_f32.to_bits()]);
        }
        *known.entry(record).or_insert_with_key(|record: &Vec<u32>| {
            table.extend(record);
            (table.len() - record.len()) as u32
        })
    };
    (0..deformation.positions.len() as u32).map(record_of).collect()
}

/// Where a vertex stands in its body. Returns `None` if the table or the pose lacks what the record names.
pub(crate) fn deform(table: &[u32], record: u32, position: Vec3, pose: &RigPose) -> Option<Vec3> {
    let (&[displacement_count, influence_count], rest) = table.get(record as usize..)?.split_first_chunk()?;
    let (displacements, rest) = rest.split_at_checked(displacement_count as usize * DISPLACEMENT_WORDS)?;
    let influences = rest.get(..influence_count as usize * INFLUENCE_WORDS)?;

    let mut morphed = Vec3A::from(position);
    for &[target, x, y, z, ..] in displacements.as_chunks::<DISPLACEMENT_WORDS>().0 {
        morphed += Vec3A::from([x, y, z].map(f32::from_bits)) * *pose.weights.get(target as usize)?;
    }
    let mut skinned = Vec3A::ZERO;
    for &[bone, weight] in influences.as_chunks::<INFLUENCE_WORDS>().0 {
        skinned += pose.body_from_mesh.get(bone as usize)?.transform_point3a(morphed) * f32::from_bits(weight);
    }
    Some(skinned.into())
}
