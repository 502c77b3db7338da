//! From a frame's record to its line of `--stats`.

use cyclorama_plan::{NodeId, Task};
use cyclorama_site::{PixelRect, Site, SiteView};
use glam::UVec2;

use super::machine::FrameRecord;
use crate::protocol::drawn_size;
use crate::report::{Phase, Span};
use crate::stats::{DisplayStats, FrameStats, NodeStats, ScreenStats, TaskStats, VERSION};

/// Without what only the reporter knows: `plan_ms`, `simulated` and `displays`.
pub(super) fn frame_stats(record: &FrameRecord, site: &Site, views: &[SiteView]) -> FrameStats {
    let node_stats = |id: NodeId| {
        let node = record.nodes[id].as_ref()?;
        let span = |span: &Span| (format!("{:?}", span.phase).to_lowercase(), round(span.start_ms), round(span.ms));
        Some(NodeStats {
            name: site.nodes[id].name.clone(),
            pid: node.pid,
            draw_ms: round(node.report.total_ms(Phase::Draw)),
            stall_ms: round(node.report.stall_ms),
            latency_ms: round(node.report.latency_ms),
            resident_bytes: node.report.resident_bytes,
            range: record.plan.range_of(id).map(|range| [range.0, range.1]),
            triangles: node.report.triangles,
            state_hash: node.report.state_hash.clone(),
            spans: node.report.spans.iter().map(span).collect(),
        })
    };
    FrameStats {
        frame: record.frame,
        frame_ms: round(record.frame_ms),
        barrier_ms: round(record.barrier_ms),
        bytes_sent: bytes_sent(record),
        nodes: NodeId::all(site.nodes.len()).filter_map(node_stats).collect(),
        version: VERSION,
        released_ms: round(record.released_ms),
        coarseness: record.quality.coarseness,
        resolution: record.quality.resolution,
        effects: record.effects,
        screen: record.screen.map(|screen| ScreenStats {
            refresh_ms: round(screen.refresh_ms),
            skew_ms: round(screen.skew_ms),
            latency_ms: round(screen.latency_ms),
            ..screen
        }),
        tasks: task_stats(record, site, views),
        ..Default::default()
    }
}

pub(super) fn task_stats(record: &FrameRecord, site: &Site, views: &[SiteView]) -> Vec<TaskStats> {
    let stats = |task: &Task| {
        let view = &views[task.view];
        let size = drawn_size(view.view.size, record.quality);
        let without_guard = |corner: UVec2| corner.saturating_sub(UVec2::splat(record.planned_guard_px)).min(size);
        let drawn = PixelRect::between(without_guard(task.rect.min()), without_guard(task.rect.end()));
        let rect = drawn.resized(size, view.rect.size());
        TaskStats {
            node: site.nodes[task.node].name.clone(),
            display: site.displays[view.display].name.clone(),
            rect: PixelRect::between(view.rect.min() + rect.min(), view.rect.min() + rect.end()),
            range: [task.range.0, task.range.1],
        }
    };
    record.plan.tasks.iter().map(stats).collect()
}

pub(super) fn display_stats(site: &Site) -> Vec<DisplayStats> {
    let displays = site.displays.iter().zip(site.layout());
    displays.map(|(display, rect)| DisplayStats { name: display.name.clone(), rect }).collect()
}

/// Makes a subframe's record count the work of its frame's earlier subframes too. It keeps its own plan.
pub(super) fn add_earlier_subframes(record: &mut FrameRecord, earlier: FrameRecord) {
    record.frame_ms += earlier.frame_ms;
    record.barrier_ms += earlier.barrier_ms;
    for (node, earlier) in record.nodes.iter_mut().zip(earlier.nodes) {
        let (Some(node), Some(earlier)) = (node, earlier) else { continue };
        let report = &mut node.report;
        report.triangles += earlier.report.triangles;
        report.stall_ms += earlier.report.stall_ms;
        report.bytes_sent += earlier.report.bytes_sent;
        report.latency_ms = report.latency_ms.max(earlier.report.latency_ms);
        let later_spans = std::mem::replace(&mut report.spans, earlier.report.spans);
        report.spans.extend(later_spans);
    }
}

pub(super) fn bytes_sent(record: &FrameRecord) -> u64 {
    record.nodes.iter().flatten().map(|node| node.report.bytes_sent).sum()
}

/// Rounds a time to the microsecond.
pub(super) fn round(ms: f64) -> f64 {
    (ms * 1e3).round() / 1e3
}
