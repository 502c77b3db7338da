//! What is seen through glass.

use super::*;

fn pane(color: Vec4, roughness: f32, layers: Layers) -> Model {
    let material = Material { base_color: Some(color), roughness, ..Material::default() };
    Model::from_meshes(vec![square(0.0, 0)], vec![with_layers(material, Layers { transmission: 1.0, ..layers })])
}

/// A black sky, with a grey plate behind the place of the glass.
fn before_plate() -> Fixture {
    let mut fixture = under_even_sky(0.0);
    fixture.show(&plate([0.5; 3]), item_at(0.0, 0.0, -0.5));
    fixture
}

#[test]
fn the_scene_behind_is_dimmed_by_reflection_colour_and_attenuation() {
    let mut fixture = before_plate();
    let mut assert_passes = |model, share: f32| assert_light(middle_of(&mut fixture, model), [0.5 * share; 3]);
    assert_passes(pane(Vec4::ONE, 0.0, Layers::default()), 0.96);
    assert_passes(pane(Vec4::ONE, 0.0, Layers { ior: 3.0, ..Layers::default() }), 0.75);
    assert_passes(pane(Vec4::splat(0.5), 0.0, Layers::default()), 0.48);
    let solid = Layers { thickness: 0.25, mesh_scale: 2.0, absorption: Vec3::splat(3.0), ..Layers::default() };
    assert_passes(pane(Vec4::ONE, 0.0, solid), 0.96 * (-1.5_f32).exp());
    // Frosted glass shows the sky in place of most of the scene, unless it has the index of air.
    assert_passes(pane(Vec4::ONE, 1.0, Layers::default()), 0.1);
    assert_passes(pane(Vec4::ONE, 1.0, Layers { ior: 1.0, ..Layers::default() }), 1.0);
    // Its own alpha is the share of the pixel that it covers.
    let dark = Vec4::W * 0.25;
    assert_passes(pane(dark, 0.0, Layers { alpha: Alpha::Blend, ..Layers::default() }), 0.75);
    assert_passes(pane(dark, 0.0, Layers { alpha: Alpha::Mask(0.5), ..Layers::default() }), 1.0);
    assert_passes(pane(dark, 0.0, Layers::default()), 0.0);
}

#[test]
fn clear_glass_reflects_at_full_strength() {
    let mut fixture = under_even_sky(0.75);
    fixture.show(&plate([0.0; 3]), item_at(0.0, 0.0, -0.5));
    assert_light(middle_of(&mut fixture, pane(Vec4::ONE, 0.0, Layers::default())), [0.04 * 0.75; 3]);
    let highlight = middle_of(&mut fixture, lit_from(DVec3::Z, pane(Vec4::ONE, 0.2, Layers::default())));
    assert!(highlight[0] > 240, "{highlight:?}");
}

#[test]
fn thick_glass_refracts_the_sky_and_disperses_it() {
    let mut fixture = lit(|_| ());
    let mut prism = |layers| {
        let mut model = pane(Vec4::ONE, 0.0, Layers { ior: 2.0, ..layers });
        model.meshes[0].normals = vec![Vec3::new(0.0, 0.8, 0.6); 4];
        picture_of(&mut fixture, model)
    };
    let solid = Layers { thickness: 1.0, ..Layers::default() };
    let thin = prism(Layers::default());
    let sheet = prism(Layers { thickness: 0.001, ..Layers::default() });
    let thick = prism(solid.clone());
    let dispersing = prism(Layers { dispersion: 40.0, ..solid });
    // The surface leans back, so it turns rays from the sky down to the land.
    assert!(at(&thick, 0.0, 0.3)[2] + 30 < at(&thin, 0.0, 0.3)[2]);
    assert!(worst_difference(&sheet, &thin) <= 2);
    // Red has the index of air, and goes straight on. Green has the index that was given.
    assert!(at(&dispersing, 0.0, 0.3)[0] > at(&thick, 0.0, 0.3)[0] + 15);
    assert!(at(&dispersing, 0.0, 0.3)[1].abs_diff(at(&thick, 0.0, 0.3)[1]) <= 2);
}

#[test]
fn the_plain_look_keeps_a_quarter_of_it() {
    let mut fixture = Fixture::new(crate::Options::default());
    fixture.show(&plate([0.5; 3]), item_at(0.0, 0.0, -0.5));
    let blended = Material { alpha: Alpha::Blend, base_color: Some(BROWN.with_w(0.25)), ..Material::default() };
    let expected = picture_of(&mut fixture, Model::from_meshes(vec![square(0.0, 0)], vec![blended]));
    assert!(picture_of(&mut fixture, pane(BROWN, 0.5, Layers::default())) == expected);
}
