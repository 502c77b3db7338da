//! Each drawn primitive into a mesh.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::{self, Index};
use rayon::prelude::*;

use super::accessors::Accessor;
use super::buffers::Buffers;
use super::deforming::{Deformer, Undeformed};
use super::draco::Decoded;
use super::hierarchy::{Hierarchy, Shape};
use super::materials::Bindings;
use super::primitives::{Drawn, accessor_of, targets};
use super::skin::{Influences, Skin};
use super::tangents;
use crate::model::{Mesh, Model};
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::{collect, resize};
use crate::read::vertices::make_finite;
use crate::srgb;

/// What one shape of one of the file's meshes became.
#[derive(Default, Clone)]
pub(super) struct Parts {
    /// Indices into [`Model::meshes`].
    pub meshes: Vec<u32>,
    pub listed_vertices: u64,
    /// The vertices, triangles and lines of those meshes.
    pub elements: u64,
}

/// A primitive in its rest pose.
struct AtRest<'a> {
    mesh: Mesh,
    /// How many vertices the file lists for it, and how many of those are left out.
    count: usize,
    dropped: usize,
    /// What it is made from, if an animation deforms it.
    deforming: Option<(Attributes<'a>, Undeformed)>,
}

/// Adds the meshes to `model`, and says which came from each of the shapes.
pub(super) fn read<'a>(
    buffers: &'a Buffers,
    primitives: &[Drawn<'a>],
    hierarchy: &Hierarchy,
    skins: &BTreeMap<usize, Skin>,
    bindings: &Bindings,
    model: &mut Model,
) -> Result<Vec<Parts>> {
    let shapes = &hierarchy.shapes;
    let read = |drawn: &Drawn<'a>| {
        let shape = &shapes[drawn.shape];
        let binding = bindings.of(drawn.primitive);
        let draco = Decoded::of(buffers, drawn.primitive, drawn.corners)?;
        let count = draco.as_ref().map_or(drawn.vertices as usize, Decoded::points);
        let mut source = Attributes { buffers, primitive: drawn.primitive, draco, count, picked: None };
        let mut mesh = geometry(&mut source, drawn.mode, &binding.uv_sets)?;
        mesh.material = binding.material;
        mesh.faceted = mesh.normals.is_empty();
        let wants_tangents = model.materials[mesh.material as usize].layers.as_ref().is_some_and(|it| it.has_tangents);
        // Skins and morph targets do not turn tangents.
        if wants_tangents && shape.skin.is_none() && drawn.primitive.targets.is_none() {
            tangents::attach(&mut mesh, &source.read(Semantic::Tangents, &[4], |tangent, _| tangent)?)?;
        }

        let has_moving_targets =
            shape.moving_targets > 0 && drawn.primitive.targets.as_ref().is_some_and(|all| !all.is_empty());
        let skin = shape.skin.filter(|_| accessor_of(drawn.primitive, &Semantic::Joints(0)).is_some());
        let deforms = has_moving_targets || skin.is_some_and(|skin| skins[&skin].deforms);
        let mut undeformed = has_moving_targets.then(|| Undeformed::of(&mesh)).transpose()?;
        morph(&mut mesh, &source, shape)?;
        if deforms && !has_moving_targets {
            undeformed = Some(Undeformed::of(&mesh)?);
        }
        if let Some(skin) = shape.skin {
            let influences = influences(&source)?;
            if !influences.is_empty() {
                skins[&skin].pose(&mut mesh, &influences)?;
            }
        }
        let dropped = make_finite(&mut mesh)?;
        Ok(AtRest { mesh, count, dropped, deforming: undeformed.map(|undeformed| (source, undeformed)) })
    };
    let meshes: Vec<Result<AtRest>> = primitives.par_iter().map(read).collect();

    let mut parts = vec![Parts::default(); shapes.len()];
    let mut all_dropped = 0;
    let mut deformer = Deformer::new(buffers, hierarchy, skins)?;
    for (drawn, mesh) in primitives.iter().zip(meshes) {
        let at = |cause: Cause| cause.at(format_args!("mesh {}", shapes[drawn.shape].mesh));
        let AtRest { mut mesh, count, dropped, deforming } = mesh.map_err(at)?;
        all_dropped += dropped;
        let joined = mesh.triangles.len() + mesh.lines.len();
        if !mesh.positions.is_empty() && (drawn.mode == Mode::Points || joined > 0) {
            if let Some((source, undeformed)) = deforming {
                deformer.attach(&mut mesh, drawn.shape, &source, undeformed, model).map_err(at)?;
            }
            let parts = &mut parts[drawn.shape];
            parts.meshes.push(model.meshes.len() as u32);
            parts.listed_vertices += (count - dropped) as u64;
            parts.elements += (mesh.positions.len() + joined) as u64;
            model.meshes.push(mesh);
        }
    }
    deformer.warn(&mut model.warnings);
    if all_dropped > 0 {
        model.warnings.push(format!("{all_dropped} points are left out: they are not finite numbers"));
    }
    Ok(parts)
}

