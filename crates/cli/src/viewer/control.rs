//! What remote controls say to the player, and what they are told of it. The Python package relies on these names.

use cyclorama::remote::ItemLook;
use cyclorama::tools;
use serde::{Deserialize, Serialize};

use crate::cues::{Action, CueList, FilmCommand};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Next,
    Back,
    /// Goes to the cue with that name, or with that number from 1.
    GoTo(String),
    /// Stops the cue's clock, its motion and its films.
    Pause,
    Resume,
    TogglePause,
    Blackout(bool),
    ToggleBlackout,
    Film(FilmCommand),
    /// It is answered with a [`ToolsAnswer`].
    Tools(tools::Command),
    /// It is answered with a [`CueMarkup`], which the console saves by its own rules.
    Markup,
    /// Plays another list. What is on the wall stays until a cue of that list is ready. Only the console that started the
    /// show may send this.
    Play {
        list: Box<CueList>,
        start: Start,
    },
}

impl From<Action> for Command {
    fn from(action: Action) -> Self {
        match action {
            Action::Next => Self::Next,
            Action::Back => Self::Back,
            Action::GoTo(cue) => Self::GoTo(cue),
            Action::TogglePause => Self::TogglePause,
            Action::ToggleBlackout => Self::ToggleBlackout,
            Action::ToggleMenu => Self::Tools(tools::Command::ToggleMenu),
            Action::Film(command) => Self::Film(command),
        }
    }
}

/// Where a list begins to play. Cues count from 0, and pages from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    First,
    At {
        cue: usize,
        page: u32,
        is_paused: bool,
    },
    /// The list is an edit of the one on the wall. `moved` has each cue's new place, unless the cue is gone. If the cue on
    /// the wall has the same files as before, it keeps its clock and its view, and changes without loading anything.
    Keep {
        moved: Vec<Option<usize>>,
    },
}

/// Why a command cannot be carried out.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("no cue has the name or the number \"{0}\"")]
    UnknownCue(String),
    #[error("this is the last cue")]
    AtEnd,
    #[error("this is the first cue")]
    AtStart,
    #[error("the cue on the wall has no film")]
    NoFilm,
    #[error("{0}")]
    OutOfRange(String),
    #[error("only the console that started a show can give it other cues")]
    NotParent,
    #[error(transparent)]
    Tool(#[from] tools::ToolError),
    #[error("nothing is saved: {0}")]
    NotSaved(String),
}

/// The state of the tools after a command.
#[derive(Serialize)]
pub struct ToolsAnswer {
    #[serde(flatten)]
    pub status: tools::Status,
    /// The show file that the command has written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_to: Option<String>,
}

/// What the tools have left in the cue on the wall.
#[derive(Serialize, Deserialize)]
pub struct CueMarkup {
    /// Its place in the latest list, from 0.
    pub cue: usize,
    pub markup: tools::Markup,
}

/// Cues count from 0.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlayerStatus {
    /// How many lists have come by [`Command::Play`].
    pub edition: u64,
    /// The edition that the scene on the wall is from.
    pub shown_edition: Option<u64>,
    pub cues: Vec<CueStatus>,
    /// The cue on the wall, if that is one of these.
    pub current: Option<Current>,
    pub next: Option<usize>,
    /// `None` while the cue waits for the operator.
    pub seconds_left: Option<f64>,
    pub is_paused: bool,
    /// Whether the cue's clock stands still because a visitor is steering.
    pub is_steered: bool,
    /// Whether the wall is dark because of the opening hours.
    pub is_closed: bool,
    /// The cue that is due, if it is still being loaded.
    pub loading: Option<LoadingStatus>,
    /// The front wall's width over its height.
    pub wall_aspect: f64,
    /// The same for each item of the cue on the wall.
    pub item_aspects: Vec<f64>,
    /// The look of each of those items, if it is a volume or has fields.
    pub looks: Vec<Option<ItemLook>>,
    /// Where its longest film is, if it has any.
    pub film: Option<FilmStatus>,
    /// What all sound's own volume is multiplied by.
    pub volume: f64,
    /// The first of its items is the cue's first.
    pub tools: tools::Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FilmStatus {
    /// From its start.
    pub seconds: f64,
    pub duration: f64,
    /// What the speed that the cue gives it is multiplied by.
    pub speed: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CueStatus {
    pub name: String,
    pub seconds: Option<f64>,
    /// Why it was skipped when it was last tried.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Current {
    pub cue: usize,
    /// From 1.
    pub page: u32,
    pub pages: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadingStatus {
    pub cue: usize,
    /// As in `reading scan.ply`.
    pub doing: String,
    pub fraction: f32,
}
