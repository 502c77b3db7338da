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
