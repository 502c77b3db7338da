//! The shapes' arrays and textures on the GPU.

use std::collections::HashMap;

use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{buffer, extent, group, texture_2d};
use cyclorama_gpu::{COLOR_FORMAT, Gpu, GpuInternals};
use cyclorama_scene::{Entry, Field, Id, Node, Tree};
use glam::UVec2;
use wgpu::util::{TextureBlitter, TextureBlitterBuilder};

use super::scatter::Scatterer;
use super::style::arrays_layout;
use super::writes::Writes;
use crate::context::{Context, PinnedBuffer};

/// With changes to more than one element in this many, the whole array is written. That also keeps a dispatch of the
/// largest array within every GPU's limit.
const SPARSE_ONE_IN: usize = 4;
const TEXEL_BYTES: u32 = 4;

/// A texture with its mipmaps.
struct PinnedTexture {
    texture: wgpu::Texture,
    _pinned: Pinned,
}

pub(super) struct Store {
    context: Context,
    layout: wgpu::BindGroupLayout,
    /// Each node's arrays.
    buffers: HashMap<(Id, Field), PinnedBuffer>,
    /// The bind groups of arrays and textures, by the node that draws with them.
    bindings: HashMap<Id, wgpu::BindGroup>,
    textures: HashMap<Id, PinnedTexture>,
    /// A buffer to bind where a node has no such array.
    no_buffer: wgpu::Buffer,
    no_texture: wgpu::Texture,
    sampler: wgpu::Sampler,
    mipmapper: TextureBlitter,
    scatterer: Scatterer,
}

impl Store {
    pub fn new(context: &Context) -> Self {
        let device = &context.gpu.device;
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        Self {
            context: context.clone(),
            layout: arrays_layout(device),
            buffers: HashMap::new(),
            bindings: HashMap::new(),
            textures: HashMap::new(),
            no_buffer: buffer(device, "nothing", 4, wgpu::BufferUsages::STORAGE),
            no_texture: texture(device, UVec2::ONE),
            mipmapper: TextureBlitterBuilder::new(device, COLOR_FORMAT).sample_type(wgpu::FilterMode::Linear).build(),
            sampler,
            scatterer: Scatterer::new(&context.gpu),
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
            _ => entry.arrays().for_each(|(field, bytes)| self.write(id, field, bytes, writes)),
        }
    }

    fn write(&mut self, id: Id, field: Field, bytes: &[u8], writes: &mut Writes) {
        let size = bytes.len().max(4);
        let Some(array) = self.buffers.get_mut(&(id, field)) else {
            let array = self.context.buffer("shape", size, wgpu::BufferUsages::STORAGE);
            self.context.gpu.queue.write_buffer(&array, 0, bytes);
            self.buffers.insert((id, field), array);
            return;
        };
        if array.fit(&self.context, size) {
            // Any descendant of the node may have the old buffer bound.
            self.bindings.clear();
        }
        writes.write(array, bytes);
    }

    fn load_texture(&mut self, id: Id, size: UVec2, pixels: &[u8], encoder: &mut wgpu::CommandEncoder) {
        let Gpu { device, queue, .. } = &self.context.gpu;
        if let Some(old) = self.textures.get(&id).filter(|old| old.texture.size() == extent(size)) {
            overwrite(&self.context.gpu, encoder, &old.texture, pixels);
        } else {
            let texture = texture(device, size);
            let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(TEXEL_BYTES * size.x), ..Default::default() };
            queue.write_texture(texture.as_image_copy(), pixels, rows, texture.size());
            let pinned = self.context.budget.pin(pixels.len() as u64 * 4 / 3);
            self.textures.insert(id, PinnedTexture { texture, _pinned: pinned });
            self.bindings.clear();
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
        self.context.gpu.queue.submit([encoder.finish()]);
    }

    /// Frees what belonged to nodes that have gone, or whose ids other kinds of node have taken.
    pub fn retain(&mut self, tree: &Tree) {
        let holds = |entry: &Entry, field| entry.count(field) > 0;
        self.buffers.retain(|&(id, field), _| tree.get(id).is_ok_and(|entry| holds(entry, field)));
        self.textures.retain(|&id, _| tree.get(id).is_ok_and(|entry| holds(entry, Field::Pixels)));
        self.bindings.clear();
    }

    /// The arrays and the texture that a node draws with.
    pub fn binding(&mut self, entry: &Entry) -> wgpu::BindGroup {
        let own = Some(entry.id);
        let sources = entry.sources;
        let binding = self.bindings.entry(entry.id).or_insert_with(|| {
            let array = |owner: Option<Id>, field| {
                let array = owner.and_then(|id| self.buffers.get(&(id, field)));
                array.map_or(&self.no_buffer, |array| array).as_entire_binding()
            };
            let indices = match entry.node {
                Node::ColoredLines { .. } => array(own, Field::Ends),
                _ => array(sources.triangles, Field::Corners),
            };
            let paint = match entry.node {
                Node::TexturedTriangles { .. } => array(own, Field::Coordinates),
                _ => array(own, Field::Colors),
            };
            let texture = sources.texture.map_or(&self.no_texture, |id| &self.textures[&id].texture);
            let view = texture.create_view(&Default::default());
            let resources = [
                array(sources.points, Field::Positions),
                indices,
                array(own, Field::Triangles),
                array(sources.normals, Field::Normals),
                paint,
                array(sources.colors, Field::Colors),
                wgpu::BindingResource::TextureView(&view),
                wgpu::BindingResource::Sampler(&self.sampler),
            ];
            group(&self.context.gpu.device, &self.layout, resources)
        });
        binding.clone()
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
        ..texture_2d("shape", size, COLOR_FORMAT, usage)
    })
}
