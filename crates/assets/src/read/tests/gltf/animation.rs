//! Skins and morph targets that move, against poses that are worked out here from the numbers that the file is made of.

use glam::{DMat4, DQuat, DVec3, Mat4, Vec3};

use super::scene::QUARTER_TURN;
use super::*;
use crate::ray::{Cast, PageCache, Ray, RayCaster, Reach};
use crate::{AnimationChoice, Prepared};

const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
const TARGET_COUNT: usize = 5;
const REST_WEIGHTS: [f32; TARGET_COUNT] = [0.25, 0.0, 0.0, 0.0, -0.5];
/// How much each corner follows the lower bone, which is in the first set, and the upper one, which is in the second.
const PULLS: [[f32; 2]; 4] = [[1.0, 0.0], [0.75, 0.25], [0.5, 0.5], [0.0, 1.0]];

/// The last target is sparse, and moves one corner.
fn displacement(target: usize, corner: usize) -> [f32; 3] {
    match target {
        4 if corner == 2 => [0.0, 0.0, 3.0],
        4 => [0.0; 3],
        _ => [target as f32, corner as f32, -1.0].map(|length| length / 4.0),
    }
}

/// The keys of the weights' track. A cubic spline has the first three at its first time, and the others at its second.
fn weight_key(key: usize, target: usize) -> f32 {
    ((3 * key + 2 * target) % 7) as f32 / 3.0 - 0.5
}

fn channel(sampler: usize, node: usize, path: &str) -> Value {
    json!({"sampler": sampler, "target": {"node": node, "path": path}})
}

fn pointer(sampler: usize, pointer: &str) -> Value {
    json!({"sampler": sampler, "target": {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}})
}

/// A square with morph targets and a skin. "Bend" turns its upper bone for two seconds, and "Smile" moves its weights for four.
fn character(interpolation: &str) -> Gltf {
    let mut gltf = Gltf::square();
    for (set, bone) in [0_u8, 1].into_iter().enumerate() {
        let attributes = [
            (format!("JOINTS_{set}"), gltf.accessor(UNSIGNED_BYTE, &[[9, bone, 0, 0]; 4])),
            (format!("WEIGHTS_{set}"), gltf.floats(&PULLS.map(|pulls| [0.0, pulls[set], 0.0, 0.0]))),
        ];
        attributes.into_iter().for_each(|(name, accessor)| gltf.primitive()["attributes"][name] = accessor.into());
    }
    let dense = |target| gltf.floats(&[0, 1, 2, 3].map(|corner| displacement(target, corner)));
    let mut targets = Vec::from_iter((0..4).map(dense));
    let indices = json!({"bufferView": gltf.view(&[2]), "componentType": UNSIGNED_BYTE});
    let values = json!({"bufferView": gltf.view(bytemuck::cast_slice(&displacement(4, 2)))});
    let sparse = json!({"count": 1, "indices": indices, "values": values});
    targets.push(gltf.push("accessors", json!({"componentType": FLOAT, "count": 4, "type": "VEC3", "sparse": sparse})));
    gltf.primitive()["targets"] = targets.iter().map(|target| json!({"POSITION": target})).collect();

    let view = gltf.view(bytemuck::cast_slice(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_Y)]));
    let bind = gltf.push("accessors", json!({"bufferView": view, "componentType": FLOAT, "count": 2, "type": "MAT4"}));
    let nodes = json!([
        {"mesh": 0, "skin": 0, "translation": [100, 0, 0], "scale": [0.01, 0.01, 0.01]},
        {"children": [2], "translation": [5, 0, 0], "scale": [2, 2, 2]},
        {"children": [3]},
        {"translation": [0, 1, 0]},
    ]);
    let turn =
        json!({"input": gltf.floats(&[[0.0], [2.0]]), "output": gltf.floats(&[[0.0, 0.0, 0.0, 1.0], QUARTER_TURN])});
    let keys = if interpolation == "CUBICSPLINE" { 6 } else { 2 };
    let weights = (0..keys * TARGET_COUNT).map(|index| [weight_key(index / TARGET_COUNT, index % TARGET_COUNT)]);
    let output = gltf.floats(&Vec::from_iter(weights));
    let smile = json!({"input": gltf.floats(&[[0.0], [4.0]]), "output": output, "interpolation": interpolation});
    let animations = json!([
        {"name": "Bend", "channels": [channel(0, 3, "rotation")], "samplers": [turn]},
        {"name": "Smile", "channels": [channel(0, 0, "weights")], "samplers": [smile]},
    ]);
    gltf.with("nodes", nodes)
        .with("skins", json!([{"joints": [2, 3], "inverseBindMatrices": bind}]))
        .with("scenes/0/nodes", json!([0, 1]))
        .with("meshes/0/weights", json!(REST_WEIGHTS))
        .with("animations", animations)
}

