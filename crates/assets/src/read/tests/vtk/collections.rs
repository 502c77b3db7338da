//! Files that list other files.

use super::*;

/// A unit cube at that X, with one value for its cell.
fn cube(x: u32, name: &str) -> String {
    let coordinate = |(index, word): (usize, &str)| word.parse::<u32>().unwrap() + if index % 3 == 0 { x } else { 0 };
    let points = words(CUBE.split(' ').enumerate().map(coordinate));
    unstructured(&points, &[(12, "0 1 2 3 4 5 6 7")], "", &cell_data("Int32", name, &x.to_string()))
}

#[track_caller]
fn model_at(path: &std::path::Path, step: usize) -> Model {
    checked(read(path, &ReadOptions { step, ..ReadOptions::default() }).unwrap())
}

fn blocks(children: &str) -> String {
    xml("vtkMultiBlockDataSet", "", children)
}

#[test]
fn nested_blocks_are_named_parts_that_share_their_fields() {
    let folder = Folder::new();
    folder.write("a/0.vtu", cube(1, "heat"));
    folder.write("a/1.vtu", cube(3, "salt"));
    folder.write("a/2.vti", image("0 1 0 1 0 1", "", &cell_data("Float32", "heat", "9")));
    folder.write("a/3.vtt", xml("Table", "", ""));
    let inner = "<DataSet name='lid &amp; rim' file='a/0.vtu'/><DataSet/><DataSet file='a\\1.vtu'/>";
    let others = "<DataSet name='air' file='a/2.vti'/><DataSet name='log' file='a/3.vtt'/>";
    let model = checked(folder.model("a.vtm", blocks(&format!("<Block name='pot'>{inner}</Block>{others}"))));

    assert_eq!(model.joint_names, ["pot", "lid & rim", "block 1", "block 2", "air", "log"]);
    assert_eq!(model.joints[3].parent, Some(0));
    assert_eq!(Vec::from_iter(model.instances.iter().map(|instance| instance.joint.unwrap())), [1, 3, 4]);
    assert_eq!(field_names(&model), ["heat", "salt"]);
    assert_eq!(values(&model, "heat"), [[1.0; 12], [9.0; 12]].concat());
    assert_eq!(model.side_files.len(), 4);
    assert_warns(&model, "log is left out");
}

#[test]
fn levels_of_refinement_that_may_overlap_are_warned_of() {
    let folder = Folder::new();
    folder.write("0.vti", image("0 1 0 1 0 1", "", ""));
    folder.write("1.vti", image("0 1 0 1 0 1", "Spacing='0.5 0.5 0.5'", ""));
    let levels = "<Block level='0'><DataSet file='0.vti'/></Block><Block level='1'><DataSet file='1.vti'/></Block>";
    let model = folder.model("a.vthb", xml("vtkOverlappingAMR", "", levels));
    assert_eq!(model.joint_names, ["level 0", "block 0", "level 1", "block 0"]);
    assert_warns(&model, "overlap");
}

#[test]
fn faces_between_pieces_are_left_out() {
    let folder = Folder::new();
    for (name, x) in [("0.vtu", 0), ("1.vtu", 1), ("again.vtu", 1)] {
        folder.write(name, cube(x, "heat"));
    }
    let parallel = |pieces| folder.model("a.pvtu", xml("PUnstructuredGrid", "", pieces));
    assert_encloses(&parallel("<Piece Source='0.vtu'/><Piece Source='1.vtu'/>"), 20, 2.0);
    assert_encloses(&parallel("<Piece Source='again.vtu'/><Piece Source='1.vtu'/>"), 12, 1.0);
}

