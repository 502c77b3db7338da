//! The syntax that STEP and IFC files share, which is that of ISO 10303-21. It is checked before a converter starts.

use std::path::Path;

use cyclorama_files::InputFile;

use super::archive::{self, Archive};
use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{at_line, quoted};

const FIRST_STATEMENT: &[u8] = b"ISO-10303-21";
const LAST_STATEMENT: &[u8] = b"END-ISO-10303-21";
/// A converter takes many times as much memory.
const MOST_BYTES: u64 = 1 << 30;
/// How far from a file's ends its header and its last statement are looked for.
const END_BYTES: u64 = 64 << 10;
const MOST_OPEN_BRACKETS: u32 = 64;

/// A piece of a file. Comments and white space are none.
pub(super) enum Token<'a> {
    /// Keywords, numbers and punctuation. It never holds a slash or a backslash.
    Code(&'a [u8]),
    /// What stands between a string's quotes.
    String(&'a [u8]),
    /// The semicolon that ends a statement.
    End,
}

/// Reads a plain or compressed file that begins and ends as it should.
pub(super) fn load(path: &Path) -> Result<Vec<u8>> {
    let file = InputFile::open(path, MOST_BYTES)?;
    let start = file.read(0..END_BYTES)?;
    let text = if start.starts_with(archive::SIGNATURE) {
        unzip(path)?
    } else if start.starts_with(&[0x1f, 0x8b]) {
        archive::read_gzip(path)?
    } else {
        // A large file is not read whole only to find that it was cut short.
        check_ends(&start, &file.read(file.bytes().saturating_sub(END_BYTES)..file.bytes())?)?;
        file.read(0..file.bytes())?
    };
    file.check_unchanged()?;
    if text.len() as u64 > MOST_BYTES {
        return Err(Cause::Limit { what: "unpacked bytes", count: text.len() as u64, most: MOST_BYTES });
    }
    check_ends(header(&text), &text[text.len().saturating_sub(END_BYTES as usize)..])?;
    Ok(text)
}

fn unzip(path: &Path) -> Result<Vec<u8>> {
    let mut archive = Archive::open(path)?;
    // A Mac adds a hidden twin of each file.
    let is_model = |name: &&str| {
        [".ifc", ".stp", ".step"].iter().any(|ending| name.ends_with(ending)) && !name.starts_with("__macosx/")
    };
    let name = archive.names().find(is_model).ok_or_else(|| invalid!("its archive holds no STEP or IFC file"))?;
    let name = name.to_owned();
    archive.read(&name).map_err(archive::in_member(&name))
}

fn header(text: &[u8]) -> &[u8] {
    &text[..text.len().min(END_BYTES as usize)]
}

fn check_ends(start: &[u8], end: &[u8]) -> Result<()> {
    if !skip_blanks(without_mark(start)).starts_with(FIRST_STATEMENT) {
        return Err(invalid!("it does not begin with ISO-10303-21, as STEP and IFC files do"));
    }
    if memchr::memmem::rfind(end, LAST_STATEMENT).is_none() {
        return Err(ends_early());
    }
    Ok(())
}

fn ends_early() -> Cause {
    Cause::Truncated("it does not end with END-ISO-10303-21".into())
}

/// The text from its first statement on.
pub(super) fn statements(text: &[u8]) -> &[u8] {
    skip_blanks(without_mark(text))
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Whether the header names a schema of IFC.
pub(super) fn is_ifc(text: &[u8]) -> bool {
    let header = header(text);
    let after_keyword = memchr::memmem::find(header, b"FILE_SCHEMA").map_or(&[][..], |start| &header[start..]);
    let schema = after_keyword.split(|&byte| byte == b'\'').nth(1).unwrap_or_default();
    schema.trim_ascii().get(..3).is_some_and(|start| start.eq_ignore_ascii_case(b"IFC"))
}

/// Gives each token to `take`, up to the last statement, and checks that brackets and quotes are closed.
pub(super) fn scan<'a>(text: &'a [u8], mut take: impl FnMut(Token<'a>) -> Result<()>) -> Result<()> {
    let mut rest = statements(text);
    let mut open_brackets = 0_u32;
    while !rest.starts_with(LAST_STATEMENT) {
        let damaged = |fault: &str| at_line(invalid!("it is damaged: {fault}"), text, rest);
        let length = match rest.first().ok_or_else(ends_early)? {
            b';' if open_brackets > 0 => return Err(damaged("a bracket is not closed")),
            b';' => take(Token::End).map(|()| 1)?,
            b'\'' => {
                let length = string_length(&rest[1..]).ok_or_else(|| damaged("a quote is not closed"))?;
                take(Token::String(&rest[1..=length]))?;
                length + 2
            }
            &byte if is_code(byte) => {
                let code = &rest[..rest.iter().position(|&byte| !is_code(byte)).unwrap_or(rest.len())];
                open_brackets = count_brackets(open_brackets, code).map_err(damaged)?;
                take(Token::Code(code))?;
                code.len()
            }
            _ => return Err(damaged(&format!("{} is out of place", quoted(&rest[..1])))),
        };
        rest = skip_blanks(&rest[length..]);
    }
    take(Token::Code(LAST_STATEMENT))?;
    take(Token::End)
}

fn is_code(byte: u8) -> bool {
    byte.is_ascii_graphic() && !matches!(byte, b'\'' | b';' | b'/' | b'\\')
}

fn count_brackets(mut open: u32, code: &[u8]) -> Result<u32, &'static str> {
    for byte in code {
        match byte {
            b'(' if open == MOST_OPEN_BRACKETS => return Err("its lists are nested too deeply"),
            b'(' => open += 1,
            b')' => open = open.checked_sub(1).ok_or("a bracket is closed twice")?,
            _ => {}
        }
    }
    Ok(open)
}

/// Skips white space and whole comments.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let Some(comment) = text.strip_prefix(b"/*") else { return text };
        let Some(length) = memchr::memmem::find(comment, b"*/") else { return &text[text.len()..] };
        text = &comment[length + 2..];
    }
}

