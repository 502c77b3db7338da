//! What the user is told of a show: the log, the stats, the recording, a progress bar and the summary.

use std::collections::VecDeque;
use std::time::Duration;

use cyclorama_plan::NodeId;
use cyclorama_site::{Site, SiteView};
use serde_bytes::ByteBuf;

use super::frame_stats::{add_earlier_subframes, bytes_sent, display_stats, frame_stats, round, task_stats};
use super::machine::FrameRecord;
use crate::clock::ms;
use crate::error::Error;
use crate::options::Mode;
use crate::outputs::Outputs;
use crate::progress::Progress;
use crate::stats::TaskStats;
use crate::subframes::Subframes;

/// What the summary says.
#[derive(Default)]
struct Totals {
    frames: u64,
    first_release_ms: f64,
    last_release_ms: f64,
    slowest_ms: f64,
    bytes_sent: u64,
}

pub(super) struct Reporter {
    outputs: Outputs,
    site: Site,
    views: Vec<SiteView>,
    is_simulated: bool,
    /// How many frames the progress bar counts to, if it does.
    frame_count: Option<u64>,
    /// `None` while there is nothing to show.
    progress: Option<Progress>,
    /// What the frames in flight add to the recording.
    recorded: VecDeque<String>,
    /// The planner's time since the last line.
    planning: Duration,
    /// Whether the next line is the first on its site, and so gives the layout.
    is_new_site: bool,
    totals: Totals,
    subframes: Subframes,
    /// The sum of the subframes that are over, of a frame that has more.
    unfinished: Option<FrameRecord>,
}

impl Reporter {
    pub fn new(outputs: Outputs, site: &Site, mode: Mode, frame_count: Option<u64>, subframes: Subframes) -> Self {
        Self {
            outputs,
            site: site.clone(),
            views: site.views(),
            is_simulated: matches!(mode, Mode::Simulate(_)),
            frame_count: frame_count.filter(|_| mode != Mode::View),
            progress: None,
            recorded: VecDeque::new(),
            planning: Duration::ZERO,
            is_new_site: true,
            totals: Totals::default(),
            subframes,
            unfinished: None,
        }
    }

    /// Refuses a site on which the outputs could not be written.
    pub fn check(&self, site: &Site) -> Result<(), Error> {
        self.outputs.check(site)
    }

    pub fn set_site(&mut self, site: &Site) {
        self.site = site.clone();
        self.views = site.views();
        self.is_new_site = true;
        self.outputs.change_site();
    }

    /// Call it before each frame's state is sent.
    pub fn begin_frame(&mut self) -> Result<(), Error> {
        self.outputs.open(&self.site)
    }

    pub fn add_recorded(&mut self, lines: String) {
        self.recorded.push_back(lines);
    }

    /// Saves a picture that a node on another host has made.
    pub fn add_picture(&mut self, display: &str, frame: u64, png: Vec<u8>) {
        self.outputs.add_picture(display, frame, png);
    }

    /// Takes a display's compressed pixels, in case the coordinator makes the files of `--out`.
    pub fn add_pixels(&mut self, subframe: u64, display: usize, pixels: &ByteBuf) {
        self.outputs.add_pixels(subframe, display, pixels);
    }

    pub fn add_planning(&mut self, took: Duration) {
        self.planning += took;
    }

    pub fn tasks(&self, record: &FrameRecord) -> Vec<TaskStats> {
        task_stats(record, &self.site, &self.views)
    }

