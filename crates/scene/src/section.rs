//! Sections: planes that cut the scene open.

use std::borrow::Cow;

use glam::{DAffine3, DMat4, DVec3, DVec4};
use serde::{Deserialize, Serialize};

use crate::{Anchor, Anchors, AsShown, Node, Placement, Tree};

/// Planes that cut all that is fixed to the scene, apart from labels. Closed solids get a cap where they are cut.
///
/// The planes are in the coordinates of the node's parent, so they follow an item that they are put below. They cut the
/// whole scene wherever the node stands, unless it is hidden.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Section {
    /// A point `p` stays only if `plane.dot(p.extend(1.0)) >= 0.0` for every one of them.
    pub planes: Vec<DVec4>,
}

impl Section {
    /// How many planes may be in force, in all sections together.
    pub const MAX_PLANES: usize = 8;

    /// A section by these [planes](Self::planes).
    pub fn of_planes(planes: Vec<DVec4>) -> Self {
        Self { planes }
    }

    /// Hides all on one side of the plane through `point`. The length of the normal does not matter.
    pub fn plane(point: DVec3, normal_to_what_is_hidden: DVec3) -> Self {
        Self::of_planes(vec![(-normal_to_what_is_hidden).extend(normal_to_what_is_hidden.dot(point))])
    }

    /// Hides all outside a box. This takes six planes.
    pub fn of_box(min: DVec3, max: DVec3) -> Self {
        let sides = |axis: DVec3| [axis.extend(-axis.dot(min)), (-axis).extend(axis.dot(max))];
        Self::of_planes(DVec3::AXES.into_iter().flat_map(sides).collect())
    }

    /// Its planes in other coordinates, with normals of unit length. A transform that flattens space leaves none.
    pub fn planes_in(&self, other_from_own: DAffine3) -> impl Iterator<Item = DVec4> {
        let transform = DMat4::from(other_from_own.inverse()).transpose();
        self.planes.iter().filter_map(move |&plane| normalized(transform * plane))
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if self.planes.len() > Self::MAX_PLANES {
            return Err(format!("it has {} planes, and may have at most {}", self.planes.len(), Self::MAX_PLANES));
        }
        match self.planes.iter().find(|&&plane| normalized(plane).is_none()) {
            Some(plane) => Err(format!("its plane {plane} must be finite, and have a normal that is not zero")),
            None => Ok(()),
        }
    }
}

impl From<Section> for Node {
    fn from(section: Section) -> Self {
        Self::Section(section)
    }
}

impl Tree {
    /// The planes that are in force, in the room's coordinates and in the order of their nodes' ids. Their normals have
    /// unit length, and point to what stays. There are at most [`Section::MAX_PLANES`].
    pub fn section_planes(&self, anchors: &Anchors) -> Vec<DVec4> {
        self.section_planes_as(anchors, &|entry| Cow::Borrowed(&entry.node))
    }

    /// The same with the places that [`Self::placement_as`] gives.
    pub fn section_planes_as(&self, anchors: &Anchors, as_shown: &AsShown<'_>) -> Vec<DVec4> {
        let sections = self.shown_sections(anchors, as_shown);
        sections.flat_map(|(section, placement)| section.planes_in(placement.room_from_node)).collect()
    }

    /// The same in the scene's coordinates. Those that are fixed to the scene keep their very bits as the user moves it.
    pub fn section_planes_in_scene(&self, anchors: &Anchors) -> Vec<DVec4> {
        let scene_from_node = |placement: Placement| match placement.anchor {
            Anchor::Scene => placement.anchor_from_node,
            _ => anchors.room_from_scene.inverse() * placement.room_from_node,
        };
        let sections = self.shown_sections(anchors, &|entry| Cow::Borrowed(&entry.node));
        sections.flat_map(|(section, placement)| section.planes_in(scene_from_node(placement))).collect()
    }

    /// Whether it has a section, shown or hidden.
    pub fn has_sections(&self) -> bool {
        !self.sections.is_empty()
    }

    /// Fails if more planes are in force than can be drawn.
    pub(crate) fn check_section_planes(&self) -> Result<(), String> {
        let anchors = Anchors::of_scene(DAffine3::IDENTITY);
        let count: usize = self
            .shown_sections(&anchors, &|entry| Cow::Borrowed(&entry.node))
            .map(|(section, _)| section.planes.len())
            .sum();
        if count > Section::MAX_PLANES {
            let most = Section::MAX_PLANES;
            return Err(format!("its sections have {count} planes, and at most {most} can be in force; a box has 6"));
        }
        Ok(())
    }

    /// Each section that is shown, with its place.
    fn shown_sections(&self, anchors: &Anchors, as_shown: &AsShown<'_>) -> impl Iterator<Item = (&Section, Placement)> {
        self.sections.iter().filter_map(|&id| match &self.entries[&id].node {
            Node::Section(section) => Some((section, self.placement_as(id, anchors, as_shown)?)),
            _ => None,
        })
    }
}

fn normalized(plane: DVec4) -> Option<DVec4> {
    Some(plane / plane.truncate().length()).filter(|unit| unit.is_finite() && unit.truncate() != DVec3::ZERO)
}
