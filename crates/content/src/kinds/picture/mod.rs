//! Pictures: flat ones, panoramas and dome masters. docs/pictures.md describes them.
//!
//! Each is a pyramid of tiles. Its shader works out from a pixel's ray alone which texels of which levels that pixel needs,
//! and the processor makes sure beforehand that the GPU has at least those. So neither the task nor what else is loaded
//! can change a pixel.

mod atlas;
mod needs;
mod renderer;
mod style;

use std::sync::{Arc, Mutex};

use cyclorama_assets::read::{self, PageChoice, Picture};
use cyclorama_assets::{PictureKind, Pyramid, StereoLayout};
use cyclorama_gpu::GpuInternals;
use cyclorama_scene::{Item, Source};
use glam::{DVec2, UVec2};
use serde::{Deserialize, Serialize};

use self::atlas::Atlas;
use self::renderer::Pictures;
use self::style::PictureStyle;
use super::projection::{Mapping, Stored, Way, anchor_of};
use crate::asset::Opened;
use crate::content::{Kind, Opening, Preparing, Reader, Takes};
use crate::context::Context;
use crate::preparing::read_options;
use crate::{Error, PreparedAsset};

pub(super) const KIND: Kind = Kind {
    name: "picture",
    takes: Takes::Items(Reader { reads, prepare, open, max_items: usize::MAX }),
    new: |context, _| Box::new(Pictures::new(context)),
};

/// The most of a picture that a node loads before it knows where the picture will stand.
const MAX_BYTES_AHEAD: u64 = 192 << 20;

/// How a pyramid is shown.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Details {
    kind: PictureKind,
    stereo: Option<StereoLayout>,
    /// The finest level that the picture's first frame is likely to need.
    first_level: u32,
}

/// A picture whose tables a node has read.
struct OpenPicture {
    /// For the left eye and for the right.
    mappings: [Mapping; 2],
    atlas: Arc<Mutex<Atlas>>,
}

fn reads(item: &Item) -> bool {
    match &item.source {
        Some(Source::File(path)) => item.reading.picture.is_some() || read::is_picture(path),
        source => matches!(source, Some(Source::Picture { .. })),
    }
}

fn prepare(item: &Item, preparing: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let Preparing { cache, progress, wall_px, .. } = *preparing;
    let kind = item.reading.picture.unwrap_or_default();
    let stereo = item.reading.stereo;
    let pyramid = match &item.source {
        Some(Source::File(path)) => {
            let eyes = stereo.map_or(UVec2::ONE, |layout| UVec2::ONE + UVec2::AXES[layout.axis()]);
            let page = PageChoice { number: item.reading.page.unwrap_or(1), fits_px: Some(wall_px * eyes) };
            cache.prepare_picture(path, &read_options(item, 0), page, progress)?
        }
        Some(Source::Picture { width, height, pixels }) => {
            let picture = Picture::from_array(*width, *height, pixels.as_bytes().to_vec());
            Pyramid::from_picture(picture.map_err(cyclorama_assets::Error::from)?, progress)?
        }
        _ => unreachable!("the kind reads no other source"),
    };

    let [mapping, _] = mappings(&pyramid, kind, stereo);
    let first_level = match kind {
        PictureKind::Flat => (mapping.upright_size / wall_px).max_element().max(1).ilog2(),
        _ => 0,
    };
    let details = Details { kind, stereo, first_level };
    let mut asset = PreparedAsset::new(KIND.name, mapping.bounds(), Some(pyramid.span().clone()), &details);
    asset.description.pages = pyramid.pages();
    asset.description.anchor = anchor_of(kind);
    asset.description.picture = Some(kind);
    asset.warnings = pyramid.warnings().to_vec();
    Ok(asset)
}

fn mappings(pyramid: &Pyramid, kind: PictureKind, stereo: Option<StereoLayout>) -> [Mapping; 2] {
    let stored = Stored {
        size: pyramid.grid().size,
        pixel_size: DVec2::ONE,
        orientation: pyramid.orientation(),
        crop: pyramid.crop(),
    };
    Mapping::of_eyes(stored, kind, stereo)
}

fn open(context: &Context, opening: Opening) -> Result<Box<Opened>, Error> {
    let Details { kind, stereo, first_level } = opening.description.details();
    let pyramid = Pyramid::load(opening.span.expect("a picture has a file"))?;
    let mappings = mappings(&pyramid, kind, stereo);
    let mut atlas = Atlas::new(context, pyramid)?;

    // A picture is often faded in or out.
    let styles = [1.0, 0.0].map(|opacity| PictureStyle(Way::of(context, kind, opacity < 1.0)));
    let pipelines = context.compiler.pipelines();
    pipelines.expect(styles);
    if opening.is_ahead {
        pipelines.compile(&context.compiler, styles);
        if !context.options.mask && !context.options.is_split_by_data {
            atlas.load_levels(first_level, context.budget.spare_bytes().min(MAX_BYTES_AHEAD))?;
        }
        context.gpu.wait(context.gpu.queue.submit([]))?;
    }
    Ok(Box::new(OpenPicture { mappings, atlas: Arc::new(Mutex::new(atlas)) }))
}
