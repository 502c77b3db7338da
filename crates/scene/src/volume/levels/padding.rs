//! Padding: one value, apart from all others, that fills the space where nothing was measured.
//!
//! A mask's background is such a value too, and so is a phantom's air. Leaving those out would make the faintest object
//! invisible, so only values that no background has can be padding.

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

    let high = quantile(sample, 0.995);
    let below = &sample[..sample.partition_point(|&value| value < high)];
    let span = span(below)?;
    let greatest = below[below.len() - 1];
    let is_fill = high >= HUGE_FILL || file_value(high) >= LEAST_HIGH_FILL && is_in_corner(volume, high);
    (is_fill && is_common(sample, high) && high - greatest >= 2.0 * span).then(|| {
        *measured = *measured.start()..=greatest.midpoint(high).min(high.next_down());
        high
    })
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
    let size = volume.shape.size;
    lattice(UVec3::splat(2)).any(|corner| volume.stored(index(size, corner * (size - 1))) == value)
}
