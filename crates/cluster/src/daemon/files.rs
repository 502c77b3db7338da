//! A host's copies of shows' files, named by their hashes. A transfer that breaks off goes on where it stopped.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, FileTimes};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::messages::{CHUNK_BYTES, Chunk, FromDaemon, STALLED_STREAM, STREAM_TIMEOUT};
use crate::content::{Content, part_path};
use crate::error::{ClusterError, cannot};
use crate::stream::{Download, Stream};

/// The most chunks that are asked for and have not come.
const WINDOW: u64 = 8;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// The most that is read from a stream before it is written.
const BUFFER_BYTES: usize = 128 << 10;

/// How files come from a coordinator.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// Each file has a stream of its own.
    Streams,
    /// Files come as messages on the coordinator's link, which is slower.
    Chunks,
}

/// A stream on which a coordinator uploads a file, from an offset on.
pub(super) struct FileStream {
    pub file: Content,
    pub offset: u64,
    pub stream: Stream,
}

/// What a coordinator does when it is asked for a file.
pub(super) enum Answer {
    Stream(FileStream),
    NoStream,
    Chunk(Chunk),
}

/// Why a file cannot be fetched.
#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    /// Coordinators of the first release know this failure by its text.
    #[error("it changed while it was being sent")]
    WrongHash,
    #[error("it stopped coming")]
    Stalled,
    /// The coordinator cannot send the file, for this reason.
    #[error("{0}")]
    Source(String),
    #[error(transparent)]
    Disk(#[from] io::Error),
}

/// The files that were asked for, now that the host has them all.
pub(super) struct Fetched {
    pub files: Vec<CheckedFile>,
    /// How many bytes the host lacked.
    pub received_bytes: u64,
}

/// A host's copy of a file, as it was when its hash was checked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct CheckedFile {
    pub content: Content,
    inode: u64,
    len: u64,
    modified: SystemTime,
}

impl CheckedFile {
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
        make_private_folder(&folder).map_err(cannot(format!("make the folder {}", folder.display())))?;
        Ok(Self { folder, keep_bytes })
    }

    /// Whether nobody has deleted or changed the copy since it was checked.
    pub fn is_unchanged(&self, file: &CheckedFile) -> bool {
        CheckedFile::of(file.content, &self.folder.join(file.content.name())).is_ok_and(|now| now == *file)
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
            if bytes > self.keep_bytes {
                fs::remove_file(path).ok();
            }
        }
    }

    /// Gets whatever is missing. `send` takes the messages for the coordinator, and closing `answers` ends the work.
    pub fn fetch(
        &self,
        all: &[Content],
        route: Route,
        send: impl Fn(FromDaemon),
        answers: &flume::Receiver<Answer>,
    ) -> Result<Fetched, FetchError> {
        let total_bytes = all.iter().map(|content| content.len).sum();
        let mut transfer =
            Transfer { route, send: &send, answers, reported_at: None, total_bytes, done_bytes: 0, received_bytes: 0 };
        let mut files = Vec::new();
        for &content in all {
            let path = self.folder.join(content.name());
            let mut fetch = || {
                make_private_folder(&self.folder)?;
                transfer.fetch(content, &path)
            };
            files.push(match fetch() {
                // The folder was deleted during the transfer.
                Err(FetchError::Disk(error)) if error.kind() == io::ErrorKind::NotFound => fetch()?,
                fetched => fetched?,
            });
            transfer.done_bytes += content.len;
        }
        Ok(Fetched { files, received_bytes: transfer.received_bytes })
    }
}

/// Makes a folder for the owner only, unless it is there. Cleaning a cache or the temporary files may delete
/// the folder at any time.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Several files on their way from a coordinator.
struct Transfer<'a> {
    send: &'a dyn Fn(FromDaemon),
    answers: &'a flume::Receiver<Answer>,
    route: Route,
    reported_at: Option<Instant>,
    total_bytes: u64,
    /// The size of the files that are complete.
    done_bytes: u64,
    received_bytes: u64,
}

