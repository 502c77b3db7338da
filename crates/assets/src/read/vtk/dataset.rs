//! A dataset as either kind of file describes it: points, cells, and arrays of values for both.

use glam::{DAffine3, DVec3, I64Vec3, USizeVec3};

use super::cells::Cells;
use super::maxima;
use super::numbers::{BYTE, Numbers};
use crate::read::error::{Result, invalid};
use crate::read::text;
use crate::{Field, Location};

pub(super) const GHOSTS: &str = "vtkGhostType";
/// What VTK had in place of [`GHOSTS`] before version 6.3. Any level above zero marks a duplicate.
pub(super) const GHOST_LEVELS: &str = "vtkGhostLevels";
/// The bit of [`GHOSTS`] for a point or a cell that another piece owns.
pub(super) const DUPLICATE: u8 = 1;
pub(super) const HIDDEN_POINT: u8 = 2;
pub(super) const REFINED_CELL: u8 = 8;
pub(super) const HIDDEN_CELL: u8 = 32;

const BOOKKEEPING: [&str; 6] =
    [GHOSTS, GHOST_LEVELS, "vtkOriginalPointIds", "vtkOriginalCellIds", "vtkValidPointMask", "vtkInsidedness"];

pub(super) struct DataSet {
    pub geometry: Geometry,
    /// Each has a value for every point or for every cell.
    pub arrays: Vec<Array>,
    pub warnings: Vec<String>,
}

pub(super) enum Geometry {
    /// Polygonal data or an unstructured grid, with three numbers for each point.
    Unstructured {
        points: Numbers,
        cells: Box<Cells>,
    },
    Grid {
        extent: Extent,
        points: GridPoints,
    },
}

pub(super) enum GridPoints {
    /// Three numbers for each point.
    Structured(Numbers),
    /// The coordinates along each axis.
    Rectilinear([Numbers; 3]),
    /// The transform takes a place in the extent's own numbering to its position.
    Image(DAffine3),
}

/// A box of a grid's points or cells, of which X runs fastest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Extent {
    pub first: I64Vec3,
    pub size: USizeVec3,
}

pub(super) struct Array {
    pub field: Field,
    pub role: Role,
    /// These are empty if the reader was told that they are not needed.
    pub numbers: Numbers,
}

/// What a file says that an array is for, which VTK calls an active attribute.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    None,
    Scalars,
    Normals,
    /// Texture coordinates, tangents or ids, which nobody expects to see as colours.
    Auxiliary,
    /// Of each Lagrange or Bézier cell, along its three axes.
    Degrees,
    /// Of the control points of rational Bézier cells.
    Weights,
}

impl Extent {
    /// From the first and the last point along each axis in turn.
    pub fn from_ends(ends: [f64; 6]) -> Result<Self> {
        let end = |at: usize| {
            i32::try_from(text::whole(ends[at])?).map_err(|_| invalid!("{} is too large for a grid", ends[at]))
        };
        let first = I64Vec3::new(end(0)?.into(), end(2)?.into(), end(4)?.into());
        let last = I64Vec3::new(end(1)?.into(), end(3)?.into(), end(5)?.into());
        Self::new(first, (last - first + 1).max(I64Vec3::ZERO).as_usizevec3())
    }

    pub fn new(first: I64Vec3, size: USizeVec3) -> Result<Self> {
        maxima::GRID_POINTS.check(size.max(USizeVec3::ONE).to_array().into_iter().fold(1, usize::saturating_mul))?;
        Ok(Self { first, size })
    }

    /// The box of these points themselves, or that of the cells between them. A flat grid has one layer of cells.
    pub fn of(self, location: Location) -> Self {
        match location {
            Location::Points => self,
            Location::Cells => Self { size: self.size.map(|side| if side > 1 { side - 1 } else { side }), ..self },
        }
    }

    pub fn count(self) -> usize {
        self.size.element_product()
    }

    /// Whether these points span all three axes.
    pub fn is_solid(self) -> bool {
        self.size.min_element() > 1
    }

    /// How far the index moves with one step along each axis.
    pub fn strides(self) -> USizeVec3 {
        USizeVec3::new(1, self.size.x, self.size.x * self.size.y)
    }

    /// The place of an index, counted from the box's own corner.
    pub fn place(self, index: usize) -> USizeVec3 {
        let row = index / self.size.x;
        USizeVec3::new(index % self.size.x, row % self.size.y, row / self.size.y)
    }
}

impl Geometry {
    pub fn count(&self, location: Location) -> usize {
        match (self, location) {
            (Self::Unstructured { points, .. }, Location::Points) => points.len() / 3,
            (Self::Unstructured { cells, .. }, Location::Cells) => cells.types.len(),
            (Self::Grid { extent, .. }, _) => extent.of(location).count(),
        }
    }

    #[inline]
    pub fn position(&self, point: u32) -> DVec3 {
        let point = point as usize;
        match self {
            Self::Unstructured { points, .. } | Self::Grid { points: GridPoints::Structured(points), .. } => {
                DVec3::from([0, 1, 2].map(|axis| points.get(3 * point + axis)))
            }
            Self::Grid { extent, points: GridPoints::Rectilinear(axes) } => {
                let place = extent.place(point);
                DVec3::from([0, 1, 2].map(|axis| axes[axis].get(place[axis])))
            }
            Self::Grid { extent, points: GridPoints::Image(scene_from_extent) } => {
                scene_from_extent.transform_point3(extent.first.as_dvec3() + extent.place(point).as_dvec3())
            }
        }
    }
}

impl Array {
    pub fn components(&self) -> usize {
        self.field.components as usize
    }

    /// Whether VTK keeps it for itself, so that it is no field.
    pub fn is_bookkeeping(&self) -> bool {
        is_bookkeeping(&self.field.name) || matches!(self.role, Role::Degrees | Role::Weights)
    }

    pub fn is_ghosts(&self) -> bool {
        [GHOSTS, GHOST_LEVELS].contains(&&*self.field.name) && self.components() == 1
    }

    /// The bits of [`GHOSTS`] for one point or cell, if this array [holds them](Self::is_ghosts).
    pub fn ghost_bits(&self, index: usize) -> u8 {
        let value = self.numbers.get(index) as u8;
        if self.field.name == GHOSTS { value } else { u8::from(value > 0) * DUPLICATE }
    }

    pub fn is_colors(&self) -> bool {
        self.role == Role::Scalars && self.numbers.sample == BYTE && matches!(self.components(), 3 | 4)
    }

    /// Where it stands among the candidates for the default field, of which the least is taken.
    pub fn default_rank(&self) -> Option<u8> {
        let is_of_cells = u8::from(self.field.location == Location::Cells);
        let is_derived = ["Normals", "TCoords", "Texture Coordinates"].contains(&&*self.field.name);
        match self.role {
            _ if self.is_bookkeeping() || is_derived => None,
            Role::Scalars => Some(is_of_cells),
            Role::None if self.components() <= 3 => Some(2 + is_of_cells),
            _ => None,
        }
    }
}

pub(super) fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name)
}

impl DataSet {
    pub fn with_role(&self, role: Role, location: Location, components: usize) -> Option<&Array> {
        let fits = |array: &&Array| array.field.location == location && array.components() == components;
        self.arrays.iter().filter(fits).find(|array| array.role == role)
    }

    pub fn ghosts(&self, location: Location) -> Option<&Array> {
        self.arrays.iter().find(|array| array.field.location == location && array.is_ghosts())
    }
}
