//! A node's side: reading a file whose chunks come as they are needed.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cyclorama_assets::{AssetFile, Error, RemoteFile};
use cyclorama_cluster::Content;

use super::{CHUNK_BYTES, Chunk, ChunkId, Manifest};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// A node process has one coordinator at a time, and any of its threads may read a file.
static WAY_TO_COORDINATOR: Mutex<Option<Way>> = Mutex::new(None);

struct Way {
    ask: Box<dyn Fn(ChunkId) + Send>,
    /// The threads that wait, each for one chunk.
    waiting: Vec<(ChunkId, flume::Sender<Chunk>)>,
}

fn way() -> MutexGuard<'static, Option<Way>> {
    WAY_TO_COORDINATOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets this process fetch chunks. When it is dropped, all who wait for one get an error.
pub(crate) struct Fetcher(());

impl Fetcher {
    /// `ask` sends the coordinator a request.
    pub fn start(ask: impl Fn(ChunkId) + Send + 'static) -> Self {
        *way() = Some(Way { ask: Box::new(ask), waiting: Vec::new() });
        Self(())
    }

    /// Takes in the coordinator's answer.
    pub fn deliver(&self, chunk: Chunk) {
        if let Some(way) = &mut *way()
            && let Some(index) = way.waiting.iter().position(|(id, _)| *id == chunk.id)
        {
            way.waiting.remove(index).1.send(chunk).ok();
        }
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        *way() = None;
    }
}

fn fetch(id: ChunkId) -> io::Result<Vec<u8>> {
    let (sender, answer) = flume::bounded(1);
    match &mut *way() {
        Some(way) => {
            way.waiting.push((id, sender));
            (way.ask)(id);
        }
        None => drop(sender),
    }
    let chunk = answer.recv_timeout(ANSWER_TIMEOUT).map_err(|_| io::Error::other("the coordinator did not send it"))?;
    chunk.bytes.map(|bytes| bytes.into_vec()).map_err(io::Error::other)
}

/// Opens the file that has this manifest, in a node that a daemon started.
pub(crate) fn open(content: Content) -> Result<Arc<AssetFile>, Error> {
    let path = content.delivered().expect("the caller has found a copy");
    let manifest = fs::read(&path).and_then(|bytes| crate::cbor::decode::<Manifest>(&bytes).map_err(io::Error::other));
    let manifest = manifest.map_err(|cause| Error::Open { path: path.clone(), cause })?;
    let are_checked = manifest.chunks.iter().map(|_| AtomicBool::new(false)).collect();
    Ok(AssetFile::remote(ChunkedFile { content, manifest, are_checked, unkept: Mutex::default() }, &path))
}

#[derive(Debug)]
struct ChunkedFile {
    /// That of the manifest.
    content: Content,
    manifest: Manifest,
    /// For each chunk, whether this process has found the host's copy to be right.
    are_checked: Vec<AtomicBool>,
    /// The last chunk that the host had no room to keep, after its index.
    unkept: Mutex<Option<(usize, Vec<u8>)>>,
}

impl ChunkedFile {
    fn read_within(&self, index: usize, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let content = self.manifest.chunks.get(index).ok_or(io::ErrorKind::UnexpectedEof)?;
        let path = content.delivered().expect("the manifest is among the host's files");
        // The host may have trimmed its files since.
        let is_checked = self.are_checked[index].load(Ordering::Relaxed);
        if is_checked && File::open(&path).and_then(|copy| copy.read_exact_at(bytes, offset)).is_ok() {
            return Ok(());
        }
        let mut unkept = self.unkept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, chunk)) = unkept.as_ref().filter(|(unkept_index, _)| *unkept_index == index) {
            return chunk.get(offset as usize..).unwrap_or_default().read_exact(bytes);
        }

        let is_right = |chunk: &Vec<u8>| Content::of_bytes(chunk) == *content;
        let (chunk, kept) = match fs::read(&path).ok().filter(is_right) {
            Some(chunk) => (chunk, Ok(())),
            None => {
                let fetched = Some(fetch(ChunkId { manifest: self.content, index: index as u64 })?).filter(is_right);
                let chunk = fetched.ok_or_else(|| io::Error::other("it changed while it was being sent"))?;
                let kept = keep(&path, &chunk);
                (chunk, kept)
            }
        };
        chunk.get(offset as usize..).unwrap_or_default().read_exact(bytes)?;
        self.are_checked[index].store(kept.is_ok(), Ordering::Relaxed);
        if let Err(cause) = kept
            && unkept.replace((index, chunk)).is_none()
        {
            tracing::warn!("cannot keep {}, so such parts are fetched again and again: {cause}", path.display());
        }
        Ok(())
    }
}

/// Another node of the host may be keeping the same chunk, so it gets its name only when it is whole.
fn keep(path: &Path, chunk: &[u8]) -> io::Result<()> {
    let folder = path.with_file_name("");
    cyclorama_cluster::daemon::make_private_folder(&folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    copy.write_all(chunk)?;
    copy.persist(path)?;
    Ok(())
}

impl RemoteFile for ChunkedFile {
    fn bytes(&self) -> u64 {
        self.manifest.file_bytes
    }

    fn read_exact_at(&self, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            let within = offset % CHUNK_BYTES;
            let (part, rest) = bytes.split_at_mut(bytes.len().min((CHUNK_BYTES - within) as usize));
            self.read_within((offset / CHUNK_BYTES) as usize, part, within)?;
            offset += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }
}
