//! XML, as leniently as TinyXML reads it: a bare `&`, `--` in a comment and text after the root all pass.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{Entry, Fault, MAX_DEPTH, Result};
use crate::error::requoted;

/// The first element of `text`, which begins at byte `base` of the sources. Attributes become its first children.
pub fn xml(text: &str, base: usize) -> Result<Entry> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Entry> = Vec::new();
    loop {
        let start = base + reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            let at = base + reader.error_position() as usize;
            Fault::new(at..at, format!("this is not XML: {}", requoted(error)))
        })?;
        let span = start..base + reader.buffer_position() as usize;
        match (event, open.last_mut()) {
            (Event::Start(tag), _) => {
                if open.len() > MAX_DEPTH {
                    return Err(Fault::too_deep(span));
                }
                open.push(element(&tag, span)?);
            }
            (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                (Some(closed), Some(parent)) => parent.children.push(closed),
                (root, _) => return Ok(root.unwrap_or_default()),
            },
            (Event::Text(part), Some(entry)) => entry.text += &String::from_utf8_lossy(&part),
            (Event::CData(part), Some(entry)) => entry.text += &String::from_utf8_lossy(&part),
            (Event::GeneralRef(name), Some(entry)) => {
                entry.text += &plain(format!("&{};", String::from_utf8_lossy(&name)).as_bytes());
            }
            (Event::Eof, Some(entry)) => return Err(entry.fault(format!("<{}> is never closed", entry.name))),
            (Event::Eof, None) => return Err(Fault::new(base..base, "no display: there is no XML element")),
            _ => {}
        }
    }
}

fn element(tag: &BytesStart, span: Range<usize>) -> Result<Entry> {
    let mut entry = Entry::new(&plain(tag.name().as_ref()), span.clone(), "");
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute
            .map_err(|error| entry.fault(format!("<{}> has a broken attribute: {}", entry.name, requoted(error))))?;
        let name = attribute.key.as_ref();
        // The key is a slice of the tag, which begins after the `<`.
        let start = span.start + 1 + (name.as_ptr().addr() - tag.as_ptr().addr());
        entry.children.push(Entry::new(&plain(name), start..start + name.len(), &plain(&attribute.value)));
    }
    Ok(entry)
}

fn plain(written: &[u8]) -> String {
    let written = String::from_utf8_lossy(written);
    unescape(&written).as_deref().unwrap_or(&written).to_owned()
}
