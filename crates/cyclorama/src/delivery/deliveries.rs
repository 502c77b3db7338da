//! The way of each asset to the nodes.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use cyclorama_assets::Span;
use cyclorama_cluster::Cluster;
use cyclorama_content::{AssetId, Description, OpenRequest, PreparedAsset, Update};
use serde::{Deserialize, Serialize};

use super::asset::Asset;
use super::chunks::ChunkSource;
use super::files::{AssetFiles, Pace, SharedAssetFile};
use super::frames::{FrameDelivery, SharedFrames};
use super::report::LoadReports;
use super::stepping::Stepping;
use crate::films::{FilmChanges, Films};
use crate::shared::{ShareError, Shares};

/// How long a node may take to open an asset whose file it has.
const OPENING_TIMEOUT: Duration = Duration::from_secs(120);

/// An asset as nodes are told of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SharedAsset {
    description: Description,
    /// The file of its bulk data, if it has any.
    file: Option<SharedAssetFile>,
    /// Where it begins there.
    start: u64,
    frames: SharedFrames,
}

/// What one frame tells the nodes of assets.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Announcements {
    /// Those to open, and to keep open whether or not the scene shows them.
    pub held: Vec<(AssetId, SharedAsset)>,
    /// Those to close once the scene does not show them.
    pub released: Vec<AssetId>,
    /// Whether a host may not have the files yet.
    pub may_be_in_transit: bool,
}

impl Announcements {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.released.is_empty()
    }
}

enum Stage {
    /// Its file is being hashed or sent.
    Travelling,
    /// It was announced in that frame.
    Opening {
        frame: u64,
        since: Instant,
    },
    Ready,
}

struct Delivery {
    prepared: PreparedAsset,
    /// What messages call it.
    name: String,
    frames: FrameDelivery,
    /// All who wait for it or keep it. They hold the same data.
    askers: Vec<Weak<Asset>>,
    stage: Stage,
}

impl Delivery {
    fn settle(&self, outcome: &Result<(), String>) {
        self.askers.iter().filter_map(Weak::upgrade).for_each(|asset| asset.settle(outcome.clone()));
    }

    fn become_ready(&mut self) {
        self.stage = Stage::Ready;
        self.settle(&Ok(()));
    }

    /// Returns `None` until nodes can be told of it.
    fn share(
        &mut self,
        files: &mut AssetFiles,
        shares: &mut Shares,
        cluster: Option<&Cluster>,
        pace: Pace,
    ) -> Result<Option<SharedAsset>, ShareError> {
        let (file, start) = match &self.prepared.span {
            Some(span) => match files.share(span.file(), shares, pace)? {
                None => return Ok(None),
                file => (file, span.start()),
            },
            None => (None, 0),
        };
        let frames = match self.prepared.frames.as_ref().zip(cluster) {
            Some((source, cluster)) => self.frames.share(source, shares, cluster, pace)?,
            None => Some(SharedFrames::default()),
        };
        Ok(frames.map(|frames| SharedAsset { description: self.prepared.description.clone(), file, start, frames }))
    }

    /// Moves on from [`Stage::Opening`] if the reports allow it.
    fn check(&mut self, id: AssetId, reports: &LoadReports) -> Result<(), String> {
        let Stage::Opening { frame, since } = &mut self.stage else { return Ok(()) };
        let has_frames = self.prepared.frames.is_some();
        // A film may wait behind another on its way to a host, and that transfer has a deadline of its own.
        if has_frames && reports.has_transfer {
            *since = Instant::now();
        }
        if reports.frame < Some(*frame) {
            return Ok(());
        }
        match (reports.failure_of(id), reports.pending_on(id, has_frames)) {
            (Some(failure), _) => return Err(failure),
            (None, Some(node)) if since.elapsed() > OPENING_TIMEOUT => {
                return Err(format!("{node} has not opened it within {OPENING_TIMEOUT:?}"));
            }
            (None, Some(_)) => {}
            (None, None) => self.become_ready(),
        }
        Ok(())
    }
}

/// The assets of one show.
pub(crate) struct Deliveries {
    files: AssetFiles,
    /// The credentials by which other hosts can call, if the show may have any.
    cluster: Option<Cluster>,
    by_id: BTreeMap<AssetId, Delivery>,
    /// What the nodes last said.
    pub reports: LoadReports,
    pub films: Films,
    pub steps: Stepping,
}

impl fmt::Debug for Deliveries {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.by_id.keys()).finish()
    }
}

impl Deliveries {
    /// With a source of `chunks`, hosts are sent no whole files. Their nodes ask for the parts that they read.
    pub fn new(chunks: Option<ChunkSource>, cluster: Option<Cluster>) -> Self {
        let files = AssetFiles::new(chunks);
        Self {
            files,
            cluster,
            by_id: BTreeMap::new(),
            reports: LoadReports::default(),
            films: Films::default(),
            steps: Stepping::default(),
        }
    }

