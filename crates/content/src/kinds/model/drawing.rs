//! Recording a task's calls, and loading what they draw from as far as that has not fitted at once.

use std::collections::HashSet;
use std::ops::Range;

use cyclorama_gpu::GpuInternals;

use super::Models;
use super::discs::{Bindings, Discs};
use super::materials::MaterialId;
use super::order::Geometry;
use super::pages::{Evicts, PageId};
use super::record::{Bound, Sources};
use crate::Error;
use crate::target::PhaseTarget;

/// A task that does not fit the pool loads one part in this many of it at a time.
const LOADS_PER_POOL: u64 = 8;
const MATERIAL_GROUP: u32 = 1;

impl Models {
    /// Records calls, some of which may be rasterised in compute.
    pub(super) fn draw_surfaces(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        // Only the opaque phase has the calls that are rasterised in compute, and it has all of them, last.
        if draws.is_empty() || self.in_compute.is_empty() || draws.end != self.in_compute.end {
            return self.draw_triangles(draws, target);
        }
        self.draw_triangles(draws.start..self.in_compute.start, target)?;
        self.draw_discs(target)
    }

    /// The order is the same however many passes and submissions the loading takes.
    fn draw_triangles(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let mut bound = Bound::default();
        let mut bound_material = None;
        let mut index = draws.start;
        while index < draws.end {
            if target.is_between_passes() {
                bound = Bound::default();
                bound_material = None;
            }
            let mut draw = self.draws[index].clone();
            let is_bound = bound_material == Some(draw.material);
            let binding = if is_bound { None } else { self.fetch_material(draw.material)? };
            if !is_bound && binding.is_none() || !self.fetch_page(index)? {
                // The next turn of the loop fetches the same again.
                self.flush(target)?;
                continue;
            }
            index += 1;
            while index < draws.end && draw.join(&self.draws[index]) {
                index += 1;
            }

            let variant = target.variant();
            let pass = target.pass();
            if let Some(binding) = binding {
                pass.set_bind_group(MATERIAL_GROUP, &binding, &[]);
                bound_material = Some(draw.material);
            }
            let Self { context, pipelines, slots, pages, poses, instances, .. } = &*self;
            bound.record(pass, &Sources { context, pipelines, slots, pages, poses, instances }, variant, &draw);
            target.count(draw.triangles());
        }
        Ok(())
    }

    /// Draws all calls that are rasterised in compute.
    fn draw_discs(&mut self, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        if self.disc_area.is_empty() {
            return Ok(());
        }
        let view = target.canvas().view;
        let mut discs =
            self.discs.take().filter(|discs| discs.serves(&view)).unwrap_or_else(|| Discs::new(&self.context, &view));
        discs.begin(self.disc_area, target.canvas());
        let mut index = self.in_compute.start;
        while index < self.in_compute.end {
            let draw = self.draws[index].clone();
            let (Some(material), true) = (self.fetch_material(draw.material)?, self.fetch_page(index)?) else {
                discs.dispatch_waiting(target.canvas());
                self.flush(target)?;
                continue;
            };
            let pool = &self.pages.pool;
            let bindings = |window| Bindings {
                style: draw.style,
                is_cut: draw.is_cut,
                material,
                pool: pool.window(window).clone(),
            };
            match &draw.geometry {
                Geometry::Commands(list) => discs.add_commands(&bindings(0), list, target.canvas()),
                Geometry::Run(run) => {
                    let room = self.pages.room(run.page).expect("the page has just been fetched");
                    let (window, first_vertex) = pool.in_window(room.first_vertex, draw.style.layout);
                    discs.add_run(&bindings(window), run, first_vertex, &self.placed, target.canvas());
                }
            }
            target.count(draw.triangles());
            index += 1;
        }
        self.discs.insert(discs).resolve(target);
        Ok(())
    }

    /// Loads the page of a draw if need be, and with it those of the next draws. Returns false if there is no room until the
    /// recorded draws have been submitted.
    pub(super) fn fetch_page(&mut self, index: usize) -> Result<bool, Error> {
        let Some(page) = self.draws[index].run().map(|run| run.page) else { return Ok(true) };
        if self.pages.room(page).is_none() {
            let max_bytes = self.pages.pool.bytes() / LOADS_PER_POOL;
            let mut named = HashSet::new();
            let mut bytes = 0;
            let absent = self.draws[index..].iter().filter_map(|draw| Some(draw.run()?.page));
            let absent = absent.filter(|&page| self.pages.room(page).is_none() && named.insert(page));
            let has_room = |page: &PageId| {
                let before = bytes;
                bytes += page.bytes(&self.slots);
                before <= max_bytes
            };
            let next = Vec::from_iter(absent.take_while(has_room));
            self.pages.load(&self.slots, &next, Evicts::Any, &mut self.uploader)?;
        }
        Ok(self.pages.draw_from(page).is_some())
    }

    /// Loads a material's images if need be. Returns `None` if there is no room until the recorded draws have been
    /// submitted.
    fn fetch_material(&mut self, material: MaterialId) -> Result<Option<wgpu::BindGroup>, Error> {
        let image_bytes = self.materials.resident_bytes();
        let binding = self.materials.fetch(&self.slots, material, &mut self.uploader)?.cloned();
        if self.materials.resident_bytes() != image_bytes {
            // One task may load gigabytes, while other nodes on the same GPU do likewise.
            self.share_budget();
        }
        Ok(binding)
    }

    /// Submits the recorded draws, which frees their pages and their images.
    pub(super) fn flush(&mut self, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let submission = target.flush();
        if self.all_image_bytes > self.materials.resident_bytes() {
            // An image's memory is free only once the GPU has done with it.
            self.context.gpu.wait(submission)?;
        }
        self.pages.begin_submission();
        self.materials.begin_submission();
        Ok(())
    }
}
