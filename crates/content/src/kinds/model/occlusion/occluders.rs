//! Finding occluders among what the processor has chosen.

use cyclorama_assets::{Pick, Selection};
use cyclorama_site::View;

use crate::kinds::model::order::{Draw, Subject, calls, list_meshlets};

/// A pick occludes if its box spans at least one part in this many of the view, and this many pixels for each triangle.
const MIN_AREA_ONE_IN: f32 = 256.0;
const MIN_PX_PER_TRIANGLE: f32 = 32.0;
/// More picks than this would cost the processor too much.
const MAX_PICKS: usize = 256;

/// The calls that draw their depth.
pub(in crate::kinds::model) fn occluders(subjects: &[Subject<'_>], selection: &Selection, view: &View) -> Vec<Draw> {
    let view_px = view.size.as_vec2().element_product();
    let focal_px = view.focal_px().min_element();
    let occluder = |pick: &'_ Pick| {
        let subject = &subjects[selection.placements[pick.placement as usize].batch as usize];
        let style = subject.style.as_occluder().filter(|_| subject.is_solid())?;
        if !subject.batch.section.keeps(pick.center, pick.half) {
            return None;
        }
        let area_px = 2.0 * focal_px.powi(2) * pick.half.length_squared() / pick.center.distance_squared(view.eye);
        let triangles = subject.batch.body.model.groups()[pick.group as usize].element_count;
        let min_area_px = (MIN_PX_PER_TRIANGLE * triangles as f32).max(view_px / MIN_AREA_ONE_IN);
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
