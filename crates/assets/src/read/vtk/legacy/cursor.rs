//! Reads the keywords, the numbers and the arrays of a legacy file in turn.

use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{self, Words};
use crate::read::vtk::document::without_preamble;
use crate::read::vtk::maxima;
use crate::read::vtk::numbers::{self, BYTE, DOUBLE, Numbers};
use crate::read::{Sample, limits};

pub(super) struct Cursor<'a> {
    /// The rest of the file.
    pub words: Words<'a>,
    /// Whether arrays are big-endian bytes in place of text.
    pub is_binary: bool,
    /// How many blocks have been announced so far.
    pub blocks: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { words: Words(without_preamble(file)), is_binary: false, blocks: 0 }
    }

    pub fn word(&mut self) -> Result<&'a [u8]> {
        self.words.next().ok_or_else(|| Cause::Truncated("it ends within a heading".to_owned()))
    }

    /// The next word in capitals, unless the file ends.
    pub fn keyword(&mut self) -> Option<String> {
        self.words.next().map(|word| String::from_utf8_lossy(&word[..word.len().min(40)]).to_uppercase())
    }

    /// Passes a keyword if it comes next.
    pub fn accept(&mut self, keyword: &str) -> bool {
        let rest = self.words.0.trim_ascii_start();
        let is_next = rest.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes()));
        if is_next {
            self.words.0 = &rest[keyword.len()..];
        }
        is_next
    }

    pub fn count(&mut self) -> Result<usize> {
        numbers::count(self.word()?)
    }

    /// Spaces and other special characters in a name are written as in a URL.
    pub fn name(&mut self) -> Result<String> {
        Ok(percent_encoding::percent_decode(self.word()?).decode_utf8_lossy().into_owned())
    }

    /// The rest of the present line, without its end.
    pub fn line(&mut self) -> &'a [u8] {
        let rest = self.words.0;
        let end = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        self.words.0 = rest.get(end + 1..).unwrap_or_default();
        rest[..end].trim_ascii()
    }

    /// The next word, if the present line has one.
    pub fn word_in_line(&mut self) -> Option<&'a [u8]> {
        let next = self.words.0.iter().find(|byte| !b" \t\r".contains(byte))?;
        if *next == b'\n' { None } else { self.words.next() }
    }

    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let (bytes, rest) = self.words.0.split_at_checked(count).ok_or_else(|| {
            Cause::Truncated(format!("{count} bytes are needed, and {} are left", self.words.0.len()))
        })?;
        self.words.0 = rest;
        Ok(bytes)
    }

    /// The numbers that follow a heading.
    pub fn numbers(&mut self, sample: Sample, count: usize) -> Result<Numbers> {
        if !self.is_binary {
            return Numbers::from_text(sample, &mut self.words, count);
        }
        self.line();
        let mut bytes = Vec::new();
        limits::append(&mut bytes, self.bytes(count.saturating_mul(sample.bytes()))?)?;
        Ok(Numbers::from_bytes(sample, bytes, true))
    }

    /// An array of the type that its heading names. One of strings is passed over.
    pub fn array(&mut self, type_name: &[u8], tuples: usize, components: usize) -> Result<Option<Numbers>> {
        maxima::COMPONENTS.check(components)?;
        let count = tuples.saturating_mul(components);
        let numbers = match &*type_name.to_ascii_lowercase() {
            b"string" | b"utf8_string" => self.skip_strings(count, self.is_binary).map(|()| None)?,
            b"variant" => self.skip_strings(count, false).map(|()| None)?,
            b"bit" if self.is_binary => Some(Numbers::from_bits(&self.numbers(BYTE, count.div_ceil(8))?.bytes, count)?),
            name => Some(self.numbers(sample(name)?, count)?),
        };
        self.skip_metadata(components);
        Ok(numbers)
    }

    /// A type's name, followed by an array that must hold numbers.
    pub fn typed_numbers(&mut self, tuples: usize, components: usize) -> Result<Numbers> {
        let type_name = self.word()?;
        self.array(type_name, tuples, components)?.ok_or_else(|| invalid!("expected numbers, found strings"))
    }

    /// Colours are bytes in a binary file, and run from 0 to 1 in text.
    pub fn colors(&mut self, tuples: usize, components: usize) -> Result<Numbers> {
        let sample = if self.is_binary { BYTE } else { Sample::Float(4) };
        let mut colors = self.numbers(sample, tuples.saturating_mul(components))?;
        if !self.is_binary {
            let bytes = limits::collect(colors.iter().map(|level| (255.0 * level).round() as u8))?;
            colors = Numbers { sample: BYTE, bytes };
        }
        self.skip_metadata(components);
        Ok(colors)
    }

    fn skip_strings(&mut self, count: usize, is_binary: bool) -> Result<()> {
        self.line();
        for _ in 0..count {
            let Some(&first) = self.words.0.first() else {
                return Err(Cause::Truncated(format!("it has fewer than {count} strings")));
            };
            if is_binary {
                // The two highest bits say how many bytes the length takes.
                let rest = &self.bytes(8 >> (first >> 6))?[1..];
                self.bytes(rest.iter().fold(usize::from(first & 63), |length, &byte| length << 8 | usize::from(byte)))?;
            } else {
                self.line();
            }
        }
        Ok(())
    }

    /// Metadata ends with a blank line, but a component without a name has one too.
    fn skip_metadata(&mut self, components: usize) {
        if !self.accept("METADATA") {
            return;
        }
        self.line();
        loop {
            match self.line() {
                b"" => return,
                b"COMPONENT_NAMES" => (0..components).for_each(|_| _ = self.line()),
                _ => {}
            }
        }
    }
}

fn sample(name: &[u8]) -> Result<Sample> {
    Ok(match name {
        b"bit" | b"unsigned_char" | b"vtktypeuint8" => BYTE,
        b"char" | b"signed_char" | b"vtktypeint8" => Sample::Signed(1),
        b"unsigned_short" | b"vtktypeuint16" => Sample::Unsigned(2),
        b"short" | b"vtktypeint16" => Sample::Signed(2),
        b"unsigned_int" | b"vtktypeuint32" => Sample::Unsigned(4),
        b"int" | b"vtkidtype" | b"vtktypeint32" => Sample::Signed(4),
        b"unsigned_long" | b"vtktypeuint64" => Sample::Unsigned(8),
        b"long" | b"vtktypeint64" => Sample::Signed(8),
        b"float" | b"vtktypefloat32" => Sample::Float(4),
        b"double" | b"vtktypefloat64" => DOUBLE,
        _ => return Err(invalid!("{} is no type of number", text::quoted(name))),
    })
}
