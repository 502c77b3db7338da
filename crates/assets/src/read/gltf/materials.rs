//! The materials in use, and their textures.

use std::collections::BTreeMap;

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::json::material::AlphaMode;
use gltf::json::mesh::Primitive;
use gltf::json::texture::{Info, MagFilter, WrappingMode};
use gltf::json::validation::Checked::{self, Valid};
use gltf::json::{self, Index};
use serde::Deserialize;

use super::buffers::{Buffers, Bytes, fetch};
use super::document::{Document, Extensions, extension, valid};
use super::glossiness::{self, Pending};
use super::primitives::Drawn;
use super::{layers, tangents};
use crate::model::{Alpha, Layers, MAX_LAYER_TEXTURES, MAX_UV_SETS, Material, Model, Texture, TextureRole, Wrap};
use crate::read::error::{Result, invalid};
use crate::read::files::SideFiles;
use crate::read::{images, limits};

/// A dielectric's specular colour and a middling glossiness, in place of a texture of them that cannot be had.
const PLAIN_SPECULAR: Vec4 = Vec4::new(0.04, 0.04, 0.04, 0.5);

pub(super) struct Binding {
    /// Index into [`Model::materials`].
    pub material: u32,
    /// For each [`Texture::uv_set`] of its textures, the file's own number of that set.
    pub uv_sets: Vec<u32>,
}

/// By the file's own index of the material.
pub(super) struct Bindings(BTreeMap<Option<usize>, Binding>);

impl Bindings {
    /// `primitive` is one of those that [`read`] was given.
    pub fn of(&self, primitive: &Primitive) -> &Binding {
        &self.0[&primitive.material.map(|index| index.value())]
    }
}

pub(super) fn read(buffers: &Buffers, drawn: &[Drawn], files: &mut SideFiles, model: &mut Model) -> Result<Bindings> {
    let mut reader = Reader {
        document: buffers.document,
        images: BTreeMap::new(),
        uv_sets: Vec::new(),
        specular: None,
        warnings: Vec::new(),
    };
    let mut bindings = BTreeMap::new();
    let mut glossy = Vec::new();
    for index in drawn.iter().map(|drawn| drawn.primitive.material.map(|index| index.value())) {
        if bindings.contains_key(&index) {
            continue;
        }
        limits::MATERIALS.check(bindings.len() as u64 + 1)?;
        // glTF's default is a rough white metal, but a file without materials is better shown as a bare scan is.
        let material = index.map_or(Ok(Material::default()), |index| {
            let material = buffers.document.materials.item("material", index)?;
            reader.material(material).map_err(|cause| cause.at(format_args!("material {index}")))
        })?;
        bindings.insert(
            index,
            Binding { material: model.materials.len() as u32, uv_sets: std::mem::take(&mut reader.uv_sets) },
        );
        glossy.extend(reader.specular.take().map(|specular| Pending { material: model.materials.len(), specular }));
        model.materials.push(material);
    }
    model.warnings.append(&mut reader.warnings);

    let loaded = load_images(buffers, &reader.images, files, model)?;
    let is_lost = |texture: Option<Texture>| texture.is_some_and(|texture| loaded[&texture.image].is_none());
    for pending in glossy.iter_mut().filter(|it| is_lost(model.materials[it.material].metallic_roughness_texture)) {
        pending.specular = PLAIN_SPECULAR;
    }
    for material in &mut model.materials {
        // The factors of a missing texture would make the whole surface glow, or turn it to metal or to glass.
        if is_lost(material.emissive_texture) {
            material.emissive = Vec3::ZERO;
        }
        if is_lost(material.metallic_roughness_texture) {
            material.metallic = 0.0;
        }
        if let Some(layers) = material.layers.as_mut().filter(|it| is_lost(it.texture(TextureRole::Transmission))) {
            layers.transmission = 0.0;
            material.alpha = layers.alpha;
        }
        for slot in material.textures_mut() {
            *slot = slot.and_then(|texture| Some(Texture { image: loaded[&texture.image]?.image, ..texture }));
        }
    }
    if !glossy.is_empty() {
        glossiness::convert(&glossy, model)?;
        images::drop_unused(model);
    }
    Ok(Bindings(bindings))
}

/// A texture for each of the images, by the file's own index. Images that share their bytes are decoded once.
fn load_images(
    buffers: &Buffers,
    wanted: &BTreeMap<u32, &json::Image>,
    files: &mut SideFiles,
    model: &mut Model,
) -> Result<BTreeMap<u32, Option<Texture>>> {
    let mut sources = Vec::new();
    let mut source_of_bytes = BTreeMap::new();
    let mut source_of_image = Vec::new();
    for (&index, image) in wanted {
        let (name, bytes) = source(buffers, index, image, files);
        let next = sources.len();
        let place = bytes.as_ref().map_or(next, |it| *source_of_bytes.entry((it.as_ptr(), it.len())).or_insert(next));
        if place == next {
            sources.push((name, bytes));
        }
        source_of_image.push((index, place));
    }
    let textures = images::load(model, sources)?;
    Ok(source_of_image.into_iter().map(|(index, place)| (index, textures[place])).collect())
}

