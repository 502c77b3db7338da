//! Whether three unnamed columns can be a colour, and which is the colour where several can.

use std::collections::BTreeSet;

use glam::DVec3;

use super::sample::Column;

/// So few odd rows do not change what a column is taken for.
const ODD_ONE_IN: usize = 50;
/// Some programs scale a full channel to 256.
const BYTE_WHITE: f64 = 256.0;
/// The greatest return number of a laser scan, and its greatest standard class.
const MOST_RETURNS: f64 = 7.0;
const MOST_CLASSES: f64 = 31.0;
/// The weights of red, green and blue in a grey: equal, and those of BT.601 and BT.709.
const GREYS: [[f64; 3]; 3] = [[1.0 / 3.0; 3], [0.299, 0.587, 0.114], [0.2126, 0.7152, 0.0722]];

/// Whether the values pass `test` in all but a few of the rows that are not black.
fn mostly(channels: &[Column], test: impl Fn(f64) -> bool) -> bool {
    let rows_with = |test: &dyn Fn(f64) -> bool| {
        let has = |row: &usize| channels.iter().map(|it| it.values[*row]).any(|value| value.is_finite() && test(value));
        (0..channels[0].values.len()).filter(has).count()
    };
    rows_with(&|value| !test(value)) <= rows_with(&|value| value != 0.0) / ODD_ONE_IN
}

fn is_within(channels: &[Column], white: f64) -> bool {
    mostly(channels, |value| (0.0..=white).contains(&value))
}

/// `None` unless the channels share one range: fractions up to 1, or whole numbers of 8 or of 16 bits.
pub(super) fn evidence(triple: &[Column], is_expected: bool) -> Option<u32> {
    let is_whole = mostly(triple, |value| value == value.round());
    let is_wide = |channel: &[Column]| !is_within(channel, BYTE_WHITE) || channel[0].is_zero();
    // CloudCompare writes scalars with decimals and channels without.
    let is_written_alike = triple.iter().all(|channel| channel.has_decimals == triple[0].has_decimals);
    if is_within(triple, 0.0) {
        // The rows that were not sampled may have colours. If they do not, the zeros are dropped later.
        Some(1)
    } else if is_within(triple, 1.0) {
        Some(if is_whole { 2 } else { 5 })
    } else if !is_whole || !is_within(triple, 65_535.0) {
        None
    } else if is_within(triple, MOST_RETURNS) {
        // These are counts or classes, unless the format says otherwise: a colour would be black.
        is_expected.then_some(1)
    } else if is_within(triple, BYTE_WHITE) || triple.chunks(1).all(is_wide) {
        let is_doubtful = !is_within(triple, BYTE_WHITE) && triple.iter().any(Column::is_zero);
        Some(4 + u32::from(is_written_alike) - u32::from(is_doubtful))
    } else {
        None
    }
}

/// A colour could begin at each of the `starts` in `columns`. Leaves the likeliest, which are several only in a tie.
pub(super) fn narrow(starts: &mut Vec<usize>, columns: &[Column], position: &[Column]) {
    let triple = |start: usize| &columns[start..][..3];
    let is_opaque = |alpha: &Column| alpha.lies_within(255.0, 255.0) || alpha.lies_within(1.0, 1.0);
    if matches!(starts[..], [first, second] if second == first + 1 && is_opaque(&columns[first + 3])) {
        starts.truncate(1);
    }
    // The surer signs come first.
    prefer(starts, |start| !has_label(triple(start), MOST_RETURNS));
    prefer(starts, |start| is_widened(triple(start)));
    prefer(starts, |start| {
        let mut beside = [start.checked_sub(1), Some(start + 3)].into_iter().filter_map(|at| columns.get(at?));
        beside.any(|column| is_grey_of(column, triple(start)))
    });
    take_leader(starts, 0.7, 0.2, |start| likeness(triple(start)));
    prefer(starts, |start| !has_label(triple(start), MOST_CLASSES));
    prefer(starts, |start| is_palette(triple(start)));
    take_leader(starts, 0.7, 0.4, |start| likeness_to_position(triple(start), position));
    take_leader(starts, 0.8, 0.4, |start| likeness_of_spread(triple(start)));
}

