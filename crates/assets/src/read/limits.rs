//! How much a model may ask for. docs/models.md lists the same numbers.

use super::error::{Cause, Result};

pub(super) struct Limit {
    pub what: &'static str,
    pub most: u64,
}

pub(super) const VERTICES: Limit = Limit { what: "vertices", most: 1_000_000_000 };
pub(super) const TRIANGLES: Limit = Limit { what: "triangles", most: 1_000_000_000 };
pub(super) const LINES: Limit = Limit { what: "line segments", most: 1_000_000_000 };
pub(super) const INSTANCES: Limit = Limit { what: "instances", most: 20_000_000 };
pub(super) const MATERIALS: Limit = Limit { what: "materials", most: 1_000_000 };
pub(super) const KEYFRAMES: Limit = Limit { what: "keyframes", most: 100_000_000 };
pub(super) const NESTING: Limit = Limit { what: "levels of nested nodes", most: 10_000 };
pub(super) const LIST_ITEMS: Limit = Limit { what: "items in one list", most: 10_000_000 };
/// They cost the file nothing, so nothing else bounds them.
pub(super) const IMPLIED_ELEMENTS: Limit = Limit { what: "elements without a buffer view", most: 20_000_000 };
pub(super) const IMPLIED_INSTANCES: Limit = Limit { what: "instances without a transform of their own", most: 100 };
pub(super) const DECOMPRESSED_BYTES: Limit = Limit { what: "bytes of decompressed geometry", most: 16 << 30 };
pub(super) const FILE_BYTES: u64 = 128 << 30;
pub(super) const SIDE_FILES: Limit = Limit { what: "side files", most: 50_000 };
pub(super) const CORNERS: Limit = Limit { what: "corners in a face", most: 1_000_000 };
/// Ear clipping takes quadratic time at worst.
pub(super) const CONCAVE_CORNERS: Limit = Limit { what: "corners in a concave face", most: 20_000 };
pub(super) const HEADER_LINES: Limit = Limit { what: "lines in the header", most: 10_000 };
pub(super) const TEXTURE_SIDE: Limit = Limit { what: "pixels along one side", most: 16_384 };
pub(super) const TEXTURE_BYTES: Limit = Limit { what: "bytes of decoded textures", most: 16 << 30 };
pub(super) const VOLUME_SIDE: Limit = Limit { what: "voxels along one side", most: 16_384 };
pub(super) const VOLUME_BYTES: Limit = Limit { what: "bytes of voxels", most: 64 << 30 };
pub(super) const TRANSFER_POINTS: Limit = Limit { what: "points in a transfer function", most: 100_000 };
/// The square of a distance must fit in 32 bits.
pub(super) const COORDINATE: f32 = 1e18;

impl Limit {
    #[inline]
    pub fn check(&self, count: u64) -> Result<()> {
        if count > self.most { Err(Cause::Limit { what: self.what, count, most: self.most }) } else { Ok(()) }
    }
}

/// Makes room for a count that the file chose: where `Vec::reserve` would abort, this is an error.
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| Cause::Memory((more as u64).saturating_mul(size_of::<T>() as u64)))
}

pub(super) fn append<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<()> {
    reserve(items, more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

/// `length` is at least the present one.
#[inline]
pub(super) fn resize<T: Copy>(items: &mut Vec<T>, length: usize, filler: T) -> Result<()> {
    reserve(items, length - items.len())?;
    items.resize(length, filler);
    Ok(())
}

pub(super) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.len())?;
    all.extend(items);
    Ok(all)
}

/// Fails unless `bytes` can be had now. For use before a library that aborts when memory runs out.
pub(super) fn probe_memory(bytes: u64) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    reserve(&mut probe, usize::try_from(bytes).unwrap_or(usize::MAX))?;
    // The optimiser may remove an allocation that is never used.
    std::hint::black_box(&probe);
    Ok(())
}
