//! PNG, which is read row by row unless it is interlaced.

use std::io::{BufReader, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use cyclorama_files::InputFile;
use glam::UVec2;
use image::DynamicImage;
use png::{BitDepth, DecodingError, Transformations};

use super::stream::Stream;
use super::whole::{BAND_ROWS, image_of, rows_of};
use super::{Colors, IN_ROWS, Picture, Pixels, WHOLE, check_memory};
use crate::Orientation;
use crate::read::error::{Cause, Result, invalid};
use crate::read::images::{self, ends_early};
use crate::read::limits;

/// Deflate cannot shrink anything by more than this.
const MAX_COMPRESSION: u64 = 1032;

type Reader = png::Reader<BufReader<Stream>>;

pub(super) fn open(path: &Path) -> Result<Picture> {
    let input = Arc::new(InputFile::open(path, limits::FILE_BYTES)?);
    let allowance = png::Limits { bytes: images::MOST_DECODER_BYTES as usize };
    let mut decoder = png::Decoder::new_with_limits(Stream::buffered(&input), allowance);
    decoder.set_transformations(Transformations::EXPAND);

    let header = decoder.read_header_info().map_err(cause)?;
    let size = UVec2::from(header.size());
    let is_interlaced = header.interlaced;
    let count = if is_interlaced { WHOLE.check(size)? } else { IN_ROWS.check(size)? };
    if count * header.bits_per_pixel() as u64 / 8 / MAX_COMPRESSION > input.bytes() {
        return Err(ends_early());
    }
    check_memory(size, if is_interlaced { size.y } else { BAND_ROWS })?;

    let reader = decoder.read_info().map_err(cause)?;
    let info = reader.info();
    let mut warnings = Vec::new();
    let colors = Colors::or_warn(info.icc_profile.as_deref().map(Into::into), Some(info), &mut warnings);
    let orientation = info.exif_metadata.as_deref().and_then(image::metadata::Orientation::from_exif_chunk);
    let orientation = orientation.map(|orientation| Orientation::of_tag(orientation.to_exif().into()));
    let xmp = xmp(info);

    let pixels = if is_interlaced { whole(reader, size, colors)? } else { in_rows(reader, size, colors) };
    let picture = Picture { warnings, input: Some(input), ..Picture::new(size, pixels) };
    Ok(picture.placed(orientation.unwrap_or_default(), xmp.unwrap_or_default().as_bytes()))
}

fn xmp(info: &png::Info<'_>) -> Option<String> {
    let mut chunk = info.utf8_text.iter().find(|chunk| chunk.keyword == "XML:com.adobe.xmp")?.clone();
    chunk.decompress_text().ok()?;
    chunk.get_text().ok()
}

fn whole(mut reader: Reader, size: UVec2, colors: Colors) -> Result<Pixels> {
    let mut bytes = vec![0; reader.output_buffer_size().expect("the size was checked")];
    reader.next_frame(&mut bytes).map_err(cause)?;
    Ok(rows_of(decoded(&reader, size, bytes), colors))
}

fn in_rows(mut reader: Reader, size: UVec2, colors: Colors) -> Pixels {
    let mut remaining_rows = size.y;
    Pixels::Rows(Box::new(move || {
        let rows = remaining_rows.min(BAND_ROWS);
        let mut bytes = Vec::new();
        for _ in 0..rows {
            let row = reader.next_row().map_err(cause)?.ok_or_else(ends_early)?;
            bytes.extend_from_slice(row.data());
        }
        remaining_rows -= rows;
        if remaining_rows == 0 {
            // This reads the checksum of the last rows.
            reader.next_row().map_err(cause)?;
        }
        let size = size.with_y(rows);
        // An animation's first frame may claim another width than the picture has.
        if Some(bytes.len()) != reader.output_line_size(size.x).map(|row_bytes| row_bytes * rows as usize) {
            return Err(invalid!("its rows are not as wide as its header says"));
        }
        Ok(colors.to_srgb(decoded(&reader, size, bytes)))
    }))
}

fn decoded(reader: &Reader, size: UVec2, mut bytes: Vec<u8>) -> DynamicImage {
    let (color_type, depth) = reader.output_color_type();
    let has_16_bits = depth == BitDepth::Sixteen;
    if has_16_bits {
        for sample in bytes.as_chunks_mut().0 {
            *sample = u16::from_be_bytes(*sample).to_ne_bytes();
        }
    }
    image_of(size, color_type.samples(), has_16_bits, bytes)
}

fn cause(error: DecodingError) -> Cause {
    match error {
        DecodingError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => ends_early(),
        DecodingError::IoError(error) => error.into(),
        error => invalid!("it cannot be decoded: {}", cyclorama_files::with_plain_quotes(error).trim_end()),
    }
}
