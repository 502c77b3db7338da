//! What must not change the picture: the split, the memory budget, the origin, and nearly the detail.

use cyclorama_assets::generate::rock;
use cyclorama_assets::model::{Alpha, Instance};
use image::{Rgba, RgbaImage};

use super::*;
use crate::Selector;

/// Something of every kind, overlapping: a scan, glass, a crowd with mirrored members, textures, ties and points.
pub fn medley() -> Vec<PreparedAsset> {
    let mut model = rock(20_000, 1);
    let glass =
        Material { base_color: Some(Vec4::new(0.2, 0.9, 0.4, 0.4)), alpha: Alpha::Blend, ..Material::default() };
    let leaf = Material { base_color_texture: texture(0), alpha: Alpha::Mask(0.5), ..Material::default() };
    let bumpy = Material { normal_texture: texture(0), ..Material::default() };
    model.materials.extend([glass, leaf, bumpy, unlit([1.0, 0.0, 0.0, 1.0]), unlit([0.0, 0.0, 1.0, 1.0])]);
    model.images.push(RgbaImage::from_fn(100, 70, |x, y| Rgba([(x * 7) as u8, (y * 5) as u8, 220, (x * y / 3) as u8])));
    model.meshes.push(Mesh { material: 1, ..rock(6_000, 2).meshes.remove(0) });
    model.meshes.extend([
        square(0.0, 2),
        square(0.0, 3),
        square(0.0, 4),
        square(0.0, 5),
        rock(200, 3).meshes.remove(0),
    ]);
    let place = |mesh, scale: DVec3, x, y, z| {
        let joint_from_mesh = DAffine3::from_translation(DVec3::new(x, y, z)) * DAffine3::from_scale(scale);
        Instance { mesh, joint: None, joint_from_mesh }
    };
    let half = DVec3::splat(0.5);
    model.instances.extend([place(1, half, 0.2, 0.1, 1.0), place(1, half, -0.1, 0.3, 1.2)]);
    model.instances.extend([place(2, DVec3::ONE, -0.4, -0.4, 0.9), place(3, DVec3::ONE, 0.7, 0.6, 0.3)]);
    model.instances.extend([4, 5].map(|mesh| place(mesh, half, 0.5, -0.5, 0.9)));
    model.instances.extend((0..60).map(|index| {
        let scale = DVec3::new([0.1, -0.1][index % 2], 0.1, 0.1);
        let (x, y) = (index as f64 * 0.105).sin_cos();
        place(6, scale, x, y, 0.5)
    }));
    let mut points = point_grid(60);
    points.meshes[0].origin = DVec3::new(-0.7, 0.7, 0.7);
    [model, points].map(asset).into()
}

#[test]
fn any_rectangle_has_the_bytes_of_the_whole() {
    let scene = medley();
    let default = Options::default();
    let [processor, gpu] = [Selector::Processor, Selector::Gpu].map(|selector| Options { selector, ..default });
    for options in
        [default, processor, gpu, exact(), Options { samples: 4, ..default }, Options { mask: true, ..default }]
    {
        let mut renderer = showing(&scene, options);
        // From the nearer pose, triangles cross the edges of the view and its near plane.
        for pose in [ahead(3.0), ahead(1.3)] {
            let (whole, all_triangles) = renderer.task(&pose, WHOLE);
            assert!(covered(&whole) > whole.len() / 3);
            for (x, y) in [(64, 64), (37, 91), (101, 22), (50, 51)] {
                for rect in WHOLE.split(0, x).into_iter().flat_map(|column| column.split(1, y)) {
                    let (piece, triangles) = renderer.task(&pose, rect);
                    assert_eq!(worst_difference(&piece, &crop(&whole, rect)), 0, "{options:?} {rect:?}");
                    assert!(triangles < all_triangles || options.selector != Selector::Processor);
                }
            }
        }
    }
}

#[test]
fn a_small_budget_is_kept_and_changes_no_byte() {
    const BUDGET: u64 = 250_000;
    let scene = medley();
    let [mut roomy, mut cramped] =
        [None, Some(BUDGET)].map(|memory_budget| showing(&scene, Options { memory_budget, ..exact() }));
    for (distance, rect) in [(3.0, WHOLE), (2.0, [0, 0, 40, 40].into()), (3.0, WHOLE), (5.0, WHOLE)] {
        assert!(cramped.task(&ahead(distance), rect) == roomy.task(&ahead(distance), rect));
        assert!(cramped.renderer.resident_bytes() <= BUDGET, "{}", cramped.renderer.resident_bytes());
    }
    assert!(roomy.renderer.resident_bytes() > 2 * BUDGET, "{}", roomy.renderer.resident_bytes());
}

