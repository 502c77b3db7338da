//! Dividing by data and by time: speed, memory, acquisition and compositing.

use std::fs;

use anyhow::{Context, Result};
use cyclorama_testbed::dvi::{Acquisition, Costs, loss};
use serde_json::Value;

use super::inputs::Wall;
use super::lab::{Frames, Lab, median, nodes, number, ratio, table};
use crate::cargo;

fn most(frame: &Value, field: &str) -> f64 {
    nodes(frame).iter().map(|node| number(&node[field])).fold(0.0, f64::max)
}

/// The most that any node ever holds, as a part of what one node holds alone.
fn held(lab: &Lab, show: &str) -> Result<String> {
    let peak = |frames: Frames| frames.0.iter().map(|frame| most(frame, "resident_bytes")).fold(0.0, f64::max);
    let [one, four] = [1, 4].map(|count| lab.render(&format!("{show} --split data --local {count}")).map(peak));
    let (one, four) = (one?, four?);
    Ok(format!("Of the {:.1} MB that one node holds, the fullest of four holds {:.0}%", one / 1e6, 100.0 * four / one))
}

pub fn mesh(lab: &Lab) -> Result<()> {
    let ways = ["--local 1", "--local 2 --split data", "--local 2 --split time", "--local 2"];
    let times = lab.compare("model.ply --site single --path overview --frames 32 --exact", ways)?;
    table("One screen, `overview`, `--exact`", "Nodes | ms | Times as fast as one");
    for (name, ms) in ["1", "2, by data", "2, by time", "2, by screen"].iter().zip(&times) {
        println!("| {name} | {:.1} | {} |", median(ms), ratio(&times[0], ms));
    }
    println!("\n{}", held(lab, "model.ply --site single --path tour --frames 60 --scale 0.25 --exact")?);
    Ok(())
}

pub fn volume(lab: &Lab) -> Result<()> {
    let show = format!("{} --site single --path overview", lab.volume()?);
    // Only the ranges need frames to settle.
    let times = lab
        .in_turns([("--local 1 --frames 3", 1), ("--local 8 --split data --frames 20", 8)], |(way, warming)| {
            Ok(lab.render(&format!("{show} --scale 0.5 --simulate 10 {way}"))?.frame_ms(*warming))
        })?;
    table(
        "The volume on one screen of 640x360, `overview`, simulated at 10 Gbit/s",
        "Nodes | ms | Times as fast as one",
    );
    for (name, ms) in ["1", "8, by data"].iter().zip(&times) {
        println!("| {name} | {:.1} | {} |", median(ms), ratio(&times[0], ms));
    }
    println!("\n{}", held(lab, &format!("{show} --frames 20 --scale 0.15"))?);
    Ok(())
}

pub fn acquisition(lab: &Lab) -> Result<()> {
    table(
        "Two nodes by data on one screen of 1920x1080, `overview`",
        "Readback | Frame, ms | Stall, ms | Latency, ms | Times as fast as blocking",
    );
    let show = "model.ply --site single --scale 1.5 --path overview --frames 48 --local 2 --split data";
    let mut runs = [const { [const { Vec::new() }; 3] }; 2];
    for _ in 0..lab.rounds {
        for (way, [frame, stall, latency]) in ["--blocking-readback", ""].iter().zip(&mut runs) {
            let frames = lab.render(&format!("{show} {way}"))?;
            frame.push(frames.frame_ms(8));
            stall.push(frames.mean(8, |frame| most(frame, "stall_ms")));
            latency.push(frames.mean(8, |frame| most(frame, "latency_ms")));
        }
    }
    for (name, run) in ["Blocking", "Overlapped"].iter().zip(&runs) {
        let [frame, stall, latency] = run.each_ref().map(|ms| median(ms));
        println!("| {name} | {frame:.1} | {stall:.1} | {latency:.1} | {} |", ratio(&runs[0][0], &run[0]));
    }
    print_dvi_model();
    Ok(())
}

