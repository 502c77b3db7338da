//! KHR_materials_pbrSpecularGlossiness into metallic-roughness, by the conversion that Khronos gives with it.

use std::collections::BTreeMap;

use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use crate::model::{Material, Model, Texture, Wrap};
use crate::read::error::Result;
use crate::read::limits;
use crate::srgb;

/// What a dielectric reflects head-on, in the metallic-roughness model.
const DIELECTRIC: f32 = 0.04;
/// Beside these, as many pixels are converted as twice the model's images have. Many materials may share one image.
const FREE_PIXELS: u64 = 1 << 22;

/// Linear colours, of a whole material or of one texel.
#[derive(Clone, Copy)]
struct Surface {
    /// With alpha.
    diffuse: Vec4,
    /// With the glossiness in W.
    specular: Vec4,
}

struct Converted {
    base_color: Vec4,
    metallic: f32,
    roughness: f32,
}

impl Surface {
    fn convert(self) -> Converted {
        let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
        let specular = self.specular.truncate();
        // The light that the surface scatters, as the base colour of a dielectric.
        let scattered = self.diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);

        // Both models must scatter and reflect equally much, which is a quadratic in the metalness.
        let linear = brightness(scattered) + brightness(specular) - 2.0 * DIELECTRIC;
        let constant = DIELECTRIC - brightness(specular);
        let root = ((linear * linear - 4.0 * DIELECTRIC * constant).max(0.0).sqrt() - linear) / (2.0 * DIELECTRIC);
        let metallic = if constant > -1e-6 { 0.0 } else { root.clamp(0.0, 1.0) };

        let from_diffuse = scattered / (1.0 - metallic).max(1e-6);
        let from_specular = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-6);
        let color = from_diffuse.lerp(from_specular, metallic * metallic).clamp(Vec3::ZERO, Vec3::ONE);
        Converted { base_color: color.extend(self.diffuse.w), metallic, roughness: 1.0 - self.specular.w }
    }
}

/// A material that has yet to be converted. Until then its base colour and that colour's texture are the diffuse ones,
/// and its metallic-roughness texture is the specular-glossiness one.
pub(super) struct Pending {
    /// Index into [`Model::materials`].
    pub material: usize,
    /// The specular factor, with the glossiness factor in W.
    pub specular: Vec4,
}

/// Adds the images that the converted materials need.
pub(super) fn convert(pending: &[Pending], model: &mut Model) -> Result<()> {
    let pixels = |size: UVec2| u64::from(size.x) * u64::from(size.y);
    let size = |image: &RgbaImage| UVec2::from(image.dimensions());
    let mut pixels_left = FREE_PIXELS + 2 * model.images.iter().map(|image| pixels(size(image))).sum::<u64>();
    let mut first_image_of = BTreeMap::new();
    for &Pending { material, specular } in pending {
        let material = &mut model.materials[material];
        let factors = Surface { diffuse: material.base_color.unwrap_or(Vec4::ONE), specular };
        let textures = [material.base_color_texture, material.metallic_roughness_texture];
        let is_dielectric = textures[1].is_none() && specular.truncate().max_element() <= DIELECTRIC;
        let Some(layout) = textures[0].or(textures[1]).filter(|_| !is_dielectric) else {
            set_factors(material, factors.convert());
            continue;
        };

        // The conversion is not linear, so it is done texel by texel.
        let key = format!("{textures:?} {} {}", factors.diffuse, factors.specular);
        if !first_image_of.contains_key(&key) {
            let sizes = textures.iter().flatten().map(|texture| size(&model.images[texture.image as usize]));
            let size = sizes.fold(UVec2::ONE, UVec2::max);
            if pixels(size) > pixels_left {
                model.warnings.push("specular colours are left out where too many materials share a texture".into());
                material.metallic_roughness_texture = None;
                set_factors(material, Surface { specular: Vec4::W * specular.w, ..factors }.convert());
                continue;
            }
            pixels_left -= pixels(size);
            limits::TEXTURE_BYTES
                .check(model.images.iter().map(|it| it.len() as u64).sum::<u64>() + 8 * pixels(size))?;
            limits::probe_memory(8 * pixels(size))?;
            let sources = textures.map(|texture| texture.map(|it| Source::new(it, layout, &model.images)));
            let converted = convert_texels(factors, &sources, size);
            first_image_of.insert(key.clone(), model.images.len() as u32);
            model.images.extend(converted);
        }
        set_factors(material, Converted { base_color: Vec4::ONE, metallic: 1.0, roughness: 1.0 });
        material.base_color_texture = Some(Texture { image: first_image_of[&key], ..layout });
        material.metallic_roughness_texture = Some(Texture { image: first_image_of[&key] + 1, ..layout });
    }
    Ok(())
}

