//! Winding each shell of a mesh one way, and finding those that are closed.
//!
//! A shell is a set of triangles that are joined by manifold edges: edges that exactly two triangles share. Files often
//! have single faces or whole shells wound backwards, which spoils smooth normals and makes culling hide the wrong side.
//!
//! Each region is surveyed on its own. The fragments of shells that it finds are then joined along the border.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::cavities::{self, Role};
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
    /// Whether any is the wall of a cavity.
    pub has_cavities: bool,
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
    /// Winds each shell one way: outwards if it is closed, and otherwise as most of its triangles were. The wall of a
    /// cavity faces into that.
    pub fn orient(regions: &mut [Region], positions: &[Vec3], border: &Border) -> Self {
        let survey = |region: &mut Region| Survey::take(&mut region.triangles, positions, border);
        let surveys: Vec<Survey> = regions.par_iter_mut().map(survey).collect();
        let Joined { fragments, border_edges, touches } = Joined::of(surveys, border);
        let fragment_count = fragments.iter().map(Vec::len).sum();
        let (windings, shell_count) = winding::join(fragment_count, border.len(), &border_edges);

        // A soup has a fragment for each triangle, so each region's go as soon as they are counted.
        let mut totals: Vec<Total> = Vec::with_capacity(shell_count);
        let mut remaining = windings.iter();
        let mut runs: Vec<Vec<Run>> = Vec::new();
        for fragments in fragments {
            let mut region_runs = Vec::with_capacity(fragments.len());
            for (Fragment { span, reversed, enclosure }, winding) in std::iter::zip(fragments, &mut remaining) {
                totals.resize(totals.len().max(winding.shell as usize + 1), Total::default());
                let total = &mut totals[winding.shell as usize];
                total.triangles += span.len();
                total.reversed += if winding.is_reversed { span.len() - reversed } else { reversed };
                total.enclosure.add(&enclosure, winding.is_reversed);
                region_runs.push(Run { span, shell: winding.shell });
            }
            runs.push(region_runs);
        }
        let touches = touches.into_iter().map(|pair| pair.map(|fragment| windings[fragment as usize].shell));
        let shells = judge(&totals, touches);

        let mut remaining = windings.iter();
        for (region, runs) in std::iter::zip(&mut *regions, &runs) {
            for (run, winding) in std::iter::zip(runs, &mut remaining) {
                if winding.is_reversed != shells[run.shell as usize].is_backwards {
                    region.triangles[run.span.clone()].iter_mut().for_each(|triangle| triangle.swap(1, 2));
                }
            }
        }
        let has_cavities = cavities::turn_inwards(regions, &runs, &roles(&totals), positions);
        Self { shells, runs, has_cavities }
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

/// Compares how the file has wound each closed shell with how it has wound the largest.
fn roles(totals: &[Total]) -> Vec<Role> {
    let was_inside_out = |total: &Total| total.enclosure.is_inside_out() != (2 * total.reversed > total.triangles);
    let closed = totals.iter().filter(|total| total.enclosure.is_closed());
    let largest = closed.max_by(|one, other| one.enclosure.volume().total_cmp(&other.enclosure.volume()));
    let role = |total: &Total| match largest.filter(|_| total.enclosure.is_closed() && total.enclosure.volume() > 0.0) {
        None => Role::Open,
        Some(largest) if was_inside_out(largest) == was_inside_out(total) => Role::Outer,
        Some(_) => Role::Opposed,
    };
    totals.iter().map(role).collect()
}

/// Decides each shell's winding, and whether it is solid. `touches` pairs the shells that share a position.
///
/// Where more than two triangles share an edge, as in many scans, shells that are open alone close each other. Such
/// solids are turned outwards too.
fn judge(totals: &[Total], touches: impl Iterator<Item = [u32; 2]>) -> Vec<Shell> {
    let is_mostly_reversed = |total: &Total| 2 * total.reversed > total.triangles;
    let (labels, _) = components::label(totals.len(), touches);
    let mut by_component: Vec<usize> = (0..totals.len()).collect();
    by_component.sort_by_key(|&shell| labels[shell]);

    let mut shells = vec![Shell::default(); totals.len()];
    for component in by_component.chunk_by(|&one, &other| labels[one] == labels[other]) {
        let mut open_shells = Enclosure::default();
        for total in component.iter().map(|&shell| &totals[shell]).filter(|total| !total.enclosure.is_closed()) {
            open_shells.add(&total.enclosure, is_mostly_reversed(total));
        }
        for &shell in component {
            let total = &totals[shell];
            let is_backwards = if total.enclosure.is_closed() {
                total.enclosure.is_inside_out()
            } else {
                is_mostly_reversed(total) != open_shells.is_inside_out()
            };
            shells[shell] = Shell { was_mixed: total.reversed > 0, is_solid: open_shells.is_closed(), is_backwards };
        }
    }
    shells
}
