//! Padding: one value, apart from all others, that fills the space where nothing was measured.
//!
//! A mask's background is such a value too, and so is a phantom's air. Leaving those out would make the faintest object
//! invisible, so a value that a background may have is padding only around data with a background of their own.

use std::ops::RangeInclusive;

use glam::UVec3;

use super::quantile;
use crate::volume::{Volume, index, lattice};

/// A volume that was resampled has its scanner's padding and the resampler's.
pub(super) const MOST_VALUES: usize = 3;
/// In Hounsfield units. Scanners pad with less: -2000, -2048, -3024 or -32768.
const LEAST_AIR: f64 = -1024.0;
/// Noise does not take air below this.
const LEAST_NOISY_AIR: f64 = -1200.0;
/// The one usual fill value above that of air.
const SMALL_FILL: f64 = -999.0;
/// Fill values that lie above the data start here. In 16 bits without a sign, -2000 reads as 63536.
const LEAST_HIGH_FILL: f64 = 9999.0;
/// No data reaches this by itself, as a bright object may reach 65535.
const HUGE_FILL: f32 = 1e9;
/// Any value may be padding if it lies this many spans below the data, or half as many above.
const MANY_SPANS: f32 = 8.0;
/// No object is so even that its air lies this many spans away.
const COUNTLESS_SPANS: f32 = 200.0;
/// Where air or flesh lies once 32768 is added to Hounsfield units, which turns a padding of -32768 into zero.
const SHIFTED_CT: RangeInclusive<f64> = 31_600.0..=33_000.0;
/// Data with no more different values than this may be labels, unless they span a wide range.
const MOST_LABELS: usize = 16;
const WIDE_SPAN: f32 = 256.0;

/// Looks for padding at either end of a sorted sample. Narrows `measured` to leave it out, and returns its value.
pub(super) fn exclude(volume: &Volume, sample: &[f32], measured: &mut RangeInclusive<f32>) -> Option<f32> {
    if sample.is_empty() {
        return None;
    }
    let file_value = |stored: f32| f64::from(stored) + volume.shape.offset;

    // A few stray voxels may lie beyond the padding.
    let low = quantile(sample, 0.005);
    let above = &sample[sample.partition_point(|&value| value <= low)..];
    if (file_value(low) < LEAST_AIR || file_value(low) == SMALL_FILL)
        && is_common(sample, low)
        && let Some(span) = span(above)
    {
        let is_in_corner = is_in_corner(volume, low);
        // Resampling leaves a rim of values between the padding and the air.
        let air = quantile(above, 0.05);
        let has_rim = file_value(above[0]) < LEAST_NOISY_AIR && air - above[0] >= 0.1 * span;
        if is_in_corner && has_rim && air - low >= 0.2 * span {
            *measured = air - 0.05 * span..=*measured.end();
            return Some(low);
        }
        if above[0] - low >= span * if is_in_corner { 0.1 } else { 4.0 } {
            *measured = low.midpoint(above[0]).max(low.next_up())..=*measured.end();
            return Some(low);
        }
    }
    if let Some(least) = least_above_any_fill(volume, sample, low, above) {
        *measured = least..=*measured.end();
        return Some(low);
    }

    let high = quantile(sample, 0.995);
    let below = &sample[..sample.partition_point(|&value| value < high)];
    let span = span(below)?;
    let greatest = below[below.len() - 1];
    let is_fill = high >= HUGE_FILL || file_value(high) >= LEAST_HIGH_FILL && is_in_corner(volume, high)
        // A bright object may reach a corner or a whole side, but does not surround the rest.
        || file_value(high) != 0.0 && corners_of(volume, high) > 4 && high - greatest >= MANY_SPANS / 2.0 * span;
    (is_fill && is_common(sample, high) && high - greatest >= 2.0 * span).then(|| {
        *measured = *measured.start()..=greatest.midpoint(high).min(high.next_down());
        high
    })
}

/// The least measured value, if `fill` is padding although a background could have that value too.
fn least_above_any_fill(volume: &Volume, sample: &[f32], fill: f32, above: &[f32]) -> Option<f32> {
    let file_value = |stored: f32| f64::from(stored) + volume.shape.offset;
    let span = span(above)?;
    let floor = quantile(above, 0.05);
    let gap = floor - fill;
    let are_labels = span < WIDE_SPAN && above.chunk_by(|a, b| a == b).count() <= MOST_LABELS;
    if gap < MANY_SPANS * span || are_labels || !is_common(sample, fill) || !is_in_corner(volume, fill) {
        return None;
    }
    let has_rim = above[0] < floor - span;
    let least = if has_rim { floor - 0.05 * span } else { fill.midpoint(above[0]).max(fill.next_up()) };

    // A scanner's field of view takes up much of the volume, and the object in it is surrounded by lower values.
    let is_large = 3 * above.len() >= sample.len();
    let has_background = || outermost(volume, least).is_some_and(|value| value <= floor + 0.25 * span);
    let is_padding = match file_value(fill) {
        0.0 => is_large && (has_background() || span >= WIDE_SPAN && SHIFTED_CT.contains(&file_value(floor))),
        _ if gap >= COUNTLESS_SPANS * span => true,
        LEAST_AIR..SMALL_FILL => is_large && has_background(),
        _ => is_large,
    };
    is_padding.then_some(least)
}

/// The median of the first values from `least` up that rays along X meet.
fn outermost(volume: &Volume, least: f32) -> Option<f32> {
    const RAYS: UVec3 = UVec3::new(1, 16, 16);
    let size = volume.shape.size;
    let first_met = |ray: UVec3| {
        let start = index(size, ray * size / RAYS);
        (start..start + size.x as usize).map(|voxel| volume.stored(voxel)).find(|&value| value >= least)
    };
    let mut values: Vec<_> = lattice(RAYS).filter_map(first_met).collect();
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}

fn is_common(sample: &[f32], value: f32) -> bool {
    let count = sample.iter().filter(|&&other| other == value).count();
    count > 1 && 100 * count >= sample.len()
}

/// How far most values of a sorted sample spread. `None` if they are all one, which is then the object of a mask.
fn span(sorted: &[f32]) -> Option<f32> {
    let whole = sorted.last()? - sorted.first()?;
    [quantile(sorted, 0.99) - quantile(sorted, 0.05), whole].into_iter().find(|&span| span > 0.0)
}

fn is_in_corner(volume: &Volume, value: f32) -> bool {
    corners_of(volume, value) > 0
}

/// How many of the eight corners have that value.
fn corners_of(volume: &Volume, value: f32) -> usize {
    let size = volume.shape.size;
    lattice(UVec3::splat(2)).filter(|corner| volume.stored(index(size, corner * (size - 1))) == value).count()
}
