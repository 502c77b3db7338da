//! Rigs: the bodies whose meshes deform.
//!
//! A rig's body is placed anew in each pose, so that the cube from -1 to 1 in its coordinates is a box around its
//! vertices. All of its meshlets have that cube for their box. So whatever culls, sorts or estimates by boxes is right in
//! every pose, and need not know that anything deforms.

use glam::{Affine3A, DAffine3, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::tracks::Joints;
use crate::model::Skin;
use crate::{Bounds, Extent};

/// The box of everything in a rig's body, with a margin for rounding.
pub(crate) const CUBE: Extent = Extent { center: Vec3::ZERO, half: Vec3::splat(1.001) };
/// No side of a rig's box is shorter than this share of the longest, so that its transform keeps the normals precise.
const MIN_SIDE_SHARE: f64 = 1.0 / 32.0;
/// Shaders deform a vertex to within this share of its distance from its mesh's origin.
const ROUNDING: f64 = 1e-6;

/// All that deforms in a model.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rigs {
    pub list: Vec<Rig>,
    pub skins: Vec<Skin>,
    pub reaches: Vec<Reach>,
}

/// One placement of some meshes that deform together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rig {
    /// The joint that shows or hides it, and whose tracks give its weights.
    pub joint: Option<u32>,
    /// Index into [`Rigs::skins`].
    pub skin: Option<u32>,
    /// Applied to the deformed vertices. They are then in the model's coordinates if it has a skin, and else in its joint's.
    pub placement: DAffine3,
    /// The weight of each morph target at rest.
    pub weights: Vec<f32>,
    /// For each of its meshes, an index into [`Rigs::reaches`].
    pub meshes: Vec<u32>,
}

/// What is enough to find a box around a mesh in any pose.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// Each bone that moves any vertices, with the box around those.
    pub bones: Vec<(u32, Bounds)>,
    /// Each morph target that moves any vertices, with the box around its displacements and zero.
    pub targets: Vec<(u32, Bounds)>,
}

/// What deforms the vertices of one body at one moment.
#[derive(Debug, Clone)]
pub struct RigPose {
    /// Where each bone takes a vertex. A mesh without a skin has one bone.
    pub body_from_mesh: Vec<Affine3A>,
    /// The weight of each morph target.
    pub weights: Vec<f32>,
}

/// A rig at one moment.
pub(super) struct PlacedRig {
    pub model_from_body: DAffine3,
    pub pose: RigPose,
}

impl Rigs {
    /// Every joint that they refer to.
    pub fn joints_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let bones = self.skins.iter_mut().flat_map(|skin| &mut skin.bones).map(|bone| &mut bone.joint);
        self.list.iter_mut().filter_map(|rig| rig.joint.as_mut()).chain(bones)
    }

    /// Returns `None` if the rig has shrunk to a point, or has grown beyond all numbers.
    pub(super) fn place(&self, rig: &Rig, joints: &Joints) -> Option<PlacedRig> {
        let mut weights = rig.weights.clone();
        if let Some(joint) = rig.joint {
            joints.set_weights(joint, &mut weights);
        }
        let model_from_joint = |joint: u32| joints.model_from_joints[joint as usize];
        let rig_from_mesh = match rig.skin {
            Some(skin) => {
                let Skin { bones, mesh_from_model } = &self.skins[skin as usize];
                bones
                    .iter()
                    .map(|bone| *mesh_from_model * model_from_joint(bone.joint) * bone.joint_from_mesh)
                    .collect()
            }
            None => vec![DAffine3::IDENTITY],
        };

        let boxes = rig.meshes.iter().flat_map(|&mesh| self.reaches[mesh as usize].boxes(&rig_from_mesh, &weights));
        let bounds = boxes.reduce(Bounds::union)?;
        let longest = Some(bounds.size().max_element()).filter(|side| side.is_normal())?;
        let half = bounds.size().max(DVec3::splat(MIN_SIDE_SHARE * longest)) / 2.0;
        let rig_from_body = DAffine3::from_translation(bounds.center()) * DAffine3::from_scale(half);
        let body_from_rig = DAffine3::from_scale(half.recip()) * DAffine3::from_translation(-bounds.center());

        let carrier = rig.joint.filter(|_| rig.skin.is_none()).map_or(DAffine3::IDENTITY, model_from_joint);
        let model_from_body = Some(carrier * rig.placement * rig_from_body).filter(DAffine3::is_finite)?;
        let body_from_mesh = rig_from_mesh.iter().map(|bone| (body_from_rig * *bone).as_affine3a()).collect();
        Some(PlacedRig { model_from_body, pose: RigPose { body_from_mesh, weights } })
    }
}

impl Reach {
    /// A box for each bone. A vertex is a weighted mean of points in these, so it lies within the box around them all.
    fn boxes(&self, rig_from_mesh: &[DAffine3], weights: &[f32]) -> impl Iterator<Item = Bounds> {
        let mut morph = Bounds::default();
        for (target, displacements) in &self.targets {
            let weight = f64::from(weights[*target as usize]);
            let [from, to] = [displacements.min * weight, displacements.max * weight];
            morph = Bounds { min: morph.min + from.min(to), max: morph.max + from.max(to) };
        }
        self.bones.iter().map(move |(bone, vertices)| {
            let margin = ROUNDING * vertices.min.abs().max(vertices.max.abs()).max_element();
            let morphed = Bounds { min: vertices.min + morph.min - margin, max: vertices.max + morph.max + margin };
            morphed.transformed(&rig_from_mesh[*bone as usize])
        })
    }
}
