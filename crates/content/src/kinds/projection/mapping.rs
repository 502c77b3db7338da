//! Where a picture's texels lie in space.
//!
//! A picture has a *chart*, whose coordinates run right and down in the upright picture:
//!
//! - A flat picture's are square pixels from its middle.
//! - A panorama's are turns from its left edge, and half turns from its top edge.
//! - A dome master's are half turns from its zenith.
//!
//! *Texels* count from the top left of the picture as it is stored, at its full size.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use cyclorama_assets::read::Crop;
use cyclorama_assets::{Bounds, Orientation, PictureKind, StereoLayout};
use glam::{DAffine2, DVec2, DVec3, UVec2, Vec2Swizzles};

/// A pixel takes up to this many samples along a line, where texels are squeezed more in one direction. Beyond that it
/// takes a coarser level. picture.wesl has the same number, and the next too.
const MAX_ANISOTROPY: f64 = 8.0;
/// In a panorama, that level has texels at most this many times as large.
const MAX_POLAR_BLUR: f64 = 2.0;
/// A panorama that covers this much of a turn meets itself.
const CLOSED_TURNS: f32 = 0.999;

/// A picture as it is stored, with the pictures of both eyes if it has two.
#[derive(Clone, Copy)]
pub(in crate::kinds) struct Stored {
    pub size: UVec2,
    /// The width and the height of one of its pixels, in a flat picture's coordinates.
    pub pixel_size: DVec2,
    pub orientation: Orientation,
    /// The part of the sphere that it covers, if it says so.
    pub crop: Option<Crop>,
}

/// The picture that one eye sees.
#[derive(Clone, Copy)]
pub(in crate::kinds) struct Mapping {
    pub kind: PictureKind,
    pub upright_size: UVec2,
    /// The same in a flat picture's coordinates.
    flat_size: DVec2,
    /// Its first texel, and the one after its last.
    pub texel_min: UVec2,
    pub texel_end: UVec2,
    pub texel_from_chart: DAffine2,
    chart_from_texel: DAffine2,
    /// The part of the sphere that a panorama covers.
    pub crop: Crop,
}

/// What holds all of a rectangle of texels, in the picture's own coordinates.
pub(in crate::kinds) struct Patch {
    pub center: DVec3,
    pub shape: PatchShape,
    /// Where a pixel spans more than this length, the shader takes it to span more than a texel.
    pub texel_length: f64,
}

pub(in crate::kinds) enum PatchShape {
    /// Half of its width and half of its height.
    Rectangle(DVec2),
    /// Its radius.
    Ball(f64),
}

impl Patch {
    /// How far the product of `gradient` and a point of the patch can be from that at its centre.
    pub fn reach(&self, gradient: DVec3) -> f64 {
        match self.shape {
            PatchShape::Rectangle(half) => gradient.truncate().abs().dot(half),
            PatchShape::Ball(radius) => gradient.length() * radius,
        }
    }
}

impl Mapping {
    /// For the left eye and for the right.
    pub fn of_eyes(stored: Stored, kind: PictureKind, stereo: Option<StereoLayout>) -> [Self; 2] {
        let both_size = stored.orientation.upright_size(stored.size);
        let is_transposed = stored.orientation.upright_size(UVec2::X) == UVec2::Y;
        let pixel_size = if is_transposed { stored.pixel_size.yx() } else { stored.pixel_size };
        let mut upright_size = both_size;
        if let Some(layout) = stereo {
            upright_size[layout.axis()] = (both_size[layout.axis()] / 2).max(1);
        }
        let size = upright_size.as_dvec2();
        let flat_size = size * pixel_size;
        let mut crop = stored.crop.unwrap_or(Crop::WHOLE);
        if crop.size.x >= CLOSED_TURNS {
            crop.size.x = 1.0;
        }
        let (pixels_per_unit, origin) = match kind {
            PictureKind::Panorama => (size / crop.size.as_dvec2(), DVec2::ZERO),
            PictureKind::Dome => (flat_size.min_element() / pixel_size, size / 2.0),
            _ => (pixel_size.recip(), size / 2.0),
        };
        let upright_from_chart = DAffine2::from_scale_angle_translation(pixels_per_unit, 0.0, origin);

        [UVec2::ZERO, both_size - upright_size].map(|corner| {
            let texel_from_upright =
                stored.orientation.stored_from_upright(stored.size) * DAffine2::from_translation(corner.as_dvec2());
            let [one, other] = [DVec2::ZERO, size].map(|at| texel_from_upright.transform_point2(at).as_uvec2());
            let texel_from_chart = texel_from_upright * upright_from_chart;
            Self {
                kind,
                upright_size,
                flat_size,
                texel_min: one.min(other),
                texel_end: one.max(other),
                texel_from_chart,
                chart_from_texel: texel_from_chart.inverse(),
                crop,
            }
        })
    }

