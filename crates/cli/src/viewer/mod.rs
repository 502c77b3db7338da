//! The viewer: an ordinary application of the library, which plays a list of cues by editing a scene graph.
//!
//! This file connects the [player](player) to the keys, the wand, OSC, remote controls and the time of day.

mod arrangement;
mod authored;
mod bookmark;
mod buttons;
pub mod control;
mod films;
mod loader;
mod looks;
mod options;
mod osc;
mod player;
mod saving;
mod sequence;
mod stage;
mod titles;
mod views;

use std::net::SocketAddr;
use std::time::Duration;

use cyclorama::graph::{Changes, GraphRenderer, Replica};
use cyclorama::tools::TRIGGER_BUTTON;
use cyclorama::{Application, Effects, Error, Frame, Input, Startup};

use self::bookmark::{Bookmark, Place};
use self::buttons::{Buttons, KeyUse, describe_cue_keys, describe_film_keys, film_key, menu_buttons, notice_of};
use self::control::{Command, Refusal};
use self::loader::Loader;
pub use self::options::Options;
use self::osc::OscListener;
use self::player::Player;
use self::sequence::{Direction, Position};
pub use self::views::{Views, viewpoints_of};
use crate::cues::{Cue, CueList, Hours};

/// A cue in which the show has crashed this often in a row is taken for the cause, and passed over.
const MAX_CRASHES: u32 = 5;
/// How often the time of day is looked at, and an OSC port that was taken is tried again.
const CHECK_INTERVAL_SECONDS: f64 = 1.0;

pub struct Viewer {
    player: Player,
    is_live: bool,
    buttons: Buttons,
    /// The address that the list wants commands at, and its listener unless that could not be opened.
    osc: Option<(SocketAddr, Option<OscListener>)>,
    bookmark: Option<Bookmark>,
    /// The blackout as it was in the latest frame.
    blackout: bool,
    /// A change of the blackout that the next frame makes.
    next_blackout: Option<bool>,
    next_check_seconds: f64,
    /// What the next frame tells the operator of the last key.
    notice: Option<String>,
    /// How often the key for the next animation has been pressed since the last frame.
    animation_steps: u32,
}

impl Application for Viewer {
    type Options = Options;
    type Renderer = GraphRenderer;

    fn start(mut options: Options, startup: &mut Startup) -> Result<(Self, Replica), Error> {
        options.scene_units = startup.units();
        startup.settings.smooths_edges = true;
        let is_mask = options.is_mask();
        if is_mask {
            startup.settings.exact = true;
            startup.settings.samples = 1;
            startup.settings.effects = Effects::NONE;
            startup.settings.interpolates = false;
        }
        let memory_budget = options.memory_budget();
        let list = if options.empty { CueList::default() } else { options.list()? };
        let find =
            |name: &String| list.find(name).map(Position::of_cue).ok_or_else(|| Refusal::UnknownCue(name.clone()));
        let given = options.cue.as_ref().filter(|_| !options.empty).map(find).transpose()?;
        let mut bookmark = list.path.as_deref().filter(|_| startup.is_live).and_then(Bookmark::open);
        let resumed = bookmark.as_ref().filter(|_| given.is_none()).and_then(|bookmark| resume(bookmark, &list));

        if let Some((bookmark, place)) = bookmark.as_mut().zip(resumed) {
            // A crash while that cue is being loaded must count too.
            bookmark.note(place);
        }

        let is_open = !startup.is_live || include_now(&list.hours);
        let first = given.or(is_open.then(|| resumed.map_or(Position::FIRST, |place| place.position)));
        if first.is_none() {
            tracing::info!("the show is closed until its next opening hours");
        }
        // Text that first appears in a later cue must not hold up its frame.
        let has_text = |cue: &Cue| cue.texts().count() > 0 || cue.items.iter().any(|item| item.subtitles.is_some());
        let expects_text = startup.is_live && (options.empty || list.cues.iter().any(has_text));
        if expects_text {
            titles::load_fonts(&list);
        }
        let may_show_demo = options.empty || list.cues.iter().any(|cue| cue.is_demo);
        let mut player =
            Player::new(Loader::new(options, may_show_demo, startup)?, list, is_open, startup.wall_aspect());
        player.is_paused = resumed.is_some_and(|place| place.is_paused);
        if let Some(first) = first.filter(|_| !player.is_empty()) {
            player.open(first, startup)?;
        }

        player.tools().describe_keys(startup);
        let replica = player.graph().replica(startup)?;
        let replica = replica.with_mask(is_mask).with_memory_budget(memory_budget).with_pipelines_ahead(expects_text);
        let viewer = Self {
            player,
            is_live: startup.is_live,
            buttons: Buttons::default(),
            osc: None,
            bookmark,
            blackout: false,
            next_blackout: resumed.and_then(|place| place.blackout.then_some(true)),
            next_check_seconds: 0.0,
            notice: None,
            animation_steps: 0,
        };
        Ok((viewer, replica))
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        self.blackout = frame.blackout();
        if self.is_live && frame.seconds >= self.next_check_seconds {
            self.next_check_seconds = frame.seconds + CHECK_INTERVAL_SECONDS;
            self.player.set_within_hours(include_now(&self.player.sequence().list.hours));
            self.listen_for_osc();
        }
        for command in self.take_commands(frame) {
            self.run_unanswered(command);
        }
        if let Some(blackout) = self.next_blackout.take() {
            self.blackout = blackout;
            frame.set_blackout(blackout);
        }

        self.tell_operator(frame);
        self.player.update(frame)?;
        self.player.update_tools(frame);
        for _ in 0..std::mem::take(&mut self.animation_steps) {
            self.player.play_next_animation(frame)?;
        }
        if let Some(bookmark) = &mut self.bookmark {
            let position = self.player.position().unwrap_or(Position::FIRST);
            bookmark.note(Place { position, is_paused: self.player.is_paused, blackout: self.blackout });
        }
        self.player.graph().changes(frame)
    }

