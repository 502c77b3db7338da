//! STL, in text and binary, with the facet colours of VisCAM, Materialise Magics and MeshLab.

use glam::{DVec3, Vec3};

use super::Contents;
use super::error::{Cause, Result, invalid};
use super::faces::{add_named_part, place_in_parts};
use super::limits::{self, collect};
use super::polygon::Triangulator;
use super::text::{self, Words, quoted};
use super::vertices::{VertexBlock, Vertices};
use crate::model::{Material, Mesh, Model};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;
/// Of a facet without colour among facets that have one.
const UNPAINTED: [u8; 4] = [200, 200, 200, 255];
/// What MeshLab writes for the object's colour, whatever that is.
const MESHLAB_FILLER: [u8; 3] = [127; 3];

/// The solids of a text file are its named parts, unless there are more than this many.
const MAX_PARTS: usize = 10_000;

/// Where a solid of a text file begins.
struct Solid {
    name: String,
    first_vertex: usize,
}

pub(super) fn read(file: &[u8]) -> Result<Contents> {
    let mut model = Model { materials: vec![Material::default()], ..Model::default() };
    let mut solids = Vec::new();
    let whole =
        if is_text(file) { ascii(file, &mut solids, &mut model.warnings) } else { binary(file, &mut model.warnings) }?;
    let vertices = whole.positions.len();
    let mut meshes = Vec::new();
    let mut joints = Vec::new();
    if (2..=MAX_PARTS).contains(&solids.len()) {
        let ends = solids.iter().skip(1).map(|next| next.first_vertex).chain([vertices]);
        for (Solid { name, first_vertex }, end) in solids.iter().zip(ends) {
            let name = if name.is_empty() { format!("solid {}", meshes.len() + 1) } else { name.clone() };
            joints.push(Some(add_named_part(&mut model, &name, None)?));
            let positions = collect(whole.positions[*first_vertex..end].iter().copied())?;
            meshes.push(Mesh { origin: whole.origin, positions, ..Mesh::default() });
        }
    } else {
        meshes.push(whole);
    }

    // The stored normals are ignored: they are often zero or stale, and the winding says the same.
    for mesh in &mut meshes {
        let facets = 0..mesh.positions.len() as u32 / 3;
        mesh.triangles = collect(facets.map(|facet| [0, 1, 2].map(|corner| 3 * facet + corner)))?;
        mesh.faceted = true;
    }
    place_in_parts(model, meshes, &joints, vertices)
}

fn declared_facets(file: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*file.get(HEADER_BYTES - 4..)?.first_chunk()?).into())
}

/// Binary headers often start with "solid" too, so this goes by the size and the bytes that follow.
fn is_text(file: &[u8]) -> bool {
    let fits = declared_facets(file).is_some_and(|facets| file.len() as u64 == 84 + 50 * facets);
    !fits && !cyclorama_files::text(&file[..file.len().min(512)]).bytes().any(|byte| byte < b'\t')
}

fn binary(file: &[u8], warnings: &mut Vec<String>) -> Result<Mesh> {
    let declared = declared_facets(file).ok_or_else(|| Cause::Truncated("the header is incomplete".into()))?;
    let (header, body) = file.split_at(HEADER_BYTES);
    let (mut facets, remainder) = body.as_chunks::<FACET_BYTES>();
    let found = facets.len() as u64;
    if declared > found {
        return Err(Cause::Truncated(format!("its header promises {declared} triangles, and it holds {found}")));
    }
    // Exporters that write to a stream cannot go back to fill in the count.
    if declared > 0 || !remainder.is_empty() {
        facets = &facets[..declared as usize];
        warnings.extend((found > declared).then(|| format!("data after triangle {declared} is left out")));
    }
    limits::VERTICES.check(3 * facets.len() as u64)?;

    let corner = |vertex: usize| {
        let floats = facets[vertex / 3][12 * (1 + vertex % 3)..].as_chunks().0;
        Vec3::from([0, 1, 2].map(|axis| f32::from_le_bytes(floats[axis])))
    };
    Ok(Mesh {
        positions: collect((0..3 * facets.len()).map(corner))?,
        colors: colors(header, facets)?,
        ..Mesh::default()
    })
}

