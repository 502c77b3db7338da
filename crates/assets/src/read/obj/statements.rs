//! The statements of an OBJ file.

use crate::read::error::Result;
use crate::read::limits;
use crate::read::text::{self, Words};

/// Runs of whole statements.
pub(super) fn blocks(file: &[u8]) -> Vec<&[u8]> {
    text::blocks(file, |line| !line.ends_with(b"\\"))
}

/// Calls `parse` with the keyword and the arguments of each statement in `block`, a slice of `file`.
#[inline]
pub(super) fn each(file: &[u8], block: &[u8], mut parse: impl FnMut(&[u8], Words) -> Result<()>) -> Result<()> {
    let (mut lines, mut joined) = (text::lines(block), Vec::new());
    while let Some(line) = lines.next() {
        let mut statement = || {
            let mut words = Words(line);
            let keyword = words.next().unwrap_or_default();
            // Only numbers are continued: a comment or a name may well end in the backslash of a Windows path.
            if line.ends_with(b"\\") && matches!(keyword, b"v" | b"vt" | b"vn" | b"f" | b"l" | b"p") {
                joined.clear();
                limits::append(&mut joined, words.0)?;
                while let Some(last @ b'\\') = joined.last_mut() {
                    *last = b' ';
                    limits::append(&mut joined, lines.next().unwrap_or_default())?;
                }
                words = Words(&joined);
            }
            parse(keyword, words)
        };
        statement().map_err(|cause| text::at_line(cause, file, line))?;
    }
    Ok(())
}

/// Whether anything but a comment is left.
#[inline]
pub(super) fn has_more(words: &Words) -> bool {
    words.0.trim_ascii_start().first().is_some_and(|&byte| byte != b'#')
}
