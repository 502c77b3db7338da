//! Ordering things so that neighbours in the order are neighbours in space.

use glam::Vec3;

use crate::bounds::Extent;

/// Reorders `items` so that the first `count` lie on one side of a plane across their longest axis.
pub(super) fn split<T>(items: &mut [T], count: usize, position: &impl Fn(&T) -> Vec3) {
    let sample = items.iter().step_by(items.len() / 1024 + 1).map(position);
    let axis = Extent::around(sample).half.max_position();
    items.select_nth_unstable_by(count, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
}

/// Sorts as a k-d tree would, until every run of `leaf` items is one of its cells.
pub(crate) fn sort<T: Send>(items: &mut [T], leaf: usize, position: &(impl Fn(&T) -> Vec3 + Sync)) {
    if items.len() <= leaf {
        return;
    }
    let count = items.len().div_ceil(leaf).next_power_of_two() / 2 * leaf;
    split(items, count, position);
    let (low, high) = items.split_at_mut(count);
    if count > 4096 {
        rayon::join(|| sort(low, leaf, position), || sort(high, leaf, position));
    } else {
        sort(low, leaf, position);
        sort(high, leaf, position);
    }
}
