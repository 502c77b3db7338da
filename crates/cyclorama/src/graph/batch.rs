//! Edits on their way to a frame. Those that show an item wait until every node has it.

use std::collections::BTreeSet;
use std::sync::Arc;

use cyclorama_content::Update;
use cyclorama_scene::{Edit, Id, Undo};

use crate::delivery::{Asset, StepEdits};
use crate::films::FilmEdits;

/// Edits that have been checked, and are to appear in one frame.
#[derive(Default)]
pub(super) struct Batch {
    pub update: Update,
    /// The asset of each item that the edits add or set.
    pub assets: Vec<Arc<Asset>>,
    pub films: FilmEdits,
    pub steps: StepEdits,
    /// What takes the edits back.
    pub undo: Undo,
    /// The asset that each item had before an edit changed that, in the order of the edits.
    pub earlier_assets: Vec<(Id, Option<Arc<Asset>>)>,
    /// Whether it begins a graph, and so clears the one that is shown.
    pub is_first: bool,
}

impl Batch {
    /// The edit with which a new graph begins.
    pub fn clearing() -> Self {
        let update = Update { edits: vec![Edit::Clear {}], ..Update::default() };
        let films = FilmEdits { playing: Some(Vec::new()), ..FilmEdits::default() };
        let steps = StepEdits { playing: Some(Vec::new()), ..StepEdits::default() };
        Self { update, films, steps, is_first: true, ..Self::default() }
    }

    /// Adds edits that follow these.
    pub fn append(&mut self, later: Self) {
        self.update.append(later.update);
        self.assets.extend(later.assets);
        self.films.append(later.films);
        self.steps.append(later.steps);
        self.undo.extend(later.undo);
        self.earlier_assets.extend(later.earlier_assets);
    }
}

/// The nodes that some edits concern as a whole.
#[derive(Default)]
pub(super) struct Touched {
    /// Those that they add or set.
    pub replaced: BTreeSet<Id>,
    pub added: BTreeSet<Id>,
    pub has_removal: bool,
}

impl Touched {
    pub fn by(edits: &[Edit]) -> Self {
        let mut touched = Self::default();
        for edit in edits {
            match *edit {
                Edit::Add { id, .. } => {
                    touched.added.insert(id);
                    touched.replaced.insert(id);
                }
                Edit::Set { id, .. } => drop(touched.replaced.insert(id)),
                Edit::Change { .. } | Edit::Seek { .. } => {}
                _ => touched.has_removal = true,
            }
        }
        touched
    }
}
