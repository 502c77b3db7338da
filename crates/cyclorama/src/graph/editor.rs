//! The application's copy of the graph.

use std::cell::LazyCell;
use std::path::Path;
use std::thread::JoinHandle;

use cyclorama_scene::graph::{Edit, EditError, Id, Node, Tree, Undo, Values};
use cyclorama_scene::{Array, Cache};

use super::batch::Batch;
use super::renderer::Changes;
use crate::application::Frame;
use crate::error::Error;
use crate::shared::{ShareError, Shares};

/// A scene graph that remembers its edits until they are sent. An edit that returns an error has changed nothing.
///
/// To start over, put a new one in its place: its first changes clear what is shown.
pub struct Graph {
    tree: Tree,
    greatest_id: u64,
    unsent: Batch,
    /// Earlier edits that wait for their models to reach other hosts. The unsent edits wait behind them.
    delayed: Option<DelayedBatch>,
    /// Only a client has this, since its renderer reads the models and so may refuse the unsent edits.
    undo: Option<Undo>,
}

enum DelayedBatch {
    Hashing(JoinHandle<Result<Batch, ShareError>>),
    InTransit(Batch),
}

impl Default for Graph {
    fn default() -> Self {
        Self { tree: Tree::default(), greatest_id: 0, unsent: Batch::clearing(), delayed: None, undo: None }
    }
}

/// Reads a model into the user's cache, which for a large one takes seconds.
///
/// An edit that adds a model to an application's [`Graph`] does the same before it returns, since it reports a file
/// that cannot be read. To keep frames coming, call this on a thread of your own first; the edit then finds the model
/// cached.
pub fn prepare_model(path: impl AsRef<Path>) -> Result<(), Error> {
    Cache::user().prepare(path, &Default::default(), &|_| ())?;
    Ok(())
}

impl Graph {
    /// Makes a node. Its name must be unique, or empty.
    pub fn add(&mut self, parent: Id, name: &str, node: Node) -> Result<Id, EditError> {
        let id = Id(self.greatest_id.wrapping_add(1));
        self.edit(vec![Edit::Add { id, parent, name: name.to_owned(), node }])?;
        Ok(id)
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
        } else if let Err(error) = self.prepare_models(&edits) {
            self.tree.undo(undo);
            return Err(error);
        }
        for edit in &edits {
            if let Edit::Add { id, .. } = edit {
                self.greatest_id = self.greatest_id.max(id.0);
            }
        }
        self.unsent.edits.extend(edits);
        Ok(())
    }

    /// Adds the files of all model nodes in these edits to the unsent batch, or none.
    fn prepare_models(&mut self, edits: &[Edit]) -> Result<(), EditError> {
        let mut models = Vec::new();
        let cache = LazyCell::new(Cache::user);
        for edit in edits {
            if let Edit::Add { id, .. } | Edit::Set { id, .. } = edit
                && let Ok(entry) = self.tree.get(*id)
                && let Node::Model { path } = &entry.node
            {
                let prepared = cache.prepare(path, &Default::default(), &|_| ());
                let prepared = prepared.map_err(|error| entry.invalid(error))?;
                for warning in prepared.warnings() {
                    tracing::warn!("{path}: {warning}");
                }
                models.push((*id, prepared));
            }
        }
        for (id, prepared) in models {
            self.unsent.add_model(id, prepared);
        }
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
    ///
    /// In `view` on a cluster, edits that add a model are held back until every host has its file, and so are all
    /// later ones. Frames go on meanwhile, and a later call returns those edits.
    pub fn changes(&mut self, frame: &Frame<'_>) -> Result<Changes, Error> {
        let shares = &mut *frame.shares.borrow_mut();
        if frame.is_live && shares.may_travel() {
            return Ok(Changes::new(self.take_delivered(shares)?, frame));
        }
        // In "render" a frame must be the same on every site, so it is the nodes that wait for the files.
        let mut batch = self.take_unsent();
        batch.share_models(shares)?;
        Ok(Changes::new([batch], frame).with_files_in_transit())
    }

    /// The batches that every node can apply now, in order.
    pub(super) fn take_delivered(&mut self, shares: &mut Shares) -> Result<Vec<Batch>, ShareError> {
        let mut delivered = Vec::new();

        // The delayed batch goes first, once it has been hashed and has travelled.
        if let Some(delayed) = self.delayed.take() {
            let mut batch = match delayed {
                DelayedBatch::Hashing(thread) if !thread.is_finished() => {
                    self.delayed = Some(DelayedBatch::Hashing(thread));
                    return Ok(delivered);
                }
                DelayedBatch::Hashing(thread) => thread.join().expect("hashing does not panic")?,
                DelayedBatch::InTransit(batch) => batch,
            };
            batch.share_models(shares)?;
            if !batch.is_delivered(shares) {
                self.delayed = Some(DelayedBatch::InTransit(batch));
                return Ok(delivered);
            }
            delivered.push(batch);
        }

        // The edits since then follow, or are delayed in their turn.
        let mut batch = self.take_unsent();
        if batch.has_unshared_models() {
            let hash = move || batch.hash_models().map(|()| batch);
            self.delayed = Some(DelayedBatch::Hashing(std::thread::spawn(hash)));
        } else {
            delivered.push(batch);
        }
        Ok(delivered)
    }

    pub(super) fn for_client() -> Self {
        Self { undo: Some(Undo::default()), ..Self::default() }
    }

    pub(super) fn take_unsent(&mut self) -> Batch {
        std::mem::take(&mut self.unsent)
    }

    #[cfg(test)]
    pub(super) fn unsent_batch(&mut self) -> &mut Batch {
        &mut self.unsent
    }

    pub(super) fn unsent(&self) -> &[Edit] {
        &self.unsent.edits
    }

    /// The edits that turn any graph into this one.
    pub(super) fn edits_from_scratch(&self) -> Vec<Edit> {
        let mut edits = vec![Edit::Clear {}];
        for entry in self.tree.subtree(Id::ROOT) {
            let node = entry.node.clone();
            edits.push(match entry.id {
                Id::ROOT => Edit::Set { id: Id::ROOT, node },
                id => Edit::Add { id, parent: entry.parent, name: entry.name.clone(), node },
            });
        }
        edits
    }

    /// Keeps a client's unsent edits for good, since the renderer has accepted them.
    pub(super) fn accept_unsent(&mut self) {
        self.unsent = Batch::default();
        self.undo = Some(Undo::default());
    }

    /// Takes a client's unsent edits back, since the renderer has refused them.
    pub(super) fn undo_unsent(&mut self) {
        self.unsent = Batch::default();
        match self.undo.replace(Undo::default()) {
            Some(undo) => self.tree.undo(undo),
            // The program has put a new graph in place of the client's.
            None => *self = Self::for_client(),
        }
    }
}
