//! A whole kind of content in one file: a pane of glass, whose file holds its colour. One line of `kinds` registers it.

use std::ops::Range;

use cyclorama_assets::{Bounds, Cache, Load};
use cyclorama_gpu::{Canvas, covered_rect};
use cyclorama_scene::Item;
use cyclorama_site::Surface;
use glam::{DMat4, DVec3, Vec4};

use super::fixture::*;
use crate::content::{Content, Kind, Preparing, Reader, Takes};
use crate::context::{Context, PinnedBuffer};
use crate::draws::DrawList;
use crate::pipelines::{Output, Recipe, Shader, Style};
use crate::target::PhaseTarget;
use crate::task::{Shown, Task, corners};
use crate::{Error, Options, Partition, PreparedAsset};

pub const KIND: Kind = Kind {
    name: "pane",
    takes: Takes::Items(Reader {
        reads: |item| item.path().is_some_and(|path| path.extension().is_some_and(|extension| extension == "pane")),
        prepare,
        open: |_, opening| Ok(Box::new(opening.description.details::<Vec4>())),
        max_items: MAX_PANES,
    }),
    new: |context, _| {
        let buffer = context.buffer("panes", MAX_PANES * size_of::<Pane>(), wgpu::BufferUsages::VERTEX);
        Box::new(Panes { context: context.clone(), buffer })
    },
};

const MAX_PANES: usize = 16;
const BOUNDS: Bounds = Bounds { min: DVec3::new(-0.5, -0.5, 0.0), max: DVec3::new(0.5, 0.5, 0.0) };
const WGSL: &str = "
    @group(0) @binding(0) var<uniform> clip_from_room: mat4x4f;
    struct Corner { @builtin(position) clip: vec4f, @location(0) color: vec4f }
    @vertex fn corner(
        @builtin(vertex_index) index: u32,
        @location(0) x: vec4f, @location(1) y: vec4f, @location(2) middle: vec4f, @location(3) color: vec4f,
    ) -> Corner {
        return Corner(clip_from_room * (middle + x * (f32(index & 1) - 0.5) + y * (f32(index >> 1) - 0.5)), color);
    }
    @fragment fn paint(corner: Corner) -> @location(0) vec4f { return corner.color; }";

/// Its axes, its middle and its colour.
type Pane = [Vec4; 4];

fn prepare(item: &Item, _: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let text = std::fs::read_to_string(item.path().unwrap()).unwrap();
    let color = Vec4::from_slice(&Vec::from_iter(text.split(' ').map(|word| word.parse().unwrap())));
    let mut asset = PreparedAsset::new(KIND.name, BOUNDS, None, &color);
    asset.description.partition = Partition::InOrder;
    Ok(asset)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Glass;

impl Style for Glass {
    fn output(self) -> Output {
        Output::Blended
    }

    fn recipe(self, _: &wgpu::Device) -> Recipe {
        const ATTRIBUTES: [wgpu::VertexAttribute; 4] =
            wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4, 3 => Float32x4];
        let mut recipe =
            Recipe::new(Shader { name: "pane", plain: WGSL, in_cell: WGSL, in_volumes: WGSL }, "corner", "paint");
        let array_stride = size_of::<Pane>() as u64;
        let step_mode = wgpu::VertexStepMode::Instance;
        recipe.buffers.push(Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes: &ATTRIBUTES }));
        recipe.primitive.topology = wgpu::PrimitiveTopology::TriangleStrip;
        recipe
    }
}

struct Panes {
    context: Context,
    buffer: PinnedBuffer,
}

impl Content for Panes {
    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        let mut panes: Vec<Pane> = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            let place = DMat4::from(node.placement.room_from_node).as_mat4();
            let color = node.opened::<Vec4>().1 * Vec4::ONE.with_w(node.placement.opacity);
            panes.push([place.x_axis, place.y_axis, place.w_axis, color]);
            draws.add_blended(
                &node.placement,
                place.w_axis.truncate().distance_squared(task.view.eye),
                index..index + 1,
            );
            let bounds = BOUNDS.transformed(&node.placement.room_from_node);
            draws.cover(covered_rect(&task.view, task.rect, corners(bounds.center(), bounds.size() / 2.0), 0.0));
        }
        canvas.write_buffer(&self.buffer, 0, bytemuck::cast_slice(&panes));
        Ok(())
    }

    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let compiler = &self.context.compiler;
        let pipeline = compiler.pipelines().get(compiler, Glass, target.variant());
        let pass = target.pass();
        pass.set_pipeline(&pipeline);
        pass.set_vertex_buffer(0, self.buffer.slice(..));
        pass.draw(0..4, draws.start as u32..draws.end as u32);
        target.count(2 * draws.len() as u64);
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        let boxes = nodes.iter().map(|node| BOUNDS.transformed(&node.placement.room_from_node));
        boxes.filter_map(|bounds| task.load(bounds.center(), bounds.size() / 2.0, 2, Surface::Plain)).for_each(report);
    }
}

#[test]
fn a_new_kind_is_read_placed_and_blended_in_order_with_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("red.pane");
    std::fs::write(&path, "1 0 0 0.5").unwrap();
    let pane = crate::prepare(&[&Item::file(path)], &Cache::at(folder.path()), &|_, _| ()).unwrap().remove(0);

    let mut fixture = Fixture::new(Options::default());
    fixture.show(&pane, item_at(0.0, 0.0, 0.2));
    fixture.show(&plate([0.0, 1.0, 0.0]), with_opacity(item_at(0.0, 0.0, 0.0), 0.5));
    fixture.show(&pane, item_at(0.0, 0.0, -0.2));
    fixture.show(&plate([0.0, 0.0, 1.0]), item_at(0.0, 0.0, -0.4));
    assert_light(fixture.at([(0.0, 0.0)])[0], [0.5 + 0.125, 0.25, 0.125]);
    fixture.assert_tasks_match();
}
