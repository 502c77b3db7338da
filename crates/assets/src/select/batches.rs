//! The bodies of some models where they stand, and those of their batches that a task may see.

use cyclorama_site::View;
use glam::{DAffine3, DVec3, Mat2, UVec2, Vec3, Vec3A, Vec4};

use super::frustum::Frustum;
use super::looks::{InstanceLook, InstanceLooks};
use super::pose::{Lod, Place, Pose};
use super::section::SectionTest;
use super::walk::Walk;
use super::{MarkSize, Query};
use crate::bounds::Extent;
use crate::format::{Layout, Part};
use crate::instances::{Batch, Cluster};
use crate::model::{Alpha, Texture};
use crate::{DEFAULT_ERROR_PX, ModelRange, PlacedModel, Prepared};

/// Covers the snapping of vertices to the rasteriser's grid.
const PADDING_PX: f32 = 1.0;

/// A body of a model, at one moment.
#[derive(Debug, Clone, Copy)]
pub struct PlacedBody<'a> {
    /// Its model.
    pub model: &'a Prepared,
    /// Index into [`Query::models`].
    pub model_index: u32,
    /// Index into [`Prepared::bodies`].
    pub index: u32,
    /// What places its instances.
    pub pose: Pose,
    /// Where its own coordinates stand.
    pub place: Place,
    /// What its detail is chosen by.
    pub lod: Lod,
    /// The looks of its model's instances, unless all are drawn as usual.
    pub looks: Option<&'a InstanceLooks>,
    room_from_body: DAffine3,
}

/// The instances of a batch that have one look, and that may show in a task.
#[derive(Debug, Clone, Copy)]
pub struct SeenBatch<'a> {
    /// Its body.
    pub body: PlacedBody<'a>,
    /// Index into [`Prepared::batches`].
    pub index: u32,
    /// Whether its instances reverse the winding where they stand now.
    pub is_mirrored: bool,
    /// Whether its back faces are culled. That depends on the eye, and never on the task's rectangle.
    pub culls_back: bool,
    /// The look of its instances.
    pub look: InstanceLook,
    /// Whether it has only the solids that a section cuts, with all their faces behind the cut.
    pub is_for_caps: bool,
    /// The planes that cut it.
    pub section: SectionTest<'a>,
    pub(crate) planes: [Vec4; 5],
    eye: Vec3,
    range: Option<&'a ModelRange>,
}

impl PlacedBody<'_> {
    /// Whether it reverses the winding where it stands.
    pub fn is_mirrored(&self) -> bool {
        self.room_from_body.matrix3.determinant() < 0.0
    }

    /// Whether a cluster's instances are drawn, and not their impostors.
    pub fn shows_instances(&self, cluster: &Cluster) -> bool {
        cluster.merged == Cluster::UNMERGED
            || self.looks.is_some_and(|looks| looks.is_unmerged(cluster.first_instance))
            || self.lod.shows(&self.model.groups()[cluster.merged as usize].coarser, &self.place)
    }

    /// The look of one of its model's instances, unless that is hidden.
    pub fn look_of(&self, instance: u32) -> Option<InstanceLook> {
        self.looks.map_or(Some(InstanceLook::USUAL), |looks| looks.of(instance))
    }

    fn has_look(&self, batch: u32, look: InstanceLook) -> bool {
        self.looks.map_or(look == InstanceLook::USUAL, |looks| looks.batch_has(batch, look))
    }
}

impl<'a> Query<'a> {
    /// The planes around what faces, and what points and lines, can touch the task's rectangle.
    pub fn planes(&self) -> [[Vec4; 5]; 2] {
        self.planes_with_margin(0.0)
    }

    fn planes_with_margin(&self, margin_px: f32) -> [[Vec4; 5]; 2] {
        let mark_reach_px = MarkSize::new(self.view, self.detail).reach_px;
        [0.0, mark_reach_px].map(|reach_px| self.view.planes(self.rect, PADDING_PX + margin_px + reach_px))
    }

