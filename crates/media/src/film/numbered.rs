//! Films that come as numbered pictures. Their name has `%05d` or `#####` in place of the number.

use std::ops::Range;
use std::path::{Path, PathBuf};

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

/// Whether a path stands for numbered pictures. A file that really has such a name does not.
pub(super) fn is_pattern(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.and_then(placeholder).is_some() && decoder(path).is_some() && !path.exists()
}

/// FFmpeg's decoder for pictures of that name.
pub(super) fn decoder(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    DECODERS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, decoder)| decoder)
}

/// The pictures that a path stands for, each after its number and in that order. `None` if it stands for one file.
pub fn numbered_pictures(path: &Path) -> Result<Option<Vec<(u32, PathBuf)>>, Error> {
    let name = path.file_name().and_then(|name| name.to_str()).filter(|_| is_pattern(path));
    let Some((name, place)) = name.and_then(|name| Some((name, placeholder(name)?))) else { return Ok(None) };
    let number_of = |other: &str| {
        let digits = other.strip_prefix(&name[..place.start])?.strip_suffix(&name[place.end..])?;
        digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| digits.parse::<u32>().ok())?
    };

    let folder = path.with_file_name(".");
    let mut pictures = Vec::new();
    for entry in folder.read_dir()? {
        let other = entry?.file_name();
        pictures.extend(other.to_str().and_then(number_of).map(|number| (number, path.with_file_name(&other))));
    }
    pictures.sort();
    let refusal = match pictures.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some([(_, one), (_, other)]) => format!("{} and {} have the same number", one.display(), other.display()),
        _ if pictures.is_empty() => "its folder has no pictures with such names".into(),
        _ if pictures.len() > MAX_FRAMES => format!("a film may have {MAX_FRAMES} frames"),
        _ => return Ok(Some(pictures)),
    };
    Err(Error::Unsuitable(refusal))
}

/// Where a name has its last `%d`, `%05d` or run of `#`.
fn placeholder(name: &str) -> Option<Range<usize>> {
    let printed = name.rmatch_indices('%').find_map(|(start, _)| {
        let rest = name[start + 1..].trim_start_matches(|letter: char| letter.is_ascii_digit()).strip_prefix('d')?;
        Some(start..name.len() - rest.len())
    });
    printed.or_else(|| {
        let end = name.rfind('#')? + 1;
        Some(name[..end].trim_end_matches('#').len()..end)
    })
}
