//! Real exports, against what other programs measured in them.

use std::path::Path;

use super::*;

/// The sample models beside the workspace. Only CI insists on them.
pub(super) fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/models");
    if !folder.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    }
    Some(folder)
}

#[test]
fn samples_measure_as_other_programs_say() {
    let Some(folder) = folder() else { return };
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    for row in &rows {
        let contents = crate::read::read_contents(&folder.join(row[0]), &ReadOptions::default());
        let contents = contents.unwrap_or_else(|cause| panic!("{}: {cause}", row[0]));
        assert_sound(&contents.model);
        let found = Summary::of(contents);
        let corner = |first: usize| DVec3::from([0, 1, 2].map(|axis| row[first + axis].parse().unwrap()));
        let (min, max) = (corner(3), corner(6));
        let tolerance = 1e-4 * min.distance(max);
        assert_eq!([found.triangles.to_string(), found.points.to_string()], row[1..3], "{}", row[0]);
        assert!(min.abs_diff_eq(found.min.into(), tolerance), "{row:?}: {found:?}");
        assert!(max.abs_diff_eq(found.max.into(), tolerance), "{row:?}: {found:?}");
        assert!(found.warnings.iter().all(|warning| warning.contains("rest pose")), "{row:?}: {found:?}");
    }
}
