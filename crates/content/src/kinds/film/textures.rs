//! A film's frame on the GPU: a texture for each plane, of which only the blocks that tasks see are filled.

use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{
    FILTERING_SAMPLER, buffer_binding, extent, filterable_texture, group, group_layout, shader_bytes, texture_2d,
    texture_at, uniform_buffer,
};
use cyclorama_gpu::{Canvas, GpuInternals};
use cyclorama_media::{FrameFormat, Loan, Plane};
use cyclorama_site::PixelRect;
use encase::ShaderType;
use glam::{Mat3, Mat4, UVec2, Vec2};
use wgpu::TextureFormat;

use crate::Error;
use crate::context::Context;
use crate::kinds::projection::Sight;

const BLOCK_PX: u32 = 128;
/// How far from a pixel's own point film.wesl may read, in texels: half of its widest footprint, and the rest for filtering.
const REACH_TEXELS: f64 = 24.0;
/// The shader has a binding for this many planes.
const MAX_PLANES: usize = 4;

/// film.wesl describes the fields.
#[derive(ShaderType)]
struct FilmUniforms {
    rgb_from_texels: Mat4,
    srgb_from_primaries: Mat3,
    size: Vec2,
    subsampling: Vec2,
    chroma_size: Vec2,
    chroma_shift: Vec2,
    alpha_scale: f32,
}

pub(super) struct Textures {
    pub format: FrameFormat,
    pub binding: wgpu::BindGroup,
    planes: Vec<(Plane, wgpu::Texture)>,
    /// The frame that the textures have parts of.
    number: u64,
    /// Whether each block has that frame, row by row.
    is_filled: Vec<bool>,
    _pinned: Pinned,
}

pub(super) fn layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let planes = [filterable_texture(wgpu::TextureViewDimension::D2); MAX_PLANES];
    let others = [buffer_binding(wgpu::BufferBindingType::Uniform), FILTERING_SAMPLER];
    group_layout(device, wgpu::ShaderStages::FRAGMENT, others.into_iter().chain(planes))
}

impl Textures {
    pub fn new(
        context: &Context,
        format: FrameFormat,
        chroma_place: Vec2,
        canvas: &mut Canvas<'_>,
    ) -> Result<Self, Error> {
        let device = &context.gpu.device;
        let max_side = device.limits().max_texture_dimension_2d;
        if format.size.max_element() > max_side {
            return Err(Error::Unsuitable(format!("this GPU can show films of up to {max_side} pixels along a side")));
        }
        if format.layout.bits > 8 && !device.features().contains(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM) {
            return Err(Error::Unsuitable("this GPU can show films of 8 bits only".into()));
        }
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let texture = |plane: Plane| {
            (plane, device.create_texture(&texture_2d("film", plane.size, texture_format(&plane), usage)))
        };
        let planes = Vec::from_iter(format.planes().into_iter().map(texture));

        let subsampling = format.layout.subsampling.as_vec2();
        let uniforms = uniform_buffer::<FilmUniforms>(device, "film");
        let values = FilmUniforms {
            rgb_from_texels: format.colors.rgb_from_texels(&format.layout),
            srgb_from_primaries: format.colors.primaries.to_srgb(),
            size: format.size.as_vec2(),
            subsampling,
            chroma_size: planes[planes.len().min(2) - 1].0.size.as_vec2(),
            chroma_shift: (0.5 - chroma_place) * (subsampling - 1.0),
            alpha_scale: format.layout.texture_scale() / format.layout.max_sample(),
        };
        canvas.write_buffer(&uniforms, 0, &shader_bytes(&values));

        // A panorama meets itself at its sides. The shader keeps any other picture from reading beyond them.
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let views = Vec::from_iter(planes.iter().map(|(_, texture)| texture.create_view(&Default::default())));
        let views = views.iter().cycle().take(MAX_PLANES).map(wgpu::BindingResource::TextureView);
        let others = [uniforms.as_entire_binding(), wgpu::BindingResource::Sampler(&sampler)];
        Ok(Self {
            binding: group(device, &layout(device), others.into_iter().chain(views)),
            format,
            planes,
            number: 0,
            is_filled: vec![false; block_counts(format.size).element_product() as usize],
            _pinned: context.budget.pin(format.bytes() as u64),
        })
    }

