//! Which bricks a node holds of each volume. Items share them if the same parts of one volume show in both.

use std::sync::Arc;

use cyclorama_assets::Bounds;
use cyclorama_assets::volume::Visibility;
use glam::{DAffine3, DVec3, UVec3};

use super::asset::{VisibleParts, Volume};
use super::atlas::brick_bounds;
use super::holding::Holding;
use crate::context::Context;
use crate::{AssetId, Error};

/// A brick counts as this many cells larger when it is tested against a box of space, which covers rounding.
pub(super) const BRICK_MARGIN: f64 = 0.05;

/// The bricks of one volume, for the looks under which the same of them show.
pub(super) struct Resident {
    pub asset: AssetId,
    pub volume: Arc<Volume>,
    pub visible: Arc<VisibleParts>,
    /// Until [`Self::load`] has been called, this is missing or has the bricks of another look.
    pub holding: Option<Holding>,
    /// Which of the visible bricks it holds, if any yet.
    held: Option<Extent>,
}

#[derive(PartialEq)]
pub(super) enum Extent {
    Whole,
    /// The bricks that meet a box of the scene, wherever the volume's items are.
    Part {
        cell: Bounds,
        places: Vec<Place>,
    },
}

/// Where an item shows a volume.
#[derive(PartialEq)]
pub(super) struct Place {
    pub scene_from_volume: DAffine3,
    /// How many cells beyond a box of space its rays read, along each axis of the grid.
    pub margin: DVec3,
}

impl Resident {
    /// `holding` has all the bricks that show unless an item changes the look.
    pub fn ahead(asset: AssetId, volume: &Arc<Volume>, holding: Holding) -> Self {
        let visible = volume.usual.clone();
        Self { asset, volume: volume.clone(), visible, holding: Some(holding), held: Some(Extent::Whole) }
    }

    /// Takes over the bricks of `old`, which are of the same volume.
    pub fn new(
        asset: AssetId,
        volume: &Arc<Volume>,
        visibility: &Visibility,
        old: Option<Self>,
    ) -> Result<Self, Error> {
        let visible = match *visibility == volume.usual.visibility {
            true => volume.usual.clone(),
            false => VisibleParts::under(&volume.bricked, visibility.clone())?,
        };
        Ok(Self { asset, volume: volume.clone(), visible, holding: old.and_then(|old| old.holding), held: None })
    }

    pub fn serves(&self, asset: AssetId, visibility: &Visibility) -> bool {
        self.asset == asset && self.visible.visibility == *visibility
    }

    pub fn is_loaded(&self) -> bool {
        self.held.is_some()
    }

    /// Loads those bricks, unless they are there. Returns whether the atlas may have changed.
    pub fn load(&mut self, extent: Extent, context: &Context) -> Result<bool, Error> {
        if self.held.as_ref() == Some(&extent) {
            return Ok(false);
        }
        self.held = None;
        let old = self.holding.take();
        let Volume { bricked, usual, .. } = &*self.volume;
        let occupancy = &self.visible.occupancy;
        let bricks = Vec::from_iter(occupancy.bricks.iter().copied().filter(|&brick| self.includes(&extent, brick)));
        self.holding = Some(match bricks.len() == occupancy.bricks.len() {
            true => Holding::whole(old, usual.occupancy.bricks.len(), bricked, occupancy, context)?,
            false => Holding::part(old, &bricks, bricked, occupancy, context)?,
        });
        self.held = Some(extent);
        Ok(true)
    }

    fn includes(&self, extent: &Extent, brick: UVec3) -> bool {
        let Extent::Part { cell, places } = extent else { return true };
        let shape = self.volume.bricked.shape();
        let Bounds { min, max } = brick_bounds(shape, brick);
        places.iter().any(|Place { scene_from_volume, margin }| {
            let in_volume = Bounds { min: min - *margin, max: max + *margin }.transformed(&shape.scene_from_grid);
            in_volume.transformed(scene_from_volume).intersection(*cell).size().min_element() >= 0.0
        })
    }
}
