//! Lines: meshlets of neighbouring segments. They have one level of detail, since each is as wide at any distance.

use super::patches::Patch;
use super::spatial;
use super::weld::{Geometry, interleave};
use crate::bounds::Extent;
use crate::format::Layout;
use crate::model::Mesh;

const MESHLET_SEGMENTS: usize = 64;

/// Each patch lists the two ends of one segment after another.
pub(super) fn cut(mut mesh: Mesh) -> (Geometry, Vec<Patch>) {
    let vertices = interleave(&mesh);
    let position = |end: u32| vertices[end as usize].position;
    spatial::sort(&mut mesh.lines, MESHLET_SEGMENTS, &|&[from, to]| position(from) + position(to));
    let patch = |segments: &[[u32; 2]]| {
        let ends = segments.as_flattened();
        Patch::original(ends.into(), Box::default(), Extent::around(ends.iter().map(|&end| position(end))))
    };
    let patches = mesh.lines.chunks(MESHLET_SEGMENTS).map(patch).collect();
    (Geometry::without_sites(vertices, Layout::Lines), patches)
}
