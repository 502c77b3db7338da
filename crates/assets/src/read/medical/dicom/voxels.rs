//! The voxels of one time step, from its slices.

use glam::{IVec2, UVec2};
use rayon::prelude::*;

use super::grid::{Grid, Placed};
use super::pixels;
use crate::read::error::{Result, invalid};
use crate::read::medical::values::{check_size, shift, zeroed};
use crate::read::{Sample, limits, volume};
use crate::volume::{Stored, Volume};

/// How the values are kept in memory.
#[derive(Clone, Copy)]
enum Storage {
    /// As whole numbers of that many bytes, to which `offset` must be added. Padding is stored as zero.
    Whole {
        bytes: usize,
        offset: f32,
    },
    Float,
}

pub(super) fn read(grid: &Grid<'_>, step: usize) -> Result<Volume> {
    let size = check_size(grid.size.as_u64vec3().to_array())?;
    let slices = &grid.steps[step];
    let has_padding = slices.iter().any(|placed| placed.slice.image.format.padding.is_some());
    let storage = Storage::of(slices, has_padding);
    let sample = match storage {
        Storage::Whole { bytes, .. } => Sample::Unsigned(bytes),
        Storage::Float => Sample::Float(4),
    };

    let slice_bytes = size.x as usize * size.y as usize * sample.bytes();
    let mut voxels = zeroed(slice_bytes as u64 * u64::from(size.z))?;
    voxels.par_chunks_exact_mut(slice_bytes).enumerate().try_for_each(|(z, out)| {
        let values = read_plane(grid, step, z).map_err(|cause| cause.at(format_args!("slice {}", z + 1)))?;
        storage.write(&values, out);
        Result::<()>::Ok(())
    })?;

    let mut volume = volume::decode(size, grid.lps_from_grid, sample, voxels)?;
    if has_padding {
        // The only warning so far is of voxels that are no numbers, and those are the padding.
        volume.warnings.clear();
    }
    if let Storage::Whole { offset, .. } = storage {
        if has_padding && volume.shape.range[0] == 0.0 {
            mark_padding(&mut volume)?;
        }
        shift(&mut volume, offset.into());
    }
    Ok(volume)
}

impl Storage {
    fn of(slices: &[Placed<'_>], has_padding: bool) -> Self {
        let first = slices[0].slice;
        let format = &first.image.format;
        let is_alike = |placed: &Placed<'_>| {
            let own = &placed.slice.image.format;
            placed.slice.frame.rescale == first.frame.rescale
                && own.bytes == format.bytes
                && own.is_signed == format.is_signed
        };
        if format.bytes > 2 || !first.frame.rescale.is_shift() || !slices.iter().all(is_alike) {
            return Self::Float;
        }
        let least = if format.is_signed { -(1 << (8 * format.bytes - 1)) } else { 0 };
        let offset = (least - i32::from(has_padding)) as f32 + first.frame.rescale.intercept as f32;
        Self::Whole { bytes: if has_padding { 2 } else { format.bytes }, offset }
    }

    fn write(self, values: &[f32], out: &mut [u8]) {
        // A cast to a whole number rounds down, and makes zero of NaN.
        match self {
            Self::Whole { bytes: 1, offset } => {
                out.iter_mut().zip(values).for_each(|(out, value)| *out = (value - offset + 0.5) as u8);
            }
            Self::Whole { offset, .. } => {
                let voxels = out.as_chunks_mut().0.iter_mut().zip(values);
                voxels.for_each(|(out, value)| *out = ((value - offset + 0.5) as u16).to_le_bytes());
            }
            Self::Float => {
                out.as_chunks_mut().0.iter_mut().zip(values).for_each(|(out, value)| *out = value.to_le_bytes())
            }
        }
    }
}

/// Takes the 16-bit voxels that are zero for missing ones, and moves them to just below the others.
fn mark_padding(volume: &mut Volume) -> Result<()> {
    debug_assert_eq!(volume.shape.stored, Stored::U16);
    let voxels = volume.voxels.as_chunks_mut().0;
    let measured = voxels.iter().map(|&voxel| u16::from_le_bytes(voxel)).filter(|&voxel| voxel != 0);
    let least = measured.min().ok_or_else(|| invalid!("all its pixels are padding"))?;
    voxels.iter_mut().filter(|voxel| **voxel == [0; 2]).for_each(|voxel| *voxel = (least - 1).to_le_bytes());
    volume.missing = Some((least - 1).into());
    volume.shape.range[0] = least.into();
    Ok(())
}

/// The values of the grid's slice `z`.
fn read_plane(grid: &Grid<'_>, step: usize, z: usize) -> Result<Vec<f32>> {
    let ([lower, upper], share) = grid.neighbours(step, z);
    let mut values = read_aligned(grid, lower)?;
    if share > 0.0 {
        for (value, above) in values.iter_mut().zip(read_aligned(grid, upper)?) {
            let nearer = if share < 0.5 { *value } else { above };
            let between = *value + (above - *value) * share as f32;
            *value = if between.is_nan() { nearer } else { between };
        }
    }
    Ok(values)
}

/// A slice's values. If it lies to one side of the grid, they are moved by whole pixels.
fn read_aligned(grid: &Grid<'_>, placed: Placed<'_>) -> Result<Vec<f32>> {
    let values = pixels::read(placed.slice)?;
    let size = grid.size.truncate();
    let corner = grid.lps_from_grid.inverse().transform_point3(placed.position).truncate().round().as_ivec2();
    if corner == IVec2::ZERO {
        return Ok(values);
    }
    let empty = values.iter().copied().fold(f32::NAN, f32::min);
    limits::collect((0..size.element_product()).map(|index| {
        let source = UVec2::new(index % size.x, index / size.x).as_ivec2().saturating_sub(corner).as_uvec2();
        if source.cmplt(size).all() { values[(source.y * size.x + source.x) as usize] } else { empty }
    }))
}
