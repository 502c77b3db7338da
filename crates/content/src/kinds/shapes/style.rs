//! The ways of drawing a shape, and what its shader reads.

use cyclorama_gpu::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group_layout};
use cyclorama_scene::{Entry, Field, Node, Placement, Tree};
use cyclorama_site::{Surface, View};
use encase::ShaderType;
use glam::{DMat3, DMat4, Mat3, Mat4, Vec2};

use crate::pipelines::{self, Output, Recipe, shader};
use crate::task::reach_px;

/// A disc of this radius covers the centre of a pixel wherever it lies.
const MIN_DISC_RADIUS_PX: f32 = 0.75;
const READ_ONLY: wgpu::BufferBindingType = wgpu::BufferBindingType::Storage { read_only: true };

/// What a node's elements are drawn as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Primitive {
    /// Points of one pixel.
    Dots,
    Discs,
    Lines,
    Faces {
        textured: bool,
        lit: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Style {
    pub primitive: Primitive,
    pub is_blended: bool,
    pub has_point_colors: bool,
}

impl Primitive {
    pub const ALL: [Self; 7] = [
        Self::Dots,
        Self::Discs,
        Self::Lines,
        Self::Faces { textured: false, lit: false },
        Self::Faces { textured: false, lit: true },
        Self::Faces { textured: true, lit: false },
        Self::Faces { textured: true, lit: true },
    ];

    /// Returns `None` for a node that is no shape.
    pub fn of(node: &Node) -> Option<Self> {
        Some(match *node {
            Node::ColoredPoints { width, .. } if width <= 1.0 => Self::Dots,
            Node::ColoredPoints { .. } => Self::Discs,
            Node::ColoredLines { .. } => Self::Lines,
            Node::ColoredTriangles { lit, .. } => Self::Faces { textured: false, lit },
            Node::TexturedTriangles { lit, .. } => Self::Faces { textured: true, lit },
            _ => return None,
        })
    }

    /// The vertices of each element.
    pub fn vertices(self) -> u32 {
        match self {
            Self::Dots => 1,
            Self::Discs | Self::Faces { .. } => 3,
            Self::Lines => 6,
        }
    }

    /// The triangles of each element. A point counts as one.
    pub fn triangles(self) -> u32 {
        self.vertices().div_ceil(3)
    }

    pub fn surface(self) -> Surface {
        match self {
            Self::Faces { textured: true, .. } => Surface::Textured,
            Self::Faces { lit: true, .. } => Surface::Shaded,
            _ => Surface::Plain,
        }
    }
}

impl pipelines::Style for Style {
    fn output(self) -> Output {
        Output::of_surface(self.is_blended)
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let (vertex, fragment) = match self.primitive {
            Primitive::Dots => ("dot_vertex", "mark_fragment"),
            Primitive::Discs => ("disc_vertex", "mark_fragment"),
            Primitive::Lines => ("line_vertex", "mark_fragment"),
            Primitive::Faces { .. } => ("face_vertex", "face_fragment"),
        };
        let mut recipe = Recipe::new(shader!("kinds/shapes/shapes"), vertex, fragment);
        recipe.groups = vec![task_layout(device), arrays_layout(device)];
        recipe.constants = vec![
            ("UNLIT", matches!(self.primitive, Primitive::Faces { lit: false, .. }).into()),
            ("TEXTURED", matches!(self.primitive, Primitive::Faces { textured: true, .. }).into()),
            ("HAS_WHOLE_FACES", matches!(self.primitive, Primitive::Faces { .. }).into()),
            ("BLENDED", self.is_blended.into()),
            ("HAS_POINT_COLORS", self.has_point_colors.into()),
        ];
        if self.primitive == Primitive::Dots {
            recipe.primitive.topology = wgpu::PrimitiveTopology::PointList;
        }
        recipe
    }
}

/// The layout of what each task writes: its nodes' uniforms, and the order of their blended elements.
pub(super) fn task_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let ty = wgpu::BufferBindingType::Uniform;
    let uniforms = wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None };
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT, [uniforms, buffer_binding(READ_ONLY)])
}

/// The layout of one node's arrays and its texture.
pub(super) fn arrays_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let texture = [filterable_texture(wgpu::TextureViewDimension::D2), FILTERING_SAMPLER];
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT, [buffer_binding(READ_ONLY); 6].into_iter().chain(texture))
}

/// How far beyond its points a node may draw.
pub(super) fn padding_px(node: &Node, view: &View) -> f32 {
    match *node {
        Node::ColoredPoints { width, .. } | Node::ColoredLines { width, .. } => reach_px(width, view),
        _ => 2.0,
    }
}

/// shapes.wesl describes the fields.
#[derive(Default, ShaderType)]
pub(super) struct Uniforms {
    clip_from_node: Mat4,
    room_from_node: Mat4,
    cofactors: Mat3,
    ahead_ndc: Vec2,
    tangent_per_ndc: Vec2,
    radius_px: f32,
    opacity: f32,
    colors_each: u32,
    normals_each: u32,
    has_point_normals: u32,
    is_chosen: u32,
}

impl Uniforms {
    pub fn of(tree: &Tree, entry: &Entry, placement: &Placement, view: &View) -> Self {
        let sources = entry.sources;
        let count = |source, field: Field| tree.array(source, field).len() / field.stride();
        let normals = sources.normals.and_then(|id| tree.get(id).ok());
        let has_point_normals = normals.is_some_and(|normals| matches!(normals.node, Node::PointNormals { .. }));
        let normals_each = count(sources.normals, Field::Normals) / count(sources.triangles, Field::Corners).max(1);

        let DMat3 { x_axis, y_axis, z_axis } = placement.room_from_node.matrix3;
        let cofactors = [y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis)];
        let largest = cofactors.iter().map(|axis| axis.length()).fold(f64::MIN_POSITIVE, f64::max);
        let [x, y, z] = cofactors.map(|axis| (axis / largest).as_vec3());
        let room_from_node = DMat4::from(placement.room_from_node);
        let mut uniforms = Self {
            clip_from_node: (view.clip_from_room.as_dmat4() * room_from_node).as_mat4(),
            room_from_node: room_from_node.as_mat4(),
            cofactors: Mat3::from_cols(x, y, z),
            opacity: placement.opacity,
            colors_each: (entry.count(Field::Colors) / tree.drawn(entry).max(1)) as u32,
            normals_each: if has_point_normals { 3 } else { normals_each as u32 },
            has_point_normals: has_point_normals.into(),
            is_chosen: (entry.count(Field::Triangles) > 0).into(),
            ..Self::default()
        };
        if view.is_cube_face {
            let ahead = view.clip_from_room * view.clip_from_room.row(3).with_w(0.0);
            uniforms.ahead_ndc = Vec2::new(ahead.x, ahead.y) / ahead.w;
            uniforms.tangent_per_ndc = view.size.as_vec2() / 2.0 / view.focal_px();
        }
        match entry.node {
            Node::ColoredPoints { width, .. } => uniforms.radius_px = (width / 2.0).max(MIN_DISC_RADIUS_PX),
            Node::ColoredLines { width, .. } => uniforms.radius_px = width.max(1.0) / 2.0,
            _ => {}
        }
        uniforms
    }
}
