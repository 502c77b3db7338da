//! Making the deformation table of a model, and a rig for each placement of the meshes that deform.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};

use crate::animation::rig::{Reach, Rig, Rigs};
use crate::animation::{Posture, table};
use crate::format::Directory;
use crate::model::{Deformation, Model};
use crate::{AnimationChoice, Bounds};

/// What a start view frames is measured at about this many moments of all animations, and at most so many of one.
const FRAMED_MOMENTS: usize = 256;
const MAX_FRAMED_MOMENTS_EACH: usize = 32;
/// It takes fewer moments if it would place more bones than this in all.
const MAX_FRAMED_BONES: usize = 10_000_000;
/// It is measured on about this many vertices of all rigs.
const FRAMED_VERTICES: usize = 20_000;

/// What has been taken out of the meshes that deform.
#[derive(Default)]
pub(super) struct Deformed {
    pub table: Vec<u32>,
    pub rigs: Rigs,
    /// By index into [`Model::instances`], the rig of each instance that has one.
    pub rig_of_instance: BTreeMap<usize, u32>,
    /// In the order of [`Rigs::reaches`].
    meshes: Vec<DeformedMesh>,
    /// By index into [`Model::meshes`], an index into `meshes`.
    numbers: BTreeMap<usize, u32>,
}

struct DeformedMesh {
    /// Without its displacements and its influences, which are in the table.
    deformation: Deformation,
    /// Where the record of each vertex begins in the table.
    records: Vec<u32>,
}

impl Deformed {
    /// Leaves the meshes that deform with the vertices that they have before that.
    pub fn take(model: &mut Model) -> Self {
        let mut deformed = Self::default();
        for (index, mesh) in model.meshes.iter_mut().enumerate() {
            let Some(deformation) = mesh.deformation.take() else { continue };
            let records = table::append(&mut deformed.table, &deformation);
            deformed.rigs.reaches.push(reach(&deformation));
            let Deformation { positions, normals, weights, skin, .. } = *deformation;
            mesh.origin = DVec3::ZERO;
            mesh.positions.clone_from(&positions);
            mesh.normals = normals;
            deformed.numbers.insert(index, deformed.meshes.len() as u32);
            let deformation = Deformation { positions, weights, skin, ..Deformation::default() };
            deformed.meshes.push(DeformedMesh { deformation, records });
        }
        if !deformed.meshes.is_empty() {
            deformed.add_rigs(model);
            deformed.rigs.skins = std::mem::take(&mut model.skins);
        }
        deformed
    }

    /// Instances that follow each other and deform alike share a rig, so that no crack opens between them.
    fn add_rigs(&mut self, model: &Model) {
        let rigs = &mut self.rigs.list;
        for (index, (instance, model_from_mesh)) in model.placements().enumerate() {
            let Some(&mesh) = self.numbers.get(&(instance.mesh as usize)) else { continue };
            let Deformation { skin, weights, .. } = &self.meshes[mesh as usize].deformation;
            let placement = if skin.is_some() { model_from_mesh } else { instance.joint_from_mesh };
            let is_alike = |rig: &&mut Rig| {
                rig.joint == instance.joint
                    && rig.skin == *skin
                    && rig.placement == placement
                    && rig.weights == *weights
            };
            match rigs.last_mut().filter(is_alike) {
                Some(rig) => rig.meshes.push(mesh),
                None => {
                    let weights = weights.clone();
                    rigs.push(Rig { joint: instance.joint, skin: *skin, placement, weights, meshes: vec![mesh] });
                }
            }
            self.rig_of_instance.insert(index, rigs.len() as u32 - 1);
        }
    }

    /// Where the record of each of a mesh's vertices begins. This is empty for a mesh that does not deform.
    pub fn records_of(&self, mesh: usize) -> &[u32] {
        self.numbers.get(&mesh).map_or(&[], |&number| &self.meshes[number as usize].records)
    }

    /// The box around a sample of the rigs' vertices, at a sample of the moments of each animation. The directory has the
    /// rigs and the animations.
    pub fn swept_bounds(&self, directory: &Directory) -> Option<Bounds> {
        let rigs = &directory.rigs.list;
        if rigs.is_empty() {
            return None;
        }
        let placed = rigs.iter().flat_map(|rig| &rig.meshes).map(|&mesh| self.meshes[mesh as usize].records.len());
        let stride = placed.sum::<usize>() / FRAMED_VERTICES + 1;
        let bones = rigs.iter().map(|rig| rig.skin.map_or(1, |skin| directory.rigs.skins[skin as usize].bones.len()));
        let all_moments = (MAX_FRAMED_BONES / (directory.joints.len() + bones.sum::<usize>())).clamp(1, FRAMED_MOMENTS);
        let moments = (all_moments / directory.animations.len().max(1)).clamp(1, MAX_FRAMED_MOMENTS_EACH);

        let mut boxes = Vec::new();
        for (number, animation) in (1..).zip(&directory.animations).take(all_moments) {
            for moment in 0..=moments {
                // The very end of an animation is its start again.
                let seconds = animation.seconds * (moment as f64 / moments as f64).min(0.9999);
                let posture = Posture::new(directory, &AnimationChoice::Number(number), seconds);
                let of_rigs = rigs.iter().enumerate().filter_map(|(index, rig)| {
                    let model_from_body = posture.model_from_rig_body(index)?;
                    let pose = posture.pose_of_rig(index)?;
                    let vertices = rig.meshes.iter().flat_map(|&mesh| self.meshes[mesh as usize].sample(stride));
                    let posed = vertices.filter_map(|(record, at)| table::deform(&self.table, record, at, pose));
                    Bounds::around(posed.map(|position| model_from_body.transform_point3(position.as_dvec3())))
                });
                boxes.extend(of_rigs.filter(|bounds| bounds.size().as_vec3().is_finite()).reduce(Bounds::union));
            }
        }
        boxes.into_iter().reduce(Bounds::union)
    }
}

impl DeformedMesh {
    /// The record and the position of one vertex in every `stride`.
    fn sample(&self, stride: usize) -> impl Iterator<Item = (u32, Vec3)> {
        let records = self.records.iter().copied().step_by(stride);
        records.zip(self.deformation.positions.iter().copied().step_by(stride))
    }
}

fn reach(deformation: &Deformation) -> Reach {
    let around = |point: Vec3| Bounds { min: point.as_dvec3(), max: point.as_dvec3() };
    let mut bones = BTreeMap::new();
    let mut add_to_bone = |bone: u32, position: Vec3| {
        let bounds = bones.entry(bone).or_insert(around(position));
        *bounds = bounds.union(around(position));
    };
    match deformation.skin {
        Some(_) => {
            let influences = deformation.influences.iter();
            influences.for_each(|it| add_to_bone(it.bone, deformation.positions[it.vertex as usize]));
        }
        None => deformation.positions.iter().for_each(|&position| add_to_bone(0, position)),
    }

    let mut targets = BTreeMap::<u32, Bounds>::new();
    for displacement in &deformation.displacements {
        let bounds = targets.entry(displacement.target).or_default();
        *bounds = bounds.union(around(displacement.position));
    }
    Reach { bones: bones.into_iter().collect(), targets: targets.into_iter().collect() }
}
