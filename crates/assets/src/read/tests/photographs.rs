//! Which models are taken for scans whose colours are photographed.

use super::*;

fn is_photographed(model: &Model) -> bool {
    model.materials[model.meshes[0].material as usize].is_photographed
}

/// A textured square whose material has those further statements, and whose texture coordinates end at `span`.
fn textured_obj(statements: &str, span: f32, further_faces: &str) -> Model {
    let folder = Folder::new();
    folder.write("a.png", png(2, [9; 4]));
    folder.write("a.mtl", format!("newmtl bare\nKd 1 0 0\nnewmtl skin\nmap_Kd a.png\n{statements}\n"));
    let corners = format!("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt {span} 0\nvt {span} 1\nvt 0 1");
    folder.model("a.obj", format!("mtllib a.mtl\n{corners}\nusemtl skin\nf 1/1 2/2 3/3 4/4\n{further_faces}"))
}

#[test]
fn an_obj_is_a_scan_if_it_has_nothing_but_an_atlas_of_colours() {
    let has_photograph = |model: Model| model.materials.iter().any(|material| material.is_photographed);
    for statements in ["", "Ks 0 0 0\nNs 10\nKe 0 0 0", "Ks 1 1 1\nNs 0\nillum 2\nTr 1", "Ks 1 1 1\nNs 50\nillum 1"] {
        assert!(has_photograph(textured_obj(statements, 1.0, "")), "{statements}");
    }
    for statements in ["Ks 0.5 0.5 0.5\nNs 250\nillum 2", "Pr 0.5", "Ke 1 0 0", "map_Ks a.png", "norm a.png", "d 0.5"] {
        assert!(!has_photograph(textured_obj(statements, 1.0, "")), "{statements}");
    }
    assert!(!has_photograph(textured_obj("", 4.0, "")), "its texture repeats");
    assert!(!has_photograph(textured_obj("", 1.0, "usemtl bare\nf 1 2 3\n")), "a third of it has no texture");
}

/// 900 vertices in the colours that `color` gives for their numbers, with or without triangles.
fn colored_ply(has_faces: bool, color: impl Fn(u32) -> [u32; 3]) -> Model {
    let face_count = if has_faces { 300 } else { 0 };
    let mut text = String::from("ply\nformat ascii 1.0\nelement vertex 900\n");
    text.extend(["x", "y", "z"].map(|name| format!("property float {name}\n")));
    text.extend(["red", "green", "blue"].map(|name| format!("property uchar {name}\n")));
    text += &format!("element face {face_count}\nproperty list uchar int vertex_indices\nend_header\n");
    for vertex in 0..900 {
        let [red, green, blue] = color(vertex);
        text += &format!("{} {} 0 {red} {green} {blue}\n", vertex / 2, vertex % 2);
    }
    text.extend((0..face_count).map(|face| format!("3 {} {} {}\n", 3 * face, 3 * face + 1, 3 * face + 2)));
    model("a.ply", text)
}

#[test]
fn a_mesh_is_a_scan_if_it_has_more_colours_than_a_painter_or_a_colour_map_gives() {
    assert!(is_photographed(&colored_ply(true, |vertex| [100 + vertex % 30, 80 + vertex / 30, 60])));
    assert!(!is_photographed(&colored_ply(true, |vertex| [100 + vertex % 5, 80, 60])));
    assert!(!is_photographed(&colored_ply(true, |vertex| [240, 10 + vertex % 200, 10 + vertex / 200])));
}

#[test]
fn points_are_a_scan_if_their_colours_vary() {
    assert!(is_photographed(&colored_ply(false, |vertex| [100 + vertex % 5, 80, 60])));
    assert!(!is_photographed(&colored_ply(false, |_| [100, 80, 60])));
}
