//! Pictures, as far as the tiles of their pyramids.

use std::fs;
use std::path::Path;

use cyclorama_assets::Pyramid;
use cyclorama_assets::read::{self, PageChoice, ReadOptions};

use crate::files::{FOLDER, Files};

/// A small file may describe a blank picture that takes minutes to prepare, and that is no fault.
const MAX_PIXELS: u64 = 1 << 22;
/// The levels of a Deep Zoom picture that have a tile.
const DEEP_ZOOM_LEVELS: u32 = 4;

pub fn read(input: &[u8], extension: &str) {
    prepare(Files::of(input, &[extension]).first());
}

pub fn read_deep_zoom(input: &[u8]) {
    for level in 0..DEEP_ZOOM_LEVELS {
        let folder = FOLDER.join(format!("a_files/{level}"));
        if !folder.exists() {
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("0_0.jpg"), &jpeg()[0])).unwrap();
        }
    }
    read(input, "dzi");
}

pub fn prepare(path: &Path) {
    let Ok(picture) = read::read_picture(path, &ReadOptions::default(), PageChoice::default()) else { return };
    assert!(picture.size.min_element() > 0);
    assert!(picture.crop.is_none_or(|crop| crop.corner.is_finite() && crop.size.is_finite()));
    if picture.size.as_u64vec2().element_product() > MAX_PIXELS {
        return;
    }
    let Ok(pyramid) = Pyramid::from_picture(picture, &|_| ()) else { return };
    let grid = pyramid.grid();
    for tile in (0..grid.level_count()).flat_map(|level| grid.tiles(level).last()) {
        assert_eq!(pyramid.read_tile(tile).unwrap().dimensions(), grid.tile_size(tile).into());
    }
}

/// Grey pictures of 8 by 8 pixels: in a strip of plain bytes, and in a tile of JPEG.
pub fn tiff() -> Vec<Vec<u8>> {
    let file = |data: &[u8], own_tags: &[(u16, u32)]| {
        let tags = [&[(256, 8), (257, 8), (258, 8), (262, 1)], own_tags].concat();
        let mut file = [b"II*\0", &(8 + data.len() as u32).to_le_bytes()[..], data].concat();
        file.extend((tags.len() as u16).to_le_bytes());
        for (tag, value) in tags {
            // Each is one SHORT.
            file.extend([&tag.to_le_bytes()[..], &[3, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat());
        }
        [file, vec![0; 4]].concat()
    };
    let jpeg = jpeg().remove(0);
    vec![
        file(&[7; 64], &[(273, 8), (279, 64)]),
        file(&jpeg, &[(259, 7), (322, 128), (323, 128), (324, 8), (325, jpeg.len() as u32)]),
    ]
}

/// A JPEG of one grey block, with the tags of a partial panorama.
pub fn jpeg() -> Vec<Vec<u8>> {
    let segment =
        |marker: u8, body: &[u8]| [&[0xff, marker][..], &(body.len() as u16 + 2).to_be_bytes(), body].concat();
    let xmp = b"http://ns.adobe.com/xap/1.0/\0<a GPano:FullPanoWidthPixels='64' GPano:CroppedAreaLeftPixels='8'>\
                <GPano:CroppedAreaTopPixels>4</GPano:CroppedAreaTopPixels></a>";
    let one_code = |class: u8| [&[class, 1][..], &[0; 16]].concat();
    let jpeg = [
        vec![0xff, 0xd8],
        segment(0xe1, xmp),
        segment(0xdb, &[&[0][..], &[1; 64]].concat()),
        segment(0xc0, &[8, 0, 8, 0, 8, 1, 1, 0x11, 0]),
        segment(0xc4, &one_code(0x00)),
        segment(0xc4, &one_code(0x10)),
        segment(0xda, &[1, 1, 0, 0, 63, 0]),
        vec![0x3f, 0xff, 0xd9],
    ];
    vec![jpeg.concat()]
}
