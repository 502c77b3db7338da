//! From the numbers that a file stores to one value for each voxel.

use glam::{DAffine3, U64Vec3, UVec3};
use rayon::prelude::*;

use crate::read::error::{Cause, Result};
use crate::read::{Sample, VolumeOptions, limits, volume};
use crate::volume::Volume;
use crate::{Channel, Field};

/// What a stored number is multiplied by, and what is then added, to give its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Rescale {
    pub slope: f64,
    pub intercept: f64,
}

/// The little-endian numbers of a volume, of which each voxel may have several.
pub(super) struct Numbers {
    pub bytes: Vec<u8>,
    pub sample: Sample,
    pub components: usize,
    /// Whether all voxels' first components come before their second ones.
    pub is_planar: bool,
    pub rescale: Rescale,
}

impl Rescale {
    pub const NONE: Self = Self { slope: 1.0, intercept: 0.0 };

    #[inline]
    pub fn apply(self, stored: f64) -> f64 {
        stored * self.slope + self.intercept
    }

    /// Whether it only adds a small whole number, so that whole numbers can be kept as they are stored.
    pub fn is_shift(self) -> bool {
        self.slope == 1.0 && self.intercept.fract() == 0.0 && self.intercept.abs() <= 1e6
    }
}

impl Numbers {
    /// Makes a volume of one component, or else of the length of each voxel's vector.
    pub fn into_volume(self, size: UVec3, scene_from_grid: DAffine3, component: Option<usize>) -> Result<Volume> {
        let is_short = self.sample.bytes() <= 2;
        if self.components == 1 && (self.rescale == Rescale::NONE || is_short && self.rescale.is_shift()) {
            let mut volume = volume::decode(size, scene_from_grid, self.sample, self.bytes)?;
            shift(&mut volume, self.rescale.intercept);
            return Ok(volume);
        }

        let count = size.as_usizevec3().element_product();
        let component = component.or((self.components == 1).then_some(0));
        let value = |voxel: usize, part: usize| {
            let index = if self.is_planar { part * count + voxel } else { voxel * self.components + part };
            let bytes = self.sample.bytes();
            self.rescale.apply(self.sample.value(&self.bytes[index * bytes..][..bytes]))
        };
        let mut floats = zeroed(4 * count as u64)?;
        floats.par_chunks_exact_mut(4).enumerate().for_each(|(voxel, out)| {
            let length = || (0..self.components).map(|part| value(voxel, part).powi(2)).sum::<f64>().sqrt();
            let value = component.map_or_else(length, |part| value(voxel, part));
            out.copy_from_slice(&(value as f32).to_le_bytes());
        });
        volume::decode(size, scene_from_grid, Sample::Float(4), floats)
    }
}

/// Adds to all the values of a volume.
pub(super) fn shift(volume: &mut Volume, amount: f64) {
    volume.shape.offset += amount;
    volume.shape.range = volume.shape.range.map(|end| end + amount);
}

/// The channel that the user has chosen, or else all of the first field.
pub(super) fn choose_channel(fields: &[Field], given: &VolumeOptions) -> Result<Channel> {
    match &given.field {
        Some(choice) => choice.among(fields).map_err(Cause::Invalid),
        None => Ok(Channel { field: 0, component: None }),
    }
}

pub(super) fn check_size(size: [u64; 3]) -> Result<UVec3> {
    size.iter().try_for_each(|&side| limits::VOLUME_SIDE.check(side))?;
    Ok(U64Vec3::from(size).as_uvec3())
}

/// Room for voxels, which takes no memory until they are written.
pub(super) fn zeroed(bytes: u64) -> Result<Vec<u8>> {
    limits::VOLUME_BYTES.check(bytes)?;
    bytemuck::try_zeroed_vec(bytes as usize).map_err(|()| Cause::Memory(bytes))
}

/// Reverses the bytes of each number.
pub(super) fn swap_bytes(numbers: &mut [u8], number_bytes: usize) {
    numbers.chunks_exact_mut(number_bytes).for_each(<[u8]>::reverse);
}
