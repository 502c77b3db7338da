//! The groups and meshlets that have been written, and the trees over them.

use super::hierarchy;
use crate::bounds::Extent;
use crate::format::{Group, Meshlet, Node, Part};

/// Those of a region, of a part or of a whole model. What they refer to counts from zero.
#[derive(Default)]
pub(super) struct Tables {
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
    pub meshlets: Vec<Meshlet>,
}

impl Tables {
    /// Adds other tables, renumbering what they refer to. Their pages have moved on by `page_offset`.
    pub fn append(&mut self, mut other: Self, page_offset: u64) {
        let first_node = self.nodes.len() as u32;
        let first_group = self.groups.len() as u32;
        for node in &mut other.nodes {
            node.first += if node.children == 0 { first_group } else { first_node };
        }
        for group in &mut other.groups {
            group.page.offset += page_offset;
            group.first_meshlet += self.meshlets.len() as u32;
        }
        for meshlet in other.meshlets.iter_mut().filter(|meshlet| meshlet.finer != Meshlet::ORIGINAL) {
            meshlet.finer += first_group;
        }

        if self.groups.is_empty() {
            // Those of a large mesh take too much memory to be copied.
            *self = other;
        } else {
            self.nodes.append(&mut other.nodes);
            self.groups.append(&mut other.groups);
            self.meshlets.append(&mut other.meshlets);
        }
    }

    /// Adds one part's tables, and returns the part with its new numbers.
    pub fn append_part(&mut self, mut part: Part, own: Self, page_offset: u64) -> Part {
        let first_node = self.nodes.len() as u32;
        let first_group = self.groups.len() as u32;
        self.append(own, page_offset);
        part.roots = first_node..first_node + part.roots.end;
        part.groups = first_group..first_group + part.groups.end;
        part
    }

    /// Makes the nodes: a tree over the groups of each level. The roots come first.
    pub fn build_trees(&mut self, levels: &[Vec<u32>]) {
        let leaves = |groups: &Vec<u32>| groups.iter().map(|&group| self.leaf(group)).collect();
        self.nodes = hierarchy::build(levels.iter().map(leaves).collect());
    }

    fn leaf(&self, index: u32) -> Node {
        let group = &self.groups[index as usize];
        let meshlets = &self.meshlets[group.first_meshlet as usize..][..group.meshlet_count as usize];
        Node {
            extent: Extent::enclosing(meshlets.iter().map(|meshlet| meshlet.extent)),
            coarser: group.coarser,
            first: index,
            children: 0,
            elements: meshlets.iter().map(|meshlet| u32::from(meshlet.count)).sum(),
        }
    }
}
