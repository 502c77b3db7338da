//! A graph's arrays and pictures on the GPU.

use std::collections::HashMap;

use cyclorama_scene::graph::{Entry, Field, Id, Node, Tree};
use glam::UVec2;
use wgpu::util::{DeviceExt, TextureBlitter, TextureBlitterBuilder};

use super::text;
use crate::canvas::COLOR_FORMAT;
use crate::gpu::Gpu;
use crate::resources::{
    FILTERING_SAMPLER, buffer, buffer_binding, filterable_texture, group, group_layout, texture_2d,
};

const WORKGROUP_SIZE: usize = 256;
/// With changes to more than one element in this many, the whole array is written. That also keeps a dispatch of the
/// largest array within every GPU's limit.
const SPARSE_ONE_IN: usize = 4;

pub(super) struct Store {
    gpu: Gpu,
    pub arrays_layout: wgpu::BindGroupLayout,
    pub texture_layout: wgpu::BindGroupLayout,
    /// Each node's arrays. A billboard keeps its glyphs under [`Field::Colors`].
    buffers: HashMap<(Id, Field), wgpu::Buffer>,
    /// The bind groups of arrays, by the node that draws with them.
    bindings: HashMap<Id, wgpu::BindGroup>,
    textures: HashMap<Id, wgpu::BindGroup>,
    /// A buffer to bind where a node has no such array.
    no_buffer: wgpu::Buffer,
    no_texture: wgpu::BindGroup,
    sampler: wgpu::Sampler,
    mipmapper: TextureBlitter,
    scatter: wgpu::ComputePipeline,
}

