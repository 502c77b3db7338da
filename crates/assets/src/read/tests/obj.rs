use glam::{Vec2, Vec3, Vec4};

use super::damage::{assert_file_survives, assert_survives};
use super::*;
use crate::model::{Alpha, Material, Wrap};

const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";
const TEXTURED: &str = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0.25\nvt 1\nvn 0 0 1\nusemtl paint\n\
                        f 1/1/1 2/1/1 3/1/1\nf -4/-1 -2/1 -1/1\n";

fn material(folder: &Folder, statements: &str) -> (Material, Model) {
    folder.write("a.mtl", format!("newmtl other\nmap_Kd unused.png\nnewmtl paint\n{statements}\n"));
    let model = folder.model("a.obj", TEXTURED);
    (model.materials[model.meshes[0].material as usize].clone(), model)
}

#[test]
fn a_concave_face_is_not_drawn_as_a_fan() {
    let corners = "v 0 2 0\nv 0 0 0\nv 3 0 0\nv 3 2 0\nv 2 2 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\n";
    let model = model("a.obj", format!("{corners}f 1 2 3 4 5 6 7 8\n"));
    assert_eq!((triangles(&model).len(), front_area(&model)), (6, 5.0));
}

#[test]
fn text_may_be_saved_continued_and_commented_in_any_way() {
    assert_spelling_is_ignored("obj", &format!("{SQUARE}f 1 2 3 4\n"));
    let text =
        "# from C:\\work\\\nf 1/0/0 2// \\\r\n3//7 4 # ahead\nv 0 0 0 1\nv 1 0 0 # second\nv 1 \\\n1 0\nv 0 1 0\n";
    assert_eq!(front_area(&model("a.obj", text)), 1.0);
}

#[test]
fn corners_keep_their_own_coordinates_and_normals() {
    let mesh = &model("a.obj", TEXTURED).meshes[0];
    let corner = |triangle: usize| mesh.triangles[triangle][0] as usize;
    assert_eq!([0, 1].map(|triangle| mesh.uvs[corner(triangle)]), [Vec2::new(0.0, 0.75), Vec2::ONE]);
    assert_eq!([0, 1].map(|triangle| mesh.normals[corner(triangle)]), [Vec3::Z, Vec3::ZERO]);

    let in_step = "v 0 0 0\nvn 1 0 0\nv 1 0 0\nvn 0 1 0\nv 0 1 0\nvn 0 0 1\nf 2//2 3//3 1//1\n";
    assert_eq!(model("a.obj", in_step).meshes[0].normals, Vec3::AXES);
}

#[test]
fn indices_styles_and_colours_carry_across_blocks() {
    let mut text = String::from("s off\n");
    for square in 0..40_000 {
        let color = if (15_000..25_000).contains(&square) { " 0 51 255" } else { "" };
        text.extend([(0, 0), (1, 0), (1, 1), (0, 1)].map(|(x, y)| format!("v {} {y} 0{color}\n", square + x)));
        text += if square == 30_000 { "usemtl late\nf -4 -3 \\\n-2 -1\n" } else { "f -4 -3 \\\n-2 -1\n" };
    }
    let model = model("a.obj", text);
    let groups: Vec<_> = model.meshes.iter().map(|mesh| (mesh.triangles.len(), mesh.faceted)).collect();
    assert_eq!((groups, front_area(&model)), (vec![(60_000, true), (20_000, true)], 40_000.0));
    assert!(triangles(&model).iter().enumerate().all(|(index, corners)| corners[0].x == (index / 2) as f64));
    let colors = [0, 15_000, 29_000].map(|square| model.meshes[0].colors[4 * square]);
    assert_eq!(colors, [[255; 4], [0, 51, 255, 255], [255; 4]]);
}

#[test]
fn a_distant_survey_keeps_its_millimetres() {
    let text = "v 500000.001 5400000.002 10\nv 500020 5400000.002 10\nv 500020 5400010 12\nf 1 2 3\n";
    assert!(triangles(&model("a.obj", text))[0][0].abs_diff_eq(DVec3::new(500_000.001, 5_400_000.002, 10.0), 1e-5));
}

#[test]
fn vertices_without_faces_are_points() {
    let cloud = model("a.obj", SQUARE);
    assert_eq!(cloud.meshes[0].positions.len(), 4);
    assert_warns(&cloud, "no faces");
    assert_warns(&model("a.obj", format!("{SQUARE}f 1 2 3\ncurv 0 1 1 2\nf 1 2\nl 1\n")), "left out (statements: 3)");
}

