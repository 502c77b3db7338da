//! One piece of a dataset in an XML file.

use super::decoder::{self, Decoder};
use super::{Element, scene_from_extent};
use crate::read::VolumeOptions;
use crate::read::error::{Result, invalid};
use crate::read::text::Words;
use crate::read::vtk::cell_types::POLYHEDRON;
use crate::read::vtk::cells::{Cells, Lists};
use crate::read::vtk::dataset::{Array, DataSet, Geometry, GridPoints, Role};
use crate::read::vtk::numbers::{self, DOUBLE, Numbers};
use crate::read::vtk::{image, maxima};
use crate::{Field, Location};

/// The attributes that name the active arrays. An array has the first role for which it is named.
const ROLES: [(&str, Role); 8] = [
    ("Normals", Role::Normals),
    ("HigherOrderDegrees", Role::Degrees),
    ("RationalWeights", Role::Weights),
    ("Scalars", Role::Scalars),
    ("TCoords", Role::Auxiliary),
    ("Tangents", Role::Auxiliary),
    ("GlobalIds", Role::Auxiliary),
    ("PedigreeIds", Role::Auxiliary),
];

pub(super) struct PieceReader<'a> {
    pub decoder: Decoder<'a>,
    /// The element that holds the pieces, whose name is the type of the dataset.
    pub body: &'a Element<'a>,
    /// Where a file has several steps, each array says which of them it belongs to.
    pub step: usize,
    pub volume: Option<&'a VolumeOptions>,
    pub has_old_hexahedra: bool,
}

impl<'a> PieceReader<'a> {
    pub fn read(&mut self, piece: &'a Element<'a>) -> Result<DataSet> {
        let geometry = self.geometry(piece)?;
        let mut arrays = Vec::new();
        let mut elements = Vec::new();
        for (section, location) in [("PointData", Location::Points), ("CellData", Location::Cells)] {
            let Some(parent) = piece.children(section).next() else { continue };
            for element in self.arrays(piece, section) {
                let Some(sample) = decoder::sample(element)? else { continue };
                let components = element.count("NumberOfComponents")?.unwrap_or(1).max(1);
                maxima::COMPONENTS.check(components)?;
                maxima::FIELDS.check(arrays.len() + 1)?;
                let name = element.attribute("Name");
                let role = ROLES.iter().find(|(key, _)| name.is_some() && parent.attribute(key) == name);
                let name = name.map_or_else(|| format!("array {}", arrays.len()), str::to_owned);
                arrays.push(Array {
                    field: Field::new(name, location, components as u32),
                    role: role.map_or(Role::None, |&(_, role)| role),
                    numbers: Numbers::empty(sample),
                });
                elements.push(element);
            }
        }

        let only = self.volume.and_then(|given| image::choose(&arrays, given).ok());
        for (index, (array, element)) in arrays.iter_mut().zip(elements).enumerate() {
            if only.is_none_or(|channel| channel.field == index) || array.is_ghosts() {
                let count = geometry.count(array.field.location).saturating_mul(array.components());
                array.numbers = self.decoder.numbers(element, count)?;
            }
        }
        Ok(DataSet { geometry, arrays, warnings: Vec::new() })
    }

    /// The arrays of the present step in one section of a piece.
    fn arrays(&self, piece: &'a Element<'a>, section: &str) -> Vec<&'a Element<'a>> {
        let is_present = |steps: &str| Words(steps.as_bytes()).any(|word| numbers::count(word).ok() == Some(self.step));
        let all = piece.children(section).take(1).flat_map(|section| &section.children);
        all.filter(|array| array.name.ends_with("Array") && array.attribute("TimeStep").is_none_or(is_present))
            .collect()
    }

    fn find(&self, piece: &'a Element<'a>, section: &str, name: &str) -> Option<&'a Element<'a>> {
        self.arrays(piece, section).into_iter().find(|array| array.attribute("Name") == Some(name))
    }

    /// The first `count` numbers of an array that must be there, unless none are needed.
    fn numbers(&mut self, array: Option<&Element>, count: usize, what: &str) -> Result<Numbers> {
        match array {
            _ if count == 0 => Ok(Numbers::empty(DOUBLE)),
            Some(array) => self.decoder.numbers(array, count),
            None => Err(invalid!("it has no array of {what}")),
        }
    }

    fn whole<T: TryFrom<i64>>(
        &mut self,
        piece: &'a Element<'a>,
        section: &str,
        name: &str,
        count: usize,
    ) -> Result<Vec<T>> {
        let numbers = self.numbers(self.find(piece, section, name), count, name)?;
        numbers.into_whole().map_err(|cause| cause.at(format_args!("array {name}")))
    }

