//! The player: which cue is on the wall, which is loaded next, and when the one gives way to the other.
//!
//! A change takes two frames. In the last frame of a cue the player announces the cut, so that the displays can keep that
//! picture for a fade. In the next frame it edits the scene.

use std::time::Duration;

use cyclorama::graph::{Graph, LoadedItem};
use cyclorama::remote::ItemLook;
use cyclorama::tools::{self, Markup, Tools};
use cyclorama::{Error, Frame, Motion, Placing, Shot, Startup};
use glam::DVec3;

use super::arrangement::{Arrangement, Part};
use super::control::{CueMarkup, CueStatus, Current, LoadingStatus, PlayerStatus, Refusal, Start, ToolsAnswer};
use super::films::FilmControls;
use super::loader::{CueLoad, LoadedCue, Loader, Progress};
use super::saving::Saver;
use super::sequence::{Direction, Position, Sequence};
use super::stage::Stage;
use super::{authored, looks, titles};
use crate::console::are_saved_alike;
use crate::cues::{CueList, FilmCommand, Hours};

/// The time from one frame to the next. In `render` it is exact, so cues change on exactly the right frame.
const FRAME_SECONDS: f64 = 1.0 / 60.0;
/// More than the rounding errors of a day's frames add up to.
const TOLERANCE_SECONDS: f64 = 1e-6;
const DEFAULT_IDLE_SECONDS: f64 = 30.0;
/// The fade with which the show closes, and with which it takes a cue back from a visitor.
const OWN_FADE_SECONDS: f64 = 1.0;
/// People are told of a cue that is this late.
const NOTICEABLE_SECONDS: f64 = 1.0;
/// If no later cue can be loaded, the present one stays, and they are tried again after this long.
const RETRY_SECONDS: f64 = 30.0;

/// The cue on the wall.
struct Shown {
    /// Its place in the list of that edition.
    position: Position,
    edition: u64,
    loaded: LoadedCue,
    shot: Shot,
    aspects: Vec<f64>,
    text_z: f32,
    looks: Vec<Option<ItemLook>>,
    /// Its clock, which stands still during a pause and while a visitor steers.
    seconds: f64,
    /// When a visitor last steered, unless the show has taken the cue back since.
    steered_at: Option<f64>,
}

/// The cue that is loaded while another is shown.
struct Upcoming {
    position: Position,
    load: CueLoad,
    ready: Option<LoadedCue>,
    /// Whether it is to be shown as soon as it is ready, whatever the clock says.
    is_called: bool,
    /// Whether it is the cue on the wall with other values, so that it keeps that one's clock and view.
    is_edit: bool,
    /// Since when it has been due without being ready, and whether that has been logged.
    late: Option<(f64, bool)>,
    /// Where the search goes on if it fails.
    direction: Direction,
    /// How many cues have failed in that search.
    failed_cues: usize,
}

pub(super) struct Player {
    stage: Stage,
    loader: Loader,
    sequence: Sequence,
    /// How many lists have followed the first.
    edition: u64,
    shown: Option<Shown>,
    upcoming: Option<Upcoming>,
    /// The scene of the next frame, if that is to change.
    next_parts: Option<Vec<Part>>,
    /// The markup of that scene, unless it is to keep the present one.
    next_markup: Option<Markup>,
    saver: Saver,
    /// A cut that the next update must announce, with its fade.
    next_cut: Option<(Shot, f64)>,
    pub is_paused: bool,
    films: FilmControls,
    is_within_hours: bool,
    is_closed: bool,
    has_shown_a_cue: bool,
    wall_aspect: f64,
    /// The time of the latest frame.
    now: f64,
    retry_at: f64,
}

impl Player {
    pub fn new(loader: Loader, list: CueList, is_within_hours: bool, wall_aspect: f64) -> Self {
        Self {
            stage: Stage::new(),
            films: FilmControls::new(loader.options.sound_volume),
            loader,
            sequence: Sequence::new(list),
            edition: 0,
            shown: None,
            upcoming: None,
            next_parts: None,
            next_markup: None,
            saver: Saver::default(),
            next_cut: None,
            is_paused: false,
            is_within_hours,
            is_closed: !is_within_hours,
            has_shown_a_cue: false,
            wall_aspect,
            now: 0.0,
            retry_at: 0.0,
        }
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.stage.graph
    }

