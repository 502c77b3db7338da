//! Several prepared models shown together.

use std::sync::{Arc, OnceLock};

use glam::DAffine3;
use serde::{Deserialize, Serialize};

use crate::ranges::Shares;
use crate::{Bounds, Prepared};

/// Hard to tell from the original: errors are pessimistic and count shading too, so outlines move by about a pixel.
pub const DEFAULT_ERROR_PX: f32 = 3.0;

/// Models in one coordinate system, each where its file puts it.
#[derive(Debug, Clone)]
pub struct Scene {
    models: Vec<Prepared>,
    /// Made when the data is first split.
    pub(crate) shares: Arc<OnceLock<Shares>>,
}

impl Scene {
    /// Shows `models` together.
    pub fn new(models: Vec<Prepared>) -> Self {
        Self { models, shares: Arc::default() }
    }

    /// Its models, in the order given.
    pub fn models(&self) -> &[Prepared] {
        &self.models
    }

    /// The box around the rest pose of all models.
    pub fn bounds(&self) -> Bounds {
        self.models.iter().filter_map(|model| model.directory().bounds).reduce(Bounds::union).unwrap_or_default()
    }

    /// The same without stray and unused vertices: what a start view should frame.
    pub fn bulk(&self) -> Bounds {
        let bulks = self.models.iter().map(Prepared::directory).filter_map(|model| model.bulk.or(model.bounds));
        bulks.reduce(Bounds::union).unwrap_or_default()
    }
}

/// Where a scene stands, and when.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// In double precision, so that a scene far from its origin can be brought into the room.
    pub room_from_scene: DAffine3,
    /// The animation clock.
    pub seconds: f64,
}

/// How much detail may be left out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// The error that simplifying may show, in the site's finest pixels. `None` draws the original.
    pub error_px: Option<f32>,
}

impl Tolerance {
    /// Every triangle and every point.
    pub const EXACT: Self = Self { error_px: None };
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { error_px: Some(DEFAULT_ERROR_PX) }
    }
}
