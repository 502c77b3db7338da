//! The layout of a prepared model. A prepared volume has the same header, blobs and stamps.
//!
//! ```text
//! header | pages and mipmaps ... | nodes | groups | meshlets | clusters | instances | deformation table | directory
//! ```
//!
//! Everything after the header is a [`Blob`] with a checksum of its own, and there are no gaps. Numbers are in the
//! byte order of the machine; the version reads as another number on a machine of the other order.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::animation::rig::Rigs;
use crate::bounds::{Bounds, Deviation, Extent};
use crate::instances::{Batch, Body};
use crate::model::{Animation, Joint, Light, MAX_UV_SETS, Material, Track};
use crate::texels::Image;
use crate::{Camera, Field, FieldRanges, Metadata, NamedPart, Solid};

pub(crate) const MAGIC: [u8; 8] = *b"CYCLOMDL";
/// Raise this whenever preparing gives other bytes for the same file.
pub(crate) const VERSION: u64 = 10;
/// A set of a group's meshlets fits a `u64`.
pub(crate) const MAX_GROUP_MESHLETS: usize = 64;
const BLOB_ALIGNMENT: usize = 8;

#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(crate) struct Header {
    pub magic: [u8; 8],
    pub version: u64,
    pub directory: Blob,
}

/// A run of bytes in the file.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub offset: u64,
    /// Without the padding that follows.
    pub len: u64,
    /// With the padding.
    pub checksum: u64,
}

impl Blob {
    #[cfg(test)]
    pub fn range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.len) as usize
    }

    /// Saturates, so that a damaged length lands outside the file.
    pub fn padded_end(&self) -> u64 {
        self.offset.saturating_add(self.len).checked_next_multiple_of(BLOB_ALIGNMENT as u64).unwrap_or(u64::MAX)
    }
}

pub(crate) fn checksum(hasher: &blake3::Hasher) -> u64 {
    bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..8])
}

/// Writes blobs one after another.
pub(crate) struct BlobWriter<W> {
    pub out: W,
    pub offset: u64,
}

impl<W: Write> BlobWriter<W> {
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<Blob> {
        let padding = &[0; BLOB_ALIGNMENT][..bytes.len().next_multiple_of(BLOB_ALIGNMENT) - bytes.len()];
        let checksum = checksum(blake3::Hasher::new().update(bytes).update(padding));
        let blob = Blob { offset: self.offset, len: bytes.len() as u64, checksum };
        self.out.write_all(bytes)?;
        self.out.write_all(padding)?;
        self.offset = blob.padded_end();
        Ok(blob)
    }

    /// Writes blobs that were made in memory, and returns what must be added to their offsets.
    pub fn append(&mut self, blobs: &BlobWriter<Vec<u8>>) -> io::Result<u64> {
        let start = self.offset;
        self.out.write_all(&blobs.out)?;
        self.offset += blobs.offset;
        Ok(start)
    }
}

impl BlobWriter<Vec<u8>> {
    pub fn in_memory() -> Self {
        Self { out: Vec::new(), offset: 0 }
    }
}

impl<'a> BlobWriter<BufWriter<&'a File>> {
    /// Begins an asset in an empty file, with room for its header.
    pub fn begin(file: &'a File) -> io::Result<Self> {
        let mut writer = Self { out: BufWriter::with_capacity(1 << 20, file), offset: 0 };
        writer.push(bytemuck::bytes_of(&Header::zeroed()))?;
        Ok(writer)
    }

    /// Ends the asset with its directory, and fills in its header.
    pub fn finish(mut self, magic: [u8; 8], directory: &impl Serialize) -> io::Result<()> {
        let mut encoded = Vec::new();
        ciborium::into_writer(directory, &mut encoded).map_err(io::Error::other)?;
        let header = Header { magic, version: VERSION, directory: self.push(&encoded)? };
        self.out.flush()?;
        self.out.get_ref().write_all_at(bytemuck::bytes_of(&header), 0)
    }
}

