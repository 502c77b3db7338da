//! Volumes, which are drawn by casting rays. docs/volumes.md describes what is drawn.

mod asset;
mod atlas;
mod holding;
mod look;
mod march;
mod picking;
mod renderer;
mod residency;
mod summary;
mod surfaces;
mod texture;

#[cfg(test)]
pub(crate) use self::asset::asset_of_volume;
use self::asset::{open, prepare, reads};
pub(crate) use self::picking::PickableVolume;
use self::renderer::VolumeRenderer;
pub use self::summary::VolumeSummary;
use crate::content::{Kind, Reader, Takes};
use crate::pipelines::MAX_VOLUMES;

pub(crate) const KIND: Kind = Kind {
    name: "volume",
    takes: Takes::Items(Reader { reads, prepare, open, max_items: MAX_VOLUMES }),
    new: |context, _| Box::new(VolumeRenderer::new(context)),
};
