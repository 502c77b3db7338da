//! Which pages of large parts a task may need now, and which it may need soon. That takes a walk down to the groups, and
//! hardly a look at their meshlets.

use cyclorama_site::PixelRect;

use super::{Query, SeenBatch};

/// The margin around a view, as the tangent of its angle straight ahead.
const VIEW_MARGIN: f32 = 0.2;
/// The margin around the detail: pages are wanted from this many times as far and as near as they are drawn.
const DETAIL_MARGIN: f32 = 1.3;

impl SeenBatch<'_> {
    /// Reports each group that the task may draw from, and the coarser ones above those.
    pub fn for_each_group(&self, mut report: impl FnMut(u32)) {
        for walk in self.walks() {
            walk.descend(0, &mut |reached| report(reached.node.first));
        }
    }
}

impl Query<'_> {
    /// Offers `keep` the groups of large parts that lie within a margin around the whole view and around the detail, each
    /// after the index of its model. It answers whether the page is loaded. Those that are not go to `miss`, unless they are
    /// too coarse for that margin.
    pub fn foresee_pages(&self, mut keep: impl FnMut(u32, u32) -> bool, mut miss: impl FnMut(u32, u32)) {
        let whole = Self { rect: PixelRect::whole(self.view.size), both_sides: true, ..*self };
        let batches = whole.batches_with_margin(VIEW_MARGIN * self.view.focal_px().max_element());
        for batch in batches.iter().filter(|batch| batch.part().is_large) {
            let model_index = batch.body.model_index;
            let coarsest = batch.body.lod.finer_by(DETAIL_MARGIN.recip());
            for mut walk in batch.walks() {
                walk.lod = walk.lod.finer_by(DETAIL_MARGIN);
                walk.descend(0, &mut |reached| {
                    let group = reached.node.first;
                    let mut meshlets = walk.model.meshlets(&walk.model.groups()[group as usize]).iter();
                    if !keep(model_index, group) && meshlets.any(|meshlet| !walk.is_too_coarse(meshlet, &coarsest)) {
                        miss(model_index, group);
                    }
                });
            }
        }
    }
}
