//! Files that nodes need. Hosts share no file system, so each is sent a copy, once, by hash.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cyclorama_cluster::{Content, ShowFile};
use cyclorama_scene::Prepared;
use serde::{Deserialize, Serialize};

/// A file of the coordinator's that every node can open. Get one from [`Startup::share`](crate::Startup::share), and
/// put it in the world.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedFile {
    /// The file's path on the coordinator's machine.
    origin: OsString,
    /// `None` in a show that can have no other hosts.
    content: Option<Content>,
}

impl SharedFile {
    /// A file for this machine alone, as in a world for [`calibrate`](crate::calibrate).
    pub fn local(path: impl Into<PathBuf>) -> Self {
        Self { origin: path.into().into(), content: None }
    }

    /// Where this host has the file. A copy has another name and no extension.
    pub fn path(&self) -> PathBuf {
        self.path_of_copy().unwrap_or_else(|| self.origin.clone().into())
    }

    /// Whether this host is to get a copy, and does not have it yet.
    pub(crate) fn is_in_transit(&self) -> bool {
        self.path_of_copy().is_some_and(|path| !path.exists())
    }

    fn path_of_copy(&self) -> Option<PathBuf> {
        self.content?.delivered()
    }
}

/// A file that is to be shared cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub(crate) struct ShareError {
    path: PathBuf,
    cause: io::Error,
}

/// Reads the whole file, so keep it off the frames' thread.
pub(crate) fn hash_file(path: &Path) -> Result<Content, ShareError> {
    Content::of(path).map_err(|cause| ShareError { path: path.to_owned(), cause })
}

/// A prepared model that is shared for as long as the coordinator has a clone of this, and a little longer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SharedModel {
    pub file: SharedFile,
    /// The edition from which the file is listed. Only the coordinator has it.
    #[serde(skip)]
    edition: u64,
    /// The coordinator keeps the model open, since nodes open it through the coordinator's descriptor.
    #[serde(skip)]
    prepared: Arc<Option<Prepared>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    fn of(path: &Path) -> Result<Self, ShareError> {
        let metadata = path.metadata().map_err(|cause| ShareError { path: path.to_owned(), cause })?;
        Ok(Self { device: metadata.dev(), inode: metadata.ino() })
    }
}

#[derive(Debug, Clone)]
struct OpenModel {
    model: SharedModel,
    identity: FileIdentity,
    /// The first frame that is known not to need the model.
    unused_since: Option<u64>,
}

/// The files of a show, and how far the other hosts have got with them.
///
/// The coordinator calls `set_delivered` before each call of the application, and afterwards sends `files` to the hosts
/// if `edition` has risen. The type is public only because a hidden method of `Application` takes it.
#[derive(Debug, Clone)]
pub struct Shares {
    /// Whether there may be other hosts. Without any, no file is hashed or listed.
    may_travel: bool,
    /// The files that other hosts need. Change the list only through the methods here.
    pub(crate) files: Vec<ShowFile>,
    /// The same files, for finding one quickly.
    listed: HashSet<ShowFile>,
    edition: u64,
    delivered: u64,
    models: Vec<OpenModel>,
}

impl Shares {
    pub(crate) fn new(may_travel: bool) -> Self {
        Self { may_travel, files: Vec::new(), listed: HashSet::new(), edition: 0, delivered: 0, models: Vec::new() }
    }

    pub(crate) fn may_travel(&self) -> bool {
        self.may_travel
    }

    /// A number that rises whenever `files` changes.
    pub(crate) fn edition(&self) -> u64 {
        self.edition
    }

    /// Notes the newest edition whose files every host of a running node has.
    pub(crate) fn set_delivered(&mut self, edition: u64) {
        self.delivered = edition;
    }

    /// Whether every running node can open the model.
    pub(crate) fn is_delivered(&self, model: &SharedModel) -> bool {
        model.edition <= self.delivered
    }

    /// Shares a file with every node, or with the one that `only_for` gives.
    pub(crate) fn share(&mut self, path: &Path, only_for: Option<usize>) -> Result<SharedFile, ShareError> {
        self.share_hashed(path, None, only_for)
    }

    /// The file is hashed here if it may travel and `content` is `None`.
    fn share_hashed(
        &mut self,
        path: &Path,
        content: Option<Content>,
        only_for: Option<usize>,
    ) -> Result<SharedFile, ShareError> {
        if !self.may_travel {
            return Ok(SharedFile::local(path));
        }
        let content = content.map_or_else(|| hash_file(path), Ok)?;
        let file = ShowFile { content, path: path.to_owned(), only_for };
        if self.listed.insert(file.clone()) {
            self.files.push(file);
            self.edition += 1;
        }
        Ok(SharedFile { origin: path.into(), content: Some(content) })
    }

    /// Shares a model, whose `content` the caller may have hashed already. A model that is shared already keeps its
    /// path, so that nodes load it once.
    pub(crate) fn share_model(&mut self, model: Prepared, content: Option<Content>) -> Result<SharedModel, ShareError> {
        let identity = FileIdentity::of(model.path())?;
        if let Some(open) = self.models.iter_mut().find(|open| open.identity == identity) {
            open.unused_since = None;
            return Ok(open.model.clone());
        }
        let file = self.share_hashed(model.path(), content, None)?;
        let model = SharedModel { file, edition: self.edition, prepared: Arc::new(Some(model)) };
        self.models.push(OpenModel { model: model.clone(), identity, unused_since: None });
        Ok(model)
    }

    /// Closes the models that no node can still ask for. `unfinished` are the frames from the oldest in flight to the
    /// next. It is `None` while a node is joining, since that node may be working from any earlier frame.
    pub(crate) fn reclaim(&mut self, unfinished: Option<RangeInclusive<u64>>) {
        let mut closed = Vec::new();
        self.models.retain_mut(|open| {
            let is_unused = Arc::strong_count(&open.model.prepared) == 1;
            let Some(frames) = unfinished.as_ref().filter(|_| is_unused) else {
                open.unused_since = None;
                return true;
            };
            let may_be_needed = *open.unused_since.get_or_insert(*frames.end()) >= *frames.start();
            if !may_be_needed {
                closed.push(PathBuf::from(&open.model.file.origin));
            }
            may_be_needed
        });
        if !closed.is_empty() {
            self.retain_files(|file| !closed.contains(&file.path));
        }
    }

    /// Stops sharing the files for which `keep` is false.
    pub(crate) fn retain_files(&mut self, keep: impl Fn(&ShowFile) -> bool) {
        let count = self.files.len();
        self.files.retain(&keep);
        self.listed.retain(&keep);
        if self.files.len() != count {
            self.edition += 1;
        }
    }
}
