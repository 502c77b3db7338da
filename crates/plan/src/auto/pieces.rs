//! What `auto` believes that pieces cost: what each node measured when it started, corrected by the timings of frames.

use crate::{Measured, Network, NodeId, PieceCosts, Task, Wall};

/// What was believed before any piece was timed counts as much as a piece of this many pixels.
const PRIOR_PX: f64 = 20_000.0;
/// A smaller piece says too little to be learnt from.
const LEAST_PX: f64 = 1000.0;
/// The weight that earlier pieces keep when another is timed.
const MEMORY: f64 = 0.9;
/// The weight that pieces keep from one frame to the next, so that a way which seemed dear is tried again.
const FADING: f64 = 0.99;
/// A sample counts as at most this many times what was believed: the process was probably not running.
const LARGEST_SURPRISE: f64 = 3.0;

/// The form in which a piece travels.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Encoding {
    /// Its whole rectangle, through a host's shared memory.
    Shared,
    Cropped,
    /// Cropped and compressed.
    Compressed,
}

#[derive(Debug, Clone, Copy)]
enum End {
    Send,
    Receive,
}

/// How large a piece is.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Extent {
    pub bands: u32,
    /// The area of its rectangle.
    pub px: f64,
    /// The area that is left when it is cropped.
    pub covered_px: f64,
}

impl Extent {
    /// A band without pixels, which has the fixed costs alone.
    pub const BAND: Self = Self { bands: 1, px: 0.0, covered_px: 0.0 };
    const PIXEL: Self = Self { bands: 0, px: 1.0, covered_px: 1.0 };

    pub fn of(task: &Task) -> Self {
        let px = task.rect.area() as f64;
        Self { bands: task.bands, px, covered_px: task.terms.map_or(px, |terms| terms.covered_px) }
    }
}

/// What a piece is expected to cost.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cost {
    pub send_ms: f64,
    pub transfer_ms: f64,
    pub receive_ms: f64,
    pub bytes: f64,
}

/// A mean of samples that are weighted by their pixels, and fade.
#[derive(Debug, Clone, Copy, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn get(self, prior: f64) -> f64 {
        (self.sum + prior * PRIOR_PX) / (self.weight + PRIOR_PX)
    }

    fn add(&mut self, sample: f64, px: f64, prior: f64) {
        if px >= LEAST_PX {
            let sample = sample.max(0.0).min(LARGEST_SURPRISE * self.get(prior));
            self.sum = MEMORY * self.sum + sample * px;
            self.weight = MEMORY * self.weight + px;
        }
    }

    fn fade(&mut self) {
        self.sum *= FADING;
        self.weight *= FADING;
    }
}

/// The times of pieces over what their nodes' own measurements said, by [`Encoding`] and then by [`End`].
type Corrections = [[Mean; 2]; 3];

pub(super) struct Pieces {
    network: Network,
    /// What each node measured when it started.
    measured: Vec<PieceCosts>,
    /// The corrections that each node's own pieces have shown.
    own: Vec<Corrections>,
    /// The corrections that all pieces have shown, which stand in for a node's own until it has some.
    common: Corrections,
    /// The size of a covered pixel before compression.
    raw_bytes_per_px: Mean,
    /// The part of that size that compression leaves.
    compressed_part: Mean,
}

impl Pieces {
    pub fn new(nodes: usize, network: Network) -> Self {
        Self {
            network,
            measured: vec![PieceCosts::GUESS; nodes],
            own: vec![Corrections::default(); nodes],
            common: Corrections::default(),
            raw_bytes_per_px: Mean::default(),
            compressed_part: Mean::default(),
        }
    }

    /// Takes in what a node has measured as it started, and forgets the timings of its earlier pieces.
    pub fn introduce(&mut self, wall: &Wall, node: NodeId, costs: PieceCosts, network_gbit: Option<f64>) {
        self.measured[node] = costs.or_guess();
        self.own[node] = Corrections::default();
        self.network.introduce(wall, node, network_gbit);
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The way that a piece would take from one node to another: the faster one, if there is a choice.
    pub fn route(&self, wall: &Wall, from: NodeId, to: NodeId) -> Route<'_> {
        let route = |encoding| Route { pieces: self, from, to, encoding };
        if wall.share_host(from, to) {
            return route(Encoding::Shared);
        }
        let total_ms = |encoding| {
            let cost = route(encoding).cost(Extent::PIXEL);
            cost.send_ms + cost.transfer_ms + cost.receive_ms
        };
        let compresses =
            self.measured[from].always_compresses || total_ms(Encoding::Compressed) < total_ms(Encoding::Cropped);
        route(if compresses { Encoding::Compressed } else { Encoding::Cropped })
    }

