//! Preparing, choosing detail and estimating, from a model to what a task would draw.

mod bulk;
mod detail;
mod preparing;
mod ranges;
mod regions;

use cyclorama_site::{PixelRect, Site};
use glam::{DAffine3, DVec3, Vec3};

use crate::model::Model;
use crate::{PlacedModel, Prepared, Query, Tolerance};

fn prepared(model: Model) -> Prepared {
    Prepared::from_model(model, &|_| ()).unwrap()
}

/// In front of the first display of [`Site::small_wall`].
fn ahead(distance: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(-0.45, 0.0, -1.0) * distance)
}

/// The corners of each triangle that a task draws, in its part's coordinates.
fn drawn(
    model: &Prepared,
    place: &DAffine3,
    rect: Option<PixelRect>,
    tolerance: Tolerance,
    both_sides: bool,
) -> Vec<[Vec3; 3]> {
    let position = |[x, y, z, _]: [u32; 4]| Vec3::from([x, y, z].map(f32::from_bits));
    corners(model, place, rect, tolerance, both_sides).map(|triangle| triangle.map(position)).collect()
}

/// The same as the page has them: three words of position, and one of normal.
fn corners(
    model: &Prepared,
    place: &DAffine3,
    rect: Option<PixelRect>,
    tolerance: Tolerance,
    both_sides: bool,
) -> impl Iterator<Item = [[u32; 4]; 3]> + use<> {
    let site = Site::small_wall();
    let (view, detail) = (&site.views()[0].view, &site.detail());
    let rect = rect.unwrap_or(PixelRect::whole(view.size));
    let models = &[PlacedModel::new(model, *place, tolerance)];
    let selection = Query { models, range: None, seconds: 0.0, view, rect, detail, both_sides }.select();

    let mut page = Vec::new();
    let mut triangles = Vec::new();
    for pick in &selection.picks {
        let stride = model.parts()[selection.placements[pick.placement as usize].part as usize].layout.stride();
        let group = &model.groups()[pick.group as usize];
        model.read_page(group, &mut page).unwrap();
        let corner = |corner: usize| {
            let index = &page[group.vertex_count as usize * stride + 2 * corner..][..2];
            let vertex = usize::from(bytemuck::pod_read_unaligned::<u16>(index));
            bytemuck::pod_read_unaligned(&page[vertex * stride..][..16])
        };
        for meshlet in pick.indices().map(|index| &model.meshlets(group)[index]) {
            let range = usize::from(meshlet.first)..usize::from(meshlet.first + meshlet.count);
            triangles.extend(range.map(|triangle| [0, 1, 2].map(|step| corner(3 * triangle + step))));
        }
    }
    triangles.into_iter()
}

fn bits(point: Vec3) -> [u32; 3] {
    point.to_array().map(f32::to_bits)
}

/// In one order, each starting at its least corner, so that sets of triangles can be compared.
fn sorted(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Vec<[[u32; 3]; 3]> {
    let turned = |[a, b, c]: [[u32; 3]; 3]| [a, b, c].min([b, c, a]).min([c, a, b]);
    let mut all: Vec<_> = triangles.into_iter().map(|triangle| turned(triangle.map(bits))).collect();
    all.sort_unstable();
    all
}
