//! Primitives under KHR_draco_mesh_compression.

use std::collections::BTreeMap;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder};
use glam::Vec4;
use gltf::json::accessor::ComponentType;
use gltf::json::mesh::{Primitive, Semantic};
use serde::Deserialize;

use super::accessors::normalize;
use super::buffers::Buffers;
use super::document::extension;
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, collect};

/// Generous: twelve attributes of four floats.
const BYTES_PER_POINT: u64 = 192;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extension {
    buffer_view: usize,
    attributes: BTreeMap<String, u32>,
}

pub(super) struct Decoded {
    mesh: draco_core::Mesh,
    ids: BTreeMap<String, u32>,
}

impl Extension {
    fn of(primitive: &Primitive) -> Result<Option<Self>> {
        extension(primitive.extensions.as_ref().map(|all| &all.others), "KHR_draco_mesh_compression")
    }
}

/// Where a primitive's compressed data is, if it has any.
pub(super) fn buffer_view(primitive: &Primitive) -> Result<Option<usize>> {
    Ok(Extension::of(primitive)?.map(|extension| extension.buffer_view))
}

impl Decoded {
    /// `None` if the primitive is not compressed. `corners` is how many its accessors promise.
    pub fn of(buffers: &Buffers, primitive: &Primitive, corners: u64) -> Result<Option<Self>> {
        let Some(Extension { buffer_view, attributes }) = Extension::of(primitive)? else { return Ok(None) };
        // A few bytes can decode to billions of points. The accessors bound that, but loosely: encoders drop and
        // split vertices without updating them, and a strip has a triangle for each index.
        let points = corners.saturating_mul(3);
        let bytes = points.saturating_mul(BYTES_PER_POINT).min(limits::DECOMPRESSED_BYTES.most);
        let ceilings =
            DecodeLimits::default().with_max_faces(corners).with_max_points(points).with_max_decoded_bytes(bytes);
        // The decoder's corner table and its values before dequantization.
        limits::probe_memory(corners.saturating_mul(32))?;

        let mut source = DecoderBuffer::new(buffers.view(buffer_view)?).with_limits(ceilings);
        let mut mesh = draco_core::Mesh::new();
        let status = MeshDecoder::new().decode(&mut source, &mut mesh);
        status.map_err(|error| invalid!("its Draco data cannot be decoded: {error}"))?;
        if mesh.num_points() as u64 > points {
            return Err(invalid!("its Draco data has {} points for {corners} corners", mesh.num_points()));
        }
        Ok(Some(Self { mesh, ids: attributes }))
    }

    pub fn points(&self) -> usize {
        self.mesh.num_points()
    }

    pub fn triangles(&self) -> Result<Vec<[u32; 3]>> {
        collect(self.mesh.faces().iter().map(|face| face.map(|point| point.0)))
    }

    /// One vector for each point and how many components they have, if the attribute is among the compressed ones.
    pub fn attribute(&self, semantic: &Semantic, normalized: bool) -> Result<Option<(Vec<Vec4>, usize)>> {
        let name = semantic.to_string();
        let Some(&id) = self.ids.get(&name) else { return Ok(None) };
        let attribute = self.mesh.attribute_by_unique_id(id).ok_or_else(|| invalid!("its Draco data lacks {name}"))?;
        let component = match attribute.data_type() {
            DataType::Int8 if normalized => ComponentType::I8,
            DataType::Uint8 if normalized => ComponentType::U8,
            DataType::Int16 if normalized => ComponentType::I16,
            DataType::Uint16 if normalized => ComponentType::U16,
            _ => ComponentType::F32,
        };
        limits::probe_memory(32 * self.points() as u64)?;
        let values = attribute.read_f32s(self.points(), 4);
        let vectors = collect(values.as_chunks().0.iter().map(|&vector| normalize(vector.into(), component)))?;
        Ok(Some((vectors, attribute.num_components().into())))
    }
}
