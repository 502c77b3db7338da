//! Choosing what a task draws: the level of detail, then the meshlets that can show in its rectangle.
//!
//! Only the test against the sub-frustum depends on the task, and it drops only what cannot touch the rectangle. So
//! tasks that tile a view draw the pixels of the whole view.

mod frustum;
mod marks;
mod walk;

use cyclorama_site::{Detail, PixelRect, View};
use glam::{Affine3A, DAffine3, DVec3, Vec3};

use self::frustum::{Frustum, Side};
pub use self::marks::MarkSize;
use self::walk::Walk;
use crate::bounds::{Bounds, Extent, largest_stretch};
use crate::format::Part;
use crate::model::{Alpha, Material};
use crate::{ModelRange, PlacedModel, animation, ranges};

/// Covers the snapping of vertices to the rasteriser's grid.
const PADDING_PX: f32 = 1.0;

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
    /// Index into [`Query::models`].
    pub model: u32,
    /// Index into [`Prepared::parts`](crate::Prepared::parts).
    pub part: u32,
    /// For the vertices of its pages.
    pub room_from_mesh: Affine3A,
    /// The most that the transform lengthens anything.
    pub stretch: f32,
    /// Whether the transform reverses the winding.
    pub mirrored: bool,
    /// Whether its back faces are culled.
    pub cull_back: bool,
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
    /// By model, part and instance.
    pub placements: Vec<Placement>,
    /// By placement.
    pub picks: Vec<Pick>,
    /// Subtrees that were estimated instead of walked: placement, box, and triangles or points.
    pub(crate) summaries: Vec<(u32, Extent, u32)>,
}

impl Selection {
    /// The corners of a box in the room around all that it draws, if it draws anything.
    pub fn corners(&self) -> impl Iterator<Item = Vec3> + use<> {
        let ends = self.picks.iter().flat_map(|pick| [pick.center - pick.half, pick.center + pick.half]);
        Bounds::around(ends.map(|end| end.as_dvec3())).into_iter().flat_map(Bounds::corners).map(|at| at.as_vec3())
    }
}

impl Part {
    /// Whether its back faces can be culled when it is seen from outside.
    pub fn can_cull_back(&self, material: &Material) -> bool {
        self.layout.has_faces() && (material.single_sided || self.closed && material.alpha == Alpha::Opaque)
    }

    /// With this many instances, drawing whole groups in one call beats culling their meshlets one by one.
    pub fn is_crowd(&self) -> bool {
        self.instances.len() >= 32
    }
}

impl Query<'_> {
    /// Replaces `selection` with what the task draws, in time proportional to that and to the instances. Ranges that
    /// tile the data share out what a task without a range draws.
    pub fn select(&self, selection: &mut Selection) {
        self.select_coarsely(0, selection);
    }

    /// Subtrees with at most `grain` elements are summarised.
    pub(crate) fn select_coarsely(&self, grain: u32, selection: &mut Selection) {
        selection.placements.clear();
        selection.picks.clear();
        selection.summaries.clear();
        let mark_reach_px = MarkSize::new(self.view, self.detail).reach_px;
        let [face_planes, mark_planes] =
            [PADDING_PX, PADDING_PX + mark_reach_px].map(|padding| self.view.planes(self.rect, padding));
        let near_reach = near_reach(self.view);

        for (model_index, placed) in (0..).zip(self.models).filter(|(_, placed)| placed.is_in_sight) {
            let model = placed.model;
            let directory = model.directory();
            let mut room_from_joint = animation::model_from_joints(&directory.joints, &directory.tracks, self.seconds);
            room_from_joint.iter_mut().for_each(|joint| *joint = placed.room_from_model * *joint);

            for (part_index, part) in (0..).zip(model.parts()) {
                let material = &model.materials()[part.material as usize];
                let planes = if part.layout.has_faces() { &face_planes } else { &mark_planes };
                for (index, instance) in part.instances.clone().map(|at| (at, &model.instances()[at as usize])) {
                    let Some(share) = self.range.map_or(Some(0.0..1.0), |range| range.share(model_index, index)) else {
                        continue;
                    };
                    let carrier = room_from_joint.get(instance.joint as usize).unwrap_or(&placed.room_from_model);
                    let mut precise = *carrier * DAffine3::from_cols_array(&instance.joint_from_mesh);
                    precise.translation = precise.transform_point3(part.origin);
                    let frustum = Frustum::in_mesh(planes, &precise, &part.extent);
                    if frustum.side(&part.extent) == Side::Outside {
                        continue;
                    }

                    let room_from_mesh =
                        Affine3A::from_mat3_translation(precise.matrix3.as_mat3(), precise.translation.as_vec3());
                    let scale = largest_stretch(precise.matrix3);
                    let determinant = precise.matrix3.determinant();
                    let cull_back = !self.both_sides
                        && part.can_cull_back(material)
                        && determinant != 0.0
                        && (material.single_sided
                            || !placed.is_see_through && is_outside(self.view.eye, near_reach, part, &precise));
                    let cones = cull_back && !part.is_crowd();
                    let walk = Walk {
                        model,
                        placement: selection.placements.len() as u32,
                        frustum,
                        room_from_mesh,
                        head: self.detail.head.into(),
                        scale,
                        tolerance: placed
                            .tolerance
                            .error_px
                            .map(|error_px| (error_px * self.detail.pixel_angle).min(1.0)),
                        eye: cones.then(|| precise.inverse().transform_point3(self.view.eye.as_dvec3()).as_vec3a()),
                        whole_groups: part.is_crowd(),
                        grain,
                    };
                    let levels = if walk.tolerance.is_some() { part.roots.len() } else { 1 };
                    for root in part.roots.clone().take(levels).map(|root| &model.nodes()[root as usize]) {
                        walk.visit(root, false, ranges::elements(root, &share), selection);
                    }
                    let mirrored = determinant < 0.0;
                    let placement = Placement {
                        model: model_index,
                        part: part_index,
                        room_from_mesh,
                        stretch: scale,
                        mirrored,
                        cull_back,
                    };
                    selection.placements.push(placement);
                }
            }
        }
    }
}

/// How far the corners of the near plane are from the eye.
fn near_reach(view: &View) -> f64 {
    let room_from_clip = view.clip_from_room.as_dmat4().inverse();
    let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
    let reach = |(x, y)| room_from_clip.project_point3(DVec3::new(x, y, 1.0)).distance(view.eye.as_dvec3());
    corners.map(reach).into_iter().fold(0.0, f64::max)
}

/// Whether the eye is so far outside a part's box that even the near plane cannot cut it open.
fn is_outside(eye: Vec3, near_reach: f64, part: &Part, room_from_mesh: &DAffine3) -> bool {
    let mesh_from_room = room_from_mesh.inverse();
    let beyond = (mesh_from_room.transform_point3(eye.as_dvec3()) - part.extent.center.as_dvec3()).abs()
        - part.extent.half.as_dvec3();
    (0..3).any(|axis| beyond[axis] > near_reach * mesh_from_room.matrix3.row(axis).length())
}
