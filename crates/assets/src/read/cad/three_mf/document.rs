//! One model part of a 3MF package: its objects, their properties and what is built of them.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3};

use super::paint;
use super::properties::{Properties, Property};
use super::xml::{self, Element};
use crate::model::Mesh;
use crate::read::cad::archive::{self, Archive};
use crate::read::cad::{part_name, tree};
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, reserve};
use crate::read::text::{self, quoted};

const UNITS: [(&str, f64); 6] =
    [("micron", 1e-6), ("millimeter", 1e-3), ("centimeter", 1e-2), ("inch", 0.0254), ("foot", 0.3048), ("meter", 1.0)];
/// A mesh that starts further from the origin is stored relative to its first vertex, which keeps its precision.
const FAR: f64 = 4096.0;
const MOST_OBJECTS: usize = 1_000_000;

/// An object anywhere in the package.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ObjectId {
    /// The [`archive::key`] of its model part.
    pub member: String,
    pub number: u32,
}

/// An item of the build, or a component of an object.
pub(super) struct Reference {
    pub object: ObjectId,
    pub parent_from_object: DAffine3,
}

#[derive(Default)]
pub(super) struct Object {
    pub name: String,
    /// Only its origin and its positions are filled.
    pub vertices: Mesh,
    pub triangles: Vec<Triangle>,
    /// The beams of a lattice.
    pub beams: Vec<[u32; 2]>,
    pub components: Vec<Reference>,
    /// That of triangles without their own.
    property: Option<Property>,
}

#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub vertices: [u32; 3],
    pub property: Option<Property>,
    /// The filament that it is painted with in a slicer, from 1, or else 0.
    pub filament: u8,
}

#[derive(Default)]
pub(super) struct Document {
    /// The metres in its unit. Only a member that is no model has none.
    pub units: Option<f64>,
    pub objects: BTreeMap<u32, Object>,
    pub properties: Properties,
    pub build: Vec<Reference>,
    pub has_booleans: bool,
    /// The object whose elements are being read.
    open_object: Option<u32>,
}

impl Document {
    pub fn read(archive: &mut Archive, member: &str) -> Result<Self> {
        let mut document = Self::default();
        xml::read(archive, member, |element| document.take(element, member))?;
        if document.units.is_none() {
            return Err(archive::in_member(member)(invalid!("it is no 3MF model in UTF-8")));
        }
        Ok(document)
    }

    fn take(&mut self, element: &Element, member: &str) -> Result<()> {
        match (element.parent, element.name()) {
            (b"", b"model") => self.units = Some(units(&element.text("unit")?)?),
            (b"resources", b"object") => self.start_object(element)?,
            (b"build", b"item") => push(&mut self.build, reference(element, member)?)?,
            (b"object", b"booleanshape") => {
                self.has_booleans = true;
                push(&mut self.object()?.components, reference(element, member)?)?;
            }
            (b"components", b"component") => push(&mut self.object()?.components, reference(element, member)?)?,
            (b"resources", b"slicestack") => self.open_object = None,
            // The outlines of slices have vertices too.
            (b"vertices", b"vertex") if self.open_object.is_none() => {}
            (b"vertices", b"vertex") => self.object()?.add_vertex(element)?,
            (b"triangles", b"triangle") => self.object()?.add_triangle(element)?,
            (b"beams", b"beam") => self.object()?.add_beam(element)?,
            _ => self.properties.take(element)?,
        }
        Ok(())
    }

    fn start_object(&mut self, element: &Element) -> Result<()> {
        let id = element.index("id")?;
        let index = element.optional_index("pindex")?.unwrap_or(0);
        let property = element.optional_index("pid")?.map(|group| Property { group, indices: [index; 3] });
        let object = Object { name: part_name(&element.text("name")?), property, ..Object::default() };
        if self.objects.insert(id, object).is_some() {
            return Err(invalid!("two objects have the id {id}"));
        }
        if self.objects.len() > MOST_OBJECTS {
            return Err(invalid!("it has more than {MOST_OBJECTS} objects"));
        }
        self.open_object = Some(id);
        Ok(())
    }

    fn object(&mut self) -> Result<&mut Object> {
        let object = self.open_object.and_then(|id| self.objects.get_mut(&id));
        object.ok_or_else(|| invalid!("it has geometry outside any object"))
    }
}

impl Object {
    fn add_vertex(&mut self, element: &Element) -> Result<()> {
        let position = DVec3::from(element.numbers(["x", "y", "z"])?);
        if !tree::is_usable(position) {
            return Err(invalid!("a vertex has a position that is not a finite number below 1e18"));
        }
        let mesh = &mut self.vertices;
        if mesh.positions.is_empty() && position.abs().max_element() > FAR {
            mesh.origin = position;
        }
        limits::VERTICES.check(mesh.positions.len() as u64 + 1)?;
        push(&mut mesh.positions, (position - mesh.origin).as_vec3())
    }

    fn add_triangle(&mut self, element: &Element) -> Result<()> {
        let [v1, v2, v3, pid, p1, p2, p3, bambu_paint, prusa_paint] =
            element.values(["v1", "v2", "v3", "pid", "p1", "p2", "p3", "paint_color", "mmu_segmentation"])?;
        let mut vertices = [0; 3];
        for (vertex, value) in vertices.iter_mut().zip([v1, v2, v3]) {
            *vertex = self.vertex(xml::index(&value)?.ok_or_else(|| element.lacks("v1, v2 or v3"))?)?;
        }
        let group = xml::index(&pid)?.or(self.property.map(|property| property.group));
        let property = match (group, xml::index(&p1)?) {
            (Some(group), Some(first)) => {
                let indices = [first, xml::index(&p2)?.unwrap_or(first), xml::index(&p3)?.unwrap_or(first)];
                Some(Property { group, indices })
            }
            _ => self.property,
        };
        let filament = bambu_paint.or(prusa_paint).map_or(0, |code| paint::main_filament(&code));
        limits::TRIANGLES.check(self.triangles.len() as u64 + 1)?;
        push(&mut self.triangles, Triangle { vertices, property, filament })
    }

    fn add_beam(&mut self, element: &Element) -> Result<()> {
        let ends = [self.vertex(element.index("v1")?)?, self.vertex(element.index("v2")?)?];
        push(&mut self.beams, ends)
    }

    fn vertex(&self, index: u32) -> Result<u32> {
        let count = self.vertices.positions.len();
        if index as usize >= count {
            return Err(invalid!("it refers to vertex {index} of an object that has {count}"));
        }
        Ok(index)
    }
}

fn units(name: &str) -> Result<f64> {
    let name = if name.is_empty() { "millimeter" } else { name };
    let known = UNITS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
    known.map(|(_, metres)| *metres).ok_or_else(|| invalid!("its unit {} is unknown", quoted(name.as_bytes())))
}

fn reference(element: &Element, own_member: &str) -> Result<Reference> {
    let path = element.text("path")?;
    let member = archive::key(if path.is_empty() { own_member } else { &path });
    let numbers = element.list("transform", text::number)?;
    // The format's rows multiply a row vector, so they are our columns.
    let parent_from_object = match numbers.len() {
        0 => DAffine3::IDENTITY,
        12 => DAffine3::from_cols_slice(&numbers),
        count => return Err(invalid!("a transform has {count} numbers in place of 12")),
    };
    Ok(Reference { object: ObjectId { member, number: element.index("objectid")? }, parent_from_object })
}

pub(super) fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1)?;
    items.push(item);
    Ok(())
}
