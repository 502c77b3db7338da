//! How a show file's text was stored, so that it is saved in the same way.

use std::collections::HashMap;

use crate::cues::with_forward_slashes;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Default)]
enum Charset {
    #[default]
    Utf8,
    Utf16LittleEndian,
    Utf16BigEndian,
}

/// The default is that of a new file: UTF-8 without a mark, and line feeds.
#[derive(Default)]
pub struct Encoding {
    charset: Charset,
    has_byte_order_mark: bool,
    has_carriage_returns: bool,
    /// Whether the file has bytes that its text lacks, as one in Latin-1 does.
    is_lossy: bool,
    /// The lines whose paths have Windows' backslashes, which TOML cannot read, by the same lines with slashes.
    respelt_lines: HashMap<String, String>,
}

impl Encoding {
    /// Returns a file's text, as TOML with plain line feeds, and its encoding.
    pub fn decode(bytes: &[u8]) -> (String, Self) {
        let (charset, has_byte_order_mark) = match bytes {
            [0xff, 0xfe, ..] => (Charset::Utf16LittleEndian, true),
            [0xfe, 0xff, ..] => (Charset::Utf16BigEndian, true),
            _ => (Charset::Utf8, bytes.starts_with(&[0xef, 0xbb, 0xbf])),
        };
        let text = cyclorama_files::text(bytes);
        let mut encoding = Self { charset, has_byte_order_mark, ..Self::default() };
        encoding.is_lossy = encoding.bytes_of(&text) != bytes;
        // A file with both kinds of line ending gets the kind that most of its lines have.
        encoding.has_carriage_returns = 2 * text.matches("\r\n").count() > text.matches('\n').count();
        let written = text.replace("\r\n", "\n");
        let toml = with_forward_slashes(&written);
        for (line, original) in toml.lines().zip(written.lines()).filter(|(line, original)| line != original) {
            encoding.respelt_lines.insert(line.to_owned(), original.to_owned());
        }
        (toml, encoding)
    }

    /// Returns `None` if saving would damage characters of the original.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let line_ending = if self.has_carriage_returns { "\r\n" } else { "\n" };
        let lines = text.split('\n').map(|line| self.respelt_lines.get(line).map_or(line, String::as_str));
        (!self.is_lossy).then(|| self.bytes_of(&Vec::from_iter(lines).join(line_ending)))
    }

    fn bytes_of(&self, text: &str) -> Vec<u8> {
        let mut marked = String::from_iter(self.has_byte_order_mark.then_some(BYTE_ORDER_MARK));
        marked.push_str(text);
        match self.charset {
            Charset::Utf8 => marked.into_bytes(),
            Charset::Utf16LittleEndian => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Charset::Utf16BigEndian => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
