//! Choosing bricks of several levels for a volume that has no room for all of its finest.

use std::collections::{BinaryHeap, HashSet};

use glam::{DVec3, UVec3};

use super::{BRICK_CELLS, Brick, Shape, lattice};

/// Within a volume, the head counts as standing on a lattice with this many steps along the longest side. Further out,
/// the steps are at most one part in `STEPS_PER_DISTANCE` of its distance.
const STEPS_PER_SIDE: f64 = 16.0;
const STEPS_PER_DISTANCE: f64 = 4.0;

/// The bricks of every level that hold some of the wanted finest ones.
#[derive(Debug)]
pub struct Octree {
    shape: Shape,
    /// By level, finest first.
    levels: Vec<HashSet<UVec3>>,
}

impl Octree {
    /// `finest` are the bricks of the original that are to be drawn.
    pub fn new(shape: &Shape, finest: &[UVec3]) -> Self {
        let mut levels = vec![HashSet::from_iter(finest.iter().copied())];
        for _ in shape.levels().skip(1) {
            levels.push(levels[levels.len() - 1].iter().map(|brick: &UVec3| brick / 2).collect());
        }
        Self { shape: *shape, levels }
    }

    /// The point from which bricks are chosen for a head at that point of the grid. It stays while the head moves a little.
    pub fn vantage(&self, head: DVec3) -> DVec3 {
        let spacing = self.shape.spacing();
        let sides = self.shape.cells().as_dvec3() * spacing;
        let distance = (head * spacing).distance((head * spacing).clamp(DVec3::ZERO, sides));
        let least_step = sides.max_element() / STEPS_PER_SIDE;
        let step =
            least_step * f64::from(1_u32 << ((distance / STEPS_PER_DISTANCE / least_step) as u32).max(1).ilog2());
        (head * spacing / step).round() * step / spacing
    }

    /// At most `max_count` bricks that cover the wanted ones once. Those whose voxels look largest from `vantage` are
    /// replaced by finer ones first.
    pub fn choose(&self, vantage: DVec3, max_count: usize) -> Vec<Brick> {
        let spacing = self.shape.spacing();
        let ranked = |brick: Brick| {
            let side = f64::from(BRICK_CELLS << brick.level);
            let corner = brick.at.as_dvec3() * side;
            let distance = ((vantage - vantage.clamp(corner, corner + side)) * spacing).length();
            // The bits of positive floats sort as the floats do.
            ((side / (distance + side * spacing.min_element())).to_bits(), brick.level, brick.at.to_array())
        };
        let top = self.levels.len() as u32 - 1;
        let mut pending =
            BinaryHeap::from_iter(self.levels[top as usize].iter().map(|&at| ranked(Brick { level: top, at })));
        let mut chosen = Vec::new();
        while let Some((_, level, at)) = pending.pop() {
            let brick = Brick { level, at: at.into() };
            let children = self.children(brick);
            if children.is_empty() || chosen.len() + pending.len() + children.len() > max_count {
                chosen.push(brick);
            } else {
                pending.extend(children.into_iter().map(ranked));
            }
        }
        chosen
    }

    fn children(&self, brick: Brick) -> Vec<Brick> {
        let Some(level) = brick.level.checked_sub(1) else { return Vec::new() };
        let corners = lattice(UVec3::splat(2)).map(|corner| 2 * brick.at + corner);
        corners.filter(|at| self.levels[level as usize].contains(at)).map(|at| Brick { level, at }).collect()
    }
}
