//! E57.

use ::e57::RecordValue::Double;
use cyclorama_testbed::damaged;

use super::files::{Scan, e57, mend_checksums};
use super::*;

#[test]
fn scans_stand_in_their_poses_without_their_invalid_points() {
    let file = e57(vec![Scan::station(), Scan { points: Vec::new(), ..Scan::line() }, Scan::line()], |xml| xml);
    let model = model("a.e57", &file);
    let mut expected = vec![DVec3::new(100.0, 202.0, 3.0), DVec3::new(100.0 - 3_f64.sqrt(), 200.0, 4.0)];
    expected.extend((0..10).map(|x| DVec3::X * f64::from(x)));
    assert_near(&positions(&model), &expected, 1e-5);

    let mesh = &model.meshes[0];
    assert_eq!(mesh.colors[..3], [[1, 0, 255, 255], [128, 0, 255, 255], [160, 160, 160, 255]]);
    assert_eq!(field_names(&model), ["intensity", "height"]);
    assert_eq!(mesh.values[0][1], 0.5);
    assert!(mesh.values[0][2].is_nan());
    let summary = summary("a.e57", &file);
    assert_eq!(Vec::from_iter(summary.parts.iter().map(|part| &part.name)), ["hall", "scan 3"]);
    assert_eq!(summary.metadata.units, Some(1.0));
}

#[test]
fn points_that_are_no_numbers_are_left_out() {
    let mut scan = Scan::line();
    scan.points[3][1] = Double(f64::NAN);
    assert_warns(&model("a.e57", e57(vec![scan], |xml| xml)), "no usable coordinates are left out: 1");
}

#[test]
fn damaged_files_are_refused_by_cause() {
    let with = |old: &str, new: &str| e57(vec![Scan::line()], |xml| xml.replace(old, new));
    let mut file = e57(vec![Scan::line()], |xml| xml);
    assert_refused("a.e57", "<html>", "not an E57 file");
    assert_refused("a.e57", &file[..1024], "truncated");
    assert_refused("a.e57", e57(Vec::new(), |xml| xml), "no points");
    assert_refused("a.e57", with("recordCount=\"10\"", "recordCount=\"1000000000\""), "cannot hold");
    assert_refused("a.e57", with("recordCount=\"10\"", "recordCount=\"11\""), "\"scan 1\": it is damaged");
    assert_refused("a.e57", with("<prototype", &"<a>".repeat(100_000)), "levels of nested XML");
    let constant = "type=\"Integer\" minimum=\"1\" maximum=\"1\" a=\"\"";
    assert_refused(
        "a.e57",
        with("type=\"Float\">0</cartesian", &format!("{constant}>0</cartesian")),
        "stores no coordinates",
    );
    file[200] ^= 1;
    assert_refused("a.e57", &file, "checksum");
}

#[test]
fn data_that_makes_no_points_is_not_read_to_its_end() {
    // The XML gives X and Y one bit each, so that their data makes many more values than that of Z.
    let mut scan = Scan::line();
    scan.points = vec![scan.points[1].clone(); 200_000];
    let one_bit = "type=\"Integer\" minimum=\"0\" maximum=\"1\">0</cartesian";
    let edit =
        |xml: String| xml.replacen("type=\"Float\">0</cartesian", one_bit, 2).replace("\"200000\"", "\"400000\"");
    assert_refused("a.e57", e57(vec![scan], edit), "does not add up to whole points");
}

#[test]
fn damage_behind_the_checksums_is_survived() {
    let folder = Folder::new();
    let mut refused = 0;
    for mut file in damaged(&e57(vec![Scan::station(), Scan::line()], |xml| xml)).take(500) {
        file.resize(file.len().next_multiple_of(1024), b' ');
        mend_checksums(&mut file);
        match read(&folder.write("a.e57", file), &ReadOptions::default()) {
            Ok(model) => assert_sound(&model),
            Err(error) => refused += usize::from(error.to_string().contains("a.e57")),
        }
    }
    assert!((1..500).contains(&refused), "{refused}");
}
