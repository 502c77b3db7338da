//! The pages that are on the GPU. They fill slabs in the order of need, and are evicted a whole slab at a time.

use std::cmp::Reverse;
use std::collections::HashSet;

use cyclorama_scene::{Group, Layout, Scene};

use super::error::ModelError;
use crate::resources::{buffer, group};
use crate::upload::Uploader;

const MAX_SLAB_BYTES: u64 = 8 << 20;
/// No page is aligned to more than the two ends of a line.
const MAX_ALIGNMENT: u64 = 2 * Layout::Lines.stride() as u64;
/// With fewer slabs than this, emptying one would throw away too much.
const MIN_SLABS: u64 = 8;
/// Slabs are made small enough that a range of the data fills about this many.
const SLABS_PER_RANGE: u64 = 32;
/// When the range moves, a slab stays if at most one byte in this many has left it.
const STALE_ONE_IN: u64 = 10;

/// A group of one of the scene's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PageId {
    pub model: u32,
    pub group: u32,
}

impl PageId {
    pub fn group_in(self, scene: &Scene) -> &Group {
        &scene.models()[self.model as usize].groups()[self.group as usize]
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
    /// The place of each page, indexed by model and then by group.
    places: Vec<Vec<Option<Place>>>,
    slab_bytes: u64,
    /// The room that the largest page needs.
    min_slab_bytes: u64,
    /// The slab that is being filled.
    open: usize,
    /// The current task goes by the number of its first submission.
    task: u64,
    submission: u64,
}

/// The most bytes that each of the scene's pages takes in a slab.
pub(super) fn page_sizes(scene: &Scene) -> impl Iterator<Item = u64> {
    let groups = scene.models().iter().flat_map(|model| model.groups());
    groups.map(|group| group.page_bytes() + MAX_ALIGNMENT)
}

impl Pages {
    /// Whatever the budget, there is room for the largest page.
    pub fn new(layout: &wgpu::BindGroupLayout, scene: &Scene, budget_bytes: u64) -> Self {
        let largest = page_sizes(scene).max().unwrap_or(4);
        let total = page_sizes(scene).sum();
        let slab_bytes = (budget_bytes / MIN_SLABS).min(MAX_SLAB_BYTES).min(total).max(largest).next_multiple_of(4);
        Self {
            layout: layout.clone(),
            slabs: Vec::new(),
            places: scene.models().iter().map(|model| vec![None; model.groups().len()]).collect(),
            budget_bytes,
            slab_bytes,
            min_slab_bytes: largest,
            open: 0,
            task: 0,
            submission: 0,
        }
    }

    /// Drops the slabs in which much is no longer wanted. `wanted` is indexed by model and then by group. A wanted page
    /// of a dropped slab is loaded again when it is drawn.
    pub fn keep_only(&mut self, scene: &Scene, wanted: &[Vec<bool>]) {
        if self.slabs.is_empty() {
            // A range must not pay for room that it never fills.
            let mut bytes = 0;
            for (model, wanted) in scene.models().iter().zip(wanted) {
                let groups = model.groups().iter().zip(wanted).filter(|(_, is_wanted)| **is_wanted);
                bytes += groups.map(|(group, _)| group.page_bytes()).sum::<u64>();
            }
            self.slab_bytes =
                self.slab_bytes.min((bytes / SLABS_PER_RANGE).max(4 * self.min_slab_bytes).next_multiple_of(4));
        }
        self.retain_slabs(|_, slab| {
            let stale = slab.pages.iter().filter(|id| !wanted[id.model as usize][id.group as usize]);
            let stale_bytes: u64 = stale.map(|id| id.group_in(scene).page_bytes()).sum();
            stale_bytes * STALE_ONE_IN <= slab.filled_bytes
        });
    }

    /// Sets how far the slabs may grow from now on. Those that are there stay until [`Self::trim`].
    pub fn set_budget(&mut self, budget_bytes: u64) {
        self.budget_bytes = budget_bytes;
    }

