//! What browsers see of the show: the latest status and thumbnails, and a log of bounded length.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use base64::Engine;
use cyclorama::remote::{Controls, Ending, LogLevel, LogRecord, Status};
use cyclorama_site::Site;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MAX_LOG_LINES: usize = 1000;
/// Statuses come twice a second, so this is a minute.
const MAX_HISTORY: usize = 120;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Stopped,
    Starting,
    Running,
    Stopping,
    Failed,
}

/// Marks what a browser already has, so that it is sent only the thumbnails and log lines that came later.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cursor {
    /// When the console started, which tells one run of it from the next.
    run: u64,
    /// The number of thumbnails and log lines so far.
    serial: u64,
}

/// Counts the shows that the console has started.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct ShowNumber(u64);

struct Thumbnail {
    serial: u64,
    base64_jpeg: String,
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

/// One point of the page's charts.
#[derive(Serialize)]
struct FrameTimes {
    frame_ms: f32,
    slowest_ms: f32,
    /// Each node's drawing time, in the site's order.
    draw_ms: Vec<f32>,
}

pub struct State {
    cursor: Cursor,
    /// The site's displays, which the page lays out while no show reports its own.
    layout: Value,
    show: ShowNumber,
    /// The process of the show that runs.
    pub pid: Option<u32>,
    pub phase: Phase,
    /// The name of the show's model, or `None` for the demo scene.
    model: Option<String>,
    /// Why the last show failed, or an empty string.
    failure: String,
    status: Option<Box<Status>>,
    /// When a status last reported new frames.
    last_progress: Instant,
    history: VecDeque<FrameTimes>,
    /// The latest thumbnails, by the names of their displays.
    thumbnails: BTreeMap<String, Thumbnail>,
    log: VecDeque<LogLine>,
}

/// Clones share one state. Its lock is never held while waiting for anything.
#[derive(Clone)]
pub struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    pub fn new(site: &Site) -> Self {
        let displays = site.displays.iter().zip(site.layout());
        Self(Arc::new(Mutex::new(State {
            cursor: Cursor { run: now_ms(), serial: 0 },
            layout: displays.map(|(display, rect)| json!({"name": display.name, "rect": rect})).collect(),
            show: ShowNumber(0),
            pid: None,
            phase: Phase::Stopped,
            model: None,
            failure: String::new(),
            status: None,
            last_progress: Instant::now(),
            history: VecDeque::new(),
            thumbnails: BTreeMap::new(),
            log: VecDeque::new(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    pub fn begin_show(&mut self, model: Option<String>) -> ShowNumber {
        let title = model.as_deref().unwrap_or("the demo scene");
        self.log(LogRecord::new(LogLevel::Info, format!("starting {title}")));
        self.show.0 += 1;
        self.phase = Phase::Starting;
        self.model = model;
        self.failure.clear();
        self.last_progress = Instant::now();
        self.show
    }

    pub fn end_show(&mut self, ending: Ending) {
        self.status = None;
        self.pid = None;
        self.history.clear();
        self.thumbnails.clear();
        self.phase = Phase::Stopped;
        match ending {
            Ending::Finished => self.log(LogRecord::new(LogLevel::Info, "the show has ended")),
            Ending::Interrupted { frames } => {
                self.log(LogRecord::new(LogLevel::Warning, format!("the show was interrupted after {frames} frames")));
            }
            Ending::Failed { message } => {
                self.log(LogRecord::new(LogLevel::Error, "the show has failed"));
                self.phase = Phase::Failed;
                self.failure = message;
            }
        }
    }

    /// Whether a show is starting or running.
    pub fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Starting | Phase::Running)
    }

    /// The controls as the running show last reported them.
    pub fn controls(&self) -> Option<Controls> {
        Some(self.status.as_ref()?.controls)
    }

    /// Ignores a status from a show that is stopping or has been replaced.
    pub fn set_status(&mut self, from: ShowNumber, status: Box<Status>) {
        if from != self.show || !self.is_live() {
            return;
        }
        let pace = &status.pace;
        if pace.frames > self.status.as_ref().map_or(0, |last| last.pace.frames) {
            self.phase = Phase::Running;
            self.last_progress = Instant::now();
            // The first frame has no time of its own.
            if pace.frames > 1 {
                let times = FrameTimes {
                    frame_ms: to_hundredths(pace.frame_ms),
                    slowest_ms: to_hundredths(pace.slowest_ms),
                    draw_ms: pace.loads.iter().map(|load| to_hundredths(load.draw_ms)).collect(),
                };
                push_bounded(&mut self.history, times, MAX_HISTORY);
            }
        }
        self.status = Some(status);
    }

    /// Ignores a thumbnail from a show that is stopping or has been replaced.
    pub fn set_thumbnail(&mut self, from: ShowNumber, display: String, jpeg: &[u8]) {
        if from != self.show || !self.is_live() {
            return;
        }
        self.cursor.serial += 1;
        let base64_jpeg = base64::prelude::BASE64_STANDARD.encode(jpeg);
        self.thumbnails.insert(display, Thumbnail { serial: self.cursor.serial, base64_jpeg });
    }

    pub fn log(&mut self, record: LogRecord) {
        self.cursor.serial += 1;
        let text = record.to_string();
        let line = LogLine { serial: self.cursor.serial, time: now_ms(), level: record.level, node: record.node, text };
        push_bounded(&mut self.log, line, MAX_LOG_LINES);
    }

    /// The answer to a browser's poll. The page's `State` in api.js has the same shape.
    pub fn since(&self, seen: Cursor) -> Value {
        let last_seen = if seen.run == self.cursor.run { seen.serial } else { 0 };
        let new_thumbnails = self.thumbnails.iter().filter(|(_, thumbnail)| thumbnail.serial > last_seen);
        let new_lines = self.log.iter().filter(|line| line.serial > last_seen);
        json!({
            "seen": self.cursor,
            "show": self.show,
            "phase": self.phase,
            "model": self.model,
            "failure": self.failure,
            "layout": self.layout,
            "status": self.status,
            "waiting_s": self.last_progress.elapsed().as_secs(),
            "history": self.history,
            "thumbnails": new_thumbnails
                .map(|(display, thumbnail)| json!({"display": display, "jpeg": thumbnail.base64_jpeg}))
                .collect::<Value>(),
            "lines": new_lines.collect::<Vec<_>>(),
        })
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, max_len: usize) {
    if queue.len() == max_len {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// Rounding keeps the JSON short.
fn to_hundredths(ms: f64) -> f32 {
    (ms * 100.0).round() as f32 / 100.0
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
