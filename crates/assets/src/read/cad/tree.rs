//! Builds a model's tree of named parts.

use glam::{DAffine3, DQuat, DVec3};

use crate::model::{Instance, Joint, Model};
use crate::read::error::{Result, invalid};
use crate::read::gltf::allowance::Allowance;
use crate::read::gltf::matrix::decompose;
use crate::read::limits::{self, reserve};

const MOST_NAME_CHARACTERS: usize = 200;

/// A name from a file, fit for a terminal.
pub(in crate::read) fn part_name(name: &str) -> String {
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    name.trim().chars().take(MOST_NAME_CHARACTERS).map(printable).collect()
}

/// Returns the index of the joint.
pub(super) fn add_joint(model: &mut Model, name: &str, joint: Joint) -> Result<u32> {
    if !(is_usable(joint.translation) && is_usable(joint.scale) && joint.rotation.is_finite()) {
        return Err(invalid!("the transform of the part \"{}\" is not made of numbers below 1e18", part_name(name)));
    }
    reserve(&mut model.joints, 1)?;
    reserve(&mut model.joint_names, 1)?;
    model.joints.push(joint);
    model.joint_names.push(part_name(name));
    Ok(model.joints.len() as u32 - 1)
}

/// Returns the joint that carries the part. A transform that shears takes a second joint, which has no name.
pub(in crate::read) fn add_part(
    model: &mut Model,
    name: &str,
    parent: Option<u32>,
    parent_from_part: DAffine3,
) -> Result<u32> {
    let (rotation, scale, inner) = decompose(parent_from_part.matrix3);
    let outer = add_joint(model, name, Joint { parent, translation: parent_from_part.translation, rotation, scale })?;
    if inner == DQuat::IDENTITY {
        return Ok(outer);
    }
    add_joint(model, "", Joint { parent: Some(outer), translation: DVec3::ZERO, rotation: inner, scale: DVec3::ONE })
}

pub(super) fn add_instances(
    model: &mut Model,
    meshes: &[u32],
    joint: Option<u32>,
    joint_from_mesh: DAffine3,
    allowance: Allowance,
) -> Result<()> {
    let count = (model.instances.len() + meshes.len()) as u64;
    limits::INSTANCES.check(count)?;
    allowance.check_instances(count)?;
    reserve(&mut model.instances, meshes.len())?;
    model.instances.extend(meshes.iter().map(|&mesh| Instance { mesh, joint, joint_from_mesh }));
    Ok(())
}

/// Checks what only the whole tree shows: how much it draws, and the products of its transforms.
pub(super) fn check(model: &Model, allowance: Allowance) -> Result<()> {
    let mut drawn = 0_u64;
    for (instance, model_from_mesh) in model.placements() {
        if !model_from_mesh.to_cols_array_2d().into_iter().map(DVec3::from).all(is_usable) {
            return Err(invalid!("the transform of a mesh is not made of finite numbers below 1e18"));
        }
        let mesh = &model.meshes[instance.mesh as usize];
        drawn += (mesh.positions.len() + mesh.triangles.len()) as u64;
    }
    allowance.check_drawn_geometry(drawn)
}

pub(super) fn is_usable(vector: DVec3) -> bool {
    vector.abs().cmple(DVec3::splat(limits::COORDINATE.into())).all()
}
