//! Pixels in rows of a buffer, as they lie between a task's target and a view.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use cyclorama_pixels::{Layer, Planes, Rows};
use cyclorama_platform::SharedMemoryName;
use cyclorama_site::PixelRect;
use serde::{Deserialize, Serialize};

use super::ring::{PeerRings, Segment};
use crate::acquire::{stride, take_least_fitting};
use crate::gpu::Gpu;

/// What a pixel holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// A finished pixel: four bytes of sRGB and alpha.
    Color,
    /// Colour and depth, in eight bytes. All are zero where the pixel is empty.
    Solid,
    /// Colour in one plane, and depth in another. The pixel is empty where its depth is zero.
    SolidPlanes,
    /// Premultiplied linear light and alpha, as four 16-bit floats.
    Translucent,
}

impl Format {
    /// The size of a pixel in each of its planes.
    pub(super) fn pixel_bytes(self) -> u32 {
        match self {
            Self::Color | Self::SolidPlanes => 4,
            Self::Solid | Self::Translucent => 8,
        }
    }
}

/// What an image shows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// What its pixels hold.
    pub format: Format,
    /// The pixels of the view that it stands for.
    pub region: PixelRect,
    /// The part of the region for which it has pixels. The rest is empty.
    pub rect: PixelRect,
    /// What goes behind all ranges, in linear light.
    pub background: [f32; 3],
}

impl Layout {
    /// An image that has every pixel of `region`.
    pub fn whole(format: Format, region: PixelRect) -> Self {
        Self { format, region, rect: region, background: [0.0; 3] }
    }

    /// The least distance between rows that a GPU can copy.
    pub(super) fn stride(&self) -> u32 {
        stride(self.rect.width, self.format.pixel_bytes())
    }

    /// The size of a plane with that stride.
    pub(super) fn plane_bytes(&self) -> u64 {
        u64::from(self.stride()) * u64::from(self.rect.height)
    }

    fn plane_count(&self) -> usize {
        match self.format {
            _ if self.rect.is_empty() => 0,
            Format::SolidPlanes => 2,
            _ => 1,
        }
    }

    /// Whether a peer can rightly have sent this. No GPU draws a view with a longer side.
    pub(super) fn is_sound(&self) -> bool {
        let has_pixels = !self.rect.is_empty();
        PixelRect::from([0, 0, 1 << 16, 1 << 16]).contains(self.region)
            && (!has_pixels || self.region.contains(self.rect))
    }
}

/// Where a plane lies.
#[derive(Clone)]
pub(crate) enum Memory {
    Device(Arc<DeviceBuffer>),
    Ring(Arc<Segment>),
}

/// Buffers in the GPU's own memory that are free for the next image.
#[derive(Default, Clone)]
pub(super) struct DevicePool(Arc<Mutex<Vec<wgpu::Buffer>>>);

/// A buffer in the GPU's own memory, which goes back to its pool when this is dropped.
pub(crate) struct DeviceBuffer {
    pub buffer: wgpu::Buffer,
    pool: DevicePool,
}

impl DevicePool {
    pub fn take(&self, gpu: &Gpu, len: u64) -> Arc<DeviceBuffer> {
        let mut free = self.0.lock().expect("no holder of the pool panics");
        let buffer = take_least_fitting(&mut free, len).unwrap_or_else(|| {
            // The new buffer replaces one that is too small, and a power of two fits again when the cuts move.
            free.pop();
            let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::STORAGE;
            crate::resources::buffer(&gpu.device, "piece", len.next_power_of_two() as usize, usage)
        });
        Arc::new(DeviceBuffer { buffer, pool: self.clone() })
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        if let Ok(mut free) = self.pool.0.lock() {
            free.push(self.buffer.clone());
        }
    }
}

/// Rows of pixels, from the first pixel of an image's rectangle on.
#[derive(Clone)]
pub struct Plane {
    pub(super) memory: Memory,
    pub(super) offset: u64,
    pub(super) stride: u32,
}

impl Plane {
    /// The same rows from `bytes` into the row that is `rows` further down.
    pub(super) fn skip(&self, rows: u32, bytes: u32) -> Self {
        Self { offset: self.offset + u64::from(rows) * u64::from(self.stride) + u64::from(bytes), ..self.clone() }
    }

    /// Where an image's pixels lie in the memory, from the first to the last.
    pub(super) fn range(&self, layout: &Layout) -> Range<u64> {
        let last_row = u64::from(layout.rect.height - 1) * u64::from(self.stride);
        let len = last_row + u64::from(layout.rect.width * layout.format.pixel_bytes());
        self.offset..self.offset.saturating_add(len)
    }
}

