//! Lists of points in one temporary file.
//!
//! The file is divided into slots of one size. A slot that has been read for sorting is used again, so the file stays about
//! as large as the points are, however often they are sorted.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::Zeroable;
use glam::DVec3;

use crate::mix;
use crate::read::survey::Point;

/// This many points of each slot join its bucket's sample.
const SLOT_SAMPLES: usize = 4;

/// The file. It has no name, and so goes with the process.
pub(super) struct Spill {
    file: File,
    slot_points: usize,
    slot_count: u64,
    free_slots: Vec<u64>,
}

/// A list of points in the file.
#[derive(Default)]
pub(super) struct Bucket {
    /// All but the last are full.
    pub slots: Vec<Slot>,
    pub sample: Vec<Numbered>,
    /// How many points have been written.
    pub points: u64,
    /// The points that do not fill a slot yet.
    pub unwritten: Vec<Point>,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    index: u64,
    points: usize,
}

/// A point's position, and its place in its bucket.
#[derive(Clone, Copy)]
pub(super) struct Numbered {
    pub position: DVec3,
    pub number: u64,
}

impl Spill {
    pub fn new(folder: &Path, slot_points: usize) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, slot_points, slot_count: 0, free_slots: Vec::new() })
    }

    #[inline]
    pub fn push(&mut self, bucket: &mut Bucket, point: Point) -> io::Result<()> {
        bucket.unwritten.push(point);
        if bucket.unwritten.len() == self.slot_points { self.write_slot(bucket) } else { Ok(()) }
    }

    /// Writes what is left of a bucket, to which nothing is pushed afterwards.
    pub fn close(&mut self, bucket: &mut Bucket) -> io::Result<()> {
        if !bucket.unwritten.is_empty() {
            self.write_slot(bucket)?;
        }
        bucket.unwritten = Vec::new();
        Ok(())
    }

    /// Replaces `points` with those in some slots.
    pub fn read(&self, slots: &[Slot], points: &mut Vec<Point>) -> io::Result<()> {
        points.resize(slots.iter().map(|slot| slot.points).sum(), Point::zeroed());
        for (slot, place) in std::iter::zip(slots, points.chunks_mut(self.slot_points)) {
            self.file.read_exact_at(bytemuck::cast_slice_mut(place), self.offset(slot.index))?;
        }
        Ok(())
    }

    /// Lets other points take the place of those in some slots.
    pub fn free(&mut self, slots: &[Slot]) {
        self.free_slots.extend(slots.iter().map(|slot| slot.index));
    }

    fn write_slot(&mut self, bucket: &mut Bucket) -> io::Result<()> {
        let index = self.free_slots.pop().unwrap_or(self.slot_count);
        self.slot_count = self.slot_count.max(index + 1);
        self.file.write_all_at(bytemuck::cast_slice(&bucket.unwritten), self.offset(index))?;
        bucket.slots.push(Slot { index, points: bucket.unwritten.len() });

        // The choice is random, since a fixed stride might be that of the scan's lines.
        for run in bucket.unwritten.chunks(self.slot_points.div_ceil(SLOT_SAMPLES)) {
            let chosen = mix(bucket.points) % run.len() as u64;
            bucket.sample.push(Numbered { position: run[chosen as usize].position, number: bucket.points + chosen });
            bucket.points += run.len() as u64;
        }
        bucket.unwritten.clear();
        Ok(())
    }

    fn offset(&self, slot: u64) -> u64 {
        slot * (self.slot_points * size_of::<Point>()) as u64
    }
}
