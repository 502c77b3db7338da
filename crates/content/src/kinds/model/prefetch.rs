//! Streaming ahead of need: the pages and the images within a margin around each view and its detail, and then the pages
//! of the models' cores.

use std::collections::HashMap;

use cyclorama_assets::{Query, SeenBatch};
use cyclorama_gpu::Uploader;

use super::images::{self, Texels, Upload};
use super::materials::{ImageId, MaterialId, Materials};
use super::pages::{Evicts, PageId, Pages, first_bytes, read_page};
use super::slots::{Slot, Slots};
use crate::Error;
use crate::readers::Background;

/// A task takes in at most this much of pages, and as much of images. That costs it a fraction of a millisecond.
const REQUEST_BYTES: u64 = 2 << 20;
/// Once a view has its margin, that is looked at again after about this many frames.
const FRAMES_PER_LOOK: u64 = 4;
/// A page that was within a margin is kept from further prefetching for this many looks.
const LOOKS_KEPT: u64 = 3;
/// A view that has not been looked at for this many tasks is forgotten.
const FORGOTTEN_AFTER_TASKS: u64 = 1024;

/// What cannot be read is left out here. The task that needs it reads it again, and reports the cause.
#[derive(Default)]
pub(super) struct Prefetch {
    page_reader: Background<Vec<(PageId, Vec<u8>)>>,
    image_reader: Background<Option<(ImageId, Texels)>>,
    upload: Option<(ImageId, Upload)>,
    /// By the id of each view, the task from which its next look is due.
    due: HashMap<u64, u64>,
}

/// All that is streamed into.
pub(super) struct Stores<'a> {
    pub slots: &'a Slots,
    pub pages: &'a mut Pages,
    /// `None` if no image is sampled.
    pub materials: Option<&'a mut Materials>,
    pub uploader: &'a mut Uploader,
}

impl Prefetch {
    /// Takes in what has been read, and asks for more. `model_slots` has the slot of each of the query's models. The task
    /// has noted the pages that it needs, and has recorded no draw.
    pub fn advance(&mut self, query: &Query<'_>, model_slots: &[Slot], mut stores: Stores<'_>) -> Result<(), Error> {
        let task = stores.pages.task;
        let interval = FRAMES_PER_LOOK * self.due.len().max(1) as u64;
        let evicts = Evicts::UnwantedSince(task.saturating_sub(LOOKS_KEPT * interval).max(1));
        self.take_in(evicts, &mut stores)?;

        let wants_pages = !self.page_reader.is_busy() && stores.pages.pool.used_bytes() < stores.pages.all_bytes();
        // A range of the data may not use the images of its batches.
        let wants_image = !self.image_reader.is_busy() && self.upload.is_none() && query.range.is_none();
        let materials = stores.materials.filter(|_| wants_image);
        if !wants_pages && materials.is_none() || self.due.get(&query.view.id).is_some_and(|&due| task < due) {
            return Ok(());
        }
        let batches = query.batches_ahead();
        let mut has_more = self.page_reader.is_busy();
        if wants_pages {
            let missing = missing_pages(&batches, query.range.is_none(), model_slots, stores.pages);
            has_more = self.request_pages(&missing, evicts, stores.slots, stores.pages);
        }
        if let Some(materials) = materials {
            has_more |= self.request_image(&batches, model_slots, stores.slots, materials, stores.uploader);
        }
        self.due.retain(|_, due| *due + FORGOTTEN_AFTER_TASKS > task);
        self.due.insert(query.view.id, task + if has_more { 0 } else { interval });
        Ok(())
    }

