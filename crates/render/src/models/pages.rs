//! The pages that are on the GPU. They fill slabs in the order of need, and go a whole slab at a time.

use cyclorama_scene::{Layout, Scene};

use super::ModelError;
use super::uniforms::{buffer, buffer_binding, group, group_layout};
use super::upload::Uploader;

const MAX_SLAB_BYTES: u64 = 8 << 20;
/// No page is aligned to more than the two ends of a line.
const MAX_ALIGNMENT: u64 = 2 * Layout::Lines.stride() as u64;
/// With fewer slabs than this, emptying one would throw away too much.
const MIN_SLABS: u64 = 8;
const SLABS_PER_RANGE: u64 = 32;
/// When the range moves, a slab stays if at most one byte in this many has left it.
const STALE_ONE_IN: u64 = 10;

/// A group of one of the scene's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PageId {
    pub model: u32,
    pub group: u32,
}

/// Where a page is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slab: usize,
    /// A multiple of the page's stride.
    pub offset: u32,
    bytes: u32,
    /// The last task that wanted it.
    task: u64,
}

pub(super) struct Slab {
    pub buffer: wgpu::Buffer,
    /// For fetching points and lines.
    pub binding: wgpu::BindGroup,
    pages: Vec<PageId>,
    filled_bytes: u64,
    /// Of its pages, by the current task.
    wanted_bytes: u64,
    /// The last submission that drew from it.
    submission: u64,
}

pub(super) struct Pages {
    pub layout: wgpu::BindGroupLayout,
    pub slabs: Vec<Slab>,
    budget_bytes: u64,
    /// By model and group.
    places: Vec<Vec<Option<Place>>>,
    slab_bytes: u64,
    /// What the largest page needs.
    least_slab_bytes: u64,
    /// The slab that is being filled.
    open: usize,
    /// The current task goes by the number of its first submission.
    task: u64,
    submission: u64,
}

impl Pages {
    /// Whatever the budget, there is room for the largest page.
    pub fn new(device: &wgpu::Device, scene: &Scene, budget_bytes: u64) -> Self {
        let groups = scene.models().iter().flat_map(|model| model.groups());
        let sizes = groups.map(|group| group.page_bytes() + MAX_ALIGNMENT);
        let (largest, total) = sizes.fold((4, 0), |(largest, total), bytes| (bytes.max(largest), total + bytes));
        let slab_bytes = (budget_bytes / MIN_SLABS).min(MAX_SLAB_BYTES).min(total).max(largest).next_multiple_of(4);
        let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
        Self {
            layout: group_layout(device, wgpu::ShaderStages::VERTEX, [storage]),
            slabs: Vec::new(),
            places: scene.models().iter().map(|model| vec![None; model.groups().len()]).collect(),
            budget_bytes,
            slab_bytes,
            least_slab_bytes: largest,
            open: 0,
            task: 0,
            submission: 0,
        }
    }

    /// Drops the slabs in which much is no longer `wanted`, which is by model and group. What was still of use in them
    /// is loaded again when it is drawn.
    pub fn keep_only(&mut self, scene: &Scene, wanted: &[Vec<bool>]) {
        if self.slabs.is_empty() {
            // A range must not pay for room that it never fills.
            let groups =
                scene.models().iter().zip(wanted).flat_map(|(model, wanted)| model.groups().iter().zip(wanted));
            let bytes: u64 = groups.filter(|group| *group.1).map(|group| group.0.page_bytes()).sum();
            self.slab_bytes =
                self.slab_bytes.min((bytes / SLABS_PER_RANGE).max(4 * self.least_slab_bytes).next_multiple_of(4));
        }
        let bytes = |id: &PageId| scene.models()[id.model as usize].groups()[id.group as usize].page_bytes();
        for slab in std::mem::take(&mut self.slabs) {
            let stale = slab.pages.iter().filter(|id| !wanted[id.model as usize][id.group as usize]);
            let index = (stale.map(bytes).sum::<u64>() * STALE_ONE_IN <= slab.filled_bytes).then_some(self.slabs.len());
            for id in &slab.pages {
                let place = &mut self.places[id.model as usize][id.group as usize];
                *place = place.zip(index).map(|(place, slab)| Place { slab, ..place });
            }
            self.slabs.extend(index.map(|_| slab));
        }
        self.open = (0..self.slabs.len()).min_by_key(|&slab| self.slabs[slab].filled_bytes).unwrap_or(0);
    }

    /// Notes what the task will ask for, so that making room spares it.
    pub fn begin_task(&mut self, wanted: impl Iterator<Item = PageId>) {
        self.begin_submission();
        self.task = self.submission;
        self.slabs.iter_mut().for_each(|slab| slab.wanted_bytes = 0);
        for id in wanted {
            if let Some(place) = &mut self.places[id.model as usize][id.group as usize]
                && std::mem::replace(&mut place.task, self.task) != self.task
            {
                self.slabs[place.slab].wanted_bytes += u64::from(place.bytes);
            }
        }
    }

    /// All that is recorded has been submitted, so its pages may be overwritten.
    pub fn begin_submission(&mut self) {
        self.submission += 1;
    }

    /// Loads a page if need be, and keeps it for the current submission. `None` if that must be made first.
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
        let group = &model.groups()[id.group as usize];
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
        uploader.staged(bytes as usize)?;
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
        // What this task has yet to draw would be loaded again now; what it has drawn, only by the next. Plain
        // "least recently used" would reload everything in every frame of a view that does not fit.
        let loss = |slab: &Slab| (slab.wanted_bytes * if slab.submission < self.task { 2 } else { 1 }, slab.submission);
        let (index, slab) = self.slabs.iter_mut().enumerate().min_by_key(|(_, slab)| loss(slab)).expect("a slab");
        if slab.submission == self.submission {
            return false;
        }
        slab.pages.drain(..).for_each(|id| self.places[id.model as usize][id.group as usize] = None);
        (slab.filled_bytes, slab.wanted_bytes, self.open) = (0, 0, index);
        true
    }
}
