//! A host's copies of shows' files, named by their hashes. A transfer that breaks off goes on where it stopped.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, FileTimes};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde_bytes::ByteBuf;

use super::{CHANGED, CHUNK_BYTES, FromDaemon};
use crate::error::cannot;
use crate::{ClusterError, Content};

/// The most chunks that are asked for and have not come.
const WINDOW: u64 = 8;
const PATIENCE: Duration = Duration::from_secs(30);
const REPORT_EVERY: Duration = Duration::from_millis(100);

pub(super) type Chunk = (Content, u64, Result<ByteBuf, String>);

/// A host's copy of a file, as it was when its hash was checked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Checked {
    pub content: Content,
    inode: u64,
    len: u64,
    modified: SystemTime,
}

impl Checked {
    fn of(content: Content, path: &Path) -> io::Result<Self> {
        let found = path.metadata()?;
        Ok(Self { content, inode: found.ino(), len: found.len(), modified: found.modified()? })
    }
}

#[derive(Clone)]
pub(super) struct Files {
    pub folder: PathBuf,
    keep_bytes: u64,
}

impl Files {
    pub fn new(keep_bytes: u64) -> Result<Self, ClusterError> {
        let cache = dirs::cache_dir().ok_or(io::ErrorKind::NotFound.into());
        let folder = cache.map_err(cannot("find a cache folder; set XDG_CACHE_HOME"))?.join("cyclorama-files");
        make_folder(&folder).map_err(cannot(format!("make the folder {}", folder.display())))?;
        Ok(Self { folder, keep_bytes })
    }

    /// Whether nobody has deleted or changed the copy since it was checked.
    pub fn still_holds(&self, file: &Checked) -> bool {
        Checked::of(file.content, &self.folder.join(file.content.name())).is_ok_and(|now| now == *file)
    }

    /// Removes the files that were used longest ago, until those that are not `in_use` fit the limit.
    pub fn trim(&self, in_use: &[Content]) {
        let names: HashSet<String> = in_use.iter().map(Content::name).collect();
        let is_idle = |path: &PathBuf| !names.contains(&*path.file_stem().unwrap_or_default().to_string_lossy());
        let paths = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut idle: Vec<_> = paths.filter(is_idle).filter_map(|path| Some((path.metadata().ok()?, path))).collect();
        idle.sort_by_key(|(found, _)| std::cmp::Reverse(found.accessed().ok().max(found.modified().ok())));
        let mut bytes = 0;
        for (found, path) in idle {
            bytes += found.len();
            (bytes > self.keep_bytes).then(|| fs::remove_file(path));
        }
    }

    /// Gets whatever is missing. Returns the copies, and how many bytes travelled.
    pub fn fetch(
        &self,
        all: &[Content],
        ask: impl Fn(FromDaemon),
        chunks: &flume::Receiver<Chunk>,
    ) -> io::Result<(Vec<Checked>, u64)> {
        let total_bytes = all.iter().map(|content| content.len).sum();
        let mut transfer = Transfer { ask: &ask, chunks, total_bytes, done_bytes: 0, travelled_bytes: 0 };
        let mut copies = Vec::new();
        for &content in all {
            let path = self.folder.join(content.name());
            let mut fetch = || make_folder(&self.folder).and_then(|()| transfer.fetch(content, &path));
            copies.push(match fetch() {
                // The folder was deleted during the transfer.
                Err(error) if error.kind() == io::ErrorKind::NotFound => fetch()?,
                fetched => fetched?,
            });
            transfer.done_bytes += content.len;
        }
        Ok((copies, transfer.travelled_bytes))
    }
}

/// Makes it for the owner only, unless it is there. Cleaning a cache or the temporary files may delete it at any time.
pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Several files on their way from a coordinator.
struct Transfer<'a> {
    ask: &'a dyn Fn(FromDaemon),
    chunks: &'a flume::Receiver<Chunk>,
    total_bytes: u64,
    /// The size of the files that are complete.
    done_bytes: u64,
    travelled_bytes: u64,
}

