//! How well a wall's displays keep in step. The figures come from the mock GPU's log, and not from the show's stats.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::gpu::{MockGpu, Monitors, Present, Settings, now_s};
use cyclorama_testbed::{Process, XServer, signal};

use super::lab::{Lab, median, table};
use crate::{output, packages};

const HZ: f64 = 60.0;
const DISPLAYS: usize = 6;
const USUAL_LENGTH: Duration = Duration::from_secs(40);
/// How long the show runs before each measurement, and how long a window is covered.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_START: Duration = Duration::from_secs(60);

/// The figures of a stretch of one show. Times are in refreshes.
#[derive(Clone, Copy)]
struct Pacing {
    /// The 95th percentile of the time from when the first display shows a frame until the last does.
    skew: f64,
    /// The median of the time from a frame's first call to present until the last display shows it.
    latency: f64,
    /// The frame rate of the slowest display.
    frames_per_s: f64,
}

impl Pacing {
    fn worst(self, other: Self) -> Self {
        Self {
            skew: self.skew.max(other.skew),
            latency: self.latency.max(other.latency),
            frames_per_s: self.frames_per_s.min(other.frames_per_s),
        }
    }
}

pub fn displays(lab: &Lab) -> Result<()> {
    packages::provide(&packages::FOR_WINDOWS)?;
    let length = lab.length.unwrap_or(USUAL_LENGTH);
    table(
        &format!("A 3x2 wall on three nodes, with emulated monitors of {HZ} Hz, for {length:?}: the worst round"),
        "Monitors | When | Skew in refreshes, 95th percentile | Refreshes from presenting to the screen | Frames/s",
    );
    for (name, monitors) in [("Free-running", Monitors::free_running(HZ)), ("Genlocked", Monitors::genlocked(HZ))] {
        let rounds = (0..lab.rounds).map(|_| measure(lab, monitors, length)).collect::<Result<Vec<_>>>()?;
        for (stretch, when) in ["From the start", "After a window was covered"].into_iter().enumerate() {
            let worst = rounds.iter().map(|round| round[stretch]).reduce(Pacing::worst).context("no round was run")?;
            println!("| {name} | {when} | {:.2} | {:.2} | {:.1} |", worst.skew, worst.latency, worst.frames_per_s);
        }
    }
    Ok(())
}

/// Runs one show, and returns its pacing before and after one of its windows is covered.
fn measure(lab: &Lab, monitors: Monitors, length: Duration) -> Result<[Pacing; 2]> {
    let desktop = Desktop(XServer::start([2560, 1440])?);
    let gpu = MockGpu::new(Settings { drops_draws: true, monitors: Some(monitors), ..Settings::default() });
    let log = lab.folder.join("displays.log");
    let mut command = lab.command(&format!("view {} --site 3x2 --local 3 --path tour", lab.rock(1_000, "")?));
    command.env("DISPLAY", &desktop.0.display).env_remove("WAYLAND_DISPLAY").stderr(File::create(&log)?);
    let mut show = Process(gpu.apply(&mut command).spawn()?);

    let begun = Instant::now();
    while presents_by_monitor(&gpu).len() < DISPLAYS {
        let is_starting = show.0.try_wait()?.is_none() && begun.elapsed() < LONGEST_START;
        ensure!(is_starting, "not all windows have presented:\n{}", fs::read_to_string(&log)?);
        std::thread::sleep(Duration::from_millis(100));
    }
    let before = let_run(length);
    desktop.cover("d0", "d1", PAUSE)?;
    let after = let_run(length);
    ensure!(show.0.try_wait()?.is_none(), "the show has ended:\n{}", fs::read_to_string(&log)?);
    signal("INT", &[show.0.id()]);
    show.0.wait()?;

    let presents = presents_by_monitor(&gpu);
    ensure!(presents.len() == DISPLAYS, "a window was opened anew:\n{}", fs::read_to_string(&log)?);
    Ok([pacing(&presents, before)?, pacing(&presents, after)?])
}