#[test]
fn lines_and_points_are_meshes_of_their_own() {
    let corner = Vec3::new(1.0, 1.0, 0.0);
    let found = model("a.obj", format!("{SQUARE}l 1/1 2/1 \\\n-2 # open\n"));
    assert_eq!(lines(&found), [[Vec3::ZERO, Vec3::X], [Vec3::X, corner]]);
    assert_eq!((&found.meshes[1].positions[..], found.warnings.len()), (&[Vec3::Y][..], 0));

    let text = format!("{SQUARE}f 1 2 3\nl 1 2 3 4\np 2 4\n");
    let found = model("a.obj", &text);
    assert_eq!((front_area(&found), lines(&found)), (0.5, vec![[corner, Vec3::Y]]));
    assert_eq!(found.meshes[2].positions, [Vec3::X, Vec3::Y]);
    assert_eq!(summary("a.obj", &text).lines, 1);

    let folder = Folder::new();
    folder.write("a.mtl", "newmtl ink\nKd 1 0 0");
    let outlined = folder.model("a.obj", format!("mtllib a.mtl\n{SQUARE}f 1 2 3\nusemtl ink\nl 1 2 3 1\n"));
    let ink = &outlined.materials[outlined.meshes[1].material as usize];
    assert_eq!((lines(&outlined).len(), ink.base_color), (3, Some(Vec4::new(1.0, 0.0, 0.0, 1.0))));
}

#[test]
fn a_bad_index_costs_only_its_lines_or_its_point() {
    let found = model("a.obj", format!("{SQUARE}f 1 2 3\nl 0 1\nl 3 4 9 2\np 7\n"));
    assert_eq!((front_area(&found), lines(&found)), (0.5, vec![[Vec3::new(1.0, 1.0, 0.0), Vec3::Y]]));
    assert_warns(&found, "an index names no vertex (indices: 3)");
}

#[test]
fn only_a_model_that_is_black_throughout_has_no_colours() {
    let text = "v 0 0 0 0 0 0\nv 1 0 0 0 0 0\nv 1 1 0 0 0 0\nv 0 1 0 0 0 0\nf 1 2 3\nusemtl other\nf 1 3 4\n";
    assert!(model("a.obj", text).meshes.iter().all(|mesh| mesh.colors.is_empty()));
    assert_eq!(model("a.obj", text.replace("v 0 1 0 0", "v 0 1 0 1")).meshes[0].colors, [[0, 0, 0, 255]; 3]);
}

#[test]
fn phong_materials_are_translated() {
    let folder = Folder::new();
    let (found, model) = material(&folder, "Kd 1 0.5 0\r\n\tKe 1\nNs 30\nd 0.5\nTr 0.9");
    assert!(found.base_color.unwrap().abs_diff_eq(Vec4::new(1.0, 0.214, 0.0, 0.5), 1e-3), "{found:?}");
    assert_eq!((found.emissive, found.roughness, found.alpha), (Vec3::ONE, 0.5, Alpha::Blend));
    assert!(model.warnings.is_empty() && model.side_files.len() == 1, "{model:?}");
    assert_eq!(material(&folder, "Tr 1").0.alpha, Alpha::Opaque);
    let (unseen, model) = material(&folder, "Kd 1 0 0\nd 0");
    assert_eq!((unseen.base_color.unwrap().w, unseen.alpha), (0.0, Alpha::Mask(0.5)));
    assert_warns(&model, "\"paint\" cannot be seen");
    assert_eq!(material(&folder, "Tr 0.25").0.base_color.unwrap().w, 0.75);
}

const MAPS: &str = "Kd 0 0 0\nmap_Kd -clamp on -s 2 2 1 -o 0.5 0.25 2 côté.png\nmap_d grey.png\nbump -bm 3 blue.png";

fn folder_with_maps() -> Folder {
    let folder = Folder::new();
    folder.write("2 côté.png", png(2, [1, 2, 3, 255]));
    folder.write("grey.png", png(1, [99, 99, 99, 255]));
    folder.write("blue.png", png(1, [128, 128, 255, 255]));
    folder
}

