//! The skins of FBX meshes. ufbx has put the meshes in their rest pose already.

use glam::{DAffine3, DMat3, DVec3, Vec3};
use ufbx::{Node, SkinDeformer};

use super::{Placed, affine, index};
use crate::animation::table::{self, NO_ROOM, ROOM_BYTES};
use crate::model::{Bone, Deformation, Influence, Mesh, Model, Skin};
use crate::read::cad::tree::is_usable;
use crate::read::error::Result;
use crate::read::limits::reserve;

/// The skin of one node's mesh.
pub(super) struct Skinning<'a> {
    deformer: &'a SkinDeformer,
    /// Index into [`Model::skins`]. That skin has a bone for each cluster, and then one for the vertices without weights.
    skin: u32,
    /// Where each of those bones takes a vertex at rest.
    world_from_mesh: Vec<DAffine3>,
}

impl<'a> Skinning<'a> {
    /// Adds the skin to `model`, if the node's mesh has one.
    pub fn add(node: &'a Node, placed: &[Placed], model: &mut Model) -> Option<Self> {
        let deformer = node.mesh.as_ref()?.skin_deformers.iter().next()?;
        let own = Bone { joint: placed[index(node)].joint?, joint_from_mesh: affine(&node.geometry_to_node) };
        let bone = |cluster: &ufbx::SkinCluster| {
            let joint = placed[index(cluster.bone_node.as_ref()?)].joint?;
            Some(Bone { joint, joint_from_mesh: affine(&cluster.geometry_to_bone) })
        };
        let bones = deformer.clusters.iter().map(|cluster| bone(cluster)).chain([Some(own)]).collect::<Option<_>>()?;

        // The joint that mirrors a left-handed file is its own inverse.
        let mirror = placed[0].joint.map_or(DVec3::ONE, |root| model.joints[root as usize].scale);
        model.skins.push(Skin { bones, mesh_from_model: DAffine3::from_scale(mirror) });
        let at_rest = deformer.clusters.iter().map(|cluster| affine(&cluster.geometry_to_world));
        let world_from_mesh = at_rest.chain([affine(&node.geometry_to_world)]).collect();
        Some(Self { deformer, skin: model.skins.len() as u32 - 1, world_from_mesh })
    }

    /// Takes a mesh back from its rest pose, which keeps the blend shapes that it has there. `sources` has the file's own
    /// number of each vertex. Returns `None` if the rest pose has flattened any of it.
    pub fn deformation(&self, mesh: &Mesh, sources: impl Iterator<Item = u32>) -> Result<Option<Deformation>> {
        let mut deformation = Deformation { skin: Some(self.skin), ..Deformation::default() };
        reserve(&mut deformation.positions, mesh.positions.len())?;
        reserve(&mut deformation.normals, mesh.normals.len())?;
        for (vertex, source) in (0..).zip(sources) {
            let influences = self.influences(vertex, source);
            let mut linear = DMat3::ZERO;
            let mut translation = DVec3::ZERO;
            for influence in &influences {
                let bone = self.world_from_mesh[influence.bone as usize];
                linear += bone.matrix3 * f64::from(influence.weight);
                translation += bone.translation * f64::from(influence.weight);
            }
            let position = linear.inverse() * (mesh.origin + mesh.positions[vertex as usize].as_dvec3() - translation);
            if !is_usable(position) {
                return Ok(None);
            }
            let unturn = |normal: &Vec3| (linear.transpose() * normal.as_dvec3()).normalize_or_zero().as_vec3();
            deformation.positions.push(position.as_vec3());
            deformation.normals.extend(mesh.normals.get(vertex as usize).map(unturn));
            reserve(&mut deformation.influences, influences.len())?;
            deformation.influences.extend(influences);
        }
        Ok(Some(deformation))
    }

    fn influences(&self, vertex: u32, source: u32) -> Vec<Influence> {
        let last_bone = self.world_from_mesh.len() as u32 - 1;
        let listed = self.deformer.vertices.get(source as usize).copied().unwrap_or_default();
        let weights = self.deformer.weights.iter().skip(listed.weight_begin as usize).take(listed.num_weights as usize);
        let weights = Vec::from_iter(weights.filter(|it| it.weight > 0.0 && it.cluster_index < last_bone));
        let total: f64 = weights.iter().map(|it| it.weight).sum();
        if !total.is_normal() {
            return vec![Influence { vertex, bone: last_bone, weight: 1.0 }];
        }
        weights
            .iter()
            .map(|it| Influence { vertex, bone: it.cluster_index, weight: (it.weight / total) as f32 })
            .collect()
    }
}

/// Leaves all meshes in their rest pose if the GPU has no room for their skins.
pub(super) fn check_room(model: &mut Model) {
    let deformation = |mesh: u32| model.meshes[mesh as usize].deformation.as_deref();
    let records = (0..model.meshes.len() as u32).filter_map(deformation);
    let records = records.map(|it| table::record_bytes(it.positions.len(), it.influences.len()));
    let skins = model.instances.iter().filter_map(|instance| deformation(instance.mesh)?.skin);
    let poses = skins.map(|skin| table::pose_bytes(model.skins[skin as usize].bones.len(), 0));
    if records.chain(poses).sum::<u64>() > ROOM_BYTES {
        model.warnings.push(NO_ROOM.into());
        remove(model);
    }
}

/// Leaves all meshes in their rest pose.
pub(super) fn remove(model: &mut Model) {
    model.meshes.iter_mut().for_each(|mesh| mesh.deformation = None);
    model.skins.clear();
}
