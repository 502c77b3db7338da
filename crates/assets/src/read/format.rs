//! Which reader a file needs, or what it is instead of a model. Only its name and its first bytes are looked at.

use std::io::Read;
use std::path::Path;

use image::ImageFormat;

use super::error::{Cause, Result, invalid};
use super::{PICTURE_EXTENSIONS, extension, is_volume, refuse_pointer, text};

const START_BYTES: u64 = 1024;

/// The extensions of films, in lower case.
pub const FILM_EXTENSIONS: [&str; 32] = [
    "264", "265", "3gp", "apng", "asf", "avi", "dv", "f4v", "flv", "gif", "h264", "h265", "hevc", "ivf", "m2t", "m2ts",
    "m2v", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "ts", "vob", "webm", "wmv", "y4m",
];
/// Some of these begin as films do.
const UNREAD_PICTURES: [&str; 5] = ["avif", "heic", "heif", "jxl", "psd"];
const SITES: [&str; 5] = ["toml", "eqc", "pvx", "ndisplay", "mpcdi"];
/// Other programs' site files have these extensions, and so do many other files.
const PERHAPS_SITES: [&str; 3] = ["json", "xml", "cfg"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Ply,
    Gltf,
    Obj,
    Stl,
    Table,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        cyclorama_files::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
        refuse_pointer(&start)?;
        let format = match extension(path).as_str() {
            "ply" => Self::Ply,
            "gltf" | "glb" => Self::Gltf,
            "obj" => Self::Obj,
            "stl" => Self::Stl,
            "xyz" | "xyzn" | "xyzrgb" | "pts" | "asc" | "csv" | "txt" => Self::Table,
            _ => return Err(by_name(path).or_else(|| by_signature(&start)).unwrap_or_else(|| unknown(path))),
        };
        if start.is_empty() {
            return Err(Cause::Empty);
        }
        if let Some(cause) = by_signature(&start) {
            return Err(cause);
        }
        // A download that never arrived is all zeros, and may be too large to read just to find that out.
        if start == [0; START_BYTES as usize] || matches!(format, Self::Obj | Self::Table) {
            text::plain(cyclorama_files::text(&start).as_bytes())?;
        }
        Ok(format)
    }
}

/// Whether a file is a film, by its extension or else by how it begins.
pub fn is_film(path: &Path) -> bool {
    let extension = extension(path);
    let begins_as_film = || {
        let mut start = [0; 12];
        cyclorama_files::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && has_film_signature(&start)
    };
    FILM_EXTENSIONS.contains(&&*extension) || !UNREAD_PICTURES.contains(&&*extension) && begins_as_film()
}

/// MP4 and QuickTime, and then Matroska and WebM.
fn has_film_signature(start: &[u8]) -> bool {
    matches!(start, [0, 0, _, _, b'f', b't', b'y', b'p', ..] | [0x1a, 0x45, 0xdf, 0xa3, ..])
}

fn by_name(path: &Path) -> Option<Cause> {
    let extension = extension(path);
    let picture = ImageFormat::from_extension(&extension);
    Some(if FILM_EXTENSIONS.contains(&&*extension) {
        film()
    } else if PICTURE_EXTENSIONS.contains(&&*extension) {
        invalid!("it is a picture, not a model; view and render show pictures as they are")
    } else if picture.is_some() || UNREAD_PICTURES.contains(&&*extension) {
        invalid!("it is a picture in a format that is not read; save it as PNG, JPEG or TIFF")
    } else if is_volume(path, &Default::default()) {
        invalid!("it is a volume, not a model; give it to view or render, which show volumes")
    } else if path.to_string_lossy().to_lowercase().ends_with(".show.toml") {
        invalid!("it is a show file, not a model; give it alone to view, render or prepare")
    } else if SITES.contains(&&*extension) {
        invalid!("it is a site file, not a model; give it with --site")
    } else if extension == "mtl" {
        invalid!("it is a material library; give the .obj file that uses it")
    } else {
        return None;
    })
}

/// Only signatures that no table or other text can start with.
fn by_signature(start: &[u8]) -> Option<Cause> {
    match start {
        _ if has_film_signature(start) => Some(film()),
        [0x89, b'P', b'N', b'G', ..] => Some(invalid!("it is a picture, not a model; end its name in .png")),
        [0xff, 0xd8, 0xff, ..] => Some(invalid!("it is a picture, not a model; end its name in .jpg")),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            Some(invalid!("it is a picture, not a model; end its name in .tif"))
        }
        [b'%', b'P', b'D', b'F', b'-', ..] => Some(invalid!("it is a PDF file, not a model; end its name in .pdf")),
        _ => None,
    }
}

fn film() -> Cause {
    invalid!("it is a film, not a model; give it to view or render, which show films")
}

fn unknown(path: &Path) -> Cause {
    if PERHAPS_SITES.contains(&&*extension(path)) {
        invalid!("{}; if it is a site file, give it with --site", Cause::UnknownFormat)
    } else {
        Cause::UnknownFormat
    }
}
