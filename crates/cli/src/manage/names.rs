//! What may name a parameter.

const MAX_NAME_BYTES: usize = 200;

/// Checks the name of a host, a group or a key.
pub fn parse_name(text: &str) -> Result<String, String> {
    if text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes and no control character"));
    }
    Ok(text.to_owned())
}
