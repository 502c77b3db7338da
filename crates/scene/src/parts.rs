//! Which of a model's named parts are hidden, ghosted or highlighted.

use cyclorama_assets::NamedPart;
use serde::{Deserialize, Serialize};

/// How the parts of an item's model are drawn. A change shows in the next frame, and prepares nothing again.
///
/// Each number is an index into the model's list of parts, and holds for all parts below that one too. A number that the
/// model lacks has no effect.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartLooks {
    /// These are not drawn.
    pub hidden: Vec<u32>,
    /// These are drawn faintly, so that what lies behind them shows.
    pub ghosted: Vec<u32>,
    /// These are drawn tinted.
    pub highlighted: Vec<u32>,
}

/// How one part is drawn, with what it inherits from the parts above it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartState {
    /// If so, the rest does not matter.
    pub is_hidden: bool,
    /// Whether it is drawn faintly.
    pub is_ghosted: bool,
    /// Whether it is drawn tinted.
    pub is_highlighted: bool,
}

/// The state of each of a model's parts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PartStates(Vec<PartState>);

impl PartLooks {
    /// Whether every part is drawn as its file has it.
    pub fn is_default(&self) -> bool {
        self.lists().iter().all(|list| list.is_empty())
    }

    /// Works out the state of each part of a model. This takes no time if the looks are [the default](Self::is_default),
    /// and otherwise time in proportion to the number of parts.
    pub fn resolve(&self, tree: &[NamedPart]) -> PartStates {
        if self.is_default() {
            return PartStates::default();
        }
        let mut states = vec![PartState::default(); tree.len()];
        let known =
            |list: &[u32]| Vec::from_iter(list.iter().map(|&part| part as usize).filter(|&part| part < tree.len()));
        known(&self.hidden).into_iter().for_each(|part| states[part].is_hidden = true);
        known(&self.ghosted).into_iter().for_each(|part| states[part].is_ghosted = true);
        known(&self.highlighted).into_iter().for_each(|part| states[part].is_highlighted = true);

        // A parent comes before its children.
        for (index, part) in tree.iter().enumerate() {
            let Some(&parent) = part.parent.and_then(|parent| states.get(parent as usize)) else { continue };
            let state = &mut states[index];
            state.is_hidden |= parent.is_hidden;
            state.is_ghosted |= parent.is_ghosted;
            state.is_highlighted |= parent.is_highlighted;
        }
        PartStates(states)
    }

    pub(crate) fn lists(&self) -> [&[u32]; 3] {
        [&self.hidden, &self.ghosted, &self.highlighted]
    }

    /// What it counts against the limit on the size of a graph.
    pub(crate) fn bytes(&self) -> usize {
        self.lists().into_iter().map(size_of_val).sum()
    }
}

impl PartStates {
    /// The state of what belongs to that part, or to none.
    pub fn of(&self, part: Option<u32>) -> PartState {
        part.and_then(|part| self.0.get(part as usize)).copied().unwrap_or_default()
    }
}
