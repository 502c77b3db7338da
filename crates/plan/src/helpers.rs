//! The limits on help that every balancer obeys.

use crate::{NodeId, Strategy, ViewId, Wall};

/// Who helps each display in the plan that is being made.
pub(crate) struct Helpers<'a> {
    wall: &'a Wall,
    strategy: &'a Strategy,
    by_display: Vec<Vec<NodeId>>,
}

impl<'a> Helpers<'a> {
    pub fn new(wall: &'a Wall, strategy: &'a Strategy) -> Self {
        let displays = wall.views.iter().map(|view| view.display + 1).max().unwrap_or(0);
        Self { wall, strategy, by_display: vec![Vec::new(); displays] }
    }

    pub fn allows(&self, view: ViewId, node: NodeId) -> bool {
        let view = &self.wall.views[view];
        let helpers = &self.by_display[view.display];
        self.wall.nodes[node].alive
            && node != view.owner
            && self.wall.share_pool(node, view.owner)
            && (!self.strategy.within_host || self.wall.share_host(node, view.owner))
            && (helpers.len() < self.strategy.most_helpers || helpers.contains(&node))
    }

    pub fn add(&mut self, view: ViewId, node: NodeId) {
        let helpers = &mut self.by_display[self.wall.views[view].display];
        if !helpers.contains(&node) {
            helpers.push(node);
        }
    }
}
