//! The items of a 3MF build, and their components, into a tree of parts.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DAffine3;

use super::Package;
use super::document::{ObjectId, Reference};
use super::meshes::{self, Palette};
use super::slicer::{Settings, SlicerObject};
use crate::model::Model;
use crate::read::cad::tree;
use crate::read::error::{Result, invalid};
use crate::read::gltf::allowance::Allowance;
use crate::read::limits;

const MOST_DEPTH: usize = 100;
/// About what one part takes while it is read and prepared.
const BYTES_PER_PART: u64 = 1024;

/// Parts share meshes if they have the same triangles and the same filament.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape<'a> {
    object: &'a ObjectId,
    first_triangle: usize,
    end_triangle: usize,
    filament: u8,
}

struct Builder<'a> {
    package: &'a Package,
    allowance: Allowance,
    model: &'a mut Model,
    meshes: BTreeMap<Shape<'a>, Vec<u32>>,
    /// The vertices and triangles that were visited to make `meshes`.
    converted_elements: u64,
    listed_vertices: u64,
}

/// Adds the parts to `model`, and returns how many vertices the file lists for them.
pub(super) fn place(package: &Package, allowance: Allowance, model: &mut Model) -> Result<u64> {
    let items = &package.parts[&package.main].document.build;
    if items.is_empty() {
        model.warnings.push("its build has no items, so its objects are left out".into());
    }
    // A few objects that each hold the next twice make more parts than there is memory for, so they are counted first.
    let parts = count_parts(package, items, 0, &mut BTreeMap::new())?;
    limits::INSTANCES.check(parts)?;
    allowance.check_instances(parts)?;
    limits::probe_memory(BYTES_PER_PART * parts).map_err(|cause| cause.at(format_args!("{parts} parts")))?;

    let mut builder =
        Builder { package, allowance, model, meshes: BTreeMap::new(), converted_elements: 0, listed_vertices: 0 };
    for item in items {
        builder.add(item, None, None, 0)?;
    }
    Ok(builder.listed_vertices)
}

fn count_parts<'a>(
    package: &'a Package,
    references: &'a [Reference],
    depth: usize,
    counts: &mut BTreeMap<(&'a ObjectId, usize), u64>,
) -> Result<u64> {
    let mut total = 0_u64;
    for Reference { object, .. } in references {
        if depth == MOST_DEPTH {
            return Err(invalid!("object {} contains itself, or is nested {MOST_DEPTH} deep", object.number));
        }
        if !counts.contains_key(&(object, depth)) {
            let volumes = slicer_object(package, object).map_or(0, |own| own.volumes.len() as u64);
            let below = count_parts(package, &package.object(object)?.components, depth + 1, counts)?;
            counts.insert((object, depth), below.saturating_add(1 + volumes));
        }
        total = total.saturating_add(counts[&(object, depth)]);
    }
    Ok(total)
}

fn slicer_object<'a>(package: &'a Package, id: &ObjectId) -> Option<&'a SlicerObject> {
    package.project.objects.get(&id.number).filter(|_| id.member == package.main)
}

impl<'a> Builder<'a> {
    /// `settings` are those that the parent has for this component, and `filament` is the parent's.
    fn add(
        &mut self,
        reference: &'a Reference,
        parent: Option<u32>,
        settings: Option<&'a Settings>,
        filament: u8,
    ) -> Result<()> {
        let id = &reference.object;
        let object = self.package.object(id)?;
        let sliced = slicer_object(self.package, id);
        let settings = settings.or(sliced.map(|sliced| &sliced.settings));
        if settings.is_some_and(|settings| settings.is_modifier) {
            return Ok(());
        }
        let filament = settings.map_or(filament, |settings| settings.filament_or(filament));
        let name = settings.map(|settings| &settings.name).filter(|name| !name.is_empty()).unwrap_or(&object.name);
        let name = if name.is_empty() { &format!("object {}", id.number) } else { name };
        let joint = tree::add_part(self.model, name, parent, reference.parent_from_object)?;
        self.listed_vertices += object.vertices.positions.len() as u64;

        let volumes = sliced.map_or(&[][..], |sliced| &sliced.volumes);
        if volumes.is_empty() {
            self.draw(id, 0..object.triangles.len(), filament, joint)?;
        }
        for volume in volumes.iter().filter(|volume| !volume.settings.is_modifier) {
            let joint = match volumes.len() {
                1 => joint,
                _ => tree::add_part(self.model, &volume.settings.name, Some(joint), DAffine3::IDENTITY)?,
            };
            self.draw(id, volume.triangles.clone(), volume.settings.filament_or(filament), joint)?;
        }
        for (index, component) in object.components.iter().enumerate() {
            self.add(component, Some(joint), sliced.and_then(|sliced| sliced.components.get(index)), filament)?;
        }
        Ok(())
    }

    fn draw(&mut self, id: &'a ObjectId, range: Range<usize>, filament: u8, joint: u32) -> Result<()> {
        let shape = Shape { object: id, first_triangle: range.start, end_triangle: range.end, filament };
        if let Some(meshes) = self.meshes.get(&shape) {
            return tree::add_instances(self.model, meshes, Some(joint), DAffine3::IDENTITY, self.allowance);
        }
        let object = self.package.object(id)?;
        let missing = || invalid!("a slicer's volume has triangles that object {} lacks", id.number);
        let triangles = object.triangles.get(range).ok_or_else(missing)?;
        self.converted_elements += (object.vertices.positions.len() + triangles.len() + object.beams.len()) as u64;
        self.allowance.check_geometry(self.converted_elements)?;

        let part = &self.package.parts[&id.member];
        let project = &self.package.project;
        let palette = Palette { properties: &part.document.properties, textures: &part.textures, project, filament };
        let mut meshes = meshes::add(object, triangles, &palette, self.model)?;
        if !object.beams.is_empty() {
            meshes.push(meshes::add_beams(object, self.model)?);
        }
        let meshes = self.meshes.entry(shape).or_insert(meshes);
        tree::add_instances(self.model, meshes, Some(joint), DAffine3::IDENTITY, self.allowance)
    }
}
