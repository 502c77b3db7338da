//! Blend and black-level masks.

use std::io::Cursor;

use glam::{UVec2, Vec3};
use image::{ImageFormat, ImageReader, Limits};

use super::Outcome;
use super::pfm::Pfm;
use crate::error::requoted;
use crate::{Flip, MAX_SIDE, Mask};

pub fn read(bytes: &[u8], gamma: Option<f64>) -> Outcome<Mask> {
    let gamma = gamma.map(|gamma| gamma as f32);
    if bytes.starts_with(b"PF") || bytes.starts_with(b"Pf") {
        let map = Pfm::read(bytes)?;
        if map.size.max_element() > MAX_SIDE {
            return Err(format!("a side may have {MAX_SIDE} samples at most"));
        }
        // As in any PFM that is a picture, the first row is the bottom.
        let places = (0..map.size.y).rev().flat_map(|y| (0..map.size.x).map(move |x| UVec2::new(x, y)));
        let texels =
            places.map(|at| (map.sample(at) * Vec3::splat(65_535.0)).round().to_array().map(|value| value as u16));
        return Ok(Mask { size: map.size, texels: texels.collect(), gamma: gamma.or(Some(1.0)) });
    }
    let mut reader =
        ImageReader::with_format(Cursor::new(bytes), image::guess_format(bytes).unwrap_or(ImageFormat::Png));
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    reader.limits(limits);
    let image = reader
        .decode()
        .map_err(|cause| format!("it is not a picture that can be read: {}", requoted(cause)))?
        .into_rgb16();
    Ok(Mask { size: image.dimensions().into(), texels: image.as_raw().as_chunks().0.to_vec(), gamma })
}

pub fn mirrored(mut mask: Mask, flip: Flip) -> Mask {
    // Reversing all texels mirrors both ways, and reversing each row then undoes one of them.
    if flip.y() {
        mask.texels.reverse();
    }
    if flip.x() != flip.y() {
        mask.texels.chunks_mut(mask.size.x as usize).for_each(<[_]>::reverse);
    }
    mask
}
