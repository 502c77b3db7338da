//! What browsers see: the latest of everything, and a log of bounded length.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use cyclorama::remote::{Controls, Crashes, Ending, LogLevel, LogRecord, Pattern, Request, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::{CueId, DocumentId};
use super::link::{LinkError, PendingAnswer, ShowLink};
use super::monitor::{Monitor, ShowNumber, push_bounded};
use super::playback::{Playback, Position, Program};
use crate::cues::FilmCommand;
use crate::viewer::control::{Command, PlayerStatus};

const MAX_LOG_LINES: usize = 1000;

/// The phase of the console's own show.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Stopped,
    Starting,
    /// The process has crashed, and the next has drawn no frame yet.
    Restarting,
    Running,
    Stopping,
    Failed,
}

/// Marks what a browser already has, so that it is sent only what came later.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cursor {
    /// When the console started, which tells one run of it from the next.
    run: u64,
    /// The number of thumbnails, log lines and changes of [`Published`] values so far.
    serial: u64,
}

/// A value that may be large and seldom changes.
#[derive(Default)]
struct Published {
    serial: u64,
    value: Value,
}

#[derive(Serialize)]
struct LogLine {
    #[serde(skip)]
    serial: u64,
    /// Milliseconds since 1970.
    time: u64,
    level: LogLevel,
    node: Option<String>,
    /// The line as a terminal shows it.
    text: String,
}

/// A show that was started elsewhere, which the page steers in place of the console's own.
struct Attachment {
    host: String,
    monitor: Monitor,
}

pub struct State {
    cursor: Cursor,
    /// The site's displays, as [`describe`](super::room::describe) gives them.
    pub room: Value,
    last_number: ShowNumber,
    pub phase: Phase,
    own: Option<Monitor>,
    attached: Option<Attachment>,
    pub playback: Playback,
    /// Whether the console's own show is to be dark, in this process and in any that follows.
    pub is_blacked_out: bool,
    /// The controls that the console's own show last reported, which the next process takes over.
    pub controls: Option<Controls>,
    /// The volume that the console's own show last reported, which any later process takes over.
    volume: Option<f64>,
    /// Why the last process failed, or an empty string.
    failure: String,
    /// The latest warning of the present process, which may say what it waits for.
    last_warning: Option<String>,
    crashes: Option<Crashes>,
    /// The crashes of nodes under the console's earlier processes.
    earlier_node_crashes: BTreeMap<String, Crashes>,
    /// The values that a poll gives only when they have changed, by their names in its answer.
    published: BTreeMap<&'static str, Published>,
    log: VecDeque<LogLine>,
}