impl Transfer<'_> {
    fn fetch(&mut self, content: Content, path: &Path) -> io::Result<Checked> {
        // The lock keeps two shows from fetching one file at once.
        let part_path = path.with_extension("part");
        let mut part = File::options().create(true).append(true).open(&part_path)?;
        part.lock()?;
        if let Ok(Some(copy)) = self.check(content, path) {
            // The time of access orders trimming. That of modification must stay, or other shows would see a change.
            File::open(path)?.set_times(FileTimes::new().set_accessed(SystemTime::now()))?;
            fs::remove_file(&part_path).ok();
            return Ok(copy);
        }
        loop {
            let is_resumed = part.metadata()?.len() > 0;
            self.receive(content, &mut part)?;
            if let Some(copy) = self.check(content, &part_path)? {
                return fs::rename(&part_path, path).map(|()| copy);
            }
            // What an earlier transfer left may be damaged.
            part.set_len(0)?;
            if !is_resumed {
                return Err(io::Error::other(CHANGED));
            }
        }
    }

    /// Appends what `part` lacks.
    fn receive(&mut self, content: Content, part: &mut File) -> io::Result<()> {
        let mut held = part.metadata()?.len();
        let mut asked = held;
        let mut reported = Instant::now() - REPORT_EVERY;
        while held < content.len {
            while asked < content.len.min(held + WINDOW * CHUNK_BYTES) {
                (self.ask)(FromDaemon::Want(content, asked));
                asked += CHUNK_BYTES;
            }
            let (of, offset, bytes) =
                self.chunks.recv_timeout(PATIENCE).map_err(|_| io::Error::other("it stopped coming"))?;
            if (of, offset) == (content, held) {
                let bytes = bytes.map_err(io::Error::other)?;
                part.write_all(&bytes)?;
                held += bytes.len() as u64;
                self.travelled_bytes += bytes.len() as u64;
            }
            if reported.elapsed() >= REPORT_EVERY {
                reported = Instant::now();
                (self.ask)(FromDaemon::Fetching(self.done_bytes + held, self.total_bytes));
            }
        }
        Ok(())
    }

    /// `None` if the file holds something else. Hashing a large file is reported as progress too.
    fn check(&self, content: Content, path: &Path) -> io::Result<Option<Checked>> {
        // Taken first, so that a change during the hashing is seen later.
        let copy = Checked::of(content, path)?;
        let (sender, hashed) = flume::bounded(1);
        let path = path.to_owned();
        std::thread::spawn(move || sender.send(Content::of(&path)));
        loop {
            match hashed.recv_timeout(10 * REPORT_EVERY) {
                Ok(found) => return Ok((found? == content).then_some(copy)),
                Err(flume::RecvTimeoutError::Timeout) => {
                    (self.ask)(FromDaemon::Fetching(self.done_bytes, self.total_bytes));
                }
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_travels_once_resumes_and_is_mended() {
        let folder = tempfile::tempdir().unwrap();
        let (files, source) = (Files { folder: folder.path().into(), keep_bytes: 0 }, folder.path().join("source"));
        let bytes: Vec<u8> = (0..1_000_000).map(|index| (index % 251) as u8).collect();
        fs::write(&source, &bytes).unwrap();
        let (content, (sender, chunks)) = (Content::of(&source).unwrap(), flume::unbounded());
        let serve = |asked| {
            if let FromDaemon::Want(content, offset) = asked {
                let chunk = bytes[offset as usize..].chunks(CHUNK_BYTES as usize).next().unwrap();
                sender.send((content, offset, Ok(chunk.to_vec().into()))).unwrap();
            }
        };
        let whole = folder.path().join(content.name());
        let fetch = || (files.fetch(&[content], serve, &chunks).unwrap().1, fs::read(&whole).unwrap() == bytes);
        fs::write(whole.with_extension("part"), &bytes[..300_001]).unwrap();
        assert_eq!([fetch(), fetch()], [(699_999, true), (0, true)]);
        fs::write(&whole, vec![0; bytes.len()]).unwrap();
        fs::write(whole.with_extension("part"), [9; 100]).unwrap();
        assert_eq!(fetch(), (1_999_900, true));
        files.trim(&[content]);
        assert!(whole.exists() && !source.exists());

        // The folder is deleted before a transfer, and again in the middle of it.
        let copy = files.fetch(&[content], serve, &chunks).unwrap().0[0];
        assert!(files.still_holds(&copy));
        fs::remove_dir_all(&files.folder).unwrap();
        assert!(!files.still_holds(&copy));
        let deletion = std::sync::Once::new();
        let serve_and_delete = |asked| {
            deletion.call_once(|| fs::remove_dir_all(&files.folder).unwrap());
            serve(asked);
        };
        assert_eq!(files.fetch(&[content], serve_and_delete, &chunks).unwrap().1, 2_000_000);
        assert!(fs::read(&whole).unwrap() == bytes);
    }
}
