//! What a panorama does to surfaces: its sun, its light on matt ones, and its reflection in rough ones.

use std::f32::consts::{PI, TAU};

use glam::{UVec2, Vec3};
use serde::{Deserialize, Serialize};

use super::Panorama;

/// The sun is what lies within this many radians of the brightest texel, and is brighter than the rest by these factors:
/// at its peak, and at all.
const SUN_RADIUS: f32 = 0.1;
const SUN_PEAK: f32 = 40.0;
const SUN_RIM: f32 = 8.0;
/// The directions that are summed for one texel of a blurred level.
const SAMPLE_COUNT: u32 = 96;
/// The sharpest level of reflections, and how many there are.
pub(super) const REFLECTIONS_SIZE: UVec2 = UVec2::new(512, 256);
const REFLECTION_LEVELS: u32 = 6;

/// How a sky lights matt surfaces. A colour is what a white surface that faces the light reflects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct SkyLight {
    /// Towards the sun.
    pub sun_direction: Vec3,
    /// Black if the sky has no sun.
    pub sun_color: Vec3,
    /// The light of the rest, as the factors of 1, y, z, x, xy, yz, 3zz - 1, xz and xx - yy in a surface's normal.
    pub harmonics: [Vec3; 9],
}

impl SkyLight {
    /// Takes the sun out of a panorama, so that it can cast shadows.
    pub(super) fn extract(panorama: &mut Panorama) -> Self {
        let sun = take_sun(panorama);
        Self { harmonics: harmonics(panorama), ..sun }
    }

    /// What a white surface with that normal reflects.
    pub fn irradiance(&self, normal: Vec3) -> Vec3 {
        let of_sky: Vec3 =
            std::iter::zip(self.harmonics, polynomials(normal)).map(|(factor, term)| factor * term).sum();
        of_sky + self.sun_color * normal.dot(self.sun_direction).max(0.0)
    }

    pub(super) fn scaled(self, gain: f32) -> Self {
        Self { sun_color: self.sun_color * gain, harmonics: self.harmonics.map(|factor| factor * gain), ..self }
    }
}

pub(super) fn luminance(light: Vec3) -> f32 {
    light.dot(Vec3::new(0.2126, 0.7152, 0.0722))
}

fn take_sun(panorama: &mut Panorama) -> SkyLight {
    let patches = || panorama.patches().zip(panorama.texels.iter().map(|&texel| luminance(texel)));
    let (peak, peak_luminance) = patches().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a panorama has texels");
    let is_near = |direction: Vec3| direction.dot(peak.direction) > SUN_RADIUS.cos();
    let elsewhere = patches().filter(|(patch, _)| !is_near(patch.direction));
    let mean = elsewhere.map(|(patch, luminance)| luminance * patch.steradians).sum::<f32>() / (4.0 * PI);
    let mut sun = SkyLight { sun_direction: peak.direction, ..SkyLight::default() };
    if peak_luminance <= SUN_PEAK * mean {
        return sun;
    }

    let mut weighted_direction = Vec3::ZERO;
    for (patch, texel) in panorama.patches().zip(&mut panorama.texels) {
        if is_near(patch.direction) && luminance(*texel) > SUN_RIM * mean {
            let excess = *texel * (1.0 - SUN_RIM * mean / luminance(*texel));
            *texel -= excess;
            sun.sun_color += excess * patch.steradians / PI;
            weighted_direction += patch.direction * luminance(excess) * patch.steradians;
        }
    }
    SkyLight { sun_direction: weighted_direction.normalize_or(peak.direction), ..sun }
}

fn polynomials(Vec3 { x, y, z }: Vec3) -> [f32; 9] {
    [1.0, y, z, x, x * y, y * z, 3.0 * z * z - 1.0, x * z, x * x - y * y]
}

/// Spherical harmonics, convolved with the cosine (Ramamoorthi and Hanrahan 2001).
fn harmonics(panorama: &Panorama) -> [Vec3; 9] {
    // Each is the square of its harmonic's norm times 4 pi, and then the cosine lobe's weight for its band.
    const FIRST: f32 = 3.0 * 2.0 / 3.0;
    const MIXED: f32 = 15.0 / 4.0;
    const WEIGHTS: [f32; 9] = [1.0, FIRST, FIRST, FIRST, MIXED, MIXED, 1.25 / 4.0, MIXED, 3.75 / 4.0];
    let mut sums = [glam::DVec3::ZERO; 9];
    for (patch, &texel) in panorama.patches().zip(&panorama.texels) {
        for (sum, term) in sums.iter_mut().zip(polynomials(patch.direction)) {
            *sum += (texel * term * patch.steradians).as_dvec3();
        }
    }
    std::array::from_fn(|index| sums[index].as_vec3() * WEIGHTS[index] / (4.0 * PI))
}

/// The panorama as mirrors show it whose roughnesses are evenly spaced from 0 to 1, each half as large as the one before
/// (Karis 2013).
pub(super) fn reflections(sharp: Panorama) -> Vec<Panorama> {
    let mut sources = vec![sharp];
    for level in 1..REFLECTION_LEVELS {
        sources.push(sources[level as usize - 1].resized(REFLECTIONS_SIZE >> level));
    }
    let blur = |level: u32| {
        let size = REFLECTIONS_SIZE >> level;
        let lobe = lobe(level as f32 / (REFLECTION_LEVELS - 1) as f32);
        let weight: f32 = lobe.iter().map(|sample| sample.direction.z).sum();
        Panorama::from_fn(size, |texel| {
            let normal = Panorama::direction(size, texel);
            let (tangent, bitangent) = normal.any_orthonormal_pair();
            let light = |&LobeSample { direction, level }: &LobeSample| {
                sources[level].sample(tangent * direction.x + bitangent * direction.y + normal * direction.z)
                    * direction.z
            };
            lobe.iter().map(light).sum::<Vec3>() / weight
        })
    };
    let blurred = Vec::from_iter((1..REFLECTION_LEVELS).map(blur));
    sources.into_iter().take(1).chain(blurred).collect()
}

struct LobeSample {
    /// Around the normal, which is Z.
    direction: Vec3,
    /// The level whose texels are as large as the part of the lobe that it stands for (Colbert and Křivánek 2007).
    level: usize,
}

/// Directions that are spread as GGX reflects a ray which falls along the normal.
fn lobe(roughness: f32) -> Vec<LobeSample> {
    const GOLDEN_TURN: f32 = 0.618_034 * TAU;
    let alpha_squared = roughness.powi(4);
    let texel_steradians = TAU * PI / REFLECTIONS_SIZE.element_product() as f32;
    let samples = (0..SAMPLE_COUNT).map(|index| {
        let share = (index as f32 + 0.5) / SAMPLE_COUNT as f32;
        let cosine_squared = (1.0 - share) / (1.0 + (alpha_squared - 1.0) * share);
        let (sin, cos) = (index as f32 * GOLDEN_TURN).sin_cos();
        let halfway = (Vec3::new(cos, sin, 0.0) * (1.0 - cosine_squared).sqrt()).with_z(cosine_squared.sqrt());
        let density = alpha_squared / (4.0 * PI * (cosine_squared * (alpha_squared - 1.0) + 1.0).powi(2));
        let level = 0.5 * (SAMPLE_COUNT as f32 * density * texel_steradians).recip().log2() + 1.0;
        LobeSample {
            direction: 2.0 * halfway.z * halfway - Vec3::Z,
            level: (level as usize).min(REFLECTION_LEVELS as usize - 1),
        }
    });
    samples.filter(|sample| sample.direction.z > 0.0).collect()
}
