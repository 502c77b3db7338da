//! Skies from files. The kind only holds them: the scene's [lighting](crate::lighting) shows the last, and lights by it.

use std::ops::Range;

use cyclorama_assets::{Bounds, Load, Sky, SkyImage, SkyLight, read};
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{extent, texture_2d};
use cyclorama_gpu::{Canvas, GpuInternals};
use cyclorama_scene::{Anchor, Item};
use glam::DVec3;

use crate::asset::Opened;
use crate::content::{Content, Kind, Opening, Preparing, Reader, Takes};
use crate::context::Context;
use crate::draws::DrawList;
use crate::pipelines::lock;
use crate::target::PhaseTarget;
use crate::task::{Shown, Task};
use crate::{Error, PreparedAsset};

pub(super) const KIND: Kind = Kind {
    name: "sky",
    takes: Takes::Items(Reader { reads, prepare, open, max_items: usize::MAX }),
    new: |_, _| Box::new(Skies),
};

const TEXEL_BYTES: u32 = 4;

/// A sky on the GPU.
pub(crate) struct OpenSky {
    pub light: SkyLight,
    pub panorama: wgpu::TextureView,
    pub reflections: wgpu::TextureView,
    _pinned: Pinned,
}

fn reads(item: &Item) -> bool {
    item.path().is_some_and(read::is_sky)
}

fn prepare(item: &Item, preparing: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let sky = preparing.cache.prepare_sky(item.path().expect("the kind reads only files"), preparing.progress)?;
    let bounds = Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE };
    let mut asset = PreparedAsset::new(KIND.name, bounds, Some(sky.span().clone()), &());
    asset.description.anchor = Some(Anchor::Sky);
    asset.warnings = sky.warnings().to_vec();
    Ok(asset)
}

fn open(context: &Context, opening: Opening) -> Result<Box<Opened>, Error> {
    if !context.options.effects.lighting {
        return Ok(Box::new(()));
    }
    let sky = Sky::load(opening.span.expect("a sky has a file"))?;
    if opening.is_ahead {
        let mut variant = *lock(&context.compiler.expected);
        variant.lights.has_sky_map = true;
        context.compiler.compile_expected(variant);
    }
    Ok(Box::new(OpenSky {
        light: sky.light(),
        panorama: upload(context, &sky, sky.panorama())?,
        reflections: upload(context, &sky, sky.reflections())?,
        _pinned: context.budget.pin(sky.span().bytes()),
    }))
}

fn upload(context: &Context, sky: &Sky, image: &SkyImage) -> Result<wgpu::TextureView, Error> {
    let gpu = &context.gpu;
    let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: image.level_count(),
        ..texture_2d("sky", image.size, wgpu::TextureFormat::Rgb9e5Ufloat, usage)
    });
    for mip_level in 0..image.level_count() {
        let size = image.size >> mip_level;
        let level = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(size.x * TEXEL_BYTES), ..Default::default() };
        gpu.queue.write_texture(level, bytemuck::cast_slice(&sky.read_level(image, mip_level)?), layout, extent(size));
    }
    gpu.wait(gpu.queue.submit([]))?;
    Ok(texture.create_view(&Default::default()))
}

struct Skies;

impl Content for Skies {
    fn prepare_task(
        &mut self,
        _: &Task<'_>,
        _: &[Shown<'_>],
        _: &mut Canvas<'_>,
        _: &mut DrawList,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn draw(&mut self, _: Range<usize>, _: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        Ok(())
    }

    fn estimate(&self, _: &Task<'_>, _: &[Shown<'_>], _: &mut dyn FnMut(Load)) {}
}
