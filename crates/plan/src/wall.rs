//! What the planner is given: the nodes and the views of a site.

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::ids::{NodeId, ViewId};
use crate::plan::{Interval, Task};

/// All that the planner knows of a site in one frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Wall {
    /// In the site's order, dead ones too.
    pub nodes: Vec<WallNode>,
    /// The views, in the site's order.
    pub views: Vec<WallView>,
}

/// A node of a [`Wall`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WallNode {
    /// The same for nodes of one machine, and less than the number of nodes.
    pub host: usize,
    /// A dead node gets no tasks, and its views are not drawn.
    pub alive: bool,
    /// Only nodes of one pool take regions or eyes from each other. Unlike GPUs are in different pools.
    pub pool: usize,
}

/// A view of a [`Wall`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WallView {
    /// The size at which the view is drawn in this frame.
    pub size: UVec2,
    /// The display that shows it.
    pub display: usize,
    /// The node that drives that display.
    pub owner: NodeId,
    /// The same for the views of one eye.
    pub eye: usize,
}

impl Wall {
    /// The nodes that are alive.
    pub fn living(&self) -> impl Iterator<Item = NodeId> + Clone + '_ {
        NodeId::all(self.nodes.len()).filter(|&node| self.nodes[node].alive)
    }

    /// The views whose owner is alive.
    pub fn shown(&self) -> impl Iterator<Item = (ViewId, &WallView)> {
        ViewId::all(self.views.len()).zip(&self.views).filter(|(_, view)| self.nodes[view.owner].alive)
    }

    /// Whether two nodes are on one machine.
    pub fn share_host(&self, a: NodeId, b: NodeId) -> bool {
        self.nodes[a].host == self.nodes[b].host
    }

    pub(crate) fn share_pool(&self, a: NodeId, b: NodeId) -> bool {
        self.nodes[a].pool == self.nodes[b].pool
    }

    /// A task that draws all of the data for the view's owner.
    pub(crate) fn task(&self, view: ViewId, rect: PixelRect, node: NodeId) -> Task {
        let destination = self.views[view].owner;
        Task { view, rect, range: Interval::WHOLE, node, destination, compress: false, bands: 1, terms: None }
    }

    /// Each owner draws its own views.
    pub(crate) fn unbalanced(&self) -> Vec<Task> {
        self.shown().map(|(id, view)| self.task(id, PixelRect::whole(view.size), view.owner)).collect()
    }
}
