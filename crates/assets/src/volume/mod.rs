//! Volumes: voxels as they were read, their bricks in a flat file, and transfer functions.
//!
//! Voxel (x, y, z) lies at that point of the *grid*, and values between voxels are interpolated.

mod appearance;
mod bricks;
mod coarser;
mod histogram;
mod levels;
mod occupancy;
mod octree;
mod prepare;
mod sampler;
#[cfg(test)]
mod tests;
mod transfer;

use std::path::PathBuf;

use glam::{DAffine3, DVec3, UVec3};
use serde::{Deserialize, Serialize};

pub use self::appearance::Appearance;
pub use self::bricks::{BRICK_CELLS, BRICK_VOXELS, Brick, Bricked};
pub use self::histogram::Histogram;
pub use self::levels::Levels;
pub use self::occupancy::{BLOCK_CELLS, CROSSED_BAND, Occupancy, Visibility};
pub use self::octree::Octree;
pub use self::prepare::PreparedVolume;
pub use self::sampler::Sampler;
pub(crate) use self::transfer::stretch;
pub use self::transfer::{CtScale, Preset, TABLE_ENTRIES, Transfer};
use crate::read::Series;
use crate::{Bounds, Field, Metadata};

/// How a voxel is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stored {
    /// In 8 bits without a sign.
    U8,
    /// In 16.
    U16,
    /// As a 32-bit float.
    F32,
}

impl Stored {
    /// Of one voxel.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::F32 => 4,
        }
    }

    /// The first voxel in `bytes`.
    #[inline]
    fn value(self, bytes: &[u8]) -> f32 {
        match self {
            Self::U8 => bytes[0].into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    /// Calls `take` with each of the voxels in `bytes`.
    #[inline]
    pub(crate) fn each(self, bytes: &[u8], mut take: impl FnMut(f32)) {
        match self {
            Self::U8 => bytes.iter().for_each(|&voxel| take(voxel.into())),
            Self::U16 => bytes.as_chunks().0.iter().for_each(|&voxel| take(u16::from_le_bytes(voxel).into())),
            Self::F32 => bytes.as_chunks().0.iter().for_each(|&voxel| take(f32::from_le_bytes(voxel))),
        }
    }
}

/// All of a volume but its voxels.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// In voxels.
    pub size: UVec3,
    /// Spacing, direction and origin.
    pub scene_from_grid: DAffine3,
    /// How a voxel is kept.
    pub stored: Stored,
    /// What is added to a stored voxel to give the file's value, which may have a sign.
    pub offset: f64,
    /// The least and the greatest of the file's values.
    pub range: [f64; 2],
}

impl Shape {
    /// The far corner of the grid. A single slice is one cell thick.
    pub fn cells(&self) -> UVec3 {
        (self.size - 1).max(UVec3::ONE)
    }

    /// The box around it, in the scene.
    pub fn bounds(&self) -> Bounds {
        Bounds { min: DVec3::ZERO, max: self.cells().as_dvec3() }.transformed(&self.scene_from_grid)
    }

    /// From voxel to voxel along each axis, in the scene.
    pub fn spacing(&self) -> DVec3 {
        DVec3::from([0, 1, 2].map(|axis| self.scene_from_grid.matrix3.col(axis).length()))
    }
}

/// A volume in memory.
#[derive(Debug, Clone)]
pub struct Volume {
    /// What the voxels mean.
    pub shape: Shape,
    /// Little-endian and finite; X runs fastest, and then Y.
    pub voxels: Vec<u8>,
    /// The stored value of the voxels that the file had no number for. It lies just below all others.
    pub missing: Option<f32>,
    /// Whether its file says that its values are Hounsfield units, as that of a CT does.
    pub is_hounsfield: bool,
    /// What its file says of units, of the up axis and of time.
    pub metadata: Metadata,
    /// All the fields of its file, if that names them. The voxels are those of one.
    pub fields: Vec<Field>,
    /// The place among those of the field that is read unless the user chooses.
    pub default_field: usize,
    /// All the series of its folder, if it comes from DICOM files. The voxels are those of one.
    pub series: Vec<Series>,
    /// The other files that were read for it.
    pub side_files: Vec<PathBuf>,
    /// What the user should hear.
    pub warnings: Vec<String>,
}

impl Volume {
    /// A volume in which every voxel has a number.
    pub fn new(shape: Shape, voxels: Vec<u8>) -> Self {
        Self {
            shape,
            voxels,
            missing: None,
            is_hounsfield: false,
            metadata: Metadata::default(),
            fields: Vec::new(),
            default_field: 0,
            series: Vec::new(),
            side_files: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The stored value of the voxel at that [`index`].
    #[inline]
    pub(crate) fn stored(&self, index: usize) -> f32 {
        self.shape.stored.value(&self.voxels[index * self.shape.stored.bytes()..])
    }
}

/// Every point of a lattice of `size`, X fastest.
pub fn lattice(size: UVec3) -> impl Iterator<Item = UVec3> {
    (0..size.z).flat_map(move |z| (0..size.y).flat_map(move |y| (0..size.x).map(move |x| UVec3::new(x, y, z))))
}

/// Where `at` comes in [`lattice`].
pub fn index(size: UVec3, at: UVec3) -> usize {
    (at.z as usize * size.y as usize + at.y as usize) * size.x as usize + at.x as usize
}
