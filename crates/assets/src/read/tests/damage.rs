//! Damaged files give a sound model or an error that names them, and never a panic.

use cyclorama_testbed::damaged;

use super::*;

/// Damages the file `name` in many seeded ways, and reads `model` each time.
pub(super) fn assert_survives(folder: &Folder, model: &str, name: &str, intact: &[u8], rounds: usize) {
    let path = folder.0.path().join(model);
    let mut noticed = 0;
    for bytes in damaged(intact).take(rounds) {
        folder.write(name, &bytes);
        match read(&path, &ReadOptions::default()) {
            Ok(model) => {
                assert_sound(&model);
                noticed += usize::from(!model.warnings.is_empty());
            }
            Err(error) => {
                assert!(error.to_string().contains(model), "{error}");
                noticed += 1;
            }
        }
    }
    assert!(noticed > 0, "no damage to {name} was noticed");
}

pub(super) fn assert_file_survives(name: &str, intact: impl AsRef<[u8]>) {
    assert_survives(&Folder::new(), name, name, intact.as_ref(), 1500);
}

#[test]
fn what_is_no_model_is_refused() {
    assert_refused("empty.ply", "", "empty");
    assert_refused("page.ply", "<html>", "not a PLY file");
    assert_refused("a.glb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull");
    for (name, start) in [("a.stl", "solid a\n"), ("a.ply", "ply\nend_header\n")] {
        assert_refused(name, format!("{start:600}\0\0\0"), "not copied to its end");
    }
    assert_refused("a.stl", [0; 84 + 50 * 100], "not copied to its end");
    assert_refused("drawing.dwg", "AC1032", "no known format");
    let folder = Folder::new();
    for (path, cause) in [(folder.0.path().to_owned(), "it is a folder"), (folder.0.path().join("a.ply"), "a.ply")] {
        assert!(read(&path, &ReadOptions::default()).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn other_kinds_of_file_are_refused_as_what_they_are() {
    for (name, cause) in [
        ("a.MP4", "it is a film"),
        ("a.mkv", "it is a film"),
        ("a.jpg", "it is a picture, not a model"),
        ("a.exr", "it is a sky"),
        ("a.qoi", "save it as PNG"),
        ("a.nrrd", "it is a volume"),
        ("a.toml", "it is a site file"),
        ("a.json", "--site"),
        ("a.show.toml", "it is a show file"),
        ("a.mtl", "give the .obj"),
    ] {
        assert_refused(name, "a", cause);
    }
    assert_refused("download", b"\0\0\0\x18ftypmp42", "it is a film");
    assert_refused("a.ply", png(1, [0; 4]), "it is a picture");
    assert_eq!(summary("a.csv", "Leaftype,x,y,z\noak,1,2,3").points, 1);
}

#[test]
fn a_side_file_is_read_once_and_outlasts_being_cut_short() {
    let folder = Folder::new();
    let side = folder.write("a.bin", [7; 10_000]);
    let mut files = crate::read::SideFiles::of(&side, &ReadOptions::default()).unwrap();
    let first = files.open("a.bin").unwrap();
    assert_eq!(files.open("./A.BIN").unwrap().as_ptr(), first.as_ptr());
    folder.write("a.bin", []);
    assert_eq!(*first, [7; 10_000]);
}
