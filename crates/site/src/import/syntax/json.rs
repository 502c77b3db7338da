//! JSON, with the place of every value.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Entry, Fault, MAX_DEPTH, Result, span_of};
use crate::error::requoted;

pub fn json(text: &str) -> Result<Entry> {
    let mut top = Entry::default();
    add(text, &mut top, "the file", parse(text, text)?, 0)?;
    Ok(top.children.pop().unwrap_or_default())
}

fn parse<'a, T: Deserialize<'a>>(whole: &str, part: &'a str) -> Result<T> {
    serde_json::from_str(part).map_err(|error| {
        let lines: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = span_of(whole, part).start + lines + error.column().saturating_sub(1);
        let message = requoted(&error);
        Fault::new(at..at, format!("this is not JSON: {}", message.split(" at line ").next().unwrap_or_default()))
    })
}

fn add(whole: &str, parent: &mut Entry, name: &str, value: &RawValue, depth: usize) -> Result<()> {
    let written = value.get();
    let mut entry = Entry::new(name, span_of(whole, written), "");
    if depth > MAX_DEPTH {
        return Err(Fault::too_deep(entry.span.start..entry.span.start));
    }
    match written.as_bytes().first() {
        Some(b'n') => return Ok(()),
        Some(b'[') => {
            // Every item repeats the name, so a long one must not be kept whole.
            let (items, name): (Vec<&RawValue>, _) = (parse(whole, written)?, super::excerpt(name));
            return items.into_iter().try_for_each(|item| add(whole, parent, &name, item, depth + 1));
        }
        Some(b'{') => {
            entry.span.end = entry.span.start + 1;
            for (key, member) in parse::<Members>(whole, written)?.0 {
                add(whole, &mut entry, &key, member, depth + 1)?;
            }
        }
        Some(b'"') => entry.text = parse(whole, written)?,
        _ => entry.text = written.into(),
    }
    parent.children.push(entry);
    Ok(())
}

/// An object's members, in the file's order.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
