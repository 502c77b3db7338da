//! The cameras of a model's file.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::listing::not_among;

/// A place from which a model's author looks at it, in the model's coordinates. It has no lens, since a room's screens fix
/// the projection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    /// What the file calls it. This may be empty.
    pub name: String,
    /// Where it stands.
    pub position: DVec3,
    /// The way that it looks, of unit length.
    pub direction: DVec3,
    /// The way to the top of its picture, of unit length and at right angles to `direction`.
    pub up: DVec3,
}

impl Camera {
    /// The camera that has this number from 1, or else this name. The error lists those that there are.
    pub fn find<'a>(cameras: &'a [Self], wanted: &str) -> Result<&'a Self, String> {
        let wanted = wanted.trim();
        let by_number = || cameras.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let by_name = || cameras.iter().find(|camera| camera.name == wanted);
        let names = cameras.iter().map(|camera| camera.name.as_str());
        by_number().or_else(by_name).ok_or_else(|| not_among("camera", wanted, names))
    }
}
