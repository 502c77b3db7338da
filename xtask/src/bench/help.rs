//! What help gains on fast GPUs, which a program that sleeps for a modelled time stands in for.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::XServer;
use cyclorama_testbed::gpu::{MockGpu, Monitors, Settings};
use serde_json::Value;

use super::inputs::Wall;
use super::lab::{Frames, Lab, median, number, phase_ms, ratio, table};
use crate::{cargo, output, packages};

const FRAMES: usize = 150;
/// The frames before this one are left out of times, but not of what is sent.
const WARMING: usize = 30;

pub fn help(lab: &Lab) -> Result<()> {
    packages::provide(&packages::FOR_WINDOWS)?;
    lab.site("helped", Wall { has_helpers: true, ..Wall::new([1, 1], [1920, 1080]) })?;
    let bench = Bench { lab, program: build_program()?, desktop: XServer::start([1920, 1080])? };
    table(
        "A 1080p display and an idle helper on one host, on mock GPUs that sleep for a modelled time",
        "A view takes, ms | Monitor | `off`, ms | `auto`, ms | Times as fast | Sent, MB per frame | Frames with estimates",
    );
    for (view_ms, hz) in [(30, None), (5, Some(60.0)), (20, Some(60.0))] {
        let mut off_ms = Vec::new();
        let mut auto_ms = Vec::new();
        let mut all = Frames(Vec::new());
        for _ in 0..lab.rounds {
            off_ms.push(bench.run(view_ms, hz, "off")?.frame_ms(WARMING));
            let frames = bench.run(view_ms, hz, "auto")?;
            auto_ms.push(frames.frame_ms(WARMING));
            all.0.extend(frames.0);
        }
        let monitor = hz.map_or("None".into(), |hz| format!("{hz} Hz"));
        let sent_mb = all.mean(0, |frame| number(&frame["bytes_sent"])) / 1e6;
        let sent = if sent_mb > 0.0 { format!("{sent_mb:.3}") } else { "Nothing".into() };
        let estimated = all.mean(0, |frame| f64::from(phase_ms(frame, "estimate") > 0.0));
        println!(
            "| {view_ms} | {monitor} | {:.1} | {:.1} | {} | {sent} | {:.0}% |",
            median(&off_ms),
            median(&auto_ms),
            ratio(&off_ms, &auto_ms),
            100.0 * estimated
        );
    }
    Ok(())
}

fn build_program() -> Result<PathBuf> {
    let mut build = cargo("test");
    let messages = output(build.args("--quiet --bench modelled_gpu --no-run --message-format json".split(' ')))?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut artifacts = messages.filter(|message| message["target"]["name"] == "modelled_gpu");
    let path = artifacts.find_map(|artifact| artifact["executable"].as_str().map(PathBuf::from));
    path.context("cargo did not say where it built the benchmark")
}

struct Bench<'a> {
    lab: &'a Lab,
    program: PathBuf,
    desktop: XServer,
}

impl Bench<'_> {
    /// Runs one show, in a window if it has a monitor of `hz`.
    fn run(&self, view_ms: u32, hz: Option<f64>, balancer: &str) -> Result<Frames> {
        let monitors = hz.map(Monitors::free_running);
        let gpu = MockGpu::new(Settings { drops_draws: true, monitors, ..Settings::default() });
        let mut command = Command::new(&self.program);
        let options = format!("--site helped --view-ms {view_ms} --balance {balancer} --frames {FRAMES}");
        command.arg(if hz.is_some() { "view" } else { "render" }).args(options.split(' '));
        command.args(["--stats", "help.jsonl"]).current_dir(&self.lab.folder);
        command.env("DISPLAY", &self.desktop.display).env_remove("WAYLAND_DISPLAY");
        command.env("CYCLORAMA_LOG", "error").env("XDG_CACHE_HOME", self.lab.folder.join("cache"));
        crate::run(gpu.apply(&mut command))?;
        let frames = self.lab.frames("help.jsonl");
        ensure!(frames.0.len() == FRAMES, "the show ended after {} of {FRAMES} frames", frames.0.len());
        Ok(frames)
    }
}