    /// The batches that may show, by model and in the order of each model's table.
    pub fn batches(&self) -> Vec<SeenBatch<'a>> {
        self.batches_with_margin(0.0)
    }

    /// The batches with the solids through which the eye may see a cut. Blended items and ghosted parts have none.
    pub fn batches_of_cut_solids(&self) -> Vec<SeenBatch<'a>> {
        let eye = self.view.eye;
        let is_capped = |placed: &PlacedModel<'_>| {
            !placed.is_see_through && placed.section.iter().any(|plane| plane.dot(eye.extend(1.0)) < 0.0)
        };
        let mut seen = Vec::new();
        if !self.models.iter().any(is_capped) {
            return seen;
        }
        let [planes, _] = self.planes();
        for body in self.bodies() {
            let placed = &self.models[body.model_index as usize];
            let section = SectionTest::new(placed.section, self.view, 0.0).keeping_far_side();
            for index in body.model.bodies()[body.index as usize].batches.clone().filter(|_| is_capped(placed)) {
                let batch = &body.model.batches()[index as usize];
                if batch
                    .solids
                    .is_some_and(|solids| section.shows_cut_through(&solids.around(&batch.extent), &body.place))
                {
                    seen.push(SeenBatch {
                        body,
                        index,
                        is_mirrored: batch.is_mirrored != body.is_mirrored(),
                        culls_back: false,
                        look: InstanceLook::USUAL,
                        is_for_caps: true,
                        section,
                        planes,
                        eye,
                        range: None,
                    });
                }
            }
        }
        seen
    }

    pub(super) fn batches_with_margin(&self, margin_px: f32) -> Vec<SeenBatch<'a>> {
        let [face_planes, mark_planes] = self.planes_with_margin(margin_px);
        let near_reach = near_reach(self.view);
        let mark_reach_px = MarkSize::new(self.view, self.detail).reach_px;
        let mut seen = Vec::new();
        for body in self.bodies() {
            let determinant = body.room_from_body.matrix3.determinant();
            let PlacedModel { is_see_through, section, .. } = self.models[body.model_index as usize];
            for index in body.model.bodies()[body.index as usize].batches.clone() {
                let batch = &body.model.batches()[index as usize];
                let part = &body.model.parts()[batch.part as usize];
                let planes = if part.layout.has_faces() { face_planes } else { mark_planes };
                let is_unused = part.layout == Layout::Impostors && body.lod.reach_per_error.is_none();
                let frustum = Frustum::in_mesh(&planes, &body.place.room_from_mesh, &batch.extent);
                if is_unused || !frustum.meets(&batch.extent) {
                    continue;
                }
                let section =
                    SectionTest::new(section, self.view, if part.layout.has_faces() { 0.0 } else { mark_reach_px });
                if section.hides(&batch.extent, &body.place) {
                    continue;
                }
                // A cut shows the inside of whatever gets no cap.
                let is_capped = !is_see_through && batch.solids.is_some_and(|solids| solids.are_all);
                let culls_back = !self.both_sides
                    && (is_capped || !section.cuts())
                    && determinant != 0.0
                    && body.model.can_cull_back(batch)
                    && (body.model.materials()[batch.material as usize].single_sided
                        || !is_see_through && is_outside_all(&body, batch, self.view.eye, near_reach));
                for look in InstanceLook::ALL.into_iter().filter(|&look| body.has_look(index, look)) {
                    seen.push(SeenBatch {
                        body,
                        index,
                        is_mirrored: batch.is_mirrored != body.is_mirrored(),
                        culls_back: culls_back && !look.is_ghosted,
                        look,
                        is_for_caps: false,
                        section,
                        planes,
                        eye: self.view.eye,
                        range: self.range,
                    });
                }
            }
        }
        seen
    }

    fn bodies(&self) -> impl Iterator<Item = PlacedBody<'a>> + use<'a> {
        let Self { models, seconds, detail, .. } = *self;
        (0..).zip(models).filter(|(_, placed)| placed.is_in_sight).flat_map(move |(model_index, placed)| {
            let model = placed.model;
            let posture = model.posture(placed.animation, seconds);
            let lod = Lod::new(detail.head, placed.tolerance.error_px.map(|error_px| error_px * detail.pixel_angle));
            (0..).zip(model.bodies()).filter_map(move |(index, body)| {
                let room_from_body = placed.room_from_model * posture.model_from_body(body)?;
                let pose = Pose::new(&room_from_body, detail.head);
                let looks = placed.looks;
                Some(PlacedBody {
                    model,
                    model_index,
                    index,
                    pose,
                    place: pose.own_place(),
                    lod,
                    looks,
                    room_from_body,
                })
            })
        })
    }
}

