//! How a stored picture must be turned to stand upright.

use glam::{DAffine2, DMat2, DVec2, UVec2, Vec2Swizzles};
use serde::{Deserialize, Serialize};

/// One of the eight orientations of EXIF and TIFF. A pyramid keeps its file's, so that it can be made row by row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Orientation {
    /// Whether the stored rows are the upright picture's columns.
    is_transposed: bool,
    /// Whether the stored X and the stored Y run backwards.
    is_reversed: [bool; 2],
}

impl Orientation {
    /// The orientation that has this number. One that has no meaning counts as upright.
    pub fn of_tag(number: u16) -> Self {
        Self {
            is_transposed: matches!(number, 5..=8),
            is_reversed: [matches!(number, 2 | 3 | 7 | 8), matches!(number, 3 | 4 | 6 | 7)],
        }
    }

    /// The size of the upright picture.
    pub fn upright_size(self, stored_size: UVec2) -> UVec2 {
        if self.is_transposed { stored_size.yx() } else { stored_size }
    }

    /// Both count pixels from the top left.
    pub fn stored_from_upright(self, stored_size: UVec2) -> DAffine2 {
        let is_reversed = DVec2::from(self.is_reversed.map(f64::from));
        let transposing = if self.is_transposed { DMat2::from_cols(DVec2::Y, DVec2::X) } else { DMat2::IDENTITY };
        let reversing = DMat2::from_diagonal(1.0 - 2.0 * is_reversed);
        DAffine2::from_mat2_translation(reversing * transposing, is_reversed * stored_size.as_dvec2())
    }
}

#[cfg(test)]
mod tests {
    use image::{DynamicImage, GrayImage};

    use super::*;

    #[test]
    fn each_orientation_finds_the_pixel_that_turning_the_picture_puts_there() {
        let stored = GrayImage::from_fn(3, 2, |x, y| [(x + 3 * y) as u8].into());
        for number in 1..=8 {
            let mut upright = DynamicImage::from(stored.clone());
            upright.apply_orientation(image::metadata::Orientation::from_exif(number).unwrap());
            let stored_from_upright = Orientation::of_tag(number.into()).stored_from_upright(UVec2::new(3, 2));
            for (x, y, pixel) in upright.into_luma8().enumerate_pixels() {
                let found = stored_from_upright.transform_point2(UVec2::new(x, y).as_dvec2() + 0.5).as_uvec2();
                assert_eq!(stored[found.into()], *pixel, "{number}");
            }
        }
    }
}
