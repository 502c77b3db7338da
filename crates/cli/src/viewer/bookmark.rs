//! Where a show has got to, kept so that it can go on there after a crash. A show that ends well leaves nothing behind.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::sequence::Position;

/// The file is written this often even if nothing has changed.
const REFRESH_INTERVAL: Duration = Duration::from_secs(30);
/// An older file is from another day's show, as after a power cut.
const MAX_AGE: Duration = Duration::from_secs(15 * 60);
/// The file has this length, so that one write replaces all of it.
const FILE_BYTES: usize = 256;
const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub position: Position,
    pub is_paused: bool,
    pub blackout: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Contents {
    version: u32,
    place: Place,
    /// How many runs before this one crashed in this cue, each soon after it had begun.
    crashes: u32,
}

pub(super) struct Bookmark {
    path: PathBuf,
    /// It is locked, so that a second run of the same show leaves it alone.
    file: File,
    /// What the file holds.
    contents: Option<Contents>,
    /// When this run last wrote it.
    written_at: Option<Instant>,
}

impl Bookmark {
    /// Returns `None` if the show runs already, or if nothing can be kept.
    pub fn open(show: &Path) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        show.canonicalize().ok()?.hash(&mut hasher);
        let (_, folder) = cyclorama_cluster::service::private_folder().ok()?;
        let path = folder.join(format!("bookmark-{:016x}.json", hasher.finish()));
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path).ok()?;
        file.try_lock().ok()?;

        let age = file.metadata().and_then(|found| found.modified()).ok()?.elapsed().unwrap_or_default();
        let contents = serde_json::from_reader::<_, Contents>(std::io::BufReader::new(&file)).ok();
        let contents = contents.filter(|contents| contents.version == VERSION && age <= MAX_AGE);
        Some(Self { path, file, contents, written_at: None })
    }

    /// Where the last run was when it crashed, and how many runs in a row have crashed there.
    pub fn last_run(&self) -> Option<(Place, u32)> {
        self.contents.map(|contents| (contents.place, contents.crashes + 1))
    }

    /// Call it in every frame. It writes a few bytes to the page cache now and then, and never waits for a disk.
    pub fn note(&mut self, place: Place) {
        let is_fresh = self.written_at.map(|at| at.elapsed() < REFRESH_INTERVAL);
        let crashes = match (self.contents, is_fresh) {
            (Some(last), Some(true)) if last.place == place => return,
            (Some(last), None) if last.place.position == place.position => last.crashes + 1,
            _ => 0,
        };
        let contents = *self.contents.insert(Contents { version: VERSION, place, crashes });
        let text = serde_json::to_string(&contents).expect("it is plain data");
        let written = self.file.write_all_at(format!("{text:FILE_BYTES$}").as_bytes(), 0);
        if let (Err(cause), None) = (written, self.written_at.replace(Instant::now())) {
            tracing::warn!(
                "after a crash the show will begin again, since {} cannot be written: {cause}",
                self.path.display()
            );
        }
    }

    pub fn remove(self) {
        std::fs::remove_file(&self.path).ok();
    }
}
