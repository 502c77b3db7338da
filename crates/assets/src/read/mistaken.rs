//! What a file is instead of a model. Only its name and its first bytes are looked at.

use std::io::Read;
use std::path::Path;

use image::ImageFormat;

use super::error::{Cause, Result, invalid};
use super::formats::{Format, OpenSurvey, ReadModel, Reader, UNREAD_PICTURES, has_film_signature};
use super::{extension, refuse_pointer, text};

const START_BYTES: u64 = 1024;

const SITES: [&str; 5] = ["toml", "eqc", "pvx", "ndisplay", "mpcdi"];
/// Other programs' site files have these extensions, and so do many other files.
const PERHAPS_SITES: [&str; 3] = ["json", "xml", "cfg"];

/// How a model's file is read.
pub(super) enum ModelReader {
    Whole(ReadModel),
    Streamed(OpenSurvey),
}

/// Returns the reader of a model, or says what the file is instead.
pub(super) fn reader_of_model(path: &Path) -> Result<ModelReader> {
    let mut start = Vec::new();
    cyclorama_files::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
    refuse_pointer(&start)?;
    let Some(format) = Format::of(path) else {
        return Err(by_name(path).or_else(|| by_signature(&start)).unwrap_or_else(|| unknown(path)));
    };
    let read = match format.reader {
        Reader::Model(read) | Reader::Table(read) => ModelReader::Whole(read),
        Reader::Survey(open) => ModelReader::Streamed(open),
        Reader::Volume(_) => {
            return Err(invalid!("it is a volume, not a model; give it to view or render, which show volumes"));
        }
        Reader::Picture => {
            return Err(invalid!("it is a picture, not a model; view and render show pictures as they are"));
        }
        Reader::Film => return Err(film()),
        Reader::Sky => return Err(invalid!("it is a sky, not a model; give it to view or render beside a model")),
    };
    if start.is_empty() {
        return Err(Cause::Empty);
    }
    if let Some(cause) = by_signature(&start) {
        return Err(cause);
    }
    // A download that never arrived is all zeros, and may be too large to read just to find that out.
    if start == [0; START_BYTES as usize] || format.is_table() || extension(path) == "obj" {
        text::plain(cyclorama_files::text(&start).as_bytes())?;
    }
    Ok(read)
}

fn by_name(path: &Path) -> Option<Cause> {
    let extension = extension(path);
    Some(if ImageFormat::from_extension(&extension).is_some() || UNREAD_PICTURES.contains(&&*extension) {
        invalid!("it is a picture in a format that is not read; save it as PNG, JPEG or TIFF")
    } else if path.to_string_lossy().to_lowercase().ends_with(".show.toml") {
        invalid!("it is a show file, not a model; give it alone to view, render or prepare")
    } else if SITES.contains(&&*extension) {
        invalid!("it is a site file, not a model; give it with --site")
    } else if extension == "vtkhdf" {
        invalid!("VTK's files in HDF5 are not read; save it from ParaView as .vtu, .vtp or .pvd")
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
