//! Labels and legends. Each glyph is a rectangle, whose shader finds from the glyph's outline how much of each pixel it covers. So
//! text is smooth at any size, and needs no texture.

mod legends;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cyclorama_assets::Load;
use cyclorama_assets::text::{Layout, OutlineId};
use cyclorama_gpu::resources::{buffer_binding, group, group_layout};
use cyclorama_gpu::{Canvas, GpuInternals, covered_rect};
use cyclorama_scene::{Aabb, Color, Edit, Facing, Id, Label, Node, VerticalAlign};
use cyclorama_site::Surface;
use glam::{DAffine3, DVec3, Vec2, Vec3};

use self::legends::PlacedLegend;
use crate::content::{Content, Kind, Takes};
use crate::context::{Context, PinnedBuffer};
use crate::draws::DrawList;
use crate::legend::Swatch;
use crate::pipelines::{Output, Pipelines, Recipe, Style, shader};
use crate::target::PhaseTarget;
use crate::task::{MAX_LOADS, Shown, Task, corners};
use crate::{Error, Scene};

pub(super) const KIND: Kind = Kind {
    name: "label",
    takes: Takes::Nodes(|node| matches!(node, Node::Label(_) | Node::Billboard { .. })),
    new: |context, scene| Box::new(Labels::new(context, scene)),
};

/// How far a board reaches beyond its text on the left and the right, in heights of a line.
const BOARD_MARGIN: f32 = 0.2;
/// The most by which label.wesl widens a rectangle, in heights of a line.
const MAX_WIDENING: f32 = 0.5;
const LEGEND_BOARD_COLOR: Color = [0, 0, 0, 160];
/// How far a legend's board reaches beyond it on every side, in heights of a line.
const LEGEND_MARGIN: f32 = 0.4;
/// The buffers start this large, so that few shows ever have to replace them.
const FIRST_BUFFER_BYTES: usize = 64 << 10;

type Curve = [Vec2; 3];

/// A glyph or a board. label.wesl describes the fields.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Rectangle {
    origin: Vec3,
    across: Vec3,
    down: Vec3,
    corners: [Vec2; 2],
    curves: [u32; 2],
    color: [u8; 4],
    opacity: f32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TextStyle;

impl Style for TextStyle {
    fn output(self) -> Output {
        Output::Blended
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        const ATTRIBUTES: [wgpu::VertexAttribute; 7] = wgpu::vertex_attr_array![
            0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x4, 4 => Uint32x2, 5 => Unorm8x4, 6 => Float32
        ];
        let rectangles = wgpu::VertexBufferLayout {
            array_stride: size_of::<Rectangle>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &ATTRIBUTES,
        };
        Recipe {
            groups: vec![curves_layout(device)],
            buffers: vec![Some(rectangles)],
            ..Recipe::new(shader!("kinds/label/label"), "label_vertex", "label_fragment")
        }
    }
}

fn curves_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
    group_layout(device, wgpu::ShaderStages::FRAGMENT, [storage])
}

/// An outline that is on the GPU.
struct Glyph {
    corners: [Vec2; 2],
    /// The first of its curves, and the one after its last.
    curves: [u32; 2],
}

struct Labels {
    context: Context,
    pipelines: Arc<Pipelines<TextStyle>>,
    glyphs: HashMap<OutlineId, Glyph>,
    /// For each label, a box in its text's coordinates that holds all that is drawn for it.
    reaches: HashMap<Id, Aabb>,
    curves: PinnedBuffer,
    curves_binding: wgpu::BindGroup,
    rectangles: PinnedBuffer,
}

impl Labels {
    fn new(context: &Context, scene: &Scene) -> Self {
        let pipelines = context.compiler.pipelines();
        pipelines.expect([TextStyle]);
        let curves = context.buffer("curves", FIRST_BUFFER_BYTES, wgpu::BufferUsages::STORAGE);
        let mut labels = Self {
            context: context.clone(),
            pipelines,
            glyphs: HashMap::new(),
            reaches: HashMap::new(),
            curves_binding: bind(context, &curves),
            curves,
            rectangles: context.buffer("glyphs", FIRST_BUFFER_BYTES, wgpu::BufferUsages::VERTEX),
        };
        labels.take_in(scene, scene.layouts.keys().copied());
        labels
    }

    /// Takes in labels that are new or were replaced, and forgets those that have gone.
    fn take_in(&mut self, scene: &Scene, ids: impl Iterator<Item = Id>) {
        if scene.outlines.len() != self.glyphs.len() {
            self.upload_outlines(scene);
        }
        for id in ids {
            self.reaches.insert(id, self.reach(&scene.layouts[&id]));
        }
        if self.reaches.len() > scene.layouts.len() {
            self.reaches.retain(|id, _| scene.layouts.contains_key(id));
        }
        let of_labels = scene.layouts.values().map(|layout| layout.glyphs.len() + 1);
        let of_legends = scene.legends.values().map(|legend| legend.text.glyphs.len() + legend.swatches.len() + 1);
        let count: usize = of_labels.chain(of_legends).sum();
        self.rectangles.fit(&self.context, count * size_of::<Rectangle>());
    }

