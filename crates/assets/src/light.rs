//! The point, spot and directional lights of a model, as KHR_lights_punctual defines them.

use glam::{DAffine3, DVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

/// The lights that a model may have, and that a scene shows.
pub const MAX_LIGHTS: usize = 32;

/// A light at the origin of a joint. It shines along that joint's -Z, and the joint's scale changes nothing else of it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Light {
    /// Index into [`Model::joints`](crate::model::Model::joints).
    pub joint: u32,
    /// How it spreads.
    pub kind: LightKind,
    /// What a white matt surface that faces it reflects, at a distance of one of the model's units.
    pub color: Vec3,
    /// The distance at which it has faded to nothing, in the model's units.
    pub range: Option<f32>,
}

/// How a light spreads.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum LightKind {
    /// In parallel rays, as strong everywhere.
    Directional,
    /// To all sides.
    Point,
    /// In a cone.
    Spot {
        /// The radians from its axis at which it begins to fade.
        inner_angle: f32,
        /// The radians from its axis at which it ends.
        outer_angle: f32,
    },
}

impl Light {
    /// The slope and the offset that take the cosine of an angle from its axis to the root of its share there, before that
    /// is clamped.
    pub fn cone(&self) -> Vec2 {
        /// A cone whose two angles are the same has an edge that is this wide in cosines.
        const SHARPEST_EDGE: f32 = 0.001;
        let LightKind::Spot { inner_angle, outer_angle } = self.kind else { return Vec2::Y };
        Vec2::new(1.0, -outer_angle.cos()) / (inner_angle.cos() - outer_angle.cos()).max(SHARPEST_EDGE)
    }

    /// The share of its colour that arrives at a point of the model.
    pub(crate) fn share_at(&self, model_from_light: &DAffine3, point: DVec3) -> f64 {
        if self.kind == LightKind::Directional {
            return 1.0;
        }
        let ray = point - model_from_light.translation;
        let cosine = -ray.normalize_or_zero().dot(model_from_light.matrix3.z_axis.normalize_or_zero());
        let in_cone = self.cone().dot(Vec2::new(cosine as f32, 1.0)).clamp(0.0, 1.0);
        let in_range = self.range.map_or(1.0, |range| (1.0 - (ray.length() / f64::from(range)).powi(4)).max(0.0));
        f64::from(in_cone).powi(2) * in_range / ray.length_squared().max(1e-12)
    }
}
