//! The latest that the console has heard from one show, and its link to that show.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use base64::Engine;
use cyclorama::remote::Status;
use serde::Serialize;
use serde_json::{Value, json};

use super::link::ShowLink;

/// Statuses come twice a second, so this is a minute.
const MAX_HISTORY: usize = 120;

/// Counts the shows that the console has started or attached to.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct ShowNumber(pub u64);

struct Thumbnail {
    /// The [cursor's](super::state::Cursor) serial number when it came.
    serial: u64,
    base64_jpeg: String,
}

/// One point of the page's charts.
#[derive(Serialize)]
pub struct FrameTimes {
    frame_ms: f32,
    slowest_ms: f32,
    /// Each node's drawing time, in the site's order.
    draw_ms: Vec<f32>,
}

pub struct Monitor {
    pub number: ShowNumber,
    /// The show's coordinator.
    pub pid: u32,
    pub link: ShowLink,
    pub status: Option<Box<Status>>,
    /// When a status last reported new frames.
    pub last_progress: Instant,
    pub history: VecDeque<FrameTimes>,
    /// The latest thumbnails, by the names of their displays.
    thumbnails: BTreeMap<String, Thumbnail>,
}

impl Monitor {
    pub fn new(number: ShowNumber, pid: u32, link: ShowLink) -> Self {
        Self {
            number,
            pid,
            link,
            status: None,
            last_progress: Instant::now(),
            history: VecDeque::new(),
            thumbnails: BTreeMap::new(),
        }
    }

    /// How many frames the show has reported.
    pub fn frames(&self) -> u64 {
        self.status.as_ref().map_or(0, |status| status.pace.frames)
    }

    pub fn set_status(&mut self, status: Box<Status>) {
        let pace = &status.pace;
        if pace.frames > self.frames() {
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

    pub fn set_thumbnail(&mut self, serial: u64, display: String, jpeg: &[u8]) {
        let base64_jpeg = base64::prelude::BASE64_STANDARD.encode(jpeg);
        self.thumbnails.insert(display, Thumbnail { serial, base64_jpeg });
    }

    /// Has every browser sent the thumbnails again, as when it has been watching another show.
    pub fn renew_thumbnails(&mut self, serial: u64) {
        self.thumbnails.values_mut().for_each(|thumbnail| thumbnail.serial = serial);
    }

    pub fn thumbnails_after(&self, serial: u64) -> Vec<Value> {
        let fresh = self.thumbnails.iter().filter(|(_, thumbnail)| thumbnail.serial > serial);
        fresh.map(|(display, thumbnail)| json!({"display": display, "jpeg": thumbnail.base64_jpeg})).collect()
    }
}

pub fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, max_len: usize) {
    if queue.len() == max_len {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// Rounding keeps the JSON short.
fn to_hundredths(ms: f64) -> f32 {
    (ms * 100.0).round() as f32 / 100.0
}
