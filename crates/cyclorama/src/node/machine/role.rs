//! What a node's machine keeps of the show.

use std::sync::Arc;

use cyclorama_plan::{NodeId, Split};
use cyclorama_site::Latency;

use super::events::Route;
use crate::protocol::Show;

#[derive(Default)]
pub(super) struct Role {
    pub displays: Vec<usize>,
    pub has_windows: bool,
    pub draws_ahead: bool,
    /// How many tasks a node with windows draws ahead between two presents: a strip of each view.
    pub strips_per_frame: usize,
    /// Whether a frame can be begun before the last is released.
    pub overlaps_frames: bool,
    pub blocks_on_readback: bool,
    /// The way to each node.
    pub routes: Arc<[Route]>,
}

impl Role {
    pub fn new(show: &Show, node: NodeId) -> Arc<Self> {
        let is_owner = show.owns_displays(node);
        let has_windows = show.has_windows && is_owner;
        let route = |other: NodeId| match show.site.nodes[other].host == show.site.nodes[node].host {
            _ if other == node => Route::Here,
            true if show.shares_memory => Route::Ring,
            _ => Route::Link,
        };
        Arc::new(Self {
            displays: show.displays_of(node).collect(),
            has_windows,
            // In a sort-last split, an owner's picture would wait behind its next drawing, and frames would come in
            // pairs.
            draws_ahead: show.split == Split::Time || (show.split.is_sort_last() && !is_owner),
            strips_per_frame: if has_windows && show.split == Split::Time { show.site.views().len() } else { 0 },
            overlaps_frames: show.site.latency != Latency::Lowest,
            blocks_on_readback: show.blocks_on_readback,
            routes: NodeId::all(show.site.nodes.len()).map(route).collect(),
        })
    }
}
