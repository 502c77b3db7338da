use glam::Vec3;

use super::damage::assert_file_survives;
use super::*;

const POINTS: [Vec3; 2] = [Vec3::new(1.5, 2.0, 3.0), Vec3::new(4.0, 5.0, 6.5)];

/// Returns the warnings.
#[track_caller]
fn assert_points(name: &str, text: &str) -> Vec<String> {
    let model = model(name, text);
    assert_eq!(model.meshes[0].positions, POINTS, "{text}");
    model.warnings
}

#[test]
fn separators_titles_and_names_do_not_change_the_points() {
    assert_spelling_is_ignored("xyz", "1.5 2 3\n4 5 6.5\n");
    assert_spelling_is_ignored("csv", "name,x,y,z\n\"a, b\",1.5,2,3\nc,4,5,6.5\n");
    for text in [
        "1.5 2 3\n# remark\n4 5 6.5",
        "1.5,2,3\n,,\n4,5,6.5",
        "1.5, 2, 3\n4, 5, 6.5",
        "1.5 , 2 , 3\n4 , 5 , 6.5",
        "1,5;2;3\n4;5;6,5",
        "1,5\t2\t3\n4\t5\t6,5",
        "1.5|2|3\n4|5|6.5\n\x1a",
        "1.5\t2\t3\n4\t\t5\t\t6.5",
        "x\ty\tz\n1.5\t\t2\t\t3\n4\t\t5\t\t6.5",
        "Offset 10 20 30\n1.5 2 3\n4 5 6.5",
        "Survey 1 of 2\n\n//X,Y,Z\n2\n1.5,2,3,9\n4,5,6.5,9",
        "# Columns: z y x value\n3 2 1.5 9\n6.5 5 4 9",
        "# the columns are z y x\n3 2 1.5\n6.5 5 4",
        "Origin,7,8,9\nScale,1,1,1\nid,x,y,z\n1,1.5,2,3\nid,x,y,z\n2,4,5,6.5",
        "\"Name\",\"Z (m)\",\"Y (m)\",\"X (m)\"\n\"P 1\",3,2,1.5\n\"P 2\",6.5,5,4",
        "\"x\" \"y\" \"z\"\n\"1\" 1.5 2 3\n\"2\" 4 5 6.5",
        "Point Northing [m] Easting [m] Elevation [m]\n1 2 1.5 3\n2 5 4 6.5",
        "id,x,y,z\n1,1.5,2,3\n2,4,5,6.5\nTotal,5.5,7,9.5",
        "Point ID X Y Z\n1 1.5 2 3\n2 4 5 6.5",
    ] {
        assert_eq!(assert_points("a.csv", text), [""; 0], "{text}");
    }
}

#[test]
fn the_names_of_other_programs_and_of_surveyors_are_known() {
    for names in [
        "\"Temp\",\"Points:1\",\"Points:0\",\"Points:2\"",
        "Point ID,Points_1,Points_0,Points_2",
        "x,Points[1],Points[0],Points[2]",
        "P,N,E,Z",
        "Pt,North,East,Elev.",
        "Point,Grid Northing (ft),Grid Easting (ft),RL",
        "id,y_m,x_m,z_m",
        "id,Position Y,Position X,Position Z",
        "id,Y,X,Height",
        ",y,x,z",
        "id,y,x,z\n,m,m,m",
        "id,y,x,z\n# in metres\n[-],[m],[m],[m]",
    ] {
        assert_eq!(assert_points("a.csv", &format!("{names}\n7,2,1.5,3\n9,5,4,6.5")), [""; 0], "{names}");
    }
    for names in ["id,y,x,depth", "id,centroid_y,centroid_x,centroid_z"] {
        let warnings = assert_points("a.csv", &format!("{names}\n7,2,1.5,3\n9,5,4,6.5"));
        assert!(warnings[0].starts_with("columns 3, 2 and 4 are taken for x, y and z"), "{warnings:?}");
    }
    assert!(assert_points("a.csv", "lat,lon,alt\n2,1.5,3\n5,4,6.5")[0].contains("degrees"));

    let names = "Normals:0,Normals:1,Normals:2,RGB:0,RGB:1,RGB:2,Points:0,Points:1,Points:2";
    let mesh = &model("a.csv", format!("{names}\n0,0,1,255,51,0,1,2,3")).meshes[0];
    assert_eq!((mesh.normals[0], mesh.colors[0]), (Vec3::Z, [255, 51, 0, 255]));
    assert_refused("a.csv", "ax,ay,az,bx,by,bz\n1,2,3,4,5,6", "columns 1, 2 and 3 or in columns 4, 5 and 6");
    assert_refused("a.csv", "id,x,y\n1,2,3", "no height");
}

