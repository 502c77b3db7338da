//! Default detail against the original, and careless winding against careful, for the kinds of model where they differ.

use std::f32::consts::{PI, TAU};

use cyclorama_assets::model::Instance;
use glam::{IVec3, Quat};

use super::*;

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];

/// The same evenly spread points of the cube from -0.5 to 0.5 for the same `index`.
fn scattered(index: u32) -> Vec3 {
    (DVec3::new(2.0, 3.0, 5.0).map(f64::sqrt) * f64::from(index + 1)).fract().as_vec3() - 0.5
}

fn turn(index: u32) -> Quat {
    Quat::from_scaled_axis(scattered(index * index % 10_007) * 7.0)
}

fn add(mesh: &mut Mesh, part: Mesh) {
    let first = mesh.positions.len() as u32;
    mesh.triangles.extend(part.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
    mesh.positions.extend(part.positions);
    mesh.colors.extend(part.colors);
}

fn joined(parts: impl IntoIterator<Item = Mesh>) -> Mesh {
    let mut mesh = Mesh::default();
    parts.into_iter().for_each(|part| add(&mut mesh, part));
    mesh
}

fn moved(mut mesh: Mesh, place: impl Fn(Vec3) -> Vec3) -> Mesh {
    mesh.positions.iter_mut().for_each(|position| *position = place(*position));
    mesh
}

fn painted(mesh: Mesh, color: [u8; 4]) -> Mesh {
    Mesh { colors: vec![color; mesh.positions.len()], ..mesh }
}

fn reversed(mut mesh: Mesh) -> Mesh {
    mesh.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    mesh
}

/// `surface` takes the unit square.
fn grid(cells: u32, surface: impl Fn(Vec2) -> Vec3) -> Mesh {
    let side = cells + 1;
    let positions =
        (0..side * side).map(|i| surface(UVec2::new(i % side, i / side).as_vec2() / cells as f32)).collect();
    let corners = (0..cells * cells).map(|cell| cell / cells * side + cell % cells);
    let triangles = corners.flat_map(|at| [[at, at + 1, at + side + 1], [at, at + side + 1, at + side]]).collect();
    Mesh { positions, triangles, ..Mesh::default() }
}

/// A cube from -0.5 to 0.5.
fn cube() -> Mesh {
    let face = |axis: usize, sign: f32| {
        grid(1, |uv| {
            let uv = uv - 0.5;
            Vec3::AXES[axis] * sign / 2.0 + Vec3::AXES[(axis + 1) % 3] * uv.x * sign + Vec3::AXES[(axis + 2) % 3] * uv.y
        })
    };
    joined((0..3).flat_map(|axis| [face(axis, 1.0), face(axis, -1.0)]))
}

/// Closed, and wound outwards.
fn ball(cells: u32, radius: f32) -> Mesh {
    grid(cells, |uv| {
        let ring = if uv.y.fract() == 0.0 { 0.0 } else { (PI * uv.y).sin() };
        let (sine, cosine) = (TAU * uv.x.fract()).sin_cos();
        Vec3::new(ring * sine, -(PI * uv.y).cos(), ring * cosine) * radius
    })
}

fn model(mesh: Mesh) -> Model {
    Model::from_meshes(vec![mesh], vec![Material::default()])
}

/// The exact picture, the default one and its share of the triangles, from near to far and from many sides.
fn pairs(model: Model) -> Vec<(Pixels, Pixels, f32)> {
    let scene = scene(model);
    let mut renderers = [exact(), Options::default()].map(|options| showing(&scene, options));
    let pair = |step: i32| {
        let turn = DAffine3::from_quat(turn(step as u32 + 1).as_dquat());
        let pose = placed(ahead(1.5 * 1.3_f64.powi(step)).anchors.room_from_scene * turn);
        let [(exact, all), (default, few)] = renderers.each_mut().map(|renderer| renderer.task(&pose, WHOLE));
        (exact, default, few as f32 / all as f32)
    };
    (0..8).map(pair).collect()
}

#[test]
fn many_small_parts_cover_as_many_pixels_at_any_distance() {
    let leaves = (0..12_000).map(|i| moved(grid(1, |uv| uv.extend(0.0)), |at| turn(i) * at * 0.008 + scattered(i)));
    let boxes = (0..3_000).map(|i| moved(cube(), |at| turn(i) * at * 0.012 + scattered(i)));
    let beads = (0..300).map(|i| moved(ball(12, 0.015), |at| at + scattered(i)));
    let bars = (0..3 * 512).map(|i| {
        let start = IVec3::new(i / 3 % 8, i / 24 % 8, i / 192).as_vec3() / 8.0 - 0.5;
        let size = Vec3::splat(0.004) + Vec3::AXES[i as usize % 3] / 8.0;
        moved(cube(), |at| start + (at + 0.5) * size)
    });
    // One surface, in which a fine crest stands on a coarse base.
    let bristles = grid(120, |uv| {
        let cell = (uv * 120.0).round().as_uvec2();
        (uv - 0.5).extend(if cell.x % 6 == 3 && cell.y % 6 == 3 { 0.5 } else { 0.0 }) * Vec3::new(0.6, 0.6, 1.0)
    });

    let meshes = [joined(leaves), joined(boxes), joined(beads), joined(bars), bristles];
    for (name, mesh) in ["leaves", "boxes", "beads", "bars", "bristles"].into_iter().zip(meshes) {
        for (exact, default, _) in pairs(model(mesh)) {
            let ratio = covered(&default) as f32 / covered(&exact) as f32;
            assert!((0.8..1.25).contains(&ratio), "{name}: {} of {}", covered(&default), covered(&exact));
        }
    }
}

#[test]
fn small_parts_do_not_keep_the_rest_of_their_mesh_from_being_simplified() {
    let specks = (0..100).map(|i| moved(cube(), |at| at * 0.02 + scattered(i).normalize() * 0.6));
    let (_, _, share) = pairs(model(joined(specks.chain([ball(150, 0.5)])))).pop().unwrap();
    assert!(share < 0.15, "{share}");
}

#[test]
fn a_surface_just_behind_another_does_not_show_through() {
    let coat = || ball(170, 0.5);
    let core = || moved(ball(150, 0.499), |at| turn(1) * at);
    let in_two_materials = Model::from_meshes(
        vec![coat(), Mesh { material: 1, ..core() }],
        vec![unlit([0.0, 1.0, 0.0, 1.0]), unlit([1.0, 0.0, 0.0, 1.0])],
    );
    let mut in_second_instance =
        Model::from_meshes(in_two_materials.meshes.clone(), in_two_materials.materials.clone());
    let joint_from_mesh = DAffine3::from_translation(DVec3::X * 50.0);
    in_second_instance.instances.insert(0, Instance { mesh: 0, joint: None, joint_from_mesh });
    let models = [
        model(joined([painted(coat(), [110, 140, 110, 255]), painted(core(), [140, 110, 110, 255])])),
        in_second_instance,
        model(joined([painted(coat(), GREEN), painted(core(), RED)])),
        model(joined([painted(reversed(coat()), GREEN), painted(core(), RED)])),
        in_two_materials,
    ];
    for (index, model) in models.into_iter().enumerate() {
        for (exact, default, share) in pairs(model) {
            let red = |pixels: &Pixels| pixels.iter().filter(|[red, green, _]| red > green).count();
            assert!(red(&default) <= red(&exact), "model {index}: {} red pixels", red(&default));
            assert!(share < 0.6, "model {index}: {share}");
        }
    }
}

#[test]
fn a_label_does_not_sink_into_the_surface_that_carries_it() {
    let wave = |at: Vec2| at.extend(0.05 * (9.0 * at.x).sin() * (7.0 * at.y).cos());
    let ground = painted(grid(160, |uv| wave(uv - 0.5)), RED);
    let label = painted(grid(50, |uv| wave((uv - 0.5) * 0.4) + Vec3::Z * 3e-4), GREEN);
    let scene = scene(model(joined([ground, label])));
    for distance in [1.0, 2.0, 4.0] {
        let pose = ahead(distance);
        let (pixels, triangles) = showing(&scene, Default::default()).task(&pose, WHOLE);
        for (x, y) in (-20..=20).flat_map(|x| (-20..=20).map(move |y| (x as f32, y as f32))) {
            let [red, green, _] = at(&pixels, x * 0.015 / distance as f32, y * 0.015 / distance as f32);
            assert!(green > red, "at {x} {y} from {distance}");
        }
        assert!(triangles < 25_000, "{triangles}");
    }
}

#[test]
fn flipped_faces_and_inverted_shells_look_like_those_that_are_wound_well() {
    let flip_some = |mut mesh: Mesh| {
        mesh.triangles.iter_mut().step_by(3).for_each(|triangle| triangle.reverse());
        mesh
    };
    let with_normals =
        |mesh: Mesh, sign: f32| Mesh { normals: mesh.positions.iter().map(|&at| sign * at).collect(), ..mesh };
    let beside = |small: Mesh| joined([ball(40, 0.5), moved(small, |at| at + Vec3::X * 0.7)]);
    let touching = |other: Mesh| moved(joined([cube(), moved(other, |at| at * 0.5 + 0.75)]), |at| turn(2) * at * 0.5);
    let bowl = || Mesh { triangles: ball(140, 0.5).triangles.split_off(9_000), ..ball(140, 0.5) };

    for (name, careful, careless) in [
        ("an inverted shell", beside(ball(40, 0.15)), beside(reversed(ball(40, 0.15)))),
        ("one that touches another", touching(cube()), touching(reversed(cube()))),
        ("faces of a coarse mesh", ball(20, 0.5), flip_some(ball(20, 0.5))),
        ("faces of a dense mesh", ball(140, 0.5), flip_some(ball(140, 0.5))),
        ("faces of an open mesh", bowl(), flip_some(bowl())),
        ("faces with normals", with_normals(ball(20, 0.5), 1.0), with_normals(flip_some(ball(20, 0.5)), 1.0)),
        ("normals", with_normals(ball(20, 0.5), 1.0), with_normals(reversed(ball(20, 0.5)), -1.0)),
    ] {
        let [careful, careless] = [careful, careless].map(|mesh| picture(model(mesh), exact(), &ahead(2.0)));
        assert!(covered(&careful) > 1_000 && worst_difference(&careful, &careless) <= 1, "{name}");
    }
}

#[test]
fn a_stray_vertex_does_not_turn_its_shell_inside_out() {
    let coloured = || Mesh {
        colors: ball(40, 0.5).positions.iter().map(|at| if at.z > 0.0 { GREEN } else { RED }).collect(),
        ..ball(40, 0.5)
    };
    for direction in [Vec3::X, Vec3::NEG_X] {
        let mut mesh = coloured();
        mesh.positions[20 * 41 + 10] = direction * 1e5;
        let [red, green, _] = at(&picture(model(mesh), exact(), &ahead(2.0)), 0.0, 0.2);
        assert!(green > red, "{direction}");
    }
}
