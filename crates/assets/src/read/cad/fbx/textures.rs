//! The pictures that an FBX file holds or names.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{Affine2, Vec2};
use ufbx::{MaterialMap, Scene, WrapMode};

use crate::model::{Model, Texture, Wrap};
use crate::read::cad::part_name;
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::maps::MaskedImages;
use crate::read::{images, limits};

pub(super) struct Textures {
    /// By ufbx's number for each file.
    loaded: BTreeMap<u32, Option<Texture>>,
    pub masked: MaskedImages,
}

impl Textures {
    pub fn load<'a>(
        scene: &Scene,
        maps: impl Iterator<Item = &'a MaterialMap>,
        path: &Path,
        files: &mut SideFiles,
        model: &mut Model,
    ) -> Result<Self> {
        let indices = maps.filter_map(file_texture).map(|texture| texture.file_index);
        let used: BTreeMap<_, _> = indices.map(|index| (index, &scene.texture_files[index as usize])).collect();
        let sources = used.values().map(|file| (part_name(file_name(&file.filename)), open(file, path, files)));
        let loaded = images::load(model, sources.collect())?;
        Ok(Self { loaded: used.into_keys().zip(loaded).collect(), masked: MaskedImages::default() })
    }

    pub fn of(&self, map: &MaterialMap) -> Option<Texture> {
        let source = file_texture(map)?;
        let texture = (*self.loaded.get(&source.file_index)?)?;
        let wrap = |mode| if mode == WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat };
        // Programs apply the transform to the coordinates, whose V points up where ours points down.
        let m = &source.texture_to_uv;
        let transform = Affine2::from_cols_array(&[m.m00, m.m10, m.m01, m.m11, m.m03, m.m13].map(|own| own as f32));
        let flip = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);
        let image_from_uv = Some(flip * transform * flip).filter(|own| source.has_uv_transform && own.is_finite());
        let image_from_uv = image_from_uv.unwrap_or_default();
        Some(Texture { wrap: [source.wrap_u, source.wrap_v].map(wrap), image_from_uv, ..texture })
    }
}

/// The first picture of a texture, which may have layers or be a shader.
pub(super) fn file_texture(map: &MaterialMap) -> Option<&ufbx::Texture> {
    let texture = map.texture.as_ref().filter(|_| map.texture_enabled)?;
    texture.file_textures.iter().map(|file| &**file).find(|file| file.has_file)
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Takes a picture from the model's own file, or else from where it says, or else from the folders where people put them.
fn open(file: &ufbx::TextureFile, model: &Path, files: &mut SideFiles) -> Result<Vec<u8>> {
    if !file.content.is_empty() {
        return collect_bytes(&file.content);
    }
    let stated: &str =
        if file.relative_filename.is_empty() { &file.absolute_filename } else { &file.relative_filename };
    let found = files.open_or_beside(stated).or_else(|cause| {
        let name = file_name(stated);
        let stem = model.file_stem().unwrap_or_default().to_string_lossy();
        let others = [format!("{stem}.fbm/{name}"), format!("textures/{name}"), file.absolute_filename.to_string()];
        others.iter().filter(|other| !other.is_empty()).find_map(|other| files.open(other).ok()).ok_or(cause)
    })?;
    collect_bytes(&found)
}

fn collect_bytes(bytes: &[u8]) -> Result<Vec<u8>> {
    limits::collect(bytes.iter().copied())
}