/// Everything small, as CBOR.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Directory {
    pub parts: Vec<Part>,
    pub part_tree: Vec<NamedPart>,
    pub bodies: Vec<Body>,
    pub batches: Vec<Batch>,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    /// Only those that an animation moves or that a rig needs, and those above them.
    pub joints: Vec<Joint>,
    pub hidden_joints: Vec<u32>,
    pub animations: Vec<Animation>,
    pub tracks: Vec<Track>,
    pub rigs: Rigs,
    pub cameras: Vec<Camera>,
    pub lights: Vec<Light>,
    pub fields: Vec<Field>,
    pub field_ranges: FieldRanges,
    pub default_field: Option<usize>,
    pub metadata: Metadata,
    pub nodes: Blob,
    pub groups: Blob,
    pub meshlets: Blob,
    pub clusters: Blob,
    pub instances: Blob,
    pub deformation_table: Blob,
    pub triangles: u64,
    pub points: u64,
    pub bounds: Option<Bounds>,
    /// What a start view should frame, if that is less than `bounds`.
    pub bulk: Option<Bounds>,
    pub warnings: Vec<String>,
    pub sources: Vec<Stamp>,
}

/// The state of a file that an asset was read from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// Not a `PathBuf`, which serde refuses unless it is UTF-8.
    path: std::ffi::OsString,
    /// `None` for a file that is missing.
    size_and_time: Option<(u64, std::time::Duration)>,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let size_and_time = path.metadata().ok().map(|metadata| {
            let time = metadata.modified().unwrap_or(std::time::UNIX_EPOCH);
            (metadata.len(), time.duration_since(std::time::UNIX_EPOCH).unwrap_or_else(|early| early.duration()))
        });
        Self { path: path.into(), size_and_time }
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    pub fn is_current(&self) -> bool {
        *self == Self::of(self.path())
    }
}

/// A mesh after preparing, or its closed or its open shells, with all its levels of detail.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    /// Index into [`Prepared::materials`](crate::Prepared::materials).
    pub material: u32,
    /// What its vertices hold.
    pub layout: Layout,
    /// Whether its triangles are so small that lighting their corners is enough.
    pub dense: bool,
    /// Whether its vertices have colours of their own.
    pub colored: bool,
    /// Whether all its shells are closed and wound outwards.
    pub closed: bool,
    /// The solid that it bounds, if any.
    pub solid: Option<Solid>,
    /// Whether it has so many instances that drawing whole groups beats culling their meshlets one by one.
    pub is_crowd: bool,
    /// Whether its pages are loaded by what is in sight. Those of small parts and of crowds are loaded all together.
    pub is_large: bool,
    /// The triangles, points or ends of lines of its finest level.
    pub elements: u32,
    /// The least change of its texture coordinates along one unit of its surface.
    pub(crate) uv_density: f32,
    /// Its groups in the model's table.
    pub groups: Range<u32>,
    /// The box around all its levels.
    pub extent: Extent,
    /// The root of each level of detail, finest first.
    pub(crate) roots: Range<u32>,
}

impl Part {
    /// How many levels of detail it has.
    pub fn level_count(&self) -> usize {
        self.roots.len()
    }
}

/// What a page stores of each vertex. Each layout starts with the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Layout {
    /// Position and normal.
    Plain,
    /// Colour too.
    Colored,
    /// The same, for the two ends of one segment after another. There are no triangles.
    Lines,
    /// Colour and a radius. There are no triangles.
    Points,
    /// Colour and texture coordinates.
    Textured,
    /// Spheroids that stand for far instances: the axis as the normal, colour, and the radii across and along the axis.
    Impostors,
    /// Colour, texture coordinates, and where its record begins in the deformation table.
    Deformed,
    /// A second set of texture coordinates too. The record may be the one that deforms nothing.
    TwoUvSets,
    /// A third and a fourth set too.
    FourUvSets,
}

impl Layout {
    /// In the order of their numbers.
    const ALL: [Self; 9] = [
        Self::Plain,
        Self::Colored,
        Self::Lines,
        Self::Points,
        Self::Textured,
        Self::Impostors,
        Self::Deformed,
        Self::TwoUvSets,
        Self::FourUvSets,
    ];

    /// Whether its vertices are the corners of triangles, and not points or the ends of lines.
    pub const fn has_faces(self) -> bool {
        !matches!(self, Self::Lines | Self::Points | Self::Impostors)
    }

    /// How many sets of texture coordinates its vertices have.
    pub const fn uv_set_count(self) -> usize {
        match self {
            Self::Textured | Self::Deformed => 1,
            Self::TwoUvSets => 2,
            Self::FourUvSets => 4,
            _ => 0,
        }
    }

    /// Whether its vertices have texture coordinates.
    pub const fn has_uvs(self) -> bool {
        self.uv_set_count() > 0
    }

