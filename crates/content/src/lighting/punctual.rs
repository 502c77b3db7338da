//! The point, spot and directional lights that a scene's models bring. shader/punctual.wesl describes the fields.

use cyclorama_assets::model::{Light, LightKind, MAX_LIGHTS};
use cyclorama_assets::{AnimationChoice, Prepared};
use cyclorama_scene::{Anchor, Node, Placement};
use encase::ShaderType;
use glam::{DAffine3, Vec2, Vec3};

use crate::Moment;
use crate::asset::Opened;
use crate::kinds::model::prepared_model;

/// An item whose model has lights.
pub(super) struct LightCarrier {
    model: Prepared,
    animation: AnimationChoice,
    placement: Placement,
}

impl LightCarrier {
    /// What is fixed to the wall or to the sky is not drawn where it stands, so its lights do not shine.
    pub fn of(node: &Node, placement: Placement, asset: &Opened) -> Option<Self> {
        let model = prepared_model(asset).filter(|model| !model.lights().is_empty())?;
        let animation = node.as_item().map(|item| item.animation.clone()).unwrap_or_default();
        let has_true_place = matches!(placement.anchor, Anchor::Scene | Anchor::Room);
        has_true_place.then(|| Self { model: model.clone(), animation, placement })
    }

    fn lights(&self, moment: &Moment) -> impl Iterator<Item = LightUniforms> {
        let Placement { anchor, anchor_from_node, opacity, .. } = self.placement;
        let room_from_anchor =
            if anchor == Anchor::Scene { moment.anchors.room_from_scene } else { DAffine3::IDENTITY };
        let room_from_model = room_from_anchor * anchor_from_node;
        let posture = self.model.posture(&self.animation, moment.seconds);
        self.model.lights().iter().filter_map(move |light| {
            LightUniforms::of(light, &posture.model_from_light(light)?, &room_from_model, opacity)
        })
    }
}

#[derive(Clone, Copy, Default, ShaderType)]
struct LightUniforms {
    position: Vec3,
    units_per_metre: f32,
    direction: Vec3,
    inverse_range_squared: f32,
    color: Vec3,
    cone: Vec2,
}

impl LightUniforms {
    /// Distances are measured in the model's units, so it is lit alike at any size. `None` if it is squashed flat.
    fn of(light: &Light, model_from_light: &DAffine3, room_from_model: &DAffine3, opacity: f32) -> Option<Self> {
        let room_from_light = *room_from_model * *model_from_light;
        let units_per_metre = room_from_model.matrix3.determinant().abs().cbrt().recip() as f32;
        let position = room_from_light.translation.as_vec3();
        (units_per_metre.is_normal() && position.is_finite()).then(|| Self {
            position,
            units_per_metre: if light.kind == LightKind::Directional { 0.0 } else { units_per_metre },
            direction: -room_from_light.matrix3.z_axis.normalize_or_zero().as_vec3(),
            inverse_range_squared: light.range.map_or(0.0, |range| range.powi(-2).min(f32::MAX)),
            color: light.color * opacity,
            cone: light.cone(),
        })
    }
}

#[derive(Default, ShaderType)]
pub(crate) struct PunctualUniforms {
    count: u32,
    list: [LightUniforms; MAX_LIGHTS],
}

impl PunctualUniforms {
    /// The first lights in the order of the items' ids, whether or not a view sees them.
    pub(super) fn of(carriers: &[LightCarrier], moment: &Moment) -> Self {
        let mut uniforms = Self::default();
        for (slot, light) in uniforms.list.iter_mut().zip(carriers.iter().flat_map(|carrier| carrier.lights(moment))) {
            *slot = light;
            uniforms.count += 1;
        }
        uniforms
    }
}
