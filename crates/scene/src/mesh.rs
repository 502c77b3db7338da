//! A model that a program gives as arrays.

use cyclorama_assets::Location;
use cyclorama_assets::model::{self, Alpha, Instance, Material, Model, Texture, Wrap};
use glam::{Affine2, DAffine3, DMat4, DVec3, DVec4, Vec2, Vec3, Vec4};
use image::RgbaImage;
use serde::{Deserialize, Serialize};

use crate::{Array, Color, MAX_TEXTURE_SIDE};

/// The square of a distance must fit in 32 bits.
const MAX_COORDINATE: f64 = 1e18;
const MAX_PARTS: usize = 100_000;
const MAX_FIELDS: usize = 1000;

/// Triangles, lines and points. Unlike shapes, it is prepared as a file's model is, with levels of detail.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Mesh {
    /// Its geometry.
    pub parts: Vec<MeshPart>,
    /// What [`MeshPart::values`] holds. [`Reading::field`](crate::Reading::field) chooses one to colour it.
    pub fields: Vec<MeshField>,
    /// What [`MeshPart::texture`] refers to.
    pub textures: Vec<MeshTexture>,
}

/// Triangles, or lines, or with neither a cloud of points. An array of the points is empty or as long as `positions`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MeshPart {
    /// Added to every position, so that what lies far from the origin keeps its precision.
    pub origin: DVec3,
    /// Its points.
    pub positions: Array<Vec3>,
    /// Three point ids each, counter-clockwise.
    pub triangles: Array<[u32; 3]>,
    /// Two point ids each.
    pub lines: Array<[u32; 2]>,
    /// The points' normals.
    pub normals: Array<Vec3>,
    /// The points' colours.
    pub colors: Array<Color>,
    /// The points' texture coordinates, from (0, 0) at the texture's top left to (1, 1) at its bottom right.
    pub coordinates: Array<Vec2>,
    /// The place of its texture among the mesh's.
    pub texture: Option<u32>,
    /// Its colour, which multiplies those of its points and of its texture.
    pub color: Option<Color>,
    /// The values of each of the mesh's fields, with a value's components side by side. NaN is a value that is missing.
    /// The part lacks a field whose array is empty or absent.
    pub values: Vec<Array<f32>>,
    /// The affine matrix of each place where it is drawn. Without any, it is drawn once as it is.
    pub matrices: Array<DMat4>,
}

/// A named array of numbers, without its values.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MeshField {
    /// What a legend calls it.
    pub name: String,
    /// Whether each triangle or line has a value, and not each point.
    pub by_cell: bool,
    /// The numbers in each value: 1 for a scalar, and 3 for a vector in space.
    pub components: u32,
}

/// A picture that repeats.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeshTexture {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Row by row, from the top left.
    pub pixels: Array<Color>,
}

impl Mesh {
    /// What it counts against the limit on the size of a graph.
    pub fn bytes(&self) -> usize {
        let parts: usize = self.parts.iter().map(MeshPart::bytes).sum();
        let fields: usize = self.fields.iter().map(|field| size_of::<MeshField>() + field.name.len()).sum();
        let textures: usize = self.textures.iter().map(|texture| texture.pixels.as_bytes().len()).sum();
        parts + fields + textures
    }

    /// Checks it, and makes a model of it.
    pub fn to_model(&self) -> Result<Model, String> {
        if self.parts.len() > MAX_PARTS || self.fields.len() > MAX_FIELDS {
            return Err(format!("a mesh has at most {MAX_PARTS} parts and {MAX_FIELDS} fields"));
        }
        let mut model = Model {
            fields: self.fields.iter().map(MeshField::to_field).collect::<Result<_, _>>()?,
            images: self.textures.iter().map(MeshTexture::to_image).collect::<Result<_, _>>()?,
            ..Model::default()
        };
        let are_translucent = Vec::from_iter(self.textures.iter().map(|texture| is_translucent(&texture.pixels)));
        for (index, part) in self.parts.iter().enumerate() {
            part.check(self).map_err(|problem| format!("part {index} of its mesh {problem}"))?;
            if !part.positions.is_empty() {
                let has_translucent_texture = part.texture.is_some_and(|texture| are_translucent[texture as usize]);
                part.add_to(&mut model, part.material(has_translucent_texture));
            }
        }
        if model.meshes.is_empty() {
            return Err("its mesh holds no triangles, lines or points".into());
        }
        Ok(model)
    }
}

impl MeshField {
    fn to_field(&self) -> Result<cyclorama_assets::Field, String> {
        if self.components == 0 {
            return Err(format!("the field {:?} has no components", self.name));
        }
        let location = if self.by_cell { Location::Cells } else { Location::Points };
        Ok(cyclorama_assets::Field::new(&self.name, location, self.components))
    }
}

impl MeshTexture {
    fn to_image(&self) -> Result<RgbaImage, String> {
        let Self { width, height, ref pixels } = *self;
        if width.min(height) == 0 || width.max(height) > MAX_TEXTURE_SIDE {
            return Err(format!("a texture is {width} by {height}, and a side has 1 to {MAX_TEXTURE_SIDE} pixels"));
        }
        RgbaImage::from_raw(width, height, pixels.as_bytes().to_vec())
            .filter(|_| pixels.len() == (width * height) as usize)
            .ok_or_else(|| format!("a texture is {width} by {height}, but has {} pixels", pixels.len()))
    }
}

impl MeshPart {
    fn bytes(&self) -> usize {
        let arrays = [
            self.positions.as_bytes(),
            self.triangles.as_bytes(),
            self.lines.as_bytes(),
            self.normals.as_bytes(),
            self.colors.as_bytes(),
            self.coordinates.as_bytes(),
            self.matrices.as_bytes(),
        ];
        let values = self.values.iter().map(Array::as_bytes);
        size_of::<Self>() + arrays.into_iter().chain(values).map(<[u8]>::len).sum::<usize>()
    }

