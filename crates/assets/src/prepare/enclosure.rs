//! Sums over triangles that tell whether they enclose anything.

use glam::{DVec3, Vec3};

use super::regions::position_bits;
use super::triangle::Triangle;
use crate::mix::mix;

#[derive(Clone, Copy, Default)]
pub(super) struct Enclosure {
    /// The hashes of the edges that are run one way, less those that are run the other.
    balance: u64,
    whole: Cone,
    without_spikes: Cone,
    /// The apex of both cones. One on the surface keeps their precision.
    apex: Option<Vec3>,
}

/// The solid between some triangles and an apex.
#[derive(Clone, Copy, Default)]
struct Cone {
    /// Six times the signed volume.
    volume: f64,
    /// Twice the triangles' vector area, by which the volume changes as the apex moves.
    base: DVec3,
}

impl Cone {
    fn add(&mut self, other: Self, sign: f64, apex_offset: DVec3) {
        self.volume += sign * (other.volume + other.base.dot(apex_offset));
        self.base += sign * other.base;
    }
}

/// What stands for a position in the hash of an edge.
pub(super) fn hash_position(position: Vec3) -> u64 {
    let [x, y, z] = position_bits(position).map(u64::from);
    mix(mix(x << 32 | y) ^ z)
}

impl Enclosure {
    /// `hashes` has [`hash_position`] of each corner.
    #[inline]
    pub fn add_triangle(&mut self, triangle: Triangle, hashes: [u64; 3]) {
        let hash = |from: u64, to: u64| mix(from ^ to.rotate_left(17));
        let [a, b, c] = hashes;
        for (from, to) in [(a, b), (b, c), (c, a)] {
            self.balance = self.balance.wrapping_add(hash(from, to)).wrapping_sub(hash(to, from));
        }

        let apex = self.apex.get_or_insert_with(|| triangle.base_first().0[0]).as_dvec3();
        let [a, b, c] = triangle.0;
        let base = (b.as_dvec3() - a.as_dvec3()).cross(c.as_dvec3() - a.as_dvec3());
        let volume = base.dot(a.as_dvec3() - apex);
        self.whole.volume += volume;
        self.whole.base += base;
        if !triangle.is_spike() {
            self.without_spikes.volume += volume;
            self.without_spikes.base += base;
        }
    }

    /// Adds the triangles of `other`, turned round if `is_reversed`.
    pub fn add(&mut self, other: &Self, is_reversed: bool) {
        let Some(other_apex) = other.apex else { return };
        let apex_offset = other_apex.as_dvec3() - self.apex.get_or_insert(other_apex).as_dvec3();
        let sign = if is_reversed { -1.0 } else { 1.0 };
        self.whole.add(other.whole, sign, apex_offset);
        self.without_spikes.add(other.without_spikes, sign, apex_offset);
        let balance = if is_reversed { other.balance.wrapping_neg() } else { other.balance };
        self.balance = self.balance.wrapping_add(balance);
    }

    /// A surface is closed when each edge is run as often one way as the other. But one stray vertex can pull a spike
    /// through it whose volume outweighs the rest. Such a surface has no sure outside, and counts as open.
    pub fn is_closed(&self) -> bool {
        self.balance == 0 && self.whole.volume * self.without_spikes.volume >= 0.0
    }

    /// What it holds, if it is closed.
    pub fn volume(&self) -> f64 {
        self.whole.volume.abs() / 6.0
    }

    /// Whether it is closed, and wound inwards.
    pub fn is_inside_out(&self) -> bool {
        self.is_closed() && self.whole.volume < 0.0
    }
}
