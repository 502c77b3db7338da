//! Tables with a value, red, green, blue and opacity in each row, in that order unless a row of names gives another.

use super::{TransferFile, add};
use crate::read::error::{Result, invalid};
use crate::read::text;
use crate::volume::Transfer;

/// The words that name each column, in the usual order of the columns.
const NAMES: [&[&str]; 5] = [
    &["value", "values", "val", "v", "scalar", "scalars", "intensity", "density", "hu", "x", "position"],
    &["red", "r"],
    &["green", "g"],
    &["blue", "b"],
    &["opacity", "alpha", "a", "o"],
];
/// Tried in turn until a row has the right number of cells. A comma that parts no cells is a decimal comma.
const SEPARATORS: [&[char]; 4] = [&['\t', ';', ',', ' '], &['\t', ';', ' '], &['\t', ';', ','], &['\t', ';']];
const MOST_COLUMNS: usize = 64;

struct Columns {
    /// Where each of [`NAMES`] is in a row.
    places: [usize; 5],
    count: usize,
    /// Whether rows may start with a number that has no name, as pandas writes them.
    may_have_index: bool,
}

pub(super) fn read(text: &str, window: [f64; 2]) -> Result<TransferFile> {
    let transfer = Transfer { colors: Vec::new(), opacities: Vec::new() };
    let mut file = TransferFile { transfer, follows_window: false };
    let mut columns = Columns { places: [0, 1, 2, 3, 4], count: 5, may_have_index: false };
    for line in text.split(['\n', '\r']).map(str::trim) {
        let (row, comment) = line.split_once('#').unwrap_or((line, ""));
        let is_above_points = file.transfer.colors.is_empty();
        let read = if cells(row, SEPARATORS[0]).is_empty() {
            // A comment may name the columns too, but may as well be any sentence.
            if is_above_points && let Ok(Some(named)) = Columns::named(comment) {
                columns = if named.count == NAMES.len() { named } else { columns };
            }
            Ok(())
        } else if is_above_points && is_title(row) {
            Columns::named(row).map(|named| named.into_iter().for_each(|named| columns = named))
        } else {
            add_row(&mut file, row, &columns, window)
        };
        read.map_err(|cause| text::at_line(cause, text.as_bytes(), line.as_bytes()))?;
    }
    Ok(file)
}

fn add_row(file: &mut TransferFile, row: &str, columns: &Columns, window: [f64; 2]) -> Result<()> {
    let cells = columns.pick(row)?;
    if cells.iter().any(|cell| cell.contains('.'))
        && let Some(cell) = cells.iter().find(|cell| cell.contains(','))
    {
        let cell = text::quoted(cell.as_bytes());
        return Err(invalid!("the comma in {cell} may mark thousands or decimals; write it without"));
    }
    let [value, levels @ ..] = cells;
    file.follows_window |= value.ends_with('%');
    let value = number(value, window)?;
    let [red, green, blue, opacity] = levels.map(|cell| number(cell, [0.0, 1.0]));
    add(&mut file.transfer.colors, value, [red?, green?, blue?])?;
    add(&mut file.transfer.opacities, value, [opacity?])
}

impl Columns {
    /// The columns that a row above the points names. `None` if it is only a title, or fits the usual order.
    fn named(row: &str) -> Result<Option<Self>> {
        // A name may hold spaces, unless they are what parts the names.
        let mut names = cells(row, SEPARATORS[2]);
        if names.len() < NAMES.len() {
            names = cells(row, SEPARATORS[0]);
        }
        let meanings: Vec<_> = names.iter().map(|name| meaning(name)).collect();
        let is_usual = meanings.iter().enumerate().all(|(place, meaning)| meaning.is_none_or(|usual| usual == place));
        let mut places = [0, 1, 2, 3, 4].map(|wanted| {
            let mut places = (0..names.len()).filter(|&place| meanings[place] == Some(wanted));
            places.next().filter(|_| places.next().is_none())
        });
        // Four names of five leave no doubt about the last.
        if names.len() == NAMES.len() && places.iter().flatten().count() == NAMES.len() - 1 {
            let last = (0..names.len()).find(|&place| !places.contains(&Some(place)));
            places = places.map(|place| place.or(last));
        }
        if let [Some(value), Some(red), Some(green), Some(blue), Some(opacity)] = places {
            let may_have_index = row.trim_start_matches("\"\"").starts_with([',', ';']);
            return Ok(Some(Self { places: [value, red, green, blue, opacity], count: names.len(), may_have_index }));
        }
        if !is_usual && names.len() >= NAMES.len() && meanings.iter().flatten().count() >= 3 {
            return Err(invalid!("its columns cannot be told apart; name them value, red, green, blue and opacity"));
        }
        Ok(None)
    }

    /// A row's cells, in the order of [`NAMES`].
    fn pick<'a>(&self, row: &'a str) -> Result<[&'a str; 5]> {
        for separators in SEPARATORS {
            let cells = cells(row, separators);
            let has_index = self.may_have_index && cells.len() == self.count + 1 && !row.starts_with([',', ';']);
            if cells.len() == self.count || has_index {
                return Ok(self.places.map(|place| cells[place + usize::from(has_index)]));
            }
        }
        Err(invalid!("expected {} cells, with a value, red, green, blue and opacity", self.count))
    }
}

/// Which of [`NAMES`] a column's name is. In "Red value", the colour counts.
fn meaning(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|letter: char| !letter.is_alphabetic()).collect();
    let named = |least_letters: usize| {
        NAMES.iter().rposition(|names| words.iter().any(|word| word.len() >= least_letters && names.contains(word)))
    };
    named(2).or_else(|| named(1))
}

fn is_title(row: &str) -> bool {
    let cells = cells(row, SEPARATORS[0]);
    let numbers = cells.iter().filter(|cell| number(cell, [0.0; 2]).is_ok()).count();
    2 * numbers < cells.len() && !row.starts_with(|letter: char| letter.is_ascii_digit())
}

/// The cells that are not empty, without their quotes.
fn cells<'a>(row: &'a str, separators: &[char]) -> Vec<&'a str> {
    let mut is_quoted = false;
    let cells = row.split(|letter| {
        is_quoted ^= letter == '"';
        !is_quoted && separators.contains(&letter)
    });
    let cells = cells.map(|cell| cell.trim().trim_matches('"').trim());
    cells.filter(|cell| !cell.is_empty()).take(MOST_COLUMNS).collect()
}

/// A percentage runs from `zero` to `hundred`.
fn number(cell: &str, [zero, hundred]: [f64; 2]) -> Result<f64> {
    let cell = cell.replace(',', ".");
    match cell.strip_suffix('%') {
        Some(percent) => Ok(zero + (hundred - zero) * text::number(percent.trim_end().as_bytes())? / 100.0),
        None => text::number(cell.as_bytes()),
    }
}
