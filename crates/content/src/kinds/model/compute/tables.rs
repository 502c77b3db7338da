//! A model's hierarchy as the compute passes read it. choose.wesl and records.wesl describe the fields.

use bytemuck::cast_slice;
use cyclorama_assets::{Cluster, Deviation, Extent, Layout, Prepared};
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{buffer, shader_bytes};
use cyclorama_gpu::{MAX_STAGED_BYTES, Uploader};
use encase::{ShaderSize, ShaderType};
use glam::{Vec3, Vec4};

use super::capacity::Costs;
use crate::Error;
use crate::context::Context;
use crate::kinds::model::uniforms::base_color;

/// As records.wesl has it.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default, ShaderType)]
struct DeviationRecord {
    center: Vec3,
    radius: f32,
    error: f32,
}

#[derive(Clone, Copy, Default, ShaderType)]
struct GroupRecord {
    coarser: DeviationRecord,
    center: Vec3,
    first_meshlet: u32,
    half: Vec3,
    meshlet_count: u32,
    vertex_count: u32,
    element_count: u32,
}

#[derive(ShaderType)]
struct ClusterRecord {
    merged: DeviationRecord,
    batch: u32,
    handedness: f32,
}

#[derive(ShaderType)]
struct PartRecord {
    color: Vec4,
    metallic: f32,
    roughness: f32,
    first_level: u32,
    end_level: u32,
    original_count: u32,
    end_group: u32,
}

#[derive(ShaderType)]
struct LevelRecord {
    coarser: DeviationRecord,
    first_group: u32,
}

/// One model on the GPU, but for its pages.
pub(in crate::kinds::model) struct Tables {
    pub(super) instances: wgpu::Buffer,
    pub(super) clusters: wgpu::Buffer,
    pub(super) parts: wgpu::Buffer,
    pub(super) levels: wgpu::Buffer,
    pub(super) level_groups: wgpu::Buffer,
    pub(super) groups: wgpu::Buffer,
    pub(super) meshlets: wgpu::Buffer,
    pub(super) page_table: wgpu::Buffer,
    pub(super) costs: Costs,
    _pinned: Pinned,
}

impl Tables {
    /// Uploads a model's tables, unless the budget or the GPU's bindings have no room for them.
    pub fn new(context: &Context, model: &Prepared) -> Result<Option<Self>, Error> {
        let group_count = model.groups().len() as u64;
        let table_bytes = [
            size_of_val(model.instances()) as u64,
            size_of_val(model.all_meshlets()) as u64,
            model.clusters().len() as u64 * ClusterRecord::SHADER_SIZE.get(),
            model.parts().len() as u64 * PartRecord::SHADER_SIZE.get(),
            model.parts().iter().map(|part| part.level_count() as u64).sum::<u64>() * LevelRecord::SHADER_SIZE.get(),
            group_count * (GroupRecord::SHADER_SIZE.get() + 2 * size_of::<u32>() as u64),
        ];
        let max_bytes = context.gpu.device.limits().max_storage_buffer_binding_size;
        let fits = table_bytes.iter().all(|bytes| (1..=max_bytes).contains(bytes));
        let Some(pinned) = fits.then(|| context.budget.try_pin_optional(table_bytes.iter().sum())).flatten() else {
            return Ok(None);
        };

        let mut groups = Vec::from_iter(model.groups().iter().map(|group| GroupRecord {
            coarser: group.coarser.into(),
            first_meshlet: group.first_meshlet,
            meshlet_count: group.meshlet_count,
            vertex_count: group.vertex_count,
            element_count: group.element_count,
            ..GroupRecord::default()
        }));
        let mut parts = Vec::new();
        let mut levels = Vec::new();
        let mut level_groups = Vec::new();
        for part in model.parts() {
            let first_level = levels.len() as u32;
            let mut original_count = None;
            for level in model.levels(part) {
                original_count.get_or_insert(level.groups.len() as u32);
                levels.push(LevelRecord { coarser: level.coarser.into(), first_group: level_groups.len() as u32 });
                for (group, Extent { center, half }) in level.groups {
                    groups[group as usize] = GroupRecord { center, half, ..groups[group as usize] };
                    level_groups.push(group);
                }
            }
            let material = &model.materials()[part.material as usize];
            parts.push(PartRecord {
                color: base_color(part, material),
                metallic: material.metallic,
                roughness: material.roughness,
                first_level,
                end_level: levels.len() as u32,
                original_count: original_count.filter(|_| part.layout != Layout::Impostors).unwrap_or(0),
                end_group: level_groups.len() as u32,
            });
        }

        let mut uploader = Uploader::new(&context.gpu);
        let mut upload = |label: &str, bytes: &[u8]| {
            let table = buffer(&context.gpu.device, label, bytes.len(), wgpu::BufferUsages::STORAGE);
            for (offset, chunk) in (0..).step_by(MAX_STAGED_BYTES).zip(bytes.chunks(MAX_STAGED_BYTES)) {
                context.gpu.queue.write_buffer(&table, offset, chunk);
                uploader.count_upload(chunk.len())?;
            }
            Ok::<_, Error>(table)
        };
        Ok(Some(Self {
            instances: upload("instances", cast_slice(model.instances()))?,
            clusters: upload("clusters", &shader_bytes(&cluster_records(model)))?,
            parts: upload("parts", &shader_bytes(&parts))?,
            levels: upload("levels", &shader_bytes(&levels))?,
            level_groups: upload("groups by level", cast_slice(&level_groups))?,
            groups: upload("groups", &shader_bytes(&groups))?,
            meshlets: upload("meshlets", cast_slice(model.all_meshlets()))?,
            page_table: upload("page table", cast_slice(&vec![NONE; groups.len()]))?,
            costs: Costs::new(model),
            _pinned: pinned,
        }))
    }
}

fn cluster_records(model: &Prepared) -> Vec<ClusterRecord> {
    let never_merged = DeviationRecord { error: f32::MAX, ..DeviationRecord::default() };
    let mut records = Vec::new();
    for body in model.bodies() {
        for (number, batch) in (0..).zip(model.batches_of(body)) {
            records.extend(model.clusters_of(batch).iter().map(|cluster| ClusterRecord {
                merged: match cluster.merged {
                    Cluster::UNMERGED => never_merged,
                    group => model.groups()[group as usize].coarser.into(),
                },
                batch: if model.is_blended(batch) { NONE } else { number },
                handedness: if batch.is_mirrored { -1.0 } else { 1.0 },
            }));
        }
    }
    records
}

impl From<Deviation> for DeviationRecord {
    fn from(Deviation { center, radius, error }: Deviation) -> Self {
        Self { center, radius, error: error.min(f32::MAX) }
    }
}
