//! NIfTI files.

use super::*;
use crate::Axis;
use crate::read::{Kind, kind_of};

/// A header of either version, to which the voxels are added.
#[derive(Clone)]
struct Nifti {
    bytes: Vec<u8>,
    is_second: bool,
    is_big_endian: bool,
}

impl Nifti {
    fn of_version(is_second: bool, is_big_endian: bool, sizes: &[i64], datatype: i16) -> Self {
        let length: u32 = if is_second { 540 } else { 348 };
        let mut file = Self { bytes: vec![0; length as usize + 4], is_second, is_big_endian };
        file.put(0, &length.to_le_bytes());
        file.put(if is_second { 12 } else { 70 }, &datatype.to_le_bytes());
        for (index, size) in [sizes.len() as i64].iter().chain(sizes).enumerate() {
            let (start, bytes) = if is_second { (16, 8) } else { (40, 2) };
            file.put(start + index * bytes, &size.to_le_bytes()[..bytes]);
        }
        let (start, magic) = if is_second { (4, b"n+2\0") } else { (344, b"n+1\0") };
        file.bytes[start..start + 4].copy_from_slice(magic);
        file.reals([76, 104], &[1.0, 2.0, 3.0, 4.0, 500.0])
    }

    fn new(sizes: &[i64], datatype: i16) -> Self {
        Self::of_version(false, false, sizes, datatype)
    }

    fn put(&mut self, offset: usize, little_endian: &[u8]) {
        let place = &mut self.bytes[offset..offset + little_endian.len()];
        place.copy_from_slice(little_endian);
        if self.is_big_endian {
            place.reverse();
        }
    }

    /// There is an offset for each version.
    fn reals(mut self, offsets: [usize; 2], reals: &[f64]) -> Self {
        for (index, &real) in reals.iter().enumerate() {
            match self.is_second {
                true => self.put(offsets[1] + 8 * index, &real.to_le_bytes()),
                false => self.put(offsets[0] + 4 * index, &(real as f32).to_le_bytes()),
            }
        }
        self
    }

    /// Turns it by a quarter about Z, with a mirrored third axis.
    fn with_qform(mut self) -> Self {
        if self.is_second {
            self.put(344, &[1, 0, 0, 0])
        } else {
            self.put(252, &[1, 0])
        }
        self.reals([76, 104], &[-1.0]).reals([256, 352], &[0.0, 0.0, 0.5_f64.sqrt(), 10.0, 20.0, 30.0])
    }

    fn with_sform(mut self) -> Self {
        if self.is_second {
            self.put(348, &[2, 0, 0, 0])
        } else {
            self.put(254, &[2, 0])
        }
        self.reals([280, 400], &[0.0, 0.0, 5.0, 1.0, 6.0, 0.0, 0.0, 2.0, 0.0, 7.0, 0.0, 3.0])
    }

    fn with_voxels(&self, voxels: &[u8]) -> Vec<u8> {
        [&self.bytes, voxels].concat()
    }
}

pub(super) fn two_voxels() -> Vec<u8> {
    Nifti::new(&[2, 1, 1], 2).with_voxels(&[8, 9])
}

#[test]
fn both_versions_and_byte_orders_are_scaled_and_placed_in_the_patients_frame() {
    let folder = Folder::new();
    for (is_second, is_big_endian) in [(false, false), (false, true), (true, false), (true, true)] {
        let plain = Nifti::of_version(is_second, is_big_endian, &[3, 1, 1], 4).reals([112, 176], &[0.5, 100.0]);
        let voxels = [-4, 2, 600].map(if is_big_endian { i16::to_be_bytes } else { i16::to_le_bytes }).concat();
        let read = |file: &Nifti| open(&folder.write("a.nii.gz", gzip(&file.with_voxels(&voxels))));

        let by_sform = read(&plain.clone().with_qform().with_sform());
        assert_eq!(values(&by_sform), [98.0, 101.0, 400.0]);
        assert_eq!(by_sform.metadata, crate::Metadata { units: Some(1e-3), up: Some(Axis::Z), times: vec![] });
        assert_eq!(by_sform.warnings, [""; 0]);
        assert_lies_at(&by_sform, [1.0; 3], [-6.0, -8.0, 10.0]);
        assert_lies_at(&read(&plain.clone().with_qform()), [1.0; 3], [-7.0, -22.0, 26.0]);
        assert_lies_at(&read(&plain), [2.0, 1.0, 1.0], [2.0, -3.0, 4.0]);
        assert_warns(&read(&plain), "left and right");
    }
}

#[test]
fn steps_and_components_are_chosen() {
    let folder = Folder::new();
    let mut header = Nifti::new(&[1, 1, 1, 2, 2], 2);
    // Its units are micrometres and milliseconds.
    header.put(123, &[3 | 16]);
    let file = header.with_voxels(&[3, 5, 4, 12]);
    for path in [folder.write("a.nii", &file), folder.write("a.nii.gz", gzip(&file))] {
        assert_eq!([0, 1].map(|step| values(&open_step(&path, step))), [[5.0], [13.0]]);
        assert_eq!(values(&open_with(&path, 1, &field("vector:y")).unwrap()), [12.0]);
        assert_eq!(open(&path).metadata.times, [0.0, 0.5]);
        assert_eq!(open(&path).metadata.units, Some(1e-6));
    }
    let colors = folder.write("a.nii", Nifti::new(&[2, 1, 1], 2304).with_voxels(&[2, 3, 6, 255, 0, 4, 0, 255]));
    assert_eq!(values(&open(&colors)), [7.0, 4.0]);
    assert_eq!(values(&open_with(&colors, 0, &field("rgb:1")).unwrap()), [3.0, 4.0]);
}

#[test]
fn a_pair_opens_by_either_file() {
    let folder = Folder::new();
    let mut header = Nifti::new(&[2, 1, 1], 2).with_sform();
    header.bytes[345] = b'i';
    let header_path = folder.write("a.hdr", &header.bytes[..348]);
    assert_refused(&header_path, "its .img file");
    for path in [header_path, folder.write("a.img", [8, 9])] {
        assert_eq!(kind_of(&path), Some(Kind::Volume));
        assert_eq!(values(&open(&path)), [8.0, 9.0]);
    }
    assert_eq!(kind_of(&folder.write("sky.hdr", "#?RADIANCE\n")), Some(Kind::Sky));
}

#[test]
fn damaged_and_oversized_files_are_refused() {
    let folder = Folder::new();
    let huge = Nifti::new(&[2000, 2000, 2000], 4).with_voxels(&[]);
    assert_refused(&folder.write("a.nii", &huge), "truncated");
    assert_refused(&folder.write("a.nii.gz", gzip(&huge)), "cannot hold");
    assert_refused(&folder.write("a.nii", Nifti::new(&[20_000, 1, 1], 2).bytes), "voxels along one side");
    let intact = Nifti::new(&[2, 2, 2, 2], 2).with_qform().with_voxels(&[1; 16]);
    assert_survives("a.nii", &intact);
    assert_survives("a.nii.gz", &gzip(&intact));
    assert_survives("a.nii", &Nifti::of_version(true, true, &[2, 1, 2, 1, 2], 2).with_sform().with_voxels(&[1; 8]));
}
