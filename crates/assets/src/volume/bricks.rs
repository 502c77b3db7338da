//! A volume as a flat file, of which a node reads only the bricks that it draws.
//!
//! ```text
//! header | bricks, level by level | their checksums | each block's least and greatest voxel | directory
//! ```
//!
//! Bricks lie in cubes of several, so that a box of the volume takes few runs of the file.

use std::fs::File;
use std::io;

use glam::{BVec3, DAffine3, DVec3, UVec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::appearance::Clearing;
use super::{BLOCK_CELLS, Levels, Shape, Volume, index, lattice};
use crate::cache::Cached;
use crate::format::{Blob, BlobWriter, Header, Stamp};
use crate::{AssetFile, Error, Field, Metadata, Span};

const MAGIC: [u8; 8] = *b"CYCLOVOL";
/// The bricks along each side of a cube that lies together in the file.
const CUBE_BRICKS: u32 = 4;

/// Along each side of a brick.
pub const BRICK_CELLS: u32 = 16;
/// With its ghosts, which are its neighbours' voxels: one for interpolating up to its far faces, and one for the
/// gradient there.
pub const BRICK_VOXELS: u32 = BRICK_CELLS + 2;

/// A brick of one level of a volume.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Brick {
    /// The original is level 0, and each level has cells twice as long as the one before.
    pub level: u32,
    /// Among the bricks of its level.
    pub at: UVec3,
}

impl From<UVec3> for Brick {
    /// A brick of the original.
    fn from(at: UVec3) -> Self {
        Self { level: 0, at }
    }
}

/// A volume, ready to draw.
#[derive(Debug)]
pub struct Bricked {
    span: Span,
    directory: Directory,
    /// By a brick's place in the file.
    checksums: Vec<u64>,
}

/// Everything small, as CBOR.
#[derive(Debug, Serialize, Deserialize)]
struct Directory {
    shape: Shape,
    checksums: Blob,
    extremes: Blob,
    origin: Origin,
}

/// What a volume's bricks were made from, and how.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    pub sources: Vec<Stamp>,
    /// Stands in for `sources` where their names may be a patient's.
    pub fingerprint: Option<[u8; 32]>,
    pub levels: Levels,
    pub is_hounsfield: bool,
    /// What was done to its padding, if it has any.
    pub clearing: Option<Clearing>,
    pub metadata: Metadata,
    pub fields: Vec<Field>,
    pub default_field: usize,
    pub warnings: Vec<String>,
}

impl Origin {
    /// The origin of a volume that has no file, and whose padding is as it was.
    pub fn of(volume: &Volume) -> Self {
        Self {
            sources: Vec::new(),
            fingerprint: None,
            levels: volume.levels(),
            is_hounsfield: volume.is_hounsfield,
            clearing: None,
            metadata: volume.metadata.clone(),
            fields: volume.fields.clone(),
            default_field: volume.default_field,
            warnings: volume.warnings.clone(),
        }
    }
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
    pub(super) fn backward_axes(&self) -> BVec3 {
        let axes = [0, 1, 2].map(|axis| self.scene_from_grid.matrix3.col(axis));
        BVec3::from(axes.map(|axis| axis[axis.abs().max_position()] < 0.0))
    }

    /// The shape of its bricks: in the same place, with no backward axis.
    pub(super) fn forward(self) -> Self {
        let backward = self.backward_axes();
        let start = DAffine3::from_translation(UVec3::select(backward, self.cells(), UVec3::ZERO).as_dvec3());
        let mirror = DAffine3::from_scale(DVec3::select(backward, DVec3::NEG_ONE, DVec3::ONE));
        Self { scene_from_grid: self.scene_from_grid * start * mirror, ..self }
    }

    /// Every brick, in the order of the file.
    fn stored_bricks(&self) -> impl Iterator<Item = UVec3> + use<> {
        let bricks = self.bricks();
        let corners = lattice(bricks.map(|side| side.div_ceil(CUBE_BRICKS))).map(|cube| cube * CUBE_BRICKS);
        corners.flat_map(move |corner| lattice(cube_size(bricks, corner)).map(move |within| corner + within))
    }

    /// Where a brick comes among [`Self::stored_bricks`].
    pub(super) fn place_of(&self, brick: UVec3) -> usize {
        let corner = brick / CUBE_BRICKS * CUBE_BRICKS;
        let cube = cube_size(self.bricks(), corner);
        let [all, before, own] = [self.bricks(), corner, cube].map(|sides| sides.as_usizevec3());
        let in_earlier_slabs = all.x * all.y * before.z;
        let in_earlier_rows = all.x * before.y * own.z;
        in_earlier_slabs + in_earlier_rows + before.x * own.y * own.z + index(cube, brick - corner)
    }
}

