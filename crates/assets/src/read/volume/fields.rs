//! The syntax that the headers of NRRD and MetaImage share.

use super::{Data, Skip};
use crate::read::error::{Result, invalid};
use crate::read::{limits, text};

/// The lines of a header, blank ones too, trimmed. What is left is the file after them.
pub(super) struct Lines<'a>(pub &'a [u8]);

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let end = memchr::memchr2(b'\n', b'\r', self.0).or((!self.0.is_empty()).then_some(self.0.len()))?;
        let (line, rest) = self.0.split_at(end);
        let ([b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest) = rest;
        self.0 = rest;
        Some(line.trim_ascii())
    }
}

/// A header's values, by keys in lower case and without spaces.
pub(super) struct Fields<'a> {
    file: &'a [u8],
    values: Vec<(Vec<u8>, &'a [u8])>,
}

impl<'a> Fields<'a> {
    pub fn of(file: &'a [u8]) -> Self {
        Self { file, values: Vec::new() }
    }

    /// The key ends at the first of the `separators`, and the first of those is the usual one.
    pub fn add(&mut self, line: &'a [u8], separators: &[u8]) -> Result<()> {
        limits::HEADER_LINES.check(self.values.len() as u64 + 1)?;
        let Some(at) = line.iter().position(|byte| separators.contains(byte)) else {
            let usual = char::from(separators[0]);
            let cause = invalid!("expected a key, \"{usual}\" and a value, found {}", text::quoted(line));
            return Err(text::at_line(cause, self.file, line));
        };
        let key = line[..at].iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase);
        self.values.push((key.collect(), line[at + 1..].trim_ascii()));
        Ok(())
    }

    pub fn find(&self, key: &str) -> Option<&'a [u8]> {
        let key = key.to_lowercase().replace(' ', "");
        self.values.iter().rfind(|field| field.0 == key.as_bytes()).map(|field| field.1)
    }

    /// Parses the first of `keys` that is there.
    pub fn get<T>(&self, keys: &[&str], parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<Option<T>> {
        let found = keys.iter().find_map(|key| Some((key, self.find(key)?)));
        found
            .map(|(key, value)| parse(value).map_err(|cause| text::at_line(cause.at(key), self.file, value)))
            .transpose()
    }

    pub fn need<T>(&self, key: &str, parse: impl FnOnce(&'a [u8]) -> Result<T>) -> Result<T> {
        self.get(&[key], parse)?.ok_or_else(|| invalid!("its header lacks \"{key}\""))
    }

    /// The voxels are `rest`, which ends the header's file.
    pub fn attached(&self, rest: &[u8]) -> Data {
        Data::Attached { header_lines: Lines(&self.file[..self.file.len() - rest.len()]).count() }
    }
}

/// A value in lower case, with single spaces between its words.
pub(super) fn phrase(value: &[u8]) -> String {
    String::from_utf8_lossy(&text::Words(value).collect::<Vec<_>>().join(&b' ')).to_lowercase()
}

/// Exactly `count` numbers.
pub(super) fn numbers(value: &[u8], count: usize) -> Result<Vec<f64>> {
    let is_longer = text::Words(value).nth(count).is_some();
    if is_longer { Err(invalid!("expected {count} numbers")) } else { first_numbers(value, count) }
}

/// The first `count` numbers, whatever follows them.
pub(super) fn first_numbers(value: &[u8], count: usize) -> Result<Vec<f64>> {
    let numbers = text::Words(value).take(count).map(text::number).collect::<Result<Vec<_>>>()?;
    if numbers.len() == count { Ok(numbers) } else { Err(invalid!("expected {count} numbers")) }
}

pub(super) fn count(value: &[u8]) -> Result<u64> {
    u64::try_from(text::integer(value)?).map_err(|_| invalid!("it cannot be negative"))
}

/// Minus one puts the voxels at the end of their file, and each step below that leaves one more byte after them.
pub(super) fn skip(value: &[u8]) -> Result<Skip> {
    let bytes = text::integer(value)?;
    Ok(if bytes < 0 { Skip::Trailing(bytes.unsigned_abs() - 1) } else { Skip::Leading(bytes.unsigned_abs()) })
}

pub(super) fn dimension(value: &[u8]) -> Result<usize> {
    match count(value)? {
        axes @ 1..=16 => Ok(axes as usize),
        _ => Err(invalid!("expected 1 to 16 axes")),
    }
}

pub(super) fn sizes(numbers: Vec<f64>) -> Result<Vec<u64>> {
    let size =
        |size| u64::try_from(text::whole(size)?).ok().filter(|&size| size > 0).ok_or(invalid!("a size is below 1"));
    numbers.into_iter().map(size).collect()
}

/// Whether a value says that the data files' names follow, one to a line.
pub(super) fn is_list(value: &[u8]) -> bool {
    text::Words(value).next().is_some_and(|word| word.eq_ignore_ascii_case(b"list"))
}

pub(super) fn list(following: &[u8]) -> Result<Vec<String>> {
    let names: Vec<_> = text::lines(following).take(limits::SIDE_FILES.most as usize + 1).map(text::name).collect();
    if names.is_empty() { Err(invalid!("no names follow")) } else { Ok(names) }
}

/// Numbered files, as in `slice%03d.raw 1 90 1`.
pub(super) struct Series {
    before: String,
    after: String,
    width: usize,
    pads_with_zeros: bool,
    /// The whole numbers after the pattern.
    pub numbers: Vec<i64>,
}

impl Series {
    /// `None` if the value has no place for a number. The pattern may hold spaces.
    pub fn of(value: &[u8]) -> Option<Self> {
        let mut pattern = str::from_utf8(value).ok()?;
        let mut numbers = Vec::new();
        while let Some((rest, last)) = pattern.rsplit_once(char::is_whitespace)
            && let Ok(number) = last.parse::<i32>()
        {
            numbers.push(number.into());
            pattern = rest.trim_end();
        }
        numbers.reverse();
        let (before, rest) = pattern.trim_matches('"').split_once('%')?;
        let (format, after) = rest.split_once(['d', 'i', 'u'])?;
        let width = if format.is_empty() { 0 } else { format.trim_start_matches('.').parse::<u8>().ok()? };
        let pads_with_zeros = format.starts_with(['0', '.']);
        Some(Self { before: before.into(), after: after.into(), width: width.into(), pads_with_zeros, numbers })
    }

    /// The names from `first` to `last`, but no more than `most`.
    pub fn names(&self, [first, last, step]: [i64; 3], most: u64) -> Result<Vec<String>> {
        let steps = (last - first).checked_div(step).and_then(|steps| u64::try_from(steps).ok());
        let count = most.min(steps.ok_or(invalid!("the series is empty"))? + 1);
        limits::SIDE_FILES.check(count)?;
        let Self { before, after, width, .. } = self;
        let name = |number: i64| match self.pads_with_zeros {
            true => format!("{before}{number:0width$}{after}"),
            false => format!("{before}{number:width$}{after}"),
        };
        Ok((0..count as i64).map(|index| name(first + index * step)).collect())
    }
}
