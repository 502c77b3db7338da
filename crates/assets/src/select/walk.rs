//! From the roots of a part's hierarchy down to the meshlets that are drawn.

use std::ops::Range;

use glam::Vec3A;

use super::frustum::{Frustum, Side};
use super::pose::{Lod, Place};
use super::section::SectionTest;
use crate::format::{Group, Meshlet, Node, Part};
use crate::{Prepared, ranges};

/// One instance's way down the hierarchy.
pub(crate) struct Walk<'a> {
    pub model: &'a Prepared,
    /// Index into [`Prepared::instances`].
    pub instance: u32,
    /// Index into [`Prepared::parts`].
    pub part: u32,
    pub place: Place,
    pub frustum: Frustum,
    pub section: SectionTest<'a>,
    pub lod: Lod,
    /// The part of the instance that lies in the task's range of the data.
    pub share: Range<f64>,
    /// In the mesh's coordinates, if meshlets that face away are dropped.
    pub eye: Option<Vec3A>,
}

/// A node at which a walk has ended.
#[derive(Clone, Copy)]
pub(crate) struct Reached<'a> {
    pub node: &'a Node,
    /// Whether all of it lies within the frustum.
    pub is_inside: bool,
}

impl<'a> Walk<'a> {
    pub fn part(&self) -> &'a Part {
        &self.model.parts()[self.part as usize]
    }

    /// Reports each leaf whose group is in sight, and is fine enough to matter. Levels come finest first. A subtree with
    /// at most `grain` elements is reported as a whole.
    pub fn descend(&self, grain: u32, report: &mut impl FnMut(Reached<'a>)) {
        let roots = self.part().roots.clone();
        let levels = if self.lod.reach_per_error.is_some() { roots.len() } else { 1 };
        for root in roots.take(levels).map(|root| &self.model.nodes()[root as usize]) {
            self.visit(root, false, ranges::elements(root, &self.share), grain, report);
        }
    }

    /// `wanted` counts from the node's first element.
    fn visit(
        &self,
        node: &'a Node,
        is_inside: bool,
        wanted: Range<i64>,
        grain: u32,
        report: &mut impl FnMut(Reached<'a>),
    ) {
        if !self.lod.shows(&node.coarser, &self.place) || !ranges::meets(node, &wanted) {
            return;
        }
        let side = if is_inside { Side::Inside } else { self.frustum.side(&node.extent) };
        if side == Side::Outside || self.section.hides(&node.extent, &self.place) {
            return;
        }
        let is_inside = side == Side::Inside;
        if node.children == 0 || node.elements <= grain {
            return report(Reached { node, is_inside });
        }
        for (child, wanted) in ranges::children(self.model, node, wanted) {
            self.visit(child, is_inside, wanted, grain, report);
        }
    }

    /// The meshlets of a group that are fine enough and can be seen.
    pub fn pick(&self, group: &Group, is_inside: bool) -> u64 {
        let mut picked = 0;
        let mut finer = Meshlet::ORIGINAL;
        let mut is_too_coarse = false;
        for (index, meshlet) in self.model.meshlets(group).iter().enumerate() {
            if meshlet.finer != finer {
                finer = meshlet.finer;
                is_too_coarse = self.is_too_coarse(meshlet, &self.lod);
            }
            picked |= u64::from(!is_too_coarse && self.sees(meshlet, is_inside)) << index;
        }
        picked
    }

    /// Whether the group that a meshlet was simplified from is drawn instead.
    pub fn is_too_coarse(&self, meshlet: &Meshlet, lod: &Lod) -> bool {
        meshlet.finer != Meshlet::ORIGINAL
            && lod.shows(&self.model.groups()[meshlet.finer as usize].coarser, &self.place)
    }

    pub fn sees(&self, meshlet: &Meshlet, is_inside: bool) -> bool {
        !self.faces_away(meshlet) && (is_inside || self.part().is_crowd || self.frustum.meets(&meshlet.extent))
    }

    /// Real-Time Rendering, 4th edition, section 19.3. Facing survives any affine transform.
    pub fn faces_away(&self, meshlet: &Meshlet) -> bool {
        let Some(eye) = self.eye else { return false };
        let sight = Vec3A::from(meshlet.extent.center) - eye;
        sight.dot(meshlet.cone_axis.into()) > meshlet.cone_cutoff * sight.length() + meshlet.extent.half.length()
    }
}
