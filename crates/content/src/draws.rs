//! The one list of a task's draws, of all kinds of content.

use std::cmp::Reverse;
use std::ops::Range;

use cyclorama_scene::{Anchor, Placement};
use cyclorama_site::PixelRect;

use crate::pipelines::Volumes;

/// The background's depths are scaled by this, which puts it beyond any scene and keeps its own order.
const BACKGROUND_DEPTH: f32 = 1e-12;
/// The overlay's depths begin here, which only what is within 2 cm of the eye can reach.
const OVERLAY_DEPTH: f32 = 0.5;

/// The parts of a task, in the order in which they are drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The sky, behind all else.
    Background,
    /// Surfaces that write depth.
    Opaque,
    /// All volumes together, as far as the opaque surfaces.
    Volume,
    /// Blended surfaces from far to near, each dimmed by the volumes in front of it.
    Transparent,
    /// What is fixed to the wall, in front of all else.
    Overlay,
}

impl Phase {
    /// The phase of a surface that is fixed to `anchor`.
    pub fn of(anchor: Anchor, is_blended: bool) -> Self {
        match anchor {
            Anchor::Sky | Anchor::Dome => Self::Background,
            Anchor::Wall => Self::Overlay,
            _ if is_blended => Self::Transparent,
            _ => Self::Opaque,
        }
    }

    /// The least and the greatest depth that its surfaces are given. Depth is reversed, so the greater is nearer.
    pub fn depth_range(self) -> [f32; 2] {
        match self {
            Self::Background => [0.0, BACKGROUND_DEPTH],
            Self::Overlay => [OVERLAY_DEPTH, 1.0],
            Self::Opaque | Self::Volume | Self::Transparent => [0.0, 1.0],
        }
    }
}

/// Some draws of one kind that follow each other.
pub(crate) struct Run {
    pub phase: Phase,
    /// The bits of the squared distance from the eye, which sort as positive floats do. An opaque run has none, and so
    /// comes first.
    far_to_near: Option<Reverse<u32>>,
    pub kind: usize,
    /// Whether the scene's sections cut it.
    pub is_cut: bool,
    pub draws: Range<usize>,
}

/// The volumes of a task, as shaders read them.
pub(crate) struct Medium {
    pub volumes: Volumes,
    pub binding: wgpu::BindGroup,
}

/// What kinds of content add their draws to. One value serves task after task, to reuse its memory.
#[derive(Default)]
pub struct DrawList {
    runs: Vec<Run>,
    /// The kind that is adding its draws.
    pub(crate) kind: usize,
    /// Whether sections cut what that kind has fixed to the scene.
    pub(crate) cuts_kind: bool,
    /// The pixels that the draws may cover.
    pub(crate) covered: PixelRect,
    pub(crate) medium: Option<Medium>,
}

impl DrawList {
    pub(crate) fn clear(&mut self) {
        self.runs.clear();
        self.covered = PixelRect::default();
        self.medium = None;
    }

    /// Adds draws that write depth. They keep their order.
    pub fn add_opaque(&mut self, placement: &Placement, draws: Range<usize>) {
        self.add(Phase::of(placement.anchor, false), None, self.cuts(placement), draws);
    }

    /// Adds draws that blend. They are sorted among those of all kinds by the square of their distance from the eye.
    pub fn add_blended(&mut self, placement: &Placement, distance_squared: f32, draws: Range<usize>) {
        let far_to_near = Some(Reverse(distance_squared.to_bits()));
        self.add(Phase::of(placement.anchor, true), far_to_near, self.cuts(placement), draws);
    }

    /// Adds the draw of all volumes.
    pub(crate) fn add_volumes(&mut self, medium: Medium) {
        self.medium = Some(medium);
        self.add(Phase::Volume, None, false, 0..1);
    }

    /// Notes pixels that the kind's draws may cover. In a split by data, no others are read back.
    pub fn cover(&mut self, rect: PixelRect) {
        self.covered = self.covered.union(rect);
    }

    fn cuts(&self, placement: &Placement) -> bool {
        self.cuts_kind && placement.anchor == Anchor::Scene
    }

    fn add(&mut self, phase: Phase, far_to_near: Option<Reverse<u32>>, is_cut: bool, draws: Range<usize>) {
        if draws.is_empty() {
            return;
        }
        let run = Run { phase, far_to_near, kind: self.kind, is_cut, draws };
        match self.runs.last_mut() {
            Some(last) if last.far_to_near == run.far_to_near && last.leads_to(&run) => last.draws.end = run.draws.end,
            _ => self.runs.push(run),
        }
    }

    /// Puts the draws in order. Equally distant ones stay in the order in which they were added.
    pub(crate) fn sort(&mut self) {
        self.runs.sort_by_key(|run| (run.phase, run.far_to_near));
        self.runs.dedup_by(|next, last| {
            let joins = last.leads_to(next);
            if joins {
                last.draws.end = next.draws.end;
            }
            joins
        });
    }

    /// Moves the overlay's opaque draws before the volumes, and returns how many runs now come before those. The picture
    /// stays the same, since the overlay is in front of all else.
    pub(crate) fn advance_opaque_overlay(&mut self) -> usize {
        let is_early =
            |run: &Run| run.phase <= Phase::Opaque || run.phase == Phase::Overlay && run.far_to_near.is_none();
        self.runs.sort_by_key(|run| !is_early(run));
        self.runs.partition_point(is_early)
    }

    pub(crate) fn runs(&self) -> &[Run] {
        &self.runs
    }
}

impl Run {
    fn leads_to(&self, next: &Self) -> bool {
        self.phase == next.phase
            && self.kind == next.kind
            && self.is_cut == next.is_cut
            && self.draws.end == next.draws.start
    }
}
