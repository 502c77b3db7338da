//! The folder of prepared models, pictures and volumes.
//!
//! An entry is written without a name and linked into the folder when it is complete, so a crash leaves nothing
//! behind. Two processes that prepare one file at once each finish their own copy, and neither waits for the other.

mod ledger;
mod pack;
mod record;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use self::ledger::Ledger;
pub use self::pack::Packable;
pub use self::record::Record;
use crate::format::{Stamp, VERSION};
use crate::prepare::cloud::{self, Failure, TILE_POINTS};
use crate::read::{self, Opened, ReadError, ReadOptions};
use crate::{AssetFile, Error, Prepared, Progress, Span, prepare};

const DEFAULT_LIMIT_GB: f64 = 20.0;
const ENTRY: &str = "prepared";
/// A copy on its way to becoming an entry, on a file system that cannot name an open file.
const PARTIAL: &str = "partial";

/// A kind of asset that the cache keeps.
pub(crate) trait Cached: Sized {
    fn load(span: Span) -> Result<Self, Error>;
    /// The files that it was read from, its own first.
    fn sources(&self) -> &[Stamp];
    /// Checks all that loading did not.
    fn is_intact(&self) -> bool;
    fn warn(&mut self, warning: String);
}

/// Prepared assets, kept from show to show. Use one value for many, since it remembers what its folder holds.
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
        let write = |file: &File, folder: &Path| {
            progress(Progress { stage: "reading", fraction: 0.0 });
            // Stamped before it is read, so that a change in between makes the entry stale.
            let mut sources = vec![Stamp::of(path)];
            match read::open(path, options)? {
                Opened::Model(model) => {
                    sources.extend(model.side_files.iter().map(|side| Stamp::of(side)));
                    Ok(prepare::write(*model, sources, file, progress))
                }
                Opened::Survey(survey) => match cloud::write(*survey, TILE_POINTS, sources, file, folder, progress) {
                    Ok(()) => Ok(Ok(())),
                    Err(Failure::Writing(error)) => Ok(Err(error)),
                    Err(Failure::Reading(cause)) => Err(ReadError::new(path, cause).into()),
                },
            }
        };
        self.obtain_with_folder(path, &format!("{options:?}"), &|_| true, &write)
    }

    /// Returns the entry for that variant of a file if it `is_suitable`, or else the one that `write` makes. That returns
    /// an error of reading as the outer one, and an error of writing as the inner.
    pub(crate) fn obtain<T: Cached>(
        &self,
        path: &Path,
        variant: &str,
        is_suitable: &dyn Fn(&T) -> bool,
        write: &dyn Fn(&File) -> Result<io::Result<()>, Error>,
    ) -> Result<T, Error> {
        self.obtain_with_folder(path, variant, is_suitable, &|file, _| write(file))
    }

    /// As [`Self::obtain`], but `write` is also given the folder that its file lies in, for large temporary files.
    fn obtain_with_folder<T: Cached>(
        &self,
        path: &Path,
        variant: &str,
        is_suitable: &dyn Fn(&T) -> bool,
        write: &impl Fn(&File, &Path) -> Result<io::Result<()>, Error>,
    ) -> Result<T, Error> {
        let entry = self.entry(path, variant);
        if let Some(asset) = reuse(&entry, is_suitable) {
            return Ok(asset);
        }

        let build = |folder: &Path| {
            let unwritten = |cause| Error::Write { folder: folder.into(), cause };
            let file = tempfile::tempfile_in(folder).map_err(unwritten)?;
            write(&file, folder)?.map_err(unwritten)?;
            Ok(AssetFile::new(file, folder))
        };
        let in_cache = fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::Write { folder: self.folder.clone(), cause })
            .and_then(|()| build(&self.folder));
        let (file, cause) = match in_cache {
            Ok(file) => match self.keep(&file, &entry) {
                Ok(()) => {
                    // Opened by its name, so that the nodes' messages can give that. It may be gone already, or be
                    // another process's.
                    let made = Span::filling(file)?;
                    let named = AssetFile::open(&entry).and_then(Span::filling).ok();
                    return T::load(named.filter(|named| named.checksum() == made.checksum()).unwrap_or(made));
                }
                Err(cause) => (file, cause),
            },
            Err(Error::Write { cause, .. }) => (build(&std::env::temp_dir())?, cause),
            Err(error) => return Err(error),
        };
        let mut asset = T::load(Span::filling(file)?)?;
        let name = path.display();
        let folder = self.folder.display();
        asset.warn(format!("{name} will be prepared again next time: the cache {folder} cannot keep it: {cause}"));
        Ok(asset)
    }

    /// Whether an asset lies in one of the cache's entries.
    pub fn holds(&self, span: &Span) -> bool {
        let name = span.file().path().read_link();
        name.is_ok_and(|name| name.extension().is_some_and(|extension| extension == ENTRY))
    }

    /// Sizes and times are inside the entry, not in its name, so a changed file replaces its old entry.
    fn entry(&self, path: &Path, variant: &str) -> PathBuf {
        // Only the folder is resolved: side files are looked for beside a link, not beside its target.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let resolved = folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name));
        let key = format!("{VERSION} {} {resolved:?} {variant}", env!("CARGO_PKG_VERSION"));
        self.folder.join(&blake3::hash(key.as_bytes()).to_hex()[..32]).with_extension(ENTRY)
    }

    fn keep(&self, prepared: &AssetFile, entry: &Path) -> io::Result<()> {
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

fn reuse<T: Cached>(entry: &Path, is_suitable: &dyn Fn(&T) -> bool) -> Option<T> {
    let file = AssetFile::open(entry).ok()?;
    let asset = T::load(Span::filling(file.clone()).ok()?).ok()?;
    if !asset.sources().iter().all(Stamp::is_current) || !is_suitable(&asset) || !asset.is_intact() {
        return None;
    }
    // The time orders eviction. A read-only cache still serves.
    let _ = file.local().and_then(|file| file.set_modified(SystemTime::now()));
    // These are not opened now, and are inputs all the same.
    asset.sources().iter().for_each(|source| cyclorama_files::note_input(source.path()));
    Some(asset)
}
