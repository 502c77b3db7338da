//! VTK's types of cells, by their codes in `vtkCellType.h`, and how each numbers its points.

use crate::read::error::{Cause, invalid};

pub(super) const POLYHEDRON: u8 = 42;
/// The types of vertices, lines, polygons and strips in polygonal data.
pub(super) const POLY_DATA: [u8; 4] = [2, 4, 7, 6];
/// The type of a grid's cells, by the number of axes that the grid spans.
pub(super) const OF_GRID: [u8; 4] = [1, 3, 8, 11];
/// No shape has more.
pub(super) const MOST_FACES: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum CellType {
    Empty,
    Vertices,
    Polyline,
    /// Its two ends come first, and then the points between them.
    Curve {
        is_bezier: bool,
    },
    Polygon,
    /// Its corners come first, and then the middle of each edge.
    QuadraticPolygon,
    Strip,
    Polyhedron,
    /// Its corners come first, then the middles of as many edges as `points` allows, and then others. `centers` has the
    /// point in the middle of each face, or zero.
    Fixed {
        shape: &'static Shape,
        points: usize,
        centers: &'static [u8],
    },
    /// A Lagrange or Bézier cell of any degree, whose points form a lattice.
    Lattice {
        shape: &'static Shape,
        is_bezier: bool,
    },
}

#[derive(PartialEq)]
pub(super) struct Shape {
    pub corners: usize,
    /// In the order of the points in their middles.
    pub edges: &'static [[u8; 2]],
    /// Counter-clockwise from outside. A flat shape has one.
    pub faces: &'static [&'static [u8]],
}

pub(super) const TRIANGLE: Shape = Shape { corners: 3, edges: &[[0, 1], [1, 2], [2, 0]], faces: &[&[0, 1, 2]] };
pub(super) const QUAD: Shape = Shape { corners: 4, edges: &[[0, 1], [1, 2], [2, 3], [3, 0]], faces: &[&[0, 1, 2, 3]] };
const QUAD_WITH_TWO_CURVES: Shape = Shape { edges: &[[0, 1], [2, 3]], ..QUAD };
const PIXEL: Shape = Shape { corners: 4, edges: &[], faces: &[&[0, 1, 3, 2]] };

