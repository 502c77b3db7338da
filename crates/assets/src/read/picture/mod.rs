//! Pictures that are shown for themselves: upright, and in sRGB.

mod color;
mod panorama;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageDecoder, ImageFormat, RgbaImage};

pub use self::panorama::Crop;
use super::error::{Cause, Result, invalid};
use super::{ReadError, ReadOptions, images, limits, refuse_pointer, volume};

/// How the names of pictures' files end, in lower case.
pub const PICTURE_EXTENSIONS: &[&str] = &["bmp", "jfif", "jpeg", "jpg", "png", "tga", "webp"];

const MOST_SIDE: u32 = 1 << 18;
const MOST_PIXELS: u64 = 1 << 28;
/// Enough for the most pixels at 16 bits a channel, uncompressed.
const MOST_FILE_BYTES: u64 = 3 << 30;

/// A picture, decoded.
#[derive(Debug)]
pub struct Picture {
    /// In sRGB, and upright as its camera meant it.
    pub pixels: RgbaImage,
    /// Where it lies in a whole panorama, if it says so.
    pub crop: Option<Crop>,
    /// The other files that were read for it.
    pub side_files: Vec<PathBuf>,
    /// What the user should hear.
    pub warnings: Vec<String>,
}

impl Picture {
    /// Makes a picture of a program's array, which has four bytes for each pixel.
    pub fn from_array(width: u32, height: u32, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let decode = || {
            let count = bytes.len() as u64 / 4;
            if check_size(width, height)? != count {
                return Err(invalid!("it is {width} by {height}, but has {count} pixels"));
            }
            let pixels = RgbaImage::from_raw(width, height, bytes).expect("the length was checked");
            Ok(Self { pixels, crop: None, side_files: Vec::new(), warnings: Vec::new() })
        };
        decode().map_err(|cause| ReadError::new("the array".as_ref(), cause))
    }
}

/// Whether [`read_picture`] is the reader for that file.
pub fn is_picture(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled()) || volume::holds_picture(path)
}

/// Reads a PNG, JPEG, WebP, BMP or TGA file, or an NRRD or MetaImage file that holds a colour picture.
pub fn read_picture(path: &Path, options: &ReadOptions) -> Result<Picture, ReadError> {
    let read = || {
        super::format::refuse_film(path)?;
        if volume::has_volume_header(path) {
            let picture = volume::read_colors(path, options)?;
            check_memory(picture.pixels.len() as u64 / 4)?;
            return Ok(picture);
        }
        decode(path, &cyclorama_files::read(path, MOST_FILE_BYTES)?)
    };
    read().map_err(|cause| ReadError::new(path, cause))
}

fn decode(path: &Path, file: &[u8]) -> Result<Picture> {
    if file.is_empty() {
        return Err(Cause::Empty);
    }
    refuse_pointer(file)?;
    let format = images::format(path, file)?;
    let png = if format == ImageFormat::Png { png_info(file)? } else { None };
    let mut decoder = images::decoder(format, file)?;
    let (width, height) = decoder.dimensions();
    let count = check_size(width, height)?;
    images::check_length(format, file, count)?;
    check_memory(count)?;

    // Damaged metadata is no reason to withhold the pixels.
    let orientation = decoder.orientation();
    let icc = decoder.icc_profile().ok().flatten();
    let xmp = decoder.xmp_metadata().ok().flatten();
    let mut image = DynamicImage::from_decoder(decoder).map_err(images::cause)?;
    if let Ok(orientation) = orientation {
        image.apply_orientation(orientation);
    }

    let mut warnings = Vec::new();
    let converted = color::profile(icc.as_deref(), png.as_ref())
        .and_then(|profile| profile.map(|profile| color::to_srgb(&image, &profile)).transpose());
    let converted = converted.unwrap_or_else(|cause| {
        warnings.push(format!("{cause}, so its colours may be off; save it in sRGB"));
        None
    });
    let pixels = converted.unwrap_or_else(|| image.into_rgba8());
    let crop = panorama::crop(&xmp.unwrap_or_default(), pixels.dimensions().into()).unwrap_or_else(|cause| {
        warnings.push(cause.to_string());
        None
    });
    Ok(Picture { pixels, crop, side_files: Vec::new(), warnings })
}

/// Returns the number of pixels.
fn check_size(width: u32, height: u32) -> Result<u64> {
    let count = u64::from(width) * u64::from(height);
    if count == 0 {
        return Err(invalid!("it has no pixels"));
    }
    if width.max(height) > MOST_SIDE || count > MOST_PIXELS {
        return Err(invalid!(
            "it has {width}x{height} pixels, and may have {MOST_SIDE} along a side and {MOST_PIXELS} in all; scale it down"
        ));
    }
    Ok(count)
}

/// Refuses a picture that would run out of memory later, when nothing could name it any more.
fn check_memory(pixels: u64) -> Result<()> {
    // Decoding takes up to 16 bytes a pixel. A node takes less for the textures, but needs room for its driver too,
    // which a small picture cannot be blamed for.
    let driver_bytes = (16 * pixels).min(1 << 30);
    let bytes = 16 * pixels + driver_bytes;
    limits::probe_memory(bytes).map_err(|_| {
        invalid!(
            "there is not enough memory for its {pixels} pixels, which need {} MB; scale it down",
            bytes / 1_000_000
        )
    })
}

/// The chunks before a PNG's pixels, of which `image` gives only some. What is wrong with them is its to report.
fn png_info(file: &[u8]) -> Result<Option<png::Info<'static>>> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    if let Ok(header) = decoder.read_header_info() {
        check_size(header.width, header.height)?;
    }
    Ok(decoder.read_info().ok().map(|reader| reader.info().clone()))
}
