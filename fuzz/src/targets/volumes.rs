//! Volumes as far as their bricks, transfer functions as far as their tables, and pictures.

use cyclorama_assets::read::{self, ReadOptions, TransferFile, VolumeOptions};
use cyclorama_assets::volume::{Brick, Bricked, CtScale, Occupancy, Preset};

use crate::files::Files;

pub fn read(input: &[u8]) {
    let files = Files::of(input, &["nrrd", "nhdr", "mha", "mhd", "raw"]);
    if read::is_picture(files.first()) {
        return drop(read::read_picture(files.first(), &ReadOptions::default()));
    }
    let Ok(mut volume) = read::read_volume(files.first(), &ReadOptions::default(), &VolumeOptions::default()) else {
        return;
    };
    let (shape, bounds) = (volume.shape, volume.shape.bounds());
    assert_eq!(volume.voxels.len(), shape.size.as_usizevec3().element_product() * shape.stored.bytes());
    assert!(bounds.size().length().is_normal() && shape.range[0] <= shape.range[1], "{shape:?}");

    let levels = volume.levels();
    assert!(levels.window[0] < levels.window[1] && CtScale::of(&levels).value(0.0).is_finite(), "{levels:?}");
    volume.clear_padding(&levels, None, levels.window[0]);

    let bricked = Bricked::from_volume(&volume).unwrap();
    let window = Preset::Amber.transfer(levels.window).window();
    let occupancy = Occupancy::of(&bricked, window, |entry| entry > 100).unwrap();
    for brick in occupancy.bricks {
        bricked.read_brick(brick.into(), &mut Vec::new()).unwrap();
    }
    for (level, shape) in (0..).zip(bricked.shape().levels()) {
        let last = Brick { level, at: shape.bricks() - 1 };
        bricked.read_brick(last, &mut Vec::new()).unwrap();
    }
}

pub fn read_transfer(input: &[u8]) {
    if let Ok(TransferFile { transfer, .. }) =
        read::read_transfer(Files::of(input, &["csv"]).first(), [-1000.0, 3000.0])
    {
        assert!(transfer.table(0.5).as_flattened().iter().all(|level| (0.0..=1.001).contains(level)), "{transfer:?}");
    }
}

pub fn read_picture(input: &[u8]) {
    if let Ok(picture) = read::read_picture(Files::of(input, &["jpg"]).first(), &ReadOptions::default()) {
        assert!(!picture.pixels.is_empty());
        assert!(picture.crop.is_none_or(|crop| crop.corner.is_finite() && crop.size.is_finite()));
    }
}

/// A JPEG of one grey block, with the tags of a partial panorama.
pub fn pictures() -> Vec<Vec<u8>> {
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
