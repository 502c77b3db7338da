//! The cells of polygonal data and of unstructured grids.

use std::ops::Range;

use super::cell_types::{self, CellType};
use super::dataset::Geometry;
use super::maxima;
use super::numbers::{Numbers, push};
use crate::read::error::{Result, invalid};
use crate::read::limits;

/// Lists of indices, one after another.
#[derive(Default)]
pub(super) struct Lists {
    /// Where each list ends in `items`.
    ends: Vec<usize>,
    pub items: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Cells {
    /// VTK's code for the type of each cell.
    pub types: Vec<u8>,
    /// The points of each cell.
    pub points: Lists,
    /// The corners of each face of each polyhedron.
    pub faces: Lists,
    /// The cell that has each of `faces`.
    pub face_owners: Vec<u32>,
    /// Whether Lagrange and Bézier hexahedra list their last two edges in the other order, as before VTK 9.
    pub has_old_hexahedra: bool,
}

impl Lists {
    pub fn new(ends: Vec<usize>, items: Vec<u32>) -> Result<Self> {
        if !ends.is_sorted() || ends.last().copied().unwrap_or(0) != items.len() {
            return Err(invalid!("its offsets do not rise to {}, which is the number of indices", items.len()));
        }
        Ok(Self { ends, items })
    }

    /// From `count` lists, each of which starts with its length.
    pub fn from_counted(count: usize, mut items: Vec<u32>) -> Result<Self> {
        let mut ends = Vec::new();
        let mut next = 0;
        let mut end = 0;
        for _ in 0..count {
            let length = counted(&items[next..])?.len();
            items.copy_within(next + 1..next + 1 + length, end);
            next += 1 + length;
            end += length;
            push(&mut ends, end)?;
        }
        items.truncate(end);
        Ok(Self { ends, items })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u32] {
        &self.items[self.range(index)]
    }

    pub fn get_mut(&mut self, index: usize) -> &mut [u32] {
        let range = self.range(index);
        &mut self.items[range]
    }

    #[inline]
    fn range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    fn push(&mut self, list: &[u32]) -> Result<()> {
        limits::append(&mut self.items, list)?;
        push(&mut self.ends, self.items.len())
    }
}

/// The list whose length is the first of `items`.
fn counted(items: &[u32]) -> Result<&[u32]> {
    let list = items.split_first().and_then(|(&length, rest)| rest.get(..length as usize));
    list.ok_or_else(|| invalid!("its cells need more indices than it lists"))
}

impl Cells {
    /// From vertices, lines, polygons and strips, which is the order of their values too.
    pub fn of_poly_data(groups: [Lists; 4]) -> Result<Self> {
        let mut cells = Self::default();
        for (lists, code) in groups.into_iter().zip(cell_types::POLY_DATA) {
            let count = cells.types.len() + lists.len();
            limits::resize(&mut cells.types, count, code)?;
            if cells.points.len() == 0 {
                cells.points = lists;
            } else {
                (0..lists.len()).try_for_each(|index| cells.points.push(lists.get(index)))?;
            }
        }
        Ok(cells)
    }

    pub fn add_face(&mut self, cell: usize, corners: &[u32]) -> Result<()> {
        self.faces.push(corners)?;
        push(&mut self.face_owners, cell as u32)
    }

    /// Adds a polyhedron's faces from their number, followed by each one's length and corners.
    pub fn add_face_stream(&mut self, cell: usize, stream: &[u32]) -> Result<()> {
        let Some((&count, mut rest)) = stream.split_first() else { return Ok(()) };
        for _ in 0..count {
            let corners = counted(rest)?;
            self.add_face(cell, corners)?;
            rest = &rest[1 + corners.len()..];
        }
        Ok(())
    }

    /// Checks that every cell is of a known type, and that its points exist.
    pub fn into_geometry(self, points: Numbers) -> Result<Geometry> {
        let count = points.len() / 3;
        maxima::CELLS.check(self.types.len())?;
        if self.types.len() != self.points.len() {
            return Err(invalid!("it has {} cells, but the types of {}", self.points.len(), self.types.len()));
        }
        for (cell, &code) in self.types.iter().enumerate() {
            let length = self.points.get(cell).len();
            let is_known = match CellType::of(code, length) {
                Some(CellType::Polyhedron) => self.face_owners.binary_search(&(cell as u32)).is_ok(),
                other => other.is_some(),
            };
            if !is_known {
                return Err(cell_types::refusal(code, length).at(format_args!("cell {cell}")));
            }
        }
        let last = |lists: &Lists| lists.items.iter().copied().max();
        match last(&self.points).max(last(&self.faces)) {
            Some(point) if point as usize >= count => Err(invalid!("a cell has point {point}, but there are {count}")),
            _ => Ok(Geometry::Unstructured { points, cells: Box::new(self) }),
        }
    }
}
