//! Cropping and compressing images on the GPU, without loss.
//!
//! An image is cut into tiles of 64 by 64 pixels, and those into blocks of 8 by 8. Each 32-bit word of a pixel is coded
//! by itself, as four bytes. A block has the least value of each byte, and for each pixel only as many bits as the
//! byte's range in that block needs. So a pixel can be decoded without any other. The stream is made of words:
//!
//! | Words | Hold |
//! |---|---|
//! | 1 | How many words follow the table |
//! | 2 for each tile | Where its record begins, or zero if all of its pixels are alike; and its first pixel |
//! | A record: 2 for each block | The least values; and four widths of 4 bits, with where the block's bits begin |
//! | The rest of a record | The bits of its blocks |
//!
//! A tile of the background takes eight bytes, which is how an image is cropped. Records lie in any order.

use cyclorama_pixels::DamagedPiece;
use cyclorama_site::PixelRect;
use encase::ShaderType;
use glam::{UVec2, UVec3};

use super::kernel::{Binding, Kernel};
use super::{Format, Image, Layout, Transfers};
use crate::acquire::Staging;
use crate::gpu::{Gpu, GpuError};
use crate::painter::Recording;
use crate::resources::shader_bytes;

const ENCODER: &str = crate::linked_shader!("transfer/encode");
const DECODER: &str = crate::linked_shader!("transfer/decode");

const TILE_SIDE: u32 = 64;
/// A record's headers, and every bit of its pixels.
const MAX_RECORD_WORDS: u64 = 2 * 64 + 64 * 64;
/// The side of the decoder's workgroups.
const WORKGROUP_SIDE: u32 = 8;

pub(super) struct Codec {
    encoder: Kernel,
    decoder: Kernel,
}

impl Codec {
    pub fn new(gpu: &Gpu) -> Self {
        let kernel = |source: &'static str, entry_point| {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            let module = gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("codec"), source });
            Kernel::new(gpu, &module, entry_point)
        };
        Self { encoder: kernel(ENCODER, "encode"), decoder: kernel(DECODER, "decode") }
    }
}

/// The `Parameters` of codec.wesl.
#[derive(Clone, Copy, ShaderType)]
struct Parameters {
    size: UVec2,
    stride: u32,
    words: u32,
    has_color: u32,
    table_words: u32,
}

impl Parameters {
    fn new(layout: &Layout, stride: u32) -> Self {
        Self {
            size: layout.rect.size(),
            stride: stride / 4,
            words: layout.format.pixel_bytes() / 4,
            has_color: (layout.format != Format::Translucent).into(),
            table_words: table_words(layout),
        }
    }
}

/// How many squares of that side cover an image, for each word of its pixels.
fn grid(layout: &Layout, side: u32) -> UVec3 {
    layout.rect.size().map(|length| length.div_ceil(side)).extend(layout.format.pixel_bytes() / 4)
}

fn table_words(layout: &Layout) -> u32 {
    2 * grid(layout, TILE_SIDE).element_product()
}

fn max_stream_len(layout: &Layout) -> u64 {
    4 * (1 + u64::from(grid(layout, TILE_SIDE).element_product()) * (2 + MAX_RECORD_WORDS))
}

/// The length of the stream that begins with these bytes.
fn stream_len(layout: &Layout, stream: &[u8]) -> Option<u64> {
    let used = u32::from_le_bytes(*stream.first_chunk()?);
    Some(4 * (1 + u64::from(table_words(layout)) + u64::from(used)))
}

/// An image that is on its way from the GPU as a stream.
pub struct Compressed {
    /// What the image shows.
    pub layout: Layout,
    /// An image without pixels has no stream.
    stream: Option<Staging>,
}

impl Compressed {
    /// Copies the stream out, once the GPU has finished its recording. There is room for `spare` bytes more.
    pub fn to_bytes(&self, spare: usize) -> Result<Vec<u8>, GpuError> {
        let Some(staging) = &self.stream else { return Ok(Vec::new()) };
        staging.with_bytes(|stream| {
            let len = stream_len(&self.layout, stream).map_or(0, |len| stream.len().min(len as usize));
            let mut bytes = Vec::with_capacity(len + spare);
            bytes.extend_from_slice(&stream[..len]);
            bytes
        })
    }
}

impl Transfers {
    /// Whether a shader can be given the stream of that many finished pixels. Some drivers stop short of 8K.
    pub fn can_compress(&self, rect: PixelRect) -> bool {
        max_stream_len(&Layout::whole(Format::Color, rect)) <= self.gpu.device.limits().max_storage_buffer_binding_size
    }

    /// Records the compression of an image of one plane.
    pub fn compress(&self, recording: &mut Recording, image: &Image) -> Compressed {
        let layout = image.layout;
        let [plane] = &image.planes[..] else { return Compressed { layout, stream: None } };
        let tiles = grid(&layout, TILE_SIDE);
        let max_len = max_stream_len(&layout);
        let pixels = self.shader_source(recording, &layout, plane);
        let (_, stream) = self.device_span(recording, max_len);

        let encoder = &mut recording.encoder;
        encoder.clear_buffer(&stream.buffer, 0, Some(4));
        let parameters = shader_bytes(&Parameters::new(&layout, plane.stride));
        let source = Binding(&pixels, layout.plane_bytes());
        self.codec().encoder.dispatch(encoder, source, Binding(&stream, max_len), &parameters, tiles);
        // Only the GPU knows the stream's length yet, so all of its room is read back.
        let staging = self.staging.take(&self.gpu, encoder, max_len);
        encoder.copy_buffer_to_buffer(&stream.buffer, 0, &staging.buffer, 0, max_len);
        Compressed { layout, stream: Some(staging) }
    }

    /// Records the decompression of a peer's stream into the GPU's memory.
    pub fn decompress(&self, recording: &mut Recording, layout: Layout, bytes: &[u8]) -> Result<Image, DamagedPiece> {
        if !layout.is_sound() || layout.format == Format::SolidPlanes {
            return Err(DamagedPiece);
        }
        if layout.rect.is_empty() {
            return Ok(Image::empty(layout));
        }
        let len = stream_len(&layout, bytes).filter(|&len| len == bytes.len() as u64).ok_or(DamagedPiece)?;
        let (_, stream) = self.device_span(recording, len);
        self.gpu.write_buffer(&mut recording.encoder, &stream.buffer, 0, bytes);

        let (plane, pixels) = self.new_device_plane(recording, &layout);
        self.codec().decoder.dispatch(
            &mut recording.encoder,
            Binding(&stream, len),
            Binding(&pixels, layout.plane_bytes()),
            &shader_bytes(&Parameters::new(&layout, plane.stride)),
            grid(&layout, WORKGROUP_SIDE),
        );
        Ok(Image { layout, planes: vec![plane] })
    }
}