/// Clones share one state. Its lock is never held while waiting for anything.
#[derive(Clone)]
pub struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    pub fn new(room: Value, is_blacked_out: bool) -> Self {
        Self(Arc::new(Mutex::new(State {
            cursor: Cursor { run: now_ms(), serial: 0 },
            room,
            last_number: ShowNumber::default(),
            phase: Phase::Stopped,
            own: None,
            attached: None,
            playback: Playback::default(),
            is_blacked_out,
            controls: None,
            volume: None,
            failure: String::new(),
            last_warning: None,
            crashes: None,
            earlier_node_crashes: BTreeMap::new(),
            published: BTreeMap::new(),
            log: VecDeque::new(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The console's own show.
impl State {
    pub fn own_pid(&self) -> Option<u32> {
        Some(self.own.as_ref()?.pid)
    }

    /// Whether a process runs, or is about to.
    pub fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Restarting | Phase::Running)
    }

    /// Takes on a new process, and gives it the controls and the program of the last.
    pub fn begin_process(&mut self, mut monitor: Monitor, pattern: Option<Pattern>) {
        if self.phase != Phase::Restarting {
            self.phase = Phase::Starting;
            self.failure.clear();
        }
        self.last_warning = None;
        // The blackout may have changed since the command line was made.
        monitor.link.send(Request::Blackout(self.is_blacked_out)).ok();
        monitor.link.send(Request::Pattern(pattern)).ok();
        if let Some(controls) = self.controls {
            for request in [Request::Balance(controls.balance), Request::Tint(controls.tint)] {
                monitor.link.send(request).ok();
            }
        }
        self.own = Some(monitor);
        self.command_player(self.volume.map(|level| Command::Film(FilmCommand::Volume { level, fade: 0.0 })));
        let command = self.playback.resume();
        self.command_player(command);
    }

    /// Lets go of the process, and says in the log how it ended.
    pub fn end_process(&mut self, ending: &Ending) {
        self.earlier_node_crashes = self.own_node_crashes();
        self.own = None;
        let record = match ending {
            Ending::Finished => LogRecord::new(LogLevel::Info, "the show has ended"),
            Ending::Interrupted { frames } => {
                LogRecord::new(LogLevel::Warning, format!("the show was interrupted after {frames} frames"))
            }
            Ending::Failed { message } => {
                self.failure.clone_from(message);
                LogRecord::new(LogLevel::Error, "the show has failed")
            }
        };
        self.log(record);
    }

    /// Notes that a process which had been drawing has failed.
    pub fn count_crash(&mut self) {
        self.crashes = Some(Crashes::add(self.crashes.as_ref(), self.failure.clone()));
        self.playback.on_crash(&self.failure);
    }

    /// Leaves the show stopped until the operator tries again.
    pub fn fail(&mut self, cause: Option<String>) {
        self.phase = Phase::Failed;
        if let Some(cause) = cause {
            self.failure = cause;
        }
    }

    /// Only the blackout and the volume last through a stop.
    pub fn stop(&mut self) {
        self.phase = if self.own.is_some() { Phase::Stopping } else { Phase::Stopped };
        self.playback = Playback::default();
        self.controls = None;
    }

    pub fn play(&mut self, program: Program, position: Option<Position>) {
        if self.playback.wanted().is_none_or(|wanted| !wanted.has_source_of(&program)) {
            self.log(LogRecord::new(LogLevel::Info, format!("playing {}", program.title)));
        }
        let commands = self.playback.request(program, position);
        self.command_player(commands);
    }

    /// Without a process the commands are dropped, since the next is sent all that it needs.
    fn command_player(&mut self, commands: impl IntoIterator<Item = Command>) {
        for command in commands {
            match (serde_json::to_value(command), &mut self.own) {
                (Ok(command), Some(own)) => own.link.send_surely(Request::Application(command)),
                (Ok(_), None) => {}
                (Err(error), _) => self.log(LogRecord::new(LogLevel::Error, format!("cannot send the cues: {error}"))),
            }
        }
    }

    fn on_own_status(&mut self, status: &Status) {
        let was_blacked_out = self.own.as_ref().and_then(|own| Some(own.status.as_ref()?.controls.blackout));
        // Only a change counts, as by a key in a window. Otherwise the status may be older than the operator's request.
        if was_blacked_out.is_some_and(|before| before != status.controls.blackout) {
            self.is_blacked_out = status.controls.blackout;
        }
        if self.phase == Phase::Stopping {
            return;
        }
        self.controls = Some(status.controls);
        if status.pace.frames > 0 {
            self.phase = Phase::Running;
        }
        if let Ok(player) = PlayerStatus::deserialize(&status.application) {
            // A new process is sent the volume just before its first list. Until then it reports its default.
            if player.edition > 0 {
                self.volume = Some(player.volume);
            }
            let commands = self.playback.on_status(&player);
            self.command_player(commands);
        }
    }

    fn own_node_crashes(&self) -> BTreeMap<String, Crashes> {
        let mut all = node_crashes(self.own.as_ref());
        for (name, earlier) in &self.earlier_node_crashes {
            all.entry(name.clone()).and_modify(|later| later.count += earlier.count).or_insert_with(|| earlier.clone());
        }
        all
    }
}

/// The show that the page steers.
impl State {
    pub fn next_number(&mut self) -> ShowNumber {
        self.last_number.0 += 1;
        self.last_number
    }

    pub fn attach(&mut self, host: String, mut monitor: Monitor) {
        self.log(LogRecord::new(LogLevel::Info, format!("steering the show of process {} on \"{host}\"", monitor.pid)));
        monitor.link.send(Request::Watch).ok();
        self.attached = Some(Attachment { host, monitor });
    }

    pub fn detach(&mut self) {
        if self.attached.take().is_some() {
            let serial = self.next_serial();
            self.own.iter_mut().for_each(|own| own.renew_thumbnails(serial));
        }
    }

    /// The link to a show that was started elsewhere has closed.
    pub fn on_disconnected(&mut self, from: ShowNumber) {
        if let Some(Attachment { host, .. }) = self.attached.as_ref().filter(|it| it.monitor.number == from) {
            self.log(LogRecord::new(
                LogLevel::Warning,
                format!("the show on \"{host}\" has ended, or is out of reach"),
            ));
            self.detach();
        }
    }

    pub fn is_attached(&self) -> bool {
        self.attached.is_some()
    }

    fn steered(&self) -> Option<&Monitor> {
        self.attached.as_ref().map(|attached| &attached.monitor).or(self.own.as_ref())
    }

    /// The cue of that show which the page sees on the wall.
    pub fn shown_cue_of(&self, document: DocumentId) -> Option<CueId> {
        let shown = self.playback.shown().filter(|_| self.attached.is_none())?;
        let played = shown.document.as_ref().filter(|played| played.id == document)?;
        played.cues.get(self.playback.position_in(shown)?.cue).copied()
    }

    fn status(&self) -> Option<&Status> {
        self.steered()?.status.as_deref()
    }

    pub fn link(&mut self) -> Result<&mut ShowLink, LinkError> {
        let is_live = self.is_live();
        let own = self.own.as_mut().filter(|_| is_live);
        let monitor = self.attached.as_mut().map(|attached| &mut attached.monitor).or(own);
        monitor.map(|monitor| &mut monitor.link).ok_or(LinkError::NoShow)
    }

    /// A blackout of the console's own show can be set while that does not run. Then there is no answer to wait for.
    pub fn set_blackout(&mut self, is_blacked_out: bool) -> Result<Option<PendingAnswer>, LinkError> {
        let request = Request::Blackout(is_blacked_out);
        if self.attached.is_none() {
            self.is_blacked_out = is_blacked_out;
            if self.phase != Phase::Running {
                self.own.iter_mut().for_each(|own| own.link.send_surely(request.clone()));
                return Ok(None);
            }
        }
        self.link()?.ask(request).map(Some)
    }

    fn monitor(&mut self, number: ShowNumber) -> Option<&mut Monitor> {
        let attached = self.attached.as_mut().map(|attached| &mut attached.monitor);
        self.own.iter_mut().chain(attached).find(|monitor| monitor.number == number)
    }

    /// What comes from a show that the console has let go of is ignored, here and in the next two.
    pub fn on_status(&mut self, from: ShowNumber, status: Box<Status>) {
        if self.own.as_ref().is_some_and(|own| own.number == from) {
            self.on_own_status(&status);
        }
        if let Some(monitor) = self.monitor(from) {
            monitor.set_status(status);
        }
    }

    pub fn on_thumbnail(&mut self, from: ShowNumber, display: String, jpeg: &[u8]) {
        let serial = self.next_serial();
        if let Some(monitor) = self.monitor(from) {
            monitor.set_thumbnail(serial, display, jpeg);
        }
    }

    pub fn on_log(&mut self, from: ShowNumber, record: LogRecord) {
        if record.level != LogLevel::Info && self.own.as_ref().is_some_and(|own| own.number == from) {
            self.last_warning = Some(record.text.clone());
        }
        self.log(record);
    }
}

/// What polls are answered with.
impl State {
    fn next_serial(&mut self) -> u64 {
        self.cursor.serial += 1;
        self.cursor.serial
    }

    pub fn log(&mut self, record: LogRecord) {
        let text = record.to_string();
        let line = LogLine { serial: self.next_serial(), time: now_ms(), level: record.level, node: record.node, text };
        push_bounded(&mut self.log, line, MAX_LOG_LINES);
    }

    pub fn publish(&mut self, name: &'static str, value: Value) {
        let serial = self.next_serial();
        self.published.insert(name, Published { serial, value });
    }

    /// The answer to a browser's poll. The page's `State` in types.js has the same shape. `hub_trouble` is why the
    /// cluster's hub cannot be reached.
    pub fn since(&self, seen: Cursor, hub_trouble: Option<String>) -> Value {
        let last_seen = if seen.run == self.cursor.run { seen.serial } else { 0 };
        let monitor = self.steered();
        let status = self.status();
        let mut answer = json!({
            "seen": self.cursor,
            "show": monitor.map_or(self.last_number, |monitor| monitor.number),
            "room": self.room,
            "status": status,
            "player": status.map(|status| &status.application),
            "waiting_s": monitor.map_or(0, |monitor| monitor.last_progress.elapsed().as_secs()),
            "history": monitor.map_or(json!([]), |monitor| json!(monitor.history)),
            "thumbnails": monitor.map(|monitor| monitor.thumbnails_after(last_seen)).unwrap_or_default(),
            "lines": Vec::from_iter(self.log.iter().filter(|line| line.serial > last_seen)),
        });
        // A long list of cues is sent once, as `player`.
        if let Some(status) = answer["status"].as_object_mut() {
            status.remove("application");
        }
        // The lists of hidden parts may be long, so the page asks for the tools' state only while it shows that.
        if let Some(player) = answer["player"].as_object_mut() {
            player.remove("tools");
        }
        let show = match &self.attached {
            Some(attachment) => attachment.describe(),
            None => self.describe_own_show(hub_trouble),
        };
        for (name, value) in show.as_object().into_iter().flatten() {
            answer[name] = value.clone();
        }
        for (name, published) in self.published.iter().filter(|(_, published)| published.serial > last_seen) {
            answer[name] = published.value.clone();
        }
        answer
    }

    fn describe_own_show(&self, hub_trouble: Option<String>) -> Value {
        json!({
            "phase": self.phase,
            "attached": null,
            "shown": self.playback.shown(),
            "requested": self.playback.requested(),
            "rejected": self.playback.rejected,
            "failure": self.failure,
            "obstacle": hub_trouble.as_ref().or(self.last_warning.as_ref()),
            "is_blacked_out": self.is_blacked_out,
            "crashes": self.crashes,
            "node_crashes": self.own_node_crashes(),
        })
    }
}

impl Attachment {
    /// The same keys as [`State::describe_own_show`] gives.
    fn describe(&self) -> Value {
        let status = self.monitor.status.as_ref();
        json!({
            "phase": if status.is_some() { Phase::Running } else { Phase::Starting },
            "attached": {"host": self.host, "pid": self.monitor.pid},
            "shown": null,
            "requested": null,
            "rejected": null,
            "failure": "",
            "obstacle": null,
            "is_blacked_out": status.is_some_and(|status| status.controls.blackout),
            "crashes": null,
            "node_crashes": node_crashes(Some(&self.monitor)),
        })
    }
}

fn node_crashes(monitor: Option<&Monitor>) -> BTreeMap<String, Crashes> {
    let nodes = monitor.and_then(|monitor| monitor.status.as_ref()).into_iter().flat_map(|status| &status.nodes);
    nodes.filter_map(|node| Some((node.name.clone(), node.crashes.clone()?))).collect()
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
