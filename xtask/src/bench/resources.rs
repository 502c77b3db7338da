//! Start-up, pauses after a failure, memory, and models of great size.

use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::lab::{Frames, Lab, median, nodes, number, ratio, table};

const SHOW: &str = "model.ply --site 2x1";

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let begun = Instant::now();
    work().map(|()| begun.elapsed().as_secs_f64())
}

/// A field of a living process's status.
pub fn megabytes(pid: u64, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(status.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()? * 1024e-6)
}

/// A show in the background.
struct Running<'a> {
    lab: &'a Lab,
    child: Child,
    stats: String,
}

impl<'a> Running<'a> {
    fn start(lab: &'a Lab, arguments: &str) -> Result<Self> {
        let (arguments, stats) = lab.show(arguments);
        Ok(Self { lab, child: lab.command(&arguments).spawn()?, stats })
    }

    /// Waits for that many frames.
    fn after(&mut self, count: usize) -> Result<Frames> {
        let lines = || {
            fs::read(self.lab.folder.join(&self.stats))
                .unwrap_or_default()
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count()
        };
        while lines() < count {
            ensure!(self.child.try_wait()?.is_none(), "the show ended early");
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(self.lab.frames(&self.stats))
    }

    /// Of the node that has the most.
    fn megabytes_after(&mut self, count: usize, field: &str) -> Result<f64> {
        let frames = self.after(count)?;
        let sizes = nodes(&frames.0[0]).iter().filter_map(|node| megabytes(node["pid"].as_u64()?, field));
        sizes.reduce(f64::max).context("the nodes are gone")
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        fs::remove_file(self.lab.folder.join(&self.stats)).ok();
    }
}

/// Points the cache of a command at an empty folder.
fn cold(lab: &Lab, arguments: &str) -> Command {
    fs::remove_dir_all(lab.folder.join("cold")).ok();
    let mut command = lab.command(arguments);
    command.env("XDG_CACHE_HOME", lab.folder.join("cold"));
    command
}

pub fn start(lab: &Lab) -> Result<()> {
    let first = format!("render {SHOW} --path overview");
    lab.run(&first)?;
    let [cold, cached] = lab.in_turns([true, false], |&is_cold| {
        let mut command = if is_cold { cold(lab, &first) } else { lab.command(&first) };
        seconds(|| command.output().map(drop).map_err(Into::into))
    })?;
    table("From the command to its end after one frame, on two nodes", "Model and shaders | s");
    println!("| Cold | {:.2} |\n| Cached | {:.2} |", median(&cold), median(&cached));
    Ok(())
}

pub fn failure(lab: &Lab) -> Result<()> {
    let pauses = lab.in_turns(["-KILL", "-STOP"], |signal| {
        let mut running =
            Running::start(lab, &format!("{SHOW} --local 3 --path corner --balance feedback --frames 100000"))?;
        let before = running.after(15)?.0;
        crate::run(Command::new("sh").args(["-c", &format!("kill {signal} {}", nodes(&before[0])[2]["pid"])]))?;
        let after = running.after(before.len() + 30)?.0;
        ensure!(after.iter().any(|frame| nodes(frame).len() == 2), "the helper was not dropped");
        Ok(after[before.len()..].iter().map(|frame| number(&frame["frame_ms"]) / 1e3).fold(0.0, f64::max))
    })?;
    table("The longest frame after a helper is lost", "Helper | s");
    println!("| Killed | {:.2} |\n| Stopped | {:.2} |", median(&pauses[0]), median(&pauses[1]));
    Ok(())
}

pub fn memory(lab: &Lab) -> Result<()> {
    table("Resident memory of the largest node along `tour`", "Show | MB");
    let mut exact = Running::start(lab, &format!("{SHOW} --path tour --exact --frames 100000"))?;
    println!("| `--exact`, the peak of one loop | {:.0} |", exact.megabytes_after(111, "VmHWM:")?);
    drop(exact);
    let mut long = Running::start(lab, &format!("{SHOW} --path tour --scale 0.25 --balance feedback --frames 100000"))?;
    for frames in [500, 3000, 5500] {
        println!(
            "| Default detail at a quarter of the size, after {frames} frames | {:.1} |",
            long.megabytes_after(frames, "VmRSS:")?
        );
    }
    Ok(())
}

/// Prepares a rock of each size into an empty cache. The last stays there.
fn prepare_rocks(lab: &Lab, sizes: [u64; 2]) -> Result<()> {
    table("Preparing generated models, once each", "Triangles | s | Peak, MB | In the cache, bytes for each");
    for triangles in sizes {
        let mut command = cold(lab, &format!("prepare {}", lab.rock(triangles, "")?));
        let mut peak = 0.0;
        let took = seconds(|| {
            let mut child = command.spawn()?;
            while child.try_wait()?.is_none() {
                peak = megabytes(child.id().into(), "VmHWM:").unwrap_or(peak);
                std::thread::sleep(Duration::from_millis(50));
            }
            ensure!(child.wait()?.success(), "preparing failed");
            Ok(())
        })?;
        let entries = lab.folder.join("cold/cyclorama/models").read_dir()?;
        let bytes = entries.map(|entry| Ok(entry?.metadata()?.len())).sum::<Result<u64>>()?;
        println!("| {triangles} | {took:.1} | {peak:.0} | {:.1} |", bytes as f64 / triangles as f64);
    }
    Ok(())
}

/// It needs 8 GB of disk.
pub fn preparing(lab: &Lab) -> Result<()> {
    prepare_rocks(lab, [20_000_000, 200_000_000])
}

pub fn large(lab: &Lab) -> Result<()> {
    prepare_rocks(lab, [5_600_000, 56_000_000])?;
    // The result is kept, since it took so long.
    fs::create_dir_all(lab.folder.join("cache/cyclorama/models"))?;
    for entry in lab.folder.join("cold/cyclorama/models").read_dir()?.flatten() {
        fs::rename(entry.path(), lab.folder.join("cache/cyclorama/models").join(entry.file_name()))?;
    }

    // From there the rock covers as many pixels as the Stanford dragon does at `overview`.
    fs::write(lab.folder.join("farther"), "0 0 0  1 0 0 -2.41 0 0 0")?;
    let rock = lab.rock(56_000_000, "")?;
    let [model, large] =
        lab.compare("--site single --frames 58", ["model.ply --path overview", &format!("{rock} --path farther")])?;
    println!("\nA frame of 56 million takes {:.1} ms: {} times the model's", median(&large), ratio(&large, &model));
    for (options, frames) in [("--path tour", 111), ("--path keys --exact", 3)] {
        let mut running = Running::start(lab, &format!("{rock} --site 2x1 {options} --frames 100000"))?;
        println!("With `{options}`, the largest node peaks at {:.0} MB", running.megabytes_after(frames, "VmHWM:")?);
    }
    Ok(())
}
