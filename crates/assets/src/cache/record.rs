//! Small values that take long to find out about files, such as where a film's frames lie.

use std::fs::File;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Cache, Cached};
use crate::format::{BlobWriter, Stamp};
use crate::{Error, Span};

const MAGIC: [u8; 8] = *b"CYCLOREC";

/// A value that the cache keeps for as long as its files do not change.
#[derive(Debug)]
pub struct Record<T> {
    /// What was found out.
    pub value: T,
    /// Where it lies.
    pub span: Span,
    /// Why the cache cannot keep it, if so.
    pub warning: Option<String>,
    sources: Vec<Stamp>,
}

#[derive(Serialize, Deserialize)]
struct Directory<T> {
    sources: Vec<Stamp>,
    value: T,
}

impl<T: DeserializeOwned> Record<T> {
    /// Reads the record that lies there.
    pub fn load(span: Span) -> Result<Self, Error> {
        let Directory { sources, value } = span.directory(MAGIC)?;
        Ok(Self { value, span, warning: None, sources })
    }
}

impl<T: DeserializeOwned> Cached for Record<T> {
    fn load(span: Span) -> Result<Self, Error> {
        Self::load(span)
    }

    fn sources(&self) -> &[Stamp] {
        &self.sources
    }

    fn is_intact(&self) -> bool {
        true
    }

    fn warn(&mut self, warning: String) {
        self.warning = Some(warning);
    }
}

impl Cache {
    /// Returns what `find_out` has said of these files before, or else calls it. `variant` tells it from other values of the
    /// first file.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &self,
        files: &[&Path],
        variant: &str,
        find_out: &dyn Fn() -> Result<T, Error>,
    ) -> Result<Record<T>, Error> {
        let write = |file: &File| {
            let sources = files.iter().map(|path| Stamp::of(path)).collect();
            let directory = Directory { sources, value: find_out()? };
            Ok(BlobWriter::begin(file).and_then(|blobs| blobs.finish(MAGIC, &directory)))
        };
        let has_these_files = |record: &Record<T>| record.sources.len() == files.len();
        self.obtain(files[0], variant, &has_these_files, &write)
    }
}