impl Prepared {
    /// Whether a batch's back faces can be culled when it is seen from outside.
    pub fn can_cull_back(&self, batch: &Batch) -> bool {
        let part = &self.parts()[batch.part as usize];
        let material = &self.materials()[batch.material as usize];
        let has_hidden_back = material.single_sided || part.closed && material.alpha == Alpha::Opaque;
        part.layout.has_faces() && !batch.is_flat && has_hidden_back
    }
}

impl<'a> SeenBatch<'a> {
    /// Its entry in the model's table.
    pub fn batch(&self) -> &'a Batch {
        &self.body.model.batches()[self.index as usize]
    }

    /// One of its parts.
    pub fn part(&self) -> &'a Part {
        &self.body.model.parts()[self.batch().part as usize]
    }

    /// The middle and the half sides of a box around it in the room.
    pub fn box_in_room(&self) -> (Vec3, Vec3) {
        let (center, half) = self.batch().extent.transformed(&self.body.place.room_from_mesh);
        (center.into(), half.into())
    }

    /// Whether its meshlets are dropped where they face away.
    pub fn culls_meshlets_by_facing(&self) -> bool {
        self.culls_back && !self.part().is_crowd
    }

    /// The first level of a texture's image that it needs. That depends on the head alone, so all tasks sample alike.
    pub fn first_level(&self, texture: &Texture) -> u32 {
        /// No eye is further from the middle of the head, in metres.
        const MAX_EYE_OFFSET: f32 = 0.1;
        let PlacedBody { model, place, lod, .. } = &self.body;
        let Some(reach_per_error) = lod.reach_per_error else { return 0 };
        let (center, half) = self.box_in_room();
        let distance = ((center - lod.head).abs() - half).max(Vec3::ZERO).length() - MAX_EYE_OFFSET;
        let pixel_in_body = distance / (reach_per_error * DEFAULT_ERROR_PX) / place.stretch;

        let image = &model.images()[texture.image as usize];
        let texels_from_uv = Mat2::from_diagonal(UVec2::from(image.size).as_vec2()) * texture.image_from_uv.matrix2;
        let norm = texels_from_uv.x_axis.length().hypot(texels_from_uv.y_axis.length());
        let texels_per_pixel = pixel_in_body * self.batch().uv_density * texels_from_uv.determinant().abs() / norm;
        image.usable_first_level((texels_per_pixel as u32).max(1).ilog2())
    }

    /// Its clusters that are in sight, and too near to be merged.
    pub fn clusters(&self) -> impl Iterator<Item = &'a Cluster> {
        let batch = self.batch();
        let frustum = Frustum::in_mesh(&self.planes, &self.body.place.room_from_mesh, &batch.extent);
        let clusters = batch.clusters.clone().zip(self.body.model.clusters_of(batch));
        let taken =
            clusters.filter(move |&(index, cluster)| frustum.meets(&cluster.extent) && self.takes(index, cluster));
        taken.map(|(_, cluster)| cluster)
    }

    fn takes(&self, index: u32, cluster: &Cluster) -> bool {
        let Self { body, look, section, .. } = self;
        if let Some(solids) = self.batch().solids.filter(|_| self.is_for_caps) {
            // The other pieces of a solid may be in a cluster that is not merged.
            return (solids.margin > 0.0 || body.shows_instances(cluster))
                && section.shows_cut_through(&solids.around(&cluster.extent), &body.place);
        }
        body.looks.is_none_or(|looks| looks.cluster_has(index, *look))
            && (*look != InstanceLook::USUAL || body.shows_instances(cluster))
            && !section.hides(&cluster.extent, &body.place)
    }

    /// Whether an instance of a part that stands there bounds a solid, whose cap may show.
    fn is_capped(&self, part: &Part, place: &Place) -> bool {
        let is_opened = self.body.looks.is_some_and(InstanceLooks::has_opened_solid);
        let solid = part.solid.filter(|solid| !(solid.spans_named_parts && is_opened));
        solid.is_some_and(|solid| self.section.shows_cut_through(&solid.extent, place))
    }

    /// The way down each of its instances that is in sight.
    pub(crate) fn walks(&self) -> impl Iterator<Item = Walk<'a>> {
        self.clusters().flat_map(Cluster::instances).filter_map(|instance| self.walk(instance))
    }

    pub(crate) fn walk(&self, index: u32) -> Option<Walk<'a>> {
        let PlacedBody { model, model_index, pose, lod, .. } = self.body;
        self.body.look_of(index).filter(|look| if self.is_for_caps { !look.is_ghosted } else { *look == self.look })?;
        let share = self.range.map_or(Some(0.0..1.0), |range| range.share(model_index, index))?;
        let instance = &model.instances()[index as usize];
        let part = &model.parts()[instance.part as usize];
        let extent = &part.extent;
        let place = pose.place(instance);
        let frustum = Frustum::in_mesh(&self.planes, &place.room_from_mesh, extent);
        (frustum.meets(extent) && (!self.is_for_caps || self.is_capped(part, &place))).then(|| {
            let eye = self.culls_meshlets_by_facing().then(|| place.eye_in_mesh(self.eye));
            Walk { model, instance: index, part: instance.part, place, frustum, section: self.section, lod, share, eye }
        })
    }
}

