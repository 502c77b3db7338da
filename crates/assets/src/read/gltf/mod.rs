//! glTF 2.0, as text with side files and as GLB.

mod accessors;
pub(super) mod allowance;
mod animation;
mod buffers;
mod cameras;
mod channels;
mod deforming;
mod document;
mod draco;
mod glossiness;
mod hierarchy;
mod instances;
mod layers;
mod lights;
mod materials;
pub(super) mod matrix;
mod meshes;
mod meshopt;
mod primitives;
mod skin;
mod tangents;
mod variants;

use std::borrow::Cow;
use std::collections::HashMap;

use gltf::Glb;

use self::buffers::Buffers;
use self::channels::Animated;
use self::document::{Document, Mesh};
use self::hierarchy::Hierarchy;
use super::Contents;
use super::error::{Cause, Result, invalid};
use super::files::SideFiles;
use crate::model::Model;

pub(super) fn read(file: &[u8], variant: Option<&str>, files: &mut SideFiles) -> Result<Contents> {
    read_edited(file, variant, files, |_| ())
}

/// Reads what a converter wrote. Open CASCADE lists a part's mesh anew for each of its copies.
pub(super) fn read_converted(file: &[u8], files: &mut SideFiles) -> Result<Contents> {
    read_edited(file, None, files, share_equal_meshes)
}

/// Makes the nodes whose meshes have the same primitives refer to the first of those meshes.
fn share_equal_meshes(document: &mut Document) {
    let mut first_by_primitives = HashMap::new();
    let first_equal = |(index, mesh): (usize, &Mesh)| match serde_json::to_string(&mesh.primitives[..]) {
        Ok(primitives) => *first_by_primitives.entry(primitives).or_insert(index),
        Err(_) => index,
    };
    let first_equal = Vec::from_iter(document.meshes.iter().enumerate().map(first_equal));
    for mesh in document.nodes.0.iter_mut().filter_map(|node| node.mesh.as_mut()) {
        *mesh = first_equal.get(*mesh).copied().unwrap_or(*mesh);
    }
}

fn read_edited(file: &[u8], variant: Option<&str>, files: &mut SideFiles, edit: fn(&mut Document)) -> Result<Contents> {
    let glb = file.starts_with(b"glTF").then(|| unpack(file)).transpose()?;
    let json = glb.as_ref().map_or(file, |glb| &glb.json);
    // Some exporters pad to four or eight bytes with zeros in place of spaces.
    let mut document = Document::parse(cyclorama_files::text(json).trim_end_matches('\0').as_bytes())?;
    edit(&mut document);
    let mut model = Model::default();
    variants::choose(&mut document, variant, &mut model)?;
    let binary_chunk = glb.as_ref().and_then(|glb| glb.bin.as_ref()).map(Cow::as_ref);
    let buffers = Buffers::open(&document, file.len(), binary_chunk, files)?;

    let animated = Animated::of(&document);
    let hierarchy = Hierarchy::of(&document, &animated, &mut model)?;
    let primitives = primitives::drawn(&buffers, &hierarchy)?;
    let skins = skin::read(&buffers, &hierarchy, &animated, &model.joints)?;
    let bindings = materials::read(&buffers, &primitives, files, &mut model)?;
    let parts = meshes::read(&buffers, &primitives, &hierarchy, &skins, &bindings, &mut model)?;
    let listed_vertices = instances::place(&buffers, &hierarchy, &parts, &skins, &mut model)?;
    layers::fit_volumes(&mut model)?;
    lights::read(&document, &hierarchy, &mut model)?;
    animation::read(&buffers, &hierarchy, &animated, &mut model)?;
    cameras::read(&document, &hierarchy, &mut model)?;
    Ok(Contents { model, listed_vertices: Some(listed_vertices) })
}

fn unpack(file: &[u8]) -> Result<Glb<'_>> {
    let header = file.first_chunk().ok_or_else(|| Cause::Truncated("the header is incomplete".into()))?;
    let [_, version, length] = bytemuck::cast::<[u8; 12], [u32; 3]>(*header).map(u32::from_le);
    if version != 2 {
        return Err(invalid!("it is GLB version {version}, and only version 2 is read"));
    }
    let truncated = || Cause::Truncated(format!("its header promises {length} bytes, and it has {}", file.len()));
    // Cut to length first: the library takes trailing bytes for a chunk, and underflows on a length below 12.
    let whole = file.get(..length as usize).ok_or_else(truncated)?;
    Glb::from_slice(whole).map_err(|error| invalid!("its chunks are damaged: {error}"))
}