    pub fn tools(&mut self) -> &mut Tools {
        &mut self.stage.tools
    }

    pub fn run_tool(&mut self, command: tools::Command, frame: &Frame<'_>) -> Result<ToolsAnswer, Refusal> {
        let saved_to = (command == tools::Command::Save).then(|| self.save(frame)).transpose()?;
        let command = if saved_to.is_some() { tools::Command::Status } else { command };
        Ok(ToolsAnswer { status: self.stage.tools.run(command, &mut self.stage.graph, frame)?, saved_to })
    }

    pub fn markup(&self) -> Result<CueMarkup, Refusal> {
        let position = self.shown_position().filter(|_| self.next_parts.is_none());
        let position = position.ok_or_else(|| Refusal::NotSaved("no cue is on the wall just now".into()))?;
        Ok(CueMarkup { cue: position.cue, markup: self.stage.markup() })
    }

    /// Saves the markup of the cue on the wall, which then has it whenever it returns. Returns the show file.
    fn save(&mut self, frame: &Frame<'_>) -> Result<String, Refusal> {
        let shown = self.shown.as_ref().filter(|shown| shown.edition == self.edition && self.next_parts.is_none());
        let shown = shown.ok_or_else(|| Refusal::NotSaved("no cue is on the wall just now".into()))?;
        let markup = self.stage.markup();
        let index = shown.position.cue;
        let path = self.saver.save(&self.sequence.list, index, &shown.loaded, &markup, &self.loader.options)?;
        self.shown.iter_mut().for_each(|shown| shown.loaded.cue.markup = markup.clone());
        self.sequence.list.cues[index].markup = markup;
        tracing::info!("saved to {}", path.display());
        frame.notify(format!("saved to {}", path.file_name().unwrap_or_default().display()));
        Ok(path.display().to_string())
    }

    /// Has the tools act on the devices. Call it after [`Self::update`].
    pub fn update_tools(&mut self, frame: &Frame<'_>) {
        self.stage.tools.hide_save(self.sequence.list.path.is_some());
        self.stage.tools.update(&mut self.stage.graph, frame);
        if self.stage.tools.take_is_save_requested()
            && let Err(refusal) = self.save(frame)
        {
            tracing::warn!("{refusal}");
            frame.notify(refusal.to_string());
        }
    }

    pub fn sequence(&self) -> &Sequence {
        &self.sequence
    }

    /// The place in the list that is on the wall, or is about to be.
    pub fn position(&self) -> Option<Position> {
        let called = self.upcoming.as_ref().filter(|upcoming| upcoming.is_called);
        called.map(|upcoming| upcoming.position).or_else(|| self.shown_position())
    }

    /// The place in the list that is on the wall, unless that still shows an earlier list.
    fn shown_position(&self) -> Option<Position> {
        self.shown.as_ref().filter(|shown| shown.edition == self.edition).map(|shown| shown.position)
    }

    /// Has the first frame show the first good cue from `first` on, unless that takes too long to load.
    pub fn open(&mut self, first: Position, startup: &mut Startup) -> Result<(), Error> {
        self.call(first, Direction::Forwards);
        while let Some(upcoming) = self.upcoming.as_ref().filter(|upcoming| upcoming.ready.is_none()) {
            match upcoming.load.progress_at_start(startup) {
                Progress::Busy { .. } => return Ok(()),
                progress => startup.progress.suspend(|| self.take_in(progress)),
            }
        }
        self.check_has_anything()?;
        startup.progress.suspend(|| self.cut_to_upcoming(0.0));
        if let Some((shot, _)) = self.next_cut.take() {
            startup.begin_with(shot);
        }
        Ok(self.stage.show(self.next_parts.take().unwrap_or_default(), self.next_markup.take())?)
    }

