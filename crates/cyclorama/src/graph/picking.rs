//! Casting rays at a graph's items, for picking and for walking.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use cyclorama_assets::ray::{Cast, PageCache, Ray, RayHit, Reach};
use cyclorama_content::Pickable;
use cyclorama_scene::{Anchor, Anchors, AsShown, Id, Item, PartStates, Placement, Tree};
use glam::{DAffine3, DVec3, DVec4};

use super::obstacles::is_door;
use crate::application::Frame;
use crate::delivery::Asset;

/// The opacity of an item that is ghosted as a whole. Rays pass through a model that has no more.
pub(crate) const GHOST_OPACITY: f32 = 0.2;

/// Where a ray meets an item.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The item's node.
    pub item: Id,
    /// An index into the item's [parts](super::Graph::parts), if it has any.
    pub part: Option<u32>,
    /// In the room. On a point or a line this is a place on that, which may lie some pixels beside the ray.
    pub position: DVec3,
    /// In the room. It has unit length, and is on the side that the ray comes from.
    pub normal: DVec3,
    /// How far along the ray the position lies, in the room's metres.
    pub distance: f64,
    /// The position in the coordinates of the item's file. Those of a picture are pixels from its middle, with Y up.
    pub item_position: DVec3,
}

/// The pages that rays have decoded. All casts at one graph share them.
pub(super) type SharedPages = Arc<Mutex<PageCache>>;

/// An item that is shown.
#[derive(Debug)]
struct Target {
    id: Id,
    asset: Arc<Asset>,
    /// It has no source.
    item: Item,
    part_states: PartStates,
    placement: Placement,
    room_from_asset: DAffine3,
}

/// All that a ray can hit of a graph, as that stands in one frame.
#[derive(Debug)]
pub(super) struct Targets {
    targets: Vec<Target>,
    /// The planes of the sections, in the room.
    planes: Vec<DVec4>,
    seconds: f64,
    pages: SharedPages,
}

/// How one ray is cast.
pub(super) struct Query {
    /// In the room, with a direction of unit length.
    pub ray: Ray,
    pub max_distance: f64,
    pub reach: Reach,
    /// Whether it is a walker's, which passes through doors, volumes and meshes that deform, and meets both sides of all
    /// other surfaces.
    pub is_walker: bool,
}

/// The part of a ray that sections leave.
struct Uncut {
    span: Range<f64>,
    /// The normal of the plane at which it begins, unless it begins at the ray's origin.
    entry_normal: Option<DVec3>,
    /// Whether there is any plane. The inside of what gets no cap is then drawn.
    has_planes: bool,
}

impl Targets {
    /// `assets` are those that the tree's items show in this frame. `as_shown` gives a node as the site's nodes have it.
    pub fn new(
        tree: &Tree,
        assets: impl Iterator<Item = (Id, Arc<Asset>)>,
        as_shown: &AsShown<'_>,
        frame: &Frame<'_>,
        pages: SharedPages,
    ) -> Self {
        let anchors = &Anchors { room_from_scene: frame.room_from_scene, ..frame.anchors };
        let target = |(id, asset): (Id, Arc<Asset>)| {
            let placement = tree.placement_as(id, anchors, as_shown)?;
            let item = as_shown(tree.get(id).ok()?).as_item()?.with_source(None);
            let description = &asset.prepared.description;
            let mut room_from_asset = placement.room_from_node;
            // A flat picture without units is as large as fits.
            if description.picture.is_some() && item.units.is_none() {
                let fit = Placement::room_to_fill(&item, anchors) / description.bounds.size().truncate();
                room_from_asset *= DAffine3::from_scale(DVec3::splat(fit.min_element()));
            }
            let part_states = item.parts.resolve(&asset.prepared.part_tree);
            Some(Target { id, asset, item, part_states, placement, room_from_asset })
        };
        Self {
            targets: assets.filter_map(target).collect(),
            planes: tree.section_planes_as(anchors, as_shown),
            seconds: frame.seconds,
            pages,
        }
    }

    /// Whether no item is fixed to the scene.
    pub fn is_scene_empty(&self) -> bool {
        self.targets.iter().all(|target| target.placement.anchor != Anchor::Scene)
    }

    /// The nearest hit on what is fixed to the scene.
    pub fn cast_at_scene(&self, query: &Query) -> Option<RayHit> {
        self.nearest(query, &[Anchor::Scene]).map(|(_, hit)| hit)
    }

