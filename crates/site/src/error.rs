//! What can be wrong with a site.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use glam::UVec2;
use miette::{Diagnostic, NamedSource, SourceSpan};

use crate::MAX_SIDE;

/// Longer lines are not shown. A program may write a whole file on one, and miette panics beyond column 65,535.
const MAX_SHOWN_BYTES: usize = 1000;

/// Why a site cannot be used.
#[derive(Debug, thiserror::Error, Diagnostic)]
#[non_exhaustive]
pub enum SiteError {
    /// The file is missing, too large or not text.
    #[error("cannot read the site file {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The file says something that is wrong.
    #[error("{}, line {line}: {message}", text.name())]
    Invalid {
        /// Counted from 1.
        line: usize,
        /// The cause.
        message: String,
        /// The file's name and contents.
        #[source_code]
        text: Arc<NamedSource<String>>,
        /// The bytes at fault, unless their lines are unfit for a terminal.
        #[label]
        span: Option<SourceSpan>,
    },
    /// A site that was made or changed in memory breaks a rule of the site file.
    #[error("{0}")]
    Unfit(String),
    /// A warp or a mask is missing or broken.
    #[error("cannot use the calibration file {}: {cause}", path.display())]
    Calibration {
        /// The file.
        path: PathBuf,
        /// What is wrong, and on which line or in which entry.
        cause: String,
    },
    /// Scaling made a display larger than a GPU can draw.
    #[error("scaled, display \"{display}\" would be {}x{} pixels; a side may have {MAX_SIDE} at most", size.x, size.y)]
    ScaledTooLarge {
        /// Its name.
        display: String,
        /// After scaling.
        size: UVec2,
    },
}

/// What is wrong, and at which bytes of a file.
#[derive(Debug)]
pub(crate) struct Fault {
    pub span: Range<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }

    /// In the file `name`, which holds `text`.
    pub fn in_file(self, name: &str, text: &str) -> SiteError {
        let span = text.floor_char_boundary(self.span.start)..text.floor_char_boundary(self.span.end);
        let (line, last, mut message) = (line_of(text, span.start), line_of(text, span.end), self.message);
        let is_fit =
            |line: &str| line.len() <= MAX_SHOWN_BYTES && !line.contains(|c: char| c.is_control() && c != '\t');
        // A report has one more line on either side.
        let is_shown = text.lines().take(last + 1).skip(line.saturating_sub(2)).all(is_fit);
        if !is_shown && span.start > 0 {
            message +=
                &format!(" (column {})", 1 + text[..span.start].chars().rev().take_while(|&c| c != '\n').count());
        }
        let text = Arc::new(NamedSource::new(name, text.to_owned()));
        SiteError::Invalid { line, message, text, span: is_shown.then(|| span.into()) }
    }
}

/// A library's message, with the backticks that it puts around names changed to our double quotes.
pub(crate) fn requoted(message: impl std::fmt::Display) -> String {
    message.to_string().replace("`\"`", "a double quote").replace('`', "\"")
}

/// The line that byte `at` is on, from 1.
pub(crate) fn line_of(text: &str, at: usize) -> usize {
    1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count()
}