fn geometry(source: &mut Attributes, mode: Mode, uv_sets: &[u32]) -> Result<Mesh> {
    let Attributes { buffers, primitive, count, .. } = *source;
    let is_lines = matches!(mode, Mode::Lines | Mode::LineStrip | Mode::LineLoop);
    // A last corner without a partner is no line, and a mesh of lines has no vertex to spare.
    let whole = |corners: usize| if mode == Mode::Lines { corners - corners % 2 } else { corners };
    let joined = match (&source.draco, primitive.indices) {
        (Some(draco), _) => {
            let triangles = draco.triangles()?;
            check_range(triangles.as_flattened(), count)?;
            Mesh { triangles, ..Mesh::default() }
        }
        (None, Some(indices)) => {
            let mut indices = Accessor::open(buffers, indices, &[1])?.indices()?;
            check_range(&indices, count)?;
            indices.truncate(whole(indices.len()));
            if mode == Mode::Points || is_lines || indices.len() < count {
                source.picked = Some(compact(&mut indices)?);
            }
            assemble(mode, indices.len(), |corner| indices[corner])?
        }
        (None, None) => {
            source.count = whole(count);
            assemble(mode, source.count, |corner| corner as u32)?
        }
    };
    let mut more_uvs = texture_coordinates(source, uv_sets)?;
    let uvs = if more_uvs.is_empty() { Vec::new() } else { more_uvs.remove(0) };
    Ok(Mesh {
        positions: source.read(Semantic::Positions, &[3], |position, _| position.xyz())?,
        normals: source.read(Semantic::Normals, &[3], |normal, _| normal.xyz())?,
        colors: source.read(Semantic::Colors(0), &[3, 4], |color, components| {
            srgb::encode(if components == 4 { color } else { color.with_w(1.0) })
        })?,
        uvs,
        more_uvs,
        ..joined
    })
}

/// One list for each of the file's `sets`. A set that the primitive lacks is zero, but if it lacks all there are no lists.
fn texture_coordinates(source: &Attributes, sets: &[u32]) -> Result<Vec<Vec<Vec2>>> {
    let read = |&set: &u32| source.read(Semantic::TexCoords(set), &[2], |uv, _| uv.xy());
    let mut lists = sets.iter().map(read).collect::<Result<Vec<_>>>()?;
    let count = lists.iter().map(Vec::len).max().unwrap_or(0);
    lists.iter_mut().try_for_each(|list| resize(list, count, Vec2::ZERO))?;
    lists.retain(|list| !list.is_empty());
    Ok(lists)
}

/// glTF 2.0, section 3.7.2.2.
fn morph(mesh: &mut Mesh, source: &Attributes, shape: &Shape) -> Result<()> {
    for (target, weight) in targets(source.primitive, shape) {
        for (index, vectors) in [(target.positions, &mut mesh.positions), (target.normals, &mut mesh.normals)] {
            let Some(index) = index else { continue };
            let shifts: Vec<Vec3> = source.elements(index, "morph target", &[3], false, |shift, _| shift.xyz())?;
            std::iter::zip(vectors, shifts).for_each(|(vector, shift)| *vector += weight * shift);
        }
    }
    Ok(())
}

/// The sets of bones and weights, up to the first that the primitive lacks.
pub(super) fn influences(source: &Attributes) -> Result<Vec<Influences>> {
    let mut sets = Vec::new();
    loop {
        let bones = source.read(Semantic::Joints(sets.len() as u32), &[4], |bones, _| bones.as_uvec4())?;
        let weights = source.read(Semantic::Weights(sets.len() as u32), &[4], |weights, _| weights)?;
        if bones.is_empty() || weights.is_empty() {
            return Ok(sets);
        }
        sets.push(Influences { bones, weights });
    }
}