/// glTF 2.0, appendix C.
fn smile_weights(interpolation: &str, seconds: f64) -> [f64; TARGET_COUNT] {
    let t = seconds % 4.0 / 4.0;
    std::array::from_fn(|target| {
        let key = |key| f64::from(weight_key(key, target));
        match interpolation {
            "STEP" => key(0),
            "LINEAR" => (1.0 - t) * key(0) + t * key(1),
            _ => {
                (2.0 * t.powi(3) - 3.0 * t * t + 1.0) * key(1)
                    + 4.0 * (t.powi(3) - 2.0 * t * t + t) * key(2)
                    + (3.0 * t * t - 2.0 * t.powi(3)) * key(4)
                    + 4.0 * (t.powi(3) - t * t) * key(3)
            }
        }
    })
}

fn morphed_corner(corner: usize, weights: [f64; TARGET_COUNT]) -> DVec3 {
    let shifts = (0..TARGET_COUNT).map(|target| Vec3::from(displacement(target, corner)).as_dvec3() * weights[target]);
    Vec3::from(CORNERS[corner]).as_dvec3() + shifts.sum::<DVec3>()
}

fn expected_corners(bend_seconds: f64, weights: [f64; TARGET_COUNT]) -> [DVec3; 4] {
    let lower = DMat4::from_translation(DVec3::X * 5.0) * DMat4::from_scale(DVec3::splat(2.0));
    let turn = DQuat::from_rotation_z(bend_seconds % 2.0 / 2.0 * std::f64::consts::FRAC_PI_2);
    let upper = lower * DMat4::from_rotation_translation(turn, DVec3::Y) * DMat4::from_translation(DVec3::NEG_Y);
    std::array::from_fn(|corner| {
        let [of_lower, of_upper] = PULLS[corner].map(f64::from);
        (lower * of_lower + upper * of_upper).transform_point3(morphed_corner(corner, weights))
    })
}

fn prepare(gltf: &Gltf) -> Prepared {
    Prepared::from_model(gltf.model(), &|_| ()).unwrap()
}

/// All vertices that are drawn, in the model's coordinates. Each must lie within the box of its part.
pub(in crate::read::tests) fn posed(model: &Prepared, choice: &str, seconds: f64) -> Vec<DVec3> {
    let posture = model.posture(&choice.parse().unwrap(), seconds);
    let mut positions = Vec::new();
    let mut page = Vec::new();
    for body in model.bodies() {
        let Some(model_from_body) = posture.model_from_body(body) else { continue };
        for instance in model.instances_of(body).map(|index| &model.instances()[index as usize]) {
            let part = &model.parts()[instance.part as usize];
            for (group, _) in model.levels(part).next().unwrap().groups {
                let group = &model.groups()[group as usize];
                model.read_page(group, &mut page).unwrap();
                for vertex in page.chunks(part.layout.stride()).take(group.vertex_count as usize) {
                    let position = model.posed_position(vertex, posture.pose_of(body)).as_dvec3();
                    assert!(part.extent.bounds().contains(position), "{position} lies outside {:?}", part.extent);
                    positions.push((model_from_body * instance.body_from_mesh()).transform_point3(position));
                }
            }
        }
    }
    positions
}

#[track_caller]
fn assert_corners(found: &[DVec3], expected: &[DVec3]) {
    let lie_among =
        |some: &[DVec3], all: &[DVec3]| some.iter().all(|one| all.iter().any(|it| it.distance(*one) < 1e-5));
    assert!(lie_among(found, expected) && lie_among(expected, found), "{found:?}, not {expected:?}");
}

#[test]
fn a_mesh_follows_its_morph_targets_and_then_its_skin() {
    let rest = REST_WEIGHTS.map(f64::from);
    for interpolation in ["STEP", "LINEAR", "CUBICSPLINE"] {
        let model = prepare(&character(interpolation));
        assert!(model.warnings().is_empty(), "{:?}", model.warnings());
        for seconds in [0.0, 0.7, 1.9, 3.1, 9.3] {
            let smile = smile_weights(interpolation, seconds);
            assert_corners(&posed(&model, "none", seconds), &expected_corners(0.0, rest));
            assert_corners(&posed(&model, "Bend", seconds), &expected_corners(seconds, rest));
            assert_corners(&posed(&model, "2", seconds), &expected_corners(0.0, smile));
            assert_corners(&posed(&model, "all", seconds), &expected_corners(seconds, smile));
        }
    }
}

