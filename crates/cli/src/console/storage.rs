//! What the console keeps about the operator's files: their options, looks and viewpoints, and the thumbnails of cues.
//!
//! All of it is in the folder of `--keep`, or else in one that is removed when the console ends.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cyclorama_files::{with_plain_quotes, without_error_numbers};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::document::LookKeys;
use super::options::Options;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// Whose options are meant.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// The show as a whole.
    Show,
    /// The file that has this name in the catalogue.
    File(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptOptions {
    show: Options,
    files: BTreeMap<String, Options>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    looks: BTreeMap<String, LookKeys>,
}

impl KeptOptions {
    fn set(&mut self, owner: &Owner, name: &str, value: Option<&str>) {
        let options = match owner {
            Owner::Show => &mut self.show,
            Owner::File(file) => self.files.entry(file.clone()).or_default(),
        };
        match value {
            Some(value) => options.insert(name.to_owned(), value.to_owned()),
            None => options.remove(name),
        };
        self.files.retain(|_, options| !options.is_empty());
    }
}

#[derive(Serialize, Deserialize)]
struct OptionsFile {
    version: u32,
    #[serde(flatten)]
    options: KeptOptions,
}

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("cannot read {}: {}", path.display(), without_error_numbers(cause))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {}", path.display(), with_plain_quotes(cause))]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("cannot read {}: this release reads version {VERSION}, not {version}", path.display())]
    OtherVersion { path: PathBuf, version: u32 },
    #[error("cannot write {}: {}", path.display(), without_error_numbers(cause))]
    Unwritable { path: PathBuf, cause: io::Error },
}

pub struct Storage {
    folder: PathBuf,
    /// The folder, if it ends with the console.
    temporary: Mutex<Option<TempDir>>,
    pub outlasts_console: bool,
    options: Mutex<KeptOptions>,
}

impl Storage {
    /// Options that cannot be read keep no file from being shown. Their file is left as it is.
    pub fn open(keep: Option<&Path>) -> io::Result<Self> {
        let mut temporary = None;
        let folder = match keep {
            Some(folder) => folder,
            None => temporary.insert(tempfile::Builder::new().prefix("cyclorama-console-").tempdir()?).path(),
        };
        let storage = Self {
            folder: folder.canonicalize()?,
            temporary: Mutex::new(temporary),
            outlasts_console: keep.is_some(),
            options: Mutex::default(),
        };
        match storage.read_options() {
            Ok(options) => *storage.lock() = options,
            Err(error) => tracing::warn!("{error}; files are shown with their default options"),
        }
        Ok(storage)
    }

    pub fn remove_if_temporary(&self) {
        self.temporary.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub fn all_options(&self) -> KeptOptions {
        self.lock().clone()
    }

    pub fn options(&self, owner: &Owner) -> Options {
        let kept = self.lock();
        match owner {
            Owner::Show => kept.show.clone(),
            Owner::File(name) => kept.files.get(name).cloned().unwrap_or_default(),
        }
    }

    pub fn set_option(&self, owner: &Owner, name: &str, value: Option<&str>) -> Result<(), StorageError> {
        self.change(|options| options.set(owner, name, value))
    }

    /// The look of the catalogue's file `name`.
    pub fn look(&self, name: &str) -> LookKeys {
        self.lock().looks.get(name).cloned().unwrap_or_default()
    }

    pub fn change_look(&self, name: &str, changes: &LookKeys) -> Result<(), StorageError> {
        self.change(|options| {
            options.looks.entry(name.to_owned()).or_default().change(changes);
            options.looks.retain(|_, look| !look.is_empty());
        })
    }

    /// Changes the file as it is now. If that fails, the change still holds until the console ends.
    fn change(&self, change: impl Fn(&mut KeptOptions)) -> Result<(), StorageError> {
        let mut kept = self.lock();
        change(&mut kept);
        let mut options = self.read_options()?;
        change(&mut options);
        let path = self.options_file();
        let write = |out: &mut io::BufWriter<&std::fs::File>| {
            serde_json::to_writer_pretty(&mut *out, &OptionsFile { version: VERSION, options })?;
            writeln!(out)
        };
        cyclorama_files::replace(&path, write).map_err(|cause| StorageError::Unwritable { path, cause })
    }

    /// The file for the viewpoints of the catalogue's file `name`, or of the demo scene. It need not exist.
    pub fn viewpoints_file(&self, name: Option<&str>) -> PathBuf {
        let file = self.folder.join("viewpoints").join(name.unwrap_or("demo")).with_added_extension("json");
        // If the folder cannot be made, the model is still shown, and saving a viewpoint says why it fails.
        if let Some(folder) = file.parent() {
            std::fs::create_dir_all(folder).ok();
        }
        file
    }

    pub fn previews_folder(&self) -> PathBuf {
        self.folder.join("thumbnails")
    }

    fn options_file(&self) -> PathBuf {
        self.folder.join("options.json")
    }

    fn read_options(&self) -> Result<KeptOptions, StorageError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let path = self.options_file();
        let text = match cyclorama_files::read_text(&path, MAX_BYTES) {
            Ok(text) if text.trim().is_empty() => return Ok(KeptOptions::default()),
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(KeptOptions::default()),
            Err(cause) => return Err(StorageError::Unreadable { path, cause }),
        };
        let malformed = |cause| StorageError::Malformed { path: path.clone(), cause };
        let Versioned { version } = serde_json::from_str(&text).map_err(malformed)?;
        if version != VERSION {
            return Err(StorageError::OtherVersion { path, version });
        }
        Ok(serde_json::from_str::<OptionsFile>(&text).map_err(malformed)?.options)
    }

    fn lock(&self) -> MutexGuard<'_, KeptOptions> {
        self.options.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