/// Lets the show settle and then run, and returns when it ran. The last frame's presents are waited for.
fn let_run(length: Duration) -> Range<f64> {
    let start_s = now_s() + PAUSE.as_secs_f64();
    std::thread::sleep(PAUSE + length + Duration::from_millis(100));
    start_s..start_s + length.as_secs_f64()
}

/// Returns each monitor's presents, in the order of their calls.
fn presents_by_monitor(gpu: &MockGpu) -> Vec<Vec<Present>> {
    // The presents are read first, so that each one's swap chain is known.
    let presents = gpu.presents();
    let monitors: BTreeMap<_, _> = gpu.swapchains().iter().map(|swapchain| (swapchain.id, swapchain.monitor)).collect();
    let mut by_monitor: BTreeMap<u32, Vec<Present>> = BTreeMap::new();
    for present in presents {
        by_monitor.entry(monitors[&present.swapchain]).or_default().push(present);
    }
    by_monitor.into_values().collect()
}

/// A driver knows nothing of frames. A frame is therefore a present of the busiest monitor, together with the present of
/// each other monitor that was called nearest to it in time.
fn pacing(monitors: &[Vec<Present>], stretch_s: Range<f64>) -> Result<Pacing> {
    let is_within = |present: &&Present| stretch_s.contains(&present.called_s);
    let count = |presents: &&Vec<Present>| presents.iter().filter(is_within).count();
    let busiest = monitors.iter().max_by_key(count).context("no window has presented")?;
    let fewest_frames = monitors.iter().map(|presents| count(&presents)).min().unwrap_or(0);
    ensure!(fewest_frames > 0, "a window has stopped presenting");

    let mut skews = Vec::new();
    let mut latencies = Vec::new();
    for leader in busiest.iter().filter(is_within) {
        let frame: Vec<Present> = monitors.iter().map(|presents| nearest(presents, leader.called_s)).collect();
        let first_call_s = frame.iter().map(|present| present.called_s).fold(f64::INFINITY, f64::min);
        let first_shown_s = frame.iter().map(|present| present.shown_s).fold(f64::INFINITY, f64::min);
        let last_shown_s = frame.iter().map(|present| present.shown_s).fold(0.0, f64::max);
        skews.push((last_shown_s - first_shown_s) * HZ);
        latencies.push((last_shown_s - first_call_s) * HZ);
    }
    skews.sort_by(f64::total_cmp);
    Ok(Pacing {
        skew: skews[(skews.len() * 95).div_ceil(100) - 1],
        latency: median(&latencies),
        frames_per_s: fewest_frames as f64 / (stretch_s.end - stretch_s.start),
    })
}

/// `presents` are in the order of their calls, and there is at least one.
fn nearest(presents: &[Present], called_s: f64) -> Present {
    let later = presents.partition_point(|present| present.called_s < called_s);
    let before = presents[later.saturating_sub(1)];
    let after = presents[later.min(presents.len() - 1)];
    if called_s - before.called_s < after.called_s - called_s { before } else { after }
}

/// An X server with room for the whole wall, and no window manager.
struct Desktop(XServer);

impl Desktop {
    /// Lays one display's window over another's for a while.
    fn cover(&self, lower: &str, upper: &str, time: Duration) -> Result<()> {
        let home = self.position(upper)?;
        self.act_on(upper, &format!("windowraise windowmove {}", self.position(lower)?))?;
        std::thread::sleep(time);
        self.act_on(upper, &format!("windowmove {home}"))?;
        Ok(())
    }

    /// Returns the window's x and y, with a space between them.
    fn position(&self, display: &str) -> Result<String> {
        let geometry = self.act_on(display, "getwindowgeometry --shell")?;
        let value = |key| geometry.lines().find_map(|line| line.strip_prefix(key)).context("a window has no place");
        Ok(format!("{} {}", value("X=")?, value("Y=")?))
    }

    fn act_on(&self, display: &str, actions: &str) -> Result<String> {
        let mut command = Command::new("xdotool");
        command.env("DISPLAY", &self.0.display).args(["search", "--name", &format!("Cyclorama: {display}")]);
        output(command.args(actions.split(' ')))
    }
}
