//! The generic renderer's tools, and the copy of the client's graph that they work on.
//!
//! The graph against which requests are checked is ahead of the frames, and is busy while it prepares an item. So the frames
//! keep one of their own. It has the items and all that places them, but none of the shapes' arrays.

use std::collections::BTreeMap;

use cyclorama_scene::{Edit, EditError, Id, Node};

use super::batch::{Batch, Touched};
use super::editor::Graph;
use crate::application::Frame;
use crate::tools::{Command, Status, ToolError, Tools};

pub(super) struct ShownGraph {
    graph: Graph,
    pub tools: Tools,
    /// The client's edits and those of the tools, in the order in which they were made.
    batches: Vec<Batch>,
}

impl ShownGraph {
    pub fn new(is_split_by_data: bool) -> Self {
        let mut graph = Graph::for_running_show(is_split_by_data);
        // A new graph begins by clearing the wall, which is for the client to do.
        graph.take_unsent();
        Self { graph, tools: Tools::default(), batches: Vec::new() }
    }

    /// Follows a client's commit. The tools are cleared with the graph, and if their sections leave no room for the client's.
    pub fn follow(&mut self, batch: Batch) {
        let clears = batch.update.edits.iter().any(|edit| matches!(edit, Edit::Clear {}));
        if clears || self.graph.follow(&batch).is_err() {
            self.tools.clear(&mut self.graph);
            if let Err(error) = self.graph.follow(&batch) {
                tracing::warn!("the tools have lost track of the graph: {error}");
            }
        }
        self.take_own_edits();
        self.batches.push(batch);
    }

    pub fn run(&mut self, command: Command, frame: &Frame<'_>) -> Result<Status, ToolError> {
        let outcome = self.tools.run(command, &mut self.graph, frame);
        self.take_own_edits();
        outcome
    }

    /// Updates the tools, and returns all edits since the last frame.
    pub fn finish_frame(&mut self, frame: &Frame<'_>) -> Vec<Batch> {
        self.tools.update(&mut self.graph, frame);
        self.take_own_edits();
        self.graph.offer_obstacles(frame);
        std::mem::take(&mut self.batches)
    }

    fn take_own_edits(&mut self) {
        if !self.graph.unsent().is_empty() {
            self.batches.push(self.graph.take_unsent());
        }
    }
}

impl Graph {
    /// Makes the edits that another graph has checked and prepared, without sending them. An error changes nothing.
    fn follow(&mut self, batch: &Batch) -> Result<(), EditError> {
        let edits = Vec::from_iter(batch.update.edits.iter().filter_map(without_shapes));
        self.tree.apply(&edits)?;

        let assets = BTreeMap::from_iter(batch.assets.iter().map(|asset| (asset.id, asset)));
        for &(id, binding) in &batch.update.bindings {
            let asset = binding.and_then(|binding| assets.get(&binding.asset)).map(|&asset| asset.clone());
            // A batch's items have no sources, but an item that the tools set must keep its data.
            if let (Some(Node::Item(item)), Some(asset)) = (self.get(id), &asset) {
                let mut item = item.with_source(Some(asset.as_source()));
                item.reading = asset.reading.clone();
                self.tree.apply(&[Edit::Set { id, node: item.into() }]).expect("only its source has changed");
            }
            self.items.replace(id, asset);
        }
        if Touched::by(&edits).has_removal {
            let is_gone = |&id: &Id| !matches!(self.get(id), Some(Node::Item(_) | Node::Model { .. }));
            for id in Vec::from_iter(self.item_ids().into_iter().filter(is_gone)) {
                self.items.replace(id, None);
            }
        }
        Ok(())
    }
}

/// An edit as far as it concerns where items are and how they are cut. Any other node becomes one that does nothing.
fn without_shapes(edit: &Edit) -> Option<Edit> {
    let matters = |node: &Node| {
        let is_item = matches!(node, Node::Item(_) | Node::Model { .. });
        is_item || matches!(node, Node::Transform { .. } | Node::Room {} | Node::Visibility { .. } | Node::Section(_))
    };
    match *edit {
        Edit::Add { id, parent, ref name, ref node } if !matters(node) => {
            Some(Edit::Add { id, parent, name: name.clone(), node: Node::Visibility { visible: true } })
        }
        Edit::Set { ref node, .. } if !matters(node) => None,
        Edit::Change { .. } | Edit::Seek { .. } => None,
        _ => Some(edit.clone()),
    }
}