    /// The words of the error follow the part's name.
    fn check(&self, mesh: &Mesh) -> Result<(), String> {
        self.check_counts(&mesh.fields)?;
        self.check_numbers()?;
        let points = self.positions.len();
        let ids = self.triangles.as_flattened().iter().chain(self.lines.as_flattened());
        if let Some(id) = ids.max().filter(|&&id| id as usize >= points) {
            return Err(format!("names the point {id}, and has {points} points"));
        }
        match self.texture {
            Some(texture) if texture as usize >= mesh.textures.len() => {
                Err(format!("names the texture {texture}, and there are {}", mesh.textures.len()))
            }
            Some(_) if self.coordinates.is_empty() => Err("has a texture, but no texture coordinates".into()),
            _ => Ok(()),
        }
    }

    fn check_counts(&self, fields: &[MeshField]) -> Result<(), String> {
        if !self.triangles.is_empty() && !self.lines.is_empty() {
            return Err("has both triangles and lines; give each a part of their own".into());
        }
        let points = self.positions.len();
        let counts = [("normals", self.normals.len()), ("colours", self.colors.len())];
        for (what, count) in counts.into_iter().chain([("texture coordinates", self.coordinates.len())]) {
            if count != 0 && count != points {
                return Err(format!("has {count} {what} for {points} points"));
            }
        }

        if self.values.len() > fields.len() {
            return Err(format!("has values of {} fields, and there are {}", self.values.len(), fields.len()));
        }
        let cells = Some(self.triangles.len() + self.lines.len()).filter(|&cells| cells > 0).unwrap_or(points);
        for (values, field) in self.values.iter().zip(fields) {
            let needed = (if field.by_cell { cells } else { points }).saturating_mul(field.components as usize);
            if !values.is_empty() && values.len() != needed {
                return Err(format!("has {} numbers of the field {:?}, and needs {needed}", values.len(), field.name));
            }
        }
        Ok(())
    }

    fn check_numbers(&self) -> Result<(), String> {
        let are_finite = self.origin.is_finite()
            && self.positions.iter().chain(self.normals.iter()).all(|vector| vector.is_finite())
            && self.coordinates.iter().all(|coordinates| coordinates.is_finite());
        if !are_finite {
            return Err("has a position, a normal or a texture coordinate that is not finite".into());
        }
        let farthest = self.positions.iter().fold(Vec3::ZERO, |farthest, position| farthest.max(position.abs()));
        let reach = (self.origin.abs() + farthest.as_dvec3()).extend(1.0);
        for matrix in self.matrices.iter().chain([&DMat4::IDENTITY]) {
            if !matrix.determinant().is_normal() || !matrix.row(3).abs_diff_eq(DVec4::W, 1e-5) {
                return Err("has a matrix that is not affine, or flattens it".into());
            }
            if (matrix.abs() * reach).max_element() > MAX_COORDINATE {
                return Err(format!("has a coordinate beyond {MAX_COORDINATE:e}"));
            }
        }
        Ok(())
    }

    fn material(&self, has_translucent_texture: bool) -> Material {
        let is_blended =
            has_translucent_texture || is_translucent(&self.colors) || is_translucent(self.color.as_slice());
        let texture = |image| Texture {
            image,
            wrap: [Wrap::Repeat; 2],
            nearest: false,
            image_from_uv: Affine2::IDENTITY,
            uv_set: 0,
        };
        Material {
            base_color: self.color.map(linear),
            base_color_texture: self.texture.map(texture),
            alpha: if is_blended { Alpha::Blend } else { Alpha::Opaque },
            ..Material::default()
        }
    }

    fn add_to(&self, model: &mut Model, material: Material) {
        // Neighbouring parts usually look alike, and are drawn together if they share their material.
        if model.materials.last() != Some(&material) {
            model.materials.push(material);
        }
        let mesh = model.meshes.len() as u32;
        let matrices = if self.matrices.is_empty() { &[DMat4::IDENTITY][..] } else { &self.matrices };
        for &matrix in matrices {
            model.instances.push(Instance { mesh, joint: None, joint_from_mesh: DAffine3::from_mat4(matrix) });
        }
        // A cloud whose points have no colours would be coloured by height.
        let is_plain_cloud = self.triangles.is_empty() && self.lines.is_empty() && self.colors.is_empty();
        let needs_white = is_plain_cloud && self.color.is_some();
        model.meshes.push(model::Mesh {
            origin: self.origin,
            positions: self.positions.to_vec(),
            normals: self.normals.to_vec(),
            colors: if needs_white { vec![[u8::MAX; 4]; self.positions.len()] } else { self.colors.to_vec() },
            uvs: self.coordinates.to_vec(),
            values: self.values.iter().map(|values| values.to_vec()).collect(),
            triangles: self.triangles.to_vec(),
            lines: self.lines.to_vec(),
            material: model.materials.len() as u32 - 1,
            ..model::Mesh::default()
        });
    }
}

fn is_translucent(colors: &[Color]) -> bool {
    colors.iter().any(|&[.., alpha]| alpha < u8::MAX)
}

/// Decodes sRGB (IEC 61966-2-1). Alpha is linear already.
fn linear(color: Color) -> Vec4 {
    let [red, green, blue, alpha] = color.map(|byte| f32::from(byte) / 255.0);
    let decode = |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    Vec4::new(decode(red), decode(green), decode(blue), alpha)
}

#[cfg(test)]
mod tests;
