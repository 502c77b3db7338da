//! The tracks of the first animation that moves something drawn.

use gltf::json::animation as json;
use gltf::json::validation::Checked::Valid;

use super::accessors::{Accessor, declared_count};
use super::buffers::Buffers;
use super::document::{Animation, valid};
use super::hierarchy::Hierarchy;
use crate::model::{Interpolation, Model, Property, Track};
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::{self, collect};

struct Channel<'a> {
    joint: u32,
    property: Property,
    sampler: &'a json::Sampler,
}

pub(super) fn read(buffers: &Buffers, hierarchy: &Hierarchy, model: &mut Model) -> Result<()> {
    let carries = carriers(model);
    let mut moving = 0;
    for (index, animation) in buffers.document.animations.iter().enumerate() {
        let at = |cause: Cause| cause.at(format_args!("animation {index}"));
        let channels = channels(animation, hierarchy, &carries).map_err(at)?;
        if moving == 0 {
            model.tracks = tracks(buffers, &channels).map_err(at)?;
        }
        moving += usize::from(!channels.is_empty());
    }
    model.warnings.extend((moving > 1).then(|| format!("only the first of {moving} animations plays")));
    Ok(())
}

/// For each joint, whether it or one below it has an instance. The bones of a skin have none.
fn carriers(model: &Model) -> Vec<bool> {
    let mut carries = vec![false; model.joints.len()];
    model.instances.iter().filter_map(|instance| instance.joint).for_each(|joint| carries[joint as usize] = true);
    for (index, joint) in model.joints.iter().enumerate().rev() {
        if let Some(parent) = joint.parent {
            carries[parent as usize] |= carries[index];
        }
    }
    carries
}

fn channels<'a>(animation: &'a Animation, hierarchy: &Hierarchy, carries: &[bool]) -> Result<Vec<Channel<'a>>> {
    let mut channels = Vec::new();
    for channel in animation.channels.iter() {
        let (node, property) = match (channel.target.node, channel.target.path) {
            (Some(node), Valid(json::Property::Translation)) => (node, Property::Translation),
            (Some(node), Valid(json::Property::Rotation)) => (node, Property::Rotation),
            (Some(node), Valid(json::Property::Scale)) => (node, Property::Scale),
            _ => continue,
        };
        if let Some(joint) = hierarchy.joint(node)?.filter(|&joint| carries[joint as usize]) {
            channels.push(Channel { joint, property, sampler: animation.samplers.item("sampler", channel.sampler)? });
        }
    }
    Ok(channels)
}

fn tracks(buffers: &Buffers, channels: &[Channel]) -> Result<Vec<Track>> {
    let mut keys = 0_u64;
    for channel in channels {
        keys = keys.saturating_add(declared_count(buffers.document, channel.sampler.output)?);
    }
    limits::KEYFRAMES.check(keys)?;
    buffers.allowance.check_keyframes(keys)?;
    limits::probe_memory(20 * keys)?;
    channels.iter().map(|channel| track(buffers, channel)).collect()
}

fn track(buffers: &Buffers, &Channel { joint, property, sampler }: &Channel) -> Result<Track> {
    let (interpolation, per_key) = match valid(&sampler.interpolation, "interpolation")? {
        json::Interpolation::Step => (Interpolation::Step, 1),
        json::Interpolation::Linear => (Interpolation::Linear, 1),
        json::Interpolation::CubicSpline => (Interpolation::CubicSpline, 3),
    };
    let input = Accessor::open(buffers, sampler.input, &[1])?;
    let output = Accessor::open(buffers, sampler.output, &[if property == Property::Rotation { 4 } else { 3 }])?;
    if input.count == 0 || output.count != per_key * input.count {
        return Err(invalid!("a sampler has {} values for {} times", output.count, input.count));
    }
    let times = collect((0..input.count).map(|key| input.vector(key).x))?;
    let mut values = collect((0..output.count).map(|key| output.vector(key)))?;
    if !(times.is_sorted() && times.iter().all(|time| time.is_finite())) {
        return Err(invalid!("the times in accessor {} do not ascend", sampler.input));
    }
    if !values.iter().all(|value| value.is_finite()) {
        return Err(invalid!("a value in accessor {} is not a finite number", sampler.output));
    }
    if property == Property::Rotation {
        // Quantized rotations are only nearly of unit length. Tangents are not rotations.
        let rotations = values.iter_mut().skip(per_key / 2).step_by(per_key);
        rotations.for_each(|rotation| *rotation = rotation.normalize_or(glam::Vec4::W));
    }
    Ok(Track { joint, property, interpolation, times, values })
}
