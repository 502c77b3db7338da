//! The buffers in which the GPU chooses and culls one body.

use std::cell::Cell;

use cyclorama_assets::{Place, PlacedBody};
use cyclorama_gpu::Canvas;
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{buffer, group, shader_bytes, uniform_buffer};
use encase::ShaderType;
use glam::{Mat3, Vec3};

use super::capacity::Capacity;
use super::kernels::{Kernels, LIST_HEADER_WORDS, MAX_LIST_LENGTH};
use super::tables::Tables;
use crate::context::Context;
use crate::kinds::model::uniforms::Instance;

/// The sizes of the structures of records.wesl and cull.wesl.
const PICK_BYTES: u64 = 24;
pub(super) const COMMAND_BYTES: u64 = 20;
pub(super) const COUNTS_BYTES: u64 = 12;
const WORD_BYTES: u64 = 4;
/// The history has this many slots for each pick, so that few collide.
const HISTORY_SLOTS_PER_PICK: u64 = 4;

/// choose.wesl describes the fields.
#[derive(ShaderType)]
struct PlaceUniforms {
    axes: Mat3,
    origin: Vec3,
    stretch: f32,
}

#[derive(ShaderType)]
struct BodyUniforms {
    pose: PlaceUniforms,
    place: PlaceUniforms,
    pivot: Vec3,
    reach_per_error: f32,
    head: Vec3,
    handedness: f32,
    first_instance: u32,
    instance_count: u32,
    candidate_list: u32,
    zero: u32,
    has_looks: u32,
}

/// cull.wesl describes the fields.
#[derive(Clone, Copy, ShaderType)]
pub(super) struct ListStarts {
    pub candidates: u32,
    pub commands: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub(super) struct BatchRecord {
    pub flags: u32,
    pub first_command: u32,
    pub vertex_indices: u32,
}

pub(super) struct Lists {
    pub capacity: Capacity,
    pub instance_count: u32,
    pub starts: ListStarts,
    pub body: wgpu::Buffer,
    pub placed: wgpu::Buffer,
    looks: wgpu::Buffer,
    /// The digest of the looks that were last written.
    written_looks: Cell<Option<[u8; 32]>>,
    pub batches: wgpu::Buffer,
    pub counts: wgpu::Buffer,
    pub commands: wgpu::Buffer,
    pub sums_binding: wgpu::BindGroup,
    pub choose_binding: wgpu::BindGroup,
    pub cull_binding: wgpu::BindGroup,
    _pinned: Pinned,
}

impl Lists {
    /// `None` if the budget or the GPU's bindings have no room for them.
    pub fn new(
        context: &Context,
        kernels: &Kernels,
        tables: &Tables,
        body: &PlacedBody<'_>,
        capacity: Capacity,
    ) -> Option<Self> {
        use wgpu::BufferUsages as Use;
        let device = &context.gpu.device;
        let entry = &body.model.bodies()[body.index as usize];
        let instance_count = body.model.instances_of(entry).len() as u64;
        let batch_count = entry.batches.len() as u64;
        let pick_count = capacity.picks.max(1);
        if instance_count.max(pick_count) > MAX_LIST_LENGTH {
            return None;
        }
        let candidates = LIST_HEADER_WORDS + instance_count as u32;
        let starts = ListStarts { candidates, commands: candidates + LIST_HEADER_WORDS + pick_count as u32 };

        let wanted = [
            ("placed instances", instance_count * size_of::<Instance>() as u64, Use::VERTEX),
            ("looks", instance_count.next_multiple_of(WORD_BYTES), Use::empty()),
            ("sums", (u64::from(starts.commands + LIST_HEADER_WORDS) + pick_count) * WORD_BYTES, Use::empty()),
            ("candidates", pick_count * PICK_BYTES, Use::empty()),
            ("picks", pick_count * PICK_BYTES, Use::empty()),
            ("history", pick_count * HISTORY_SLOTS_PER_PICK * WORD_BYTES, Use::empty()),
            ("batches", batch_count * size_of::<BatchRecord>() as u64, Use::empty()),
            ("command counts", batch_count * COUNTS_BYTES, Use::INDIRECT),
            ("commands", capacity.commands.max(1) * COMMAND_BYTES, Use::INDIRECT),
        ];
        if wanted.iter().any(|&(_, bytes, _)| bytes > device.limits().max_storage_buffer_binding_size) {
            return None;
        }
        let pinned = context.budget.try_pin_optional(wanted.iter().map(|&(_, bytes, _)| bytes).sum())?;
        let [placed, looks, sums, candidates, picks, history, batches, counts, commands] =
            wanted.map(|(label, bytes, usage)| buffer(device, label, bytes as usize, usage | Use::STORAGE));
        let body = uniform_buffer::<BodyUniforms>(device, "body");
        let starts_buffer = uniform_buffer::<ListStarts>(device, "lists");
        context.gpu.queue.write_buffer(&starts_buffer, 0, &shader_bytes(&starts));

        let bind = |layout, buffers: &[&wgpu::Buffer]| {
            group(device, layout, buffers.iter().map(|buffer| buffer.as_entire_binding()))
        };
        let Tables { instances, clusters, parts, levels, level_groups, groups, meshlets, page_table, .. } = tables;
        let choose_binding = bind(
            &kernels.choose_layout,
            &[
                &body,
                instances,
                clusters,
                parts,
                levels,
                level_groups,
                groups,
                meshlets,
                &placed,
                &candidates,
                &picks,
                &looks,
            ],
        );
        // Once the picks are gathered, the buffer of the candidates takes those that a task sees.
        let visible = &candidates;
        let cull_binding = bind(
            &kernels.cull_layout,
            &[
                &starts_buffer,
                groups,
                meshlets,
                page_table,
                &placed,
                &picks,
                &batches,
                visible,
                &counts,
                &commands,
                &history,
            ],
        );
        Some(Self {
            capacity,
            instance_count: instance_count as u32,
            starts,
            sums_binding: bind(&kernels.sums_layout, &[&sums]),
            choose_binding,
            cull_binding,
            body,
            placed,
            looks,
            written_looks: Cell::new(None),
            batches,
            counts,
            commands,
            _pinned: pinned,
        })
    }

