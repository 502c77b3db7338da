//! The coordinator's side: the files whose chunks nodes may ask for.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use cyclorama_assets::AssetFile;
use cyclorama_cluster::Content;

use super::{Chunk, ChunkId, read_chunk};

struct Offer {
    manifest: Content,
    file: Weak<AssetFile>,
}

/// Clones share the files.
#[derive(Clone, Default)]
pub(crate) struct ChunkSource(Arc<Mutex<Vec<Offer>>>);

impl ChunkSource {
    /// Lets nodes read the file that has this manifest, for as long as it is open.
    pub fn offer(&self, manifest: Content, file: &Arc<AssetFile>) {
        let mut offers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        offers.retain(|offer| offer.file.strong_count() > 0);
        offers.push(Offer { manifest, file: Arc::downgrade(file) });
    }

    /// This reads from the disk.
    pub fn read(&self, id: ChunkId) -> Chunk {
        let offers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = offers.iter().filter(|offer| offer.manifest == id.manifest).find_map(|offer| offer.file.upgrade());
        drop(offers);
        let bytes = match file {
            Some(file) => read_chunk(&file, id.index).map(Into::into).map_err(|error| error.to_string()),
            None => Err("the show no longer has it".into()),
        };
        Chunk { id, bytes }
    }
}