#[test]
fn every_part_is_drawn_from_inside_and_when_mirrored_or_flattened() {
    let mut renderer = showing(&medley(), Options::default());
    for scale in [DVec3::ONE, DVec3::new(-1.0, 1.0, 1.0), DVec3::new(1.0, 1.0, 0.0)] {
        for distance in [3.0, 0.2] {
            let room_from_scene = ahead(distance).anchors.room_from_scene * DAffine3::from_scale(scale);
            let (pixels, _) = renderer.task(&placed(room_from_scene), WHOLE);
            assert!(covered(&pixels) > 0, "{scale} {distance}");
        }
    }
}

#[test]
fn textures_out_of_sight_make_room_and_come_back() {
    let colors = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];
    let meshes = (0..3).map(|index| Mesh { origin: DVec3::X * 10.0 * f64::from(index), ..square(0.0, index) });
    let materials = (0..3).map(|index| Material { base_color_texture: texture(index), ..unlit([1.0; 4]) });
    let mut model = Model::from_meshes(meshes.collect(), materials.collect());
    model.images = colors.map(|[r, g, b]| RgbaImage::from_pixel(256, 256, Rgba([r, g, b, 255]))).into();
    let mut renderer = showing(&scene(model), Options { memory_budget: Some(500_000), ..exact() });
    for index in [0, 1, 2, 0] {
        let room_from_scene = DAffine3::from_translation(DVec3::new(-10.0 * index as f64, 0.0, -2.0));
        let (pixels, _) = renderer.task(&placed(room_from_scene), WHOLE);
        assert_eq!(at(&pixels, 0.0, 0.0), colors[index]);
        assert!(renderer.renderer.resident_bytes() <= 500_000);
    }
}

#[test]
fn a_model_far_from_the_origin_looks_as_it_does_at_it() {
    let far = DVec3::new(5e6, 300.0, -4e6);
    let mut survey = rock(2_000, 4);
    survey.meshes[0].origin = far;
    let pose = placed(ahead(3.0).anchors.room_from_scene * DAffine3::from_translation(-far));
    assert_eq!(worst_difference(&picture(survey, exact(), &pose), &picture(rock(2_000, 4), exact(), &ahead(3.0))), 0);
}

#[test]
fn a_mirrored_instance_looks_like_a_mirrored_mesh() {
    let mirror = DVec3::new(-1.0, 1.0, 1.0);
    let mut instance = rock(2_000, 5);
    let mut baked = rock(2_000, 5);
    instance.instances[0].joint_from_mesh = DAffine3::from_scale(mirror);
    baked.meshes[0].positions.iter_mut().for_each(|position| *position *= mirror.as_vec3());
    baked.meshes[0].triangles.iter_mut().for_each(|triangle| triangle.reverse());
    let [instance, baked] = [instance, baked].map(|model| picture(model, exact(), &ahead(3.0)));
    assert!(covered(&baked) > 2_000 && worst_difference(&instance, &baked) <= 1);
}

#[test]
fn default_detail_draws_far_less_and_differs_only_slightly() {
    let scene = scene(rock(60_000, 6));
    let [(full, all), (simplified, few)] =
        [exact(), Options::default()].map(|options| showing(&scene, options).task(&ahead(2.6), WHOLE));
    assert!(few < all / 3, "{few} of {all}");
    // The outline may move by a pixel; within it, nothing may be far off.
    let inside = |&i: &usize| [1, SIDE as usize].iter().all(|step| full[i - step] != BLACK && full[i + step] != BLACK);
    let inner = (SIDE as usize..full.len() - SIDE as usize).filter(inside);
    let errors: Vec<u8> = inner.map(|i| difference(full[i], simplified[i])).collect();
    let off = errors.iter().filter(|&&error| error > 16).count();
    let worst = *errors.iter().max().unwrap();
    assert!(off < errors.len() / 30 && worst < 64, "{off} of {}, at worst by {worst}", errors.len());
}
