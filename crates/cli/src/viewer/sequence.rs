//! The order of a list's cues and their pages.

use serde::{Deserialize, Serialize};

use crate::cues::CueList;

/// One page of one cue. A cue without a PDF file has one page.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    /// From 0.
    pub cue: usize,
    /// From 1.
    pub page: u32,
}

impl Position {
    pub const FIRST: Self = Self::of_cue(0);

    pub const fn of_cue(cue: usize) -> Self {
        Self { cue, page: 1 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forwards,
    Backwards,
}

/// What the player has found out about a cue.
#[derive(Clone)]
pub(super) struct Findings {
    /// 1 until the cue has been loaded.
    pub pages: u32,
    pub failure: Option<String>,
}

/// A list that is being played.
#[derive(Default)]
pub(super) struct Sequence {
    pub list: CueList,
    /// For each cue.
    pub findings: Vec<Findings>,
}

impl Sequence {
    pub fn new(list: CueList) -> Self {
        Self { findings: vec![Findings { pages: 1, failure: None }; list.cues.len()], list }
    }

    /// Whether there is more than one thing to show.
    pub fn has_steps(&self) -> bool {
        self.findings.len() > 1 || self.findings.iter().any(|findings| findings.pages > 1)
    }

    /// Whether this is the last page of the last cue.
    pub fn is_last(&self, Position { cue, page }: Position) -> bool {
        cue + 1 == self.findings.len() && page >= self.findings[cue].pages
    }

    /// Returns `None` at the end of a list that does not loop.
    pub fn step(&self, Position { cue, page }: Position, direction: Direction) -> Option<Position> {
        let count = self.findings.len();
        match direction {
            Direction::Forwards if page < self.findings[cue].pages => Some(Position { cue, page: page + 1 }),
            Direction::Forwards => (cue + 1 < count || self.list.loops).then(|| Position::of_cue((cue + 1) % count)),
            Direction::Backwards if page > 1 => Some(Position { cue, page: page - 1 }),
            Direction::Backwards => (cue > 0 || self.list.loops).then(|| {
                let cue = (cue + count - 1) % count;
                Position { cue, page: self.findings[cue].pages }
            }),
        }
    }

    /// What messages call a position.
    pub fn describe(&self, Position { cue, page }: Position) -> String {
        let page = if page > 1 || self.findings[cue].pages > 1 { format!(", page {page}") } else { String::new() };
        format!("cue {} of {} ({}{page})", cue + 1, self.findings.len(), self.list.cues[cue].name())
    }
}
