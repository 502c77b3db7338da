//! The voxels that a header describes, decoded into one of the types that a GPU samples.

use std::fs::File;

use glam::{DAffine3, U64Vec3, UVec3};

use super::data::Collector;
use super::steps::Selection;
use super::{Encoding, Header, Sample};
use crate::read::error::{Result, invalid};
use crate::read::files::SideFiles;
use crate::read::limits;
use crate::volume::{Shape, Stored, Volume};

impl Sample {
    pub(in crate::read) fn bytes(self) -> usize {
        let (Self::Unsigned(bytes) | Self::Signed(bytes) | Self::Float(bytes)) = self;
        bytes
    }

    /// Of little-endian bytes.
    #[inline]
    pub(in crate::read) fn value(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match self {
            Self::Unsigned(_) => bits as f64,
            Self::Signed(bytes) => ((bits << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes)) as f64,
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
        }
    }
}

pub(super) fn read(header: Header, step: usize, file: &File, mut side_files: SideFiles) -> Result<Volume> {
    header.size.iter().try_for_each(|&side| limits::VOLUME_SIDE.check(side))?;
    let is_text = header.encoding == Encoding::Text;
    let sample = if is_text { Sample::Float(8) } else { header.sample };
    let count: u64 = header.size.iter().product();
    limits::VOLUME_BYTES.check(count * sample.bytes() as u64)?;

    let selection = Selection::of(&header, step, sample.bytes() as u64)?;
    let Collector { bytes: mut voxels, has_more, .. } = Collector::read(&header, selection, file, &mut side_files)?;
    if header.is_big_endian && !is_text {
        voxels.chunks_exact_mut(sample.bytes()).for_each(<[u8]>::reverse);
    }
    let mut warnings = header.warnings;
    if has_more {
        warnings.push("it has more data than its size and type take; the rest is ignored".to_owned());
    }

    let size = U64Vec3::from(header.size).as_uvec3();
    let mut volume = decode(size, header.scene_from_grid, sample, voxels)?;
    volume.warnings.splice(..0, warnings);
    volume.metadata.times = header.time_axis.map(|axis| axis.times).unwrap_or_default();
    volume.side_files = side_files.finish()?;
    Ok(volume)
}

/// Makes a volume of little-endian samples.
pub(in crate::read) fn decode(
    size: UVec3,
    scene_from_grid: DAffine3,
    sample: Sample,
    voxels: Vec<u8>,
) -> Result<Volume> {
    let shape = Shape { size, scene_from_grid, stored: Stored::F32, offset: 0.0, range: [0.0; 2] };
    let mut volume = Volume::new(shape, voxels);
    match sample {
        Sample::Unsigned(1 | 2) | Sample::Signed(1 | 2) => keep_whole(sample, &mut volume),
        _ => make_floats(sample, &mut volume)?,
    }
    Ok(volume)
}

/// Keeps 8 or 16 bits, without a sign, and finds the range.
fn keep_whole(sample: Sample, Volume { shape, voxels, .. }: &mut Volume) {
    let bytes = sample.bytes();
    if sample == Sample::Signed(bytes) {
        voxels.iter_mut().skip(bytes - 1).step_by(bytes).for_each(|top| *top ^= 0x80);
        shape.offset = -f64::from(1 << (8 * bytes - 1));
    }
    let (stored, range) = match bytes {
        1 => (Stored::U8, extremes(voxels.iter().map(|&voxel| voxel.into()))),
        _ => (Stored::U16, extremes(voxels.as_chunks().0.iter().map(|&voxel| u16::from_le_bytes(voxel)))),
    };
    shape.stored = stored;
    shape.range = range.map(|end| f64::from(end) + shape.offset);
}

fn extremes(voxels: impl Iterator<Item = u16>) -> [u16; 2] {
    voxels.fold([u16::MAX, 0], |[least, most], voxel| [least.min(voxel), most.max(voxel)])
}

/// Narrows wider types to 32-bit floats, in place, and finds the range.
fn make_floats(sample: Sample, Volume { shape, voxels, missing, warnings, .. }: &mut Volume) -> Result<()> {
    // Interpolation must not overflow either.
    let is_usable = |value: &f64| value.abs() < 1e30;
    let bytes = sample.bytes();
    let count = voxels.len() / bytes;
    let usable = voxels.chunks_exact(bytes).map(|voxel| sample.value(voxel)).filter(is_usable);
    let (least, most, found) =
        usable.fold((f64::MAX, f64::MIN, 0), |so_far, value| (so_far.0.min(value), so_far.1.max(value), so_far.2 + 1));
    if found == 0 {
        return Err(invalid!("none of its voxels is a finite number; check its type and byte order"));
    }
    let filler = (least as f32).next_down();
    if found < count {
        *missing = Some(filler);
        warnings.push(format!("{} voxels are no numbers or beyond 1e30, and are taken for empty space", count - found));
    }
    for index in 0..count {
        let value = Some(sample.value(&voxels[index * bytes..][..bytes])).filter(is_usable);
        voxels[index * 4..][..4].copy_from_slice(&value.map_or(filler, |value| value as f32).to_le_bytes());
    }
    voxels.truncate(count * 4);
    shape.range = [least, most];
    Ok(())
}
