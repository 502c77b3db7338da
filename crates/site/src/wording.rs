//! Wording the mistakes in TOML files for the people who write them.

use crate::error::requoted;

/// A message of serde's about a file that people write, in their words. An unknown key or value gets the nearest known one.
pub fn in_users_words(message: &str) -> String {
    // Serde quotes the unknown word, and then the known ones.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => unknown("key", key, quoted),
        Some(value) if message.starts_with("unknown variant") => unknown("value", value, quoted),
        _ => requoted(message)
            .replace("missing field", "missing key")
            .replace("u32", "a whole number from 0")
            .replace("i32", "a whole number")
            .replace("f64", "a number"),
    }
}

/// The message for a word of some kind that is not among the known ones, with the nearest of those.
pub(crate) fn unknown<'a>(kind: &str, word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let start: String = word.to_lowercase().chars().take(64).collect();
    match known.min_by_key(|known| strsim::osa_distance(&start, known)) {
        Some(nearest) => format!("unknown {kind} \"{word}\"; did you mean \"{nearest}\"?"),
        None => format!("unknown {kind} \"{word}\""),
    }
}
