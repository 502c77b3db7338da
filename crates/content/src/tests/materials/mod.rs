//! Materials and lights in the full look. The expected colours come from evaluating the formulas of glTF's specifications, and
//! of the PBR Neutral tone map, in a program that shares nothing with the shaders.

mod glass;
mod layers;
mod lights;

use cyclorama_assets::model::{Alpha, Joint, Layers, Light, LightKind, Material, Mesh, Model};
use cyclorama_assets::{Bounds, Sky};
use cyclorama_scene::{Edit, Item};
use glam::{DQuat, DVec3, Vec3, Vec4};

use super::fixture::*;
use super::lighting::lit;
use crate::PreparedAsset;

const BROWN: Vec4 = Vec4::new(0.4, 0.2, 0.1, 1.0);
/// A normal that leans to the right.
const LEANING: Vec3 = Vec3::new(0.6, 0.0, 0.8);

/// A fixture whose sky has that light in every direction, and no sun.
fn under_even_sky(light: f32) -> Fixture {
    let span = Sky::even(Vec3::splat(light)).unwrap().span().clone();
    let sky = PreparedAsset::new("sky", Bounds::default(), Some(span), &());
    let mut fixture = lit(|_| ());
    fixture.show(&sky, Item::default());
    fixture
}

fn brown(metallic: f32, roughness: f32) -> Material {
    Material { base_color: Some(BROWN), metallic, roughness, ..Material::default() }
}

fn with_layers(material: Material, layers: Layers) -> Material {
    let alpha = if layers.transmission > 0.0 { Alpha::Blend } else { material.alpha };
    Material { alpha, layers: Some(Box::new(layers)), ..material }
}

/// A square whose normals lean, so that the middle of the picture sees it at an angle.
fn leaning_square(material: Material) -> Model {
    Model::from_meshes(vec![Mesh { normals: vec![LEANING; 4], ..square(0.0, 0) }], vec![material])
}

/// Adds a light that stands at `position` and shines along `direction`.
fn add_light(model: &mut Model, kind: LightKind, color: Vec3, position: DVec3, direction: DVec3) {
    model.lights.push(Light { joint: model.joints.len() as u32, kind, color, range: None });
    let rotation = DQuat::from_rotation_arc(DVec3::NEG_Z, direction.normalize());
    model.joints.push(Joint { parent: None, translation: position, rotation, scale: DVec3::ONE });
}

/// The model with pi lux from that direction.
fn lit_from(to_light: DVec3, mut model: Model) -> Model {
    add_light(&mut model, LightKind::Directional, Vec3::ONE, DVec3::ZERO, -to_light);
    model
}

/// The picture with a model, which is then taken out again.
fn picture_of(fixture: &mut Fixture, model: Model) -> Pixels {
    let id = fixture.show(&asset(model), Item::default());
    let pixels = fixture.picture();
    fixture.edit(&[Edit::Remove { id }]);
    pixels
}

/// The mean of the four pixels around the middle of that picture.
fn middle_of(fixture: &mut Fixture, model: Model) -> [u8; 3] {
    let pixels = picture_of(fixture, model);
    let around = [(-0.01, -0.01), (-0.01, 0.01), (0.01, -0.01), (0.01, 0.01)].map(|(x, y)| at(&pixels, x, y));
    [0, 1, 2].map(|channel| ((around.iter().map(|pixel| u32::from(pixel[channel])).sum::<u32>() + 2) / 4) as u8)
}
