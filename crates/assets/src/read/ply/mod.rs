//! Stanford's polygon format, with MeshLab's additions for textures.

mod body;
mod elements;
mod header;

use glam::{Vec2, Vec4};

use self::body::{Binary, Values};
use self::elements::{Edges, Faces};
use self::header::{Encoding, Header};
use super::error::{Result, invalid};
use super::faces::{Seams, place_once};
use super::files::SideFiles;
use super::text::{self, Words};
use super::vertices::is_black;
use super::{Contents, images, lines};
use crate::model::{Material, Mesh, Model};

struct Geometry {
    /// The vertices.
    shared: Mesh,
    faces: Faces,
    edges: Edges,
}

pub(super) fn read(file: &[u8], files: &mut SideFiles) -> Result<Contents> {
    let (header, Geometry { mut shared, mut faces, mut edges }) = parse(file)?;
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
            model.materials.push(Material { base_color, base_color_texture: texture, ..Material::default() });
        }
    }
    let untextured = model.materials.len() as u32;
    model.materials.push(Material::default());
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

fn parse(file: &[u8]) -> Result<(Header, Geometry)> {
    // Of a binary file only the header is text.
    if let Some((head, body)) = header::split(file) {
        let header = Header::parse(cyclorama_files::text(head).as_bytes())?;
        match header.encoding {
            Encoding::LittleEndian => return geometry::<Binary<false>>(file, &header, body).map(|all| (header, all)),
            Encoding::BigEndian => return geometry::<Binary<true>>(file, &header, body).map(|all| (header, all)),
            Encoding::Ascii => {}
        }
    }
    let decoded = cyclorama_files::text(file);
    let header = Header::parse(decoded.as_bytes())?;
    if header.encoding != Encoding::Ascii {
        return Err(invalid!("it is a binary PLY file that was saved as text, which destroys it; export it again"));
    }
    let file = text::plain(decoded.as_bytes())?;
    let (_, body) = header::split(file).unwrap_or_default();
    geometry::<Words>(file, &header, body).map(|all| (header, all))
}

fn geometry<'a, V: Values<'a>>(file: &[u8], header: &Header, body: &'a [u8]) -> Result<Geometry> {
    header.check_counts(body)?;
    let blocks = body::split::<V>(file, body, &header.elements)?;
    let named = |name: &str| header.elements.iter().zip(&blocks).find(|(element, _)| element.name == name);

    let (element, blocks) = named("vertex").ok_or_else(|| invalid!("it holds no vertices"))?;
    let shared = elements::vertices::<V>(file, element, blocks)?;
    let mut faces = match named("face") {
        Some((element, blocks)) => elements::faces::<V>(file, element, blocks, &shared.positions)?,
        None => Faces::default(),
    };
    if let Some((element, blocks)) = named("tristrips") {
        elements::strips::<V>(file, element, blocks, shared.positions.len(), &mut faces.triangles)?;
    }
    let read_edges = |is_strict| match named("edge") {
        Some((element, blocks)) => elements::edges::<V>(file, element, blocks, shared.positions.len(), is_strict),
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
