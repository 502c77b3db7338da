//! What drawing a rectangle costs: equation 1 of Roth et al. 2006, `i·(Cc + Cr·a/r) + Cp·a` for each object.

use bytemuck::{Pod, Zeroable};
use cyclorama_site::{PixelRect, Surface};
use glam::{UVec2, Vec2};
use serde::{Deserialize, Serialize};

use crate::plan::Task;

pub(crate) const TERMS: usize = 6;

/// An object's projected bounds, clipped to its view.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Load {
    pub min: [u16; 2],
    pub end: [u16; 2],
    pub triangles: f32,
    /// Over the bounds before clipping: Roth's i/r.
    pub triangles_per_px: f32,
    pub surface: u32,
}

/// The estimate of one view: where its work lies.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Loads(pub(crate) Vec<Load>);

impl Loads {
    /// Adds an object whose bounds span `min` to `max`, in the pixels of a view of `size`. They may reach outside it.
    pub fn add(&mut self, size: UVec2, [min, max]: [Vec2; 2], triangles: f32, surface: Surface) {
        let min = min.floor();
        let end = max.floor() + 1.0;
        let rect = PixelRect::between(min.as_uvec2(), end.as_uvec2()).intersect(PixelRect::whole(size));
        let triangles_per_px = triangles / (end - min).element_product();
        if !rect.is_empty() && (0.0..f32::INFINITY).contains(&triangles_per_px) {
            let [min, end] = [rect.min(), rect.end()].map(|corner| corner.as_u16vec2().to_array());
            self.0.push(Load { min, end, triangles, triangles_per_px, surface: surface as u32 });
        }
    }

    /// The loads as they are sent.
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The reverse of [`Loads::as_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.chunks_exact(size_of::<Load>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// The work in `rect`.
    pub fn terms(&self, rect: PixelRect) -> Terms {
        let [min, end] = [rect.min(), rect.end()].map(|corner| corner.as_u16vec2().to_array());
        let mut touched = 0.0;
        let mut visible = 0.0;
        let mut pixels = [0.0_f32; 3];
        let mut low = end;
        let mut high = min;
        for load in &self.0 {
            let from = [load.min[0].max(min[0]), load.min[1].max(min[1])];
            let to = [load.end[0].min(end[0]), load.end[1].min(end[1])];
            if from[0] < to[0] && from[1] < to[1] {
                let area = f32::from(to[0] - from[0]) * f32::from(to[1] - from[1]);
                touched += load.triangles;
                visible += load.triangles_per_px * area;
                pixels[load.surface.min(2) as usize] += area;
                (low, high) = ([low[0].min(from[0]), low[1].min(from[1])], [high[0].max(to[0]), high[1].max(to[1])]);
            }
        }
        let covered_px = (0..2).map(|axis| f64::from(high[axis].saturating_sub(low[axis]))).product();
        Terms { amounts: [1.0, touched, visible, pixels[0], pixels[1], pixels[2]].map(f64::from), covered_px }
    }

    /// The work in a task, each of whose bands is drawn and cropped by itself.
    pub(crate) fn terms_of(&self, task: &Task) -> Terms {
        let mut sum = Terms { amounts: [0.0; TERMS], covered_px: 0.0 };
        for rows in task.band_rows() {
            let band =
                self.terms(PixelRect { y: task.rect.y + rows.start, height: rows.end - rows.start, ..task.rect });
            sum.amounts = std::array::from_fn(|term| sum.amounts[term] + band.amounts[term]);
            sum.covered_px += band.covered_px;
        }
        sum
    }
}

/// How much of each kind of work a task holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terms {
    /// How much there is of each term, in the order of the fields of [`Factors`].
    pub(crate) amounts: [f64; TERMS],
    /// The area of the rectangle around all that it draws.
    pub(crate) covered_px: f64,
}

/// What each kind of work costs on one GPU, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Factors {
    /// Per task, however small.
    pub task: f64,
    /// The cost of each triangle of an object that the task touches. The paper calls it Cc.
    pub constant: f64,
    /// The cost of each triangle that shows in the task. The paper calls it Cr.
    pub relative: f64,
    /// Per pixel of an object's bounds, by [`Surface`]: Cp.
    pub pixel: [f64; 3],
}

impl Factors {
    /// Rough values for Mesa's software driver on one core.
    pub const SOFTWARE: Self = Self { task: 0.6, constant: 7e-5, relative: 7e-5, pixel: [3.5e-6, 8e-6, 16e-6] };
    /// A guess for a desktop GPU: five billion triangles a second.
    pub const HARDWARE: Self = Self { task: 0.1, constant: 6e-8, relative: 14e-8, pixel: [1e-8, 2e-8, 4e-8] };

    /// The time that a task takes.
    pub fn cost(&self, terms: &Terms) -> f64 {
        self.to_array().iter().zip(terms.amounts).map(|(factor, amount)| factor * amount).sum()
    }

    /// Whether every factor is a positive time.
    pub fn is_sound(&self) -> bool {
        self.to_array().iter().all(|factor| (1e-15..1e6).contains(factor))
    }

    /// The time for a middling scene, by which GPUs are compared.
    pub(crate) fn typical_cost(&self) -> f64 {
        self.cost(&Terms { amounts: [1.0, 1e6, 1e6, 1e6, 1e6, 1e6], covered_px: 0.0 })
    }

    pub(crate) fn to_array(self) -> [f64; TERMS] {
        [self.task, self.constant, self.relative, self.pixel[0], self.pixel[1], self.pixel[2]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_costs_what_equation_1_says() {
        let mut loads = Loads::default();
        // 200 by 100 pixels, half of them left of the view.
        loads.add(UVec2::splat(400), [Vec2::new(-100.0, 0.0), Vec2::new(99.5, 99.5)], 1000.0, Surface::Textured);
        loads.add(UVec2::splat(400), [Vec2::NAN; 2], 1.0, Surface::Plain);
        let factors = Factors { task: 7.0, constant: 2.0, relative: 3.0, pixel: [1e9, 0.5, 1e9] };
        let loads = Loads::from_bytes(loads.as_bytes());
        let a = 50.0 * 100.0;
        let r = 200.0 * 100.0;
        let cost = factors.cost(&loads.terms([50, 0, 350, 400].into()));
        assert!((cost - (7.0 + 1000.0 * (2.0 + 3.0 * a / r) + 0.5 * a)).abs() < 1e-3, "{cost}");
        assert_eq!(factors.cost(&loads.terms([100, 0, 300, 400].into())), 7.0);
    }
}
