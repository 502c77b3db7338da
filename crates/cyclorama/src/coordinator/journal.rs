//! What the user is told of the frames: the stats file, a progress bar, the console and the summary.

use cyclorama_plan::{Phase, Span};
use cyclorama_site::{Site, SiteView};
use serde_bytes::ByteBuf;

use super::Mode;
use super::console::Console;
use super::director::Take;
use crate::error::ShowError;
use crate::node::shown_rect;
use crate::outputs::Outputs;
use crate::protocol::Report;
use crate::stats::{DisplayStats, FrameStats, NodeStats, TaskStats, VERSION};
use crate::{Error, Progress};

/// When a frame ended.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Ending {
    pub released_ms: f64,
    pub frame_ms: f64,
    pub barrier_ms: f64,
}

pub(super) struct Journal {
    pub outputs: Outputs,
    site: Site,
    views: Vec<SiteView>,
    is_simulated: bool,
    progress: Option<(Progress, u64)>,
    frames: u64,
    /// Of the first frame and the last.
    released_ms: [f64; 2],
    slowest_ms: f64,
    bytes_sent: u64,
    /// Whether the next line is the first on its site, and so gives the layout.
    is_new_site: bool,
    /// The first display to lack pictures that were asked for.
    pub missing: Option<ShowError>,
    pub console: Option<Console>,
}

impl Journal {
    pub fn new(outputs: Outputs, site: &Site, mode: Mode, frames: Option<u64>) -> Self {
        Self {
            outputs,
            site: site.clone(),
            views: site.views(),
            is_simulated: matches!(mode, Mode::Simulate(_)),
            progress: frames.filter(|_| mode != Mode::View).map(|frames| (Progress::default(), frames)),
            frames: 0,
            released_ms: [0.0; 2],
            slowest_ms: 0.0,
            bytes_sent: 0,
            is_new_site: true,
            missing: None,
            console: None,
        }
    }

    pub fn move_to(&mut self, site: &Site) {
        (self.site, self.views, self.is_new_site) = (site.clone(), site.views(), true);
        self.outputs.change_site();
    }

    pub fn last_release_ms(&self) -> Option<f64> {
        (self.frames > 0).then_some(self.released_ms[1])
    }

    /// `pid` gives each living node's process.
    pub fn record(&mut self, take: &Take, ending: Ending, pid: impl Fn(usize) -> Option<u32>) -> Result<(), Error> {
        let bytes_sent = take.reports.iter().flatten().map(Report::bytes_sent).sum();
        if self.frames == 0 {
            self.released_ms[0] = ending.released_ms;
        } else {
            self.slowest_ms = self.slowest_ms.max(ending.frame_ms);
        }
        (self.frames, self.released_ms[1]) = (self.frames + 1, ending.released_ms);
        self.bytes_sent += bytes_sent;
        if let Some((progress, frames)) = &self.progress {
            progress.show("drawing", self.frames as f32 / *frames as f32);
        }
        if self.outputs.wants_stats() {
            let mut line = serde_json::to_vec(&FrameStats { bytes_sent, ..self.line(take, ending, pid) })?;
            line.push(b'\n');
            self.outputs.add_stats(&line)?;
        }
        let tasks = self.console.is_some().then(|| self.tasks(take));
        self.console.iter_mut().zip(tasks).for_each(|(console, tasks)| console.count(take, ending.frame_ms, tasks));
        self.is_new_site = false;
        Ok(())
    }

    pub fn show_thumbnail(&self, display: usize, jpeg: ByteBuf) {
        if let (Some(console), Some(display)) = (&self.console, self.site.displays.get(display)) {
            console.line.post_thumbnail(display.name.clone(), jpeg);
        }
    }

    fn tasks(&self, take: &Take) -> Vec<TaskStats> {
        let tasks = take.plan.tasks.iter().map(|task| TaskStats {
            node: self.site.nodes[task.node].name.clone(),
            display: self.site.displays[self.views[task.view].display].name.clone(),
            rect: shown_rect(task, &self.views[task.view], take.quality),
        });
        tasks.collect()
    }

    fn line(&self, take: &Take, ending: Ending, pid: impl Fn(usize) -> Option<u32>) -> FrameStats {
        let Site { nodes, displays, .. } = &self.site;
        let node = |node: usize| {
            let report = take.reports[node].as_ref()?;
            let span = |&Span(phase, start, ms): &Span| (format!("{phase:?}").to_lowercase(), round(start), round(ms));
            Some(NodeStats {
                name: nodes[node].name.clone(),
                pid: pid(node)?,
                draw_ms: round(report.total_ms(|phase| phase == Phase::Draw)),
                stall_ms: round(report.stall_ms),
                latency_ms: round(report.latency_ms),
                resident_bytes: report.resident_bytes,
                range: take.plan.ranges.as_ref().and_then(|ranges| ranges.of(node)),
                triangles: report.triangles,
                state_hash: report.state_hash.clone(),
                spans: report.spans.iter().map(span).collect(),
            })
        };
        let layout = if self.is_new_site { self.site.layout() } else { Vec::new() };
        FrameStats {
            frame: take.frame,
            frame_ms: round(ending.frame_ms),
            plan_ms: round(take.plan_ms),
            barrier_ms: round(ending.barrier_ms),
            bytes_sent: 0,
            simulated: self.is_simulated,
            nodes: (0..nodes.len()).filter_map(node).collect(),
            version: VERSION,
            released_ms: round(ending.released_ms),
            coarseness: take.quality.coarseness,
            resolution: take.quality.resolution,
            tasks: self.tasks(take),
            displays: displays
                .iter()
                .zip(layout)
                .map(|(of, rect)| DisplayStats { name: of.name.clone(), rect })
                .collect(),
        }
    }

    /// Warns without tearing the progress bar.
    pub fn warn(&self, node: Option<&str>, message: &str) {
        self.print(|| tracing::warn!(node, "{message}"));
    }

    pub fn tell(&self, node: Option<&str>, message: &str) {
        self.print(|| tracing::info!(node, "{message}"));
    }

    fn print(&self, print: impl Fn()) {
        self.progress.as_ref().map_or_else(&print, |(progress, _)| progress.suspend(&print));
    }

    /// Returns how many frames were drawn.
    pub fn summarise(self) -> Result<u64, Error> {
        drop(self.progress);
        let count = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let nodes = count(self.site.nodes.len() as u64, if self.is_simulated { "simulated node" } else { "node" });
        let mut summary = format!("{} on {nodes}", count(self.frames, "frame"));
        if !self.is_simulated {
            summary += &format!(", the first after {:.2} s", self.released_ms[0] / 1e3);
        }
        if self.frames > 1 {
            let mean_ms = (self.released_ms[1] - self.released_ms[0]) / (self.frames - 1) as f64;
            let (rate, slowest_ms, sent) = (1e3 / mean_ms, self.slowest_ms, self.bytes_sent / self.frames / 1000);
            summary += &format!(
                ": {rate:.1} frames/s ({mean_ms:.1} ms, at worst {slowest_ms:.1}); {sent} kB of pixels sent per frame"
            );
        }
        if self.frames > 0 {
            tracing::info!("{summary}");
        }
        self.outputs.close()?;
        Ok(self.frames)
    }
}

/// To the microsecond.
fn round(ms: f64) -> f64 {
    (ms * 1e3).round() / 1e3
}