    fn takes_input(&mut self, input: &Input) -> bool {
        if self.player.tools().takes_input(input) {
            return true;
        }
        let Input::Key(key) = input else { return false };
        // Without an animation, or with Shift, the key shows the displays' names.
        if key == "n" && self.player.has_animation() {
            self.animation_steps += 1;
            return true;
        }
        if let Some(command) = film_key(key).filter(|_| self.player.has_film()) {
            self.run_key(command);
            return true;
        }
        if !self.has_cues() {
            return false;
        }
        match self.buttons.press(key) {
            KeyUse::None => return false,
            KeyUse::Typed => self.notice = self.buttons.typed_notice(),
            KeyUse::Command(command) => self.run_key(command),
        }
        true
    }

    fn finish(&mut self) {
        if let Some(bookmark) = self.bookmark.take() {
            bookmark.remove();
        }
    }

    fn is_ready(&mut self, timeout: Duration) -> bool {
        self.is_live || !self.player.is_empty() && self.player.is_ready(timeout)
    }

    fn obey(
        &mut self,
        command: serde_json::Value,
        is_from_parent: bool,
        frame: &Frame<'_>,
    ) -> Result<serde_json::Value, Error> {
        match serde_json::from_value(command).map_err(cyclorama_files::with_plain_quotes)? {
            Command::Play { .. } if !is_from_parent => Err(Refusal::NotParent.into()),
            Command::Tools(command) => Ok(serde_json::to_value(self.player.run_tool(command, frame)?)?),
            Command::Markup => Ok(serde_json::to_value(self.player.markup()?)?),
            command => Ok(self.run(command).map(|()| serde_json::Value::Null)?),
        }
    }

    fn status(&self) -> serde_json::Value {
        serde_json::to_value(self.player.status()).unwrap_or_default()
    }
}

impl Viewer {
    /// Whether keys and the wand's buttons step through cues. With one scene of files, they steer it.
    fn has_cues(&self) -> bool {
        let sequence = self.player.sequence();
        sequence.has_steps() || sequence.list.path.is_some()
    }

    /// The commands of the wand and of OSC since the last frame.
    fn take_commands(&mut self, frame: &Frame<'_>) -> Vec<Command> {
        let down = frame.wand.filter(|_| self.has_cues()).map_or(0, |wand| wand.buttons);
        let for_menu = menu_buttons(self.has_cues(), self.player.sequence().list.wand.as_deref());
        self.player.tools().set_menu_buttons(for_menu);
        let taken = for_menu | u32::from(self.player.tools().takes_trigger()) << TRIGGER_BUTTON;
        let mut commands = self.buttons.follow_wand(down, taken, self.player.sequence().list.wand.as_deref());
        if let Some((_, Some(listener))) = &self.osc {
            commands.extend(listener.take_commands());
        }
        commands
    }

