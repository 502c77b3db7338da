//! The draws of a task's pictures, or of its films.

use std::num::NonZeroU64;

use cyclorama_assets::{Bounds, Load, PictureKind, TileGrid};
use cyclorama_gpu::resources::{group, group_layout, shader_bytes};
use cyclorama_gpu::{Canvas, covered_rect};
use cyclorama_scene::{Node, Placement};
use cyclorama_site::{PixelRect, Surface};
use glam::{DAffine3, DQuat, DVec2, DVec3};

use super::uniforms::{PictureUniforms, Side};
use super::{Mapping, Sight};
use crate::AssetId;
use crate::context::{Context, PinnedBuffer};
use crate::draws::{DrawList, Phase};
use crate::pipelines::{Output, Recipe, Shader};
use crate::task::{Shown, Task, corners};

/// The uniforms of draws lie this far apart, which suits every GPU.
const UNIFORM_STRIDE: usize = 256;
const FIRST_BUFFER_BYTES: usize = 16 * UNIFORM_STRIDE;

/// The part of a style that pictures and films have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::kinds) struct Way {
    kind: PictureKind,
    is_blended: bool,
}

impl Way {
    pub fn of(context: &Context, kind: PictureKind, is_translucent: bool) -> Self {
        Self { kind, is_blended: is_translucent && !context.options.mask }
    }

    /// A flat picture is two triangles. A sphere is found by the rays of one triangle that covers the view.
    pub fn triangles(self) -> u32 {
        if self.kind == PictureKind::Flat { 2 } else { 1 }
    }

    pub fn output(self) -> Output {
        Output::of_surface(self.is_blended)
    }

    /// `texels` is the layout of the shader's own bind group.
    pub fn recipe(self, device: &wgpu::Device, shader: Shader, texels: wgpu::BindGroupLayout) -> Recipe {
        let (vertex, fragment) = match self.kind {
            PictureKind::Flat => ("flat_vertex", "flat_fragment"),
            _ => ("sphere_vertex", "sphere_fragment"),
        };
        Recipe {
            constants: vec![("IS_PANORAMA", (self.kind == PictureKind::Panorama).into())],
            groups: vec![uniforms_layout(device), texels],
            ..Recipe::new(shader, vertex, fragment)
        }
    }
}

/// Where a picture's item has put it.
pub(in crate::kinds) struct Placed {
    room_from_picture: DAffine3,
    /// The box around it in its node's coordinates.
    pub in_node: Bounds,
    /// The box around it in the room.
    center: DVec3,
    half: DVec3,
}

impl Placed {
    /// `bounds` are in the picture's own coordinates.
    pub fn of(task: &Task<'_>, node: &Shown<'_>, bounds: Bounds) -> Self {
        let node_from_picture = node_from_picture(task, node, bounds.size());
        let room_from_picture = node.placement.room_from_node * node_from_picture;
        let in_room = bounds.transformed(&room_from_picture);
        let in_node = bounds.transformed(&node_from_picture);
        Self { room_from_picture, in_node, center: in_room.center(), half: in_room.size() / 2.0 }
    }

    /// Turns a whole sphere about its centre.
    pub fn turned(self, pose: DQuat) -> Self {
        Self { room_from_picture: self.room_from_picture * DAffine3::from_quat(pose), ..self }
    }

    /// The pixels of the task that it may cover, unless there are none.
    pub fn rect(&self, task: &Task<'_>, node: &Shown<'_>) -> Option<PixelRect> {
        let rect = covered_rect(&task.view, task.own_rect(), corners(self.center, self.half), 1.0);
        let is_seen =
            node.placement.is_in_sight && !rect.is_empty() && task.sees(&node.placement, self.center, self.half, 1.0);
        is_seen.then_some(rect)
    }

    /// The work of drawing it, unless it is out of sight.
    pub fn load(&self, task: &Task<'_>, node: &Shown<'_>) -> Option<Load> {
        task.load(self.center, self.half, 2, Surface::Shaded).filter(|_| node.placement.is_in_sight)
    }
}

/// From a picture's own coordinates, in which it has that size, to its node's. A flat one that has no units is as large as fits.
fn node_from_picture(task: &Task<'_>, node: &Shown<'_>, size: DVec3) -> DAffine3 {
    let room = match &node.entry.node {
        _ if size.z > 0.0 => return DAffine3::IDENTITY,
        Node::Item(item) if item.units.is_some() => return DAffine3::IDENTITY,
        Node::Item(item) => Placement::room_to_fill(item, &task.moment.anchors),
        _ => DVec2::splat(2.0),
    };
    DAffine3::from_scale(DVec3::splat((room / size.truncate()).min_element()))
}

