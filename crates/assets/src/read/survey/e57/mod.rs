//! E57 (ASTM E2807): any number of scans, each with its pose. Its pictures are not read.

mod guards;
mod scan;

use std::cell::Cell;

use cyclorama_files::InputFile;
use e57::E57Reader;

use self::guards::Metered;
use self::scan::Scan;
use super::point::Point;
use super::section::Section;
use super::{BATCH_POINTS, POINTS};
use crate::read::catch_panic;
use crate::read::error::{Cause, Result, invalid};

/// How far the reader may be ahead of the points that it has given, beyond a quarter of their own size.
const READ_AHEAD_BYTES: u64 = 2 << 20;

pub(super) struct E57 {
    scans: Vec<Scan>,
}

impl E57 {
    pub fn open(file: &InputFile) -> Result<Self> {
        guards::check_header(file)?;
        guards::check_xml(&E57Reader::raw_xml(Section::whole(file))?)?;
        let clouds = catch_panic(|| Result::<_>::Ok(E57Reader::new(Section::whole(file))?.pointclouds()))?;

        let mut scans = Vec::new();
        let mut points = 0;
        let mut bits = 0;
        for (index, cloud) in clouds.into_iter().enumerate().filter(|(_, cloud)| cloud.records > 0) {
            let scan = Scan::new(cloud, index)?;
            points = scan.cloud.records.saturating_add(points);
            POINTS.check(points)?;
            bits += scan.cloud.records * scan.record_bits;
            scans.push(scan);
        }
        if bits / 8 > file.bytes() {
            return Err(invalid!("it counts {points} points, which its {} bytes cannot hold", file.bytes()));
        }
        Ok(Self { scans })
    }

    /// How many points it has, with those that are not valid.
    pub fn points(&self) -> u64 {
        self.scans.iter().map(|scan| scan.cloud.records).sum()
    }

    pub fn scan_names(self) -> Vec<String> {
        self.scans.into_iter().map(|scan| scan.name).collect()
    }

    /// Gives each batch of valid points to `take`, with the number of points that have been read by then.
    pub fn read<E: From<Cause>>(
        &self,
        file: &InputFile,
        mut take: impl FnMut(&mut Vec<Point>, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        let allowed_bits = Cell::new(u64::MAX);
        let metered = Metered { inner: Section::whole(file), allowed_bits: &allowed_bits };
        let mut reader = E57Reader::new(metered).map_err(Cause::from)?;
        let mut batch = Vec::new();
        let mut read = 0;
        for scan in &self.scans {
            allowed_bits.set(8 * READ_AHEAD_BYTES);
            let in_scan = |cause: Cause| cause.at(format_args!("{:?}", scan.name));
            let mut records = reader.pointcloud_raw(&scan.cloud).map_err(|error| in_scan(error.into()))?;
            for done in (0..scan.cloud.records).step_by(BATCH_POINTS as usize) {
                let count = BATCH_POINTS.min(scan.cloud.records - done);
                batch.clear();
                let decode = || {
                    for record in records.by_ref().take(count as usize) {
                        batch.extend(scan.point(&record?));
                        allowed_bits.update(|bits| bits + scan.record_bits + scan.record_bits.div_ceil(4));
                    }
                    Ok(())
                };
                catch_panic(decode).map_err(in_scan)?;
                read += count;
                take(&mut batch, read)?;
            }
        }
        Ok(())
    }
}

impl From<e57::Error> for Cause {
    fn from(error: e57::Error) -> Self {
        invalid!("it is damaged, or uses a part of E57 that is not read: {error}")
    }
}
