//! The regions around the head, in which a large scene has finer shadows and finer occlusion.

use cyclorama_assets::Bounds;
use cyclorama_site::Detail;
use glam::DVec3;

use crate::Moment;

/// A scene has at most this many regions of each sort, beside the one that covers all of it.
pub(super) const MAX_NEAR_REGIONS: usize = 3;
/// Each region is this many times as fine as the one before it.
const REFINEMENT: f64 = 4.0;
/// A region moves in steps of this share of its half side, so it is seldom drawn again.
const STEP: f64 = 0.25;
/// The share of its half side within which a region is used. The head is up to half a step from its middle along each axis.
const REACH: f64 = 0.75;
/// Little would be seen of a region whose half side is less than this in the room.
const MIN_HALF_METRES: f64 = 1.5;

/// The viewer, in the scene's coordinates.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub position: DVec3,
    /// The metres of the room in one unit of the scene.
    pub metres_per_unit: f64,
}

impl Head {
    pub fn of(moment: &Moment, detail: &Detail) -> Self {
        let room_from_scene = moment.anchors.room_from_scene;
        Self {
            position: room_from_scene.inverse().transform_point3(detail.head.as_dvec3()),
            metres_per_unit: room_from_scene.matrix3.y_axis.length(),
        }
    }
}

/// A cube in the scene's coordinates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct NearRegion {
    pub center: DVec3,
    pub half_side: f64,
}

impl NearRegion {
    /// How far from the head it is used.
    pub fn reach(&self) -> f64 {
        REACH * self.half_side
    }
}

/// The regions that reach some of `bounds`, the largest first. `half_side` is what a region as coarse as the whole would have.
pub(super) fn near_regions(bounds: Bounds, half_side: f64, head: Head) -> impl Iterator<Item = NearRegion> {
    let distance = head.position.distance(head.position.clamp(bounds.min, bounds.max));
    let regions = (1..=MAX_NEAR_REGIONS as i32).map(move |level| {
        let half_side = half_side / REFINEMENT.powi(level);
        let step = STEP * half_side;
        NearRegion { center: bounds.min + ((head.position - bounds.min) / step).round() * step, half_side }
    });
    regions.take_while(move |region| {
        distance < region.reach() && region.half_side * head.metres_per_unit >= MIN_HALF_METRES
    })
}
