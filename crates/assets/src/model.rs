//! A model as a reader hands it over: nothing welded, simplified or reordered yet.

use std::ops::Range;
use std::path::PathBuf;

use glam::{Affine2, DAffine3, DQuat, DVec3, Vec2, Vec3, Vec4};
use serde::{Deserialize, Serialize};

pub use crate::deformation::{Bone, Deformation, Displacement, Influence, Skin};
pub use crate::layers::{Layers, MAX_LAYER_TEXTURES, TextureRole};
pub use crate::light::{Light, LightKind, MAX_LIGHTS};
use crate::{Camera, Field, Metadata};

/// The textures of one material use at most this many sets of texture coordinates.
pub const MAX_UV_SETS: usize = 4;

/// Everything that one model file describes. Readers guarantee that every index is in range, and that every number but a
/// field's is finite.
#[derive(Debug, Default)]
pub struct Model {
    /// Geometry, each piece with one material.
    pub meshes: Vec<Mesh>,
    /// What [`Mesh::material`] refers to.
    pub materials: Vec<Material>,
    /// The names of the sets of materials that its file offers.
    pub variants: Vec<String>,
    /// What [`Texture::image`] refers to.
    pub images: Vec<image::RgbaImage>,
    /// Whether every image must keep its very texels, and is not compressed.
    pub has_exact_images: bool,
    /// The transform hierarchy. A parent comes before its children.
    pub joints: Vec<Joint>,
    /// What the file calls each joint, which makes it one of the model's parts. This is empty or as long as `joints`.
    pub joint_names: Vec<String>,
    /// Where each mesh is drawn.
    pub instances: Vec<Instance>,
    /// In the order of the file. Add to them with [`Self::add_animation`].
    pub animations: Vec<Animation>,
    /// What [`Animation::tracks`] refers to.
    pub tracks: Vec<Track>,
    /// The joints that are hidden, with all below them, until a track shows them.
    pub hidden_joints: Vec<u32>,
    /// What [`Deformation::skin`] refers to.
    pub skins: Vec<Skin>,
    /// The places from which its author looks at it.
    pub cameras: Vec<Camera>,
    /// At most [`MAX_LIGHTS`].
    pub lights: Vec<Light>,
    /// What [`Mesh::values`] holds.
    pub fields: Vec<Field>,
    /// The field that colours it unless the user chooses otherwise, as an index into `fields`.
    pub default_field: Option<usize>,
    /// What its file says of units, of the up axis and of time.
    pub metadata: Metadata,
    /// Other files that were read or looked for, missing ones included: the model changes when they do.
    pub side_files: Vec<PathBuf>,
    /// What the user should hear each time the model is shown, such as a missing texture.
    pub warnings: Vec<String>,
}

impl Model {
    /// A model that draws each mesh once, untransformed.
    pub fn from_meshes(meshes: Vec<Mesh>, materials: Vec<Material>) -> Self {
        let instances = (0..meshes.len() as u32)
            .map(|mesh| Instance { mesh, joint: None, joint_from_mesh: DAffine3::IDENTITY })
            .collect();
        Self { meshes, materials, instances, ..Self::default() }
    }

    /// Adds an animation that repeats when its longest track ends.
    pub fn add_animation(&mut self, name: String, tracks: Vec<Track>) {
        let seconds = tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f32::max).into();
        let first = self.tracks.len() as u32;
        self.tracks.extend(tracks);
        self.animations.push(Animation { name, seconds, tracks: first..self.tracks.len() as u32 });
    }
}

