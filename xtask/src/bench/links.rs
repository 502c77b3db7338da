//! How fast encrypted pieces move between two hosts, which are network namespaces. This section needs root.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::{Tail, Testbed, signal, wall};
use serde_json::Value;

use super::lab::{Lab, median, nodes, number, phase_ms, table};
use super::watched_show::testbed;

const WARMING_FRAMES: usize = 10;
const FRAMES: usize = 40;
/// A shaded model that is cheap to draw, on one large display with a helper.
const SHOW: &str = "near.ply --path near --site large.toml --balance estimate";
/// The threads on which a node moves pieces.
const THREADS: [&str; 2] = ["send pieces", "receive pieces"];

/// What one show measured.
struct Run {
    /// The rate of pieces while they travel.
    gbit_per_s: f64,
    megabytes_per_frame: f64,
    /// The processor time of [`THREADS`] on the display's node and on its helper.
    seconds_per_gb: [f64; 2],
}

pub fn links(lab: &Lab) -> Result<()> {
    let (bed, desk) = testbed(lab, 2, "")?;
    bed.run(0, "generate near.ply --triangles 100");
    fs::write(desk.join("near"), "0 0 0  1 0 0 -1.3 0 0 0")?;
    // Without drawing ahead, the drawing of the next frame does not compete with the pieces for this machine's cores.
    fs::write(desk.join("large.toml"), format!("latency = 'lowest'\n{}", wall([1, 1], [1920, 1440], &[1, 2])))?;

    table(
        "Encrypted pieces between two hosts. A program without threads of its own for pieces gives no processor times",
        "Link | Pieces, Gbit/s | A frame's pieces, MB | Receiver, s per GB | Sender, s per GB | `doctor`, Gbit/s",
    );
    for rate in [None, Some("10gbit"), Some("1gbit")] {
        if let Some(rate) = rate {
            (1..=2).for_each(|host| bed.network.shape(host, rate));
        }
        let runs = (0..lab.rounds).map(|_| run_show(&bed, &desk)).collect::<Result<Vec<_>>>()?;
        let doctor = (0..lab.rounds).map(|_| doctor_gbit(&bed)).collect::<Result<Vec<_>>>()?;
        let of = |figure: &dyn Fn(&Run) -> f64| median(&runs.iter().map(figure).collect::<Vec<_>>());
        let [receiver, sender] = [0, 1].map(|node| match of(&|run| run.seconds_per_gb[node]) {
            0.0 => String::new(),
            seconds => format!("{seconds:.2}"),
        });
        println!(
            "| {} | {:.2} | {:.1} | {receiver} | {sender} | {:.2} |",
            rate.unwrap_or("Not shaped"),
            of(&|run| run.gbit_per_s),
            of(&|run| run.megabytes_per_frame),
            median(&doctor),
        );
    }
    Ok(())
}

fn run_show(bed: &Testbed, desk: &Path) -> Result<Run> {
    fs::remove_file(desk.join("stats")).ok();
    let mut show = bed.spawn(0, &format!("render {SHOW} --frames 1000000 --stats stats"), "show.log");
    let mut stats = Tail::new(desk.join("stats"));
    let mut next_frames = |count: usize| -> Result<Vec<Value>> {
        let mut lines = Vec::new();
        bed.until(|| {
            lines.extend(stats.lines());
            lines.len() >= count
        });
        lines.iter().map(|line| Ok(serde_json::from_str(line)?)).collect()
    };

    let warming = next_frames(WARMING_FRAMES)?;
    let pids: Vec<u32> = nodes(&warming[0]).iter().map(|node| number(&node["pid"]) as u32).collect();
    ensure!(pids.len() == 2, "the show lacks a node\n{}", bed.logs());
    let processor_times = || [pids[0], pids[1]].map(processor_time);
    let before = processor_times();
    let frames = next_frames(FRAMES)?;
    let after = processor_times();
    signal("INT", &[show.0.id()]);
    show.0.wait()?;

    let bytes: f64 = frames.iter().map(|frame| number(&frame["bytes_sent"])).sum();
    let transfer_ms: f64 = frames.iter().map(|frame| phase_ms(frame, "transfer")).sum();
    ensure!(bytes > 0.0, "no piece was sent");
    Ok(Run {
        gbit_per_s: 8.0 * bytes / transfer_ms / 1e6,
        megabytes_per_frame: bytes / frames.len() as f64 / 1e6,
        seconds_per_gb: [0, 1].map(|node| after[node].saturating_sub(before[node]).as_secs_f64() / bytes * 1e9),
    })
}

/// How long a node's [`THREADS`] have run.
fn processor_time(pid: u32) -> Duration {
    let of_thread = |folder: &Path| {
        let name = fs::read_to_string(folder.join("comm")).ok()?;
        let times = fs::read_to_string(folder.join("schedstat")).ok()?;
        let nanoseconds = times.split(' ').next()?.parse().ok()?;
        THREADS.contains(&name.trim_end()).then(|| Duration::from_nanos(nanoseconds))
    };
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| of_thread(&thread.path())).sum()
}

/// The rate that `doctor` finds from the first host to the second, while nothing is drawn.
fn doctor_gbit(bed: &Testbed) -> Result<f64> {
    let report = bed.run(0, "doctor");
    let line = report.lines().find(|line| line.contains(" to ") && line.contains("h2"));
    let figure = line.and_then(|line| line.strip_suffix(" Gbit/s")?.rsplit(' ').next()?.parse().ok());
    figure.with_context(|| format!("doctor gave no bandwidth:\n{report}"))
}
