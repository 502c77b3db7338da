use glam::Vec3;

use super::damage::assert_file_survives;
use super::*;

#[test]
fn separators_titles_and_names_do_not_change_the_points() {
    assert_spelling_is_ignored("xyz", "1.5 2 3\n4 5 6.5\n");
    for text in [
        "1.5 2 3\n# remark\n4 5 6.5",
        "1.5,2,3\n,,\n4,5,6.5",
        "1.5, 2, 3\n4, 5, 6.5",
        "1.5 , 2 , 3\n4 , 5 , 6.5",
        "1,5;2;3\n4;5;6,5",
        "1,5\t2\t3\n4\t5\t6,5",
        "Survey 1 of 2\n\n//X,Y,Z\n2\n1.5,2,3,9\n4,5,6.5,9",
        "\"Name\",\"Z (m)\",\"Y (m)\",\"X (m)\"\n\"P 1\",3,2,1.5\n\"P 2\",6.5,5,4",
        "Point Northing [m] Easting [m] Elevation [m]\n1 2 1.5 3\n2 5 4 6.5",
    ] {
        assert_eq!(
            model("a.csv", text).meshes[0].positions,
            [Vec3::new(1.5, 2.0, 3.0), Vec3::new(4.0, 5.0, 6.5)],
            "{text}"
        );
    }
}

#[test]
fn colours_and_normals_are_told_apart() {
    let (color, normal) = (Some([255, 51, 0, 255]), Some(Vec3::new(0.0, 0.6, 0.8)));
    for (name, text, expected) in [
        ("a.xyz", "1 2 3 0.5", (None, None)),
        ("a.xyz", "1 2 3 255 51 0", (color, None)),
        ("a.xyz", "1 2 3 1 0.2 0", (color, None)),
        ("a.xyz", "1 2 3 0 0.6 0.8", (None, normal)),
        ("a.xyz", "1 2 3 12.5 -3 7", (None, None)),
        ("a.xyzrgb", "1 2 3 0 0.6 0.8", (Some([0, 153, 204, 255]), None)),
        ("a.asc", "1 2 3 255 51 0 0 0.6 0.8", (color, normal)),
        ("a.asc", "1 2 3 0 0.6 0.8 255 51 0", (color, normal)),
        ("a.txt", "1 2 3 255 51 0 255\n1 2 3 9 9 9 255", (color, None)),
        ("a.txt", "1 2 3 17 255 51 0\n1 2 3 18 9 9 9", (color, None)),
        ("a.txt", "//X Y Z B G R\n1 2 3 0 51 255", (color, None)),
        ("a.pts", "1\n1 2 3 17 255 51 0\n1\n1 2 3 -900 9 9 0", (color, None)),
    ] {
        let mesh = &model(name, text).meshes[0];
        assert_eq!((mesh.colors.first().copied(), mesh.normals.first().copied()), expected, "{name}: {text}");
    }
}

#[test]
fn unnamed_point_numbers_are_not_taken_for_x_in_silence() {
    let table = "1,20,30,5\n2,21,31,5\n3,22,30,6\n";
    assert_warns(&model("a.csv", table), "point numbers");
    assert!(model("a.csv", format!("id,x,y,z\n{table}")).warnings.is_empty());
}

#[test]
fn a_large_distant_survey_keeps_its_order_and_its_millimetres() {
    let east = |point: usize| 500_000.0 + point as f64 / 1000.0;
    let text: String = (0..60_000).map(|point| format!("{} 5400000.002 10\n", east(point))).collect();
    let mesh = &model("a.xyz", text).meshes[0];
    assert_eq!(mesh.positions.len(), 60_000);
    for (point, position) in mesh.positions.iter().enumerate() {
        assert!((mesh.origin + position.as_dvec3()).abs_diff_eq(DVec3::new(east(point), 5_400_000.002, 10.0), 1e-5));
    }
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    assert_refused("a.xyz", "1 2 3\n4 5", "line 2: it has 2 of 3 columns");
    assert_refused("a.xyz", "1 2 x\n4 5 6", "line 1: expected a number, found \"x\"");
    assert_refused("a.csv", "x,y,z\n#N/A,2,3\n4,5,6", "line 2: expected a number, found \"#N/A\"");
    assert_refused("a.pts", "4000000000\n1 2 3\n", "promises 4000000000 points, and holds 1");
    assert_refused("a.txt", "Dear reader,\n", "not a table of points");
    assert_refused("a.xyz", [0; 64], "not text");
}

#[test]
fn damage_is_survived() {
    assert_file_survives("a.pts", "2\n1 2 3 -5 255 0 0 0 0 1\n4 5 6 -7 0 9 0 0 1 0\n");
    assert_file_survives("a.csv", "x;y;z;r;g;b\n1,5;2;3;255;0;0\n4;5;6;0;9;0\n");
}
