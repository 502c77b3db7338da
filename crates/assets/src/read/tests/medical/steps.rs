//! NRRD and MetaImage files with four axes.

use super::*;

const NRRD: &str = "NRRD0004\ntype: uchar\ndimension: 4\n";
const META: &str = "NDims = 4\nDimSize = 2 2 2 3\nElementSpacing = 1 1 1 0.5\nElementType = MET_UCHAR\n";

#[test]
fn each_step_is_read_wherever_the_time_axis_is_and_however_the_voxels_are_stored() {
    let folder = Folder::new();
    let in_turn = Vec::from_iter(0..24_u8);
    let interleaved = Vec::from_iter((0..24_u8).map(|index| index % 3 * 8 + index / 3));
    let text = String::from_iter(interleaved.iter().map(|value| format!("{value} ")));
    for (number, part) in in_turn.chunks(4).enumerate() {
        folder.write(&format!("part{number}.raw"), part);
    }
    let last = format!("{NRRD}sizes: 2 2 2 3\nspacings: 1 1 1 0.5\n");
    let first = format!("{NRRD}sizes: 3 2 2 2\nkinds: list domain domain domain\nspacings: 0.5 1 1 1\n");
    let directions = "space directions: (1,0,0,0) (0,1,0,0) (0,0,1,0) (0,0,0,0.5)";
    let files = [
        ("a.nrrd", format!("{last}encoding: raw\n\n"), in_turn.clone()),
        ("a.nrrd", format!("{NRRD}sizes: 2 2 2 3\n{directions}\nencoding: gzip\n\n"), gzip(&in_turn)),
        ("a.nrrd", format!("{first}encoding: raw\n\n"), interleaved.clone()),
        ("a.nrrd", format!("{first}encoding: gzip\n\n"), gzip(&interleaved)),
        ("a.nrrd", format!("{first}encoding: text\n\n"), text.into()),
        ("a.nhdr", format!("{last}encoding: raw\ndata file: part%d.raw 0 5 1 2\n"), Vec::new()),
        ("a.mha", format!("{META}ElementDataFile = LOCAL\n"), in_turn.clone()),
    ];
    for (name, header, voxels) in files {
        let path = folder.write(name, [header.as_bytes(), &voxels].concat());
        for step in 0..3 {
            let volume = open_step(&path, step);
            assert_eq!(values(&volume), Vec::from_iter((8 * step..8 * step + 8).map(|value| value as f64)), "{header}");
            assert_eq!(volume.metadata, crate::Metadata { units: None, up: None, times: vec![0.0, 0.5, 1.0] });
            assert_eq!(volume.warnings, [""; 0]);
        }
        assert!(open_with(&path, 3, &VolumeOptions::default()).unwrap_err().contains("its steps are 0 to 2"));
    }
}

#[test]
fn damaged_steps_are_refused() {
    let header = format!("{NRRD}sizes: 3 2 2 2\nkinds: time space space space\nencoding: raw\n\n");
    assert_survives("a.nrrd", &[header.as_bytes(), &[7; 24]].concat());
}
