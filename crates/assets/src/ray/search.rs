//! One ray's way down a model's hierarchies. The nearest box is opened first, and none that begins beyond a hit.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use glam::DAffine3;

use super::cluster_tree::{Below, ClusterTree};
use super::intersect::box_span;
use super::meshlet::{Found, PlacedMeshlet};
use super::pages::PageCache;
use super::{Cast, RayCaster, RayHit};
use crate::format::{Layout, Node};
use crate::{Error, Extent, Instance, Part, Posture, Prepared};

/// An instance whose box the ray meets.
#[derive(Clone, Copy)]
struct Met<'a> {
    /// Index into [`Prepared::bodies`].
    body: usize,
    instance: &'a Instance,
    part: &'a Part,
    ray_from_mesh: DAffine3,
    /// Whether the ray passes through its back faces.
    is_single_sided: bool,
}

impl Met<'_> {
    /// The side of a cube that is as large as its solid is in the room.
    fn solid_size(&self) -> f32 {
        let scale = self.ray_from_mesh.matrix3.determinant().abs().cbrt() as f32;
        self.part.solid.map_or(0.0, |solid| solid.size * scale)
    }
}

/// What a box holds.
#[derive(Clone, Copy)]
enum Contents<'a> {
    /// A node of a body's tree of clusters.
    Clusters { body: usize, node: u32 },
    /// A node of the finest level of an instance, which is an index into [`Search::met`].
    Groups { met: usize, node: &'a Node },
}

/// A box that is yet to be opened. The nearest is the greatest.
struct Pending<'a> {
    distance: f64,
    contents: Contents<'a>,
}

pub(super) struct Search<'a> {
    model: &'a Prepared,
    trees: &'a [ClusterTree],
    cast: &'a Cast<'a>,
    pages: &'a mut PageCache,
    posture: Posture,
    /// `None` for a body that is hidden.
    ray_from_bodies: Vec<Option<DAffine3>>,
    met: Vec<Met<'a>>,
    pending: BinaryHeap<Pending<'a>>,
    /// The distances at which a hit still counts.
    span: Range<f64>,
    /// Whether instances are only listed, and by the boxes of their solids.
    seeks_solids: bool,
    /// The nearest hit so far, and the instance that it is on.
    found: Option<(Found, &'a Instance)>,
}

impl<'a> Search<'a> {
    pub fn new(RayCaster { model, trees }: &'a RayCaster, cast: &'a Cast<'a>, pages: &'a mut PageCache) -> Self {
        let posture = model.posture(cast.animation, cast.seconds);
        let ray_from_model = cast.ray.room_from_ray().inverse() * cast.room_from_model;
        let ray_from_bodies =
            model.bodies().iter().map(|body| Some(ray_from_model * posture.model_from_body(body)?)).collect();
        let span = cast.span.clone();
        Self {
            model,
            trees,
            cast,
            pages,
            posture,
            ray_from_bodies,
            met: Vec::new(),
            pending: BinaryHeap::new(),
            span,
            seeks_solids: false,
            found: None,
        }
    }

    pub fn nearest_hit(mut self) -> Result<Option<RayHit>, Error> {
        self.add_bodies();
        self.open_all()?;
        let room_from_ray = self.cast.ray.room_from_ray();
        let is_closed = |part: &Part| part.closed || part.solid.is_some();
        Ok(self.found.map(|(Found { position, normal, is_back_face }, instance)| RayHit {
            distance: position.z,
            position: room_from_ray.transform_point3(position),
            normal: room_from_ray.transform_vector3(if normal.z > 0.0 { -normal } else { normal }),
            part: instance.named_part(),
            is_exit: is_back_face && is_closed(&self.model.parts()[instance.part as usize]),
        }))
    }

    /// An instance of the smallest solid that the start of the span lies in. The ray first meets such a solid from behind.
    pub fn solid_around_start(mut self) -> Result<Option<&'a Instance>, Error> {
        let start = self.span.start;
        self.span.end = start;
        self.seeks_solids = true;
        self.add_bodies();
        self.open_all()?;

