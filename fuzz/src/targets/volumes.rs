//! Volumes as far as their bricks, and transfer functions as far as their tables.

use cyclorama_assets::read::{self, ReadOptions, TransferFile, VolumeOptions};
use cyclorama_assets::volume::{Brick, Bricked, CtScale, Occupancy, Preset};

use crate::files::Files;

pub fn read(input: &[u8]) {
    let files = Files::of(input, &["nrrd", "nhdr", "mha", "mhd", "raw"]);
    if read::is_picture(files.first()) {
        return super::pictures::prepare(files.first());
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
