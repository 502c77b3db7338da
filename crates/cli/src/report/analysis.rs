//! Where the time of a run went.

use std::collections::HashSet;

use cyclorama::stats::{FrameStats, NodeStats};

pub const PHASES: [&str; 5] = ["estimate", "draw", "readback", "transfer", "compose"];

pub struct Run<'a> {
    /// All frames, of which there is at least one.
    pub frames: &'a [FrameStats],
    /// The frames without the first, which loads the scene, unless that is the only one.
    pub steady: &'a [FrameStats],
    /// Every node that ever lived, in the site's order.
    pub nodes: Vec<&'a str>,
}

/// How long the node spent in a phase. Transfers overlap each other, and such time counts once.
pub fn phase_ms(node: &NodeStats, phase: &str) -> f64 {
    if phase == "draw" {
        return node.draw_ms;
    }
    let mut spans = Vec::new();
    for (name, start_ms, ms) in &node.spans {
        if name == phase {
            spans.push(*start_ms..start_ms + ms);
        }
    }
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut total_ms = 0.0;
    let mut covered_until = f64::MIN;
    for span in spans {
        total_ms += (span.end - span.start.max(covered_until)).max(0.0);
        covered_until = covered_until.max(span.end);
    }
    total_ms
}

pub fn worst_node_ms(frame: &FrameStats, phase: &str) -> f64 {
    frame.nodes.iter().map(|node| phase_ms(node, phase)).fold(0.0, f64::max)
}

impl<'a> Run<'a> {
    pub fn of(frames: &'a [FrameStats]) -> Self {
        let names = frames.iter().flat_map(|frame| &frame.nodes).map(|node| node.name.as_str());
        let mut seen = HashSet::new();
        let nodes = names.filter(|name| seen.insert(*name)).collect();
        let steady = if frames.len() > 1 { &frames[1..] } else { frames };
        Self { frames, steady, nodes }
    }

    pub fn mean(&self, of: impl Fn(&FrameStats) -> f64) -> f64 {
        self.steady.iter().map(of).sum::<f64>() / self.steady.len() as f64
    }

    pub fn mean_of_node(&self, name: &str, phase: &str) -> f64 {
        self.mean(|frame| frame.nodes.iter().find(|node| node.name == name).map_or(0.0, |node| phase_ms(node, phase)))
    }

    /// The mean over the frames of the worst node's value.
    pub fn mean_of_worst(&self, of: impl Fn(&NodeStats) -> f64) -> f64 {
        self.mean(|frame| frame.nodes.iter().map(&of).fold(0.0, f64::max))
    }

    /// The steady frame that is slower than the fraction `part` of the others.
    pub fn frame_at_quantile(&self, part: f64) -> &'a FrameStats {
        let mut frames: Vec<&FrameStats> = self.steady.iter().collect();
        let rank = ((frames.len() - 1) as f64 * part).round() as usize;
        frames.select_nth_unstable_by(rank, |a, b| a.frame_ms.total_cmp(&b.frame_ms));
        frames[rank]
    }

    /// Whether one node draws all of each frame, and never two frames in a row.
    fn is_split_by_time(&self) -> bool {
        let drawer_changes = |pair: &[FrameStats]| match (sole_drawer(&pair[0]), sole_drawer(&pair[1])) {
            (Some(earlier), Some(later)) => earlier != later,
            _ => false,
        };
        self.frames.len() > 1 && self.frames.windows(2).all(drawer_changes)
    }

    /// The node that spends the most time in a phase.
    fn busiest_node(&self, phase: &str) -> &'a str {
        let means = self.nodes.iter().map(|&name| (name, self.mean_of_node(name, phase)));
        means.max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or("a node", |(name, _)| name)
    }

    /// Names the largest part of the mean frame, and what would shrink it.
    pub fn bottleneck(&self) -> String {
        let frame_ms = self.mean(|frame| frame.frame_ms);
        let largest = self.costs(frame_ms).into_iter().max_by(|a, b| a.ms.total_cmp(&b.ms));
        let Cost { ms, what, remedy } = largest.expect("a frame has costs");
        format!(
            "The bottleneck is {what}. It takes {ms:.1} ms where it is worst in each frame, \
             and frames follow each other every {frame_ms:.1} ms. {remedy}."
        )
    }

    /// The parts that add up to the mean frame, which takes `frame_ms`.
    fn costs(&self, frame_ms: f64) -> [Cost; 6] {
        // In a split by time, the other nodes draw and read back other frames meanwhile.
        let turns = if self.is_split_by_time() { self.nodes.len() as f64 } else { 1.0 };
        let worst_ms = |phase| self.mean(|frame| worst_node_ms(frame, phase));
        let draw_ms = worst_ms("draw") / turns;
        let readback_ms = worst_ms("readback") / turns;
        let transfer_ms = worst_ms("transfer");
        let compose_ms = worst_ms("compose");
        let planning_ms = worst_ms("estimate") + self.mean(|frame| frame.plan_ms);
        let known_ms = draw_ms + readback_ms + transfer_ms + compose_ms + planning_ms;
        [
            self.drawing_cost(draw_ms),
            Cost {
                ms: transfer_ms,
                what: format!("transfer of pieces, most of all to {}", self.busiest_node("transfer")),
                remedy: "Use a faster network, or --balance auto",
            },
            Cost {
                ms: readback_ms,
                what: format!("readback, most of all on {}", self.busiest_node("readback")),
                remedy: "Use fewer helpers, or --balance auto",
            },
            Cost {
                ms: compose_ms,
                what: format!("composing, most of all on {}", self.busiest_node("compose")),
                remedy: "Give that node fewer displays or helpers",
            },
            Cost {
                ms: planning_ms,
                what: "estimating and planning".into(),
                remedy: "Try --balance feedback, which needs no estimates",
            },
            Cost {
                ms: frame_ms - known_ms,
                what: "waiting, for the barrier, the monitors' refresh or the disk".into(),
                remedy: "More nodes would not help",
            },
        ]
    }

    /// `ms` is the drawing time of the busiest node.
    fn drawing_cost(&self, ms: f64) -> Cost {
        let even_ms = self.mean(|frame| {
            let total_ms: f64 = frame.nodes.iter().map(|node| node.draw_ms).sum();
            total_ms / frame.nodes.len().max(1) as f64
        });
        if ms > 1.5 * even_ms {
            let busiest = self.busiest_node("draw");
            let what =
                format!("uneven drawing: {busiest} draws the most, while the mean node draws for {even_ms:.1} ms");
            Cost { ms, what, remedy: "Use --balance auto; if it is on, a faster network would let it move more work" }
        } else {
            Cost { ms, what: "drawing, which is well shared".into(), remedy: "Add nodes, or allow a larger --error" }
        }
    }
}

/// A part of the mean frame.
struct Cost {
    ms: f64,
    what: String,
    remedy: &'static str,
}

/// The node that has all of a frame's tasks, if one has.
fn sole_drawer(frame: &FrameStats) -> Option<&str> {
    let node = frame.tasks.first()?.node.as_str();
    frame.tasks.iter().all(|task| task.node == node).then_some(node)
}