        let mut candidates = Vec::from_iter(0..self.met.len());
        candidates.sort_by(|&one, &other| self.met[one].solid_size().total_cmp(&self.met[other].solid_size()));
        // The pieces of one solid have the same size.
        let are_one_solid = |&one: &usize, &other: &usize| {
            let is_piece = self.met[one].part.solid.is_some_and(|solid| solid.is_in_pieces);
            is_piece && self.met[one].solid_size() == self.met[other].solid_size()
        };
        for pieces in Vec::from_iter(candidates.chunk_by(are_one_solid)) {
            self.span = start..f64::INFINITY;
            pieces.iter().for_each(|&piece| self.add_instance(piece));
            self.open_all()?;
            if let Some((_, instance)) = self.found.take().filter(|(found, _)| found.is_back_face) {
                return Ok(Some(instance));
            }
        }
        Ok(None)
    }

    fn open_all(&mut self) -> Result<(), Error> {
        while let Some(Pending { contents, .. }) = self.pending.pop().filter(|next| next.distance <= self.span.end) {
            match contents {
                Contents::Clusters { body, node } => self.open_clusters(body, node),
                Contents::Groups { met, node } if node.children == 0 => self.open_group(self.met[met], node.first)?,
                Contents::Groups { met, node } => {
                    (node.first..node.first + node.children).for_each(|child| self.add_groups(met, child));
                }
            }
        }
        self.pending.clear();
        Ok(())
    }

    /// The distance at which a box begins, if anything in it can still be hit.
    fn enter(&self, extent: &Extent, ray_from_box: &DAffine3, has_marks: bool) -> Option<f64> {
        let [near, far] = box_span(extent, ray_from_box, has_marks.then_some(&self.cast.reach))?;
        (near <= self.span.end && far >= self.span.start).then_some(near)
    }

    fn add_bodies(&mut self) {
        for body in 0..self.trees.len() {
            let is_passed = self.cast.passes_deformed && self.posture.pose_of(&self.model.bodies()[body]).is_some();
            if !self.trees[body].0.is_empty() && !is_passed {
                self.add_clusters(body, 0);
            }
        }
    }

    fn add_clusters(&mut self, body: usize, node: u32) {
        let own = &self.trees[body].0[node as usize];
        let Some(ray_from_body) = &self.ray_from_bodies[body] else { return };
        if let Some(distance) = self.enter(&own.extent, ray_from_body, own.has_marks) {
            self.pending.push(Pending { distance, contents: Contents::Clusters { body, node } });
        }
    }

    fn open_clusters(&mut self, body: usize, node: u32) {
        let model = self.model;
        let cluster = match self.trees[body].0[node as usize].below {
            Below::Nodes(children) => return children.into_iter().for_each(|child| self.add_clusters(body, child)),
            Below::Cluster(cluster) => &model.clusters()[cluster as usize],
        };
        let Some(ray_from_body) = self.ray_from_bodies[body] else { return };
        for instance in cluster.instances().map(|index| &model.instances()[index as usize]) {
            let part = &model.parts()[instance.part as usize];
            let ray_from_mesh = ray_from_body * instance.body_from_mesh();
            let extent = if self.seeks_solids { part.solid.map(|solid| solid.extent) } else { Some(part.extent) };
            if extent.and_then(|extent| self.enter(&extent, &ray_from_mesh, !part.layout.has_faces())).is_none()
                || instance.named_part().is_some_and(self.cast.passes)
            {
                continue;
            }
            let is_single_sided = !self.cast.both_sides
                && !self.seeks_solids
                && model.materials()[part.material as usize].single_sided
                && instance.body_from_mesh().matrix3.determinant() != 0.0;
            self.met.push(Met { body, instance, part, ray_from_mesh, is_single_sided });
            if !self.seeks_solids {
                self.add_instance(self.met.len() - 1);
            }
        }
    }

    fn add_instance(&mut self, met: usize) {
        if let Some(finest_root) = self.met[met].part.roots.clone().next() {
            self.add_groups(met, finest_root);
        }
    }

    fn add_groups(&mut self, met: usize, node: u32) {
        let node = &self.model.nodes()[node as usize];
        let Met { part, ray_from_mesh, .. } = &self.met[met];
        if let Some(distance) = self.enter(&node.extent, ray_from_mesh, !part.layout.has_faces()) {
            self.pending.push(Pending { distance, contents: Contents::Groups { met, node } });
        }
    }

    /// The group's page is read only if the ray meets one of its meshlets.
    fn open_group(&mut self, met: Met<'a>, group: u32) -> Result<(), Error> {
        let model = self.model;
        for meshlet in model.meshlets(&model.groups()[group as usize]) {
            if self.enter(&meshlet.extent, &met.ray_from_mesh, !met.part.layout.has_faces()).is_none() {
                continue;
            }
            let elements = usize::from(meshlet.first)..usize::from(meshlet.first) + usize::from(meshlet.count);
            let page = self.pages.get(model, group)?.posed(model, self.posture.pose_of(&model.bodies()[met.body]));
            let placed = PlacedMeshlet { page, elements, ray_from_mesh: met.ray_from_mesh, span: self.span.clone() };
            let found = match met.part.layout {
                Layout::Points => placed.nearest_point(&self.cast.reach),
                Layout::Lines => placed.nearest_line(&self.cast.reach),
                _ => placed.nearest_triangle(met.is_single_sided),
            };
            if let Some(found) = found {
                self.span.end = found.position.z;
                self.found = Some((found, met.instance));
            }
        }
        Ok(())
    }
}

impl Ord for Pending<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.distance.total_cmp(&self.distance)
    }
}

impl PartialOrd for Pending<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Pending<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Pending<'_> {}