/// The pixels of a band or a strip, in the GPU's memory or in a ring. Clones share them.
#[derive(Clone)]
pub struct Image {
    /// What it shows.
    pub layout: Layout,
    /// An image without pixels has none.
    pub(super) planes: Vec<Plane>,
}

/// What a peer needs to find an image in a ring.
#[derive(Debug, Serialize, Deserialize)]
pub struct SharedImage {
    layout: Layout,
    planes: Vec<SharedPlane>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SharedPlane {
    pid: u32,
    descriptor: i32,
    inode: u64,
    offset: u64,
    stride: u32,
}

impl Image {
    pub(super) fn empty(layout: Layout) -> Self {
        Self { layout: Layout { rect: PixelRect::default(), ..layout }, planes: Vec::new() }
    }

    /// Its part in some whole rows of its region. Nothing is copied.
    pub fn crop(&self, region: PixelRect) -> Self {
        let layout = Layout {
            region: self.layout.region.intersect(region),
            rect: self.layout.rect.intersect(region),
            ..self.layout
        };
        if layout.rect.is_empty() {
            return Self::empty(layout);
        }
        let rows_above = layout.rect.y - self.layout.rect.y;
        Self { layout, planes: self.planes.iter().map(|plane| plane.skip(rows_above, 0)).collect() }
    }

    /// The size of its pixels.
    pub fn pixel_bytes(&self) -> u64 {
        self.layout.rect.area() * u64::from(self.layout.format.pixel_bytes()) * self.planes.len() as u64
    }

    /// What to tell a peer of an image that lies in a ring.
    pub fn to_shared(&self) -> SharedImage {
        let plane = |plane: &Plane| {
            let SharedMemoryName { pid, descriptor, inode } = segment_of(plane).name();
            SharedPlane { pid, descriptor, inode, offset: plane.offset, stride: plane.stride }
        };
        SharedImage { layout: self.layout, planes: self.planes.iter().map(plane).collect() }
    }

    /// Finds a peer's image. The error is [`io::ErrorKind::InvalidData`] if no peer can rightly have sent this.
    pub fn from_shared(shared: &SharedImage, rings: &mut PeerRings) -> io::Result<Self> {
        let layout = shared.layout;
        if !layout.is_sound() || shared.planes.len() != layout.plane_count() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let find = |&SharedPlane { pid, descriptor, inode, offset, stride }: &SharedPlane| {
            let segment = rings.segment(SharedMemoryName { pid, descriptor, inode })?;
            let segment_len = segment.len();
            let plane = Plane { memory: Memory::Ring(segment), offset, stride };
            let fits = stride >= layout.stride() && plane.range(&layout).end <= segment_len;
            if fits { Ok(plane) } else { Err(io::ErrorKind::InvalidData.into()) }
        };
        Ok(Self { layout, planes: shared.planes.iter().map(find).collect::<io::Result<_>>()? })
    }

    /// The two planes of a finished image in a ring, if it has two, with their corner counted from that of `outer`.
    pub fn to_planes(&self, outer: PixelRect) -> Option<Planes<'_>> {
        let [color, depth] = &self.planes[..] else { return None };
        Some(Planes { color: self.rows(color), depth: self.rows(depth), corner: self.corner_in(outer) })
    }

    /// A range's finished image in a ring, without its empty pixels. They are numbered within `tile`.
    pub fn to_layer(&self, tile: PixelRect) -> Layer {
        let layer = match (self.to_planes(tile), self.planes.first()) {
            (Some(planes), _) => Layer::of_planes(planes, tile.width),
            (None, Some(plane)) => Layer::of_rows(self.rows(plane), self.corner_in(tile), tile.width),
            (None, None) => Layer::default(),
        };
        layer.with_background(self.layout.background)
    }

    fn corner_in(&self, outer: PixelRect) -> [u32; 2] {
        (self.layout.rect.min() - outer.min()).to_array()
    }

    pub(super) fn rows<'a>(&self, plane: &'a Plane) -> Rows<'a> {
        let PixelRect { width, height, .. } = self.layout.rect;
        Rows { bytes: segment_of(plane).bytes(plane.range(&self.layout)), stride: plane.stride as usize, width, height }
    }
}

fn segment_of(plane: &Plane) -> &Segment {
    match &plane.memory {
        Memory::Ring(segment) => segment,
        Memory::Device(_) => unreachable!("an image is put in the ring before the processor or a peer needs it"),
    }
}
