//! What one region has of its mesh's shells.

use std::ops::Range;

use glam::Vec3;

use super::components;
use super::enclosure::{Enclosure, hash_position};
use super::regions::Border;
use super::renumber::renumber;
use super::triangle::Triangle;
use super::winding::{self, HalfEdge, Winding};

/// Triangles of one region that are joined by manifold edges, and wound one way.
#[derive(Clone, Default)]
pub(super) struct Fragment {
    /// Its range of the region's triangles.
    pub span: Range<usize>,
    /// How many of them were turned round.
    pub reversed: usize,
    pub enclosure: Enclosure,
}

/// A region's fragments, and how they meet each other and the border. Sites are the numbers of the [`Border`].
pub(super) struct Survey {
    pub fragments: Vec<Fragment>,
    /// The edges that other regions may have too. Their faces are fragments.
    pub border_edges: Vec<HalfEdge>,
    /// Pairs of fragments that share a position, enough to connect all that do.
    pub touches: Vec<[u32; 2]>,
    /// For each position on the border, one fragment that has it.
    pub contacts: Vec<Contact>,
}

pub(super) struct Contact {
    pub site: u32,
    pub fragment: u32,
}

/// A position that the region uses.
struct Site {
    position: Vec3,
    hash: u64,
    on_border: Option<u32>,
}

impl Survey {
    /// Orders the triangles by fragment, and winds each fragment as its first triangle is.
    pub fn take(triangles: &mut [[u32; 3]], positions: &[Vec3], border: &Border) -> Self {
        let (sites, corners) = find_sites(triangles, positions, border);

        // Only the whole mesh can tell whether an edge on the border is manifold.
        let mut edges = Vec::with_capacity(3 * corners.len());
        let mut border_edges = Vec::new();
        for (face, &[a, b, c]) in (0..).zip(&corners) {
            for [from, to, opposite] in [[a, b, c], [b, c, a], [c, a, b]] {
                if let Some(from) = sites[from as usize].on_border
                    && let Some(to) = sites[to as usize].on_border
                {
                    let opposite = sites[opposite as usize].hash as u32;
                    border_edges.push(HalfEdge { ends: [from, to], face, opposite });
                } else {
                    edges.push(HalfEdge { ends: [from, to], face, opposite });
                }
            }
        }
        let (windings, fragment_count) = winding::join(corners.len(), sites.len(), &edges);
        drop(edges);
        for edge in &mut border_edges {
            let Winding { shell, is_reversed } = windings[edge.face as usize];
            edge.face = shell;
            if is_reversed {
                edge.ends.reverse();
            }
        }

        let mut fragments = empty_fragments(&windings, fragment_count);
        let unordered = triangles.to_vec();
        for ((mut triangle, &(mut corners)), winding) in unordered.into_iter().zip(&corners).zip(&windings) {
            let fragment = &mut fragments[winding.shell as usize];
            if winding.is_reversed {
                triangle.swap(1, 2);
                corners.swap(1, 2);
                fragment.reversed += 1;
            }
            let [a, b, c] = [&sites[corners[0] as usize], &sites[corners[1] as usize], &sites[corners[2] as usize]];
            fragment.enclosure.add_triangle(Triangle([a.position, b.position, c.position]), [a.hash, b.hash, c.hash]);
            triangles[fragment.span.end] = triangle;
            fragment.span.end += 1;
        }

        let mut owners = vec![0; sites.len()];
        for (corners, winding) in std::iter::zip(&corners, &windings) {
            corners.iter().for_each(|&site| owners[site as usize] = winding.shell);
        }
        let contact = |(site, &fragment): (&Site, &u32)| Some(Contact { site: site.on_border?, fragment });
        let contacts = std::iter::zip(&sites, &owners).filter_map(contact).collect();
        let touches = find_touches(&corners, &windings, &owners, fragment_count);
        Self { fragments, border_edges, touches, contacts }
    }
}

/// The distinct positions of some triangles, and the triangles as indices into those.
fn find_sites(triangles: &[[u32; 3]], positions: &[Vec3], border: &Border) -> (Vec<Site>, Vec<[u32; 3]>) {
    let mut corners = triangles.to_vec();
    let vertices = renumber(corners.as_flattened_mut());
    let used: Vec<Vec3> = vertices.iter().map(|&vertex| positions[vertex as usize] + 0.0).collect();
    let (count, sites_of_used) = meshopt::generate_vertex_remap(&used, None);
    corners.as_flattened_mut().iter_mut().for_each(|corner| *corner = sites_of_used[*corner as usize]);

    // Sites are numbered in the order of their first vertices.
    let mut sites = Vec::with_capacity(count);
    for ((vertex, position), site) in vertices.into_iter().zip(used).zip(sites_of_used) {
        if site as usize == sites.len() {
            sites.push(Site { position, hash: hash_position(position), on_border: border.number(positions, vertex) });
        }
    }
    (sites, corners)
}

/// Fragments whose spans begin where they will, and hold nothing yet.
fn empty_fragments(windings: &[Winding], count: usize) -> Vec<Fragment> {
    let mut lengths = vec![0; count];
    windings.iter().for_each(|winding| lengths[winding.shell as usize] += 1);
    let mut start = 0;
    let fragment = |length: usize| {
        let span = start..start;
        start += length;
        Fragment { span, ..Fragment::default() }
    };
    lengths.into_iter().map(fragment).collect()
}

/// Pairs each fragment with the first that it is connected to. `owners` has one of the fragments at each site.
fn find_touches(corners: &[[u32; 3]], windings: &[Winding], owners: &[u32], fragment_count: usize) -> Vec<[u32; 2]> {
    if fragment_count < 2 {
        return Vec::new();
    }
    let links = std::iter::zip(corners, windings)
        .flat_map(|(corners, winding)| corners.iter().map(|&site| [owners[site as usize], winding.shell]))
        .filter(|[one, other]| one != other);
    let (labels, _) = components::label(fragment_count, links);

    let mut firsts = Vec::new();
    let mut touches = Vec::new();
    for (fragment, label) in (0..).zip(labels) {
        match firsts.get(label as usize) {
            Some(&first) => touches.push([first, fragment]),
            None => firsts.push(fragment),
        }
    }
    touches
}
