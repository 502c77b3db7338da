//! Files of which a host is sent only the chunks that its nodes read, for a split by data.
//!
//! Hosts are sent a file's *manifest*: its length, and the hash of each chunk. A node asks the coordinator for a chunk when
//! it first reads it, and keeps it among its host's files under that hash, where later shows find it too.

mod fetch;
mod source;

use std::io::Write;
use std::sync::Arc;

use cyclorama_assets::{AssetFile, Error};
use cyclorama_cluster::Content;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) use self::fetch::{Fetcher, open};
pub(crate) use self::source::ChunkSource;

/// About what the bricks of a small box of a volume take, or two pages of a model.
const CHUNK_BYTES: u64 = 256 << 10;

/// One chunk of the file that has this manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ChunkId {
    manifest: Content,
    index: u64,
}

/// The coordinator's answer: a chunk's bytes, or why it cannot read them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Chunk {
    id: ChunkId,
    bytes: Result<ByteBuf, String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    file_bytes: u64,
    chunks: Vec<Content>,
}

fn read_chunk(file: &AssetFile, index: u64) -> Result<Vec<u8>, Error> {
    let start = index.saturating_mul(CHUNK_BYTES);
    let mut bytes = vec![0; file.bytes()?.saturating_sub(start).min(CHUNK_BYTES) as usize];
    file.read_at(&mut bytes, start)?;
    Ok(bytes)
}

/// Reads the whole file.
pub(super) fn write_manifest(file: &AssetFile) -> Result<Arc<AssetFile>, Error> {
    let file_bytes = file.bytes()?;
    let chunks = (0..file_bytes.div_ceil(CHUNK_BYTES)).map(|index| Ok(Content::of_bytes(&read_chunk(file, index)?)));
    let manifest = Manifest { file_bytes, chunks: chunks.collect::<Result<_, Error>>()? };
    AssetFile::temporary(|mut out| out.write_all(&crate::cbor::encode(&manifest).map_err(std::io::Error::other)?))
}
