//! The ways of drawing a part.

use std::collections::HashSet;

use cyclorama_assets::model::{Alpha, MAX_LAYER_TEXTURES, Material};
use cyclorama_assets::{Batch, Layout, Part, Prepared};
use cyclorama_gpu::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group_layout};
use cyclorama_site::Effects;

use super::layers::LayerStyle;
use super::poses::pose_layout;
use super::uniforms::Instance;
use crate::pipelines::{self, Output, Recipe, shader};

/// Where colour is worked out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Shading {
    /// An occluder has no colour.
    Depth,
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
    /// Only its shape counts, for shadows and occlusion.
    Caster,
}

/// A model's part of a pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Style {
    shading: Shading,
    pub layout: Layout,
    faces: Faces,
    mirrored: bool,
    pub unlit: bool,
    is_see_through: bool,
    pub is_highlighted: bool,
    /// Whether its vertices have values in place of colours.
    pub has_field: bool,
    /// A bit for each of a material's core textures that is sampled.
    pub textures: u8,
    pub layers: Option<LayerStyle>,
}

impl Style {
    pub fn of(model: &Prepared, batch: &Batch, look: Look, cull_back: bool, mirrored: bool) -> Self {
        let layout = model.parts()[batch.part as usize].layout;
        let material = &model.materials()[batch.material as usize];
        let is_cutout = matches!(material.alpha, Alpha::Mask(_));
        let mask = look == Look::Mask || look == Look::Caster && !is_cutout;
        let is_see_through = look == Look::SeeThrough;
        let has_field = model.shows_field() && !mask;
        let shows_layers = layout.has_faces() && !mask && !has_field;
        let layers = LayerStyle::of(material, layout.has_uvs()).filter(|_| shows_layers);
        let shading = match material.alpha {
            _ if mask => Shading::Mask,
            _ if !layout.has_faces() => Shading::Corners,
            Alpha::Blend => Shading::Blended,
            Alpha::Mask(_) => Shading::Cutout,
            _ if batch.is_lit_at_corners && !is_see_through && !has_field && layers.is_none() => Shading::Corners,
            _ => Shading::Pixels,
        };
        let core_textures = &material.textures()[..Material::CORE_TEXTURES];
        let present = core_textures.iter().rev().fold(0, |bits, texture| bits << 1 | u8::from(texture.is_some()));
        Self {
            shading,
            layout,
            faces: if cull_back { Faces::Front } else { Faces::Both },
            // Only a lit face has a front and a back.
            mirrored: mirrored && layout.has_faces() && !mask,
            unlit: material.unlit,
            is_see_through,
            is_highlighted: false,
            has_field,
            textures: if layout.has_uvs() && !mask && !has_field { present } else { 0 },
            layers,
        }
    }

    /// Every style in which a model may be drawn, wherever the eye is and however the model is placed.
    pub fn all_of(model: &Prepared, look: Look) -> HashSet<Self> {
        let mut styles = HashSet::new();
        for batch in model.batches() {
            let part = &model.parts()[batch.part as usize];
            let can_cull_back = !matches!(look, Look::Mask | Look::Caster) && model.can_cull_back(batch);
            for mirrored in [false, true] {
                for cull_back in [can_cull_back, false] {
                    styles.extend(Self::of(model, batch, look, cull_back, mirrored).sides(part));
                }
            }
        }
        styles
    }

    /// Every style in which a model may be drawn as an occluder.
    pub fn occluders_of(model: &Prepared, look: Look) -> HashSet<Self> {
        Self::all_of(model, look).into_iter().filter_map(Self::as_occluder).collect()
    }

    /// The style that draws only its depth, if it hides all that lies behind its triangles.
    pub fn as_occluder(self) -> Option<Self> {
        let occludes = self.layout.has_faces() && !self.is_blended() && self.shading != Shading::Cutout;
        let mirrored = self.mirrored && self.faces != Faces::Both;
        occludes.then_some(Self {
            shading: Shading::Depth,
            mirrored,
            unlit: false,
            is_highlighted: false,
            has_field: false,
            textures: 0,
            layers: None,
            ..self
        })
    }

    pub fn is_blended(self) -> bool {
        self.shading == Shading::Blended || self.is_see_through
    }