#[test]
fn the_pieces_of_an_image_are_one_volume_with_their_owners_values() {
    let folder = Folder::new();
    let data = |values, ghosts| {
        format!("<CellData>{}{}</CellData>", array("UInt8", "vtkGhostType", 1, ghosts), array("Int32", "v", 1, values))
    };
    folder.write("t/0.vti", image("0 2 0 1 0 1", "", &data("1 0", "0 1")));
    folder.write("t/1.vti", image("0 3 0 1 0 1", "", &data("0 2 3", "1 0 0")));
    let pieces = "<Piece Extent='0 2 0 1 0 1' Source='0.vti'/><Piece Extent='0 3 0 1 0 1' Source='1.vti'/>";
    folder.write("t/a.pvti", xml("PImageData", "WholeExtent='0 3 0 1 0 1' Spacing='2 2 2'", pieces));
    let steps = "<DataSet timestep='4' file='t/1.vti'/><DataSet timestep='3' file='t/a.pvti'/>";
    let path = folder.write("a.pvd", xml("Collection", "", steps));

    let volume = volume_at(&path, 0, None);
    assert_eq!(voxels(&volume), [1.0, 2.0, 3.0]);
    assert_eq!(volume.shape.spacing(), DVec3::splat(2.0));
    assert_eq!(volume.metadata.times, [3.0, 4.0]);
    assert_eq!(volume.side_files.len(), 3);
    assert_eq!(voxels(&volume_at(&path, 1, None)), [0.0, 2.0, 3.0]);
}

#[test]
fn legacy_pieces_are_placed_by_their_listed_extents() {
    let folder = Folder::new();
    for (name, xs) in [("0.vtk", "0 1"), ("1.vtk", "1 5")] {
        let axes = format!("X_COORDINATES 2 int\n{xs}\nY_COORDINATES 2 int\n0 1\nZ_COORDINATES 2 int\n0 1");
        folder.write(name, legacy(&format!("RECTILINEAR_GRID\nDIMENSIONS 2 2 2\n{axes}")));
    }
    let pieces = "<Piece fileName='0.vtk' extent='0 1 0 1 0 1'/><Piece fileName='1.vtk' extent='1 2 0 1 0 1'/>";
    assert_encloses(&folder.model("a.pvtk", format!("<File dataType='vtkRectilinearGrid'>{pieces}</File>")), 20, 5.0);
}

#[test]
fn a_step_has_its_own_parts_and_those_without_a_time() {
    let folder = Folder::new();
    (0..3).for_each(|x| _ = folder.write(&format!("{x}.vtu"), cube(x, "x")));
    let entries = "<DataSet timestep='10' part='0' file='1.vtu'/><DataSet timestep='9' part='0' file='/far/away/0.vtu'/>\
        <DataSet name='ground' file='2.vtu'/>";
    let path = folder.write("a.pvd", xml("Collection", "", entries));
    for step in 0..2 {
        let model = model_at(&path, step);
        assert_eq!(model.metadata.times, [9.0, 10.0]);
        assert_eq!(model.joint_names, ["part 0", "ground"]);
        assert_eq!(values(&model, "x"), [[step as f32; 12], [2.0; 12]].concat());
    }
    let message = read(&path, &ReadOptions { step: 2, ..ReadOptions::default() }).unwrap_err().to_string();
    assert!(message.contains("no step 2; its steps are 0 to 1"), "{message}");

    let series = r#"{"files": [{"name": "0.vtu", "time": 0.5}, {"name": "2.vtu", "time": 1.5}]}"#;
    let model = model_at(&folder.write("a.vtu.series", series), 1);
    assert_eq!(model.metadata.times, [0.5, 1.5]);
    assert_eq!(values(&model, "x"), [2.0; 12]);
}

#[test]
fn files_that_are_missing_outside_or_circular_are_named() {
    let folder = Folder::new();
    folder.write("outside.vtu", cube(0, "x"));
    folder.write("in/0.vtu", cube(0, "x"));
    for (file, cause) in
        [("gone/0.vtu", "gone/0.vtu"), ("../outside.vtu", "--allow-folder"), ("a.vtm", "within itself")]
    {
        let path = folder.write("in/a.vtm", blocks(&format!("<DataSet file='{file}'/>")));
        let message = read(&path, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
