//! nDisplay's `.cfg`: a `[section] key=value ...` on each line.

use super::{Entry, Fault, Result, excerpt, span_of};

/// The file, and what looks mistyped in it.
pub fn cfg(text: &str) -> Result<(Entry, Vec<Fault>)> {
    let (mut file, mut doubts) = (Entry::default(), Vec::new());
    // Unreal passes over every line that opens no section.
    for line in text.lines().map(str::trim).filter(|line| line.starts_with('[')) {
        let span = span_of(text, line);
        let (name, mut rest) =
            line[1..].split_once(']').ok_or(Fault::new(span.clone(), "the \"[\" is never closed"))?;
        let mut section = Entry::new(name.trim(), span.clone(), "");
        loop {
            rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with('#') {
                break;
            }
            let (key, after) = rest
                .split_once('=')
                .filter(|(key, _)| !key.trim().contains(char::is_whitespace))
                .ok_or_else(|| section.fault(format!("expected key=value, but found \"{}\"", excerpt(rest))))?;
            let (key, after) = (key.trim(), after.trim_start());
            let mut entry = Entry::new(key, span_of(text, key), "");
            let (value, after) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').ok_or_else(|| entry.fault("the quote is never closed"))?,
                None => after.split_once(char::is_whitespace).unwrap_or((after, "")),
            };
            let is_typo = |part: &str| part.trim_end_matches(|c: char| !c.is_ascii_digit()).matches('.').count() > 1;
            if entry.is("loc|rot|size") && value.split(['=', ',']).any(is_typo) {
                doubts.push(entry.fault("a number is read only up to its second point, as Unreal does"));
            }
            (entry.text, rest) = (value.into(), after);
            section.children.push(entry);
        }
        file.children.push(section);
    }
    Ok((file, doubts))
}

/// The parts of a value such as `X=1.5,Y=0,Z=2`. Unreal searches for each key, so anything may part them; Epic's own
/// examples have `X=1.5.Y=0`.
pub fn pairs(written: &Entry) -> Entry {
    let mut whole = Entry::new(&written.name, written.span.clone(), "");
    let parts: Vec<&str> = written.text().split('=').map(str::trim).collect();
    let value = |part: &str| part.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
    for (index, pair) in parts.windows(2).enumerate() {
        let end = if index + 2 == parts.len() { pair[1].len() } else { value(pair[1]) };
        let text = pair[1][..end].trim_end_matches([',', '.', ';', ' ', '\t']);
        // Unreal stops reading a number at its second point.
        let text = text.match_indices('.').nth(1).map_or(text, |(second, _)| &text[..second]);
        whole.children.push(Entry::new(&pair[0][value(pair[0])..], written.span.clone(), text));
    }
    whole
}
