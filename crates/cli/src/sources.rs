//! The options that say how files are read, which `view`, `render` and `prepare` share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use cyclorama::Error;
use cyclorama::graph::{Item, PictureKind, StereoLayout};
use cyclorama_assets::read::{self, ReadOptions};
use cyclorama_content::kind_name;

use crate::cues::Cue;
use crate::volumes::{VolumeAppearance, VolumeFormat};

#[derive(Args)]
pub struct ReadArgs {
    /// Let models and Deep Zoom pictures refer to files in or below DIR, beside their own folder
    #[arg(long, value_name = "DIR")]
    allow_folder: Vec<PathBuf>,
}

impl ReadArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions { allowed_folders: self.allow_folder.clone() }
    }
}

#[derive(Args)]
pub struct Sources {
    /// What the pictures are of [default: wall]
    #[arg(long, value_enum, value_name = "KIND")]
    picture: Option<Subject>,
    /// How the pictures hold both eyes' pictures. A display without stereo shows the left eye's
    #[arg(long, value_enum, value_name = "LAYOUT")]
    stereo: Option<Eyes>,
    /// The page of PDF files, from 1 [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    page: Option<u32>,
    #[command(flatten)]
    reading: ReadArgs,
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

impl Sources {
    fn item(&self, path: &Path, is_alone: bool) -> Item {
        let mut item = Item::file(path);
        item.reading.allowed_folders = self.reading.allow_folder.clone();
        // The options decide the kind of a lone file. Among several, its name does.
        if read::is_picture(path) || is_alone && self.picture.is_some() {
            item.reading.picture = self.picture.map(Into::into);
            item.reading.stereo = self.stereo.map(Into::into);
            item.reading.page = self.page;
        } else if is_alone || read::is_volume(path, &Default::default()) {
            self.volume_format.apply(&mut item.reading, is_alone || !read::has_volume_header(path));
            self.appearance.apply(&mut item.reading);
        }
        item
    }

    /// What must be loaded for one page of a cue. The options hold wherever the cue does not say how a file is read.
    pub fn items_of(&self, cue: &Cue, page: u32) -> Vec<Item> {
        let mut items = Vec::new();
        for written in &cue.items {
            let own = written.item.reading.clone();
            let mut item = self.item(written.file(), false);
            let reading = &mut item.reading;
            reading.allowed_folders.retain(|folder| !own.allowed_folders.contains(folder));
            reading.allowed_folders.extend(own.allowed_folders);
            reading.picture = own.picture.or(reading.picture);
            reading.stereo = own.stereo.or(reading.stereo);
            reading.page = own.page;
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
        let items = Vec::from_iter(files.iter().map(|path| self.item(path, files.len() == 1)));

        let has = |kind| items.iter().any(|item| kind_name(item) == kind);
        for (option, is_given) in [("--picture", self.picture.is_some()), ("--stereo", self.stereo.is_some())] {
            if is_given && !has("picture") {
                let formats = "PNG, JPEG, WebP, BMP, TGA, TIFF, Deep Zoom or PDF";
                return Err(format!("{option} is for a picture, and none is given; name a {formats} file").into());
            }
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
