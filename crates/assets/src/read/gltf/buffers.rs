//! The bytes of a glTF file: in its binary chunk, in side files, in its text, or compressed.

use std::collections::BTreeMap;
use std::ops::Deref;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use rayon::prelude::*;

use super::allowance::Allowance;
use super::document::Document;
use super::meshopt::{self, Compressed};
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::{SideFile, SideFiles};
use crate::read::limits;

pub(super) enum Bytes<'a> {
    Borrowed(&'a [u8]),
    File(SideFile),
    Owned(Vec<u8>),
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::File(bytes) => bytes,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// What `uri` refers to, and the name that messages give it if it is not embedded.
pub(super) fn fetch(uri: &str, files: &mut SideFiles) -> (Option<String>, Result<Bytes<'static>>) {
    if let Some(data) = uri.strip_prefix("data:") {
        return (None, embedded(data).map(Bytes::Owned));
    }
    if uri.contains("://") && !uri.starts_with("file://") {
        return (Some(uri.to_owned()), Err(invalid!("nothing is fetched from a network; save it beside the model")));
    }
    let name = percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
    // Not every exporter escapes the percent sign.
    let file = files.open_or_beside(&name).or_else(|cause| files.open(uri).map_err(|_| cause));
    (Some(name.into_owned()), file.map(Bytes::File))
}

fn embedded(data: &str) -> Result<Vec<u8>> {
    let (_, encoded) = data.split_once(";base64,").ok_or_else(|| invalid!("its data is not in base64"))?;
    limits::probe_memory(encoded.len() as u64)?;
    STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).map_err(|error| invalid!("its base64 is damaged: {error}"))
}

pub(super) struct Buffers<'a> {
    pub document: &'a Document,
    pub allowance: Allowance,
    buffers: Vec<Bytes<'a>>,
    /// One for each buffer view. In words, because the decoder needs that alignment.
    decompressed: Vec<Option<Vec<u32>>>,
}

impl<'a> Buffers<'a> {
    pub fn open(
        document: &'a Document,
        file_bytes: usize,
        binary_chunk: Option<&'a [u8]>,
        files: &mut SideFiles,
    ) -> Result<Self> {
        let open = |(index, buffer): (usize, &gltf::json::Buffer)| match &buffer.uri {
            _ if meshopt::is_fallback(buffer) => Ok(Bytes::Borrowed(&[])),
            None => Ok(Bytes::Borrowed(binary_chunk.filter(|_| index == 0).unwrap_or_default())),
            Some(uri) => {
                let (name, bytes) = fetch(uri, files);
                let promised = buffer.byte_length.0;
                let whole = bytes.and_then(|bytes| match bytes.len() as u64 {
                    found if found < promised => Err(Cause::Truncated(format!("it has {found} of {promised} bytes"))),
                    _ => Ok(bytes),
                });
                whole.map_err(|cause| cause.at(format_args!("buffer {}", name.unwrap_or(index.to_string()))))
            }
        };
        let buffers = document.buffers.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
        // Buffers that name the same file share its bytes.
        let side_files = buffers.iter().filter(|bytes| matches!(bytes, Bytes::File(_)));
        let lengths: BTreeMap<_, _> = side_files.map(|bytes| (bytes.as_ptr(), bytes.len())).collect();
        let allowance = Allowance((file_bytes + lengths.values().sum::<usize>()) as u64);
        let plain = Self { document, allowance, buffers, decompressed: Vec::new() };
        Ok(Self { decompressed: plain.decompress()?, ..plain })
    }

    fn decompress(&self) -> Result<Vec<Option<Vec<u32>>>> {
        let views = self.document.buffer_views.iter().map(Compressed::of).collect::<Result<Vec<_>>>()?;
        let total = views.iter().flatten().map(Compressed::decompressed_bytes).fold(0, u64::saturating_add);
        limits::DECOMPRESSED_BYTES.check(total)?;
        self.allowance.check_decompressed_bytes(total)?;
        let decompress = |(index, view): (usize, &Option<Compressed>)| {
            let words =
                view.as_ref().map(|view| view.decode(self.range(view.buffer, view.byte_offset, view.byte_length)?));
            words.transpose().map_err(|cause| cause.at(format_args!("buffer view {index}")))
        };
        views.par_iter().enumerate().map(decompress).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = self.document.buffer_views.item("buffer view", index)?;
        if let Some(words) = &self.decompressed[index] {
            return Ok(bytemuck::cast_slice(words));
        }
        let range = self.range(view.buffer.value(), view.byte_offset.unwrap_or_default().0, view.byte_length.0);
        range.map_err(|cause| cause.at(format_args!("buffer view {index}")))
    }

    fn range(&self, buffer: usize, offset: u64, length: u64) -> Result<&[u8]> {
        self.document.buffers.item("buffer", buffer)?;
        slice(&self.buffers[buffer], offset, length)
    }
}

pub(super) fn slice(bytes: &[u8], offset: u64, length: u64) -> Result<&[u8]> {
    if offset.saturating_add(length) > bytes.len() as u64 {
        return Err(invalid!("it needs {length} bytes from byte {offset} on, and the data ends at {}", bytes.len()));
    }
    Ok(&bytes[offset as usize..][..length as usize])
}
