//! FBX, 3MF, STEP and IFC, and the real samples of each.

mod fbx;
mod ifc;
mod step;
mod three_mf;

use std::io::Write;
use std::path::Path;

use glam::Vec4;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;
use crate::Axis;

/// Only CI insists on what a test needs.
fn skip(cause: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{cause}");
    eprintln!("skipped: {cause}");
}

/// Reads a file, unless its converter is not installed.
#[track_caller]
fn converted(path: &Path, options: &ReadOptions) -> Option<Model> {
    match read(path, options).map_err(|error| error.to_string()) {
        Ok(model) => {
            assert_sound(&model);
            assert_eq!(model.joint_names.len(), model.joints.len());
            Some(model)
        }
        Err(message) => {
            assert!(message.contains("which is not installed"), "{message}");
            skip(&message);
            None
        }
    }
}

fn sample(name: &str) -> Option<Model> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/models/research/cad").join(name);
    if !path.exists() {
        skip(&format!("{} is missing", path.display()));
        return None;
    }
    converted(&path, &ReadOptions::default())
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The names of the parts that lead to each instance, joined by slashes.
fn parts(model: &Model) -> Vec<String> {
    let path = |joint: Option<u32>| {
        let joints = std::iter::successors(joint, |&joint| model.joints[joint as usize].parent);
        let mut names = Vec::from_iter(joints.map(|joint| model.joint_names[joint as usize].as_str()));
        names.retain(|name| !name.is_empty());
        names.reverse();
        names.join("/")
    };
    model.instances.iter().map(|instance| path(instance.joint)).collect()
}

/// The sRGB colour of each instance's material.
fn colors(model: &Model) -> Vec<Option<[u8; 4]>> {
    let color = |mesh: &Mesh| -> Option<Vec4> { model.materials[mesh.material as usize].base_color };
    model.instances.iter().map(|own| color(&model.meshes[own.mesh as usize]).map(crate::srgb::encode)).collect()
}

#[track_caller]
fn assert_bounds(model: &Model, min: [f64; 3], max: [f64; 3]) {
    let found = model.bounds(true).unwrap();
    let tolerance = 1e-5 * DVec3::from(min).distance(max.into());
    assert!(found.min.abs_diff_eq(min.into(), tolerance) && found.max.abs_diff_eq(max.into(), tolerance), "{found:?}");
}

/// The numbers are trimesh's, as in `expected.tsv`.
#[test]
fn the_3mf_sample_measures_as_trimesh_says() {
    let Some(model) = sample("featuretype.3MF") else { return };
    assert_eq!(triangles(&model).len(), 2208);
    assert_bounds(&model, [-2.5, -1.25, 0.0], [2.5, 1.25, 1.375]);
    assert_eq!(colors(&model), [Some([0xca, 0xd1, 0xee, 255])]);
}

#[test]
fn the_step_sample_has_the_bounds_of_its_3mf_twin() {
    let Some((step, twin)) = sample("featuretype.STEP").zip(sample("featuretype.3MF")) else { return };
    let bounds = twin.bounds(true).unwrap();
    assert_bounds(&step, bounds.min.into(), bounds.max.into());
    assert!((step.metadata.units.unwrap() - twin.metadata.units.unwrap()).abs() < 1e-12);
    assert!(step.warnings.is_empty(), "{:?}", step.warnings);
}

#[test]
fn the_fbx_sample_measures_as_assimp_says() {
    let Some(model) = sample("spider.fbx") else { return };
    assert_eq!(triangles(&model).len(), 1368);
    assert_bounds(&model, [-9265.524, -4223.381, -10669.121], [5793.622, 3750.396, 8669.119]);
}

/// The count of triangles is left open, since it differs among the converter's versions.
#[test]
fn the_ifc_sample_has_its_storeys_and_its_glass() {
    let Some(model) = sample("AC14-FZK-Haus.ifc") else { return };
    assert_bounds(&model, [-3.0, -3.0, -1.0], [15.0, 13.0, 6.31769]);
    assert!(parts(&model).contains(&"Projekt/Gelände/AC14-FZK-Haus/0. Erdgeschoss/Wand-Ext-ERDG-1".into()));
    assert!(colors(&model).iter().flatten().any(|color| color[3] == 31));
    assert!(model.warnings.is_empty(), "{:?}", model.warnings);
}

#[test]
fn the_nodes_of_gltf_have_names() {
    let text = r#"{"asset": {"version": "2.0"},
        "nodes": [{"name": "car\n", "children": [1, 2], "matrix": [1,0,0,0, 1,1,0,0, 0,0,1,0, 0,0,0,1]},
                  {"name": "wheel", "mesh": 0}, {"name": 7, "mesh": 0}],
        "meshes": [{"primitives": [{"mode": 0, "attributes": {"POSITION": 0}}]}],
        "accessors": [{"componentType": 5126, "count": 1, "type": "VEC3"}]}"#;
    assert_eq!(parts(&model("a.gltf", text)), ["car/wheel", "car"]);
}