    /// Plays another list.
    pub fn play(&mut self, list: CueList, start: Start) {
        self.sequence = Sequence::new(list);
        self.edition += 1;
        self.upcoming = None;
        self.retry_at = 0.0;
        self.loader.forget_viewpoints();
        if !matches!(start, Start::Keep { .. }) {
            self.saver = Saver::default();
        }
        let Some(last) = self.sequence.list.cues.len().checked_sub(1) else { return self.go_dark(0.0) };
        let position = match start {
            Start::First => {
                self.is_paused = false;
                Position::FIRST
            }
            Start::At { cue, page, is_paused } => {
                self.is_paused = is_paused;
                Position { cue: cue.min(last), page: page.max(1) }
            }
            Start::Keep { .. } if self.is_closed => return,
            Start::Keep { moved } => {
                let earlier = self.shown.as_ref().map_or(Position::FIRST, |shown| shown.position);
                // A cue that is gone gives way to the next that is left.
                let cue = moved.iter().skip(earlier.cue).find_map(|&cue| cue).unwrap_or(last).min(last);
                if self.edit_shown(Position { cue, ..earlier }) {
                    return;
                }
                Position::of_cue(cue)
            }
        };
        self.call(position, Direction::Forwards);
    }

    /// Makes the scene on the wall that of a position in the list, if that has the same files. Returns whether it has. If
    /// other values must be read from them, the scene changes once those have loaded.
    fn edit_shown(&mut self, position: Position) -> bool {
        let requested = self.loader.items(&self.sequence.list.cues[position.cue], position.page);
        let Some(shown) = &self.shown else { return false };
        if looks::can_show(&shown.loaded, &requested) {
            let loaded = self.loader.finish(&self.sequence.list, position, shown.loaded.loaded.clone());
            return loaded.map(|loaded| self.replace_shown(position, loaded)).is_ok();
        }
        let has_same_shapes = looks::has_shapes_of(&shown.loaded, &requested);
        if has_same_shapes {
            self.upcoming = Some(Upcoming { is_called: true, is_edit: true, ..self.begin_loading(position) });
        }
        has_same_shapes
    }

    /// Shows another version of the cue on the wall, which keeps its clock, and its view if that is framed alike.
    fn replace_shown(&mut self, position: Position, mut loaded: LoadedCue) {
        let Some(shown) = &mut self.shown else { return };
        if loaded.cue.viewpoints == shown.loaded.cue.viewpoints {
            loaded.viewpoints = shown.loaded.viewpoints.clone();
        }
        let Arrangement { mut parts, shot, aspects, text_z } =
            Arrangement::of(&loaded, &self.loader.options, self.wall_aspect);
        let looks = looks::restyle(&mut parts, &loaded);
        if shot != shown.shot {
            self.next_cut = Some((shot.clone(), 0.0));
        }
        self.next_parts = Some(parts);
        // An edit that only records what the tools have done must not put them away.
        let is_new = |known: &Markup| !are_saved_alike(known, &loaded.cue.markup);
        if is_new(&shown.loaded.cue.markup) && is_new(&self.stage.markup()) {
            self.next_markup = Some(self.loader.options.markup_of(&loaded.cue, &shot));
        }
        self.sequence.findings[position.cue].pages = loaded.pages();
        *shown = Shown { position, edition: self.edition, loaded, shot, aspects, text_z, looks, ..*shown };
    }

    /// Goes one page or one cue on, or back.
    pub fn step(&mut self, direction: Direction) -> Result<(), Refusal> {
        let is_at_end = self.position().is_some_and(|position| self.sequence.is_last(position));
        if direction == Direction::Forwards && is_at_end && !self.is_within_hours {
            self.close();
            return Ok(());
        }
        let position = match self.position() {
            Some(position) => self.sequence.step(position, direction),
            None => (!self.sequence.list.cues.is_empty()).then_some(Position::FIRST),
        };
        let position =
            position.ok_or(if direction == Direction::Forwards { Refusal::AtEnd } else { Refusal::AtStart })?;
        match &mut self.upcoming {
            // It has been loading all along, and any cues before it have failed.
            Some(upcoming) if direction == Direction::Forwards && !upcoming.is_called => upcoming.is_called = true,
            _ => self.call(position, direction),
        }
        Ok(())
    }

