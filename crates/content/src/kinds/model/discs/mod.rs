//! Drawing the discs of large point clouds, and impostors, in compute passes. Most cover a few pixels, for which a
//! triangle costs more than a few atomic operations do.

mod pipelines;

use bytemuck::{Pod, Zeroable};
use cyclorama_assets::{Layout, Part, Prepared};
use cyclorama_gpu::resources::{buffer, group};
use cyclorama_gpu::{Canvas, Gpu};
use cyclorama_site::{PixelRect, View};

use self::pipelines::{Resolve, list_layout, rasteriser, resolve_layout};
use super::compute::Commands;
use super::order::Run;
use super::style::{Look, Style};
use super::uniforms::Instance;
use crate::context::Context;
use crate::pipelines::{VIEW_GROUP, Variant, lock};
use crate::target::PhaseTarget;

/// Fewer discs than this do not pay for resolving them. A batch goes by one of its parts.
const MIN_DISCS: u32 = 50_000;
/// One dispatch takes at most this many of the processor's commands, each of at most so many discs.
const MAX_COMMANDS: usize = 16_384;
const COMMAND_DISCS: u32 = 256;
/// The GPU's commands are shared among at most this many workgroups.
const MAX_WORKGROUPS: u32 = 16_384;
const PIXEL_BYTES: u64 = 8;
const MATERIAL_GROUP: u32 = 1;
const POOL_GROUP: u32 = 2;
const LIST_GROUP: u32 = 3;

/// Whether a part's discs are drawn in compute, where they are opaque. All of a site's like nodes answer alike.
pub(super) fn suits(context: &Context, part: &Part, view: &View) -> bool {
    may_suit(context, part) && pixel_bytes(view) <= context.gpu.device.limits().max_storage_buffer_binding_size
}

fn may_suit(context: &Context, part: &Part) -> bool {
    use wgpu::Features as Has;
    // A disc covers whole pixels either way. The full look has several samples by default, which must not slow clouds.
    let suits_samples = context.options.samples == 1 || context.options.effects.lighting;
    matches!(part.layout, Layout::Points | Layout::Impostors)
        && part.elements >= MIN_DISCS
        && suits_samples
        && context
            .gpu
            .device
            .features()
            .contains(Has::IMMEDIATES | Has::SHADER_INT64 | Has::SHADER_INT64_ATOMIC_MIN_MAX)
}

fn pixel_bytes(view: &View) -> u64 {
    view.size.as_u64vec2().element_product() * PIXEL_BYTES
}

/// Compiles what a model's discs will need.
pub(super) fn compile(context: &Context, model: &Prepared, look: Look) {
    for batch in model.batches().iter().filter(|batch| may_suit(context, &model.parts()[batch.part as usize])) {
        let is_cut = lock(&context.compiler.expected).is_cut;
        rasteriser(context, Style::of(model, batch, look, false, false), is_cut);
        context.compiler.pipelines().compile(&context.compiler, [Resolve]);
    }
}

/// draw.wesl describes the fields.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Command {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    first_vertex: u32,
    first_instance: u32,
}

/// What one dispatch binds.
#[derive(Clone, PartialEq)]
pub(super) struct Bindings {
    pub style: Style,
    pub is_cut: bool,
    pub material: wgpu::BindGroup,
    /// A window of the pool.
    pub pool: wgpu::BindGroup,
}

/// The pixels that discs are drawn into, and the processor's commands that wait for a dispatch.
pub(super) struct Discs {
    context: Context,
    area: wgpu::Buffer,
    pixels: wgpu::Buffer,
    resolve_binding: wgpu::BindGroup,
    instance_buffer: wgpu::Buffer,
    command_buffer: wgpu::Buffer,
    count_buffer: wgpu::Buffer,
    waiting: Option<Bindings>,
    instances: Vec<Instance>,
    commands: Vec<Command>,
}

impl Discs {
    pub fn new(context: &Context, view: &View) -> Self {
        let Gpu { device, .. } = &context.gpu;
        let storage = |label, bytes: usize| buffer(device, label, bytes, wgpu::BufferUsages::STORAGE);
        let area = buffer(device, "area of discs", size_of::<[u32; 4]>(), wgpu::BufferUsages::UNIFORM);
        let pixels = storage("pixels of discs", pixel_bytes(view) as usize);
        Self {
            context: context.clone(),
            resolve_binding: group(device, &resolve_layout(device), [&area, &pixels].map(|it| it.as_entire_binding())),
            area,
            pixels,
            instance_buffer: storage("instances of discs", MAX_COMMANDS * size_of::<Instance>()),
            command_buffer: storage("commands for discs", MAX_COMMANDS * size_of::<Command>()),
            count_buffer: storage("count of commands", size_of::<u32>()),
            waiting: None,
            instances: Vec::new(),
            commands: Vec::new(),
        }
    }

