//! Turns faces and lines whose corners carry attributes of their own into meshes, where only vertices do.

use glam::DAffine3;

use super::Contents;
use super::cad::add_part;
use super::error::Result;
use super::limits::{self, collect, reserve};
use super::photographs;
use super::vertices::make_finite;
use crate::model::{Mesh, Model};

const NONE: u32 = u32::MAX;
/// Bounds the search at the hub of a huge fan. The copies that this leaves are welded later.
const MOST_COMPARISONS: usize = 16;

/// Copies each vertex once for every distinct `Key` that its corners have.
pub(super) struct Seams<'a, Key> {
    shared: &'a Mesh,
    /// For each shared vertex, the newest of its `copies`.
    newest: Vec<u32>,
    copies: Vec<VertexCopy<Key>>,
}

struct VertexCopy<Key> {
    vertex: u32,
    key: Key,
    older: u32,
}

impl<'a, Key: Copy + PartialEq> Seams<'a, Key> {
    pub fn new(shared: &'a Mesh) -> Self {
        Self { shared, newest: vec![NONE; shared.positions.len()], copies: Vec::new() }
    }

    /// For triangles, lines or points: a mesh of only the shared vertices that they use, themselves as indices into it,
    /// and the key of each of its vertices.
    pub fn split<const N: usize>(
        &mut self,
        primitives: impl Iterator<Item = [(u32, Key); N]>,
    ) -> Result<(Mesh, Vec<[u32; N]>, Vec<Key>)> {
        let mut mesh = Mesh { origin: self.shared.origin, ..Mesh::default() };
        let mut indices = Vec::new();
        for corners in primitives {
            reserve(&mut self.copies, N)?;
            reserve(&mut indices, 1)?;
            indices.push(corners.map(|(vertex, key)| self.copy_of(vertex, key)));
        }
        limits::VERTICES.check(self.copies.len() as u64)?;
        mesh.positions = self.gather(&self.shared.positions)?;
        mesh.normals = self.gather(&self.shared.normals)?;
        mesh.colors = self.gather(&self.shared.colors)?;
        mesh.uvs = self.gather(&self.shared.uvs)?;
        for copy in &self.copies {
            self.newest[copy.vertex as usize] = NONE;
        }
        Ok((mesh, indices, collect(self.copies.drain(..).map(|copy| copy.key))?))
    }

    fn copy_of(&mut self, vertex: u32, key: Key) -> u32 {
        let newest = &mut self.newest[vertex as usize];
        let mut candidate = *newest;
        for _ in 0..MOST_COMPARISONS {
            match self.copies.get(candidate as usize) {
                Some(copy) if copy.key == key => return candidate,
                Some(copy) => candidate = copy.older,
                None => break,
            }
        }
        let older = std::mem::replace(newest, self.copies.len() as u32);
        self.copies.push(VertexCopy { vertex, key, older });
        *newest
    }

    fn gather<T: Copy>(&self, attribute: &[T]) -> Result<Vec<T>> {
        let copies = if attribute.is_empty() { &[] } else { &self.copies[..] };
        collect(copies.iter().map(|copy| attribute[copy.vertex as usize]))
    }
}

/// Completes a model of a format without hierarchy, in which each mesh is drawn once.
pub(super) fn place_once(model: Model, meshes: Vec<Mesh>, listed_vertices: usize) -> Result<Contents> {
    place_in_parts(model, meshes, &[], listed_vertices)
}

/// Adds a part that moves nothing, and returns its joint.
pub(super) fn add_named_part(model: &mut Model, name: &str, parent: Option<u32>) -> Result<u32> {
    add_part(model, name, parent, DAffine3::IDENTITY)
}

/// Like [`place_once`], with the joints of the first meshes' parts.
pub(super) fn place_in_parts(
    mut model: Model,
    mut meshes: Vec<Mesh>,
    joints: &[Option<u32>],
    listed_vertices: usize,
) -> Result<Contents> {
    // A vertex that several meshes share is counted by each.
    let dropped = meshes.iter_mut().map(make_finite).sum::<Result<usize>>()?.min(listed_vertices);
    if dropped > 0 {
        let cause = "a coordinate is missing or is not a finite number";
        model.warnings.push(format!("{dropped} of {listed_vertices} points are left out: {cause}"));
    }
    let kept = std::iter::zip(&meshes, joints).filter(|(mesh, _)| !mesh.positions.is_empty());
    let joints = Vec::from_iter(kept.map(|(_, &joint)| joint));
    meshes.retain(|mesh| !mesh.positions.is_empty());
    let Model { meshes, mut instances, .. } = Model::from_meshes(meshes, Vec::new());
    std::iter::zip(&mut instances, joints).for_each(|(instance, joint)| instance.joint = joint);
    let mut model = Model { meshes, instances, ..model };
    photographs::confirm(&mut model);
    let listed_vertices = Some((listed_vertices - dropped) as u64);
    Ok(Contents { model, listed_vertices })
}
