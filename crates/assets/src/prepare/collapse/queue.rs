//! Vertices in the rough order of what it costs to remove them. A heap would take as long as the collapses themselves.

const NONE: u32 = u32::MAX;
/// A cost goes by its exponent and the first three bits of its mantissa, so those in a bucket are within an eighth.
const IGNORED_BITS: u32 = 20;
const BUCKETS: usize = 1 << (31 - IGNORED_BITS);

/// A bucket queue. Its front never moves back.
pub(super) struct Queue {
    /// The first vertex in each bucket.
    heads: Vec<u32>,
    /// What follows each vertex in its bucket.
    links: Vec<u32>,
    front: usize,
}

fn bucket(cost: f32) -> usize {
    (cost.abs().to_bits() >> IGNORED_BITS) as usize
}

impl Queue {
    pub fn new(vertex_count: usize) -> Self {
        Self { heads: vec![NONE; BUCKETS], links: vec![NONE; vertex_count], front: 0 }
    }

    /// The vertex must not be in the queue.
    pub fn push(&mut self, vertex: u32, cost: f32) {
        self.links[vertex as usize] = std::mem::replace(&mut self.heads[bucket(cost).max(self.front)], vertex);
    }

    pub fn pop(&mut self) -> Option<u32> {
        self.front += self.heads[self.front..].iter().position(|&head| head != NONE)?;
        let vertex = self.heads[self.front];
        self.heads[self.front] = self.links[vertex as usize];
        Some(vertex)
    }

    /// Whether a vertex of that cost would be among the next.
    pub fn is_due(&self, cost: f32) -> bool {
        bucket(cost) <= self.front
    }
}
