//! One node's part in a frame that is split by data: drawing its range of each view, reading that back in bands,
//! compositing, and on an owner, filling the views' pictures. Real and simulated nodes both work through this.
//!
//! When a node is lost, its mixers' losses reach each owner that lacks pixels, which then draws that view alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use cyclorama_pixels::{Compositing, Layer, Mixed, Mixer, Schedule, Shown};
use cyclorama_plan::Ranges;
use cyclorama_render::{DataRange, Drawn, Readback};
use cyclorama_site::PixelRect;

use super::studio::Studio;
use crate::Error;
use crate::protocol::Cue;
use crate::replica::State;

/// A submission to the GPU.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stage {
    Draw,
    /// Of that job, the band of that step, and whether it is the first of its picture.
    Band(usize, usize, bool),
}

/// A piece for another node: that node, the piece's number within the frame, and its bytes.
pub(crate) type Parcel = (usize, usize, Vec<u8>);

/// The compositing of one view.
struct Job {
    /// In [`Ranges::views`].
    slot: usize,
    /// The ranges, from front to back.
    order: Vec<usize>,
    mixer: Mixer,
    /// Known once it has drawn.
    background: Option<[f32; 3]>,
    needs_rescue: bool,
}

pub(crate) struct Layers {
    node: usize,
    ranges: Ranges,
    data: Vec<DataRange>,
    compositing: Compositing,
    /// By slot, and then the rescues.
    jobs: Vec<Job>,
    /// Jobs and ranges.
    to_draw: VecDeque<(usize, usize)>,
    /// The last picture, and its bands that have yet to be submitted.
    to_read: Option<(Drawn, VecDeque<(Stage, PixelRect)>)>,
    /// With their jobs.
    to_show: VecDeque<(usize, Range<u32>, Shown)>,
}

