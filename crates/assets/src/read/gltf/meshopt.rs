//! Buffer views under EXT_meshopt_compression, and under KHR_meshopt_compression, which extends it.

use gltf::json;
use meshopt::ffi;
use serde::Deserialize;

use super::document::extension;
use crate::read::error::{Cause, Result, invalid};

const NAMES: [&str; 2] = ["KHR_meshopt_compression", "EXT_meshopt_compression"];

/// Whether a buffer is only there for readers that cannot decompress. It need not exist.
pub(super) fn is_fallback(buffer: &json::Buffer) -> bool {
    let mut extensions = buffer.extensions.iter().flat_map(|all| NAMES.iter().filter_map(|name| all.others.get(*name)));
    extensions.any(|extension| extension["fallback"] == true)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compressed {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: u64,
    pub byte_length: u64,
    byte_stride: usize,
    count: usize,
    mode: Mode,
    #[serde(default)]
    filter: Filter,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Filter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

impl Compressed {
    pub fn of(view: &json::buffer::View) -> Result<Option<Self>> {
        let extensions = view.extensions.as_ref().map(|all| &all.others);
        NAMES.iter().find_map(|name| extension(extensions, name).transpose()).transpose()
    }

    pub fn decompressed_bytes(&self) -> u64 {
        (self.count as u64).saturating_mul(self.byte_stride as u64)
    }

    /// The decompressed bytes, padded to whole words.
    pub fn decode(&self, source: &[u8]) -> Result<Vec<u32>> {
        let Self { count, byte_stride: stride, mode, filter, .. } = *self;
        let is_allowed = match (mode, filter) {
            (Mode::Attributes, Filter::None | Filter::Exponential) => stride % 4 == 0 && (4..=256).contains(&stride),
            (Mode::Attributes, Filter::Octahedral | Filter::Color) => stride == 4 || stride == 8,
            (Mode::Attributes, Filter::Quaternion) => stride == 8,
            (Mode::Triangles, Filter::None) => (stride == 2 || stride == 4) && count % 3 == 0,
            (Mode::Indices, Filter::None) => stride == 2 || stride == 4,
            (Mode::Triangles | Mode::Indices, _) => false,
        };
        if !is_allowed {
            return Err(invalid!("meshopt cannot hold {count} items of {stride} bytes as {mode:?}, filter {filter:?}"));
        }
        let bytes = self.decompressed_bytes();
        let length = usize::try_from(bytes.div_ceil(4)).unwrap_or(usize::MAX);
        let mut words: Vec<u32> = bytemuck::try_zeroed_vec(length).map_err(|()| Cause::Memory(bytes))?;

        // The crate's safe decoder needs the stride at compile time.
        let decode = match mode {
            Mode::Attributes => ffi::meshopt_decodeVertexBuffer,
            Mode::Triangles => ffi::meshopt_decodeIndexBuffer,
            Mode::Indices => ffi::meshopt_decodeIndexSequence,
        };
        // SAFETY: `words` holds `count * stride` aligned bytes, the count and stride meet what the decoder asserts,
        // and meshoptimizer.h declares the decoders safe on untrusted input.
        if unsafe { decode(words.as_mut_ptr().cast(), count, stride, source.as_ptr(), source.len()) } != 0 {
            return Err(invalid!("its meshopt data is damaged"));
        }
        let unfilter = match filter {
            Filter::None => return Ok(words),
            Filter::Octahedral => ffi::meshopt_decodeFilterOct,
            Filter::Quaternion => ffi::meshopt_decodeFilterQuat,
            Filter::Exponential => ffi::meshopt_decodeFilterExp,
            Filter::Color => ffi::meshopt_decodeFilterColor,
        };
        // SAFETY: a filter rewrites those same bytes in place, and the stride meets what it asserts.
        unsafe { unfilter(words.as_mut_ptr().cast(), count, stride) };
        Ok(words)
    }
}
