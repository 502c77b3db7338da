//! The folder of prepared models.
//!
//! An entry is written without a name and linked into the folder when it is complete, so a crash leaves nothing
//! behind. Two processes that prepare one model at once each finish their own copy, and neither waits for the other.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD};

use crate::format::{Stamp, VERSION};
use crate::read::{ReadOptions, read};
use crate::{Error, Prepared, Progress};

const DEFAULT_LIMIT_GB: f64 = 20.0;
const ENTRY: &str = "prepared";
/// A copy on its way to becoming an entry, on a file system that cannot name an open file.
const PARTIAL: &str = "partial";
const PARTIAL_LIFETIME: Duration = Duration::from_secs(3600);

/// Prepared models, kept from show to show.
#[derive(Debug, Clone)]
pub struct Cache {
    folder: PathBuf,
    limit_bytes: u64,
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
        Self { folder: folder.into(), limit_bytes: (limit_gb * 1e9) as u64 }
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
            let file = tempfile::tempfile_in(folder).map_err(|cause| Error::Write { folder: folder.into(), cause })?;
            progress(Progress { stage: "reading", fraction: 0.0 });
            // Stamped before it is read, so that a change in between makes the entry stale.
            let mut sources = vec![Stamp::of(absolute(path))];
            let model = read(path, options)?;
            sources.extend(model.side_files.iter().map(|side| Stamp::of(absolute(side))));
            Prepared::write(model, sources, file, folder, progress)
        };
        let in_cache = fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::Write { folder: self.folder.clone(), cause })
            .and_then(|()| build(&self.folder));
        let (mut prepared, kept) = match in_cache {
            Ok(prepared) => {
                let kept = self.keep(&prepared, &entry);
                (prepared, kept)
            }
            Err(Error::Write { cause, .. }) => (build(&std::env::temp_dir())?, Err(cause)),
            Err(error) => return Err(error),
        };
        if let Err(cause) = kept {
            let (model, folder) = (path.display(), self.folder.display());
            prepared
                .warn(format!("{model} will be prepared again next time: the cache {folder} cannot keep it: {cause}"));
        }
        Ok(prepared)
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

    fn keep(&self, prepared: &Prepared, entry: &Path) -> io::Result<()> {
        // Stale or damaged. Whoever has it open keeps their copy.
        let _ = fs::remove_file(entry);
        let bytes = prepared.file().metadata()?.len();
        if bytes > self.limit_bytes || !self.shrink_to(self.limit_bytes - bytes)? {
            let (needed, limit) = (bytes as f64 / 1e9, self.limit_bytes as f64 / 1e9);
            return Err(io::Error::other(format!(
                "no room for {needed:.3} GB within its limit of {limit} GB (CYCLORAMA_CACHE_GB)"
            )));
        }
        match rustix::fs::linkat(CWD, prepared.path(), CWD, entry, AtFlags::SYMLINK_FOLLOW) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => Ok(()),
            Err(_) => {
                let mut copy = tempfile::Builder::new().suffix(&format!(".{PARTIAL}")).tempfile_in(&self.folder)?;
                io::copy(&mut File::open(prepared.path())?, &mut copy)?;
                copy.persist(entry).map(drop).map_err(|error| error.error)
            }
        }
    }

    /// Evicts the least recently used entries that nobody has open, and says whether that was enough.
    fn shrink_to(&self, limit_bytes: u64) -> io::Result<bool> {
        let mut entries = Vec::new();
        for path in fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()) {
            let Ok((bytes, used)) = path.metadata().and_then(|data| Ok((data.len(), data.modified()?))) else {
                continue;
            };
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(ENTRY) => entries.push((used, bytes, path)),
                Some(PARTIAL) if used.elapsed().is_ok_and(|age| age > PARTIAL_LIFETIME) => drop(fs::remove_file(path)),
                _ => {}
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries {
            if total <= limit_bytes {
                break;
            }
            let in_use =
                File::open(&path).is_ok_and(|file| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)));
            if !in_use && fs::remove_file(&path).is_ok() {
                total -= bytes;
            }
        }
        Ok(total <= limit_bytes)
    }
}

