//! Where the grids of voxels for ambient occlusion lie: one over the whole scene, and finer ones around the head.

use cyclorama_assets::Bounds;
use glam::{DAffine3, DMat4, DVec3, UVec2, UVec3};

use super::casters::{CasterView, screen_around};
use super::regions::{Head, near_regions};
use super::uniforms::Region;

/// The levels of the whole grid. Its sides are multiples of the coarsest level's voxel.
pub(super) const WHOLE_LEVELS: u32 = 4;
pub(super) const NEAR_LEVELS: u32 = 2;
/// The voxels along each side of a near grid.
pub(super) const NEAR_SIDE: u32 = 128;
/// No grid has more voxels than this, nor more along one side than the next.
pub(super) const MAX_VOXELS: u32 = NEAR_SIDE.pow(3);
pub(super) const MAX_SIDE: u32 = 320;
/// The pixels along a voxel's side, as the casters are drawn.
pub(super) const PIXELS_PER_VOXEL: u32 = 2;
/// The empty voxels on each side of the scene, into which the coarser levels spread.
const MARGIN_VOXELS: f64 = 8.0;
/// The casters are seen from this many voxels away.
const EYE_DISTANCE: f64 = 20_000.0;

/// A box of voxels, along the scene's axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Grid {
    center: DVec3,
    voxel_side: f64,
    pub size: UVec3,
    /// How far from the head it is used, in the scene's units.
    reach: f64,
}

/// The grids for casters within `bounds`.
pub(super) fn grids(bounds: Bounds, head: Head) -> Vec<Grid> {
    let whole = Grid::around(bounds);
    let half_voxels = f64::from(NEAR_SIDE) / 2.0;
    let near = near_regions(bounds, whole.voxel_side * half_voxels, head).map(|region| Grid {
        center: region.center,
        voxel_side: region.half_side / half_voxels,
        size: UVec3::splat(NEAR_SIDE),
        reach: region.reach(),
    });
    std::iter::once(whole).chain(near).collect()
}

impl Grid {
    /// About the finest grid that holds the box.
    fn around(bounds: Bounds) -> Self {
        let coarsest = f64::from(1u32 << (WHOLE_LEVELS - 1));
        let mut voxel_side = bounds.size().max_element() / f64::from(MAX_SIDE);
        loop {
            let size = (((bounds.size() / voxel_side + 2.0 * MARGIN_VOXELS) / coarsest).ceil() * coarsest).as_uvec3();
            if size.max_element() <= MAX_SIDE && size.element_product() <= MAX_VOXELS {
                return Self { center: bounds.center(), voxel_side, size, reach: 0.0 };
            }
            voxel_side *= 1.03;
        }
    }

    fn frame_from_scene(&self) -> DAffine3 {
        DAffine3::from_scale(DVec3::splat(self.voxel_side.recip())) * DAffine3::from_translation(-self.center)
    }

    pub fn region(&self) -> Region {
        let map_from_frame =
            DMat4::from_translation(DVec3::splat(0.5)) * DMat4::from_scale(self.size.as_dvec3().recip());
        Region {
            map_from_scene: map_from_frame * DMat4::from(self.frame_from_scene()),
            texel: self.voxel_side,
            reach: self.reach,
        }
    }

    /// A view along each axis. Every surface faces at least one of them well.
    pub fn views(&self) -> [CasterView; 3] {
        let half = self.size.as_dvec3() / 2.0;
        [[0, 1, 2], [1, 2, 0], [2, 0, 1]].map(|[across, up, back]| CasterView {
            frame_from_scene: self.frame_from_scene(),
            screen: screen_around(DVec3::ZERO, DVec3::AXES[across] * half, DVec3::AXES[up] * half),
            eye: DVec3::AXES[back] * EYE_DISTANCE,
            size: UVec2::new(self.size[across], self.size[up]) * PIXELS_PER_VOXEL,
        })
    }
}
