//! What is drawn first, as depth alone, so that the GPU can cull what lies behind it.
//!
//! Any of the task's opaque triangles may be among the occluders, and the picture is the same. Large ones pay best.

use cyclorama_assets::{Pick, Selection};
use cyclorama_gpu::Gpu;
use cyclorama_site::View;

use super::order::{Draw, Subject, calls, list_meshlets};

/// Of what the processor has chosen, a pick occludes if its box spans at least one part in this many of the view.
const MIN_AREA_ONE_IN: f32 = 256.0;
/// More picks than this would cost the processor too much.
const MAX_PICKS: usize = 256;

/// An occluder's box has at least this many pixels for each of its triangles. So the occluders cost in proportion to the
/// pixels, whatever the scene has.
pub(super) fn min_px_per_triangle(gpu: &Gpu) -> f32 {
    if gpu.is_software() { 64.0 } else { 4.0 }
}

/// The calls that draw the occluders among what the processor has chosen.
pub(super) fn of_selection(subjects: &[Subject<'_>], selection: &Selection, view: &View, gpu: &Gpu) -> Vec<Draw> {
    let view_px = view.size.as_vec2().element_product();
    let focal_px = view.focal_px().min_element();
    let occluder = |pick: &'_ Pick| {
        let subject = &subjects[selection.placements[pick.placement as usize].batch as usize];
        let style = subject.style.as_occluder().filter(|_| subject.is_solid())?;
        let area_px = 2.0 * focal_px.powi(2) * pick.half.length_squared() / pick.center.distance_squared(view.eye);
        let triangles = subject.batch.body.model.groups()[pick.group as usize].element_count;
        let min_area_px = (min_px_per_triangle(gpu) * triangles as f32).max(view_px / MIN_AREA_ONE_IN);
        (area_px >= min_area_px).then_some((subject, style, *pick))
    };

    let mut draws = Vec::new();
    let mut meshlets = Vec::new();
    for (subject, style, pick) in selection.picks.iter().filter_map(occluder).take(MAX_PICKS) {
        list_meshlets(subject, &pick, &mut meshlets);
        draws.extend(calls(subject, style, &pick, &meshlets));
    }
    draws
}
