//! The application's copy of the graph.

use std::cell::LazyCell;

use cyclorama_scene::graph::{Tree, Undo};
use cyclorama_scene::{Cache, Prepared};

use super::{Changes, Edit, EditError, Id, Node, Values};
use crate::{Array, Error, Frame};

/// A scene graph that remembers its edits until they are sent. An edit that returns an error has changed nothing.
///
/// To start over, put a new one in its place: its first changes clear what is shown.
pub struct Graph {
    tree: Tree,
    greatest_id: u64,
    unsent: Batch,
    /// For a client, whose renderer reads the models and so may refuse the unsent edits.
    undo: Option<Undo>,
}

/// Edits that have been checked, and the prepared files of their model nodes.
#[derive(Default)]
pub(super) struct Batch {
    pub edits: Vec<Edit>,
    pub files: Vec<(Id, Prepared)>,
}

impl Default for Graph {
    fn default() -> Self {
        let unsent = Batch { edits: vec![Edit::Clear {}], files: Vec::new() };
        Self { tree: Tree::default(), greatest_id: 0, unsent, undo: None }
    }
}

impl Graph {
    /// Makes a node. Its name must be unique, or empty.
    pub fn add(&mut self, parent: Id, name: &str, node: Node) -> Result<Id, EditError> {
        let id = Id(self.greatest_id.wrapping_add(1));
        self.edit(vec![Edit::Add { id, parent, name: name.to_owned(), node }]).map(|()| id)
    }

    /// Replaces all that a node holds. Its kind cannot change.
    pub fn set(&mut self, id: Id, node: Node) -> Result<(), EditError> {
        self.edit(vec![Edit::Set { id, node }])
    }

    /// Replaces some elements of one of a node's arrays, at a cost in proportion to their number.
    pub fn change(&mut self, id: Id, ids: impl Into<Array<u32>>, values: Values) -> Result<(), EditError> {
        self.edit(vec![Edit::Change { id, ids: ids.into(), values }])
    }

    /// Removes a node and all that is below it.
    pub fn remove(&mut self, id: Id) -> Result<(), EditError> {
        self.edit(vec![Edit::Remove { id }])
    }

    /// Makes all of these edits or none. Nodes must agree with each other only after the last, so arrays that belong
    /// together can change their sizes together.
    pub fn edit(&mut self, edits: Vec<Edit>) -> Result<(), EditError> {
        let undo = self.tree.apply(&edits)?;
        if let Some(earlier) = &mut self.undo {
            earlier.extend(undo);
        } else if let Err(error) = self.prepare(&edits) {
            self.tree.undo(undo);
            return Err(error);
        }
        let added = edits.iter().filter_map(|edit| if let Edit::Add { id, .. } = edit { Some(id.0) } else { None });
        self.greatest_id = added.fold(self.greatest_id, u64::max);
        self.unsent.edits.extend(edits);
        Ok(())
    }

    fn prepare(&mut self, edits: &[Edit]) -> Result<(), EditError> {
        let mut files = Vec::new();
        let cache = LazyCell::new(Cache::user);
        for edit in edits {
            if let Edit::Add { id, .. } | Edit::Set { id, .. } = edit
                && let Ok(entry) = self.tree.get(*id)
                && let Node::Model { path } = &entry.node
            {
                let prepared = cache.prepare(path, &Default::default(), &|_| ());
                let prepared = prepared.map_err(|error| entry.invalid(error))?;
                prepared.warnings().iter().for_each(|warning| tracing::warn!("{path}: {warning}"));
                files.push((*id, prepared));
            }
        }
        self.unsent.files.extend(files);
        Ok(())
    }

    /// What a node holds.
    pub fn get(&self, id: Id) -> Option<&Node> {
        self.tree.get(id).ok().map(|entry| &entry.node)
    }

    /// The node with that name.
    pub fn find(&self, name: &str) -> Option<Id> {
        self.tree.find(name)
    }

    /// The edits since the last call, for [`Application::update`](crate::Application::update) to return. They appear
    /// on all displays at once.
    pub fn changes(&mut self, frame: &Frame<'_>) -> Result<Changes, Error> {
        Changes::of([self.take()], frame)
    }

    pub(super) fn for_client() -> Self {
        Self { undo: Some(Undo::default()), ..Self::default() }
    }

    pub(super) fn take(&mut self) -> Batch {
        std::mem::take(&mut self.unsent)
    }

    pub(super) fn unsent(&self) -> &[Edit] {
        &self.unsent.edits
    }

    /// What turns any graph into this one.
    pub(super) fn whole(&self) -> Vec<Edit> {
        let nodes = self.tree.subtree(Id::ROOT).map(|entry| match (entry.id, entry.node.clone()) {
            (id @ Id::ROOT, node) => Edit::Set { id, node },
            (id, node) => Edit::Add { id, parent: entry.parent, name: entry.name.clone(), node },
        });
        [Edit::Clear {}].into_iter().chain(nodes).collect()
    }

    /// Keeps a client's unsent edits for good, or takes them back.
    pub(super) fn settle(&mut self, are_accepted: bool) {
        self.take();
        match self.undo.replace(Undo::default()) {
            _ if are_accepted => {}
            Some(undo) => self.tree.undo(undo),
            // The program has put a new graph in place of the client's.
            None => *self = Self::for_client(),
        }
    }
}
