//! What the cache holds, and what makes room. The folder is listed seldom, since a show may add thousands of entries.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{ENTRY, PARTIAL};

const PARTIAL_LIFETIME: Duration = Duration::from_secs(3600);
/// Other processes change the folder too, so a listing serves for a while only: at least this long, and long enough that
/// listing takes a small share of the time.
const LEAST_LIFETIME: Duration = Duration::from_secs(2);
const LIFETIME_IN_LISTINGS: u32 = 50;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Entry {
    fn of(path: PathBuf) -> io::Result<Self> {
        let found = path.metadata()?;
        Ok(Self { used: found.modified()?, bytes: found.len(), path })
    }

    fn is_open(&self) -> bool {
        File::open(&self.path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// The entries that may be evicted, the least recently used first.
    candidates: VecDeque<Entry>,
    /// The size of every entry, also of those that are open.
    sizes: HashMap<PathBuf, u64>,
    total_bytes: u64,
    expires: Option<Instant>,
}

impl Ledger {
    /// Evicts the least recently used entries that nobody has open, and says whether that was enough.
    pub fn shrink_to(&mut self, folder: &Path, limit_bytes: u64) -> io::Result<bool> {
        if self.expires.is_none_or(|expires| Instant::now() > expires) {
            *self = Self::list(folder)?;
        }
        while self.total_bytes > limit_bytes
            && let Some(listed) = self.candidates.pop_front()
        {
            match Entry::of(listed.path.clone()) {
                // It was used or replaced after the listing.
                Ok(now) if now != listed => self.count(now),
                Ok(now) if now.is_open() => {}
                _ => self.remove(&listed.path),
            }
        }
        Ok(self.total_bytes <= limit_bytes)
    }

    /// Counts an entry that this process has just made.
    pub fn add(&mut self, path: &Path) {
        if let Ok(entry) = Entry::of(path.into()) {
            self.count(entry);
        }
    }

    /// Deletes an entry, if it is there and the folder allows that.
    pub fn remove(&mut self, path: &Path) {
        let is_gone = fs::remove_file(path).err().is_none_or(|error| error.kind() == io::ErrorKind::NotFound);
        if is_gone {
            self.total_bytes -= self.sizes.remove(path).unwrap_or(0);
        }
    }

    /// Counts it as the most recently used, in place of any earlier entry of its name.
    fn count(&mut self, entry: Entry) {
        self.total_bytes += entry.bytes;
        self.total_bytes -= self.sizes.insert(entry.path.clone(), entry.bytes).unwrap_or(0);
        self.candidates.push_back(entry);
    }

    /// Also removes the partial copies that a crash has left.
    fn list(folder: &Path) -> io::Result<Self> {
        let begun = Instant::now();
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)?.flatten().filter_map(|found| Entry::of(found.path()).ok()) {
            match entry.path.extension().and_then(|extension| extension.to_str()) {
                Some(ENTRY) => entries.push(entry),
                Some(PARTIAL) if entry.used.elapsed().is_ok_and(|age| age > PARTIAL_LIFETIME) => {
                    fs::remove_file(entry.path).ok();
                }
                _ => {}
            }
        }
        entries.sort();
        let mut ledger = Self::default();
        entries.into_iter().for_each(|entry| ledger.count(entry));
        ledger.expires = Some(Instant::now() + LEAST_LIFETIME.max(begun.elapsed() * LIFETIME_IN_LISTINGS));
        Ok(ledger)
    }
}
