//! From an item to a volume's asset, and from that to what a node knows of the volume.

use std::cell::Cell;
use std::sync::Arc;

use cyclorama_assets::read::{self, Sample, VolumeOptions};
use cyclorama_assets::volume::{Appearance, Bricked, Occupancy, PreparedVolume, Preset, Transfer, Visibility, index};
use cyclorama_assets::{Bounds, Channel, Error as AssetError, Field, FieldChoice};
use cyclorama_scene::{Coloring, Item, Reading, Source, VolumeLook, Voxels};
use glam::{DVec3, UVec3};

use super::KIND;
use super::atlas::{self, brick_bounds};
use super::holding::Holding;
use super::look::{Details, Look};
use super::march::MarchStyle;
use crate::asset::Opened;
use crate::color_scale::NO_FIELD;
use crate::content::{Opening, Preparing};
use crate::context::Context;
use crate::pipelines::{MAX_VOLUMES, Variant, Volumes, lock};
use crate::preparing::read_options;
use crate::{Error, Partition, PreparedAsset, ShownField};

/// For estimating, bricks are merged into at most this many boxes along each axis.
const ESTIMATE_SIDE: u32 = 8;

/// A volume whose tables a node has read.
pub(super) struct OpenVolume {
    pub volume: Arc<Volume>,
    /// Its bricks, if they were uploaded before its first frame.
    pub holding_ahead: Cell<Option<Holding>>,
}

/// What the items that show a volume share.
pub(super) struct Volume {
    pub bricked: Bricked,
    pub details: Details,
    /// What shows of it in an item that leaves its look alone.
    pub usual: Arc<VisibleParts>,
}

/// What shows of a volume under some looks.
pub(super) struct VisibleParts {
    pub visibility: Visibility,
    pub occupancy: Occupancy,
    /// Boxes in the grid around the visible bricks, from which work is estimated.
    pub boxes: Vec<Bounds>,
}

impl VisibleParts {
    pub fn under(bricked: &Bricked, visibility: Visibility) -> Result<Arc<Self>, Error> {
        let occupancy = Occupancy::under(bricked, &visibility)?;
        Ok(Arc::new(Self { boxes: estimate_boxes(bricked, &occupancy.bricks), visibility, occupancy }))
    }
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
    // A later time step asks for the first one's field, which may have no name.
    let field = field.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case(NO_FIELD)).map(FieldChoice);
    let volume = match &item.source {
        Some(Source::File(path)) => {
            let parse =
                |raw: String| raw.parse().map_err(|cause| Error::Unsuitable(format!("raw is {raw:?}: {cause}")));
            let given = VolumeOptions { raw: raw.map(parse).transpose()?, spacing, field: field.clone(), series };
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
    let PreparedVolume { bricked, transfer, is_hounsfield, metadata, fields, default_field, warnings } = volume;
    let mut details = details_of(&bricked, transfer, is_hounsfield, &appearance)?;
    details.field.name = field_name(field.as_ref(), &fields, default_field).unwrap_or_default();
    let mut asset = asset_of(&bricked, &details);
    asset.description.metadata = metadata;
    asset.description.fields = fields;
    Ok(PreparedAsset { warnings, ..asset })
}

/// `None` if a volume's file names no fields.
fn field_name(choice: Option<&FieldChoice>, fields: &[Field], default_field: usize) -> Option<String> {
    let channel = match choice {
        Some(choice) => choice.among(fields).ok(),
        None => (!fields.is_empty()).then_some(Channel { field: default_field, component: None }),
    };
    channel.map(|channel| channel.name(fields))
}

/// `transfer` is the function that was fitted to the volume for that appearance.
fn details_of(
    bricked: &Bricked,
    transfer: Transfer,
    is_hounsfield: bool,
    appearance: &Appearance,
) -> Result<Details, Error> {
    let levels = bricked.levels().clone();
    let usual_preset = if appearance.maximum { Preset::Grey } else { Preset::usual(is_hounsfield) };
    let preset = appearance.transfer.as_deref().map_or(Some(usual_preset), Preset::named);
    let follows_window = |file| read::read_transfer(file, levels.window).map(|file| file.follows_window);
    let window = match (appearance.window, preset, &appearance.transfer) {
        (Some(window), ..) => window,
        (None, Some(preset), _) => preset.window(&levels, is_hounsfield),
        (None, None, Some(file)) if follows_window(file).map_err(AssetError::from)? => levels.window,
        (None, None, _) => transfer.window(),
    };
    let least_positive = if window[0] > 0.0 { Some(window[0]) } else { levels.histogram.least_positive };
    let is_made_up = levels.is_uniform && window == levels.window;
    let values = Some(if is_made_up { [window[1]; 2] } else { window });
    Ok(Details {
        transfer,
        preset,
        window,
        is_window_given: appearance.window.is_some(),
        is_hounsfield,
        maximum: appearance.maximum,
        levels,
        field: ShownField { range: window, values, least_positive, ..ShownField::default() },
    })
}

fn asset_of(bricked: &Bricked, details: &Details) -> PreparedAsset {
    let mut asset = PreparedAsset::new(KIND.name, bricked.shape().bounds(), Some(bricked.span().clone()), details);
    asset.description.partition = if details.maximum { Partition::Brightest } else { Partition::InOrder };
    asset.description.field = Some(details.field.clone());
    asset
}

#[cfg(test)]
pub(crate) fn asset_of_volume(bricked: &Bricked, transfer: Transfer, maximum: bool) -> PreparedAsset {
    let appearance = Appearance { transfer: None, window: Some(transfer.window()), maximum };
    asset_of(bricked, &Details { preset: None, ..details_of(bricked, transfer, false, &appearance).unwrap() })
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

    let details = Details::of(&opening.description);
    let look = Look::new(&details, &Coloring::default(), &VolumeLook::default());
    let usual = VisibleParts::under(&bricked, look.visibility(bricked.shape(), context.options.mask))?;
    let mut holding_ahead = None;
    if opening.is_ahead {
        compile_ahead(context, details.maximum);
        if !context.options.is_split_by_data {
            holding_ahead = Some(Holding::whole_ahead(&bricked, &usual.occupancy, context)?);
        }
    }
    let volume = Arc::new(Volume { bricked, details, usual });
    Ok(Box::new(OpenVolume { volume, holding_ahead: Cell::new(holding_ahead) }))
}

/// Compiles all that the scene will need with one volume more.
fn compile_ahead(context: &Context, shows_maximum: bool) {
    let compiler = &context.compiler;
    let Volumes { count, maxima, .. } = lock(&compiler.expected).volumes;
    if usize::from(count) < MAX_VOLUMES {
        compiler.pipelines().expect([MarchStyle::new(context)]);
        // Any volume can be given a slice.
        for has_extras in [false, true] {
            let expected = *crate::pipelines::lock(&compiler.expected);
            let maxima = maxima | u8::from(shows_maximum) << count;
            let volumes = Volumes { count: count + 1, maxima, has_extras, are_cut: expected.is_cut };
            compiler.compile_expected(Variant { is_in_cell: context.options.is_split_by_data, volumes, ..expected });
        }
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
