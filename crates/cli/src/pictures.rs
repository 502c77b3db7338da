//! Pictures as models: a rectangle for the wall, or a sphere around the viewer.

use std::f32::consts::{PI, TAU};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use cyclorama::{Error, Placing, Startup};
use cyclorama_scene::Prepared;
use cyclorama_scene::model::{Material, Mesh, Model, Texture, Wrap};
use cyclorama_scene::read::{self, Crop, Picture, ReadOptions};
use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};
use image::imageops::crop_imm;

use crate::print::log_warnings;

/// A picture is cut into textures of this size, which any GPU takes, and each node loads only those that it sees.
const TILE: u32 = 4096;
/// The texels that a tile shares with its neighbours, so that filtering shows no seam.
const BORDER: u32 = 64;
/// Cells across a whole panorama or dome master. They follow the sphere to within a hundredth of a degree.
const CELLS: f32 = 256.0;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PictureKind {
    /// Flat, and as large as fits the wall
    Wall,
    /// Equirectangular: 360 by 180 degrees, or the part that its GPano tags say, with straight ahead in the middle
    Panorama,
    /// A dome master: 180 degrees, with straight ahead at the bottom
    Dome,
}

/// Returns the picture that `files` name, or `None` if they name models or a volume.
pub fn find(files: &[PathBuf], kind: Option<PictureKind>) -> Result<Option<&Path>, Error> {
    if kind.is_none() && !files.iter().any(|path| read::is_picture(path)) {
        return Ok(None);
    }
    match files {
        [] => Err("--picture is for a picture, and none is given; name a PNG, JPEG, WebP, BMP or TGA file".into()),
        [path] => Ok(Some(path)),
        _ => Err("a picture is shown alone: name one PNG, JPEG, WebP, BMP or TGA file".into()),
    }
}

/// Makes a model of the picture, and sets in `startup` how the model is placed and drawn.
pub fn prepare(
    path: &Path,
    kind: Option<PictureKind>,
    options: &ReadOptions,
    startup: &mut Startup,
) -> Result<Prepared, Error> {
    let kind = kind.unwrap_or(PictureKind::Wall);
    let picture = read::read_picture(path, options)?;
    startup.progress.suspend(|| log_warnings(path, &picture.warnings));
    let model = Prepared::from_model(kind.model(picture), &|done| startup.progress.show(done.stage, done.fraction))?;
    // A simplified sphere would bend the picture.
    startup.settings.exact = true;
    startup.placing = kind.placing();
    if kind == PictureKind::Wall {
        startup.bounds = [model.bounds().min, model.bounds().max];
    }
    Ok(model)
}

/// A corner of a picture's mesh.
struct Vertex {
    position: Vec3,
    /// The point of the picture that the vertex shows, in pixels.
    pixel: Vec2,
}

impl PictureKind {
    fn placing(self) -> Placing {
        match self {
            Self::Wall => Placing::Wall,
            Self::Panorama => Placing::Around,
            Self::Dome => Placing::Dome,
        }
    }

    /// Places a point of a picture of `size`. A point outside a dome master's circle is moved to its rim.
    fn vertex(self, pixel: Vec2, size: Vec2, crop: Crop) -> Vertex {
        let centred = pixel - size / 2.0;
        match self {
            Self::Wall => Vertex { position: Vec3::new(centred.x, -centred.y, 0.0), pixel },
            Self::Panorama => {
                let in_whole = crop.corner + crop.size * pixel / size;
                let [longitude, latitude] = ((in_whole - 0.5) * Vec2::new(TAU, -PI)).to_array();
                let position =
                    Vec3::new(longitude.sin() * latitude.cos(), latitude.sin(), -longitude.cos() * latitude.cos());
                Vertex { position, pixel }
            }
            Self::Dome => {
                let centred = centred.clamp_length_max(size.min_element() / 2.0);
                let from_zenith = centred.length() / size.min_element() * PI;
                let outwards = centred.normalize_or_zero();
                let position =
                    Vec3::new(outwards.x * from_zenith.sin(), from_zenith.cos(), -outwards.y * from_zenith.sin());
                Vertex { position, pixel: centred + size / 2.0 }
            }
        }
    }

    /// Cuts the picture into tiles, each with a mesh, a material and an image of its own.
    fn model(self, picture: Picture) -> Model {
        let crop = picture.crop.unwrap_or(Crop::WHOLE);
        let mut pixels = picture.pixels;
        // What is transparent lies over black.
        for pixel in pixels.pixels_mut().filter(|pixel| pixel[3] < 255) {
            pixel.0 = pixel.0.map(|channel| (u16::from(channel) * u16::from(pixel[3]) / 255) as u8);
        }

        let size = UVec2::from(pixels.dimensions());
        let step = TILE - 2 * BORDER;
        let mut meshes = Vec::new();
        let mut materials = Vec::new();
        let mut images = Vec::new();
        for tile in grid(size.map(|side| side.div_ceil(step))) {
            let min = tile * step;
            let end = (min + step).min(size);
            let mut mesh = self.mesh(min, end, size, crop);
            if mesh.triangles.is_empty() {
                continue;
            }

            // The tile's image includes its border.
            let image_min = min.saturating_sub(UVec2::splat(BORDER));
            let image_size = (end + BORDER).min(size) - image_min;
            for uv in &mut mesh.uvs {
                *uv = (*uv - image_min.as_vec2()) / image_size.as_vec2();
            }
            let index = images.len() as u32;
            images.push(crop_imm(&pixels, image_min.x, image_min.y, image_size.x, image_size.y).to_image());
            materials.push(unlit_material(index));
            meshes.push(Mesh { material: index, ..mesh });
        }
        Model { images, ..Model::from_meshes(meshes, materials) }
    }

    /// The surface for the pixels from `min` up to `end`. Its texture coordinates are in pixels of the whole picture.
    fn mesh(self, min: UVec2, end: UVec2, size: UVec2, crop: Crop) -> Mesh {
        let extent = (end - min).as_vec2();
        let size = size.as_vec2();
        let cells = if self == Self::Wall { UVec2::ONE } else { (extent / size * CELLS).ceil().as_uvec2() };

        let mut mesh = Mesh::default();
        let mut is_in_picture = Vec::new();
        for corner in grid(cells + 1) {
            let pixel = min.as_vec2() + extent * corner.as_vec2() / cells.as_vec2();
            let vertex = self.vertex(pixel, size, crop);
            mesh.positions.push(vertex.position);
            mesh.uvs.push(vertex.pixel);
            is_in_picture.push(vertex.pixel.distance(pixel) < 0.01);
        }

        // A triangle whose corners were all moved to a dome's rim would show nothing.
        for cell in grid(cells) {
            let top = cell.y * (cells.x + 1) + cell.x;
            let below = top + cells.x + 1;
            for triangle in [[top, below, top + 1], [top + 1, below, below + 1]] {
                if triangle.iter().any(|&corner| is_in_picture[corner as usize]) {
                    mesh.triangles.push(triangle);
                }
            }
        }
        mesh
    }
}

/// The points from zero up to `end`, row by row.
fn grid(end: UVec2) -> impl Iterator<Item = UVec2> {
    (0..end.y).flat_map(move |y| (0..end.x).map(move |x| UVec2::new(x, y)))
}

fn unlit_material(image: u32) -> Material {
    let texture = Texture { image, wrap: [Wrap::Clamp; 2], nearest: false, image_from_uv: Affine2::IDENTITY };
    Material { base_color: Some(Vec4::ONE), base_color_texture: Some(texture), unlit: true, ..Material::default() }
}