#[test]
fn quoted_cells_may_hold_anything() {
    for text in [
        "name,code,x,y,z\nwall,7,1.5,2,3\n\"kerb, north\",8,4,5,6.5",
        "name,code,x,y,z\n\"a; \"\"b\"\", 1, 2\",7,1.5,2,3\n5\" pipe,8,4,5,6.5",
        "code,name,x,y,z\n7,\"two\n9,9,9,9,9\",1.5,2,3\n8,\"\",4,5,6.5",
        "code, name, x, y, z\n7, \"a, b\", 1.5, 2, 3\n8, c, 4, 5, 6.5",
        "name x y z\n\"pole 12\" 1.5 2\t3\nwall 4 5 6.5",
        "name\tx\ty\tz\npole 12\t1.5\t2\t3\n\t4\t5\t6.5",
        "\"1,5\",\"2\",\"3\"\n\"4\",\"5\",\"6,5\"",
        &format!("name,x,y,z\n\"{}\",1.5,2,3\nb,4,5,6.5", "long, ".repeat(200)),
    ] {
        assert_points("a.csv", text);
    }
    assert_eq!(summary("a.csv", "\"1,234.5\",2,3").max[0], 1234.5);
    assert_eq!(summary("a.csv", "1.234,5;2;3").max[0], 1234.5);
    assert_refused("a.csv", "x,y,z\n\"1,234\",2,3", "line 2: the comma in \"1,234\" may mark thousands or decimals");
    assert_refused("a.csv", "x,y,z,name\n1,2,3,a\n1,2,3,\"b\n4,5,6,c\n", "line 3: a cell starts with a quote");
}

#[test]
fn rows_stay_whole_across_blocks() {
    for (names, start, end) in [
        ("name,x,y,z", "\"a, b\",", ",0,0"),
        ("name,x,y,z", "\"a\n1,2\",", ",0,0"),
        ("x\ty\tz\tr\tg\tb", "", "\t0\t0\t\t\t"),
    ] {
        let rows: String = (0..70_000).map(|row| format!("{start}{row}{end}\n")).collect();
        let mesh = &model("a.csv", format!("{names}\n{rows}")).meshes[0];
        let xs = mesh.positions.iter().map(|position| mesh.origin.x + f64::from(position.x));
        assert!(xs.eq((0..70_000).map(f64::from)), "{start:?}");
    }
}

#[test]
fn an_empty_cell_costs_no_more_than_its_point() {
    for separator in [",", ";", "\t"] {
        let text = "id,x,y,z,note,r,g,b\n,1.5,2,3,,,,\n2,9,9,,a,1,1,1\n3,9,NA,9,,1,1,1\n4,4,5,6.5,,255,51,0";
        let model = model("a.csv", text.replace(',', separator));
        assert_eq!(model.meshes[0].positions, POINTS);
        assert_eq!(model.meshes[0].colors, [[255; 4], [255, 51, 0, 255]]);
        assert_warns(&model, "2 of 4 points are left out: a coordinate is missing");
    }
    for first in [",2,3", "1,,3", "x,y,z\n1,,"] {
        assert_warns(&model("a.csv", format!("{first}\n4,5,6")), "1 of 2 points are left out");
    }
    assert_eq!(model("a.csv", "1,2,3,,255,51,0\n1,2,3,0.5,255,51,0").meshes[0].colors, [[255, 51, 0, 255]; 2]);
}