    /// New outlines are rare, so all are uploaded together.
    fn upload_outlines(&mut self, scene: &Scene) {
        let mut curves: Vec<Curve> = Vec::new();
        for (&id, outline) in &scene.outlines {
            let first = curves.len() as u32;
            curves.extend(&outline.curves);
            self.glyphs.insert(id, Glyph { corners: outline.bounds(), curves: [first, curves.len() as u32] });
        }
        let bytes: &[u8] = bytemuck::cast_slice(&curves);
        if self.curves.fit(&self.context, bytes.len()) {
            self.curves_binding = bind(&self.context, &self.curves);
        }
        let gpu = &self.context.gpu;
        let mut encoder = gpu.encoder();
        gpu.write_buffer(&mut encoder, &self.curves, 0, bytes);
        gpu.queue.submit([encoder.finish()]);
    }

    fn reach(&self, layout: &Layout) -> Aabb {
        let glyphs = layout.glyphs.iter().map(|(id, origin)| self.glyphs[id].corners.map(|corner| corner + origin));
        let around = |[low, high]: [Vec2; 2], [min, max]: [Vec2; 2]| [low.min(min), high.max(max)];
        let [min, max] = glyphs.fold(board(layout), around);
        Aabb((min - MAX_WIDENING).extend(0.0), (max + MAX_WIDENING).extend(0.0))
    }

    /// Adds a label's board, and then its glyphs.
    fn add_rectangles(&self, placed: &PlacedLabel<'_>, opacity: f32, rectangles: &mut Vec<Rectangle>) {
        let PlacedLabel { label, layout, room_from_text } = placed;
        if label.background[3] > 0 && layout.size.y > 0.0 {
            rectangles.push(Rectangle::filled(room_from_text, board(layout), label.background, opacity));
        }
        rectangles.extend(self.glyph_rectangles(layout, room_from_text, label.color, opacity));
    }

    /// Adds a legend's board, its swatches and then its glyphs. A legend stays opaque, so that its colours stay true.
    fn add_legend(
        &self,
        PlacedLegend { legend, room_from_legend, .. }: &PlacedLegend<'_>,
        rectangles: &mut Vec<Rectangle>,
    ) {
        let board = [Vec2::splat(-LEGEND_MARGIN), legend.text.size + LEGEND_MARGIN];
        rectangles.push(Rectangle::filled(room_from_legend, board, LEGEND_BOARD_COLOR, 1.0));
        for &Swatch { corners, color: [red, green, blue], is_sharp } in &legend.swatches {
            let swatch = Rectangle::filled(room_from_legend, corners, [red, green, blue, u8::MAX], 1.0);
            rectangles.push(Rectangle { curves: [is_sharp.into(); 2], ..swatch });
        }
        rectangles.extend(self.glyph_rectangles(&legend.text, room_from_legend, [u8::MAX; 4], 1.0));
    }

    fn glyph_rectangles(
        &self,
        layout: &Layout,
        room_from_text: &DAffine3,
        color: Color,
        opacity: f32,
    ) -> impl Iterator<Item = Rectangle> {
        layout.glyphs.iter().map(move |(id, origin)| {
            let Glyph { corners, curves } = self.glyphs[id];
            let origin = room_from_text.transform_point3(origin.extend(0.0).as_dvec3()).as_vec3();
            Rectangle { origin, curves, ..Rectangle::filled(room_from_text, corners, color, opacity) }
        })
    }
}

impl Rectangle {
    fn filled(room_from_text: &DAffine3, corners: [Vec2; 2], color: Color, opacity: f32) -> Self {
        Self {
            origin: room_from_text.translation.as_vec3(),
            across: room_from_text.matrix3.x_axis.as_vec3(),
            down: room_from_text.matrix3.y_axis.as_vec3(),
            corners,
            curves: [0, 0],
            color,
            opacity,
        }
    }
}

fn bind(context: &Context, curves: &wgpu::Buffer) -> wgpu::BindGroup {
    let device = &context.gpu.device;
    group(device, &curves_layout(device), [curves.as_entire_binding()])
}

fn board(layout: &Layout) -> [Vec2; 2] {
    [Vec2::NEG_X * BOARD_MARGIN, layout.size + Vec2::X * BOARD_MARGIN]
}

