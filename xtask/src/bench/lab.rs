//! Running the product in a work folder, and turning its stats into figures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::inputs::{PATHS, Wall};
use crate::target;

pub struct Lab {
    pub folder: PathBuf,
    pub plots: PathBuf,
    pub rounds: usize,
    pub volume: Option<PathBuf>,
    /// How long a section that runs for a fixed time measures, if not for its usual time.
    pub length: Option<Duration>,
    pub program: PathBuf,
    shows: AtomicUsize,
}

/// The lines of a stats file.
pub struct Frames(pub Vec<Value>);

impl Frames {
    /// The mean of `of` over the frames after the first `warming`.
    pub fn mean(&self, warming: usize, of: impl Fn(&Value) -> f64) -> f64 {
        self.0[warming..].iter().map(of).sum::<f64>() / (self.0.len() - warming) as f64
    }

    pub fn frame_ms(&self, warming: usize) -> f64 {
        self.mean(warming, |frame| number(&frame["frame_ms"]))
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

pub fn nodes(frame: &Value) -> &[Value] {
    frame["nodes"].as_array().map_or(&[], Vec::as_slice)
}

/// All nodes' time in one phase of a frame.
pub fn phase_ms(frame: &Value, phase: &str) -> f64 {
    let spans = nodes(frame).iter().filter_map(|node| node["spans"].as_array()).flatten();
    spans.filter(|span| span[0] == phase).fold(0.0, |sum, span| sum + number(&span[2]))
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// Round by round, so that a slow minute of the machine cancels out.
pub fn ratio(above: &[f64], below: &[f64]) -> String {
    let ratios: Vec<f64> = above.iter().zip(below).map(|(above, below)| above / below).collect();
    let (least, most) =
        ratios.iter().fold((f64::MAX, 0.0_f64), |(least, most), &ratio| (least.min(ratio), most.max(ratio)));
    format!("{:.2} ({least:.2} to {most:.2})", median(&ratios))
}

/// A process's open descriptors, and its resident megabytes.
pub fn usage(pid: u32) -> Result<[usize; 2]> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the process has ended")?;
    let kilobytes: usize = resident.trim_end_matches("kB").trim().parse()?;
    Ok([fs::read_dir(format!("/proc/{pid}/fd"))?.count(), kilobytes / 1000])
}

/// Prints a title and the head of a table whose columns are divided by `|`.
pub fn table(title: &str, columns: &str) {
    println!("\n{title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}

impl Lab {
    /// The folder gets `model.*`, the paths, and the sites `single`, `2x1`, `3x2` and `6x4`.
    pub fn open(program: &Path, model: Option<PathBuf>, rounds: usize, plots: Option<PathBuf>) -> Result<Self> {
        let folder = std::path::absolute(target())?.join("bench");
        fs::create_dir_all(&folder)?;
        let lab = Self {
            plots: plots.unwrap_or(folder.clone()),
            folder,
            rounds,
            volume: None,
            length: None,
            program: program.canonicalize()?,
            shows: 0.into(),
        };
        PATHS.iter().try_for_each(|(name, keys)| fs::write(lab.folder.join(name), keys))?;
        lab.site("single", Wall::new([1, 1], [1280, 720]))?;
        lab.site("2x1", Wall::new([2, 1], [640, 720]))?;
        lab.site("3x2", Wall::new([3, 2], [640, 400]))?;
        lab.site("6x4", Wall::new([6, 4], [256, 192]))?;
        let model = match model {
            Some(model) => model.canonicalize().with_context(|| format!("cannot find {}", model.display()))?,
            None => lab.folder.join(lab.rock(871_414, "")?),
        };
        fs::remove_file(lab.folder.join("model.ply")).ok();
        std::os::unix::fs::symlink(model, lab.folder.join("model.ply"))?;
        Ok(lab)
    }

    pub fn site(&self, name: &str, wall: Wall) -> Result<()> {
        Ok(fs::write(self.folder.join(name), wall.site())?)
    }

    /// Generates a model once, and returns its name.
    pub fn rock(&self, triangles: u64, options: &str) -> Result<String> {
        let name = format!("rock-{triangles}{options}.ply");
        if !self.folder.join(&name).exists() {
            self.run(&format!("generate part-{name} --triangles {triangles} {options}"))?;
            fs::rename(self.folder.join(format!("part-{name}")), self.folder.join(&name))?;
        }
        Ok(name)
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        command.env("CYCLORAMA_LOOK", "plain");
        command.env("LP_NUM_THREADS", "0").env("XDG_CACHE_HOME", self.folder.join("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Result<()> {
        let output = self.command(arguments).output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() && !log.contains("node \""),
            "cyclorama {arguments} failed ({}):\n{log}",
            output.status
        );
        Ok(())
    }

    /// A fresh name for a stats file, and a command that renders to it.
    pub fn show(&self, arguments: &str) -> (String, String) {
        let stats = format!("stats-{}-{}.jsonl", std::process::id(), self.shows.fetch_add(1, Ordering::Relaxed));
        (format!("render {arguments} --deadline 600 --stats {stats}"), stats)
    }

    pub fn render(&self, arguments: &str) -> Result<Frames> {
        let (arguments, stats) = self.show(arguments);
        self.run(&arguments)?;
        let frames = self.frames(&stats);
        fs::remove_file(self.folder.join(stats))?;
        Ok(frames)
    }

    /// The whole lines so far.
    pub fn frames(&self, stats: &str) -> Frames {
        let text = fs::read_to_string(self.folder.join(stats)).unwrap_or_default();
        Frames(text.lines().map_while(|line| serde_json::from_str(line).ok()).collect())
    }

    /// Measures each case once per round, and returns each case's results.
    pub fn in_turns<T, R, const N: usize>(
        &self,
        cases: [T; N],
        measure: impl Fn(&T) -> Result<R>,
    ) -> Result<[Vec<R>; N]> {
        let mut results = [const { Vec::new() }; N];
        for _ in 0..self.rounds {
            for (case, results) in cases.iter().zip(&mut results) {
                results.push(measure(case)?);
            }
        }
        Ok(results)
    }

    /// The frame times of one show with each of several further options, from frame 8 on.
    pub fn compare<const N: usize>(&self, show: &str, options: [&str; N]) -> Result<[Vec<f64>; N]> {
        self.in_turns(options, |options| Ok(self.render(&format!("{show} {options}"))?.frame_ms(8)))
    }
}