    /// The first thing that is seen along a ray of the room.
    pub fn pick(&self, ray: Ray, reach: Reach) -> Option<Hit> {
        let query = Query { ray: ray.normalized()?, max_distance: f64::INFINITY, reach, is_walker: false };
        // What is fixed to the wall is drawn in front of all else, and what is fixed to the sky has no place.
        let on_wall = self.nearest(&query, &[Anchor::Wall]);
        let (target, hit) = on_wall.or_else(|| self.nearest(&query, &[Anchor::Scene, Anchor::Room]))?;
        let RayHit { distance, position, normal, part, .. } = hit;
        let item_position = position_in(target.room_from_asset, position);
        Some(Hit { item: target.id, part, position, normal, distance, item_position })
    }

    /// The nearest hit on what is fixed to one of these anchors.
    fn nearest(&self, query: &Query, anchors: &[Anchor]) -> Option<(&Target, RayHit)> {
        let pages = &mut *self.pages.lock().unwrap_or_else(PoisonError::into_inner);
        let mut nearest: Option<(&Target, RayHit)> = None;
        for target in self.targets.iter().filter(|target| anchors.contains(&target.placement.anchor)) {
            let max_distance = nearest.map_or(query.max_distance, |(_, hit)| hit.distance);
            let planes = if target.placement.anchor == Anchor::Scene { &self.planes[..] } else { &[] };
            let Some(uncut) = Uncut::of(&query.ray, planes, max_distance) else { continue };
            match target.cast(query, uncut, self.seconds, pages) {
                Ok(Some(hit)) => nearest = Some((target, hit)),
                Ok(None) => {}
                Err(error) => target.asset.warn_of_rays(&error),
            }
        }
        nearest
    }
}

impl Target {
    fn cast(
        &self,
        query: &Query,
        Uncut { span, entry_normal, has_planes }: Uncut,
        seconds: f64,
        pages: &mut PageCache,
    ) -> Result<Option<RayHit>, cyclorama_assets::Error> {
        let Query { ray, reach, is_walker, .. } = *query;
        let passes = |part: u32| {
            let state = self.part_states.of(Some(part));
            state.is_hidden || state.is_ghosted || is_walker && is_door(&self.asset.prepared.part_tree, part)
        };
        let room_from_model = self.room_from_asset;
        let animation = &self.item.animation;
        let cast = Cast {
            ray,
            span,
            reach,
            room_from_model,
            seconds,
            animation,
            both_sides: is_walker || has_planes,
            passes_deformed: is_walker,
            passes: &passes,
        };

        // An asset's tables are read only once a ray has come near it.
        let description = &self.asset.prepared.description;
        if !description.is_animated && !cast.comes_near(description.bounds) {
            return Ok(None);
        }
        let pickable = self.asset.pickable();
        let is_ghost = self.placement.opacity <= GHOST_OPACITY && matches!(pickable, Pickable::Model(_));
        if is_ghost || is_walker && matches!(pickable, Pickable::Volume(_)) {
            return Ok(None);
        }
        if let (Pickable::Model(model), Some(normal)) = (pickable, entry_normal)
            && self.placement.opacity == 1.0
            && let Some(hit) = model.cast_at_cap(&cast, normal, pages)?
        {
            return Ok(Some(hit));
        }
        pickable.cast(&cast, &self.item, self.placement.opacity, pages)
    }
}

impl Uncut {
    /// Returns `None` if nothing is left before that distance.
    fn of(ray: &Ray, planes: &[DVec4], max_distance: f64) -> Option<Self> {
        let mut uncut = Self { span: 0.0..max_distance, entry_normal: None, has_planes: !planes.is_empty() };
        for plane in planes {
            let height = plane.dot(ray.origin.extend(1.0));
            let rise = plane.truncate().dot(ray.direction);
            let crossing = -height / rise;
            if rise > 0.0 && crossing > uncut.span.start {
                uncut.span.start = crossing;
                uncut.entry_normal = Some(-plane.truncate());
            } else if rise < 0.0 {
                uncut.span.end = uncut.span.end.min(crossing);
            } else if rise == 0.0 && height < 0.0 {
                return None;
            }
        }
        (!uncut.span.is_empty()).then_some(uncut)
    }
}

/// A point of the room in an asset's coordinates. Along an axis that its transform flattens, the point is at zero.
fn position_in(mut room_from_asset: DAffine3, position: DVec3) -> DVec3 {
    let axes = &mut room_from_asset.matrix3;
    for axis in 0..3 {
        if axes.col(axis) == DVec3::ZERO {
            *axes.col_mut(axis) = axes.col((axis + 1) % 3).cross(axes.col((axis + 2) % 3));
        }
    }
    Some(room_from_asset.inverse().transform_point3(position)).filter(|at| at.is_finite()).unwrap_or_default()
}