    /// Uploads what the shader may read of the frame with that number in these pixels, unless the GPU has it.
    pub fn upload(&mut self, number: u64, frame: &Loan, sight: &Sight, rect: PixelRect, canvas: &mut Canvas<'_>) {
        if std::mem::replace(&mut self.number, number) != number {
            self.is_filled.fill(false);
        }
        let parts = self.take_missing(sight, rect);
        for (plane, texture) in self.planes.iter().filter(|_| !parts.is_empty()) {
            copy(plane, texture, &frame.bytes()[plane.start..], &parts, canvas);
        }
    }

    /// Marks the blocks that those pixels need as filled, and returns rectangles that cover the ones which were not.
    fn take_missing(&mut self, sight: &Sight, rect: PixelRect) -> Vec<PixelRect> {
        let counts = block_counts(self.format.size);
        let corners = [rect.min().as_dvec2() - 1.0, rect.end().as_dvec2() + 1.0];
        let mut parts: Vec<PixelRect> = Vec::new();
        for (row, is_filled) in (0..).zip(self.is_filled.chunks_exact_mut(counts.x as usize)) {
            let mut runs: Vec<PixelRect> = Vec::new();
            for (column, is_filled) in (0..).zip(is_filled).filter(|(_, is_filled)| !**is_filled) {
                let min = UVec2::new(column, row) * BLOCK_PX;
                let block = PixelRect::between(min, (min + BLOCK_PX).min(self.format.size));
                *is_filled = is_seen(block, sight, corners);
                match runs.last_mut() {
                    _ if !*is_filled => {}
                    Some(run) if run.end().x == block.x => *run = run.union(block),
                    _ => runs.push(block),
                }
            }
            for run in runs {
                match parts.iter_mut().rfind(|part| (part.x, part.width, part.end().y) == (run.x, run.width, run.y)) {
                    Some(above) => *above = above.union(run),
                    None => parts.push(run),
                }
            }
        }
        parts
    }
}

/// Whether a pixel between these corners may read a block. This errs only towards yes.
fn is_seen(block: PixelRect, sight: &Sight, corners: [glam::DVec2; 2]) -> bool {
    let own = block.intersect(PixelRect::between(sight.mapping.texel_min, sight.mapping.texel_end));
    let patch = || sight.mapping.patch(own.min().as_dvec2() - REACH_TEXELS, own.end().as_dvec2() + REACH_TEXELS);
    !own.is_empty() && patch().is_some_and(|patch| sight.greatest_scale(&patch, corners).is_some())
}

/// Records the copying of a plane's texels that lie in these parts of the frame.
fn copy(plane: &Plane, texture: &wgpu::Texture, bytes: &[u8], parts: &[PixelRect], canvas: &mut Canvas<'_>) {
    let in_plane = |part: &PixelRect| {
        PixelRect::between(part.min() / plane.subsampling, (part.end() + plane.subsampling - 1) / plane.subsampling)
    };
    let parts = Vec::from_iter(parts.iter().map(in_plane));
    let pitch =
        |part: &PixelRect| (part.width * plane.texel_bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let staged_bytes = |part: &PixelRect| u64::from(pitch(part)) * u64::from(part.height);

    let staged = canvas.gpu.stage_with(&mut canvas.encoder, parts.iter().map(staged_bytes).sum(), |staged| {
        let mut offset = 0;
        for part in &parts {
            let len = (part.width * plane.texel_bytes) as usize;
            for row in part.y..part.end().y {
                let start = row as usize * plane.row_bytes() + (part.x * plane.texel_bytes) as usize;
                staged.slice(offset..offset + len).copy_from_slice(&bytes[start..start + len]);
                offset += pitch(part) as usize;
            }
        }
    });
    let mut offset = 0;
    for part in &parts {
        let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch(part)), rows_per_image: None };
        let source = wgpu::TexelCopyBufferInfo { buffer: &staged, layout };
        canvas.encoder.copy_buffer_to_texture(source, texture_at(texture, part.min()), extent(part.size()));
        offset += staged_bytes(part);
    }
}

fn block_counts(size: UVec2) -> UVec2 {
    (size + BLOCK_PX - 1) / BLOCK_PX
}

fn texture_format(plane: &Plane) -> TextureFormat {
    match (plane.components, plane.texel_bytes) {
        (1, 1) => TextureFormat::R8Unorm,
        (1, _) => TextureFormat::R16Unorm,
        (2, 2) => TextureFormat::Rg8Unorm,
        (2, _) => TextureFormat::Rg16Unorm,
        _ => TextureFormat::Rgba8Unorm,
    }
}
