//! Pictures that are shown for themselves. A reader checks a file's header, and then gives its pixels piece by piece.

mod color;
mod deep_zoom;
mod panorama;
mod pdf;
mod png;
mod stream;
mod tiff;
mod tiles;
mod whole;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cyclorama_files::InputFile;
use glam::UVec2;
use image::{RgbImage, RgbaImage};

pub(crate) use self::color::Colors;
pub use self::panorama::Crop;
pub use self::pdf::PageChoice;
pub(crate) use self::tiles::{TileFormat, Tiles, crop};
use super::error::{Cause, Result, invalid};
use super::{Kind, ReadError, ReadOptions, catch_panic, extension, kind_of, limits, refuse_pointer, volume};
use crate::Orientation;

/// The most pixels along a side of any picture.
pub(crate) const MAX_PICTURE_SIDE: u32 = 1_000_000;
/// For formats that have tiles.
const TILED: SizeLimit = SizeLimit { side: MAX_PICTURE_SIDE, pixels: 100_000_000_000 };
/// For a PNG that is read row by row.
const IN_ROWS: SizeLimit = SizeLimit { side: 1 << 18, pixels: 1 << 36 };
/// For what must be decoded in one piece.
const WHOLE: SizeLimit = SizeLimit { side: 1 << 18, pixels: 1 << 30 };
/// A PDF file's signature may come this late.
const START_BYTES: u64 = 1024;

/// A picture that is ready to give its pixels.
pub struct Picture {
    /// As its file stores it.
    pub size: UVec2,
    /// How it must be turned to stand as its camera meant it.
    pub orientation: Orientation,
    /// Where it lies in a whole panorama, if it says so.
    pub crop: Option<Crop>,
    /// How many pages its file has.
    pub pages: u32,
    /// The other files and folders that are read for it.
    pub side_files: Vec<PathBuf>,
    /// What the user should hear.
    pub warnings: Vec<String>,
    pub(crate) pixels: Pixels,
    /// What messages call it.
    pub(crate) path: PathBuf,
    /// The file that the pixels are yet to be read from, which must not change meanwhile.
    pub(crate) input: Option<Arc<InputFile>>,
}

pub(crate) enum Pixels {
    /// Each call gives some more rows, from the top: in sRGB, and over black.
    Rows(Box<dyn FnMut() -> Result<RgbImage>>),
    Tiles(Tiles),
}

impl Picture {
    /// Makes a picture of a program's array, which has four bytes for each pixel.
    pub fn from_array(width: u32, height: u32, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let check = || {
            let count = bytes.len() as u64 / 4;
            if WHOLE.check(UVec2::new(width, height))? != count {
                return Err(invalid!("it is {width} by {height}, but has {count} pixels"));
            }
            Ok(())
        };
        let path = PathBuf::from("the array");
        check().map_err(|cause| ReadError::new(&path, cause))?;
        let pixels = RgbaImage::from_raw(width, height, bytes).expect("the length was checked");
        Ok(Self { path, ..Self::of_srgb(pixels) })
    }

    pub(super) fn of_srgb(pixels: RgbaImage) -> Self {
        Self::new(pixels.dimensions().into(), whole::rows_of(pixels.into(), Colors::default()))
    }

    fn new(size: UVec2, pixels: Pixels) -> Self {
        Self {
            size,
            orientation: Orientation::default(),
            crop: None,
            pages: 1,
            side_files: Vec::new(),
            warnings: Vec::new(),
            pixels,
            path: PathBuf::new(),
            input: None,
        }
    }

    /// Notes what the file says of its place. Damaged metadata is no reason to withhold the pixels.
    fn placed(mut self, orientation: Orientation, xmp: &[u8]) -> Self {
        self.orientation = orientation;
        match panorama::crop(xmp, orientation.upright_size(self.size)) {
            Ok(crop) => self.crop = crop,
            Err(cause) => self.warnings.push(cause.to_string()),
        }
        self
    }
}

/// Whether [`read_picture`] is the reader for that file.
pub fn is_picture(path: &Path) -> bool {
    kind_of(path) == Some(Kind::Picture)
}

/// Whether [`read_picture`] takes that file for a PDF file.
pub fn is_pdf(path: &Path) -> bool {
    start_of(path).is_ok_and(|start| Format::of(path, &start) == Format::Pdf)
}

/// Opens a PNG, JPEG, WebP, BMP, TGA, TIFF or Deep Zoom file, a page of a PDF file, or an NRRD or MetaImage file that holds
/// a colour picture.
pub fn read_picture(path: &Path, options: &ReadOptions, page: PageChoice) -> Result<Picture, ReadError> {
    let read = || {
        if volume::has_volume_header(path) {
            let picture = volume::read_colors(path, options)?;
            return WHOLE.check(picture.size).map(|_| picture);
        }
        let start = start_of(path)?;
        if start.is_empty() {
            return Err(Cause::Empty);
        }
        refuse_pointer(&start)?;
        match Format::of(path, &start) {
            Format::Png => png::open(path),
            Format::Tiff => tiff::open(path),
            Format::DeepZoom => deep_zoom::open(path, options),
            Format::Pdf => pdf::open(path, page),
            Format::Other => whole::open(path),
        }
    };
    let picture = catch_panic(read).map_err(|cause| ReadError::new(path, cause))?;
    Ok(Picture { path: path.to_owned(), ..picture })
}

#[derive(PartialEq)]
enum Format {
    Png,
    Tiff,
    DeepZoom,
    Pdf,
    Other,
}

impl Format {
    fn of(path: &Path, start: &[u8]) -> Self {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            _ if image::guess_format(start).is_ok() => Self::Other,
            _ if memchr::memmem::find(start, b"%PDF-").is_some() => Self::Pdf,
            _ if matches!(&*extension(path), "dzi" | "xml") => Self::DeepZoom,
            _ => Self::Other,
        }
    }
}

fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    cyclorama_files::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

struct SizeLimit {
    side: u32,
    pixels: u64,
}

impl SizeLimit {
    /// Returns the number of pixels.
    fn check(&self, size: UVec2) -> Result<u64> {
        let count = size.as_u64vec2().element_product();
        if count == 0 {
            return Err(invalid!("it has no pixels"));
        }
        if size.max_element() > self.side || count > self.pixels {
            let Self { side, pixels } = self;
            let remedy = if *side < TILED.side { "scale it down, or save it as a tiled TIFF" } else { "scale it down" };
            let UVec2 { x, y } = size;
            return Err(invalid!(
                "it has {x}x{y} pixels, and may have {side} along a side and {pixels} in all; {remedy}"
            ));
        }
        Ok(count)
    }
}

/// Refuses a picture that would run out of memory later, when nothing could name it any more. Its rows are decoded
/// `band_rows` at a time.
fn check_memory(size: UVec2, band_rows: u32) -> Result<()> {
    /// The most that a decoder takes for each pixel of a band.
    const DECODER_BYTES: u64 = 12;
    /// A row of tiles of every level, twice over, takes this much for each pixel of the width.
    const PYRAMID_BYTES: u64 = 2 * 2 * 256 * 3;
    let bytes = u64::from(size.x) * (DECODER_BYTES * u64::from(band_rows.min(size.y)) + PYRAMID_BYTES);
    limits::probe_memory(bytes).map_err(|_| {
        let megabytes = bytes / 1_000_000;
        invalid!("there is not enough memory to decode it, which takes {megabytes} MB; scale it down")
    })
}
