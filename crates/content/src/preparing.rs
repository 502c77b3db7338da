//! Preparing items on the coordinator, each by the kind that reads it.

use cyclorama_assets::read::{ReadOptions, may_have_variants};
use cyclorama_assets::{Cache, Progress};
use cyclorama_scene::{Item, Source};
use cyclorama_site::Site;
use glam::UVec2;

use crate::content::{Preparing, Reader};
use crate::kinds::readers;
use crate::{Description, Error, PreparedAsset, steps};

/// One of several items cannot be prepared.
#[derive(Debug)]
pub struct PrepareFailure {
    /// Its place among them.
    pub item: usize,
    /// What went wrong.
    pub cause: Error,
}

/// An error of a file that holds several assets counts as the first item's.
impl From<cyclorama_assets::Error> for PrepareFailure {
    fn from(cause: cyclorama_assets::Error) -> Self {
        Self { item: 0, cause: cause.into() }
    }
}

/// [`prepare_for_wall`], for the wall that a show has when it is given no site.
pub fn prepare(
    items: &[&Item],
    cache: &Cache,
    progress: &(dyn Fn(&Item, Progress) + Sync),
) -> Result<Vec<PreparedAsset>, PrepareFailure> {
    prepare_for_wall(items, Site::small_wall().wall_px(), cache, progress)
}

/// Prepares items that each have a file, a live address or an array for their source, or takes them from the cache. Pages of PDF files are
/// drawn to fit `wall_px`, which is the [`Site::wall_px`] of the show that they are for.
pub fn prepare_for_wall(
    items: &[&Item],
    wall_px: UVec2,
    cache: &Cache,
    progress: &(dyn Fn(&Item, Progress) + Sync),
) -> Result<Vec<PreparedAsset>, PrepareFailure> {
    let prepare = |&(index, item): &(usize, &Item)| {
        let preparing = Preparing { cache, progress: &|done| progress(item, done), wall_px, step: 0 };
        steps::prepare_first(item, &preparing).map_err(|cause| PrepareFailure { item: index, cause })
    };
    cache.prepare_all(&Vec::from_iter(items.iter().copied().enumerate()), |(_, item)| item.path(), prepare)
}

/// The name of the kind that reads an item: `film`, `model`, `picture`, `sky` or `volume`. Live pictures count as a film.
pub fn kind_name(item: &Item) -> &'static str {
    let first_file = steps::numbered_steps(item).ok().flatten().map(|mut files| files.swap_remove(0));
    match first_file {
        Some(file) => reader_of(&item.with_source(Some(Source::File(file)))).0,
        None => reader_of(item).0,
    }
}

/// Fails if a scene with these assets would have too many of some kind.
pub fn check_counts<'a>(assets: impl Iterator<Item = &'a Description> + Clone) -> Result<(), Error> {
    for (name, Reader { max_items, .. }) in readers() {
        if assets.clone().filter(|asset| asset.kind == name).count() > *max_items {
            return Err(Error::Unsuitable(format!("a scene may have at most {max_items} {name}s")));
        }
    }
    Ok(())
}

pub(crate) fn read_options(item: &Item, step: usize) -> ReadOptions {
    // Other files would be prepared again for nothing.
    let variant = item.reading.variant.clone().filter(|_| item.path().is_some_and(may_have_variants));
    ReadOptions { allowed_folders: item.reading.allowed_folders.clone(), step, variant }
}

pub(crate) fn reader_of(item: &Item) -> (&'static str, &'static Reader) {
    readers().find(|(_, reader)| (reader.reads)(item)).expect("the last reader takes any item")
}
