//! The graph as it stands in one frame, and what the tools need to know of it.

use cyclorama_assets::Bounds;
use cyclorama_scene::{Anchor, Anchors, Axis, Id, Placement};
use glam::{DAffine3, DVec3};

use super::command::{Aim, Part, Point, ToolError};
use super::cuts::{AXES, direction};
use super::markup::check_coordinates;
use super::part_lists::lineage;
use crate::application::Frame;
use crate::graph::{Graph, Hit, Ray};

pub(super) struct Scene<'a> {
    pub graph: &'a mut Graph,
    pub frame: &'a Frame<'a>,
}

impl Scene<'_> {
    pub fn anchors(&self) -> Anchors {
        Anchors { room_from_scene: self.frame.room_from_scene, ..self.frame.anchors }
    }

    pub fn scene_from_room(&self) -> DAffine3 {
        self.frame.room_from_scene.inverse()
    }

    /// Where the first viewer's head is in the room.
    pub fn head(&self) -> DVec3 {
        self.frame.room_from_heads.first().map_or(DVec3::ZERO, |head| head.translation)
    }

    /// The middle of the front wall, in the room.
    pub fn stage(&self) -> DVec3 {
        self.frame.anchors.room_from_wall.translation
    }

    /// Whether shapes and labels can be added to the graph.
    pub fn can_draw(&self) -> bool {
        !(self.frame.is_split_by_data && self.graph.has_solitary_item())
    }

    /// Where the coordinates of an item's file are, unless the item is hidden.
    pub fn placement(&self, id: Id) -> Option<Placement> {
        self.graph.placement_of_file(id, &self.anchors())
    }

    /// Where a point is in the room, unless its item is hidden.
    pub fn in_room(&self, point: Point) -> Option<DVec3> {
        Some(self.placement(point.item)?.room_from_node.transform_point3(point.position))
    }

    /// The box around the shown items that are fixed to the scene, in the scene's coordinates.
    pub fn bounds(&self) -> Bounds {
        let of_item = |id| {
            let placement = self.placement(id).filter(|placement| placement.anchor == Anchor::Scene)?;
            Some(self.graph.description(id)?.bulk.transformed(&placement.anchor_from_node))
        };
        let bounds = self.graph.item_ids().into_iter().filter_map(of_item).reduce(Bounds::union);
        bounds
            .filter(|bounds| bounds.size().max_element() > 0.0)
            .unwrap_or(Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE })
    }

    /// Of some of the scene's axes, the one that points most nearly from a point of the scene to the viewer.
    pub fn axis_to_viewer(&self, from: DVec3, is_allowed: impl Fn(DVec3) -> bool) -> Axis {
        let to_viewer = self.scene_from_room().transform_point3(self.head()) - from;
        let nearness = |axis: &Axis| direction(*axis).dot(to_viewer);
        let allowed = AXES.into_iter().filter(|&axis| is_allowed(direction(axis)));
        allowed.max_by(|a, b| nearness(a).total_cmp(&nearness(b))).unwrap_or(Axis::Z)
    }

    /// The ray in the room. Its direction has unit length.
    pub fn ray(&self, aim: &Aim) -> Result<Ray, ToolError> {
        let (room_from_aim, origin, direction) = match *aim {
            Aim::Display { ref name, at } => {
                let display =
                    self.frame.site.displays.iter().position(|display| name.is_empty() || display.name == *name);
                let display = display.ok_or_else(|| ToolError::UnknownDisplay(name.clone()))?;
                let ray = self.frame.ray_through(crate::Place { display, at: at.as_vec2() });
                return ray.ok_or_else(|| ToolError::OutsidePicture(name.clone()));
            }
            Aim::Room { origin, direction } => (DAffine3::IDENTITY, origin, direction),
            Aim::Scene { origin, direction } => (self.frame.room_from_scene, origin, direction),
        };
        check_coordinates(origin).map_err(ToolError::BadNumber)?;
        let direction = room_from_aim.transform_vector3(direction).try_normalize();
        let direction = direction.ok_or(ToolError::BadNumber("a ray's direction must be finite, and not zero"))?;
        Ok(Ray { origin: room_from_aim.transform_point3(origin), direction })
    }

    pub fn hit(&self, ray: Ray) -> Option<Hit> {
        self.graph.pick(self.frame, ray)
    }

    /// Fails unless the scene has that part.
    pub fn check_part(&self, Part { item, part }: Part) -> Result<(), ToolError> {
        self.graph.description(item).ok_or(ToolError::UnknownItem(item))?;
        let count = self.graph.part_tree(item).len();
        match part {
            Some(part) if part as usize >= count => Err(ToolError::UnknownPart { item, part, count }),
            _ => Ok(()),
        }
    }

    /// Fails unless the scene has that point's item, and its coordinates are in range.
    pub fn check_point(&self, point: Point) -> Result<(), ToolError> {
        self.check_part(Part { item: point.item, part: None })?;
        check_coordinates(point.position).map_err(ToolError::BadNumber)
    }

    /// A part's name, or else that of the nearest part above it that has one, or else the item's.
    pub fn name(&self, Part { item, part }: Part) -> String {
        let tree = self.graph.part_tree(item);
        let mut above =
            part.into_iter().flat_map(|part| lineage(tree, part)).filter_map(|part| tree.get(part as usize));
        above
            .find(|part| !part.name.trim().is_empty())
            .map_or_else(|| self.graph.item_name(item), |part| part.name.clone())
    }
}