impl Place {
    /// The axes are brought to a length near one first, so that their determinant is within single precision.
    fn eye_in_mesh(&self, eye: Vec3) -> Vec3A {
        let shrink = self.stretch.recip();
        (self.room_from_mesh.matrix3 * shrink).inverse() * (Vec3A::from(eye) - self.room_from_mesh.translation) * shrink
    }
}

/// How far the corners of the near plane are from the eye.
fn near_reach(view: &View) -> f64 {
    let room_from_clip = view.clip_from_room.as_dmat4().inverse();
    let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
    let reach = |(x, y)| room_from_clip.project_point3(DVec3::new(x, y, 1.0)).distance(view.eye.as_dvec3());
    corners.map(reach).into_iter().fold(0.0, f64::max)
}

/// Whether the eye is outside the box of each of a batch's instances.
fn is_outside_all(body: &PlacedBody<'_>, batch: &Batch, eye: Vec3, near_reach: f64) -> bool {
    let model = body.model;
    let in_body = EyeBox::new(eye, near_reach, &body.room_from_body);
    let near_clusters = model.clusters_of(batch).iter().filter(|cluster| !in_body.is_outside(&cluster.extent));
    near_clusters.flat_map(Cluster::instances).all(|index| {
        let instance = &model.instances()[index as usize];
        let extent = &model.parts()[instance.part as usize].extent;
        let (center, half) = extent.transformed(&instance.body_from_mesh().as_affine3a());
        in_body.is_outside(&Extent { center: center.into(), half: half.into() })
            || EyeBox::new(eye, near_reach, &(body.room_from_body * instance.body_from_mesh())).is_outside(extent)
    })
}

/// A box around the eye and its near plane, which could cut a shell open.
struct EyeBox {
    center: DVec3,
    half: DVec3,
}

impl EyeBox {
    fn new(eye: Vec3, near_reach: f64, room_from_mesh: &DAffine3) -> Self {
        let mesh_from_room = room_from_mesh.inverse();
        let half = DVec3::from([0, 1, 2].map(|axis| near_reach * mesh_from_room.matrix3.row(axis).length()));
        Self { center: mesh_from_room.transform_point3(eye.as_dvec3()), half }
    }

    fn is_outside(&self, extent: &Extent) -> bool {
        ((self.center - extent.center.as_dvec3()).abs() - extent.half.as_dvec3()).cmpgt(self.half).any()
    }
}
