//! The decoded pages that rays have met lately.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, Vec3};

use crate::format::{Vertex, unpack_normal};
use crate::{Error, Group, Prepared, RigPose};

/// This holds some 500 pages, which is more than the surroundings of a walker take.
const MAX_BYTES: usize = 16 << 20;

/// Decoded pages of any models. When it is full, those that have not been used for the longest time are dropped.
#[derive(Debug)]
pub struct PageCache {
    pages: HashMap<PageKey, CachedPage>,
    /// The key of each page, by the number of its last use.
    by_last_use: BTreeMap<u64, PageKey>,
    use_count: u64,
    decoded_count: u64,
    bytes: usize,
    max_bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct PageKey {
    /// The checksum of the model.
    model: u64,
    group: u32,
}

#[derive(Debug)]
struct CachedPage {
    bytes: Vec<u8>,
    last_use: u64,
}

impl Default for PageCache {
    fn default() -> Self {
        Self::holding(MAX_BYTES)
    }
}

impl PageCache {
    pub(super) fn holding(max_bytes: usize) -> Self {
        Self {
            pages: HashMap::new(),
            by_last_use: BTreeMap::new(),
            use_count: 0,
            decoded_count: 0,
            bytes: 0,
            max_bytes,
        }
    }

    /// How many pages have been read and decoded so far.
    pub fn decoded_count(&self) -> u64 {
        self.decoded_count
    }

    /// The page of the group with that index.
    pub(super) fn get(&mut self, model: &Prepared, index: u32) -> Result<Page<'_>, Error> {
        let group = &model.groups()[index as usize];
        let key = PageKey { model: model.span().checksum(), group: index };
        let bytes = match self.remove(key) {
            Some(bytes) => bytes,
            None => self.decode(model, group)?,
        };
        while self.bytes + bytes.len() > self.max_bytes
            && let Some((_, &oldest)) = self.by_last_use.first_key_value()
        {
            self.remove(oldest);
        }
        self.use_count += 1;
        self.bytes += bytes.len();
        self.by_last_use.insert(self.use_count, key);
        let cached = self.pages.entry(key).or_insert(CachedPage { bytes, last_use: self.use_count });

        let stride = group.layout().expect("a page without a layout cannot be decoded").stride();
        let (vertices, indices) = cached.bytes.split_at(group.vertex_count as usize * stride);
        Ok(Page { vertices, indices, stride, posed: None })
    }

    fn decode(&mut self, model: &Prepared, group: &Group) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        model.read_page(group, &mut bytes)?;
        self.decoded_count += 1;
        Ok(bytes)
    }

    fn remove(&mut self, key: PageKey) -> Option<Vec<u8>> {
        let CachedPage { bytes, last_use } = self.pages.remove(&key)?;
        self.by_last_use.remove(&last_use);
        self.bytes -= bytes.len();
        Some(bytes)
    }
}

/// The vertices and the triangles of one group.
#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    vertices: &'a [u8],
    indices: &'a [u8],
    stride: usize,
    /// Its model and the pose of its body, if it deforms.
    posed: Option<(&'a Prepared, &'a RigPose)>,
}

impl<'a> Page<'a> {
    /// The same page with its vertices in that pose.
    pub fn posed(self, model: &'a Prepared, pose: Option<&'a RigPose>) -> Self {
        Self { posed: pose.map(|pose| (model, pose)), ..self }
    }

    pub fn position(&self, vertex: usize) -> DVec3 {
        let Some((model, pose)) = self.posed else {
            return self.attribute::<Vec3>(vertex, std::mem::offset_of!(Vertex, position)).as_dvec3();
        };
        model.posed_position(&self.vertices[vertex * self.stride..][..self.stride], Some(pose)).as_dvec3()
    }

    /// It is zero for a point that has none.
    pub fn normal(&self, vertex: usize) -> DVec3 {
        unpack_normal(self.attribute(vertex, std::mem::offset_of!(Vertex, normal))).as_dvec3()
    }

    /// Only a page of points has radii.
    pub fn radius(&self, vertex: usize) -> f64 {
        self.attribute::<f32>(vertex, std::mem::offset_of!(Vertex, uv)).into()
    }

    /// The vertices at a triangle's corners.
    pub fn corners(&self, triangle: usize) -> [usize; 3] {
        bytemuck::pod_read_unaligned::<[u16; 3]>(&self.indices[6 * triangle..][..6]).map(usize::from)
    }

    fn attribute<T: bytemuck::Pod>(&self, vertex: usize, offset: usize) -> T {
        bytemuck::pod_read_unaligned(&self.vertices[vertex * self.stride + offset..][..size_of::<T>()])
    }
}
