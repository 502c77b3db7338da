//! The sections of a legacy file that give values to its points and cells.

use super::cursor::Cursor;
use crate::read::error::{Result, invalid};
use crate::read::limits;
use crate::read::text;
use crate::read::vtk::dataset::{Array, DataSet, GHOSTS, Geometry, HIDDEN_POINT, Role};
use crate::read::vtk::maxima;
use crate::read::vtk::numbers::{self, BYTE, Numbers};
use crate::{Field, Location};

#[derive(Default)]
pub(super) struct Arrays {
    arrays: Vec<Array>,
    /// What the present arrays belong to. Before the first such heading, they belong to the dataset as a whole.
    location: Option<Location>,
    /// How many values that heading announced.
    tuples: usize,
}

impl Arrays {
    /// Reads the section that starts with `keyword`.
    pub fn read(&mut self, keyword: &str, cursor: &mut Cursor) -> Result<()> {
        match keyword {
            "POINT_DATA" | "CELL_DATA" => {
                self.location = Some(if keyword == "POINT_DATA" { Location::Points } else { Location::Cells });
                self.tuples = cursor.count()?;
                Ok(())
            }
            "SCALARS" => self.read_scalars(cursor),
            "COLOR_SCALARS" => {
                let name = cursor.name()?;
                let components = cursor.count()?;
                maxima::COMPONENTS.check(components)?;
                let colors = cursor.colors(self.tuples, components)?;
                self.add(name, Role::Scalars, components, Some(colors))
            }
            "LOOKUP_TABLE" => {
                cursor.name()?;
                let entries = cursor.count()?;
                cursor.colors(entries, 4).map(drop)
            }
            "VECTORS" => self.read_attribute(cursor, Role::None, Some(3)),
            "NORMALS" => self.read_attribute(cursor, Role::Normals, Some(3)),
            "TENSORS" => self.read_attribute(cursor, Role::None, Some(9)),
            "TENSORS6" => self.read_attribute(cursor, Role::None, Some(6)),
            "TEXTURE_COORDINATES" => self.read_attribute(cursor, Role::Auxiliary, None),
            "GLOBAL_IDS" | "PEDIGREE_IDS" | "EDGE_FLAGS" => self.read_attribute(cursor, Role::Auxiliary, Some(1)),
            "FIELD" => self.read_field(cursor),
            "BLANKING" => self.read_blanking(cursor),
            _ => Err(invalid!("it is none of VTK's keywords; the count before it may be wrong")),
        }
    }

    fn read_scalars(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name()?;
        let type_name = cursor.word()?;
        let mut components = 1;
        match cursor.word_in_line() {
            Some(word) if word.eq_ignore_ascii_case(b"LOOKUP_TABLE") => _ = cursor.word_in_line(),
            Some(word) => components = numbers::count(word)?,
            None => {}
        }
        if cursor.accept("LOOKUP_TABLE") {
            cursor.word_in_line();
        }
        let numbers = cursor.array(type_name, self.tuples, components).map_err(|cause| cause.at(&name))?;
        self.add(name, Role::Scalars, components, numbers)
    }

    /// The heading gives the number of components, unless the keyword does.
    fn read_attribute(&mut self, cursor: &mut Cursor, role: Role, components: Option<usize>) -> Result<()> {
        let name = cursor.name()?;
        let components = components.map_or_else(|| cursor.count(), Ok)?;
        let type_name = cursor.word()?;
        let numbers = cursor.array(type_name, self.tuples, components).map_err(|cause| cause.at(&name))?;
        self.add(name, role, components, numbers)
    }

    fn read_field(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.name()?;
        for _ in 0..cursor.count()? {
            let name = cursor.name()?;
            let role = match &*name {
                "NULL_ARRAY" => continue,
                "HigherOrderDegrees" => Role::Degrees,
                "RationalWeights" => Role::Weights,
                _ => Role::None,
            };
            let components = cursor.count()?;
            let tuples = cursor.count()?;
            let type_name = cursor.word()?;
            let numbers = cursor.array(type_name, tuples, components).map_err(|cause| cause.at(&name))?;
            self.add(name, role, components, numbers)?;
        }
        Ok(())
    }

    /// Older structured grids give a zero to each point that is hidden.
    fn read_blanking(&mut self, cursor: &mut Cursor) -> Result<()> {
        let count = cursor.count()?;
        let visibility = cursor.typed_numbers(count, 1)?;
        let bytes = limits::collect(visibility.iter().map(|value| if value == 0.0 { HIDDEN_POINT } else { 0 }))?;
        let field = Field::new(GHOSTS, Location::Points, 1);
        self.arrays.push(Array { field, role: Role::None, numbers: Numbers { sample: BYTE, bytes } });
        maxima::FIELDS.check(self.arrays.len())
    }

    fn add(&mut self, name: String, mut role: Role, components: usize, numbers: Option<Numbers>) -> Result<()> {
        let (Some(location), Some(numbers), 1..) = (self.location, numbers, components) else { return Ok(()) };
        // Only the first scalars are active.
        if role == Role::Scalars && self.arrays.iter().any(|old| old.role == role && old.field.location == location) {
            role = Role::None;
        }
        self.arrays.push(Array { field: Field::new(name, location, components as u32), role, numbers });
        maxima::FIELDS.check(self.arrays.len())
    }

    pub fn into_dataset(mut self, geometry: Geometry) -> DataSet {
        let mut warnings = Vec::new();
        self.arrays.retain(|array| {
            let found = array.numbers.len() / array.components();
            let needed = geometry.count(array.field.location);
            if found != needed {
                let name = text::quoted(array.field.name.as_bytes());
                warnings.push(format!("the array {name} is left out: it has {found} values in place of {needed}"));
            }
            found == needed
        });
        DataSet { geometry, arrays: self.arrays, warnings }
    }
}