/// Triangles, lines or points with one material. An attribute is either empty or as long as `positions`.
#[derive(Debug, Default, Clone)]
pub struct Mesh {
    /// Added to every position, so that a survey far from the origin keeps its precision.
    pub origin: DVec3,
    /// Relative to `origin`.
    pub positions: Vec<Vec3>,
    /// As the file has them: not always of unit length, and sometimes zero.
    pub normals: Vec<Vec3>,
    /// sRGB-encoded colour with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// Texture coordinates, with (0, 0) at the image's top left.
    pub uvs: Vec<Vec2>,
    /// The further sets of texture coordinates that its material's textures use, from [`Texture::uv_set`] 1 on. None is empty.
    pub more_uvs: Vec<Vec<Vec2>>,
    /// How an animation changes its shape.
    pub deformation: Option<Box<Deformation>>,
    /// The values of each of the model's fields, with a value's components side by side. A field of points has a value for
    /// each position. A field of cells has one for each triangle or line, or in a point cloud for each position. NaN is a
    /// value that is missing. The mesh lacks a field whose list is empty or absent.
    pub values: Vec<Vec<f32>>,
    /// Counter-clockwise triangles.
    pub triangles: Vec<[u32; 3]>,
    /// Line segments. A mesh has triangles or lines but never both, and with neither it is a point cloud.
    pub lines: Vec<[u32; 2]>,
    /// Index into [`Model::materials`].
    pub material: u32,
    /// Whether the format asks for flat shading where normals are missing, as glTF and STL do.
    pub faceted: bool,
}

/// glTF's metallic-roughness material. Colours are linear.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Material {
    /// Multiplies the vertex colour and the base colour texture. `None` where the file names no colour.
    pub base_color: Option<Vec4>,
    /// From 0, a dielectric, to 1, a metal.
    pub metallic: f32,
    /// Perceptual roughness, from 0 to 1.
    pub roughness: f32,
    /// Light that the surface gives off.
    pub emissive: Vec3,
    /// sRGB colour and linear alpha.
    pub base_color_texture: Option<Texture>,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_texture: Option<Texture>,
    /// Tangent-space normals.
    pub normal_texture: Option<Texture>,
    /// Scales the X and Y of `normal_texture`.
    pub normal_scale: f32,
    /// Ambient occlusion in red.
    pub occlusion_texture: Option<Texture>,
    /// How much of `occlusion_texture` applies, from 0 to 1.
    pub occlusion_strength: f32,
    /// sRGB colour that multiplies `emissive`.
    pub emissive_texture: Option<Texture>,
    /// What alpha means.
    pub alpha: Alpha,
    /// Whether the file allows back faces to be culled, which only glTF can say.
    pub single_sided: bool,
    /// Whether the colour is shown as it is, without lighting.
    pub unlit: bool,
    /// Whether its colours seem to be photographed, and so have their light in them already.
    pub is_photographed: bool,
    /// What glTF's extensions add, if that is anything.
    pub layers: Option<Box<Layers>>,
}

impl Material {
    /// The textures that a material without layers may have.
    pub const CORE_TEXTURES: usize = 5;
    /// The textures that any material may have.
    pub const MAX_TEXTURES: usize = Self::CORE_TEXTURES + MAX_LAYER_TEXTURES;

    /// Its base colour, or else one that suits. `is_colored` says whether vertices or a texture colour the surface.
    pub fn color(&self, is_colored: bool) -> Vec4 {
        /// A warm grey that shows shape well.
        const CLAY: Vec4 = Vec4::new(0.60, 0.52, 0.42, 1.0);
        self.base_color.unwrap_or(if is_colored { Vec4::ONE } else { CLAY })
    }

    /// Base colour, metallic-roughness, normal, occlusion and emissive, and then those of its layers.
    pub fn textures(&self) -> [Option<Texture>; Self::MAX_TEXTURES] {
        let mut textures = [None; _];
        let (core, of_layers) = textures.split_at_mut(Self::CORE_TEXTURES);
        core.copy_from_slice(&[
            self.base_color_texture,
            self.metallic_roughness_texture,
            self.normal_texture,
            self.occlusion_texture,
            self.emissive_texture,
        ]);
        if let Some(layers) = &self.layers {
            of_layers.copy_from_slice(&layers.textures);
        }
        textures
    }

    /// In the same order.
    pub(crate) fn textures_mut(&mut self) -> impl Iterator<Item = &mut Option<Texture>> {
        let core = [
            &mut self.base_color_texture,
            &mut self.metallic_roughness_texture,
            &mut self.normal_texture,
            &mut self.occlusion_texture,
            &mut self.emissive_texture,
        ];
        core.into_iter().chain(self.layers.iter_mut().flat_map(|layers| &mut layers.textures))
    }

