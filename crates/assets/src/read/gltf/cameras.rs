//! The nodes that have cameras. glTF 2.0, section 3.10.

use glam::DVec3;

use super::document::Document;
use super::hierarchy::{Hierarchy, is_usable};
use crate::Camera;
use crate::animation::model_from_joints;
use crate::model::Model;
use crate::read::cad::part_name;
use crate::read::error::Result;
use crate::read::limits::reserve;

/// Adds them to `model`, in the order of their nodes. One whose transform leaves it no direction is left out.
pub(super) fn read(document: &Document, hierarchy: &Hierarchy, model: &mut Model) -> Result<()> {
    if document.cameras.is_empty() {
        return Ok(());
    }
    let model_from_joints = model_from_joints(&model.joints);
    for (index, node) in document.nodes.iter().enumerate() {
        let Some((camera, joint)) = node.camera.zip(hierarchy.joint(index)?) else { continue };
        let names = [&node.name, &document.cameras.item("camera", camera)?.name];
        let name = names.iter().filter_map(|name| name.as_str()).map(part_name).find(|name| !name.is_empty());

        // A camera looks along its -Z, with its Y up.
        let model_from_camera = model_from_joints[joint as usize];
        let position = model_from_camera.translation;
        let Some(direction) = model_from_camera.transform_vector3(DVec3::NEG_Z).try_normalize() else { continue };
        let up = model_from_camera.transform_vector3(DVec3::Y).reject_from_normalized(direction).try_normalize();
        if let Some(up) = up.filter(|_| is_usable(&position.to_array())) {
            reserve(&mut model.cameras, 1)?;
            model.cameras.push(Camera { name: name.unwrap_or_default(), position, direction, up });
        }
    }
    Ok(())
}
