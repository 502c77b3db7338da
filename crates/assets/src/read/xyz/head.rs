//! What stands above the points of a table: titles, the names of its columns, their units, and a count.

use super::names::Names;
use super::rows::{self, Rows, Separator, is_remark};
use crate::read::error::{Result, invalid};
use crate::read::{limits, text};

/// How far a row may reach while it is not yet known to be a point.
const MOST_ROW_BYTES: usize = 1 << 15;
/// After this many rows with a label before their numbers, no line of names is expected any more.
const LABELLED_ROWS: usize = 100;

pub(super) struct Head<'a> {
    pub text: &'a [u8],
    /// The last line that names coordinates.
    pub names: Option<Names<'a>>,
    /// That of the first point.
    pub separator: Separator,
    /// From the first point on.
    pub body: &'a [u8],
}

impl<'a> Head<'a> {
    pub fn of(file: &'a [u8]) -> Result<Self> {
        let mut names: Option<Names> = None;
        // The first of the latest run of rows that have a label before their numbers, and the length of that run.
        let mut labelled: Option<(Row, usize)> = None;
        let head = |row: Row, names| {
            let (text, body) = file.split_at(row.start);
            Self { text, names, separator: row.separator, body }
        };
        for line in text::lines(file).take(limits::HEADER_LINES.most as usize) {
            let start = line_start(file, line);
            let as_named = names.as_ref().map(|names| Row::split(file, start, names.separator)).filter(|row| {
                row.separator != Separator::Space && names.as_ref().is_some_and(|names| row.has_coordinates(names))
            });
            let row = as_named.unwrap_or_else(|| Row::at(file, start));
            if is_remark(line) {
                // A comment may hold the names, but does not displace a line of them.
                if labelled.is_none() && names.as_ref().is_none_or(|names| names.is_remark) {
                    names = Names::of(window(file, row.start)).or(names);
                }
            } else if row.starts_with_numbers() || names.as_ref().is_some_and(|names| row.fits(names)) {
                // A title may hold three numbers too, but has not the shape of the points below it.
                let first = labelled.map(|(first, _)| first).filter(|first| first.is_like(&row));
                return Ok(head(first.unwrap_or(row), names));
            } else if row.has_three_numbers() {
                labelled = match labelled {
                    Some((_, LABELLED_ROWS)) => break,
                    Some((first, count)) if first.separator == row.separator => Some((first, count + 1)),
                    _ => Some((row, 1)),
                };
            } else if let Some(found) = Names::of(window(file, row.start)) {
                names = Some(found);
                labelled = None;
            }
        }
        match labelled {
            Some((first, 2..)) => Ok(head(first, names)),
            _ => Err(invalid!("it is not a table of points: no line holds x, y and z as numbers")),
        }
    }
}

fn window(file: &[u8], start: usize) -> &[u8] {
    &file[start..file.len().min(start + MOST_ROW_BYTES)]
}

fn line_start(file: &[u8], trimmed_line: &[u8]) -> usize {
    let before = &file[..text::offset_in(file, trimmed_line)];
    memchr::memrchr2(b'\n', b'\r', before).map_or(0, |line_end| line_end + 1)
}

struct Row {
    /// Its place in the file.
    start: usize,
    separator: Separator,
    is_number: Vec<bool>,
    is_missing: Vec<bool>,
}

impl Row {
    fn split(file: &[u8], start: usize, separator: Separator) -> Self {
        let cells = Rows::first(window(file, start), separator);
        let is_number = cells.iter().map(|cell| rows::number(cell).is_ok()).collect();
        let is_missing = cells.iter().map(|cell| rows::is_missing(cell)).collect();
        Self { start, separator, is_number, is_missing }
    }

    /// Split by the separator that gives the most numbers.
    fn at(file: &[u8], start: usize) -> Self {
        let [first, others @ ..] = Separator::ALL.map(|separator| Self::split(file, start, separator));
        let best =
            others.into_iter().fold(first, |best, other| if other.numbers() > best.numbers() { other } else { best });
        // Where commas may be decimal ones, they must not split cells.
        let line = rows::first_line(window(file, start));
        if best.has_text() && (line.contains(&b'.') || line.windows(2).any(|pair| pair == b", ")) {
            let mixed = Self::split(file, start, Separator::Mixed);
            if !mixed.has_text() && mixed.numbers() > best.numbers() {
                return mixed;
            }
        }
        best
    }

    fn has_text(&self) -> bool {
        std::iter::zip(&self.is_number, &self.is_missing).any(|(is_number, is_missing)| !is_number && !is_missing)
    }

    fn numbers(&self) -> usize {
        self.is_number.iter().filter(|&&is_number| is_number).count()
    }

    /// A damaged first point must not pass for a title, so two numbers are enough.
    fn starts_with_numbers(&self) -> bool {
        self.is_number.starts_with(&[true; 2]) || self.count_coordinates(0..3) == Some(2)
    }

    /// How many of these cells are numbers, unless one of them is absent or holds text.
    fn count_coordinates(&self, columns: impl Iterator<Item = usize>) -> Option<usize> {
        let count = |column: usize| match self.is_number.get(column)? {
            true => Some(1),
            false => self.is_missing[column].then_some(0),
        };
        columns.map(count).sum()
    }

    fn has_three_numbers(&self) -> bool {
        self.is_number.windows(3).any(|three| three == [true; 3])
    }

    /// A row of units, or a count, has no two numbers where the coordinates are.
    fn has_coordinates(&self, names: &Names) -> bool {
        names.position_columns().filter(|&column| self.is_number.get(column) == Some(&true)).count() >= 2
    }

    fn fits(&self, names: &Names) -> bool {
        let is_incomplete = self.count_coordinates(names.position_columns()) == Some(1);
        self.has_coordinates(names) || is_incomplete || self.has_three_numbers() && !names.is_remark
    }

    /// Whether both have a label, three numbers, and either a description or none.
    fn is_like(&self, other: &Self) -> bool {
        self.separator == other.separator
            && self.is_number.get(1..4) == other.is_number.get(1..4)
            && self.is_number.len().min(5) == other.is_number.len().min(5)
    }
}