#[test]
fn a_ray_meets_a_mesh_as_it_is_posed() {
    let caster = RayCaster::new(prepare(&character("LINEAR")));
    let [a, b, c, _] = expected_corners(1.9, smile_weights("LINEAR", 1.9));
    let middle = (a + b + c) / 3.0;
    let normal = (b - a).cross(c - a).normalize();
    let hit = |animation: &AnimationChoice, passes_deformed: bool| {
        let cast = Cast {
            ray: Ray { origin: middle + 0.01 * normal, direction: -normal },
            span: 0.0..0.02,
            reach: Reach::default(),
            room_from_model: glam::DAffine3::IDENTITY,
            seconds: 1.9,
            animation,
            both_sides: true,
            passes_deformed,
            passes: &|_| false,
        };
        caster.cast(&cast, &mut PageCache::default()).unwrap()
    };
    assert!(hit(&AnimationChoice::All, false).unwrap().position.abs_diff_eq(middle, 1e-5));
    assert_eq!(hit(&AnimationChoice::None, false), None);
    assert_eq!(hit(&AnimationChoice::All, true), None);
}

#[test]
fn the_start_view_frames_every_pose_of_each_animation() {
    let model = prepare(&character("LINEAR"));
    let bulk = model.bulk();
    let poses = (0..400).flat_map(|step| ["1", "2"].map(|choice| posed(&model, choice, f64::from(step) / 100.0)));
    let swept = crate::Bounds::around(poses.flatten()).unwrap();
    assert!(bulk.min.abs_diff_eq(swept.min, 0.03) && bulk.max.abs_diff_eq(swept.max, 0.03), "{bulk:?}, not {swept:?}");
}

#[test]
fn nodes_that_share_a_mesh_have_weights_and_places_of_their_own() {
    let nodes = json!([{"mesh": 0, "scale": [-1, 1, 1]}, {"mesh": 0, "translation": [9, 0, 0]}, {"mesh": 0}]);
    let mut gltf = character("LINEAR").with("nodes", nodes).with("scenes/0/nodes", json!([0, 1, 2]));
    let one_weight = json!({"input": gltf.floats(&[[0.0]]), "output": gltf.floats(&[[2.0]])});
    let samplers = json!([gltf.json["animations"][1]["samplers"][0], one_weight]);
    let channels = json!([pointer(0, "/nodes/0/weights"), pointer(1, "/nodes/1/weights/4")]);
    let model = prepare(&gltf.with("animations", json!([{"channels": channels, "samplers": samplers}])));

    let rest = REST_WEIGHTS.map(f64::from);
    let of_corner = |corner| {
        let mirrored = morphed_corner(corner, smile_weights("LINEAR", 1.0)) * DVec3::new(-1.0, 1.0, 1.0);
        [mirrored, morphed_corner(corner, [0.25, 0.0, 0.0, 0.0, 2.0]) + DVec3::X * 9.0, morphed_corner(corner, rest)]
    };
    assert_corners(&posed(&model, "1", 1.0), [0, 1, 2, 3].map(of_corner).as_flattened());
}

/// Its mesh is hidden at rest, and shown from the first second to the second.
fn blinking(mut gltf: Gltf) -> Gltf {
    let output = gltf.accessor(UNSIGNED_BYTE, &[[0_u8], [1], [0], [0]]);
    let sampler =
        json!({"input": gltf.floats(&[[0.0], [1.0], [2.0], [3.0]]), "output": output, "interpolation": "STEP"});
    let channels = [pointer(0, "/nodes/0/extensions/KHR_node_visibility/visible")];
    gltf.with("nodes/0/extensions", json!({"KHR_node_visibility": {"visible": false}}))
        .with("animations", json!([{"channels": channels, "samplers": [sampler]}]))
}

#[test]
fn a_pointer_shows_and_hides_a_node_with_all_below_it() {
    let parent = Gltf::square().with("nodes", json!([{"children": [1]}, {"mesh": 0}]));
    for gltf in [parent, character("STEP")] {
        let model = prepare(&blinking(gltf));
        assert_eq!([0.5, 1.5, 2.5].map(|seconds| posed(&model, "1", seconds).len()), [0, 4, 0]);
        assert!(posed(&model, "none", 1.5).is_empty());
    }
}

