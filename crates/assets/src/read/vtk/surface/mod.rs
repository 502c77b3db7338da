//! Reduces a dataset to the triangles, lines and vertices that can be seen of it.

mod bezier;
mod lattice;
mod outer;
mod tessellate;

pub(super) use self::bezier::Blends;
use self::tessellate::Tessellator;
use super::cell_types::{self, CellType};
use super::cells::Cells;
use super::dataset::{DUPLICATE, DataSet, Geometry, HIDDEN_CELL, HIDDEN_POINT, REFINED_CELL};
use super::numbers::push;
use crate::Location;
use crate::read::error::Result;
use crate::read::limits;

#[derive(Default)]
pub(super) struct Surface {
    pub triangles: Primitives<3>,
    pub lines: Primitives<2>,
    pub vertices: Primitives<1>,
    pub blends: Blends,
}

/// Triangles, line segments or vertices, as points of the dataset.
#[derive(Default)]
pub(super) struct Primitives<const N: usize> {
    pub corners: Vec<[u32; N]>,
    /// The cell that each was made from.
    pub cells: Vec<u32>,
}

impl<const N: usize> Primitives<N> {
    #[inline]
    fn add(&mut self, corners: [u32; N], cell: u32) -> Result<()> {
        push(&mut self.corners, corners)?;
        push(&mut self.cells, cell)
    }
}

/// The surface of each piece of one dataset, without the faces at which two pieces meet.
pub(super) fn of_pieces(pieces: &[DataSet]) -> Result<Vec<Surface>> {
    let views = pieces.iter().map(CellView::new).collect::<Result<Vec<_>>>()?;
    let mut faces = views.iter().map(outer::faces).collect::<Result<Vec<_>>>()?;
    if views.len() > 1 {
        outer::drop_faces_between_pieces(&views, &mut faces)?;
    }
    views.iter().zip(faces).map(|(view, faces)| Tessellator::run(view, &faces)).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Shown,
    /// Another piece shows it, so it covers the faces of its neighbours.
    Duplicate,
    /// It leaves a hole.
    Hidden,
}

/// One face of a solid cell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Face {
    cell: u32,
    /// Its place among the faces of the cell's shape, or among those of all polyhedra.
    number: u32,
}

/// The cells of any type of dataset.
struct CellView<'a> {
    dataset: &'a DataSet,
    count: usize,
    /// This is empty if all cells are shown.
    visibility: Vec<Visibility>,
}

impl<'a> CellView<'a> {
    fn new(dataset: &'a DataSet) -> Result<Self> {
        limits::VERTICES.check(dataset.geometry.count(Location::Points) as u64)?;
        let view = Self { dataset, count: dataset.geometry.count(Location::Cells), visibility: Vec::new() };
        let of_cells = dataset.ghosts(Location::Cells);
        let of_points = dataset.ghosts(Location::Points);
        if of_cells.is_none() && of_points.is_none() {
            return Ok(view);
        }
        let is_hidden =
            |&point: &u32| of_points.is_some_and(|ghosts| ghosts.ghost_bits(point as usize) & HIDDEN_POINT != 0);
        let visibility = limits::collect((0..view.count).map(|cell| {
            let bits = of_cells.map_or(0, |ghosts| ghosts.ghost_bits(cell));
            let has_hidden_point = of_points.is_some() && view.cell(cell as u32, &mut [0; 8]).1.iter().any(is_hidden);
            if bits & (HIDDEN_CELL | REFINED_CELL) != 0 || has_hidden_point {
                Visibility::Hidden
            } else if bits & DUPLICATE != 0 {
                Visibility::Duplicate
            } else {
                Visibility::Shown
            }
        }))?;
        Ok(Self { visibility, ..view })
    }

    #[inline]
    fn visibility(&self, cell: u32) -> Visibility {
        self.visibility.get(cell as usize).copied().unwrap_or(Visibility::Shown)
    }

    /// The cells that the file lists, unless it is a grid.
    fn listed(&self) -> Option<&'a Cells> {
        match &self.dataset.geometry {
            Geometry::Unstructured { cells, .. } => Some(cells),
            Geometry::Grid { .. } => None,
        }
    }

    /// The type and the points of a cell. Those of a grid's cell are written to `room`.
    #[inline]
    fn cell<'b>(&'b self, cell: u32, room: &'b mut [u32; 8]) -> (CellType, &'b [u32]) {
        let cell = cell as usize;
        let (code, points) = match &self.dataset.geometry {
            Geometry::Unstructured { cells, .. } => (cells.types[cell], cells.points.get(cell)),
            Geometry::Grid { extent, .. } => {
                let strides = extent.strides();
                room[0] = extent.of(Location::Cells).place(cell).dot(strides) as u32;
                // Each axis that the grid spans doubles the corners.
                let mut count = 1_usize;
                for axis in (0..3).filter(|&axis| extent.size[axis] > 1) {
                    for corner in 0..count {
                        room[count + corner] = room[corner] + strides[axis] as u32;
                    }
                    count *= 2;
                }
                (cell_types::OF_GRID[count.ilog2() as usize], &room[..count])
            }
        };
        (CellType::of(code, points.len()).unwrap_or(CellType::Empty), points)
    }

    /// Replaces `corners` with those of a face, in their order around it.
    #[inline]
    fn corners(&self, face: Face, corners: &mut Vec<u32>) {
        let mut room = [0; 8];
        let (cell_type, points) = self.cell(face.cell, &mut room);
        corners.clear();
        if let Some(shape) = cell_type.solid() {
            corners.extend(shape.faces[face.number as usize].iter().map(|&corner| points[usize::from(corner)]));
        } else if let Some(cells) = self.listed() {
            corners.extend_from_slice(cells.faces.get(face.number as usize));
        }
    }
}
