//! The ways of drawing a part.

use std::collections::HashSet;

use cyclorama_assets::model::{Alpha, Material};
use cyclorama_assets::{Layout, Part, Prepared};
use cyclorama_gpu::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group_layout};

use super::uniforms::Instance;
use crate::pipelines::{self, Output, Recipe, shader};

/// A smoother surface has highlights that could fall between the corners of a small triangle.
const LIT_CORNERS_MIN_ROUGHNESS: f32 = 0.4;

/// Where colour is worked out, in the order of drawing: what may discard or blend comes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Shading {
    Mask,
    Corners,
    Pixels,
    Cutout,
    Blended,
}

/// The faces that are drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Faces {
    Front,
    Back,
    Both,
}

/// What is asked of a whole model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Look {
    Own,
    /// All of it is blended, by its item's opacity.
    SeeThrough,
    Mask,
}

/// A model's part of a pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Style {
    shading: Shading,
    pub layout: Layout,
    faces: Faces,
    mirrored: bool,
    unlit: bool,
    is_see_through: bool,
    /// A bit for each of [`Material::textures`] that is sampled.
    pub textures: u8,
}

impl Style {
    pub fn of(part: &Part, material: &Material, look: Look, cull_back: bool, mirrored: bool) -> Self {
        let layout = part.layout;
        let mask = look == Look::Mask;
        let is_see_through = look == Look::SeeThrough;
        let shading = match material.alpha {
            _ if mask => Shading::Mask,
            _ if !layout.has_faces() => Shading::Corners,
            Alpha::Blend => Shading::Blended,
            Alpha::Mask(_) => Shading::Cutout,
            _ if layout == Layout::Textured || is_see_through => Shading::Pixels,
            _ if part.dense && material.roughness >= LIT_CORNERS_MIN_ROUGHNESS => Shading::Corners,
            _ => Shading::Pixels,
        };
        let present = material.textures().iter().rev().fold(0, |bits, texture| bits << 1 | u8::from(texture.is_some()));
        Self {
            shading,
            layout,
            faces: if cull_back { Faces::Front } else { Faces::Both },
            // Only a lit face has a front and a back.
            mirrored: mirrored && layout.has_faces() && !mask,
            unlit: material.unlit,
            is_see_through,
            textures: if layout == Layout::Textured && !mask { present } else { 0 },
        }
    }

    /// Every style in which a model may be drawn, wherever the eye is and however the model is placed.
    pub fn all_of(model: &Prepared, look: Look) -> HashSet<Self> {
        let mut styles = HashSet::new();
        for part in model.parts() {
            let material = &model.materials()[part.material as usize];
            let can_cull_back = look != Look::Mask && part.can_cull_back(material);
            for mirrored in [false, true] {
                for cull_back in [can_cull_back, false] {
                    styles.extend(Self::of(part, material, look, cull_back, mirrored).sides(part));
                }
            }
        }
        styles
    }

    pub fn is_blended(self) -> bool {
        self.shading == Shading::Blended || self.is_see_through
    }

    /// The styles in which a pick of `part` is drawn, one after another. The inside of a convex shell lies behind its
    /// outside, so it is blended first. For a crowd, changing pipelines costs too much.
    pub fn sides(self, part: &Part) -> impl Iterator<Item = Self> + use<> {
        let is_shell = self.is_blended() && self.layout.has_faces() && !part.is_crowd();
        let sides: &[Faces] = match self.faces {
            Faces::Both if is_shell => &[Faces::Back, Faces::Front],
            Faces::Both => &[Faces::Both],
            Faces::Front => &[Faces::Front],
            Faces::Back => &[Faces::Back],
        };
        sides.iter().map(move |&faces| Self { faces, ..self })
    }

    fn entry_points(self) -> EntryPoints {
        let entry_points = |vertex, fragment, attribute_count| EntryPoints { vertex, fragment, attribute_count };
        match (self.layout, self.shading) {
            (Layout::Points, _) => entry_points("point_vertex", "point_fragment", 0),
            (Layout::Lines, _) => entry_points("line_vertex", "line_fragment", 0),
            (_, Shading::Mask) => entry_points("mask_vertex", "mask_fragment", 1),
            (Layout::Plain, Shading::Corners) => entry_points("lit_vertex", "lit_fragment", 2),
            (Layout::Colored, Shading::Corners) => entry_points("lit_colored_vertex", "lit_fragment", 3),
            (Layout::Plain, _) => entry_points("plain_vertex", "shaded_fragment", 2),
            (Layout::Colored, _) => entry_points("colored_vertex", "shaded_fragment", 3),
            (Layout::Textured, _) => entry_points("textured_vertex", "shaded_fragment", 4),
        }
    }
}

struct EntryPoints {
    vertex: &'static str,
    fragment: &'static str,
    /// How many of a vertex's attributes the vertex shader reads.
    attribute_count: usize,
}

impl pipelines::Style for Style {
    fn output(self) -> Output {
        Output::of_surface(self.is_blended())
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        const OF_VERTEX: [wgpu::VertexAttribute; 4] =
            wgpu::vertex_attr_array![0 => Float32x3, 1 => Uint32, 2 => Unorm8x4, 3 => Float32x2];
        const OF_INSTANCE: [wgpu::VertexAttribute; 4] =
            wgpu::vertex_attr_array![4 => Float32x4, 5 => Float32x4, 6 => Float32x4, 7 => Float32x2];
        let shader = match self.layout {
            Layout::Points => shader!("kinds/model/points"),
            Layout::Lines => shader!("kinds/model/lines"),
            _ => shader!("kinds/model/mesh"),
        };
        let EntryPoints { vertex, fragment, attribute_count } = self.entry_points();
        let mut recipe = Recipe::new(shader, vertex, fragment);
        recipe.constants = vec![
            ("UNLIT", self.unlit.into()),
            ("TWO_SIDED", (self.faces != Faces::Front).into()),
            ("CUTOUT", (self.shading == Shading::Cutout).into()),
            ("BLENDED", (self.shading == Shading::Blended).into()),
            ("SEE_THROUGH", self.is_see_through.into()),
            ("TEXTURES", self.textures.into()),
        ];
        recipe.groups.push(material_layout(device));
        recipe.buffers.push(Some(wgpu::VertexBufferLayout {
            array_stride: size_of::<Instance>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &OF_INSTANCE,
        }));
        if self.layout.has_faces() {
            recipe.buffers.push(Some(wgpu::VertexBufferLayout {
                array_stride: self.layout.stride() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &OF_VERTEX[..attribute_count],
            }));
        } else {
            recipe.groups.push(slab_layout(device));
        }
        recipe.primitive.front_face = if self.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw };
        recipe.primitive.cull_mode = match self.faces {
            Faces::Front => Some(wgpu::Face::Back),
            Faces::Back => Some(wgpu::Face::Front),
            Faces::Both => None,
        };
        recipe
    }
}

pub(super) fn material_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let textures = [[filterable_texture(wgpu::TextureViewDimension::D2), FILTERING_SAMPLER]; 5];
    let types = [buffer_binding(wgpu::BufferBindingType::Uniform)].into_iter().chain(textures.into_iter().flatten());
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT, types)
}

pub(super) fn slab_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
    group_layout(device, wgpu::ShaderStages::VERTEX, [storage])
}
