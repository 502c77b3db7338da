//! A tree of bounds over the groups of each level.

use bytemuck::Zeroable;

use super::spatial;
use crate::bounds::{Deviation, Extent};
use crate::format::Node;

/// The trees over each level's leaves. Their roots come first.
pub(super) fn build(levels: Vec<Vec<Node>>) -> Vec<Node> {
    let mut nodes = vec![Node::zeroed(); levels.len()];
    for (level, mut leaves) in levels.into_iter().enumerate() {
        nodes[level] = subtree(&mut leaves, &mut nodes);
    }
    nodes
}

fn subtree(leaves: &mut [Node], nodes: &mut Vec<Node>) -> Node {
    if let [leaf] = leaves {
        return *leaf;
    }
    let quarters = halves(leaves).into_iter().flat_map(halves).filter(|quarter| !quarter.is_empty());
    let children: Vec<Node> = quarters.map(|quarter| subtree(quarter, nodes)).collect();
    let first = nodes.len() as u32;
    nodes.extend(&children);
    Node {
        extent: Extent::enclosing(children.iter().map(|child| child.extent)),
        coarser: Deviation::enclosing(children.iter().map(|child| child.coarser)),
        first,
        children: children.len() as u32,
        elements: children.iter().map(|child| child.elements).fold(0, u32::saturating_add),
    }
}

fn halves(leaves: &mut [Node]) -> [&mut [Node]; 2] {
    let middle = leaves.len() / 2;
    spatial::split(leaves, middle, &|leaf| leaf.extent.center);
    leaves.split_at_mut(middle).into()
}