    pub fn serves(&self, view: &View) -> bool {
        self.pixels.size() >= pixel_bytes(view)
    }

    /// Begins a task's discs, all of which lie in `area`.
    pub fn begin(&mut self, area: PixelRect, canvas: &mut Canvas<'_>) {
        canvas.write_buffer(&self.area, 0, bytemuck::bytes_of(&[area.x, area.y, area.width, area.height]));
        canvas.encoder.clear_buffer(
            &self.pixels,
            0,
            Some(u64::from(area.width) * u64::from(area.height) * PIXEL_BYTES),
        );
    }

    /// Adds a run that the processor has chosen. Its page begins at `first_vertex` of its window.
    pub fn add_run(
        &mut self,
        bindings: &Bindings,
        run: &Run,
        first_vertex: u32,
        instances: &[Instance],
        canvas: &mut Canvas<'_>,
    ) {
        for instance in &instances[run.instances.start as usize..run.instances.end as usize] {
            let firsts = run.elements.clone().step_by(COMMAND_DISCS as usize);
            if self.waiting.as_ref() != Some(bindings) || self.commands.len() + firsts.len() > MAX_COMMANDS {
                self.dispatch_waiting(canvas);
                self.waiting = Some(bindings.clone());
            }
            let first_instance = self.instances.len() as u32;
            self.instances.push(*instance);
            self.commands.extend(firsts.map(|first| Command {
                index_count: 3 * (run.elements.end - first).min(COMMAND_DISCS),
                instance_count: 1,
                first_index: 3 * first,
                first_vertex: 3 * first_vertex,
                first_instance,
            }));
        }
    }

    /// Records the runs that have been added, so that their pages may go once that is submitted.
    pub fn dispatch_waiting(&mut self, canvas: &mut Canvas<'_>) {
        let Some(bindings) = self.waiting.take() else { return };
        let count = self.commands.len() as u32;
        canvas.write_buffer(&self.instance_buffer, 0, bytemuck::cast_slice(&self.instances));
        canvas.write_buffer(&self.command_buffer, 0, bytemuck::cast_slice(&self.commands));
        canvas.write_buffer(&self.count_buffer, 0, bytemuck::bytes_of(&count));
        self.instances.clear();
        self.commands.clear();
        let buffers = [&self.instance_buffer, &self.command_buffer, &self.count_buffer];
        self.dispatch(&bindings, buffers, [0, 0], count, canvas);
    }

    /// Records the commands that the GPU writes.
    pub fn add_commands(&self, bindings: &Bindings, list: &Commands, canvas: &mut Canvas<'_>) {
        let starts = [list.offset / size_of::<Command>() as u64, list.count_offset / size_of::<u32>() as u64];
        let buffers = [&list.instances, &list.commands, &list.counts];
        self.dispatch(bindings, buffers, starts.map(|start| start as u32), list.max_count.min(MAX_WORKGROUPS), canvas);
    }

    /// `starts` are the first command, and the word that has their number.
    fn dispatch(
        &self,
        bindings: &Bindings,
        [instances, commands, counts]: [&wgpu::Buffer; 3],
        starts: [u32; 2],
        workgroups: u32,
        canvas: &mut Canvas<'_>,
    ) {
        let device = &self.context.gpu.device;
        let buffers = [&self.area, instances, commands, counts, &self.pixels];
        let list = group(device, &list_layout(device), buffers.map(|buffer| buffer.as_entire_binding()));
        let mut pass = canvas.encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&rasteriser(&self.context, bindings.style, bindings.is_cut));
        pass.set_bind_group(VIEW_GROUP, &self.context.view_group.binding(), &[]);
        pass.set_bind_group(MATERIAL_GROUP, &bindings.material, &[]);
        pass.set_bind_group(POOL_GROUP, &bindings.pool, &[]);
        pass.set_bind_group(LIST_GROUP, &list, &[]);
        pass.set_immediates(0, bytemuck::bytes_of(&starts));
        pass.dispatch_workgroups(workgroups, 1, 1);
    }

    /// Brings the task's discs into its colour and its depth.
    pub fn resolve(&mut self, target: &mut PhaseTarget<'_, '_>) {
        self.dispatch_waiting(target.canvas());
        let compiler = &self.context.compiler;
        // The discs have been cut already, since one that is cut away must not hide another.
        let pipeline = compiler.pipelines().get(compiler, Resolve, Variant { is_cut: false, ..target.variant() });
        let pass = target.pass();
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &self.resolve_binding, &[]);
        pass.draw(0..6, 0..1);
    }
}