    /// Starts an asset on its way, unless it is.
    pub fn want(&mut self, asset: &Arc<Asset>) {
        if asset.has_failed() {
            return;
        }
        let begin = || Delivery {
            prepared: asset.prepared.clone(),
            name: asset.name(),
            frames: FrameDelivery::default(),
            askers: Vec::new(),
            stage: Stage::Travelling,
        };
        let delivery = self.by_id.entry(asset.id).or_insert_with(begin);
        let asker = Arc::downgrade(asset);
        if !delivery.askers.iter().any(|known| known.ptr_eq(&asker)) {
            delivery.askers.push(asker);
        }
        if matches!(delivery.stage, Stage::Ready) {
            asset.settle(Ok(()));
        }
    }

    /// Whether any asset changes with time.
    pub fn has_animation(&self) -> bool {
        self.by_id.values().any(|delivery| delivery.prepared.description.is_animated)
    }

    /// Takes every step that waits for nothing, and returns what the frame with that number must announce.
    pub fn advance(&mut self, shares: &mut Shares, frame: u64) -> Announcements {
        let mut announcements = self.release_unwanted(shares);
        self.by_id.retain(|&id, delivery| {
            let mut outcome = delivery.check(id, &self.reports);
            if outcome.is_err() {
                announcements.released.push(id);
            } else if matches!(delivery.stage, Stage::Travelling) {
                match delivery.share(&mut self.files, shares, self.cluster.as_ref(), Pace::BesideFrames) {
                    Ok(Some(shared)) => {
                        announcements.held.push((id, shared));
                        delivery.stage = Stage::Opening { frame, since: Instant::now() };
                    }
                    Ok(None) => {}
                    Err(error) => outcome = Err(error.to_string()),
                }
            }
            if outcome.is_err() {
                delivery.settle(&outcome);
            }
            outcome.is_ok()
        });
        announcements
    }

    /// Announces all assets at once, for a frame that is to wait for them.
    pub fn announce_now(&mut self, shares: &mut Shares) -> Result<Announcements, ShareError> {
        let announcements = self.announce_all(shares, Pace::AtOnce)?;
        Ok(Announcements { may_be_in_transit: !announcements.held.is_empty(), ..announcements })
    }

    /// The same for the first world. `shares` are those of the show's start, which last until its end.
    pub fn announce_at_start(&mut self, shares: &mut Shares) -> Result<Announcements, ShareError> {
        self.announce_all(shares, Pace::AtStart)
    }

    fn announce_all(&mut self, shares: &mut Shares, pace: Pace) -> Result<Announcements, ShareError> {
        let mut announcements = self.release_unwanted(shares);
        for (&id, delivery) in self.by_id.iter_mut().filter(|(_, delivery)| !matches!(delivery.stage, Stage::Ready)) {
            announcements.held.extend(
                delivery.share(&mut self.files, shares, self.cluster.as_ref(), pace)?.map(|shared| (id, shared)),
            );
            delivery.become_ready();
        }
        Ok(announcements)
    }

    fn release_unwanted(&mut self, shares: &mut Shares) -> Announcements {
        let unwanted = self.by_id.extract_if(.., |_, delivery| {
            delivery.askers.retain(|asker| asker.strong_count() > 0);
            delivery.askers.is_empty()
        });
        let released = unwanted.map(|(id, _)| id).collect();
        shares.retain_files(|file| {
            !file.is_used_early || self.by_id.values().any(|delivery| delivery.frames.sends(file))
        });
        Announcements { released, ..Announcements::default() }
    }

    /// See [`Stepping::advance`].
    pub fn advance_steps(&mut self, seconds: f64, is_live: bool, update: &mut Update) {
        let mut steps = std::mem::take(&mut self.steps);
        steps.advance(seconds, is_live, &mut |asset| self.want(asset), update);
        self.steps = steps;
    }

    /// Moves on to the next frame in each film that nodes have been told of.
    pub fn advance_films(&mut self) -> FilmChanges {
        let announced = self.by_id.iter().filter(|(_, delivery)| !matches!(delivery.stage, Stage::Travelling));
        let sources = announced
            .filter_map(|(&id, delivery)| Some((id, delivery.name.as_str(), delivery.prepared.frames.as_ref()?)));
        self.films.advance(sources.collect(), &self.reports)
    }

    /// See [`AssetFiles::reclaim`].
    pub fn reclaim(&mut self, shares: &mut Shares, unfinished: Option<RangeInclusive<u64>>) {
        self.files.reclaim(shares, unfinished);
    }
}

/// What a node needs in order to open these assets. Those that lie in one file share its descriptor.
pub(crate) fn open_requests<'a>(
    assets: impl Iterator<Item = (AssetId, &'a SharedAsset)>,
    may_be_in_transit: bool,
) -> Vec<OpenRequest> {
    let mut opened_files = HashMap::<_, Arc<Mutex<Option<_>>>>::new();
    let request = |(id, asset): (AssetId, &SharedAsset)| {
        let SharedAsset { description, file, start, frames } = asset.clone();
        let file = file.map(|file| (opened_files.entry(file.key()).or_default().clone(), file));
        let find = move || {
            let Some((opened, file)) = file else { return Ok(None) };
            let mut opened = opened.lock().unwrap_or_else(PoisonError::into_inner);
            let file = opened.clone().map_or_else(|| file.open(may_be_in_transit), Ok)?;
            Ok(Some(Span::at(opened.insert(file).clone(), start)?))
        };
        OpenRequest { id, description, find: Box::new(find), route: frames.route() }
    };
    assets.map(request).collect()
}
