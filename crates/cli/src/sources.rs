//! The options that say how files are read, which `view`, `render` and `prepare` share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use cyclorama::Error;
use cyclorama::graph::{Item, PictureKind, Source, StereoLayout};
use cyclorama_assets::read::{self, ReadOptions};
use cyclorama_content::kind_name;
use cyclorama_media::{LiveAddress, is_film};

use crate::cues::Cue;
use crate::fields::FieldSource;
use crate::volumes::{VolumeAppearance, VolumeFormat};

/// The part of the long help that lists the formats.
pub fn formats_help() -> String {
    format!("Formats:\n  {}", read::list_formats().replace('\n', "\n  "))
}

#[derive(Args)]
pub struct ReadArgs {
    /// Let models and Deep Zoom pictures refer to files in or below DIR, beside their own folder
    #[arg(long, value_name = "DIR")]
    allow_folder: Vec<PathBuf>,
}

impl ReadArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions { allowed_folders: self.allow_folder.clone(), ..ReadOptions::default() }
    }
}

#[derive(Args)]
pub struct Sources {
    /// What the pictures and films are of [default: wall, unless a film's tags say panorama]
    #[arg(long, value_enum, value_name = "KIND")]
    picture: Option<Subject>,
    /// How the pictures and films hold both eyes' pictures. A display without stereo shows the left eye's
    #[arg(long, value_enum, value_name = "LAYOUT")]
    stereo: Option<Eyes>,
    /// The page of PDF files, from 1 [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    page: Option<u32>,
    /// The frames in a second of numbered pictures, which are given as in dome_%05d.png [default: 30], or the time
    /// steps in a second of a model or a volume [default: 10]
    #[arg(long, value_name = "N", value_parser = parse_fps)]
    fps: Option<f64>,
    /// The film's sound, in place of its own
    #[arg(long, value_name = "FILE")]
    sound: Option<PathBuf>,
    /// The set of materials that glTF files are shown with; "cyclorama inspect" lists them [default: the file's own]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    field_source: FieldSource,
    #[command(flatten)]
    volume_format: VolumeFormat,
    #[command(flatten)]
    appearance: VolumeAppearance,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// Flat, and as large as fits the wall
    Wall,
    /// Equirectangular: 360 by 180 degrees, or the part that its GPano tags say, with straight ahead in the middle
    Panorama,
    /// A dome master: 180 degrees, with straight ahead at the bottom
    Dome,
}

impl From<Subject> for PictureKind {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Wall => Self::Flat,
            Subject::Panorama => Self::Panorama,
            Subject::Dome => Self::Dome,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Eyes {
    /// The left half is for the left eye
    #[value(alias = "side_by_side")]
    SideBySide,
    /// The top half is for the left eye
    #[value(alias = "top_bottom")]
    TopBottom,
}

impl From<Eyes> for StereoLayout {
    fn from(eyes: Eyes) -> Self {
        match eyes {
            Eyes::SideBySide => Self::SideBySide,
            Eyes::TopBottom => Self::TopBottom,
        }
    }
}

fn parse_fps(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|fps| (0.001..=1000.0).contains(fps)).ok_or("expected a number from 0.001 to 1000")
}

/// What a word of the command line names. Only there and in a show file can a live address be given.
fn source_of(word: &Path) -> Result<Source, Error> {
    match word.to_str().filter(|text| LiveAddress::is_meant_by(text) && !word.is_file()) {
        Some(address) => Ok(address.parse::<LiveAddress>().map(|_| Source::Live(address.into()))?),
        None => Ok(Source::File(word.into())),
    }
}

impl Sources {
    fn item(&self, source: Option<Source>, is_alone: bool) -> Item {
        let mut item = Item::default().with_source(source);
        item.reading.allowed_folders = self.reading.allow_folder.clone();
        let Some(path) = &item.path().filter(|path| !is_film(path)).map(Path::to_owned) else {
            item.reading.picture = self.picture.map(Into::into);
            item.reading.stereo = self.stereo.map(Into::into);
            item.reading.fps = self.fps;
            item.reading.sound = self.sound.clone();
            return item;
        };
        // The options decide the kind of a lone file. Among several, its name does.
        if read::is_picture(path) || is_alone && self.picture.is_some() {
            item.reading.picture = self.picture.map(Into::into);
            item.reading.stereo = self.stereo.map(Into::into);
            item.reading.page = self.page;
            return item;
        }
        // A scan seldom has the field that is meant for what is shown beside it.
        item.reading.field = self.field_source.field.clone().filter(|_| is_alone || !read::is_of_a_patient(path));
        item.reading.variant.clone_from(&self.variant);
        item.reading.series = self.field_source.series;
        item.reading.fps = self.fps;
        if is_alone || kind_name(&item) == "volume" {
            self.volume_format.apply(&mut item.reading, is_alone || !read::has_volume_header(path));
            self.appearance.apply(&mut item);
        }
        item
    }

