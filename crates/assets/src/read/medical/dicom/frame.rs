//! Where one frame of a DICOM file lies, in space and in time.

use std::ops::Range;

use glam::{DVec2, DVec3, UVec2};

use super::parse::DataSet;
use super::tags::{self, Attributes, Tag};
use crate::read::medical::values::Rescale;

#[derive(Clone)]
pub(super) struct Frame {
    /// The parts of the file that hold its pixels.
    pub parts: Vec<Range<u64>>,
    /// Its first column and row among those pixels. This is zero except in a mosaic.
    pub corner: UVec2,
    /// The middle of its first pixel, in millimetres.
    pub position: Option<DVec3>,
    /// The directions along a row and down a column.
    pub orientation: Option<[DVec3; 2]>,
    /// From pixel to pixel along a row and down a column.
    pub spacing: Option<DVec2>,
    /// The distance to the next slice, where positions do not tell.
    pub thickness: Option<f64>,
    pub rescale: Rescale,
    /// These order the frames that lie in one place: the temporal position, the acquisition and the echo.
    pub phase: [i64; 3],
    /// In seconds, after a heartbeat or after the first frame.
    pub delay: Option<f64>,
    /// In seconds after midnight.
    pub time_of_day: Option<f64>,
    /// Its file's number in the series, and its own in the file.
    pub number: [i64; 2],
}

impl Frame {
    pub fn of(set: &DataSet, index: usize, parts: Vec<Range<u64>>) -> Self {
        let numbers = |tag: Tag| sources(set, index).find_map(|source| source.numbers(tag));
        let number = |tag: Tag| numbers(tag).map(|numbers| numbers[0]);
        let whole = |tag: Tag| number(tag).map(|number| number as i64);
        let vector = |tag: Tag, first: usize| numbers(tag)?.get(first..first + 3).map(DVec3::from_slice);

        let orientation = || {
            let along = vector(tags::IMAGE_ORIENTATION, 0)?.try_normalize()?;
            let down = vector(tags::IMAGE_ORIENTATION, 3)?.try_normalize()?;
            (along.dot(down).abs() < 0.5).then_some([along, down])
        };
        // The distance between rows comes first.
        let spacing = |tag: Tag| match *numbers(tag)? {
            [down, along, ..] if down > 0.0 && along > 0.0 => Some(DVec2::new(along, down)),
            _ => None,
        };
        let distance = |tag: Tag| number(tag).filter(|distance| *distance != 0.0);
        let thickness = distance(tags::SPACING_BETWEEN_SLICES).or(distance(tags::SLICE_THICKNESS));
        let frame_time = set.own.number(tags::FRAME_TIME).map(|interval| interval * index as f64);

        // The frames of an older file have one position, which is that of the first.
        let has_own_position = set.frames.get(index).is_some_and(|own| own.numbers(tags::IMAGE_POSITION).is_some());
        let offset = match numbers(tags::GRID_FRAME_OFFSET_VECTOR) {
            _ if has_own_position => 0.0,
            Some(offsets) if index < offsets.len() => offsets[index] - offsets[0],
            _ if frame_time.is_some() && distance(tags::SPACING_BETWEEN_SLICES).is_none() => 0.0,
            _ => thickness.unwrap_or(1.0) * index as f64,
        };
        let normal = orientation().map_or(DVec3::Z, |[along, down]| along.cross(down));
        let first_position = vector(tags::IMAGE_POSITION, 0).or(frame_time.map(|_| DVec3::ZERO));

        let trigger_time = number(tags::NOMINAL_CARDIAC_TRIGGER_DELAY_TIME).or(number(tags::TRIGGER_TIME));
        let temporal_position = whole(tags::TEMPORAL_POSITION_INDEX).or(whole(tags::TEMPORAL_POSITION_IDENTIFIER));
        let slope = number(tags::RESCALE_SLOPE).or(number(tags::DOSE_GRID_SCALING));
        Self {
            parts,
            corner: UVec2::ZERO,
            position: first_position.map(|first| first + normal * offset),
            orientation: orientation(),
            spacing: spacing(tags::PIXEL_SPACING).or_else(|| spacing(tags::IMAGER_PIXEL_SPACING)),
            thickness: thickness.map(f64::abs),
            rescale: Rescale {
                slope: slope.filter(|slope| *slope != 0.0).unwrap_or(1.0),
                intercept: number(tags::RESCALE_INTERCEPT).unwrap_or(0.0),
            },
            phase: [temporal_position, whole(tags::ACQUISITION_NUMBER), whole(tags::ECHO_NUMBERS)]
                .map(Option::unwrap_or_default),
            delay: frame_time.or(trigger_time).map(|milliseconds| milliseconds / 1000.0),
            time_of_day: number(tags::ACQUISITION_TIME).map(seconds_of_day),
            number: [whole(tags::IMAGE_INDEX).or(whole(tags::INSTANCE_NUMBER)).unwrap_or(0), index as i64],
        }
    }
}

/// The attributes that describe a frame, the most particular first.
pub(super) fn sources(set: &DataSet, frame: usize) -> impl Iterator<Item = &Attributes> {
    set.frames.get(frame).into_iter().chain([&set.shared, &set.own])
}

/// Of a time that is written as HHMMSS.
fn seconds_of_day(time: f64) -> f64 {
    (time / 10_000.0).floor() * 3600.0 + (time / 100.0).floor() % 100.0 * 60.0 + time % 100.0
}
