//! Sorting a model's instances into the bodies that move as one.

use glam::DAffine3;

use super::rigs::Deformed;
use crate::model::{Joint, Model};
use crate::part_tree::PartTree;

/// Where a mesh stands on the joint that moves it.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    /// Its rig, or else the nearest joint above it that an animation moves, as [`Body::carrier`](crate::Body) numbers them.
    pub carrier: Option<u32>,
    pub carrier_from_mesh: DAffine3,
    /// The leaf of the tree of parts that it belongs to.
    pub named_part: Option<u32>,
}

/// Returns the instances of each mesh, and leaves the model only the joints that their carriers depend on.
pub(super) fn by_mesh(model: &mut Model, part_tree: &PartTree, deformed: &mut Deformed) -> Vec<Vec<Carried>> {
    let mut are_moved = vec![false; model.joints.len()];
    model.tracks.iter().for_each(|track| are_moved[track.joint as usize] = true);

    let mut are_kept = are_moved.clone();
    deformed.rigs.joints_mut().for_each(|joint| are_kept[*joint as usize] = true);
    model.lights.iter().for_each(|light| are_kept[light.joint as usize] = true);
    // A parent comes before its children.
    for (index, joint) in model.joints.iter().enumerate().rev() {
        if let Some(parent) = joint.parent {
            are_kept[parent as usize] |= are_kept[index];
        }
    }

    let on_model = Carried { carrier: None, carrier_from_mesh: DAffine3::IDENTITY, named_part: None };
    let mut kept = Vec::new();
    let mut new_numbers = Vec::with_capacity(model.joints.len());
    let mut on_carriers: Vec<Carried> = Vec::with_capacity(model.joints.len());
    for (index, joint) in model.joints.iter().enumerate() {
        new_numbers.push(kept.len() as u32);
        if are_kept[index] {
            kept.push(Joint { parent: joint.parent.map(|parent| new_numbers[parent as usize]), ..*joint });
        }
        on_carriers.push(if are_moved[index] {
            Carried { carrier: Some(new_numbers[index]), ..on_model }
        } else {
            let local = DAffine3::from_scale_rotation_translation(joint.scale, joint.rotation, joint.translation);
            joint.parent.map_or(on_model, |parent| on_carriers[parent as usize]).then(local)
        });
    }

    let mut by_mesh = Vec::new();
    for (index, instance) in std::mem::take(&mut model.instances).into_iter().enumerate() {
        by_mesh.resize(by_mesh.len().max(instance.mesh as usize + 1), Vec::new());
        let joint = instance.joint.map_or(on_model, |joint| on_carriers[joint as usize]);
        let carried = match deformed.rig_of_instance.get(&index) {
            Some(rig) => Carried { carrier: Some(kept.len() as u32 + rig), ..on_model },
            None => joint.then(instance.joint_from_mesh),
        };
        let named_part = part_tree.leaf_of(instance.joint);
        by_mesh[instance.mesh as usize].push(Carried { named_part, ..carried });
    }
    model.tracks.iter_mut().for_each(|track| track.joint = new_numbers[track.joint as usize]);
    model.hidden_joints.retain(|&joint| are_kept[joint as usize]);
    for joint in model.hidden_joints.iter_mut().chain(deformed.rigs.joints_mut()) {
        *joint = new_numbers[*joint as usize];
    }
    model.lights.iter_mut().for_each(|light| light.joint = new_numbers[light.joint as usize]);
    model.joints = kept;
    model.joint_names.clear();
    by_mesh
}

impl Carried {
    pub fn then(self, local: DAffine3) -> Self {
        Self { carrier_from_mesh: self.carrier_from_mesh * local, ..self }
    }
}
