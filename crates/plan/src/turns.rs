//! The split by time, in which nodes draw whole frames in turn.
//!
//! A GPU cannot show a frame while it draws. So an owner draws its frame in as many strips as there are nodes, each of
//! about the same work, and shows another node's frame after each strip.

use cyclorama_site::PixelRect;

use crate::density::Density;
use crate::ids::{NodeId, ViewId};
use crate::plan::{Measured, Plan, Task};
use crate::wall::Wall;

#[derive(Default)]
pub(crate) struct Turns {
    /// The node that drew the last frame.
    last: Option<NodeId>,
    /// Where each view's work lies.
    densities: Vec<Density>,
}

impl Turns {
    /// The first living node after the last one draws every view.
    pub fn plan(&mut self, wall: &Wall) -> Vec<Task> {
        self.densities.resize_with(wall.views.len(), Density::default);
        self.last = wall.living().find(|&node| Some(node) > self.last).or(wall.living().next());
        let Some(node) = self.last else { return Vec::new() };
        let is_owner = wall.views.iter().any(|view| view.owner == node);
        let strip_count = if is_owner { wall.living().count() } else { 1 };

        let mut tasks = Vec::new();
        for (id, view) in wall.shown() {
            let mut rest = PixelRect::whole(view.size);
            for left in (2..=strip_count.min(view.size.y as usize)).rev() {
                let row = self.densities[id].cut(view.size, rest, 1, 1.0 / left as f64) * f64::from(view.size.y);
                let last_row = view.size.y + 1 - left as u32;
                let [strip, below] = rest.split(1, (row.round() as u32).clamp(rest.y + 1, last_row));
                tasks.push(wall.task(id, strip, node));
                rest = below;
            }
            tasks.push(wall.task(id, rest, node));
        }
        tasks
    }

    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>]) {
        for view in ViewId::all(self.densities.len()) {
            let strips = plan.tasks.iter().zip(measured).filter(|(task, _)| task.view == view);
            let timings: Vec<_> = strips.filter_map(|(task, took)| Some((task.rect, (*took)?.draw_ms))).collect();
            if timings.len() > 1 {
                self.densities[view].observe(wall.views[view].size, timings.into_iter());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::wall;

    #[test]
    fn turns_go_round_the_living_and_owners_draw_in_strips() {
        let mut wall = wall(4, 2);
        wall.nodes[2].alive = false;
        let mut turns = Turns::default();
        let nodes = [(); 4].map(|()| turns.plan(&wall).iter().map(|task| task.node.0).collect::<Vec<_>>());
        assert_eq!(nodes, [vec![0; 6], vec![1; 6], vec![3; 2], vec![0; 6]]);
    }
}
