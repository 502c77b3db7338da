//! Images as volumes, and grids as surfaces.

use super::*;

#[test]
fn an_image_lies_where_its_extent_and_its_direction_say() {
    let placing = "Origin='10 20 30' Spacing='1 2 3' Direction='0 -1 0 1 0 0 0 0 1'";
    let vectors = array("Float64", "flow", 2, &words([3, 4].repeat(12)));
    let scalars = array("UInt8", "heat", 1, &words(0..12));
    let data = format!("<PointData Scalars='heat'>{vectors}{scalars}</PointData>{}", cell_data("Int8", "heat", "-5 6"));
    let folder = Folder::new();
    let path = folder.write("a.vti", image("1 3 1 2 0 1", placing, &data));

    let volume = volume_at(&path, 0, None);
    assert_eq!(voxels(&volume), Vec::from_iter((0..12).map(f64::from)));
    assert_eq!(volume.shape.scene_from_grid.transform_point3(DVec3::X), DVec3::new(8.0, 22.0, 30.0));
    assert_eq!(volume.fields.len(), 3);
    assert_eq!(voxels(&volume_at(&path, 0, Some("flow"))), [5.0; 12]);
    assert_eq!(voxels(&volume_at(&path, 0, Some("flow:y"))), [4.0; 12]);

    let of_cells = volume_at(&path, 0, Some("heat:cells"));
    assert_eq!(voxels(&of_cells), [-5.0, 6.0]);
    assert_eq!(of_cells.shape.scene_from_grid.translation, DVec3::new(7.0, 21.5, 31.5));

    let given = VolumeOptions { field: Some(FieldChoice("salt".to_owned())), ..VolumeOptions::default() };
    let message = read_volume(&path, &ReadOptions::default(), &given).unwrap_err().to_string();
    assert!(message.contains("no field \"salt\"; it has \"flow\""), "{message}");
}

#[test]
fn structured_points_are_a_volume_even_after_values_of_the_whole() {
    let header = "STRUCTURED_POINTS\nFIELD f 1\nTIME 1 1 double\n3\nDIMENSIONS 2 2 2\nASPECT_RATIO 1 2 3\nORIGIN 1 1 1";
    let text = legacy(&format!("{header}\nPOINT_DATA 8\nFIELD f 1\nv 1 8 float\n{}", words(0..8)));
    let volume = volume_at(&Folder::new().write("a.vtk", text), 0, None);
    assert_eq!(volume.shape.bounds().max, DVec3::new(2.0, 3.0, 4.0));
    assert_eq!(volume.shape.range, [0.0, 7.0]);
}

#[test]
fn an_image_that_is_flat_or_has_no_values_is_a_model() {
    let sheet = vtk_model("a.vti", image("0 2 0 1 0 0", "", &point_data("v", "1 2 3 4 5 6")));
    assert_eq!(front_area(&sheet), 2.0);
    assert_eq!(values(&sheet, "v"), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(lines(&vtk_model("a.vti", image("0 0 0 0 0 1", "", &point_data("v", "1 2")))), [[Vec3::ZERO, Vec3::Z]]);

    assert_encloses(&vtk_model("a.vti", image("0 2 0 1 0 1", "", "<PointData/>")), 20, 2.0);
    assert_encloses(&vtk_model("a.vtk", legacy("STRUCTURED_POINTS\nDIMENSIONS 4001 4001 4001")), 12, 64e9);
}

#[test]
fn a_rectilinear_grid_shows_its_outside_and_its_holes() {
    let axes = "X_COORDINATES 4 float\n3 2 1 0\nY_COORDINATES 4 int\n0 1 2 3\nZ_COORDINATES 4 double\n0 1 3 6";
    let grid = format!("RECTILINEAR_GRID\nDIMENSIONS 4 4 4\n{axes}");
    assert_encloses(&vtk_model("a.vtk", legacy(&grid)), 108, 54.0);

    let ghosts = words((0..27).map(|cell| if cell == 13 { 32 } else { 0 }));
    let text = legacy(&format!("{grid}\nCELL_DATA 27\nFIELD f 1\nvtkGhostType 1 27 unsigned_char\n{ghosts}"));
    assert_encloses(&vtk_model("a.vtk", text), 120, 52.0);
}

#[test]
fn a_blanked_point_hides_the_cells_around_it() {
    let points = words(lattice(glam::UVec3::new(3, 2, 2)).flat_map(|at| at.to_array()));
    let blanking = format!("BLANKING 12 unsigned_char\n0 {}", words([1; 11]));
    let text = legacy(&format!("STRUCTURED_GRID\nDIMENSIONS 3 2 2\n{blanking}\nPOINTS 12 float\n{points}"));
    assert_encloses(&vtk_model("a.vtk", text), 12, 1.0);
}
