//! The outer surfaces of unstructured grids.

use super::*;

/// A cell whose points have one digit for each coordinate, in the order of VTK's parametric coordinates.
pub(super) fn one_cell(code: u8, digits: &str) -> String {
    let points = words(digits.chars().filter(char::is_ascii_digit));
    unstructured(&points, &[(code, &words(0..digits.split(' ').count()))], "", "")
}

const HEXAHEDRON_27: &str =
    "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 001 201 221 021 011 211 101 121 110 112 111";
const WEDGE_18: &str = "000 200 020 002 202 022 100 110 010 102 112 012 001 201 021 101 111 011";
pub(super) const HEXAHEDRON_64: &str = "000 300 330 030 003 303 333 033 100 200 310 320 130 230 010 020 103 203 313 323 \
    133 233 013 023 001 002 301 302 331 332 031 032 011 021 012 022 311 321 312 322 101 201 102 202 131 231 132 232 \
    110 210 120 220 113 213 123 223 111 211 121 221 112 212 122 222";
const TETRAHEDRON_35: &str = "000 400 040 004 100 200 300 310 220 130 030 020 010 001 002 003 301 202 103 031 022 013 \
    101 201 102 121 112 211 011 012 021 110 120 210 111";
pub(super) const WEDGE_40: &str = "000 300 030 003 303 033 100 200 210 120 020 010 103 203 213 123 023 013 001 002 301 302 \
    031 032 110 113 101 201 102 202 211 121 212 122 021 011 022 012 111 112";

fn area(model: &Model) -> f64 {
    triangles(model).iter().map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
}

#[test]
fn each_solid_is_closed_and_faces_outwards() {
    let first = |digits: &'static str, count: usize| &digits[..4 * count - 1];
    for (code, digits, count, volume) in [
        (10, "000 600 010 001", 4, 1.0),
        (10, "000 010 600 001", 4, 1.0),
        (11, "000 100 010 110 001 101 011 111", 12, 1.0),
        (12, first(HEXAHEDRON_27, 8), 12, 8.0),
        (13, first(WEDGE_18, 6), 8, 4.0),
        (14, "000 100 110 010 003", 6, 1.0),
        (15, "000 200 210 120 010 001 201 211 121 011", 16, 3.0),
        (16, "100 210 220 130 020 010 101 211 221 131 021 011", 20, 4.0),
        (24, "000 200 020 006 100 110 010 003 103 013", 16, 4.0),
        (25, first(HEXAHEDRON_27, 20), 36, 8.0),
        (26, first(WEDGE_18, 15), 26, 4.0),
        (27, "000 200 220 020 006 100 210 120 010 003 103 113 013", 22, 8.0),
        (29, HEXAHEDRON_27, 48, 8.0),
        (31, first(WEDGE_18, 12), 20, 4.0),
        (32, WEDGE_18, 32, 4.0),
        (33, first(HEXAHEDRON_27, 24), 44, 8.0),
    ] {
        assert_encloses(&vtk_model(&format!("{code}.vtu"), one_cell(code, digits)), count, volume);
    }
}

#[test]
fn the_faces_of_lagrange_and_bezier_cells_do_not_fold() {
    let root = f64::sqrt;
    for (code, digits, count, volume, expected_area) in [
        (71, TETRAHEDRON_35, 64, 64.0 / 6.0, 24.0 + 8.0 * root(3.0)),
        (72, HEXAHEDRON_64, 108, 27.0, 54.0),
        (73, WEDGE_40, 72, 13.5, 27.0 + 9.0 * root(2.0)),
    ] {
        for code in [code, code + 7] {
            let model = vtk_model("a.vtu", one_cell(code, digits));
            assert_encloses(&model, count, volume);
            assert!((area(&model) - expected_area).abs() < 1e-4, "{code}");
        }
    }
    let triangle = "000 400 040 100 200 300 310 220 130 030 020 010 110 210 120";
    assert_eq!(front_area(&vtk_model("a.vtu", one_cell(69, triangle))), 8.0);
}

#[test]
fn older_files_have_two_edges_of_a_lagrange_hexahedron_swapped() {
    let text = one_cell(72, &HEXAHEDRON_64.replace("331 332 031 032", "031 032 331 332"));
    assert_eq!(area(&vtk_model("a.vtu", text.replace("\"2.2\"", "\"0.1\""))), 54.0);
}

