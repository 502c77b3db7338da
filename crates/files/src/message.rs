//! Wording the errors of the system and of other libraries for users.

use std::fmt::Display;

/// The message without the "(os error N)" that the standard library adds to each of the system's errors.
pub fn without_error_numbers(message: impl Display) -> String {
    let message = message.to_string();
    let mut plain = String::new();
    let mut rest = message.as_str();
    while let Some((before, after)) = rest.split_once(" (os error ") {
        plain += before;
        rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
        rest = rest.strip_prefix(')').unwrap_or(rest);
    }
    plain + rest
}

/// The message with double quotes in place of the backticks that serde puts around names.
pub fn with_plain_quotes(message: impl Display) -> String {
    message.to_string().replace('`', "\"")
}

/// A message of serde's about a file that people write, in their words. An unknown key or value gets the nearest known one.
pub fn in_users_words(message: &str) -> String {
    // Serde quotes the unknown word, and then the known ones.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => unknown_word("key", key, quoted),
        Some(value) if message.starts_with("unknown variant") => unknown_word("value", value, quoted),
        _ => with_plain_quotes(message.replace("`\"`", "a double quote"))
            .replace("missing field", "missing key")
            .replace("u32", "a whole number from 0")
            .replace("i32", "a whole number")
            .replace("f64", "a number"),
    }
}

/// The message for a word of some kind that is not among the known ones, with the nearest of those.
pub fn unknown_word<'a>(kind: &str, word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let start: String = word.to_lowercase().chars().take(64).collect();
    match known.min_by_key(|known| strsim::osa_distance(&start, known)) {
        Some(nearest) => format!("unknown {kind} \"{word}\"; did you mean \"{nearest}\"?"),
        None => format!("unknown {kind} \"{word}\""),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Error;

    use super::*;

    #[test]
    fn every_error_number_goes_and_the_rest_stays() {
        let message = format!("a (1): {}; b: {}", Error::from_raw_os_error(2), Error::from_raw_os_error(13));
        assert_eq!(without_error_numbers(message), "a (1): No such file or directory; b: Permission denied");
    }
}