#[test]
fn a_pointer_moves_a_node_and_what_is_not_played_is_named() {
    let channels = json!([
        pointer(0, "/nodes/3/rotation"),
        pointer(0, "/materials/7/pbrMetallicRoughness/baseColorFactor"),
        pointer(0, "/materials/8/pbrMetallicRoughness/baseColorFactor"),
    ]);
    let gltf = character("STEP").with("animations/0/channels", channels);
    let model = prepare(&gltf.with("extensionsRequired", json!(["KHR_animation_pointer"])));
    assert_corners(&posed(&model, "Bend", 1.0), &expected_corners(1.0, REST_WEIGHTS.map(f64::from)));
    assert_eq!(model.warnings(), ["the animation of /materials/*/pbrMetallicRoughness/baseColorFactor is not played"]);
}

#[test]
fn what_cannot_deform_rests_with_a_warning() {
    let points = character("STEP").with("meshes/0/primitives/0/mode", json!(0)).model();
    assert_warns(&points, "points and lines do not follow");

    // The poses of so many copies of so large a skin have no room.
    let mut crowd = character("STEP").with("skins/0", json!({"joints": vec![3; 3000]}));
    let copies = json!({"attributes": {"TRANSLATION": crowd.floats(&[[0.0; 3]; 1000])}});
    let crowd = crowd.with("nodes/0/extensions", json!({"EXT_mesh_gpu_instancing": copies})).model();
    assert_warns(&crowd, "may take 128 MiB");
    assert!(crowd.meshes[0].deformation.is_none());
}

fn with_cameras(gltf: &Gltf) -> Gltf {
    let nodes = json!([
        {"mesh": 0},
        {"children": [2], "translation": [1, 2, 3], "rotation": QUARTER_TURN, "scale": [2, 2, 2]},
        {"name": "Close", "camera": 0, "translation": [1, 0, 0]},
        {"camera": 0},
        {"name": "In no scene", "camera": 0},
    ]);
    gltf.with("nodes", nodes).with("scenes/0/nodes", json!([0, 1, 3])).with("cameras", json!([{"name": "Lens"}]))
}

#[test]
fn a_camera_has_the_place_and_the_name_of_its_node() {
    let gltf = with_cameras(&Gltf::square());
    let cameras = gltf.model().cameras;
    assert_eq!(Vec::from_iter(cameras.iter().map(|camera| &camera.name)), ["Close", "Lens"]);
    let found = [cameras[0].position, cameras[0].direction, cameras[0].up];
    let expected = [DVec3::new(1.0, 4.0, 3.0), DVec3::NEG_Z, DVec3::NEG_X];
    assert!(found.iter().zip(expected).all(|(found, expected)| found.abs_diff_eq(expected, 1e-6)), "{found:?}");
    gltf.with("nodes/3/camera", json!(1)).assert_refused("camera 1 is out of range");
}

#[test]
fn tracks_and_targets_are_checked() {
    let gltf = character("LINEAR");
    gltf.with("animations/1/samplers/0/interpolation", json!("CUBICSPLINE")).assert_refused("10 values for 2 times");
    let mut endless = gltf.clone();
    let target = endless.floats(&[[f32::INFINITY; 3]; 4]);
    endless
        .with("meshes/0/primitives/0/targets/1/POSITION", json!(target))
        .assert_refused("morph target 1 is not made");
}

/// What is read of a damaged file must also be prepared and posed without a panic.
#[test]
fn damage_is_survived() {
    let gltf = character("CUBICSPLINE");
    gltf.assert_survives();
    with_cameras(&blinking(Gltf::square())).assert_survives();

    let folder = Folder::new();
    let path = folder.write("a.gltf", gltf.text("a.bin"));
    let mut posed_count = 0;
    for buffer in cyclorama_testbed::damaged(&gltf.buffer).take(300) {
        folder.write("a.bin", buffer);
        let Ok(model) = read(&path, &ReadOptions::default()) else { continue };
        let model = Prepared::from_model(model, &|_| ()).unwrap();
        let posture = model.posture(&AnimationChoice::All, 0.7);
        let places = Vec::from_iter(model.bodies().iter().filter_map(|body| posture.model_from_body(body)));
        assert!(model.bulk().size().is_finite() && places.iter().all(|place| place.is_finite()));
        posed_count += places.len();
    }
    assert!(posed_count > 0);
}
