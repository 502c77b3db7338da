//! The ways of drawing a node: a pipeline for each, and what its shader reads.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use cyclorama_scene::graph::{Entry, Field, Node, Tree};
use cyclorama_site::View;
use glam::{DAffine3, DMat4, Mat4, Vec2, Vec3, Vec4};

use super::text;
use crate::canvas::{COLOR_FORMAT, DEPTH_FORMAT};

pub(crate) const SHADER: &str = concat!(include_str!("graph.wgsl"), include_str!("../models/shader/light.wgsl"));
/// A disc of this radius covers the centre of a pixel wherever it lies.
const MIN_DISC_RADIUS_PX: f32 = 0.75;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Style {
    /// Points of one pixel.
    Dots,
    Discs,
    Lines,
    Faces {
        textured: bool,
        lit: bool,
    },
    Text,
}

impl Style {
    const ALL: [Self; 8] = [
        Self::Dots,
        Self::Discs,
        Self::Lines,
        Self::Faces { textured: false, lit: false },
        Self::Faces { textured: false, lit: true },
        Self::Faces { textured: true, lit: false },
        Self::Faces { textured: true, lit: true },
        Self::Text,
    ];

    /// Returns `None` for a node that these shaders do not draw.
    pub fn of(node: &Node) -> Option<Self> {
        Some(match *node {
            Node::ColoredPoints { width, .. } if width <= 1.0 => Self::Dots,
            Node::ColoredPoints { .. } => Self::Discs,
            Node::ColoredLines { .. } => Self::Lines,
            Node::ColoredTriangles { lit, .. } => Self::Faces { textured: false, lit },
            Node::TexturedTriangles { lit, .. } => Self::Faces { textured: true, lit },
            Node::Billboard { .. } => Self::Text,
            _ => return None,
        })
    }

    /// The vertices of each element.
    pub fn vertices(self) -> u32 {
        match self {
            Self::Dots => 1,
            Self::Discs | Self::Faces { .. } => 3,
            Self::Lines | Self::Text => 6,
        }
    }

    /// The triangles of each element. A point counts as one.
    pub fn triangles(self) -> u32 {
        self.vertices().div_ceil(3)
    }
}

/// How far beyond its points a node may draw.
pub(super) fn padding_px(node: &Node, view: &View) -> f32 {
    match *node {
        Node::ColoredPoints { width, .. } | Node::ColoredLines { width, .. } => reach_px(width, view),
        _ => 2.0,
    }
}

/// How far beyond its points a disc or a line of that width may draw. The shader stretches it at most four times.
pub(super) fn reach_px(width: f32, view: &View) -> f32 {
    width * if view.is_cube_face { 4.0 } else { 1.0 } + 2.0
}

/// A node's uniforms, which graph.wgsl describes. They are padded to the step
/// of dynamic offsets that every GPU allows.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Uniforms {
    clip_from_node: Mat4,
    room_from_node: Mat4,
    cofactors: [Vec4; 3],
    eye: Vec3,
    radius_px: f32,
    ndc_per_px: Vec2,
    colors_each: u32,
    normals_each: u32,
    is_chosen: u32,
    columns: u32,
    ink: u32,
    background: u32,
    ahead_ndc: Vec2,
    tangent_per_ndc: Vec2,
    padding: [u32; 4],
}

const _: () = assert!(size_of::<Uniforms>() == 256);

impl Uniforms {
    pub fn of(tree: &Tree, entry: &Entry, room_from_node: &DAffine3, view: &View) -> Self {
        let per_element = |source, field: Field, elements: usize| {
            (tree.array(source, field).len() / field.stride() / elements.max(1)) as u32
        };
        let all_triangles = tree.array(entry.sources.triangles, Field::Corners).len() / Field::Corners.stride();
        let axes = room_from_node.matrix3;
        let room_from_node = DMat4::from(*room_from_node);
        let cofactors =
            [axes.y_axis.cross(axes.z_axis), axes.z_axis.cross(axes.x_axis), axes.x_axis.cross(axes.y_axis)];
        let largest = cofactors.iter().map(|axis| axis.length()).fold(f64::MIN_POSITIVE, f64::max);
        let mut uniforms = Self {
            clip_from_node: (view.clip_from_room.as_dmat4() * room_from_node).as_mat4(),
            room_from_node: room_from_node.as_mat4(),
            cofactors: cofactors.map(|axis| (axis / largest).as_vec3().extend(0.0)),
            eye: view.eye,
            ndc_per_px: 2.0 / view.size.as_vec2(),
            colors_each: per_element(Some(entry.id), Field::Colors, tree.drawn(entry)),
            normals_each: per_element(entry.sources.normals, Field::Normals, all_triangles),
            is_chosen: (entry.count(Field::Triangles) > 0).into(),
            ..Self::zeroed()
        };
        if view.is_cube_face {
            let ahead = view.clip_from_room * view.clip_from_room.row(3).with_w(0.0);
            uniforms.ahead_ndc = Vec2::new(ahead.x, ahead.y) / ahead.w;
            uniforms.tangent_per_ndc = view.size.as_vec2() / 2.0 / view.focal_px();
        }
        match entry.node {
            Node::ColoredPoints { width, .. } => uniforms.radius_px = (width / 2.0).max(MIN_DISC_RADIUS_PX),
            Node::ColoredLines { width, .. } => uniforms.radius_px = width.max(1.0) / 2.0,
            Node::Billboard { ref text, color, background, .. } => {
                uniforms.columns = text::size(text).x;
                uniforms.ink = u32::from_le_bytes(color);
                uniforms.background = u32::from_le_bytes(background);
            }
            _ => {}
        }
        uniforms
    }
}

/// A pipeline for each style. Any node may be added during a show, so all are compiled at the start.
pub(super) struct Pipelines(HashMap<Style, wgpu::RenderPipeline>);

impl Pipelines {
    pub fn new(device: &wgpu::Device, groups: [&wgpu::BindGroupLayout; 3], samples: u32) -> Self {
        let label = Some("graph");
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let bind_group_layouts = &groups.map(Some);
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts, ..Default::default() };
        let layout = device.create_pipeline_layout(&layout);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        Self(Style::ALL.map(|style| (style, Self::make(device, &module, &layout, style, samples))).into())
    }

    pub fn get(&self, style: Style) -> &wgpu::RenderPipeline {
        &self.0[&style]
    }

    fn make(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        layout: &wgpu::PipelineLayout,
        style: Style,
        samples: u32,
    ) -> wgpu::RenderPipeline {
        let (vertex, fragment) = match style {
            Style::Dots => ("dot_vertex", "mark_fragment"),
            Style::Discs => ("disc_vertex", "mark_fragment"),
            Style::Lines => ("line_vertex", "mark_fragment"),
            Style::Faces { .. } => ("face_vertex", "face_fragment"),
            Style::Text => ("text_vertex", "text_fragment"),
        };
        let constants = [
            ("UNLIT", matches!(style, Style::Faces { lit: false, .. }).into()),
            ("TEXTURED", matches!(style, Style::Faces { textured: true, .. }).into()),
        ];
        let options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let topology = match style {
            Style::Dots => wgpu::PrimitiveTopology::PointList,
            _ => wgpu::PrimitiveTopology::TriangleList,
        };
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("graph"),
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: options.clone(),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState { topology, ..Default::default() },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Greater),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: options,
                targets: &[Some(COLOR_FORMAT.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
