//! The folder of prepared models.
//!
//! An entry is written without a name and linked into the folder when it is complete, so a crash leaves nothing
//! behind. Two processes that prepare one model at once each finish their own copy, and neither waits for the other.

mod ledger;
mod pack;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rayon::prelude::*;

use self::ledger::Ledger;
use self::pack::Packer;
use crate::format::{Stamp, VERSION};
use crate::prepared::PreparedFile;
use crate::read::{ReadOptions, read};
use crate::{Error, Prepared, Progress, prepare};

const DEFAULT_LIMIT_GB: f64 = 20.0;
const ENTRY: &str = "prepared";
/// A copy on its way to becoming an entry, on a file system that cannot name an open file.
const PARTIAL: &str = "partial";
/// A model of up to this size keeps one core busy at most, so such models are prepared side by side.
const TINY_BYTES: u64 = 512 << 10;
/// Each model of a batch takes a descriptor until the batch is packed.
const BATCH_MODELS: usize = 32;

/// Prepared models, kept from show to show. Use one value for many models, since it remembers what its folder holds.
#[derive(Debug, Clone)]
pub struct Cache {
    folder: PathBuf,
    limit_bytes: u64,
    ledger: Arc<Mutex<Ledger>>,
}

impl Cache {
    /// `cyclorama/models` in the user's cache folder.
    pub fn user() -> Self {
        Self::at(dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("cyclorama/models"))
    }

