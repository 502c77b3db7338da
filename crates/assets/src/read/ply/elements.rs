//! The elements of a PLY file that mean something to us: vertices, faces, triangle strips and edges.

use glam::{DVec3, Vec2, Vec3};

use super::body::Block;
use super::header::{Element, Scalar};
use super::values::{Notation, Values};
use crate::model::Mesh;
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, append, reserve};
use crate::read::polygon::Triangulator;
use crate::read::text;
use crate::read::vertices::{ColorRange, VertexBlock, Vertices};

/// The properties that make up a vector, if all are there. Each component may go by several names.
fn vector<const N: usize>(element: &Element, names: [&[&str]; N]) -> Option<[usize; N]> {
    names.iter().map(|names| element.scalar(names)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn color(element: &Element) -> Option<[usize; 3]> {
    vector(element, [&["red", "r", "diffuse_red"], &["green", "g", "diffuse_green"], &["blue", "b", "diffuse_blue"]])
}

fn color_range(element: &Element) -> ColorRange {
    match color(element).map(|[red, ..]| element.properties[red].scalar) {
        Some(Scalar::F32 | Scalar::F64) => ColorRange::default(),
        _ => ColorRange::BYTE,
    }
}

pub(super) fn vertices<N: Notation>(element: &Element, blocks: &[Block<'_>]) -> Result<Mesh> {
    let position = vector(element, [&["x"], &["y"], &["z"]]);
    let position = position.ok_or_else(|| invalid!("its vertices lack one of the properties x, y and z"))?;
    let normal = vector(element, [&["nx", "normal_x"], &["ny", "normal_y"], &["nz", "normal_z"]]);
    let uv = vector(element, [&["s", "u", "texture_u", "texture_s"], &["t", "v", "texture_v", "texture_t"]]);
    let color = color(element);

    limits::VERTICES.check(element.count as u64)?;
    let mut vertices = Vertices::default();
    vertices.color_range = color_range(element);
    reserve(&mut vertices.mesh.positions, element.count)?;
    reserve(&mut vertices.mesh.normals, normal.map_or(0, |_| element.count))?;
    reserve(&mut vertices.mesh.colors, color.map_or(0, |_| element.count))?;
    reserve(&mut vertices.mesh.uvs, uv.map_or(0, |_| element.count))?;

    let parse = |block: &Block<'_>| {
        let mut parsed = VertexBlock { positions: Vec::with_capacity(block.records.len()), ..VertexBlock::default() };
        let mut row = vec![0.0; element.properties.len()];
        block.each(element, |values: &mut Values<'_, N>| {
            for (property, value) in element.properties.iter().zip(&mut row) {
                match property.length {
                    None => *value = values.number(property.scalar)?,
                    Some(_) => values.skip_property(property)?,
                }
            }
            let vector = |[x, y, z]: [usize; 3]| DVec3::new(row[x], row[y], row[z]);
            parsed.positions.push(vector(position));
            parsed.normals.extend(normal.map(|normal| vector(normal).as_vec3()));
            parsed.colors.extend(color.map(|color| vector(color).as_vec3()));
            parsed.uvs.extend(uv.map(|[u, v]| Vec2::new(row[u] as f32, 1.0 - row[v] as f32)));
            Ok(())
        })?;
        Ok(parsed)
    };
    text::in_order(blocks, parse, |parsed| vertices.append(&parsed))?;
    Ok(vertices.mesh)
}

/// Triangles. Each of the other arrays has one item for each, or is empty.
#[derive(Default)]
pub(super) struct Faces<Color = [u8; 4]> {
    pub triangles: Vec<[u32; 3]>,
    pub uvs: Vec<[Vec2; 3]>,
    pub colors: Vec<Color>,
    /// Indices into the header's textures.
    pub textures: Vec<u32>,
}

fn index_list(element: &Element) -> Result<usize> {
    let list = element.list(&["vertex_indices", "vertex_index"]);
    list.ok_or_else(|| invalid!("its {} element lacks the list vertex_indices", element.name))
}

#[inline]
fn vertex_index(index: i64, vertices: usize) -> Result<u32> {
    if (index as u64) < vertices as u64 {
        Ok(index as u32)
    } else {
        Err(invalid!("vertex index {index} is out of range: there are {vertices} vertices"))
    }
}

pub(super) fn faces<N: Notation>(element: &Element, blocks: &[Block<'_>], positions: &[Vec3]) -> Result<Faces> {
    let (index_list, uv_list) = (index_list(element)?, element.list(&["texcoord"]));
    let (color, texture) = (color(element), element.scalar(&["texnumber"]));

    let parse = |block: &Block<'_>| {
        let mut parsed = Faces::<Vec3> { triangles: Vec::with_capacity(block.records.len()), ..Faces::default() };
        let mut triangulator = Triangulator::default();
        let (mut corners, mut uvs, mut row) = (Vec::new(), Vec::new(), vec![0.0; element.properties.len()]);
        block.each(element, |values: &mut Values<'_, N>| {
            corners.clear();
            uvs.clear();
            for (place, property) in element.properties.iter().enumerate() {
                if place == index_list {
                    for _ in 0..values.length(property)? {
                        limits::CORNERS.check(corners.len() as u64 + 1)?;
                        corners.push(vertex_index(values.integer(property.scalar)?, positions.len())?);
                    }
                } else if Some(place) == uv_list {
                    for _ in 0..values.length(property)? {
                        limits::CORNERS.check(uvs.len() as u64 / 2 + 1)?;
                        uvs.push(values.number(property.scalar)? as f32);
                    }
                } else if property.length.is_none() {
                    row[place] = values.number(property.scalar)?;
                } else {
                    values.skip_property(property)?;
                }
            }
            // MeshLab gives a face without texture an empty list.
            let uv = |corner: usize| uvs.as_chunks().0.get(corner).map_or(Vec2::ZERO, |&[u, v]| Vec2::new(u, 1.0 - v));
            for &[a, b, c] in triangulator.cut(corners.iter().map(|&corner| positions[corner as usize]))? {
                parsed.triangles.push([corners[a], corners[b], corners[c]]);
                if uv_list.is_some() {
                    parsed.uvs.push([uv(a), uv(b), uv(c)]);
                }
                if let Some([red, green, blue]) = color {
                    parsed.colors.push(DVec3::new(row[red], row[green], row[blue]).as_vec3());
                }
                if let Some(texture) = texture {
                    parsed.textures.push(row[texture] as i64 as u32);
                }
            }
            Ok(())
        })?;
        Ok(parsed)
    };

    limits::TRIANGLES.check(element.count as u64)?;
    let (mut faces, mut color_range) = (Faces::default(), color_range(element));
    reserve(&mut faces.triangles, element.count)?;
    text::in_order(blocks, parse, |parsed| {
        append(&mut faces.triangles, &parsed.triangles)?;
        append(&mut faces.uvs, &parsed.uvs)?;
        append(&mut faces.textures, &parsed.textures)?;
        color_range.append(&mut faces.colors, &parsed.colors)?;
        limits::TRIANGLES.check(faces.triangles.len() as u64)
    })?;
    faces.triangles.shrink_to_fit();
    Ok(faces)
}

