//! Choosing on the processor what a task draws: the level of detail, then the meshlets that can show in its rectangle.
//!
//! Only the test against the sub-frustum depends on the task, and it drops only what cannot touch the rectangle. So
//! tasks that tile a view draw the pixels of the whole view.

mod batches;
mod frustum;
mod looks;
mod marks;
mod pages;
mod pose;
mod section;
pub(crate) mod walk;

use cyclorama_site::{Detail, PixelRect, View};
use glam::Vec3;

pub use self::batches::{PlacedBody, SeenBatch};
pub use self::looks::{InstanceLook, InstanceLooks};
pub use self::marks::MarkSize;
pub use self::pose::{Lod, Place, Pose};
pub use self::section::SectionTest;
use crate::bounds::Bounds;
use crate::{ModelRange, PlacedModel};

/// What a task looks at.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    /// The models, each in its place.
    pub models: &'a [PlacedModel<'a>],
    /// The task's range of those models, unless it draws all of them.
    pub range: Option<&'a ModelRange>,
    /// The animation clock.
    pub seconds: f64,
    /// The whole view.
    pub view: &'a View,
    /// The task's part of it.
    pub rect: PixelRect,
    /// What detail is chosen from.
    pub detail: &'a Detail,
    /// Whether back faces are drawn even where they could be culled.
    pub both_sides: bool,
}

/// An instance that may show.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    /// The number that its batch was selected under.
    pub batch: u32,
    /// Index into [`Prepared::instances`](crate::Prepared::instances).
    pub instance: u32,
    /// Index into [`Prepared::parts`](crate::Prepared::parts).
    pub part: u32,
    /// Where it stands.
    pub place: Place,
}

/// The meshlets that one placement draws of one group.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    /// Index into [`Selection::placements`].
    pub placement: u32,
    /// Index into [`Prepared::groups`](crate::Prepared::groups).
    pub group: u32,
    /// A bit for each of the group's meshlets.
    pub meshlets: u64,
    /// The middle of the group, in the room.
    pub center: Vec3,
    /// Half the sides of a box around it there.
    pub half: Vec3,
}

impl Pick {
    /// The index of each of its meshlets within the group.
    pub fn indices(&self) -> impl Iterator<Item = usize> + use<> {
        let remaining = |bits: u64| (bits != 0).then_some(bits);
        std::iter::successors(remaining(self.meshlets), move |bits| remaining(bits & (bits - 1)))
            .map(|bits| bits.trailing_zeros() as usize)
    }
}

/// The answer to a [`Query`]. Keep it from frame to frame to reuse its memory.
#[derive(Debug, Default)]
pub struct Selection {
    /// By batch and instance.
    pub placements: Vec<Placement>,
    /// By placement, and then in the order of [`Prepared::levels`](crate::Prepared::levels).
    pub picks: Vec<Pick>,
}

impl Selection {
    /// Empties it.
    pub fn clear(&mut self) {
        self.placements.clear();
        self.picks.clear();
    }

    /// Adds what the task draws of a batch, in time proportional to that and to the instances that are in sight. Ranges
    /// that tile the data share out what a task without a range draws.
    pub fn add(&mut self, number: u32, batch: &SeenBatch<'_>) {
        for walk in batch.walks() {
            let placement = self.placements.len() as u32;
            let pick_count = self.picks.len();
            walk.descend(0, &mut |reached| {
                let group = reached.node.first;
                let meshlets = walk.pick(&walk.model.groups()[group as usize], reached.is_inside);
                if meshlets != 0 {
                    let (center, half) = reached.node.extent.transformed(&walk.place.room_from_mesh);
                    self.picks.push(Pick { placement, group, meshlets, center: center.into(), half: half.into() });
                }
            });
            if self.picks.len() > pick_count {
                self.placements.push(Placement {
                    batch: number,
                    instance: walk.instance,
                    part: walk.part,
                    place: walk.place,
                });
            }
        }
    }

    /// The corners of a box in the room around all that it draws, if it draws anything.
    pub fn corners(&self) -> impl Iterator<Item = Vec3> + use<> {
        let ends = self.picks.iter().flat_map(|pick| [pick.center - pick.half, pick.center + pick.half]);
        Bounds::around(ends.map(|end| end.as_dvec3())).into_iter().flat_map(Bounds::corners).map(|at| at.as_vec3())
    }
}

#[cfg(test)]
impl Query<'_> {
    /// All that the task draws.
    pub(crate) fn select(&self) -> Selection {
        let mut selection = Selection::default();
        (0..).zip(&self.batches()).for_each(|(number, batch)| selection.add(number, batch));
        selection
    }
}
