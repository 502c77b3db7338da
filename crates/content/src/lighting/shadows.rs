//! The sun's shadow maps: one of the whole scene, and cascades around the head.

use cyclorama_assets::Bounds;
use cyclorama_gpu::resources::texture_2d;
use cyclorama_gpu::{Canvas, DEPTH_FORMAT};
use glam::{DAffine3, DMat4, DVec3, UVec2};

use super::casters::{CasterView, DrawCasters, screen_around};
use super::regions::{Head, near_regions};
use super::uniforms::Region;
use crate::Error;
use crate::target::Offscreen;

/// The sun is this many of a map's half sides away, which is beyond the scene even for the finest cascade. From farther, depth
/// would be too coarse.
const SUN_DISTANCE: f64 = 1024.0;
/// A map is this much larger than what it must cover, which leaves its rim empty.
const MARGIN: f64 = 1.06;
/// A site whose pixels subtend less than this many radians gets the large maps.
const FINE_PIXEL_ANGLE: f32 = 1.0 / 1000.0;
const SMALL_SIDE: u32 = 2048;
const LARGE_SIDE: u32 = 4096;

/// One layer of the maps.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cascade {
    view: CasterView,
    /// How far from the head it is used, in the scene's units.
    reach: f64,
}

impl Cascade {
    pub fn region(&self) -> Region {
        let map_from_clip =
            DMat4::from_translation(DVec3::new(0.5, 0.5, 0.0)) * DMat4::from_scale(DVec3::new(0.5, -0.5, 1.0));
        Region {
            map_from_scene: map_from_clip * self.view.clip_from_scene(),
            texel: self.view.pixel_side() / self.view.frame_from_scene.matrix3.x_axis.x,
            reach: self.reach,
        }
    }
}

/// The cascades for casters within `bounds`. The near ones move by whole texels, so that shadows do not crawl while the viewer
/// moves.
pub(super) fn cascades(bounds: Bounds, to_sun: DVec3, head: Head, pixel_angle: f32) -> Vec<Cascade> {
    let side = if pixel_angle < FINE_PIXEL_ANGLE { LARGE_SIDE } else { SMALL_SIDE };
    let right = DVec3::Y.cross(to_sun).try_normalize().unwrap_or(DVec3::X);
    let up = to_sun.cross(right);
    let scene_from_sun = DAffine3::from_cols(right, up, to_sun, bounds.center());
    let cascade = |middle: DVec3, half_side: f64, reach: f64| {
        let view = CasterView {
            frame_from_scene: DAffine3::from_scale(DVec3::splat(half_side.recip()))
                * DAffine3::from_translation(-middle),
            screen: screen_around(DVec3::ZERO, right, up),
            eye: to_sun * SUN_DISTANCE,
            size: UVec2::splat(side),
        };
        Cascade { view, reach }
    };

    let seen_size = bounds.transformed(&scene_from_sun.inverse()).size();
    // A long, thin scene that points at the sun must not reach it.
    let whole_half_side = MARGIN * seen_size.x.max(seen_size.y).max(seen_size.z / 8.0) / 2.0;
    let near = near_regions(bounds, whole_half_side, head).map(|region| {
        let half_side = MARGIN * region.half_side;
        let texel = 2.0 * half_side / f64::from(side);
        let middle = (scene_from_sun.inverse().transform_point3(region.center) / texel).round() * texel;
        cascade(scene_from_sun.transform_point3(middle), half_side, region.reach())
    });
    std::iter::once(cascade(bounds.center(), whole_half_side, 0.0)).chain(near).collect()
}

/// The maps on the GPU.
#[derive(Default)]
pub(super) struct ShadowMaps {
    layers: Option<wgpu::TextureView>,
    /// What each layer holds.
    drawn: Vec<Option<Cascade>>,
}

impl ShadowMaps {
    pub fn texture(&self) -> Option<&wgpu::TextureView> {
        self.layers.as_ref()
    }

    /// Call it when the casters have changed.
    pub fn invalidate(&mut self) {
        self.drawn.fill(None);
    }

    /// Draws the cascades that it does not hold.
    pub fn update(
        &mut self,
        cascades: &[Cascade],
        canvas: &mut Canvas<'_>,
        draw: &mut DrawCasters<'_>,
    ) -> Result<(), Error> {
        let Some(first) = cascades.first() else { return Ok(()) };
        let has_other_size = |layers: &mut wgpu::TextureView| layers.texture().width() != first.view.size.x;
        self.layers.take_if(|layers| has_other_size(layers) || self.drawn.len() < cascades.len());
        let layers = self.layers.get_or_insert_with(|| {
            self.drawn = vec![None; cascades.len()];
            new_layers(&canvas.gpu.device, first.view.size, cascades.len() as u32)
        });

        for ((layer, cascade), drawn) in (0..).zip(cascades).zip(&mut self.drawn) {
            if drawn.as_ref() != Some(cascade) {
                let depth = layers.texture().create_view(&wgpu::TextureViewDescriptor {
                    dimension: Some(wgpu::TextureViewDimension::D2),
                    base_array_layer: layer,
                    array_layer_count: Some(1),
                    ..Default::default()
                });
                draw(&cascade.view, Offscreen { depth: &depth, size: cascade.view.size, voxels: None }, canvas)?;
                *drawn = Some(*cascade);
            }
        }
        Ok(())
    }
}

fn new_layers(device: &wgpu::Device, size: UVec2, count: u32) -> wgpu::TextureView {
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
    let mut descriptor = texture_2d("shadows", size, DEPTH_FORMAT, usage);
    descriptor.size.depth_or_array_layers = count;
    let dimension = Some(wgpu::TextureViewDimension::D2Array);
    device.create_texture(&descriptor).create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() })
}
