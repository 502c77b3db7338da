//! Giving the few vertices that some triangles use small numbers of their own.

const EMPTY: u32 = u32::MAX;
/// A surface has a sixth as many vertices as corners. A table of this many slots is small enough at any size.
const SMALL_TABLE: usize = 1 << 12;

/// Renumbers `indices` from zero in the order of first use, and returns the old number of each new one.
pub(super) fn renumber(indices: &mut [u32]) -> Vec<u32> {
    // A hash table of new numbers, which is never more than half full.
    let slot_count = (2 * indices.len()).min(SMALL_TABLE).max(indices.len() / 2);
    let mut slots = vec![EMPTY; slot_count.next_power_of_two()];
    let mut old = Vec::with_capacity(slots.len() / 2);
    for index in indices {
        if 2 * old.len() == slots.len() {
            slots = vec![EMPTY; 2 * slots.len()];
            for (new, &index) in (0..).zip(&old) {
                *find(&mut slots, &old, index) = new;
            }
        }
        let slot = find(&mut slots, &old, *index);
        if *slot == EMPTY {
            *slot = old.len() as u32;
            old.push(*index);
        }
        *index = *slot;
    }
    old
}

/// The slot that has an index's new number, or the empty one that is to have it.
#[inline]
fn find<'a>(slots: &'a mut [u32], old: &[u32], index: u32) -> &'a mut u32 {
    // Fibonacci hashing spreads consecutive numbers evenly, so that they hardly ever collide.
    let hash = u64::from(index.wrapping_mul(0x9e37_79b9));
    let mut slot = ((hash * slots.len() as u64) >> 32) as usize;
    while slots[slot] != EMPTY && old[slots[slot] as usize] != index {
        slot = (slot + 1) & (slots.len() - 1);
    }
    &mut slots[slot]
}
