//! An equirectangular picture of the light from all directions. Y is up, and -Z is in its middle.

use std::f32::consts::{PI, TAU};

use glam::{UVec2, Vec2, Vec3};
use rayon::prelude::*;

pub(crate) struct Panorama {
    pub size: UVec2,
    /// Linear light, row by row from the zenith.
    pub texels: Vec<Vec3>,
}

/// One texel, as a source of light.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub direction: Vec3,
    pub steradians: f32,
}

impl Panorama {
    /// Makes each texel from its column and row, on all cores.
    pub fn from_fn(size: UVec2, texel: impl Fn(UVec2) -> Vec3 + Sync) -> Self {
        let indices = (0..size.element_product()).into_par_iter();
        Self { size, texels: indices.map(|index| texel(UVec2::new(index % size.x, index / size.x))).collect() }
    }

    /// The direction through the middle of a texel.
    pub fn direction(size: UVec2, texel: UVec2) -> Vec3 {
        let shares = (texel.as_vec2() + 0.5) / size.as_vec2();
        let (right, ahead) = ((shares.x - 0.5) * TAU).sin_cos();
        let (outwards, up) = (shares.y * PI).sin_cos();
        Vec3::new(right * outwards, up, -ahead * outwards)
    }

    /// In the order of the texels.
    pub(super) fn patches(&self) -> impl Iterator<Item = Patch> + use<> {
        let size = self.size;
        let at_equator = TAU * PI / size.element_product() as f32;
        (0..size.element_product()).map(move |index| {
            let direction = Self::direction(size, UVec2::new(index % size.x, index / size.x));
            Patch { direction, steradians: at_equator * direction.with_y(0.0).length() }
        })
    }

    /// The light from a direction, interpolated.
    pub(super) fn sample(&self, direction: Vec3) -> Vec3 {
        let shares = Vec2::new(0.5 + direction.x.atan2(-direction.z) / TAU, direction.y.clamp(-1.0, 1.0).acos() / PI);
        let at = shares * self.size.as_vec2() - 0.5;
        let first = at.floor().as_ivec2();
        let beyond = at - at.floor();
        let size = self.size.as_ivec2();
        let row = |y: i32| {
            let texel = |x: i32| self.texels[(y.clamp(0, size.y - 1) * size.x + x.rem_euclid(size.x)) as usize];
            texel(first.x).lerp(texel(first.x + 1), beyond.x)
        };
        row(first.y).lerp(row(first.y + 1), beyond.y)
    }

    /// Each texel is the mean of what it covers, so even a sun of one texel keeps its light.
    pub(super) fn resized(&self, size: UVec2) -> Self {
        let step = self.size.as_vec2() / size.as_vec2();
        let covered = |texel: u32, axis: usize| {
            let start = texel as f32 * step[axis];
            let end = start + step[axis];
            let sources = start as u32..(end.ceil() as u32).min(self.size[axis]);
            sources.map(move |source| (source, (end.min(source as f32 + 1.0) - start.max(source as f32)) / step[axis]))
        };
        Self::from_fn(size, |texel| {
            let of_row = |y: u32| -> Vec3 {
                covered(texel.x, 0).map(|(x, share)| self.texels[(y * self.size.x + x) as usize] * share).sum()
            };
            covered(texel.y, 1).map(|(y, share)| of_row(y) * share).sum()
        })
    }

    /// Its texels in the format RGB9E5, in which three mantissas of nine bits share an exponent.
    pub(super) fn packed(&self, gain: f32) -> Vec<u32> {
        const MAX_LIGHT: f32 = 65_408.0;
        let pack = |texel: &Vec3| {
            let light = (*texel * gain).min(Vec3::splat(MAX_LIGHT));
            let exponent = (light.max_element().log2().floor() + 16.0).max(0.0);
            let mantissas = (light * (24.0 - exponent).exp2()).round().as_uvec3().min(glam::UVec3::splat(511));
            mantissas.x | mantissas.y << 9 | mantissas.z << 18 | (exponent as u32) << 27
        };
        self.texels.par_iter().map(pack).collect()
    }
}
