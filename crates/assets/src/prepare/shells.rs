//! Winding each shell of a mesh one way, and finding those that are closed.
//!
//! A shell is a set of triangles that are joined by manifold edges: edges that exactly two triangles share. Files often
//! have single faces or whole shells wound backwards, which spoils smooth normals and makes culling hide the wrong side.

use std::ops::Range;

use glam::Vec3;

use super::components;
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::mix::mix;

/// The shells of a mesh.
pub(super) struct Shells {
    /// Indices of triangles, shell after shell.
    order: Vec<u32>,
    shells: Vec<Shell>,
}

struct Shell {
    /// Its range of [`Shells::order`].
    span: Range<u32>,
    /// Whether its triangles disagreed about their winding.
    was_mixed: bool,
    is_closed: bool,
}

impl Shells {
    /// Winds each shell one way: outwards if it is closed, and otherwise as most of its triangles were.
    pub fn orient(geometry: &Geometry, triangles: &mut [[u32; 3]]) -> Self {
        let fans = Fans::new(geometry, triangles);
        let mut is_reached = vec![false; triangles.len()];
        let mut order = Vec::with_capacity(triangles.len());
        let mut shells = Vec::new();
        for seed in 0..triangles.len() {
            if std::mem::replace(&mut is_reached[seed], true) {
                continue;
            }

            // Spread the seed's winding, breadth first.
            let first = order.len();
            order.push(seed as u32);
            let mut next = first;
            let mut reversed = 0;
            while let Some(&triangle) = order.get(next) {
                next += 1;
                let [a, b, c] = geometry.sites_of(&triangles[triangle as usize]);
                for corners in [[a, b, c], [b, c, a], [c, a, b]] {
                    let Some((neighbour, agrees)) = fans.across(geometry, triangles, triangle, corners) else {
                        continue;
                    };
                    if !std::mem::replace(&mut is_reached[neighbour as usize], true) {
                        order.push(neighbour);
                        if !agrees {
                            triangles[neighbour as usize].swap(1, 2);
                            reversed += 1;
                        }
                    }
                }
            }

            let members = &order[first..];
            let mut enclosure = Enclosure::default();
            members.iter().for_each(|&member| enclosure.add(geometry, &triangles[member as usize]));
            let is_closed = enclosure.is_closed();
            let is_backwards = if is_closed { enclosure.volume < 0.0 } else { 2 * reversed > members.len() };
            if is_backwards {
                reverse(triangles, members);
            }
            shells.push(Shell { span: first as u32..order.len() as u32, was_mixed: reversed > 0, is_closed });
        }
        Self { order, shells }
    }

    /// Each shell's triangles, and whether they disagreed about their winding.
    pub fn iter(&self) -> impl Iterator<Item = (&[u32], bool)> {
        self.shells.iter().map(|shell| (self.members(shell), shell.was_mixed))
    }

    /// For each triangle, whether it belongs to a closed solid that touches nothing open.
    ///
    /// Where more than two triangles share an edge, as in many scans, shells that are open alone close each other. Such
    /// solids are turned outwards here.
    pub fn find_solids(&self, geometry: &Geometry, triangles: &mut [[u32; 3]]) -> Vec<bool> {
        if self.shells.iter().all(|shell| shell.is_closed) {
            return vec![true; triangles.len()];
        }
        let links = triangles.iter().flat_map(|triangle| components::links(geometry.sites_of(triangle)));
        let (labels, count) = components::label(geometry.sites.len(), links);
        let component = |triangle: &[u32; 3]| labels[geometry.sites_of(triangle)[0] as usize] as usize;

        let open_shells = || self.shells.iter().filter(|shell| !shell.is_closed).map(|shell| self.members(shell));
        let mut enclosures = vec![Enclosure::default(); count];
        for triangle in open_shells().flatten().map(|&member| &triangles[member as usize]) {
            enclosures[component(triangle)].add(geometry, triangle);
        }
        for members in open_shells() {
            let enclosure = &enclosures[component(&triangles[members[0] as usize])];
            if enclosure.is_closed() && enclosure.volume < 0.0 {
                reverse(triangles, members);
            }
        }
        triangles.iter().map(|triangle| enclosures[component(triangle)].is_closed()).collect()
    }

