use glam::{Mat4, Quat, Vec3};

use super::scene::{QUARTER_TURN, assert_bounds};
use super::*;

#[test]
fn a_hidden_node_hides_everything_below_it() {
    let visibility = |visible: bool| json!({"KHR_node_visibility": {"visible": visible}});
    let nodes = json!([
        {"mesh": 0, "extensions": {"KHR_node_visibility": {}}},
        {"mesh": 0, "translation": [100, 0, 0], "children": [2], "extensions": visibility(false)},
        {"mesh": 0, "extensions": visibility(true)},
    ]);
    let gltf = Gltf::square().with("nodes", nodes).with("scenes/0/nodes", json!([0, 1]));
    assert_bounds(&gltf.with("extensionsRequired", json!(["KHR_node_visibility"])), [0.0; 3], [1.0, 1.0, 0.0]);
    assert_eq!(gltf.with("nodes/1/extensions", visibility(true)).model().instances.len(), 3);
}

fn morphed() -> Gltf {
    let mut gltf = Gltf::square();
    gltf.primitive()["attributes"]["NORMAL"] = gltf.floats(&[[0.0, 0.0, 1.0]; 4]).into();
    let raise = gltf.floats(&[[0.0; 3], [0.0; 3], [0.0, 4.0, 0.0], [0.0; 3]]);
    let slide = gltf.floats(&[[2.0, 0.0, 0.0]; 4]);
    gltf.with("meshes/0/primitives/0/targets", json!([{"POSITION": raise}, {"POSITION": slide, "NORMAL": slide}]))
}

#[test]
fn morph_targets_have_the_weights_of_the_node_or_else_of_the_mesh() {
    assert_bounds(&morphed(), [0.0; 3], [1.0, 1.0, 0.0]);
    let gltf = morphed().with("meshes/0/weights", json!([1, 0.5]));
    assert_bounds(&gltf, [1.0, 0.0, 0.0], [2.0, 5.0, 0.0]);
    let model = gltf.model();
    assert_eq!((model.meshes[0].normals[0], model.warnings.len()), (Vec3::new(1.0, 0.0, 1.0), 0));

    let nodes = json!([{"mesh": 0}, {"mesh": 0, "weights": [0, -1]}, {"mesh": 0}]);
    let gltf = gltf.with("nodes", nodes).with("scenes", json!([]));
    assert_bounds(&gltf, [-2.0, 0.0, 0.0], [2.0, 5.0, 0.0]);
    assert_eq!(gltf.model().meshes.len(), 2);
}

/// The square's lower edge follows node 2, and its upper edge nodes 2 and 3 by halves. Node 1 carries both.
fn skinned() -> Gltf {
    let mut gltf = Gltf::square();
    gltf.primitive()["attributes"]["NORMAL"] = gltf.floats(&[[1.0, 0.0, 0.0]; 4]).into();
    gltf.primitive()["attributes"]["JOINTS_0"] = gltf.accessor(UNSIGNED_BYTE, &[[0_u8, 1, 9, 9]; 4]).into();
    let weights = [[255_u8, 0, 0, 0], [255, 0, 0, 0], [100, 100, 0, 0], [100, 100, 0, 0]];
    gltf.primitive()["attributes"]["WEIGHTS_0"] = gltf.accessor(UNSIGNED_BYTE, &weights).into();
    let view = gltf.view(bytemuck::cast_slice(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_Y)]));
    let bind = gltf.push("accessors", json!({"bufferView": view, "componentType": FLOAT, "count": 2, "type": "MAT4"}));
    let nodes = json!([
        {"mesh": 0, "skin": 0, "translation": [100, 0, 0], "scale": [0.01, 0.01, 0.01]},
        {"children": [2]},
        {"children": [3]},
        {"translation": [0, 1, 0]},
    ]);
    let skins = json!([{"joints": [2, 3], "inverseBindMatrices": bind}]);
    gltf.with("nodes", nodes).with("skins", skins).with("scenes/0/nodes", json!([0, 1]))
}

#[test]
fn only_its_bones_place_a_skinned_mesh() {
    assert_bounds(&skinned(), [0.0; 3], [1.0, 1.0, 0.0]);
    let stretched = skinned().with("nodes/3/translation", json!([0, 5, 0]));
    assert_bounds(&stretched, [0.0; 3], [1.0, 3.0, 0.0]);
    assert_bounds(&stretched.with("scenes/0/nodes", json!([0])), [0.0; 3], [1.0, 3.0, 0.0]);
    assert_bounds(&skinned().with("skins/0/inverseBindMatrices", Value::Null), [0.0; 3], [1.0, 1.5, 0.0]);

    let turned = stretched.with("nodes/1/rotation", json!(QUARTER_TURN));
    assert_bounds(&turned, [-3.0, 0.0, 0.0], [0.0, 1.0, 0.0]);
    assert!(turned.model().meshes[0].normals[0].abs_diff_eq(Quat::from_array(QUARTER_TURN) * Vec3::X, 1e-6));

    let far = skinned().with("nodes/1/translation", json!([5_400_000.002, 0, 0]));
    assert_bounds(&far, [5_400_000.002, 0.0, 0.0], [5_400_001.002, 1.0, 0.0]);
    assert_eq!(front_area(&skinned().with("nodes/2/scale", json!([-1, 1, 1])).model()), 1.0);
    // Without bones of its own, a mesh is placed by its node.
    assert_bounds(
        &Gltf::square().with("nodes/0", skinned().json["nodes"][0].clone()),
        [100.0, 0.0, 0.0],
        [100.01, 0.01, 0.0],
    );
}

#[test]
fn a_skinned_mesh_moves_with_what_carries_its_skeleton() {
    let mut gltf = skinned();
    let sampler = json!({"input": gltf.floats(&[[0.0]]), "output": gltf.floats(&[[1.0; 3]])});
    let channels = [json!({"sampler": 0, "target": {"node": 1, "path": "translation"}})];
    let model = gltf.with("animations", json!([{"channels": channels, "samplers": [sampler]}])).model();
    assert_eq!(model.tracks.iter().map(|track| Some(track.joint)).collect::<Vec<_>>(), [model.instances[0].joint]);
    assert!(model.meshes[0].deformation.is_none(), "it would lose its levels of detail");
}

#[test]
fn skins_are_checked() {
    skinned().with("skins/0/joints", json!([2])).assert_refused("joint 1 is out of range: its skin has 1");
    skinned().with("skins/0/joints", json!([1, 2, 3])).assert_refused("skin 0: it has 2 inverse bind matrices for 3");
    skinned().with("nodes/0/skin", json!(1)).assert_refused("skin 1 is out of range");
}

#[test]
fn damage_is_survived() {
    skinned().assert_survives();
    morphed().with("meshes/0/weights", json!([1, 0.5])).assert_survives();
}
