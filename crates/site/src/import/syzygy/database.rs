//! The parameters that a file sets. It only resembles XML: each block runs to its closing tag, whatever it holds.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::files::read_text;
use crate::import::draft::Draft;
use crate::import::syntax::{Entry, Fault, Result, excerpt, span_of, xml};

const MAX_INCLUDES: usize = 32;

#[derive(Default)]
pub struct Database {
    /// Computer, group and key, and an entry that is named for the group and holds the value.
    assigned: Vec<([String; 3], Entry)>,
    /// The last assignment of each.
    latest: HashMap<[String; 3], usize>,
    /// Only those that are used need be XML.
    params: HashMap<String, (Entry, Result<Entry>)>,
    included: HashSet<PathBuf>,
}

/// What lies between `<tag>` and `</tag>`, and what follows.
fn between<'a>(text: &'a str, tag: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))
}

impl Database {
    pub fn read(text: &str, draft: &mut Draft) -> Result<Self> {
        let mut database = Self::default();
        database.add(text, 0, draft)?;
        Ok(database)
    }

    fn add(&mut self, text: &str, base: usize, draft: &mut Draft) -> Result<()> {
        let entry = |name: &str, part: &str| {
            let span = span_of(text, part);
            Entry::new(name, base + span.start..base + span.end, part)
        };
        let mut rest = text;
        while let Some(start) = rest.find('<') {
            rest = &rest[start..];
            let tag = rest[1..].split(['>', '<']).next().unwrap_or_default();
            let at = entry(tag, &rest[..1 + tag.len()]);
            if tag.starts_with("!--") {
                rest = rest.split_once("-->").map_or("", |(_, after)| after);
                continue;
            } else if tag.trim_start_matches('/') == "szg_config" || tag.starts_with('?') {
                rest = &rest[1..];
                continue;
            }
            let (inside, after) =
                between(rest, tag).ok_or_else(|| at.fault(format!("<{}> is never closed", excerpt(tag))))?;
            match tag {
                "comment" => {}
                "include" => self.include(&entry(tag, inside.trim()), draft)?,
                "param" => {
                    let parts = between(inside, "name").zip(between(inside, "value"));
                    let ((name, _), (value, _)) =
                        parts.ok_or_else(|| at.fault("a <param> needs <name> and <value>"))?;
                    let value = xml(value, base + span_of(text, value).start);
                    self.params.insert(name.trim().into(), (at, value));
                }
                "assign" => {
                    for line in inside.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
                    {
                        let words: Vec<&str> = line.split_whitespace().take(4).collect();
                        let [computer, group, key, value] = words[..] else {
                            return Err(entry("", line).fault("an assignment is \"computer group key value\""));
                        };
                        let place = [computer, group, key].map(String::from);
                        self.latest.insert(place.clone(), self.assigned.len());
                        self.assigned
                            .push((place, entry(&format!("{group} {key}"), &line[span_of(line, value).start..])));
                    }
                }
                _ => return Err(at.fault("expected <assign>, <param>, <include> or <comment>")),
            }
            rest = after;
        }
        Ok(())
    }

    /// Syzygy searches a path of its own. We look beside the file.
    fn include(&mut self, name: &Entry, draft: &mut Draft) -> Result<()> {
        let path = draft.locate(name.text());
        if !path.exists() {
            draft.notes.warn(name, format!("the included file \"{}\" is not beside this one", excerpt(name.text())));
        } else if self.included.len() == MAX_INCLUDES {
            return Err(name.fault(format!("there may be {MAX_INCLUDES} included files at most")));
        } else if self.included.insert(path.clone()) {
            let text = read_text(&path);
            let text = text.map_err(|cause| name.fault(format!("cannot read {}: {cause}", path.display())))?;
            let base = draft.notes.add_source(path.display().to_string(), &text);
            self.add(&text, base, draft)?;
        }
        Ok(())
    }

    pub fn get(&self, computer: &str, group: &str, key: &str) -> Option<&Entry> {
        let index = self.latest.get(&[computer, group, key].map(String::from))?;
        Some(self.assigned[*index].1.take()).filter(|value| value.text() != "NULL")
    }

    /// The computer, group and value of each assignment to `key`, in order.
    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = (&'a str, &'a str, &'a Entry)> {
        let found = self.assigned.iter().filter(move |(place, _)| place[2] == key);
        found.map(|([computer, group, _], value)| (computer.as_str(), group.as_str(), value))
    }

    /// The element in the param that `name` names, if there is such a param.
    pub fn param(&self, name: &Entry, kind: &str) -> Result<Option<&Entry>> {
        let Some((at, value)) = self.params.get(name.text()) else { return Ok(None) };
        at.take();
        match value {
            Ok(element) if element.is(kind) => Ok(Some(element)),
            Ok(_) => Err(name.fault(format!("the param \"{}\" is no <{kind}>", excerpt(name.text())))),
            Err(fault) => Err(Fault::new(fault.span.clone(), &fault.message)),
        }
    }

    /// Lists what was not used, but for the settings of the virtual computers `others`.
    pub fn leave_unread(&self, others: &HashSet<&str>, draft: &mut Draft) {
        let latest = self.latest.iter().filter(|(place, _)| !others.contains(place[0].as_str()));
        for entry in latest.map(|(_, &index)| &self.assigned[index].1).filter(|entry| !entry.is_read()) {
            draft.notes.leave(entry);
        }
        for (at, value) in self.params.values() {
            match value {
                Ok(element) if at.is_read() => draft.notes.leave_unread(element),
                _ => draft.notes.leave(at),
            }
        }
    }
}
