//! From an item to a volume's asset, and from that to what a node knows of the volume.

use std::cell::Cell;
use std::sync::Arc;

use cyclorama_assets::read::{self, Sample, VolumeOptions};
use cyclorama_assets::volume::{Appearance, Bricked, Occupancy, PreparedVolume, TABLE_ENTRIES, Transfer, index};
use cyclorama_assets::{Bounds, Error as AssetError, FieldChoice};
use cyclorama_scene::{Item, Reading, Source, Voxels};
use glam::{DVec3, UVec3};
use serde::{Deserialize, Serialize};

use super::KIND;
use super::atlas::{self, brick_bounds};
use super::holding::Holding;
use super::march::{MarchStyle, reference_thickness, step};
use crate::asset::Opened;
use crate::content::{Opening, Preparing};
use crate::context::Context;
use crate::pipelines::{MAX_VOLUMES, Variant, Volumes, lock};
use crate::preparing::read_options;
use crate::{Error, Partition, PreparedAsset};

/// For estimating, bricks are merged into at most this many boxes along each axis.
const ESTIMATE_SIDE: u32 = 8;

/// How a volume looks.
#[derive(Serialize, Deserialize)]
struct Details {
    transfer: Transfer,
    /// Whether a pixel shows the greatest value along its ray instead, in grey across the function's window.
    maximum: bool,
}

/// A volume whose tables a node has read.
pub(super) struct OpenVolume {
    pub bricked: Arc<Bricked>,
    pub occupancy: Arc<Occupancy>,
    /// Boxes in the grid around the visible bricks, from which work is estimated.
    pub boxes: Vec<Bounds>,
    /// Its bricks, if they were uploaded before its first frame.
    pub holding_ahead: Cell<Option<Holding>>,
    details: Details,
}

pub(super) fn reads(item: &Item) -> bool {
    match &item.source {
        Some(Source::File(path)) => item.reading.raw.is_some() || read::is_volume(path, &VolumeOptions::default()),
        source => matches!(source, Some(Source::Volume { .. })),
    }
}

pub(super) fn prepare(
    item: &Item,
    Preparing { cache, progress, step, .. }: &Preparing<'_>,
) -> Result<PreparedAsset, Error> {
    let Reading { raw, spacing, transfer, window, maximum, field, series, .. } = item.reading.clone();
    if let Some([low, high]) = window.filter(|[low, high]| !(low < high && low.abs().max(high.abs()) < 1e30)) {
        return Err(Error::Unsuitable(format!("the window is {low} to {high}, and must be two rising numbers")));
    }
    let appearance = Appearance { transfer, window, maximum };
    let PreparedVolume { bricked, transfer, warnings, .. } = match &item.source {
        Some(Source::File(path)) => {
            let parse =
                |raw: String| raw.parse().map_err(|cause| Error::Unsuitable(format!("raw is {raw:?}: {cause}")));
            let given =
                VolumeOptions { raw: raw.map(parse).transpose()?, spacing, field: field.map(FieldChoice), series };
            cache.prepare_volume(path, &read_options(item, *step), &given, &appearance, progress)?
        }
        Some(Source::Volume { size, voxels }) => {
            let (sample, bytes) = match voxels {
                Voxels::U8(values) => (Sample::Unsigned(1), values.as_bytes()),
                Voxels::U16(values) => (Sample::Unsigned(2), values.as_bytes()),
                Voxels::I16(values) => (Sample::Signed(2), values.as_bytes()),
                Voxels::F32(values) => (Sample::Float(4), values.as_bytes()),
                _ => unreachable!("there are no other voxels"),
            };
            let spacing = spacing.map_or(DVec3::ONE, DVec3::from);
            let volume = read::volume_from_array(UVec3::from(*size), sample, bytes.to_vec(), spacing);
            PreparedVolume::from_volume(volume.map_err(AssetError::from)?, &appearance, progress)?
        }
        _ => unreachable!("the kind reads no other source"),
    };
    Ok(PreparedAsset { warnings, ..asset_of_volume(&bricked, transfer, maximum) })
}