    fn members(&self, shell: &Shell) -> &[u32] {
        &self.order[shell.span.start as usize..shell.span.end as usize]
    }
}

fn reverse(triangles: &mut [[u32; 3]], members: &[u32]) {
    members.iter().for_each(|&member| triangles[member as usize].swap(1, 2));
}

/// Sums over triangles that tell whether they enclose anything.
#[derive(Clone, Copy, Default)]
struct Enclosure {
    /// The hashes of the edges that are run one way, less those that are run the other.
    balance: u64,
    /// Six times the signed volume.
    volume: f64,
    /// The same without spikes.
    compact_volume: f64,
    /// The apex of the tetrahedra whose volumes are summed. One on the surface keeps their precision.
    apex: Option<Vec3>,
}

impl Enclosure {
    fn add(&mut self, geometry: &Geometry, triangle: &[u32; 3]) {
        let hash = |from: u32, to: u32| mix(u64::from(from) << 32 | u64::from(to));
        let [a, b, c] = geometry.sites_of(triangle);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            self.balance = self.balance.wrapping_add(hash(from, to)).wrapping_sub(hash(to, from));
        }

        let triangle = Triangle::of(&geometry.vertices, triangle);
        let apex = self.apex.get_or_insert_with(|| triangle.base_first().0[0]).as_dvec3();
        let [a, b, c] = triangle.0.map(|corner| corner.as_dvec3() - apex);
        let volume = a.dot(b.cross(c));
        self.volume += volume;
        if !triangle.is_spike() {
            self.compact_volume += volume;
        }
    }

    /// A surface is closed when each edge is run as often one way as the other. But one stray vertex can pull a spike
    /// through it whose volume outweighs the rest. Such a surface has no sure outside, and counts as open.
    fn is_closed(&self) -> bool {
        self.balance == 0 && self.volume * self.compact_volume >= 0.0
    }
}

/// The triangles around each site.
struct Fans {
    /// Where each site's fan starts in `triangles`, and then where the last one ends.
    starts: Vec<u32>,
    triangles: Vec<u32>,
}

impl Fans {
    fn new(geometry: &Geometry, triangles: &[[u32; 3]]) -> Self {
        let mut starts = vec![0; geometry.sites.len() + 1];
        triangles.iter().flat_map(|triangle| geometry.sites_of(triangle)).for_each(|site| starts[site as usize] += 1);
        for site in 1..starts.len() {
            starts[site] += starts[site - 1];
        }
        // Each fan is filled from its end, which leaves its entry at its start.
        let mut members = vec![0; 3 * triangles.len()];
        for (index, triangle) in (0..).zip(triangles) {
            for site in geometry.sites_of(triangle) {
                starts[site as usize] -= 1;
                members[starts[site as usize] as usize] = index;
            }
        }
        Self { starts, triangles: members }
    }

    fn around(&self, site: u32) -> &[u32] {
        &self.triangles[self.starts[site as usize] as usize..self.starts[site as usize + 1] as usize]
    }

    /// The one other triangle on the edge between the first two `corners` of `own`, and whether the two are wound alike.
    fn across(&self, geometry: &Geometry, triangles: &[[u32; 3]], own: u32, corners: [u32; 3]) -> Option<(u32, bool)> {
        let [from, to, opposite] = corners;
        let fan = std::cmp::min_by_key(self.around(from), self.around(to), |fan| fan.len());
        let mut others = fan
            .iter()
            .filter(|&&other| other != own)
            .map(|&other| (other, geometry.sites_of(&triangles[other as usize])))
            .filter(|(_, sites)| sites.contains(&from) && sites.contains(&to));
        let (neighbour, sites) = others.next()?;
        // A second copy of the same triangle is no neighbour.
        if sites.contains(&opposite) || others.next().is_some() {
            return None;
        }
        let runs_back = (0..3).any(|corner| sites[corner] == to && sites[(corner + 1) % 3] == from);
        Some((neighbour, runs_back))
    }
}
