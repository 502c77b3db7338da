//! `report`: one HTML page, with no script and no outside file, from a stats file.

mod analysis;
mod charts;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::Error;
use cyclorama::stats::{FrameStats, ScreenStats, VERSION};
use cyclorama_files::{OutputKind, with_plain_quotes};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::analysis::{PHASES, Run};
use crate::output;
use crate::print::print;

/// The largest file that is read, which holds about a million frames of a few nodes.
const MAX_BYTES: u64 = 1 << 30;
/// How many frames' cuts are shown.
const SHOWN_CUTS: usize = 9;

#[derive(Args)]
pub struct Report {
    /// A file that --stats wrote
    stats: PathBuf,
    /// The page to write [default: STATS, ending in .html]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the page even if it is not an earlier report
    #[arg(long)]
    force: bool,
}

const REPORT: OutputKind = OutputKind { earlier: "an earlier report", recognise: is_report, force_option: "--force" };

impl Report {
    pub fn run(self) -> Result<(), Error> {
        let frames =
            read(&self.stats).map_err(|cause| format!("cannot read the stats {}: {cause}", self.stats.display()))?;
        let out = self.out.unwrap_or_else(|| self.stats.with_extension("html"));
        let run = Run::of(&frames);
        let page = page(&self.stats.file_name().unwrap_or_default().to_string_lossy(), &run);
        output::write(&out, &REPORT, self.force, page.0.as_bytes())?;
        tracing::info!("{}", run.bottleneck());
        if cyclorama_files::is_stream(&out) { Ok(()) } else { print(out.display()) }
    }
}

fn is_report(file: File) -> std::io::Result<bool> {
    let text = output::beginning(file)?;
    Ok(text.starts_with(DOCTYPE.0) && text.contains(r#"<link rel="icon" href="data:,"><title>Frame report: "#))
}

/// Reads the frames of a stats file. A file without any is an error.
fn read(path: &Path) -> Result<Vec<FrameStats>, Error> {
    // A running show may be adding to the file, so only what is there now is read.
    let file = cyclorama_files::open(path)?;
    let length = file.metadata()?.len();
    if length > MAX_BYTES {
        return Err(format!("it is larger than {} MiB; cut out the lines that matter", MAX_BYTES >> 20).into());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize).map_err(|_| "there is not enough memory for it")?;
    file.take(length).read_to_end(&mut bytes)?;
    let text = cyclorama_files::text(&bytes);

    let mut frames = Vec::new();
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        match serde_json::from_str::<FrameStats>(line) {
            Ok(frame) if frame.version > VERSION => {
                return Err(format!("it has version {}, and this release reads up to {VERSION}", frame.version).into());
            }
            Ok(frame) => frames.push(frame),
            Err(_) if line.trim().is_empty() => {}
            Err(cause) if cause.is_eof() && lines.peek().is_none() && !frames.is_empty() => {
                tracing::warn!("{}: the last line is cut short, and is left out", path.display());
            }
            Err(cause) => {
                return Err(format!("line {number} is not a frame's stats: {}", with_plain_quotes(cause)).into());
            }
        }
    }
    if frames.is_empty() { Err("it has no frames".into()) } else { Ok(frames) }
}

fn page(name: &str, run: &Run<'_>) -> Markup {
    let frames = run.frames;
    let kind = if frames[0].simulated { "simulated" } else { "measured" };
    let median = run.frame_at_quantile(0.5);
    let slowest = run.frame_at_quantile(1.0);
    let mut figures = vec![
        (format!("{:.1}", 1e3 / run.mean(|frame| frame.frame_ms)), "frames/s"),
        (format!("{:.1} ms", median.frame_ms), "median frame"),
        (format!("{:.1} ms", run.frame_at_quantile(0.95).frame_ms), "95th percentile"),
        (format!("{:.1} ms", slowest.frame_ms), "slowest frame"),
        (format!("{:.0} kB", run.mean(|frame| frame.bytes_sent as f64) / 1e3), "pixels sent per frame"),
        (format!("{:.2} ms", run.mean_of_worst(|node| node.stall_ms)), "stall for readback"),
        (format!("{:.2} ms", run.mean_of_worst(|node| node.latency_ms)), "head-of-line latency"),
        (format!("{:.0} MB", run.mean_of_worst(|node| node.resident_bytes as f64) / 1e6), "on the fullest GPU"),
        (format!("{:.2} ms", run.mean(|frame| frame.plan_ms)), "planning"),
        (format!("{:.2} ms", run.mean(|frame| frame.barrier_ms)), "barrier"),
    ];
    figures.extend(screen_figures(run));
    let legend =
        html! { p.legend { @for phase in PHASES.into_iter().chain(["wait"]) { span { i.(phase) {} (phase) } } } };
    let cut_count = SHOWN_CUTS.min(frames.len());
    let evenly_spread = (0..cut_count).map(|index| &frames[index * (frames.len() - 1) / (cut_count - 1).max(1)]);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "Frame report: " (name) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Frame report: " (name) }
                p { (frames.len()) " " (kind) " frames on " (run.nodes.len()) " nodes. The first frame loads the scene, so the figures leave it out." }
                p.verdict { (run.bottleneck()) }
                div.figures { @for (value, label) in figures { div { b { (value) } (label) } } }
                h2 { "Frame times" }
                p.legend { span { i.frame {} "frame" } span { i.draw {} "busiest node's drawing" } }
                (charts::frame_times(run))
                h2 { "Each node's mean frame" }
                (legend)
                (charts::mean_frames(run))
                @for (title, frame) in [("median", median), ("slowest", slowest)] {
                    h2 { "Timeline up to the " (title) " frame, " (frame.frame) }
                    (legend)
                    (charts::timeline(run, frame))
                }
                h2 { "Cuts" }
                p.legend { @for node in &run.nodes { span { i style={ "background:" (charts::colour(run, node)) } {} (node) } } }
                div.cuts { @for frame in evenly_spread { (charts::cuts(run, frame)) } }
            }
        }
    }
}