    pub fn record(&mut self, record: &FrameRecord) -> Result<(), Error> {
        let _span = tracing::trace_span!(target: "cyclorama::frame", "record", frame = record.frame).entered();
        // Whoever reads a frame's line of stats can open its pictures.
        self.outputs.finish_subframe(record.frame, &self.site)?;
        if let Some(frame_count) = self.frame_count {
            let frames_done = (record.frame + 1) as f32 / self.subframes.per_frame() as f32;
            self.progress.get_or_insert_default().show("drawing", frames_done / frame_count as f32);
        }
        if self.subframes.per_frame() == 1 {
            return self.record_frame(record);
        }
        let mut sum = FrameRecord { frame: self.subframes.at(record.frame).frame, ..record.clone() };
        if let Some(earlier) = self.unfinished.take() {
            add_earlier_subframes(&mut sum, earlier);
        }
        if self.subframes.ends_frame(record.frame) {
            return self.record_frame(&sum);
        }
        self.unfinished = Some(sum);
        Ok(())
    }

    /// Counts one of the application's frames, and writes its lines.
    fn record_frame(&mut self, record: &FrameRecord) -> Result<(), Error> {
        let totals = &mut self.totals;
        if totals.frames == 0 {
            totals.first_release_ms = record.released_ms;
        } else {
            totals.slowest_ms = totals.slowest_ms.max(record.frame_ms);
        }
        totals.frames += 1;
        totals.last_release_ms = record.released_ms;
        totals.bytes_sent += bytes_sent(record);

        if let Some(lines) = self.recorded.pop_front() {
            self.outputs.record(&lines)?;
        }
        let planning = std::mem::take(&mut self.planning);
        if self.outputs.wants_stats() {
            let mut stats = frame_stats(record, &self.site, &self.views);
            stats.plan_ms = round(ms(planning));
            stats.simulated = self.is_simulated;
            if std::mem::take(&mut self.is_new_site) {
                stats.displays = display_stats(&self.subframes.site_of_picture(&self.site));
            }
            let mut line = serde_json::to_vec(&stats)?;
            line.push(b'\n');
            self.outputs.add_stats(&line)?;
        }
        Ok(())
    }

    /// Shows how much of their files the hosts have, or takes that away.
    pub fn show_file_progress(&mut self, fraction: Option<f32>) {
        match fraction {
            Some(fraction) => self.progress.get_or_insert_default().show("sending to the hosts", fraction),
            None => self.progress = None,
        }
    }

    /// `node` is the node of `site` that the message is about.
    pub fn warn(&self, site: &Site, node: Option<NodeId>, message: &str) {
        let node = node.and_then(|node| site.nodes.get(node.0)).map(|node| node.name.as_str());
        self.print(|| tracing::warn!(node, "{message}"));
    }

    pub fn inform(&self, site: &Site, node: Option<NodeId>, message: &str) {
        let node = node.and_then(|node| site.nodes.get(node.0)).map(|node| node.name.as_str());
        self.print(|| tracing::info!(node, "{message}"));
    }

    /// Prints without tearing the progress bar.
    fn print(&self, print: impl FnOnce()) {
        match &self.progress {
            Some(progress) => progress.suspend(print),
            None => print(),
        }
    }

    /// Prints the summary, writes what is left of the outputs, and returns how many frames were drawn.
    pub fn close(self) -> Result<u64, Error> {
        drop(self.progress);
        let Totals { frames, first_release_ms, last_release_ms, slowest_ms, bytes_sent } = self.totals;
        let count = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let nodes = count(self.site.nodes.len() as u64, if self.is_simulated { "simulated node" } else { "node" });
        let mut summary = format!("{} on {nodes}", count(frames, "frame"));
        if !self.is_simulated {
            summary += &format!(", the first after {:.2} s", first_release_ms / 1e3);
        }
        if frames > 1 {
            let mean_ms = (last_release_ms - first_release_ms) / (frames - 1) as f64;
            let rate = 1e3 / mean_ms;
            let sent_kb = bytes_sent / frames / 1000;
            summary += &format!(
                ": {rate:.1} frames/s ({mean_ms:.1} ms, at worst {slowest_ms:.1}); {sent_kb} kB of pixels sent per frame"
            );
        }
        if frames > 0 {
            tracing::info!("{summary}");
        }
        self.outputs.close()?;
        Ok(frames)
    }
}
