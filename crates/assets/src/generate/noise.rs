//! Gradient noise (Perlin 2002), with hashes in place of a permutation table.

use glam::{DVec3, IVec3, Vec3};

use crate::mix::mix;

/// Smooth, with features one unit wide, within about ±1.
pub(super) fn noise(point: DVec3, seed: u64) -> f32 {
    let (cell, within) = (point.floor().as_ivec3(), (point - point.floor()).as_vec3());
    let fade = within * within * within * (within * (within * 6.0 - 15.0) + 10.0);
    let slope = |x, y, z| {
        let corner = IVec3::new(x, y, z);
        let key = (cell + corner).to_array().into_iter().fold(0, |key, axis| key << 21 | axis as u64 & 0x1f_ffff);
        let [gx, gy, gz, ..] = mix(key ^ seed).to_le_bytes().map(|byte| f32::from(byte) / 127.5 - 1.0);
        Vec3::new(gx, gy, gz).dot(within - corner.as_vec3())
    };
    let blend = |from: f32, to: f32, share: f32| from + (to - from) * share;
    let row = |y, z| blend(slope(0, y, z), slope(1, y, z), fade.x);
    let layer = |z| blend(row(0, z), row(1, z), fade.y);
    blend(layer(0), layer(1), fade.z)
}
