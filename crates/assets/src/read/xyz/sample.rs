//! Some rows from all over a table, from which its separator is confirmed and its unnamed columns are judged.

use std::collections::BTreeSet;

use super::rows::{self, Cell, MOST_COLUMNS, Rows, Separator};

const FIRST_ROWS: usize = 1000;
/// Further rows come from this many places, since a scan may well start with black or with holes.
const PLACES: usize = 8;
const ROWS_PER_PLACE: usize = 20_000;
/// One in so many of those is kept. It is a prime, so that it does not follow the columns of a grid.
const STRIDE: usize = 97;

pub(super) struct Sample<'a> {
    pub rows: Vec<Vec<Cell<'a>>>,
}

impl<'a> Sample<'a> {
    /// Each of the blocks starts with a row.
    pub fn of(blocks: &[&'a [u8]], separator: Separator) -> Self {
        let mut sample = Vec::new();
        for (place, block) in blocks.iter().step_by(blocks.len().div_ceil(PLACES)).enumerate() {
            let mut rows = Rows::new(block, separator, MOST_COLUMNS);
            for row in 0..ROWS_PER_PLACE {
                // What is wrong with a row is reported when the points are read.
                if !rows.advance().unwrap_or(false) {
                    break;
                }
                let is_kept = place == 0 && row < FIRST_ROWS || row % STRIDE == 0;
                if is_kept && super::count(rows.line).is_none() {
                    sample.push(std::mem::take(&mut rows.cells));
                }
            }
        }
        Self { rows: sample }
    }

    /// The most cells that a row has, without empty ones at its end.
    pub fn width(&self) -> usize {
        let ends = self.rows.iter().filter_map(|row| row.iter().rposition(|cell| !cell.is_empty()));
        ends.max().map_or(0, |last| last + 1)
    }

    pub fn is_rectangular(&self) -> bool {
        self.rows.iter().all(|row| row.len() == self.rows[0].len())
    }

    /// Whether some number has a comma that can only be a decimal one.
    pub fn has_decimal_commas(&self) -> bool {
        let has_comma = |cell: &&Cell| cell.contains(&b',') && !cell.contains(&b'.');
        self.rows.iter().flatten().filter(has_comma).any(|cell| rows::check_comma(cell).and(rows::number(cell)).is_ok())
    }

    pub fn column(&self, index: usize) -> Column {
        let cells = || self.rows.iter().map(|row| row.get(index).filter(|cell| !rows::is_missing(cell)));
        let numbers: Vec<_> = cells().map(|cell| rows::number(cell?).ok()).collect();
        let filled = cells().flatten().count();
        Column {
            index,
            is_empty: filled == 0,
            is_text: 2 * numbers.iter().flatten().count() < filled,
            has_decimals: cells().flatten().any(|cell| cell.iter().any(|byte| b".,".contains(byte))),
            values: numbers.into_iter().map(|number| number.unwrap_or(f64::NAN)).collect(),
        }
    }
}

pub(super) struct Column {
    pub index: usize,
    pub is_empty: bool,
    /// Whether most of its cells are not numbers.
    pub is_text: bool,
    /// Whether a cell has a decimal mark, even with only zeros after it.
    pub has_decimals: bool,
    /// One for each row of the sample, and NaN where that has no number.
    pub values: Vec<f64>,
}

impl Column {
    pub fn finite(&self) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().copied().filter(|value| value.is_finite())
    }

    pub fn lies_within(&self, low: f64, high: f64) -> bool {
        self.finite().all(|value| (low..=high).contains(&value))
    }

    pub fn is_whole(&self) -> bool {
        self.finite().all(|value| value == value.round())
    }

    pub fn is_zero(&self) -> bool {
        self.lies_within(0.0, 0.0)
    }

    pub fn is_constant(&self) -> bool {
        let first = self.finite().next();
        self.finite().all(|value| Some(value) == first)
    }

    /// How many different numbers it holds.
    pub fn distinct(&self) -> usize {
        self.finite().map(f64::to_bits).collect::<BTreeSet<_>>().len()
    }

    /// The width of its range, without a twentieth of the values at each end.
    pub fn spread(&self) -> f64 {
        let mut values: Vec<_> = self.finite().collect();
        values.sort_by(f64::total_cmp);
        let spared = values.len() / 20;
        values.iter().nth_back(spared).map_or(0.0, |high| high - values[spared])
    }

    /// The share of its first steps from row to row that pass `test`, if it holds whole numbers that all differ.
    pub fn share_of_steps(&self, test: impl Fn(f64) -> bool) -> Option<f64> {
        let values: Vec<_> = self.finite().collect();
        let steps = values.windows(2).take(FIRST_ROWS - 1).map(|pair| pair[1] - pair[0]);
        let is_list = values.len() >= 2 && self.distinct() == values.len() && self.is_whole();
        is_list.then(|| steps.clone().filter(|&step| test(step)).count() as f64 / steps.len() as f64)
    }

    /// Pearson's coefficient, without its sign. Neither column may be constant.
    pub fn correlation(&self, other: &Self) -> f64 {
        let pairs = || std::iter::zip(&self.values, &other.values).filter(|(a, b)| a.is_finite() && b.is_finite());
        let mean = |term: fn(f64, f64) -> f64| pairs().map(|(&a, &b)| term(a, b)).sum::<f64>() / pairs().count() as f64;
        let covariance = mean(|a, b| a * b) - mean(|a, _| a) * mean(|_, b| b);
        let own_variance = mean(|a, _| a * a) - mean(|a, _| a).powi(2);
        let other_variance = mean(|_, b| b * b) - mean(|_, b| b).powi(2);
        // Where the columns share too few rows this is NaN, which `max` turns into zero.
        (covariance / (own_variance * other_variance).sqrt()).abs().max(0.0)
    }
}
