//! The metallic-roughness model, and the layers that extensions add to it.

use cyclorama_assets::model::{Texture, TextureRole};
use glam::{DAffine3, Vec2};
use image::{Rgba, RgbaImage};

use super::*;
use crate::tests::models::texture;

/// The light comes from beyond the mirror direction, and from above.
const TO_LIGHT: DVec3 = DVec3::new(0.9, 0.3, 0.3);

fn none() -> Layers {
    Layers::default()
}

#[test]
fn a_light_is_reflected_as_the_specifications_say() {
    let film =
        |thickness_nm| Layers { iridescence: 1.0, film_ior: 1.8, film_thickness_nm: [0.0, thickness_nm], ..none() };
    let grooves = |anisotropy_rotation| Layers { anisotropy: 0.7, anisotropy_rotation, ..none() };
    let tinted = Layers { specular: 0.5, specular_color: Vec3::new(0.0, 2.0, 6.0), ..none() };
    let coat = Layers { clearcoat: 1.0, clearcoat_roughness: 0.35, ..none() };
    let cloth = Layers { sheen_color: Vec3::new(0.0, 0.5, 1.0), sheen_roughness: 0.8, ..none() };
    let leaf = Layers { diffuse_transmission: 0.8, diffuse_transmission_color: Vec3::new(0.2, 0.6, 0.1), ..none() };
    let cases = [
        (brown(0.0, 0.5), TO_LIGHT, [158, 122, 97]),
        (brown(1.0, 0.7), TO_LIGHT, [160, 110, 68]),
        (with_layers(brown(0.0, 0.5), none()), TO_LIGHT, [158, 122, 97]),
        (with_layers(brown(0.0, 0.5), Layers { ior: 2.5, ..none() }), TO_LIGHT, [203, 182, 170]),
        (with_layers(brown(0.0, 0.5), tinted), TO_LIGHT, [133, 118, 143]),
        (with_layers(brown(0.0, 1.0), coat), TO_LIGHT, [156, 120, 95]),
        (with_layers(brown(0.0, 0.5), cloth), DVec3::new(0.0, 0.5, 0.8), [113, 107, 118]),
        (with_layers(brown(0.0, 0.5), film(400.0)), TO_LIGHT, [166, 162, 104]),
        (with_layers(brown(1.0, 0.7), film(300.0)), TO_LIGHT, [33, 107, 61]),
        (with_layers(brown(1.0, 0.3), grooves(0.0)), TO_LIGHT, [74, 43, 10]),
        (with_layers(brown(1.0, 0.3), grooves(1.0)), TO_LIGHT, [127, 83, 43]),
        (with_layers(brown(1.0, 0.3), grooves(-1.0)), TO_LIGHT, [234, 169, 118]),
        (with_layers(brown(0.0, 0.5), leaf), DVec3::new(-0.6, 0.3, -0.7), [92, 169, 51]),
    ];
    let mut fixture = under_even_sky(0.0);
    for (material, to_light, expected) in cases {
        let seen = middle_of(&mut fixture, lit_from(to_light, leaning_square(material.clone())));
        assert!(difference(seen, expected) <= 2, "{seen:?}, not {expected:?}, for {material:?}");
    }
}

#[test]
fn anisotropy_follows_a_given_tangent_as_its_instance_is_turned() {
    let mut fixture = under_even_sky(0.0);
    for (sign, expected) in [(1.0, [127, 83, 43]), (-1.0, [234, 169, 118])] {
        let grooves = Layers { anisotropy: 0.7, anisotropy_rotation: 1.0, has_tangents: true, ..none() };
        let mut model = leaning_square(with_layers(brown(1.0, 0.3), grooves));
        // A quarter turn about Z takes these to the normal that leans to the right, and to a tangent along X.
        model.instances[0].joint_from_mesh = DAffine3::from_rotation_z(std::f64::consts::FRAC_PI_2);
        model.meshes[0].normals.fill(Vec3::new(0.0, -0.6, 0.8));
        model.meshes[0].more_uvs = [Vec2::ZERO, Vec2::NEG_Y, Vec2::Y * sign].map(|uv| vec![uv; 4]).into();
        let seen = middle_of(&mut fixture, lit_from(TO_LIGHT, model));
        assert!(difference(seen, expected) <= 2, "{seen:?}, not {expected:?}");
    }
}

