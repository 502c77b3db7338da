//! Typed arrays in buffer views: strided, quantized or sparse.

use std::borrow::Cow;

use glam::{DAffine3, Mat4, Vec4};
use gltf::json::accessor::{ComponentType, sparse::Sparse};
use gltf::json::{self, Index};

use super::buffers::{Buffers, slice};
use super::document::{Document, valid};
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::{self, collect};

/// An array whose every element lies within its bytes.
pub(super) struct Accessor<'a> {
    pub count: usize,
    pub components: usize,
    component: ComponentType,
    normalized: bool,
    stride: usize,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Accessor<'a> {
    /// Opens an accessor whose elements have one of these numbers of components: at most four, or sixteen.
    pub fn open(buffers: &'a Buffers, index: Index<json::Accessor>, components: &[usize]) -> Result<Self> {
        let accessor = buffers.document.accessors.item("accessor", index.value())?;
        Self::checked(buffers, accessor, components).map_err(|cause| cause.at(format_args!("accessor {index}")))
    }

    fn checked(buffers: &'a Buffers, accessor: &json::Accessor, allowed: &[usize]) -> Result<Self> {
        let component = valid(&accessor.component_type, "componentType")?.0;
        let components = valid(&accessor.type_, "type")?.multiplicity();
        if !allowed.contains(&components) {
            return Err(invalid!("its elements have {components} components in place of {}", allowed[0]));
        }
        let (count, size) = (accessor.count.0, components * component.size());
        let (stride, bytes) = match accessor.buffer_view {
            Some(view) => {
                let bytes = buffers.view(view.value())?;
                let stride = buffers.document.buffer_views[view.value()].byte_stride.map(|stride| stride.0);
                let stride = stride.filter(|&stride| stride > 0).unwrap_or(size);
                if stride < size {
                    return Err(invalid!("its elements of {size} bytes lie only {stride} bytes apart"));
                }
                let end_of = |element: u64| element.saturating_mul(stride as u64).saturating_add(size as u64);
                let length = count.checked_sub(1).map_or(0, end_of);
                (stride, slice(bytes, accessor.byte_offset.unwrap_or_default().0, length)?)
            }
            // Without a view every element is zero, so they can all be the same one.
            None => limits::IMPLIED_ELEMENTS.check(count).map(|()| (0, &[0; 64][..]))?,
        };
        let normalized = accessor.normalized;
        let dense = Self { count: count as usize, components, component, normalized, stride, bytes: bytes.into() };
        match &accessor.sparse {
            Some(sparse) => dense.patched(buffers, sparse).map_err(|cause| cause.at("its sparse part")),
            None => Ok(dense),
        }
    }

    fn patched(self, buffers: &Buffers, Sparse { count, indices, values, .. }: &Sparse) -> Result<Self> {
        let size = self.components * self.component.size();
        let part = |view: Index<_>, offset, size: usize| {
            slice(buffers.view(view.value())?, offset, count.0.saturating_mul(size as u64))
        };
        let index_type = valid(&indices.component_type, "componentType")?.0;
        let places = part(indices.buffer_view, indices.byte_offset.0, index_type.size())?;
        let values = part(values.buffer_view, values.byte_offset.0, size)?;

        let length = self.count * size;
        let mut bytes: Vec<u8> = bytemuck::try_zeroed_vec(length).map_err(|()| Cause::Memory(length as u64))?;
        if self.stride > 0 {
            let elements = bytes.chunks_exact_mut(size).zip(self.bytes.chunks(self.stride));
            elements.for_each(|(copy, element)| copy.copy_from_slice(&element[..size]));
        }
        for (place, value) in places.chunks_exact(index_type.size()).zip(values.chunks_exact(size)) {
            let place = unsigned(index_type, place) as usize;
            if place >= self.count {
                return Err(invalid!("index {place} is out of range: there are {} elements", self.count));
            }
            bytes[place * size..][..size].copy_from_slice(value);
        }
        Ok(Self { stride: size, bytes: bytes.into(), ..self })
    }

    /// Components that the element lacks are zero. glTF 2.0, section 3.11, gives the scaling of integers.
    #[inline]
    pub fn vector(&self, element: usize) -> Vec4 {
        let bytes = &self.bytes[element * self.stride..];
        let mut vector = Vec4::ZERO;
        for axis in 0..self.components {
            vector[axis] = match self.component {
                ComponentType::F32 => f32::from_le_bytes(bytes.as_chunks().0[axis]),
                ComponentType::I8 => f32::from(bytes[axis] as i8),
                ComponentType::U8 => f32::from(bytes[axis]),
                ComponentType::I16 => f32::from(i16::from_le_bytes(bytes.as_chunks().0[axis])),
                ComponentType::U16 => f32::from(u16::from_le_bytes(bytes.as_chunks().0[axis])),
                ComponentType::U32 => u32::from_le_bytes(bytes.as_chunks().0[axis]) as f32,
            };
        }
        if self.normalized { normalize(vector, self.component) } else { vector }
    }

    /// For elements of sixteen components.
    pub fn matrix(&self, element: usize) -> Result<DAffine3> {
        if self.component != ComponentType::F32 {
            return Err(invalid!("its matrices are not made of floats"));
        }
        let floats = self.bytes[element * self.stride..].as_chunks().0;
        let matrix = Mat4::from_cols_array(&std::array::from_fn(|entry| f32::from_le_bytes(floats[entry])));
        Ok(DAffine3::from_mat4(matrix.as_dmat4()))
    }

    /// For colours and weights, whose integers are fractions even where an exporter forgot to say so.
    pub fn fractions(self) -> Self {
        Self { normalized: true, ..self }
    }

    pub fn indices(&self) -> Result<Vec<u32>> {
        if self.component == ComponentType::F32 {
            return Err(invalid!("its indices are not integers"));
        }
        collect((0..self.count).map(|element| unsigned(self.component, &self.bytes[element * self.stride..])))
    }
}

#[inline]
pub(super) fn normalize(vector: Vec4, component: ComponentType) -> Vec4 {
    let one = match component {
        ComponentType::I8 => 127.0,
        ComponentType::U8 => 255.0,
        ComponentType::I16 => 32_767.0,
        ComponentType::U16 => 65_535.0,
        ComponentType::U32 | ComponentType::F32 => return vector,
    };
    (vector / one).max(Vec4::NEG_ONE)
}

#[inline]
fn unsigned(component: ComponentType, bytes: &[u8]) -> u32 {
    match component {
        ComponentType::I8 | ComponentType::U8 => bytes[0].into(),
        ComponentType::I16 | ComponentType::U16 => u16::from_le_bytes(bytes.as_chunks().0[0]).into(),
        ComponentType::U32 | ComponentType::F32 => u32::from_le_bytes(bytes.as_chunks().0[0]),
    }
}

/// How many elements an accessor claims, before anything is read.
pub(super) fn declared_count(document: &Document, index: Index<json::Accessor>) -> Result<u64> {
    Ok(document.accessors.item("accessor", index.value())?.count.0)
}
