//! The viewer's arguments, and the items that they ask for.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use cyclorama::graph::{self, Axis, Item, Playback};
use cyclorama::tools::Markup;
use cyclorama::{Error, Shot};
use cyclorama_assets::DEFAULT_ERROR_PX;

use super::authored::Authored;
use crate::cues::{Cue, CueItem, CueList};
use crate::fields::FieldColors;
use crate::scenery::SceneryOptions;
use crate::sections::SectionOptions;
use crate::sources::{Sources, formats_help};

#[derive(Args)]
#[command(after_long_help = formats_help())]
pub struct Options {
    /// Models, volumes, pictures, PDF files, films and live addresses (srt://, rtsp://, /dev/video0, x11::0), shown together; or
    /// one show file; or a folder, as a slide show [default: a demo scene]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Begin at the cue with this name or number
    #[arg(long, value_name = "CUE")]
    pub(super) cue: Option<String>,
    /// How long each slide of a folder is shown
    #[arg(long, value_name = "N", default_value_t = 10.0, value_parser = parse_seconds)]
    seconds: f64,
    /// The film's subtitles, as SRT or WebVTT
    #[arg(long, value_name = "FILE")]
    subtitles: Option<PathBuf>,
    /// How loud films are, where 1 is as recorded and 0 is silent
    #[arg(long, value_name = "N", default_value_t = 1.0, value_parser = parse_volume)]
    pub(super) sound_volume: f64,
    /// Begin with no cues, whatever the files, and wait for the console's
    #[arg(long, hide = true, requires = "remote")]
    pub(super) empty: bool,
    /// The axis that points up in the models and volumes [default: the one that their files name, or y]
    #[arg(long, value_enum, ignore_case = true, allow_hyphen_values = true)]
    up: Option<Up>,
    /// How surfaces are coloured
    #[arg(long, value_enum, default_value_t = Shading::Auto)]
    shading: Shading,
    /// The error that the level of detail may show
    #[arg(long, value_name = "PIXELS", default_value_t = DEFAULT_ERROR_PX, value_parser = parse_error_px)]
    error: f32,
    /// The geometry, textures or voxels that each node may keep on its GPU [default: what the GPU has room for]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(4..))]
    memory_budget: Option<u32>,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    colors: FieldColors,
    #[command(flatten)]
    pub(super) authored: Authored,
    #[command(flatten)]
    pub(super) scenery: SceneryOptions,
    #[command(flatten)]
    sections: SectionOptions,
    /// What the library's `--units` says.
    #[arg(skip)]
    pub(super) scene_units: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Up {
    X,
    Y,
    Z,
    #[value(name = "-x")]
    NegativeX,
    #[value(name = "-y")]
    NegativeY,
    #[value(name = "-z")]
    NegativeZ,
}

impl From<Up> for Axis {
    fn from(up: Up) -> Self {
        match up {
            Up::X => Self::X,
            Up::Y => Self::Y,
            Up::Z => Self::Z,
            Up::NegativeX => Self::NegativeX,
            Up::NegativeY => Self::NegativeY,
            Up::NegativeZ => Self::NegativeZ,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shading {
    /// By their materials, but a scan whose colours are photographed shows those as they are
    Auto,
    /// By their materials, with light on scans too
    Lit,
    /// In their very colours, without light
    Unlit,
    /// White where there is geometry; implies --exact and one sample
    Mask,
}

fn parse_error_px(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|pixels| (0.01..=1000.0).contains(pixels)).ok_or("expected a number from 0.01 to 1000")
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds)).ok_or("expected a number of seconds above 0")
}

fn parse_volume(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|volume| Playback::VOLUMES.contains(volume)).ok_or("expected a number from 0 to 4")
}

impl Options {
    pub fn is_mask(&self) -> bool {
        self.shading == Shading::Mask
    }

    /// In bytes.
    pub fn memory_budget(&self) -> Option<u64> {
        self.memory_budget.map(|megabytes| u64::from(megabytes) * 1_000_000)
    }

    /// What the files on the command line are played as.
    pub fn list(&self) -> Result<CueList, Error> {
        self.colors.check()?;
        self.sections.check()?;
        if let Some(list) = CueList::of_show_among(&self.files, self.seconds)? {
            if self.subtitles.is_some() || self.sources.has_sound() {
                return Err(
                    "--sound and --subtitles are for one film; in a show file, give them as keys of its item".into()
                );
            }
            if self.scenery.panorama().is_some() {
                return Err("in a show, a panorama behind a scene is an item of its cue, and no --background".into());
            }
            return Ok(list);
        }
        let mut cue = Cue::of(self.sources.items(&self.files)?);
        if self.subtitles.is_some() {
            let film = cue.items.iter_mut().find(|item| cyclorama_media::is_film(item.file()));
            film.ok_or("--subtitles is for a film, and none is given; leave it out")?.subtitles =
                self.subtitles.clone();
        }
        let mut list = if cue.items.is_empty() { CueList::demo() } else { CueList::of(cue) };
        list.cues[0].items.extend(self.scenery.panorama().map(|item| CueItem { item, ..CueItem::default() }));
        Ok(list)
    }

    /// The markup that a cue begins with. The options' sections hold unless it has some of its own.
    pub(super) fn markup_of(&self, cue: &Cue, shot: &Shot) -> Markup {
        let mut markup = cue.markup.clone();
        if markup.sections.is_empty() {
            let [min, max] = shot.bulk.unwrap_or(shot.bounds);
            markup.sections = self.sections.cuts(min.midpoint(max));
        }
        markup
    }

    /// See [`Sources::items_of`].
    pub(super) fn items_of(&self, cue: &Cue, page: u32) -> Vec<Item> {
        let shading = match self.shading {
            Shading::Lit => Some(graph::Shading::Lit),
            Shading::Unlit => Some(graph::Shading::Unlit),
            Shading::Auto | Shading::Mask => None,
        };
        let mut items = self.sources.items_of(cue, page);
        items.iter_mut().for_each(|item| item.reading.shading = item.reading.shading.or(shading));
        items
    }

    /// Gives an item of that kind its up axis, its colours and its quality: as a show file has `written` them, or else as the options say.
    pub(super) fn style(&self, item: &mut Item, kind: &str, written: &CueItem) {
        item.up = written.up.or(if matches!(kind, "picture" | "film" | "sky") {
            Some(Axis::Y)
        } else {
            self.up.map(Into::into)
        });
        self.colors.apply(&mut item.coloring);
        let error_px = written.error_px.unwrap_or(if kind == "model" { self.error } else { DEFAULT_ERROR_PX });
        item.quality = DEFAULT_ERROR_PX / error_px;
    }
}
