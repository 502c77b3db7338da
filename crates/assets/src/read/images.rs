//! Decodes a model's textures, in parallel and within the limits.
//!
//! Their colour profiles and orientations are ignored, as glTF requires. A texture may hold normals or other data.

use std::io::Cursor;
use std::ops::Deref;
use std::path::Path;

use glam::Affine2;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbaImage};
use rayon::prelude::*;

use super::error::{Cause, Result, invalid};
use super::{ktx, limits};
use crate::model::{Material, Model, Texture, Wrap};

/// What a decoder may take for metadata and rows, beside the pixels.
pub(super) const MOST_DECODER_BYTES: u64 = 256 << 20;

/// Adds each named, encoded image to `model`, and gives a texture that repeats it. One that cannot be had becomes
/// a warning and `None`. Lack of memory is an error instead, or the cache would keep the model without its texture.
pub(super) fn load<B>(model: &mut Model, sources: Vec<(String, Result<B>)>) -> Result<Vec<Option<Texture>>>
where
    B: Deref<Target = [u8]> + Send,
{
    let mut total_bytes = 0;
    let mut admit = |name: &str, encoded: B| {
        let format = (!ktx::is_ktx2(&encoded)).then(|| format(Path::new(name), &encoded)).transpose()?;
        let (width, height) = match format {
            Some(format) => decoder(format, &encoded)?.dimensions(),
            None => ktx::dimensions(&encoded)?,
        };
        limits::TEXTURE_SIDE.check(width.max(height).into())?;
        let pixels = u64::from(width) * u64::from(height);
        format.map_or(Ok(()), |format| check_length(format, &encoded, pixels))?;
        let bytes = 4 * pixels;
        limits::TEXTURE_BYTES.check(total_bytes + bytes)?;
        // Beside the result, a decoder holds up to 8 bytes a pixel in the file's own layout.
        limits::probe_memory(total_bytes + 3 * bytes)?;
        total_bytes += bytes;
        Ok(encoded)
    };
    let mut admitted = Vec::new();
    for (name, encoded) in sources {
        match encoded.and_then(|encoded| admit(&name, encoded)) {
            Err(cause @ Cause::Memory(_)) => return Err(cause.at(format!("texture {name}"))),
            encoded => admitted.push((encoded, name)),
        }
    }
    let decoded: Vec<_> = admitted
        .into_par_iter()
        .map(|(encoded, name)| (encoded.and_then(|encoded| decode(&name, &encoded)), name))
        .collect();

    let keep = |(image, name)| match image {
        Ok(pixels) => {
            let image = model.images.len() as u32;
            model.images.push(pixels);
            Ok(Some(Texture {
                image,
                wrap: [Wrap::Repeat; 2],
                nearest: false,
                image_from_uv: Affine2::IDENTITY,
                uv_set: 0,
            }))
        }
        Err(cause @ Cause::Memory(_)) => Err(cause.at(format!("texture {name}"))),
        Err(cause) => {
            model.warnings.push(format!("texture {name} is left out: {cause}"));
            Ok(None)
        }
    };
    decoded.into_iter().map(keep).collect()
}

/// Removes the images that no material refers to.
pub(super) fn drop_unused(model: &mut Model) {
    let mut images = std::mem::take(&mut model.images);
    let mut renumbered = vec![None; images.len()];
    for texture in model.materials.iter_mut().flat_map(Material::textures_mut).flatten() {
        texture.image = *renumbered[texture.image as usize].get_or_insert_with(|| {
            model.images.push(std::mem::take(&mut images[texture.image as usize]));
            model.images.len() as u32 - 1
        });
    }
}

pub(super) fn recognise(name: &Path, encoded: &[u8]) -> Option<ImageFormat> {
    // TGA has no signature, so only its name tells.
    let by_name = || ImageFormat::from_path(name).ok().filter(|&format| format == ImageFormat::Tga);
    image::guess_format(encoded).ok().or_else(by_name)
}

pub(super) fn format(name: &Path, encoded: &[u8]) -> Result<ImageFormat> {
    match recognise(name, encoded) {
        Some(format) if format.reading_enabled() => Ok(format),
        Some(format) => {
            let format = format!("{format:?}").to_uppercase();
            Err(invalid!("it is in the format {format}, which cannot be read; save it as PNG or JPEG"))
        }
        None => Err(invalid!("it is no PNG, JPEG, WebP, BMP or TGA picture")),
    }
}

pub(super) fn decoder(format: ImageFormat, encoded: &[u8]) -> Result<impl ImageDecoder> {
    let mut reader = ImageReader::with_format(Cursor::new(encoded), format);
    let mut allowance = image::Limits::no_limits();
    allowance.max_alloc = Some(MOST_DECODER_BYTES);
    reader.limits(allowance);
    reader.into_decoder().map_err(cause)
}

/// Refuses a JPEG that is cut short, whose decoder would fill the rest with grey and say nothing.
pub(super) fn check_length(format: ImageFormat, encoded: &[u8], pixels: u64) -> Result<()> {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    if format != ImageFormat::Jpeg {
        return Ok(());
    }
    // The segments before the pixels are stepped over, as a thumbnail among them has an end of its own.
    let mut rest = encoded.get(2..).unwrap_or_default();
    while let &[0xff, marker @ ..=0xfe, high, low, ..] = rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    // Each block of 8 by 8 pixels takes a bit at least.
    if (rest.len() as u64) < pixels / 64 / 8 || memchr::memmem::rfind(rest, &END_OF_IMAGE).is_none() {
        return Err(ends_early());
    }
    Ok(())
}

pub(super) fn cause(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => ends_early(),
        ImageError::Limits(_) => invalid!("it is too large to be decoded"),
        error => invalid!("it cannot be decoded: {}", error.to_string().trim_end().replace('`', "\"")),
    }
}

pub(super) fn ends_early() -> Cause {
    Cause::Truncated("it ends before its last pixel".into())
}

fn decode(name: &str, encoded: &[u8]) -> Result<RgbaImage> {
    if ktx::is_ktx2(encoded) {
        return ktx::decode(encoded);
    }
    let decoder = decoder(format(Path::new(name), encoded)?, encoded)?;
    let image = DynamicImage::from_decoder(decoder).map_err(cause)?;
    if image.width() == 0 || image.height() == 0 {
        return Err(invalid!("it has no pixels"));
    }
    Ok(image.into_rgba8())
}