/// How the frames reached the screens. A run that waited for no refresh has no such figures.
fn screen_figures(run: &Run<'_>) -> Vec<(String, &'static str)> {
    let screens: Vec<ScreenStats> = run.steady.iter().filter_map(|frame| frame.screen).collect();
    let Some(last) = screens.last() else { return Vec::new() };
    let quantile = |of: fn(&ScreenStats) -> f64, part: f64| {
        let mut values: Vec<f64> = screens.iter().map(of).collect();
        let rank = ((values.len() - 1) as f64 * part).round() as usize;
        *values.select_nth_unstable_by(rank, f64::total_cmp).1
    };
    let missed: u64 = screens.iter().map(|screen| u64::from(screen.missed_refreshes)).sum();
    vec![
        (format!("{:.1} Hz", 1e3 / last.refresh_ms), "refresh"),
        (format!("{:.1} ms", quantile(|screen| screen.skew_ms, 0.95)), "skew between displays, 95th percentile"),
        (format!("{:.1} ms", quantile(|screen| screen.latency_ms, 0.5)), "from input to screen, median"),
        (missed.to_string(), "missed refreshes"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"frame":0,"frame_ms":4.5,"plan_ms":0.1,"barrier_ms":0.2,"bytes_sent":9,"simulated":false,
        "nodes":[{"name":"a","pid":1,"draw_ms":3,"stall_ms":0,"triangles":5,"state_hash":"f","spans":[["transfer",1,2]]}],
        "screen":{"refresh_ms":16,"skew_ms":1,"latency_ms":9,"missed_refreshes":2},
        "released_ms":5,"tasks":[{"node":"a","display":"d","rect":[0,0,8,8]}],"displays":[{"name":"d","rect":[0,0,8,8]}]}"#;

    #[test]
    fn damaged_stats_give_a_page_or_the_line_at_fault() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let intact = (LINE.replace('\n', "") + "\n").repeat(3);
        for bytes in cyclorama_testbed::damaged(intact.as_bytes()).take(1000) {
            std::fs::write(&file, bytes).unwrap();
            match read(file.path()).map_err(|cause| cause.to_string()) {
                Ok(frames) => assert!(page("stats", &Run::of(&frames)).0.contains("The bottleneck is")),
                Err(cause) => assert!(cause.starts_with("line ") || cause == "it has no frames", "{cause}"),
            }
        }
    }
}