    /// Goes to the cue with that name or number. No name at all means the first.
    pub fn go_to(&mut self, name: &str) -> Result<(), Refusal> {
        let list = &self.sequence.list;
        let cue = if name.is_empty() { list.cues.first().map(|_| 0) } else { list.find(name) };
        self.call(Position::of_cue(cue.ok_or_else(|| Refusal::UnknownCue(name.into()))?), Direction::Forwards);
        Ok(())
    }

    pub fn has_animation(&self) -> bool {
        self.shown.as_ref().is_some_and(|shown| shown.loaded.loaded.iter().any(authored::is_animated))
    }

    /// Has each model on the wall play its next animation, and tells the operator.
    pub fn play_next_animation(&mut self, frame: &Frame<'_>) -> Result<(), Error> {
        let Some(shown) = self.shown.as_ref().filter(|_| self.next_parts.is_none()) else { return Ok(()) };
        let mut notices = Vec::new();
        for (part, loaded) in shown.loaded.loaded.iter().enumerate().filter(|(_, it)| authored::is_animated(it)) {
            notices.extend(self.stage.change_item(part, |item| authored::play_next(item, loaded))?);
        }
        if let Some(notice) = notices.first() {
            frame.notify(notice);
        }
        Ok(())
    }

    pub fn has_film(&self) -> bool {
        self.shown.as_ref().is_some_and(|shown| !shown.loaded.films.is_empty())
    }

    pub fn steer_film(&mut self, command: FilmCommand) -> Result<(), Refusal> {
        self.films.obey(command, self.shown.as_ref().map(|shown| &shown.loaded.films))
    }

    /// Follows the opening hours. An operator may call a cue outside them, and the show then plays to the end of its list.
    pub fn set_within_hours(&mut self, is_within_hours: bool) {
        match (std::mem::replace(&mut self.is_within_hours, is_within_hours), is_within_hours) {
            (true, false) => self.close(),
            // The hours may also have gone, with the list that had them.
            (false, true) if self.sequence.list.hours != Hours::default() => {
                self.is_paused = false;
                self.call(Position::FIRST, Direction::Forwards);
            }
            _ => {}
        }
    }

    fn close(&mut self) {
        tracing::info!("the show is closed until its next opening hours");
        self.is_closed = true;
        self.go_dark(OWN_FADE_SECONDS);
    }

    fn go_dark(&mut self, fade_seconds: f64) {
        self.shown = None;
        self.upcoming = None;
        self.next_cut = Some((Shot::new([DVec3::NEG_ONE, DVec3::ONE], Placing::Stage), fade_seconds));
        self.next_parts = Some(Vec::new());
        self.next_markup = Some(Markup::default());
    }

    /// Shows a position as soon as it is ready.
    fn call(&mut self, position: Position, direction: Direction) {
        self.is_closed = false;
        let known = self.upcoming.take().filter(|upcoming| upcoming.position == position);
        let upcoming = known.unwrap_or_else(|| self.begin_loading(position));
        self.upcoming = Some(Upcoming { is_called: true, direction, ..upcoming });
    }

    fn begin_loading(&mut self, position: Position) -> Upcoming {
        let items = self.loader.items(&self.sequence.list.cues[position.cue], position.page);
        let load = self.loader.begin(&mut self.stage.graph, items);
        Upcoming {
            position,
            load,
            ready: None,
            is_called: false,
            is_edit: false,
            late: None,
            direction: Direction::Forwards,
            failed_cues: 0,
        }
    }

    /// Begins to load what follows the cue on the wall, unless something is loading.
    fn load_ahead(&mut self) {
        if self.upcoming.is_none()
            && self.now >= self.retry_at
            && let Some(next) = self.position().and_then(|position| self.sequence.step(position, Direction::Forwards))
        {
            self.upcoming = Some(self.begin_loading(next));
        }
    }

    /// Takes in what has become of the upcoming cue. Returns false if it, or one that has taken its place, is still loading.
    fn poll(&mut self, timeout: Duration) -> bool {
        while let Some(upcoming) = self.upcoming.as_ref().filter(|upcoming| upcoming.ready.is_none()) {
            match upcoming.load.progress(timeout) {
                Progress::Busy { .. } => return false,
                progress => self.take_in(progress),
            }
        }
        true
    }

