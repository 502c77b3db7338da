//! Deep Zoom: an XML file `NAME.dzi`, beside the tiles `NAME_files/LEVEL/COLUMN_ROW.FORMAT`. Its level 0 is one pixel.

use std::collections::HashMap;
use std::path::Path;

use glam::UVec2;
use image::{ImageDecoder, ImageFormat};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::{Colors, Picture, Pixels, TILED, TileFormat, Tiles, check_memory};
use crate::TileId;
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::SideFiles;
use crate::read::{ReadOptions, images};

const MAX_XML_BYTES: u64 = 16 << 20;
const MAX_TILE_BYTES: u64 = 256 << 20;
const MAX_TILE_SIDE: u32 = 8192;
const MAX_OVERLAP: u32 = 64;
const TILE_EXTENSIONS: [&str; 4] = ["jpeg", "jpg", "png", "webp"];

/// What the XML says.
struct Descriptor {
    size: UVec2,
    tile_side: u32,
    overlap: u32,
    tile_extension: String,
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Picture> {
    let Descriptor { size, tile_side, overlap, tile_extension } =
        Descriptor::parse(&cyclorama_files::read_text(path, MAX_XML_BYTES)?)?;
    TILED.check(size)?;
    check_memory(size, tile_side)?;

    // The folder of each level, from the finest on. Some programs leave out the coarsest.
    let files = SideFiles::of(path, options)?;
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push("_files");
    let tree = path.with_file_name(name);
    let finest = size.max_element().next_power_of_two().ilog2();
    let folders = Vec::from_iter((0..=finest).rev().map(|number| tree.join(number.to_string())));
    if !folders[0].is_dir() {
        return Err(invalid!("its tiles are missing; they belong in the folder {}", folders[0].display()));
    }
    let levels = (0..=finest).filter(|&level| folders[level as usize].is_dir()).collect();
    let side_files = folders.clone();

    let read = move |TileId { level, at }| {
        let path = folders[level as usize].join(format!("{}_{}.{tile_extension}", at.x, at.y));
        read_tile(&path, &files).map_err(|cause| cause.at(path.display()))
    };
    let first = read(TileId { level: 0, at: UVec2::ZERO })?;
    let first_format = image::guess_format(&first).ok();
    let icc_profile = first_format.and_then(|format| images::decoder(format, &first).ok()?.icc_profile().ok()?);
    let mut warnings = Vec::new();
    let colors = Colors::or_warn(icc_profile, None, &mut warnings);

    let format = TileFormat { size: UVec2::splat(tile_side), overlap, colors };
    let tiles = Tiles { format, levels, is_jpeg: first_format == Some(ImageFormat::Jpeg), read: Box::new(read) };
    Ok(Picture { side_files, warnings, ..Picture::new(size, Pixels::Tiles(tiles)) })
}

fn read_tile(path: &Path, files: &SideFiles) -> Result<Vec<u8>> {
    let real = files.confine(path.canonicalize()?).map_err(|cause| match cause {
        Cause::Outside(folder) => {
            invalid!("it lies outside the picture's folder; allow it with --allow-folder {}", folder.display())
        }
        cause => cause,
    })?;
    let bytes = cyclorama_files::read(&real, MAX_TILE_BYTES)?;
    if bytes.is_empty() { Err(Cause::Empty) } else { Ok(bytes) }
}

impl Descriptor {
    fn parse(xml: &str) -> Result<Self> {
        let attributes = attributes(xml)?;
        let text = |name: &str| attributes.get(name).ok_or_else(|| invalid!("it does not give its {name}"));
        let number = |name: &str| {
            let text = text(name)?;
            text.parse::<u32>().map_err(|_| invalid!("its {name} is {text:?}, which is no number of pixels"))
        };
        let descriptor = Self {
            size: UVec2::new(number("Width")?, number("Height")?),
            tile_side: number("TileSize")?,
            overlap: number("Overlap")?,
            tile_extension: text("Format")?.clone(),
        };

        let Self { tile_side, overlap, tile_extension, .. } = &descriptor;
        if !(1..=MAX_TILE_SIDE).contains(tile_side) {
            return Err(invalid!("its TileSize is {tile_side}, and must be from 1 to {MAX_TILE_SIDE}"));
        }
        if *overlap > MAX_OVERLAP.min(*tile_side) {
            return Err(invalid!("its Overlap is {overlap}, and may be {} at most", MAX_OVERLAP.min(*tile_side)));
        }
        if !TILE_EXTENSIONS.contains(&&*tile_extension.to_lowercase()) {
            return Err(invalid!(
                "its Format is {tile_extension:?}, and must be one of {}",
                TILE_EXTENSIONS.join(", ")
            ));
        }
        Ok(descriptor)
    }
}

/// The attributes of the root `Image` and of its `Size`, by their names without a prefix.
fn attributes(xml: &str) -> Result<HashMap<String, String>> {
    let malformed = |error: quick_xml::Error| invalid!("it is not XML: {}", cyclorama_files::with_plain_quotes(error));
    let mut attributes = HashMap::new();
    let mut reader = Reader::from_str(xml);
    let mut has_root = false;
    loop {
        let element = match reader.read_event().map_err(malformed)? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof if has_root => return Ok(attributes),
            Event::Eof => return Err(invalid!("it is no Deep Zoom file, which has the XML element Image")),
            _ => continue,
        };
        match (element.local_name().as_ref(), has_root) {
            (b"Image", false) | (b"Size", true) => has_root = true,
            (b"Collection", false) => return Err(invalid!("it is a Deep Zoom collection; give one of its pictures")),
            (_, false) => return Err(invalid!("it is no Deep Zoom file, whose first XML element is Image")),
            (_, true) => continue,
        }
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|error| malformed(error.into()))?;
            let name = String::from_utf8_lossy(attribute.key.local_name().as_ref()).into_owned();
            let value = attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0).map_err(malformed)?;
            attributes.insert(name, value.trim().to_owned());
        }
    }
}