    /// Drops the least recently used slabs until the rest fit the budget. Call this between tasks.
    pub fn trim(&mut self) {
        let fitting_count = (self.budget_bytes / self.slab_bytes).max(1);
        if self.slabs.len() as u64 <= fitting_count {
            return;
        }
        let mut newest_first = Vec::from_iter(0..self.slabs.len());
        newest_first.sort_by_key(|&index| Reverse(self.slabs[index].submission));
        let kept = HashSet::<_>::from_iter(newest_first.into_iter().take(fitting_count as usize));
        self.retain_slabs(|index, _| kept.contains(&index));
    }

    /// Drops each slab for whose index and contents `keeps` returns false.
    fn retain_slabs(&mut self, keeps: impl Fn(usize, &Slab) -> bool) {
        for (index, slab) in std::mem::take(&mut self.slabs).into_iter().enumerate() {
            let is_kept = keeps(index, &slab);
            for id in &slab.pages {
                let place = &mut self.places[id.model as usize][id.group as usize];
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
            if let Some(place) = &mut self.places[id.model as usize][id.group as usize]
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
        scene: &Scene,
        id: PageId,
        layout: Layout,
        uploader: &mut Uploader,
    ) -> Result<Option<Place>, ModelError> {
        if let Some(place) = self.places[id.model as usize][id.group as usize] {
            self.slabs[place.slab].submission = self.submission;
            return Ok(Some(place));
        }
        let model = &scene.models()[id.model as usize];
        let group = id.group_in(scene);
        let bytes = group.page_bytes();
        // The shader pairs each even end of a line with the next.
        let stride = layout.stride() as u64 * if layout == Layout::Lines { 2 } else { 1 };
        let has_room = |slab: &Slab| slab.filled_bytes.next_multiple_of(stride) + bytes <= self.slab_bytes;
        if !self.slabs.get(self.open).is_some_and(has_room) && !self.open_slab(&uploader.gpu.device) {
            return Ok(None);
        }

        let slab = &mut self.slabs[self.open];
        let offset = slab.filled_bytes.next_multiple_of(stride);
        model.read_page(group, &mut uploader.scratch)?;
        uploader.gpu.queue.write_buffer(&slab.buffer, offset, &uploader.scratch);
        uploader.count_upload(bytes as usize)?;
        slab.pages.push(id);
        slab.filled_bytes = offset + bytes;
        slab.wanted_bytes += bytes;
        slab.submission = self.submission;
        let place = Some(Place { slab: self.open, offset: offset as u32, bytes: bytes as u32, task: self.task });
        self.places[id.model as usize][id.group as usize] = place;
        Ok(place)
    }

    pub fn resident_bytes(&self) -> u64 {
        self.slabs.len() as u64 * self.slab_bytes
    }

    /// Opens a new slab for filling or, if the budget is spent, empties an old one. Returns false if the current
    /// submission still needs the slab that would be emptied.
    fn open_slab(&mut self, device: &wgpu::Device) -> bool {
        if self.slabs.is_empty() || self.resident_bytes() + self.slab_bytes <= self.budget_bytes {
            let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::INDEX | wgpu::BufferUsages::STORAGE;
            let buffer = buffer(device, "slab", self.slab_bytes as usize, usage);
            let binding = group(device, &self.layout, [buffer.as_entire_binding()]);
            self.open = self.slabs.len();
            self.slabs.push(Slab {
                buffer,
                binding,
                pages: Vec::new(),
                filled_bytes: 0,
                wanted_bytes: 0,
                submission: 0,
            });
            return true;
        }
        // A page that this task has yet to draw would be loaded again at once, so it counts double. A page that it has
        // drawn is only missed by the next task. Plain "least recently used" would reload everything in every frame of
        // a view that does not fit.
        let eviction_cost = |slab: &Slab| {
            let weight = if slab.submission < self.task { 2 } else { 1 };
            (slab.wanted_bytes * weight, slab.submission)
        };
        let cheapest = self.slabs.iter_mut().enumerate().min_by_key(|(_, slab)| eviction_cost(slab));
        let (index, slab) = cheapest.expect("there is at least one slab");
        if slab.submission == self.submission {
            return false;
        }
        for id in slab.pages.drain(..) {
            self.places[id.model as usize][id.group as usize] = None;
        }
        slab.filled_bytes = 0;
        slab.wanted_bytes = 0;
        self.open = index;
        true
    }
}
