//! Edits on their way to a frame. Those that add a model wait until every host has its file.

use cyclorama_cluster::Content;
use cyclorama_scene::Prepared;
use cyclorama_scene::graph::{Edit, Id};

use crate::shared::{ShareError, SharedModel, Shares, hash_file};

/// The file of a model node, before it is shared.
struct PreparedModel {
    node: Id,
    prepared: Prepared,
    /// `None` until the file has been hashed.
    content: Option<Content>,
}

/// Edits that have been checked, and are to appear in one frame.
#[derive(Default)]
pub(super) struct Batch {
    pub edits: Vec<Edit>,
    unshared: Vec<PreparedModel>,
    /// The file of each model node that the edits add or set, once it is shared.
    pub models: Vec<(Id, SharedModel)>,
}

impl Batch {
    /// The edit with which a new graph begins.
    pub fn clearing() -> Self {
        Self { edits: vec![Edit::Clear {}], ..Self::default() }
    }

    pub fn add_model(&mut self, node: Id, prepared: Prepared) {
        self.unshared.push(PreparedModel { node, prepared, content: None });
    }

    pub fn has_unshared_models(&self) -> bool {
        !self.unshared.is_empty()
    }

    /// Does the slow part of [`Self::share_models`] beforehand, for a thread other than the frames'.
    pub fn hash_models(&mut self) -> Result<(), ShareError> {
        for model in &mut self.unshared {
            model.content = Some(hash_file(model.prepared.path())?);
        }
        Ok(())
    }

    /// Starts the models on their way to the other hosts. Calling it again does nothing.
    pub fn share_models(&mut self, shares: &mut Shares) -> Result<(), ShareError> {
        while let Some(model) = self.unshared.first() {
            self.models.push((model.node, shares.share_model(model.prepared.clone(), model.content)?));
            self.unshared.remove(0);
        }
        Ok(())
    }

    /// Whether every running node could make these edits now.
    pub fn is_delivered(&self, shares: &Shares) -> bool {
        self.unshared.is_empty() && self.models.iter().all(|(_, model)| shares.is_delivered(model))
    }
}
