//! A whole model at one moment of its animations.

use glam::{DAffine3, Vec3};

use super::rig::PlacedRig;
use super::tracks::Joints;
use super::{AnimationChoice, RigPose, table};
use crate::format::{Directory, Layout};
use crate::model::Light;
use crate::{Body, Prepared};

/// Where a model's bodies stand at one moment, and how they deform.
///
/// Making one takes time for each joint, track and weight, but none for the vertices.
pub struct Posture {
    joints: Joints,
    /// `None` for a rig that does not show.
    rigs: Vec<Option<PlacedRig>>,
}

impl Posture {
    /// A choice that the model does not have leaves it at rest.
    pub(crate) fn new(directory: &Directory, choice: &AnimationChoice, seconds: f64) -> Self {
        let playing = &directory.animations[choice.find(&directory.animations).unwrap_or_default()];
        let tracks = playing.iter().flat_map(|animation| {
            let own_seconds = if animation.seconds > 0.0 { seconds.rem_euclid(animation.seconds) } else { 0.0 };
            let tracks = &directory.tracks[animation.tracks.start as usize..animation.tracks.end as usize];
            tracks.iter().map(move |track| (track, own_seconds))
        });
        let joints = Joints::new(&directory.joints, &directory.hidden_joints, tracks);
        let rigs = directory.rigs.list.iter().map(|rig| {
            let is_visible = rig.joint.is_none_or(|joint| joints.are_visible[joint as usize]);
            is_visible.then(|| directory.rigs.place(rig, &joints)).flatten()
        });
        Self { rigs: rigs.collect(), joints }
    }

    /// Where a body stands, unless it is hidden.
    pub fn model_from_body(&self, body: &Body) -> Option<DAffine3> {
        let model_from_carrier = match (body.carrier, self.rig_of(body)) {
            (_, Some(rig)) => self.model_from_rig_body(rig)?,
            (Some(joint), None) if !self.joints.are_visible[joint as usize] => return None,
            (Some(joint), None) => self.joints.model_from_joints[joint as usize],
            (None, None) => DAffine3::IDENTITY,
        };
        Some(model_from_carrier * DAffine3::from_translation(body.origin))
    }

    /// Where one of the model's lights stands, unless it is hidden.
    pub fn model_from_light(&self, light: &Light) -> Option<DAffine3> {
        self.joints.are_visible[light.joint as usize].then(|| self.joints.model_from_joints[light.joint as usize])
    }

    /// What deforms a body's vertices, if it deforms and shows.
    pub fn pose_of(&self, body: &Body) -> Option<&RigPose> {
        self.pose_of_rig(self.rig_of(body)?)
    }

    pub(crate) fn model_from_rig_body(&self, rig: usize) -> Option<DAffine3> {
        Some(self.rigs[rig].as_ref()?.model_from_body)
    }

    pub(crate) fn pose_of_rig(&self, rig: usize) -> Option<&RigPose> {
        Some(&self.rigs[rig].as_ref()?.pose)
    }

    fn rig_of(&self, body: &Body) -> Option<usize> {
        (body.carrier? as usize).checked_sub(self.joints.model_from_joints.len())
    }
}

impl Prepared {
    /// The model at a moment of the animations that are chosen. A choice that it does not have leaves it at rest.
    pub fn posture(&self, choice: &AnimationChoice, seconds: f64) -> Posture {
        Posture::new(self.directory(), choice, seconds)
    }

    /// The position of a vertex of a [page](Self::read_page) as it is drawn, in the coordinates of its instance. `pose` is
    /// [that of its body](Posture::pose_of).
    pub fn posed_position(&self, vertex: &[u8], pose: Option<&RigPose>) -> Vec3 {
        let position: Vec3 = bytemuck::pod_read_unaligned(&vertex[..size_of::<Vec3>()]);
        let record = vertex.get(Layout::Textured.stride()..).and_then(<[u8]>::first_chunk);
        let deformed = || table::deform(self.deformation_table(), u32::from_ne_bytes(*record?), position, pose?);
        deformed().unwrap_or(position)
    }
}
