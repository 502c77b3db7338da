//! Real files, against what VTK measured in them.

use super::*;

/// The researchers' samples beside the workspace. Only CI insists on them.
fn folder() -> Option<PathBuf> {
    crate::read::tests::samples::folder().map(|folder| folder.join("research"))
}

#[test]
fn samples_measure_as_vtk_says() {
    let Some(folder) = folder() else { return };
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows = Vec::from_iter(table.lines().filter(|line| line.starts_with("vtk/")));
    assert!(!rows.is_empty());
    for row in rows {
        let [name, kind, count, bounds, _] = Vec::from_iter(row.split('\t'))[..] else { panic!("{row}") };
        let path = folder.join(name);
        let bounds: Vec<f64> = bounds.split(' ').map(|word| word.parse().unwrap()).collect();
        if kind == "voxels" {
            let shape = volume_at(&path, 0, None).shape;
            assert_eq!(words(shape.size.to_array()).replace(' ', "x"), count, "{name}");
            assert_eq!(shape.range[..], bounds, "{name}");
            continue;
        }
        checked(read(&path, &ReadOptions::default()).unwrap());
        let found = inspect(&path, &ReadOptions::default()).unwrap();
        assert_eq!(found.triangles.to_string(), count, "{name}");
        assert!(found.warnings.is_empty(), "{name}: {found:?}");
        for (end, expected) in found.min.iter().chain(&found.max).zip(bounds) {
            assert!((end - expected).abs() <= 1e-6 * expected.abs(), "{name}: {found:?}");
        }
    }
}

#[test]
fn the_spheres_have_their_steps_and_parts() {
    let Some(folder) = folder() else { return };
    for (name, step, times, parts) in [
        ("dualSphereAnimation.pvd", 10, 11, 2),
        ("dualSphereAnimation4.pvd", 1, 5, 2),
        ("dualSphereAnimation4NoPart.pvd", 0, 5, 1),
        ("dualSphereAnimation4NoPart.pvd", 1, 5, 2),
        ("dualSphereNoTime.pvd", 0, 0, 2),
        ("dualSphereAnimation/dualSphereAnimation.vtp.series", 3, 11, 1),
    ] {
        let options = ReadOptions { step, ..ReadOptions::default() };
        let model = checked(read(&folder.join("vtk/spheres").join(name), &options).unwrap());
        assert_eq!([model.metadata.times.len(), model.meshes.len()], [times, parts], "{name}");
        assert!(model.meshes.iter().all(|mesh| mesh.triangles.len() == 96 && !mesh.normals.is_empty()), "{name}");
    }
}
