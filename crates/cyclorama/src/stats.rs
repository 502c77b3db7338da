//! The lines of a `--stats` file. Times are in milliseconds. Later releases may add fields.

use cyclorama_site::{Effects, PixelRect};
use serde::{Deserialize, Serialize};

/// The version of the format.
pub const VERSION: u32 = 1;

fn is_plain(effects: &Effects) -> bool {
    *effects == Effects::NONE
}

/// One line, which describes one frame.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameStats {
    /// The frame's number, from 0.
    pub frame: u64,
    /// The time from the release of the frame before to this one's.
    pub frame_ms: f64,
    /// The time spent in the planner.
    pub plan_ms: f64,
    /// The time from the last "ready" sent to the last release received.
    pub barrier_ms: f64,
    /// The pixel data that was sent between nodes, shared memory included.
    pub bytes_sent: u64,
    /// Whether the times are those of a modelled cluster.
    pub simulated: bool,
    /// The living nodes, in the site's order.
    pub nodes: Vec<NodeStats>,
    /// The [`VERSION`] of the format that the line has.
    #[serde(default)]
    pub version: u32,
    /// The time from the show's start to the frame's release.
    #[serde(default)]
    pub released_ms: f64,
    /// How many times the usual error `--target-fps` allowed.
    #[serde(default)]
    pub coarseness: f32,
    /// What `--target-fps` left of each side of a view.
    #[serde(default)]
    pub resolution: f32,
    /// The effects that it was drawn with.
    #[serde(default, skip_serializing_if = "is_plain")]
    pub effects: Effects,
    /// How the frame reached the screens, if it waited for their refresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screen: Option<ScreenStats>,
    /// The frame's plan.
    #[serde(default)]
    pub tasks: Vec<TaskStats>,
    /// The displays, on the first line for each site only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displays: Vec<DisplayStats>,
}

/// How one frame reached the screens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScreenStats {
    /// The time between two refreshes of the slowest monitor.
    pub refresh_ms: f64,
    /// The time from when the first display showed the frame until the last did.
    pub skew_ms: f64,
    /// The time from when the head and the input were sampled until the last display showed the frame.
    pub latency_ms: f64,
    /// How many refreshes showed the frame before once more.
    pub missed_refreshes: u32,
}

/// One node in one frame.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeStats {
    /// The node's name in the site.
    pub name: String,
    /// The id of the node's process.
    pub pid: u32,
    /// The time spent on culling, recording and drawing.
    pub draw_ms: f64,
    /// How long readback kept the GPU from drawing.
    pub stall_ms: f64,
    /// Head-of-line latency: the longest time from the end of drawing a piece until its first pixels could be sent.
    #[serde(default)]
    pub latency_ms: f64,
    /// The data that the node holds on its GPU, if the renderer reports it.
    #[serde(default)]
    pub resident_bytes: u64,
    /// Where the node's range starts and ends, from 0 to 1, when the data is split.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The triangles that were drawn, after culling.
    pub triangles: u64,
    /// The hash of the node's own copy of the state.
    pub state_hash: String,
    /// What the node did (`estimate`, `draw`, `readback`, `transfer` or `compose`), from when and for how long.
    #[serde(default)]
    pub spans: Vec<(String, f64, f64)>,
}

/// One task of a plan.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskStats {
    /// The node that was to draw the task.
    pub node: String,
    /// The display that shows the task.
    pub display: String,
    /// The task's rectangle, in that display's pixels.
    pub rect: PixelRect,
    /// Where the task's range of the data starts and ends, from 0 to 1.
    #[serde(default = "whole_range")]
    pub range: [f64; 2],
}

fn whole_range() -> [f64; 2] {
    [0.0, 1.0]
}

/// One display of the site.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DisplayStats {
    /// The display's name in the site.
    pub name: String,
    /// The display's pixels, placed as the room would look unfolded.
    pub rect: PixelRect,
}
