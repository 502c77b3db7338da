//! Models.

mod appearance;
mod deformation;
mod eye_dome;
mod fidelity;
mod fields;
mod impostors;
mod marks;
mod parts;
mod sameness;
mod selectors;
mod streaming;
mod uv_sets;

use cyclorama_assets::model::{Material, Mesh, Model, Texture, Wrap};
use cyclorama_scene::Item;
use cyclorama_site::PixelRect;
use glam::{DAffine3, DVec3, UVec2, Vec2, Vec3, Vec4};

use super::fixture::*;
use crate::{Moment, Options, PreparedAsset};

fn exact() -> Options {
    Options { exact: true, ..Options::default() }
}

fn scene(model: Model) -> Vec<PreparedAsset> {
    vec![asset(model)]
}

fn showing(scene: &[PreparedAsset], options: Options) -> Fixture {
    let mut fixture = Fixture::new(options);
    for asset in scene {
        fixture.show(asset, Item::default());
    }
    fixture
}

fn picture(model: Model, options: Options, moment: &Moment) -> Pixels {
    showing(&scene(model), options).task(moment, WHOLE).0
}

/// A square from -0.5 to 0.5, as a grid of points.
fn point_grid(side: u32) -> Model {
    let cell = |index| UVec2::new(index % side, index / side);
    let positions = (0..side * side).map(|i| ((cell(i).as_vec2() + 0.5) / side as f32 - 0.5).extend(0.0)).collect();
    let colors = (0..side * side).map(|i| [cell(i).x as u8, cell(i).y as u8, 200, 255]).collect();
    Model::from_meshes(vec![Mesh { positions, colors, ..Mesh::default() }], vec![Material::default()])
}

pub(super) fn texture(image: u32) -> Option<Texture> {
    Some(Texture { image, wrap: [Wrap::Clamp; 2], nearest: false, image_from_uv: Default::default(), uv_set: 0 })
}