/// The cubes at the far faces are cut short.
fn cube_size(bricks: UVec3, corner: UVec3) -> UVec3 {
    (bricks - corner).min(UVec3::splat(CUBE_BRICKS))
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

    /// Replaces `out` with a brick's voxels.
    fn copy_brick(&self, brick: UVec3, out: &mut Vec<u8>) {
        let bytes = self.shape.stored.bytes();
        let is_x_backward = self.shape.backward_axes().x;
        out.clear();
        for row in self.rows(brick * BRICK_CELLS, BRICK_VOXELS) {
            if is_x_backward {
                out.extend(row.rchunks_exact(bytes).flatten());
            } else {
                out.extend_from_slice(row);
            }
            for _ in row.len() / bytes..BRICK_VOXELS as usize {
                out.extend_from_within(out.len() - bytes..);
            }
        }
    }

    fn extremes_of_block(&self, block: UVec3) -> [f32; 2] {
        let mut extremes = [f32::MAX, f32::MIN];
        for row in self.rows(block * BLOCK_CELLS, BLOCK_CELLS + 1) {
            self.shape.stored.each(row, |voxel| extremes = [extremes[0].min(voxel), extremes[1].max(voxel)]);
        }
        extremes
    }

    pub(super) fn write(&self, origin: Origin, file: &File, progress: &dyn Fn(f32)) -> io::Result<()> {
        let shape = self.shape.forward();
        let mut writer = BlobWriter::begin(file)?;
        let mut checksums = Vec::new();
        let mut voxels = Vec::new();
        let mut coarser: Option<Self> = None;
        for (level, level_shape) in shape.levels().enumerate() {
            if level > 0 {
                coarser = Some(coarser.as_ref().unwrap_or(self).halved());
            }
            for brick in level_shape.stored_bricks() {
                if level == 0 && brick.x + brick.y == 0 {
                    progress(brick.z as f32 / shape.bricks().z as f32);
                }
                coarser.as_ref().unwrap_or(self).copy_brick(brick, &mut voxels);
                checksums.push(writer.push(&voxels)?.checksum);
            }
        }
        let blocks = Vec::from_iter(lattice(shape.blocks()));
        let extremes: Vec<_> = blocks.into_par_iter().map(|block| self.extremes_of_block(block)).collect();
        let checksums = writer.push(bytemuck::cast_slice(&checksums))?;
        let extremes = writer.push(bytemuck::cast_slice(&extremes))?;
        writer.finish(MAGIC, &Directory { shape, checksums, extremes, origin })
    }
}

impl Bricked {
    /// Writes a volume as it is to a temporary file without a name.
    pub fn from_volume(volume: &Volume) -> Result<Self, Error> {
        let origin = Origin::of(volume);
        Self::load(Span::filling(AssetFile::temporary(|file| volume.write(origin, file, &|_| ()))?)?)
    }

    /// Reads the tables of the volume that lies there.
    pub fn load(span: Span) -> Result<Self, Error> {
        let directory: Directory = span.directory(MAGIC)?;
        Ok(Self { checksums: span.table(directory.checksums)?, directory, span })
    }

    /// Where it lies.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// What its voxels mean.
    pub fn shape(&self) -> &Shape {
        &self.directory.shape
    }

    /// Replaces `bytes` with the voxels of a brick.
    pub fn read_brick(&self, brick: Brick, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let places = (0..=brick.level).zip(self.shape().levels()).map(|(level, shape)| match level == brick.level {
            true => shape.place_of(brick.at),
            false => shape.bricks().as_usizevec3().element_product(),
        });
        let blob = self.blob(places.sum());
        self.span.read(blob, bytes).map_err(|error| error.with_source(self.sources()))
    }

    /// The least and the greatest stored value in each block.
    pub(super) fn extremes(&self) -> Result<Vec<[f32; 2]>, Error> {
        self.span.table(self.directory.extremes)
    }

    pub(super) fn origin(&self) -> &Origin {
        &self.directory.origin
    }

    /// A brick's size is a multiple of a blob's alignment, so there are no gaps.
    fn blob(&self, place: usize) -> Blob {
        let len = self.shape().brick_bytes() as u64;
        Blob { offset: size_of::<Header>() as u64 + place as u64 * len, len, checksum: self.checksums[place] }
    }
}

impl Cached for Bricked {
    fn load(span: Span) -> Result<Self, Error> {
        Self::load(span)
    }

    fn sources(&self) -> &[Stamp] {
        &self.origin().sources
    }

    fn is_intact(&self) -> bool {
        self.span.is_intact(self.directory.extremes)
            && (0..self.checksums.len()).into_par_iter().all(|place| self.span.is_intact(self.blob(place)))
    }

    fn warn(&mut self, warning: String) {
        self.directory.origin.warnings.push(warning);
    }
}
