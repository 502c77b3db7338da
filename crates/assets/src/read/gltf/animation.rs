//! A file's animations, with the tracks that change something drawn. glTF 2.0, section 3.11.

use glam::Vec4;
use gltf::json::animation as json;

use super::accessors::{Accessor, declared_count};
use super::buffers::Buffers;
use super::channels::Animated;
use super::document::{Animation, valid};
use super::hierarchy::Hierarchy;
use crate::model::{Interpolation, Model, Property, Track};
use crate::read::cad::part_name;
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::{self, collect, reserve};

struct Channel<'a> {
    joint: u32,
    property: Property,
    sampler: &'a json::Sampler,
}

/// What a joint does for the meshes that are drawn.
#[derive(Clone, Copy, Default)]
struct Role {
    /// Whether it or one below it has an instance or a light, or is the bone of a skin that moves.
    carries: bool,
    /// Whether it has an instance whose morph targets move.
    morphs: bool,
}

pub(super) fn read(buffers: &Buffers, hierarchy: &Hierarchy, animated: &Animated, model: &mut Model) -> Result<()> {
    let roles = roles(model);
    let mut keys = 0_u64;
    for (index, animation) in buffers.document.animations.iter().enumerate() {
        let at = |cause: Cause| cause.at(format_args!("animation {index}"));
        let channels = channels(buffers, animation, hierarchy, animated, &roles).map_err(at)?;
        let tracks = tracks(buffers, &channels, &mut keys).map_err(at)?;
        reserve(&mut model.animations, 1)?;
        reserve(&mut model.tracks, tracks.len())?;
        model.add_animation(part_name(animation.name.as_str().unwrap_or_default()), tracks);
    }
    model.warnings.extend(animated.warning());
    Ok(())
}

fn roles(model: &Model) -> Vec<Role> {
    let mut roles = vec![Role::default(); model.joints.len()];
    for instance in &model.instances {
        let Some(joint) = instance.joint else { continue };
        let deformation = model.meshes[instance.mesh as usize].deformation.as_ref();
        roles[joint as usize].carries = true;
        roles[joint as usize].morphs |= deformation.is_some_and(|deformation| !deformation.weights.is_empty());
    }
    model.lights.iter().for_each(|light| roles[light.joint as usize].carries = true);
    model.skins.iter().flat_map(|skin| &skin.bones).for_each(|bone| roles[bone.joint as usize].carries = true);
    for (index, joint) in model.joints.iter().enumerate().rev() {
        if let Some(parent) = joint.parent {
            roles[parent as usize].carries |= roles[index].carries;
        }
    }
    roles
}

fn channels<'a>(
    buffers: &Buffers,
    animation: &'a Animation,
    hierarchy: &Hierarchy,
    animated: &Animated,
    roles: &[Role],
) -> Result<Vec<Channel<'a>>> {
    let mut channels = Vec::new();
    for channel in animation.channels.iter() {
        let Some((node, property)) = animated.property(buffers.document, &channel.target) else { continue };
        let shows = |&joint: &u32| match property {
            Property::Weights { count, .. } => count > 0 && roles[joint as usize].morphs,
            _ => roles[joint as usize].carries,
        };
        if let Some(joint) = hierarchy.joint(node)?.filter(shows) {
            channels.push(Channel { joint, property, sampler: animation.samplers.item("sampler", channel.sampler)? });
        }
    }
    Ok(channels)
}

/// `all_keys` counts those of all animations.
fn tracks(buffers: &Buffers, channels: &[Channel], all_keys: &mut u64) -> Result<Vec<Track>> {
    let mut keys = 0_u64;
    for channel in channels {
        keys = keys.saturating_add(declared_count(buffers.document, channel.sampler.output)?);
    }
    *all_keys = all_keys.saturating_add(keys);
    limits::KEYFRAMES.check(*all_keys)?;
    buffers.allowance.check_keyframes(*all_keys)?;
    limits::probe_memory(20 * keys)?;
    channels.iter().map(|channel| track(buffers, channel)).collect()
}

fn track(buffers: &Buffers, &Channel { joint, property, sampler }: &Channel) -> Result<Track> {
    let (interpolation, per_key) = match valid(&sampler.interpolation, "interpolation")? {
        json::Interpolation::Step => (Interpolation::Step, 1),
        json::Interpolation::Linear => (Interpolation::Linear, 1),
        json::Interpolation::CubicSpline => (Interpolation::CubicSpline, 3),
    };
    let (components, elements_per_value) = match property {
        Property::Translation | Property::Scale => (3, 1),
        Property::Rotation => (4, 1),
        Property::Weights { count, .. } => (1, count as usize),
        Property::Visibility => (1, 1),
    };
    let input = Accessor::open(buffers, sampler.input, &[1])?;
    let output = Accessor::open(buffers, sampler.output, &[components])?;
    if input.count == 0 || input.count.checked_mul(per_key * elements_per_value) != Some(output.count) {
        return Err(invalid!("a sampler has {} values for {} times", output.count, input.count));
    }
    let times = collect((0..input.count).map(|key| input.vector(key).x))?;
    let mut values = match elements_per_value {
        1 => collect((0..output.count).map(|key| output.vector(key)))?,
        count => pack_weights(&output, count)?,
    };
    if !(times.is_sorted() && times.iter().all(|time| time.is_finite())) {
        return Err(invalid!("the times in accessor {} do not ascend", sampler.input));
    }
    if !values.iter().all(|value| value.is_finite()) {
        return Err(invalid!("a value in accessor {} is not a finite number", sampler.output));
    }
    if property == Property::Rotation {
        // Quantized rotations are only nearly of unit length. Tangents are not rotations.
        let rotations = values.iter_mut().skip(per_key / 2).step_by(per_key);
        rotations.for_each(|rotation| *rotation = rotation.normalize_or(Vec4::W));
    }
    Ok(Track { joint, property, interpolation, times, values })
}

/// Puts each run of `count` weights into vectors of its own.
fn pack_weights(output: &Accessor, count: usize) -> Result<Vec<Vec4>> {
    let width = count.div_ceil(4);
    collect((0..output.count / count * width).map(|index| {
        let first_of_value = index / width * count;
        let weight = |target: usize| if target < count { output.vector(first_of_value + target).x } else { 0.0 };
        Vec4::from_array(std::array::from_fn(|lane| weight(index % width * 4 + lane)))
    }))
}
