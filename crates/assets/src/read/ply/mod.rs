//! Stanford's polygon format, with MeshLab's additions for textures.

mod body;
mod elements;
mod header;
mod values;

use std::path::Path;

use cyclorama_files::InputFile;
use glam::{Vec2, Vec4};

use self::body::Block;
use self::elements::{Edges, Faces};
use self::header::{Encoding, Header};
use self::values::{Binary, Notation, Text};
use super::error::{Result, invalid};
use super::faces::{Seams, place_once};
use super::files::SideFiles;
use super::vertices::is_black;
use super::{Contents, images, limits, lines, photographs, text};
use crate::model::{Material, Mesh, Model};

/// Nearly every header ends within this many bytes.
const USUAL_HEADER_BYTES: u64 = 1 << 16;

struct Geometry {
    /// The vertices.
    shared: Mesh,
    faces: Faces,
    edges: Edges,
}

pub(super) fn read(path: &Path, files: &mut SideFiles) -> Result<Contents> {
    let file = InputFile::open(path, limits::FILE_BYTES)?;
    let parsed = parse(&file);
    // A change explains any other error.
    file.check_unchanged()?;
    let (header, Geometry { mut shared, mut faces, mut edges }) = parsed?;
    for colors in [&mut shared.colors, &mut faces.colors, &mut edges.colors] {
        if is_black(colors) {
            *colors = Vec::new();
        }
    }

    // One material for each texture, and a last one for faces without.
    let mut model = Model::default();
    if !(shared.uvs.is_empty() && faces.uvs.is_empty()) {
        let sources = header.textures.iter().map(|name| (name.clone(), files.open_or_beside(name))).collect();
        for texture in images::load(&mut model, sources)? {
            let base_color = texture.map(|_| Vec4::ONE);
            model.materials.push(Material { base_color, base_color_texture: texture, ..photographs::bare_material() });
        }
    }
    let untextured = model.materials.len() as u32;
    model.materials.push(photographs::bare_material());
    model.warnings.extend(lines::bad_index_warning(edges.bad_indices));
    let mut loose = lines_and_points(&shared, &faces, edges)?;
    loose.iter_mut().for_each(|mesh| mesh.material = untextured);

    // MeshLab writes colours on vertices and faces alike, with a filler in those that it does not use. A texture
    // already holds the colours of a scan.
    let varies = |colors: &[[u8; 4]]| colors.iter().any(|color| *color != colors[0]);
    if !model.images.is_empty() {
        (shared.colors, faces.colors) = Default::default();
    } else if !shared.colors.is_empty() && (varies(&shared.colors) || !varies(&faces.colors)) {
        faces.colors = Vec::new();
    }

    let listed_vertices = shared.positions.len();
    let mut meshes = if faces.triangles.is_empty() && !loose.is_empty() {
        Vec::new()
    } else if faces.uvs.is_empty() && faces.colors.is_empty() && faces.textures.is_empty() {
        vec![Mesh { triangles: faces.triangles, ..shared }]
    } else {
        split(&shared, &faces, untextured)?
    };
    meshes.append(&mut loose);
    place_once(model, meshes, listed_vertices)
}

/// A binary file is read block by block, since it is as large as the mesh that it holds. Text is read whole.
fn parse(file: &InputFile) -> Result<(Header, Geometry)> {
    let mut start = file.read(0..USUAL_HEADER_BYTES)?;
    let complete = |start: Vec<u8>| if start.len() as u64 == file.bytes() { Ok(start) } else { file.read(0..u64::MAX) };
    if header::split(&start).is_none_or(|(_, body)| body.is_empty()) {
        start = complete(start)?;
    }

    // Of a binary file only the header is text.
    if let Some((head, body)) = header::split(&start) {
        let header = Header::parse(cyclorama_files::text(head).as_bytes())?;
        let body_start = (start.len() - body.len()) as u64;
        match header.encoding {
            Encoding::LittleEndian => return parse_binary::<Binary<false>>(file, header, body_start),
            Encoding::BigEndian => return parse_binary::<Binary<true>>(file, header, body_start),
            Encoding::Ascii => {}
        }
    }

    let whole = complete(start)?;
    let decoded = cyclorama_files::text(&whole);
    let header = Header::parse(decoded.as_bytes())?;
    if header.encoding != Encoding::Ascii {
        return Err(invalid!("it is a binary PLY file that was saved as text, which destroys it; export it again"));
    }
    let file = text::plain(decoded.as_bytes())?;
    let (_, body) = header::split(file).unwrap_or_default();
    header.check_counts(body.len())?;
    let geometry = geometry::<Text>(&header, &body::split_text(file, body, &header.elements)?)?;
    Ok((header, geometry))
}