    /// Uploads the looks of a body's instances, if it has any and the GPU lacks them.
    pub fn write_looks(&self, body: &PlacedBody<'_>, canvas: &mut Canvas<'_>) {
        let Some(looks) = body.looks else { return };
        if self.written_looks.replace(Some(looks.digest())) != Some(looks.digest()) {
            let instances = body.model.instances_of(&body.model.bodies()[body.index as usize]);
            let mut flags = looks.flags()[instances.start as usize..instances.end as usize].to_vec();
            flags.resize(flags.len().next_multiple_of(WORD_BYTES as usize), 0);
            canvas.write_buffer(&self.looks, 0, &flags);
        }
    }

    /// The contents of [`Self::body`] for a body that stands there.
    pub fn body_bytes(&self, body: &PlacedBody<'_>) -> Vec<u8> {
        let Place { room_from_mesh, stretch } = body.place;
        let pose = &body.pose;
        shader_bytes(&BodyUniforms {
            pose: PlaceUniforms { axes: pose.axes.into(), origin: pose.pivot_in_room, stretch: pose.stretch },
            place: PlaceUniforms {
                axes: room_from_mesh.matrix3.into(),
                origin: room_from_mesh.translation.into(),
                stretch,
            },
            pivot: pose.pivot,
            reach_per_error: body.lod.reach_per_error.unwrap_or(0.0),
            head: body.lod.head,
            handedness: if body.is_mirrored() { -1.0 } else { 1.0 },
            first_instance: body.model.instances_of(&body.model.bodies()[body.index as usize]).start,
            instance_count: self.instance_count,
            candidate_list: self.starts.candidates,
            zero: 0,
            has_looks: body.looks.is_some().into(),
        })
    }
}