impl Transfer<'_> {
    fn fetch(&mut self, content: Content, path: &Path) -> Result<CheckedFile, FetchError> {
        // The lock keeps two shows from fetching one file at once.
        let part_path = part_path(path);
        let mut part = File::options().create(true).append(true).open(&part_path)?;
        part.lock()?;
        if let Ok(Some(copy)) = self.check(content, path) {
            // Trimming goes by the access time. The modification time must stay, or other shows would see a change.
            File::open(path)?.set_times(FileTimes::new().set_accessed(SystemTime::now()))?;
            fs::remove_file(&part_path).ok();
            return Ok(copy);
        }
        loop {
            let is_resumed = part.metadata()?.len() > 0;
            self.receive(content, &mut part)?;
            if let Some(copy) = self.check(content, &part_path)? {
                fs::rename(&part_path, path)?;
                return Ok(copy);
            }
            // What an earlier transfer left may be damaged.
            part.set_len(0)?;
            if !is_resumed {
                return Err(FetchError::WrongHash);
            }
        }
    }

    /// Appends what `part` lacks.
    fn receive(&mut self, content: Content, part: &mut File) -> Result<(), FetchError> {
        let held = part.metadata()?.len();
        if held < content.len
            && self.route == Route::Streams
            && let Some(stream) = self.request_stream(content, held)?
        {
            self.receive_stream(content, stream, part)?;
        }
        // If the stream ended early because the coordinator cannot read the file, the first chunk says why.
        self.receive_chunks(content, part)
    }

    /// Returns `None` if the coordinator cannot open a stream, and then asks for no other.
    fn request_stream(&mut self, content: Content, offset: u64) -> Result<Option<Stream>, FetchError> {
        (self.send)(FromDaemon::RequestStream(content, offset));
        loop {
            match self.next_answer()? {
                Answer::Stream(upload) if upload.file == content && upload.offset == offset => {
                    return Ok(Some(upload.stream));
                }
                Answer::NoStream => {
                    self.route = Route::Chunks;
                    return Ok(None);
                }
                // An earlier transfer asked for these.
                Answer::Stream(_) | Answer::Chunk(_) => {}
            }
        }
    }

    /// Appends what the stream brings, until it ends, fails or stalls. After a stall, no other stream is asked for.
    fn receive_stream(&mut self, content: Content, stream: Stream, part: &mut File) -> Result<(), FetchError> {
        let mut held = part.metadata()?.len();
        // Reads return often, so that a transfer that is called off soon unlocks its file.
        stream.socket.set_timeout(REPORT_INTERVAL)?;
        let mut download = Download::new(stream, content.len - held);
        let mut part = BufWriter::with_capacity(BUFFER_BYTES, part);
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut last_arrival = Instant::now();
        while !self.answers.is_disconnected() {
            let len = match download.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    if last_arrival.elapsed() < STREAM_TIMEOUT {
                        continue;
                    }
                    tracing::warn!("files travel more slowly than they could: {STALLED_STREAM}");
                    self.route = Route::Chunks;
                    break;
                }
                Ok(0) | Err(_) => break,
                Ok(len) => len,
            };
            last_arrival = Instant::now();
            part.write_all(&buffer[..len])?;
            held += len as u64;
            self.on_received(len, held);
        }
        Ok(part.flush()?)
    }

    fn receive_chunks(&mut self, content: Content, part: &mut File) -> Result<(), FetchError> {
        let mut held = part.metadata()?.len();
        let mut asked = held;
        while held < content.len {
            while asked < content.len.min(held + WINDOW * CHUNK_BYTES) {
                (self.send)(FromDaemon::RequestChunk(content, asked));
                asked += CHUNK_BYTES;
            }
            if let Answer::Chunk(chunk) = self.next_answer()?
                && chunk.file == content
                && chunk.offset == held
            {
                let bytes = chunk.bytes.map_err(FetchError::Source)?;
                part.write_all(&bytes)?;
                held += bytes.len() as u64;
                self.on_received(bytes.len(), held);
            }
        }
        Ok(())
    }

    fn next_answer(&self) -> Result<Answer, FetchError> {
        self.answers.recv_timeout(ANSWER_TIMEOUT).map_err(|_| FetchError::Stalled)
    }

    /// Counts `len` more bytes, with which the host has `held` bytes of their file, and reports that now and then.
    fn on_received(&mut self, len: usize, held: u64) {
        self.received_bytes += len as u64;
        if self.reported_at.is_none_or(|at| at.elapsed() >= REPORT_INTERVAL) {
            self.reported_at = Some(Instant::now());
            (self.send)(FromDaemon::Fetching(self.done_bytes + held, self.total_bytes));
        }
    }

    /// Returns `None` if the file holds something else. Hashing a large file is reported as progress too.
    fn check(&self, content: Content, path: &Path) -> io::Result<Option<CheckedFile>> {
        // The metadata is read first, so that a change during the hashing is seen later.
        let copy = CheckedFile::of(content, path)?;
        let (sender, hashed) = flume::bounded(1);
        let path = path.to_owned();
        std::thread::spawn(move || sender.send(Content::of(&path)));
        loop {
            match hashed.recv_timeout(10 * REPORT_INTERVAL) {
                Ok(found) => return Ok((found? == content).then_some(copy)),
                Err(flume::RecvTimeoutError::Timeout) => {
                    (self.send)(FromDaemon::Fetching(self.done_bytes, self.total_bytes));
                }
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::stream::{Socket, upload};

    #[test]
    fn a_file_resumes_by_stream_and_chunks_bring_only_what_a_broken_stream_has_not() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("source");
        let bytes: Vec<u8> = (0..1_000_000).map(|index| (index % 251) as u8).collect();
        fs::write(&source, &bytes).unwrap();
        let content = Content::of(&source).unwrap();
        for (stream_end, expected_first_chunk) in [(bytes.len(), None), (800_000, Some(800_000))] {
            let files = Files { folder: folder.path().join(stream_end.to_string()), keep_bytes: 0 };
            let whole = files.folder.join(content.name());
            make_private_folder(&files.folder).unwrap();
            fs::write(whole.with_extension("part"), &bytes[..300_001]).unwrap();
            let (sender, answers) = flume::unbounded();
            let first_chunk = Cell::new(None);
            let serve = |asked| match asked {
                FromDaemon::RequestStream(file, offset) => {
                    let (near, far) = UnixStream::pair().unwrap();
                    let [stream, far] = [near, far].map(|end| Stream::open(Socket::new(end), None).unwrap());
                    let rest = bytes[offset as usize..stream_end].to_vec();
                    std::thread::spawn(move || upload(far, &rest[..]));
                    sender.send(Answer::Stream(FileStream { file, offset, stream })).unwrap();
                }
                FromDaemon::RequestChunk(file, offset) => {
                    first_chunk.set(first_chunk.get().or(Some(offset)));
                    let chunk = bytes[offset as usize..].chunks(CHUNK_BYTES as usize).next().unwrap();
                    sender.send(Answer::Chunk(Chunk { file, offset, bytes: Ok(chunk.to_vec().into()) })).unwrap();
                }
                _ => {}
            };
            assert_eq!(files.fetch(&[content], Route::Streams, serve, &answers).unwrap().received_bytes, 699_999);
            assert!(fs::read(&whole).unwrap() == bytes);
            assert_eq!(first_chunk.get(), expected_first_chunk);
        }
    }

    #[test]
    fn a_file_travels_once_resumes_and_is_mended() {
        let folder = tempfile::tempdir().unwrap();
        let files = Files { folder: folder.path().into(), keep_bytes: 0 };
        let source = folder.path().join("source");
        let bytes: Vec<u8> = (0..1_000_000).map(|index| (index % 251) as u8).collect();
        fs::write(&source, &bytes).unwrap();
        let content = Content::of(&source).unwrap();
        let (sender, chunks) = flume::unbounded();
        let serve = |asked| {
            if let FromDaemon::RequestChunk(content, offset) = asked {
                let chunk = bytes[offset as usize..].chunks(CHUNK_BYTES as usize).next().unwrap();
                sender.send(Answer::Chunk(Chunk { file: content, offset, bytes: Ok(chunk.to_vec().into()) })).unwrap();
            }
        };
        let whole = folder.path().join(content.name());
        let fetch = || {
            let fetched = files.fetch(&[content], Route::Chunks, serve, &chunks).unwrap();
            assert!(fs::read(&whole).unwrap() == bytes);
            fetched.received_bytes
        };
        fs::write(whole.with_extension("part"), &bytes[..300_001]).unwrap();
        assert_eq!([fetch(), fetch()], [699_999, 0]);
        fs::write(&whole, vec![0; bytes.len()]).unwrap();
        fs::write(whole.with_extension("part"), [9; 100]).unwrap();
        assert_eq!(fetch(), 1_999_900);
        files.trim(&[content]);
        assert!(whole.exists() && !source.exists());

        // The folder is deleted before a transfer, and again in the middle of it.
        let copy = files.fetch(&[content], Route::Chunks, serve, &chunks).unwrap().files[0];
        assert!(files.is_unchanged(&copy));
        fs::remove_dir_all(&files.folder).unwrap();
        assert!(!files.is_unchanged(&copy));
        let deletion = std::sync::Once::new();
        let serve_and_delete = |asked| {
            deletion.call_once(|| fs::remove_dir_all(&files.folder).unwrap());
            serve(asked);
        };
        assert_eq!(
            files.fetch(&[content], Route::Chunks, serve_and_delete, &chunks).unwrap().received_bytes,
            2_000_000
        );
        assert!(fs::read(&whole).unwrap() == bytes);
    }
}
