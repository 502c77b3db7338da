//! The light around a scene: the sky, the sun and its shadows, ambient occlusion, and the ground. docs/looks.md describes it.
//!
//! All of it is fixed to the scene, and none of it reads a view's pixels. So no display's edge can show, and a node draws its
//! maps again only when the scene changes or the viewer has moved some way.

mod backdrop;
mod casters;
mod grids;
mod punctual;
mod regions;
mod setting;
mod shadows;
mod uniforms;
mod voxels;

use std::collections::BTreeSet;

use cyclorama_assets::{DEFAULT_ERROR_PX, SkyLight};
use cyclorama_gpu::Canvas;
use cyclorama_gpu::resources::shader_bytes;
use cyclorama_scene::{Background, Edit, Id, Node};
use cyclorama_site::{Detail, PixelRect};
use glam::{DMat3, DQuat, DVec3, DVec4, Vec3};

use self::backdrop::Backdrop;
pub(crate) use self::backdrop::Layer;
pub(crate) use self::casters::CasterPainter;
use self::grids::{Grid, grids};
pub(crate) use self::punctual::PunctualUniforms;
use self::regions::Head;
use self::setting::Setting;
use self::shadows::{Cascade, ShadowMaps, cascades};
pub(crate) use self::uniforms::SettingUniforms;
use self::voxels::Voxels;
pub(crate) use self::voxels::voxel_layout;
use crate::context::Context;
use crate::open_assets::OpenAssets;
use crate::pipelines::Lights;
use crate::scene::linear;
use crate::target::PhaseTarget;
use crate::view_group::LightMaps;
use crate::{Error, Moment, Scene, Update};

/// The built-in sun: its degrees to the right of the scene's front and above the horizon, and its colour.
const SUN_ANGLES: [f64; 2] = [-40.0, 42.0];
const SUN_COLOR: Vec3 = Vec3::new(0.62, 0.575, 0.50);
/// What is left of the built-in sun and sky beside a file's own lights, which they would wash out.
const SUN_SHARE_WITH_LAMPS: f32 = 0.2;
const SKY_SHARE_WITH_LAMPS: f32 = 0.4;
/// The ground's radius, as a multiple of the scene's diagonal.
const GROUND_REACH: f64 = 2.0;
/// How much of the ground's own colour shows over the background.
const GROUND_OPACITY: f32 = 0.6;

pub(crate) struct Lighting {
    context: Context,
    setting: Setting,
    /// The scene's nodes of that kind.
    sceneries: BTreeSet<Id>,
    /// Whether the scene has been edited since the setting was found.
    is_stale: bool,
    /// The time at which the maps show animated casters.
    seconds: f64,
    /// The planes that cut the casters in the maps, in the scene.
    section: Vec<DVec4>,
    shadows: ShadowMaps,
    voxels: Option<Voxels>,
    backdrop: Backdrop,
}

/// The regions that one task reads.
#[derive(Default)]
struct Regions {
    cascades: Vec<Cascade>,
    grids: Vec<Grid>,
}

impl Lighting {
    pub fn new(context: &Context, scene: &Scene) -> Self {
        let sceneries = scene.tree.subtree(Id::ROOT).filter(|entry| matches!(entry.node, Node::Scenery(_)));
        Self {
            context: context.clone(),
            setting: Setting::default(),
            sceneries: sceneries.map(|entry| entry.id).collect(),
            is_stale: true,
            seconds: 0.0,
            section: Vec::new(),
            shadows: ShadowMaps::default(),
            voxels: context.options.effects.occlusion.then(|| Voxels::new(&context.gpu)),
            backdrop: Backdrop::new(context),
        }
    }

    /// Notes an update that has just been made to the scene.
    pub fn follow(&mut self, scene: &Scene, update: &Update) {
        self.is_stale |= update.may_rebind();
        for edit in &update.edits {
            self.is_stale |= !matches!(edit, Edit::Change { .. });
            // Whatever has changed in a caster may have changed its shape.
            if let Edit::Set { id, node: Node::Item(_) } | Edit::Add { id, node: Node::Item(_), .. } = edit
                && self.setting.casters.iter().any(|caster| caster.id == *id)
            {
                self.setting.casters.clear();
            }
            if let Edit::Add { id, node: Node::Scenery(_), .. } = edit {
                self.sceneries.insert(*id);
            }
        }
        self.sceneries.retain(|&id| scene.tree.get(id).is_ok());
    }

