//! Pictures in the processor's memory, and laying them side by side.

use std::io::{self, ErrorKind, Read, Write};

use cyclorama_site::PixelRect;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use glam::{DAffine2, UVec2};

/// Pixels with a byte for each channel, row by row from the top left.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Raster {
    pub size: UVec2,
    /// 3 for red, green and blue, or 4 with alpha.
    pub channels: usize,
    pub bytes: Vec<u8>,
}

/// Makes a zlib stream.
pub(crate) fn compress(rgb: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(rgb)?;
    encoder.finish()
}

impl Raster {
    /// Reads what [`compress`] has made of a picture of that size.
    pub fn decompress(size: UVec2, zlib: &[u8]) -> io::Result<Self> {
        let mut bytes = vec![0; PixelRect::whole(size).area() as usize * 3];
        let mut decoder = ZlibDecoder::new(zlib);
        if decoder.read_exact(&mut bytes).is_err() || decoder.read(&mut [0])? > 0 {
            return Err(io::Error::new(ErrorKind::InvalidData, "a node has sent a picture of the wrong size"));
        }
        Ok(Self { size, channels: 3, bytes })
    }

    fn row(&self, y: u32) -> &[u8] {
        let row_bytes = self.size.x as usize * self.channels;
        &self.bytes[y as usize * row_bytes..][..row_bytes]
    }

    /// The picture after quarter turns and mirroring, which give it `size`. The transform works on fractions of a picture.
    pub fn turned(self, size: UVec2, old_from_new: DAffine2) -> Self {
        if old_from_new == DAffine2::IDENTITY {
            return self;
        }
        let mut bytes = Vec::with_capacity(self.bytes.len());
        for y in 0..size.y {
            for x in 0..size.x {
                let centre = (UVec2::new(x, y).as_dvec2() + 0.5) / size.as_dvec2();
                let old = (old_from_new.transform_point2(centre) * self.size.as_dvec2()).as_uvec2();
                bytes.extend_from_slice(&self.row(old.y)[old.x as usize * self.channels..][..self.channels]);
            }
        }
        Self { size, channels: self.channels, bytes }
    }
}

/// Writes the rows of a picture of `size`, in which each part has its top left at that pixel. Parts are cut off at the
/// picture's edges, and all bytes between them are zero.
pub(crate) fn write_mosaic(size: UVec2, parts: &[(UVec2, Raster)], out: &mut dyn Write) -> io::Result<()> {
    let channels = parts.first().map_or(3, |(_, part)| part.channels);
    let mut row = vec![0; size.x as usize * channels];
    for y in 0..size.y {
        row.fill(0);
        for (corner, part) in parts.iter().filter(|(corner, part)| (corner.y..corner.y + part.size.y).contains(&y)) {
            let source = part.row(y - corner.y);
            let rest = &mut row[corner.x as usize * channels..];
            let len = source.len().min(rest.len());
            rest[..len].copy_from_slice(&source[..len]);
        }
        out.write_all(&row)?;
    }
    Ok(())
}
