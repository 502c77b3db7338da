//! The pictures of `--out`: a folder for each display, and in it a PNG file for each frame.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cyclorama_files::{OutputKind, check_folder, is_stream, resolve, same_file};
use cyclorama_site::Site;
use glam::UVec2;

use super::error::{FORCE_OPTION, OutputError, unwritable};
use crate::error::Error;

/// The folder of the pictures that show all displays.
pub(super) const UNFOLDED_FOLDER: &str = "room";
/// The size of a large picture's chunks.
const CHUNK_BYTES: usize = 1 << 20;

pub(super) const FRAME: OutputKind =
    OutputKind { earlier: "an earlier show's picture", recognise: is_frame, force_option: FORCE_OPTION };

/// The keyword and the text of the chunk that marks a picture as ours.
const MARK_KEYWORD: &str = "Software";
const MARK_TEXT: &str = "Cyclorama";

/// Writes all that comes before a picture's pixels.
fn begin_png<W: Write>(out: W, size: UVec2, has_alpha: bool) -> Result<png::Writer<W>, png::EncodingError> {
    let mut encoder = png::Encoder::new(out, size.x, size.y);
    encoder.set_color(if has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    encoder.add_text_chunk(MARK_KEYWORD.into(), MARK_TEXT.into())?;
    encoder.write_header()
}

/// Writes a PNG file whose rows come from `write_rows`, without holding them all.
pub(crate) fn write_png(
    out: impl Write,
    size: UVec2,
    has_alpha: bool,
    write_rows: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = begin_png(out, size, has_alpha)?;
    let mut rows = writer.stream_writer_with_size(CHUNK_BYTES)?;
    write_rows(&mut rows)?;
    rows.finish()?;
    Ok(writer.finish()?)
}

pub(crate) fn encode_frame(size: UVec2, rgb: &[u8]) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let mut writer = begin_png(&mut bytes, size, false)?;
    writer.write_image_data(rgb)?;
    writer.finish()?;
    Ok(bytes)
}

/// The file appears whole or not at all.
pub(crate) fn save_frame(root: &Path, display: &str, frame: u64, png: &[u8]) -> Result<(), Error> {
    let path = frame_path(root, display, frame);
    Ok(cyclorama_files::create(&path, png).map_err(unwritable(&path))?)
}

pub(super) fn frame_path(root: &Path, display: &str, frame: u64) -> PathBuf {
    root.join(display).join(file_name(frame))
}

fn file_name(frame: u64) -> String {
    format!("{frame:05}.png")
}

/// The frame whose picture would have this file's name.
fn frame_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    let frame = name.strip_suffix(".png")?.parse().ok()?;
    (file_name(frame) == name).then_some(frame)
}

/// Whether the file is a picture that a show wrote.
fn is_frame(mut file: File) -> io::Result<bool> {
    // The signature, the header chunk, and the next chunk's length and type.
    let mut start = [0; 41];
    file.read_exact(&mut start)?;
    let is_png = start.starts_with(b"\x89PNG\r\n\x1a\n");
    let is_plain_rgb = is_png && start[24..29] == [8, 2, 0, 0, 0];
    let is_plain_rgba = is_png && start[24..29] == [8, 6, 0, 0, 0];
    match &start[37..] {
        b"tEXt" if is_plain_rgb || is_plain_rgba => {
            let mark = format!("{MARK_KEYWORD}\0{MARK_TEXT}");
            let mut text = vec![0; mark.len()];
            file.read_exact(&mut text)?;
            Ok(start[33..37] == (mark.len() as u32).to_be_bytes() && text == mark.as_bytes())
        }
        // Version 0.1 wrote no mark. Its pictures are recognised by the fastest compression, together with the Up
        // filter on the first row, where an encoder that chooses its filters has no use for it.
        b"IDAT" if is_plain_rgb => {
            let mut zlib_header = [0; 2];
            file.read_exact(&mut zlib_header)?;
            let mut filter = [0];
            flate2::read::DeflateDecoder::new(file).read_exact(&mut filter)?;
            Ok(zlib_header == [0x78, 0x01] && filter == [2])
        }
        _ => Ok(false),
    }
}

/// The folders of `--out`.
pub(super) struct FrameFolders {
    root: PathBuf,
    /// `None` for a show without an end.
    frame_count: Option<u64>,
    /// Whether all displays share one picture.
    unfolds: bool,
    is_forced: bool,
    /// The folders whose pictures are this show's own.
    cleared: HashSet<PathBuf>,
}

impl FrameFolders {
    pub fn new(root: PathBuf, frame_count: Option<u64>, unfolds: bool, is_forced: bool) -> Self {
        Self { root, frame_count, unfolds, is_forced, cleared: HashSet::new() }
    }

    fn folders(&self, site: &Site) -> Vec<PathBuf> {
        if self.unfolds {
            return vec![self.root.join(UNFOLDED_FOLDER)];
        }
        site.displays.iter().map(|display| self.root.join(&display.name)).collect()
    }

    /// Whether `folder`, which is resolved, is one of the site's or leads to one.
    pub fn makes_folder(&self, site: &Site, folder: &Path) -> bool {
        self.folders(site).iter().any(|made| resolve(made).is_ok_and(|made| made.starts_with(folder)))
    }

    /// Whether a picture or a folder of the site has that name.
    pub fn uses_name(&self, site: &Site, path: &Path) -> bool {
        let Ok(path) = resolve(path) else { return false };
        let is_among_pictures = || self.folders(site).iter().any(|folder| same_file(folder, &path.with_file_name("")));
        self.makes_folder(site, &path) || frame_of(&path).is_some() && is_among_pictures()
    }

    pub fn check(&self, site: &Site) -> Result<(), OutputError> {
        for folder in self.folders(site) {
            self.replaceable(&folder)?;
        }
        Ok(())
    }

    pub fn make_folders(&self, site: &Site) -> Result<(), OutputError> {
        for folder in self.folders(site) {
            fs::create_dir_all(&folder).map_err(unwritable(&folder))?;
        }
        Ok(())
    }

    /// Removes an earlier show's pictures from the site's folders, so that none is taken for this show's.
    pub fn clear(&mut self, site: &Site) -> Result<(), OutputError> {
        for folder in self.folders(site) {
            for picture in self.replaceable(&folder)? {
                fs::remove_file(&picture).map_err(unwritable(&picture))?;
            }
            self.cleared.insert(folder);
        }
        Ok(())
    }

    /// The files to remove from a display's folder. Any other file that has the name of one of this show's frames is an
    /// error.
    fn replaceable(&self, folder: &Path) -> Result<Vec<PathBuf>, OutputError> {
        let mut pictures = Vec::new();
        if self.cleared.contains(folder) {
            return Ok(pictures);
        }
        check_folder(folder).map_err(unwritable(folder))?;
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(pictures),
            entries => entries.map_err(unwritable(folder))?,
        };
        for entry in entries {
            let path = entry.map_err(unwritable(folder))?.path();
            let Some(frame) = frame_of(&path).filter(|_| !is_stream(&path)) else { continue };
            if self.frame_count.is_none_or(|count| frame < count) {
                FRAME.check(&path, self.is_forced).map_err(unwritable(&path))?;
                pictures.push(path);
            } else if !path.is_symlink() && FRAME.check(&path, false).is_ok() {
                pictures.push(path);
            }
        }
        Ok(pictures)
    }
}
