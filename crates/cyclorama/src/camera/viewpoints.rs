//! Saved viewpoints, and their file.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use cyclorama_files::with_plain_quotes;
use cyclorama_site::Angles;
use glam::DVec3;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ViewpointsError {
    #[error("cannot read the viewpoints {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot read the viewpoints {}: {}", path.display(), with_plain_quotes(cause))]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("cannot read the viewpoints {}: this release reads version {VERSION}, not {version}", path.display())]
    OtherVersion { path: PathBuf, version: u32 },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("no viewpoint {digit} has been saved; in a window, V and then {digit} saves it")]
    NotSaved { digit: u8 },
}

/// A viewpoint is in the scene's own coordinates, so that it holds on any site and at any scale.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Viewpoint {
    /// Where the head is at rest.
    pub position: DVec3,
    /// How the room is turned.
    #[serde(default)]
    pub orientation: Angles,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    viewpoints: BTreeMap<u8, Viewpoint>,
    /// Whatever else the user keeps in the file.
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

impl Contents {
    fn of(viewpoints: BTreeMap<u8, Viewpoint>) -> Self {
        Self { version: VERSION, viewpoints, others: Default::default() }
    }

    /// Returns `None` if the file is empty or not there.
    fn read(path: &Path) -> Result<Option<Self>, ViewpointsError> {
        let path = path.to_owned();
        let text = match cyclorama_files::read_text(&path, MAX_BYTES) {
            Ok(text) if text.trim().is_empty() => return Ok(None),
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(ViewpointsError::Unreadable { path, cause }),
        };
        match serde_json::from_str(&text) {
            Ok(contents @ Self { version: VERSION, .. }) => Ok(Some(contents)),
            Ok(Self { version, .. }) => Err(ViewpointsError::OtherVersion { path, version }),
            Err(cause) => Err(ViewpointsError::Malformed { path, cause }),
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        cyclorama_files::replace(path, |out| out.write_all(text.as_bytes()))
    }
}

#[derive(Clone, Default)]
struct Known {
    saved: BTreeMap<u8, Viewpoint>,
    /// The viewpoints of this show that are not in the file yet.
    unwritten: BTreeMap<u8, Viewpoint>,
}

fn lock(known: &Mutex<Known>) -> MutexGuard<'_, Known> {
    known.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The file is written by other threads, since a frame must not wait for a disk or for another show's lock.
pub(super) struct Viewpoints {
    path: Option<PathBuf>,
    known: Arc<Mutex<Known>>,
    /// The thread of the latest save. It first waits for the one before.
    writer: Option<JoinHandle<()>>,
}

impl Viewpoints {
    /// A file that is not there yet is made when the first viewpoint is saved.
    pub fn load(path: Option<&Path>) -> Result<Self, ViewpointsError> {
        let contents = path.map(Contents::read).transpose()?.flatten();
        let saved = contents.map(|contents| contents.viewpoints).unwrap_or_default();
        let known = Arc::new(Mutex::new(Known { saved, unwritten: BTreeMap::new() }));
        Ok(Self { path: path.map(Into::into), known, writer: None })
    }

    pub fn get(&self, digit: u8) -> Option<Viewpoint> {
        lock(&self.known).saved.get(&digit).copied()
    }

    /// The digits of the saved viewpoints, in order.
    pub fn digits(&self) -> Vec<u8> {
        lock(&self.known).saved.keys().copied().collect()
    }

    /// A file that cannot be read or written does not end the show.
    pub fn save(&mut self, digit: u8, viewpoint: Viewpoint) {
        let mut known = lock(&self.known);
        known.saved.insert(digit, viewpoint);
        known.unwritten.insert(digit, viewpoint);
        drop(known);
        let Some(path) = self.path.clone() else {
            return tracing::info!("viewpoint {digit} is saved for this show; --viewpoints FILE would keep it");
        };

        let known = self.known.clone();
        let earlier_writer = self.writer.take();
        self.writer = Some(std::thread::spawn(move || {
            if let Some(writer) = earlier_writer {
                writer.join().ok();
            }
            match merge_into(&path, &known) {
                Ok(()) => tracing::info!("viewpoint {digit} is saved in {}", path.display()),
                Err(error) => tracing::warn!(
                    "{error}. The file is left as it is, and viewpoint {digit} is kept for this show; mend that and save again"
                ),
            }
        }));
    }

    /// Waits until every save has reached the file, or has failed.
    pub fn finish_saving(&mut self) {
        if let Some(writer) = self.writer.take() {
            writer.join().ok();
        }
    }
}

impl Drop for Viewpoints {
    fn drop(&mut self) {
        self.finish_saving();
    }
}

/// Adds to the file as it is now, since another show or an editor may have changed it.
fn merge_into(path: &Path, known: &Mutex<Known>) -> Result<(), ViewpointsError> {
    let _folder_lock = lock_folder_of(path);
    let Known { saved, unwritten } = lock(known).clone();
    let mut contents = Contents::read(path)?.unwrap_or_else(|| Contents::of(saved));
    contents.viewpoints.extend(&unwritten);
    contents.write(path).map_err(|cause| ViewpointsError::Unwritable { path: path.to_owned(), cause })?;

    // Viewpoints that were saved meanwhile stay unwritten, and count over those of the file.
    let mut known = lock(known);
    known.unwritten.retain(|digit, viewpoint| unwritten.get(digit) != Some(viewpoint));
    contents.viewpoints.extend(&known.unwritten);
    known.saved = contents.viewpoints;
    Ok(())
}

/// Makes shows that save at the same moment take turns. The lock is the folder's, since the file is replaced. Where it
/// cannot be had within a second, saving goes on without it.
fn lock_folder_of(path: &Path) -> Option<File> {
    let folder = File::open(cyclorama_files::resolve(path).ok()?.parent()?).ok()?;
    for _ in 0..200 {
        match folder.try_lock() {
            Ok(()) => return Some(folder),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(_)) => break,
        }
    }
    None
}
