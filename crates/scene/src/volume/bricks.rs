//! A volume as a flat file, of which a node reads only the bricks that it draws.
//!
//! ```text
//! bricks | each block's least and greatest voxel | the shape, as CBOR | its length
//! ```
//!
//! The file lasts for one show, and is read only by the program that wrote it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use glam::{BVec3, DAffine3, DVec3, UVec3};
use rayon::prelude::*;

use super::{BLOCK_CELLS, Shape, Volume, index, lattice};
use crate::Error;

/// Along each side of a brick.
pub const BRICK_CELLS: u32 = 16;
/// With its ghosts, which are its neighbours' voxels: one for interpolating up to its far faces, and one for the
/// gradient there.
pub const BRICK_VOXELS: u32 = BRICK_CELLS + 2;

/// A volume, ready to draw.
#[derive(Debug)]
pub struct Bricked {
    file: File,
    path: PathBuf,
    shape: Shape,
}

impl Shape {
    /// How many bricks lie along each axis.
    pub fn bricks(&self) -> UVec3 {
        self.cells().map(|cells| cells.div_ceil(BRICK_CELLS))
    }

    /// How many blocks.
    pub fn blocks(&self) -> UVec3 {
        self.cells().map(|cells| cells.div_ceil(BLOCK_CELLS))
    }

    /// Of one brick.
    pub fn brick_bytes(&self) -> usize {
        BRICK_VOXELS.pow(3) as usize * self.stored.bytes()
    }

    /// The axes that run against the scene's. Bricks hold them reversed, because the gradient is taken towards the next
    /// voxel, and the light would otherwise depend on the order in which a file stores the same body.
    fn backward_axes(&self) -> BVec3 {
        let axes = [0, 1, 2].map(|axis| self.scene_from_grid.matrix3.col(axis));
        BVec3::from(axes.map(|axis| axis[axis.abs().max_position()] < 0.0))
    }

    /// The shape of its bricks: in the same place, with no backward axis.
    fn forward(self) -> Self {
        let backward = self.backward_axes();
        let start = DAffine3::from_translation(UVec3::select(backward, self.cells(), UVec3::ZERO).as_dvec3());
        let mirror = DAffine3::from_scale(DVec3::select(backward, DVec3::NEG_ONE, DVec3::ONE));
        Self { scene_from_grid: self.scene_from_grid * start * mirror, ..self }
    }

    fn brick_offset(&self, brick: UVec3) -> u64 {
        index(self.bricks(), brick) as u64 * self.brick_bytes() as u64
    }
}

impl Volume {
    /// The rows of a cube of voxels, each cut short at the volume's edge. Beyond the last row, that one repeats.
    /// The corner is in the bricks' grid, but each row runs as it does in the file.
    fn rows(&self, corner: UVec3, side: u32) -> impl Iterator<Item = &[u8]> {
        let (size, bytes) = (self.shape.size, self.shape.stored.bytes());
        let backward = self.shape.backward_axes();
        let extent = UVec3::new(side.min(size.x - corner.x), 1, 1);
        lattice(UVec3::new(1, side, side)).map(move |row| {
            let start = (corner + row).min(size - 1);
            let first = index(size, UVec3::select(backward, size - extent - start, start));
            &self.voxels[first * bytes..][..extent.x as usize * bytes]
        })
    }

    fn write(&self, file: &File, progress: &dyn Fn(f32)) -> io::Result<()> {
        let shape = &self.shape.forward();
        let mut out = BufWriter::with_capacity(1 << 20, file);
        let (bricks, bytes) = (shape.bricks(), shape.stored.bytes());
        let is_x_backward = self.shape.backward_axes().x;
        let mut reversed = Vec::new();
        for brick in lattice(bricks) {
            if brick.x + brick.y == 0 {
                progress(brick.z as f32 / bricks.z as f32);
            }
            for row in self.rows(brick * BRICK_CELLS, BRICK_VOXELS) {
                let row = if is_x_backward {
                    reversed.clear();
                    reversed.extend(row.rchunks_exact(bytes).flatten());
                    &reversed[..]
                } else {
                    row
                };
                out.write_all(row)?;
                (row.len() / bytes..BRICK_VOXELS as usize)
                    .try_for_each(|_| out.write_all(&row[row.len() - bytes..]))?;
            }
        }
        let extremes = |block: UVec3| {
            let [mut least, mut most] = [f32::MAX, f32::MIN];
            for row in self.rows(block * BLOCK_CELLS, BLOCK_CELLS + 1) {
                shape.stored.each(row, |voxel| (least, most) = (least.min(voxel), most.max(voxel)));
            }
            [least, most].map(f32::to_le_bytes)
        };
        let blocks: Vec<_> = Vec::from_iter(lattice(shape.blocks())).into_par_iter().map(extremes).collect();
        out.write_all(blocks.as_flattened().as_flattened())?;
        let mut encoded = Vec::new();
        ciborium::into_writer(shape, &mut encoded).map_err(io::Error::other)?;
        out.write_all(&encoded)?;
        out.write_all(&(encoded.len() as u16).to_le_bytes())?;
        out.flush()
    }
}

impl Bricked {
    /// Writes a volume to a temporary file without a name, which goes when the last process closes it.
    pub fn from_volume(volume: &Volume, progress: &dyn Fn(f32)) -> Result<Self, Error> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile_in(&folder).and_then(|file| volume.write(&file, progress).map(|()| file));
        let file = file.map_err(|cause| Error::Write { folder, cause })?;
        let path = cyclorama_platform::descriptor_path(&file).into();
        Ok(Self { file, path, shape: volume.shape.forward() })
    }

    /// Opens what [`Self::path`] names, or a copy of it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        let open = || {
            let file = File::open(&path)?;
            let (end, mut length) = (file.metadata()?.len().saturating_sub(2), [0; 2]);
            file.read_exact_at(&mut length, end)?;
            let mut encoded = vec![0; u16::from_le_bytes(length).into()];
            let start = end.saturating_sub(encoded.len() as u64);
            file.read_exact_at(&mut encoded, start)?;
            Ok((file, ciborium::from_reader(&encoded[..]).map_err(io::Error::other)?))
        };
        let (file, shape) = open().map_err(|cause| Error::Open { path: path.clone(), cause })?;
        Ok(Self { file, path, shape })
    }

    /// By which another process of this host opens it, for as long as this value lives.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What its voxels mean.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Replaces `bytes` with the voxels of a brick.
    pub fn read_brick(&self, brick: UVec3, bytes: &mut Vec<u8>) -> Result<(), Error> {
        bytes.resize(self.shape.brick_bytes(), 0);
        self.read(bytes, self.shape.brick_offset(brick))
    }

    /// The least and the greatest stored value in each block.
    pub(super) fn extremes(&self) -> Result<Vec<[f32; 2]>, Error> {
        let mut words = vec![[[0; 4]; 2]; self.shape.blocks().as_usizevec3().element_product()];
        self.read(bytemuck::cast_slice_mut(&mut words), self.shape.brick_offset(self.shape.bricks() * UVec3::Z))?;
        Ok(words.into_iter().map(|block| block.map(f32::from_le_bytes)).collect())
    }

    fn read(&self, bytes: &mut [u8], offset: u64) -> Result<(), Error> {
        self.file.read_exact_at(bytes, offset).map_err(|cause| Error::Open { path: self.path.clone(), cause })
    }
}