/// Leaves the starts that pass `test`, unless none does.
fn prefer(starts: &mut Vec<usize>, test: impl Fn(usize) -> bool) {
    if starts.len() > 1 && starts.iter().any(|&start| test(start)) {
        starts.retain(|&start| test(start));
    }
}

/// Leaves the start with the highest score, if that is high enough and plainly ahead. A negative score rules one out.
fn take_leader(starts: &mut Vec<usize>, least: f64, least_lead: f64, score: impl Fn(usize) -> f64) {
    let mut ranked: Vec<_> = starts.iter().map(|&start| (score(start), start)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    if let [(first, leader), (second, _), ..] = ranked[..]
        && first - second >= least_lead
        && (first >= least || second < 0.0)
    {
        *starts = vec![leader];
    }
}

/// Whether one column stays within `most`, beside one that goes far beyond.
fn has_label(triple: &[Column], most: f64) -> bool {
    let is_label = |column: &[Column]| is_within(column, most) && !column[0].is_zero();
    !is_within(triple, 4.0 * most) && triple.chunks(1).any(is_label)
}

/// Whether these are bytes scaled to 16 bits, as the colours of LAS files usually are.
fn is_widened(triple: &[Column]) -> bool {
    !is_within(triple, BYTE_WHITE) && [256.0, 257.0].iter().any(|step| mostly(triple, |value| value % step == 0.0))
}

/// Whether `column` is an intensity that was computed from this colour.
fn is_grey_of(column: &Column, triple: &[Column]) -> bool {
    let differs = |row: usize, weights: [f64; 3]| {
        let color = DVec3::from([0, 1, 2].map(|channel| triple[channel].values[row]));
        (color.dot(weights.into()) - column.values[row]).abs() > 1.0
    };
    let rows = column.values.len();
    let is_grey = |weights| (0..rows).filter(|&row| differs(row, weights)).count() <= rows / ODD_ONE_IN;
    // Rounding would hide any difference between fractions.
    !is_within(triple, 1.0) && !column.is_constant() && GREYS.into_iter().any(is_grey)
}

/// Whether a few colours are used again and again, as in a cloud that is coloured by class.
fn is_palette(triple: &[Column]) -> bool {
    let rows = triple[0].values.len();
    let colors: BTreeSet<_> =
        (0..rows).map(|row| [0, 1, 2].map(|channel| triple[channel].values[row].to_bits())).collect();
    colors.len() <= MOST_CLASSES as usize && 8 * colors.len() <= rows
}

/// The channels of one colour are constant together or vary together. Gives -1 if they do neither, and else up to 1.
fn likeness(triple: &[Column]) -> f64 {
    match triple.iter().filter(|channel| channel.is_constant()).count() {
        3 => 1.0,
        0 => [(0, 1), (1, 2), (0, 2)].map(|(a, b)| triple[a].correlation(&triple[b])).into_iter().fold(1.0, f64::min),
        _ => -1.0,
    }
}

/// From 0 to 1: how closely every channel follows some coordinate, as those of a colour ramp do.
fn likeness_to_position(triple: &[Column], position: &[Column]) -> f64 {
    let closest = |channel: &Column| {
        let axes = position.iter().filter(|axis| !axis.is_constant() && !channel.is_constant());
        axes.map(|axis| channel.correlation(axis)).fold(0.0, f64::max)
    };
    triple.iter().map(closest).fold(1.0, f64::min)
}

/// From 0 to 1: the narrowest channel's spread as a part of the widest one's.
fn likeness_of_spread(triple: &[Column]) -> f64 {
    let spreads = DVec3::from([0, 1, 2].map(|channel| triple[channel].spread()));
    spreads.min_element() / spreads.max_element().max(f64::MIN_POSITIVE)
}