    /// Brings the maps and the uniforms up to date for a task, and returns what its pipelines must be made for.
    pub fn prepare(&mut self, painter: &mut CasterPainter<'_>, canvas: &mut Canvas<'_>) -> Result<Lights, Error> {
        let CasterPainter { scene, assets, moment, .. } = *painter;
        self.find_setting(scene, assets, moment);
        // A GPU skips what a frame leaves out by a branch, so no pipeline is compiled when an effect is traded for time.
        let gpu = &self.context.gpu;
        let mut lights =
            Lights::of(gpu, if gpu.is_software() { canvas.detail.effects } else { self.context.options.effects });
        if !self.context.options.effects.lighting {
            return Ok(lights);
        }
        let Regions { cascades, grids } = self.regions(moment, &canvas.detail);
        lights.has_sky_map = self.setting.sky.is_some();
        lights.has_near_regions |= cascades.len().max(grids.len()) > 1;

        let casters = &self.setting.casters;
        self.shadows
            .update(&cascades, canvas, &mut |view, offscreen, canvas| painter.draw(casters, view, offscreen, canvas))?;
        if let Some(voxels) = &mut self.voxels {
            voxels.update(&grids, canvas, &mut |view, offscreen, canvas| {
                painter.draw(casters, view, offscreen, canvas)
            })?;
        }
        let uniforms = self.uniforms(moment, &canvas.detail, &Regions { cascades, grids });
        canvas.write_buffer(&self.context.view_group.setting, 0, &shader_bytes(&uniforms));
        lights.has_punctual_lights |= !self.setting.light_carriers.is_empty();
        if lights.has_punctual_lights {
            let punctual = PunctualUniforms::of(&self.setting.light_carriers, moment);
            canvas.write_buffer(&self.context.view_group.punctual_lights, 0, &shader_bytes(&punctual));
        }
        self.context.view_group.set_maps(&self.maps());
        Ok(lights)
    }

    /// The colour behind everything, in linear light.
    pub fn background(&self, scene: &Scene) -> wgpu::Color {
        match self.setting.scenery.background {
            Some(Background::Color(color)) if !self.context.options.mask => linear(color),
            _ => scene.background(),
        }
    }

    /// Whether a layer of the backdrop is drawn.
    pub fn shows(&self, layer: Layer, detail: &Detail) -> bool {
        self.context.options.effects.lighting
            && match layer {
                Layer::Sky => self.setting.shows_sky && detail.backdrop.is_none(),
                Layer::Ground => self.setting.scenery.ground && self.setting.bounds.is_some(),
            }
    }

    /// Draws a layer of the backdrop in some pixels of a task, if it is shown.
    pub fn draw(&self, layer: Layer, rect: PixelRect, detail: &Detail, target: &mut PhaseTarget<'_, '_>) {
        if self.shows(layer, detail) && !rect.is_empty() {
            self.backdrop.draw(layer, rect, self.setting.sky.as_ref().map(|sky| &sky.panorama), target);
        }
    }

    /// Finds the setting again if need be, and gives up the maps if they no longer show its casters.
    fn find_setting(&mut self, scene: &Scene, assets: &OpenAssets, moment: &Moment) {
        let metres_per_scene_unit = moment.anchors.metres_per_scene_unit;
        let mut has_changed = std::mem::replace(&mut self.seconds, moment.seconds) != moment.seconds;
        has_changed &= self.setting.is_animated;
        let section = scene.tree.section_planes_in_scene(&moment.anchors);
        has_changed |= section != self.section;
        self.section = section;
        if std::mem::take(&mut self.is_stale) || self.setting.metres_per_scene_unit != metres_per_scene_unit {
            let setting = Setting::of(&self.context, scene, &self.sceneries, assets, metres_per_scene_unit);
            has_changed |= setting.casters != self.setting.casters;
            self.setting = setting;
        }
        if has_changed {
            self.shadows.invalidate();
            self.voxels.iter_mut().for_each(Voxels::invalidate);
        }
    }

