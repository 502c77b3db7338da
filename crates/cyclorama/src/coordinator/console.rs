//! A show that the console started: doing what it asks, and telling it how the frames go.

use std::time::{Duration, Instant};

use super::director::{Director, Take};
use super::live::Live;
use super::roster::{Roster, Standing};
use crate::node::tint;
use crate::remote::{ConsoleConnection, Health, NodeStatus, Pace, Request, Status};
use crate::stats::{DisplayStats, TaskStats};

const STATUS_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Console {
    pub line: ConsoleConnection,
    /// Sums, over this many frames since the last status.
    sums: Pace,
    summed: u32,
    /// As last told.
    pace: Pace,
    told: Instant,
}

impl Console {
    pub fn new(line: ConsoleConnection) -> Self {
        Self { line, sums: Pace::default(), summed: 0, pace: Pace::default(), told: Instant::now() }
    }

    pub fn count(&mut self, take: &Take, frame_ms: f64, tasks: Vec<TaskStats>) {
        let sums = &mut self.sums;
        // The first frame's time is that of starting.
        let frame_ms = if take.frame == 0 { 0.0 } else { frame_ms };
        (sums.frames, sums.tasks, self.summed) = (take.frame + 1, tasks, self.summed + 1);
        (sums.frame_ms, sums.slowest_ms) = (sums.frame_ms + frame_ms, sums.slowest_ms.max(frame_ms));
        sums.loads.resize(take.reports.len(), Default::default());
        for (node, (load, report)) in sums.loads.iter_mut().zip(&take.reports).enumerate() {
            let Some(report) = report else { continue };
            load.draw_ms += report.total_ms(|phase| phase == cyclorama_plan::Phase::Draw);
            (load.triangles, load.resident_bytes) = (report.triangles, report.resident_bytes);
            load.range = take.plan.ranges.as_ref().and_then(|ranges| ranges.of(node));
        }
    }

    fn tell(&mut self, director: &Director, roster: &Roster) {
        if self.summed > 0 {
            let count = f64::from(std::mem::take(&mut self.summed));
            self.pace = std::mem::take(&mut self.sums);
            self.pace.frame_ms /= count;
            self.pace.loads.iter_mut().for_each(|load| load.draw_ms /= count);
        }
        let site = &roster.show.site;
        let node = |(index, node): (usize, &cyclorama_site::Node)| NodeStatus {
            name: node.name.clone(),
            host: node.host.clone(),
            displays: site.displays.iter().filter(|of| of.node == index).map(|of| of.name.clone()).collect(),
            health: match roster.standings[index] {
                Standing::Playing(_) => Health::Drawing,
                Standing::Away => Health::Away,
                Standing::Stopped => Health::Stopped,
                Standing::Opening(_) | Standing::Opened | Standing::Rehearsing(_) | Standing::Waiting => {
                    Health::Joining
                }
            },
            trouble: roster.trouble(index).to_owned(),
            gpu: roster.gpu(index).map(|gpu| gpu.name.clone()),
            color: tint(index),
        };
        let displays = site.displays.iter().zip(site.layout());
        self.line.post_status(Status {
            displays: displays.map(|(of, rect)| DisplayStats { name: of.name.clone(), rect }).collect(),
            nodes: site.nodes.iter().enumerate().map(node).collect(),
            pace: self.pace.clone(),
            controls: director.controls(),
            navigation: director.camera.navigation(),
        });
        self.told = Instant::now();
    }
}

/// Takes the requests that have come, and sends a status if one is due. It never waits.
pub(super) fn attend(live: &mut Live<'_>) {
    let Some(console) = &mut live.journal.console else { return };
    let (director, mut is_due) = (&mut *live.director, console.told.elapsed() > STATUS_EVERY);
    for request in console.line.take_requests() {
        is_due |= !matches!(request, Request::Look | Request::Move { .. });
        match request {
            Request::Look => director.wants_thumbnails = true,
            Request::Move { turn, pan, zoom } => director.camera.nudge(turn, pan, zoom),
            Request::Reset => director.camera.reset(),
            Request::Navigate(gait) => director.camera.set_navigation_mode(gait),
            Request::Visit(digit) => drop(director.camera.visit(digit)),
            Request::Save(digit @ 0..=9) => director.camera.save(digit),
            Request::Save(_) => {}
            Request::Pattern(pattern) => director.pattern = pattern,
            Request::Tint(tint) => director.tint = tint,
            Request::Balance(balancer) => director.balancer = balancer,
        }
    }
    if is_due || (console.pace.frames == 0 && console.summed > 0) {
        console.tell(director, &live.roster);
    }
}
