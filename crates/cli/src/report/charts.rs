//! The report's pictures, in SVG.

use cyclorama::PixelRect;
use cyclorama::stats::FrameStats;
use maud::{Markup, html};

use super::analysis::{PHASES, Run, worst_node_ms};

const WIDTH: f64 = 960.0;
/// The room for labels, left of the plot.
const LABEL_WIDTH: f64 = 100.0;
const PLOT_WIDTH: f64 = WIDTH - LABEL_WIDTH - 30.0;
const ROW_HEIGHT: f64 = 24.0;

/// Round values from 0 to `max`.
fn ticks(max: f64) -> impl Iterator<Item = f64> {
    let unit = 10_f64.powf((max / 8.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0].into_iter().map(|step| step * unit).find(|step| max / step <= 8.0).unwrap_or(max);
    (0..=8).map(move |index| (f64::from(index) * step * 1e6).round() / 1e6).filter(move |tick| *tick <= max)
}

fn chart(label: &str, height: f64, content: Markup) -> Markup {
    html! { svg viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label=(label) { (content) } }
}

/// A row per node, over an axis of milliseconds.
fn rows(run: &Run<'_>, label: &str, length_ms: f64, row: impl Fn(&str) -> Markup) -> Markup {
    let height = run.nodes.len() as f64 * ROW_HEIGHT;
    let content = html! {
        @for (index, node) in run.nodes.iter().enumerate() {
            g transform={ "translate(0 " (index as f64 * ROW_HEIGHT) ")" } {
                text.end x=(LABEL_WIDTH - 8.0) y="14" { (node) }
                rect.wait x=(LABEL_WIDTH) width=(PLOT_WIDTH) height="20" {}
                (row(node))
            }
        }
        @for tick in ticks(length_ms) { text.middle x=(LABEL_WIDTH + tick / length_ms * PLOT_WIDTH) y=(height + 12.0) { (tick) " ms" } }
    };
    chart(label, height + 18.0, content)
}

/// A bar in a row that spans `length_ms`. Transfers overlap the other phases, so they have a lane of their own.
fn bar(phase: &str, start_ms: f64, ms: f64, length_ms: f64, note: &str) -> Markup {
    let [from, to] = [start_ms, start_ms + ms].map(|ms| LABEL_WIDTH + (ms / length_ms).clamp(0.0, 1.0) * PLOT_WIDTH);
    let (y, height) = if phase == "transfer" { (15, 5) } else { (0, 15) };
    html! {
        @if to > from {
            rect.(phase) x=(format!("{from:.1}")) y=(y) width=(format!("{:.1}", (to - from).max(0.7))) height=(height) {
                title { (note) (phase) ": " (format!("{ms:.2}")) " ms" }
            }
        }
    }
}

pub fn frame_times(run: &Run<'_>) -> Markup {
    let frames = run.steady;
    let height = 200.0;
    let max = run.frame_at_quantile(1.0).frame_ms.max(1e-3) * 1.05;
    let x = |index: f64| LABEL_WIDTH + index / (frames.len().max(2) - 1) as f64 * PLOT_WIDTH;
    let y = |ms: f64| 8.0 + height * (1.0 - ms / max);
    // Where frames outnumber pixels, the slowest of each group is drawn.
    let group = frames.len().div_ceil(PLOT_WIDTH as usize);
    let line = |of: &dyn Fn(&FrameStats) -> f64| -> String {
        let mut points = String::new();
        for (index, frames) in frames.chunks(group).enumerate() {
            let ms = frames.iter().map(of).fold(0.0, f64::max);
            points += &format!("{:.1},{:.1} ", x((index * group) as f64), y(ms.min(max)));
        }
        points
    };
    let content = html! {
        @for tick in ticks(max) {
            line.grid x1=(LABEL_WIDTH) x2=(LABEL_WIDTH + PLOT_WIDTH) y1=(y(tick)) y2=(y(tick)) {}
            text.end x=(LABEL_WIDTH - 8.0) y=(y(tick) + 4.0) { (tick) " ms" }
        }
        @for tick in ticks((frames.len() - 1) as f64).filter(|tick| tick.fract() == 0.0) {
            text.middle x=(x(tick)) y=(height + 24.0) { (frames[tick as usize].frame) }
        }
        polyline.draw points=(line(&|frame| worst_node_ms(frame, "draw"))) {}
        polyline.frame points=(line(&|frame| frame.frame_ms)) {}
    };
    chart("The time of each frame", height + 30.0, content)
}

pub fn mean_frames(run: &Run<'_>) -> Markup {
    let length_ms = run.mean(|frame| frame.frame_ms).max(1e-3);
    rows(run, "What each node does in the mean frame", length_ms, |node| {
        let mut end_ms = 0.0;
        let bars = PHASES.map(|phase| {
            let ms = run.mean_of_node(node, phase);
            if phase == "transfer" {
                return bar(phase, 0.0, ms, length_ms, "");
            }
            let start_ms = end_ms;
            end_ms += ms;
            bar(phase, start_ms, ms, length_ms, "")
        });
        html! { @for bar in bars { (bar) } }
    })
}

/// Shows the time from two releases before `frame`'s to its own. Frames overlap, so the next frame's start shows too.
pub fn timeline(run: &Run<'_>, frame: &FrameStats) -> Markup {
    let near: Vec<&FrameStats> =
        run.frames.iter().filter(|other| other.frame.abs_diff(frame.frame) <= 2).take(5).collect();
    let start_ms = (near[0].released_ms).min(frame.released_ms - frame.frame_ms);
    let length_ms = (frame.released_ms - start_ms).max(1e-3);
    rows(run, "What each node does, and when", length_ms, |name| {
        html! {
            @for frame in &near {
                @for (phase, start, ms) in frame.nodes.iter().filter(|node| node.name == name).flat_map(|node| &node.spans) {
                    (bar(phase, start - start_ms, *ms, length_ms, &format!("frame {}, ", frame.frame)))
                }
            }
            @for frame in near.iter().filter(|other| other.frame <= frame.frame) {
                @let x = LABEL_WIDTH + (frame.released_ms - start_ms) / length_ms * PLOT_WIDTH;
                line.release x1=(x) x2=(x) y1="0" y2=(ROW_HEIGHT) { title { "release of frame " (frame.frame) } }
            }
        }
    })
}

/// A node's colour. Hues are a golden angle apart, as those of `--tint` are.
pub fn colour(run: &Run<'_>, node: &str) -> String {
    let index = run.nodes.iter().position(|name| *name == node).unwrap_or(0);
    format!("hsl({:.0} 60% 62%)", index as f64 * 137.5 % 360.0)
}

/// Shows who drew what in `frame`: the ranges of the data if it has any, and otherwise the rectangles of the displays.
pub fn cuts(run: &Run<'_>, frame: &FrameStats) -> Markup {
    let displays = &run.frames[0].displays;
    let size = displays.iter().map(|display| display.rect.end()).reduce(|a, b| a.max(b)).unwrap_or_default();
    html! {
        figure {
            svg viewBox={ "0 0 " (size.x) " " (size.y) } role="img" aria-label="Who drew what" {
                @for (node, [start, end]) in frame.nodes.iter().filter_map(|node| Some((&node.name, node.range?))) {
                    @let width = f64::from(size.x);
                    rect.task x=(start * width) width=((end - start) * width) height=(size.y) fill=(colour(run, node)) {
                        title { (node) " draws " (format!("{:.1}", 100.0 * (end - start))) "% of the data" }
                    }
                }
                @for display in displays.iter().filter(|_| frame.nodes.iter().all(|node| node.range.is_none())) {
                    @let PixelRect { x, y, width, height } = display.rect;
                    g transform={ "translate(" (x) " " (y) ")" } {
                        @for task in frame.tasks.iter().filter(|task| task.display == display.name) {
                            @let PixelRect { x, y, width, height } = task.rect;
                            rect.task x=(x) y=(y) width=(width) height=(height) fill=(colour(run, &task.node)) {
                                title { (task.node) " draws " (width) "x" (height) " of " (display.name) }
                            }
                        }
                        rect.display width=(width) height=(height) {}
                    }
                }
            }
            figcaption { "frame " (frame.frame) ", " (format!("{:.1}", frame.frame_ms)) " ms" }
        }
    }
}
