//! DICOM folders: which slices make a volume, and where it lies.

use super::dicom_file::*;
use super::*;
use crate::Axis;
use crate::read::{Kind, Series, kind_of};

fn folder_of(slices: impl IntoIterator<Item = Dicom>) -> Folder {
    let folder = Folder::new();
    for (index, slice) in slices.into_iter().enumerate() {
        folder.write(&format!("study/IM{index}"), slice.file());
    }
    folder
}

fn volume_of(slices: impl IntoIterator<Item = Dicom>) -> Volume {
    open(folder_of(slices).0.path())
}

/// The first value of each slice.
fn column(volume: &Volume) -> Vec<f64> {
    values(volume).into_iter().step_by(6).collect()
}

#[test]
fn slices_are_sorted_along_their_normal_whatever_their_names_and_numbers() {
    let sagittal = |x: i16, number: u32| {
        let slice = Dicom::slice(0.0, x).text(POSITION, format!("{x}\\20\\30")).text(INSTANCE_NUMBER, number);
        slice.text(ORIENTATION, "0\\1\\0\\0\\0\\-1")
    };
    let folder = folder_of([sagittal(3, 1), sagittal(0, 2), sagittal(6, 3), sagittal(3, 1)]);
    folder.write("study/notes.txt", "three slices");
    folder.write("DICOMDIR", Dicom::default().items(0x0004_1220, [Dicom::default().short(ROWS, 1)]).file());
    for name in ["", "study", "study/IM1", "DICOMDIR"] {
        let volume = open(&folder.0.path().join(name));
        assert_eq!(column(&volume), [6.0, 3.0, 0.0]);
        assert_lies_at(&volume, [2.0, 1.0, 2.0], [0.0, 21.0, 28.0]);
        assert_eq!(volume.metadata, crate::Metadata { units: Some(1e-3), up: Some(Axis::Z), times: vec![] });
        assert_eq!(volume.warnings, [""; 0]);
    }
}

#[test]
fn a_tilted_gantry_shears_the_grid() {
    let volume = volume_of([0, 5, 10].map(|z| Dicom::slice(z.into(), z).text(ORIENTATION, "1\\0\\0\\0\\0.8\\-0.6")));
    assert_eq!(column(&volume), [0.0, 5.0, 10.0]);
    assert_lies_at(&volume, [0.0, 1.0, 2.0], [10.0, 21.6, 8.8]);
    assert_eq!(volume.warnings, [""; 0]);
}

#[test]
fn missing_uneven_and_shifted_slices_keep_their_places() {
    let volume = volume_of([0, 2, 4, 8, 12].map(|z| Dicom::slice(z.into(), 10 * z)));
    assert_eq!(column(&volume), [0.0, 20.0, 40.0, 60.0, 80.0, 100.0, 120.0]);
    assert_lies_at(&volume, [0.0, 0.0, 6.0], [10.0, 20.0, 12.0]);
    assert_warns(&volume, "2.00 to 4.00 mm apart");

    let shifted = Dicom::slice(0.0, 0).text(POSITION, "10.5\\20\\1").pixels(&[1, 2, 3, 4, 5, 6]);
    let volume = volume_of([Dicom::slice(0.0, 0), shifted, Dicom::slice(2.0, 0)]);
    assert_eq!(values(&volume)[6..12], [1.0, 1.0, 2.0, 1.0, 4.0, 5.0]);
}

#[test]
fn the_largest_series_is_shown_unless_another_is_chosen() {
    let localizer = Dicom::slice(9.0, 0).series(7).text(IMAGE_TYPE, "ORIGINAL\\PRIMARY\\LOCALIZER");
    let large = [0, 1, 2].map(|z| Dicom::slice(z.into(), 7).series(7));
    let small = [0, 1].map(|z| Dicom::slice(z.into(), 2).series(2).text(MODALITY, "PT"));
    let folder = folder_of(small.into_iter().chain(large).chain([localizer]));
    let path = folder.0.path();
    let volume = open(path);
    assert_eq!(column(&volume), [7.0; 3]);
    let series = |number, modality: &str, depth| Series { number, modality: modality.into(), size: [3, 2, depth] };
    assert_eq!(volume.series, [series(2, "PT", 2), series(7, "MR", 3)]);
    assert_warns(&volume, "--series: 2 (PT, 3x2x2)");

    let choose = |number| open_with(path, 0, &VolumeOptions { series: Some(number), ..VolumeOptions::default() });
    assert_eq!(column(&choose(2).unwrap()), [2.0; 2]);
    assert!(choose(3).unwrap_err().contains("no series 3; it has 2 (PT, 3x2x2), 7 (MR, 3x2x3)"));
    assert_eq!(column(&open(&path.join("study/IM0"))), [2.0; 2]);
}

