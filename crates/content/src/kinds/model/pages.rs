//! Loading pages into the pool, and evicting those that are least missed.

use cyclorama_assets::{Group, Prepared};
use cyclorama_gpu::{Gpu, GpuInternals, Uploader};

use super::pool::{Pool, Room, room_bytes};
use super::residency::Residency;
use super::slots::{Slot, Slots};
use crate::Error;
use crate::readers::read_each;

/// Pages are read and uploaded about this many bytes at a time.
const READ_BYTES: u64 = 4 << 20;
/// The pool leaves one part in this many of its budget free, so that small changes of the budget do not move it.
const SLACK_ONE_IN: u64 = 10;
/// Up to this size, an old pool and a new one may together exceed the budget for a moment.
const HARMLESS_BYTES: u64 = 256 << 20;

/// A group of one of the scene's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PageId {
    pub slot: Slot,
    pub group: u32,
}

impl PageId {
    pub fn group_in(self, slots: &Slots) -> &Group {
        &slots[self.slot].groups()[self.group as usize]
    }

    pub fn bytes(self, slots: &Slots) -> u64 {
        room_bytes(self.group_in(slots))
    }
}

/// The pages that may go to make room.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evicts {
    /// Those that no task has wanted since this time.
    UnwantedSince(u64),
    /// Those that the current task does not need.
    Unneeded,
    /// All that the current submission does not draw from.
    Any,
}

pub(super) struct Pages {
    gpu: Gpu,
    pub pool: Pool,
    /// By slot.
    pub models: Vec<Residency>,
    budget_bytes: u64,
    max_pool_bytes: u64,
    /// The room that all pages take, that those do which this node may draw, and that the largest does.
    all_bytes: u64,
    drawable_bytes: u64,
    largest_bytes: u64,
    /// Whether this node draws only a part of the data, so that it should not pay for room that it never fills.
    is_frugal: bool,
    /// The current task goes by the number of its first submission.
    pub task: u64,
    submission: u64,
    /// The room that the current task needs.
    needed_bytes: u64,
}

impl Pages {
    pub fn new(gpu: &Gpu, is_frugal: bool) -> Self {
        Self {
            gpu: gpu.clone(),
            pool: Pool::new(gpu, 0),
            models: Vec::new(),
            budget_bytes: 0,
            max_pool_bytes: Pool::max_bytes(gpu),
            all_bytes: 0,
            drawable_bytes: 0,
            largest_bytes: 0,
            is_frugal,
            task: 0,
            submission: 0,
            needed_bytes: 0,
        }
    }

    /// Makes room for the pages of a model that has just been given its slot.
    pub fn add_model(&mut self, slot: Slot, model: &Prepared) {
        self.models.resize_with(self.models.len().max(slot + 1), Residency::default);
        self.models[slot] = Residency::new(model);
    }

    /// Forgets the pages of a model that has left its slot.
    pub fn remove_model(&mut self, slot: Slot, model: &Prepared) {
        let residency = std::mem::take(&mut self.models[slot]);
        for group in residency.loaded() {
            self.pool.free(residency.room(group).expect("it is loaded"), &model.groups()[group as usize]);
        }
    }

    /// Call it when models have been added or removed.
    pub fn count_bytes(&mut self) {
        self.all_bytes = self.models.iter().map(|model| model.all_bytes).sum();
        self.drawable_bytes = self.all_bytes;
        self.largest_bytes = self.models.iter().map(|model| model.largest_bytes).max().unwrap_or(0);
    }

    /// The room that all pages would take.
    pub fn all_bytes(&self) -> u64 {
        self.all_bytes
    }

    /// The most that the pool may have. Whatever the budget, it has room for the largest page.
    pub fn limit_bytes(&self) -> u64 {
        let allowed_bytes = (self.budget_bytes - self.budget_bytes / SLACK_ONE_IN).min(self.max_pool_bytes);
        allowed_bytes.min(self.drawable_bytes).max(self.largest_bytes)
    }

    /// Whether one binding spans the pool, however far it may grow in this task.
    pub fn has_one_window(&self) -> bool {
        self.pool.bytes().max(self.limit_bytes()) <= Pool::window_bytes(&self.gpu)
    }

