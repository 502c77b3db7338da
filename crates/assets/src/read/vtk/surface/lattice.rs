//! How Lagrange and Bézier cells number the points on their faces.
//!
//! Corners come first, then the points within each edge, then those within each face, and last those inside.

use glam::IVec3;

use crate::read::error::{Result, invalid};
use crate::read::vtk::cell_types::{HEXAHEDRON, QUAD, Shape, TETRAHEDRON, TRIANGLE, WEDGE};

/// A cell of a higher degree would have too many points for any file.
const MOST_DEGREE: f64 = 1000.0;

/// The points of one cell, at whole coordinates from zero to its degree along each axis.
pub(super) struct Lattice {
    shape: &'static Shape,
    degrees: IVec3,
    has_old_hexahedra: bool,
}

/// The points of a curve, a triangle or a quadrilateral, row by row. A triangle's rows are padded to the same length.
pub(super) struct Patch {
    /// Along a row, and across the rows.
    pub degrees: [usize; 2],
    pub is_triangle: bool,
    pub points: Vec<u32>,
}

impl Patch {
    pub fn at(&self, column: usize, row: usize) -> u32 {
        self.points[row * (self.degrees[0] + 1) + column]
    }

    /// The column and the row of each point.
    pub fn places(&self) -> impl Iterator<Item = [usize; 2]> {
        let last_column = |row| self.degrees[0] - if self.is_triangle { row } else { 0 };
        (0..=self.degrees[1]).flat_map(move |row| (0..=last_column(row)).map(move |column| [column, row]))
    }
}

impl Lattice {
    /// Without degrees that fit the number of points, the degree is the same along every axis.
    pub fn new(shape: &'static Shape, count: usize, given: Option<[f64; 3]>, has_old_hexahedra: bool) -> Result<Self> {
        let lattice = |degrees| Self { shape, degrees, has_old_hexahedra };
        let given = given.map(|degrees| IVec3::from(degrees.map(|degree| degree.clamp(1.0, MOST_DEGREE) as i32)));
        let given = given.map(|degrees| degrees.max(IVec3::ONE)).map(|degrees| match shape {
            _ if [&TRIANGLE, &TETRAHEDRON].contains(&shape) => IVec3::splat(degrees.x),
            _ if *shape == WEDGE => degrees.with_y(degrees.x),
            _ => degrees,
        });
        let uniform = (1..MOST_DEGREE as i32).map(|degree| lattice(IVec3::splat(degree)));
        let mut candidates = given.map(lattice).into_iter().chain(uniform.take_while(|found| found.count() <= count));
        candidates.find(|found| found.count() == count).ok_or_else(|| invalid!("its {count} points fit no degree"))
    }

    fn count(&self) -> usize {
        let [x, y, z] = (self.degrees + 1).as_usizevec3().to_array();
        match *self.shape {
            TRIANGLE => x * (x + 1) / 2,
            QUAD => x * y,
            TETRAHEDRON => x * (x + 1) * (x + 2) / 6,
            WEDGE => x * (x + 1) / 2 * z,
            _ => x * y * z,
        }
    }