#[test]
fn repeated_positions_are_time_steps_even_if_a_file_is_missing() {
    let slice = |index: i16| {
        let step = 2 - index / 5;
        let slice = Dicom::slice((index % 5).into(), 100 * step + index % 5).text(0x0020_0100, step + 1);
        slice.text(0x0008_0032, ["115958.5", "120000.5", "120003"][step as usize])
    };
    for missing in [None, Some(7)] {
        let folder = folder_of((0..15).filter(|&index| Some(index) != missing).map(slice));
        for step in 0..3 {
            let volume = open_step(folder.0.path(), step);
            assert_eq!(column(&volume), [0, 1, 2, 3, 4].map(|z| (100 * step + z) as f64));
            assert_eq!(volume.metadata.times, [0.0, 2.0, 4.5]);
            assert_eq!(volume.warnings.len(), usize::from(missing.is_some() && step == 1));
        }
    }
}

#[test]
fn each_frame_of_an_enhanced_file_has_its_own_place_and_scale() {
    let group = |sequence, tag, text: &str| Dicom::default().items(sequence, [Dicom::default().text(tag, text)]);
    let frame = |z: u32| {
        let scale = Dicom::default().text(SLOPE, z);
        group(0x0020_9113, POSITION, &format!("0\\0\\{z}")).items(0x0028_9145, [scale])
    };
    let file = Dicom::slice(99.0, 0)
        .text(FRAMES, 3)
        .items(0x5200_9229, [group(0x0028_9110, PIXEL_SPACING, "7\\7")])
        .items(0x5200_9230, [4, 2, 6].map(frame))
        .pixels(&[[1; 6], [10; 6], [100; 6]].concat());
    for syntax in [IMPLICIT, EXPLICIT, DEFLATED] {
        let volume = open(&Folder::new().write("a.dcm", file.file_in(syntax)));
        assert_eq!(column(&volume), [20.0, 4.0, 600.0]);
        assert_lies_at(&volume, [1.0; 3], [7.0, 7.0, 4.0]);
    }
    assert_survives("a.dcm", &file.file());
    assert_survives("a.dcm", &file.file_in(IMPLICIT));
}

#[test]
fn the_tiles_of_a_mosaic_are_slices_along_its_own_normal() {
    let csa_field = |name: &str, items: &[&str]| {
        let items = items.iter().map(|item| format!("{}{item:\0<4}", "\x04\0\0\0".repeat(4)));
        format!("{name:\0<84}{}", String::from_iter(items))
    };
    let header = csa_field("NumberOfImagesInMosaic", &["3"]) + &csa_field("SliceNormalVector", &["0", "0", "-1"]);
    let pixels = [[1, 1, 1, 2, 2, 2], [1, 1, 1, 2, 2, 9], [3, 3, 3, 0, 0, 0], [3, 3, 3, 0, 0, 0]].concat();
    let mosaic =
        Dicom::slice(0.0, 0).text(IMAGE_TYPE, "ORIGINAL\\MOSAIC").text(0x0029_1010, header).text(0x0018_0088, 5);
    let mosaic = mosaic.short(ROWS, 4).short(COLUMNS, 6).pixels(&pixels);
    let volume = volume_of([mosaic.clone()]);
    assert_eq!(column(&volume), [3.0, 2.0, 1.0]);
    assert_eq!(values(&volume)[11], 9.0);
    assert_lies_at(&volume, [0.0; 3], [10.75, 22.0, -10.0]);
    assert_survives("a.dcm", &mosaic.file());
}

#[test]
fn a_folder_of_other_content_is_no_dicom_folder() {
    let slices = || [0, 1].map(|z| Dicom::slice(z.into(), 0));
    let kind_with = |name: &str| {
        let folder = folder_of(slices());
        folder.write(name, "a");
        kind_of(folder.0.path())
    };
    for name in ["LICENSE.txt", "study/preview.jpg", "viewer/viewer.exe"] {
        assert_eq!(kind_with(name), Some(Kind::Volume), "{name}");
    }
    for name in ["rock.ply", "photos/2024/a.jpg"] {
        assert_eq!(kind_with(name), None, "{name}");
    }
    assert_eq!(kind_of(Folder::new().0.path()), None);
}

#[test]
fn a_link_out_of_the_folder_is_not_followed() {
    let outside = folder_of([Dicom::slice(2.0, 0)]);
    let folder = folder_of([0, 1].map(|z| Dicom::slice(z.into(), 0)));
    std::os::unix::fs::symlink(outside.0.path().join("study/IM0"), folder.0.path().join("link")).unwrap();
    let volume = open(folder.0.path());
    assert_eq!(volume.shape.size.z, 2);
    assert_warns(&volume, "--allow-folder");
}
