//! Items that change with time. Each step is an asset of its own, and the first stands for them all.

use std::path::PathBuf;
use std::sync::Arc;

use cyclorama_assets::{Cache, Progress};
use cyclorama_files::numbered;
use cyclorama_scene::{Item, Source};
use glam::UVec2;

use crate::color_scale::NO_FIELD;
use crate::content::Preparing;
use crate::preparing::reader_of;
use crate::{Description, Error, PreparedAsset};

const DEFAULT_STEPS_PER_SECOND: f64 = 10.0;

/// Where the time steps of an item come from.
#[derive(Debug, Clone)]
pub struct Steps {
    /// How each is read.
    item: Item,
    /// A file for each step, unless one file has them all.
    files: Option<Arc<[PathBuf]>>,
    /// How many there are.
    pub count: usize,
    /// How many are shown in one second.
    pub per_second: f64,
}

impl Steps {
    /// The seconds that showing them all takes.
    pub fn duration(&self) -> f64 {
        self.count as f64 / self.per_second
    }

    /// Prepares one step, or takes it from the cache. `first` is the asset that stands for them all.
    pub fn prepare(&self, step: usize, first: &Description, cache: &Cache) -> Result<PreparedAsset, Error> {
        let mut asset = self.prepare_alone(step, first, &quietly(cache))?;
        // One value has one colour at all times.
        asset.description.field.clone_from(&first.field);
        Ok(asset)
    }

    /// Has `first` stand for them all, once it has been given another field.
    pub fn with_field(mut self, field: Option<String>, first: PreparedAsset, cache: &Cache) -> PreparedAsset {
        self.item.reading.field = field;
        self.describe_all(first, &quietly(cache))
    }

    fn prepare_alone(
        &self,
        step: usize,
        first: &Description,
        preparing: &Preparing<'_>,
    ) -> Result<PreparedAsset, Error> {
        let mut item = self.item.clone();
        // Another step may have another field by default.
        let of_first = first.field.as_ref().map_or(NO_FIELD, |field| &field.name);
        let choice = item.reading.field.get_or_insert_with(|| of_first.into()).clone();
        let mut preparing = *preparing;
        match &self.files {
            Some(files) => item.source = Some(Source::File(files[step].clone())),
            None => preparing.step = step,
        }
        let (kind, reader) = reader_of(&item);
        if kind != first.kind {
            return Err(Error::Unsuitable(format!("step {step} is a {kind}, and the first is a {}", first.kind)));
        }
        if kind != "model" {
            return (reader.prepare)(&item, &preparing);
        }
        // A step that lacks the field keeps its own colours.
        item.reading.field = Some(NO_FIELD.into());
        let plain = (reader.prepare)(&item, &preparing)?;
        Ok(plain.with_field(Some(&choice)).unwrap_or(plain))
    }

    /// Has the first step's asset stand for them all. It takes in the bounds and the values of the middle one and the last.
    fn describe_all(self, mut first: PreparedAsset, preparing: &Preparing<'_>) -> PreparedAsset {
        let description = &mut first.description;
        for step in [self.count / 2, self.count - 1] {
            // A step that cannot be read is named when its turn comes.
            let Ok(PreparedAsset { description: other, .. }) = self.prepare_alone(step, description, preparing) else {
                continue;
            };
            description.bounds = description.bounds.union(other.bounds);
            description.bulk = description.bulk.union(other.bulk);
            match (&mut description.field, other.field) {
                (Some(field), Some(other)) => field.widen(&other),
                (None, other) => description.field = other,
                (Some(_), None) => {}
            }
        }
        PreparedAsset { steps: Some(self), ..first }
    }
}

/// No step is a page, so the wall does not matter.
fn quietly(cache: &Cache) -> Preparing<'_> {
    Preparing { cache, progress: &|_: Progress| (), wall_px: UVec2::ONE, step: 0 }
}

/// The files that an item's name stands for, if it has a placeholder for the numbers of models or volumes.
pub fn numbered_steps(item: &Item) -> Result<Option<Vec<PathBuf>>, Error> {
    let is_pattern = |path: &&std::path::Path| numbered::is_pattern(path) && !cyclorama_media::is_film(path);
    let Some(pattern) = item.path().filter(is_pattern) else { return Ok(None) };
    let files = numbered::files(pattern)
        .map_err(|cause| Error::Unsuitable(format!("cannot read {}: {cause}", pattern.display())))?;
    Ok(Some(files.into_iter().map(|(_, path)| path).collect()))
}

/// Prepares an item. If it has time steps, that is its first.
pub(crate) fn prepare_first(item: &Item, preparing: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let files = numbered_steps(item)?;
    let of_first_file = files.as_ref().map(|files| item.with_source(Some(Source::File(files[0].clone()))));
    let first_item = of_first_file.as_ref().unwrap_or(item);
    let (kind, reader) = reader_of(first_item);
    // A simulation may begin without a field that its later steps have.
    let mut lack_of_field = None;
    let first = match (reader.prepare)(first_item, preparing) {
        Err(cause @ Error::Unsuitable(_)) if kind == "model" && item.reading.field.is_some() => {
            let mut plain = first_item.clone();
            plain.reading.field = Some(NO_FIELD.into());
            lack_of_field = Some(cause);
            (reader.prepare)(&plain, preparing)?
        }
        first => first?,
    };

    let count = files.as_ref().map_or(first.description.metadata.times.len(), Vec::len);
    if count < 2 {
        return lack_of_field.map_or(Ok(first), Err);
    }
    let per_second = item.reading.fps.unwrap_or(DEFAULT_STEPS_PER_SECOND);
    if !(0.001..=1000.0).contains(&per_second) {
        return Err(Error::Unsuitable(format!("the steps in a second must be from 0.001 to 1000, not {per_second}")));
    }
    let steps = Steps { item: item.clone(), files: files.map(Into::into), count, per_second };
    let first = steps.describe_all(first, preparing);
    lack_of_field.filter(|_| first.description.field.is_none()).map_or(Ok(first), Err)
}
