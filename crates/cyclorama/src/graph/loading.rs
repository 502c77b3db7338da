//! Loading items in the background, ahead of the edit that shows them.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use cyclorama_assets::model::Animation;
use cyclorama_assets::read::is_of_a_patient;
use cyclorama_assets::{Bounds, Camera, PictureKind, Prepared};
use cyclorama_content::ShownField;
use cyclorama_scene::{Axis, Coloring, Item, Source};
use glam::DVec3;

use crate::application::Startup;
use crate::delivery::{Asset, Readiness, beside_frames};

/// How long the start of a show that people watch waits for its items.
const MOMENT: Duration = Duration::from_millis(500);
/// The most that such a start sends to other hosts, which is a moment's worth.
const MAX_BYTES_AT_START: u64 = 32 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Items that are being loaded. Get one from [`Graph::load`](crate::graph::Graph::load).
pub struct Loading(Arc<Job>);

/// How far some items have come.
#[derive(Debug, Clone)]
pub enum LoadStatus {
    /// They are not ready yet.
    Busy {
        /// What is being done, as in `reading scan.ply`.
        doing: String,
        /// How much of that is done, from 0 to 1.
        fraction: f32,
    },
    /// Every node has them, so an edit that adds them appears in the next frame.
    Ready(Vec<LoadedItem>),
    /// One of them cannot be shown.
    Failed(LoadError),
}

/// An item whose data is loaded, for as long as there is a clone of its source.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LoadedItem {
    /// The item as it was given, with the loaded data for its source.
    pub item: Item,
    /// The least and the greatest corner of its data, in its own coordinates. Those of a flat picture are pixels.
    pub bounds: [DVec3; 2],
    /// The same without a few strays.
    pub bulk: [DVec3; 2],
    /// How many pages its file has, if that is a PDF file. Any other item has one.
    pub pages: u32,
    /// What it is of, if it is a picture or a film. A film's own tags may say that it is a panorama.
    pub picture: Option<PictureKind>,
    /// The seconds that it lasts, if it is a film or has time steps.
    pub duration: Option<f64>,
    /// The metres in one of its units, if its file says.
    pub units: Option<f64>,
    /// The axis that points up in it, if its file says.
    pub up: Option<Axis>,
    /// The names of its fields.
    pub fields: Vec<String>,
    /// The animations of its model.
    pub animations: Vec<Animation>,
    /// The cameras of its file.
    pub cameras: Vec<Camera>,
    shown_field: Option<ShownField>,
}

/// Why an item cannot be shown.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub(super) String);

impl LoadedItem {
    fn new(item: &Item, asset: &Arc<Asset>) -> Self {
        let corners = |Bounds { min, max }| [min, max];
        let description = &asset.prepared.description;
        let item = item.with_source(Some(asset.as_source()));
        Self {
            item,
            bounds: corners(description.bounds),
            bulk: corners(description.bulk),
            pages: description.pages,
            picture: description.picture,
            duration: asset.duration(),
            units: description.metadata.units,
            up: description.metadata.up,
            fields: description.fields.iter().map(|field| field.name.clone()).collect(),
            animations: description.animations.clone(),
            cameras: description.cameras.clone(),
            shown_field: description.field.clone(),
        }
    }

    /// The name of the field that colours it, unless no colour map does under that colouring.
    pub fn mapped_field(&self, coloring: &Coloring) -> Option<&str> {
        self.shown_field.as_ref().filter(|field| !field.shows_classes(coloring)).map(|field| &*field.name)
    }

    /// The values at the ends of a colour map that spans the fields of all these items.
    pub fn common_range<'a>(items: impl IntoIterator<Item = &'a Self>, coloring: &Coloring) -> Option<[f64; 2]> {
        let mut fields = items.into_iter().filter_map(|item| item.shown_field.as_ref());
        let mut common = fields.next()?.clone();
        fields.for_each(|field| common.widen(field));
        Some(common.range_for(coloring))
    }

    /// An item that shows a model which the project's own code has made.
    #[doc(hidden)]
    pub fn of_model(model: &Prepared) -> Self {
        let item = Item::default();
        Self::new(&item, &Asset::new(&item, cyclorama_content::asset_of_model(model)))
    }
}

pub(super) struct Job {
    /// As they were given, without their sources.
    items: Vec<Item>,
    state: Mutex<State>,
    prepared: Condvar,
}

struct State {
    doing: String,
    fraction: f32,
    /// The asset of each item, once all are prepared.
    outcome: Option<Result<Vec<Arc<Asset>>, LoadError>>,
    has_logged_warnings: bool,
    /// Whether the [`Loading`] has been dropped.
    is_given_up: bool,
}

impl Job {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn prepare(&self, items: &[Item]) -> Result<Vec<Arc<Asset>>, LoadError> {
        // Items that have been prepared before need only be sent.
        let loaded = Vec::from_iter(items.iter().map(Asset::of_loaded));
        let unprepared = Vec::from_iter(items.iter().filter(|item| Asset::of_loaded(item).is_none()));
        let mut prepared = if unprepared.is_empty() { Vec::new() } else { self.prepare_anew(&unprepared)? }.into_iter();
        Ok(loaded.into_iter().filter_map(|known| known.or_else(|| prepared.next())).collect())
    }