    fn points(&mut self, piece: &'a Element<'a>, count: usize) -> Result<Numbers> {
        let array = self.arrays(piece, "Points").first().copied();
        if let Some(array) = array.filter(|_| count > 0)
            && array.count("NumberOfComponents")? != Some(3)
        {
            return Err(invalid!("its points do not have three components"));
        }
        self.numbers(array, count.saturating_mul(3), "points")
    }

    fn geometry(&mut self, piece: &'a Element<'a>) -> Result<Geometry> {
        let count = |what: &str| piece.count(&format!("NumberOf{what}")).map(Option::unwrap_or_default);
        if let "PolyData" | "UnstructuredGrid" = &*self.body.name {
            let points = self.points(piece, count("Points")?)?;
            let cells = if self.body.name == "PolyData" {
                let mut lists = |section| self.lists(piece, section, ["offsets", "connectivity"], count(section)?);
                Cells::of_poly_data([lists("Verts")?, lists("Lines")?, lists("Polys")?, lists("Strips")?])?
            } else {
                self.cells(piece, count("Cells")?)?
            };
            return cells.into_geometry(points);
        }

        let extent = piece.extent("Extent")?.or(self.body.extent("WholeExtent")?);
        let extent = extent.ok_or_else(|| invalid!("a piece has no Extent"))?;
        let points = match &*self.body.name {
            "StructuredGrid" => GridPoints::Structured(self.points(piece, extent.count())?),
            "RectilinearGrid" => {
                let arrays = self.arrays(piece, "Coordinates");
                let size = extent.size * usize::from(extent.count() > 0);
                let mut axis = |axis: usize| self.numbers(arrays.get(axis).copied(), size[axis], "coordinates");
                GridPoints::Rectilinear([axis(0)?, axis(1)?, axis(2)?])
            }
            _ => GridPoints::Image(scene_from_extent(self.body)?),
        };
        Ok(Geometry::Grid { extent, points })
    }

    /// `names` are those of the array of the lists' ends, and of the array of their items.
    fn lists(&mut self, piece: &'a Element<'a>, section: &str, names: [&str; 2], count: usize) -> Result<Lists> {
        maxima::CELLS.check(count)?;
        let ends: Vec<usize> = self.whole(piece, section, names[0], count)?;
        let items = self.whole(piece, section, names[1], ends.last().copied().unwrap_or(0))?;
        Lists::new(ends, items)
    }

    fn cells(&mut self, piece: &'a Element<'a>, count: usize) -> Result<Cells> {
        let mut cells = Cells {
            points: self.lists(piece, "Cells", ["offsets", "connectivity"], count)?,
            types: self.whole(piece, "Cells", "types", count)?,
            has_old_hexahedra: self.has_old_hexahedra,
            ..Cells::default()
        };
        if cells.types.contains(&POLYHEDRON) {
            match self.find(piece, "Cells", "polyhedron_offsets") {
                Some(_) => self.read_shared_faces(piece, &mut cells)?,
                None => self.read_face_streams(piece, &mut cells)?,
            }
        }
        Ok(cells)
    }

    /// Since VTK 9.4, faces are listed on their own, and each polyhedron names its own among them.
    fn read_shared_faces(&mut self, piece: &'a Element<'a>, cells: &mut Cells) -> Result<()> {
        let owned = self.lists(piece, "Cells", ["polyhedron_offsets", "polyhedron_to_faces"], cells.types.len())?;
        let count = owned.items.iter().max().map_or(0, |&last| last as usize + 1);
        let faces = self.lists(piece, "Cells", ["face_offsets", "face_connectivity"], count)?;
        for cell in 0..owned.len() {
            for &face in owned.get(cell) {
                cells.add_face(cell, faces.get(face as usize))?;
                if cells.faces.items.len() > 4 * faces.items.len() {
                    return Err(invalid!("its faces belong to more than two polyhedra each"));
                }
            }
        }
        Ok(())
    }

    /// Each polyhedron has the end of its part of one array, and other cells have -1.
    fn read_face_streams(&mut self, piece: &'a Element<'a>, cells: &mut Cells) -> Result<()> {
        let ends: Vec<i64> = self.whole(piece, "Cells", "faceoffsets", cells.types.len())?;
        let streams = self.whole(piece, "Cells", "faces", ends.iter().fold(0, |last, &end| end.max(last)) as usize)?;
        let mut start = 0;
        for (cell, end) in ends.into_iter().enumerate() {
            if end > start {
                cells.add_face_stream(cell, &streams[start as usize..end as usize])?;
                start = end;
            }
        }
        Ok(())
    }
}
