//! Files that nodes need. Hosts share no file system, so each is sent a copy, once, by hash.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cyclorama_cluster::{Content, ShowFile};
use cyclorama_scene::Prepared;
use serde::{Deserialize, Serialize};

use crate::Error;

/// A file of the coordinator's that every node can open. Get one from [`Startup::share`](crate::Startup::share), and
/// put it in the world.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedFile {
    origin: OsString,
    content: Option<Content>,
}

impl SharedFile {
    /// A file for this machine alone, as in a world for [`calibrate`](crate::calibrate).
    pub fn local(path: impl Into<PathBuf>) -> Self {
        Self { origin: path.into().into(), content: None }
    }

    /// Where this host has it. A copy has another name and no extension.
    pub fn path(&self) -> PathBuf {
        self.content.and_then(|content| content.delivered()).unwrap_or_else(|| self.origin.clone().into())
    }
}

/// A prepared model that is shared for as long as the coordinator has a clone of this, and a little longer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Loan {
    pub file: SharedFile,
    /// Nodes open the model through the coordinator's descriptor.
    #[serde(skip)]
    open: Arc<Option<Prepared>>,
}

#[derive(Debug, Clone)]
struct Lent {
    loan: Loan,
    /// Its device and inode.
    identity: (u64, u64),
    /// The first frame that is known not to need it.
    idle_since: Option<u64>,
}

/// The files of a show.
#[derive(Debug, Clone)]
pub(crate) struct Shares {
    /// Whether there may be other hosts. Without any, nothing needs to be hashed.
    travel: bool,
    pub files: Vec<ShowFile>,
    /// The same files, for finding one quickly.
    listed: HashSet<ShowFile>,
    lent: Vec<Lent>,
}

impl Shares {
    pub fn new(travel: bool) -> Self {
        Self { travel, files: Vec::new(), listed: HashSet::new(), lent: Vec::new() }
    }

    pub fn share(&mut self, path: &Path, only_for: Option<usize>) -> Result<SharedFile, Error> {
        let content = self.travel.then(|| Content::of(path)).transpose();
        let content = content.map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        let file = content.map(|content| ShowFile { content, path: path.to_owned(), only_for });
        self.files.extend(file.filter(|file| self.listed.insert(file.clone())));
        Ok(SharedFile { origin: path.into(), content })
    }

    /// A model that is lent already keeps its path, so that nodes load it once.
    pub fn lend(&mut self, model: Prepared) -> Result<Loan, Error> {
        let identity = model.path().metadata().map(|found| (found.dev(), found.ino()))?;
        if let Some(lent) = self.lent.iter_mut().find(|lent| lent.identity == identity) {
            lent.idle_since = None;
            return Ok(lent.loan.clone());
        }
        let loan = Loan { file: self.share(model.path(), None)?, open: Arc::new(Some(model)) };
        self.lent.push(Lent { loan: loan.clone(), identity, idle_since: None });
        Ok(loan)
    }

    /// Closes the models that no node can still ask for. `unfinished` are the frames from the oldest in flight to the
    /// next; `None` while a node is joining, since it may be working from any earlier one.
    pub fn reclaim(&mut self, unfinished: Option<std::ops::RangeInclusive<u64>>) {
        self.lent.retain_mut(|lent| {
            let idle = unfinished.as_ref().filter(|_| Arc::strong_count(&lent.loan.open) == 1);
            lent.idle_since = idle.map(|frames| lent.idle_since.unwrap_or(*frames.end()));
            let is_over = idle.zip(lent.idle_since).is_some_and(|(frames, since)| since < *frames.start());
            if is_over {
                self.files.retain(|file| file.path != lent.loan.file.origin);
                self.listed.retain(|file| file.path != lent.loan.file.origin);
            }
            !is_over
        });
    }
}
