//! The texture maps of formats that are older than glTF, which say less of what their images hold.

use std::collections::BTreeMap;

use image::RgbaImage;

use super::error::Result;
use super::limits;

/// The images that have been made of a colour and a mask, by those two.
#[derive(Default)]
pub(super) struct MaskedImages(BTreeMap<(u32, u32), u32>);

impl MaskedImages {
    /// The image `color` with the alpha of `mask`, or with its brightness if it has no alpha.
    pub fn get(&mut self, color: u32, mask: u32, images: &mut Vec<RgbaImage>) -> Result<u32> {
        if let Some(&image) = self.0.get(&(color, mask)).or((color == mask).then_some(&color)) {
            return Ok(image);
        }
        let source = &images[color as usize];
        let cutout = &images[mask as usize];
        limits::TEXTURE_BYTES.check(images.iter().chain([source]).map(|image| image.len() as u64).sum())?;
        limits::probe_memory(source.len() as u64)?;
        let channel = if cutout.pixels().any(|pixel| pixel[3] < 255) { 3 } else { 0 };
        let mut merged = source.clone();
        for (x, y, pixel) in merged.enumerate_pixels_mut() {
            pixel[3] = cutout[(x * cutout.width() / source.width(), y * cutout.height() / source.height())][channel];
        }
        images.push(merged);
        Ok(*self.0.entry((color, mask)).or_insert(images.len() as u32 - 1))
    }
}

fn sample(image: &RgbaImage) -> impl Iterator<Item = [u8; 4]> {
    image.pixels().step_by(1 + image.len() / 16_381).map(|pixel| pixel.0)
}

/// Normals in tangent space are mostly blue, and the heights of a bump map are grey.
pub(super) fn holds_normals(image: &RgbaImage) -> bool {
    sample(image).map(|[red, green, blue, _]| i32::from(blue) - i32::from(red.max(green)) - 32).sum::<i32>() > 0
}

/// Whether nearly every texel is clear or opaque, as in a picture of leaves.
pub(super) fn is_cutout(image: &RgbaImage) -> bool {
    sample(image).map(|[.., alpha]| if (16..240).contains(&alpha) { -4 } else { 1 }).sum::<i32>() > 0
}
