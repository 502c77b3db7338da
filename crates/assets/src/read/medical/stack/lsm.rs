//! Zeiss's LSM files, whose first page has a record of the scan. Each page holds all the channels of one slice.

use tiff::tags::Tag;

use super::layout::{Calibration, Dimension, Layout};
use crate::read::Sample;
use crate::read::error::{Result, invalid};
use crate::read::tiff_file::Directory;

const INFO: Tag = Tag::Unknown(34_412);
const INFO_BYTES: usize = 120;
// These are the offsets of the record's fields.
const SLICES: usize = 16;
const STEPS: usize = 24;
/// Three lengths, in metres.
const VOXEL_SIZE: usize = 40;
const INTERVAL: usize = 112;

pub(super) fn is_lsm(first: &Directory<'_>) -> bool {
    first.entry(INFO).is_some()
}

pub(super) fn layout(first: &Directory<'_>) -> Option<Result<Layout>> {
    let info = first.bytes(INFO, INFO_BYTES as u64).filter(|info| info.len() == INFO_BYTES)?;
    if first.tiff.bytes > u32::MAX.into() {
        return Some(Err(invalid!("it is an LSM file of more than 4 GB; save it as TIFF with Fiji")));
    }
    let count = |offset: usize| (Sample::Signed(4).value(&info[offset..][..4]) as u64).max(1);
    let real = |offset: usize| Some(Sample::Float(8).value(&info[offset..][..8])).filter(|real| real.is_normal());
    let micrometres = |axis: usize| real(VOXEL_SIZE + 8 * axis).map(|metres| metres.abs() * 1e6);
    let calibration = match micrometres(0).zip(micrometres(1)) {
        Some((width, height)) => Calibration { width, height, depth: micrometres(2), units: Some(1e-6) },
        None => Calibration::of(first),
    };
    let sizes = [(Dimension::Slice, count(SLICES)), (Dimension::Channel, 1), (Dimension::Time, count(STEPS))];
    Some(Layout::in_order(sizes, real(INTERVAL).unwrap_or(1.0), calibration))
}