impl Layers {
    pub fn new<T: Send + 'static>(
        studio: &Studio<T>,
        (state, cue): (&State, &Cue),
        ranges: &Ranges,
        node: usize,
    ) -> Result<Self, Error> {
        let (data, compositing) = (DataRange::between(&ranges.cuts), studio.compositing()?);
        let (jobs, to_draw, to_read, to_show) = Default::default();
        let mut layers = Self { node, ranges: ranges.clone(), data, compositing, jobs, to_draw, to_read, to_show };
        for (slot, &(view, ..)) in ranges.views.iter().enumerate() {
            let mut sorted = layers.data.clone();
            if layers.compositing.order_matters() {
                studio.order(state, cue, view, &mut sorted);
            }
            if !layers.data.iter().all(|range| sorted.iter().any(|other| other.index() == range.index())) {
                return Err("the renderer's \"order\" must only sort the ranges".into());
            }
            let order: Vec<usize> = sorted.iter().map(DataRange::index).collect();
            layers.add(slot, ranges.schedule(slot, &order, layers.compositing.is_associative()), order);
        }
        // What others show comes first, so that it travels while the rest is drawn.
        layers.to_draw.make_contiguous().sort_by_key(|&(slot, _)| ranges.views[slot].2 == node);
        Ok(layers)
    }

    fn add(&mut self, slot: usize, schedule: Schedule, order: Vec<usize>) {
        let mixer = Mixer::new(schedule, self.compositing.clone(), self.node);
        let mut ranges: Vec<_> = mixer.bands().map(|(_, range, _)| (self.jobs.len(), range)).collect();
        ranges.dedup();
        self.to_draw.extend(ranges);
        self.jobs.push(Job { slot, order, mixer, background: None, needs_rescue: false });
    }

    /// Submits the next picture, if there is one, and returns its triangles and its time on the CPU. Every band of the
    /// last must have been submitted, of whatever frame it was.
    pub fn draw<T: Send + 'static>(
        &mut self,
        studio: &mut Studio<T>,
        (state, cue): (&State, &Cue),
        tag: impl FnOnce(Stage) -> T,
    ) -> Result<Option<(u64, Duration)>, Error> {
        let Some((index, range)) = self.to_draw.pop_front() else { return Ok(None) };
        let job = &mut self.jobs[index];
        let (view, size, _) = self.ranges.views[job.slot];
        let (cost, drawn) = studio.draw_range(state, cue, view, self.data[range].clone(), tag(Stage::Draw))?;
        let mut bands = VecDeque::new();
        for (step, _, rows) in Vec::from_iter(job.mixer.bands().filter(|band| band.1 == range)) {
            let band = PixelRect::from([0, rows.start, size.x, rows.end - rows.start]);
            if band.intersect(drawn.rect).is_empty() {
                job.mixer.acquire(step, Layer::default());
            } else {
                bands.push_back((Stage::Band(index, step, bands.is_empty()), band));
            }
        }
        job.background = Some(drawn.background);
        self.to_read = Some((drawn, bands));
        Ok(Some(cost))
    }

    /// Submits the readback of the next band, and returns whether there was one.
    pub fn read<T: Send + 'static>(&mut self, studio: &Studio<T>, tag: impl FnOnce(Stage) -> T) -> bool {
        let next = self.to_read.as_mut().and_then(|(drawn, bands)| Some((bands.pop_front()?, drawn)));
        next.map(|((stage, band), drawn)| studio.read_band(drawn, band, tag(stage))).is_some()
    }

    /// Releases a band that was read back to the compositor, without its empty pixels.
    pub fn acquire(&mut self, job: usize, step: usize, pixels: &Readback) -> Result<(), Error> {
        let job = &mut self.jobs[job];
        job.mixer.acquire(step, pixels.to_layer(self.ranges.views[job.slot].1.x)?);
        Ok(())
    }

    /// Takes the number and bytes of a [`Parcel`].
    pub fn receive(&mut self, number: usize, bytes: Vec<u8>) -> Result<(), Error> {
        let job = self.jobs.get_mut(number >> 32).ok_or(cyclorama_pixels::DamagedPiece)?;
        Ok(job.mixer.receive([number >> 16 & 0xffff, number & 0xffff], bytes)?)
    }

    pub fn lose(&mut self, node: usize) {
        self.jobs.iter_mut().for_each(|job| job.mixer.lose(node));
    }

    /// Composites until there is something to send, or nothing more can be done.
    pub fn mix(&mut self) -> Option<Parcel> {
        for index in 0..self.jobs.len() {
            while let Some(mixed) = self.jobs[index].background.and_then(|behind| self.jobs[index].mixer.mix(behind)) {
                let job = &mut self.jobs[index];
                match mixed {
                    // 256 nodes have fewer than 2^16 steps in a view.
                    Mixed::Send(node, [from, to], bytes) => {
                        return Some((node, job.slot << 32 | from << 16 | to, bytes));
                    }
                    Mixed::Show(rows, shown) => self.to_show.push_back((index, rows, shown)),
                    Mixed::Lost if std::mem::replace(&mut job.needs_rescue, true) => {}
                    Mixed::Lost => {
                        let (slot, order) = (job.slot, job.order.clone());
                        self.add(slot, self.ranges.rescue(slot, &order), order);
                    }
                }
            }
        }
        None
    }

    /// Queues the finished rows for their views' pictures, and returns whether there were any.
    pub fn show<T: Send + 'static>(&mut self, studio: &mut Studio<T>, cue: &Cue) -> bool {
        let has_any = !self.to_show.is_empty();
        for (job, rows, shown) in self.to_show.drain(..) {
            let Job { slot, background, .. } = self.jobs[job];
            studio.upload_rows(cue, self.ranges.views[slot].0, rows, &shown, background.unwrap_or_default());
        }
        has_any
    }

    pub fn is_done(&self) -> bool {
        self.to_show.is_empty() && self.jobs.iter().all(|job| job.mixer.is_done())
    }
}
