//! Films that come as numbered pictures.

use std::path::{Path, PathBuf};

use cyclorama_assets::read::{Kind, kind_of};
use cyclorama_files::numbered;

use super::index::MAX_FRAMES;
use crate::Error;

/// The extension of each format of picture, with FFmpeg's decoder for it.
const DECODERS: [(&str, &str); 13] = [
    ("bmp", "bmp"),
    ("dpx", "dpx"),
    ("exr", "exr"),
    ("j2k", "jpeg2000"),
    ("jp2", "jpeg2000"),
    ("jpeg", "mjpeg"),
    ("jpg", "mjpeg"),
    ("png", "png"),
    ("ppm", "ppm"),
    ("tga", "targa"),
    ("tif", "tiff"),
    ("tiff", "tiff"),
    ("webp", "webp"),
];

/// Whether a path stands for numbered pictures. A file that really has such a name does not, and nor do TIFF stacks.
pub(super) fn is_pattern(path: &Path) -> bool {
    let is_of_stacks = || numbered::files(path).is_ok_and(|files| kind_of(&files[0].1) == Some(Kind::Volume));
    numbered::is_pattern(path) && decoder(path).is_some_and(|decoder| decoder != "tiff" || !is_of_stacks())
}

/// FFmpeg's decoder for pictures of that name.
pub(super) fn decoder(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    DECODERS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, decoder)| decoder)
}

/// The pictures that a path stands for, each after its number and in that order. `None` if it stands for one file.
pub fn numbered_pictures(path: &Path) -> Result<Option<Vec<(u32, PathBuf)>>, Error> {
    if !is_pattern(path) {
        return Ok(None);
    }
    let pictures = numbered::files(path)?;
    if pictures.len() > MAX_FRAMES {
        return Err(Error::Unsuitable(format!("a film may have {MAX_FRAMES} frames")));
    }
    Ok(Some(pictures))
}
