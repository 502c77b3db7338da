//! Reading a volume's values between its voxels, on the processor.

use glam::{DVec3, FloatExt, UVec3};

use super::{BRICK_CELLS, BRICK_VOXELS, Bricked, index};
use crate::Error;

/// Interpolates the original voxels. It holds one brick, so it suits points that follow each other along a ray.
pub struct Sampler<'a> {
    volume: &'a Bricked,
    /// The brick that `voxels` holds.
    brick: Option<UVec3>,
    voxels: Vec<u8>,
}

impl<'a> Sampler<'a> {
    /// This reads nothing yet.
    pub fn new(volume: &'a Bricked) -> Self {
        Self { volume, brick: None, voxels: Vec::new() }
    }

    /// The file's value at a point of the grid, or else at the nearest that is in it.
    pub fn value(&mut self, point: DVec3) -> Result<f64, Error> {
        let shape = self.volume.shape();
        let point = point.clamp(DVec3::ZERO, shape.cells().as_dvec3());
        let cell = point.as_uvec3().min(shape.cells() - 1);
        let brick = cell / BRICK_CELLS;
        if self.brick.take() != Some(brick) {
            self.volume.read_brick(brick.into(), &mut self.voxels)?;
        }
        self.brick = Some(brick);

        let weights = point - cell.as_dvec3();
        let voxel = |x, y, z| {
            let place = index(UVec3::splat(BRICK_VOXELS), cell % BRICK_CELLS + UVec3::new(x, y, z));
            f64::from(shape.stored.value(&self.voxels[place * shape.stored.bytes()..]))
        };
        let in_row = |y, z| voxel(0, y, z).lerp(voxel(1, y, z), weights.x);
        let in_slice = |z| in_row(0, z).lerp(in_row(1, z), weights.y);
        Ok(in_slice(0).lerp(in_slice(1), weights.z) + shape.offset)
    }

    /// The change of the value over one cell along each axis.
    pub fn gradient(&mut self, point: DVec3) -> Result<DVec3, Error> {
        let mut gradient = DVec3::ZERO;
        for (axis, direction) in DVec3::AXES.into_iter().enumerate() {
            gradient[axis] = self.value(point + direction / 2.0)? - self.value(point - direction / 2.0)?;
        }
        Ok(gradient)
    }
}
