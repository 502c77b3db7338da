//! A mesh that is ready to have its levels made, with what the whole model says of it.

use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;

use super::faces::{self, Faces, Vertices};
use super::patches::Patch;
use super::rigs::Deformed;
use super::values::Values;
use super::weld::Geometry;
use super::{lines, points};
use crate::Field;
use crate::bounds::Extent;
use crate::model::{Material, Mesh, Model};

/// Beyond each mesh's first instance, places are kept for this many elements in all. An instance counts as at least 64.
const PLACED_ELEMENTS: usize = 2_000_000;

pub(super) struct Source {
    pub primitives: Primitives,
    pub values: Values,
    /// As [`Mesh::elements`] counts them.
    pub elements: usize,
    /// Added to every position.
    pub origin: DVec3,
    pub material: u32,
    /// Whether its vertices have colours of their own.
    pub colored: bool,
    /// Index into [`Model::meshes`].
    pub mesh: u32,
    pub instance_count: usize,
    /// Where its first instances stand, `origin` included. In all but very large scenes, that is all of them.
    pub places: Vec<DAffine3>,
}

pub(super) enum Primitives {
    Faces(Box<Vertices>, Vec<Faces>),
    /// Points or lines, which are cut already.
    Marks(Geometry, Vec<Patch>),
}

/// Takes the meshes that are shown out of `model`.
pub(super) fn take(model: &mut Model, deformed: &Deformed, region_triangles: usize) -> Vec<Source> {
    let mut places = vec![Vec::new(); model.meshes.len()];
    let mut instance_counts = vec![0; model.meshes.len()];
    let mut placed_elements = 0;
    for (instance, model_from_mesh) in model.placements() {
        instance_counts[instance.mesh as usize] += 1;
        let places = &mut places[instance.mesh as usize];
        let elements = if places.is_empty() { 0 } else { model.meshes[instance.mesh as usize].elements().max(64) };
        if placed_elements + elements <= PLACED_ELEMENTS {
            placed_elements += elements;
            places.push(model_from_mesh);
        }
    }
    let meshes = std::mem::take(&mut model.meshes).into_par_iter().zip(places).enumerate();
    let shown = meshes.filter(|(_, (mesh, places))| !mesh.positions.is_empty() && !places.is_empty());
    let source = |(index, (mesh, places))| Source {
        mesh: index as u32,
        instance_count: instance_counts[index],
        ..Source::new(mesh, deformed.records_of(index), &model.materials, &model.fields, places, region_triangles)
    };
    shown.map(source).collect()
}

impl Source {
    /// `records` says where each vertex has its record in the deformation table. It is empty unless the mesh deforms.
    pub fn new(
        mut mesh: Mesh,
        records: &[u32],
        materials: &[Material],
        fields: &[Field],
        mut places: Vec<DAffine3>,
        region_triangles: usize,
    ) -> Self {
        if records.is_empty() {
            recenter(&mut mesh);
        }
        let values = Values::take(&mut mesh, fields);
        let Mesh { origin, material, .. } = mesh;
        let elements = mesh.elements();
        let is_cloud = mesh.triangles.is_empty() && mesh.lines.is_empty();
        let colored = !mesh.colors.is_empty() || is_cloud && mesh.normals.is_empty();
        let primitives = if mesh.triangles.is_empty() {
            let (geometry, patches) = if is_cloud { points::cut(mesh) } else { lines::cut(mesh) };
            Primitives::Marks(geometry, patches)
        } else {
            let (vertices, parts) =
                faces::divide(mesh, records, &materials[material as usize], !values.is_empty(), region_triangles);
            Primitives::Faces(Box::new(vertices), parts)
        };
        places.iter_mut().for_each(|place| *place *= DAffine3::from_translation(origin));
        Self { primitives, values, elements, origin, material, colored, mesh: 0, instance_count: places.len(), places }
    }
}

impl Mesh {
    /// Its triangles, the ends of its lines, or its points.
    pub(crate) fn elements(&self) -> usize {
        match (self.triangles.len(), self.lines.len()) {
            (0, 0) => self.positions.len(),
            (triangles, lines) => triangles + 2 * lines,
        }
    }
}

/// Moves the origin into a mesh that lies far from it, where single precision would make it tremble.
fn recenter(mesh: &mut Mesh) {
    let extent = Extent::around(mesh.positions.iter().copied());
    // This far out the subtraction is exact (Sterbenz's lemma).
    let far = extent.center.abs().cmpgt(Vec3::splat(256.0 * extent.half.max_element()));
    if far.any() {
        let shift = Vec3::select(far, extent.center, Vec3::ZERO);
        mesh.positions.iter_mut().for_each(|position| *position -= shift);
        mesh.origin += shift.as_dvec3();
    }
}
