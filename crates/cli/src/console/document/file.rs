//! A show's file: reading it, and replacing it only if it is still what was read.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::DocumentError;
use super::encoding::Encoding;
use crate::cues;

const SUFFIX: &str = ".show.toml";
const MAX_NAME_BYTES: usize = 200;

/// A show file, as it was last read or written.
pub struct ShowFile {
    /// Its name in the catalogue.
    pub name: String,
    bytes: Vec<u8>,
}

impl ShowFile {
    /// Returns the file with its text and its encoding.
    pub fn read(name: String, path: &Path) -> Result<(Self, String, Encoding), DocumentError> {
        let bytes = read(path)?;
        let (text, encoding) = Encoding::decode(&bytes);
        Ok((Self { name, bytes }, text, encoding))
    }

    /// Makes a new file, which appears whole or not at all.
    pub fn create(name: String, path: &Path, bytes: Vec<u8>) -> Result<Self, DocumentError> {
        if path.symlink_metadata().is_ok() {
            return Err(DocumentError::Exists(name));
        }
        let write = || {
            check_size(&bytes)?;
            cyclorama_files::create(path, &bytes)?;
            std::fs::File::open(path)?.sync_data()
        };
        write().map_err(|cause| DocumentError::Unwritable { path: path.to_owned(), cause })?;
        Ok(Self { name, bytes })
    }

    pub fn is_unchanged(&self, path: &Path) -> bool {
        // A link that has taken the file's place could lead out of the folders.
        !path.is_symlink() && read(path).is_ok_and(|bytes| bytes == self.bytes)
    }

    pub fn replace(&mut self, path: &Path, bytes: Vec<u8>) -> Result<(), DocumentError> {
        if !self.is_unchanged(path) {
            return Err(DocumentError::Changed(self.name.clone()));
        }
        let write = || {
            // Replacing a file needs no right to write to it, but whoever took that right away meant it.
            if path.metadata()?.permissions().readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            check_size(&bytes)?;
            cyclorama_files::replace(path, |out| out.write_all(&bytes))
        };
        write().map_err(|cause| DocumentError::Unwritable { path: path.to_owned(), cause })?;
        self.bytes = bytes;
        Ok(())
    }
}

/// A larger file could not be opened again.
fn check_size(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > cues::MAX_BYTES {
        let cause = format!("it would be larger than a show file may be, which is {} MiB", cues::MAX_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>, DocumentError> {
    cyclorama_files::read(path, cues::MAX_BYTES)
        .map_err(|cause| DocumentError::Unreadable { path: path.to_owned(), cause })
}

/// The file's name for a show of that title.
pub fn file_name(title: &str) -> Result<String, DocumentError> {
    let title = self::title(title.trim());
    let has_bad_letter = title.contains(|letter: char| letter.is_control() || matches!(letter, '/' | '\\'));
    if title.is_empty() || title.starts_with('.') || title.len() > MAX_NAME_BYTES || has_bad_letter {
        return Err(DocumentError::BadName);
    }
    Ok(format!("{title}{SUFFIX}"))
}

/// A file's name without the ending of show files.
pub fn title(file_name: &str) -> &str {
    match file_name.len().checked_sub(SUFFIX.len()).and_then(|stem| file_name.split_at_checked(stem)) {
        Some((stem, suffix)) if suffix.eq_ignore_ascii_case(SUFFIX) => stem,
        _ => file_name,
    }
}
