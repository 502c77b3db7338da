//! Other systems' files as one kind of tree, which remembers what was read of it. The rest was not carried over.

mod cfg;
mod eqc;
mod json;
mod xml;

use std::cell::Cell;
use std::ops::Range;

use glam::DVec3;

pub use self::cfg::{cfg, pairs};
pub use self::eqc::eqc;
pub use self::json::json;
pub use self::xml::xml;
pub(crate) use crate::error::Fault;
use crate::error::line_of;

/// Real files nest a quarter as deep.
const MAX_DEPTH: usize = 64;

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// Its line in `text`, and its message.
    pub fn explain(self, text: &str) -> String {
        format!("line {}: {}", line_of(text, self.span.start), self.message)
    }

    fn too_deep(span: Range<usize>) -> Self {
        Self::new(span, format!("entries are nested more than {MAX_DEPTH} deep"))
    }
}

/// An element, attribute, key or block. Each item of a JSON array is an entry of the array's name.
///
/// Entries are looked up without regard to case, which these systems changed from release to release. `names` are
/// alternatives, parted by `|`.
#[derive(Debug, Default)]
pub struct Entry {
    pub name: String,
    pub span: Range<usize>,
    text: String,
    /// Tells Equalizer's name "0" from its index 0.
    pub quoted: bool,
    children: Vec<Entry>,
    read: Cell<bool>,
}

impl Entry {
    pub fn new(name: &str, span: Range<usize>, text: &str) -> Self {
        Self { name: name.into(), span, text: text.into(), ..Self::default() }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.span.clone(), message)
    }

    pub fn is(&self, names: &str) -> bool {
        names.split('|').any(|name| name.eq_ignore_ascii_case(&self.name))
    }

    /// Every child, without counting it as read.
    pub fn children(&self) -> &[Entry] {
        &self.children
    }

    /// Counts it as read.
    pub fn take(&self) -> &Self {
        self.read.set(true);
        self
    }

    pub fn is_read(&self) -> bool {
        self.read.get()
    }

    pub fn all<'a>(&'a self, names: &str) -> impl Iterator<Item = &'a Entry> {
        self.children.iter().filter(move |child| child.is(names)).map(Entry::take)
    }

    /// Of repeated ones the last counts.
    pub fn get(&self, names: &str) -> Option<&Entry> {
        self.all(names).last()
    }

    /// As `get`, without counting it as read.
    pub fn peek(&self, names: &str) -> Option<&Entry> {
        self.children.iter().rfind(|child| child.is(names))
    }

    pub fn need(&self, names: &str) -> Result<&Entry> {
        let name = names.split('|').next().unwrap_or(names);
        self.get(names).ok_or_else(|| self.fault(format!("\"{}\" lacks \"{name}\"", self.name)))
    }

    /// Counts those children as read, with all that is in them: they lose nothing, or a warning speaks of them.
    pub fn skip(&self, names: &str) {
        self.all(names).for_each(Entry::skip_all);
    }

    pub fn skip_all(&self) {
        self.take().children.iter().for_each(Entry::skip_all);
    }

    /// The outermost entries below this one that nobody read.
    pub fn unread<'a>(&'a self, found: &mut Vec<&'a Entry>) {
        for child in &self.children {
            if child.read.get() { child.unread(found) } else { found.push(child) }
        }
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// A child's text, unless it is missing or empty.
    pub fn word(&self, names: &str) -> Option<&str> {
        self.get(names).map(Entry::text).filter(|text| !text.is_empty())
    }

    pub fn number(&self) -> Result<f64> {
        self.numbers().map(|[number]| number)
    }

    pub fn numbers<const N: usize>(&self) -> Result<[f64; N]> {
        // Programmers type `1.0f`, and those systems' readers stop at the letter.
        let number = |word: &str| word.strip_suffix('f').unwrap_or(word).parse().ok().filter(|n: &f64| n.is_finite());
        let numbers: Option<Vec<f64>> = self.text.split_whitespace().map(number).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let wanted = if N == 1 { "a number".into() } else { format!("{N} numbers") };
            self.fault(format!("\"{}\" needs {wanted}, not \"{}\"", self.name, excerpt(self.text())))
        })
    }

    pub fn number_or(&self, names: &str, default: f64) -> Result<f64> {
        self.get(names).map_or(Ok(default), Entry::number)
    }

    pub fn numbers_or<const N: usize>(&self, names: &str, default: [f64; N]) -> Result<[f64; N]> {
        self.get(names).map_or(Ok(default), Entry::numbers)
    }

    /// Those children's numbers, all of which must be there.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        for (number, name) in numbers.iter_mut().zip(names) {
            *number = self.need(name)?.number()?;
        }
        Ok(numbers)
    }

    /// A child with `x`, `y` and `z`, of which a missing one is 0.
    pub fn vector_or(&self, names: &str, default: DVec3) -> Result<DVec3> {
        let Some(at) = self.get(names) else { return Ok(default) };
        Ok(DVec3::new(at.number_or("x", 0.0)?, at.number_or("y", 0.0)?, at.number_or("z", 0.0)?))
    }

    /// A child that counts from 0. A negative number leaves the choice open.
    pub fn index(&self, names: &str) -> Result<Option<u32>> {
        self.number_or(names, -1.0).map(|index| (index >= 0.0).then_some(index as u32))
    }

    pub fn flag_or(&self, names: &str, default: bool) -> Result<bool> {
        let Some(flag) = self.get(names) else { return Ok(default) };
        match flag.text().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            "auto" | "" => Ok(default),
            _ => Err(flag.fault(format!("\"{}\" is true or false, not \"{}\"", flag.name, excerpt(flag.text())))),
        }
    }
}

/// Enough of a value to know it by.
pub fn excerpt(text: &str) -> String {
    text.chars().take(60).collect()
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub fn span_of(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
