//! Text into rows of cells, and cells into numbers. Only rows that hold a quote go through the CSV reader.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::read::error::{Result, invalid};
use crate::read::limits;
use crate::read::text::{self, Words, quoted};

/// Columns after these are never looked at.
pub(super) const MOST_COLUMNS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Separator {
    Semicolon = b';',
    Bar = b'|',
    Tab = b'\t',
    Comma = b',',
    /// Any run of white space, so no cell is empty.
    Space = b' ',
    /// Any run of white space, commas and semicolons, as in "x y z, r g b". It is only for rows of bare numbers.
    Mixed = 0,
}

impl Separator {
    /// Where several serve equally, the earliest is taken.
    pub const ALL: [Self; 5] = [Self::Semicolon, Self::Bar, Self::Tab, Self::Comma, Self::Space];
}

/// Without its quotes and the white space around it.
pub(super) type Cell<'a> = Cow<'a, [u8]>;

pub(super) struct Rows<'a> {
    rest: &'a [u8],
    separator: Separator,
    most_cells: usize,
    /// Made at the first quote.
    csv: Option<Reader>,
    /// Those of the current row, up to `most_cells`.
    pub cells: Vec<Cell<'a>>,
    /// The current row's first line. It is not trimmed, because a tab there may end an empty cell.
    pub line: &'a [u8],
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a [u8], separator: Separator, most_cells: usize) -> Self {
        Self { rest: text, separator, most_cells, csv: None, cells: Vec::new(), line: &text[..0] }
    }

    /// The cells of the row that starts `text`, even if it is a remark.
    pub fn first(text: &'a [u8], separator: Separator) -> Vec<Cell<'a>> {
        let mut rows = Self::new(text, separator, MOST_COLUMNS);
        rows.line = first_line(text);
        // A quote that is not closed is reported when the points are read, if this row is one of them.
        _ = rows.split();
        rows.cells
    }

    /// Moves to the next row that is not a remark, and says whether there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        while !self.rest.is_empty() {
            self.line = first_line(self.rest);
            if !is_remark(self.line) {
                return self.split().map(|()| true);
            }
            self.skip_line();
        }
        Ok(false)
    }

    #[inline]
    fn skip_line(&mut self) {
        self.rest = self.rest.get(self.line.len() + 1..).unwrap_or_default();
    }

    #[inline]
    fn split(&mut self) -> Result<()> {
        self.cells.clear();
        let line = self.line;
        match (memchr::memchr(b'"', line), self.separator) {
            (_, Separator::Mixed) => {
                let cells = line.split(|byte| b" \t,;".contains(byte)).filter(|cell| !cell.is_empty());
                self.cells.extend(cells.take(self.most_cells).map(Cow::Borrowed));
            }
            (None, Separator::Space) => self.cells.extend(Words(line).take(self.most_cells).map(Cow::Borrowed)),
            (None, separator) => {
                let cells = line.split(|&byte| byte == separator as u8).take(self.most_cells);
                self.cells.extend(cells.map(|cell| Cow::Borrowed(cell.trim_ascii())));
            }
            (Some(_), Separator::Space) => {
                let spaced = line.trim_ascii().iter().map(|&byte| if byte == b'\t' { b' ' } else { byte });
                self.split_quoted(&limits::collect(spaced)?);
            }
            (Some(_), _) => {
                // A quoted cell may hold line ends, so the row may be longer than its line.
                let (row, rest) = self.rest.split_at(self.split_quoted(self.rest));
                self.rest = rest;
                if row.trim_ascii_end().len() > line.len() && has_open_quote(row) {
                    return Err(invalid!("a cell starts with a quote that is never closed"));
                }
                return Ok(());
            }
        }
        self.skip_line();
        Ok(())
    }

    /// Returns the length of the row that starts `text`.
    fn split_quoted(&mut self, text: &[u8]) -> usize {
        let csv = self.csv.get_or_insert_with(|| ReaderBuilder::new().delimiter(self.separator as u8).build());
        csv.reset();
        let mut rest = text;
        // Numbers and names are short, so only the start of a longer cell is kept.
        let mut cell = [0; 256];
        let mut overflow = [0; 256];
        loop {
            // People type a space after a comma, where the reader would take the next quote for part of the cell.
            rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
            let mut length = 0;
            let is_last = loop {
                let room = if length < cell.len() { &mut cell[length..] } else { &mut overflow };
                let (outcome, read, written) = csv.read_field(rest, room);
                rest = &rest[read..];
                length = cell.len().min(length + written);
                match outcome {
                    ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                    ReadFieldResult::Field { record_end } => break record_end,
                    ReadFieldResult::End => break true,
                }
            };
            if self.cells.len() < self.most_cells {
                self.cells.push(Cow::Owned(cell[..length].trim_ascii().to_vec()));
            }
            if is_last {
                return text.len() - rest.len();
            }
        }
    }
}

#[inline]
pub(super) fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())]
}

pub(super) fn has_open_quote(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}

/// A comment, a blank line or the empty row of a spreadsheet. A failed formula is none of them.
#[inline]
pub(super) fn is_remark(line: &[u8]) -> bool {
    const FAILURES: [&str; 6] = ["#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"];
    match line.trim_ascii_start() {
        line @ [b'#', ..] => !FAILURES.iter().any(|failure| line.starts_with(failure.as_bytes())),
        [b'/', b'/', ..] => true,
        // The last is the mark with which DOS ends a file.
        line => line.iter().all(|byte| b",;|\" \t\x1a".contains(byte)),
    }
}

/// Whether a cell is empty, or holds what R and databases write for that.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    ["", "NA", "N/A", "null", "None"].iter().any(|mark| cell.eq_ignore_ascii_case(mark.as_bytes()))
}

/// A number with a decimal point or a decimal comma, and perhaps the other between its thousands.
#[inline]
pub(super) fn number(cell: &[u8]) -> Result<f64> {
    fast_float2::parse(cell).or_else(|_| with_comma(cell).map_or_else(|| text::number(cell), Ok))
}

fn with_comma(cell: &[u8]) -> Option<f64> {
    let mark = cell.iter().rposition(|byte| b",.".contains(byte))?;
    let whole = &cell[..mark];
    let fraction = &cell[mark + 1..];
    let between_thousands = if cell[mark] == b',' { b'.' } else { b',' };
    let mut groups = whole.split(|&byte| byte == between_thousands);
    if whole.is_empty() || fraction.is_empty() || !groups.clone().skip(1).all(|group| group.len() == 3) {
        return None;
    }
    let first = groups.next()?;
    if first.len() < whole.len() && !leads_thousands(first) {
        return None;
    }
    let digits: Vec<u8> = first.iter().chain(groups.flatten()).chain(b".").chain(fraction).copied().collect();
    fast_float2::parse(digits).ok()
}

fn leads_thousands(group: &[u8]) -> bool {
    let digits = group.strip_prefix(b"-").unwrap_or(group);
    (1..=3).contains(&digits.len()) && digits[0] != b'0' && digits.iter().all(u8::is_ascii_digit)
}

/// Refuses a cell such as "1,234", for tables in which nothing says whether that is more than a thousand.
pub(super) fn check_comma(cell: &[u8]) -> Result<()> {
    match cell {
        [first @ .., b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] if leads_thousands(first) => Err(invalid!(
            "the comma in {} may mark thousands or decimals; save the numbers with a decimal point and no commas",
            quoted(cell)
        )),
        _ => Ok(()),
    }
}