impl Store {
    pub fn new(gpu: &Gpu) -> Self {
        let device = &gpu.device;
        let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
        let arrays_layout = group_layout(device, wgpu::ShaderStages::VERTEX, [storage; 5]);
        let texture_types = [filterable_texture(wgpu::TextureViewDimension::D2), FILTERING_SAMPLER];
        let texture_layout = group_layout(device, wgpu::ShaderStages::FRAGMENT, texture_types);
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let scatter = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("scatter"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("scatter.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            gpu: gpu.clone(),
            buffers: HashMap::new(),
            bindings: HashMap::new(),
            textures: HashMap::new(),
            no_buffer: buffer(device, "nothing", 4, wgpu::BufferUsages::STORAGE),
            no_texture: texture_binding(device, &texture_layout, &texture(device, 1, 1), &sampler),
            mipmapper: TextureBlitterBuilder::new(device, COLOR_FORMAT).sample_type(wgpu::FilterMode::Linear).build(),
            arrays_layout,
            texture_layout,
            sampler,
            scatter,
        }
    }

    /// Uploads a node that is new or was replaced.
    pub fn load(&mut self, entry: &Entry) {
        self.bindings.remove(&entry.id);
        match &entry.node {
            Node::Texture { width, height, pixels } => self.load_texture(entry.id, *width, *height, pixels.as_bytes()),
            Node::Billboard { text, .. } => self.write(entry.id, Field::Colors, text::glyphs(text).as_flattened()),
            _ => entry.arrays().for_each(|(field, bytes)| self.write(entry.id, field, bytes)),
        }
    }

    fn write(&mut self, id: Id, field: Field, bytes: &[u8]) {
        let size = bytes.len().max(4);
        if self.buffers.get(&(id, field)).is_none_or(|old| old.size() != size as u64) {
            let new = buffer(&self.gpu.device, "graph", size, wgpu::BufferUsages::STORAGE);
            if self.buffers.insert((id, field), new).is_some() {
                // Any descendant of the node may have the old buffer bound.
                self.bindings.clear();
            }
        }
        self.gpu.queue.write_buffer(&self.buffers[&(id, field)], 0, bytes);
    }

    fn load_texture(&mut self, id: Id, width: u32, height: u32, pixels: &[u8]) {
        let Gpu { device, queue, .. } = &self.gpu;
        let texture = texture(device, width, height);
        let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * width), ..Default::default() };
        queue.write_texture(texture.as_image_copy(), pixels, rows, texture.size());
        let level = |base_mip_level| {
            let mip_level_count = Some(1);
            texture.create_view(&wgpu::TextureViewDescriptor { base_mip_level, mip_level_count, ..Default::default() })
        };
        let mut encoder = self.gpu.encoder();
        for smaller in 1..texture.mip_level_count() {
            self.mipmapper.copy(device, &mut encoder, &level(smaller - 1), &level(smaller));
        }
        queue.submit([encoder.finish()]);
        self.textures.insert(id, texture_binding(device, &self.texture_layout, &texture, &self.sampler));
    }

    /// Uploads the present values of these elements, so the order of changes does not matter.
    pub fn change(&mut self, entry: &Entry, field: Field, ids: &[u32]) {
        let array = entry.array(field);
        let stride = field.stride();
        if ids.len() * SPARSE_ONE_IN > entry.count(field) {
            return self.write(entry.id, field, array);
        }

        // Pack the changes as scatter.wgsl reads them.
        let mut changes = Vec::with_capacity(4 + ids.len() * (4 + stride));
        changes.extend_from_slice(&(stride as u32 / 4).to_ne_bytes());
        for &id in ids {
            changes.extend_from_slice(&id.to_ne_bytes());
            changes.extend_from_slice(&array[id as usize * stride..][..stride]);
        }

        // Scatter them into the array on the GPU.
        let device = &self.gpu.device;
        let usage = wgpu::BufferUsages::STORAGE;
        let mut encoder = self.gpu.encoder();
        let changes =
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents: &changes, usage });
        let buffers = [&changes, &self.buffers[&(entry.id, field)]].map(wgpu::Buffer::as_entire_binding);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.scatter);
        pass.set_bind_group(0, &group(device, &self.scatter.get_bind_group_layout(0), buffers), &[]);
        pass.dispatch_workgroups(ids.len().div_ceil(WORKGROUP_SIZE) as u32, 1, 1);
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }

    /// Frees what belonged to nodes that have gone, or whose ids other kinds of node have taken.
    pub fn retain(&mut self, tree: &Tree) {
        let holds = |entry: &Entry, field| entry.count(field) > 0 || matches!(entry.node, Node::Billboard { .. });
        self.buffers.retain(|&(id, field), _| tree.get(id).is_ok_and(|entry| holds(entry, field)));
        self.textures.retain(|&id, _| tree.get(id).is_ok_and(|entry| holds(entry, Field::Pixels)));
        self.bindings.clear();
    }

    /// The arrays and the texture that a node draws with.
    pub fn bindings(&mut self, entry: &Entry) -> [wgpu::BindGroup; 2] {
        let own = Some(entry.id);
        let sources = entry.sources;
        let arrays = self.bindings.entry(entry.id).or_insert_with(|| {
            let array = |owner: Option<Id>, field| {
                owner.and_then(|id| self.buffers.get(&(id, field))).unwrap_or(&self.no_buffer).as_entire_binding()
            };
            let indices = match entry.node {
                Node::ColoredLines { .. } => array(own, Field::Ends),
                _ => array(sources.triangles, Field::Corners),
            };
            let paint = match entry.node {
                Node::TexturedTriangles { .. } => array(own, Field::Coordinates),
                _ => array(own, Field::Colors),
            };
            let buffers = [
                array(sources.points, Field::Positions),
                indices,
                array(own, Field::Triangles),
                array(sources.normals, Field::Normals),
                paint,
            ];
            group(&self.gpu.device, &self.arrays_layout, buffers)
        });
        [arrays.clone(), sources.texture.map_or(&self.no_texture, |id| &self.textures[&id]).clone()]
    }
}

fn texture(device: &wgpu::Device, width: u32, height: u32) -> wgpu::Texture {
    use wgpu::TextureUsages as Use;
    let usage = Use::TEXTURE_BINDING | Use::COPY_DST | Use::RENDER_ATTACHMENT;
    device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: width.max(height).ilog2() + 1,
        ..texture_2d("graph", UVec2::new(width, height), COLOR_FORMAT, usage)
    })
}

fn texture_binding(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    texture: &wgpu::Texture,
    sampler: &wgpu::Sampler,
) -> wgpu::BindGroup {
    let view = texture.create_view(&Default::default());
    group(device, layout, [wgpu::BindingResource::TextureView(&view), wgpu::BindingResource::Sampler(sampler)])
}