/// What is to be drawn of one item.
pub(in crate::kinds) struct Projected {
    /// For the view's eye.
    pub mapping: Mapping,
    /// Its tiles, if it is a pyramid.
    pub grid: Option<TileGrid>,
    pub has_alpha: bool,
}

/// A flat picture, or one side of a sphere.
#[derive(Clone, Copy)]
pub(in crate::kinds) struct Draw {
    pub asset: AssetId,
    pub way: Way,
    pub sight: Sight,
    pub rect: PixelRect,
}

/// One task's draws, in the order of their uniforms. One value serves task after task.
pub(in crate::kinds) struct Draws {
    context: Context,
    draws: Vec<Draw>,
    uniforms: Vec<u8>,
    buffer: PinnedBuffer,
    binding: wgpu::BindGroup,
    task_rect: PixelRect,
}

impl std::ops::Deref for Draws {
    type Target = [Draw];

    fn deref(&self) -> &[Draw] {
        &self.draws
    }
}

impl Draws {
    pub fn new(context: &Context) -> Self {
        let buffer = context.buffer("pictures", FIRST_BUFFER_BYTES, wgpu::BufferUsages::UNIFORM);
        Self {
            context: context.clone(),
            draws: Vec::new(),
            uniforms: Vec::new(),
            binding: bind(context, &buffer),
            buffer,
            task_rect: PixelRect::default(),
        }
    }

    pub fn begin(&mut self, task: &Task<'_>) {
        self.draws.clear();
        self.uniforms.clear();
        self.task_rect = task.rect;
    }

    /// Adds an item's draws, if the task sees it.
    pub fn add(
        &mut self,
        task: &Task<'_>,
        node: &Shown<'_>,
        placed: &Placed,
        projected: Projected,
        list: &mut DrawList,
    ) {
        let Some(((asset, _), rect)) = node.asset.zip(placed.rect(task, node)) else { return };
        let Shown { placement, .. } = node;
        let Placed { room_from_picture, .. } = *placed;
        let Projected { mapping, grid, has_alpha } = projected;
        let way = Way::of(&self.context, mapping.kind, has_alpha || placement.opacity < 1.0);
        let opacity = way.is_blended.then_some(placement.opacity);
        let phase = Phase::of(placement.anchor, way.is_blended);
        let sight = Sight::new(mapping, room_from_picture, &task.view);
        let Some(common) = PictureUniforms::of(&sight, grid, &task.view, phase, opacity) else { return };

        let distance = room_from_picture.translation.distance(task.view.eye.as_dvec3());
        let radius = if mapping.kind == PictureKind::Flat { 0.0 } else { room_from_picture.matrix3.y_axis.length() };
        for &side in common.sides() {
            let numbers = self.draws.len()..self.draws.len() + 1;
            if way.is_blended {
                let distance = if side == Side::Far { distance + radius } else { distance - radius };
                list.add_blended(placement, distance.powi(2) as f32, numbers);
            } else {
                list.add_opaque(placement, numbers);
            }
            self.draws.push(Draw { asset, way, sight, rect });
            self.uniforms.extend(shader_bytes(&common.of_side(side)));
            self.uniforms.resize(self.draws.len() * UNIFORM_STRIDE, 0);
        }
        list.cover(rect);
    }

    /// Call it after the last has been added.
    pub fn upload(&mut self, canvas: &mut Canvas<'_>) {
        if self.uniforms.len() > self.buffer.size() as usize && self.buffer.fit(&self.context, self.uniforms.len()) {
            self.binding = bind(&self.context, &self.buffer);
        }
        canvas.write_buffer(&self.buffer, 0, &self.uniforms);
    }

    /// Records the part of a draw that lies in `rect`.
    pub fn record(
        &self,
        number: usize,
        rect: PixelRect,
        pipeline: &wgpu::RenderPipeline,
        texels: &wgpu::BindGroup,
        pass: &mut wgpu::RenderPass<'_>,
    ) {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(1, &self.binding, &[(number * UNIFORM_STRIDE) as u32]);
        pass.set_bind_group(2, texels, &[]);
        set_scissor(pass, rect);
        pass.draw(0..3 * self.draws[number].way.triangles(), 0..1);
        set_scissor(pass, self.task_rect);
    }
}

fn uniforms_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let uniforms = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: None,
    };
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT, [uniforms])
}

fn bind(context: &Context, uniforms: &wgpu::Buffer) -> wgpu::BindGroup {
    let one_draw = wgpu::BufferBinding { buffer: uniforms, offset: 0, size: NonZeroU64::new(UNIFORM_STRIDE as u64) };
    let device = &context.gpu.device;
    group(device, &uniforms_layout(device), [wgpu::BindingResource::Buffer(one_draw)])
}

fn set_scissor(pass: &mut wgpu::RenderPass<'_>, rect: PixelRect) {
    pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
}