    /// Drops the pages that this node will not draw.
    pub fn keep_only(&mut self, slots: &Slots, is_drawable: impl Fn(PageId) -> bool) {
        self.drawable_bytes = 0;
        for (slot, model) in slots.iter() {
            for page in (0..model.groups().len() as u32).map(|group| PageId { slot, group }) {
                if is_drawable(page) {
                    self.drawable_bytes += page.bytes(slots);
                } else {
                    self.evict(slots, page);
                }
            }
        }
    }

    /// Sets how far the pool may grow from now on. It keeps its size until [`Self::trim`].
    pub fn set_budget(&mut self, budget_bytes: u64) {
        self.budget_bytes = budget_bytes;
    }

    /// Whether the pool exceeds its budget, or is much larger than all that it may come to hold.
    pub fn is_too_large(&self) -> bool {
        let limit_bytes = self.limit_bytes();
        self.pool.bytes() > self.budget_bytes.min(limit_bytes + limit_bytes / 4).max(self.largest_bytes)
    }

    /// Moves the most useful pages into a smaller pool. No draw may be waiting for its submission.
    pub fn trim(&mut self, slots: &Slots) {
        let bytes = self.limit_bytes();
        self.free_pool_unless_it_fits_beside(bytes);
        let old = std::mem::replace(&mut self.pool, Pool::new(&self.gpu, bytes));
        let mut encoder = self.gpu.encoder();
        for page in self.victims(Evicts::Any) {
            let group = page.group_in(slots);
            let new_room = self.pool.allocate(group);
            let old_room = self.models[page.slot].set_room(page.group, new_room);
            if let Some((from, to)) = old_room.zip(new_room) {
                let [from, to] = [from, to].map(|room| room.page_start(group));
                encoder.copy_buffer_to_buffer(&old.buffer, from, &self.pool.buffer, to, group.page_bytes());
            }
        }
        self.gpu.queue.submit([encoder.finish()]);
    }

    /// Lets the pool grow towards having room for that many bytes more. No draw may be waiting for its submission.
    pub fn grow_for(&mut self, more_bytes: u64) {
        if let Some(bytes) = self.grown_bytes(more_bytes) {
            self.free_pool_unless_it_fits_beside(bytes);
            self.pool.grow(&self.gpu, bytes);
        }
    }

    /// The same, unless that would drop the pages that it has.
    pub fn grow_gently_for(&mut self, more_bytes: u64) {
        if let Some(bytes) = self.grown_bytes(more_bytes).filter(|&bytes| self.fits_beside(bytes)) {
            self.pool.grow(&self.gpu, bytes);
        }
    }

    fn grown_bytes(&self, more_bytes: u64) -> Option<u64> {
        let limit_bytes = self.limit_bytes();
        let filled_bytes = self.pool.used_bytes() + more_bytes;
        let mut bytes = filled_bytes + if self.is_frugal { filled_bytes / 4 } else { filled_bytes };
        // The last step is a long one, so that the old pool fits beside the new one.
        if bytes > HARMLESS_BYTES.max(self.budget_bytes / 5) {
            bytes = limit_bytes;
        }
        // A GPU can take long over an allocation, so its first pool is a generous one.
        let least_bytes = if self.is_frugal || self.gpu.is_software() { self.largest_bytes } else { HARMLESS_BYTES };
        let bytes = bytes.max(least_bytes).min(limit_bytes);
        let is_full = filled_bytes + filled_bytes / SLACK_ONE_IN > self.pool.bytes();
        // A budget that wavers must not move the pool again and again.
        let gains = bytes > self.pool.bytes() + self.pool.bytes() / SLACK_ONE_IN || bytes == self.drawable_bytes;
        let is_due = is_full && gains || self.pool.bytes() < self.largest_bytes;
        (more_bytes > 0 && is_due && bytes > self.pool.bytes()).then_some(bytes)
    }

    /// A budget that follows the GPU leaves a fifth of its memory free, which two pools may use for a moment.
    fn fits_beside(&self, new_bytes: u64) -> bool {
        self.pool.bytes() + new_bytes <= HARMLESS_BYTES + self.budget_bytes + self.budget_bytes / 5
    }

    fn free_pool_unless_it_fits_beside(&mut self, new_bytes: u64) {
        if !self.fits_beside(new_bytes) {
            for page in self.loaded() {
                self.models[page.slot].set_room(page.group, None);
            }
            self.pool = Pool::new(&self.gpu, 0);
            // The old pool's memory is free only once the GPU has done with it. A lost GPU is reported by itself.
            self.gpu.wait(self.gpu.queue.submit([])).ok();
        }
    }

