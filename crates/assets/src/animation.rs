//! Joints at a moment of the animation, as glTF 2.0 defines it in appendix C.

use glam::{DAffine3, DQuat, DVec4};

use crate::model::{Interpolation, Joint, Property, Track};

/// Where each joint stands. The animation repeats when its longest track ends.
pub(crate) fn model_from_joints(joints: &[Joint], tracks: &[Track], seconds: f64) -> Vec<DAffine3> {
    let duration = f64::from(tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f32::max));
    let seconds = if duration > 0.0 { seconds.rem_euclid(duration) } else { 0.0 };
    let mut joints = joints.to_vec();
    for track in tracks {
        let (joint, value) = (&mut joints[track.joint as usize], sample(track, seconds));
        match track.property {
            Property::Translation => joint.translation = value.truncate(),
            Property::Rotation => joint.rotation = rotation(value),
            Property::Scale => joint.scale = value.truncate(),
        }
    }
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

fn sample(track: &Track, seconds: f64) -> DVec4 {
    let stored = |index: usize| track.values[index].as_dvec4();
    let value = |key| if track.interpolation == Interpolation::CubicSpline { stored(3 * key + 1) } else { stored(key) };
    let next = track.times.partition_point(|&time| f64::from(time) <= seconds);
    if next == 0 || next == track.times.len() {
        return value(next.saturating_sub(1));
    }
    let (key, start) = (next - 1, f64::from(track.times[next - 1]));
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

    #[test]
    fn keys_are_interpolated_held_and_repeated() {
        let x_at = |interpolation, xs: &[f32], seconds| {
            let tracks = track(Property::Translation, interpolation, xs.iter().map(|&x| Vec4::X * x).collect());
            model_from_joints(&[REST], &tracks, seconds)[0].translation.x
        };
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 0.5), 2.0);
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 1.5), 3.0);
        assert_eq!(x_at(Interpolation::Linear, &[2.0, 6.0], 4.5), 3.0);
        assert_eq!(x_at(Interpolation::Step, &[2.0, 6.0], 2.9), 2.0);
        // x = (seconds - 1)^3, which a cubic spline follows exactly.
        assert_eq!(x_at(Interpolation::CubicSpline, &[0.0, 0.0, 0.0, 12.0, 8.0, 0.0], 2.0), 1.0);
    }

    #[test]
    fn a_turning_parent_carries_its_child() {
        let child = Joint { parent: Some(0), translation: DVec3::X, ..REST };
        let tracks = track(Property::Rotation, Interpolation::Linear, vec![Vec4::W, Quat::from_rotation_z(2.0).into()]);
        let position = model_from_joints(&[REST, child], &tracks, 1.5)[1].translation;
        assert!(position.abs_diff_eq(DVec3::new(0.5f64.cos(), 0.5f64.sin(), 0.0), 1e-6), "{position}");
    }
}
