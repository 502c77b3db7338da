//! Shots: how a scene is placed in the room, where the view of it starts, and how that view moves by itself.

use cyclorama_scene::Axis;
use glam::DVec3;

use crate::options::NavigationMode;
use crate::viewpoints::{Viewpoint, Viewpoints};

/// Where in the room a scene starts, which also decides how the user moves it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placing {
    /// Whole, in the middle of the wall that is most nearly ahead.
    #[default]
    Stage,
    /// With its X and Y as large as fits that wall. It is panned and zoomed.
    Wall,
    /// Around the viewer and far away. It is turned.
    Around,
    /// As `Around`, but with its Y towards the middle of the site's dome, if there is one.
    Dome,
}

/// How a scene is shown, from the start of the show or from a [cut](crate::Frame::cut_to) until the next.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Shot {
    /// The least and the greatest corner of the scene.
    pub bounds: [DVec3; 2],
    /// The box where the bulk of the scene lies, if a few strays make the bounds much larger.
    pub bulk: Option<[DVec3; 2]>,
    /// Where in the room the scene starts.
    pub placing: Placing,
    /// The axis of the scene's files that has been turned to point up. Viewpoints record it, so that they show the same
    /// when another axis is chosen.
    pub up: Axis,
    /// The metres in one unit of the scene, in place of `--units`.
    pub units: Option<f64>,
    /// Whether the scene's unit is known to be the metre, as it is if its items have units. Without [`Self::units`], it
    /// then has its true size for a viewer who walks.
    pub is_in_metres: bool,
    /// How the user moves through the scene, in place of `--navigate`.
    pub navigate: Option<NavigationMode>,
    /// The viewpoints that the user saves and visits, in place of those of `--viewpoints`.
    pub viewpoints: Option<Viewpoints>,
    /// The first view, if that is not the one that the placing gives.
    pub view: Option<Viewpoint>,
    /// The radians by which the placing's view looks down on the scene. A camera path ignores them, and so does a scene
    /// at its true size that is not on a dome.
    pub tilt: f64,
    /// How the view moves until the user steers.
    pub motion: Motion,
}

impl Shot {
    /// A still shot of the scene within these bounds.
    pub fn new(bounds: [DVec3; 2], placing: Placing) -> Self {
        Self {
            bounds,
            bulk: None,
            placing,
            up: Axis::Y,
            units: None,
            is_in_metres: false,
            navigate: None,
            viewpoints: None,
            view: None,
            tilt: 0.0,
            motion: Motion::Still,
        }
    }
}

/// How a view moves by itself.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Motion {
    /// It does not.
    #[default]
    Still,
    /// The scene turns about its upright axis.
    Turntable {
        /// The time for a whole turn. The scene's front moves to the right, or to the left if this is negative.
        seconds_per_turn: f64,
    },
    /// The view flies smoothly from where it starts through viewpoints, and stays at the last.
    Flight(Vec<Leg>),
}

/// The part of a flight that leads to one viewpoint.
#[derive(Debug, Clone, PartialEq)]
pub struct Leg {
    /// Where it ends.
    pub to: Viewpoint,
    /// How long it takes to get there.
    pub seconds: f64,
    /// How long the view rests there. At 0 it passes through without stopping.
    pub hold_seconds: f64,
}
