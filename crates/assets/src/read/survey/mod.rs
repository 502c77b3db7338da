//! Surveys: LAS, LAZ, COPC and E57. They may be far larger than memory, so their points are read in batches.

mod attributes;
mod classes;
mod crs;
mod e57;
mod las;
pub(crate) mod meshes;
mod point;
mod section;
mod tally;

use std::path::Path;

use cyclorama_files::InputFile;
use glam::{DQuat, DVec3};

pub(crate) use self::attributes::Attributes;
use self::crs::{Conversion, Crs};
use self::e57::E57;
use self::las::Las;
pub(crate) use self::point::Point;
use self::tally::Tally;
use super::error::{Cause, Result, invalid};
use super::limits;
use super::limits::Limit;
use crate::model::{Joint, Material, Model};
use crate::{Axis, Bounds, FieldRanges, Metadata};

const POINTS: Limit = Limit { what: "points", most: 4_000_000_000 };
/// About how many points are in memory at once while a file is read.
const BATCH_POINTS: u64 = 1 << 20;

/// A survey whose headers have been read and checked.
pub(crate) struct Survey {
    file: InputFile,
    reader: Reader,
}

enum Reader {
    Las(Las),
    E57(E57),
}

/// What is known of a survey once all its points have been read.
pub(crate) struct Outline {
    /// The survey as a model that has no meshes yet.
    pub model: Model,
    pub attributes: Attributes,
    pub field_ranges: FieldRanges,
    /// How many points are drawn.
    pub points: u64,
    /// The box around the points that are drawn.
    pub bounds: Bounds,
    /// Some of those points, taken at random.
    pub sample: Vec<DVec3>,
    /// How many points the file has, with those that it withholds.
    pub listed_points: u64,
    /// The box around those, in the file's own coordinates.
    pub listed_bounds: Bounds,
}

pub(super) fn open_las(path: &Path) -> Result<Survey> {
    let file = InputFile::open(path, limits::FILE_BYTES)?;
    Ok(Survey { reader: Reader::Las(Las::open(&file)?), file })
}

pub(super) fn open_e57(path: &Path) -> Result<Survey> {
    let file = InputFile::open(path, limits::FILE_BYTES)?;
    Ok(Survey { reader: Reader::E57(E57::open(&file)?), file })
}

impl Survey {
    /// Gives all points that are drawn to `take`, a batch at a time and in the file's order. Each batch comes with the
    /// share of the file that has been read by then.
    pub fn stream<E: From<Cause>>(self, mut take: impl FnMut(&[Point], f32) -> Result<(), E>) -> Result<Outline, E> {
        let (announced, crs) = match &self.reader {
            Reader::Las(las) => (las.points(), las.crs),
            Reader::E57(e57) => (e57.points(), Crs::default()),
        };
        let mut tally = Tally::new(announced);
        let mut conversion = None;
        let take_batch = |points: &mut Vec<Point>, read: u64| {
            tally.list(points);
            if !points.is_empty() {
                conversion.get_or_insert_with(|| Conversion::choose(crs, points)).apply(points);
            }
            tally.add(points);
            take(points, (read as f64 / announced as f64) as f32)
        };
        match &self.reader {
            Reader::Las(las) => las.read(&self.file, take_batch)?,
            Reader::E57(e57) => e57.read(&self.file, take_batch)?,
        }
        self.file.check_unchanged().map_err(Cause::from)?;
        Ok(self.outline(tally, conversion)?)
    }

    /// Reads all points, and keeps none.
    pub(super) fn measure(self) -> Result<Outline> {
        self.stream(|_, _| Ok(()))
    }

    /// Reads all points into memory.
    pub(super) fn into_model(self) -> Result<Model> {
        let mut points = Vec::new();
        let Outline { model, attributes, .. } = self.stream(|batch, _| limits::append(&mut points, batch))?;
        limits::probe_memory(size_of_val(points.as_slice()) as u64)?;
        let Model { meshes, instances, .. } = Model::from_meshes(meshes::of(points, &attributes), Vec::new());
        Ok(Model { meshes, instances, ..model })
    }

    fn outline(self, tally: Tally, conversion: Option<Conversion>) -> Result<Outline> {
        let (Some(conversion), Some(bounds), Some(listed_bounds)) =
            (conversion, tally.drawn.bounds, tally.listed_bounds)
        else {
            return Err(match (tally.withheld, tally.unusable) {
                (0, 0) => invalid!("it holds no points"),
                (0, _) => invalid!("none of its points has usable coordinates"),
                _ => invalid!("all its points are marked as withheld"),
            });
        };
        let attributes = Attributes::of(&tally.drawn, conversion.height_scale);
        let joint_names = match self.reader {
            Reader::Las(_) => Vec::new(),
            Reader::E57(e57) => e57.scan_names(),
        };
        // Scans overlap, and are thinned out together. So they are listed as parts, but carry no meshes of their own.
        let joint = Joint { parent: None, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };
        let model = Model {
            materials: vec![Material::default()],
            joints: vec![joint; joint_names.len()],
            joint_names,
            fields: attributes.fields_with_usual_ranges(&tally),
            default_field: attributes.default_field(),
            metadata: Metadata { units: Some(conversion.units), up: Some(Axis::Z), ..Metadata::default() },
            warnings: conversion.warning.into_iter().chain(tally.warnings()).collect(),
            ..Model::default()
        };
        Ok(Outline {
            model,
            field_ranges: attributes.field_ranges(&tally.drawn),
            attributes,
            points: tally.points,
            bounds,
            sample: tally.sample.iter().map(|point| point.position).collect(),
            listed_points: tally.points + tally.withheld,
            listed_bounds,
        })
    }
}