pub(super) const TETRAHEDRON: Shape = Shape {
    corners: 4,
    edges: &[[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]],
    faces: &[&[0, 1, 3], &[2, 3, 1], &[0, 3, 2], &[0, 2, 1]],
};
/// Its faces are the low and the high one along X, then along Y, and then along Z.
const VOXEL: Shape = Shape {
    corners: 8,
    edges: &[],
    faces: &[&[0, 4, 6, 2], &[1, 3, 7, 5], &[0, 1, 5, 4], &[2, 6, 7, 3], &[0, 2, 3, 1], &[4, 5, 7, 6]],
};
pub(super) const HEXAHEDRON: Shape = Shape {
    corners: 8,
    edges: &[[0, 1], [1, 2], [2, 3], [3, 0], [4, 5], [5, 6], [6, 7], [7, 4], [0, 4], [1, 5], [2, 6], [3, 7]],
    faces: &[&[0, 4, 7, 3], &[1, 2, 6, 5], &[0, 1, 5, 4], &[3, 7, 6, 2], &[0, 3, 2, 1], &[4, 5, 6, 7]],
};
pub(super) const WEDGE: Shape = Shape {
    corners: 6,
    edges: &[[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3], [0, 3], [1, 4], [2, 5]],
    faces: &[&[0, 2, 1], &[3, 4, 5], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5]],
};
const PYRAMID: Shape = Shape {
    corners: 5,
    edges: &[[0, 1], [1, 2], [2, 3], [3, 0], [0, 4], [1, 4], [2, 4], [3, 4]],
    faces: &[&[0, 3, 2, 1], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
};
const PENTAGONAL_PRISM: Shape = Shape {
    corners: 10,
    edges: &[],
    faces: &[
        &[0, 4, 3, 2, 1],
        &[5, 6, 7, 8, 9],
        &[0, 1, 6, 5],
        &[1, 2, 7, 6],
        &[2, 3, 8, 7],
        &[3, 4, 9, 8],
        &[4, 0, 5, 9],
    ],
};
const HEXAGONAL_PRISM: Shape = Shape {
    corners: 12,
    edges: &[],
    faces: &[
        &[0, 5, 4, 3, 2, 1],
        &[6, 7, 8, 9, 10, 11],
        &[0, 1, 7, 6],
        &[1, 2, 8, 7],
        &[2, 3, 9, 8],
        &[3, 4, 10, 9],
        &[4, 5, 11, 10],
        &[5, 0, 6, 11],
    ],
};

impl CellType {
    /// The type that has this code, if a cell of `count` points can be of it.
    #[inline]
    pub fn of(code: u8, count: usize) -> Option<Self> {
        let fixed = |shape, points, centers| (count >= points).then_some(Self::Fixed { shape, points, centers });
        let lattice =
            |shape: &'static Shape| (count >= shape.corners).then_some(Self::Lattice { shape, is_bezier: code >= 75 });
        match (code, count) {
            (POLYHEDRON, _) => Some(Self::Polyhedron),
            (0, _) | (_, 0) => Some(Self::Empty),
            (1 | 2, _) => Some(Self::Vertices),
            (3 | 4, _) => Some(Self::Polyline),
            (5 | 7 | 9, _) => Some(Self::Polygon),
            (6, _) => Some(Self::Strip),
            (8, _) => fixed(&PIXEL, 4, &[]),
            (10, _) => fixed(&TETRAHEDRON, 4, &[]),
            (11, _) => fixed(&VOXEL, 8, &[]),
            (12, _) => fixed(&HEXAHEDRON, 8, &[]),
            (13, _) => fixed(&WEDGE, 6, &[]),
            (14, _) => fixed(&PYRAMID, 5, &[]),
            (15, _) => fixed(&PENTAGONAL_PRISM, 10, &[]),
            (16, _) => fixed(&HEXAGONAL_PRISM, 12, &[]),
            (21 | 35 | 68 | 75, 2..) => Some(Self::Curve { is_bezier: code == 75 }),
            (22, _) => fixed(&TRIANGLE, 6, &[]),
            (23, _) => fixed(&QUAD, 8, &[]),
            (24, _) => fixed(&TETRAHEDRON, 10, &[]),
            (25, _) => fixed(&HEXAHEDRON, 20, &[]),
            (26, _) => fixed(&WEDGE, 15, &[]),
            (27, _) => fixed(&PYRAMID, 13, &[]),
            (28, _) => fixed(&QUAD, 9, &[8]),
            (29, _) => fixed(&HEXAHEDRON, 27, &[20, 21, 22, 23, 24, 25]),
            (30, _) => fixed(&QUAD_WITH_TWO_CURVES, 6, &[]),
            (31, _) => fixed(&WEDGE, 12, &[]),
            (32, _) => fixed(&WEDGE, 18, &[0, 0, 15, 16, 17]),
            (33, _) => fixed(&HEXAHEDRON, 24, &[20, 21, 22, 23]),
            (34, _) | (69, 7) => fixed(&TRIANGLE, 7, &[6]),
            (36, _) => Some(Self::QuadraticPolygon),
            (37, _) => fixed(&PYRAMID, 19, &[13, 14, 15, 16, 17]),
            (71, 15) => fixed(&TETRAHEDRON, 15, &[11, 12, 13, 10]),
            (73, 21) => fixed(&WEDGE, 21, &[15, 16, 17, 18, 19]),
            (69 | 76, _) => lattice(&TRIANGLE),
            (70 | 77, _) => lattice(&QUAD),
            (71 | 78, _) => lattice(&TETRAHEDRON),
            (72 | 79, _) => lattice(&HEXAHEDRON),
            (73 | 80, _) => lattice(&WEDGE),
            _ => None,
        }
    }

    /// Whether it is a quadratic, Lagrange or Bézier cell that has a shape.
    #[inline]
    pub fn is_curved(self) -> bool {
        match self {
            Self::Fixed { shape, points, .. } => points > shape.corners,
            other => matches!(other, Self::Lattice { .. }),
        }
    }

    /// Its shape, if it has one that encloses space.
    #[inline]
    pub fn solid(self) -> Option<&'static Shape> {
        match self {
            Self::Fixed { shape, .. } | Self::Lattice { shape, .. } if shape.faces.len() > 1 => Some(shape),
            _ => None,
        }
    }
}

/// Why a cell cannot be read.
pub(super) fn refusal(code: u8, count: usize) -> Cause {
    match CellType::of(code, usize::MAX) {
        Some(CellType::Polyhedron) => invalid!("it is a polyhedron without faces"),
        Some(_) => invalid!("{count} points are too few for its type, which is {code}"),
        None => invalid!("cells of type {code} are not read; apply ParaView's Extract Surface filter, and save that"),
    }
}
