//! The options that say how files are read, which `view`, `render` and `prepare` share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use cyclorama::Error;
use cyclorama::graph::{Item, PictureKind};
use cyclorama_assets::read::{self, ReadOptions};
use cyclorama_content::kind_name;

use crate::volumes::{VolumeAppearance, VolumeFormat};

#[derive(Args)]
pub struct ReadArgs {
    /// Let models refer to files in or below DIR, beside their own folder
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

impl Sources {
    /// An item for each file. It fails if an option is for a kind of file that is not among them.
    pub fn items(&self, files: &[PathBuf]) -> Result<Vec<Item>, Error> {
        let item = |path: &PathBuf| {
            let mut item = Item::file(path);
            item.reading.allowed_folders = self.reading.allow_folder.clone();
            // The options decide the kind of a lone file. Among several, its name does.
            let is_alone = files.len() == 1;
            if read::is_picture(path) || is_alone && self.picture.is_some() {
                item.reading.picture = self.picture.map(Into::into);
            } else if is_alone || read::is_volume(path, &Default::default()) {
                self.volume_format.apply(&mut item.reading, is_alone || !read::has_volume_header(path));
                self.appearance.apply(&mut item.reading);
            }
            item
        };
        let items = Vec::from_iter(files.iter().map(item));

        let has = |kind| items.iter().any(|item| kind_name(item) == kind);
        if self.picture.is_some() && !has("picture") {
            return Err("--picture is for a picture, and none is given; name a PNG, JPEG, WebP, BMP or TGA file".into());
        }
        // A folder of slices is the likelier mistake than the options that come with it.
        if !has("volume") && !files.iter().any(|path| path.is_dir()) {
            self.appearance.refuse_if_given()?;
            self.volume_format.refuse_if_given()?;
        }
        Ok(items)
    }
}
