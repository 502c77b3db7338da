use glam::{Vec2, Vec3};

use super::damage::assert_file_survives;
use super::*;

const XYZ: &str = "property float x\nproperty float y\nproperty float z\n";
const INDICES: &str = "property list uchar int vertex_indices\n";
const SQUARE: &str = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n";

fn ascii(elements: &str, body: &str) -> String {
    format!("ply\nformat ascii 1.0\n{elements}end_header\n{body}")
}

fn square(face: &str) -> String {
    ascii(&format!("element vertex 4\n{XYZ}element face 1\n{INDICES}"), &format!("{SQUARE}{face}\n"))
}

/// A row of unit squares, among properties and elements of no use to us. With `mixed`, every third is two triangles.
fn ribbon(format: &str, squares: i32, mixed: bool) -> Vec<u8> {
    let faces: Vec<Vec<i32>> = (0..squares)
        .flat_map(|square| {
            let [a, b, c, d] = [0, 2, 3, 1].map(|corner| 2 * square + corner);
            if mixed && square % 3 == 0 { vec![vec![a, b, c], vec![a, c, d]] } else { vec![vec![a, b, c, d]] }
        })
        .collect();
    let mut file = format!(
        "ply\nformat {format} 1.0\nelement camera 1\nproperty int id\nelement vertex {}\nproperty float confidence\n\
         {XYZ}element face {}\nproperty list int int vertex_index\nproperty int flags\nend_header\n",
        2 * squares + 2,
        faces.len()
    )
    .into_bytes();
    let mut record = |values: &[i32], are_floats: bool| {
        for &value in values {
            let bits = if are_floats { (value as f32).to_bits() } else { value as u32 };
            match format {
                "ascii" => file.extend(format!("{value} ").bytes()),
                "binary_little_endian" => file.extend(bits.to_le_bytes()),
                _ => file.extend(bits.to_be_bytes()),
            }
        }
        file.extend((format == "ascii").then_some(b'\n'));
    };
    record(&[7], false);
    (0..2 * squares + 2).for_each(|vertex| record(&[9, vertex / 2, vertex % 2, 0], true));
    faces.iter().for_each(|face| record(&[&[face.len() as i32], &face[..], &[5]].concat(), false));
    file
}

const FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];

#[test]
fn every_encoding_gives_the_same_triangles_across_blocks() {
    let expected = triangles(&model("a.ply", ribbon("ascii", 20_000, false)));
    for (format, mixed) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let model = model("a.ply", ribbon(format, 20_000, mixed));
        assert_eq!(front_area(&model), 20_000.0);
        assert!(triangles(&model) == expected, "{format}, mixed: {mixed}");
    }
}

#[test]
fn a_binary_header_and_a_record_may_be_longer_than_what_is_read_at_first() {
    // The header ends before, at and after the end of the first read.
    let corners = 5_000;
    let elements = format!("element vertex {corners}\n{XYZ}element face 2\nproperty list int int vertex_indices\n");
    let header = |filler: usize| {
        format!(
            "ply\r\nformat binary_little_endian 1.0\r\ncomment {}\r\n{elements}comment\r\nend_header\r\n",
            "x".repeat(filler)
        )
    };
    let circle = (0..corners).map(|corner| Vec2::from_angle(corner as f32 * std::f32::consts::TAU / corners as f32));
    let vertices = circle.flat_map(|at| at.extend(0.0).to_array().map(f32::to_le_bytes));
    let faces = [3, 0, 1, 2, corners].into_iter().chain(0..corners).map(i32::to_le_bytes);
    let body: Vec<u8> = vertices.chain(faces).flatten().collect();
    for length in (65_534..65_542).chain([200, 200_000]) {
        let file = [header(length.max(header(0).len()) - header(0).len()).as_bytes(), &body].concat();
        assert!((front_area(&model("a.ply", &file)) - std::f64::consts::PI).abs() < 1e-3, "{length}");
        assert_refused("a.ply", &file[..file.len() - 1], "face 2 of 2: the file is truncated");
    }
}

#[test]
fn text_may_be_saved_and_wrapped_in_any_way() {
    assert_spelling_is_ignored("ply", &square("4 0 1 2 3"));
    assert_eq!(front_area(&model("a.ply", square("4\n0 1\n2 3"))), 1.0);
}

#[test]
fn a_line_feed_may_be_the_first_byte_of_the_body() {
    let x = f32::from_bits(0x3f80_000a);
    for line_end in ["\r", "\n", "\r\n"] {
        let header = format!("ply\nformat binary_little_endian 1.0\nelement vertex 1\n{XYZ}end_header\n");
        let file = [header.replace('\n', line_end).into_bytes(), [x, 2.0, 3.0].map(f32::to_le_bytes).concat()].concat();
        assert_eq!(summary("a.ply", file).max, [x.into(), 2.0, 3.0], "{line_end:?}");
    }
}

