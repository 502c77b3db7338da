//! A file's own tangents. Only anisotropy uses them, since its highlights would show the triangles of derived ones.

use glam::{Vec2, Vec4, Vec4Swizzles};

use crate::model::{MAX_UV_SETS, Mesh};
use crate::read::error::Result;
use crate::read::limits::{collect, resize};

/// The first of the two sets of texture coordinates whose place they take.
pub(super) const FIRST_SET: usize = MAX_UV_SETS - 2;

/// Stores them as [`Layers::has_tangents`](crate::model::Layers::has_tangents) describes, unless there are none.
pub(super) fn attach(mesh: &mut Mesh, tangents: &[Vec4]) -> Result<()> {
    if tangents.is_empty() || mesh.triangles.is_empty() {
        return Ok(());
    }
    mesh.more_uvs.resize(FIRST_SET - 1, Vec::new());
    for uvs in [&mut mesh.uvs].into_iter().chain(&mut mesh.more_uvs) {
        resize(uvs, tangents.len(), Vec2::ZERO)?;
    }
    let unit = |tangent: &Vec4| tangent.xyz().normalize_or_zero().extend(tangent.w.signum());
    mesh.more_uvs.push(collect(tangents.iter().map(|tangent| unit(tangent).xy()))?);
    mesh.more_uvs.push(collect(tangents.iter().map(|tangent| unit(tangent).zw()))?);
    Ok(())
}
