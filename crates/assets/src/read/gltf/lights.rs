//! KHR_lights_punctual: the lights that the scene's nodes carry.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use glam::{DVec3, UVec3, Vec3};
use serde::Deserialize;

use super::document::{Document, List, extension};
use super::hierarchy::Hierarchy;
use crate::animation::model_from_joints;
use crate::model::{Light, LightKind, MAX_LIGHTS, Model};
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, reserve};
use crate::read::text::quoted;

/// Lights are dimmed together if they make a white surface brighter than this at half of the places that they reach.
/// Files with the true candelas of lamps, or the true lux of the sun, would otherwise be white all over.
const MAX_TYPICAL_WHITE: f64 = 1.5;
/// The model's box is sampled at this many places along each side.
const SAMPLES_PER_SIDE: u32 = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definitions {
    lights: List<Definition>,
}

#[derive(Deserialize)]
struct Definition {
    #[serde(rename = "type")]
    kind: String,
    color: Option<Vec3>,
    /// In candelas, or in lux for a directional light.
    intensity: Option<f32>,
    range: Option<f32>,
    #[serde(default)]
    spot: Cone,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cone {
    inner_cone_angle: f32,
    outer_cone_angle: Option<f32>,
}

/// Adds them to `model`, which has its instances already.
pub(super) fn read(document: &Document, hierarchy: &Hierarchy, model: &mut Model) -> Result<()> {
    let Definitions { lights } = extension(Some(&document.extensions), "KHR_lights_punctual")?.unwrap_or_default();
    for &node in &hierarchy.visible_nodes {
        let Some((carried, joint)) = document.nodes[node].extensions.light.as_ref().zip(hierarchy.joint(node)?) else {
            continue;
        };
        let light = lights.item("light", carried.light)?.on(joint);
        let light = light.map_err(|cause| cause.at(format_args!("light {}", carried.light)))?;
        reserve(&mut model.lights, 1)?;
        model.lights.extend((light.color != Vec3::ZERO).then_some(light));
    }
    keep_strongest(model);
    limit_exposure(model);
    Ok(())
}

impl Definition {
    fn on(&self, joint: u32) -> Result<Light> {
        let outer_angle = self.spot.outer_cone_angle.unwrap_or(FRAC_PI_4).clamp(0.0, FRAC_PI_2);
        let kind = match &*self.kind {
            "directional" => LightKind::Directional,
            "point" => LightKind::Point,
            "spot" => LightKind::Spot { inner_angle: self.spot.inner_cone_angle.clamp(0.0, outer_angle), outer_angle },
            other => return Err(invalid!("its type is {}, which glTF does not define", quoted(other.as_bytes()))),
        };
        let intensity = self.intensity.unwrap_or(1.0).clamp(0.0, limits::COORDINATE);
        // A white matt surface has a luminance of 1 under pi lux.
        let color = self.color.unwrap_or(Vec3::ONE).clamp(Vec3::ZERO, Vec3::ONE) * (intensity / PI);
        let range = self.range.filter(|range| range.is_finite() && *range > 0.0);
        Ok(Light { joint, kind, color, range })
    }
}

/// Directional lights count as the strongest. Of equal lights, the first stay.
fn keep_strongest(model: &mut Model) {
    let count = model.lights.len();
    if count > MAX_LIGHTS {
        let strength = |light: &Light| (light.kind == LightKind::Directional, light.color.element_sum().to_bits());
        model.lights.sort_by_key(|light| std::cmp::Reverse(strength(light)));
        model.lights.truncate(MAX_LIGHTS);
        model.warnings.push(format!("only the strongest {MAX_LIGHTS} of its {count} lights shine"));
    }
}

fn limit_exposure(model: &mut Model) {
    if model.lights.is_empty() {
        return;
    }
    let bounds = model.bounds(false).unwrap_or_default();
    let model_from_joints = model_from_joints(&model.joints);
    let white_at = |point: DVec3| {
        let of = |light: &Light| {
            f64::from(light.color.max_element()) * light.share_at(&model_from_joints[light.joint as usize], point)
        };
        model.lights.iter().map(of).sum::<f64>()
    };
    let sample = |index: u32| {
        let cell = UVec3::new(index, index / SAMPLES_PER_SIDE, index / SAMPLES_PER_SIDE.pow(2)) % SAMPLES_PER_SIDE;
        white_at(bounds.min + bounds.size() * (cell.as_dvec3() + 0.5) / f64::from(SAMPLES_PER_SIDE))
    };
    let mut reached = Vec::from_iter((0..SAMPLES_PER_SIDE.pow(3)).map(sample).filter(|&white| white > 0.0));
    reached.sort_by(f64::total_cmp);
    if let Some(typical) = reached.get(reached.len() / 2).filter(|&&typical| typical > MAX_TYPICAL_WHITE) {
        model.lights.iter_mut().for_each(|light| light.color *= (MAX_TYPICAL_WHITE / typical) as f32);
    }
}
