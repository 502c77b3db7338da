//! The pages that are on the GPU. They fill slabs in the order of need, and are evicted a whole slab at a time.

use cyclorama_assets::{Group, Layout, Prepared};
use cyclorama_gpu::Uploader;
use cyclorama_gpu::resources::{buffer, group};

use super::slots::{Slot, Slots};
use super::style::slab_layout;
use crate::Error;

const MAX_SLAB_BYTES: u64 = 8 << 20;
/// No page is aligned to more than the two ends of a line.
const MAX_ALIGNMENT: u64 = 2 * Layout::Lines.stride() as u64;
/// With fewer slabs than this, emptying one would throw away too much.
const MIN_SLABS: u64 = 8;
/// Slabs are made small enough that a part of the data fills about this many.
const SLABS_PER_PART: u64 = 32;
/// When pages are no longer wanted, a slab stays if at most one byte in this many is theirs.
const STALE_ONE_IN: u64 = 10;

/// A group of one of the scene's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PageId {
    pub slot: Slot,
    pub group: u32,
}

impl PageId {
    pub fn group_in(self, slots: &Slots) -> &Group {
        &slots[self.slot].groups()[self.group as usize]
    }
}

/// Where a page is on the GPU.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slab: usize,
    /// The page's first byte in the slab, which is a multiple of the page's stride.
    pub offset: u32,
    bytes: u32,
    /// The last task that wanted the page.
    task: u64,
}

pub(super) struct Slab {
    pub buffer: wgpu::Buffer,
    /// The binding through which shaders fetch points and lines.
    pub binding: wgpu::BindGroup,
    pages: Vec<PageId>,
    filled_bytes: u64,
    /// The bytes of the slab's pages that the current task wants.
    wanted_bytes: u64,
    /// The last submission that drew from the slab.
    submission: u64,
}

pub(super) struct Pages {
    layout: wgpu::BindGroupLayout,
    pub slabs: Vec<Slab>,
    budget_bytes: u64,
    /// The place of each page, indexed by slot and then by group.
    places: Vec<Vec<Option<Place>>>,
    /// The room that all pages take, and that the largest does.
    all_bytes: u64,
    largest_bytes: u64,
    /// About how much of that this node draws, in a split by data.
    share: f64,
    /// The slab that is being filled.
    open: usize,
    /// The current task goes by the number of its first submission.
    task: u64,
    submission: u64,
}

/// The most bytes that each of a model's pages takes in a slab.
fn page_sizes(model: &Prepared) -> impl Iterator<Item = u64> {
    model.groups().iter().map(|group| group.page_bytes() + MAX_ALIGNMENT)
}

