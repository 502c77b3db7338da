//! Walking a tree, to find what is shown and where.

use std::borrow::Cow;

use cyclorama_assets::largest_stretch;
use glam::{DAffine3, DVec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{Anchor, Axis, Entry, Facing, Id, Item, Node, Tree};

/// Where in the room the things are that nodes can be fixed to, in one frame.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the coordinates of each `Anchor`")]
pub struct Anchors {
    pub room_from_scene: DAffine3,
    pub room_from_wall: DAffine3,
    pub room_from_sky: DAffine3,
    pub room_from_dome: DAffine3,
    /// The wall's width over its height.
    pub wall_aspect: f64,
    /// The length that the scene's unit stands for.
    pub metres_per_scene_unit: f64,
}

impl Anchors {
    /// The anchors of a room in which only the scene has a place of its own.
    pub fn of_scene(room_from_scene: DAffine3) -> Self {
        Self {
            room_from_scene,
            room_from_wall: DAffine3::IDENTITY,
            room_from_sky: DAffine3::IDENTITY,
            room_from_dome: DAffine3::IDENTITY,
            wall_aspect: 1.0,
            metres_per_scene_unit: 1.0,
        }
    }

    fn room_from(&self, anchor: Anchor) -> DAffine3 {
        match anchor {
            Anchor::Scene => self.room_from_scene,
            Anchor::Room => DAffine3::IDENTITY,
            Anchor::Wall => self.room_from_wall,
            Anchor::Sky => self.room_from_sky,
            Anchor::Dome => self.room_from_dome,
        }
    }
}

/// Gives a node as it is shown.
pub type AsShown<'a> = dyn Fn(&Entry) -> Cow<'_, Node> + 'a;

/// Where a node is, and what it inherits from those above it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Placement {
    /// What it is fixed to.
    pub anchor: Anchor,
    /// Its place there, which stays the same while the user moves the scene.
    pub anchor_from_node: DAffine3,
    /// Its place in the room.
    pub room_from_node: DAffine3,
    /// The product of the opacities of the items above it and of its own. It is above zero.
    pub opacity: f32,
    /// Whether all bounding spheres above it can be seen.
    pub is_in_sight: bool,
    metres_per_unit: f64,
}

impl Placement {
    /// The width and the height that a flat item without units may fill.
    pub fn room_to_fill(item: &Item, anchors: &Anchors) -> DVec2 {
        DVec2::new(if item.fixed_to == Some(Anchor::Wall) { anchors.wall_aspect } else { 1.0 }, 1.0) * 2.0
    }

    /// The place of what belongs to this node but is fixed to the wall.
    #[must_use]
    pub fn on_wall(mut self, anchors: &Anchors) -> Self {
        self.fix_to(Anchor::Wall, anchors);
        self
    }

    fn of_root(anchors: &Anchors) -> Self {
        Self {
            anchor: Anchor::Scene,
            anchor_from_node: DAffine3::IDENTITY,
            room_from_node: anchors.room_from_scene,
            opacity: 1.0,
            is_in_sight: true,
            metres_per_unit: anchors.metres_per_scene_unit,
        }
    }

    /// Goes from a node's parent to the node, and returns whether that is shown.
    fn enter_node(&mut self, node: &Node, anchors: &Anchors) -> bool {
        match node {
            Node::Transform { matrix } => self.enter(DAffine3::from_mat4(*matrix)),
            Node::Room {} => self.fix_to(Anchor::Room, anchors),
            Node::Visibility { visible: false } => return false,
            Node::Item(item) if !item.visible || item.opacity * self.opacity == 0.0 => return false,
            Node::Item(item) => self.enter_item(item, anchors),
            Node::Label(label) if label.facing == Facing::Wall => self.fix_to(Anchor::Wall, anchors),
            _ => {}
        }
        true
    }

    fn fix_to(&mut self, anchor: Anchor, anchors: &Anchors) {
        self.anchor = anchor;
        self.anchor_from_node = DAffine3::IDENTITY;
        self.room_from_node = anchors.room_from(anchor);
        self.metres_per_unit = match anchor {
            Anchor::Scene => anchors.metres_per_scene_unit,
            _ => self.room_from_node.matrix3.y_axis.length(),
        };
    }

    fn enter(&mut self, parent_from_node: DAffine3) {
        self.anchor_from_node *= parent_from_node;
        self.room_from_node *= parent_from_node;
    }

    fn enter_item(&mut self, item: &Item, anchors: &Anchors) {
        if let Some(anchor) = item.fixed_to {
            self.fix_to(anchor, anchors);
        }
        let metres_per_unit = item.units.unwrap_or(self.metres_per_unit);
        let upright_from_item = item.up.unwrap_or(Axis::Y).to_upright() * (metres_per_unit / self.metres_per_unit);
        self.enter(DAffine3::from_mat4(item.matrix) * DAffine3::from_mat3(upright_from_item));
        self.metres_per_unit = metres_per_unit;
        self.opacity *= item.opacity;
    }
}

impl Tree {
    /// Where one node is, unless it is hidden or unknown. Bounding spheres are not looked at.
    pub fn placement(&self, id: Id, anchors: &Anchors) -> Option<Placement> {
        self.placement_as(id, anchors, &|entry| Cow::Borrowed(&entry.node))
    }

    /// The same in a tree whose nodes are shown as something else, such as items that take units from their files.
    pub fn placement_as(&self, id: Id, anchors: &Anchors, as_shown: &AsShown<'_>) -> Option<Placement> {
        let parent = |entry: &&Entry| self.entries.get(&entry.parent).filter(|_| entry.id != Id::ROOT);
        let path = Vec::from_iter(std::iter::successors(Some(self.entries.get(&id)?), parent));
        let mut placement = Placement::of_root(anchors);
        path.iter().rev().all(|entry| placement.enter_node(&as_shown(entry), anchors)).then_some(placement)
    }

    /// Visits what is shown, in the order of drawing. `sees` is given the centre and the radius of each bounding sphere in
    /// the room. What is below one that it does not see is visited only if the walk `includes_unseen`.
    pub fn walk<'a>(
        &'a self,
        anchors: &Anchors,
        sees: impl Fn(Vec3, f32) -> bool,
        includes_unseen: bool,
        mut visit: impl FnMut(&'a Entry, Placement),
    ) {
        let mut stack = vec![(Id::ROOT, Placement::of_root(anchors))];
        while let Some((id, mut placement)) = stack.pop() {
            let entry = &self.entries[&id];
            if !placement.enter_node(&entry.node, anchors) {
                continue;
            }
            if let Node::BoundingSphere { center, radius } = entry.node {
                let center = placement.room_from_node.transform_point3(center.into()).as_vec3();
                placement.is_in_sight &= sees(center, radius * largest_stretch(placement.room_from_node.matrix3));
                if !placement.is_in_sight && !includes_unseen {
                    continue;
                }
            }
            visit(entry, placement);
            stack.extend(self.children(id).rev().map(|child| (child, placement)));
        }
    }
}