    fn take_in(&mut self, evicts: Evicts, stores: &mut Stores<'_>) -> Result<(), Error> {
        let Stores { slots, pages, materials, uploader } = stores;
        if let Some(arrivals) = self.page_reader.take_result() {
            pages.grow_gently_for(arrivals.iter().map(|(page, _)| page.bytes(slots)).sum());
            pages.admit(slots, arrivals, evicts, uploader)?;
        }
        if let Some((id, texels)) = self.image_reader.take_result().flatten() {
            self.upload = Some((id, Upload::new(&uploader.gpu, id.image_in(slots), texels)));
        }
        if let Some((id, upload)) = &mut self.upload {
            upload.advance(id.image_in(slots), REQUEST_BYTES as usize, uploader)?;
        }
        if let Some((id, upload)) = self.upload.take_if(|(_, upload)| upload.is_done())
            && let Some(materials) = materials
            && materials.could_use(slots, id, upload.first_level())
        {
            materials.insert(slots, id, upload.first_level(), upload.texture);
        }
        Ok(())
    }

    /// Returns whether there is room for more than it has asked for.
    fn request_pages(&mut self, missing: &[PageId], evicts: Evicts, slots: &Slots, pages: &Pages) -> bool {
        let Some(first) = missing.first() else { return false };
        let room_bytes = pages.room_bytes_after(slots, evicts);
        if first.bytes(slots) > room_bytes {
            return false;
        }
        let request = first_bytes(slots, missing, REQUEST_BYTES.min(room_bytes));
        let with_models = Vec::from_iter(request.iter().map(|&page| (page, slots[page.slot].clone())));
        self.page_reader.start(move || {
            with_models
                .into_iter()
                .map_while(|(page, model)| Some((page, read_page(&model, page.group).ok()?)))
                .collect()
        });
        request.len() < missing.len() && room_bytes > REQUEST_BYTES
    }

    /// Asks for one image that displaces nothing. Returns whether there was one.
    fn request_image(
        &mut self,
        batches: &[SeenBatch<'_>],
        model_slots: &[Slot],
        slots: &Slots,
        materials: &Materials,
        uploader: &Uploader,
    ) -> bool {
        let gpu = &uploader.gpu;
        let textured = batches.iter().filter(|batch| batch.part().layout.has_uvs() && !batch.body.model.shows_field());
        let wanted =
            textured.map(|batch| MaterialId::of(batch, model_slots[batch.body.model_index as usize], true, None));
        let mut images = wanted.flat_map(|material| material.images(gpu, slots));
        let Some((id, level)) = images.find(|&(id, level)| materials.could_use(slots, id, level)) else { return false };
        let model = slots[id.slot].clone();
        let encoding = images::encoding_on(gpu, id.image_in(slots));
        self.image_reader
            .start(move || Some((id, Texels::read(&model, &model.images()[id.image as usize], level, encoding).ok()?)));
        true
    }
}

/// Notes the pages that a view wants, and returns those that are neither loaded nor needed already.
fn missing_pages(
    batches: &[SeenBatch<'_>],
    has_all_data: bool,
    model_slots: &[Slot],
    pages: &mut Pages,
) -> Vec<PageId> {
    let task = pages.task;
    let mut missing = Vec::new();
    for batch in batches.iter().filter(|batch| batch.part().is_large) {
        let slot = model_slots[batch.body.model_index as usize];
        let model = &mut pages.models[slot];
        let keep = |group: u32| {
            let used = &mut model.pages[group as usize].used;
            let is_settled = std::mem::replace(&mut used.wanted, task) == task || used.needed == task;
            is_settled || model.room(group).is_some()
        };
        batch.foresee_pages(keep, |group| missing.push(PageId { slot, group }));
    }

    // A range of the data draws little of a core, and a small pool has better uses.
    let core_bytes: u64 = pages.models.iter().map(|model| model.core.bytes).sum();
    let limit_bytes = pages.limit_bytes();
    if has_all_data && (2 * core_bytes <= limit_bytes || pages.all_bytes() <= limit_bytes) {
        for slot in batches.iter().map(|batch| model_slots[batch.body.model_index as usize]) {
            let model = &mut pages.models[slot];
            if std::mem::replace(&mut model.core.used.wanted, task) != task {
                let absent = model.absent_core().filter(|&group| model.last_use(group).needed != task);
                missing.extend(absent.map(|group| PageId { slot, group }));
            }
        }
    }
    missing
}