    /// Call it once in each frame.
    pub fn fade(&mut self) {
        self.network.fade();
        for corrections in self.own.iter_mut().chain([&mut self.common]) {
            corrections.as_flattened_mut().iter_mut().for_each(Mean::fade);
        }
    }

    /// Learns from a task that has travelled.
    pub fn observe(&mut self, wall: &Wall, task: &Task, measured: &Measured) {
        self.network.observe(wall, task, measured);
        let encoding = match (wall.share_host(task.node, task.destination), task.compress) {
            (true, _) => Encoding::Shared,
            (false, false) => Encoding::Cropped,
            (false, true) => Encoding::Compressed,
        };
        let extent = Extent::of(task);

        // Learn the time at each end.
        let ends = [(End::Send, task.node, measured.send_ms), (End::Receive, task.destination, measured.receive_ms)];
        for (end, node, ms) in ends {
            let correction = ms / self.uncorrected_ms(node, encoding, end, extent);
            let common = &mut self.common[encoding as usize][end as usize];
            self.own[node][encoding as usize][end as usize].add(correction, extent.px, common.get(1.0));
            common.add(correction, extent.px, 1.0);
        }

        // Learn the size.
        let sender = &self.measured[task.node];
        let raw_bytes = measured.raw_bytes as f64;
        if encoding != Encoding::Shared {
            self.raw_bytes_per_px.add(raw_bytes / extent.covered_px, extent.covered_px, sender.plain.bytes_per_px);
        }
        if encoding == Encoding::Compressed {
            let raw_px = raw_bytes / sender.plain.bytes_per_px;
            self.compressed_part.add(measured.bytes as f64 / raw_bytes, raw_px, sender.compressed_part());
        }
    }

    /// The time at one end by the node's own measurements. Only the pixels that cropping leaves are compressed.
    fn uncorrected_ms(&self, node: NodeId, encoding: Encoding, end: End, extent: Extent) -> f64 {
        let costs = &self.measured[node];
        let [plain_ms, compressed_ms] = [costs.plain, costs.compressed].map(|pixel| match end {
            End::Send => pixel.send_ms_per_px,
            End::Receive => pixel.receive_ms_per_px,
        });
        let compressed_px = if encoding == Encoding::Compressed { extent.covered_px.min(extent.px) } else { 0.0 };
        let pixels_ms = (extent.px - compressed_px) * plain_ms + compressed_px * compressed_ms;
        (f64::from(extent.bands) * costs.band_ms + pixels_ms).max(1e-12)
    }
}

/// The way of a piece from one node to another.
pub(super) struct Route<'a> {
    pieces: &'a Pieces,
    from: NodeId,
    to: NodeId,
    encoding: Encoding,
}

impl Route<'_> {
    pub fn compresses(&self) -> bool {
        self.encoding == Encoding::Compressed
    }

    pub fn cost(&self, extent: Extent) -> Cost {
        let sender = &self.pieces.measured[self.from];
        let raw_bytes = extent.covered_px * self.pieces.raw_bytes_per_px.get(sender.plain.bytes_per_px);
        let bytes = match self.encoding {
            Encoding::Shared => extent.px * sender.plain.bytes_per_px,
            Encoding::Cropped => raw_bytes,
            Encoding::Compressed => raw_bytes * self.pieces.compressed_part.get(sender.compressed_part()),
        };
        Cost {
            send_ms: self.end_ms(self.from, End::Send, extent),
            transfer_ms: bytes * self.pieces.network.link(self.from, self.to).ms_per_byte,
            receive_ms: self.end_ms(self.to, End::Receive, extent),
            bytes,
        }
    }

    fn end_ms(&self, node: NodeId, end: End, extent: Extent) -> f64 {
        let common = self.pieces.common[self.encoding as usize][end as usize].get(1.0);
        let correction = self.pieces.own[node][self.encoding as usize][end as usize].get(common);
        correction * self.pieces.uncorrected_ms(node, self.encoding, end, extent)
    }
}
