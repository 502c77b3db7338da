//! The GPU's work on pieces: copying them out of targets and into views, compressing them, and compositing them.
//!
//! Pixels that stay on a node lie in its GPU's memory. Those for the other nodes of its host lie in its ring, which
//! every GPU there imports, so that the processor never touches them. Where a driver refuses that, the processor makes
//! one copy at each end. Pixels for other hosts are compressed first.

pub(crate) mod codec;
mod compositor;
mod image;
mod import;
mod kernel;
mod ring;
mod solid_picture;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use cyclorama_pixels::RowsMut;
use cyclorama_site::PixelRect;

use self::codec::Codec;
pub use self::codec::Compressed;
use self::compositor::Compositor;
use self::image::DevicePool;
pub(crate) use self::image::Memory;
pub use self::image::{Format, Image, Layout, Plane, SharedImage};
pub use self::ring::PeerRings;
use self::ring::{Ring, Slot};
pub use self::solid_picture::SolidPicture;
use crate::acquire::{Staging, StagingPool, rows_in};
use crate::gpu::{Gpu, GpuError, GpuInternals};
use crate::painter::{Drawn, Recording};
use crate::picture::Picture;
use crate::resources::{extent, texture_at};

/// Where an image is to lie.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// In the GPU's own memory.
    Device,
    /// In this node's ring, until that frame is retired.
    Ring(u64),
}

/// The processor's copy into the ring, of what a GPU that cannot write there has left in a staging buffer.
pub(crate) struct Download {
    from: Staging,
    to: Slot,
}

impl Download {
    pub fn complete(self) -> Result<(), GpuError> {
        self.from.with_bytes(|bytes| self.to.fill(|slot| slot.copy_from_slice(bytes)))
    }
}

/// Some bytes of a buffer that the GPU can use.
struct Span {
    buffer: wgpu::Buffer,
    offset: u64,
}

/// Records the moving of a node's pixels. An image is there once the GPU has finished the recording that made it, and
/// at once for the commands that follow.
pub struct Transfers {
    gpu: Gpu,
    ring: Ring,
    device_buffers: DevicePool,
    staging: StagingPool,
    codec: OnceLock<Codec>,
    compositor: OnceLock<Compositor>,
    unpack: OnceLock<wgpu::RenderPipeline>,
}