#[test]
fn maps_take_options_masks_and_normals() {
    let folder = folder_with_maps();
    let (found, model) = material(&folder, &MAPS.replace("0.25", "0.25 0"));
    let texture = found.base_color_texture.unwrap();
    assert_eq!((found.base_color, found.alpha, texture.wrap), (Some(Vec4::ONE), Alpha::Mask(0.5), [Wrap::Clamp; 2]));
    assert_eq!((model.images[texture.image as usize][(1, 0)].0, model.images.len()), ([1, 2, 3, 99], 2));
    // The file's (0, 0) goes to its (0.5, 0.25).
    assert_eq!(texture.image_from_uv.transform_point2(Vec2::Y), Vec2::new(0.5, 0.75));
    assert_eq!((found.normal_texture.is_some(), found.normal_scale), (true, 3.0));
    assert_eq!(material(&folder, "d 0\nmap_Kd blue.png\nmap_d grey.png").0.base_color, Some(Vec4::ONE));
    assert_eq!(material(&folder, "bump grey.png").0.normal_texture, None);
}

#[test]
fn side_files_are_found_as_exporters_name_them() {
    let folder = folder_with_maps();
    folder.write("my maps/b.png", png(1, [0; 4]));
    for name in [&b"b.png"[..], b"GREY.PNG", b"C:\\Users\\someone\\grey.png", "\"2 côté.png\"".as_bytes()] {
        folder.write("my maps/a b.mtl", [b"\xef\xbb\xbfnewmtl paint\nmap_Kd ", name].concat());
        let model = folder.model("a.obj", TEXTURED.replace("a.mtl", "my maps\\a b.mtl"));
        assert_eq!(model.images.len(), 1, "{:?}", model.warnings);
    }
}

#[test]
fn a_library_may_be_utf16_but_a_name_in_another_encoding_is_a_warning() {
    let folder = folder_with_maps();
    let utf16 = "\u{feff}newmtl paint\nmap_Kd 2 côté.png".encode_utf16().flat_map(u16::to_le_bytes);
    folder.write("a.mtl", utf16.collect::<Vec<_>>());
    assert_eq!(folder.model("a.obj", TEXTURED).images.len(), 1);
    folder.write("a.mtl", b"# Mat\xe9riau\nnewmtl paint\nmap_Ke grey.png\nmap_Kd 2 c\xf4t\xe9.png");
    let model = folder.model("a.obj", TEXTURED);
    assert_eq!(model.images.len(), 1);
    assert_warns(&model, "save the model as UTF-8");
}

#[test]
fn what_is_missing_or_wrong_in_a_library_is_a_warning() {
    let folder = Folder::new();
    assert_warns(&folder.model("a.obj", TEXTURED), "material library a.mtl");
    assert_warns(&material(&folder, "map_Kd gone.jpg").1, "texture gone.jpg");
    let (found, model) = material(&folder, "Kd spectral a.rfl\nPm 1");
    assert_warns(&model, "a.mtl: line 4: expected a number");
    assert_eq!(found.metallic, 1.0);
    assert_warns(&folder.model("a.obj", TEXTURED.replace("paint", "steel")), "\"steel\" is in no material library");
    assert_warns(&folder.model("below/a.obj", TEXTURED.replace("a.mtl", "../a.mtl")), "--allow-folder");
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    for (face, cause) in [
        ("f 1 2 5", "line 5: vertex index 5 is out of range: there are 4"),
        ("f 1 2 0", "index 0 is out of range"),
        ("f 1 2 -5", "index -5 is out of range"),
        ("vn 0 0 1\nf 1//1 2//1 3//2", "line 6: normal index 2"),
        ("v 1,5 0 0", "expected a number, found \"1,5\""),
        ("v 1 2", "truncated"),
        ("v nan 0 0\nf 1 2 5", "not a finite number"),
        ("f 1 2 3\n\0\0\0", "zero bytes"),
        (&format!("f{}", " 1".repeat(1_000_001)), "too many corners"),
    ] {
        assert_refused("a.obj", format!("{SQUARE}{face}"), cause);
    }
}

#[test]
fn damage_is_survived() {
    assert_file_survives("a.obj", format!("{SQUARE}v 2 2 2 1 0 0\nf 1 2 5 3 4\nl 1 3 5\np 2\ns 0\n{TEXTURED}"));
    let folder = folder_with_maps();
    folder.write("a.obj", TEXTURED);
    assert_survives(&folder, "a.obj", "a.mtl", format!("newmtl paint\nNs 5\nd 0.5\nKe 1 1 1\n{MAPS}").as_bytes(), 1500);
}