const ENDS: &str = "property int vertex1\nproperty int vertex2\n";
const RGB: &str = "property uchar red\nproperty uchar green\nproperty uchar blue\n";

fn with_edges(faces: &str, properties: &str, edges: &str) -> String {
    let [face_count, edge_count] = [faces, edges].map(|records| records.lines().count());
    let elements = format!("element vertex 4\n{XYZ}element face {face_count}\n{INDICES}element edge {edge_count}\n");
    ascii(&(elements + properties), &format!("{SQUARE}{faces}{edges}"))
}

#[test]
fn edges_are_lines_unless_they_only_repeat_those_of_faces() {
    let corner = Vec3::new(1.0, 1.0, 0.0);
    for text in [with_edges("", ENDS, "0 1\n1 2\n"), with_edges("", INDICES, "3 0 1 2\n")] {
        let found = model("a.ply", &text);
        assert_eq!(lines(&found), [[Vec3::ZERO, Vec3::X], [Vec3::X, corner]]);
        assert_eq!((found.meshes.len(), &found.meshes[1].positions[..]), (2, &[Vec3::Y][..]));
        assert_eq!(summary("a.ply", text).points, 4);
    }
    assert_eq!(model("a.ply", with_edges("4 0 1 2 3\n", ENDS, "0 1\n2 1\n2 3\n3 0\n")).meshes.len(), 1);
    let found = model("a.ply", with_edges("3 0 1 2\n", ENDS, "0 1\n2 3\n"));
    assert_eq!((front_area(&found), lines(&found)), (0.5, vec![[corner, Vec3::Y]]));

    let found = model("a.ply", with_edges("3 0 1 2\n", &format!("{ENDS}{RGB}"), "0 1 255 0 0\n1 2 0 0 255\n"));
    assert_eq!(found.meshes[1].colors, [[255, 0, 0, 255], [255, 0, 0, 255], [0, 0, 255, 255], [0, 0, 255, 255]]);
    assert_refused("a.ply", with_edges("", ENDS, "0 4\n"), "edge 1 of 1: vertex index 4 is out of range");
}

#[test]
fn a_bad_index_costs_only_its_edges() {
    let found = model("a.ply", with_edges("3 0 1 2\n", ENDS, "0 -1\n"));
    assert_eq!((front_area(&found), lines(&found).len()), (0.5, 0));
    assert_warns(&found, "an index names no vertex (indices: 1)");
    assert_eq!(lines(&model("a.ply", with_edges("", INDICES, "4 0 1 9 3\n"))), [[Vec3::ZERO, Vec3::X]]);
}

#[test]
fn a_line_breaks_at_a_vertex_that_is_not_finite() {
    let found = model("a.ply", with_edges("", INDICES, "4 0 1 2 3\n").replace("1 1 0", "nan 1 0"));
    assert_eq!(lines(&found), [[Vec3::ZERO, Vec3::X]]);
    assert_warns(&found, "1 of 4 points");
}

#[test]
fn colours_that_are_all_zero_are_none() {
    let vertices = format!("element vertex 3\n{XYZ}{RGB}");
    let body = "0 0 0 0 0 0\n1 0 0 0 0 0\n0 1 0 0 0 0\n";
    assert!(model("a.ply", ascii(&vertices, body)).meshes[0].colors.is_empty());
    let painted = |color| {
        let text = ascii(&format!("{vertices}element face 1\n{INDICES}{RGB}"), &format!("{body}3 0 1 2 {color}"));
        model("a.ply", text).meshes[0].colors.first().copied()
    };
    assert_eq!([painted("0 0 0"), painted("255 0 0")], [None, Some([255, 0, 0, 255])]);
}

#[test]
fn strips_restart_and_keep_their_winding() {
    let elements = format!("element vertex 4\n{XYZ}element tristrips 1\nproperty list int int vertex_indices\n");
    let model = model("a.ply", ascii(&elements, &format!("{SQUARE}8 0 1 3 2 -1 0 1 2\n")));
    assert_eq!((triangles(&model).len(), front_area(&model)), (3, 1.5));
}

#[test]
fn colours_are_scaled_from_the_range_in_use() {
    for (scalar, values) in
        [("uchar", "255 51 0"), ("float", "1 0.2 0"), ("float", "255 51 0"), ("ushort", "65535 13107 0")]
    {
        let colors = ["red", "green", "blue"].map(|name| format!("property {scalar} {name}\n")).concat();
        let model = model("a.ply", ascii(&format!("element vertex 1\n{XYZ}{colors}"), &format!("0 0 0 {values}")));
        assert_eq!(model.meshes[0].colors, [[255, 51, 0, 255]], "{scalar} {values}");
    }
}

