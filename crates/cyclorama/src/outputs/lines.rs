//! An output that grows by a line with each frame.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use cyclorama_files::{OutputKind, is_stream, open_stream};

use crate::Error;
use crate::error::unwritable;

/// It is written in place and without a buffer, so that other programs can follow it and a killed show leaves whole
/// lines.
pub(super) struct LineFile {
    path: PathBuf,
    kind: &'static OutputKind,
    is_forced: bool,
    file: Option<File>,
}

impl LineFile {
    pub fn new(path: PathBuf, kind: &'static OutputKind, is_forced: bool) -> Self {
        Self { path, kind, is_forced, file: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Refuses a file that opening would lose.
    pub fn check(&self) -> Result<(), Error> {
        if self.file.is_none() {
            self.kind.check(&self.path, self.is_forced).map_err(unwritable(&self.path))?;
        }
        Ok(())
    }

    /// The first call empties the file.
    pub fn open(&mut self) -> Result<&mut File, Error> {
        let file = match self.file.take() {
            Some(file) => file,
            None if is_stream(&self.path) => open_stream(&self.path).map_err(unwritable(&self.path))?,
            None => File::create(&self.path).map_err(unwritable(&self.path))?,
        };
        Ok(self.file.insert(file))
    }

    pub fn append(&mut self, lines: &[u8]) -> Result<(), Error> {
        let written = self.open()?.write_all(lines);
        Ok(written.map_err(unwritable(&self.path))?)
    }
}