#[test]
fn a_lagrange_cell_may_have_a_degree_for_each_axis() {
    let degrees = format!("<CellData HigherOrderDegrees='d'>{}</CellData><Points>", array("Int8", "d", 3, "2 1 0"));
    let text = one_cell(70, "000 200 210 010 100 110");
    let model = vtk_model("a.vtu", text.replace("<Points>", &degrees));
    assert_eq!(front_area(&model), 2.0);
    assert!(model.fields.is_empty());
    assert_refused("a.vtu", text, "6 points fit no degree");
}

#[test]
fn a_rational_bezier_curve_is_an_arc() {
    let weights = array("Float64", "w", 1, &words([1.0, 1.0, 0.5_f64.sqrt()]));
    let data = format!("<PointData RationalWeights='w'>{weights}</PointData><Points>");
    let model = vtk_model("a.vtu", one_cell(75, "100 010 110").replace("<Points>", &data));
    let lines = lines(&model);
    assert_eq!(lines.len(), 2);
    assert!(lines[0][1].abs_diff_eq(Vec3::new(1.0, 1.0, 0.0).normalize(), 1e-6), "{lines:?}");
}

/// A hexahedron with a pyramid on top, which is a polyhedron with these arrays of faces.
pub(super) fn house(faces: &[(&str, &str)]) -> String {
    let faces = String::from_iter(faces.iter().map(|(name, values)| array("Int64", name, 1, values)));
    let cells = [(12, "0 1 2 3 4 5 6 7"), (42, "4 5 6 7 8")];
    unstructured(&format!("{CUBE} 0 0 4"), &cells, &faces, &cell_data("Int32", "id", "1 2"))
}

pub(super) const STREAM: &str = "5 4 4 7 6 5 3 4 5 8 3 5 6 8 3 6 7 8 3 7 4 8";
pub(super) const SHARED_FACES: [(&str, &str); 4] = [
    ("face_connectivity", "4 7 6 5 4 5 8 5 6 8 6 7 8 7 4 8"),
    ("face_offsets", "4 7 10 13 16"),
    ("polyhedron_to_faces", "0 1 2 3 4"),
    ("polyhedron_offsets", "0 5"),
];

#[test]
fn a_face_that_two_cells_share_is_left_out() {
    let cells =
        format!("CELLS 2 32\n8 0 1 2 3 4 5 6 7\n22 {STREAM}\nCELL_TYPES 2\n12 42\nCELL_DATA 2\nSCALARS id int\n1 2");
    let old = legacy(&format!("UNSTRUCTURED_GRID\nPOINTS 9 float\n{CUBE} 0 0 4\n{cells}"));
    for text in [old, house(&[("faces", STREAM), ("faceoffsets", "-1 22")]), house(&SHARED_FACES)] {
        let model = vtk_model("a.vtk", text);
        assert_encloses(&model, 14, 2.0);
        assert_eq!(values(&model, "id"), [&[1.0; 10][..], &[2.0; 4]].concat());
    }
}

#[test]
fn curved_cells_cover_each_other_only_if_neither_is_inside_out() {
    let points = "0 0 0 2 0 0 0 2 0 0 0 2 1 0 0 1 1 0 0 1 0 0 0 1 1 0 1 0 1 1 0 0 -2 0 0 -1 1 0 -1 0 1 -1";
    for (below, count) in [("0 2 1 10 6 5 4 11 13 12", 24), ("0 1 2 10 4 5 6 11 12 13", 32)] {
        let text = unstructured(points, &[(24, "0 1 2 3 4 5 6 7 8 9"), (24, below)], "", "");
        assert_encloses(&vtk_model("a.vtu", text), count, 8.0 / 3.0);
    }
}

#[test]
fn a_duplicate_cell_covers_its_neighbour_and_a_hidden_one_does_not() {
    for (name, ghosts, count) in
        [("vtkGhostType", "0 1", 10), ("vtkGhostType", "0 32", 12), ("vtkGhostLevels", "0 2", 10)]
    {
        let cells = [(12, "0 1 2 3 4 5 6 7"), (14, "4 5 6 7 8")];
        let text = unstructured(&format!("{CUBE} 0 0 4"), &cells, "", &cell_data("UInt8", name, ghosts));
        let model = vtk_model("a.vtu", text);
        assert_eq!(triangles(&model).len(), count);
        assert!(model.fields.is_empty());
    }
}
