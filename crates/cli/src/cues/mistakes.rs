//! What is wrong with a show file.

use std::fmt;
use std::path::{Path, PathBuf};

/// Later mistakes are only counted.
const MAX_SHOWN: usize = 50;

#[derive(Debug, Clone, PartialEq)]
pub struct Mistake {
    /// From 1, or 0 for a mistake of the whole file.
    pub line: usize,
    pub message: String,
}

/// At least one mistake. Each is shown on a line of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Mistakes {
    path: PathBuf,
    /// In the order of their lines.
    pub all: Vec<Mistake>,
}

impl Mistakes {
    /// Fails if there are any.
    pub fn refuse(path: &Path, mut all: Vec<Mistake>) -> Result<(), Self> {
        all.sort_by_key(|mistake| mistake.line);
        all.dedup();
        if all.is_empty() { Ok(()) } else { Err(Self { path: path.to_owned(), all }) }
    }

    pub(super) fn one(path: &Path, mistake: Mistake) -> Self {
        Self { path: path.to_owned(), all: vec![mistake] }
    }

    pub(super) fn of_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::one(path, Mistake { line: 0, message: cause.to_string() })
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.all.len() > 1 {
            writeln!(out, "the show file has {} mistakes", self.all.len())?;
        }
        let path = self.path.display();
        let mut lines = Vec::new();
        for Mistake { line, message } in self.all.iter().take(MAX_SHOWN) {
            // A message may quote the file, whose control characters must not reach the terminal.
            let message = message.replace(char::is_control, " ");
            lines.push(if *line == 0 {
                format!("{path}: {message}")
            } else {
                format!("{path}, line {line}: {message}")
            });
        }
        if self.all.len() > MAX_SHOWN {
            lines.push(format!("and {} more", self.all.len() - MAX_SHOWN));
        }
        out.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Mistakes {}
