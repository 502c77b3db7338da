//! An item's prepared data, as the coordinator holds it.

use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};

use cyclorama_assets::{Cache, Progress};
use cyclorama_content::{AssetId, Binding, FrameSource, Pickable, PrepareFailure, PreparedAsset, Steps};
use cyclorama_scene::{Item, Loaded, Reading, Source};

/// Nodes keep it open for as long as the coordinator has it, or the scene shows it.
#[derive(Debug)]
pub(crate) struct Asset {
    pub id: AssetId,
    pub prepared: PreparedAsset,
    /// The file that it was read from, if any, and how.
    pub path: Option<PathBuf>,
    pub reading: Reading,
    source_bytes: usize,
    outcome: OnceLock<Result<(), String>>,
    /// It is opened when the first ray comes near.
    pickable: OnceLock<Pickable>,
    ray_warning: Once,
}

/// Whether every node can show something.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Readiness {
    Waiting,
    Ready,
    Failed(String),
}

impl Asset {
    pub fn new(item: &Item, prepared: PreparedAsset) -> Arc<Self> {
        Arc::new(Self {
            id: prepared.id(),
            prepared,
            path: item.path().map(Into::into),
            reading: item.reading.clone(),
            source_bytes: item.source.as_ref().map_or(0, Source::bytes),
            outcome: OnceLock::new(),
            pickable: OnceLock::new(),
            ray_warning: Once::new(),
        })
    }

    /// Prepares items whose sources are files or arrays, or takes them from the user's cache.
    pub fn prepare_all(
        items: &[&Item],
        progress: &(dyn Fn(&Item, Progress) + Sync),
    ) -> Result<Vec<Arc<Self>>, PrepareFailure> {
        let prepared = cyclorama_content::prepare_for_wall(items, super::wall::pixels(), &Cache::user(), progress)?;
        Ok(items.iter().zip(prepared).map(|(item, prepared)| Self::new(item, prepared)).collect())
    }

    /// Whether [`Self::with_field`] gives what that way of reading would.
    pub fn differs_only_in_field(&self, reading: &Reading) -> bool {
        let mut with_own_field = reading.clone();
        with_own_field.field.clone_from(&self.reading.field);
        self.prepared.holds_all_fields() && reading.field != self.reading.field && with_own_field == self.reading
    }

    /// The same model, coloured by another field. Nothing is prepared again.
    pub fn with_field(&self, field: Option<String>) -> Result<Arc<Self>, cyclorama_content::Error> {
        let mut prepared = self.prepared.with_field(field.as_deref())?;
        if let Some(steps) = prepared.steps.take() {
            prepared = steps.with_field(field.clone(), prepared, &Cache::user());
        }
        let mut reading = self.reading.clone();
        reading.field = field;
        Ok(Arc::new(Self {
            id: prepared.id(),
            prepared,
            path: self.path.clone(),
            reading,
            source_bytes: self.source_bytes,
            outcome: OnceLock::new(),
            pickable: OnceLock::new(),
            ray_warning: Once::new(),
        }))
    }

    /// The asset of an item that was loaded ahead.
    pub fn of_loaded(item: &Item) -> Option<Arc<Self>> {
        match &item.source {
            Some(Source::Loaded(loaded)) => loaded.asset.clone().downcast().ok(),
            _ => None,
        }
    }

    pub fn as_source(self: &Arc<Self>) -> Source {
        Source::Loaded(Loaded { asset: self.clone(), source_bytes: self.source_bytes })
    }

    pub fn binding(&self) -> Binding {
        let description = &self.prepared.description;
        Binding { asset: self.id, partition: description.partition, effects: description.effects() }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match (&self.path, &self.prepared.frames) {
            (Some(path), _) => path.display().to_string(),
            (None, Some(FrameSource::Live(source))) => source.address.to_string(),
            (None, _) => "the array".into(),
        }
    }

    /// The seconds that it lasts, if it is a film or has time steps.
    pub fn duration(&self) -> Option<f64> {
        match &self.prepared.frames {
            Some(FrameSource::Film(film, _)) => Some(film.facts.index.seconds()),
            _ => self.prepared.steps.as_ref().map(Steps::duration),
        }
    }

    /// The bytes that another host must have before it can show all of it.
    pub fn bytes(&self) -> u64 {
        let of_film = if let Some(FrameSource::Film(film, _)) = &self.prepared.frames { film.bytes() } else { 0 };
        of_film + self.prepared.span.as_ref().map_or(0, |span| span.bytes())
    }

    pub fn log_warnings(&self) {
        for warning in &self.prepared.warnings {
            tracing::warn!("{}: {warning}", self.name());
        }
    }

    /// What rays are cast at. They pass through an asset that cannot be read.
    pub fn pickable(&self) -> &Pickable {
        self.pickable.get_or_init(|| {
            Pickable::open(&self.prepared).inspect_err(|error| self.warn_of_rays(error)).unwrap_or(Pickable::Nothing)
        })
    }

    /// Says, only once, that a ray could not read it.
    pub fn warn_of_rays(&self, error: &cyclorama_assets::Error) {
        self.ray_warning.call_once(|| tracing::warn!("{} cannot be picked or walked on: {error}", self.name()));
    }

    /// Notes how its delivery has ended, unless one has before.
    pub(super) fn settle(&self, outcome: Result<(), String>) {
        self.outcome.get_or_init(|| outcome);
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome.get(), Some(Err(_)))
    }

    /// The first failure among `assets`, or else whether all are ready.
    pub fn readiness<'a>(assets: impl IntoIterator<Item = &'a Arc<Self>>) -> Readiness {
        let mut readiness = Readiness::Ready;
        for asset in assets {
            match asset.outcome.get() {
                Some(Ok(())) => {}
                Some(Err(cause)) => return Readiness::Failed(format!("{}: {cause}", asset.name())),
                None => readiness = Readiness::Waiting,
            }
        }
        readiness
    }
}
