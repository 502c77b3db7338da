//! Skins, and skinned meshes in the pose that the file gives their bones. glTF 2.0, section 3.7.3.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DMat3, DVec3, UVec4, Vec4};

use super::accessors::Accessor;
use super::buffers::Buffers;
use super::channels::Animated;
use super::hierarchy::Hierarchy;
use crate::animation::model_from_joints;
use crate::model::{Bone, Joint, Mesh};
use crate::read::error::{Result, invalid};
use crate::read::limits::collect;
use crate::read::vertices::origin_near;

pub(super) struct Skin {
    pub bones: Vec<Bone>,
    /// Whether its meshes follow the animations only by deforming, and not by moving with `carrier`.
    pub deforms: bool,
    /// For each bone, where it takes a vertex.
    model_from_mesh: Vec<DAffine3>,
    /// The nearest joint above all the bones. The mesh moves with it as a whole.
    pub carrier: Option<u32>,
    pub carrier_from_model: DAffine3,
}

/// Four bones for each vertex, and how much each of them pulls.
pub(super) struct Influences {
    pub bones: Vec<UVec4>,
    pub weights: Vec<Vec4>,
}

/// The skins in use, by the file's own index.
pub(super) fn read(
    buffers: &Buffers,
    hierarchy: &Hierarchy,
    animated: &Animated,
    joints: &[Joint],
) -> Result<BTreeMap<usize, Skin>> {
    let used: BTreeSet<_> = hierarchy.shapes.iter().filter_map(|shape| shape.skin).collect();
    if used.is_empty() {
        return Ok(BTreeMap::new());
    }
    let model_from_joint = model_from_joints(joints);
    let movers = nearest_movers(hierarchy, animated, joints);
    let deforms = |skin: &Skin| {
        let of_carrier = skin.carrier.and_then(|carrier| movers[carrier as usize]);
        // Only a mesh that deforms is shown and hidden with its own node, since the others hang from the carrier.
        !animated.switched.is_empty() || skin.bones.iter().any(|bone| movers[bone.joint as usize] != of_carrier)
    };
    let read = |index| match Skin::read(buffers, index, hierarchy, joints, &model_from_joint) {
        Ok(skin) => Ok((index, Skin { deforms: deforms(&skin), ..skin })),
        Err(cause) => Err(cause.at(format_args!("skin {index}"))),
    };
    used.into_iter().map(read).collect()
}

/// For each joint, the nearest one at or above it that an animation moves.
fn nearest_movers(hierarchy: &Hierarchy, animated: &Animated, joints: &[Joint]) -> Vec<Option<u32>> {
    let mut movers = vec![None; joints.len()];
    for joint in animated.moved.iter().filter_map(|&node| hierarchy.joint(node).ok()?) {
        movers[joint as usize] = Some(joint);
    }
    for (index, joint) in joints.iter().enumerate() {
        movers[index] = movers[index].or(joint.parent.and_then(|parent| movers[parent as usize]));
    }
    movers
}

/// The bones that move a vertex, each with its weight. There is at least one.
pub(super) fn pulls(influences: &[Influences], vertex: usize) -> impl Iterator<Item = (u32, f64)> + Clone {
    let of_set =
        move |set: &Influences| set.bones[vertex].to_array().into_iter().zip(set.weights[vertex].as_dvec4().to_array());
    // A bone without weight need not exist.
    let weighted = influences.iter().flat_map(of_set).filter(|&(_, weight)| weight > 0.0);
    let first_bone = weighted.clone().next().is_none().then(|| (influences[0].bones[vertex].x, 1.0));
    weighted.chain(first_bone)
}

