//! Streams the elements of an XML member of an archive. Prefixes of namespaces are ignored.

use std::borrow::Cow;
use std::io::{BufReader, Read};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::read::cad::archive::{self, Archive};
use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{self, quoted};

/// The parser holds each tag and each text whole.
const MOST_EVENT_BYTES: u64 = 16 << 20;
const MOST_DEPTH: usize = 64;

pub(super) struct Element<'a> {
    start: &'a BytesStart<'a>,
    /// The name of the element that holds it.
    pub parent: &'a [u8],
}

/// Gives each element to `take` when it starts.
pub(super) fn read(archive: &mut Archive, name: &str, take: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    archive.stream(name).and_then(|member| parse(member, take)).map_err(archive::in_member(name))
}

fn parse(member: impl Read, mut take: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::with_capacity(64 << 10, member).take(0));
    let mut buffer = Vec::new();
    let mut open: Vec<Vec<u8>> = Vec::new();
    loop {
        buffer.clear();
        reader.get_mut().set_limit(MOST_EVENT_BYTES);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 {
            return Err(invalid!("it has a tag or a text of more than {} MiB", MOST_EVENT_BYTES >> 20));
        }
        let parent = open.last().map_or(&[][..], Vec::as_slice);
        match event.map_err(damaged)? {
            Event::Empty(start) => take(&Element { start: &start, parent })?,
            Event::Start(_) if open.len() == MOST_DEPTH => return Err(invalid!("its elements are nested too deeply")),
            Event::Start(start) => {
                take(&Element { start: &start, parent })?;
                open.push(start.local_name().as_ref().to_vec());
            }
            Event::End(_) => drop(open.pop()),
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => return Err(Cause::Truncated(format!("the element {} does not end", quoted(parent)))),
            _ => {}
        }
    }
}

fn damaged(error: impl std::error::Error) -> Cause {
    invalid!("it is damaged: {}", crate::read::cad::part_name(&cyclorama_files::with_plain_quotes(error)))
}

impl Element<'_> {
    pub fn name(&self) -> &[u8] {
        self.start.local_name().into_inner()
    }

    /// The values of some attributes, as they are written.
    pub fn values<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Cow<'_, [u8]>>; N]> {
        let mut values = [const { None }; N];
        for attribute in self.start.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            let name = attribute.key.local_name().into_inner();
            if let Some(place) = names.iter().position(|wanted| wanted.as_bytes() == name) {
                values[place] = Some(attribute.value);
            }
        }
        Ok(values)
    }

    /// An attribute that is absent is empty.
    pub fn text(&self, name: &str) -> Result<String> {
        let [value] = self.values([name])?;
        let value = String::from_utf8_lossy(value.as_deref().unwrap_or_default());
        Ok(quick_xml::escape::unescape(&value).unwrap_or(Cow::Borrowed(&value)).into_owned())
    }

    pub fn numbers<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        for (place, value) in self.values(names)?.iter().enumerate() {
            numbers[place] = text::number(value.as_ref().ok_or_else(|| self.lacks(names[place]))?.trim_ascii())?;
        }
        Ok(numbers)
    }

    pub fn index(&self, name: &str) -> Result<u32> {
        self.optional_index(name)?.ok_or_else(|| self.lacks(name))
    }

    pub fn optional_index(&self, name: &str) -> Result<Option<u32>> {
        let [value] = self.values([name])?;
        index(&value)
    }

    /// The items of an attribute that is a list.
    pub fn list<T>(&self, name: &str, parse: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
        self.text(name)?.split_ascii_whitespace().map(|word| parse(word.as_bytes())).collect()
    }

    pub fn lacks(&self, attribute: &str) -> Cause {
        invalid!("an element {} lacks its attribute {attribute}", quoted(self.name()))
    }
}

/// Reads an attribute that is an id or an index. Some programs write -1 for none.
pub(super) fn index(value: &Option<Cow<[u8]>>) -> Result<Option<u32>> {
    match value.as_deref().map(<[u8]>::trim_ascii) {
        None | Some(b"" | b"-1") => Ok(None),
        Some(word) => whole_number(word).map(Some),
    }
}

pub(super) fn whole_number(word: &[u8]) -> Result<u32> {
    u32::try_from(text::integer(word)?).map_err(|_| invalid!("{} is no index", quoted(word)))
}
