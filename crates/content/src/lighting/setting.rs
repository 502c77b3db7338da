//! What a scene has that bears on its lighting. It is found again only when the scene is edited.

use cyclorama_assets::Bounds;
use cyclorama_scene::{Anchor, Anchors, Background, Id, Node, Placement, Scenery};
use glam::{DAffine3, DVec3};

use crate::asset::Faces;
use crate::open_assets::OpenAssets;
use crate::{AssetId, Scene};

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

#[derive(Default)]
pub(super) struct Setting {
    /// The length of the scene's unit, on which the items' places depend.
    pub metres_per_scene_unit: f64,
    pub scenery: Scenery,
    pub casters: Vec<Caster>,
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
}

impl Setting {
    pub fn of(scene: &Scene, assets: &OpenAssets, metres_per_scene_unit: f64) -> Self {
        let mut setting = Self { metres_per_scene_unit, least_quality: f32::INFINITY, ..Self::default() };
        let mut suits_sky = false;
        let anchors = Anchors { metres_per_scene_unit, ..Anchors::of_scene(DAffine3::IDENTITY) };
        scene.tree.walk(
            &anchors,
            |_, _| true,
            true,
            |entry, placement| {
                if let Node::Scenery(scenery) = entry.node {
                    setting.scenery = scenery;
                }
                let Some(asset) = scene.bindings.get(&entry.id).map(|binding| binding.asset) else { return };
                let Some(open) = assets.get(asset).filter(|_| placement.anchor == Anchor::Scene) else { return };
                let description = &open.description;
                let bulk = description.bulk.transformed(&placement.anchor_from_node);
                if description.anchor.is_none() {
                    widen(&mut setting.bounds, bulk);
                }
                if description.faces == Faces::None {
                    return;
                }
                let has_field = description.field.is_some();
                suits_sky |= !has_field;
                if description.faces == Faces::Lit && !has_field {
                    setting.has_receivers = true;
                    let quality = entry.node.as_item().map_or(1.0, |item| item.quality);
                    setting.least_quality = setting.least_quality.min(quality);
                }
                if placement.opacity == 1.0 {
                    setting.casters.push(Caster { id: entry.id, asset, placement });
                    setting.is_animated |= description.is_animated;
                    widen(&mut setting.caster_bounds, bulk);
                }
            },
        );
        setting.caster_bounds.take_if(|bounds| !bounds.size().length().is_normal());
        setting.has_receivers |= setting.scenery.ground;
        setting.shows_sky = match setting.scenery.background {
            Some(background) => background == Background::Sky,
            None => suits_sky && scene.background() == wgpu::Color::BLACK,
        };
        setting
    }

    /// From 0 for a head that is clear of the casters to 1 for one that is within their box.
    pub fn indoors(&self, head: DVec3) -> f32 {
        let Some(bounds) = self.caster_bounds else { return 0.0 };
        let distance = head.distance(head.clamp(bounds.min, bounds.max));
        (1.0 - distance / (ADAPTING_DISTANCE * bounds.size().length())).max(0.0) as f32
    }
}

fn widen(all: &mut Option<Bounds>, bounds: Bounds) {
    *all = Some(all.map_or(bounds, |all| all.union(bounds)));
}
