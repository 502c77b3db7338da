//! Medical and microscope volumes, and volumes with time steps.

mod dicom;
mod dicom_file;
mod dicom_pixels;
mod nifti;
mod privacy;
mod samples;
mod stack;
mod steps;

use std::path::Path;

use cyclorama_testbed::damaged;
use glam::DVec3;

use super::Folder;
use super::volume::{gzip, values};
use crate::FieldChoice;
use crate::read::{ReadOptions, VolumeOptions, read_volume};
use crate::volume::Volume;

fn open_with(path: &Path, step: usize, given: &VolumeOptions) -> Result<Volume, String> {
    read_volume(path, &ReadOptions { step, ..ReadOptions::default() }, given).map_err(|error| error.to_string())
}

#[track_caller]
fn open(path: &Path) -> Volume {
    open_step(path, 0)
}

#[track_caller]
fn open_step(path: &Path, step: usize) -> Volume {
    open_with(path, step, &VolumeOptions::default()).unwrap()
}

fn field(name: &str) -> VolumeOptions {
    VolumeOptions { field: Some(FieldChoice(name.to_owned())), ..VolumeOptions::default() }
}

#[track_caller]
fn assert_refused(path: &Path, cause: &str) {
    let message = open_with(path, 0, &VolumeOptions::default()).unwrap_err();
    assert!(message.contains(&*path.to_string_lossy()) && message.contains(cause), "no {cause:?} in {message:?}");
}

#[track_caller]
fn assert_warns(volume: &Volume, text: &str) {
    assert!(volume.warnings.iter().any(|warning| warning.contains(text)), "no {text:?} in {:?}", volume.warnings);
}

#[track_caller]
fn assert_lies_at(volume: &Volume, voxel: [f64; 3], expected: [f64; 3]) {
    let found = volume.shape.scene_from_grid.transform_point3(voxel.into());
    assert!(found.abs_diff_eq(DVec3::from(expected), 1e-4), "{voxel:?} lies at {found}, not at {expected:?}");
}

/// Damages a file in many seeded ways. Each gives a sound volume, or an error that names it.
#[track_caller]
fn assert_survives(name: &str, intact: &[u8]) {
    let folder = Folder::new();
    open(&folder.write(name, intact));
    let mut refused = 0;
    for bytes in damaged(intact).take(600) {
        match open_with(&folder.write(name, bytes), 0, &VolumeOptions::default()) {
            Ok(Volume { shape, voxels, metadata, .. }) => {
                assert_eq!(voxels.len(), shape.size.as_usizevec3().element_product() * shape.stored.bytes());
                assert!(shape.scene_from_grid.is_finite() && shape.range[0] <= shape.range[1], "{shape:?}");
                assert!(metadata.times.is_sorted_by(|earlier, later| earlier < later));
            }
            Err(message) => {
                assert!(message.contains(name), "{message}");
                refused += 1;
            }
        }
    }
    assert!(refused > 0, "no damage to {name} was noticed");
}
