//! What the console's own show plays, and how far it has come. This outlasts the show's process, so that another can
//! go on from there. It only decides: the caller sends the commands that it returns.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::document::{CueId, DocumentId};
use crate::cues::CueList;
use crate::viewer::control::{Command, PlayerStatus, Start};

/// A list of cues, and what the page calls it.
#[derive(Clone, Serialize)]
pub struct Program {
    pub title: String,
    /// Its name in the catalogue. The demo scene has none, and nor has a show that was never saved.
    pub file: Option<String>,
    pub document: Option<PlayedDocument>,
    #[serde(skip)]
    pub list: Arc<CueList>,
    /// When the one file that it shows was last changed.
    #[serde(skip)]
    pub modified: Option<SystemTime>,
}

/// The show that a program was made from.
#[derive(Clone, Serialize)]
pub struct PlayedDocument {
    pub id: DocumentId,
    pub cues: Vec<CueId>,
}

impl Program {
    /// Whether both are of the same file or show, though perhaps with other options or edits.
    pub fn has_source_of(&self, other: &Self) -> bool {
        match (&self.document, &other.document) {
            (Some(one), Some(other)) => one.id == other.id,
            (None, None) => self.file == other.file,
            _ => false,
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.has_source_of(other) && self.modified == other.modified && self.list == other.list
    }

    /// The index here of each cue of `earlier`, which has the same source, unless that cue is gone. A show that has been
    /// read again has other ids for its cues, so those keep their indices.
    fn indices_of(&self, earlier: &Self) -> Vec<Option<usize>> {
        if let (Some(now), Some(before)) = (&self.document, &earlier.document) {
            let index_by_id: HashMap<CueId, usize> = now.cues.iter().copied().zip(0..).collect();
            let indices = Vec::from_iter(before.cues.iter().map(|id| index_by_id.get(id).copied()));
            if indices.iter().any(Option::is_some) {
                return indices;
            }
        }
        (0..earlier.list.cues.len()).map(|cue| (cue < self.list.cues.len()).then_some(cue)).collect()
    }

    /// The place here of a position in `earlier`. A cue that has been removed gives way to the one that has its index now.
    fn follow(&self, earlier: &Self, position: Position) -> Position {
        let moved = self.indices_of(earlier).get(position.cue).copied().flatten();
        Position { cue: moved.unwrap_or(position.cue), ..position }
    }
}

/// A program of which nothing could be shown.
#[derive(Serialize)]
pub struct Rejection {
    title: String,
    file: Option<String>,
    cause: String,
}

#[derive(Clone, Copy)]
pub struct Position {
    /// From 0.
    pub cue: usize,
    /// From 1.
    pub page: u32,
    pub is_paused: bool,
}

impl Default for Position {
    fn default() -> Self {
        Self { cue: 0, page: 1, is_paused: false }
    }
}

/// A program that has been asked for, and is not on the wall yet.
struct Pending {
    /// The number that the player gives it.
    edition: u64,
    program: Program,
    /// Where it is to begin, if not at its first cue or where its earlier version is.
    position: Option<Position>,
}

#[derive(Default)]
pub struct Playback {
    shown: Option<Program>,
    /// The place in the program that is shown.
    position: Position,
    /// The oldest comes first. Only the last is still wanted, but an earlier one may reach the wall before it.
    pending: VecDeque<Pending>,
    /// How many programs the present process has been sent.
    edition: u64,
    pub rejected: Option<Rejection>,
}

impl Playback {
    pub fn shown(&self) -> Option<&Program> {
        self.shown.as_ref()
    }

    pub fn requested(&self) -> Option<&Program> {
        Some(&self.pending.back()?.program)
    }

    /// The program that is on the wall, or is about to be.
    pub fn wanted(&self) -> Option<&Program> {
        self.requested().or(self.shown())
    }

    /// The place on the wall, if that is in a version of this program.
    pub fn position_in(&self, program: &Program) -> Option<Position> {
        let shown = self.shown.as_ref().filter(|shown| shown.has_source_of(program))?;
        Some(program.follow(shown, self.position))
    }

