//! Which of a model's pages are on the GPU, and when each was last of use.

use std::ops::Range;

use cyclorama_assets::Prepared;

use super::pool::{Room, room_bytes};

/// The entry of the page table for a page that is not loaded.
const ABSENT: u32 = u32::MAX;

/// The pages of one model. Times are the numbers of submissions, and a task goes by that of its first.
#[derive(Default)]
pub(super) struct Residency {
    /// Each group's [`Room::first_vertex`], as the GPU is told it.
    page_table: Vec<u32>,
    /// The entries that have changed since.
    changed: Range<usize>,
    pub pages: Vec<Page>,
    pub core: Core,
    /// The room that all its pages take, and that the largest does.
    pub all_bytes: u64,
    pub largest_bytes: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Page {
    room: Room,
    /// The room that it takes.
    pub bytes: u32,
    is_core: bool,
    pub used: Use,
    /// The last submission that drew from it.
    pub drawn: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    /// The last task that could not do without it.
    pub needed: u64,
    /// The last task that had it within its margin.
    pub wanted: u64,
}

/// The pages of a model's small parts and crowds. Finding out which of those a task needs would take the very work that
/// the GPU is to spare the processor, so they count as one.
#[derive(Default)]
pub(super) struct Core {
    pub used: Use,
    pub bytes: u64,
    pub absent_bytes: u64,
}

impl Residency {
    pub fn new(model: &Prepared) -> Self {
        let groups = model.groups();
        let mut pages =
            Vec::from_iter(groups.iter().map(|group| Page { bytes: room_bytes(group) as u32, ..Page::default() }));
        let mut core_bytes = 0;
        for group in model.parts().iter().filter(|part| !part.is_large).flat_map(|part| part.groups.clone()) {
            let bytes = room_bytes(&groups[group as usize]);
            pages[group as usize].is_core = bytes > 0;
            core_bytes += bytes;
        }
        Self {
            page_table: vec![ABSENT; groups.len()],
            changed: 0..groups.len(),
            pages,
            core: Core { used: Use::default(), bytes: core_bytes, absent_bytes: core_bytes },
            all_bytes: groups.iter().map(room_bytes).sum(),
            largest_bytes: groups.iter().map(room_bytes).max().unwrap_or(0),
        }
    }

    pub fn room(&self, group: u32) -> Option<Room> {
        (self.page_table[group as usize] != ABSENT).then(|| self.pages[group as usize].room)
    }

    /// Notes where a page is now, and returns where it was.
    pub fn set_room(&mut self, group: u32, room: Option<Room>) -> Option<Room> {
        let old = self.room(group);
        let index = group as usize;
        self.page_table[index] = room.map_or(ABSENT, |room| room.first_vertex);
        self.pages[index].room = room.unwrap_or_default();
        if self.pages[index].is_core {
            let bytes = u64::from(self.pages[index].bytes);
            self.core.absent_bytes += if old.is_some() { bytes } else { 0 };
            self.core.absent_bytes -= if room.is_some() { bytes } else { 0 };
        }
        let Range { start, end } = self.changed;
        self.changed = if start == end { index..index + 1 } else { start.min(index)..end.max(index + 1) };
        old
    }

    /// The groups whose pages are loaded.
    pub fn loaded(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.page_table).filter(|&(_, &entry)| entry != ABSENT).map(|(group, _)| group)
    }

    /// The groups of the core whose pages are not loaded.
    pub fn absent_core(&self) -> impl Iterator<Item = u32> {
        let count = if self.core.absent_bytes == 0 { 0 } else { self.pages.len() as u32 };
        (0..count).filter(|&group| self.pages[group as usize].is_core && self.room(group).is_none())
    }

    /// A page's own use, or the core's if that is later.
    pub fn last_use(&self, group: u32) -> Use {
        let Page { is_core, used, .. } = self.pages[group as usize];
        let core = if is_core { self.core.used } else { Use::default() };
        let needed = used.needed.max(core.needed);
        Use { needed, wanted: used.wanted.max(core.wanted).max(needed) }
    }

    /// Notes that the GPU has a new page table, which knows of no page.
    pub fn change_all(&mut self) {
        self.changed = 0..self.page_table.len();
    }

    /// The first entry of the page table that has changed since the last call, and the entries from there to the last.
    pub fn take_changes(&mut self) -> (usize, &[u32]) {
        let changed = std::mem::take(&mut self.changed);
        (changed.start, &self.page_table[changed])
    }
}
