//! What a scene has that bears on its lighting. It is found again only when the scene is edited.

use std::collections::BTreeSet;

use cyclorama_assets::{AnimationChoice, Bounds, SkyLight};
use cyclorama_scene::{Anchor, Anchors, Background, Id, Node, Placement, Scenery};
use glam::{DAffine3, DQuat, DVec3};

use super::backdrop::panorama_binding;
use super::punctual::LightCarrier;
use crate::asset::Faces;
use crate::context::Context;
use crate::kinds::sky::OpenSky;
use crate::open_assets::OpenAssets;
use crate::{AssetId, Binding, Description, Scene};

/// The light adapts to being indoors over this share of the scene's diagonal.
const ADAPTING_DISTANCE: f64 = 0.1;

/// An item whose surfaces cast shadows and occlude.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Caster {
    pub id: Id,
    pub asset: AssetId,
    /// Its place in a room that has the scene's coordinates.
    pub placement: Placement,
}

pub(super) struct FileSky {
    pub scene_from_sky: DQuat,
    pub light: SkyLight,
    pub reflections: wgpu::TextureView,
    pub panorama: wgpu::BindGroup,
}

#[derive(Default)]
pub(super) struct Setting {
    /// The length of the scene's unit, on which the items' places depend.
    pub metres_per_scene_unit: f64,
    pub scenery: Scenery,
    /// The built-in sky and the ground turn with their node, so that they suit a scene whose up axis is not Y.
    pub scene_from_scenery: DQuat,
    pub casters: Vec<Caster>,
    /// The items that bring lights of their own.
    pub light_carriers: Vec<LightCarrier>,
    /// The box around the bulk of the casters.
    pub caster_bounds: Option<Bounds>,
    /// The same around all items of the scene.
    pub bounds: Option<Bounds>,
    /// Whether any caster moves by itself.
    pub is_animated: bool,
    /// Whether anything shows shadows and occlusion.
    pub has_receivers: bool,
    /// That of the lit item whose detail is coarsest.
    pub least_quality: f32,
    pub shows_sky: bool,
    /// The last sky from a file that is shown.
    pub sky: Option<FileSky>,
}

impl FileSky {
    fn new(device: &wgpu::Device, sky: &OpenSky, placement: &Placement) -> Self {
        Self {
            scene_from_sky: rotation_of(placement),
            light: sky.light,
            reflections: sky.reflections.clone(),
            panorama: panorama_binding(device, &sky.panorama),
        }
    }
}

impl Setting {
    /// Only items and `sceneries` are looked at, however many other nodes the scene has.
    pub fn of(
        context: &Context,
        scene: &Scene,
        sceneries: &BTreeSet<Id>,
        assets: &OpenAssets,
        metres_per_scene_unit: f64,
    ) -> Self {
        let anchors = Anchors { metres_per_scene_unit, ..Anchors::of_scene(DAffine3::IDENTITY) };
        let shown = |id: Id| Some((&scene.tree.get(id).ok()?.node, scene.tree.placement(id, &anchors)?));
        let scenery = sceneries.iter().rev().find_map(|&id| match shown(id)? {
            (&Node::Scenery(scenery), placement) => Some((scenery, rotation_of(&placement))),
            _ => None,
        });
        let (scenery, scene_from_scenery) = scenery.unwrap_or_default();
        let mut setting = Self {
            metres_per_scene_unit,
            scenery,
            scene_from_scenery,
            has_receivers: scenery.ground,
            least_quality: f32::INFINITY,
            ..Self::default()
        };
        if !context.options.effects.lighting {
            return setting;
        }

        for (&id, &Binding { asset, .. }) in &scene.bindings {
            let Some(((node, placement), open)) = shown(id).zip(assets.get(asset)) else { continue };
            setting.light_carriers.extend(LightCarrier::of(node, placement, &*open.opened));
            if let Some(sky) = open.opened.downcast_ref::<OpenSky>() {
                setting.sky = Some(FileSky::new(&context.gpu.device, sky, &placement));
                setting.shows_sky = true;
            } else if placement.anchor == Anchor::Scene && open.description.anchor.is_none() {
                setting.add_item(Caster { id, asset, placement }, node, &open.description);
            }
        }
        setting.caster_bounds.take_if(|bounds| !bounds.size().length().is_normal());
        setting.shows_sky = match scenery.background {
            Some(background) => background == Background::Sky,
            None => setting.shows_sky && scene.background() == wgpu::Color::BLACK,
        };
        setting
    }

    fn add_item(&mut self, item: Caster, node: &Node, description: &Description) {
        let bulk = description.bulk.transformed(&item.placement.anchor_from_node);
        widen(&mut self.bounds, bulk);
        if description.faces == Faces::None {
            return;
        }
        let has_field = description.field.is_some();
        self.shows_sky |= !has_field;
        if description.faces == Faces::Lit && !has_field {
            self.has_receivers = true;
            self.least_quality = self.least_quality.min(node.as_item().map_or(1.0, |item| item.quality));
        }
        if item.placement.opacity == 1.0 {
            self.casters.push(item);
            self.is_animated |=
                description.is_animated && node.as_item().is_some_and(|item| item.animation != AnimationChoice::None);
            widen(&mut self.caster_bounds, bulk);
        }
    }

    /// Whether a file has lights of its own, and the user has chosen neither a sky nor a sun.
    pub fn yields_to_lamps(&self) -> bool {
        !self.light_carriers.is_empty() && self.sky.is_none() && self.scenery.sun.is_none()
    }

    /// From 0 for a head that is clear of the casters to 1 for one that is within their box.
    pub fn indoors(&self, head: DVec3) -> f32 {
        let Some(bounds) = self.caster_bounds else { return 0.0 };
        let distance = head.distance(head.clamp(bounds.min, bounds.max));
        (1.0 - distance / (ADAPTING_DISTANCE * bounds.size().length())).max(0.0) as f32
    }
}

fn rotation_of(placement: &Placement) -> DQuat {
    let (_, rotation, _) = placement.anchor_from_node.to_scale_rotation_translation();
    if rotation.is_finite() { rotation.normalize() } else { DQuat::IDENTITY }
}

fn widen(all: &mut Option<Bounds>, bounds: Bounds) {
    *all = Some(all.map_or(bounds, |all| all.union(bounds)));
}
