//! A tree of boxes over the clusters of one body, so that a ray need not look at every one.

use crate::format::Layout;
use crate::{Body, Extent, Prepared};

/// A binary tree whose root comes first. It is empty if the body has nothing to hit.
#[derive(Debug)]
pub(super) struct ClusterTree(pub Vec<ClusterNode>);

#[derive(Debug, Clone, Copy)]
pub(super) struct ClusterNode {
    /// In the body's coordinates. It holds the whole of each solid that has a piece below it.
    pub extent: Extent,
    /// Whether any points or lines are below it, which a ray may hit without meeting their box.
    pub has_marks: bool,
    pub below: Below,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Below {
    /// Indices into the tree.
    Nodes([u32; 2]),
    /// Index into [`Prepared::clusters`].
    Cluster(u32),
}

impl ClusterTree {
    /// Impostors are left out, since they only stand for instances that are in the tree.
    pub fn new(model: &Prepared, body: &Body) -> Self {
        let mut leaves = Vec::new();
        for batch in model.batches_of(body) {
            let layout = model.parts()[batch.part as usize].layout;
            if layout != Layout::Impostors {
                leaves.extend(batch.clusters.clone().map(|cluster| {
                    let own = model.clusters()[cluster as usize].extent;
                    let extent = batch.solids.map_or(own, |solids| solids.around(&own));
                    ClusterNode { extent, has_marks: !layout.has_faces(), below: Below::Cluster(cluster) }
                }));
            }
        }
        let mut tree = Self(Vec::with_capacity(2 * leaves.len()));
        if !leaves.is_empty() {
            tree.add(&mut leaves);
        }
        tree
    }

    /// Adds the subtree over some leaves, and returns the index of its root.
    fn add(&mut self, leaves: &mut [ClusterNode]) -> u32 {
        let index = self.0.len();
        self.0.push(leaves[0]);
        if leaves.len() > 1 {
            let middle = leaves.len() / 2;
            let axis = Extent::around(leaves.iter().map(|leaf| leaf.extent.center)).half.max_position();
            leaves.select_nth_unstable_by(middle, |a, b| a.extent.center[axis].total_cmp(&b.extent.center[axis]));
            let (low, high) = leaves.split_at_mut(middle);
            let children = [self.add(low), self.add(high)];
            let [first, second] = children.map(|child| self.0[child as usize]);
            self.0[index] = ClusterNode {
                extent: Extent::enclosing([first.extent, second.extent]),
                has_marks: first.has_marks || second.has_marks,
                below: Below::Nodes(children),
            };
        }
        index as u32
    }
}
