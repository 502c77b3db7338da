//! Pictures as models: a rectangle for the wall, or a sphere around the viewer.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};
use image::imageops::crop_imm;
use serde::{Deserialize, Serialize};

use crate::model::{Material, Mesh, Model, Texture, Wrap};
use crate::read::{Crop, Picture, ReadOptions, read_picture};
use crate::{Cache, Error, Prepared, Progress};

/// A picture is cut into textures of this size, which fit a small memory budget. Each node loads only those that it
/// sees.
const TILE: u32 = 2048;
/// The texels that a tile shares with its neighbours, so that filtering shows no seam.
const BORDER: u32 = 64;
/// Cells across a whole panorama or dome master. They follow the sphere to within a hundredth of a degree.
const CELLS: f32 = 256.0;

/// What a picture is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PictureKind {
    /// A rectangle in the plane of X and Y, with its middle at the origin.
    #[default]
    Flat,
    /// Equirectangular: 360 by 180 degrees, or the part that its GPano tags say, with -Z in the middle.
    Panorama,
    /// A dome master: 180 degrees around Y, with -Z at the bottom.
    Dome,
}

/// How one picture holds the pictures of two eyes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StereoLayout {
    /// The left half is for the left eye.
    SideBySide,
    /// The top half is for the left eye.
    TopBottom,
}

impl Cache {
    /// Like [`Self::prepare`], for a picture. A flat one has a pixel for its unit, and the others a radius of 1.
    pub fn prepare_picture(
        &self,
        path: &Path,
        kind: PictureKind,
        options: &ReadOptions,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Prepared, Error> {
        let read = || Ok(Model::from_picture(read_picture(path, options)?, kind));
        self.prepare_as_model(path, &format!("{kind:?} {options:?}"), &read, progress)
    }
}

impl Model {
    /// The surfaces that show a picture.
    pub fn from_picture(picture: Picture, kind: PictureKind) -> Self {
        kind.model(picture)
    }
}

/// A corner of a picture's mesh.
struct Vertex {
    position: Vec3,
    /// The point of the picture that the vertex shows, in pixels.
    pixel: Vec2,
}

impl PictureKind {
    /// Places a point of a picture of `size`. A point outside a dome master's circle is moved to its rim.
    fn vertex(self, pixel: Vec2, size: Vec2, crop: Crop) -> Vertex {
        let centred = pixel - size / 2.0;
        match self {
            Self::Flat => Vertex { position: Vec3::new(centred.x, -centred.y, 0.0), pixel },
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
        Model {
            images,
            has_exact_images: true,
            warnings: picture.warnings,
            side_files: picture.side_files,
            ..Model::from_meshes(meshes, materials)
        }
    }

    /// The surface for the pixels from `min` up to `end`. Its texture coordinates are in pixels of the whole picture.
    fn mesh(self, min: UVec2, end: UVec2, size: UVec2, crop: Crop) -> Mesh {
        let extent = (end - min).as_vec2();
        let size = size.as_vec2();
        let cells = if self == Self::Flat { UVec2::ONE } else { (extent / size * CELLS).ceil().as_uvec2() };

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