/// Line segments, with either a colour for each or none.
#[derive(Default)]
pub(super) struct Edges<Color = [u8; 4]> {
    pub lines: Vec<[u32; 2]>,
    pub colors: Vec<Color>,
    /// How many name no vertex. The segments that end at them are left out.
    pub bad_indices: usize,
}

/// An edge names its two ends, or lists the vertices of a polyline. An element that does neither gives no lines.
/// If `is_strict`, an index that names no vertex is an error.
pub(super) fn edges<N: Notation>(
    element: &Element,
    blocks: &[Block<'_>],
    vertices: usize,
    is_strict: bool,
) -> Result<Edges> {
    let ends = vector(element, [&["vertex1", "v1", "source"], &["vertex2", "v2", "target"]]);
    let index_list = index_list(element).ok().filter(|_| ends.is_none());
    let color = color(element);
    let vertex = |index: i64| match vertex_index(index, vertices) {
        Err(cause) if is_strict => Err(cause),
        outcome => Ok(outcome.ok()),
    };

    let parse = |block: &Block<'_>| {
        let mut parsed = Edges::<Vec3>::default();
        let mut path = Vec::new();
        let mut row = vec![0.0; element.properties.len()];
        block.each(element, |values: &mut Values<'_, N>| {
            path.clear();
            for (place, property) in element.properties.iter().enumerate() {
                if Some(place) == index_list {
                    for _ in 0..values.length(property)? {
                        append(&mut path, &[vertex(values.integer(property.scalar)?)?])?;
                    }
                } else if property.length.is_none() {
                    row[place] = values.number(property.scalar)?;
                } else {
                    values.skip_property(property)?;
                }
            }
            for place in ends.into_iter().flatten() {
                path.push(vertex(text::whole(row[place])?)?);
            }
            parsed.bad_indices += path.iter().filter(|end| end.is_none()).count();
            for pair in path.windows(2) {
                let [Some(start), Some(end)] = *pair else { continue };
                append(&mut parsed.lines, &[[start, end]])?;
                if let Some(channels) = color {
                    append(&mut parsed.colors, &[Vec3::from(channels.map(|place| row[place] as f32))])?;
                }
            }
            Ok(())
        })?;
        Ok(parsed)
    };

    let mut edges = Edges::default();
    let mut color_range = color_range(element);
    text::in_order(blocks, parse, |parsed| {
        append(&mut edges.lines, &parsed.lines)?;
        edges.bad_indices += parsed.bad_indices;
        color_range.append(&mut edges.colors, &parsed.colors)?;
        limits::LINES.check(edges.lines.len() as u64)
    })?;
    Ok(edges)
}

/// Appends the triangles of strips, in which -1 starts a new one. One record usually holds the whole model.
pub(super) fn strips<N: Notation>(
    element: &Element,
    blocks: &[Block<'_>],
    vertices: usize,
    triangles: &mut Vec<[u32; 3]>,
) -> Result<()> {
    let index_list = index_list(element)?;
    let mut parse = |values: &mut Values<'_, N>| {
        for (place, property) in element.properties.iter().enumerate() {
            if place != index_list {
                values.skip_property(property)?;
                continue;
            }
            let (mut a, mut b, mut length) = (0, 0, 0_usize);
            for _ in 0..values.length(property)? {
                let index = values.integer(property.scalar)?;
                if index == -1 || index == i64::from(u32::MAX) {
                    length = 0;
                    continue;
                }
                let c = vertex_index(index, vertices)?;
                if length >= 2 {
                    append(triangles, &[if length % 2 == 0 { [a, b, c] } else { [b, a, c] }])?;
                }
                (a, b, length) = (b, c, length + 1);
            }
        }
        limits::TRIANGLES.check(triangles.len() as u64)
    };
    blocks.iter().try_for_each(|block| block.each(element, &mut parse).map(drop))
}
