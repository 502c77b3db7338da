//! Each take into an animation.

use glam::{DVec4, Vec4};
use ufbx::{AnimStack, BakeOpts, BakedNode, Scene};

use super::{Placed, allocator, quaternion, vector};
use crate::model::{Interpolation, Joint, Model, Property, Track};
use crate::read::cad::part_name;
use crate::read::error::Result;
use crate::read::gltf::allowance::Allowance;
use crate::read::limits::{self, collect};

/// Each take is sampled whole, which takes time however little of the file it is.
const MOST_TAKES: usize = 64;

struct Key {
    seconds: f64,
    value: DVec4,
}

pub(super) fn read(scene: &Scene, placed: &[Placed], file_bytes: usize, model: &mut Model) -> Result<()> {
    if scene.anim_curves.is_empty() {
        return Ok(());
    }
    if !scene.blend_deformers.is_empty() {
        model.warnings.push("blend shapes are not animated, and keep the weights that they have at rest".into());
    }
    if scene.anim_stacks.len() > MOST_TAKES {
        model.warnings.push(format!("only the first {MOST_TAKES} of its {} takes are read", scene.anim_stacks.len()));
    }
    let are_carriers = carriers(model);
    if !are_carriers.contains(&true) {
        return Ok(());
    }
    let mut all_keyframes = 0;
    for take in scene.anim_stacks.iter().take(MOST_TAKES) {
        let options = BakeOpts {
            temp_allocator: allocator(file_bytes),
            result_allocator: allocator(file_bytes),
            trim_start_time: true,
            ..BakeOpts::default()
        };
        let Ok(baked) = ufbx::bake_anim(scene, &take.anim, options) else {
            model.warnings.push(left_out(take));
            return Ok(());
        };
        let mut tracks = Vec::new();
        for node in &baked.nodes {
            let joint = placed[node.typed_id as usize].joint;
            if let Some(joint) = joint.filter(|&joint| node.typed_id > 0 && are_carriers[joint as usize]) {
                add_tracks(node, joint, &model.joints[joint as usize], &mut tracks)?;
            }
        }
        if tracks.iter().all(|track| track.times.len() == 1) {
            tracks.clear();
        }
        all_keyframes += tracks.iter().map(|track| track.times.len() as u64).sum::<u64>();
        if limits::KEYFRAMES
            .check(all_keyframes)
            .and(Allowance(file_bytes as u64).check_keyframes(all_keyframes))
            .is_err()
        {
            model.warnings.push(left_out(take));
            return Ok(());
        }
        model.add_animation(part_name(&take.element.name), tracks);
    }
    Ok(())
}

fn left_out(take: &AnimStack) -> String {
    format!(
        "its animation is left out from the take \"{}\" on: it is damaged or too large",
        part_name(&take.element.name)
    )
}

/// Whether each joint has a mesh or a bone on or below it.
fn carriers(model: &Model) -> Vec<bool> {
    let mut are_carriers = vec![false; model.joints.len()];
    model.instances.iter().filter_map(|instance| instance.joint).for_each(|joint| are_carriers[joint as usize] = true);
    model.skins.iter().flat_map(|skin| &skin.bones).for_each(|bone| are_carriers[bone.joint as usize] = true);
    for (index, joint) in model.joints.iter().enumerate().rev() {
        if let Some(parent) = joint.parent {
            are_carriers[parent as usize] |= are_carriers[index];
        }
    }
    are_carriers
}

fn add_tracks(node: &BakedNode, joint: u32, rest: &Joint, tracks: &mut Vec<Track>) -> Result<()> {
    let of_vector = |key: &ufbx::BakedVec3| Key { seconds: key.time, value: vector(key.value).extend(0.0) };
    let of_rotation = |key: &ufbx::BakedQuat| Key { seconds: key.time, value: quaternion(key.value).into() };
    let translations = collect(node.translation_keys.iter().map(of_vector))?;
    let rotations = collect(node.rotation_keys.iter().map(of_rotation))?;
    let scales = collect(node.scale_keys.iter().map(of_vector))?;
    tracks.extend(track(joint, Property::Translation, translations, rest.translation.extend(0.0)));
    tracks.extend(track(joint, Property::Rotation, rotations, rest.rotation.into()));
    tracks.extend(track(joint, Property::Scale, scales, rest.scale.extend(0.0)));
    Ok(())
}

/// Returns `None` if the keys leave the joint at rest.
fn track(joint: u32, property: Property, mut keys: Vec<Key>, rest: DVec4) -> Option<Track> {
    let most = f64::from(limits::COORDINATE);
    keys.retain(|key| key.seconds.abs() <= most && key.value.abs().cmple(DVec4::splat(most)).all());
    let first = keys.first()?.value;
    if keys.iter().all(|key| key.value == first) {
        keys.truncate(1);
    }
    if keys.len() == 1 && first.abs_diff_eq(rest, 1e-6) || !keys.is_sorted_by_key(|key| key.seconds) {
        return None;
    }
    let times = keys.iter().map(|key| key.seconds as f32).collect();
    let values: Vec<Vec4> = keys.iter().map(|key| key.value.as_vec4()).collect();
    Some(Track { joint, property, interpolation: Interpolation::Linear, times, values })
}