fn parse_binary<N: Notation>(file: &InputFile, header: Header, body_start: u64) -> Result<(Header, Geometry)> {
    header.check_counts((file.bytes() - body_start) as usize)?;
    let geometry = geometry::<N>(&header, &body::split_binary::<N>(file, body_start, &header.elements)?)?;
    Ok((header, geometry))
}

/// `blocks` has those of each element.
fn geometry<N: Notation>(header: &Header, blocks: &[Vec<Block<'_>>]) -> Result<Geometry> {
    let named = |name: &str| header.elements.iter().zip(blocks).find(|(element, _)| element.name == name);

    let (element, blocks) = named("vertex").ok_or_else(|| invalid!("it holds no vertices"))?;
    let shared = elements::vertices::<N>(element, blocks)?;
    let mut faces = match named("face") {
        Some((element, blocks)) => elements::faces::<N>(element, blocks, &shared.positions)?,
        None => Faces::default(),
    };
    if let Some((element, blocks)) = named("tristrips") {
        elements::strips::<N>(element, blocks, shared.positions.len(), &mut faces.triangles)?;
    }
    let read_edges = |is_strict| match named("edge") {
        Some((element, blocks)) => elements::edges::<N>(element, blocks, shared.positions.len(), is_strict),
        None => Ok(Edges::default()),
    };
    let edges = read_edges(false)?;
    if edges.bad_indices > 0 && edges.lines.is_empty() && faces.triangles.is_empty() {
        // Nothing is left to draw, so the error says where the first fault is.
        read_edges(true)?;
    }
    Ok(Geometry { shared, faces, edges })
}

/// A mesh of the edges, if there are any. Without faces, the vertices that no edge uses are still a point cloud.
fn lines_and_points(shared: &Mesh, faces: &Faces, mut edges: Edges) -> Result<Vec<Mesh>> {
    if edges.colors.is_empty() {
        lines::drop_face_edges(&mut edges.lines, faces.triangles.iter())?;
    }
    if edges.lines.is_empty() {
        return Ok(Vec::new());
    }
    let ends = edges.lines.iter().enumerate().map(|(edge, ends)| ends.map(|end| (end, edges.colors.get(edge))));
    let (mut mesh, lines, colors) = Seams::new(shared).split(ends)?;
    if !edges.colors.is_empty() {
        mesh.colors = colors.into_iter().flatten().copied().collect();
    }
    let mut meshes = vec![Mesh { lines, ..mesh }];
    if faces.triangles.is_empty() {
        let unused = lines::unused(shared.positions.len(), edges.lines.iter());
        meshes.push(lines::points_mesh(&mut Seams::new(shared), unused)?);
    }
    Ok(meshes)
}

/// A mesh for each material, with the attributes of faces moved to vertices.
fn split(shared: &Mesh, faces: &Faces, last_material: u32) -> Result<Vec<Mesh>> {
    let mut by_material = vec![Vec::new(); last_material as usize + 1];
    for triangle in 0..faces.triangles.len() {
        let material = faces.textures.get(triangle).map_or(0, |&texture| texture.min(last_material));
        by_material[material as usize].push(triangle as u32);
    }
    let corners = |&triangle: &u32| {
        let triangle = triangle as usize;
        let uvs = faces.uvs.get(triangle).unwrap_or(&[Vec2::ZERO; 3]);
        let color = faces.colors.get(triangle).copied().unwrap_or([255; 4]);
        [0, 1, 2].map(|corner| (faces.triangles[triangle][corner], (uvs[corner], color)))
    };
    let mut seams = Seams::new(shared);
    let mesh = |(material, triangles): (u32, Vec<u32>)| {
        let (mut mesh, triangles, keys) = seams.split(triangles.iter().map(corners))?;
        if !faces.uvs.is_empty() {
            mesh.uvs = keys.iter().map(|&(uv, _)| uv).collect();
        }
        if !faces.colors.is_empty() {
            mesh.colors = keys.iter().map(|&(_, color)| color).collect();
        }
        Ok(Mesh { triangles, material, ..mesh })
    };
    (0..).zip(by_material).map(mesh).collect()
}