    /// The styles in which a pick of `part` is drawn, one after another. The inside of a convex shell lies behind its
    /// outside, so it is blended first. For a crowd, changing pipelines costs too much.
    pub fn sides(self, part: &Part) -> impl Iterator<Item = Self> + use<> {
        let is_shell = self.is_blended() && self.layout.has_faces() && !part.is_crowd;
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
        let shaded = if self.layers.is_some() { "layered_fragment" } else { "shaded_fragment" };
        match (self.layout, self.shading) {
            (Layout::Points, _) => entry_points("point_vertex", "point_fragment", 0),
            (Layout::Lines, _) => entry_points("line_vertex", "line_fragment", 0),
            (Layout::Impostors, _) => entry_points("impostor_vertex", "impostor_fragment", 0),
            (layout, Shading::Depth | Shading::Mask) if layout.has_extras() => {
                entry_points("extended_mask_vertex", "mask_fragment", 4)
            }
            (_, Shading::Depth | Shading::Mask) => entry_points("mask_vertex", "mask_fragment", 1),
            _ if self.has_field => entry_points("field_vertex", "field_fragment", 3),
            (Layout::Plain, Shading::Corners) => entry_points("lit_vertex", "lit_fragment", 2),
            (Layout::Colored, Shading::Corners) => entry_points("lit_colored_vertex", "lit_fragment", 3),
            (Layout::Plain, _) => entry_points("plain_vertex", shaded, 2),
            (Layout::Colored, _) => entry_points("colored_vertex", shaded, 3),
            (Layout::Textured, _) => entry_points("textured_vertex", shaded, 4),
            (Layout::Deformed | Layout::TwoUvSets | Layout::FourUvSets, _) => {
                let shaded = if self.layers.is_some() { "extended_layered_fragment" } else { "extended_fragment" };
                entry_points("extended_vertex", shaded, 4)
            }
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
    /// A shadow's edge may cross a triangle, which coarse detail makes large.
    fn with_effects(self, effects: Effects) -> Self {
        let needs_pixels = effects.lighting && self.shading == Shading::Corners && self.layout.has_faces();
        if needs_pixels { Self { shading: Shading::Pixels, ..self } } else { self }
    }

    fn output(self) -> Output {
        if self.shading == Shading::Depth { Output::Depth } else { Output::of_surface(self.is_blended()) }
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        const OF_VERTEX: [wgpu::VertexAttribute; 4] =
            wgpu::vertex_attr_array![0 => Float32x3, 1 => Uint32, 2 => Unorm8x4, 3 => Float32x2];
        const OF_FIELD_VERTEX: [wgpu::VertexAttribute; 3] =
            wgpu::vertex_attr_array![0 => Float32x3, 1 => Uint32, 2 => Float32];
        let shader = match self.layout {
            Layout::Points => shader!("kinds/model/points"),
            Layout::Lines => shader!("kinds/model/lines"),
            Layout::Impostors => shader!("kinds/model/impostors"),
            _ => shader!("kinds/model/mesh"),
        };
        let EntryPoints { vertex, fragment, attribute_count } = self.entry_points();
        let mut recipe = Recipe::new(shader, vertex, fragment);
        recipe.needs_finish = self.is_highlighted;
        recipe.constants = vec![
            ("UNLIT", self.unlit.into()),
            ("TWO_SIDED", (self.faces != Faces::Front).into()),
            ("CUTOUT", (self.shading == Shading::Cutout).into()),
            ("BLENDED", (self.shading == Shading::Blended).into()),
            ("SEE_THROUGH", self.is_see_through.into()),
            ("HAS_WHOLE_FACES", (self.layout.has_faces() && self.shading != Shading::Cutout).into()),
            ("IS_HIGHLIGHTED", self.is_highlighted.into()),
            ("HAS_FIELD", self.has_field.into()),
            ("TEXTURES", self.textures.into()),
            ("HAS_MORE_UVS", (self.layout.uv_set_count() > 1).into()),
        ];
        recipe.constants.extend(self.layers.into_iter().flat_map(LayerStyle::constants));
        if self.layers.is_some() {
            recipe.groups.push(layered_material_layout(device));
        } else if self.shading != Shading::Depth {
            recipe.groups.push(material_layout(device));
        }
        if self.layout.has_extras() {
            // An occluder has no material, and an empty layout stands for none.
            recipe.groups.resize_with(1, || group_layout(device, wgpu::ShaderStages::VERTEX, []));
            recipe.groups.push(pose_layout(device));
        }
        recipe.buffers.push(Some(Instance::BUFFER_LAYOUT));
        if self.layout.has_faces() {
            recipe.buffers.push(Some(wgpu::VertexBufferLayout {
                array_stride: self.layout.stride() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: match self.layout {
                    _ if self.has_field => &OF_FIELD_VERTEX,
                    Layout::Deformed => const { &extended_attributes(Layout::Deformed) },
                    Layout::TwoUvSets => const { &extended_attributes(Layout::TwoUvSets) },
                    Layout::FourUvSets => const { &extended_attributes(Layout::FourUvSets) },
                    _ => &OF_VERTEX[..attribute_count],
                },
            }));
        } else {
            recipe.groups.push(pool_layout(device));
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

/// The attributes of a layout that has extras. The sets of texture coordinates that it lacks are read from its first.
const fn extended_attributes(layout: Layout) -> [wgpu::VertexAttribute; 8] {
    const FIRST_UV: usize = 3;
    const RECORD: usize = 4;
    let mut attributes = wgpu::vertex_attr_array![
        0 => Float32x3, 1 => Uint32, 2 => Unorm8x4, 3 => Float32x2, 9 => Uint32, 10 => Float32x2, 11 => Float32x2, 12 => Float32x2
    ];
    let mut lacking = RECORD + layout.uv_set_count();
    while lacking < attributes.len() {
        attributes[lacking].offset = attributes[FIRST_UV].offset;
        lacking += 1;
    }
    attributes
}

pub(super) fn material_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    material_layout_with(device, 0)
}

/// The same with the textures of a material's layers after it.
pub(super) fn layered_material_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    material_layout_with(device, MAX_LAYER_TEXTURES)
}

fn material_layout_with(device: &wgpu::Device, layer_textures: usize) -> wgpu::BindGroupLayout {
    let textures = |count| [filterable_texture(wgpu::TextureViewDimension::D2), FILTERING_SAMPLER].repeat(count);
    let uniform = vec![buffer_binding(wgpu::BufferBindingType::Uniform)];
    let types = [uniform.clone(), textures(Material::CORE_TEXTURES), uniform, textures(layer_textures)].concat();
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE, types)
}

pub(super) fn pool_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
    group_layout(device, wgpu::ShaderStages::VERTEX | wgpu::ShaderStages::COMPUTE, [storage])
}
