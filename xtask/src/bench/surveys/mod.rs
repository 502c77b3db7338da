//! Preparing large surveys, beside PDAL as it writes the same points as COPC.

mod flight;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::lab::{Lab, median, ratio, table};
use super::resources::megabytes;

const POINTS: [u32; 2] = [10_000_000, 100_000_000];

#[derive(Clone, Copy, Debug)]
enum Program {
    Cyclorama,
    Pdal,
}

struct Cost {
    seconds: f64,
    peak_megabytes: f64,
    written_bytes: u64,
}

/// It needs `pdal` on the path, 11 GB of disk, and much memory for PDAL.
pub fn surveys(lab: &Lab) -> Result<()> {
    let version = Command::new("pdal").arg("--version").output();
    version.context("cannot run pdal; install it, as by `micromamba install --channel conda-forge pdal`")?;
    let folder = lab.folder.join("surveys");
    fs::create_dir_all(&folder)?;
    for points in POINTS {
        flight::write(&folder.join(format!("{points}.las")), points)?;
    }

    let [few, many] = POINTS;
    let cases = [(Program::Cyclorama, few), (Program::Pdal, few), (Program::Cyclorama, many), (Program::Pdal, many)];
    let costs = lab.in_turns(cases, |&(program, points)| measure(lab, &folder, program, points));
    fs::remove_dir_all(&folder)?;
    let costs = costs?;

    table("Preparing a made LAS file, and PDAL writing it as COPC", "Program | Points | s | Peak, MB | Bytes for each");
    let seconds = costs.each_ref().map(|runs| Vec::from_iter(runs.iter().map(|run| run.seconds)));
    for (((program, points), runs), seconds) in cases.iter().zip(&costs).zip(&seconds) {
        let peak = runs.iter().map(|run| run.peak_megabytes).fold(0.0, f64::max);
        let bytes = runs[0].written_bytes as f64 / f64::from(*points);
        println!("| {program:?} | {points} | {:.1} | {peak:.0} | {bytes:.1} |", median(seconds));
    }
    let [ours_of_few, _, ours_of_many, pdal_of_many] = &seconds;
    println!("\nPDAL takes {} times as long for {many} points.", ratio(pdal_of_many, ours_of_many));
    println!("Ten times the points take {} times as long.", ratio(ours_of_many, ours_of_few));
    Ok(())
}

fn measure(lab: &Lab, folder: &Path, program: Program, points: u32) -> Result<Cost> {
    let input = folder.join(format!("{points}.las"));
    let cache = folder.join("cache");
    let output = cache.join("cyclorama/models");
    fs::create_dir_all(&output)?;
    let mut command = match program {
        Program::Cyclorama => lab.command("prepare"),
        Program::Pdal => Command::new("pdal"),
    };
    match program {
        Program::Cyclorama => command.arg(input).env("XDG_CACHE_HOME", &cache),
        Program::Pdal => {
            command.arg("translate").arg(input).arg(output.join("out.copc.laz")).arg("--writers.copc.forward=all")
        }
    };

    let begun = Instant::now();
    let mut child = command.stderr(Stdio::inherit()).spawn()?;
    let mut peak_megabytes = 0.0;
    while child.try_wait()?.is_none() {
        peak_megabytes = megabytes(child.id().into(), "VmHWM:").unwrap_or(peak_megabytes);
        std::thread::sleep(Duration::from_millis(20));
    }
    let seconds = begun.elapsed().as_secs_f64();
    let status = child.wait()?;
    ensure!(status.success(), "{program:?} failed on {points} points at {peak_megabytes:.0} MB ({status})");

    let written_bytes = output.read_dir()?.map(|entry| Ok(entry?.metadata()?.len())).sum::<Result<u64>>()?;
    fs::remove_dir_all(cache)?;
    Ok(Cost { seconds, peak_megabytes, written_bytes })
}