impl Transfers {
    /// Nothing is allocated or compiled yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            ring: Ring::new(gpu),
            device_buffers: DevicePool::default(),
            staging: StagingPool::default(),
            codec: OnceLock::new(),
            compositor: OnceLock::new(),
            unpack: OnceLock::new(),
        }
    }

    /// Compiles the compositor's shaders now, so that no frame has to.
    pub fn prepare_compositor(&self) {
        self.compositor();
    }

    /// Frees what that frame and all before it have in the ring.
    pub fn retire(&mut self, frame: u64) {
        self.ring.retire(frame);
    }

    /// Copies a task's depth to the ring, if that is a plane of its own. A depth texture can only be copied whole, so
    /// this is done once for all bands.
    pub fn read_depth(
        &mut self,
        recording: &mut Recording,
        drawn: &Drawn,
        frame: u64,
    ) -> Result<Option<Plane>, GpuError> {
        let Some(depth) = drawn.depth.as_ref().filter(|_| !drawn.rect.is_empty()) else { return Ok(None) };
        let layout = Layout::whole(drawn.format, [0, 0, depth.width(), depth.height()].into());
        let (plane, to) = self.new_plane(recording, &layout, Place::Ring(frame))?;
        let destination = rows_in(&to.buffer, to.offset, plane.stride);
        recording.encoder.copy_texture_to_buffer(depth.as_image_copy(), destination, depth.size());
        publish(recording, &plane);
        Ok(Some(plane))
    }

    /// Copies what a task has drawn in `region` out of its target. `depth` is what [`Self::read_depth`] has given.
    pub fn read(
        &mut self,
        recording: &mut Recording,
        drawn: &Drawn,
        depth: Option<&Plane>,
        region: PixelRect,
        place: Place,
    ) -> Result<Image, GpuError> {
        let rect = region.intersect(drawn.rect);
        let layout = Layout { format: drawn.format, region, rect, background: drawn.background };
        if rect.is_empty() {
            return Ok(Image::empty(layout));
        }
        let (plane, to) = self.new_plane(recording, &layout, place)?;
        let source = texture_at(&drawn.pixels, drawn.origin + rect.min());
        let destination = rows_in(&to.buffer, to.offset, plane.stride);
        recording.encoder.copy_texture_to_buffer(source, destination, extent(rect.size()));
        publish(recording, &plane);
        let depth = depth.map(|depth| depth.skip(rect.y, rect.x * layout.format.pixel_bytes()));
        Ok(Image { layout, planes: [plane].into_iter().chain(depth).collect() })
    }

    /// The image in this node's ring. It is copied there if it lies in the GPU's memory.
    pub fn share(&mut self, recording: &mut Recording, image: Image, frame: u64) -> Result<Image, GpuError> {
        let [source @ Plane { memory: Memory::Device(_), .. }] = &image.planes[..] else { return Ok(image) };
        let from = self.copy_source(recording, &image.layout, source);
        let (plane, to) = self.new_plane(recording, &image.layout, Place::Ring(frame))?;
        let len = image.layout.plane_bytes();
        recording.encoder.copy_buffer_to_buffer(&from.buffer, from.offset, &to.buffer, to.offset, len);
        publish(recording, &plane);
        Ok(Image { layout: image.layout, planes: vec![plane] })
    }

    /// Has the processor make an image of one plane, in this node's ring. Also returns what `fill` does.
    pub fn write<T>(
        &mut self,
        layout: Layout,
        frame: u64,
        fill: impl FnOnce(RowsMut<'_>) -> T,
    ) -> Result<(Image, T), GpuError> {
        let slot = self.ring.allocate(frame, layout.plane_bytes())?;
        let plane = plane_in(&slot, &layout);
        let PixelRect { width, height, .. } = layout.rect;
        let outcome = slot.fill(|bytes| fill(RowsMut { bytes, stride: plane.stride as usize, width, height }));
        Ok((Image { layout, planes: vec![plane] }, outcome))
    }

    /// Copies finished pixels into their view.
    pub fn show(&self, recording: &mut Recording, image: &Image, view: &Picture) {
        let rect = image.layout.rect;
        for plane in &image.planes {
            let from = self.copy_source(recording, &image.layout, plane);
            let source = rows_in(&from.buffer, from.offset, plane.stride);
            recording.encoder.copy_buffer_to_texture(source, view.at(rect.min()), extent(rect.size()));
        }
    }

    /// Makes room for a plane, and says where the GPU is to write it.
    fn new_plane(
        &mut self,
        recording: &mut Recording,
        layout: &Layout,
        place: Place,
    ) -> Result<(Plane, Span), GpuError> {
        let Place::Ring(frame) = place else { return Ok(self.new_device_plane(recording, layout)) };
        let slot = self.ring.allocate(frame, layout.plane_bytes())?;
        let plane = plane_in(&slot, layout);
        if let Some(buffer) = slot.segment.buffer.clone() {
            return Ok((plane, Span { buffer, offset: slot.range.start }));
        }
        let staging = self.staging.take(&self.gpu, &mut recording.encoder, layout.plane_bytes());
        let span = Span { buffer: staging.buffer.clone(), offset: 0 };
        recording.pending.downloads.push(Download { from: staging, to: slot });
        Ok((plane, span))
    }

    fn new_device_plane(&self, recording: &mut Recording, layout: &Layout) -> (Plane, Span) {
        let (memory, span) = self.device_span(recording, layout.plane_bytes());
        (Plane { memory, offset: 0, stride: layout.stride() }, span)
    }

    fn device_span(&self, recording: &mut Recording, len: u64) -> (Memory, Span) {
        let pooled = self.device_buffers.take(&self.gpu, len);
        let span = Span { buffer: pooled.buffer.clone(), offset: 0 };
        let memory = Memory::Device(pooled);
        recording.pending.memory.push(memory.clone());
        (memory, span)
    }

    /// Where the GPU can copy a plane from.
    fn copy_source(&self, recording: &mut Recording, layout: &Layout, plane: &Plane) -> Span {
        recording.pending.memory.push(plane.memory.clone());
        let buffer = match &plane.memory {
            Memory::Device(pooled) => &pooled.buffer,
            Memory::Ring(segment) => match &segment.buffer {
                Some(imported) => imported,
                None => {
                    let staged = self.gpu.stage(&mut recording.encoder, segment.bytes(plane.range(layout)));
                    return Span { buffer: staged, offset: 0 };
                }
            },
        };
        Span { buffer: buffer.clone(), offset: plane.offset }
    }

    /// Where a shader can read a plane.
    fn shader_source(&self, recording: &mut Recording, layout: &Layout, plane: &Plane) -> Span {
        let source = self.copy_source(recording, layout, plane);
        if source.buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
            return source;
        }
        let range = plane.range(layout);
        let (_, copy) = self.device_span(recording, u64::from(plane.stride) * u64::from(layout.rect.height));
        recording.encoder.copy_buffer_to_buffer(
            &source.buffer,
            source.offset,
            &copy.buffer,
            0,
            range.end - range.start,
        );
        copy
    }

    fn codec(&self) -> &Codec {
        self.codec.get_or_init(|| Codec::new(&self.gpu))
    }

    fn compositor(&self) -> &Compositor {
        self.compositor.get_or_init(|| Compositor::new(&self.gpu))
    }
}

fn plane_in(slot: &Slot, layout: &Layout) -> Plane {
    Plane { memory: Memory::Ring(slot.segment.clone()), offset: slot.range.start, stride: layout.stride() }
}

/// Records the barrier after which what the GPU has written to a ring is there for other processes and GPUs.
fn publish(recording: &mut Recording, plane: &Plane) {
    if let Memory::Ring(segment) = &plane.memory {
        let to_host = |buffer| wgpu::BufferTransition { buffer, state: wgpu::BufferUses::MAP_READ };
        recording.encoder.transition_resources(segment.buffer.iter().map(to_host), std::iter::empty());
    }
}
