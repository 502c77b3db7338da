//! The effects that a picture is drawn with.

use serde::{Deserialize, Serialize};

/// What is added to the plainest picture, which has simple lights on black.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Effects {
    /// Image-based light from the sky, a sun and a tone map, in place of the simple lights.
    pub lighting: bool,
    /// The sun's shadows. They need [`Self::lighting`].
    pub shadows: bool,
    /// Ambient occlusion, which darkens corners and hollows. It needs [`Self::lighting`].
    pub occlusion: bool,
    /// Eye-dome lighting, which outlines the shapes in a point cloud.
    pub eye_dome: bool,
}

impl Effects {
    /// Those of `--look plain`.
    pub const NONE: Self = Self { lighting: false, shadows: false, occlusion: false, eye_dome: false };
    /// Those of `--look full`.
    pub const ALL: Self = Self { lighting: true, shadows: true, occlusion: true, eye_dome: true };
}

/// How far from a pixel eye-dome lighting may read its neighbours.
pub const EYE_DOME_REACH_PX: u32 = 16;

/// The guard band that those effects need on each side of a task.
pub fn guard_px(effects: Effects) -> u32 {
    if effects.eye_dome { EYE_DOME_REACH_PX } else { 0 }
}