pub(crate) fn asset_of_volume(bricked: &Bricked, transfer: Transfer, maximum: bool) -> PreparedAsset {
    let span = Some(bricked.span().clone());
    let mut asset = PreparedAsset::new(KIND.name, bricked.shape().bounds(), span, &Details { transfer, maximum });
    asset.description.partition = if maximum { Partition::Brightest } else { Partition::InOrder };
    asset
}

pub(super) fn open(context: &Context, opening: Opening) -> Result<Box<Opened>, Error> {
    let bricked = Bricked::load(opening.span.expect("a volume has a file"))?;
    let format = atlas::format(bricked.shape().stored);
    let features = context.gpu.device.features();
    let is_filtered =
        format.sample_type(None, Some(features)) == Some(wgpu::TextureSampleType::Float { filterable: true });
    if !is_filtered || !features.contains(format.required_features()) {
        return Err(Error::UnsupportedVoxels(format));
    }

    let details: Details = opening.description.details();
    let table = details.table(&bricked, context.options.mask, 1.0, 1.0);
    let occupancy = Occupancy::of(&bricked, details.transfer.window(), |entry| table[entry][3] > 0.0)?;
    let boxes = estimate_boxes(&bricked, &occupancy.bricks);
    let volume = OpenVolume {
        bricked: bricked.into(),
        occupancy: occupancy.into(),
        boxes,
        holding_ahead: Cell::new(None),
        details,
    };
    if opening.is_ahead {
        compile_ahead(context, volume.shows_maximum());
        if !context.options.is_split_by_data {
            volume.holding_ahead.set(Some(Holding::whole_ahead(&volume.bricked, &volume.occupancy, context)?));
        }
    }
    Ok(Box::new(volume))
}

/// Compiles all that the scene will need with one volume more.
fn compile_ahead(context: &Context, shows_maximum: bool) {
    let compiler = &context.compiler;
    let Volumes { count, maxima } = lock(&compiler.expected).volumes;
    if usize::from(count) < MAX_VOLUMES {
        compiler.pipelines().expect([MarchStyle { is_multisampled: context.options.samples > 1 }]);
        let volumes = Volumes { count: count + 1, maxima: maxima | u8::from(shows_maximum) << count };
        compiler.compile_expected(Variant { is_in_cell: context.options.is_split_by_data, volumes });
    }
}

impl Details {
    fn table(&self, bricked: &Bricked, mask: bool, opacity: f32, quality: f32) -> Vec<[f32; 4]> {
        if self.maximum {
            // For a mask, the tiny exponent makes every entry but the first white.
            let exponent = if mask { 1e-9 } else { 2.2 };
            let grey = |entry: usize| opacity * (entry as f32 / (TABLE_ENTRIES - 1) as f32).powf(exponent);
            return (0..TABLE_ENTRIES).map(|entry| [grey(entry); 4]).collect();
        }
        let mut transfer = self.transfer.clone();
        for (_, [own]) in &mut transfer.opacities {
            *own *= opacity;
        }
        transfer.table((step(bricked.shape(), quality) / reference_thickness(bricked.shape())) as f32)
    }
}

impl OpenVolume {
    /// Linear light and the opacity of one sample, across the window.
    pub fn table(&self, mask: bool, opacity: f32, quality: f32) -> Vec<[f32; 4]> {
        self.details.table(&self.bricked, mask, opacity, quality)
    }

    /// The values that its table spans.
    pub fn window(&self) -> [f64; 2] {
        self.details.transfer.window()
    }

    pub fn shows_maximum(&self) -> bool {
        self.details.maximum
    }
}

/// Merges bricks into a few boxes in the grid.
fn estimate_boxes(bricked: &Bricked, bricks: &[UVec3]) -> Vec<Bounds> {
    let shape = bricked.shape();
    let mut boxes: Vec<Option<Bounds>> = vec![None; ESTIMATE_SIDE.pow(3) as usize];
    for &brick in bricks {
        let merged = &mut boxes[index(UVec3::splat(ESTIMATE_SIDE), brick * ESTIMATE_SIDE / shape.bricks())];
        let own = brick_bounds(shape, brick);
        *merged = Some(merged.map_or(own, |merged| merged.union(own)));
    }
    boxes.into_iter().flatten().collect()
}
