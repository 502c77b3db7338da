//! Skies: equirectangular panoramas of high dynamic range, as Radiance or OpenEXR files.

use std::io::BufReader;
use std::path::Path;

use glam::{UVec2, Vec3};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use super::error::{Cause, Result, invalid};
use super::{Kind, ReadError, catch_panic, kind_of, limits};
use crate::sky::Panorama;

/// A wider sky would take gigabytes while it is read.
const MAX_WIDTH: u32 = 8192;
const MIN_WIDTH: u32 = 8;
/// What half floats, and a GPU's shared exponents, can hold.
const MAX_LIGHT: f32 = 65_000.0;

/// Whether a file is named as a sky is.
pub fn is_sky(path: &Path) -> bool {
    kind_of(path) == Some(Kind::Sky)
}

/// The width and the height of a sky, from its header.
pub fn sky_size(path: &Path) -> Result<UVec2, ReadError> {
    catch_panic(|| Ok(open(path)?.dimensions().into())).map_err(|cause| ReadError::new(path, cause))
}

/// Its light is finite and not negative.
pub(crate) fn read_sky(path: &Path) -> Result<Panorama, ReadError> {
    let read = || {
        let decoder = open(path)?;
        let size = UVec2::from(decoder.dimensions());
        limits::probe_memory(2 * decoder.total_bytes())?;
        let light = DynamicImage::from_decoder(decoder).map_err(cause_of)?.into_rgb32f().into_raw();
        let sound = |value: f32| if value > 0.0 { value.min(MAX_LIGHT) } else { 0.0 };
        let texels = limits::collect(light.chunks_exact(3).map(|texel| Vec3::from_slice(texel).map(sound)))?;
        Ok(Panorama { size, texels })
    };
    catch_panic(read).map_err(|cause| ReadError::new(path, cause))
}

fn open(path: &Path) -> Result<impl ImageDecoder + use<>> {
    let reader = ImageReader::new(BufReader::new(cyclorama_files::open(path)?)).with_guessed_format()?;
    if !matches!(reader.format(), Some(image::ImageFormat::Hdr | image::ImageFormat::OpenExr)) {
        return Err(invalid!("it is neither a Radiance nor an OpenEXR picture"));
    }
    let decoder = reader.into_decoder().map_err(cause_of)?;
    let (width, height) = decoder.dimensions();
    if width < MIN_WIDTH || width.abs_diff(height.saturating_mul(2)) > 2 {
        return Err(invalid!(
            "it is {width} by {height}, and a sky is an equirectangular panorama, twice as wide as high; \
            to show a flat picture, save it as PNG"
        ));
    }
    if width > MAX_WIDTH {
        return Err(invalid!("it is {width} pixels wide, and a sky may have {MAX_WIDTH}; save it smaller"));
    }
    Ok(decoder)
}

fn cause_of(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            Cause::Truncated("it ends before its last pixel".into())
        }
        other => invalid!("{other}"),
    }
}
