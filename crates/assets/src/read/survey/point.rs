//! One point of a survey, as every format's reader gives it.

use bytemuck::{Pod, Zeroable};
use glam::DVec3;

/// It is packed, because temporary files hold all the points of a survey in this form.
#[repr(C, packed(4))]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(crate) struct Point {
    pub position: DVec3,
    /// NaN where the file has none.
    pub intensity: f32,
    /// Red, green and blue in 16 bits each, of which some files use only the lower 8.
    pub(super) color: [u16; 3],
    /// Its ASPRS class.
    pub class: u8,
    pub(super) flags: u8,
}

impl Point {
    /// The flag of a point whose `color` is from the file.
    pub(super) const HAS_COLOR: u8 = 1;
    /// The flag of a point that the file lists, but marks as deleted.
    pub(super) const WITHHELD: u8 = 2;

    pub(super) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}
