//! A show file that changes its cue again and again in windows: what piles up, and how the frames keep their pace.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::gpu::{MockGpu, Monitors, Settings};
use cyclorama_testbed::{Process, XServer, signal};

use super::lab::{Lab, median, nodes, number, table, usage};

/// The changes of cue after which the processes are looked at.
const CHECKPOINTS: [usize; 3] = [50, 250, 500];
const STATS: &str = "cues.jsonl";
const SHOW: &str = r#"version = 1
loop = true
cue = [
  { seconds = 0.1, title = "Open day" },
  { seconds = 0.1, fade = 0.05, item = [{ file = "slide.tga" }], caption = "A slide" },
  { seconds = 0.1, item = [{ file = "damaged.ply" }] },
  { seconds = 0.1, fade = 0.05, item = [{ file = "ROCK" }], turntable = 2 },
  { seconds = 0.1, item = [{ file = "slide.tga", picture = "panorama" }] },
]
"#;

pub fn cues(lab: &Lab) -> Result<()> {
    fs::write(lab.folder.join("slide.tga"), slide([1920, 1080]))?;
    fs::write(lab.folder.join("damaged.ply"), "ply\nformat ascii 1.0\nelement vertex 9\n")?;
    fs::write(lab.folder.join("day.show.toml"), SHOW.replace("ROCK", &lab.rock(20_000, "")?))?;
    lab.command("prepare day.show.toml").output()?;

    let columns = "Changes | Descriptors: coordinator, nodes | MB: coordinator, nodes | Median frame, ms | 99th percentile, ms | Longest, ms";
    table("Changes of cue on the 2x1 wall, in software", columns);
    play(lab, None)?;
    table("The same on the mock GPU, with monitors of 60 Hz", columns);
    play(
        lab,
        Some(&MockGpu::new(Settings {
            drops_draws: true,
            monitors: Some(Monitors::genlocked(60.0)),
            ..Settings::default()
        })),
    )
}

/// Prints a row for each checkpoint, with the frames since the one before.
fn play(lab: &Lab, gpu: Option<&MockGpu>) -> Result<()> {
    let server = XServer::start([1280, 720])?;
    fs::remove_file(lab.folder.join(STATS)).ok();
    let log = lab.folder.join("cues.log");
    let mut command = lab.command(&format!("view day.show.toml --cue 1 --stats {STATS}"));
    command.env("DISPLAY", &server.display).env("CYCLORAMA_LOG", "cyclorama=info").stderr(File::create(&log)?);
    if let Some(gpu) = gpu {
        gpu.apply(&mut command);
    }
    let mut show = Process(command.spawn()?);

    let mut first_frame = 1;
    for changes in CHECKPOINTS {
        while fs::read_to_string(&log)?.lines().filter(|line| line.starts_with("cue ")).count() <= changes {
            ensure!(show.0.try_wait()?.is_none(), "the show has ended\n{}", fs::read_to_string(&log)?);
            std::thread::sleep(Duration::from_millis(100));
        }
        let frames = lab.frames(STATS).0;
        let node_pids =
            nodes(frames.last().context("no frame was drawn")?).iter().map(|node| number(&node["pid"]) as u32);
        let usages = [show.0.id()].into_iter().chain(node_pids).map(usage).collect::<Result<Vec<_>>>()?;
        let [descriptors, megabytes] =
            [0, 1].map(|index| Vec::from_iter(usages.iter().map(|of| of[index].to_string())).join(", "));

        let mut times = Vec::from_iter(frames[first_frame..].iter().map(|frame| number(&frame["frame_ms"])));
        times.sort_by(f64::total_cmp);
        let [percentile_99, longest] = [times.len() * 99 / 100, times.len() - 1].map(|index| times[index]);
        println!(
            "| {changes} | {descriptors} | {megabytes} | {:.1} | {percentile_99:.1} | {longest:.1} |",
            median(&times)
        );
        first_frame = frames.len();
    }
    signal("INT", &[show.0.id()]);
    show.0.wait()?;
    Ok(())
}

/// An uncompressed TGA file of coloured ramps.
fn slide([width, height]: [u16; 2]) -> Vec<u8> {
    let header =
        [&[0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0][..], &width.to_le_bytes(), &height.to_le_bytes(), &[24, 0]].concat();
    let pixels = (0..height).flat_map(|y| (0..width).flat_map(move |x| [x as u8, y as u8, (x / 8) as u8]));
    header.into_iter().chain(pixels).collect()
}