#[test]
fn colours_and_normals_are_told_apart() {
    let color = Some([255, 51, 0, 255]);
    let normal = Some(Vec3::new(0.0, 0.6, 0.8));
    for (name, text, expected) in [
        ("a.xyz", "1 2 3 0.5", (None, None)),
        ("a.xyz", "1 2 3 255 51 0", (color, None)),
        ("a.xyz", "1 2 3 65535 13107 0", (color, None)),
        ("a.xyz", "1 2 3 1 0.2 0", (color, None)),
        ("a.xyz", "1 2 3 0 0.6 0.8", (None, normal)),
        ("a.xyz", "1 2 3 12.5 -3 7", (None, None)),
        ("a.xyz", "1 2 3 3000 1 2", (None, None)),
        ("a.xyz", "1 2 3 0 0 0 0", (None, None)),
        ("a.xyz", "1 2 3 17 0 0 0\n1 2 3 99 0 0 0", (None, None)),
        ("a.pts", "1 2 3 17 0 0 0", (None, None)),
        ("a.xyzrgb", "1 2 3 0 0.6 0.8", (Some([0, 153, 204, 255]), None)),
        ("a.asc", "1 2 3 255 51 0 0 0.6 0.8", (color, normal)),
        ("a.asc", "1 2 3 0 0.6 0.8 255 51 0", (color, normal)),
        ("a.asc", "1 2 3 255 51 0 -7 3000 0 0.6 0.8", (color, normal)),
        ("a.txt", "1 2 3 255 51 0 255\n1 2 3 9 9 9 255", (color, None)),
        ("a.txt", "1 2 3 255 51 0 3000\n1 2 3 9 9 9 3050", (color, None)),
        ("a.txt", "1 2 3 3000 255 51 0\n1 2 3 3050 9 9 9", (color, None)),
        ("a.txt", "1 2 3 255 51 0 17.000\n1 2 3 9 9 9 18.000", (color, None)),
        ("a.txt", "1 2 3 255 51 0 17\n1 2 3 255 51 0 18", (color, None)),
        ("a.txt", "1 2 3 17 255 51 0\n1 2 3 18 255 51 0", (color, None)),
        ("a.txt", "1 2 3 0.5 255 51 0", (color, None)),
        ("a.txt", "//X Y Z B G R\n1 2 3 0 51 255", (color, None)),
        ("a.pts", "1\n1 2 3 17 255 51 0\n1\n1 2 3 -900 9 9 0", (color, None)),
        ("a.pts", "1\n1 2 3 17 255 51 0 0 0 1", (color, Some(Vec3::Z))),
        ("a.pts", "1\n1 2 3 255 51 0 3000", (color, None)),
    ] {
        let mesh = &model(name, text).meshes[0];
        assert_eq!((mesh.colors.first().copied(), mesh.normals.first().copied()), expected, "{name}: {text}");
    }
}

#[test]
fn of_four_columns_of_bytes_the_colour_is_the_three_that_go_together() {
    let table = |row: fn(usize, usize) -> [usize; 4]| -> String {
        let line = |index: usize| row(index * 37 % 200, index * index % 251).map(|value| value.to_string()).join(" ");
        (0..300).map(|index| format!("1 2 3 {}\n", line(index))).collect()
    };
    for row in
        [|light, other| [other, light + 50, light, light / 2], |light, other| [light + 50, light, light / 2, other]]
    {
        assert_eq!(model("a.txt", table(row)).meshes[0].colors[1], [87, 37, 18, 255]);
    }
    let cause = "the colour could be in columns 4, 5 and 6 or in columns 5, 6 and 7; name the columns";
    assert_refused("a.txt", table(|light, other| [light, other, other * light % 256, light * light % 241]), cause);
    assert_refused("a.txt", "1 2 3 17 255 51 9", cause);
}

