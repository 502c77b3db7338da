//! An image's mipmaps on the GPU, from some level down.

use cyclorama_assets::{Encoding, Image, Prepared};
use cyclorama_gpu::resources::{extent, texture_2d};
use cyclorama_gpu::{Gpu, MAX_STAGED_BYTES, Uploader};
use glam::UVec2;

use crate::Error;
use crate::readers::read_each;

/// Some levels of an image, read and decoded.
pub(super) struct Texels {
    pub first_level: u32,
    levels: Vec<Vec<u8>>,
}

/// The texture that those are written to, a band of rows at a time.
pub(super) struct Upload {
    pub texture: wgpu::Texture,
    texels: Texels,
    /// The level that is being written, counted from the first, and its next byte.
    level: usize,
    offset: usize,
}

/// The software driver samples blocks very slowly, so it is given the texels that they stand for.
pub(super) fn encoding_on(gpu: &Gpu, image: &Image) -> Encoding {
    let has_blocks = gpu.device.features().contains(wgpu::Features::TEXTURE_COMPRESSION_BC) && !gpu.is_software();
    if has_blocks && largest_level(gpu, image) == 0 { image.encoding } else { Encoding::Rgba8 }
}

/// The first level that the GPU allows.
pub(super) fn largest_level(gpu: &Gpu, image: &Image) -> u32 {
    let max_side = gpu.device.limits().max_texture_dimension_2d;
    (0..image.level_count()).take_while(|&level| image.level_size(level).max_element() > max_side).count() as u32
}

/// The bytes that an image takes on the GPU from that level down.
pub(super) fn image_bytes(gpu: &Gpu, image: &Image, first_level: u32) -> u64 {
    let encoding = encoding_on(gpu, image);
    (first_level..image.level_count()).map(|level| encoding.bytes(image.level_size(level)) as u64).sum()
}

impl Texels {
    /// Reads on the calling thread.
    pub fn read(model: &Prepared, image: &Image, first_level: u32, encoding: Encoding) -> Result<Self, Error> {
        let levels = (first_level..image.level_count()).map(|level| model.read_texels(image, level, encoding));
        Ok(Self { first_level, levels: levels.collect::<Result<_, _>>()? })
    }
}

/// Has other threads read an image from that level down, and uploads it.
pub(super) fn load(
    model: &Prepared,
    image: &Image,
    first_level: u32,
    uploader: &mut Uploader,
) -> Result<wgpu::Texture, Error> {
    let encoding = encoding_on(&uploader.gpu, image);
    let numbers = Vec::from_iter(first_level..image.level_count());
    let levels = read_each(&numbers, |&level| model.read_texels(image, level, encoding))?;
    let mut upload = Upload::new(&uploader.gpu, image, Texels { first_level, levels });
    while !upload.is_done() {
        upload.advance(image, MAX_STAGED_BYTES, uploader)?;
    }
    Ok(upload.texture)
}

impl Upload {
    pub fn new(gpu: &Gpu, image: &Image, texels: Texels) -> Self {
        use wgpu::TextureFormat as Format;
        let format = match encoding_on(gpu, image) {
            Encoding::Rgba8 => Format::Rgba8Unorm,
            Encoding::Bc7 => Format::Bc7RgbaUnorm,
        };
        let format = if image.srgb { format.add_srgb_suffix() } else { format };
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            mip_level_count: texels.levels.len() as u32,
            ..texture_2d("image", image.level_size(texels.first_level), format, usage)
        });
        Self { texture, texels, level: 0, offset: 0 }
    }

    pub fn first_level(&self) -> u32 {
        self.texels.first_level
    }

    pub fn is_done(&self) -> bool {
        self.level == self.texels.levels.len()
    }

    /// Writes about that many bytes more.
    pub fn advance(&mut self, image: &Image, mut bytes: usize, uploader: &mut Uploader) -> Result<(), Error> {
        // A row is one of blocks, which in RGBA8 are single texels.
        let (block_side, _) = self.texture.format().block_dimensions();
        while bytes > 0 && !self.is_done() {
            let level = &self.texels.levels[self.level];
            let size =
                image.level_size(self.first_level() + self.level as u32).map(|side| side.next_multiple_of(block_side));
            let row_bytes = level.len() / (size.y / block_side) as usize;
            let band = &level[self.offset..level.len().min(self.offset + bytes.next_multiple_of(row_bytes))];
            let origin = wgpu::Origin3d { x: 0, y: (self.offset / row_bytes) as u32 * block_side, z: 0 };
            uploader.gpu.queue.write_texture(
                wgpu::TexelCopyTextureInfo { mip_level: self.level as u32, origin, ..self.texture.as_image_copy() },
                band,
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes as u32), ..Default::default() },
                extent(UVec2::new(size.x, (band.len() / row_bytes) as u32 * block_side)),
            );
            uploader.count_upload(band.len())?;
            bytes = bytes.saturating_sub(band.len());
            self.offset += band.len();
            if self.offset == level.len() {
                self.level += 1;
                self.offset = 0;
            }
        }
        Ok(())
    }
}