#[test]
fn a_cloud_keeps_its_normals_and_drops_its_holes() {
    let elements = format!("element vertex 3\n{XYZ}property float nx\nproperty float ny\nproperty float nz\n");
    let model = model("a.ply", ascii(&elements, "0 0 0 1 0 0\nnan nan nan 0 1 0\n1 1 1 0 0 1\n"));
    assert_eq!(model.meshes[0].normals, [Vec3::X, Vec3::Z]);
    assert_warns(&model, "1 of 3 points");
}

#[test]
fn a_distant_survey_keeps_its_millimetres() {
    let elements = format!("element vertex 2\n{}", XYZ.replace("float", "double"));
    let found = summary("a.ply", ascii(&elements, "500000.001 5400000.002 10\n500020.003 5400010.004 12\n"));
    assert!(DVec3::new(500_000.001, 5_400_000.002, 10.0).abs_diff_eq(found.min.into(), 1e-5), "{found:?}");
    assert!(DVec3::new(500_020.003, 5_400_010.004, 12.0).abs_diff_eq(found.max.into(), 1e-5), "{found:?}");
}

fn textured(texture: &str) -> String {
    let faces = format!("element face 2\n{INDICES}property list uchar float texcoord\n");
    let body = format!("{SQUARE}3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 0.5 0.25 1 1 0 1\n");
    ascii(&format!("comment TextureFile {texture}\nelement vertex 4\n{XYZ}{faces}"), &body)
}

#[test]
fn texture_seams_split_vertices() {
    let folder = Folder::new();
    folder.write("côté nord.png", png(1, [1, 2, 3, 255]));
    let model = folder.model("a.ply", textured("côté nord.png"));
    let mesh = &model.meshes[0];
    assert_eq!((mesh.positions.len(), mesh.uvs[mesh.triangles[1][0] as usize]), (5, Vec2::new(0.5, 0.75)));
    let texture = model.materials[mesh.material as usize].base_color_texture.unwrap();
    assert_eq!(model.images[texture.image as usize].as_raw(), &[1, 2, 3, 255]);
}

#[test]
fn a_texture_that_cannot_be_had_is_named_in_a_warning() {
    let folder = Folder::new();
    folder.write("wide.png", png(16_385, [0; 4]));
    folder.write("cut.png", &png(64, [0; 4])[..50]);
    for (name, cause) in [("gone.png", ""), ("cut.png", ""), ("wide.png", "the limit is 16384")] {
        let model = folder.model("a.ply", textured(name));
        assert_warns(&model, name);
        assert_warns(&model, cause);
        assert!(model.images.is_empty() && model.side_files.iter().any(|path| path.ends_with(name)));
    }
}

#[test]
fn files_outside_the_folder_need_permission() {
    let folder = Folder::new();
    let outside = folder.write("maps/a.png", png(1, [0; 4]));
    let mut names = vec!["../maps/a.png", "..\\MAPS\\A.png", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.write("model/a.ply", "").with_file_name("link.png")).unwrap();
        names.push("link.png");
    }
    let allowed = ReadOptions { allowed_folders: vec![folder.0.path().join("maps")], ..ReadOptions::default() };
    for name in names {
        let model = folder.model("model/a.ply", textured(name));
        assert!(model.images.is_empty());
        assert_warns(&model, "--allow-folder");
        assert_eq!(read(&folder.0.path().join("model/a.ply"), &allowed).unwrap().images.len(), 1, "{name}");
    }
}

#[test]
fn refusals_name_the_place_and_the_cause() {
    assert_refused("a.ply", square("3 0 1 4"), "line 14: face 1 of 1: vertex index 4 is out of range");
    assert_refused("a.ply", square("3 0 1 -1"), "out of range");
    assert_refused("a.ply", square("3 0 1 x"), "expected a number, found \"x\"");
    assert_refused("a.ply", square("3 0 1 2").replace("1 1 0", "1 nan 0"), "not a finite number");
    assert_refused("a.ply", square("3 0 1 2").replace("vertex 4", "vertex 4000000000"), "promises 4000000000 vertex");
    assert_refused("a.ply", "ply\nformat ascii 1.0\nelement ver", "truncated");
    for format in FORMATS {
        let whole = ribbon(format, 10, true);
        assert_refused("a.ply", &whole[..whole.len() - 9], "truncated");
    }
}

#[test]
fn damage_is_survived() {
    FORMATS.iter().for_each(|format| assert_file_survives("a.ply", ribbon(format, 8, true)));
    assert_file_survives("a.ply", with_edges("3 0 1 2\n", ENDS, "0 1\n2 3\n"));
    assert_file_survives("a.ply", textured("a.png"));
}
