//! Equalizer's `.eqc`: each key is followed by a value, a `[ list ]`, a `{ block }` or a `( block )`.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::{Entry, Fault, MAX_DEPTH, Result, excerpt, span_of};

/// Every key that Equalizer's releases know, but for those that `is_key` knows by their start or end.
const KEYS: &str = "\
    global server connection type hostname interface port TCPIP_port bandwidth filename PIPE_filename config name \
    latency attributes hints eye_base eyeBase robustness appNode node host pipe thread_model command timeout device \
    viewport window channel dump_image observer eye_left eye_cyclop eye_right focus_distance focus_mode opencv_camera \
    vrpn_tracker layout view mode wall projection deflect_host DisplayCluster canvas swapbarrier segment eye compound \
    task buffer range period phase zoom pixel subpixel inputframe outputframe inputtiles outputtiles update_FOV \
    bottom_left bottom_right top_left origin distance fov hpr NV_group NV_barrier size damping boundary resistance \
    assemble_only_limit framerate loadBalancer stereo fullscreen drawable thread";

fn is_key(word: &str) -> bool {
    KEYS.split(' ').any(|key| key == word)
        || ["EQ_", "hint_", "planes_", "launch_", "stereo_"].iter().any(|start| word.starts_with(start))
        || word.ends_with("_equalizer")
}

/// The file, and what was skipped in it. Equalizer's scanner drops what it does not know, and its own examples rely
/// on that.
pub fn eqc(text: &str) -> Result<(Entry, Vec<Fault>)> {
    let mut skipped = Vec::new();
    let tokens = tokens(text, &mut skipped)?.into_iter().peekable();
    let mut parser = Parser { text, tokens, skipped };
    let mut file = Entry::default();
    parser.block(&mut file, None, 0)?;
    Ok((file, parser.skipped))
}

fn tokens<'a>(text: &'a str, skipped: &mut Vec<Fault>) -> Result<Vec<&'a str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let run = |from: usize, within: fn(char) -> bool| {
            rest[from..].find(|c| !within(c)).map_or(rest.len(), |end| from + end)
        };
        let here = span_of(text, &rest[..first.len_utf8()]);
        let (length, kept) = match first {
            _ if first == '#' || rest.starts_with("//") => (run(0, |c| c != '\n'), false),
            '{' | '}' | '[' | ']' | '(' | ')' => (1, true),
            '"' => match run(1, |c| c != '"' && c != '\n') {
                end if rest[end..].starts_with('"') => (end + 1, true),
                _ => return Err(Fault::new(here, "the quote is never closed")),
            },
            '\'' if rest.as_bytes().get(2) == Some(&b'\'') => (3, true),
            _ if rest.starts_with("2D") => (2, true),
            '0'..='9' | '+' | '-' | '.' => {
                let end = run(1, |c| c.is_ascii_digit() || c == '.');
                // Equalizer has no exponents, yet prints them when it saves a file.
                let exponent = rest[end..].starts_with("e-") || rest[end..].starts_with("e+");
                (if exponent { run(end + 2, |c| c.is_ascii_digit()) } else { end }, true)
            }
            'a'..='z' | 'A'..='Z' | '_' => (run(0, |c| c.is_ascii_alphanumeric() || c == '_'), true),
            _ => {
                skipped.push(Fault::new(here, format!("skipped {first:?}, as Equalizer does")));
                (first.len_utf8(), false)
            }
        };
        tokens.extend(kept.then_some(&rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

struct Parser<'a> {
    text: &'a str,
    tokens: Peekable<IntoIter<&'a str>>,
    skipped: Vec<Fault>,
}

impl Parser<'_> {
    fn fault(&self, token: &str, message: String) -> Fault {
        Fault::new(span_of(self.text, token), message)
    }

    fn skip(&mut self, token: &str) {
        self.skipped.push(self.fault(token, format!("skipped \"{}\", as Equalizer does", excerpt(token))));
    }

    fn block(&mut self, block: &mut Entry, close: Option<&str>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Fault::too_deep(block.span.clone()));
        }
        loop {
            let Some(token) = self.tokens.next() else {
                return close
                    .map_or(Ok(()), |close| Err(block.fault(format!("\"{}\" lacks its \"{close}\"", block.name))));
            };
            match token {
                _ if Some(token) == close => return Ok(()),
                _ if !is_word(token) => {
                    return Err(self.fault(token, format!("expected a key, but found \"{}\"", excerpt(token))));
                }
                _ if is_key(token) => block.children.push(self.entry(token, depth)?),
                // What is left of `buffers` when the unknown letter is dropped.
                "buffers" => {
                    self.skip(&token[6..]);
                    block.children.push(self.entry(&token[..6], depth)?);
                }
                _ if self.tokens.peek().is_none_or(|next| is_word(next) || Some(*next) == close) => self.skip(token),
                _ => {
                    let nearest = KEYS.split(' ').min_by_key(|key| strsim::osa_distance(&excerpt(token), key));
                    let message =
                        format!("unknown key \"{}\"; did you mean \"{}\"?", excerpt(token), nearest.unwrap_or(""));
                    return Err(self.fault(token, message));
                }
            }
        }
    }

    fn entry(&mut self, key: &str, depth: usize) -> Result<Entry> {
        let mut entry = Entry::new(key, span_of(self.text, key), "");
        match self.tokens.next() {
            Some("{") => self.block(&mut entry, Some("}"), depth + 1)?,
            Some("(") => self.block(&mut entry, Some(")"), depth + 1)?,
            Some("[") => loop {
                match self.tokens.next() {
                    Some("]") => break,
                    Some(suffix @ "f") => self.skip(suffix),
                    Some("{" | "}" | "[") | None => return Err(entry.fault(format!("\"{key}\" lacks its \"]\""))),
                    Some(item) => entry.text.extend([item, " "]),
                }
            },
            Some("}" | ")" | "]") | None => return Err(entry.fault(format!("\"{key}\" lacks a value"))),
            Some("CORE" | "SOCKET") => entry.text = self.tokens.next().unwrap_or_default().into(),
            Some(value) => (entry.text, entry.quoted) = (value.trim_matches('"').into(), value.starts_with('"')),
        }
        Ok(entry)
    }
}
