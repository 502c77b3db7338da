//! Streaming pages ahead of need: those within a margin around each view and its detail, and then the models' cores.

use std::collections::HashMap;

use cyclorama_assets::Query;
use cyclorama_gpu::Uploader;

use super::pages::{Evicts, PageId, Pages, first_bytes};
use super::reading::ReaderAhead;
use super::slots::{Slot, Slots};
use crate::Error;

/// A task takes in at most this much that was read ahead, which costs it a fraction of a millisecond.
const REQUEST_BYTES: u64 = 2 << 20;
/// Once a view has its margin, that is looked at again after about this many frames.
const FRAMES_PER_LOOK: u64 = 4;
/// A page that was within a margin is kept from further prefetching for this many looks.
const LOOKS_KEPT: u64 = 3;
/// A view that has not been looked at for this many tasks is forgotten.
const FORGOTTEN_AFTER_TASKS: u64 = 1024;

#[derive(Default)]
pub(super) struct Prefetch {
    /// It is started when first needed.
    reader: Option<ReaderAhead>,
    /// By the id of each view, the task from which its next look is due.
    due: HashMap<u64, u64>,
}

impl Prefetch {
    /// Gives up the pages that are on their way.
    pub fn cancel(&mut self) {
        self.reader = None;
    }

    /// Takes in what has been read, and asks for more. `model_slots` has the slot of each of the query's models. The task
    /// has noted what it needs, and has recorded no draw.
    pub fn advance(
        &mut self,
        query: &Query<'_>,
        model_slots: &[Slot],
        slots: &Slots,
        pages: &mut Pages,
        uploader: &mut Uploader,
    ) -> Result<(), Error> {
        let interval = FRAMES_PER_LOOK * self.due.len().max(1) as u64;
        let evicts = Evicts::UnwantedSince(pages.task.saturating_sub(LOOKS_KEPT * interval).max(1));
        if let Some(arrivals) = self.reader.as_mut().and_then(ReaderAhead::take_arrivals) {
            pages.grow_gently_for(arrivals.iter().map(|(page, _)| page.bytes(slots)).sum());
            pages.admit(slots, arrivals, evicts, uploader)?;
        }
        let is_busy = self.reader.as_ref().is_some_and(|reader| reader.is_busy);
        let is_due = self.due.get(&query.view.id).is_none_or(|&due| pages.task >= due);
        if is_busy || !is_due || pages.pool.used_bytes() == pages.all_bytes() {
            return Ok(());
        }

        let missing = look_ahead(query, model_slots, pages);
        let room_bytes = if missing.is_empty() { 0 } else { pages.room_bytes_after(slots, evicts) };
        let mut request = first_bytes(slots, &missing, REQUEST_BYTES.min(room_bytes));
        if request.first().is_some_and(|page| page.bytes(slots) > room_bytes) {
            request = &[];
        }
        if !request.is_empty() {
            self.reader.get_or_insert_with(ReaderAhead::start).request(slots, request);
        }
        let has_more = request.len() < missing.len() && room_bytes > REQUEST_BYTES;
        self.due.retain(|_, due| *due + FORGOTTEN_AFTER_TASKS > pages.task);
        self.due.insert(query.view.id, pages.task + if has_more { 0 } else { interval });
        Ok(())
    }
}

/// Notes the pages that a view wants, and returns those that are neither loaded nor needed already.
fn look_ahead(query: &Query<'_>, model_slots: &[Slot], pages: &mut Pages) -> Vec<PageId> {
    let task = pages.task;
    let mut missing = Vec::new();
    let keep = |model: u32, group: u32| {
        let model = &mut pages.models[model_slots[model as usize]];
        let used = &mut model.pages[group as usize].used;
        let is_settled = std::mem::replace(&mut used.wanted, task) == task || used.needed == task;
        is_settled || model.room(group).is_some()
    };
    query.foresee_pages(keep, |model, group| missing.push(PageId { slot: model_slots[model as usize], group }));

    // A range of the data has little of a core. So has a pool that the cores would crowd.
    let core_bytes: u64 = pages.models.iter().map(|model| model.core.bytes).sum();
    let limit_bytes = pages.limit_bytes();
    if query.range.is_none() && (2 * core_bytes <= limit_bytes || pages.all_bytes() <= limit_bytes) {
        for &slot in model_slots {
            let model = &mut pages.models[slot];
            if std::mem::replace(&mut model.core.used.wanted, task) != task {
                let absent = model.absent_core().filter(|&group| model.last_use(group).needed != task);
                missing.extend(absent.map(|group| PageId { slot, group }));
            }
        }
    }
    missing
}