struct PlacedLabel<'a> {
    label: std::borrow::Cow<'a, Label>,
    layout: &'a Layout,
    /// A text's coordinates are in heights of a line, from its top left.
    room_from_text: DAffine3,
}

impl<'a> PlacedLabel<'a> {
    fn of(task: &Task<'a>, node: &Shown<'a>) -> Option<Self> {
        let label = node.entry.node.as_label().filter(|_| node.placement.is_in_sight)?;
        let layout = task.scene.layouts.get(&node.entry.id)?;
        let room_from_node = &node.placement.room_from_node;
        let position = room_from_node.transform_point3(label.position.into());
        let axes = room_from_node.matrix3;
        let [right, down] = if label.facing == Facing::Viewer {
            let scale = (axes.x_axis.length() + axes.y_axis.length() + axes.z_axis.length()) / 3.0;
            let front = (task.detail.head.as_dvec3() - position).normalize_or(DVec3::Z);
            let right = DVec3::Y.cross(front).normalize_or(DVec3::X);
            [right * scale, right.cross(front) * scale]
        } else {
            [axes.x_axis, -axes.y_axis]
        };
        let [across, down] = [right, down].map(|axis| axis * f64::from(label.height));
        let above = match label.vertical_align {
            VerticalAlign::Top => 0.0,
            VerticalAlign::Middle => 0.5,
            VerticalAlign::Bottom => 1.0,
        };
        let before = (layout.size * Vec2::new(label.align.share_to_the_left(), above)).as_dvec2();
        let top_left = position - across * before.x - down * before.y;
        Some(Self { label, layout, room_from_text: DAffine3::from_cols(across, down, DVec3::ZERO, top_left) })
    }
}

impl Content for Labels {
    fn follow(&mut self, scene: &Scene, edits: &[Edit]) {
        let replaced = edits.iter().filter_map(|edit| match edit {
            Edit::Add { id, .. } | Edit::Set { id, .. } if scene.layouts.contains_key(id) => Some(*id),
            _ => None,
        });
        let may_have_new_legend = !edits.is_empty() && !scene.legends.is_empty();
        if replaced.clone().next().is_some() || may_have_new_legend || self.reaches.len() != scene.layouts.len() {
            self.take_in(scene, replaced);
        }
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        let mut rectangles = Vec::new();
        for node in nodes {
            let Some(placed) = PlacedLabel::of(task, node) else { continue };
            let Some((center, half)) = self.reaches[&node.entry.id].placed(&placed.room_from_text) else { continue };
            if !task.sees(&node.placement, center, half, 1.0) {
                continue;
            }
            let first = rectangles.len();
            self.add_rectangles(&placed, node.placement.opacity, &mut rectangles);
            draws.add_blended(
                &node.placement,
                center.as_vec3().distance_squared(task.view.eye),
                first..rectangles.len(),
            );
            draws.cover(covered_rect(&task.view, task.rect, corners(center, half), 1.0));
        }
        for placed in legends::place(task, nodes).iter().filter(|_| !self.context.options.mask) {
            let margin = LEGEND_MARGIN + MAX_WIDENING;
            let reach = Aabb(Vec2::splat(-margin).extend(0.0), (placed.legend.text.size + margin).extend(0.0));
            let Some((center, half)) = reach.placed(&placed.room_from_legend) else { continue };
            if task.sees(&placed.node.placement, center, half, 1.0) {
                let first = rectangles.len();
                self.add_legend(placed, &mut rectangles);
                // No other draw on the wall is nearer.
                draws.add_blended(&placed.node.placement, 0.0, first..rectangles.len());
                draws.cover(covered_rect(&task.view, task.rect, corners(center, half), 1.0));
            }
        }
        canvas.write_buffer(&self.rectangles, 0, bytemuck::cast_slice(&rectangles));
        Ok(())
    }

    fn draw(&mut self, rectangles: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let pipeline = self.pipelines.get(&self.context.compiler, TextStyle, target.variant());
        let pass = target.pass();
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &self.curves_binding, &[]);
        pass.set_vertex_buffer(0, self.rectangles.slice(..));
        pass.draw(0..6, rectangles.start as u32..rectangles.end as u32);
        target.count(2 * rectangles.len() as u64);
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        // Beyond this many labels, one stands for several.
        let stride = nodes.len().div_ceil(MAX_LOADS).max(1);
        for placed in nodes.iter().step_by(stride).filter_map(|node| PlacedLabel::of(task, node)) {
            let text = Aabb(Vec3::ZERO, placed.layout.size.extend(0.0));
            let triangles = (2 * placed.layout.glyphs.len() * stride) as u32;
            let load = text
                .placed(&placed.room_from_text)
                .and_then(|(center, half)| task.load(center, half, triangles, Surface::Shaded));
            load.into_iter().for_each(&mut *report);
        }
    }
}
