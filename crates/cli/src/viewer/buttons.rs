//! The keys and the wand's buttons that step through cues.

use cyclorama::Frame;
use cyclorama::tools::MENU_BUTTON;

use super::control::Command;
use crate::cues::{Action, FilmCommand};

const SKIP_SECONDS: f64 = 10.0;

const DEFAULT_WAND: [(u8, Action); 5] = [
    (0, Action::Next),
    (1, Action::Back),
    (2, Action::TogglePause),
    (3, Action::ToggleBlackout),
    (4, Action::GoTo(String::new())),
];

/// What a key does to the cues.
pub(super) enum KeyUse {
    /// Nothing, so it is left to steer the scene.
    None,
    /// It is a part of a cue's number.
    Typed,
    Command(Command),
}

/// What a key does while a film is on the wall. J, K and L are those of most players.
pub(super) fn film_key(key: &str) -> Option<Command> {
    Some(Command::Film(match key {
        "k" | "K" | "Pause" => return Some(Command::TogglePause),
        "j" | "J" => FilmCommand::Skip(-SKIP_SECONDS),
        "l" | "L" => FilmCommand::Skip(SKIP_SECONDS),
        "<" => FilmCommand::SpeedUp(0.5),
        ">" => FilmCommand::SpeedUp(2.0),
        _ => return None,
    }))
}

/// The wand's buttons that open the menu of tools, a bit for each. `actions` are those of the show file.
pub(super) fn menu_buttons(has_cues: bool, actions: Option<&[(u8, Action)]>) -> u32 {
    // Many wands have only three buttons.
    let mut buttons = 1 << MENU_BUTTON | u32::from(!has_cues) << 1;
    for (button, action) in actions.unwrap_or_default() {
        buttons &= !(1 << button);
        buttons |= u32::from(*action == Action::ToggleMenu) << button;
    }
    buttons
}

/// Adds the keys of [`film_key`] to the frame's list.
pub(super) fn describe_film_keys(frame: &Frame<'_>) {
    frame.describe_key("J, L", "Skip back and on in the film");
    frame.describe_key("<, >", "Play slower and faster");
}

/// Adds the keys of [`Buttons::press`] to the frame's list.
pub(super) fn describe_cue_keys(frame: &Frame<'_>) {
    frame.describe_key("Space, Right, Page Down", "Go to the next cue");
    frame.describe_key("Backspace, Left, Page Up", "Go to the cue before");
    frame.describe_key("Home", "Go to the first cue");
    frame.describe_key("G, a number and Enter", "Go to that cue");
}

/// The notice for a key's command that has been carried out. A change of cue needs none, and an audience would see it.
pub(super) fn notice_of(command: &Command, is_paused: bool) -> Option<String> {
    Some(match *command {
        Command::TogglePause => if is_paused { "paused" } else { "playing" }.into(),
        Command::Film(FilmCommand::Skip(seconds)) => format!("{seconds:+} seconds"),
        Command::Film(FilmCommand::SpeedUp(factor)) => if factor > 1.0 { "faster" } else { "slower" }.into(),
        _ => return None,
    })
}

#[derive(Default)]
pub(super) struct Buttons {
    /// The digits since G was pressed, if it was.
    typed: Option<String>,
    /// The wand's buttons that were down in the last frame, a bit for each.
    wand_down: u32,
}

impl Buttons {
    /// Presenters' remote controls send the arrows, or Page Up and Page Down.
    pub fn press(&mut self, key: &str) -> KeyUse {
        if let Some(mut typed) = self.typed.take() {
            if key == "Enter" {
                return KeyUse::Command(Command::GoTo(typed));
            }
            // Some keyboards need Shift for their digits.
            if key == "Shift" || key.parse::<u8>().is_ok() {
                typed.extend(key.chars().filter(char::is_ascii_digit));
                self.typed = Some(typed);
                return KeyUse::Typed;
            }
        }
        KeyUse::Command(match key {
            "Space" | "ArrowRight" | "PageDown" => Command::Next,
            "Backspace" | "ArrowLeft" | "PageUp" => Command::Back,
            "Home" => Command::GoTo(String::new()),
            "k" | "K" | "Pause" => Command::TogglePause,
            "g" | "G" => {
                self.typed = Some(String::new());
                return KeyUse::Typed;
            }
            _ => return KeyUse::None,
        })
    }

    /// The notice that shows the digits since G was pressed.
    pub fn typed_notice(&self) -> Option<String> {
        self.typed.as_ref().map(|digits| format!("go to cue {digits}_"))
    }

    /// The commands of the wand's buttons that are `down` now, and were not in the last frame. The tools have those that are
    /// `taken`.
    pub fn follow_wand(&mut self, down: u32, taken: u32, actions: Option<&[(u8, Action)]>) -> Vec<Command> {
        let pressed = down & !taken & !std::mem::replace(&mut self.wand_down, down);
        let defaults = DEFAULT_WAND;
        let actions = actions.unwrap_or(&defaults).iter().filter(|(button, _)| pressed >> button & 1 == 1);
        actions.map(|(_, action)| action.clone().into()).collect()
    }
}
