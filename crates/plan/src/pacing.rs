//! What the planner is told of the pace at which frames are shown.

/// What holds frames back, beside their own work.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pacing {
    /// The time between two refreshes of the displays, if frames wait for them.
    pub refresh_ms: Option<f64>,
    /// Whether quality is being given up for speed. Making the refresh is then not enough, since any time that is
    /// saved brings quality back.
    pub is_quality_reduced: bool,
}
