//! Real scans, against what other programs measured in them.

use std::path::PathBuf;

use glam::UVec3;

use super::*;
use crate::volume::lattice;

fn folder() -> Option<PathBuf> {
    Some(crate::read::tests::samples::folder()?.join("research"))
}

#[test]
fn medical_samples_measure_as_other_programs_say() {
    let Some(folder) = folder() else { return };
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows = Vec::from_iter(table.lines().filter(|line| line.starts_with("medical/")));
    assert!(!rows.is_empty());
    for row in rows {
        let row = Vec::from_iter(row.split('\t'));
        let shape = open(&folder.join(row[0])).shape;
        let [x, y, z] = shape.size.to_array();
        assert_eq!([format!("{x}x{y}x{z}"), format!("{} {}", shape.range[0], shape.range[1])], row[2..4]);
    }
    let scan = open(&folder.join("medical/dicom"));
    assert_eq!(scan.shape.size, UVec3::new(512, 512, 3));
    assert_eq!(scan.warnings, [""; 0]);
}

/// Each file has an L drawn on the patient's left, and an R on their right.
#[test]
fn both_files_of_the_pair_have_their_letters_on_the_right_sides() {
    let Some(folder) = folder() else { return };
    for name in ["avg152T1_LR_nifti.nii.gz", "avg152T1_RL_nifti.nii.gz"] {
        let volume = open(&folder.join("medical").join(name));
        let voxels = lattice(volume.shape.size).zip(values(&volume));
        let drawn = voxels.filter(|(_, value)| *value == 255.0);
        let sides = Vec::from_iter(drawn.map(|(at, _)| volume.shape.scene_from_grid.transform_point3(at.as_dvec3()).x));
        // X points to the patient's left, and an L takes fewer voxels than an R.
        let left = sides.iter().filter(|&&x| x > 0.0).count();
        assert!(left > 0 && 3 * left < 2 * (sides.len() - left), "{name}: {left} of {}", sides.len());
    }
}
