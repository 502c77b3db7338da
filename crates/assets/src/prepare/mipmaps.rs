//! Images with their mipmaps, averaged in linear light.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use glam::{UVec2, Vec3, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use crate::format::BlobWriter;
use crate::model::{Alpha, Material, TextureRole};
use crate::srgb;
use crate::texels::{self, Encoding, Image};

const THUMBNAIL_SIDE: u32 = 64;
/// An image with no more texels than this keeps them as they are. It costs little, and may be a palette.
const MAX_EXACT_TEXELS: u32 = 256 * 256;

static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| srgb::decode(Vec3::splat(code as f32 / 255.0)).x));

/// What an image's numbers mean, which decides how they are averaged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    Data,
    Color,
    /// Colour whose transparent texels must not tint their neighbours.
    Cutout,
}

/// Writes each image once for each way in which it is used, and points the materials at the result. Also returns a
/// small level of each.
pub(super) fn write(
    sources: Vec<RgbaImage>,
    are_exact: bool,
    materials: &mut [Material],
    writer: &mut BlobWriter<impl Write>,
) -> io::Result<(Vec<Image>, Vec<RgbaImage>)> {
    let mut thumbnails = Vec::new();
    let (mut images, mut written) = (Vec::new(), std::collections::HashMap::new());
    for material in materials {
        let base_color = if material.color_alpha() == Alpha::Opaque { Content::Color } else { Content::Cutout };
        let contents = [base_color, Content::Data, Content::Data, Content::Data, Content::Color];
        let roles = material.layers.as_ref().map(|layers| layers.texture_roles).unwrap_or_default();
        let of_layers =
            roles.map(|role| if role.is_some_and(TextureRole::is_srgb) { Content::Color } else { Content::Data });
        for (texture, content) in material.textures_mut().zip(contents.into_iter().chain(of_layers)) {
            let Some(texture) = texture else { continue };
            let source = &sources[texture.image as usize];
            let size = UVec2::from(source.dimensions());
            let is_exact = are_exact || texture.nearest || size.element_product() <= MAX_EXACT_TEXELS;
            let is_compressed = !is_exact && texels::fills_blocks(size);
            let encoding = if is_compressed { Encoding::Bc7 } else { Encoding::Rgba8 };
            texture.image = *written.entry((texture.image, content, is_compressed)).or_insert(images.len() as u32);
            if texture.image as usize == images.len() {
                let mut levels = Vec::new();
                let mut level = Some(Cow::Borrowed(source));
                while let Some(texels) = level {
                    levels.push(if is_compressed {
                        writer.push(&texels::compress(&texels))?
                    } else {
                        writer.push(&texels)?
                    });
                    if thumbnails.len() == images.len() && texels.width().max(texels.height()) <= THUMBNAIL_SIDE {
                        thumbnails.push(RgbaImage::clone(&texels));
                    }
                    level = halve(&texels, content).map(Cow::Owned);
                }
                images.push(Image { size: size.into(), srgb: content != Content::Data, encoding, levels });
            }
        }
    }
    Ok((images, thumbnails))
}

/// The next level, unless this is the last. A box filter, three texels wide where an odd size leaves one over.
fn halve(image: &RgbaImage, content: Content) -> Option<RgbaImage> {
    if image.width() <= 1 && image.height() <= 1 {
        return None;
    }
    let linear = &*LINEAR_FROM_SRGB;
    let decode = |[r, g, b, a]: [u8; 4]| match content {
        Content::Data => Vec4::from([r, g, b, a].map(f32::from)),
        _ => Vec4::new(linear[r as usize], linear[g as usize], linear[b as usize], f32::from(a)),
    };
    let nearest_code = |value: f32| {
        let above = linear.partition_point(|&entry| entry < value).clamp(1, 255);
        (above - usize::from(value - linear[above - 1] < linear[above] - value)) as u8
    };
    let span = |index: u32, from: u32, to: u32| {
        let edge = |index: u32| (u64::from(index) * u64::from(from) / u64::from(to)) as u32;
        edge(index)..edge(index + 1)
    };

    let (width, height) = ((image.width() / 2).max(1), (image.height() / 2).max(1));
    let mut half = RgbaImage::new(width, height);
    half.par_chunks_mut(4 * width as usize).enumerate().for_each(|(y, row)| {
        for (x, out) in (0..).zip(row.as_chunks_mut().0) {
            let (mut sum, mut weights, mut alpha, mut count) = (Vec4::ZERO, 0.0, 0.0, 0.0);
            for y in span(y as u32, image.height(), height) {
                for texel in span(x, image.width(), width).map(|x| decode(image.get_pixel(x, y).0)) {
                    let weight = if content == Content::Cutout { texel.w + 0.01 } else { 1.0 };
                    (sum, weights, alpha, count) =
                        (sum + texel * weight, weights + weight, alpha + texel.w, count + 1.0);
                }
            }
            let [r, g, b] = (sum.truncate() / weights).to_array().map(|value| match content {
                Content::Data => (value + 0.5) as u8,
                _ => nearest_code(value),
            });
            *out = [r, g, b, (alpha / count + 0.5) as u8];
        }
    });
    Some(half)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_is_averaged_in_linear_light_and_by_coverage() {
        let mean = |texels: [[u8; 4]; 2], content| {
            halve(&RgbaImage::from_raw(2, 1, texels.concat()).unwrap(), content).unwrap().into_raw()
        };
        assert_eq!(mean([[0, 0, 0, 255], [255; 4]], Content::Color), [188, 188, 188, 255]);
        assert_eq!(mean([[0, 0, 0, 255], [255; 4]], Content::Data), [128, 128, 128, 255]);
        assert_eq!(mean([[0, 255, 0, 255], [0, 0, 0, 0]], Content::Cutout), [0, 255, 0, 128]);
    }

    #[test]
    fn an_odd_size_loses_no_texel() {
        let image = RgbaImage::from_fn(3, 1, |x, _| image::Rgba([if x == 2 { 90 } else { 0 }; 4]));
        assert_eq!(halve(&image, Content::Data).unwrap().into_raw(), [30; 4]);
    }
}