    /// Whether it uses texture coordinates, for its textures or for the direction of its anisotropy.
    pub(crate) fn needs_uvs(&self) -> bool {
        self.textures().iter().any(Option::is_some) || self.layers.as_ref().is_some_and(|it| it.anisotropy > 0.0)
    }

    /// What its base colour's alpha means. Only for glass is that not how it is drawn.
    pub fn color_alpha(&self) -> Alpha {
        self.layers.as_ref().filter(|layers| layers.transmission > 0.0).map_or(self.alpha, |layers| layers.alpha)
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            base_color: None,
            metallic: 0.0,
            roughness: 0.5,
            emissive: Vec3::ZERO,
            base_color_texture: None,
            metallic_roughness_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            emissive_texture: None,
            alpha: Alpha::Opaque,
            single_sided: false,
            unlit: false,
            is_photographed: false,
            layers: None,
        }
    }
}

/// How a material's alpha is used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Alpha {
    /// Ignored.
    Opaque,
    /// Fragments with less alpha than this are cut out.
    Mask(f32),
    /// Blended over what lies behind.
    Blend,
}

/// An image and how it is sampled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    /// Index into [`Model::images`].
    pub image: u32,
    /// Along U and V.
    pub wrap: [Wrap; 2],
    /// Whether magnified texels stay square.
    pub nearest: bool,
    /// Applied to the mesh's texture coordinates.
    pub image_from_uv: Affine2,
    /// Which of those it uses: 0 for [`Mesh::uvs`], and from 1 on one of [`Mesh::more_uvs`]. Less than [`MAX_UV_SETS`].
    pub uv_set: u8,
}

/// What lies outside an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// Its edge.
    Clamp,
}

/// A node of glTF's transform hierarchy, in its rest pose. "Node" means a process here.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Joint {
    /// Index into [`Model::joints`], less than this joint's own.
    pub parent: Option<u32>,
    /// Applied last.
    pub translation: DVec3,
    /// Applied second.
    pub rotation: DQuat,
    /// Applied first. A negative product mirrors.
    pub scale: DVec3,
}

/// One placement of a mesh.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    /// Index into [`Model::meshes`].
    pub mesh: u32,
    /// The joint that carries it; without one it stands in the model's own coordinates.
    pub joint: Option<u32>,
    /// Applied after [`Mesh::origin`] is added.
    pub joint_from_mesh: DAffine3,
}

/// Some tracks that play together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Animation {
    /// What the file calls it. This may be empty.
    pub name: String,
    /// The time after which it repeats.
    pub seconds: f64,
    /// Its tracks in [`Model::tracks`].
    pub tracks: Range<u32>,
}

impl Animation {
    /// Whether it changes anything that is drawn.
    pub fn moves_anything(&self) -> bool {
        !self.tracks.is_empty()
    }
}

/// Keyframes for one property of one joint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// Index into [`Model::joints`].
    pub joint: u32,
    /// What it changes.
    pub property: Property,
    /// How it gets from key to key.
    pub interpolation: Interpolation,
    /// Seconds, ascending, at least one.
    pub times: Vec<f32>,
    /// One per time, or three for a cubic spline: in-tangent, value, out-tangent. Each takes as many vectors as
    /// [`Property::width`] says, and fills them from the first X on.
    pub values: Vec<Vec4>,
}

/// The part of a joint that a track changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Property {
    /// [`Joint::translation`]
    Translation,
    /// [`Joint::rotation`]
    Rotation,
    /// [`Joint::scale`]
    Scale,
    /// Some of the [`Deformation::weights`] of the joint's instances.
    Weights {
        /// The first morph target.
        first: u32,
        /// How many there are. At least one.
        count: u32,
    },
    /// Whether the joint and all below it are shown, which they are unless the value is zero.
    Visibility,
}

impl Property {
    /// How many vectors one value takes.
    pub fn width(self) -> usize {
        match self {
            Self::Weights { count, .. } => count.div_ceil(4) as usize,
            _ => 1,
        }
    }
}

/// glTF 2.0, appendix C.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    /// Holds each key until the next.
    Step,
    /// Straight, and along the great circle for rotations.
    Linear,
    /// Hermite spline.
    CubicSpline,
}