    fn regions(&self, moment: &Moment, detail: &Detail) -> Regions {
        let mut regions = Regions::default();
        let Some(bounds) = self.setting.caster_bounds.filter(|_| self.setting.has_receivers) else { return regions };
        let head = Head::of(moment, detail);
        let (light, scene_from_sky) = self.sky_light();
        if detail.effects.shadows && light.sun_color != Vec3::ZERO {
            let to_sun = (scene_from_sky * light.sun_direction.as_dvec3()).normalize();
            regions.cascades = cascades(bounds, to_sun, head, detail.nominal_pixel_angle);
        }
        if detail.effects.occlusion && self.voxels.is_some() {
            regions.grids = grids(bounds, head);
        }
        regions
    }

    /// The sky's light, and how the sky is turned in the scene. Of the built-in sky, this has only the sun.
    fn sky_light(&self) -> (SkyLight, DQuat) {
        if let Some(sky) = &self.setting.sky {
            return (sky.light, sky.scene_from_sky);
        }
        let [azimuth, elevation] = self.setting.scenery.sun.unwrap_or(SUN_ANGLES).map(f64::to_radians);
        let to_sun = DVec3::new(azimuth.sin() * elevation.cos(), elevation.sin(), azimuth.cos() * elevation.cos());
        let sun_color = SUN_COLOR * if self.setting.yields_to_lamps() { SUN_SHARE_WITH_LAMPS } else { 1.0 };
        let light = SkyLight { sun_direction: to_sun.as_vec3(), sun_color, ..SkyLight::default() };
        (light, self.setting.scene_from_scenery)
    }

    fn maps(&self) -> LightMaps {
        let no_maps = &self.context.view_group.no_maps;
        let voxels = self.voxels.as_ref();
        LightMaps {
            shadows: self.shadows.texture().unwrap_or(&no_maps.shadows).clone(),
            whole_grid: voxels.and_then(Voxels::whole_texture).unwrap_or(&no_maps.whole_grid).clone(),
            near_grids: voxels.and_then(Voxels::near_texture).unwrap_or(&no_maps.near_grids).clone(),
            sky: self.setting.sky.as_ref().map_or(&no_maps.sky, |sky| &sky.reflections).clone(),
        }
    }

    fn uniforms(&self, moment: &Moment, detail: &Detail, regions: &Regions) -> SettingUniforms {
        let room_from_scene = &moment.anchors.room_from_scene;
        let (scale, rotation, _) = room_from_scene.to_scale_rotation_translation();
        let bounds = self.setting.bounds.unwrap_or_default();
        let error_px = if self.context.options.exact { 0.0 } else { DEFAULT_ERROR_PX / self.setting.least_quality };
        let (light, scene_from_sky) = self.sky_light();
        let room_from_sky = rotation * scene_from_sky;
        let up = self.setting.scene_from_scenery * DVec3::Y;
        let foot = bounds.center() - up * up.abs().dot(bounds.size()) / 2.0;
        SettingUniforms {
            sky_from_room: DMat3::from_quat(room_from_sky.inverse()).as_mat3(),
            sun_direction: room_from_sky.as_quat() * light.sun_direction,
            exposure: self.setting.scenery.exposure.exp2() as f32,
            sun_color: light.sun_color,
            error_angle: error_px * detail.pixel_angle,
            head: detail.head,
            shadow_count: regions.cascades.len() as u32,
            ground_center: room_from_scene.transform_point3(foot).as_vec3(),
            grid_count: regions.grids.len() as u32,
            ground_radius: (GROUND_REACH * bounds.size().length() * scale.y) as f32,
            ground_normal: (rotation * up).as_vec3(),
            ground_opacity: if detail.backdrop.is_some() { 0.0 } else { GROUND_OPACITY },
            indoors: self.setting.indoors(Head::of(moment, detail).position),
            sky_share: if self.setting.yields_to_lamps() { SKY_SHARE_WITH_LAMPS } else { 1.0 },
            pixel_angle: detail.nominal_pixel_angle,
            shadows: uniforms::in_room(regions.cascades.iter().map(Cascade::region), room_from_scene),
            grids: uniforms::in_room(regions.grids.iter().map(Grid::region), room_from_scene),
            harmonics: light.harmonics,
        }
    }
}
