//! The legacy format, and how arrays become fields.

use super::*;

const SQUARE: &str = "POLYDATA\nPOINTS 4 float\n0 0 0 1 0 0 1 1 0 0 1 0";

pub(super) fn every_attribute() -> String {
    legacy(&format!(
        "{SQUARE}\nMETADATA\nINFORMATION 0\n\nPOLYGONS 1 5\n4 0 1 2 3\nCELL_DATA 1\nTENSORS stress double\n1 2 3 4 5 6 7 8 9\n\
         POINT_DATA 4\nNORMALS n float\n0 0 1 0 0 1 0 0 1 0 0 2\nTEXTURE_COORDINATES uv 2 float\n0 0 1 0 1 1 0 1\n\
         VECTORS flow float\n1 0 0 2 0 0 3 0 0 4 0 0\nMETADATA\nCOMPONENT_NAMES\n\nv\n\n\n\
         SCALARS wall%20heat short\nLOOKUP_TABLE own\n-1 2 3 4\nLOOKUP_TABLE own 1\n0 0 0 1\n\
         FIELD FieldData 4\nlabels 1 4 string\na\n\nb%20c\nd\nNULL_ARRAY\nflags 1 4 bit\n1 0 0 1\n\
         vtkOriginalPointIds 1 4 vtkIdType\n0 1 2 3"
    ))
}

/// A tetrahedron in version 5.1, with a string before its points and bits after them.
pub(super) fn binary() -> Vec<u8> {
    let points = [0.0, 0.0, 0.0, 6.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].map(f64::to_be_bytes).concat();
    let parts: [&[u8]; 11] = [
        b"# vtk DataFile Version 5.1\n\nBINARY\nDATASET UNSTRUCTURED_GRID\nFIELD f 1\nnote 1 2 string\n\xc2a\n\x80\x01b\n",
        b"POINTS 4 double\n",
        &points,
        b"\nCELLS 2 4\nOFFSETS vtktypeint64\n",
        &[0, 4].map(i64::to_be_bytes).concat(),
        b"\nCONNECTIVITY vtktypeint32\n",
        &[0, 1, 2, 3].map(i32::to_be_bytes).concat(),
        b"\nCELL_TYPES 1\n",
        &10_i32.to_be_bytes(),
        b"\nPOINT_DATA 4\nSCALARS flags bit\nLOOKUP_TABLE default\n\xb0\n",
        b"SCALARS blanks unsigned_char 1\nLOOKUP_TABLE default\n\n \t\r\n",
    ];
    parts.concat()
}

#[test]
fn attributes_become_fields() {
    let text = every_attribute();
    for text in [text.replace('\n', "\r\n"), text.replace("SCALARS", "scalars"), format!("\u{feff}{text}"), text] {
        let model = vtk_model("a.vtk", text);
        assert_eq!(field_names(&model), ["stress", "n", "uv", "flow", "wall heat", "flags"]);
        assert_eq!(model.default_field, Some(4));
        assert_eq!(values(&model, "wall heat"), [-1.0, 2.0, 3.0, 4.0]);
        assert_eq!(values(&model, "flags"), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(values(&model, "stress").len(), 18);
        assert_eq!(model.meshes[0].normals[3], 2.0 * Vec3::Z);
    }
}

#[test]
fn binary_arrays_are_big_endian_and_may_start_with_white_space() {
    let model = vtk_model("a.vtk", binary());
    assert_encloses(&model, 4, 1.0);
    assert_eq!(values(&model, "flags"), [1.0, 0.0, 1.0, 1.0]);
    assert_eq!(values(&model, "blanks"), [10.0, 32.0, 9.0, 13.0]);
}

#[test]
fn without_active_scalars_the_first_scalar_or_vector_is_the_default() {
    let model =
        vtk_model("a.vtk", every_attribute().replace("SCALARS wall%20heat short\nLOOKUP_TABLE own\n-1 2 3 4\n", ""));
    assert_eq!(model.fields[model.default_field.unwrap()].name, "flow");
}

#[test]
fn cell_values_follow_vertices_lines_polygons_and_strips_in_that_order() {
    let cells = "TRIANGLE_STRIPS 1 5\n4 0 1 3 2\nPOLYGONS 1 4\n3 0 1 2\nLINES 1 4\n3 1 2 3\nVERTICES 1 3\n2 0 3";
    let model = vtk_model("a.vtk", legacy(&format!("{SQUARE}\n{cells}\nCELL_DATA 4\nSCALARS id int\n1 2 3 4")));
    assert_eq!(values(&model, "id"), [3.0, 4.0, 4.0, 2.0, 2.0, 1.0, 1.0]);
    assert_eq!(front_area(&model), 1.5);
    assert_eq!(lines(&model), [[Vec3::X, Vec3::X + Vec3::Y], [Vec3::X + Vec3::Y, Vec3::Y]]);
}

#[test]
fn active_bytes_in_threes_are_colours() {
    let square = format!("{SQUARE}\nPOLYGONS 2 8\n3 0 1 2\n3 0 2 3");
    let model = vtk_model("a.vtk", legacy(&format!("{square}\nCELL_DATA 2\nCOLOR_SCALARS c 3\n1 0 0 0 0.5 1")));
    let mesh = &model.meshes[0];
    let colors =
        Vec::from_iter(mesh.triangles.iter().map(|corners| corners.map(|corner| mesh.colors[corner as usize])));
    assert_eq!(colors, [[[255, 0, 0, 255]; 3], [[0, 128, 255, 255]; 3]]);
    assert_eq!(model.default_field, None);

    let data = format!("POINT_DATA 4\nSCALARS c unsigned_char 4\n{}", words(1..=16));
    let model = vtk_model("a.vtk", legacy(&format!("{square}\n{data}")));
    assert_eq!(model.meshes[0].colors[3], [13, 14, 15, 16]);
    assert_eq!(model.materials[model.meshes[0].material as usize].alpha, crate::model::Alpha::Blend);
}

#[test]
fn a_concave_polygon_far_from_the_origin_keeps_its_shape() {
    let corners = [[2.0, 0.0], [2.0, 1.0], [1.0, 1.0], [1.0, 2.0], [0.0, 2.0], [0.0, 0.0]];
    let points = words(corners.iter().flat_map(|[x, y]| [5e6 + x / 64.0, 7e6 + y / 64.0, 0.0]));
    let model =
        vtk_model("a.vtk", legacy(&format!("POLYDATA\nPOINTS 6 double\n{points}\nPOLYGONS 1 7\n6 0 1 2 3 4 5")));
    assert_eq!(front_area(&model), 3.0 / 4096.0);
}

#[test]
fn points_without_cells_are_a_cloud_less_those_that_are_nowhere() {
    let model =
        vtk_model("a.vtk", legacy("POLYDATA\nPOINTS 3 float\n1 2 3 nan 0 0 4 5 6\nPOINT_DATA 3\nSCALARS s int\n7 8 9"));
    assert_eq!(values(&model, "s"), [7.0, 9.0]);
    assert_warns(&model, "1 triangles, lines or points are left out");
}

#[test]
fn blocks_within_one_file_are_parts() {
    let child = legacy(SQUARE);
    let text = legacy(&format!("MULTIBLOCK\nCHILDREN 2\nCHILD -1\nENDCHILD\nCHILD 0 [a lid]\n{child}ENDCHILD"));
    assert_eq!(vtk_model("a.vtk", text).joint_names, ["a lid"]);
}