/// Bytes that have nothing to do with each other.
fn random_bytes(row: usize) -> [usize; 4] {
    blake3::hash(&row.to_le_bytes()).as_bytes().first_chunk().unwrap().map(usize::from)
}

#[test]
fn a_scalar_on_either_side_is_told_from_channels_that_do_not_go_together() {
    type Row = fn([usize; 4]) -> ([usize; 3], usize);
    let kinds: [(&str, bool, Row); 8] = [
        ("a label", false, |[r, g, b, other]| ([r, g, b], other % 5)),
        ("a class", false, |[r, g, b, other]| ([r, g, b], other % 19)),
        ("a palette", false, |[.., other]| ([[255, 0, 0], [0, 255, 0], [0, 0, 255]][other % 3], other % 3)),
        ("an intensity", false, |[class, .., other]| ([[255, 0, 0], [0, 255, 0], [0, 0, 255]][class % 3], other)),
        ("16 bits", false, |[r, g, b, other]| ([r, g, b].map(|byte| byte * 256), other * 200)),
        ("a grey", false, |[r, g, b, _]| ([r, g, b], (r + g + b) / 3)),
        ("one hue", false, |[r, g, b, other]| ([180 + r % 40, 10 + g % 40, 10 + b % 40], other)),
        ("a ramp", true, |[r, g, b, other]| ([r, g, b], other)),
    ];
    for (kind, follows_position, row) in kinds {
        for (is_scalar_first, columns) in [(false, "4, 5 and 6"), (true, "5, 6 and 7")] {
            let line = |index: usize| {
                let ([r, g, b], scalar) = row(random_bytes(index));
                let position = if follows_position { format!("{r}.5 {g}.5 {b}.5") } else { "1 2 3".to_owned() };
                match is_scalar_first {
                    true => format!("{position} {scalar} {r} {g} {b}\n"),
                    false => format!("{position} {r} {g} {b} {scalar}\n"),
                }
            };
            let warnings = model("a.txt", (0..300).map(line).collect::<String>()).warnings;
            assert!(warnings[0].contains(&format!("{columns} for the colour")), "{kind}: {warnings:?}");
        }
    }
}

#[test]
fn a_few_odd_values_do_not_change_the_guess() {
    for (usual, odd) in [("255 51 0", "256 0 0"), ("255 51 0", "300 0.5 -1"), ("1 0.2 0", "1.02 0 0")] {
        let text = format!("1 2 3 {usual}\n").repeat(100) + &format!("1 2 3 {odd}\n");
        assert_eq!(model("a.txt", text).meshes[0].colors[99], [255, 51, 0, 255], "{odd}");
    }
}

#[test]
fn separators_may_be_mixed_and_a_row_may_end_before_its_colour() {
    let orange = [255, 51, 0, 255];
    for text in ["1.5 2 3, 255 51 0\n4 5 6.5, 255 51 0", "1.5,2,3 255 51 0\n4,5,6.5 255 51 0"] {
        assert_points("a.txt", text);
        assert_eq!(model("a.txt", text).meshes[0].colors, [orange; 2]);
    }
    assert_eq!(model("a.txt", "1 2 3\n4 5 6 255 51 0\n7 8 9").meshes[0].colors, [[255; 4], orange, [255; 4]]);
    assert_refused("a.txt", "1 2 3 255 51 0\n4 5 6", "line 2: it has 3 of 6 columns");
    assert_refused("a.txt", "1 2 3 255 51 0\n4 5 6 255\n", "line 2: it has 4 of 6 columns");
}