    /// Opens or closes the OSC port, as the list asks. The show goes on without one that cannot be opened.
    fn listen_for_osc(&mut self) {
        let wanted = self.player.sequence().list.osc;
        let earlier = self.osc.take().filter(|&(address, _)| Some(address) == wanted);
        let Some(address) = wanted else { return };
        let is_first_try = earlier.is_none();
        let listener = earlier.and_then(|(_, listener)| listener).or_else(|| match OscListener::open(address) {
            Ok(listener) => {
                tracing::info!("the show takes OSC commands at {address}");
                Some(listener)
            }
            Err(cause) if is_first_try => {
                tracing::warn!("the show takes no OSC commands until it can listen at {address}: {cause}");
                None
            }
            Err(_) => None,
        });
        self.osc = Some((address, listener));
    }

    /// Passes on the last key's notice, and describes the keys that work now.
    fn tell_operator(&mut self, frame: &Frame<'_>) {
        if self.player.has_animation() {
            frame.describe_key("N", "Play the next animation");
            frame.describe_key("Shift and N", "Show the displays' names");
        }
        if let Some(notice) = self.notice.take() {
            frame.notify(notice);
        }
        if self.has_cues() {
            describe_cue_keys(frame);
        }
        if self.has_cues() || self.player.has_film() {
            frame.describe_key("K", "Pause, or go on");
        }
        if self.player.has_film() {
            describe_film_keys(frame);
        }
    }

    fn run_key(&mut self, command: Command) {
        self.notice = match self.run(command.clone()) {
            Ok(()) => notice_of(&command, self.player.is_paused),
            Err(refusal) => {
                tracing::info!("{refusal}");
                Some(refusal.to_string())
            }
        };
    }

    fn run_unanswered(&mut self, command: Command) {
        if let Err(refusal) = self.run(command) {
            tracing::info!("{refusal}");
        }
    }

    fn run(&mut self, command: Command) -> Result<(), Refusal> {
        match command {
            Command::Next => self.player.step(Direction::Forwards)?,
            Command::Back => self.player.step(Direction::Backwards)?,
            Command::GoTo(name) => self.player.go_to(&name)?,
            Command::Pause => self.player.is_paused = true,
            Command::Resume => self.player.is_paused = false,
            Command::TogglePause => self.player.is_paused ^= true,
            Command::Blackout(blackout) => self.next_blackout = Some(blackout),
            Command::ToggleBlackout => self.next_blackout = Some(!self.next_blackout.unwrap_or(self.blackout)),
            Command::Film(command) => self.player.steer_film(command)?,
            // These need a frame, so `obey` carries them out. The tools watch the wand's button for the menu themselves.
            Command::Tools(_) | Command::Markup => {}
            Command::Play { list, start } => {
                self.player.play(*list, start);
                self.next_check_seconds = 0.0;
            }
        }
        Ok(())
    }
}

/// Where a show goes on whose last run has crashed.
fn resume(bookmark: &Bookmark, list: &CueList) -> Option<Place> {
    let (mut place, crashes) = bookmark.last_run().filter(|(place, _)| place.position.cue < list.cues.len())?;
    if crashes >= MAX_CRASHES {
        tracing::warn!("the show has crashed {crashes} times in cue {}, which is skipped", place.position.cue + 1);
        place.position = Position::of_cue((place.position.cue + 1) % list.cues.len());
    }
    let blackout = if place.blackout { ", blacked out" } else { "" };
    tracing::info!("the last run did not end well, so the show goes on at cue {}{blackout}", place.position.cue + 1);
    Some(place)
}

fn include_now(hours: &Hours) -> bool {
    if *hours == Hours::default() {
        return true;
    }
    let now = jiff::ZonedDateTime::now();
    hours.include(now.weekday().to_monday_zero_offset() as usize, now.hour() as u32 * 60 + now.minute() as u32)
}
