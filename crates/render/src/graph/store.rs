//! A graph's arrays and pictures on the GPU.

use std::collections::HashMap;

use cyclorama_scene::graph::{Entry, Field, Id, Node, Tree};
use glam::UVec2;
use wgpu::util::{TextureBlitter, TextureBlitterBuilder};

use super::scatter::Scatterer;
use super::text;
use super::writes::Writes;
use crate::canvas::COLOR_FORMAT;
use crate::gpu::Gpu;
use crate::resources::{
    FILTERING_SAMPLER, buffer, buffer_binding, extent, filterable_texture, group, group_layout, texture_2d,
};

/// With changes to more than one element in this many, the whole array is written. That also keeps a dispatch of the
/// largest array within every GPU's limit.
const SPARSE_ONE_IN: usize = 4;
/// An array that shrinks keeps its buffer, unless that is more than this many times as large as the array.
const MAX_BUFFER_PER_ARRAY: usize = 4;
/// A buffer of up to this size is kept however far its array shrinks.
const ALWAYS_KEPT_BYTES: usize = 64 << 10;
const TEXEL_BYTES: u32 = 4;

/// A texture with its mipmaps, and the bind group through which nodes sample it.
struct BoundTexture {
    texture: wgpu::Texture,
    binding: wgpu::BindGroup,
}

pub(super) struct Store {
    gpu: Gpu,
    pub arrays_layout: wgpu::BindGroupLayout,
    pub texture_layout: wgpu::BindGroupLayout,
    /// Each node's arrays. A billboard keeps its glyphs under [`Field::Colors`].
    buffers: HashMap<(Id, Field), wgpu::Buffer>,
    /// The bind groups of arrays, by the node that draws with them.
    bindings: HashMap<Id, wgpu::BindGroup>,
    textures: HashMap<Id, BoundTexture>,
    /// A buffer to bind where a node has no such array.
    no_buffer: wgpu::Buffer,
    no_texture: wgpu::BindGroup,
    sampler: wgpu::Sampler,
    mipmapper: TextureBlitter,
    scatterer: Scatterer,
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
        Self {
            gpu: gpu.clone(),
            buffers: HashMap::new(),
            bindings: HashMap::new(),
            textures: HashMap::new(),
            no_buffer: buffer(device, "nothing", 4, wgpu::BufferUsages::STORAGE),
            no_texture: texture_binding(device, &texture_layout, &texture(device, UVec2::ONE), &sampler),
            mipmapper: TextureBlitterBuilder::new(device, COLOR_FORMAT).sample_type(wgpu::FilterMode::Linear).build(),
            arrays_layout,
            texture_layout,
            sampler,
            scatterer: Scatterer::new(gpu),
        }
    }

    /// Uploads a node that is new or was replaced. What is new goes through the queue, whose staging memory is freed.
    /// What is replaced may well be replaced in every frame, so it keeps its place and goes through `writes`.
    pub fn load(&mut self, entry: &Entry, writes: &mut Writes) {
        let id = entry.id;
        self.bindings.remove(&id);
        match &entry.node {
            Node::Texture { width, height, pixels } => {
                self.load_texture(id, UVec2::new(*width, *height), pixels.as_bytes(), &mut writes.encoder)
            }
            Node::Billboard { text, .. } => self.write(id, Field::Colors, text::glyphs(text).as_flattened(), writes),
            _ => entry.arrays().for_each(|(field, bytes)| self.write(id, field, bytes, writes)),
        }
    }

    fn write(&mut self, id: Id, field: Field, bytes: &[u8], writes: &mut Writes) {
        let Gpu { device, queue, .. } = &self.gpu;
        let size = bytes.len().max(4);
        let Some(array) = self.buffers.get_mut(&(id, field)) else {
            let array = buffer(device, "graph", size, wgpu::BufferUsages::STORAGE);
            queue.write_buffer(&array, 0, bytes);
            self.buffers.insert((id, field), array);
            return;
        };
        let fitting_sizes = size..=ALWAYS_KEPT_BYTES.max(MAX_BUFFER_PER_ARRAY * size);
        if !fitting_sizes.contains(&(array.size() as usize)) {
            // An array whose length has changed is likely to grow further.
            *array = buffer(device, "graph", size.next_power_of_two(), wgpu::BufferUsages::STORAGE);
            // Any descendant of the node may have the old buffer bound.
            self.bindings.clear();
        }
        writes.write(array, bytes);
    }

    fn load_texture(&mut self, id: Id, size: UVec2, pixels: &[u8], encoder: &mut wgpu::CommandEncoder) {
        let Gpu { device, queue, .. } = &self.gpu;
        if let Some(old) = self.textures.get(&id).filter(|old| old.texture.size() == extent(size)) {
            overwrite(&self.gpu, encoder, &old.texture, pixels);
        } else {
            let texture = texture(device, size);
            let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(TEXEL_BYTES * size.x), ..Default::default() };
            queue.write_texture(texture.as_image_copy(), pixels, rows, texture.size());
            let binding = texture_binding(device, &self.texture_layout, &texture, &self.sampler);
            self.textures.insert(id, BoundTexture { texture, binding });
        }

        let texture = &self.textures[&id].texture;
        let level = |base_mip_level| {
            let mip_level_count = Some(1);
            texture.create_view(&wgpu::TextureViewDescriptor { base_mip_level, mip_level_count, ..Default::default() })
        };
        for smaller in 1..texture.mip_level_count() {
            self.mipmapper.copy(device, encoder, &level(smaller - 1), &level(smaller));
        }
    }

    /// Uploads the present values of these elements, so the order of changes does not matter.
    pub fn change(&mut self, entry: &Entry, field: Field, ids: &[u32], writes: &mut Writes) {
        let elements = entry.array(field);
        if ids.len() * SPARSE_ONE_IN > entry.count(field) {
            self.write(entry.id, field, elements, writes);
        } else {
            self.scatterer.add(&self.buffers[&(entry.id, field)], elements, field.stride(), ids);
        }
    }

    /// Submits all that was loaded or changed through `writes`. Without this, uploads would pile up on a GPU that is
    /// given no task.
    pub fn submit(&mut self, writes: Writes) {
        let mut encoder = writes.finish();
        self.scatterer.record(&mut encoder);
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
        [arrays.clone(), sources.texture.map_or(&self.no_texture, |id| &self.textures[&id].binding).clone()]
    }
}

/// Records the replacing of a texture's largest level by tightly packed `pixels`.
fn overwrite(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture, pixels: &[u8]) {
    let row_bytes = TEXEL_BYTES * texture.width();
    let stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let staged = if stride == row_bytes {
        gpu.stage(encoder, pixels)
    } else {
        let mut padded = Vec::with_capacity(stride as usize * texture.height() as usize);
        for row in pixels.chunks(row_bytes as usize) {
            padded.extend_from_slice(row);
            padded.resize(padded.len().next_multiple_of(stride as usize), 0);
        }
        gpu.stage(encoder, &padded)
    };
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
    let source = wgpu::TexelCopyBufferInfo { buffer: &staged, layout };
    encoder.copy_buffer_to_texture(source, texture.as_image_copy(), texture.size());
}

fn texture(device: &wgpu::Device, size: UVec2) -> wgpu::Texture {
    use wgpu::TextureUsages as Use;
    let usage = Use::TEXTURE_BINDING | Use::COPY_DST | Use::RENDER_ATTACHMENT;
    device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: size.max_element().ilog2() + 1,
        ..texture_2d("graph", size, COLOR_FORMAT, usage)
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
