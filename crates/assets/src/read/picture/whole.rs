//! Formats that are decoded in one piece: JPEG, WebP, BMP and TGA.

use std::path::Path;

use glam::UVec2;
use image::{DynamicImage, ImageDecoder};

use super::{Colors, Picture, Pixels, WHOLE, check_memory};
use crate::Orientation;
use crate::read::error::{Result, invalid};
use crate::read::images;

const MAX_FILE_BYTES: u64 = 8 << 30;
/// So many rows are converted at a time.
pub(super) const BAND_ROWS: u32 = 64;

pub(super) fn open(path: &Path) -> Result<Picture> {
    let file = cyclorama_files::read(path, MAX_FILE_BYTES)?;
    if images::recognise(path, &file).is_none() {
        return Err(invalid!("it is no PNG, JPEG, WebP, BMP, TGA, TIFF, Deep Zoom or PDF file"));
    }
    let format = images::format(path, &file)?;
    let mut decoder = images::decoder(format, &file)?;
    let size = UVec2::from(decoder.dimensions());
    images::check_length(format, &file, WHOLE.check(size)?)?;
    check_memory(size, size.y)?;

    let orientation = decoder.orientation().map(|orientation| Orientation::of_tag(orientation.to_exif().into()));
    let xmp = decoder.xmp_metadata().ok().flatten();
    let mut warnings = Vec::new();
    let colors = Colors::or_warn(decoder.icc_profile().ok().flatten(), None, &mut warnings);
    let image = DynamicImage::from_decoder(decoder).map_err(images::cause)?;
    let picture = Picture { warnings, ..Picture::new(size, rows_of(image, colors)) };
    Ok(picture.placed(orientation.unwrap_or_default(), &xmp.unwrap_or_default()))
}

pub(super) fn rows_of(image: DynamicImage, colors: Colors) -> Pixels {
    let mut next_row = 0;
    Pixels::Rows(Box::new(move || {
        let band = image.crop_imm(0, next_row, image.width(), BAND_ROWS);
        next_row += band.height();
        Ok(colors.to_srgb(band))
    }))
}

/// The picture whose pixels have one to four `channels`. Those of 16 bits are in the machine's byte order.
pub(super) fn image_of(size: UVec2, channels: usize, has_16_bits: bool, bytes: Vec<u8>) -> DynamicImage {
    fn buffer<P: image::Pixel>(size: UVec2, samples: Vec<P::Subpixel>) -> image::ImageBuffer<P, Vec<P::Subpixel>> {
        image::ImageBuffer::from_raw(size.x, size.y, samples).expect("there are samples for all pixels")
    }
    let words = || bytemuck::pod_collect_to_vec::<u8, u16>(&bytes);
    match (channels, has_16_bits) {
        (1, true) => DynamicImage::ImageLuma16(buffer(size, words())),
        (2, true) => DynamicImage::ImageLumaA16(buffer(size, words())),
        (3, true) => DynamicImage::ImageRgb16(buffer(size, words())),
        (_, true) => DynamicImage::ImageRgba16(buffer(size, words())),
        (1, false) => DynamicImage::ImageLuma8(buffer(size, bytes)),
        (2, false) => DynamicImage::ImageLumaA8(buffer(size, bytes)),
        (3, false) => DynamicImage::ImageRgb8(buffer(size, bytes)),
        (_, false) => DynamicImage::ImageRgba8(buffer(size, bytes)),
    }
}
