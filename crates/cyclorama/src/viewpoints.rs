//! Saved viewpoints, and their file.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use cyclorama_files::with_plain_quotes;
use cyclorama_scene::Axis;
use cyclorama_site::Angles;
use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

/// Why viewpoints cannot be read or stored.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ViewpointsError(#[from] pub(crate) Fault);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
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

/// A place from which a scene is seen. It is in the scene's own coordinates, so it holds on any site and at any scale.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Viewpoint {
    /// What people and show files call it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Where the head is at rest.
    pub position: DVec3,
    /// How the room is turned.
    #[serde(default)]
    pub orientation: Angles,
    /// The [axis that pointed up](crate::Shot::up) when it was saved. Without this it holds for any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub up: Option<Axis>,
}

impl Viewpoint {
    /// The rotation from the scene in which it was saved to the same scene with the axis `up` pointing up.
    pub(crate) fn turn_for(&self, up: Axis) -> DQuat {
        DQuat::from_mat3(&(up.to_upright() * self.up.unwrap_or(up).to_upright().transpose()))
    }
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
    fn read(path: &Path) -> Result<Option<Self>, Fault> {
        let path = path.to_owned();
        let text = match cyclorama_files::read_text(&path, MAX_BYTES) {
            Ok(text) if text.trim().is_empty() => return Ok(None),
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Fault::Unreadable { path, cause }),
        };
        match serde_json::from_str(&text) {
            Ok(contents @ Self { version: VERSION, .. }) => Ok(Some(contents)),
            Ok(Self { version, .. }) => Err(Fault::OtherVersion { path, version }),
            Err(cause) => Err(Fault::Malformed { path, cause }),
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
    /// The changes of this show that are not in the file yet. `None` removes a viewpoint.
    unwritten: BTreeMap<u8, Option<Viewpoint>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn apply(changes: &BTreeMap<u8, Option<Viewpoint>>, viewpoints: &mut BTreeMap<u8, Viewpoint>) {
    for (&digit, change) in changes {
        match change {
            Some(viewpoint) => viewpoints.insert(digit, viewpoint.clone()),
            None => viewpoints.remove(&digit),
        };
    }
}

/// The thread of the latest change, which first waits for the one before. Dropping this waits for it.
#[derive(Default)]
struct Writer(Mutex<Option<JoinHandle<()>>>);

impl Writer {
    fn finish(&self) {
        if let Some(thread) = lock(&self.0).take() {
            thread.join().ok();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.finish();
    }
}

/// The viewpoints of one scene, each under the digit that visits it. Clones share them.
///
/// Their file, if they have one, is written by other threads, since a frame must not wait for a disk or for another show's
/// lock.
#[derive(Clone, Default)]
pub struct Viewpoints {
    path: Option<PathBuf>,
    known: Arc<Mutex<Known>>,
    writer: Arc<Writer>,
}

impl Viewpoints {
    /// Viewpoints that are kept in a file. There are none until they are [`read`](Self::read). A file that is not there yet
    /// is made when the first is saved.
    pub fn in_file(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// Takes in the file as it is now.
    pub fn read(&self) -> Result<(), ViewpointsError> {
        let Some(mut contents) = self.path.as_deref().map(Contents::read).transpose()?.flatten() else { return Ok(()) };
        let mut known = lock(&self.known);
        apply(&known.unwritten, &mut contents.viewpoints);
        known.saved = contents.viewpoints;
        Ok(())
    }

    /// All viewpoints, by their digits.
    pub fn all(&self) -> BTreeMap<u8, Viewpoint> {
        lock(&self.known).saved.clone()
    }

    pub(crate) fn get(&self, digit: u8) -> Option<Viewpoint> {
        lock(&self.known).saved.get(&digit).cloned()
    }

    /// Sets a viewpoint or removes it. `on_done` is called once the file has the change, or with the reason why it has not.
    /// The change holds for this show in either case.
    pub(crate) fn change(
        &self,
        digit: u8,
        viewpoint: Option<Viewpoint>,
        on_done: impl FnOnce(Result<(), String>) + Send + 'static,
    ) {
        let done = if viewpoint.is_some() { "saved" } else { "removed" };
        {
            let Known { saved, unwritten } = &mut *lock(&self.known);
            unwritten.insert(digit, viewpoint);
            apply(unwritten, saved);
        }
        let Some(path) = self.path.clone() else {
            tracing::info!("viewpoint {digit} is {done} for this show; a file of viewpoints would keep that");
            return on_done(Ok(()));
        };

        let known = self.known.clone();
        let mut writer = lock(&self.writer.0);
        let earlier_writer = writer.take();
        *writer = Some(std::thread::spawn(move || {
            if let Some(writer) = earlier_writer {
                writer.join().ok();
            }
            let outcome = merge_into(&path, &known).map_err(|error| {
                let error = cyclorama_files::without_error_numbers(error);
                format!("{error}. The file is left as it is, and viewpoint {digit} is {done} for this show only; mend that and save again")
            });
            match &outcome {
                Ok(()) => tracing::info!("viewpoint {digit} is {done} in {}", path.display()),
                Err(message) => tracing::warn!("{message}"),
            }
            on_done(outcome);
        }));
    }

    /// Waits until every change has reached the file, or has failed.
    #[cfg(test)]
    pub(crate) fn finish_saving(&self) {
        self.writer.finish();
    }
}

/// Viewpoints without a file.
impl FromIterator<(u8, Viewpoint)> for Viewpoints {
    fn from_iter<I: IntoIterator<Item = (u8, Viewpoint)>>(viewpoints: I) -> Self {
        let known = Known { saved: viewpoints.into_iter().collect(), ..Known::default() };
        Self { known: Arc::new(known.into()), ..Self::default() }
    }
}

/// Two values are equal if one is a clone of the other.
impl PartialEq for Viewpoints {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.known, &other.known)
    }
}

impl fmt::Debug for Viewpoints {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.all().fmt(out)
    }
}

/// Changes the file as it is now, since another show or an editor may have changed it too.
fn merge_into(path: &Path, known: &Mutex<Known>) -> Result<(), Fault> {
    let _folder_lock = lock_folder_of(path);
    let Known { saved, unwritten } = lock(known).clone();
    let mut contents = Contents::read(path)?.unwrap_or_else(|| Contents::of(saved));
    apply(&unwritten, &mut contents.viewpoints);
    contents.write(path).map_err(|cause| Fault::Unwritable { path: path.to_owned(), cause })?;

    // Changes that were made meanwhile stay unwritten, and count over the file.
    let mut known = lock(known);
    known.unwritten.retain(|digit, change| unwritten.get(digit) != Some(change));
    apply(&known.unwritten, &mut contents.viewpoints);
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