    /// A flat picture has a pixel for its unit, and the others have a radius of 1.
    pub fn bounds(&self) -> Bounds {
        let half = (self.flat_size / 2.0).extend(0.0);
        match self.kind {
            PictureKind::Panorama => Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE },
            PictureKind::Dome => Bounds { min: DVec3::NEG_ONE.with_y(0.0), max: DVec3::ONE },
            _ => Bounds { min: -half, max: half },
        }
    }

    /// A one for the axis of the texels along which the picture meets itself, if it does.
    pub fn wraps(&self) -> UVec2 {
        let is_closed = self.kind == PictureKind::Panorama && self.crop.size.x == 1.0;
        let across = self.texel_from_chart.matrix2.x_axis;
        if is_closed { UVec2::AXES[across.abs().max_position()] } else { UVec2::ZERO }
    }

    /// The patch of the texels from `min` to `end`, unless none of them is shown.
    pub fn patch(&self, min: DVec2, end: DVec2) -> Option<Patch> {
        let middle = self.chart_from_texel.transform_point2(min.midpoint(end));
        let half = self.chart_from_texel.transform_vector2((end - min) / 2.0).abs();
        match self.kind {
            PictureKind::Panorama => Some(self.patch_of_panorama(middle, half)),
            PictureKind::Dome => self.patch_of_dome(middle, half),
            _ => {
                let center = DVec3::new(middle.x, -middle.y, 0.0);
                Some(Patch { center, shape: PatchShape::Rectangle(half), texel_length: 1.0 })
            }
        }
    }

    fn patch_of_panorama(&self, middle: DVec2, half: DVec2) -> Patch {
        let middle = middle + self.crop.corner.as_dvec2();
        let longitude = (middle.x - 0.5) * TAU;
        // Angles from the zenith.
        let [top, bottom] = [middle.y - half.y, middle.y + half.y].map(|half_turns| half_turns.clamp(0.0, 1.0) * PI);
        let (ring_radius, height) = top.midpoint(bottom).sin_cos();
        let center = DVec3::new(longitude.sin() * ring_radius, height, -longitude.cos() * ring_radius);

        let widest_ring = FRAC_PI_2.clamp(top, bottom).sin();
        let radius = (half.x * TAU * widest_ring).hypot((bottom - top) / 2.0);
        let texel = self.crop.size.as_dvec2() / self.upright_size.as_dvec2() * DVec2::new(TAU * widest_ring, PI);
        let longer = texel.max_element();
        let texel_length = (MAX_ANISOTROPY * texel.min_element()).clamp(longer / MAX_POLAR_BLUR, longer);
        Patch { center, shape: PatchShape::Ball(radius.min(2.0)), texel_length }
    }

    fn patch_of_dome(&self, middle: DVec2, half: DVec2) -> Option<Patch> {
        if (middle.abs() - half).max(DVec2::ZERO).length() > 0.5 {
            return None;
        }
        let (ring_radius, height) = (middle.length() * PI).sin_cos();
        let outwards = middle.normalize_or_zero() * ring_radius;
        Some(Patch {
            center: DVec3::new(outwards.x, height, -outwards.y),
            shape: PatchShape::Ball((half.length() * PI).min(2.0)),
            texel_length: PI / f64::from(self.upright_size.min_element()),
        })
    }
}
