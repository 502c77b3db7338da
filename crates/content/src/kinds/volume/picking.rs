//! Where a ray hits a volume: at a slice, at an isosurface, or where the cloud has become half opaque.

use std::ops::Range;

use cyclorama_assets::ray::{Cast, Ray, RayHit};
use cyclorama_assets::volume::{Bricked, Sampler};
use cyclorama_assets::{Error, Span, largest_stretch};
use cyclorama_scene::Item;
use glam::{DVec3, FloatExt};

use super::look::{Details, Look};
use super::march::{reference_thickness, step};
use crate::Description;

/// The share of light that still gets through where the cloud is hit.
const CLEAR_AT_HIT: f64 = 0.5;
/// An isosurface is found to a thousandth of a step, as it is when it is drawn.
const BISECTIONS: usize = 10;
/// A slice reaches this many cells beyond the grid, as it does when it is drawn.
const SLICE_OVERHANG: f64 = 1.0 / 64.0;
/// No ray takes more samples, however a volume is squeezed.
const MAX_SAMPLES: f64 = 65_536.0;

/// A volume that rays can be cast at.
pub struct PickableVolume {
    bricked: Bricked,
    details: Details,
}

/// One ray's way through a volume. Distances are the room's.
struct March<'a> {
    sampler: Sampler<'a>,
    look: &'a Look,
    /// In the grid.
    ray: Ray,
    start: f64,
    step: f64,
    step_count: usize,
}

impl PickableVolume {
    pub(crate) fn open(description: &Description, span: Span) -> Result<Self, Error> {
        Ok(Self { bricked: Bricked::load(span)?, details: Details::of(description) })
    }

    /// `opacity` is the item's, with what it inherits.
    pub(crate) fn cast(&self, cast: &Cast<'_>, item: &Item, opacity: f32) -> Result<Option<RayHit>, Error> {
        let shape = self.bricked.shape();
        let grid_from_room = (cast.room_from_model * shape.scene_from_grid).inverse();
        let ray = cast.ray.transformed(&grid_from_room);
        let cells = shape.cells().as_dvec3();
        let look = Look::new(&self.details, &item.coloring, &item.volume);
        let hit = |distance: f64, normal_in_grid: DVec3| {
            let normal = (grid_from_room.matrix3.transpose() * normal_in_grid).normalize_or(cast.ray.direction);
            let normal = if normal.dot(cast.ray.direction) > 0.0 { -normal } else { normal };
            RayHit::on(&cast.ray, distance, normal)
        };

        let Some(near_grid) = span_in_grid(&ray, cells, SLICE_OVERHANG, &cast.span) else { return Ok(None) };
        let slices = look.surfaces.planes(shape).into_iter().filter_map(|plane| {
            let distance = -plane.dot(ray.origin.extend(1.0)) / plane.truncate().dot(ray.direction);
            near_grid.contains(&distance).then(|| hit(distance, plane.truncate()))
        });
        let slice = slices.min_by(|one, other| one.distance.total_cmp(&other.distance));

        let before_slice = cast.span.start..slice.map_or(cast.span.end, |slice| slice.distance);
        let Some(span) = span_in_grid(&ray, cells, 0.0, &before_slice) else { return Ok(slice) };
        let stretch = f64::from(largest_stretch(cast.room_from_model.matrix3));
        let length = span.end - span.start;
        let step_count = (length / (step(shape, 1.0) * stretch)).ceil().clamp(1.0, MAX_SAMPLES);
        let mut march = March {
            sampler: Sampler::new(&self.bricked),
            look: &look,
            ray,
            start: span.start,
            step: length / step_count,
            step_count: step_count as usize,
        };
        let distance = if look.shows_maximum {
            march.brightest()?
        } else {
            let shown = item.volume.isosurfaces.iter().filter(|isosurface| isosurface.opacity > 0.0);
            let isovalues = Vec::from_iter(shown.map(|isosurface| isosurface.value));
            let cloud_opacity = if look.shows_cloud { opacity } else { 0.0 };
            march.first_hit(&isovalues, cloud_opacity, reference_thickness(shape) * stretch)?
        };
        match distance {
            Some(distance) => Ok(Some(hit(distance, march.sampler.gradient(ray.at(distance))?))),
            None => Ok(slice),
        }
    }
}

impl March<'_> {
    fn value_at(&mut self, distance: f64) -> Result<f64, Error> {
        self.sampler.value(self.ray.at(distance))
    }

    /// The distance of the greatest value, unless that is drawn black.
    fn brightest(&mut self) -> Result<Option<f64>, Error> {
        let mut greatest = self.look.window[0];
        let mut found = None;
        for index in 0..=self.step_count {
            let distance = self.start + self.step * index as f64;
            let value = self.value_at(distance)?;
            if value > greatest {
                greatest = value;
                found = Some(distance);
            }
        }
        Ok(found)
    }

    /// The distance of the first isosurface, or of the place where the cloud is half opaque. The transfer function's opacities
    /// are those of a layer of that `thickness`.
    fn first_hit(&mut self, isovalues: &[f64], cloud_opacity: f32, thickness: f64) -> Result<Option<f64>, Error> {
        let band_of = |value: f64| isovalues.iter().filter(|&&isovalue| isovalue <= value).count();
        let mut earlier_value = self.value_at(self.start)?;
        let first_band = band_of(earlier_value);
        let mut clear = 1.0;
        for index in 0..self.step_count {
            let before = self.start + self.step * index as f64;
            let value = self.value_at(before + self.step)?;
            if band_of(value) != first_band {
                return self.bisect(before, |value| band_of(value) != first_band).map(Some);
            }

            let scaled = self.look.scale.apply(earlier_value.midpoint(value));
            let opacity = f64::from(self.look.transfer.opacity(scaled) * cloud_opacity);
            let later_clear = clear * (1.0 - opacity).max(0.0).powf(self.step / thickness);
            if later_clear <= CLEAR_AT_HIT {
                return Ok(Some(before + self.step * f64::inverse_lerp(clear, later_clear, CLEAR_AT_HIT)));
            }
            clear = later_clear;
            earlier_value = value;
        }
        Ok(None)
    }

    /// The distance within the step after `before` from which on the values lie beyond an isosurface.
    fn bisect(&mut self, mut before: f64, is_beyond: impl Fn(f64) -> bool) -> Result<f64, Error> {
        let mut beyond = before + self.step;
        for _ in 0..BISECTIONS {
            let middle = before.midpoint(beyond);
            if is_beyond(self.value_at(middle)?) {
                beyond = middle;
            } else {
                before = middle;
            }
        }
        Ok(before.midpoint(beyond))
    }
}

/// The part of `span` in which a ray is no further than `margin` from the grid, if there is one.
fn span_in_grid(ray: &Ray, cells: DVec3, margin: f64, span: &Range<f64>) -> Option<Range<f64>> {
    let [low, high] = [DVec3::splat(-margin), cells + margin].map(|corner| (corner - ray.origin) / ray.direction);
    let mut inside = span.clone();
    for axis in 0..3 {
        // A ray that runs within a face gives no number for it, and counts as inside.
        if !low[axis].is_nan() && !high[axis].is_nan() {
            inside.start = inside.start.max(low[axis].min(high[axis]));
            inside.end = inside.end.min(low[axis].max(high[axis]));
        }
    }
    (ray.normalized().is_some() && inside.start < inside.end).then_some(inside)
}