/// An apostrophe should be doubled, but not every program does that. So only a quote that ends a value ends a string.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut length = 0;
    loop {
        length += memchr::memchr(b'\'', &text[length..])?;
        let after = &text[length + 1..];
        if after.starts_with(b"'") {
            length += 2;
        } else if matches!(after.trim_ascii_start(), [b',' | b')', ..] | [b'/', b'*', ..]) {
            return Some(length);
        } else {
            length += 1;
        }
    }
}

/// Decodes a string's escapes. Bytes that the standard forbids are taken for UTF-8 if they can be, or else for Latin-1.
pub(super) fn decode(string: &[u8]) -> String {
    let latin_1 = |_| string.iter().copied().map(char::from).collect();
    let text = str::from_utf8(string).map_or_else(latin_1, str::to_owned).replace(['\r', '\n'], "").replace("''", "'");
    let mut decoded = String::new();
    let mut rest = text.as_str();
    while let Some((plain, escape)) = rest.split_once('\\') {
        decoded.push_str(plain);
        rest = decode_escape(escape, &mut decoded).unwrap_or_else(|| {
            decoded.push('\\');
            escape.strip_prefix('\\').unwrap_or(escape)
        });
    }
    decoded + rest
}

/// Decodes the escape whose backslash stands before `text`, and returns what follows it.
fn decode_escape<'a>(text: &'a str, decoded: &mut String) -> Option<&'a str> {
    let (kind, rest) = text.split_once('\\')?;
    let numbers = |digits: &str, width: usize| {
        let number = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        digits.as_bytes().chunks(width).map(number).collect::<Option<Vec<_>>>()
    };
    match kind {
        "S" => {
            let byte = rest.bytes().next().filter(u8::is_ascii)?;
            decoded.push(char::from(byte + 128));
            Some(&rest[1..])
        }
        "X" => {
            decoded.push(char::from(u8::from_str_radix(rest.get(..2)?, 16).ok()?));
            Some(&rest[2..])
        }
        "X2" => {
            let (digits, rest) = rest.split_once('\\')?;
            let units = Vec::from_iter(numbers(digits, 4)?.into_iter().map(|unit| unit as u16));
            let rest = rest.strip_prefix("X0\\")?;
            decoded.push_str(&String::from_utf16_lossy(&units));
            Some(rest)
        }
        "X4" => {
            let (digits, rest) = rest.split_once('\\')?;
            let rest = rest.strip_prefix("X0\\")?;
            decoded.extend(numbers(digits, 8)?.into_iter().filter_map(char::from_u32));
            Some(rest)
        }
        _ => None,
    }
}
