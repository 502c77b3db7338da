use std::f32::consts::FRAC_1_SQRT_2;

use glam::{DMat3, DMat4, Vec4};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::model::{Interpolation, Property};

pub(super) const QUARTER_TURN: [f32; 4] = [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2];

#[track_caller]
pub(super) fn assert_bounds(gltf: &Gltf, min: [f64; 3], max: [f64; 3]) {
    let found = summary("a.glb", gltf.glb());
    let is_near = |a: [f64; 3], b: [f64; 3]| DVec3::from(a).abs_diff_eq(b.into(), 1e-6);
    assert!(is_near(found.min, min) && is_near(found.max, max), "{found:?}");
}

/// The child comes first in the file, and node 2 is outside the scene.
fn nested() -> Gltf {
    let nodes = json!([
        {"mesh": 0, "translation": [1, 0, 0], "scale": [2, -1, 1]},
        {"children": [0], "rotation": QUARTER_TURN, "translation": [0, 0, 5]},
        {"mesh": 0},
    ]);
    Gltf::square().with("nodes", nodes).with("scenes", json!([{}, {"nodes": [1]}])).with("scene", json!(1))
}

#[test]
fn the_default_scene_is_drawn_through_its_hierarchy() {
    assert_bounds(&nested(), [0.0, 1.0, 5.0], [1.0, 3.0, 5.0]);
    assert_bounds(&nested().with("scenes", json!([])), [0.0; 3], [1.0, 3.0, 5.0]);
}

#[test]
fn a_distant_translation_keeps_its_millimetres() {
    let gltf = Gltf::square().with("nodes/0/translation", json!([500_000.001, 5_400_000.002, 0]));
    assert_bounds(&gltf, [500_000.001, 5_400_000.002, 0.0], [500_001.001, 5_400_001.002, 0.0]);
}

#[test]
fn matrices_that_mirror_shear_or_flatten_are_kept() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for _ in 0..500 {
        // Small whole numbers give every rank.
        let linear = DMat3::from_cols_array(&[(); 9].map(|()| [0.0, 0.0, 1.0, -1.0, 3.0][rng.next_u32() as usize % 5]));
        let matrix = DMat4::from_translation(DVec3::Y) * DMat4::from_mat3(linear);
        let model = Gltf::square().with("nodes/0/matrix", json!(matrix.to_cols_array())).model();
        let (_, found) = model.placements().next().unwrap();
        assert!(DMat4::from(found).abs_diff_eq(matrix, 1e-5), "{matrix} became {found}");
    }
}

fn instanced() -> Gltf {
    let mut gltf = Gltf::square().with("nodes/0/translation", json!([0, 0, 1]));
    let attributes = json!({
        "TRANSLATION": gltf.floats(&[[0.0; 3], [-5.0, 0.0, 0.0]]),
        "ROTATION": gltf.floats(&[[0.0, 0.0, 0.0, 1.0], QUARTER_TURN]),
        "SCALE": gltf.floats(&[[1.0; 3], [3.0, 2.0, 1.0]]),
    });
    gltf.with("nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", attributes)
}

#[test]
fn instances_share_their_mesh() {
    let model = instanced().model();
    assert_eq!((model.meshes.len(), model.instances.len()), (1, 2));
    assert_bounds(&instanced(), [-7.0, 0.0, 1.0], [1.0, 3.0, 1.0]);
    instanced().with("accessors/2/count", json!(1)).assert_refused("TRANSLATION has 1 of 2 elements");
    instanced().with("accessors/3/count", json!(1_000_000_000)).assert_refused("too many instances");
}

#[test]
fn a_hierarchy_must_be_a_tree_of_limited_depth_and_size() {
    nested().with("nodes/0/children", json!([1])).assert_refused("its own ancestor");
    nested().with("nodes/0/children", json!([3])).assert_refused("node 3 is out of range");
    let chain = |depth: usize, scale: f64| {
        let links = (1..depth).map(|child| json!({"children": [child], "scale": [scale, 1, 1]}));
        Gltf::square().with("nodes", links.chain([json!({"mesh": 0})]).collect())
    };
    assert_eq!(front_area(&chain(10_000, 1.0).model()), 1.0);
    chain(10_001, 1.0).assert_refused("too many levels of nested nodes");
    chain(400, 10.0).assert_refused("not made of finite numbers");
}

/// Its first animation moves only a bone.
fn animated(times: [f32; 2]) -> Gltf {
    let mut gltf = nested().with("nodes/2", json!({})).with("nodes/1/children", json!([2, 0]));
    let input = gltf.floats(&times.map(|time| [time]));
    let turn = json!({"input": input, "output": gltf.floats(&[[0.0, 0.0, 0.0, 2.0], QUARTER_TURN])});
    let slide = json!({"input": input, "output": gltf.floats(&[[2.0; 3]; 6]), "interpolation": "CUBICSPLINE"});
    let channel = |sampler: u32, node: u32, path| json!({"sampler": sampler, "target": {"node": node, "path": path}});
    let pointer = json!({"sampler": 0, "target": {"path": "pointer"}});
    let clips = [
        json!([channel(0, 2, "rotation")]),
        json!([channel(0, 1, "rotation"), pointer, channel(1, 0, "translation"), channel(0, 0, "weights")]),
        json!([channel(1, 0, "scale")]),
    ];
    gltf.with("animations", clips.iter().map(|clip| json!({"channels": clip, "samplers": [turn, slide]})).collect())
}

#[test]
fn the_first_animation_that_moves_a_mesh_plays() {
    let model = animated([0.0, 2.0]).model();
    assert_eq!(crate::AnimationChoice::First.find(&model.animations), Ok(1..2));
    assert_eq!(Vec::from_iter(model.animations.iter().map(|it| it.tracks.clone())), [0..0, 0..2, 2..3]);
    let kinds: Vec<_> =
        model.tracks[..2].iter().map(|track| (track.joint, track.property, track.interpolation)).collect();
    assert_eq!(
        kinds,
        [(0, Property::Rotation, Interpolation::Linear), (2, Property::Translation, Interpolation::CubicSpline)]
    );
    assert_eq!((&model.tracks[0].times[..], model.tracks[0].values[0]), (&[0.0, 2.0][..], Vec4::W));
    animated([2.0, 0.0]).assert_refused("animation 1: the times in accessor 2 do not ascend");
    animated([0.0, 2.0]).with("accessors/4/count", json!(2)).assert_refused("2 values for 2 times");
}

#[test]
fn damage_is_survived() {
    instanced().with("nodes/0/matrix", json!([1, 2, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1])).assert_survives();
    animated([0.0, 2.0]).assert_survives();
}
