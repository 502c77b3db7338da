//! The files that assets lie in. The coordinator keeps each open and shared for as long as a node may ask for it.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use cyclorama_assets::AssetFile;
use cyclorama_cluster::Content;
use cyclorama_platform::{Priority, lower_thread_priority};
use serde::{Deserialize, Serialize};

use super::chunks::{self, ChunkSource};
use crate::shared::{ShareError, SharedFile, Shares, hash_file};

/// How often a node looks for a file that is on its way to the node's host.
const TRANSIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A file of assets, as nodes are told of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SharedAssetFile {
    whole: SharedFile,
    /// The list of its chunks, if other hosts are sent that in its place.
    manifest: Option<SharedFile>,
    /// Nodes on the coordinator's machine open the file through the coordinator's descriptor, which this keeps.
    #[serde(skip)]
    _kept: Option<Arc<AssetFile>>,
}

impl SharedAssetFile {
    /// The same for two values of one moment only if they are the same file.
    pub fn key(&self) -> PathBuf {
        self.whole.path()
    }

    /// If the file stops coming, the coordinator drops the node that waits here.
    pub fn open(&self, may_be_in_transit: bool) -> Result<Arc<AssetFile>, cyclorama_assets::Error> {
        while may_be_in_transit && self.manifest.as_ref().unwrap_or(&self.whole).is_in_transit() {
            std::thread::sleep(TRANSIT_POLL_INTERVAL);
        }
        match self.manifest.as_ref().and_then(SharedFile::copied_content) {
            Some(manifest) => chunks::open(manifest),
            None => AssetFile::open(&self.whole.path()),
        }
    }
}

/// How soon a file is needed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// It is hashed on another thread, and is of use once every host has it.
    BesideFrames,
    AtOnce,
    /// As `AtOnce`, and it stays shared until the show ends.
    AtStart,
}

/// What hosts are sent for a file.
struct Hashed {
    content: Content,
    /// The list of the file's chunks, if that is what they are sent.
    manifest: Option<Arc<AssetFile>>,
}

enum State {
    Hashing(JoinHandle<Result<Hashed, ShareError>>),
    Listed(Listed),
}

struct Listed {
    whole: SharedFile,
    manifest: Option<(SharedFile, Arc<AssetFile>)>,
    /// The edition of the show's files from which it is among them. `None` for one of the show's start.
    edition: Option<u64>,
}

struct OpenFile {
    file: Arc<AssetFile>,
    state: State,
    /// The first frame that is known not to need it.
    unused_since: Option<u64>,
}

pub(super) struct AssetFiles {
    chunks: Option<ChunkSource>,
    open: Vec<OpenFile>,
}

impl AssetFiles {
    pub fn new(chunks: Option<ChunkSource>) -> Self {
        Self { chunks, open: Vec::new() }
    }

    /// Starts a file on its way. At the pace of the frames, this returns `None` until every host has it.
    pub fn share(
        &mut self,
        file: &Arc<AssetFile>,
        shares: &mut Shares,
        pace: Pace,
    ) -> Result<Option<SharedAssetFile>, ShareError> {
        let may_wait = pace != Pace::BesideFrames;
        let known = self.open.iter().position(|open| Arc::ptr_eq(&open.file, file));
        let is_running = |open: &OpenFile| matches!(&open.state, State::Hashing(thread) if !thread.is_finished());
        // One file is hashed at a time.
        if !may_wait && known.map_or_else(|| self.open.iter().any(is_running), |index| is_running(&self.open[index])) {
            return Ok(None);
        }
        let in_chunks = self.chunks.is_some();
        let state = match known.map(|index| self.open.swap_remove(index).state) {
            Some(listed @ State::Listed(_)) => listed,
            Some(State::Hashing(thread)) => {
                self.list(file, Some(thread.join().expect("hashing does not panic")?), shares, pace)
            }
            None if !shares.may_travel() => self.list(file, None, shares, pace),
            None if may_wait => self.list(file, Some(hash(file, in_chunks)?), shares, pace),
            None => {
                let file = file.clone();
                State::Hashing(std::thread::spawn(move || {
                    lower_thread_priority(Priority::BelowNormal);
                    hash(&file, in_chunks)
                }))
            }
        };
        let shared = match &state {
            State::Listed(listed) if may_wait || listed.edition.is_none_or(|edition| shares.is_delivered(edition)) => {
                let manifest = listed.manifest.as_ref().map(|(shared, _)| shared.clone());
                Some(SharedAssetFile { whole: listed.whole.clone(), manifest, _kept: Some(file.clone()) })
            }
            _ => None,
        };
        self.open.push(OpenFile { file: file.clone(), state, unused_since: None });
        Ok(shared)
    }

    fn list(&self, file: &Arc<AssetFile>, hashed: Option<Hashed>, shares: &mut Shares, pace: Pace) -> State {
        let mut listed = Listed { whole: SharedFile::local(file.path()), manifest: None, edition: None };
        match (hashed, &self.chunks) {
            (Some(Hashed { content, manifest: Some(manifest) }), Some(chunks)) => {
                chunks.offer(content, file);
                listed.manifest = Some((shares.list(manifest.path(), content, None), manifest));
            }
            (Some(Hashed { content, .. }), _) => listed.whole = shares.list(file.path(), content, None),
            (None, _) => {}
        }
        State::Listed(Listed { edition: (pace != Pace::AtStart).then(|| shares.edition()), ..listed })
    }

    /// Closes the files that no node can still ask for. `unfinished` are the frames from the oldest in flight to the
    /// next. It is `None` while a node is joining, since that node may be working from any earlier frame.
    pub fn reclaim(&mut self, shares: &mut Shares, unfinished: Option<RangeInclusive<u64>>) {
        let is_closed = |open: &mut OpenFile| {
            let is_lasting = matches!(open.state, State::Listed(Listed { edition: None, .. }));
            let is_unused = !is_lasting && Arc::strong_count(&open.file) == 1;
            let Some(frames) = unfinished.as_ref().filter(|_| is_unused) else {
                open.unused_since = None;
                return false;
            };
            *open.unused_since.get_or_insert(*frames.end()) < *frames.start()
        };
        for closed in self.open.extract_if(.., is_closed) {
            let sent = match &closed.state {
                State::Listed(Listed { manifest: Some((_, manifest)), .. }) => manifest,
                _ => &closed.file,
            };
            shares.retain_files(|file| file.source.path_at(0) != sent.path());
        }
    }
}

fn hash(file: &AssetFile, in_chunks: bool) -> Result<Hashed, ShareError> {
    let manifest = in_chunks.then(|| chunks::write_manifest(file)).transpose();
    let manifest = manifest.map_err(|cause| ShareError::new(file.path(), std::io::Error::other(cause)))?;
    Ok(Hashed { content: hash_file(manifest.as_deref().unwrap_or(file).path())?, manifest })
}
