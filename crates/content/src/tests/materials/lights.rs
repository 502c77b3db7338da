//! The lights that models bring.

use cyclorama_assets::model::MAX_LIGHTS;
use glam::{DAffine3, DMat4};

use super::*;

/// A white square with no highlights, under a lamp that gives 0.5 at its middle from a height of 0.5.
fn under_lamp(kind: LightKind, range: Option<f32>) -> Model {
    let white = Material { base_color: Some(Vec4::ONE), ..Material::default() };
    let matt = with_layers(white, Layers { specular: 0.0, ..Layers::default() });
    let mut model = Model::from_meshes(vec![square(0.0, 0)], vec![matt]);
    add_light(&mut model, kind, Vec3::splat(0.125), DVec3::Z * 0.5, DVec3::NEG_Z);
    model.lights[0].range = range;
    model
}

/// The middle of the pixel that `at` gives for this X, on the way from the middle of the square to its edge.
const PIXEL_XS: [f32; 3] = [0.5 / 64.0, 16.5 / 64.0, 28.5 / 64.0];

#[track_caller]
fn assert_falloff(pixels: &Pixels, light_at: impl Fn(f32, f32) -> f32) {
    for x in PIXEL_XS {
        let distance = x.hypot(0.5);
        let light = light_at(distance, 0.5 / distance);
        let toe = light.min(0.08);
        assert_light(at(pixels, x, 0.001), [light - toe + 6.25 * toe * toe; 3]);
    }
}

fn inverse_square(distance: f32, cosine: f32) -> f32 {
    0.125 * cosine / (distance * distance)
}

#[test]
fn a_lamp_fades_with_distance_within_its_range_and_its_cone() {
    let mut fixture = under_even_sky(0.0);
    assert_falloff(&picture_of(&mut fixture, under_lamp(LightKind::Point, None)), inverse_square);
    assert_falloff(&picture_of(&mut fixture, under_lamp(LightKind::Point, Some(0.65))), |distance, cosine| {
        inverse_square(distance, cosine) * (1.0 - (distance / 0.65).powi(4)).max(0.0)
    });
    let spot = LightKind::Spot { inner_angle: 0.2, outer_angle: 0.7 };
    assert_falloff(&picture_of(&mut fixture, under_lamp(spot, None)), |distance, cosine| {
        let within = (cosine - 0.7_f32.cos()) / (0.2_f32.cos() - 0.7_f32.cos());
        inverse_square(distance, cosine) * within.clamp(0.0, 1.0).powi(2)
    });
}

#[test]
fn a_model_is_lit_alike_at_any_size_in_the_room() {
    let mut fixture = under_even_sky(0.0);
    fixture.show(&asset(under_lamp(LightKind::Point, Some(0.65))), Item::default());
    let usual = fixture.picture();
    for scale in [0.25, 1000.0] {
        let room_from_scene = DAffine3::from_scale(DVec3::splat(scale)) * ahead(2.0).anchors.room_from_scene;
        assert!(worst_difference(&fixture.task(&placed(room_from_scene), WHOLE).0, &usual) <= 1, "{scale}");
    }
    fixture.assert_tasks_match();
}

#[test]
fn the_first_lights_of_the_scene_light_other_items_even_from_out_of_sight() {
    let mut fixture = under_even_sky(0.0);
    fixture.show(&asset(Model { lights: Vec::new(), ..under_lamp(LightKind::Point, None) }), Item::default());
    let mut lamps = Model::from_meshes(vec![square(0.0, 0)], vec![Material::default()]);
    for _ in 0..MAX_LIGHTS / 2 {
        let color = Vec3::splat(0.125 / MAX_LIGHTS as f32);
        add_light(&mut lamps, LightKind::Point, color, DVec3::new(-50.0, 0.0, 0.5), DVec3::NEG_Z);
    }
    let lamps = asset(lamps);
    let mut far_aside = Item::default();
    far_aside.matrix = DMat4::from_translation(DVec3::X * 50.0);
    let [first, second, _] = [(); 3].map(|()| fixture.show(&lamps, far_aside.clone()));
    assert_falloff(&fixture.picture(), inverse_square);

    fixture.edit(&[Edit::Remove { id: first }, Edit::Set { id: second, node: with_opacity(far_aside, 0.5).into() }]);
    assert_falloff(&fixture.picture(), |distance, cosine| 0.75 * inverse_square(distance, cosine));
}
