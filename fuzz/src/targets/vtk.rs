//! VTK's files, as models or as volumes. Their format is told by how they start, so one extension serves for all.

use cyclorama_assets::read::{self, Kind, ReadOptions, VolumeOptions};

use crate::files::Files;

const EXTENSIONS: &[&str] = &["vtk"];

pub fn read(input: &[u8]) {
    let files = Files::of(input, EXTENSIONS);
    if read::kind_of(files.first()) != Some(Kind::Volume) {
        drop(files);
        return super::models::read(input, EXTENSIONS);
    }
    if let Ok(volume) = read::read_volume(files.first(), &ReadOptions::default(), &VolumeOptions::default()) {
        let shape = volume.shape;
        assert_eq!(volume.voxels.len(), shape.size.as_usizevec3().element_product() * shape.stored.bytes());
        assert!(shape.bounds().size().length().is_normal() && shape.range[0] <= shape.range[1], "{shape:?}");
    }
}