    /// Asks for a program. Without a position, a new version of the one that is shown goes on where that is, and any
    /// other begins with its first cue. The player may have nothing to do.
    pub fn request(&mut self, program: Program, position: Option<Position>) -> Vec<Command> {
        self.rejected = None;
        if position.is_none()
            && let Some(wanted) = self.pending.back_mut().map(|last| &mut last.program).or(self.shown.as_mut())
            && wanted.is_same_as(&program)
        {
            // Saving a show can change its name.
            *wanted = program;
            return Vec::new();
        }
        // A file that has changed must be loaded again, which the player does only at the start of a cue.
        let has_changed = |shown: &Program| shown.has_source_of(&program) && shown.modified != program.modified;
        let position = position.or(self.shown().is_some_and(has_changed).then(Position::default));
        // An edit does not cancel the jump that came just before it.
        let last = self.pending.back().filter(|last| last.program.has_source_of(&program));
        let jump = last.and_then(|last| Some(program.follow(&last.program, last.position?)));
        let calls_off_another = last.is_none() && !self.pending.is_empty() && self.position_in(&program).is_some();
        match position.or(jump) {
            None if calls_off_another => self.go_back_to(program),
            position => vec![self.send(program, position)],
        }
    }

    /// Has the program on the wall go on, after the player was given another. That other has ended its pause.
    fn go_back_to(&mut self, program: Program) -> Vec<Command> {
        let pause = if self.position.is_paused { Command::Pause } else { Command::Resume };
        vec![self.send(program, None), pause]
    }

    /// The version of a program that the player will have on the wall when it gets the next command, if it has any. It
    /// takes most edits at once, before its status says so.
    fn version_on_wall(&self, program: &Program) -> Option<&Program> {
        let shown = self.shown.as_ref().filter(|shown| shown.has_source_of(program))?;
        let mut edits = self.pending.iter().map(|pending| &pending.program);
        Some(edits.rfind(|edit| edit.has_source_of(program)).unwrap_or(shown))
    }

    fn send(&mut self, program: Program, position: Option<Position>) -> Command {
        let start = match (position, self.version_on_wall(&program)) {
            (Some(Position { cue, page, is_paused }), _) => Start::At { cue, page, is_paused },
            (None, Some(earlier)) => Start::Keep { moved: program.indices_of(earlier) },
            (None, None) => Start::First,
        };
        let list = Box::new(CueList::clone(&program.list));
        self.edition += 1;
        self.pending.push_back(Pending { edition: self.edition, program, position });
        Command::Play { list, start }
    }

    /// Takes in what the player says. If none of the requested program's cues can be shown, this returns the commands
    /// with which the earlier program goes on.
    pub fn on_status(&mut self, player: &PlayerStatus) -> Vec<Command> {
        // Outside its opening hours, or without cues, a dark wall is what a show shows.
        let is_dark = player.is_closed || player.cues.is_empty();
        let shown_edition = if is_dark { Some(player.edition) } else { player.shown_edition };
        while let Some(reached) = self.pending.pop_front_if(|oldest| Some(oldest.edition) <= shown_edition) {
            self.position = reached.position.or(self.position_in(&reached.program)).unwrap_or_default();
            self.shown = Some(reached.program);
        }
        if let Some(current) = &player.current {
            self.position = Position { cue: current.cue, page: current.page, is_paused: player.is_paused };
        }
        self.reject_if_failed(player).map(|earlier| self.go_back_to(earlier)).unwrap_or_default()
    }

    /// Gives the requested program up if the player has, and then returns the one to go back to.
    fn reject_if_failed(&mut self, player: &PlayerStatus) -> Option<Program> {
        let is_latest = self.pending.back().is_some_and(|last| last.edition == player.edition);
        let has_given_up = is_latest && player.next.is_none();
        let cause = player.cues.iter().find_map(|cue| cue.failure.clone()).filter(|_| has_given_up)?;
        let Pending { program, position, .. } = self.pending.drain(..).next_back()?;
        // A program that fails as it is sent back is not sent again.
        let earlier = self.shown.clone().filter(|shown| position.is_some() || !shown.is_same_as(&program));
        self.rejected = Some(Rejection { title: program.title, file: program.file, cause });
        earlier
    }

    /// Gives up a program that was loading when the process crashed, since it may be the cause. That is only done if
    /// there is another to go back to.
    pub fn on_crash(&mut self, cause: &str) {
        let Some(shown) = &self.shown else { return };
        if let Some(Pending { program, .. }) = self.pending.pop_back_if(|last| !last.program.has_source_of(shown)) {
            let cause = format!("the show's process crashed while it was loading: {cause}");
            self.rejected = Some(Rejection { title: program.title, file: program.file, cause });
            self.pending.clear();
        }
    }

    /// The first command for a new process.
    pub fn resume(&mut self) -> Option<Command> {
        let (program, position) = match self.pending.drain(..).next_back() {
            Some(Pending { program, position, .. }) => (program, position),
            None => (self.shown.clone()?, None),
        };
        let position = position.or(self.position_in(&program));
        self.shown = None;
        self.edition = 0;
        Some(self.send(program, position))
    }
}
