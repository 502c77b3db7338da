//! Capping the solids that a section cuts.
//!
//! A point of the cut lies in a solid if the ray that goes on from it leaves that solid once more than it enters it. So
//! each face behind the cut adds its solid to the pixel's tally, or takes it away. What is left are the solids that the point
//! lies in, and one pass then draws the caps in their colours.
//!
//! Where solids overlap or nest, the smallest shows. To find it, earlier rounds tally sizes in place of colours, and each
//! next round leaves out the solids that are larger than the pixel's mean.

mod pipelines;
mod tallies;

use std::ops::Range;

use cyclorama_assets::{Placement, Query, SeenBatch, Selection, Solid};
use cyclorama_site::PixelRect;
use glam::{UVec2, Vec3, Vec4};

pub(super) use self::tallies::Tallies;
use super::order::{Draw, Subject, calls, list_meshlets};
use crate::task::Task;

/// This many rounds find the smallest of three solids, and usually of more. Otherwise the smallest few mix their colours.
const MAX_ROUNDS: usize = 3;
/// A tally has whole numbers in floats of 16 bits. So a colour's channel has 6 bits, and a size three digits of 5 bits.
const COLOR_STEPS: f32 = 63.0;
const SIZE_STEPS: f32 = 32_768.0;
const SIZE_STEPS_PER_OCTAVE: f32 = 512.0;
/// A cap has this share of its surface's light. It differs from part to part, so that like parts which touch can be told apart.
const SHADES: Range<f32> = 0.25..0.55;
/// As shader/surface.wesl has them.
const HIGHLIGHT_COLOR: Vec3 = Vec3::new(1.0, 0.36, 0.02);
const HIGHLIGHT_SHARE: f32 = 0.7;

/// The caps of one task.
#[derive(Default)]
pub(super) struct Caps {
    /// The calls that draw the faces of the cut solids.
    pub draws: Range<usize>,
    /// The pixels that are capped.
    rect: PixelRect,
    rounds: usize,
}

/// The pixels whose tallies the caps of a rectangle read.
fn tallied_rect(capped: PixelRect, view_size: UVec2) -> PixelRect {
    PixelRect::between(capped.min().saturating_sub(UVec2::ONE), (capped.end() + 1).min(view_size))
}

/// The batches whose faces a task must tally. A range of the data may have only some faces of a solid, so each range
/// caps its share of the rows instead, from all faces.
pub(super) fn batches<'a>(task: &Task<'_>, query: &Query<'a>) -> Vec<SeenBatch<'a>> {
    let capped = task.own_rect();
    if capped.is_empty() {
        return Vec::new();
    }
    Query { range: None, rect: tallied_rect(capped, task.view.size), ..*query }.batches_of_cut_solids()
}

/// The solid of an instance that has been chosen for its cap.
pub(super) fn solid_of<'a>(batch: &SeenBatch<'a>, placed: &Placement) -> &'a Solid {
    batch.body.model.parts()[placed.part as usize].solid.as_ref().expect("only solids are chosen for their caps")
}

/// What the instance's faces add to a tally: its colour in sRGB, and a number that rises as its size falls.
pub(super) fn tallied_value(batch: &SeenBatch<'_>, placed: &Placement) -> Vec4 {
    let solid = solid_of(batch, placed);
    let mut color = solid.color;
    let mut shade = 0.7;
    if !solid.spans_named_parts {
        if batch.body.look_of(placed.instance).is_some_and(|look| look.is_highlighted) {
            color = color.lerp(HIGHLIGHT_COLOR, HIGHLIGHT_SHARE);
        }
        if let Some(part) = batch.body.model.instances()[placed.instance as usize].named_part() {
            // Steps of the golden ratio keep near numbers far apart.
            shade = part.wrapping_mul(0x9e37_79b9) as f32 / u32::MAX as f32;
        }
    }
    color *= SHADES.start + shade * (SHADES.end - SHADES.start);
    let encode = |light: f32| if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    let encoded = color.max(Vec3::ZERO).min(Vec3::ONE).map(encode);
    (encoded * COLOR_STEPS).round().extend(smallness(solid, placed))
}

fn smallness(solid: &Solid, placed: &Placement) -> f32 {
    let scale = placed.place.room_from_mesh.matrix3.as_dmat3().determinant().abs().cbrt() as f32;
    let octaves = (solid.size * scale).max(f32::MIN_POSITIVE).log2();
    (SIZE_STEPS / 2.0 - octaves * SIZE_STEPS_PER_OCTAVE).round().clamp(0.0, SIZE_STEPS - 1.0)
}

impl Caps {
    /// Adds the calls of the picks that have been chosen for their caps to `draws`.
    pub fn arrange(task: &Task<'_>, subjects: &[Subject<'_>], selection: &Selection, draws: &mut Vec<Draw>) -> Self {
        let subject_of = |placement: u32| &subjects[selection.placements[placement as usize].batch as usize];
        // These picks come last.
        let first_pick = selection.picks.partition_point(|pick| !subject_of(pick.placement).batch.is_for_caps);
        let first_draw = draws.len();
        let mut sizes = Vec::new();
        let mut meshlets = Vec::new();
        for pick in &selection.picks[first_pick..] {
            let subject = subject_of(pick.placement);
            let placed = &selection.placements[pick.placement as usize];
            let size = smallness(solid_of(&subject.batch, placed), placed);
            // Rounds beyond the number of different sizes would change no tally.
            if sizes.len() < MAX_ROUNDS && !sizes.contains(&size) {
                sizes.push(size);
            }
            list_meshlets(subject, pick, &mut meshlets);
            for call in calls(subject, subject.style, pick, &meshlets) {
                if !draws[first_draw..].last_mut().is_some_and(|before| before.join(&call)) {
                    draws.push(call);
                }
            }
        }
        Self { draws: first_draw..draws.len(), rect: task.own_rect(), rounds: sizes.len() }
    }
}
