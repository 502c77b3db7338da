use super::damage::assert_file_survives;
use super::*;

/// A row of triangles, each of area 1/2.
fn corners(facet: usize) -> [[f32; 3]; 3] {
    [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].map(|[x, y]| [facet as f32 + x, y, 0.0])
}

fn ascii(facets: usize) -> String {
    let facet = |facet| {
        let vertices = corners(facet).map(|[x, y, z]| format!("vertex {x:e} {y} {z}\n")).concat();
        format!(" facet normal -1.#IND 0 0\nouter loop\n{vertices}endloop\nendfacet\n")
    };
    format!("solid my facet\n{}endsolid my facet\n", (0..facets).map(facet).collect::<String>())
}

fn binary(header: &[u8], count: u32, attributes: &[u16]) -> Vec<u8> {
    let mut file = header.to_vec();
    file.resize(80, b' ');
    file.extend(count.to_le_bytes());
    for (facet, attribute) in attributes.iter().enumerate() {
        file.extend([0; 12]);
        file.extend(corners(facet).as_flattened().iter().flat_map(|number| number.to_le_bytes()));
        file.extend(attribute.to_le_bytes());
    }
    file
}

#[test]
fn both_forms_give_the_same_faceted_triangles() {
    let expected = model("a.stl", ascii(20_000));
    assert_eq!((front_area(&expected), expected.meshes[0].faceted, expected.warnings.len()), (10_000.0, true, 0));
    for (header, count, trailer) in
        [("", 20_000, ""), ("solid part\n", 20_000, ""), ("solid", 20_000, "\r\n"), ("", 0, "")]
    {
        let model = model("a.stl", [&binary(header.as_bytes(), count, &[0; 20_000]), trailer.as_bytes()].concat());
        assert!(triangles(&model) == triangles(&expected) && model.meshes[0].colors.is_empty(), "{header} {count}");
    }
}

#[test]
fn text_may_be_saved_in_any_way_and_hold_several_solids() {
    assert_spelling_is_ignored("stl", &ascii(2));
    assert_eq!(front_area(&model("a.stl", ascii(2).to_uppercase() + &ascii(4))), 3.0);
}

#[test]
fn every_convention_for_colour_is_read() {
    let colors = |header, attributes: [u16; 2]| {
        let model = model("a.stl", binary(header, 2, &attributes));
        [0, 3].map(|vertex| model.meshes[0].colors[vertex])
    };
    assert_eq!(colors(b"VisCAM", [0x801f, 0]), [[0, 0, 255, 255], [200, 200, 200, 255]]);
    assert_eq!(colors(b"COLOR=\x01\x02\x03\xff", [0x001f, 0x8000]), [[255, 0, 0, 255], [1, 2, 3, 255]]);
    assert_eq!(colors(b"COLOR=\x01\x02\x03\xff", [0x801f, 0x801f]), [[1, 2, 3, 255]; 2]);
    assert_eq!(colors(b"COLOR=\x01\x02\x03\xff", [0, 0x8000]), [[0, 0, 0, 255], [1, 2, 3, 255]]);
    assert_eq!(colors(b"COLOR=\x7f\x7f\x7f", [0x801f, 0x8000]), [[255, 0, 0, 255], [0, 0, 0, 255]]);
    assert_eq!(colors(b"COLOR=\x7f\x7f\x7f", [0x001f, 0x8000]), [[255, 0, 0, 255], [127, 127, 127, 255]]);
    assert!(model("a.stl", binary(b"VisCAM", 2, &[0x8000; 2])).meshes[0].colors.is_empty());
}

#[test]
fn truncation_is_refused_or_warned_of() {
    assert_refused("a.stl", binary(b"solid", 3, &[0; 2]), "promises 3 triangles, and it holds 2");
    assert_refused("a.stl", binary(b"", u32::MAX, &[0; 2]), "promises 4294967295 triangles");
    assert_refused("a.stl", binary(b"", 0, &[]), "no triangles");
    assert_refused("a.stl", [0; 30], "truncated");
    assert_refused("a.stl", "<html>", "not an STL file");
    assert_refused("a.stl", ascii(1).replace("vertex 1e0 0 0\n", ""), "line 7: a facet has 2 vertices");
    assert_warns(&model("a.stl", binary(b"", 1, &[0; 2])), "after triangle 1");
    let (whole, folder) = (ascii(2), Folder::new());
    for length in 5..whole.find("endsolid").unwrap() {
        let outcome = read(&folder.write("a.stl", &whole[..length]), &ReadOptions::default());
        assert!(!outcome.is_ok_and(|model| model.warnings.is_empty()), "{:?}", &whole[..length]);
    }
}

#[test]
fn damage_is_survived() {
    assert_file_survives("a.stl", ascii(3));
    assert_file_survives("a.stl", binary(b"solid COLOR=", 3, &[1, 0x8000, 0]));
}
