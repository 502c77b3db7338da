//! No patient's name reaches a message or the cache, and the cache still notices every change.

use std::cell::Cell;
use std::fs;

use super::dicom_file::*;
use super::*;
use crate::Cache;
use crate::volume::{Appearance, PreparedVolume};

const NAME: &str = "Zebedee";

/// The name is in the patient's name, in the descriptions, and wherever else text may be.
fn named_slice(height: f64) -> Dicom {
    let tags = [0x0010_0010, 0x0010_0020, 0x0008_1030, 0x0008_103e, 0x0028_1054, 0x0028_0004, MODALITY, IMAGE_TYPE];
    tags.into_iter().fold(Dicom::slice(height, 5), |slice, tag| slice.text(tag, NAME))
}

/// Also tells whether the volume had to be read.
fn prepare(cache: &Cache, path: &Path) -> (PreparedVolume, bool) {
    let was_read = Cell::new(false);
    let given = VolumeOptions::default();
    let prepared =
        cache.prepare_volume(path, &ReadOptions::default(), &given, &Appearance::default(), &|_| was_read.set(true));
    (prepared.unwrap(), was_read.get())
}

#[track_caller]
fn assert_entries_lack_the_name(cache: &Cache, count: usize) {
    let entries = Vec::from_iter(fs::read_dir(cache.folder()).unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(entries.len(), count);
    for entry in entries {
        assert_eq!(memchr::memmem::find(&fs::read(entry).unwrap(), NAME.as_bytes()), None);
    }
}

#[test]
fn the_name_is_in_no_message_and_in_no_entry_of_the_cache() {
    let folder = Folder::new();
    let write = |name: &str, bytes: &[u8]| folder.write(&format!("{NAME}/{NAME} head/{NAME}_{name}.dcm"), bytes);
    let first = write("1", &named_slice(0.0).file());
    write("2", &named_slice(1.0).file());
    write("other series", &named_slice(0.0).series(2).file());
    write("cut", &named_slice(2.0).file()[..250]);
    write("syntax", &named_slice(3.0).file_in(NAME));
    write("text", NAME.as_bytes());
    std::os::unix::fs::symlink(NAME, first.with_file_name(format!("{NAME}.dcm"))).unwrap();

    let volume = open(folder.0.path());
    assert_eq!(volume.warnings.len(), 5, "{:?}", volume.warnings);
    assert!(!format!("{volume:?}").contains(NAME));

    let cache_folder = Folder::new();
    let cache = Cache::at(cache_folder.0.path());
    for path in [folder.0.path(), &folder.0.path().join(NAME), &first] {
        assert!(!format!("{:?}", prepare(&cache, path).0).contains(NAME));
    }
    assert_entries_lack_the_name(&cache, 3);

    write("2", &named_slice(1.0).fragments(&[NAME.as_bytes()]).file_in("1.2.840.10008.1.2.4.70"));
    let error = open_with(folder.0.path(), 0, &VolumeOptions::default()).unwrap_err();
    assert!(error.contains("series 1: slice 2") && !error.contains(NAME), "{error}");
}

#[test]
fn an_entry_goes_stale_when_a_slice_is_changed_added_or_removed() {
    let folder = Folder::new();
    let write = |z: u8| folder.write(&format!("inner/{z}"), Dicom::slice(z.into(), 0).file());
    let first = write(0);
    write(1);
    let cache_folder = Folder::new();
    let cache = Cache::at(cache_folder.0.path());
    let assert_read_once = |depth: u32| {
        for path in [folder.0.path(), &first] {
            for is_read in [true, false] {
                let (prepared, was_read) = prepare(&cache, path);
                assert_eq!(was_read, is_read);
                assert_eq!(prepared.bricked.shape().size.z, depth);
                assert_eq!(prepared.metadata.up, Some(crate::Axis::Z));
            }
        }
    };
    assert_read_once(2);
    let added = write(2);
    assert_read_once(3);
    fs::File::open(&added).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_read_once(3);
    fs::remove_file(added).unwrap();
    assert_read_once(2);
}

#[test]
fn the_cache_keeps_no_path_of_nifti_files_or_of_stacks_either() {
    let folder = Folder::new();
    let nifti = super::nifti::two_voxels();
    folder.write(&format!("{NAME}.img"), &nifti);
    let paths = [
        folder.write(&format!("{NAME}.nii"), &nifti),
        folder.write(&format!("{NAME}.hdr"), &nifti),
        folder.write(&format!("{NAME}.tif"), super::stack::tiff(0..3, "")),
        folder.0.path().join(NAME),
    ];
    for number in 0..3 {
        folder.write(&format!("{NAME}/{NAME}{number}.tif"), super::stack::tiff(number..number + 1, ""));
    }
    let cache = Cache::at(folder.0.path().join("cache"));
    for path in paths {
        assert!(prepare(&cache, &path).1);
        assert!(!prepare(&cache, &path).1);
    }
    assert_entries_lack_the_name(&cache, 4);
}
