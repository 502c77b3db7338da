//! Files that nodes need. Hosts share no file system, so each is sent a copy, once, by hash.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use cyclorama_cluster::{Content, ShowFile};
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

    /// What the file holds, if this host has a copy of it in place of the file itself.
    pub(crate) fn copied_content(&self) -> Option<Content> {
        self.content.filter(|content| content.delivered().is_some())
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

impl ShareError {
    pub fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

/// Reads the whole file, so keep it off the frames' thread.
pub(crate) fn hash_file(path: &Path) -> Result<Content, ShareError> {
    Content::of(path).map_err(|cause| ShareError::new(path, cause))
}

/// The files of a show, and how far the other hosts have got with them.
///
/// The coordinator calls `set_delivered` before each call of the application, and afterwards sends `files` to the hosts
/// if `edition` has risen.
#[derive(Debug, Clone)]
pub(crate) struct Shares {
    /// Whether there may be other hosts. Without any, no file is hashed or listed.
    may_travel: bool,
    /// The files that other hosts need. Change the list only through the methods here.
    pub files: Vec<ShowFile>,
    /// The same files, for finding one quickly.
    listed: HashSet<ShowFile>,
    edition: u64,
    delivered: u64,
}

impl Shares {
    pub fn new(may_travel: bool) -> Self {
        Self { may_travel, files: Vec::new(), listed: HashSet::new(), edition: 0, delivered: 0 }
    }

    pub fn may_travel(&self) -> bool {
        self.may_travel
    }

    /// A number that rises whenever `files` changes.
    pub fn edition(&self) -> u64 {
        self.edition
    }

    /// Notes the newest edition whose files every host of a running node has.
    pub fn set_delivered(&mut self, edition: u64) {
        self.delivered = edition;
    }

    /// Whether every running node can open the files of that edition.
    pub fn is_delivered(&self, edition: u64) -> bool {
        edition <= self.delivered
    }

    /// Shares a file with every node, or with the one that `only_for` gives.
    pub fn share(&mut self, path: &Path, only_for: Option<usize>) -> Result<SharedFile, ShareError> {
        Ok(if self.may_travel { self.list(path, hash_file(path)?, only_for) } else { SharedFile::local(path) })
    }

    /// The same for a file that has been hashed.
    pub fn list(&mut self, path: &Path, content: Content, only_for: Option<usize>) -> SharedFile {
        self.add(ShowFile { only_for, ..ShowFile::new(content, path.into()) });
        SharedFile { origin: path.into(), content: Some(content) }
    }

    /// Has the hosts sent a file, unless they are.
    pub fn add(&mut self, file: ShowFile) {
        if self.listed.insert(file.clone()) {
            self.files.push(file);
            self.edition += 1;
        }
    }

    /// Stops sharing the files for which `keep` is false.
    pub fn retain_files(&mut self, keep: impl Fn(&ShowFile) -> bool) {
        let count = self.files.len();
        self.files.retain(&keep);
        self.listed.retain(&keep);
        if self.files.len() != count {
            self.edition += 1;
        }
    }
}
