//! The records of point formats 0 to 10.
//!
//! The `las` crate makes a value with every attribute for each point. Only five are needed, and they lie at fixed places.

use glam::{DVec3, IVec3};
use las::point::Format;
use las::raw::Header;

use crate::read::error::{Result, invalid};
use crate::read::survey::point::Point;

const LAST_FORMAT: u8 = 10;
/// The two bits above these say that the points are compressed.
const FORMAT_BITS: u8 = 0x3f;

/// How one file's records are read.
pub(super) struct Layout {
    pub format: Format,
    /// The size of a record, with any extra bytes.
    pub record_bytes: usize,
    /// Where red, green and blue begin.
    color_offset: Option<usize>,
    /// LAS 1.0 has no flags beside the class.
    has_flags: bool,
    scale: DVec3,
    offset: DVec3,
}

impl Layout {
    pub fn of(header: &Header) -> Result<Self> {
        let number = header.point_data_record_format & FORMAT_BITS;
        let format = Format::new(header.point_data_record_format).ok().filter(|_| number <= LAST_FORMAT);
        let format = format.ok_or_else(|| invalid!("its point format is {number}, and LAS has only 0 to 10"))?;
        let record_bytes = header.point_data_record_length;
        if record_bytes < format.len() {
            return Err(invalid!("its records have {record_bytes} bytes, and format {number} needs {}", format.len()));
        }

        let scale = DVec3::new(header.x_scale_factor, header.y_scale_factor, header.z_scale_factor);
        let offset = DVec3::new(header.x_offset, header.y_offset, header.z_offset);
        if !scale.is_finite() || !offset.is_finite() || scale.x == 0.0 || scale.y == 0.0 {
            return Err(invalid!("its header is damaged: the scale is {scale:?}, and the offset {offset:?}"));
        }
        let color_offset = match (format.is_extended, format.has_gps_time) {
            (true, _) => 30,
            (false, true) => 28,
            (false, false) => 20,
        };
        Ok(Self {
            format,
            record_bytes: record_bytes.into(),
            color_offset: format.has_color.then_some(color_offset),
            has_flags: header.version.minor > 0,
            scale,
            offset,
        })
    }

    /// Whether X and Y have the fine steps that only degrees need, while Z has those of a length.
    pub fn suggests_degrees(&self) -> bool {
        let step = self.scale.abs();
        step.x.max(step.y) < 2e-6 && step.z > 5e-4
    }

    /// Fills `points` from as many records.
    pub fn decode(&self, records: &[u8], points: &mut [Point]) {
        for (record, point) in std::iter::zip(records.chunks_exact(self.record_bytes), points) {
            *point = self.point(record);
        }
    }

    #[inline]
    fn point(&self, record: &[u8]) -> Point {
        let short = |at: usize| u16::from_le_bytes([record[at], record[at + 1]]);
        let long = |at: usize| i32::from_le_bytes([record[at], record[at + 1], record[at + 2], record[at + 3]]);
        let (class, is_withheld) = match (self.format.is_extended, self.has_flags) {
            (true, _) => (record[16], record[15] & 0x04 != 0),
            (false, true) => (record[15] & 0x1f, record[15] & 0x80 != 0),
            (false, false) => (record[15], false),
        };
        let color = self.color_offset.map(|at| [short(at), short(at + 2), short(at + 4)]);
        Point {
            position: IVec3::new(long(0), long(4), long(8)).as_dvec3() * self.scale + self.offset,
            intensity: short(12).into(),
            color: color.unwrap_or_default(),
            class,
            flags: color.map_or(0, |_| Point::HAS_COLOR) | if is_withheld { Point::WITHHELD } else { 0 },
        }
    }
}
