//! The schedule of a tile: its steps, each after its inputs.
//!
//! A sort-first tile is read back and shown, band by band. A sort-last tile has rounds of compositing in between. Each
//! node derives the schedules from the plan, because they are long, and depend on the order in which an eye sees the
//! ranges, which only the renderer knows.

mod builder;
mod steps;
#[cfg(test)]
mod tests;

use self::builder::{Builder, Source};
pub use self::steps::{Step, Work};
use crate::ids::{NodeId, StepId};
use crate::plan::{Exchange, Plan, Task, Tile};

/// A band has about this many pixels: enough to be worth a message, and few enough to stay in a processor's cache.
const BAND_PIXELS: u64 = 1 << 18;
/// [`Exchange::Auto`] never has more nodes than this share the compositing of a tile in one round.
const AUTO_RADIX: usize = 8;

impl Plan {
    /// Every node's steps for a tile. `order` has the places of the tile's tasks from front to back. An operator that
    /// is not associative gets direct send.
    pub fn schedule(&self, tile: Tile<'_>, order: &[usize], is_associative: bool) -> Vec<Step> {
        let first = tile.tasks[0];
        let Some(sort_last) = self.sort_last else { return sort_first(first) };
        let sources: Vec<Source> = order.iter().map(|&task| Source { task, node: tile.tasks[task].node }).collect();
        let mut builder = self.builder(tile);

        // On a wall the tiles themselves spread the work, so each needs only its share of the nodes.
        let tiles_of_these_nodes = self.tasks.iter().filter(|task| task.node == first.node).count();
        let share = tile.tasks.len().div_ceil(tiles_of_these_nodes);
        match sort_last.exchange {
            Exchange::Radix(radix) if is_associative => builder.radix(&sources, radix.max(2)),
            Exchange::Auto if is_associative && share > AUTO_RADIX => builder.radix(&sources, AUTO_RADIX),
            _ => builder.direct(&sources, &finishers(tile, share)),
        }
        builder.show(first.destination)
    }

    /// The steps by which the destination makes a tile alone, task after task, when a node was lost.
    pub fn recovery(&self, tile: Tile<'_>, order: &[usize]) -> Vec<Step> {
        let node = tile.tasks[0].destination;
        if self.sort_last.is_none() {
            return sort_first(Task { node, bands: 1, ..tile.tasks[0] });
        }
        let sources: Vec<Source> = order.iter().map(|&task| Source { task, node }).collect();
        let mut builder = self.builder(tile);
        builder.direct(&sources, &[node]);
        builder.show(node)
    }

    fn builder(&self, tile: Tile<'_>) -> Builder {
        let rect = tile.tasks[0].rect;
        let max_bands = self.sort_last.map_or(1, |sort_last| sort_last.max_bands);
        Builder::new(rect.height, rect.area().div_ceil(BAND_PIXELS).min(max_bands.into()) as usize)
    }
}

/// Reads every band of the task, from the top, and shows them in the same order.
fn sort_first(task: Task) -> Vec<Step> {
    let reads = task.band_rows().map(|rows| Step { node: task.node, rows, work: Work::Read(0) });
    let show = |(band, rows)| Step { node: task.destination, rows, work: Work::Show(StepId(band)) };
    reads.chain(task.band_rows().enumerate().map(show)).collect()
}

/// The `count` nodes that finish a tile's strips in direct send. The destination is one of them only if it draws the
/// tile too, so that layers stay within a host that draws for another.
fn finishers(tile: Tile<'_>, count: usize) -> Vec<NodeId> {
    let destination = tile.tasks[0].destination;
    let nodes = tile.tasks.iter().map(|task| task.node);
    let mut finishers: Vec<NodeId> = nodes.clone().filter(|&node| node == destination).collect();
    let more = count - finishers.len();
    finishers.extend(nodes.filter(|&node| node != destination).cycle().skip(tile.id.0 * more).take(more));
    finishers
}
