//! How moving pictures reach other hosts. A film's files are sent by hash, and play while they arrive. Live pictures are
//! relayed on a stream that each host opens.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use cyclorama_assets::Cache;
use cyclorama_cluster::relay::{RelayAddress, RelayListener};
use cyclorama_cluster::{Cluster, Content, ShowFile};
use cyclorama_content::{FrameRoute, FrameSource};
use cyclorama_files::JoinedFiles;
use cyclorama_media::{Copies, CopyPaths, Dial, Film, LiveSource};
use cyclorama_platform::{Priority, lower_thread_priority};
use serde::{Deserialize, Serialize};

use super::files::Pace;
use crate::shared::{ShareError, Shares};

/// What other hosts need in order to get an asset's frames.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct SharedFrames {
    pictures: Option<Content>,
    sound: Option<Content>,
    relay: Option<RelayAddress>,
}

impl SharedFrames {
    /// Call it on a node.
    pub fn route(self) -> FrameRoute {
        let host = cyclorama_cluster::daemon_host();
        let paths = |content: Content| Some(CopyPaths { whole: content.delivered()?, arriving: content.arriving()? });
        let copies = Copies { pictures: self.pictures.and_then(paths), sound: self.sound.and_then(paths) };
        let dial = self
            .relay
            .zip(host.clone())
            .map(|(relay, host)| -> Dial { Arc::new(move || Ok(Box::new(relay.dial(&host)?))) });
        FrameRoute { host, copies, dial }
    }
}

/// The coordinator's part in that, for one asset.
#[derive(Default)]
pub(super) struct FrameDelivery {
    hashing: Option<JoinHandle<Result<Vec<ShowFile>, ShareError>>>,
    files: Vec<ShowFile>,
    /// It takes calls for as long as the asset lasts.
    relay: Option<RelayListener>,
}

impl FrameDelivery {
    /// Starts the frames on their way. At the pace of the frames, this returns `None` while a film is being hashed.
    pub fn share(
        &mut self,
        source: &FrameSource,
        shares: &mut Shares,
        cluster: &Cluster,
        pace: Pace,
    ) -> Result<Option<SharedFrames>, ShareError> {
        match source {
            FrameSource::Film(film, _) => self.share_film(film, shares, pace),
            FrameSource::Live(source) => self.open_relay(source, cluster).map(Some),
        }
    }

    /// Whether hosts are sent that file for this asset.
    pub fn sends(&self, file: &ShowFile) -> bool {
        self.files.contains(file)
    }

    fn share_film(
        &mut self,
        film: &Arc<Film>,
        shares: &mut Shares,
        pace: Pace,
    ) -> Result<Option<SharedFrames>, ShareError> {
        let hashing = self.hashing.take().unwrap_or_else(|| {
            let film = film.clone();
            std::thread::spawn(move || {
                lower_thread_priority(Priority::BelowNormal);
                hash_film(&film)
            })
        });
        if pace == Pace::BesideFrames && !hashing.is_finished() {
            self.hashing = Some(hashing);
            return Ok(None);
        }
        let files = hashing.join().expect("hashing does not panic")?;
        self.files = files.into_iter().map(|file| ShowFile { is_used_early: true, ..file }).collect();
        self.files.iter().for_each(|file| shares.add(file.clone()));
        let mut contents = self.files.iter().rev().map(|file| file.content);
        Ok(Some(SharedFrames { pictures: contents.next(), sound: contents.next(), relay: None }))
    }

    fn open_relay(&mut self, source: &Arc<LiveSource>, cluster: &Cluster) -> Result<SharedFrames, ShareError> {
        let weak = Arc::downgrade(source);
        let opened = RelayListener::open(cluster, move |host, stream| {
            if let Some(source) = weak.upgrade() {
                source.add_host(host, Box::new(stream));
            }
        });
        let relay =
            opened.map_err(|cause| ShareError::new(source.address.to_string().as_ref(), io::Error::other(cause)))?;
        Ok(SharedFrames { relay: Some(self.relay.insert(relay).address()), ..SharedFrames::default() })
    }
}

/// The files that hosts are sent for a film: that of its sound, if it has one, and then that of its pictures.
pub fn files_of_film(film: &Film) -> Result<Vec<ShowFile>, crate::Error> {
    Ok(hash_film(film)?)
}

fn hash_film(film: &Film) -> Result<Vec<ShowFile>, ShareError> {
    let sound = film.sound_source().map(|source| hash(source, &[source.path_at(0).to_owned()]));
    sound.into_iter().chain([hash(film.pictures_source(), &film.paths())]).collect()
}

/// Reading a long film takes minutes, so the cache keeps its hash.
fn hash(source: &JoinedFiles, paths: &[PathBuf]) -> Result<ShowFile, ShareError> {
    let paths = Vec::from_iter(paths.iter().map(PathBuf::as_path));
    let read =
        || Content::of_reader(source.reader(0)).map_err(|cause| cyclorama_assets::Error::Unsuitable(cause.to_string()));
    let last: Option<&Path> = paths.last().copied();
    let record = Cache::user().remember(&paths, &format!("hash {:?}", last.and_then(Path::file_name)), &read);
    let content = record.map_err(|cause| ShareError::new(paths[0], io::Error::other(cause)))?.value;
    Ok(ShowFile::new(content, source.clone()))
}
