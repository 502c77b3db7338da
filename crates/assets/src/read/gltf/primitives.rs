//! The primitives that the scene draws, and whether together they ask for too much. Nothing is decoded here.

use std::collections::BTreeSet;

use gltf::json::mesh::{Mode, MorphTarget, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Index};

use super::accessors::declared_count;
use super::buffers::Buffers;
use super::document::{Document, valid};
use super::draco;
use super::hierarchy::{Hierarchy, Shape};
use crate::read::error::Result;
use crate::read::limits;

/// What preparing any primitive costs, in vertices.
const PRIMITIVE_COST: u64 = 32;
/// So many values of morph targets, skins or sparse accessors cost as much as one vertex.
const VALUES_PER_VERTEX: u64 = 16;
/// Draco may take much less than a bit for a triangle of a regular grid, so its data counts this many times less.
const DRACO_DISCOUNT: u64 = 16;

/// A primitive of the scene, in one of the shapes that its mesh takes.
pub(super) struct Drawn<'a> {
    /// Index into [`Hierarchy::shapes`].
    pub shape: usize,
    pub primitive: &'a Primitive,
    pub mode: Mode,
    pub vertices: u64,
    pub corners: u64,
}

pub(super) fn accessor_of(primitive: &Primitive, semantic: &Semantic) -> Option<Index<json::Accessor>> {
    primitive.attributes.get(&Valid(semantic.clone())).copied()
}

/// The morph targets that have a weight in this shape.
pub(super) fn targets<'a>(primitive: &'a Primitive, shape: &'a Shape) -> impl Iterator<Item = (&'a MorphTarget, f32)> {
    std::iter::zip(primitive.targets.iter().flatten(), shape.weights.iter().copied())
        .filter(|&(_, weight)| weight != 0.0)
}

impl Drawn<'_> {
    fn used_vertices(&self) -> u64 {
        self.vertices.min(self.corners)
    }

    fn triangles(&self) -> u64 {
        match self.mode {
            Mode::Triangles => self.corners / 3,
            Mode::TriangleStrip | Mode::TriangleFan => self.corners,
            _ => 0,
        }
    }

    fn lines(&self) -> u64 {
        match self.mode {
            Mode::Lines => self.corners / 2,
            Mode::LineStrip | Mode::LineLoop => self.corners,
            _ => 0,
        }
    }

    /// In a mesh of the model.
    fn vertex_bytes(&self) -> u64 {
        let sizes =
            [(Semantic::Positions, 12), (Semantic::Normals, 12), (Semantic::TexCoords(0), 8), (Semantic::Colors(0), 4)];
        sizes.iter().filter_map(|(semantic, size)| accessor_of(self.primitive, semantic).and(Some(size))).sum()
    }

    /// Of reading and preparing it, in vertices. Its counts are known to be within the limits.
    fn cost(&self, document: &Document, shape: &Shape) -> u64 {
        let moving = self.primitive.targets.iter().flatten().take(shape.moving_targets as usize);
        let targets = targets(self.primitive, shape).map(|(target, _)| target).chain(moving);
        let targets = targets.flat_map(|target| [target.positions, target.normals]);
        let accessors =
            self.primitive.attributes.values().copied().chain(self.primitive.indices).chain(targets.flatten());
        // A sparse accessor is copied whole, however little of it is used.
        let values = accessors.filter_map(|index| document.accessors.get(index.value())).map(|accessor| {
            let copied = accessor.sparse.as_ref().map_or(0, |sparse| sparse.count.0.saturating_add(accessor.count.0));
            copied.saturating_add(self.used_vertices())
        });
        let elements = if self.mode == Mode::Points { self.corners } else { self.used_vertices() };
        let listed_targets = self.primitive.targets.as_ref().map_or(0, Vec::len) as u64;
        let values = values.fold(listed_targets, u64::saturating_add);
        (values / VALUES_PER_VERTEX + self.triangles() + self.lines()).saturating_add(elements)
    }
}

pub(super) fn drawn<'a>(buffers: &Buffers<'a>, hierarchy: &Hierarchy) -> Result<Vec<Drawn<'a>>> {
    let document = buffers.document;
    let mut drawn = Vec::new();
    let mut cost = 0_u64;
    let mut draco_views = BTreeSet::new();
    for (index, shape) in hierarchy.shapes.iter().enumerate() {
        for primitive in document.meshes[shape.mesh].primitives.iter() {
            cost = cost.saturating_add(PRIMITIVE_COST);
            buffers.allowance.check_geometry(cost)?;
            let Some(positions) = accessor_of(primitive, &Semantic::Positions) else { continue };
            let mode = valid(&primitive.mode, "mode").map_err(|cause| cause.at(format_args!("mesh {}", shape.mesh)))?;
            let vertices = declared_count(document, positions)?;
            let corners = declared_count(document, primitive.indices.unwrap_or(positions))?;
            let next = Drawn { shape: index, primitive, mode, vertices, corners };
            limits::VERTICES.check(vertices)?;
            limits::TRIANGLES.check(next.triangles())?;
            limits::LINES.check(next.lines())?;

            let is_new_draco = draco::buffer_view(primitive)?.is_some_and(|view| draco_views.insert(view));
            cost = cost.saturating_add(next.cost(document, shape) / if is_new_draco { DRACO_DISCOUNT } else { 1 });
            buffers.allowance.check_geometry(cost)?;
            limits::reserve(&mut drawn, 1)?;
            drawn.push(next);
        }
    }

    let total = |count: &dyn Fn(&Drawn) -> u64| drawn.iter().map(count).sum();
    let triangles = total(&|drawn| drawn.triangles());
    let lines = total(&|drawn| drawn.lines());
    limits::VERTICES.check(total(&|drawn| drawn.used_vertices()))?;
    limits::TRIANGLES.check(triangles)?;
    limits::LINES.check(lines)?;
    limits::probe_memory(total(&|drawn| drawn.used_vertices() * drawn.vertex_bytes()) + 12 * triangles + 8 * lines)?;
    Ok(drawn)
}
