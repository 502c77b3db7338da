//! What is said of an imported file, and where in it.

use std::collections::HashMap;

use super::syntax::{Entry, Fault, excerpt};
use crate::SiteError;
use crate::error::line_of;

/// Each list is cut off here.
const MAX_SHOWN: usize = 100;

/// A file and those that it includes are counted as one run of bytes.
struct Source {
    name: String,
    text: String,
    base: usize,
}

#[derive(Default)]
pub struct Notes {
    sources: Vec<Source>,
    warnings: Tally,
    left_out: Tally,
}

/// For each sentence, where it first applies and how often.
#[derive(Default)]
struct Tally(HashMap<String, (usize, usize)>);

impl Tally {
    fn add(&mut self, sentence: String, at: usize) {
        let (first, count) = self.0.entry(sentence).or_insert((at, 0));
        (*first, *count) = (at.min(*first), *count + 1);
    }

    fn lines(&self, line: impl Fn(&str, usize, String) -> String) -> Vec<String> {
        let mut all: Vec<_> = self.0.iter().map(|(sentence, &(at, count))| (at, sentence, count)).collect();
        all.sort();
        let more = |count: usize| if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let shown = all.iter().take(MAX_SHOWN).map(|&(at, sentence, count)| line(sentence, at, more(count)));
        let rest = (all.len() > MAX_SHOWN).then(|| format!("and {} others", all.len() - MAX_SHOWN));
        // These go to terminals, and into comments of TOML.
        shown.chain(rest).map(|line| line.replace(char::is_control, " ")).collect()
    }
}

impl Notes {
    /// Returns where its bytes begin.
    pub fn add_source(&mut self, name: String, text: &str) -> usize {
        let base = self.sources.last().map_or(0, |last| last.base + last.text.len() + 1);
        self.sources.push(Source { name, text: text.into(), base });
        base
    }

    pub fn add(&mut self, warning: Fault) {
        self.warnings.add(warning.message, warning.span.start);
    }

    /// Warnings of the same words are given once, with a count.
    pub fn warn(&mut self, at: &Entry, message: impl Into<String>) {
        self.add(at.fault(message));
    }

    pub fn leave(&mut self, entry: &Entry) {
        entry.skip_all();
        self.left_out.add(excerpt(&entry.name), entry.span.start);
    }

    pub fn leave_unread(&mut self, root: &Entry) {
        let mut unread = Vec::new();
        root.unread(&mut unread);
        unread.into_iter().for_each(|entry| self.leave(entry));
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lines(|message, at, more| {
            let (source, line) = self.place(at);
            format!("{}, line {line}{more}: {message}", source.name)
        })
    }

    pub fn left_out(&self) -> Vec<String> {
        self.left_out.lines(|name, at, more| match self.place(at) {
            (Source { base: 0, .. }, line) => format!("\"{name}\" (line {line}{more})"),
            (source, line) => format!("\"{name}\" ({}, line {line}{more})", source.name),
        })
    }

    pub fn error(&self, Fault { span, message }: Fault) -> SiteError {
        let (source, _) = self.place(span.start);
        Fault::new(span.start - source.base..span.end - source.base, message).in_file(&source.name, &source.text)
    }

    fn place(&self, at: usize) -> (&Source, usize) {
        let source = &self.sources[self.sources.partition_point(|source| source.base <= at) - 1];
        (source, line_of(&source.text, at - source.base))
    }
}