    fn take_in(&mut self, progress: Progress) {
        match progress {
            Progress::Busy { .. } => {}
            Progress::Ready(loaded) => self.finish_loading(loaded),
            Progress::Failed(cause) => self.skip(cause),
        }
    }

    fn finish_loading(&mut self, loaded: Vec<LoadedItem>) {
        let Some(upcoming) = &mut self.upcoming else { return };
        match self.loader.finish(&self.sequence.list, upcoming.position, loaded) {
            Ok(loaded) => {
                self.sequence.findings[upcoming.position.cue].pages = loaded.pages();
                upcoming.ready = Some(loaded);
            }
            Err(cause) => self.skip(cause),
        }
    }

    /// Gives the upcoming cue up for the next, unless every cue has now been tried.
    fn skip(&mut self, cause: String) {
        let Some(Upcoming { position, is_called, direction, failed_cues, .. }) = self.upcoming.take() else { return };
        self.report(position, cause);
        let (next, direction) = match self.sequence.step(position, direction) {
            // Any cue is better than ending a live show that has begun near the end of its list.
            None if self.loader.is_live && !self.has_shown_a_cue => (Some(Position::FIRST), Direction::Forwards),
            next => (next, direction),
        };
        let leaves_cue = next.is_none_or(|next| next.cue != position.cue || next.page.abs_diff(position.page) != 1);
        let failed_cues = failed_cues + usize::from(leaves_cue);
        match next.filter(|_| failed_cues < self.sequence.list.cues.len()) {
            Some(next) => {
                self.upcoming = Some(Upcoming { is_called, direction, failed_cues, ..self.begin_loading(next) })
            }
            None => self.retry_at = self.now + RETRY_SECONDS,
        }
    }

    /// A failure that is the same in every loop is logged once. That of a show's only cue is the show's own error.
    fn report(&mut self, position: Position, cause: String) {
        let ends_show = self.sequence.list.cues.len() == 1 && self.edition == 0 && !self.has_shown_a_cue;
        if !ends_show && self.sequence.findings[position.cue].failure.as_ref() != Some(&cause) {
            tracing::warn!("{} is skipped: {cause}", self.sequence.describe(position));
        }
        self.sequence.findings[position.cue].failure = Some(cause);
    }

    /// Fails if the list that the show began with has nothing to show.
    fn check_has_anything(&self) -> Result<(), Error> {
        if self.edition > 0 || self.has_shown_a_cue || self.upcoming.is_some() {
            return Ok(());
        }
        let failures = Vec::from_iter(self.sequence.findings.iter().filter_map(|findings| findings.failure.as_ref()));
        match (&failures[..], self.sequence.findings.len()) {
            ([], _) => Ok(()),
            (_, cues) if self.loader.is_live && failures.len() < cues => Ok(()),
            ([cause], 1) => Err(cause.as_str().into()),
            _ => Err("none of the cues can be shown".into()),
        }
    }

    /// How long a cue has left, unless it waits for the operator. It is negative once the cue is overdue.
    fn seconds_left(&self, shown: &Shown) -> Option<f64> {
        match shown.loaded.cue.ends_with_film {
            true => self.films.seconds_left(&shown.loaded.films),
            false => Some(shown.loaded.cue.seconds? - shown.seconds),
        }
    }

    /// By how many seconds the cue on the wall will have outlasted its time in that many frames, if it will have.
    fn overdue_seconds(&self, frames: f64) -> Option<f64> {
        // A film plays on while a visitor steers.
        let is_held = |shown: &&Shown| self.is_paused || shown.steered_at.is_some() && !shown.loaded.cue.ends_with_film;
        let overdue =
            frames * FRAME_SECONDS - self.seconds_left(self.shown.as_ref().filter(|shown| !is_held(shown))?)?;
        (overdue > -TOLERANCE_SECONDS).then_some(overdue)
    }

    /// For `render`, in which a cue is never late: whether all that the next update needs has been prepared.
    pub fn is_ready(&mut self, timeout: Duration) -> bool {
        let is_called = self.upcoming.as_ref().is_some_and(|upcoming| upcoming.is_called);
        // Once a cue has begun, its successor is due in the second frame from now at the earliest.
        if !is_called && self.overdue_seconds(2.0).is_none() {
            return true;
        }
        self.load_ahead();
        self.poll(timeout)
    }

