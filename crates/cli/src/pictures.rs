//! Pictures as models: a sheet for the wall, or a sphere around the viewer.

use std::f32::consts::{PI, TAU};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use cyclorama::{Error, Placing, Startup};
use cyclorama_scene::Prepared;
use cyclorama_scene::model::{Material, Mesh, Model, Texture, Wrap};
use cyclorama_scene::read::{self, Crop, Picture, ReadOptions};
use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};

use crate::models::warn;

/// A picture is cut into textures of this size, which any GPU takes, and each node loads only those that it sees.
const TILE: u32 = 4096;
/// The texels that a tile shares with its neighbours, so that filtering shows no seam.
const BORDER: u32 = 64;
/// Cells across a whole panorama or dome master. They follow the sphere to within a hundredth of a degree.
const CELLS: f32 = 256.0;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// Flat, and as large as fits the wall
    Wall,
    /// Equirectangular: 360 by 180 degrees, or the part that its GPano tags say, with straight ahead in the middle
    Panorama,
    /// A dome master: 180 degrees, with straight ahead at the bottom
    Dome,
}

/// The picture that `files` name, if they do.
pub fn find(files: &[PathBuf], kind: Option<Kind>) -> Result<Option<&Path>, Error> {
    if kind.is_none() && !files.iter().any(|path| read::is_picture(path)) {
        return Ok(None);
    }
    match files {
        [] => Err("--picture is for a picture, and none is given; name a PNG, JPEG, WebP, BMP or TGA file".into()),
        [path] => Ok(Some(path)),
        _ => Err("a picture is shown alone: name one PNG, JPEG, WebP, BMP or TGA file".into()),
    }
}

/// The model of a picture. It tells the library how to place and draw it.
pub fn prepare(
    path: &Path,
    kind: Option<Kind>,
    options: &ReadOptions,
    startup: &mut Startup,
) -> Result<Prepared, Error> {
    let kind = kind.unwrap_or(Kind::Wall);
    let picture = read::read_picture(path, options)?;
    startup.progress.suspend(|| warn(path, &picture.warnings));
    let model = Prepared::from_model(kind.model(picture), &|done| startup.progress.show(done.stage, done.fraction))?;
    // A simplified sphere would bend the picture.
    startup.settings.exact = true;
    startup.placing = kind.placing();
    if kind == Kind::Wall {
        startup.bounds = [model.bounds().min, model.bounds().max];
    }
    Ok(model)
}

impl Kind {
    fn placing(self) -> Placing {
        match self {
            Self::Wall => Placing::Wall,
            Self::Panorama => Placing::Around,
            Self::Dome => Placing::Dome,
        }
    }

    /// Where a point of a picture of `size` lies. A dome master's corners fall on its rim.
    fn point(self, pixel: Vec2, size: Vec2, crop: Crop) -> (Vec3, Vec2) {
        let centred = pixel - size / 2.0;
        match self {
            Self::Wall => (Vec3::new(centred.x, -centred.y, 0.0), pixel),
            Self::Panorama => {
                let in_whole = crop.corner + crop.size * pixel / size;
                let [longitude, latitude] = ((in_whole - 0.5) * Vec2::new(TAU, -PI)).to_array();
                (Vec3::new(longitude.sin() * latitude.cos(), latitude.sin(), -longitude.cos() * latitude.cos()), pixel)
            }
            Self::Dome => {
                let centred = centred.clamp_length_max(size.min_element() / 2.0);
                let (angle, way) = (centred.length() / size.min_element() * PI, centred.normalize_or_zero());
                (Vec3::new(way.x * angle.sin(), angle.cos(), -way.y * angle.sin()), centred + size / 2.0)
            }
        }
    }

    fn model(self, Picture { pixels: mut picture, crop, .. }: Picture) -> Model {
        // What is transparent lies over black.
        for pixel in picture.pixels_mut().filter(|pixel| pixel[3] < 255) {
            pixel.0 = pixel.0.map(|channel| (u16::from(channel) * u16::from(pixel[3]) / 255) as u8);
        }
        let crop = crop.unwrap_or(Crop::WHOLE);
        let (size, step) = (UVec2::from(picture.dimensions()), TILE - 2 * BORDER);
        let (mut meshes, mut materials, mut images) = (Vec::new(), Vec::new(), Vec::new());
        let rows = (0..size.y).step_by(step as usize);
        for min in rows.flat_map(|y| (0..size.x).step_by(step as usize).map(move |x| UVec2::new(x, y))) {
            let (end, image) = ((min + step).min(size), images.len() as u32);
            let (first, last) = (min.saturating_sub(UVec2::splat(BORDER)), (end + BORDER).min(size));
            let mut mesh = self.mesh([min, end], size, crop);
            if mesh.triangles.is_empty() {
                continue;
            }
            mesh.uvs.iter_mut().for_each(|uv| *uv = (*uv - first.as_vec2()) / (last - first).as_vec2());
            meshes.push(Mesh { material: image, ..mesh });
            images.push(
                image::imageops::crop_imm(&picture, first.x, first.y, last.x - first.x, last.y - first.y).to_image(),
            );
            let texture = Texture { image, wrap: [Wrap::Clamp; 2], nearest: false, image_from_uv: Affine2::IDENTITY };
            let (base_color, base_color_texture) = (Some(Vec4::ONE), Some(texture));
            materials.push(Material { base_color, base_color_texture, unlit: true, ..Material::default() });
        }
        Model { images, ..Model::from_meshes(meshes, materials) }
    }

    /// The surface for a rectangle of a picture, with pixels for texture coordinates.
    fn mesh(self, [min, end]: [UVec2; 2], size: UVec2, crop: Crop) -> Mesh {
        let (min, extent, size) = (min.as_vec2(), (end - min).as_vec2(), size.as_vec2());
        let cells = if self == Self::Wall { UVec2::ONE } else { (extent / size * CELLS).ceil().as_uvec2() };
        let grid = |end: UVec2| (0..end.y).flat_map(move |y| (0..end.x).map(move |x| UVec2::new(x, y)));
        let pixels: Vec<Vec2> = grid(cells + 1).map(|at| min + extent * at.as_vec2() / cells.as_vec2()).collect();
        let (positions, uvs): (_, Vec<Vec2>) = pixels.iter().map(|&pixel| self.point(pixel, size, crop)).unzip();
        let triangles = grid(cells).flat_map(|at| {
            let (top, below) = (at.y * (cells.x + 1) + at.x, (at.y + 1) * (cells.x + 1) + at.x);
            [[top, below, top + 1], [top + 1, below, below + 1]]
        });
        let is_inside = |&corner: &u32| uvs[corner as usize].distance(pixels[corner as usize]) < 0.01;
        let triangles = triangles.filter(|corners| corners.iter().any(is_inside)).collect();
        Mesh { positions, uvs, triangles, ..Mesh::default() }
    }
}
