//! Pictures of small made-up models, compared with each other and with what the optics say.

mod appearance;
mod fidelity;
mod marks;
mod sameness;
mod shaders;

use std::sync::LazyLock;

use cyclorama_scene::Prepared;
use cyclorama_scene::model::{Material, Mesh, Model};
use cyclorama_site::{PixelRect, Screen, Site};
use glam::{DAffine3, DVec3, UVec2, Vec2, Vec3, Vec4};

use super::*;
use crate::{TaskView, draw_picture};

const SIDE: u32 = 128;
const WHOLE: PixelRect = PixelRect { x: 0, y: 0, width: SIDE, height: SIDE };
const BLACK: [u8; 3] = [0; 3];

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(None, 0).unwrap());

type Pixels = Vec<[u8; 3]>;

fn exact() -> ModelOptions {
    ModelOptions { tolerance: Tolerance::EXACT, ..ModelOptions::default() }
}

fn scene(model: Model) -> Scene {
    Scene::new(vec![Prepared::from_model(model, &|_| ()).unwrap()])
}

/// At a distance of 2, the picture spans -1 to 1.
fn ahead(distance: f64) -> Pose {
    Pose { room_from_scene: DAffine3::from_translation(DVec3::NEG_Z * distance), seconds: 0.0 }
}

/// The pixels, and how many triangles were drawn.
fn task(renderer: &mut ModelRenderer, pose: &Pose, rect: PixelRect) -> (Pixels, u64) {
    let [lower_left, lower_right, upper_left] = [(-1., -1.), (1., -1.), (-1., 1.)].map(|(x, y)| DVec3::new(x, y, -2.));
    let view = Screen { lower_left, lower_right, upper_left }.view(DVec3::ZERO, UVec2::splat(SIDE));
    let mut job = TaskView { view, rect, detail: Site::small_wall().detail() };
    job.detail.pixel_angle = 0.8 / SIDE as f32;
    job.detail.nominal_pixel_angle = 1.0 / SIDE as f32;
    let (triangles, done) = draw_picture(&GPU, job, renderer.options.samples, |c| renderer.draw(c, pose)).unwrap();
    (done.pixels.unwrap().to_rgb().unwrap().as_chunks().0.to_vec(), triangles)
}

fn picture(model: Model, options: ModelOptions, pose: &Pose) -> Pixels {
    task(&mut ModelRenderer::new(&GPU, scene(model), options), pose, WHOLE).0
}

/// The pixel that shows (x, y) at a distance of 2.
fn at(pixels: &Pixels, x: f32, y: f32) -> [u8; 3] {
    let [column, row] = [1.0 + x, 1.0 - y].map(|side| (side * SIDE as f32 / 2.0) as u32);
    pixels[(row * SIDE + column) as usize]
}

fn difference(a: [u8; 3], b: [u8; 3]) -> u8 {
    std::iter::zip(a, b).map(|(a, b)| a.abs_diff(b)).max().unwrap()
}

fn worst_difference(a: &[[u8; 3]], b: &[[u8; 3]]) -> u8 {
    std::iter::zip(a, b).map(|(&a, &b)| difference(a, b)).max().unwrap()
}

fn covered(pixels: &Pixels) -> usize {
    pixels.iter().filter(|&&pixel| pixel != BLACK).count()
}

/// A square from -0.5 to 0.5 in X and Y, facing +Z, with the whole of its texture upright on it.
fn square(z: f32, material: u32) -> Mesh {
    let uvs = vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO];
    let positions = uvs.iter().map(|uv| Vec3::new(uv.x - 0.5, 0.5 - uv.y, z)).collect();
    Mesh { positions, uvs, triangles: vec![[0, 1, 2], [0, 2, 3]], material, ..Mesh::default() }
}

/// A square of the same size, as a grid of points.
fn point_grid(side: u32) -> Model {
    let cell = |index| UVec2::new(index % side, index / side);
    let positions = (0..side * side).map(|i| ((cell(i).as_vec2() + 0.5) / side as f32 - 0.5).extend(0.0)).collect();
    let colors = (0..side * side).map(|i| [cell(i).x as u8, cell(i).y as u8, 200, 255]).collect();
    Model::from_meshes(vec![Mesh { positions, colors, ..Mesh::default() }], vec![Material::default()])
}

fn unlit(color: [f32; 4]) -> Material {
    Material { base_color: Some(Vec4::from(color)), unlit: true, ..Material::default() }
}

fn texture(image: u32) -> Option<cyclorama_scene::model::Texture> {
    let wrap = [cyclorama_scene::model::Wrap::Clamp; 2];
    Some(cyclorama_scene::model::Texture { image, wrap, nearest: false, image_from_uv: Default::default() })
}