    /// Whether the player has been given no list yet.
    pub fn is_empty(&self) -> bool {
        self.edition == 0 && self.sequence.list.cues.is_empty()
    }

    /// Moves on to a frame.
    pub fn update(&mut self, frame: &Frame<'_>) -> Result<(), Error> {
        // What is to change together with a cut waits for the frame after that.
        if self.next_cut.is_none() {
            self.change_scene()?;
        }
        self.wall_aspect = frame.wall_aspect();
        self.run_clock(frame);
        frame.pause_motion(self.is_paused);
        if let Some(shown) = self.shown.as_ref().filter(|_| self.next_parts.is_none()) {
            let subtitle = |text: &str| titles::subtitle(text, &shown.loaded.cue, self.wall_aspect, shown.text_z);
            self.films.follow(&shown.loaded.films, self.is_paused, &mut self.stage, frame, subtitle)?;
        }

        self.poll(Duration::ZERO);
        self.check_has_anything()?;
        let overdue = self.overdue_seconds(1.0);
        match &self.upcoming {
            Some(Upcoming { ready: Some(_), is_called: true, .. }) => self.cut_to_upcoming(-FRAME_SECONDS),
            Some(Upcoming { ready: Some(_), position, .. }) if overdue.is_some() => {
                let has_wrapped =
                    self.position().is_some_and(|shown| (position.cue, position.page) <= (shown.cue, shown.page));
                // A cue that was late still gets all of its time.
                let lateness = overdue.filter(|&seconds| seconds < FRAME_SECONDS).unwrap_or(0.0);
                if has_wrapped && !self.is_within_hours {
                    self.close()
                } else {
                    self.cut_to_upcoming(lateness - FRAME_SECONDS)
                }
            }
            Some(Upcoming { ready: None, is_called, .. }) if *is_called || overdue.is_some() => self.tell_of_delay()?,
            None if overdue.is_some() && !self.is_within_hours => self.close(),
            None if !self.has_shown_a_cue => self.stage.replace(Vec::new())?,
            _ => {}
        }
        if let Some((shot, fade_seconds)) = self.next_cut.take() {
            frame.cut_to(shot, fade_seconds);
        }
        self.load_ahead();
        Ok(())
    }

    /// Says that the cue which is due is still loading: in the log, or on the wall if that has shown nothing yet.
    fn tell_of_delay(&mut self) -> Result<(), Error> {
        let Some(upcoming) = &mut self.upcoming else { return Ok(()) };
        let Progress::Busy { doing, fraction } = upcoming.load.progress(Duration::ZERO) else { return Ok(()) };
        let (since, is_logged) = upcoming.late.get_or_insert((self.now, false));
        // A cue that is late for the very first frame has been waited for already.
        if self.now - *since < NOTICEABLE_SECONDS && *since > 0.0 {
            return Ok(());
        }
        if !self.has_shown_a_cue {
            self.stage.replace(vec![Part::Label(titles::progress(&doing, fraction))])?;
        } else if !std::mem::replace(is_logged, true) {
            tracing::warn!("{} is late, and the wall waits for it: {doing}", self.sequence.describe(upcoming.position));
        }
        Ok(())
    }

    /// A scene that the graph refuses, as in a split by data, counts as a cue that has failed.
    fn change_scene(&mut self) -> Result<(), Error> {
        let Some(parts) = self.next_parts.take() else { return Ok(()) };
        let Err(refusal) = self.stage.show(parts, self.next_markup.take()) else { return Ok(()) };
        if let Some(position) = self.shown_position() {
            self.report(position, refusal.to_string());
        }
        if let Some(upcoming) = self.upcoming.as_mut().filter(|_| self.sequence.has_steps()) {
            upcoming.is_called = true;
        }
        Ok(self.stage.replace(Vec::new())?)
    }

