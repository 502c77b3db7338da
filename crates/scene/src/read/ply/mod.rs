//! Stanford's polygon format, with MeshLab's additions for textures.

mod body;
mod elements;
mod header;

use glam::{Vec2, Vec4};

use self::body::{Binary, Values};
use self::elements::Faces;
use self::header::{Encoding, Header};
use super::error::{Result, invalid};
use super::faces::{Seams, place_once};
use super::files::SideFiles;
use super::text::{self, Words};
use super::{Contents, images};
use crate::model::{Material, Mesh, Model};

pub(super) fn read(file: &[u8], files: &mut SideFiles) -> Result<Contents> {
    let file = text::without_mark(file)?;
    let (header, body) = Header::parse(file)?;
    let (mut shared, mut faces) = match header.encoding {
        Encoding::Ascii => geometry::<Words>(text::plain(file)?, &header, body),
        Encoding::LittleEndian => geometry::<Binary<false>>(file, &header, body),
        Encoding::BigEndian => geometry::<Binary<true>>(file, &header, body),
    }?;

    // One material for each texture, and a last one for faces without.
    let mut model = Model::default();
    if !(shared.uvs.is_empty() && faces.uvs.is_empty()) {
        let sources = header.textures.iter().map(|name| (name.clone(), files.open_or_beside(name))).collect();
        for texture in images::load(&mut model, sources) {
            let base_color = texture.map(|_| Vec4::ONE);
            model.materials.push(Material { base_color, base_color_texture: texture, ..Material::default() });
        }
    }
    model.materials.push(Material::default());

    // MeshLab writes colours on vertices and faces alike, with a filler in those that it does not use. A texture
    // already holds the colours of a scan.
    let varies = |colors: &[[u8; 4]]| colors.iter().any(|color| *color != colors[0]);
    if !model.images.is_empty() {
        (shared.colors, faces.colors) = Default::default();
    } else if !shared.colors.is_empty() && (varies(&shared.colors) || !varies(&faces.colors)) {
        faces.colors = Vec::new();
    }

    let listed_vertices = shared.positions.len();
    let meshes = if faces.uvs.is_empty() && faces.colors.is_empty() && faces.textures.is_empty() {
        vec![Mesh { triangles: faces.triangles, ..shared }]
    } else {
        split(&shared, &faces, model.materials.len() as u32 - 1)?
    };
    place_once(model, meshes, listed_vertices)
}

fn geometry<'a, V: Values<'a>>(file: &[u8], header: &Header, body: &'a [u8]) -> Result<(Mesh, Faces)> {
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
    Ok((shared, faces))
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
        let (mut mesh, keys) = seams.split(triangles.iter().map(corners))?;
        if !faces.uvs.is_empty() {
            mesh.uvs = keys.iter().map(|&(uv, _)| uv).collect();
        }
        if !faces.colors.is_empty() {
            mesh.colors = keys.iter().map(|&(_, color)| color).collect();
        }
        Ok(Mesh { material, ..mesh })
    };
    (0..).zip(by_material).map(mesh).collect()
}
