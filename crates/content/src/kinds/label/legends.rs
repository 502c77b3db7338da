//! Where legends stand on the wall.

use glam::{DAffine3, DVec3};

use crate::Legend;
use crate::task::{Shown, Task};

/// In halves of the wall's height, unless the legends would then take more than [`MAX_WIDTH_SHARE`] of the wall's width.
const LINE_HEIGHT: f64 = 0.065;
const MAX_WIDTH_SHARE: f64 = 0.5;
/// In heights of a line, between two legends and from the wall's edge.
const GAP: f64 = 1.2;
/// Legends lie this far in front of the wall, so that they cover the items on it.
const LIFT: f64 = 0.02;

pub(super) struct PlacedLegend<'a> {
    pub node: &'a Shown<'a>,
    pub legend: &'a Legend,
    pub room_from_legend: DAffine3,
}

/// Puts the legends of the shown items side by side, from the wall's right edge. Those that are alike are shown once.
pub(super) fn place<'a>(task: &Task<'a>, nodes: &'a [Shown<'a>]) -> Vec<PlacedLegend<'a>> {
    let mut placed: Vec<PlacedLegend<'_>> = Vec::new();
    for node in nodes {
        if let Some(legend) = task.scene.legends.get(&node.entry.id)
            && placed.iter().all(|other| other.legend != legend)
        {
            placed.push(PlacedLegend { node, legend, room_from_legend: DAffine3::IDENTITY });
        }
    }

    let anchors = &task.moment.anchors;
    let width: f64 = placed.iter().map(|placed| f64::from(placed.legend.text.size.x) + GAP).sum();
    let line_height = LINE_HEIGHT.min(2.0 * anchors.wall_aspect * MAX_WIDTH_SHARE / width);
    let mut left = anchors.wall_aspect;
    for PlacedLegend { legend, room_from_legend, .. } in &mut placed {
        let size = legend.text.size.as_dvec2() * line_height;
        left -= size.x + GAP * line_height;
        let wall_from_legend = DAffine3::from_translation(DVec3::new(left, size.y / 2.0, LIFT))
            * DAffine3::from_scale(DVec3::new(line_height, -line_height, 0.0));
        *room_from_legend = anchors.room_from_wall * wall_from_legend;
    }
    placed
}
