//! Prepared models in their places.

use glam::{DAffine3, Vec4};

use crate::{AnimationChoice, InstanceLooks, Prepared};

/// Hard to tell from the original: errors are pessimistic and count shading too, so outlines move by about a pixel.
pub const DEFAULT_ERROR_PX: f32 = 3.0;

/// A model as it is to be drawn.
#[derive(Debug, Clone, Copy)]
pub struct PlacedModel<'a> {
    /// The model.
    pub model: &'a Prepared,
    /// In double precision, so that a model far from its origin can be brought into the room.
    pub room_from_model: DAffine3,
    /// How much of its detail may be left out.
    pub tolerance: Tolerance,
    /// Whether all of it is blended, so that the insides of its closed shells show.
    pub is_see_through: bool,
    /// Whether any of it may show. One that is out of sight still takes up its part of the data.
    pub is_in_sight: bool,
    /// Which of its animations play.
    pub animation: &'a AnimationChoice,
    /// The looks of its instances, unless all are drawn as usual.
    pub looks: Option<&'a InstanceLooks>,
    /// The planes that cut it, in the room. Their normals have unit length, and point to what stays.
    pub section: &'a [Vec4],
}

impl<'a> PlacedModel<'a> {
    /// An opaque model in that place.
    pub fn new(model: &'a Prepared, room_from_model: DAffine3, tolerance: Tolerance) -> Self {
        Self {
            model,
            room_from_model,
            tolerance,
            is_see_through: false,
            is_in_sight: true,
            animation: &AnimationChoice::First,
            looks: None,
            section: &[],
        }
    }
}

/// How much detail may be left out.
#[derive(Debug, Clone, Copy, PartialEq)]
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
