//! The transfer function of sRGB.

use glam::{Vec3, Vec4};

/// Linear colour and alpha into the encoding of [`crate::model::Mesh::colors`].
pub(crate) fn encode(linear: Vec4) -> [u8; 4] {
    let curve = |value: f32| if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
    linear.truncate().map(curve).extend(linear.w).to_array().map(|value| (255.0 * value + 0.5) as u8)
}

/// Channels outside 0 to 1 are clamped.
pub(crate) fn decode(encoded: Vec3) -> Vec3 {
    let curve = |value: f32| if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    encoded.clamp(Vec3::ZERO, Vec3::ONE).map(curve)
}
