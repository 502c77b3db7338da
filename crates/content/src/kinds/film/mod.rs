//! Films and live pictures: flat ones, panoramas and dome masters. docs/films.md describes them.
//!
//! The scene's playhead names the frame that is drawn. The host lends that as it was decoded, a node uploads the parts that
//! its tasks see, and the shader converts their colours.

mod renderer;
mod textures;

use std::sync::{Arc, Mutex};

use cyclorama_assets::read::Crop;
use cyclorama_assets::{Orientation, PictureKind, StereoLayout};
use cyclorama_media::{Film, FilmOptions, FrameFormat, Frames, Key, LiveAddress, LiveSource, is_film};
use cyclorama_scene::{Item, Source};
use glam::{DQuat, DVec2, Vec2};
use serde::{Deserialize, Serialize};

use self::renderer::{FilmStyle, Films};
use self::textures::Textures;
use super::projection::{Mapping, Stored, Way, anchor_of};
use crate::asset::Opened;
use crate::content::{Kind, Opening, Preparing, Reader, Takes};
use crate::context::Context;
use crate::{Error, FrameSource, Partition, PreparedAsset};

pub(super) const KIND: Kind = Kind {
    name: "film",
    // Each has a decoder, and some tens of descriptors.
    takes: Takes::Items(Reader { reads, prepare, open, max_items: 16 }),
    new: |context, _| Box::new(Films::new(context)),
};

/// How a film's frames are found and shown.
#[derive(Clone, Serialize, Deserialize)]
struct Details {
    key: Key,
    /// What messages call it.
    name: String,
    /// That of its first frame, which gives it its shape.
    format: FrameFormat,
    kind: PictureKind,
    stereo: Option<StereoLayout>,
    swaps_eyes: bool,
    orientation: Orientation,
    crop: Option<Crop>,
    pose: DQuat,
    chroma_place: Vec2,
}

/// A film or a live source on a node.
pub(crate) struct OpenFilm {
    pub key: Key,
    pub frames: Frames,
    /// `None` for a live source.
    pub film: Option<Arc<Film>>,
    details: Details,
    /// They are made when a task first needs them, and again if the frames' format changes.
    textures: Arc<Mutex<Option<Textures>>>,
}

impl Details {
    /// For the left eye and for the right. A frame of another shape than the first is fitted into that.
    fn mappings(&self, format: &FrameFormat) -> [Mapping; 2] {
        let flat_size = |format: &FrameFormat| format.size.as_dvec2() * DVec2::new(format.pixel_aspect, 1.0);
        let fit = (flat_size(&self.format) / flat_size(format)).min_element();
        let pixel_size = DVec2::new(format.pixel_aspect, 1.0) * fit;
        let stored = Stored { size: format.size, pixel_size, orientation: self.orientation, crop: self.crop };
        let [first, second] = Mapping::of_eyes(stored, self.kind, self.stereo);
        if self.swaps_eyes { [second, first] } else { [first, second] }
    }
}

fn reads(item: &Item) -> bool {
    match &item.source {
        Some(Source::File(path)) => is_film(path),
        source => matches!(source, Some(Source::Live(_))),
    }
}

fn prepare(item: &Item, preparing: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    match &item.source {
        Some(Source::File(path)) => {
            let options = FilmOptions { fps: item.reading.fps, sound: item.reading.sound.as_deref() };
            let film = Film::prepare(path, options, preparing.cache, preparing.progress)?;
            let details = details_of_film(&film, path.display().to_string(), item);
            let mut asset = describe(&details, Some(film.span.clone()));
            asset.warnings = film.facts.warnings.clone();
            asset.frames = Some(FrameSource::Film(film.into(), details.key));
            Ok(asset)
        }
        Some(Source::Live(address)) => {
            let address: LiveAddress = address.parse().map_err(|cause| Error::Unsuitable(format!("{cause}")))?;
            let name = address.to_string();
            let source = LiveSource::open(address)
                .map_err(|cause| Error::Unsuitable(format!("cannot receive {name}: {cause}")))?;
            let details = Details {
                key: source.key,
                name,
                format: source.format(),
                kind: item.reading.picture.unwrap_or_default(),
                stereo: item.reading.stereo,
                swaps_eyes: false,
                orientation: Orientation::default(),
                crop: None,
                pose: DQuat::IDENTITY,
                chroma_place: Vec2::new(0.0, 0.5),
            };
            Ok(PreparedAsset { frames: Some(FrameSource::Live(source)), ..describe(&details, None) })
        }
        _ => unreachable!("the kind reads no other source"),
    }
}

/// What the item says comes before the film's own tags.
fn details_of_film(film: &Film, name: String, item: &Item) -> Details {
    let video = &film.facts.video;
    let kind = item.reading.picture.or(video.panorama.map(|_| PictureKind::Panorama)).unwrap_or_default();
    Details {
        key: Key::random(),
        name,
        format: video.format,
        kind,
        stereo: item.reading.stereo.or(video.stereo),
        swaps_eyes: video.swaps_eyes && item.reading.stereo.is_none(),
        orientation: video.orientation,
        crop: video.panorama,
        pose: if kind == PictureKind::Panorama { video.pose } else { DQuat::IDENTITY },
        chroma_place: video.chroma_place,
    }
}

fn describe(details: &Details, span: Option<cyclorama_assets::Span>) -> PreparedAsset {
    let mut asset = PreparedAsset::new(KIND.name, details.mappings(&details.format)[0].bounds(), span, details);
    asset.description.anchor = anchor_of(details.kind);
    asset.description.picture = Some(details.kind);
    if details.format.layout.has_alpha {
        asset.description.partition = Partition::InOrder;
    }
    asset
}

/// This waits for no frame. The coordinator does, by what the node reports.
fn open(context: &Context, opening: Opening) -> Result<Box<Opened>, Error> {
    let details: Details = opening.description.details();
    let name = details.key.name_on(opening.route.host.as_deref());
    let film = opening.span.map(|span| Film::open(span, opening.route.copies)).transpose()?.map(Arc::new);
    let frames = match &film {
        Some(film) => Frames::of_film(name, film.clone()),
        None => Frames::of_live_source(name, opening.route.dial),
    };

    let way = Way::of(context, details.kind, details.format.layout.has_alpha);
    let styles = [FilmStyle::new(way, &details.format)];
    let pipelines = context.compiler.pipelines();
    pipelines.expect(styles);
    if opening.is_ahead {
        pipelines.compile(&context.compiler, styles);
    }
    Ok(Box::new(OpenFilm { key: details.key, frames, film, details, textures: Arc::default() }))
}
