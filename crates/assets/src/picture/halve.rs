//! Making a level of a pyramid from the one before, by a box filter in linear light.

use std::sync::LazyLock;

use glam::Vec3;
use image::RgbImage;
use rayon::prelude::*;

use crate::srgb;

/// Linear light is counted in this many steps, which are enough to tell all codes of sRGB apart.
const WHITE: f32 = 16_383.0;

static LIGHT_OF_CODE: LazyLock<[u16; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| (srgb::decode(Vec3::splat(code as f32 / 255.0)).x * WHITE).round() as u16)
});
static CODE_OF_LIGHT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..=WHITE as u16).map(|light| srgb::encode(Vec3::splat(f32::from(light) / WHITE).extend(1.0))[0]).collect()
});

/// Averages each two by two pixels. A last odd row or column is left out, unless it is the only one.
pub(super) fn halve(band: &RgbImage) -> RgbImage {
    let light_of_code = &*LIGHT_OF_CODE;
    let code_of_light = &CODE_OF_LIGHT[..];
    let width = band.width() as usize;
    let height = band.height() as usize;
    let row = |y: usize| &band.as_raw().as_chunks::<3>().0[y.min(height - 1) * width..][..width];

    let mut half = RgbImage::new((band.width() / 2).max(1), (band.height() / 2).max(1));
    let row_bytes = 3 * half.width() as usize;
    half.par_chunks_mut(row_bytes).enumerate().for_each(|(y, out)| {
        let upper = row(2 * y);
        let lower = row(2 * y + 1);
        for (x, out) in out.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let right = (2 * x + 1).min(width - 1);
            let pixels = [upper[2 * x], upper[right], lower[2 * x], lower[right]];
            *out = std::array::from_fn(|channel| {
                let sum: u16 = pixels.iter().map(|pixel| light_of_code[usize::from(pixel[channel])]).sum();
                code_of_light[usize::from(sum + 2) / 4]
            });
        }
    });
    half
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_colour_stays_and_black_and_white_give_half_of_the_light() {
        for code in 0..=255 {
            assert_eq!(halve(&RgbImage::from_pixel(3, 1, [code; 3].into())).into_raw(), [code; 3]);
        }
        assert_eq!(halve(&RgbImage::from_fn(2, 2, |x, _| [255 * x as u8; 3].into())).into_raw(), [188; 3]);
    }
}
