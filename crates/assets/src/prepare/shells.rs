//! Winding each shell of a mesh one way, and finding those that are closed.
//!
//! A shell is a set of triangles that are joined by manifold edges: edges that exactly two triangles share. Files often
//! have single faces or whole shells wound backwards, which spoils smooth normals and makes culling hide the wrong side.
//!
//! Each region is surveyed on its own. The fragments of shells that it finds are then joined along the border.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::components;
use super::enclosure::Enclosure;
use super::regions::{Border, Region};
use super::survey::{Fragment, Survey};
use super::winding::{self, HalfEdge};

/// The shells of a mesh.
pub(super) struct Shells {
    pub shells: Vec<Shell>,
    /// For each region, the runs that its triangles are in.
    pub runs: Vec<Vec<Run>>,
}

#[derive(Clone, Default)]
pub(super) struct Shell {
    /// Whether its triangles disagreed about their winding.
    pub was_mixed: bool,
    /// Whether it belongs to a closed solid that touches nothing open.
    pub is_solid: bool,
    /// Whether it is to be wound against its first fragment.
    is_backwards: bool,
}

/// Triangles of a region that belong to one shell.
pub(super) struct Run {
    pub span: Range<usize>,
    pub shell: u32,
}

/// What the fragments of a shell add up to, when all are wound as the first is.
#[derive(Clone, Default)]
struct Total {
    triangles: usize,
    /// How many of them the file has the other way round.
    reversed: usize,
    enclosure: Enclosure,
}

impl Shells {
    /// Winds each shell one way: outwards if it is closed, and otherwise as most of its triangles were.
    pub fn orient(regions: &mut [Region], positions: &[Vec3], border: &Border) -> Self {
        let survey = |region: &mut Region| Survey::take(&mut region.triangles, positions, border);
        let surveys: Vec<Survey> = regions.par_iter_mut().map(survey).collect();
        let Joined { fragments, border_edges, touches } = Joined::of(surveys, border);
        let fragment_count = fragments.iter().map(Vec::len).sum();
        let (windings, shell_count) = winding::join(fragment_count, border.len(), &border_edges);

        let mut totals = vec![Total::default(); shell_count];
        for (fragment, winding) in fragments.iter().flatten().zip(&windings) {
            let total = &mut totals[winding.shell as usize];
            let length = fragment.span.len();
            total.triangles += length;
            total.reversed += if winding.is_reversed { length - fragment.reversed } else { fragment.reversed };
            total.enclosure.add(&fragment.enclosure, winding.is_reversed);
        }
        let touches = touches.into_iter().map(|pair| pair.map(|fragment| windings[fragment as usize].shell));
        let shells = judge(&totals, touches);

        let mut windings = windings.into_iter();
        let mut runs = Vec::new();
        for (region, fragments) in std::iter::zip(regions, fragments) {
            let run = |(Fragment { span, .. }, winding): (Fragment, winding::Winding)| {
                if winding.is_reversed != shells[winding.shell as usize].is_backwards {
                    region.triangles[span.clone()].iter_mut().for_each(|triangle| triangle.swap(1, 2));
                }
                Run { span, shell: winding.shell }
            };
            runs.push(fragments.into_iter().zip(&mut windings).map(run).collect());
        }
        Self { shells, runs }
    }

    pub fn shell_of(&self, run: &Run) -> &Shell {
        &self.shells[run.shell as usize]
    }
}

/// The surveys of all regions, with their fragments numbered throughout.
#[derive(Default)]
struct Joined {
    /// By region.
    fragments: Vec<Vec<Fragment>>,
    border_edges: Vec<HalfEdge>,
    /// Pairs of fragments that share a position.
    touches: Vec<[u32; 2]>,
}

impl Joined {
    fn of(surveys: Vec<Survey>, border: &Border) -> Self {
        let mut joined = Self::default();
        let mut first_at_site = vec![None; border.len()];
        let mut first = 0;
        for Survey { fragments, border_edges, touches, contacts } in surveys {
            joined
                .border_edges
                .extend(border_edges.into_iter().map(|edge| HalfEdge { face: first + edge.face, ..edge }));
            joined.touches.extend(touches.into_iter().map(|pair| pair.map(|fragment| first + fragment)));
            for contact in contacts {
                let fragment = first + contact.fragment;
                let pair = [*first_at_site[contact.site as usize].get_or_insert(fragment), fragment];
                if pair[0] != pair[1] && joined.touches.last() != Some(&pair) {
                    joined.touches.push(pair);
                }
            }
            first += fragments.len() as u32;
            joined.fragments.push(fragments);
        }
        joined
    }
}

/// Decides each shell's winding, and whether it is solid. `touches` pairs the shells that share a position.
///
/// Where more than two triangles share an edge, as in many scans, shells that are open alone close each other. Such
/// solids are turned outwards too.
fn judge(totals: &[Total], touches: impl Iterator<Item = [u32; 2]>) -> Vec<Shell> {
    let is_mostly_reversed = |total: &Total| 2 * total.reversed > total.triangles;
    let (labels, count) = components::label(totals.len(), touches);
    let mut open_shells = vec![Enclosure::default(); count];
    for (total, &label) in std::iter::zip(totals, &labels).filter(|(total, _)| !total.enclosure.is_closed()) {
        open_shells[label as usize].add(&total.enclosure, is_mostly_reversed(total));
    }

    let shell = |(total, label): (&Total, u32)| {
        let together = &open_shells[label as usize];
        let is_backwards = if total.enclosure.is_closed() {
            total.enclosure.is_inside_out()
        } else {
            is_mostly_reversed(total) != together.is_inside_out()
        };
        Shell { was_mixed: total.reversed > 0, is_solid: together.is_closed(), is_backwards }
    };
    std::iter::zip(totals, labels).map(shell).collect()
}