    fn prepare_anew(&self, items: &[&Item]) -> Result<Vec<Arc<Asset>>, LoadError> {
        let can_be_loaded = |source: &Source| source.is_array() || matches!(source, Source::File(_) | Source::Live(_));
        if !items.iter().all(|item| item.source.as_ref().is_some_and(can_be_loaded)) {
            return Err(LoadError(
                "only an item whose source is a file, a live address or an array can be loaded".into(),
            ));
        }
        // The wall shows the progress.
        let scans = Vec::from_iter(items.iter().filter_map(|item| item.path()).filter(|path| is_of_a_patient(path)));
        let progress = |item: &Item, done: cyclorama_assets::Progress| {
            let name = match item.path() {
                Some(path) if scans.contains(&path) => "the scan".as_ref(),
                path => path.and_then(|path| path.file_name()).unwrap_or("the array".as_ref()),
            };
            let mut state = self.lock();
            state.doing = format!("{} {}", done.stage, name.display());
            state.fraction = done.fraction;
        };
        let assets = Asset::prepare_all(items, &progress).map_err(|failure| failure.cause);
        let counted = assets.and_then(|assets| {
            cyclorama_content::check_counts(assets.iter().map(|asset| &asset.prepared.description))?;
            Ok(assets)
        });
        counted.map_err(|error| LoadError(cyclorama_files::without_error_numbers(error)))
    }

    fn finish(&self, outcome: Result<Vec<Arc<Asset>>, LoadError>) {
        self.lock().outcome = Some(outcome);
        self.prepared.notify_all();
    }

    pub fn is_given_up(&self) -> bool {
        self.lock().is_given_up
    }

    /// Returns `None` if preparing has not ended after `timeout`.
    pub fn await_assets(&self, timeout: Duration) -> Option<Result<Vec<Arc<Asset>>, LoadError>> {
        let waited = self.prepared.wait_timeout_while(self.lock(), timeout, |state| state.outcome.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.outcome.clone()
    }

    fn loaded(&self, assets: &[Arc<Asset>]) -> Vec<LoadedItem> {
        if !std::mem::replace(&mut self.lock().has_logged_warnings, true) {
            assets.iter().for_each(|asset| asset.log_warnings());
        }
        self.items.iter().zip(assets).map(|(item, asset)| LoadedItem::new(item, asset)).collect()
    }
}

impl Loading {
    /// Prepares the items on another thread. `in_show` is whether frames must keep their pace meanwhile.
    pub(super) fn start(items: Vec<Item>, in_show: bool) -> Self {
        let loading = Self::of(&items);
        let job = loading.0.clone();
        std::thread::spawn(move || {
            let prepare = || if in_show { beside_frames(|| job.prepare(&items)) } else { job.prepare(&items) };
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(prepare));
            job.finish(outcome.unwrap_or_else(|_| Err(LoadError("loading has panicked".into()))));
        });
        loading
    }

    pub(super) fn refused(cause: &str) -> Self {
        let loading = Self::of(&[]);
        loading.0.finish(Err(LoadError(cause.into())));
        loading
    }

    fn of(items: &[Item]) -> Self {
        let state = State {
            doing: "loading".into(),
            fraction: 0.0,
            outcome: None,
            has_logged_warnings: false,
            is_given_up: false,
        };
        let items = items.iter().map(|item| item.with_source(None)).collect();
        Self(Arc::new(Job { items, state: state.into(), prepared: Condvar::new() }))
    }

    pub(super) fn job(&self) -> Weak<Job> {
        Arc::downgrade(&self.0)
    }

    /// How far the items have come. They get further only while their graph's
    /// [`changes`](crate::graph::Graph::changes) are shown. In `render`, they are ready in the frame after the one that
    /// began to load them.
    pub fn status(&self) -> LoadStatus {
        let assets = match self.0.await_assets(Duration::ZERO) {
            Some(Ok(assets)) => assets,
            Some(Err(error)) => return LoadStatus::Failed(error),
            None => {
                let state = self.0.lock();
                return LoadStatus::Busy { doing: state.doing.clone(), fraction: state.fraction };
            }
        };
        match Asset::readiness(&assets) {
            Readiness::Ready => LoadStatus::Ready(self.0.loaded(&assets)),
            Readiness::Failed(cause) => LoadStatus::Failed(LoadError(cause)),
            Readiness::Waiting => {
                let is_ready = |asset: &&Arc<Asset>| Asset::readiness([*asset]) == Readiness::Ready;
                let fraction = assets.iter().filter(is_ready).count() as f32 / assets.len() as f32;
                LoadStatus::Busy { doing: "sending to the nodes".into(), fraction }
            }
        }
    }

    /// Waits until the items are prepared, whether or not the nodes have them. Returns `None` if that takes longer than
    /// `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<Result<Vec<LoadedItem>, LoadError>> {
        Some(self.0.await_assets(timeout)?.map(|assets| self.0.loaded(&assets)))
    }

    /// Waits for as long as the start of the show should, and returns the items if they can be in its first world.
    ///
    /// That is to the end, with a bar on the terminal, unless people watch the show and nothing counts or keeps its frames.
    /// Then it is only a moment, so that the windows open at once.
    pub fn wait_at_start(&self, startup: &Startup) -> Result<Option<Vec<LoadedItem>>, LoadError> {
        let began = Instant::now();
        let assets = loop {
            if let Some(outcome) = self.0.await_assets(PROGRESS_INTERVAL) {
                break outcome?;
            }
            if startup.opens_at_once && began.elapsed() >= MOMENT {
                return Ok(None);
            }
            let state = self.0.lock();
            startup.progress.show(&state.doing, state.fraction);
        };
        let bytes: u64 = assets.iter().map(|asset| asset.bytes()).sum();
        if startup.opens_at_once && startup.shares.may_travel() && bytes > MAX_BYTES_AT_START {
            return Ok(None);
        }
        let mut items = Vec::new();
        startup.progress.suspend(|| items = self.0.loaded(&assets));
        Ok(Some(items))
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        self.0.lock().is_given_up = true;
    }
}
