//! Triangles whose edges can be collapsed one by one, and the fan of them around each vertex.

const NONE: u32 = u32::MAX;

/// A triangle as one of its vertices sees it: the other two, in the order of its winding.
#[derive(Clone, Copy)]
pub(super) struct Blade {
    corner: u32,
    pub next: u32,
    pub previous: u32,
}

/// Corner `k` of triangle `t` has the number `4 * t + k`.
pub(super) struct Fans {
    /// The vertex at each corner. All corners of a triangle that has gone are `NONE`.
    vertices: Vec<[u32; 4]>,
    /// The head of each vertex's list of corners.
    first_corners: Vec<u32>,
    /// What follows each corner in its list.
    next_corners: Vec<u32>,
    pub triangle_count: usize,
}

impl Fans {
    pub fn new(vertex_count: usize, triangles: &[[u32; 3]]) -> Self {
        let mut first_corners = vec![NONE; vertex_count];
        let mut next_corners = vec![NONE; 4 * triangles.len()];
        for (index, triangle) in triangles.iter().enumerate() {
            for (corner, &vertex) in (4 * index..).zip(triangle) {
                next_corners[corner] = std::mem::replace(&mut first_corners[vertex as usize], corner as u32);
            }
        }
        let vertices = triangles.iter().map(|&[a, b, c]| [a, b, c, NONE]).collect();
        Self { vertices, first_corners, next_corners, triangle_count: triangles.len() }
    }

    /// Replaces `fan` with the triangles around a vertex.
    #[inline]
    pub fn around(&self, vertex: u32, fan: &mut Vec<Blade>) {
        fan.clear();
        let mut corner = self.first_corners[vertex as usize];
        while corner != NONE {
            let triangle = &self.vertices[corner as usize / 4];
            let (next, previous) = [(1, 2), (2, 0), (0, 1), (3, 3)][corner as usize % 4];
            if triangle[0] != NONE {
                fan.push(Blade { corner, next: triangle[next], previous: triangle[previous] });
            }
            corner = self.next_corners[corner as usize];
        }
    }

    /// Moves a vertex, whose fan this is, onto its neighbour `target`. The triangles that have both go.
    pub fn collapse(&mut self, vertex: u32, fan: &[Blade], target: u32) {
        self.first_corners[vertex as usize] = NONE;
        for blade in fan {
            let triangle = &mut self.vertices[blade.corner as usize / 4];
            if blade.next == target || blade.previous == target {
                *triangle = [NONE; 4];
                self.triangle_count -= 1;
            } else {
                triangle[blade.corner as usize % 4] = target;
                let first = &mut self.first_corners[target as usize];
                self.next_corners[blade.corner as usize] = std::mem::replace(first, blade.corner);
            }
        }
    }

    pub fn into_triangles(self) -> Vec<[u32; 3]> {
        let mut triangles = Vec::with_capacity(self.triangle_count);
        triangles.extend(self.vertices.iter().filter(|corners| corners[0] != NONE).map(|&[a, b, c, _]| [a, b, c]));
        triangles
    }
}
