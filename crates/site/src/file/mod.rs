//! Reading and writing the site file.

mod change;
mod people;
mod picture;
mod resolve;
mod syntax;
#[cfg(test)]
mod tests;
mod values;
mod write;

use crate::error::{Fault, requoted};
use crate::{Site, SiteError};

const VERSION: i64 = 1;

impl Site {
    /// Checks the text of a site file. Errors call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, SiteError> {
        parse(text).map_err(|fault| fault.in_file(name, text))
    }
}

fn parse(text: &str) -> Result<Site, Fault> {
    let version = toml::from_str::<syntax::Versioned>(text)?.version;
    if let Some(other) = version.as_ref().filter(|version| *version.get_ref() != VERSION) {
        let message = format!("this release reads site files of version {VERSION}, not {}", other.get_ref());
        return Err(Fault { span: other.span(), message });
    }
    let site = resolve::site(toml::from_str(text)?)?;
    version.map(|_| site).ok_or(Fault::new(0..0, format!("the file must begin with version = {VERSION}")))
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        // Serde quotes the unknown word, and then the known ones.
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let message = match quoted.next() {
            Some(key) if error.message().starts_with("unknown field") => unknown("key", key, quoted),
            Some(value) if error.message().starts_with("unknown variant") => unknown("value", value, quoted),
            _ => requoted(error.message())
                .replace("missing field", "missing key")
                .replace("u32", "a whole number from 0")
                .replace("i32", "a whole number")
                .replace("f64", "a number"),
        };
        Self { span: error.span().unwrap_or(0..0), message }
    }
}

fn unknown<'a>(kind: &str, word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let start: String = word.to_lowercase().chars().take(64).collect();
    match known.min_by_key(|known| strsim::osa_distance(&start, known)) {
        Some(nearest) => format!("unknown {kind} \"{word}\"; did you mean \"{nearest}\"?"),
        None => format!("unknown {kind} \"{word}\""),
    }
}