    /// Whether an option is given that only one film can have.
    pub fn has_sound(&self) -> bool {
        self.sound.is_some()
    }

    /// What must be loaded for one page of a cue. The options hold wherever the cue does not say how a file is read.
    pub fn items_of(&self, cue: &Cue, page: u32) -> Vec<Item> {
        let mut items = Vec::new();
        for written in &cue.items {
            let own = written.item.reading.clone();
            let mut item = self.item(written.item.source.clone(), false);
            let reading = &mut item.reading;
            reading.allowed_folders.retain(|folder| !own.allowed_folders.contains(folder));
            reading.allowed_folders.extend(own.allowed_folders);
            reading.picture = own.picture.or(reading.picture);
            reading.stereo = own.stereo.or(reading.stereo);
            reading.page = own.page;
            reading.fps = own.fps.or(reading.fps);
            reading.sound = own.sound;
            reading.field = own.field.or(reading.field.take());
            reading.variant = own.variant.or(reading.variant.take());
            reading.shading = own.shading;
            reading.series = own.series.or(reading.series);
            reading.raw = own.raw.or(reading.raw.take());
            reading.spacing = own.spacing.or(reading.spacing);
            reading.window = own.window.or(reading.window);
            if own.maximum || own.transfer.is_some() {
                reading.maximum = own.maximum;
                reading.transfer = own.transfer;
            }
            items.push(item);
        }
        if let Some(index) = cue.paged_item() {
            items[index].reading.page = Some(page);
        }
        items
    }

    /// An item for each file. It fails if an option is for a kind of file that is not among them.
    pub fn items(&self, files: &[PathBuf]) -> Result<Vec<Item>, Error> {
        let item = |word: &PathBuf| Ok(self.item(Some(source_of(word)?), files.len() == 1));
        let items = files.iter().map(item).collect::<Result<Vec<_>, Error>>()?;

        let has = |kind| items.iter().any(|item| kind_name(item) == kind);
        for (option, is_given) in [("--picture", self.picture.is_some()), ("--stereo", self.stereo.is_some())] {
            if is_given && !has("picture") && !has("film") {
                let formats = Vec::from_iter(read::Kind::Picture.formats().map(|format| format.name)).join(", ");
                return Err(
                    format!("{option} is for a picture or a film, and none is given; pictures are {formats}").into()
                );
            }
        }
        let films = Vec::from_iter(items.iter().filter_map(Item::path).filter(|path| is_film(path)));
        if self.sound.is_some() && films.len() != 1 {
            return Err("--sound is for one film; for several, give each its sound in a show file".into());
        }
        if self.field_source.field.is_some() && !has("model") && !has("volume") {
            return Err("--field is for a model or a volume, and none is given; leave it out".into());
        }
        if self.variant.is_some() && !items.iter().filter_map(Item::path).any(read::may_have_variants) {
            return Err("--variant is for a glTF file, and none is given; leave it out".into());
        }
        if self.fps.is_some() && films.iter().all(|film| film.exists()) && !has("model") && !has("volume") {
            return Err(
                "--fps is for numbered pictures, such as dome_%05d.png, or time steps, and none are given; leave it out".into()
            );
        }
        // A file that is missing has a better message of its own.
        if self.page.is_some() && !files.iter().any(|path| read::is_pdf(path) || !path.is_file()) {
            return Err("--page is for a PDF file, and none is given; leave it out".into());
        }
        // A folder of slices is the likelier mistake than the options that come with it.
        if !has("volume") && !files.iter().any(|path| path.is_dir()) {
            self.appearance.refuse_if_given()?;
            self.volume_format.refuse_if_given()?;
        }
        Ok(items)
    }
}
