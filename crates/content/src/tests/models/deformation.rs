//! Meshes that the GPU deforms, against still meshes whose vertices are put in the same pose here.

use cyclorama_assets::AnimationChoice;
use cyclorama_assets::generate::rock;
use cyclorama_assets::model::{
    Alpha, Bone, Deformation, Displacement, Influence, Interpolation, Joint, Property, Skin, Track,
};
use glam::{DQuat, Mat3, Mat4, Quat};

use super::*;
use crate::Selector;
use crate::tests::lighting::sunlit_wall;

const COLUMNS: u32 = 40;
const ROWS: u32 = 30;
/// More than one set of four holds.
const BONE_COUNT: usize = 6;
const TARGET_COUNT: usize = 5;
const ELBOW: Vec3 = Vec3::new(0.0, 0.1, 0.0);

/// Half of a pipe, whose outside faces +Z, with a normal for each vertex.
fn pipe() -> Mesh {
    let cell = |index: u32| UVec2::new(index % (COLUMNS + 1), index / (COLUMNS + 1));
    let shares =
        (0..(COLUMNS + 1) * (ROWS + 1)).map(|index| cell(index).as_vec2() / UVec2::new(COLUMNS, ROWS).as_vec2());
    let normal = |share: Vec2| Quat::from_rotation_y(2.0 * share.x - 1.0) * Vec3::Z;
    let firsts = (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| row * (COLUMNS + 1) + column));
    let halves = |at: u32| [[at, at + 1, at + COLUMNS + 2], [at, at + COLUMNS + 2, at + COLUMNS + 1]];
    Mesh {
        positions: shares.clone().map(|share| 0.25 * normal(share) + Vec3::Y * (share.y - 0.5)).collect(),
        normals: shares.map(normal).collect(),
        triangles: firsts.flat_map(halves).collect(),
        ..Mesh::default()
    }
}

fn pull(position: Vec3, bone: usize) -> f32 {
    let raw = |bone: usize| 1.0 + (3.0 * position.y + bone as f32).sin().powi(2) * bone as f32;
    raw(bone) / (0..BONE_COUNT).map(raw).sum::<f32>()
}

/// What a target adds to a position, and to a normal.
fn displacement(position: Vec3, target: usize) -> [Vec3; 2] {
    let wave = (5.0 * position.y + target as f32).sin();
    [Vec3::new(0.05 * wave, 0.0, 0.02), Vec3::new(0.0, 0.2 * wave, 0.0)]
}

/// Where each bone and each weight is after two seconds. They start at rest.
fn final_shift(bone: usize) -> Vec3 {
    Vec3::new(0.3 * bone as f32 - 0.2, 0.0, 0.0)
}

fn final_turn(bone: usize) -> Quat {
    Quat::from_rotation_z(0.2 * bone as f32) * Quat::from_rotation_y(0.3)
}

fn final_scale(bone: usize) -> Vec3 {
    Vec3::new(1.0 + 0.3 * bone as f32, 1.0, 0.7)
}

fn final_weight(target: usize) -> f32 {
    1.5 - 0.6 * target as f32
}