fn check_range(indices: &[u32], count: usize) -> Result<()> {
    match indices.iter().max() {
        Some(&index) if index as usize >= count => {
            Err(invalid!("vertex index {index} is out of range: there are {count} vertices"))
        }
        _ => Ok(()),
    }
}

/// Returns the vertices in use, and renumbers `indices` to match. Some exporters let thousands of primitives share
/// one array of vertices, which must not be copied for each.
fn compact(indices: &mut [u32]) -> Result<Vec<u32>> {
    let mut used = collect(indices.iter().copied())?;
    used.sort_unstable();
    used.dedup();
    indices.iter_mut().for_each(|index| *index = used.partition_point(|other| other < index) as u32);
    Ok(used)
}

/// A mesh of nothing but the triangles or lines. glTF 2.0, section 3.7.2.1.
fn assemble(mode: Mode, corners: usize, vertex: impl Fn(usize) -> u32) -> Result<Mesh> {
    let mut mesh = Mesh::default();
    let joined = 0..corners.saturating_sub(2);
    match mode {
        Mode::Points => {}
        Mode::Lines => mesh.lines = collect((0..corners / 2).map(|i| [2 * i, 2 * i + 1].map(&vertex)))?,
        Mode::LineLoop if corners > 2 => {
            mesh.lines = collect((0..corners).map(|i| [i, (i + 1) % corners].map(&vertex)))?
        }
        Mode::LineStrip | Mode::LineLoop => mesh.lines = collect((1..corners).map(|i| [i - 1, i].map(&vertex)))?,
        Mode::Triangles => {
            mesh.triangles = collect((0..corners / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2].map(&vertex)))?
        }
        Mode::TriangleStrip => {
            mesh.triangles = collect(joined.map(|i| [i, i + 1 + i % 2, i + 2 - i % 2].map(&vertex)))?
        }
        Mode::TriangleFan => mesh.triangles = collect(joined.map(|i| [i + 1, i + 2, 0].map(&vertex)))?,
    }
    Ok(mesh)
}

pub(super) struct Attributes<'a> {
    buffers: &'a Buffers<'a>,
    pub primitive: &'a Primitive,
    draco: Option<Decoded>,
    count: usize,
    /// The vertices to keep, where that is not all of them.
    picked: Option<Vec<u32>>,
}

impl Attributes<'_> {
    pub fn has_normals(&self) -> bool {
        accessor_of(self.primitive, &Semantic::Normals).is_some()
    }

    /// Empty if the primitive lacks the attribute. `convert` is told how many components the file has.
    fn read<T>(&self, semantic: Semantic, components: &[usize], convert: impl Fn(Vec4, usize) -> T) -> Result<Vec<T>> {
        let Some(index) = accessor_of(self.primitive, &semantic) else { return Ok(Vec::new()) };
        let are_fractions = matches!(semantic, Semantic::Colors(_) | Semantic::Weights(_));
        if let Some(draco) = &self.draco {
            let normalized = self.buffers.document.accessors.item("accessor", index.value())?.normalized;
            if let Some((vectors, components)) = draco.attribute(&semantic, normalized || are_fractions)? {
                return collect(vectors.into_iter().map(|vector| convert(vector, components)));
            }
        }
        self.elements(index, &semantic.to_string(), components, are_fractions, convert)
    }

    /// One for each vertex that is kept, from an accessor that is not compressed by Draco.
    pub fn elements<T>(
        &self,
        index: Index<json::Accessor>,
        name: &str,
        components: &[usize],
        are_fractions: bool,
        convert: impl Fn(Vec4, usize) -> T,
    ) -> Result<Vec<T>> {
        let accessor = Accessor::open(self.buffers, index, components)?;
        let accessor = if are_fractions { accessor.fractions() } else { accessor };
        if accessor.count < self.count {
            return Err(invalid!("its {name} has {} elements for {} vertices", accessor.count, self.count));
        }
        let element = |vertex| convert(accessor.vector(vertex), accessor.components);
        match &self.picked {
            Some(picked) => collect(picked.iter().map(|&vertex| element(vertex as usize))),
            None => collect((0..self.count).map(element)),
        }
    }
}
