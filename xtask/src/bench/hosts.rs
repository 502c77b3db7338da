//! Clusters of several hosts, made of network namespaces. These sections need root.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::{Process, Testbed, address, wall};
use serde_json::Value;

use super::inputs::PATHS;
use super::lab::{Frames, Lab, median, number, ratio, table};
use super::resources::megabytes;
use super::watched_show::{Fault, HOSTS, WatchedShow, testbed};

const BARRIER_FRAMES: usize = 400;
/// The bare barrier's nodes listen from this port on, which is beyond the daemons' range.
const BARE_FIRST_PORT: usize = 7600;
const SOAK_FAULTS: usize = 200;
const SOAK_SEED: u64 = 2002;

fn render(bed: &Testbed, desk: &Path, options: &str) -> Result<Frames> {
    bed.run(0, &format!("render {options} --stats stats"));
    parse_frames(&fs::read_to_string(desk.join("stats"))?)
}

fn parse_frames(lines: &str) -> Result<Frames> {
    Ok(Frames(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
}

/// The barrier's times in one run, from frame 8 on.
struct BarrierMs {
    median: f64,
    percentile_99: f64,
}

fn barrier_ms(frames: &Frames) -> BarrierMs {
    let mut times: Vec<f64> = frames.0[8..].iter().map(|frame| number(&frame["barrier_ms"])).collect();
    times.sort_by(f64::total_cmp);
    BarrierMs { median: median(&times), percentile_99: times[times.len() * 99 / 100] }
}

/// Builds crates/cluster/benches/bare_barrier.rs, and returns the program's path.
fn build_bare_barrier() -> Result<PathBuf> {
    let mut build = crate::cargo("build");
    build.args(["--bench", "bare_barrier", "--message-format", "json-render-diagnostics"]);
    let messages = crate::output(&mut build)?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let built = messages.find(|message| message["target"]["name"] == "bare_barrier");
    built.and_then(|built| built["executable"].as_str().map(PathBuf::from)).context("Cargo built no bare_barrier")
}

/// Runs the bare barrier with its master where a show has its coordinator, and its nodes where a show has its own.
fn run_bare_barrier(bed: &Testbed, program: &Path) -> Result<Frames> {
    let mut nodes = Vec::new();
    let mut master_arguments = format!("master {BARRIER_FRAMES}");
    for (index, host) in HOSTS.into_iter().enumerate() {
        let address = format!("{}:{}", address(host), BARE_FIRST_PORT + index);
        let mut command = bed.command_with(program, host, &format!("node {address}"));
        let mut node = Process(command.stdout(Stdio::piped()).spawn()?);
        let stdout = node.0.stdout.take().context("the node's output is piped")?;
        ensure!(BufReader::new(stdout).lines().next().is_some(), "the bare node at {address} does not listen");
        nodes.push(node);
        master_arguments += &format!(" {address}");
    }
    parse_frames(&crate::output(&mut bed.command_with(program, 0, &master_arguments))?)
}

pub fn barrier(lab: &Lab) -> Result<()> {
    const LATENCIES: [&str; 2] = ["normal", "lowest"];
    let bare_program = build_bare_barrier()?;
    let (bed, desk) = testbed(lab, 4, "")?;
    bed.run(0, "generate rock.ply --triangles 1000");
    fs::write(desk.join("behind"), "0 0 0  1 0 0 9 0 0 0")?;
    let show = format!("rock.ply --path behind --site wall.toml --frames {BARRIER_FRAMES}");

    let mut bare_runs = Vec::new();
    let mut our_runs = LATENCIES.map(|_| Vec::new());
    for _ in 0..lab.rounds {
        bare_runs.push(run_bare_barrier(&bed, &bare_program)?);
        for (latency, runs) in LATENCIES.iter().zip(&mut our_runs) {
            fs::write(desk.join("wall.toml"), format!("latency = '{latency}'\n{}", wall([4, 2], [16, 16], &HOSTS)))?;
            runs.push(render(&bed, &desk, &show)?);
        }
    }

    table(
        "The barrier on an empty scene: 8 nodes on 4 hosts",
        "Program | Median, ms | 99th percentile, ms | Frame, ms | Median over bare Zenoh's",
    );
    let medians = |runs: &[Frames]| -> Vec<f64> { runs.iter().map(|frames| barrier_ms(frames).median).collect() };
    let print_row = |name: &str, runs: &[Frames], over_bare: &str| {
        let of = |figure: fn(&Frames) -> f64| median(&runs.iter().map(figure).collect::<Vec<_>>());
        let typical = median(&medians(runs));
        let worst = of(|frames| barrier_ms(frames).percentile_99);
        let frame_ms = of(|frames| frames.frame_ms(8));
        println!("| {name} | {typical:.2} | {worst:.2} | {frame_ms:.1} | {over_bare} |");
    };
    print_row("Bare Zenoh", &bare_runs, "");
    for (latency, runs) in LATENCIES.iter().zip(&our_runs) {
        print_row(&format!("Cyclorama, `{latency}` latency"), runs, &ratio(&medians(runs), &medians(&bare_runs)));
    }
    Ok(())
}

pub fn gigabit(lab: &Lab) -> Result<()> {
    let (bed, desk) = testbed(lab, 2, "")?;
    for host in 1..=2 {
        bed.network.shape(host, "1gbit");
    }
    fs::write(desk.join("wall.toml"), wall([2, 1], [640, 720], &[1, 2]))?;
    fs::write(desk.join("corner"), PATHS[1].1)?;
    let show = format!("{} --path corner --site wall.toml --exact --frames 24", lab.folder.join("model.ply").display());
    std::os::unix::fs::symlink(lab.folder.join("cache"), desk.join("cache"))?;
    let cases = ["--balance off", "--balance auto", "--balance auto --simulate 1"];
    let [off, auto, simulated] =
        lab.in_turns(cases, |case| Ok(render(&bed, &desk, &format!("{show} {case}"))?.frame_ms(8)))?;
    table("Two hosts at 1 Gbit/s, `corner`, `--exact`", "`off`, ms | `auto`, times as fast | Simulated time over real");
    println!("| {:.1} | {} | {} |", median(&off), ratio(&off, &auto), ratio(&simulated, &auto));

    // The cheapest pixels that there are, on one large display, and a helper that sends them uncompressed.
    bed.run(0, "generate near.ply --triangles 100");
    fs::write(desk.join("near"), "0 0 0  1 0 0 -1.3 0 0 0")?;
    fs::write(desk.join("large.toml"), wall([1, 1], [1920, 1440], &[1, 2]))?;
    table(
        "The barrier while pieces travel",
        "Median, ms | 99th percentile, ms | Pieces, Gbit/s | While they travel, Gbit/s",
    );
    for _ in 0..lab.rounds {
        let frames = render(
            &bed,
            &desk,
            "near.ply --path near --site large.toml --shading mask --balance estimate --frames 68",
        )?;
        let BarrierMs { median: typical, percentile_99: worst } = barrier_ms(&frames);
        let bits = frames.mean(8, |frame| 8.0 * number(&frame["bytes_sent"]));
        let travel_ms = frames.mean(8, |frame| super::lab::phase_ms(frame, "transfer"));
        println!(
            "| {typical:.2} | {worst:.2} | {:.2} | {:.2} |",
            bits / frames.frame_ms(8) / 1e6,
            bits / travel_ms / 1e6
        );
    }
    Ok(())
}

pub fn faults(lab: &Lab) -> Result<()> {
    let mut watched = WatchedShow::open(lab)?;
    table("8 nodes on 4 hosts; the worst of the rounds", "Fault | Longest frame, s | All displays back after, s");
    let cases = [
        ("A killed node", Fault::KillNode(1)),
        ("Four killed at once", Fault::KillFour(0)),
        ("A stopped node", Fault::StopNode(2)),
        ("A cable, out for 3 s", Fault::PullCable(4, 3000)),
    ];
    for (name, fault) in cases {
        let rounds = (0..lab.rounds).map(|_| watched.suffer(fault)).collect::<Result<Vec<_>>>()?;
        let [pause, back] = [0, 1].map(|index| rounds.iter().map(|round| round[index]).fold(0.0, f64::max));
        println!("| {name} | {pause:.2} | {back:.2} |");
    }
    ensure!(watched.close()? == 0, "processes are left");

    let (bed, desk) = testbed(lab, 1, "")?;
    table("From `ps` to its message", "Cause | s");
    let time = |cause: &str| -> Result<()> {
        let begun = Instant::now();
        ensure!(!bed.command(1, "ps").output()?.status.success(), "{cause} went unnoticed");
        println!("| {cause} | {:.2} |", begun.elapsed().as_secs_f64());
        Ok(())
    };
    bed.network.run(0, &format!("ip rule add ipproto 17 sport 7440 to {} blackhole", address(1)));
    time("A blocked port")?;
    let settings = desk.join("h1/credentials/cluster.toml");
    fs::write(&settings, fs::read_to_string(&settings)?.replace(&address(0), &address(99)))?;
    time("A wrong address")?;
    bed.run(0, "cluster renew h1/credentials --days 0");
    time("An expired certificate")
}

pub fn soak(lab: &Lab) -> Result<()> {
    let mut watched = WatchedShow::open(lab)?;
    let mut state = SOAK_SEED;
    // Knuth's MMIX generator.
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    table(
        "Seeded faults on 8 nodes and 4 hosts. Host 1's daemon and nodes are spared, to show their memory",
        "Faults | Right pictures | Longest frame, s | Slowest return, s | Coordinator, MB | Daemon, MB | Node, MB | Their files",
    );
    let daemon = watched.bed.pid(1);
    let node = watched.pid(0);
    let mut longest_pause = 0.0_f64;
    let mut slowest_return = 0.0_f64;
    for count in 1..=SOAK_FAULTS {
        let host = 2 + below(3);
        let victim = [1, 2, 3, 5, 6, 7, 4][below(7)];
        let fault = match below(10) {
            0..=2 => Fault::KillNode(victim),
            3 | 4 => Fault::KillFour(1),
            5 => Fault::StopNode(victim),
            6 | 7 => Fault::PullCable(host, 100 + below(2400) as u64),
            8 => Fault::KillDaemon(host),
            _ => Fault::KillHub(victim),
        };
        let [pause, back] = watched.suffer(fault)?;
        if pause > 2.0 || back > 5.0 {
            eprintln!("fault {count}, {fault:?}: a frame of {pause:.2} s, and back after {back:.2} s");
        }
        longest_pause = longest_pause.max(pause);
        slowest_return = slowest_return.max(back);
        if count % (SOAK_FAULTS / 4) == 0 {
            let pids = [watched.show.0.id(), daemon, node];
            let sizes = pids.map(|pid| megabytes(pid.into(), "VmRSS:").map_or("ended".into(), |mb| format!("{mb:.1}")));
            let files: usize =
                pids.iter().filter_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok()).map(Iterator::count).sum();
            println!(
                "| {count} | {} | {:.2} | {:.2} | {} | {files} |",
                watched.pictures,
                longest_pause,
                slowest_return,
                sizes.join(" | ")
            );
        }
    }
    println!("\nProcesses left after the show: {}", watched.close()?);
    Ok(())
}
