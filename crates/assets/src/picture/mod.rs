//! Pictures of any size, prepared as pyramids of tiles.

mod grid;
mod halve;
mod orientation;
mod pyramid;
mod write;

use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::grid::{TileGrid, TileId};
pub use self::orientation::Orientation;
pub use self::pyramid::Pyramid;
use crate::format::Stamp;
use crate::read::{PageChoice, Picture, ReadOptions, is_pdf, read_picture};
use crate::{AssetFile, Cache, Error, Progress, Span};

/// What a picture is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PictureKind {
    /// A rectangle in the plane of X and Y, with its middle at the origin.
    #[default]
    Flat,
    /// Equirectangular: 360 by 180 degrees, or the part that its GPano tags say, with -Z in the middle.
    Panorama,
    /// A dome master: 180 degrees around Y, with -Z at the bottom.
    Dome,
}

/// How one picture holds the pictures of two eyes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StereoLayout {
    /// The left half is for the left eye.
    SideBySide,
    /// The top half is for the left eye.
    TopBottom,
}

impl StereoLayout {
    /// The axis along which the eyes' pictures follow each other, where 0 is across.
    pub fn axis(self) -> usize {
        match self {
            Self::SideBySide => 0,
            Self::TopBottom => 1,
        }
    }
}

impl Cache {
    /// Like [`Self::prepare`], for a picture. One entry serves every way of showing it.
    pub fn prepare_picture(
        &self,
        path: &Path,
        options: &ReadOptions,
        page: PageChoice,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Pyramid, Error> {
        let write = |file: &File| {
            progress(Progress { stage: "reading", fraction: 0.0 });
            let mut sources = vec![Stamp::of(path)];
            let picture = read_picture(path, options, page)?;
            sources.extend(picture.side_files.iter().map(|side| Stamp::of(side)));
            Ok(write::write(picture, sources, file, progress)?)
        };
        let page = is_pdf(path).then_some(page);
        self.obtain(path, &format!("pyramid {page:?} {options:?}"), &|_| true, &write)
    }
}

impl Pyramid {
    /// Prepares a picture into a temporary file without a name.
    pub fn from_picture(picture: Picture, progress: &(dyn Fn(Progress) + Sync)) -> Result<Self, Error> {
        let mut read = Ok(());
        let file = AssetFile::temporary(|file| {
            write::write(picture, Vec::new(), file, progress).unwrap_or_else(|error| {
                read = Err(error);
                Ok(())
            })
        })?;
        read?;
        Self::load(Span::filling(file)?)
    }
}
