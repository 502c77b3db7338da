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

    /// For one of [`Query::batches_ahead`], offers those groups to `keep`, which answers whether the page is loaded. Those
    /// that are not go to `miss`, unless they are too coarse even for the margin.
    pub fn foresee_pages(&self, mut keep: impl FnMut(u32) -> bool, mut miss: impl FnMut(u32)) {
        let coarsest = self.body.lod.finer_by(DETAIL_MARGIN.powi(-2));
        for walk in self.walks() {
            walk.descend(0, &mut |reached| {
                let group = reached.node.first;
                let meshlets = || walk.model.meshlets(&walk.model.groups()[group as usize]).iter();
                if !keep(group) && meshlets().any(|meshlet| !walk.is_too_coarse(meshlet, &coarsest)) {
                    miss(group);
                }
            });
        }
    }
}

impl<'a> Query<'a> {
    /// The batches that lie within a margin around the whole view, with a margin on their detail too.
    pub fn batches_ahead(&self) -> Vec<SeenBatch<'a>> {
        let whole = Self { rect: PixelRect::whole(self.view.size), both_sides: true, ..*self };
        let mut batches = whole.batches_with_margin(VIEW_MARGIN * self.view.focal_px().max_element());
        batches.iter_mut().for_each(|batch| batch.body.lod = batch.body.lod.finer_by(DETAIL_MARGIN));
        batches
    }
}