    pub fn begin_task(&mut self) {
        self.begin_submission();
        self.task = self.submission;
        self.needed_bytes = 0;
    }

    /// Notes that all recorded draws have been submitted, so that their pages may be overwritten.
    pub fn begin_submission(&mut self) {
        self.submission += 1;
    }

    pub fn room(&self, page: PageId) -> Option<Room> {
        self.models[page.slot].room(page.group)
    }

    /// Notes that the current task needs a page. Returns whether this is news.
    pub fn need(&mut self, page: PageId) -> bool {
        let model = &mut self.models[page.slot];
        let is_news = model.last_use(page.group).needed != self.task;
        let entry = &mut model.pages[page.group as usize];
        entry.used.needed = self.task;
        self.needed_bytes += if is_news { entry.bytes.into() } else { 0 };
        is_news
    }

    /// Notes that the current task needs a model's core, and adds what is absent of that to `missing`.
    pub fn need_core(&mut self, slot: Slot, missing: &mut Vec<PageId>) {
        let model = &mut self.models[slot];
        if std::mem::replace(&mut model.core.used.needed, self.task) != self.task {
            self.needed_bytes += model.core.bytes;
            missing.extend(model.absent_core().map(|group| PageId { slot, group }));
        }
    }

    /// Whether all that the current task needs may fit the pool at once.
    pub fn may_hold_task(&self) -> bool {
        self.needed_bytes <= self.limit_bytes()
    }

    /// Keeps a page for the current submission, and returns its room if it is loaded.
    pub fn draw_from(&mut self, page: PageId) -> Option<Room> {
        let room = self.room(page)?;
        self.models[page.slot].pages[page.group as usize].drawn = self.submission;
        Some(room)
    }

    /// Loads absent pages in their order, as far as room can be made. Returns how many it has loaded. None is named twice.
    pub fn load(
        &mut self,
        slots: &Slots,
        pages: &[PageId],
        evicts: Evicts,
        uploader: &mut Uploader,
    ) -> Result<usize, Error> {
        let mut victims = None;
        let mut loaded = 0;
        while loaded < pages.len() {
            let next = first_bytes(slots, &pages[loaded..], READ_BYTES);
            let rooms =
                Vec::from_iter(next.iter().map_while(|&page| self.make_room(slots, page, evicts, &mut victims)));
            let placed = &next[..rooms.len()];
            let contents = read_each(placed, |page| read_page(&slots[page.slot], page.group)).inspect_err(|_| {
                std::iter::zip(placed, &rooms).for_each(|(page, &room)| self.pool.free(room, page.group_in(slots)));
            })?;
            let contents = std::iter::zip(placed.iter().copied(), contents);
            self.upload(slots, std::iter::zip(contents, rooms), uploader)?;
            loaded += placed.len();
            if placed.len() < next.len() {
                break;
            }
        }
        Ok(loaded)
    }

    /// Takes in pages that were read ahead, as far as they are absent and room can be made.
    pub fn admit(
        &mut self,
        slots: &Slots,
        arrivals: Vec<(PageId, Vec<u8>)>,
        evicts: Evicts,
        uploader: &mut Uploader,
    ) -> Result<(), Error> {
        let mut victims = None;
        let mut placed = Vec::new();
        for (page, bytes) in arrivals {
            if self.room(page).is_none()
                && let Some(room) = self.make_room(slots, page, evicts, &mut victims)
            {
                placed.push(((page, bytes), room));
            }
        }
        self.upload(slots, placed.into_iter(), uploader)
    }

    /// The room that the pool could give to further pages.
    pub fn room_bytes_after(&self, slots: &Slots, evicts: Evicts) -> u64 {
        let free_bytes = self.limit_bytes().saturating_sub(self.pool.used_bytes());
        if free_bytes >= READ_BYTES || self.limit_bytes() == self.drawable_bytes {
            return free_bytes;
        }
        let evictable_bytes: u64 = self.victims(evicts).iter().map(|page| page.bytes(slots)).sum();
        // The last gaps are too small for a page.
        (free_bytes + evictable_bytes).saturating_sub(self.limit_bytes() / SLACK_ONE_IN)
    }

