//! How much a glTF file may ask for, given its size. Accessors without data, and data that is used many times over,
//! let a few bytes describe more than any machine can prepare or draw. docs/models.md lists the same numbers.

use crate::read::error::{Cause, Result};

/// The bytes that a model really holds: those of its own file and of its buffers, each counted once.
#[derive(Clone, Copy)]
pub(in crate::read) struct Allowance(pub u64);

impl Allowance {
    /// Vertices and triangles or lines to decode and prepare.
    pub fn check_geometry(self, count: u64) -> Result<()> {
        self.check("vertices and triangles", count, 250_000 + 16 * self.0)
    }

    pub fn check_decompressed_bytes(self, count: u64) -> Result<()> {
        self.check("bytes of decompressed geometry", count, (16 << 20) + 1024 * self.0)
    }

    pub fn check_instances(self, count: u64) -> Result<()> {
        self.check("instances", count, 250_000 + 2 * self.0)
    }

    /// The geometry of all instances. Both the instances and their mesh can grow with the file, so this is quadratic.
    pub fn check_drawn_geometry(self, count: u64) -> Result<()> {
        self.check("vertices and triangles to draw", count, (self.0 / 4).saturating_pow(2).saturating_add(4_000_000))
    }

    pub fn check_keyframes(self, count: u64) -> Result<()> {
        self.check("keyframes", count, 1_000_000 + 16 * self.0)
    }

    fn check(self, what: &'static str, count: u64, most: u64) -> Result<()> {
        if count > most { Err(Cause::OutOfProportion { what, count, most, bytes: self.0 }) } else { Ok(()) }
    }
}
