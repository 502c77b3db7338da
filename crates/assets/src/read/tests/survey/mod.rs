//! Surveys.

mod e57;
mod files;
mod las;
mod preparing;
mod units;

use super::*;
use crate::Axis;

/// Every point, in the model's coordinates.
fn positions(model: &Model) -> Vec<DVec3> {
    model.meshes.iter().flat_map(|mesh| mesh.positions.iter().map(|at| mesh.origin + at.as_dvec3())).collect()
}

fn position(point: &::las::Point) -> DVec3 {
    DVec3::new(point.x, point.y, point.z)
}

fn field_names(model: &Model) -> Vec<&str> {
    model.fields.iter().map(|field| field.name.as_str()).collect()
}

#[track_caller]
fn assert_near(found: &[DVec3], expected: &[DVec3], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in std::iter::zip(found, expected) {
        assert!(found.abs_diff_eq(*expected, tolerance), "{found} is not {expected}");
    }
}

#[test]
fn surveys_measure_as_laspy_and_pye57_say() {
    let Some(folder) = super::samples::folder().map(|folder| folder.join("research")) else { return };
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows = Vec::from_iter(table.lines().filter(|line| line.starts_with("survey/")));
    assert!(!rows.is_empty());
    for row in rows {
        let columns = Vec::from_iter(row.split('\t'));
        let found = inspect(&folder.join(columns[0]), &ReadOptions::default()).unwrap();
        let ends = Vec::from_iter(columns[3].split(' ').map(|end| end.parse::<f64>().unwrap()));
        assert_eq!(found.points.to_string(), columns[2], "{row}");
        assert_near(
            &[found.min.into(), found.max.into()],
            &[DVec3::from_slice(&ends), DVec3::from_slice(&ends[3..])],
            1e-6,
        );
        assert_eq!(found.metadata.units, Some(if row.contains("autzen") { 0.3048 } else { 1.0 }), "{row}");
        assert_eq!(found.metadata.up, Some(Axis::Z));
        assert!(found.warnings.is_empty(), "{row}: {:?}", found.warnings);
    }
}
