//! What each feature of a model does to its pixels.

use cyclorama_assets::model::{Alpha, Instance, Interpolation, Joint, Property, Track};
use glam::{Affine2, DQuat};
use image::{Rgba, RgbaImage};

use super::*;

fn textured_square(material: Material, image: RgbaImage) -> Pixels {
    let model = Model { images: vec![image], ..Model::from_meshes(vec![square(0.0, 0)], vec![material]) };
    picture(model, exact(), &ahead(2.0))
}

#[test]
fn the_mask_shows_both_sides_at_each_pixel_centre() {
    let material = Material { single_sided: true, alpha: Alpha::Blend, ..unlit([0.0; 4]) };
    let model = || Model::from_meshes(vec![square(0.0, 0)], vec![material.clone()]);
    let turned = ahead(2.0).anchors.room_from_scene * DAffine3::from_rotation_y(std::f64::consts::PI);
    let pixels = picture(model(), Options { mask: true, ..exact() }, &placed(turned));
    let inside = |index: u32| [index % SIDE, index / SIDE].iter().all(|at| (SIDE / 4..SIDE * 3 / 4).contains(at));
    assert!(pixels == (0..SIDE * SIDE).map(|index| [255 * u8::from(inside(index)); 3]).collect::<Pixels>());
}

#[test]
fn the_back_of_an_open_surface_is_lit_like_its_front_unless_it_is_single_sided() {
    // Fine enough to be lit at its corners, or at each pixel when it is glossy.
    let open = |reversed: bool, material: &Material| {
        let mut model = cyclorama_assets::generate::rock(30_000, 1);
        model.meshes[0].triangles.pop();
        model.meshes[0].triangles.iter_mut().filter(|_| reversed).for_each(|triangle| triangle.reverse());
        picture(Model { materials: vec![material.clone()], ..model }, exact(), &ahead(3.0))
    };
    for material in [0.9, 0.3].map(|roughness| Material { roughness, ..Material::default() }) {
        assert!(worst_difference(&open(true, &material), &open(false, &material)) <= 1);
    }
    let mut away = Model::from_meshes(vec![square(0.0, 0)], vec![Material { single_sided: true, ..unlit([1.0; 4]) }]);
    away.meshes[0].triangles.iter_mut().for_each(|triangle| triangle.reverse());
    assert_eq!(covered(&picture(away, exact(), &ahead(2.0))), 0);
}

#[test]
fn blending_goes_from_far_to_near_in_linear_light() {
    let glass = |color| Material { alpha: Alpha::Blend, ..unlit(color) };
    for meshes in [vec![square(0.1, 0), square(0.0, 1)], vec![square(0.0, 1), square(0.1, 0)]] {
        let model = Model::from_meshes(meshes, vec![glass([1.0, 0.0, 0.0, 0.5]), glass([0.0, 1.0, 0.0, 0.5])]);
        // A half and a quarter, as sRGB.
        assert!(difference(at(&picture(model, exact(), &ahead(2.0)), 0.0, 0.0), [188, 137, 0]) <= 1);
    }
}

#[test]
fn a_texture_is_upright_transformed_and_cut_out() {
    let corners = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255, 255, 255, 0]];
    let image = RgbaImage::from_raw(2, 2, corners.concat()).unwrap();
    let mut material = Material { base_color_texture: texture(0), alpha: Alpha::Mask(0.5), ..unlit([1.0; 4]) };
    let pixels = textured_square(material.clone(), image.clone());
    let seen = [(-0.4, 0.4), (0.4, 0.4), (-0.4, -0.4), (0.4, -0.4)].map(|(x, y)| at(&pixels, x, y));
    assert_eq!(seen, [[255, 0, 0], [0, 255, 0], [0, 0, 255], BLACK]);

    material.base_color_texture.as_mut().unwrap().image_from_uv = Affine2::from_translation(Vec2::X);
    assert_eq!(at(&textured_square(material, image), -0.4, 0.4), [0, 255, 0]);
}

#[test]
fn a_fine_pattern_fades_to_its_mean() {
    let checks = RgbaImage::from_fn(700, 700, |x, y| Rgba([255 * ((x + y) % 2) as u8; 4]));
    let pixels = textured_square(Material { base_color_texture: texture(0), ..unlit([1.0; 4]) }, checks);
    assert!(covered(&pixels) > 4_000);
    assert!(pixels.iter().all(|&pixel| pixel == BLACK || difference(pixel, [188; 3]) <= 2));
}

#[test]
fn a_normal_map_lights_like_the_normals_that_it_holds() {
    for texel in [[200, 128, 233], [128, 200, 233], [70, 60, 218]] {
        let image = RgbaImage::from_pixel(1, 1, Rgba([texel[0], texel[1], texel[2], 255]));
        let mapped = textured_square(Material { normal_texture: texture(0), ..Material::default() }, image);
        let normals = vec![Vec3::from(texel.map(f32::from)) / 127.5 - 1.0; 4];
        let bent = Model::from_meshes(vec![Mesh { normals, ..square(0.0, 0) }], vec![Material::default()]);
        assert!(worst_difference(&mapped, &picture(bent, exact(), &ahead(2.0))) <= 1, "{texel:?}");
    }
}

#[test]
fn a_metallic_roughness_texture_acts_like_its_factors() {
    let metal = |roughness, metallic| Material { roughness, metallic, ..Material::default() };
    let image = || RgbaImage::from_pixel(1, 1, Rgba([0, 153, 204, 255]));
    let mapped = textured_square(Material { metallic_roughness_texture: texture(0), ..metal(1.0, 1.0) }, image());
    assert!(worst_difference(&mapped, &textured_square(metal(0.6, 0.8), image())) <= 1);
    assert!(worst_difference(&mapped, &textured_square(metal(0.8, 0.6), image())) > 4);
}

#[test]
fn a_cloud_thins_out_without_gaps() {
    let scene = scene(point_grid(250));
    let [(_, all), (pixels, few)] =
        [exact(), Options::default()].map(|options| showing(&scene, options).task(&ahead(2.0), WHOLE));
    assert!(all == 250 * 250 && few < all / 3, "{few} of {all}");
    for (x, y) in (1..60).flat_map(|x| (1..60).map(move |y| (x as f32 / 60.0, y as f32 / 60.0))) {
        let pixel = at(&pixels, x - 0.5, y - 0.5);
        assert!(difference(pixel, [(x * 250.0) as u8, (y * 250.0) as u8, 200]) <= 8, "{pixel:?} at {x} {y}");
    }
}

#[test]
fn an_animated_joint_carries_its_instance() {
    let mut model = Model::from_meshes(vec![square(0.0, 0)], vec![unlit([1.0; 4])]);
    model.joints.push(Joint { parent: None, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE });
    model.instances = vec![Instance { mesh: 0, joint: Some(0), joint_from_mesh: DAffine3::IDENTITY }];
    let property = Property::Translation;
    let interpolation = Interpolation::Linear;
    model.add_animation(
        String::new(),
        vec![Track { joint: 0, property, interpolation, times: vec![0., 2.], values: vec![Vec4::ZERO, Vec4::X] }],
    );
    let pixels = picture(model, exact(), &Moment { seconds: 1.0, ..ahead(2.0) });
    assert_eq!([at(&pixels, -0.02, 0.0), at(&pixels, 0.02, 0.0), at(&pixels, 0.98, 0.0)], [BLACK, [255; 3], [255; 3]]);
}