    /// Runs the clock of the cue on the wall, and takes the cue back from a visitor who has left it.
    fn run_clock(&mut self, frame: &Frame<'_>) {
        let elapsed = frame.seconds - std::mem::replace(&mut self.now, frame.seconds);
        let is_steered = self.stage.tools.take_is_used() || frame.is_steered;
        let Some(shown) = &mut self.shown else { return };
        let runs_by_itself = shown.loaded.cue.seconds.is_some() || shown.shot.motion != Motion::Still;
        let idle_seconds = self.sequence.list.idle_seconds.or(runs_by_itself.then_some(DEFAULT_IDLE_SECONDS));
        if is_steered && idle_seconds.is_some() {
            shown.steered_at = Some(self.now);
        }
        match shown.steered_at {
            _ if self.is_paused => {}
            Some(at) if idle_seconds.is_none_or(|idle| self.now - at >= idle) => {
                shown.steered_at = None;
                shown.seconds = -FRAME_SECONDS;
                self.next_cut.get_or_insert_with(|| (shown.shot.clone(), OWN_FADE_SECONDS));
            }
            Some(_) => {}
            None => shown.seconds += elapsed,
        }
    }

    /// Makes the upcoming cue, which must be ready, the one on the wall. Its clock is set to `seconds`.
    fn cut_to_upcoming(&mut self, seconds: f64) {
        let Some(Upcoming { position, ready: Some(loaded), is_edit, .. }) = self.upcoming.take() else { return };
        self.sequence.findings[position.cue].failure = None;
        if is_edit && self.shown.is_some() {
            // Films and time steps have been loaded again too, and go on where they were.
            self.films.obey(FilmCommand::Skip(0.0), Some(&loaded.films)).ok();
            return self.replace_shown(position, loaded);
        }
        if self.sequence.has_steps() {
            tracing::info!("{}", self.sequence.describe(position));
        }
        let Arrangement { mut parts, shot, aspects, text_z } =
            Arrangement::of(&loaded, &self.loader.options, self.wall_aspect);
        let looks = looks::restyle(&mut parts, &loaded);
        let fade_seconds = loaded.cue.fade_seconds;
        self.next_cut = Some((shot.clone(), fade_seconds));
        self.next_parts = Some(parts);
        self.next_markup = Some(self.loader.options.markup_of(&self.sequence.list.cues[position.cue], &shot));
        self.films.begin_cue();
        let edition = self.edition;
        self.shown = Some(Shown { position, edition, loaded, shot, aspects, text_z, looks, seconds, steered_at: None });
        self.has_shown_a_cue = true;
        self.retry_at = 0.0;
    }

    pub fn status(&self) -> PlayerStatus {
        let Sequence { list, findings } = &self.sequence;
        let cues = list.cues.iter().zip(findings);
        let shown = self.shown.as_ref();
        let is_due = |upcoming: &&Upcoming| upcoming.is_called || self.overdue_seconds(0.0).is_some();
        let loading =
            self.upcoming.as_ref().filter(is_due).and_then(|upcoming| match upcoming.load.progress(Duration::ZERO) {
                Progress::Busy { doing, fraction } => {
                    Some(LoadingStatus { cue: upcoming.position.cue, doing, fraction })
                }
                _ => None,
            });
        PlayerStatus {
            edition: self.edition,
            shown_edition: shown.map(|shown| shown.edition),
            cues: cues
                .map(|(cue, of)| CueStatus { name: cue.name(), seconds: cue.seconds, failure: of.failure.clone() })
                .collect(),
            current: self.shown_position().map(|Position { cue, page }| Current {
                cue,
                page,
                pages: findings[cue].pages,
            }),
            next: self.upcoming.as_ref().map(|upcoming| upcoming.position.cue),
            seconds_left: shown.and_then(|shown| {
                Some(self.seconds_left(shown)?.clamp(0.0, shown.loaded.cue.seconds.unwrap_or(f64::MAX)))
            }),
            is_paused: self.is_paused,
            is_steered: shown.is_some_and(|shown| shown.steered_at.is_some()),
            is_closed: self.is_closed,
            loading,
            wall_aspect: self.wall_aspect,
            item_aspects: shown.map(|shown| shown.aspects.clone()).unwrap_or_default(),
            looks: shown.map(|shown| shown.looks.clone()).unwrap_or_default(),
            film: shown.and_then(|shown| self.films.status(&shown.loaded.films)),
            volume: self.films.volume,
            tools: self.stage.tools.status(&self.stage.graph),
        }
    }
}
