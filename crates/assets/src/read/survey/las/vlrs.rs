//! The variable-length records that matter here. Ordinary ones follow the header, and extended ones follow the points.
//!
//! The `las` crate loads every record, whatever length it claims, and waveforms may take gigabytes.

use std::ops::Range;

use cyclorama_files::InputFile;
use las::raw::Header;

use crate::read::error::Result;
use crate::read::survey::crs::{Crs, geotiff, wkt};

/// Further records are not looked at.
const MAX_RECORDS: u32 = 10_000;
/// No more than this is read of a record.
const MAX_RECORD_BYTES: u64 = 1 << 16;
/// The bit of the header's global encoding which says that the well-known text counts, and not GeoTIFF's keys.
const USES_WKT: u16 = 1 << 4;

/// The contents of each record, if the file has it.
#[derive(Default)]
pub(super) struct Vlrs {
    pub laszip: Option<Vec<u8>>,
    wkt: Option<Vec<u8>>,
    geotiff_keys: Option<Vec<u8>>,
    geotiff_doubles: Option<Vec<u8>>,
}

impl Vlrs {
    /// Many files count more records than they have, so a list ends with its bytes too.
    pub fn read(file: &InputFile, header: &Header) -> Result<Self> {
        let mut vlrs = Self::default();
        let before_points = header.header_size.into()..header.offset_to_point_data.into();
        vlrs.read_list(file, before_points, header.number_of_variable_length_records, size_of::<u16>())?;
        if let Some(extended) = header.evlr {
            let after_points = extended.start_of_first_evlr..file.bytes();
            vlrs.read_list(file, after_points, extended.number_of_evlrs, size_of::<u64>())?;
        }
        Ok(vlrs)
    }

    /// Each record begins with 2 unused bytes, 16 of its owner's name, 2 of its number, its length and 32 of text.
    fn read_list(&mut self, file: &InputFile, mut bytes: Range<u64>, count: u32, length_bytes: usize) -> Result<()> {
        let head_bytes = 52 + length_bytes as u64;
        for _ in 0..count.min(MAX_RECORDS) {
            if bytes.end.saturating_sub(bytes.start) < head_bytes {
                break;
            }
            let start = bytes.start + head_bytes;
            let head = file.read(bytes.start..start)?;
            let owner = head[2..18].split(|&byte| byte == 0).next().unwrap_or_default();
            let length = head[20..][..length_bytes].iter().rfold(0, |length, &byte| length << 8 | u64::from(byte));
            let wanted = match (owner.trim_ascii(), u16::from_le_bytes([head[18], head[19]])) {
                (b"laszip encoded", 22204) => Some(&mut self.laszip),
                (b"LASF_Projection" | b"liblas", 2112) => Some(&mut self.wkt),
                (b"LASF_Projection", 34735) => Some(&mut self.geotiff_keys),
                (b"LASF_Projection", 34736) => Some(&mut self.geotiff_doubles),
                _ => None,
            };
            if let Some(contents @ None) = wanted {
                *contents = Some(file.read(start..start + length.min(MAX_RECORD_BYTES))?);
            }
            bytes.start = start.saturating_add(length);
        }
        Ok(())
    }

    pub fn crs(&self, header: &Header) -> Crs {
        let [text, keys, doubles] =
            [&self.wkt, &self.geotiff_keys, &self.geotiff_doubles].map(|record| record.as_deref().unwrap_or_default());
        let by_text = wkt::parse(&String::from_utf8_lossy(text));
        let by_keys = geotiff::parse(keys, doubles);
        if header.global_encoding & USES_WKT != 0 { by_text.or(by_keys) } else { by_keys.or(by_text) }
    }
}