    /// A cache in `folder`, which is made when it is first needed. It holds `CYCLORAMA_CACHE_GB` gigabytes, or 20.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let limit_gb = std::env::var("CYCLORAMA_CACHE_GB").map_or(DEFAULT_LIMIT_GB, |text| {
            text.trim().parse().ok().filter(|gb| *gb >= 0.0).unwrap_or_else(|| {
                tracing::warn!("CYCLORAMA_CACHE_GB is {text:?}, not a number of gigabytes; using {DEFAULT_LIMIT_GB}");
                DEFAULT_LIMIT_GB
            })
        });
        Self { folder: folder.into(), limit_bytes: (limit_gb * 1e9) as u64, ledger: Arc::default() }
    }

    /// Where the entries are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The model in `path`, from the cache if it is there, current and undamaged; otherwise read, prepared and kept.
    /// When it cannot be kept, [`Prepared::warnings`] says why.
    pub fn prepare(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Prepared, Error> {
        let path = path.as_ref();
        let entry = self.entry(path, options);
        if let Some(prepared) = reuse(&entry) {
            return Ok(prepared);
        }

        let build = |folder: &Path| {
            let unwritten = |cause| Error::Write { folder: folder.into(), cause };
            let file = tempfile::tempfile_in(folder).map_err(unwritten)?;
            progress(Progress { stage: "reading", fraction: 0.0 });
            // Stamped before it is read, so that a change in between makes the entry stale.
            let mut sources = vec![Stamp::of(absolute(path))];
            let model = read(path, options)?;
            sources.extend(model.side_files.iter().map(|side| Stamp::of(absolute(side))));
            prepare::write(model, sources, &file, progress).map_err(unwritten)?;
            Ok(file)
        };
        let in_cache = fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::Write { folder: self.folder.clone(), cause })
            .and_then(|()| build(&self.folder));
        let (file, cause) = match in_cache {
            Ok(file) => {
                let file = PreparedFile::new(file, &self.folder);
                match self.keep(&file, &entry) {
                    // Opened by its name, so that the nodes' messages can give that. It may be gone already.
                    Ok(()) => return Prepared::open(&entry).or_else(|_| Prepared::load_only(file)),
                    Err(cause) => (file, cause),
                }
            }
            Err(Error::Write { cause, .. }) => {
                let folder = std::env::temp_dir();
                (PreparedFile::new(build(&folder)?, &folder), cause)
            }
            Err(error) => return Err(error),
        };
        let mut prepared = Prepared::load_only(file)?;
        let model = path.display();
        let folder = self.folder.display();
        prepared.warn(format!("{model} will be prepared again next time: the cache {folder} cannot keep it: {cause}"));
        Ok(prepared)
    }

    /// Prepares the models of a show, however many. Small ones that follow each other share a file, and so a
    /// [`Prepared::path`]; open those with [`Prepared::open_all`].
    pub fn prepare_all(
        &self,
        paths: &[PathBuf],
        options: &ReadOptions,
        progress: &(dyn Fn(&Path, Progress) + Sync),
    ) -> Result<Vec<Prepared>, Error> {
        let prepare = |path: &PathBuf| self.prepare(path, options, &|done| progress(path, done));
        let is_tiny = |path: &PathBuf| path.metadata().is_ok_and(|found| found.len() <= TINY_BYTES);
        let mut packer = Packer::new(&self.folder);
        let mut models: Vec<Prepared> = Vec::new();
        // On a thread of the pool, the parallel steps of a small model do not each wait for another thread to wake.
        rayon::scope(|_| {
            for batch in paths.chunks(BATCH_MODELS) {
                // A tiny file may refer to large ones, and several of those at once could fill the memory. So the batch
                // before must have turned out tiny too.
                let previous = models.last_chunk::<BATCH_MODELS>();
                let follows_tiny = previous.is_some_and(|all| all.iter().all(|model| model.file_bytes() <= TINY_BYTES));
                if follows_tiny && batch.iter().all(is_tiny) {
                    for model in batch.par_iter().map(prepare).collect::<Vec<_>>() {
                        models.push(packer.add(model?)?);
                    }
                } else {
                    for path in batch {
                        models.push(packer.add(prepare(path)?)?);
                    }
                }
            }
            Ok(models)
        })
    }

    /// Whether that model is here, current and undamaged.
    pub fn holds(&self, path: &Path, options: &ReadOptions) -> bool {
        reuse(&self.entry(path, options)).is_some()
    }

    /// Sizes and times are inside the entry, not in its name, so a changed model replaces its old entry.
    fn entry(&self, path: &Path, options: &ReadOptions) -> PathBuf {
        // Only the folder is resolved: side files are looked for beside a link, not beside its target.
        let path = absolute(path);
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let resolved = folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name));
        let key = format!("{VERSION} {} {resolved:?} {options:?}", env!("CARGO_PKG_VERSION"));
        self.folder.join(&blake3::hash(key.as_bytes()).to_hex()[..32]).with_extension(ENTRY)
    }

    fn keep(&self, prepared: &PreparedFile, entry: &Path) -> io::Result<()> {
        let mut ledger = self.ledger.lock().unwrap_or_else(PoisonError::into_inner);
        // Stale or damaged. Whoever has it open keeps their copy.
        ledger.remove(entry);
        let bytes = prepared.path().metadata()?.len();
        if bytes > self.limit_bytes || !ledger.shrink_to(&self.folder, self.limit_bytes - bytes)? {
            let needed = bytes as f64 / 1e9;
            let limit = self.limit_bytes as f64 / 1e9;
            return Err(io::Error::other(format!(
                "no room for {needed:.3} GB within its limit of {limit} GB (CYCLORAMA_CACHE_GB)"
            )));
        }
        match cyclorama_platform::link_descriptor(prepared.path(), entry) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(_) => {
                let mut copy = tempfile::Builder::new().suffix(&format!(".{PARTIAL}")).tempfile_in(&self.folder)?;
                io::copy(&mut File::open(prepared.path())?, &mut copy)?;
                copy.persist(entry)?;
            }
        }
        ledger.add(entry);
        Ok(())
    }
}

fn reuse(entry: &Path) -> Option<Prepared> {
    let prepared = Prepared::open(entry).ok()?;
    let usable = prepared.directory().sources.iter().all(Stamp::is_current) && prepared.is_intact();
    usable.then(|| {
        // The time orders eviction. A read-only cache still serves.
        let _ = prepared.file().set_modified(SystemTime::now());
        // These are not opened now, and are inputs all the same.
        prepared.directory().sources.iter().for_each(|source| cyclorama_files::note_input(source.path()));
        prepared
    })
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}
