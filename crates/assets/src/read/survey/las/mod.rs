//! LAS 1.0 to 1.4, and its compressed form LAZ. A COPC file is a LAZ file whose chunks are the nodes of an octree.

mod chunks;
mod laz;
mod records;
mod times;
mod vlrs;

use cyclorama_files::InputFile;
use las::raw::Header;
use rayon::prelude::*;

use self::laz::Laz;
use self::records::Layout;
use self::vlrs::Vlrs;
use super::crs::{Crs, Plane};
use super::point::Point;
use super::section::Section;
use super::{BATCH_POINTS, POINTS};
use crate::read::error::{Cause, Result, invalid};

/// Records are read in pieces of about this size.
const PIECE_BYTES: u64 = 1 << 20;

pub(super) struct Las {
    pub crs: Crs,
    points: u64,
    layout: Layout,
    storage: Storage,
}

enum Storage {
    /// The records lie one after another from this offset on.
    Plain(u64),
    Compressed(Laz),
}

impl Las {
    pub fn open(file: &InputFile) -> Result<Self> {
        let header = read_header(file)?;
        let layout = Layout::of(&header)?;
        // Where the two counts of LAS 1.4 differ, the standard has readers take the older one, unless that is zero.
        let points = match header.number_of_point_records {
            0 => header.large_file.map_or(0, |counts| counts.number_of_point_records),
            count => count.into(),
        };
        POINTS.check(points)?;
        if points == 0 {
            return Err(invalid!("its header says that it holds no points"));
        }
        let start = u64::from(header.offset_to_point_data);
        if start < header.header_size.into() {
            return Err(invalid!("its header is damaged: the points would begin inside it"));
        }
        if start > file.bytes() {
            return Err(Cause::Truncated("it ends before its first point".into()));
        }

        let vlrs = Vlrs::read(file, &header)?;
        let storage = if layout.format.is_compressed {
            let description = vlrs.laszip.as_ref().ok_or_else(|| invalid!("it is compressed, but does not say how"))?;
            Storage::Compressed(Laz::open(file, description, &layout, start, points)?)
        } else {
            let present = (file.bytes() - start) / layout.record_bytes as u64;
            if present < points {
                return Err(Cause::Truncated(format!("it has {present} of its {points} points")));
            }
            Storage::Plain(start)
        };
        let guess = Crs { plane: layout.suggests_degrees().then_some(Plane::Degrees), height_units: None };
        Ok(Self { crs: vlrs.crs(&header).or(guess), points, layout, storage })
    }

    pub fn points(&self) -> u64 {
        self.points
    }

    /// Gives each batch to `take`, with the number of points that have been read by then.
    pub fn read<E: From<Cause>>(
        &self,
        file: &InputFile,
        mut take: impl FnMut(&mut Vec<Point>, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut read = 0;
        let mut take = |points: &mut Vec<Point>| {
            read += points.len() as u64;
            take(points, read)
        };
        match &self.storage {
            Storage::Plain(start) => self.read_plain(file, *start, &mut take),
            Storage::Compressed(laz) => laz.read(file, &self.layout, &mut take),
        }
    }

    fn read_plain<E: From<Cause>>(
        &self,
        file: &InputFile,
        start: u64,
        take: &mut impl FnMut(&mut Vec<Point>) -> Result<(), E>,
    ) -> Result<(), E> {
        let record_bytes = self.layout.record_bytes as u64;
        let piece_points = PIECE_BYTES / record_bytes;
        let mut batch = Vec::new();
        for first in (0..self.points).step_by(BATCH_POINTS as usize) {
            batch.resize(BATCH_POINTS.min(self.points - first) as usize, bytemuck::Zeroable::zeroed());
            batch.par_chunks_mut(piece_points as usize).enumerate().try_for_each(|(index, piece)| {
                let from = start + (first + index as u64 * piece_points) * record_bytes;
                self.layout.decode(&file.read(from..from + piece.len() as u64 * record_bytes)?, piece);
                Result::<()>::Ok(())
            })?;
            take(&mut batch)?;
        }
        Ok(())
    }
}

fn read_header(file: &InputFile) -> Result<Header> {
    if !b"LASF".starts_with(&file.read(0..4)?) {
        return Err(invalid!("it is not a LAS or LAZ file: it does not begin with LASF"));
    }
    let header =
        Header::read_from(Section::whole(file)).map_err(|_| Cause::Truncated("it ends in its header".into()))?;
    if header.version.major != 1 || header.version.minor > 5 {
        return Err(invalid!("it claims to be LAS {}, which is not a known version", header.version));
    }
    Ok(header)
}