fn moving(mut mesh: Mesh, material: Material) -> Model {
    let vertices = || (0..).zip(mesh.positions.iter().copied());
    let influences = vertices().flat_map(|(vertex, position)| {
        (0..BONE_COUNT).map(move |bone| Influence { vertex, bone: bone as u32, weight: pull(position, bone) })
    });
    let displacements = vertices().flat_map(|(vertex, at)| {
        (0..TARGET_COUNT).map(move |target| {
            let [position, normal] = displacement(at, target);
            Displacement { vertex, target: target as u32, position, normal }
        })
    });
    let has_normals = !mesh.normals.is_empty();
    let deformation = Deformation {
        positions: mesh.positions.clone(),
        normals: mesh.normals.clone(),
        weights: vec![0.0; TARGET_COUNT],
        displacements: displacements
            .map(|it| if has_normals { it } else { Displacement { normal: Vec3::ZERO, ..it } })
            .collect(),
        skin: Some(0),
        influences: influences.collect(),
    };
    mesh.deformation = Some(Box::new(deformation));

    let mut model = Model::from_meshes(vec![mesh], vec![material]);
    let rest = Joint { parent: None, translation: ELBOW.as_dvec3(), rotation: DQuat::IDENTITY, scale: DVec3::ONE };
    model.joints = vec![rest; BONE_COUNT];
    model.joints.push(Joint { translation: DVec3::ZERO, ..rest });
    model.instances[0].joint = Some(BONE_COUNT as u32);
    let joint_from_mesh = DAffine3::from_translation(-rest.translation);
    let bones = (0..BONE_COUNT as u32).map(|joint| Bone { joint, joint_from_mesh }).collect();
    model.skins = vec![Skin { bones, mesh_from_model: DAffine3::IDENTITY }];

    let track = |joint: usize, property, values| Track {
        joint: joint as u32,
        property,
        interpolation: Interpolation::Linear,
        times: vec![0.0, 2.0],
        values,
    };
    let mut tracks = Vec::new();
    for bone in 0..BONE_COUNT {
        let shifts = [ELBOW, ELBOW + final_shift(bone)].map(|shift| shift.extend(0.0));
        tracks.push(track(bone, Property::Translation, shifts.into()));
        tracks.push(track(bone, Property::Rotation, vec![Vec4::W, final_turn(bone).into()]));
        tracks.push(track(bone, Property::Scale, vec![Vec4::ONE, final_scale(bone).extend(0.0)]));
    }
    let weights = vec![Vec4::ZERO, Vec4::ZERO, [0, 1, 2, 3].map(final_weight).into(), Vec4::X * final_weight(4)];
    tracks.push(track(BONE_COUNT, Property::Weights { first: 0, count: TARGET_COUNT as u32 }, weights));
    model.add_animation("Sway".into(), tracks);
    model
}

fn still(mut mesh: Mesh, material: Material, seconds: f64) -> Model {
    let share = seconds as f32 / 2.0;
    let bone_matrix = |bone: usize| {
        let scale = Vec3::ONE.lerp(final_scale(bone), share);
        let turn = Quat::IDENTITY.slerp(final_turn(bone), share);
        Mat4::from_scale_rotation_translation(scale, turn, ELBOW + final_shift(bone) * share)
            * Mat4::from_translation(-ELBOW)
    };
    for vertex in 0..mesh.positions.len() {
        let rest = mesh.positions[vertex];
        let morph = |which: usize| -> Vec3 {
            (0..TARGET_COUNT).map(|target| displacement(rest, target)[which] * final_weight(target) * share).sum()
        };
        let skin: Mat4 = (0..BONE_COUNT).map(|bone| bone_matrix(bone) * pull(rest, bone)).sum();
        mesh.positions[vertex] = skin.transform_point3(rest + morph(0));
        if let Some(normal) = mesh.normals.get_mut(vertex) {
            *normal = Mat3::from_mat4(skin).inverse().transpose() * (*normal + morph(1));
        }
    }
    Model::from_meshes(vec![mesh], vec![material])
}

/// It is too smooth to be lit at its corners.
fn glazed() -> Material {
    Material { roughness: 0.39, ..Material::default() }
}

fn at_time(seconds: f64) -> Moment {
    Moment { seconds, ..ahead(2.0) }
}

/// The pictures differ in hardly a pixel at the outline, and elsewhere only by the rounding of normals.
#[track_caller]
fn assert_alike(found: &Pixels, expected: &Pixels) {
    assert!(covered(expected) > 1000, "the still mesh does not show");
    let differences = Vec::from_iter(std::iter::zip(found, expected).map(|(&a, &b)| difference(a, b)));
    let wrong = differences.iter().filter(|&&difference| difference > 2).count();
    assert!(wrong <= 2, "{wrong} pixels differ, by up to {:?}", differences.iter().max());
}

