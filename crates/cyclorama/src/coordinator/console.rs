//! The status of a show, as consoles are told it.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use cyclorama_plan::NodeId;

use super::frame_stats::display_stats;
use super::machine::{Coordinator, FrameRecord};
use crate::remote::{Controls, Crashes, Health, Navigation, NodeStatus, Pace, Remotes, Status};
use crate::report::Phase;
use crate::stats::{ScreenStats, TaskStats};
use crate::tint::tint;

const STATUS_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Console {
    pub remotes: Remotes,
    /// What the application last said of itself.
    pub application: serde_json::Value,
    controls: Option<(Controls, Navigation)>,
    /// The sums of the frames since the last status.
    sums: Pace,
    summed_frames: u32,
    /// The pace that the last status gave.
    pace: Pace,
    /// By the names of the nodes, since a reload may change their order.
    crashes: HashMap<String, Crashes>,
    next_status: Instant,
}

impl Console {
    pub fn new(remotes: Remotes) -> Self {
        Self {
            remotes,
            application: serde_json::Value::Null,
            controls: None,
            sums: Pace::default(),
            summed_frames: 0,
            pace: Pace::default(),
            crashes: HashMap::new(),
            next_status: Instant::now(),
        }
    }

    pub fn set_controls(&mut self, controls: Controls, navigation: Navigation) {
        self.controls = Some((controls, navigation));
        self.next_status = Instant::now();
    }

    /// The words of `fault` follow the node's name.
    pub fn note_crash(&mut self, node: &str, fault: impl Display) {
        let cause = format!("it {}", cyclorama_files::without_error_numbers(fault));
        self.crashes.insert(node.to_owned(), Crashes::add(self.crashes.get(node), cause));
        self.next_status = Instant::now();
    }

    pub fn count(&mut self, record: &FrameRecord, tasks: Vec<TaskStats>) {
        // The first frame's time is that of starting.
        let frame_ms = if record.frame == 0 { 0.0 } else { record.frame_ms };
        self.summed_frames += 1;
        self.sums.frames = record.frame + 1;
        self.sums.tasks = tasks;
        self.sums.frame_ms += frame_ms;
        self.sums.slowest_ms = self.sums.slowest_ms.max(frame_ms);
        if let Some(screen) = record.screen {
            let so_far = self.sums.screen.unwrap_or_default();
            self.sums.screen = Some(ScreenStats {
                refresh_ms: screen.refresh_ms,
                skew_ms: screen.skew_ms.max(so_far.skew_ms),
                latency_ms: screen.latency_ms.max(so_far.latency_ms),
                missed_refreshes: screen.missed_refreshes + so_far.missed_refreshes,
            });
        }
        self.sums.loads.resize(record.nodes.len(), Default::default());
        for id in NodeId::all(record.nodes.len()) {
            let Some(node) = &record.nodes[id] else { continue };
            let load = &mut self.sums.loads[id];
            load.draw_ms += node.report.total_ms(Phase::Draw);
            load.triangles = node.report.triangles;
            load.resident_bytes = node.report.resident_bytes;
            load.range = record.plan.range_of(id).map(|range| [range.0, range.1]);
        }
        if self.pace.frames == 0 {
            self.next_status = Instant::now();
        }
    }

    pub fn post_status_if_due(&mut self, coordinator: &Coordinator) {
        let is_due = coordinator.is_running() && Instant::now() >= self.next_status && self.remotes.is_watched();
        let Some((controls, navigation)) = self.controls.as_ref().filter(|_| is_due) else { return };
        if self.summed_frames > 0 {
            let count = f64::from(std::mem::take(&mut self.summed_frames));
            self.pace = std::mem::take(&mut self.sums);
            self.pace.frame_ms /= count;
            for load in &mut self.pace.loads {
                load.draw_ms /= count;
            }
        }
        let show = coordinator.show();
        let nodes = coordinator.nodes().enumerate().map(|(index, status)| NodeStatus {
            name: show.site.nodes[index].name.clone(),
            host: show.site.nodes[index].host.clone(),
            displays: show.displays_of(NodeId(index)).map(|display| show.site.displays[display].name.clone()).collect(),
            health: match status.active_pid {
                Some(_) => Health::Drawing,
                None if status.is_stopped => Health::Stopped,
                None if status.is_joining => Health::Joining,
                None => Health::Away,
            },
            trouble: status.trouble.map(ToString::to_string).unwrap_or_default(),
            gpu: status.gpu.map(|gpu| gpu.name.clone()),
            color: tint(index),
            crashes: self.crashes.get(&show.site.nodes[index].name).cloned(),
        });
        self.remotes.post_status(&Status {
            displays: display_stats(&show.site),
            nodes: nodes.collect(),
            pace: self.pace.clone(),
            controls: *controls,
            navigation: navigation.clone(),
            application: self.application.clone(),
        });
        self.next_status = Instant::now() + STATUS_EVERY;
    }
}