impl Skin {
    fn read(
        buffers: &Buffers,
        index: usize,
        hierarchy: &Hierarchy,
        joints: &[Joint],
        model_from_joint: &[DAffine3],
    ) -> Result<Self> {
        let skin = buffers.document.skins.item("skin", index)?;
        let joint_of =
            |&node: &usize| hierarchy.joint(node)?.ok_or_else(|| invalid!("node {node} is its own ancestor"));
        let bones = skin.joints.iter().map(joint_of).collect::<Result<Vec<_>>>()?;
        let bind = skin.inverse_bind_matrices.map(|index| Accessor::open(buffers, index, &[16])).transpose()?;
        if let Some(bind) = bind.as_ref().filter(|bind| bind.count < bones.len()) {
            return Err(invalid!("it has {} inverse bind matrices for {} joints", bind.count, bones.len()));
        }
        let bound = bones.iter().enumerate().map(|(bone, &joint)| {
            let joint_from_mesh = bind.as_ref().map_or(Ok(DAffine3::IDENTITY), |bind| bind.matrix(bone))?;
            Ok(Bone { joint, joint_from_mesh })
        });
        let bound = bound.collect::<Result<Vec<_>>>()?;

        let inverse = |joint: u32| model_from_joint[joint as usize].inverse();
        let carrier = joint_above(&bones, joints).filter(|&joint| inverse(joint).is_finite());
        Ok(Self {
            model_from_mesh: bound
                .iter()
                .map(|bone| model_from_joint[bone.joint as usize] * bone.joint_from_mesh)
                .collect(),
            bones: bound,
            deforms: false,
            carrier,
            carrier_from_model: carrier.map_or(DAffine3::IDENTITY, inverse),
        })
    }

    /// Moves the mesh into the model's coordinates. Each of `influences` has an item for every vertex.
    pub fn pose(&self, mesh: &mut Mesh, influences: &[Influences]) -> Result<()> {
        let mut positions = collect(mesh.positions.iter().map(|position| position.as_dvec3()))?;
        let mut mirrored = 0;
        for (vertex, position) in positions.iter_mut().enumerate() {
            let model_from_mesh = self.blend(influences, vertex)?;
            *position = model_from_mesh.transform_point3(*position);
            if let Some(normal) = mesh.normals.get_mut(vertex) {
                let turned = model_from_mesh.matrix3.inverse().transpose() * normal.as_dvec3();
                *normal = turned.normalize_or_zero().as_vec3();
            }
            mirrored += usize::from(model_from_mesh.matrix3.determinant() < 0.0);
        }
        if 2 * mirrored > positions.len() {
            mesh.triangles.iter_mut().for_each(|corners| corners.swap(1, 2));
        }
        mesh.origin = origin_near(&positions[..positions.len().min(1 << 14)]).unwrap_or_default();
        for (stored, position) in std::iter::zip(&mut mesh.positions, positions) {
            *stored = (position - mesh.origin).as_vec3();
        }
        Ok(())
    }

    fn blend(&self, influences: &[Influences], vertex: usize) -> Result<DAffine3> {
        let transform = |bone: u32| {
            let count = self.model_from_mesh.len();
            let found = self.model_from_mesh.get(bone as usize).copied();
            found.ok_or_else(|| invalid!("joint {bone} is out of range: its skin has {count}"))
        };
        let mut linear = DMat3::ZERO;
        let mut translation = DVec3::ZERO;
        let mut total = 0.0;
        for (bone, weight) in pulls(influences, vertex) {
            let transform = transform(bone)?;
            linear += transform.matrix3 * weight;
            translation += transform.translation * weight;
            total += weight;
        }
        // Weights should add up to one, but quantized and carelessly exported ones do not.
        Ok(DAffine3::from_mat3_translation(linear / total, translation / total))
    }
}

/// The nearest joint that has all the bones below it.
fn joint_above(bones: &[u32], joints: &[Joint]) -> Option<u32> {
    let parent = |joint: u32| joints[joint as usize].parent;
    let mut branches = bones.iter().map(|&bone| parent(bone)).collect::<Option<BTreeSet<_>>>()?;
    // A parent comes before its children, so the last branch can never be above the others.
    while branches.len() > 1 {
        let last = branches.pop_last()?;
        branches.insert(parent(last)?);
    }
    branches.first().copied()
}
