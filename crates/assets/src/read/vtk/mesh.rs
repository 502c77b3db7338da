//! Makes a mesh of a dataset's triangles, lines or vertices, with only the points that they use.

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::dataset::{Array, DataSet, Role};
use super::numbers::{push, zeros};
use super::surface::{Blends, Primitives};
use crate::Location;
use crate::model::Mesh;
use crate::read::error::{Cause, Result};
use crate::read::limits::{self, collect};
use crate::read::vertices::origin_near;

/// How many points are looked at to choose a mesh's origin.
const ORIGIN_SAMPLES: usize = 1024;

pub(super) struct MeshMaker<'a> {
    pub dataset: &'a DataSet,
    pub blends: &'a Blends,
    /// The model's field for each of the dataset's arrays, if it is one.
    pub fields: &'a [Option<usize>],
}

impl MeshMaker<'_> {
    #[inline]
    fn position(&self, point: u32) -> DVec3 {
        self.blends.evaluate(point, |point| self.dataset.geometry.position(point))
    }

    /// Removes the primitives that have a corner at no finite place, and returns how many those were.
    pub fn drop_unplaced<const N: usize>(&self, primitives: &mut Primitives<N>) -> usize {
        let most = DVec3::splat(f64::from(limits::COORDINATE) / 2.0);
        let count = primitives.corners.len();
        let mut kept = 0;
        for index in 0..count {
            if primitives.corners[index].iter().all(|&point| self.position(point).abs().cmple(most).all()) {
                primitives.corners[kept] = primitives.corners[index];
                primitives.cells[kept] = primitives.cells[index];
                kept += 1;
            }
        }
        primitives.corners.truncate(kept);
        primitives.cells.truncate(kept);
        count - kept
    }

    /// The mesh has all but its triangles or lines. For those, `primitives` are changed to index its vertices.
    pub fn make<const N: usize>(&self, primitives: &mut Primitives<N>) -> Result<Mesh> {
        let colors = active_colors(self.dataset);
        let mut mesh = Mesh::default();
        let points = match colors.filter(|colors| colors.field.location == Location::Cells) {
            Some(colors) if N > 1 => split_by_color(primitives, colors, &mut mesh.colors)?,
            _ if N > 1 => renumber(primitives, self.dataset.geometry.count(Location::Points))?,
            _ => std::mem::take(&mut primitives.corners).into_flattened(),
        };
        limits::VERTICES.check(points.len() as u64)?;
        let owners = |array: &Array| if array.field.location == Location::Points { &points } else { &primitives.cells };

        let sample = points.iter().step_by(points.len() / ORIGIN_SAMPLES + 1).map(|&point| self.position(point));
        mesh.origin = origin_near(&Vec::from_iter(sample)).unwrap_or_default();
        mesh.positions = collect(points.iter().map(|&point| (self.position(point) - mesh.origin).as_vec3()))?;
        if let Some(colors) = colors.filter(|_| mesh.colors.is_empty()) {
            mesh.colors = collect(owners(colors).iter().map(|&owner| color(colors, owner)))?;
        }
        if let Some(normals) = self.dataset.with_role(Role::Normals, Location::Points, 3).filter(|_| N != 2) {
            let normal = |&point: &u32| Vec3::from([0, 1, 2].map(|axis| self.value(normals, point, axis)));
            mesh.normals = collect(points.iter().map(normal).map(|at| if at.is_finite() { at } else { Vec3::ZERO }))?;
        }
        let field_count = self.fields.iter().flatten().max().map_or(0, |last| last + 1);
        mesh.values = collect(std::iter::repeat_n(Vec::new(), field_count))?;
        for (array, &field) in self.dataset.arrays.iter().zip(self.fields) {
            let Some(field) = field else { continue };
            let mut values = Vec::new();
            limits::reserve(&mut values, owners(array).len() * array.components())?;
            for &owner in owners(array) {
                values.extend((0..array.components()).map(|component| self.value(array, owner, component)));
            }

            mesh.values[field] = values;
        }
        Ok(mesh)
    }

    /// One number of the value of a point or a cell.
    #[inline]
    fn value(&self, array: &Array, owner: u32, component: usize) -> f32 {
        let listed = |owner: u32| array.numbers.get(owner as usize * array.components() + component);
        match array.field.location {
            Location::Points => self.blends.evaluate(owner, listed) as f32,
            Location::Cells => listed(owner) as f32,
        }
    }
}

/// The active scalars, if they are colours. Those of the points come before those of the cells.
fn active_colors(dataset: &DataSet) -> Option<&Array> {
    let scalars = dataset.arrays.iter().filter(|array| array.role == Role::Scalars && array.numbers.len() > 0);
    scalars.min_by_key(|array| array.field.location == Location::Cells).filter(|array| array.is_colors())
}

fn color(colors: &Array, owner: u32) -> [u8; 4] {
    let components = colors.components();
    let mut color = [255; 4];
    color[..components].copy_from_slice(&colors.numbers.bytes[owner as usize * components..][..components]);
    color
}

/// Numbers the points that are used, in the file's order, and returns them.
fn renumber<const N: usize>(primitives: &mut Primitives<N>, point_count: usize) -> Result<Vec<u32>> {
    let corners = primitives.corners.as_flattened_mut();
    let mut vertices = zeros::<u32>(point_count)?;
    corners.iter().for_each(|&point| vertices[point as usize] = 1);
    let mut points = Vec::new();
    for (point, vertex) in vertices.iter_mut().enumerate().filter(|(_, is_used)| **is_used == 1) {
        *vertex = points.len() as u32;
        push(&mut points, point as u32)?;
    }
    corners.iter_mut().for_each(|corner| *corner = vertices[*corner as usize]);
    Ok(points)
}

/// Gives a point a vertex for each colour among its cells, and returns the point of each vertex.
fn split_by_color<const N: usize>(
    primitives: &mut Primitives<N>,
    colors: &Array,
    vertex_colors: &mut Vec<[u8; 4]>,
) -> Result<Vec<u32>> {
    let mut vertices = FxHashMap::default();
    let mut points = Vec::new();
    for (corners, &cell) in primitives.corners.iter_mut().zip(&primitives.cells) {
        let color = color(colors, cell);
        vertices.try_reserve(N).map_err(|_| Cause::Memory(32 * points.len() as u64))?;
        for corner in corners {
            let vertex = *vertices.entry((*corner, color)).or_insert(points.len() as u32);
            if vertex as usize == points.len() {
                push(&mut points, *corner)?;
                push(vertex_colors, color)?;
            }
            *corner = vertex;
        }
    }
    Ok(points)
}
