//! Lines, words and numbers, and the way that large files are parsed on every core.

use glam::DVec3;
use rayon::prelude::*;

use super::error::{Cause, Result, invalid};

const BLOCK_BYTES: usize = 1 << 19;

/// Refuses decoded text that is plainly not text, without looking at all of it.
pub(super) fn plain(text: &[u8]) -> Result<&[u8]> {
    // An interrupted download or copy leaves zeros in place of the rest. One alone ends a C string.
    if text[..text.len().min(1024).saturating_sub(1)].contains(&0) || text.ends_with(&[0, 0]) {
        return Err(invalid!("it holds zero bytes: it is not text, or was not copied to its end"));
    }
    Ok(text)
}

/// The name of a file in decoded text, perhaps in quotes.
pub(super) fn name(bytes: &[u8]) -> String {
    let ([b'"', bytes @ .., b'"'] | bytes) = bytes;
    String::from_utf8_lossy(bytes).into_owned()
}

/// Cuts text into blocks for [`in_order`], each after a line that `ends_record`.
pub(super) fn blocks(mut text: &[u8], ends_record: impl Fn(&[u8]) -> bool) -> Vec<&[u8]> {
    let mut blocks = Vec::new();
    // The first line of the tail is only part of one.
    while let Some(last) = text.get(BLOCK_BYTES..).and_then(|tail| lines(tail).skip(1).find(|line| ends_record(line))) {
        let (block, rest) = text.split_at(offset_in(text, last) + last.len());
        blocks.push(block);
        text = rest;
    }
    blocks.push(text);
    blocks
}

/// Parses blocks in parallel and hands the results to `take` in order, so the first error in the file is the one
/// reported. Only a few results exist at a time.
pub(super) fn in_order<B: Sync, T: Send>(
    blocks: &[B],
    parse: impl Fn(&B) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    for wave in blocks.chunks(8 * rayon::current_num_threads()) {
        let parsed: Vec<_> = wave.par_iter().map(&parse).collect();
        parsed.into_iter().try_for_each(|result| take(result?))?;
    }
    Ok(())
}

/// The lines that are not blank, trimmed.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii()).filter(|line| !line.is_empty())
}

/// Where `part`, a slice of `whole`, starts in it.
pub(super) fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Names the line on which `part`, a slice of `file`, starts. Counting only now keeps it out of the parsers.
pub(super) fn at_line(cause: Cause, file: &[u8], part: &[u8]) -> Cause {
    let breaks = memchr::memchr2_iter(b'\n', b'\r', &file[..offset_in(file, part)]);
    let line = 1 + breaks.filter(|&at| !file[at..].starts_with(b"\r\n")).count();
    cause.at(format_args!("line {line}"))
}

/// The start of a word from the file, fit for a terminal.
pub(super) fn quoted(word: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&word[..word.len().min(40)]))
}

/// The words of some text, between ASCII white space.
#[derive(Clone)]
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let text = self.0.trim_ascii_start();
        let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
        self.0 = rest;
        (!word.is_empty()).then_some(word)
    }
}

impl Words<'_> {
    #[inline]
    pub fn number(&mut self) -> Result<f64> {
        let text = self.0.trim_ascii_start();
        if let Ok((value, length)) = fast_float2::parse_partial(text)
            && text.get(length).is_none_or(u8::is_ascii_whitespace)
        {
            self.0 = &text[length..];
            return Ok(value);
        }
        number(self.next().ok_or_else(|| invalid!("a number is missing; the file may be truncated"))?)
    }

    #[inline]
    pub fn vector(&mut self) -> Result<DVec3> {
        Ok(DVec3::new(self.number()?, self.number()?, self.number()?))
    }
}

pub(super) fn number(word: &[u8]) -> Result<f64> {
    fast_float2::parse(word).or_else(|_| {
        // Microsoft's C library prints 1.#QNAN, -1.#IND, 1.#INF and -nan(ind).
        let unsigned = word.strip_prefix(b"-").unwrap_or(word);
        if unsigned.starts_with(b"1.#") || unsigned.starts_with(b"nan(") {
            Ok(f64::NAN)
        } else {
            Err(invalid!("expected a number, found {}", quoted(word)))
        }
    })
}

#[inline]
pub(super) fn integer(word: &[u8]) -> Result<i64> {
    if (1..=18).contains(&word.len()) && word.iter().all(u8::is_ascii_digit) {
        return Ok(word.iter().fold(0, |value, digit| 10 * value + i64::from(digit - b'0')));
    }
    whole(number(word)?)
}

#[inline]
pub(super) fn whole(value: f64) -> Result<i64> {
    let whole = value as i64;
    if whole as f64 == value { Ok(whole) } else { Err(invalid!("expected a whole number, found {value:?}")) }
}