#[test]
fn a_metal_reflects_the_sky_by_the_integral_of_its_lobe() {
    let mut fixture = under_even_sky(1.0);
    for (roughness, expected) in [(0.2, [162, 111, 69]), (0.6, [152, 101, 59]), (1.0, [113, 66, 25])] {
        let seen = middle_of(&mut fixture, leaning_square(brown(1.0, roughness)));
        assert!(difference(seen, expected) <= 2, "{seen:?}, not {expected:?}, at a roughness of {roughness}");
    }
}

/// The white furnace: what absorbs nothing cannot be told from an even sky.
#[test]
fn no_white_material_gains_or_loses_light() {
    let white = |metallic, roughness| Material { base_color: Some(Vec4::ONE), ..brown(metallic, roughness) };
    let layered = Layers {
        ior: 2.0,
        clearcoat: 1.0,
        clearcoat_roughness: 0.3,
        sheen_color: Vec3::ONE,
        sheen_roughness: 0.5,
        anisotropy: 0.5,
        diffuse_transmission: 0.5,
        ..none()
    };
    let mut fixture = under_even_sky(0.75);
    let [sky] = fixture.at([(0.0, 0.0)]);
    assert_light(sky, [0.71; 3]);
    for (metallic, roughness) in [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 0.5), (1.0, 1.0), (0.5, 0.7)] {
        let bare = white(metallic, roughness);
        let glass = with_layers(bare.clone(), Layers { transmission: 1.0, ..none() });
        for material in [bare.clone(), with_layers(bare, layered.clone()), glass] {
            let mut model = leaning_square(material.clone());
            model.meshes[0].normals = model.meshes[0].positions.iter().map(|corner| corner.with_z(0.5)).collect();
            let worst = picture_of(&mut fixture, model).iter().map(|&pixel| difference(pixel, sky)).max();
            assert!(worst <= Some(3), "{worst:?} for {material:?}");
        }
    }
}

