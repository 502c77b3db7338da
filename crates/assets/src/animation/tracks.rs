//! Joints at a moment of their tracks, as glTF 2.0 defines it in appendix C.

use glam::{DAffine3, DQuat, DVec4};

use crate::model::{Interpolation, Joint, Property, Track};

/// What some tracks make of a model's joints.
pub(super) struct Joints {
    pub model_from_joints: Vec<DAffine3>,
    /// Whether each joint and all above it are shown.
    pub are_visible: Vec<bool>,
    /// By joint, and then in the order of the tracks.
    weights: Vec<Weight>,
}

/// The weight that a track gives to one morph target.
struct Weight {
    joint: u32,
    target: u32,
    value: f32,
}

impl Joints {
    /// `hidden` lists the joints that are hidden at rest. Each track comes with the seconds at which it is sampled.
    pub fn new<'a>(joints: &[Joint], hidden: &[u32], tracks: impl Iterator<Item = (&'a Track, f64)>) -> Self {
        let mut joints = joints.to_vec();
        let mut are_visible = vec![true; joints.len()];
        hidden.iter().for_each(|&joint| are_visible[joint as usize] = false);
        let mut weights = Vec::new();
        for (track, seconds) in tracks {
            let joint = &mut joints[track.joint as usize];
            let value = |column| sample(track, column, seconds);
            match track.property {
                Property::Translation => joint.translation = value(0).truncate(),
                Property::Rotation => joint.rotation = rotation(value(0)),
                Property::Scale => joint.scale = value(0).truncate(),
                Property::Visibility => are_visible[track.joint as usize] = value(0).x != 0.0,
                Property::Weights { first, count } => {
                    let values = (0..track.property.width()).flat_map(|column| value(column).as_vec4().to_array());
                    let weight = |(target, value)| Weight { joint: track.joint, target, value };
                    weights.extend((first..first + count).zip(values).map(weight));
                }
            }
        }
        weights.sort_by_key(|weight| weight.joint);
        for (index, joint) in joints.iter().enumerate() {
            are_visible[index] &= joint.parent.is_none_or(|parent| are_visible[parent as usize]);
        }
        Self { model_from_joints: model_from_joints(&joints), are_visible, weights }
    }

    /// Replaces those of a joint's weights that a track gives.
    pub fn set_weights(&self, joint: u32, weights: &mut [f32]) {
        let first = self.weights.partition_point(|weight| weight.joint < joint);
        for given in self.weights[first..].iter().take_while(|weight| weight.joint == joint) {
            if let Some(weight) = weights.get_mut(given.target as usize) {
                *weight = given.value;
            }
        }
    }
}

/// Where each joint stands.
pub(crate) fn model_from_joints(joints: &[Joint]) -> Vec<DAffine3> {
    let mut placed: Vec<DAffine3> = Vec::with_capacity(joints.len());
    for joint in joints {
        let local = DAffine3::from_scale_rotation_translation(joint.scale, joint.rotation, joint.translation);
        placed.push(joint.parent.map_or(local, |parent| placed[parent as usize] * local));
    }
    placed
}

fn rotation(value: DVec4) -> DQuat {
    DQuat::from_vec4(value.normalize_or(DVec4::W))
}

/// One of the vectors that make up a track's value.
fn sample(track: &Track, column: usize, seconds: f64) -> DVec4 {
    let stored = |index: usize| track.values[index * track.property.width() + column].as_dvec4();
    let value = |key| if track.interpolation == Interpolation::CubicSpline { stored(3 * key + 1) } else { stored(key) };
    let next = track.times.partition_point(|&time| f64::from(time) <= seconds);
    if next == 0 || next == track.times.len() {
        return value(next.saturating_sub(1));
    }
    let key = next - 1;
    let start = f64::from(track.times[key]);
    let span = f64::from(track.times[next]) - start;
    let t = (seconds - start) / span;
    match (track.interpolation, track.property) {
        (Interpolation::Step, _) => value(key),
        (Interpolation::Linear, Property::Rotation) => rotation(value(key)).slerp(rotation(value(next)), t).into(),
        (Interpolation::Linear, _) => value(key).lerp(value(next), t),
        (Interpolation::CubicSpline, _) => {
            let tangents = stored(3 * key + 2) * (1.0 - t) - stored(3 * next) * t;
            value(key).lerp(value(next), t * t * (3.0 - 2.0 * t)) + tangents * span * t * (1.0 - t)
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, Quat, Vec4};

    use super::*;

    const REST: Joint = Joint { parent: None, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };

    fn track(property: Property, interpolation: Interpolation, values: Vec<Vec4>) -> [Track; 1] {
        [Track { joint: 0, property, interpolation, times: vec![1.0, 3.0], values }]
    }

    fn placed(joints: &[Joint], [track]: &[Track; 1], seconds: f64) -> Vec<DAffine3> {
        Joints::new(joints, &[], [(track, seconds)].into_iter()).model_from_joints
    }

    #[test]
    fn keys_are_interpolated_and_held() {
        let x_at = |interpolation, xs: &[f32], seconds| {
            let tracks = track(Property::Translation, interpolation, xs.iter().map(|&x| Vec4::X * x).collect());
            placed(&[REST], &tracks, seconds)[0].translation.x
        };
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 0.5), 2.0);
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 1.5), 3.0);
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 4.5), 6.0);
        assert_eq!(x_at(Interpolation::Step, &[2.0, 6.0], 2.9), 2.0);
        // x = (seconds - 1)^3, which a cubic spline follows exactly.
        assert_eq!(x_at(Interpolation::CubicSpline, &[0.0, 0.0, 0.0, 12.0, 8.0, 0.0], 2.0), 1.0);
    }

    #[test]
    fn a_turning_parent_carries_its_child() {
        let child = Joint { parent: Some(0), translation: DVec3::X, ..REST };
        let tracks = track(Property::Rotation, Interpolation::Linear, vec![Vec4::W, Quat::from_rotation_z(2.0).into()]);
        let position = placed(&[REST, child], &tracks, 1.5)[1].translation;
        assert!(position.abs_diff_eq(DVec3::new(0.5f64.cos(), 0.5f64.sin(), 0.0), 1e-6), "{position}");
    }
}
