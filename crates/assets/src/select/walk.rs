//! From the roots of a mesh's hierarchy down to the meshlets that are drawn.

use std::ops::Range;

use glam::{Affine3A, Vec3A};

use super::frustum::{Frustum, Side};
use super::{Pick, Selection};
use crate::bounds::Deviation;
use crate::format::{Group, Meshlet, Node};
use crate::{Prepared, ranges};

/// One placement's way down the hierarchy.
pub(super) struct Walk<'a> {
    pub model: &'a Prepared,
    pub placement: u32,
    pub frustum: Frustum,
    pub room_from_mesh: Affine3A,
    pub head: Vec3A,
    pub scale: f32,
    /// The angle that an error may span, kept finite so that the coarsest level stays. `None` walks the original.
    pub tolerance: Option<f32>,
    /// In the mesh's coordinates, if meshlets that face away are dropped.
    pub eye: Option<Vec3A>,
    pub whole_groups: bool,
    pub grain: u32,
}

impl Walk<'_> {
    /// `wanted` counts from the node's first element.
    pub fn visit(&self, node: &Node, inside: bool, wanted: Range<i64>, selection: &mut Selection) {
        if !ranges::meets(node, &wanted) || !self.shows(&node.coarser) {
            return;
        }
        let side = if inside { Side::Inside } else { self.frustum.side(&node.extent) };
        if side == Side::Outside {
            return;
        }
        if node.children == 0 {
            let meshlets = self.pick(&self.model.groups()[node.first as usize], side == Side::Inside);
            if meshlets != 0 {
                let center = self.room_from_mesh.transform_point3(node.extent.center);
                let half = node.extent.transformed(&self.room_from_mesh).1.into();
                selection.picks.push(Pick { placement: self.placement, group: node.first, meshlets, center, half });
            }
        } else if node.elements <= self.grain {
            selection.summaries.push((self.placement, node.extent, self.estimate(node)));
        } else {
            for (child, wanted) in ranges::children(self.model, node, wanted) {
                self.visit(child, side == Side::Inside, wanted, selection);
            }
        }
    }

    /// The meshlets of a group that are fine enough and can be seen.
    fn pick(&self, group: &Group, inside: bool) -> u64 {
        let (mut picked, mut finer, mut too_coarse) = (0, Meshlet::ORIGINAL, false);
        for (index, meshlet) in self.model.meshlets(group).iter().enumerate() {
            if meshlet.finer != finer {
                finer = meshlet.finer;
                too_coarse = self.shows(&self.model.groups()[finer as usize].coarser);
            }
            let dropped = too_coarse
                || self.faces_away(meshlet)
                || !inside && !self.whole_groups && self.frustum.side(&meshlet.extent) == Side::Outside;
            picked |= u64::from(!dropped) << index;
        }
        picked
    }

    /// Takes one group below a node to stand for all of them.
    fn estimate(&self, node: &Node) -> u32 {
        let mut leaf = node;
        while leaf.children != 0 {
            leaf = &self.model.nodes()[leaf.first as usize];
        }
        let meshlets = self.model.meshlets(&self.model.groups()[leaf.first as usize]);
        let facing = meshlets.iter().filter(|meshlet| !self.faces_away(meshlet)).count();
        (u64::from(node.elements) * facing as u64 / meshlets.len() as u64) as u32
    }

    /// Whether the head would notice the deviation.
    fn shows(&self, deviation: &Deviation) -> bool {
        let Some(tolerance) = self.tolerance else { return true };
        let center = self.room_from_mesh.transform_point3a(deviation.center.into());
        let distance = center.distance(self.head) - deviation.radius * self.scale;
        deviation.error * self.scale > tolerance * distance.max(0.0)
    }

    /// Real-Time Rendering, 4th edition, section 19.3. Facing survives any affine transform.
    fn faces_away(&self, meshlet: &Meshlet) -> bool {
        let Some(eye) = self.eye else { return false };
        let sight = Vec3A::from(meshlet.extent.center) - eye;
        sight.dot(meshlet.cone_axis.into()) > meshlet.cone_cutoff * sight.length() + meshlet.extent.half.length()
    }
}