    /// Whether its vertices have a record in the deformation table.
    pub const fn has_extras(self) -> bool {
        matches!(self, Self::Deformed | Self::TwoUvSets | Self::FourUvSets)
    }

    /// Bytes per vertex.
    pub const fn stride(self) -> usize {
        match self {
            Self::Plain => 16,
            Self::Colored | Self::Lines => 20,
            Self::Points => 24,
            Self::Textured | Self::Impostors => 28,
            Self::Deformed => 32,
            Self::TwoUvSets => 40,
            Self::FourUvSets => 56,
        }
    }
}

/// A vertex with every attribute. A page holds a prefix of each, then three `u16` per triangle.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct Vertex {
    /// Relative to the part's origin.
    pub position: Vec3,
    /// Three signed 10-bit numbers, X lowest. Zero for a point that has none, and on faces that deform and are shaded flat.
    pub normal: u32,
    /// sRGB colour and linear alpha. On the GPU, a field's value may take its place.
    pub color: [u8; 4],
    /// Texture coordinates, a point's radius in X, or an impostor's two radii.
    pub uv: Vec2,
    /// Where its mesh has its values of the fields or its [`Extra`], while it is being prepared.
    pub row: u32,
}

/// What follows a vertex's texture coordinates in the layouts that [have extras](Layout::has_extras).
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
pub(crate) struct Extra {
    /// The first word of its record in the deformation table.
    pub record: u32,
    pub uvs: [Vec2; MAX_UV_SETS - 1],
}

#[inline]
pub(crate) fn pack_normal(normal: Vec3) -> u32 {
    // Dividing by the largest component first keeps the length of a tiny or huge vector representable.
    let unit = (normal / normal.abs().max_element()).normalize_or_zero();
    // Rounded by way of a positive number, which needs no call to the mathematics library.
    let rounded = (unit * 511.0 + 1024.5).as_uvec3() & 0x3ff;
    rounded.x | rounded.y << 10 | rounded.z << 20
}

#[inline]
pub(crate) fn unpack_normal(packed: u32) -> Vec3 {
    let component = |shift: u32| ((packed << shift) as i32 >> 22) as f32;
    Vec3::new(component(22), component(12), component(2)) / 511.0
}

/// A patch of triangles, of points, or of the ends of lines.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Meshlet {
    /// The box around it.
    pub extent: Extent,
    pub(crate) cone_axis: Vec3,
    /// The sine of the widest angle between the axis and a triangle's normal; 1 if the cone is useless.
    pub(crate) cone_cutoff: f32,
    /// The group that it was simplified from, or [`Meshlet::ORIGINAL`].
    pub(crate) finer: u32,
    /// The first of them in the page.
    pub first: u16,
    /// How many it has.
    pub count: u16,
}

impl Meshlet {
    pub(crate) const ORIGINAL: u32 = u32::MAX;
}

/// Neighbouring meshlets that are simplified together, and that share one page.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Group {
    pub(crate) page: Blob,
    /// What drawing its simplified form instead would cost. Infinite where there is none.
    pub coarser: Deviation,
    /// Its first meshlet in the model's table.
    pub first_meshlet: u32,
    /// How many meshlets it has. One that has none only says when some instances give way to their impostors.
    pub meshlet_count: u32,
    /// How many vertices its page starts with.
    pub vertex_count: u32,
    /// Its triangles, its points, or the ends of its lines.
    pub element_count: u32,
    /// The number of its [`Layout`].
    pub(crate) layout: u32,
}

impl Group {
    /// The size of its page on the GPU. That is a multiple of four bytes, as copies must be.
    pub fn page_bytes(&self) -> u64 {
        let Some(layout) = self.layout() else { return 0 };
        let index_bytes = if layout.has_faces() { 6 * u64::from(self.element_count) } else { 0 };
        (u64::from(self.vertex_count) * layout.stride() as u64 + index_bytes).next_multiple_of(4)
    }

    /// What its vertices hold.
    pub fn layout(&self) -> Option<Layout> {
        Layout::ALL.get(self.layout as usize).copied()
    }
}

/// A box in the hierarchy over the groups of one level.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub(crate) struct Node {
    pub extent: Extent,
    /// Encloses [`Group::coarser`] of every group below.
    pub coarser: Deviation,
    /// The first child, or the group of a leaf.
    pub first: u32,
    /// Zero for a leaf.
    pub children: u32,
    /// Triangles or points below.
    pub elements: u32,
}
