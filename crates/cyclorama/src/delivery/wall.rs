//! The pixels of the show's front wall, at which the pages of PDF files are drawn.
//!
//! A graph prepares an item as soon as it is given one: on any thread, and before it has seen a `Startup` or a `Frame`. So
//! this is kept for the whole process, which coordinates one show at a time.

use std::sync::{Mutex, PoisonError};

use cyclorama_site::Site;
use glam::UVec2;

static PIXELS: Mutex<Option<UVec2>> = Mutex::new(None);

/// Notes the site of the show, as it starts and whenever it is reloaded.
pub(crate) fn set_site(site: &Site) {
    *PIXELS.lock().unwrap_or_else(PoisonError::into_inner) = Some(site.wall_px());
}

pub(super) fn pixels() -> UVec2 {
    PIXELS.lock().unwrap_or_else(PoisonError::into_inner).unwrap_or_else(|| Site::small_wall().wall_px())
}