    /// Writes rooms that follow each other in one go, since each write costs the processor more than a small page does.
    fn upload(
        &mut self,
        slots: &Slots,
        pages: impl Iterator<Item = ((PageId, Vec<u8>), Room)>,
        uploader: &mut Uploader,
    ) -> Result<(), Error> {
        let mut run = Vec::new();
        let mut run_start = 0;
        let mut pages = pages.peekable();
        while let Some(((page, bytes), room)) = pages.next() {
            let group = page.group_in(slots);
            if run.is_empty() {
                run_start = room.start();
            }
            run.resize((room.page_start(group) - run_start) as usize, 0);
            run.extend_from_slice(&bytes);
            self.models[page.slot].set_room(page.group, Some(room));
            if pages.peek().is_none_or(|(_, next)| next.start() != room.start() + room_bytes(group)) {
                self.gpu.queue.write_buffer(&self.pool.buffer, run_start, &run);
                uploader.count_upload(run.len())?;
                run.clear();
            }
        }
        Ok(())
    }

    /// `victims` is filled when the first page has to go.
    fn make_room(
        &mut self,
        slots: &Slots,
        page: PageId,
        evicts: Evicts,
        victims: &mut Option<Vec<PageId>>,
    ) -> Option<Room> {
        loop {
            if let Some(room) = self.pool.allocate(page.group_in(slots)) {
                if evicts == Evicts::Any {
                    // It is about to be drawn, and must outlast the loading of the pages behind it.
                    self.models[page.slot].pages[page.group as usize].drawn = self.submission;
                }
                return Some(room);
            }
            let victims = victims.get_or_insert_with(|| self.victims(evicts));
            let is_idle =
                |victim: &mut PageId| self.models[victim.slot].pages[victim.group as usize].drawn != self.submission;
            let victim = victims.pop_if(is_idle)?;
            self.evict(slots, victim);
        }
    }

    /// The pages that may go, those that are most missed first. A page that this task has yet to draw would be loaded again
    /// at once, whereas one that it has drawn is only missed by the next task. Plain "least recently used" would reload
    /// everything in every frame of a view that does not fit.
    fn victims(&self, evicts: Evicts) -> Vec<PageId> {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        enum Worth {
            Unneeded { wanted: u64 },
            Drawn { in_this_submission: bool, lead: u64 },
            Undrawn,
        }
        let rank = |page: PageId| {
            let model = &self.models[page.slot];
            let used = model.last_use(page.group);
            let drawn = model.pages[page.group as usize].drawn;
            let worth = match evicts {
                Evicts::UnwantedSince(time) if used.wanted >= time => return None,
                _ if used.needed != self.task => Worth::Unneeded { wanted: used.wanted },
                Evicts::Any if drawn < self.task => Worth::Undrawn,
                Evicts::Any => {
                    Worth::Drawn { in_this_submission: drawn == self.submission, lead: self.submission - drawn }
                }
                _ => return None,
            };
            Some((worth, page))
        };
        let mut ranked = Vec::from_iter(self.loaded().into_iter().filter_map(rank));
        ranked.sort_unstable();
        ranked.into_iter().rev().map(|(_, page)| page).collect()
    }

    fn loaded(&self) -> Vec<PageId> {
        let models = self.models.iter().enumerate();
        models.flat_map(|(slot, model)| model.loaded().map(move |group| PageId { slot, group })).collect()
    }

    fn evict(&mut self, slots: &Slots, page: PageId) {
        if self.room(page).is_some()
            && let Some(room) = self.models[page.slot].set_room(page.group, None)
        {
            self.pool.free(room, page.group_in(slots));
        }
    }
}

/// The first of some pages, and as many of the next as stay within `max_bytes`.
pub(super) fn first_bytes<'a>(slots: &Slots, pages: &'a [PageId], max_bytes: u64) -> &'a [PageId] {
    let mut bytes = 0;
    let fits = |page: &&PageId| {
        bytes += page.bytes(slots);
        bytes <= max_bytes
    };
    &pages[..pages.iter().take_while(fits).count().max(1).min(pages.len())]
}

pub(super) fn read_page(model: &Prepared, group: u32) -> Result<Vec<u8>, cyclorama_assets::Error> {
    let mut bytes = Vec::new();
    model.read_page(&model.groups()[group as usize], &mut bytes)?;
    Ok(bytes)
}