fn source<'a>(
    buffers: &'a Buffers,
    index: u32,
    image: &json::Image,
    files: &mut SideFiles,
) -> (String, Result<Bytes<'a>>) {
    let (name, bytes) = match (&image.uri, image.buffer_view) {
        (_, Some(view)) => (None, buffers.view(view.value()).map(Bytes::Borrowed)),
        (Some(uri), None) => fetch(uri, files),
        (None, None) => (None, Err(invalid!("it has no data"))),
    };
    (name.unwrap_or_else(|| format!("image {index}")), bytes)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TextureTransform {
    offset: Vec2,
    rotation: f32,
    scale: Option<Vec2>,
    tex_coord: Option<u32>,
}

/// The fields that we use of several small extensions. No two share a name.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Additions {
    diffuse_factor: Option<Vec4>,
    diffuse_texture: Option<Info>,
    specular_factor: Option<Vec3>,
    glossiness_factor: Option<f32>,
    specular_glossiness_texture: Option<Info>,
    emissive_strength: Option<f32>,
    source: Option<u32>,
}

/// Until the images are loaded, a texture holds the file's own index of its image.
struct Reader<'a> {
    document: &'a Document,
    images: BTreeMap<u32, &'a json::Image>,
    /// As [`Binding::uv_sets`], of the current material.
    uv_sets: Vec<u32>,
    /// As [`Pending::specular`], if the current material is a specular-glossiness one.
    specular: Option<Vec4>,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn material(&mut self, material: &json::Material) -> Result<Material> {
        let addition = |name| extension::<Additions>(material.extensions.as_ref().map(|all| &all.others), name);
        let pbr = &material.pbr_metallic_roughness;
        let mut read = match addition("KHR_materials_pbrSpecularGlossiness")? {
            Some(old) => self.specular_glossiness(&old)?,
            None => Material {
                base_color: Some(pbr.base_color_factor.0.into()),
                base_color_texture: self.info(&pbr.base_color_texture)?,
                metallic_roughness_texture: self.info(&pbr.metallic_roughness_texture)?,
                metallic: pbr.metallic_factor.0,
                roughness: pbr.roughness_factor.0,
                ..Material::default()
            },
        };
        if let Some(map) = &material.normal_texture {
            let extensions = map.extensions.as_ref().map(|all| &all.others);
            (read.normal_texture, read.normal_scale) = (self.texture(map.index, map.tex_coord, extensions)?, map.scale);
        }
        read.emissive_texture = self.info(&material.emissive_texture)?;
        if let Some(map) = material.occlusion_texture.as_ref().filter(|map| map.strength.0 > 0.0) {
            let extensions = map.extensions.as_ref().map(|all| &all.others);
            read.occlusion_texture = self.texture(map.index, map.tex_coord, extensions)?;
            read.occlusion_strength = map.strength.0.min(1.0);
        }
        let strength = addition("KHR_materials_emissive_strength")?.and_then(|found| found.emissive_strength);
        read.emissive = Vec3::from(material.emissive_factor.0) * strength.unwrap_or(1.0);
        read.single_sided = !material.double_sided;
        read.unlit = addition("KHR_materials_unlit")?.is_some();
        read.alpha = match valid(&material.alpha_mode, "alphaMode")? {
            AlphaMode::Opaque => Alpha::Opaque,
            AlphaMode::Mask => Alpha::Mask(material.alpha_cutoff.map_or(0.5, |cutoff| cutoff.0.clamp(0.0, 2.0))),
            AlphaMode::Blend => Alpha::Blend,
        };
        // The extensions exclude those two kinds of material.
        if !read.unlit && self.specular.is_none() {
            self.add_layers(material.extensions.as_ref().map(|all| &all.others), &mut read)?;
        }

        if !(read.emissive.is_finite() && read.normal_scale.is_finite()) {
            return Err(invalid!("its emission or normal scale is not a finite number"));
        }
        Ok(Material {
            base_color: read.base_color.map(|color| color.clamp(Vec4::ZERO, Vec4::ONE)),
            metallic: read.metallic.clamp(0.0, 1.0),
            roughness: read.roughness.clamp(0.0, 1.0),
            ..read
        })
    }

    fn add_layers(&mut self, extensions: Option<&Extensions>, material: &mut Material) -> Result<()> {
        let layers::Written { mut layers, textures } = layers::read(extensions)?;
        for (place, (role, info)) in textures.into_iter().enumerate() {
            if place >= MAX_LAYER_TEXTURES {
                let cause = format!("a material's extensions may have at most {MAX_LAYER_TEXTURES} textures");
                self.warnings.push(format!("texture {} is left out: {cause}", info.index));
            } else if let Some(texture) = self.info(&Some(info))? {
                layers.add_texture(role, texture);
            }
        }
        if layers.anisotropy > 0.0 {
            self.uv_sets.extend(self.uv_sets.is_empty().then_some(0));
            layers.has_tangents = self.uv_sets.len() <= tangents::FIRST_SET;
        }
        if layers.transmission > 0.0 {
            layers.alpha = std::mem::replace(&mut material.alpha, Alpha::Blend);
        }
        material.layers = (layers != Layers::default()).then(|| Box::new(layers));
        Ok(())
    }

    /// Gives the material as [`Pending`] describes it.
    fn specular_glossiness(&mut self, old: &Additions) -> Result<Material> {
        let base_color_texture = self.info(&old.diffuse_texture)?;
        let mut metallic_roughness_texture = self.info(&old.specular_glossiness_texture)?;
        // The two are converted together, texel by texel.
        if metallic_roughness_texture
            .take_if(|own| base_color_texture.is_some_and(|it| it.uv_set != own.uv_set))
            .is_some()
        {
            self.warnings.push("a specular texture is left out: its diffuse one has other texture coordinates".into());
        }
        let factors = old.specular_factor.unwrap_or(Vec3::ONE).extend(old.glossiness_factor.unwrap_or(1.0));
        let is_lost = old.specular_glossiness_texture.is_some() && metallic_roughness_texture.is_none();
        self.specular = Some(if is_lost { PLAIN_SPECULAR } else { factors.clamp(Vec4::ZERO, Vec4::ONE) });
        let base_color = Some(old.diffuse_factor.unwrap_or(Vec4::ONE));
        Ok(Material { base_color, base_color_texture, metallic_roughness_texture, ..Material::default() })
    }

    fn info(&mut self, info: &Option<Info>) -> Result<Option<Texture>> {
        let Some(info) = info else { return Ok(None) };
        self.texture(info.index, info.tex_coord, info.extensions.as_ref().map(|all| &all.others))
    }

    fn texture(
        &mut self,
        index: Index<json::Texture>,
        uv_set: u32,
        extensions: Option<&Extensions>,
    ) -> Result<Option<Texture>> {
        let texture = self.document.textures.item("texture", index.value())?;
        let source_in = |name: &str| -> Result<Option<u32>> {
            let additions = extension::<Additions>(texture.extensions.as_ref().map(|all| &all.others), name)?;
            Ok(additions.and_then(|additions| additions.source))
        };
        // The library marks a missing source with the highest index.
        let plain = Some(texture.source.value() as u32).filter(|&image| image != u32::MAX);
        let Some(image) = source_in("EXT_texture_webp")?.or(plain).or(source_in("KHR_texture_basisu")?) else {
            self.warnings.push(format!("texture {index} is left out: it has no image in a supported format"));
            return Ok(None);
        };
        let transform: TextureTransform = extension(extensions, "KHR_texture_transform")?.unwrap_or_default();
        let Some(uv_set) = self.place_of_set(transform.tex_coord.unwrap_or(uv_set)) else {
            let cause = format_args!("its material has {MAX_UV_SETS} other sets of texture coordinates");
            self.warnings.push(format!("texture {index} is left out: {cause}"));
            return Ok(None);
        };
        // The angle is counter-clockwise in an image whose V points down.
        let scale = transform.scale.unwrap_or(Vec2::ONE);
        let image_from_uv = Affine2::from_scale_angle_translation(scale, -transform.rotation, transform.offset);
        if !image_from_uv.is_finite() {
            return Err(invalid!("the transform of texture {index} is not made of finite numbers"));
        }

        self.images.insert(image, self.document.images.item("image", image as usize)?);
        let sampler =
            texture.sampler.map(|sampler| self.document.samplers.item("sampler", sampler.value())).transpose()?;
        Ok(Some(Texture {
            image,
            wrap: sampler.map_or([Wrap::Repeat; 2], |sampler| [sampler.wrap_s, sampler.wrap_t].map(wrap)),
            nearest: sampler.is_some_and(|sampler| sampler.mag_filter == Some(Valid(MagFilter::Nearest))),
            image_from_uv,
            uv_set,
        }))
    }

    /// Numbers the sets of texture coordinates in the order in which a material first uses them.
    fn place_of_set(&mut self, set: u32) -> Option<u8> {
        if !self.uv_sets.contains(&set) && self.uv_sets.len() < MAX_UV_SETS {
            self.uv_sets.push(set);
        }
        self.uv_sets.iter().position(|&known| known == set).map(|place| place as u8)
    }
}

fn wrap(mode: Checked<WrappingMode>) -> Wrap {
    match mode {
        Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
        Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
        _ => Wrap::Repeat,
    }
}