#[test]
fn a_whole_x_is_not_taken_for_point_numbers() {
    assert_eq!(summary("a.csv", "0,0,5,90,oak\n1,0,6,70,oak\n0,1,7,80,ash").max, [1.0, 1.0, 7.0]);
    assert_eq!(summary("a.xyz", "0 2.5 4.5 90\n1 3.5 5.5 70\n2 1.5 6.5 80").max, [2.0, 3.5, 6.5]);
    assert_eq!(summary("a.xyz", "0 2.5 4.5 0\n1 3.5 5.5 0\n2 1.5 6.5 0").max, [3.5, 6.5, 0.0]);
}

#[test]
fn a_scan_that_starts_black_keeps_its_colours() {
    let text = "1 2 3 0 0 0 17\n".repeat(2000) + &"1 2 3 255 51 9 3000\n".repeat(2000);
    assert_eq!(model("a.txt", text).meshes[0].colors[3999], [255, 51, 9, 255]);
}

#[test]
fn a_guess_is_said_and_what_the_format_fixes_is_not() {
    let taken = "columns 1, 2 and 3 are taken for x, y and z; 5, 6 and 7 for the colour; 8, 9 and 10 for the normal.";
    assert_warns(&model("a.txt", "1 2 3 -5 255 51 0 0 0.6 0.8"), taken);
    for (name, text) in [("a.xyz", "1 2 3"), ("a.pts", "1 2 3 9 255 51 0"), ("a.xyzn", "1 2 3 0 0 1")] {
        assert_eq!(model(name, text).warnings, [""; 0], "{name}");
    }
}

#[test]
fn unnamed_point_numbers_are_not_taken_for_x() {
    for (name, text, columns) in [
        ("a.csv", "1,1.5,2.0,3\n2,4.0,5.0,6.5", "2, 3 and 4"),
        ("a.csv", "100,1.5,2.0,3.0\n250,4.0,5.0,6.5", "2, 3 and 4"),
        ("a.csv", "CP1,1.5,2,3\nCP2,4,5,6.5", "2, 3 and 4"),
        ("site PNEZD.csv", "CP1,2,1.5,3,nail\n7,5,4,6.5,\"oak, old\"", "3, 2 and 4"),
        ("a.txt", "# PENZD\n9 1.5 2 3 iron pin\n7 4 5 6.5 oak", "2, 3 and 4"),
    ] {
        let warnings = assert_points(name, text);
        assert!(warnings[0].starts_with(&format!("columns {columns} are taken for x")), "{text}: {warnings:?}");
    }
    for text in ["1,5400000.5,500000.5,3,oak", "1,500000.5,5400000.5,3,oak"] {
        assert_eq!(summary("a.csv", text).min, [500_000.5, 5_400_000.5, 3.0]);
    }
    assert_refused("a.csv", "1,5000.5,2000.5,3,oak", "it could be PNEZD or PENZD");
    assert_refused("a.csv", "1,20,30,5\n2,21,31,5\n3,22,30,6\n", "could be x or hold point numbers; name the columns");
    // The colour leaves no column for a number.
    assert_eq!(summary("a.xyz", "1 7 8 255 9 9\n2 7 8 255 9 9\n3 7 8 255 9 9").max, [3.0, 7.0, 8.0]);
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
    assert_file_survives("a.txt", "PENZD\n1,2.5,3.5,4,\"a, b\",9\n2,3.5,4.5,5,\"c\nd\",9\n");
    assert_file_survives("a.csv", "x;y;z;r;g;b\n1,5;2;3;255;0;0\n4;5;6;0;9;0\n");
}

#[test]
fn one_odd_colour_does_not_darken_the_others() {
    for (orange, odd) in [("1 0.2 0", "200 0 0"), ("255 51 0", "65535 0 0")] {
        let rows: String = (0..100).map(|x| format!("{x} 0 0 {orange}\n")).collect();
        let model = model("a.txt", format!("x y z r g b\n0 1 0 {odd}\n{rows}"));
        assert_eq!(model.meshes[0].colors[..2], [[255, 0, 0, 255], [255, 51, 0, 255]]);
    }
}