    fn corner(&self, corner: u8) -> IVec3 {
        let unit: &[[i32; 3]] = match *self.shape {
            QUAD | HEXAHEDRON => {
                &[[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
            }
            _ => &[[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 1]],
        };
        IVec3::from(unit[usize::from(corner)]) * self.degrees
    }

    /// One face of the cell that has these points.
    pub fn face(&self, number: usize, points: &[u32]) -> Patch {
        let corners = self.shape.faces[number];
        let origin = self.corner(corners[0]);
        let along = self.corner(corners[1]) - origin;
        let across = self.corner(corners[corners.len() - 1]) - origin;
        let degrees = [along, across].map(|side| side.abs().max_element() as usize);
        let mut patch = Patch { degrees, is_triangle: corners.len() == 3, points: Vec::new() };
        let mut found = vec![0; (degrees[0] + 1) * (degrees[1] + 1)];
        for [column, row] in patch.places() {
            let place = origin + along.signum() * column as i32 + across.signum() * row as i32;
            found[row * (degrees[0] + 1) + column] = points[self.index(place) as usize];
        }
        patch.points = found;
        patch
    }

    /// The index of a point on the cell's surface.
    fn index(&self, place: IVec3) -> i32 {
        if *self.shape == TRIANGLE {
            return in_triangle(place.x, place.y, self.degrees.x);
        }
        if let Some(corner) = (0..self.shape.corners as u8).find(|&corner| self.corner(corner) == place) {
            return corner.into();
        }
        let mut first = self.shape.corners as i32;
        for (number, mut ends) in self.shape.edges.iter().copied().enumerate() {
            if self.has_old_hexahedra && number >= 10 {
                ends = self.shape.edges[21 - number];
            }
            let [mut start, mut end] = ends.map(|corner| self.corner(corner));
            // The edges of quadrilaterals and hexahedra all run up their axes.
            if matches!(*self.shape, QUAD | HEXAHEDRON) && start.element_sum() > end.element_sum() {
                std::mem::swap(&mut start, &mut end);
            }
            let steps = (place - start).abs().max_element();
            if start + (end - start).signum() * steps == place {
                return first + steps - 1;
            }
            first += (end - start).abs().max_element() - 1;
        }
        first + self.index_within_faces(place)
    }

    fn index_within_faces(&self, place: IVec3) -> i32 {
        let inner = self.degrees - 1;
        let [x, y, z] = (place - 1).to_array();
        let triangle = inner.x * (inner.x - 1) / 2;
        match *self.shape {
            QUAD => x + inner.x * y,
            TETRAHEDRON => {
                // Each face is numbered as a triangle on its corners, by how near the point is to each.
                let nearness = [self.degrees.x - place.element_sum(), place.x, place.y, place.z];
                let near = |corner: u8| nearness[usize::from(corner)];
                let faces = TETRAHEDRON.faces;
                let number = faces.iter().position(|face| face.iter().all(|&corner| near(corner) > 0)).unwrap_or(0);
                let [along, across] = [1, 2].map(|at| near(faces[number][at]) - 1);
                number as i32 * triangle + in_triangle(along, across, self.degrees.x - 3)
            }
            WEDGE if z < 0 || z == inner.z => i32::from(z >= 0) * triangle + x + y * (inner.x - 1) - y * (y - 1) / 2,
            WEDGE => {
                let (side, along) = match (x, y) {
                    (_, -1) => (0, x),
                    (-1, _) => (2, inner.x - 1 - y),
                    _ => (1, y),
                };
                2 * triangle + (side * inner.z + z) * inner.x + along
            }
            _ => {
                let areas = IVec3::new(inner.y * inner.z, inner.x * inner.z, inner.x * inner.y);
                if x < 0 || x == inner.x {
                    i32::from(x >= 0) * areas.x + y + inner.y * z
                } else if y < 0 || y == inner.y {
                    2 * areas.x + i32::from(y >= 0) * areas.y + x + inner.x * z
                } else {
                    2 * (areas.x + areas.y) + i32::from(z >= 0) * areas.z + x + inner.x * y
                }
            }
        }
    }
}

/// The index of a point in a triangle, whose inner points are numbered as a smaller triangle.
fn in_triangle(x: i32, y: i32, degree: i32) -> i32 {
    let ring = x.min(y).min(degree - x - y);
    let before = 3 * ring * degree - 9 * ring * (ring - 1) / 2;
    let side = degree - 3 * ring;
    let [x, y] = [x - ring, y - ring];
    let within_ring = match (x, y) {
        (0, 0) => 0,
        _ if x == side => 1,
        _ if y == side => 2,
        (_, 0) => 2 + x,
        (0, _) => 2 + 2 * (side - 1) + side - y,
        _ => 2 + (side - 1) + y,
    };
    before + within_ring
}
