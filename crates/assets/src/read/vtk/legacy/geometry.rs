//! The sections of a legacy file that give its points and cells.

use glam::{DAffine3, DMat3, DVec3};

use super::Header;
use super::cursor::Cursor;
use crate::read::Sample;
use crate::read::error::{Result, invalid};
use crate::read::vtk::cell_types::POLYHEDRON;
use crate::read::vtk::cells::{Cells, Lists};
use crate::read::vtk::dataset::{Extent, Geometry, GridPoints};
use crate::read::vtk::numbers::{DOUBLE, Numbers, several};

const INT: Sample = Sample::Signed(4);

#[derive(Default)]
pub(super) struct Sections {
    points: Option<Numbers>,
    pub extent: Option<Extent>,
    coordinates: [Option<Numbers>; 3],
    origin: DVec3,
    spacing: Option<DVec3>,
    direction: DMat3,
    /// Vertices, lines, polygons and strips.
    poly_data: [Lists; 4],
    cells: Lists,
    cell_types: Vec<u8>,
}

impl Sections {
    /// Reads the section that starts with `keyword`, and returns whether it is one of these.
    pub fn read(&mut self, keyword: &str, cursor: &mut Cursor) -> Result<bool> {
        let counted = |cursor: &mut Cursor, components| {
            let count = cursor.count()?;
            cursor.typed_numbers(count, components).map(Some)
        };
        match keyword {
            "POINTS" => self.points = counted(cursor, 3)?,
            "X_COORDINATES" => self.coordinates[0] = counted(cursor, 1)?,
            "Y_COORDINATES" => self.coordinates[1] = counted(cursor, 1)?,
            "Z_COORDINATES" => self.coordinates[2] = counted(cursor, 1)?,
            "DIMENSIONS" => {
                let [x, y, z] = several(&mut cursor.words)?;
                self.extent = Some(Extent::from_ends([0.0, x - 1.0, 0.0, y - 1.0, 0.0, z - 1.0])?);
            }
            "EXTENT" => self.extent = Some(Extent::from_ends(several(&mut cursor.words)?)?),
            "ORIGIN" => self.origin = cursor.words.vector()?,
            "SPACING" | "ASPECT_RATIO" => self.spacing = Some(cursor.words.vector()?),
            "DIRECTION" => self.direction = DMat3::from_cols_array(&several(&mut cursor.words)?).transpose(),
            "VERTICES" => self.poly_data[0] = read_lists(cursor)?,
            "LINES" => self.poly_data[1] = read_lists(cursor)?,
            "POLYGONS" => self.poly_data[2] = read_lists(cursor)?,
            "TRIANGLE_STRIPS" => self.poly_data[3] = read_lists(cursor)?,
            "CELLS" => self.cells = read_lists(cursor)?,
            "CELL_TYPES" => {
                let count = cursor.count()?;
                self.cell_types = cursor.numbers(INT, count)?.into_whole()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn into_geometry(self, header: &Header) -> Result<Geometry> {
        let dataset_type = &*header.dataset_type;
        let points = self.points.unwrap_or(Numbers::empty(DOUBLE));
        if dataset_type == "POLYDATA" {
            return Cells::of_poly_data(self.poly_data)?.into_geometry(points);
        }
        if dataset_type == "UNSTRUCTURED_GRID" {
            let mut cells =
                Cells { types: self.cell_types, has_old_hexahedra: header.version < 5.1, ..Cells::default() };
            // A polyhedron lists its faces in place of its points, and the counts among them must not pass for points.
            let mut lists = self.cells;
            for cell in 0..cells.types.len().min(lists.len()) {
                if cells.types[cell] == POLYHEDRON {
                    let first = cells.faces.items.len();
                    cells.add_face_stream(cell, lists.get(cell))?;
                    let corners = &cells.faces.items[first..];
                    let list = lists.get_mut(cell);
                    list.fill(corners.first().copied().unwrap_or(0));
                    list[..corners.len()].copy_from_slice(corners);
                }
            }
            return Cells { points: lists, ..cells }.into_geometry(points);
        }

        let extent = self.extent.ok_or_else(|| invalid!("it has no DIMENSIONS"))?;
        let sized = |numbers: Option<Numbers>, count: usize, keyword: &str| {
            let numbers = numbers.filter(|numbers| numbers.len() == count);
            numbers.ok_or_else(|| invalid!("its {keyword} are missing, or do not fit its DIMENSIONS"))
        };
        let points = match dataset_type {
            "STRUCTURED_GRID" => GridPoints::Structured(sized(Some(points), 3 * extent.count(), "POINTS")?),
            "RECTILINEAR_GRID" => {
                let [x, y, z] = self.coordinates;
                GridPoints::Rectilinear([
                    sized(x, extent.size.x, "X_COORDINATES")?,
                    sized(y, extent.size.y, "Y_COORDINATES")?,
                    sized(z, extent.size.z, "Z_COORDINATES")?,
                ])
            }
            _ => {
                let axes = self.direction * DMat3::from_diagonal(self.spacing.unwrap_or(DVec3::ONE));
                GridPoints::Image(DAffine3::from_mat3_translation(axes, self.origin))
            }
        };
        Ok(Geometry::Grid { extent, points })
    }
}

/// Since version 5, cells have an array of offsets. Before, each started with its number of points.
fn read_lists(cursor: &mut Cursor) -> Result<Lists> {
    let count = cursor.count()?;
    let items = cursor.count()?;
    if !cursor.accept("OFFSETS") {
        return Lists::from_counted(count, cursor.numbers(INT, items)?.into_whole()?);
    }
    let mut ends = cursor.typed_numbers(count, 1)?.into_whole()?;
    if !ends.is_empty() {
        ends.remove(0);
    }
    if !cursor.accept("CONNECTIVITY") {
        return Err(invalid!("its OFFSETS are not followed by CONNECTIVITY"));
    }
    Lists::new(ends, cursor.typed_numbers(items, 1)?.into_whole()?)
}
