//! The meshes of the scene's nodes into instances, with those of EXT_mesh_gpu_instancing.

use std::collections::BTreeMap;

use glam::{DAffine3, Vec4};

use super::accessors::{Accessor, declared_count};
use super::buffers::Buffers;
use super::document::{Document, Node};
use super::hierarchy::{Hierarchy, is_usable, unit_rotation};
use super::meshes::Parts;
use super::skin::Skin;
use crate::animation::model_from_joints;
use crate::model::{Instance, Model};
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, reserve};

const ATTRIBUTES: [(&str, usize); 3] = [("TRANSLATION", 3), ("ROTATION", 4), ("SCALE", 3)];
/// About what one instance takes while it is prepared, and again in each frame that selects and draws it.
const BYTES_PER_INSTANCE: u64 = 768;

/// Adds the instances to `model`, and returns how many vertices the file lists for them.
pub(super) fn place(
    buffers: &Buffers,
    hierarchy: &Hierarchy,
    parts: &[Parts],
    skins: &BTreeMap<usize, Skin>,
    model: &mut Model,
) -> Result<u64> {
    let document = buffers.document;
    let drawn = || hierarchy.carriers.iter().filter(|carrier| !parts[carrier.shape].meshes.is_empty());
    let mut instances = 0_u64;
    let mut stacked = 0_u64;
    let mut elements = 0_u64;
    let mut vertices = 0_u64;
    for carrier in drawn() {
        let parts = &parts[carrier.shape];
        let copies = copies(document, &document.nodes[carrier.node])?;
        instances = instances.saturating_add(copies.saturating_mul(parts.meshes.len() as u64));
        stacked = stacked.saturating_add(stacked_copies(document, &document.nodes[carrier.node], copies));
        elements = elements.saturating_add(copies.saturating_mul(parts.elements));
        vertices = vertices.saturating_add(copies.saturating_mul(parts.listed_vertices));
    }
    limits::INSTANCES.check(instances)?;
    limits::IMPLIED_INSTANCES.check(stacked)?;
    buffers.allowance.check_instances(instances)?;
    buffers.allowance.check_drawn_geometry(elements)?;
    limits::probe_memory(BYTES_PER_INSTANCE * instances)
        .map_err(|cause| cause.at(format_args!("{instances} instances")))?;
    reserve(&mut model.instances, instances as usize)?;

    let model_from_joint = if skins.is_empty() { Vec::new() } else { model_from_joints(&model.joints) };
    for carrier in drawn() {
        let node = &document.nodes[carrier.node];
        // Only its bones place a skinned mesh, and they have done so already. One that deforms needs its own node still.
        let skin = hierarchy.shapes[carrier.shape].skin.map(|skin| &skins[&skin]);
        let node_from_model =
            skin.map(|_| model_from_joint[carrier.joint as usize].inverse()).filter(DAffine3::is_finite);
        let hanging = |deforms: bool| match (skin, node_from_model.filter(|_| deforms)) {
            (_, Some(node_from_model)) => (Some(carrier.joint), node_from_model),
            (Some(skin), None) => (skin.carrier, skin.carrier_from_model),
            (None, None) => (Some(carrier.joint), DAffine3::IDENTITY),
        };
        let transforms = transforms(buffers, node, copies(document, node)? as usize);
        for transform in transforms.map_err(|cause| cause.at(format_args!("instances of node {}", carrier.node)))? {
            let instance = |&mesh: &u32| {
                let (joint, joint_from_copy) = hanging(model.meshes[mesh as usize].deformation.is_some());
                Instance { mesh, joint, joint_from_mesh: joint_from_copy * transform }
            };
            model.instances.extend(parts[carrier.shape].meshes.iter().map(instance));
        }
    }
    if !model.placements().all(|(_, model_from_mesh)| is_usable(&model_from_mesh.to_cols_array())) {
        return Err(invalid!("the transform of a mesh is not made of finite numbers below 1e18"));
    }
    Ok(vertices)
}

pub(super) fn copies(document: &Document, node: &Node) -> Result<u64> {
    let attribute = node.extensions.instancing.as_ref().and_then(|all| all.attributes.values().next());
    attribute.map_or(Ok(1), |&accessor| declared_count(document, accessor))
}

/// How many copies the file holds no transform for. They all lie on top of one more.
fn stacked_copies(document: &Document, node: &Node, copies: u64) -> u64 {
    let held = |name: &str| {
        let accessor = document.accessors.get(node.extensions.instancing.as_ref()?.attributes.get(name)?.value())?;
        accessor.buffer_view.map(|_| copies).or(accessor.sparse.as_ref().map(|sparse| sparse.count.0))
    };
    ATTRIBUTES.iter().filter_map(|(name, _)| held(name)).fold(copies.saturating_sub(1), u64::saturating_sub)
}

/// Those of EXT_mesh_gpu_instancing, or one identity.
fn transforms<'a>(
    buffers: &'a Buffers,
    node: &Node,
    copies: usize,
) -> Result<impl Iterator<Item = DAffine3> + use<'a>> {
    let [translations, rotations, scales] = ATTRIBUTES.map(|(name, components)| {
        let index = node.extensions.instancing.as_ref().and_then(|all| all.attributes.get(name));
        match index.map(|&index| Accessor::open(buffers, index, &[components])).transpose()? {
            Some(found) if found.count != copies => Err(invalid!("{name} has {} of {copies} elements", found.count)),
            found => Ok(found),
        }
    });
    let (translations, rotations, scales) = (translations?, rotations?, scales?);
    Ok((0..copies).map(move |copy| {
        let value = |all: &Option<Accessor>, default| all.as_ref().map_or(default, |all| all.vector(copy)).as_dvec4();
        DAffine3::from_scale_rotation_translation(
            value(&scales, Vec4::ONE).truncate(),
            unit_rotation(value(&rotations, Vec4::W)),
            value(&translations, Vec4::ZERO).truncate(),
        )
    }))
}