/// Prints the model's results for the paper's inputs.
fn print_dvi_model() {
    table("The paper's model of DVI", "Way | Stall, ms | Acquisition, ms | Latency, ms | Least loss at 60 Hz");
    let costs = Costs::PAPER;
    let ways = [
        ("Depth, single buffered", costs.depth_blocking()),
        ("Depth, with colour set aside", costs.depth_overlapped()),
        ("Alpha by blending", costs.alpha_overlapped()),
    ];
    for (name, way) in ways {
        let Acquisition { least_stall, overlapped, latency } = way;
        let lost_percent = 100.0 * loss(least_stall, 60.0);
        println!(
            "| {name} | {least_stall:.1} to {:.1} | {overlapped:.1} | {latency:.1} | {lost_percent:.0}% |",
            way.stall(0.0)
        );
    }
}

/// From when the first node has its picture, drawn or also in memory, until the owner has the result.
fn compositing_ms(frame: &Value, counts_the_gpu: bool) -> f64 {
    let ends = |node: &Value, phase: &str| -> Vec<f64> {
        let spans = node["spans"].as_array().into_iter().flatten().filter(|span| span[0] == phase);
        spans.map(|span| number(&span[1]) + number(&span[2])).collect()
    };
    let start = |node| ends(node, "draw")[0] + if counts_the_gpu { 0.0 } else { number(&node["stall_ms"]) };
    // The owner's last span is the GPU's making of the display.
    let composed = ends(&nodes(frame)[0], "compose");
    composed[composed.len() - if counts_the_gpu { 1 } else { 2 }]
        - nodes(frame).iter().map(start).fold(f64::MAX, f64::min)
}

pub fn compositing(lab: &Lab) -> Result<()> {
    lab.site("full-hd", Wall { lowest_latency: true, ..Wall::new([1, 1], [1920, 1080]) })?;
    let [site, stats] = ["full-hd", "compositing.jsonl"].map(|name| lab.folder.join(name));
    table(
        "Two processes on one host, 1920x1080, every pixel covered by both",
        "Operator | From memory to memory, ms | From GPU to GPU, ms",
    );
    for (name, option) in [("Nearest", None), ("Over", Some("--blend"))] {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..lab.rounds {
            let mut command = cargo("test");
            command.args("--quiet --bench compositing -- render --split data --local 2 --frames 40".split(' '));
            command.args(option).arg("--site").arg(&site).arg("--stats").arg(&stats);
            crate::run(command.env("LP_NUM_THREADS", "0").env("CYCLORAMA_LOG", "error"))?;
            let frames = lab.frames("compositing.jsonl");
            for (counts_the_gpu, times) in [false, true].into_iter().zip(&mut rounds) {
                times.push(frames.mean(8, |frame| compositing_ms(frame, counts_the_gpu)));
            }
        }
        println!("| {name} | {:.1} | {:.1} |", median(&rounds[0]), median(&rounds[1]));
    }
    Ok(())
}

impl Lab {
    /// The volume that the user gave, or else nested shells of 256 voxels a side.
    fn volume(&self) -> Result<String> {
        let Some(given) = &self.volume else {
            let voxel = |index: u32| {
                let [x, y, z] = [0, 8, 16].map(|shift| f64::from(index >> shift & 255) / 127.5 - 1.0);
                let radius = (x * x + y * y + z * z).sqrt();
                (255.0 * (1.0 - radius) * (20.0 * radius + 3.0 * (5.0 * x).sin()).sin()) as u8
            };
            let name = "shells_256x256x256_uint8.raw";
            fs::write(self.folder.join(name), (0..1 << 24).map(voxel).collect::<Vec<_>>())?;
            return Ok(name.into());
        };
        // Its folder is linked, since a header names its data beside it, and arguments are split at spaces.
        let given = given.canonicalize().with_context(|| format!("cannot find {}", given.display()))?;
        fs::remove_file(self.folder.join("volumes")).ok();
        std::os::unix::fs::symlink(given.parent().context("a volume is a file")?, self.folder.join("volumes"))?;
        Ok(format!("volumes/{}", given.file_name().unwrap_or_default().display()))
    }
}