impl Pages {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            layout: slab_layout(device),
            slabs: Vec::new(),
            budget_bytes: 0,
            places: Vec::new(),
            all_bytes: 0,
            largest_bytes: 0,
            share: 1.0,
            open: 0,
            task: 0,
            submission: 0,
        }
    }

    /// Forgets the pages of the slots that were `emptied`, and makes room for the models that are in the slots now.
    pub fn follow(&mut self, slots: &Slots, emptied: &[Slot]) {
        if !emptied.is_empty() {
            self.keep_only(|id| !emptied.contains(&id.slot));
            for slab in &mut self.slabs {
                slab.pages.retain(|id| !emptied.contains(&id.slot));
            }
            for &slot in emptied {
                self.places[slot] = Vec::new();
            }
        }
        for (slot, model) in slots.iter() {
            self.places.resize(self.places.len().max(slot + 1), Vec::new());
            self.places[slot].resize(model.groups().len(), None);
        }
        let sizes = || slots.iter().flat_map(|(_, model)| page_sizes(model));
        self.all_bytes = sizes().sum();
        self.largest_bytes = sizes().max().unwrap_or(0);
    }

    /// The room that all pages would take.
    pub fn all_bytes(&self) -> u64 {
        self.all_bytes
    }

    /// Notes about how much of the data this node draws, so that it does not pay for room that it never fills.
    pub fn set_share(&mut self, share: f64) {
        self.share = share;
    }

    /// Drops the slabs in which much is no longer wanted. A wanted page of a dropped slab is loaded again when it is
    /// drawn.
    pub fn keep_only(&mut self, is_wanted: impl Fn(PageId) -> bool) {
        let is_kept = |slab: &Slab| {
            let wanted = slab.pages.iter().filter(|&&id| is_wanted(id));
            let places = wanted.filter_map(|id| self.places[id.slot][id.group as usize]);
            let wanted_bytes: u64 = places.map(|place| u64::from(place.bytes)).sum();
            (slab.filled_bytes - wanted_bytes) * STALE_ONE_IN <= slab.filled_bytes
        };
        self.retain_slabs(&Vec::from_iter(self.slabs.iter().map(is_kept)));
    }

    /// Sets how far the slabs may grow from now on. Those that are there stay until [`Self::trim`].
    pub fn set_budget(&mut self, budget_bytes: u64) {
        self.budget_bytes = budget_bytes;
    }

    /// Drops slabs until the rest fit the budget, but keeps one. No draw may be waiting for its submission.
    pub fn trim(&mut self) {
        let mut resident_bytes = self.resident_bytes();
        if resident_bytes <= self.budget_bytes {
            return;
        }
        let mut cheapest_first = Vec::from_iter(0..self.slabs.len());
        cheapest_first.sort_by_key(|&index| self.eviction_cost(&self.slabs[index]));
        let mut are_kept = vec![true; self.slabs.len()];
        for &index in &cheapest_first[..self.slabs.len() - 1] {
            if resident_bytes > self.budget_bytes {
                resident_bytes -= self.slabs[index].buffer.size();
                are_kept[index] = false;
            }
        }
        self.retain_slabs(&are_kept);
    }

    fn retain_slabs(&mut self, are_kept: &[bool]) {
        for (slab, &is_kept) in std::mem::take(&mut self.slabs).into_iter().zip(are_kept) {
            for id in &slab.pages {
                let place = &mut self.places[id.slot][id.group as usize];
                match place {
                    Some(place) if is_kept => place.slab = self.slabs.len(),
                    _ => *place = None,
                }
            }
            if is_kept {
                self.slabs.push(slab);
            }
        }
        self.open = (0..self.slabs.len()).min_by_key(|&slab| self.slabs[slab].filled_bytes).unwrap_or(0);
    }

    /// Notes the pages that the task will ask for, so that eviction spares them.
    pub fn begin_task(&mut self, wanted: impl Iterator<Item = PageId>) {
        self.begin_submission();
        self.task = self.submission;
        for slab in &mut self.slabs {
            slab.wanted_bytes = 0;
        }
        for id in wanted {
            if let Some(place) = &mut self.places[id.slot][id.group as usize]
                && place.task != self.task
            {
                place.task = self.task;
                self.slabs[place.slab].wanted_bytes += u64::from(place.bytes);
            }
        }
    }

    /// Notes that all recorded draws have been submitted, so that their pages may be overwritten.
    pub fn begin_submission(&mut self) {
        self.submission += 1;
    }

    /// Loads a page if need be, and keeps it for the current submission. Returns `None` if there is no room until the
    /// recorded draws have been submitted.
    pub fn fetch(
        &mut self,
        slots: &Slots,
        id: PageId,
        layout: Layout,
        uploader: &mut Uploader,
    ) -> Result<Option<Place>, Error> {
        if let Some(place) = self.places[id.slot][id.group as usize] {
            self.slabs[place.slab].submission = self.submission;
            return Ok(Some(place));
        }
        let group = id.group_in(slots);
        let bytes = group.page_bytes();
        // The shader pairs each even end of a line with the next.
        let stride = layout.stride() as u64 * if layout == Layout::Lines { 2 } else { 1 };
        let has_room = |slab: &Slab| slab.filled_bytes.next_multiple_of(stride) + bytes <= slab.buffer.size();
        if !self.slabs.get(self.open).is_some_and(has_room) && !self.open_slab(&uploader.gpu.device, bytes) {
            return Ok(None);
        }

        let slab = &mut self.slabs[self.open];
        let offset = slab.filled_bytes.next_multiple_of(stride);
        slots[id.slot].read_page(group, &mut uploader.scratch)?;
        uploader.gpu.queue.write_buffer(&slab.buffer, offset, &uploader.scratch);
        uploader.count_upload(bytes as usize)?;
        slab.pages.push(id);
        slab.filled_bytes = offset + bytes;
        slab.wanted_bytes += bytes;
        slab.submission = self.submission;
        let place = Some(Place { slab: self.open, offset: offset as u32, bytes: bytes as u32, task: self.task });
        self.places[id.slot][id.group as usize] = place;
        Ok(place)
    }

    pub fn resident_bytes(&self) -> u64 {
        self.slabs.iter().map(|slab| slab.buffer.size()).sum()
    }

    /// The size of a new slab. Whatever the budget, it has room for the largest page.
    fn slab_bytes(&self) -> u64 {
        let mut bytes = (self.budget_bytes / MIN_SLABS).min(MAX_SLAB_BYTES).min(self.all_bytes);
        if self.share < 1.0 {
            let part_bytes = (self.all_bytes as f64 * self.share) as u64;
            bytes = bytes.min((part_bytes / SLABS_PER_PART).max(4 * self.largest_bytes));
        }
        bytes.max(self.largest_bytes).next_multiple_of(4)
    }

    /// A page that this task has yet to draw would be loaded again at once, so it counts double. A page that it has drawn
    /// is only missed by the next task. Plain "least recently used" would reload everything in every frame of a view that
    /// does not fit.
    fn eviction_cost(&self, slab: &Slab) -> impl Ord + use<> {
        let weight = if slab.submission < self.task { 2 } else { 1 };
        (slab.wanted_bytes * weight, slab.submission)
    }

    /// Opens a new slab with room for `page_bytes` or, if the budget is spent, empties an old one. Returns false if the
    /// current submission still needs the slab that would be emptied.
    fn open_slab(&mut self, device: &wgpu::Device, page_bytes: u64) -> bool {
        let slab_bytes = self.slab_bytes();
        if self.slabs.is_empty() || self.resident_bytes() + slab_bytes <= self.budget_bytes {
            self.open = self.slabs.len();
            self.slabs.push(Slab::new(device, &self.layout, slab_bytes));
            return true;
        }
        let cheapest = (0..self.slabs.len()).min_by_key(|&index| self.eviction_cost(&self.slabs[index]));
        let index = cheapest.expect("there is at least one slab");
        let slab = &mut self.slabs[index];
        if slab.submission == self.submission {
            return false;
        }
        for id in slab.pages.drain(..) {
            self.places[id.slot][id.group as usize] = None;
        }
        slab.filled_bytes = 0;
        slab.wanted_bytes = 0;
        if slab.buffer.size() < page_bytes {
            // The slab is older than the page's model.
            *slab = Slab::new(device, &self.layout, self.largest_bytes.next_multiple_of(4));
        }
        self.open = index;
        true
    }
}

impl Slab {
    fn new(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, bytes: u64) -> Self {
        let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::INDEX | wgpu::BufferUsages::STORAGE;
        let buffer = buffer(device, "slab", bytes as usize, usage);
        let binding = group(device, layout, [buffer.as_entire_binding()]);
        Self { buffer, binding, pages: Vec::new(), filled_bytes: 0, wanted_bytes: 0, submission: 0 }
    }
}