fn reuse(entry: &Path) -> Option<Prepared> {
    let prepared = Prepared::open(entry).ok()?;
    let usable = prepared.directory().sources.iter().all(Stamp::is_current) && prepared.is_intact();
    usable.then(|| {
        // The time orders eviction. A read-only cache still serves.
        let _ = prepared.file().set_modified(SystemTime::now());
        prepared
    })
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::generate::{rock, write_ply};

    struct Fixture {
        folder: tempfile::TempDir,
        cache: Cache,
    }

    impl Fixture {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            Self { cache: Cache { folder: folder.path().join("cache"), limit_bytes: u64::MAX }, folder }
        }

        fn model(&self, name: &str, triangles: u64) -> PathBuf {
            let path = self.folder.path().join(name);
            write_ply(&rock(triangles, 1), &path).unwrap();
            path
        }

        /// The model, and whether it had to be built.
        fn prepare(&self, path: &Path) -> (Prepared, bool) {
            let built = AtomicBool::new(false);
            let prepared = self.cache.prepare(path, &ReadOptions::default(), &|_| built.store(true, Ordering::Relaxed));
            (prepared.unwrap(), built.into_inner())
        }

        fn entries(&self) -> Vec<PathBuf> {
            fs::read_dir(&self.cache.folder).unwrap().map(|entry| entry.unwrap().path()).collect()
        }
    }

    #[test]
    fn an_entry_serves_until_its_model_changes_or_it_is_damaged() {
        let fixture = Fixture::new();
        let path = fixture.model("a.ply", 300);
        assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);

        File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);

        let [entry] = &fixture.entries()[..] else { panic!("{:?}", fixture.entries()) };
        let mut bytes = fs::read(entry).unwrap();
        bytes[100] ^= 1;
        fs::write(entry, bytes).unwrap();
        assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);
    }

    #[test]
    fn a_side_file_that_appears_makes_the_entry_stale() {
        let fixture = Fixture::new();
        let path = fixture.folder.path().join("a.ply");
        let text = "ply\nformat ascii 1.0\ncomment TextureFile skin.png\nelement vertex 3\nproperty float x\n\
            property float y\nproperty float z\nproperty float s\nproperty float t\nelement face 1\n\
            property list uchar int vertex_indices\nend_header\n0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n3 0 1 2\n";
        fs::write(&path, text).unwrap();
        fixture.prepare(&path);
        let (cached, built) = fixture.prepare(&path);
        assert!(!built && cached.warnings().concat().contains("skin.png"), "{:?}", cached.warnings());

        image::RgbaImage::new(2, 2).save(fixture.folder.path().join("skin.png")).unwrap();
        assert_eq!(fixture.prepare(&path).0.images().len(), 1);
    }

    #[test]
    fn the_least_recently_used_entry_that_is_not_open_makes_room() {
        let mut fixture = Fixture::new();
        let [a, b, c, d] = ["a.ply", "b.ply", "c.ply", "d.ply"].map(|name| fixture.model(name, 300));
        let open = fixture.prepare(&a).0;
        fixture.cache.limit_bytes = open.file().metadata().unwrap().len() * 7 / 2;
        for (age, path) in [(30, &a), (20, &b), (10, &c)] {
            fixture.prepare(path).0.file().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        fixture.prepare(&d);
        let kept = [&a, &b, &c, &d].map(|path| fixture.cache.entry(path, &ReadOptions::default()).exists());
        assert_eq!(kept, [true, false, true, true]);
    }

    #[test]
    fn a_cache_that_cannot_keep_a_model_only_warns() {
        let mut fixture = Fixture::new();
        let path = fixture.model("a.ply", 300);
        fixture.cache.limit_bytes = 10;
        assert!(fixture.prepare(&path).0.warnings().concat().contains("CYCLORAMA_CACHE_GB"));
        assert_eq!(fixture.entries().len(), 0);

        fixture.cache.folder = path.join("below a file");
        let prepared = fixture.prepare(&path).0;
        assert!(prepared.warnings().concat().contains("below a file"));
        assert_eq!(Prepared::open(prepared.path()).unwrap().triangles(), 300);
    }

    #[test]
    fn preparing_twice_at_once_leaves_one_sound_entry() {
        let fixture = Fixture::new();
        let path = fixture.model("a.ply", 4_800);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(fixture.prepare(&path).0.is_intact()));
            }
        });
        assert_eq!((fixture.entries().len(), fixture.prepare(&path).1), (1, false));
    }
}
