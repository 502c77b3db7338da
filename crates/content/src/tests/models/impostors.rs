//! Far instances merge, and keep their coverage and their colour.

use cyclorama_assets::generate::rock;
use cyclorama_assets::model::Instance;
use glam::{DQuat, UVec2};
use image::{Rgba, RgbaImage};

use super::*;

const GRID_SIDE: u32 = 160;

/// Instances of a model's meshes in turn, on a grid from -1 to 1. `shape` is given in spacings of the grid.
fn grid_of(mut model: Model, shape: impl Fn(u32) -> DAffine3) -> Vec<PreparedAsset> {
    let spacing = 2.0 / f64::from(GRID_SIDE);
    let place = |index: u32| {
        let cell = UVec2::new(index % GRID_SIDE, index / GRID_SIDE).as_dvec2() + 0.5;
        let on_grid = DAffine3::from_translation((cell * spacing - 1.0).extend(0.0));
        let joint_from_mesh = on_grid * DAffine3::from_scale(DVec3::splat(spacing)) * shape(index);
        Instance { mesh: index % model.meshes.len() as u32, joint: None, joint_from_mesh }
    };
    model.instances = (0..GRID_SIDE * GRID_SIDE).map(place).collect();
    scene(model)
}

fn tumbled(index: u32, scale: DVec3) -> DAffine3 {
    let angle = f64::from(index);
    let turn =
        DQuat::from_rotation_z(angle * 2.4) * DQuat::from_rotation_x((angle * 0.618).fract().mul_add(2.0, -1.0).acos());
    let jitter = DVec3::new((angle * 0.754).fract(), (angle * 0.57).fract(), 0.0) * 0.3;
    DAffine3::from_scale_rotation_translation(scale, turn, jitter)
}

/// The covered pixels, the mean of their light, and the triangles.
fn impression(scene: &[PreparedAsset], options: Options, moment: &Moment) -> (f32, Vec3, u64) {
    let (pixels, triangles) = showing(scene, options).task(moment, WHOLE);
    let light: Vec3 =
        pixels.iter().map(|pixel| Vec3::from(pixel.map(|code| (f32::from(code) / 255.0).powf(2.2)))).sum();
    (covered(&pixels) as f32, light / covered(&pixels) as f32, triangles)
}

#[test]
fn far_instances_cost_little_and_keep_their_coverage_and_colour() {
    let mut two_colors = rock(100, 1);
    two_colors.materials = [[0.8, 0.1, 0.1, 1.0], [0.1, 0.2, 0.7, 1.0]]
        .map(|color| Material { base_color: Some(color.into()), ..Material::default() })
        .into();
    two_colors.meshes.push(Mesh { material: 1, ..rock(60, 2).meshes.remove(0) });
    let leaf = Material { base_color_texture: texture(0), ..Material::default() };
    let mut leaves = Model::from_meshes(vec![square(0.0, 0)], vec![leaf]);
    leaves.images.push(RgbaImage::from_fn(8, 8, |x, _| Rgba([60, 160 + 8 * x as u8, 40, 255])));
    let tiles = Model::from_meshes(vec![square(0.0, 0)], vec![Material::default()]);
    let cases = [
        ("rocks", grid_of(two_colors, |index| tumbled(index, DVec3::splat(0.3)))),
        ("needles", grid_of(rock(60, 3), |index| tumbled(index, DVec3::new(0.12, 0.12, 0.6)))),
        ("leaves", grid_of(leaves, |index| tumbled(index, DVec3::splat(0.7)))),
        ("tiles", grid_of(tiles, |_| DAffine3::IDENTITY)),
    ];
    for (name, scene) in &cases {
        for (distance, tilt, max_triangles) in [(2.2, 0.0, 25_600), (2.5, 0.8, 25_600), (6.0, 0.3, 6_400)] {
            let moment = placed(ahead(distance).anchors.room_from_scene * DAffine3::from_rotation_x(-tilt));
            let (true_coverage, true_light, _) = impression(scene, exact(), &moment);
            let (coverage, light, triangles) = impression(scene, Options::default(), &moment);
            let case = format!(
                "{name} at {distance}: {coverage} of {true_coverage} px, {light} for {true_light}, {triangles}"
            );
            assert!(triangles <= max_triangles, "{case}");
            assert!((coverage / true_coverage - 1.0).abs() < 0.15, "{case}");
            assert!((light - true_light).abs().max_element() < 0.15 * true_light.max_element(), "{case}");
        }
    }
}

#[test]
fn a_dense_field_seen_from_low_down_is_as_bright_as_the_tops_that_show() {
    let scene = grid_of(rock(60, 3), |index| tumbled(index, DVec3::splat(0.45)));
    let moment = placed(ahead(2.2).anchors.room_from_scene * DAffine3::from_rotation_x(-1.3));
    let [(_, true_light, _), (_, light, triangles)] =
        [exact(), Options::default()].map(|options| impression(&scene, options, &moment));
    assert!(triangles <= 25_600, "{triangles}");
    assert!((light / true_light - 1.0).abs().max_element() < 0.08, "{light} for {true_light}");
}

#[test]
fn near_instances_are_drawn_as_they_are() {
    let scene = grid_of(rock(12, 1), |index| tumbled(index, DVec3::splat(0.4)));
    let [exact, default] =
        [exact(), Options::default()].map(|options| showing(&scene, options).task(&ahead(0.05), WHOLE).0);
    assert!(covered(&exact) > 2_000 && exact == default);
}