/// Five bits a channel. VisCAM sets the top bit of a painted facet and puts blue lowest; Magics does the opposite of
/// both, and has the object's colour in the header. MeshLab writes Magics' header and channels, but VisCAM's top bit.
fn colors(header: &[u8], facets: &[[u8; FACET_BYTES]]) -> Result<Vec<[u8; 4]>> {
    let magics = memchr::memmem::find(&header[..80], b"COLOR=").and_then(|at| header[at + 6..].first_chunk::<3>());
    let attribute = |facet: &[u8; FACET_BYTES]| u16::from_le_bytes([facet[48], facet[49]]);
    let is_meshlab = magics == Some(&MESHLAB_FILLER) && facets.iter().all(|facet| attribute(facet) >> 15 == 1);
    // To Magics a zero is a black facet, but other programs leave every attribute so.
    let has_attributes = facets.iter().any(|facet| attribute(facet) != 0);
    let has_channels = facets.iter().any(|facet| attribute(facet) & 0x7fff != 0);
    let own = |facet: &[u8; FACET_BYTES]| {
        let bits = attribute(facet);
        let [low, green, high] = [0, 5, 10].map(|shift| ((bits >> shift & 31) * 255 / 31) as u8);
        match (magics, bits >> 15) {
            (None, 1) => Some([high, green, low, 255]),
            (Some(_), 0) if has_attributes => Some([low, green, high, 255]),
            (Some(_), 1) if is_meshlab && has_channels => Some([low, green, high, 255]),
            _ => None,
        }
    };
    let object = magics.filter(|color| **color != [0; 3]).map(|&[red, green, blue]| [red, green, blue, 255]);
    if object.is_none() && !facets.iter().any(|facet| own(facet).is_some()) {
        return Ok(Vec::new());
    }
    collect((0..3 * facets.len()).map(|vertex| own(&facets[vertex / 3]).or(object).unwrap_or(UNPAINTED)))
}

fn ascii(file: &[u8], solids: &mut Vec<Solid>, warnings: &mut Vec<String>) -> Result<Mesh> {
    let decoded = cyclorama_files::text(file);
    let file = text::plain(decoded.as_bytes())?;
    let starts =
        |line: &[u8], word: &[u8]| line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if !starts(file.trim_ascii_start(), b"solid") {
        return Err(invalid!("it is not an STL file: it starts with {}", quoted(file)));
    }
    let mut vertices = Vertices::default();
    let blocks = text::blocks(file, |line| starts(line, b"endfacet"));
    let take = |(block, own_solids): (VertexBlock, Vec<Solid>)| {
        let before = vertices.mesh.positions.len();
        let own_solids = own_solids.into_iter().take((MAX_PARTS + 1).saturating_sub(solids.len()));
        solids.extend(own_solids.map(|solid| Solid { first_vertex: before + solid.first_vertex, ..solid }));
        vertices.append(&block)
    };
    text::in_order(&blocks, |block| facets(file, block), take)?;

    let last_line = file.trim_ascii_end().rsplit(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    if !starts(last_line.trim_ascii(), b"endsolid") {
        warnings.push("the last solid has no endsolid: the file may be truncated".into());
    }
    Ok(vertices.mesh)
}

/// Three vertices for each triangle of `block`, a run of whole facets within `file`, and the solids that begin there.
fn facets(file: &[u8], block: &[u8]) -> Result<(VertexBlock, Vec<Solid>)> {
    let mut solids = Vec::new();
    let (mut parsed, mut triangulator) = (VertexBlock::default(), Triangulator::default());
    // The corners so far, inside a facet.
    let (mut corners, mut is_open) = (Vec::<DVec3>::new(), false);
    let mut parse = |mut words: Words| {
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
            if is("vertex") && is_open {
                limits::CORNERS.check(corners.len() as u64 + 1)?;
                corners.push(words.vector()?);
            } else if is("facet") && !is_open {
                is_open = true;
            } else if is("normal") && is_open {
                words.nth(2);
            } else if is("endfacet") && is_open {
                if corners.len() < 3 {
                    return Err(invalid!("a facet has {} vertices", corners.len()));
                }
                for triangle in triangulator.cut(corners.iter().map(|corner| (corner - corners[0]).as_vec3()))? {
                    limits::append(&mut parsed.positions, &triangle.map(|corner| corners[corner]))?;
                }
                corners.clear();
                is_open = false;
            } else if !is_open && is("solid") && solids.len() <= MAX_PARTS {
                solids.push(Solid { name: text::name(words.0.trim_ascii()), first_vertex: parsed.positions.len() });
                break;
            } else if !is_open && (is("solid") || is("endsolid") || is("color")) {
                break;
            } else if !(is("outer") || is("loop") || is("endloop")) {
                return Err(invalid!("{} is out of place; the file may be truncated", quoted(word)));
            }
        }
        Ok(())
    };
    text::lines(block).try_for_each(|line| parse(Words(line)).map_err(|cause| text::at_line(cause, file, line)))?;
    if is_open { Err(Cause::Truncated("it ends inside a facet".into())) } else { Ok((parsed, solids)) }
}