#[test]
fn the_gpu_deforms_positions_and_normals() {
    let flat = || Mesh { normals: Vec::new(), faceted: true, ..pipe() };
    let single_sided = Material { single_sided: true, ..glazed() };
    let mask = Options { mask: true, ..exact() };
    let cases = [
        (pipe(), glazed(), exact()),
        (pipe(), single_sided, exact()),
        (flat(), glazed(), exact()),
        (pipe(), glazed(), mask),
    ];
    for (mesh, material, options) in cases {
        let mut fixture = showing(&scene(moving(mesh.clone(), material.clone())), options);
        for seconds in [0.0, 0.8, 1.9] {
            let expected = picture(still(mesh.clone(), material.clone(), seconds), options, &at_time(0.0));
            assert_alike(&fixture.task(&at_time(seconds), WHOLE).0, &expected);
        }
    }
}

/// The pipe stands above the picture. The shadow maps of the two scenes lie differently, so the shadow's edge is left out.
#[test]
fn a_shadow_has_the_shape_of_the_pose() {
    let pictures = |model: Model| {
        let mut fixture = sunlit_wall(|effects| effects.shadows = true);
        fixture.show(&asset(model), item_at(-0.2, 1.2, 1.0));
        [0.0, 1.9].map(|seconds| fixture.task(&at_time(seconds), WHOLE).0)
    };
    let [at_rest, found] = pictures(moving(pipe(), glazed()));
    let [expected, _] = pictures(still(pipe(), glazed(), 1.9));
    let mut moved = 0;
    for (x, y) in (-28..28).flat_map(|x| (-28..28).map(move |y| (x as f32 / 32.0, y as f32 / 32.0))) {
        let own = at(&expected, x, y);
        let around = [(-0.05, -0.05), (0.05, -0.05), (-0.05, 0.05), (0.05, 0.05)];
        if around.iter().all(|(right, up)| difference(at(&expected, x + right, y + up), own) <= 3) {
            assert!(difference(at(&found, x, y), own) <= 8, "at {x}, {y}");
            moved += usize::from(difference(at(&at_rest, x, y), own) > 20);
        }
    }
    assert!(moved > 100, "the shadow has changed at only {moved} places");
}

/// The pipe leaves the box that it has at rest, and hides some rocks while it reveals others.
#[test]
fn tasks_and_selectors_agree_in_every_pose() {
    let glass = Material { alpha: Alpha::Blend, base_color: Some(Vec4::splat(0.5)), ..glazed() };
    let mut rocks = rock(2000, 1);
    let place = |index: u32| {
        let middle = DVec3::new(f64::from(index % 10) / 5.0 - 1.0, f64::from(index / 10) / 5.0 - 0.5, -0.8);
        let joint_from_mesh = DAffine3::from_scale_rotation_translation(DVec3::splat(0.05), DQuat::IDENTITY, middle);
        cyclorama_assets::model::Instance { mesh: 0, joint: None, joint_from_mesh }
    };
    rocks.instances = (0..50).map(place).collect();
    let assets = [moving(pipe(), glazed()), moving(pipe(), glass), rocks, point_grid(20)].map(asset);
    let mut fixtures = [Selector::Processor, Selector::Gpu, Selector::Fastest].map(|selector| {
        let mut fixture = Fixture::new(Options { selector, ..Options::default() });
        let mut resting = item_at(-0.6, 0.0, 0.0);
        resting.animation = AnimationChoice::None;
        fixture.show(&assets[0], Item::default());
        fixture.show(&assets[3], item_at(0.0, -1.2, 0.0));
        fixture.show(&assets[0], resting);
        fixture.show(&assets[1], item_at(0.0, 0.4, 0.3));
        fixture.show(&assets[2], Item::default());
        fixture
    });
    for moment in [0.0, 1.0, 1.9].map(at_time) {
        let whole = fixtures[0].task(&moment, WHOLE).0;
        for fixture in &mut fixtures {
            for rect in [[0, 0, SIDE, SIDE], [0, 0, 37, 91], [63, 20, 2, 65], [99, 11, 29, 87]].map(PixelRect::from) {
                assert_eq!(worst_difference(&fixture.task(&moment, rect).0, &crop(&whole, rect)), 0, "{rect:?}");
            }
        }
    }
    fixtures[1].picture();
    assert!(fixtures[1].chosen_by_gpu > 0);
}
