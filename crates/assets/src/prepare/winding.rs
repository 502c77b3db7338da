//! Finding which faces must be turned round so that neighbours are wound alike.
//!
//! A face is a triangle, or a piece of surface that is wound one way already.

/// One face's side of an edge.
#[derive(Clone, Copy, Default)]
pub(super) struct HalfEdge {
    /// Two distinct sites, in the order in which the face runs them.
    pub ends: [u32; 2],
    pub face: u32,
    /// Stands for the third corner of the edge's triangle.
    pub opposite: u32,
}

/// Where a face belongs.
#[derive(Clone, Copy)]
pub(super) struct Winding {
    /// Shells count from zero, in the order of their first faces.
    pub shell: u32,
    /// Whether it is wound against the first face of its shell.
    pub is_reversed: bool,
}

/// Joins the faces on each manifold edge into shells. Returns each face's winding, and how many shells there are.
pub(super) fn join(face_count: usize, site_count: usize, edges: &[HalfEdge]) -> (Vec<Winding>, usize) {
    let low = |edge: &HalfEdge| edge.ends[0].min(edge.ends[1]) as usize;
    let high = |edge: &HalfEdge| edge.ends[0].max(edge.ends[1]);

    // Sort the edges by their lower ends, by counting. Each site's cursor is left at the end of its run.
    let mut cursors = vec![0_usize; site_count + 1];
    edges.iter().for_each(|edge| cursors[low(edge) + 1] += 1);
    for site in 1..site_count {
        cursors[site] += cursors[site - 1];
    }
    let mut sorted = vec![HalfEdge::default(); edges.len()];
    for edge in edges {
        sorted[cursors[low(edge)]] = *edge;
        cursors[low(edge)] += 1;
    }

    let mut forest = Forest::new(face_count);
    let mut start = 0;
    for &end in &cursors[..site_count] {
        let run = &mut sorted[std::mem::replace(&mut start, end)..end];
        run.sort_unstable_by_key(high);
        for sides in run.chunk_by(|a, b| high(a) == high(b)) {
            // A second copy of the same triangle is no neighbour.
            if let [one, other] = sides
                && one.opposite != other.opposite
            {
                forest.link(one.face, other.face, one.ends == other.ends);
            }
        }
    }
    forest.into_windings()
}

/// Union-find, in which each face also knows whether it is wound against its parent. No parent is greater than its child.
struct Forest(Vec<Parent>);

#[derive(Clone, Copy)]
struct Parent {
    face: u32,
    is_opposed: bool,
}

impl Forest {
    fn new(face_count: usize) -> Self {
        Self((0..face_count as u32).map(|face| Parent { face, is_opposed: false }).collect())
    }

    /// Halves the path on the way.
    #[inline]
    fn root(&mut self, mut face: u32) -> Parent {
        let mut is_opposed = false;
        while self.0[face as usize].face != face {
            let parent = self.0[face as usize];
            let above = self.0[parent.face as usize];
            let shortcut = Parent { face: above.face, is_opposed: parent.is_opposed != above.is_opposed };
            self.0[face as usize] = shortcut;
            is_opposed ^= shortcut.is_opposed;
            face = shortcut.face;
        }
        Parent { face, is_opposed }
    }

    /// A link that contradicts earlier ones, as on a Möbius strip, is ignored.
    fn link(&mut self, one: u32, other: u32, are_opposed: bool) {
        let one = self.root(one);
        let other = self.root(other);
        if one.face != other.face {
            let is_opposed = one.is_opposed ^ other.is_opposed ^ are_opposed;
            self.0[one.face.max(other.face) as usize] = Parent { face: one.face.min(other.face), is_opposed };
        }
    }

    fn into_windings(self) -> (Vec<Winding>, usize) {
        let mut windings: Vec<Winding> = Vec::with_capacity(self.0.len());
        let mut shell_count = 0;
        for parent in self.0 {
            // A root is its own parent, and so has no winding yet.
            let winding = match windings.get(parent.face as usize) {
                Some(above) => Winding { shell: above.shell, is_reversed: above.is_reversed != parent.is_opposed },
                None => {
                    shell_count += 1;
                    Winding { shell: shell_count - 1, is_reversed: false }
                }
            };
            windings.push(winding);
        }
        (windings, shell_count as usize)
    }
}