fn set_factors(material: &mut Material, converted: Converted) {
    material.base_color = Some(converted.base_color);
    material.metallic = converted.metallic;
    material.roughness = converted.roughness;
}

/// A texture, as it lies over the converted images.
struct Source<'a> {
    image: &'a RgbaImage,
    wrap: [Wrap; 2],
    image_from_converted: Affine2,
}

impl<'a> Source<'a> {
    /// The converted images are sampled as `layout` is.
    fn new(texture: Texture, layout: Texture, images: &'a [RgbaImage]) -> Self {
        let relative = texture.image_from_uv * layout.image_from_uv.inverse();
        let is_apart = texture.image_from_uv != layout.image_from_uv && relative.is_finite();
        let image_from_converted = if is_apart { relative } else { Affine2::IDENTITY };
        Self { image: &images[texture.image as usize], wrap: texture.wrap, image_from_converted }
    }

    fn nearest(&self, point: Vec2) -> [u8; 4] {
        let point = self.image_from_converted.transform_point2(point);
        let texel = |axis: usize, side: u32| {
            let within = match self.wrap[axis] {
                Wrap::Repeat => point[axis].rem_euclid(1.0),
                Wrap::Mirror => 1.0 - (point[axis].rem_euclid(2.0) - 1.0).abs(),
                Wrap::Clamp => point[axis],
            };
            ((within * side as f32) as u32).min(side - 1)
        };
        self.image[(texel(0, self.image.width()), texel(1, self.image.height()))].0
    }
}

/// From the diffuse and the specular-glossiness texture to the base colour and the metallic-roughness image.
fn convert_texels(factors: Surface, sources: &[Option<Source>; 2], size: UVec2) -> [RgbaImage; 2] {
    let linear: [f32; 256] = std::array::from_fn(|byte| srgb::decode(Vec3::splat(byte as f32 / 255.0)).x);
    let decode = |[red, green, blue, alpha]: [u8; 4]| {
        Vec3::from([red, green, blue].map(|byte| linear[usize::from(byte)])).extend(f32::from(alpha) / 255.0)
    };
    let byte = |fraction: f32| (255.0 * fraction + 0.5) as u8;

    let mut colors = RgbaImage::new(size.x, size.y);
    let mut finishes = RgbaImage::new(size.x, size.y);
    let texels = colors.par_chunks_exact_mut(4).zip(finishes.par_chunks_exact_mut(4));
    texels.enumerate().for_each(|(index, (color, finish))| {
        let point = (UVec2::new(index as u32 % size.x, index as u32 / size.x).as_vec2() + 0.5) / size.as_vec2();
        let [diffuse, specular] =
            sources.each_ref().map(|it| it.as_ref().map_or(Vec4::ONE, |it| decode(it.nearest(point))));
        let texel = Surface { diffuse: factors.diffuse * diffuse, specular: factors.specular * specular }.convert();
        color.copy_from_slice(&srgb::encode(texel.base_color));
        finish.copy_from_slice(&[255, byte(texel.roughness), byte(texel.metallic), 255]);
    });
    [colors, finishes]
}