#[test]
fn each_texture_multiplies_its_factor_by_its_own_channel() {
    use TextureRole::*;
    const TEXEL: [u8; 4] = [51, 102, 153, 77];
    let [red, green, blue, alpha] = TEXEL.map(|byte| f32::from(byte) / 255.0);
    let color = Vec3::new(0.0331, 0.1329, 0.3185);
    let coat = Layers { clearcoat: 1.0, clearcoat_roughness: 0.35, ..none() };
    let rough_coat = Layers { clearcoat_roughness: 1.0, ..coat.clone() };
    let cloth = Layers { sheen_color: Vec3::ONE, sheen_roughness: 1.0, ..none() };
    let film = Layers { iridescence: 1.0, film_ior: 1.8, ..none() };
    let shiny = Layers { ior: 3.0, ..none() };
    let leaf = Layers { diffuse_transmission: 1.0, ..none() };
    let glass = Layers { transmission: 1.0, ..none() };
    let solid = Layers { thickness: 1.0, absorption: Vec3::ONE, ..glass.clone() };
    let grooves = Layers { anisotropy: 1.0, ior: 3.0, ..none() };
    let anisotropy_rotation = (2.0 * green - 1.0).atan2(2.0 * red - 1.0);
    let cases = [
        (Clearcoat, &coat, Layers { clearcoat: red, ..coat.clone() }),
        (ClearcoatRoughness, &rough_coat, Layers { clearcoat_roughness: green, ..coat.clone() }),
        (SheenColor, &cloth, Layers { sheen_color: color, ..cloth.clone() }),
        (SheenRoughness, &cloth, Layers { sheen_roughness: alpha, ..cloth.clone() }),
        (Iridescence, &film, Layers { iridescence: red, ..film.clone() }),
        (FilmThickness, &film, Layers { film_thickness_nm: [0.0, 100.0 + 300.0 * green], ..film.clone() }),
        (Specular, &shiny, Layers { specular: alpha, ..shiny.clone() }),
        (SpecularColor, &shiny, Layers { specular_color: color, ..shiny.clone() }),
        (DiffuseTransmission, &leaf, Layers { diffuse_transmission: alpha, ..none() }),
        (DiffuseTransmissionColor, &leaf, Layers { diffuse_transmission_color: color, ..leaf.clone() }),
        (Transmission, &glass, Layers { transmission: red, ..none() }),
        (Thickness, &solid, Layers { thickness: green, ..solid.clone() }),
        (Anisotropy, &grooves, Layers { anisotropy: blue, anisotropy_rotation, ..grooves.clone() }),
    ];
    let mut fixture = under_even_sky(0.75);
    let mut seen = |layers: Layers| {
        let model = leaning_square(with_layers(brown(0.0, 0.5), layers));
        let images = vec![RgbaImage::from_pixel(1, 1, Rgba(TEXEL))];
        middle_of(&mut fixture, lit_from(TO_LIGHT, Model { images, ..model }))
    };
    for (number, (role, full, reduced)) in cases.into_iter().enumerate() {
        // Each of the slots is tried.
        let mut textured = full.clone();
        let slot = number % textured.textures.len();
        textured.textures[slot] = texture(0);
        textured.texture_roles[slot] = Some(role);
        let [textured, reduced, full] = [textured, reduced, full.clone()].map(&mut seen);
        assert!(difference(textured, reduced) <= 1, "{role:?}: {textured:?}, not {reduced:?}");
        assert!(difference(textured, full) > 3, "{role:?} makes no difference to {full:?}");
    }
}

#[test]
fn a_clear_coat_has_normals_of_its_own() {
    let mut fixture = under_even_sky(0.0);
    let mut seen = |normal: Vec3, map: Option<Texture>| {
        let mut coat = Layers { clearcoat: 1.0, clearcoat_roughness: 0.35, specular: 0.0, ..none() };
        map.into_iter().for_each(|map| coat.add_texture(TextureRole::ClearcoatNormal, map));
        let black = Material { base_color: Some(Vec4::W), ..Material::default() };
        let mut model = leaning_square(with_layers(black, coat));
        model.meshes[0].normals.fill(normal);
        model.images.push(RgbaImage::from_pixel(1, 1, Rgba([204, 128, 230, 255])));
        middle_of(&mut fixture, lit_from(TO_LIGHT, model))
    };
    let [mapped, leaning, flat] = [seen(Vec3::Z, texture(0)), seen(LEANING, None), seen(Vec3::Z, None)];
    assert!(difference(mapped, leaning) <= 4 && difference(mapped, flat) > 30, "{mapped:?}, {leaning:?}, {flat:?}");
}

#[test]
fn a_highlight_that_is_narrower_than_a_pixel_still_shows() {
    let mut fixture = under_even_sky(0.0);
    let mut model = leaning_square(Material { base_color: Some(Vec4::ONE), ..brown(1.0, 0.0) });
    model.meshes[0].normals = model.meshes[0].positions.iter().map(|corner| corner.with_z(0.1)).collect();
    // It lies between the four pixels in the middle.
    let mut model = lit_from(DVec3::Z, model);
    model.lights[0].color *= 0.1;
    assert!(middle_of(&mut fixture, model)[0] > 100);
}

#[test]
fn the_plain_look_leaves_layers_out() {
    let mut fixture = Fixture::new(crate::Options::default());
    let cloth = Layers { sheen_color: Vec3::ONE, clearcoat: 1.0, ior: 3.0, ..none() };
    let layered = lit_from(TO_LIGHT, leaning_square(with_layers(brown(0.0, 0.5), cloth)));
    assert!(picture_of(&mut fixture, layered) == picture_of(&mut fixture, leaning_square(brown(0.0, 0.5))));
}
