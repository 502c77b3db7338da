//! The ways of drawing a part, and a pipeline for each.

use std::collections::{HashMap, HashSet};

use cyclorama_scene::model::{Alpha, Material};
use cyclorama_scene::{Layout, Part, Scene};

use super::uniforms::Instance;
use crate::canvas::{COLOR_FORMAT, DEPTH_FORMAT};
use crate::gpu::Gpu;
use crate::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group_layout};

pub(super) const SHADER: &str = concat!(
    include_str!("shader/common.wgsl"),
    include_str!("shader/light.wgsl"),
    include_str!("shader/mesh.wgsl"),
    include_str!("shader/points.wgsl"),
    include_str!("shader/lines.wgsl"),
);
/// A smoother surface has highlights that could fall between the corners of a small triangle.
const LIT_CORNERS_MIN_ROUGHNESS: f32 = 0.4;

/// Where colour is worked out, in the order of drawing: what may discard or blend comes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Shading {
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

/// All that a pipeline depends on, but for the number of samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Style {
    pub shading: Shading,
    pub layout: Layout,
    faces: Faces,
    mirrored: bool,
    unlit: bool,
    /// A bit for each of [`Material::textures`] that is sampled.
    pub textures: u8,
}

impl Style {
    pub fn of(part: &Part, material: &Material, mask: bool, cull_back: bool, mirrored: bool) -> Self {
        let layout = part.layout;
        let shading = match material.alpha {
            _ if mask => Shading::Mask,
            _ if !layout.has_faces() => Shading::Corners,
            Alpha::Blend => Shading::Blended,
            Alpha::Mask(_) => Shading::Cutout,
            _ if layout == Layout::Textured => Shading::Pixels,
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
            textures: if layout == Layout::Textured && !mask { present } else { 0 },
        }
    }

    /// Every style in which a part may be drawn, wherever the eye is and however the part is placed. Some repeat.
    pub fn all_of(part: &Part, material: &Material, mask: bool) -> Vec<Self> {
        let can_cull_back = !mask && part.can_cull_back(material);
        let mut styles = Vec::new();
        for mirrored in [false, true] {
            for cull_back in [can_cull_back, false] {
                styles.extend(Self::of(part, material, mask, cull_back, mirrored).sides(part));
            }
        }
        styles
    }

    /// The styles in which a pick of `part` is drawn, one after another. The inside of a convex shell lies behind its
    /// outside, so it is blended first. For a crowd, changing pipelines costs too much.
    pub fn sides(self, part: &Part) -> impl Iterator<Item = Self> + use<> {
        let is_shell = self.shading == Shading::Blended && !part.is_crowd();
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

/// The pipelines of all models that have been loaded, and the layouts of their bind groups.
pub(super) struct Pipelines {
    pub camera_layout: wgpu::BindGroupLayout,
    pub material_layout: wgpu::BindGroupLayout,
    pub slab_layout: wgpu::BindGroupLayout,
    device: wgpu::Device,
    module: wgpu::ShaderModule,
    mesh_layout: wgpu::PipelineLayout,
    mark_layout: wgpu::PipelineLayout,
    samples: u32,
    made: HashMap<Style, wgpu::RenderPipeline>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu, samples: u32) -> Self {
        let device = gpu.device.clone();
        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
        let slots = [[filterable_texture(wgpu::TextureViewDimension::D2), FILTERING_SAMPLER]; 5];
        let material_types = [uniform].into_iter().chain(slots.into_iter().flatten());
        let camera_layout = group_layout(&device, wgpu::ShaderStages::VERTEX, [uniform]);
        let material_layout = group_layout(&device, wgpu::ShaderStages::VERTEX_FRAGMENT, material_types);
        let slab_layout = group_layout(&device, wgpu::ShaderStages::VERTEX, [storage]);

        let label = Some("models");
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let groups = [&camera_layout, &material_layout, &slab_layout].map(Some);
        let [mesh_layout, mark_layout] = [&groups[..2], &groups[..]].map(|bind_group_layouts| {
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts,
                ..Default::default()
            })
        });
        let made = HashMap::new();
        Self { camera_layout, material_layout, slab_layout, device, module, mesh_layout, mark_layout, samples, made }
    }

    /// Returns every pipeline that drawing `scene` can need, and compiles those that no earlier scene has needed.
    pub fn for_scene(&mut self, scene: &Scene, mask: bool) -> HashMap<Style, wgpu::RenderPipeline> {
        let mut styles = HashSet::new();
        for model in scene.models() {
            for part in model.parts() {
                styles.extend(Style::all_of(part, &model.materials()[part.material as usize], mask));
            }
        }
        for &style in &styles {
            if !self.made.contains_key(&style) {
                self.made.insert(style, self.make(style));
            }
        }
        styles.into_iter().map(|style| (style, self.made[&style].clone())).collect()
    }

    fn make(&self, style: Style) -> wgpu::RenderPipeline {
        let entry_points = style.entry_points();
        let blended = style.shading == Shading::Blended;
        let constants = [
            ("UNLIT", style.unlit.into()),
            ("MASK", (style.shading == Shading::Mask).into()),
            ("TWO_SIDED", (style.faces != Faces::Front).into()),
            ("CUTOUT", (style.shading == Shading::Cutout).into()),
            ("BLENDED", blended.into()),
            ("TEXTURES", style.textures.into()),
        ];
        let options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let vertex = wgpu::vertex_attr_array![0 => Float32x3, 1 => Uint32, 2 => Unorm8x4, 3 => Float32x2];
        let buffers = [
            Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Instance>() as u64,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: &wgpu::vertex_attr_array![4 => Float32x4, 5 => Float32x4, 6 => Float32x4, 7 => Float32],
            }),
            Some(wgpu::VertexBufferLayout {
                array_stride: style.layout.stride() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &vertex[..entry_points.attribute_count],
            }),
        ];
        let (layout, buffers) = match style.layout {
            Layout::Points | Layout::Lines => (&self.mark_layout, &buffers[..1]),
            _ => (&self.mesh_layout, &buffers[..]),
        };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(entry_points.vertex),
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: Some(entry_points.vertex),
                compilation_options: options.clone(),
                buffers,
            },
            primitive: wgpu::PrimitiveState {
                front_face: if style.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
                cull_mode: match style.faces {
                    Faces::Front => Some(wgpu::Face::Back),
                    Faces::Back => Some(wgpu::Face::Front),
                    Faces::Both => None,
                },
                ..Default::default()
            },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(!blended),
                // A tie goes to what was drawn first, but a blended decal shows on the surface that it lies in.
                depth_compare: Some(if blended {
                    wgpu::CompareFunction::GreaterEqual
                } else {
                    wgpu::CompareFunction::Greater
                }),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: self.samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module: &self.module,
                entry_point: Some(entry_points.fragment),
                compilation_options: options,
                targets: &[Some(wgpu::ColorTargetState {
                    blend: blended.then_some(wgpu::BlendState::ALPHA_BLENDING),
                    ..COLOR_FORMAT.into()
                })],
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
