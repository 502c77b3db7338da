//! Copying the small models of a show into one file. Thousands of them then cost each process one descriptor, and each
//! host one transfer.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::prepared::PreparedFile;
use crate::{Error, Prepared};

/// A model of this size is not worth copying, and hosts can keep it apart from the rest of a show.
const LARGE_BYTES: u64 = 4 << 20;
/// Each of these and each pack between them takes a descriptor, of which a process usually has 1,024.
const MAX_SEPARATE_MODELS: usize = 128;

/// Takes a show's models in their order. A pack holds models that follow each other, so the files keep that order.
pub(super) struct Packer<'a> {
    cache_folder: &'a Path,
    /// The pack that is being filled.
    pack: Option<Arc<PreparedFile>>,
    separate_models: usize,
}

impl<'a> Packer<'a> {
    pub fn new(cache_folder: &'a Path) -> Self {
        Self { cache_folder, pack: None, separate_models: 0 }
    }

    /// Returns the model's copy in a pack, or the model itself if it is large.
    pub fn add(&mut self, model: Prepared) -> Result<Prepared, Error> {
        if model.file_bytes() >= LARGE_BYTES && self.separate_models < MAX_SEPARATE_MODELS {
            self.separate_models += 1;
            self.pack = None;
            return Ok(model);
        }
        // A full disk may end a pack, and the cache may be read-only.
        if let Some(copy) = self.pack.as_ref().and_then(|pack| model.append_to(pack).ok()) {
            return Ok(copy);
        }
        self.begin_pack(&model, self.cache_folder).or_else(|_| {
            let folder = std::env::temp_dir();
            self.begin_pack(&model, &folder).map_err(|cause| Error::Write { folder, cause })
        })
    }

    fn begin_pack(&mut self, first: &Prepared, folder: &Path) -> io::Result<Prepared> {
        let pack = PreparedFile::new(tempfile::tempfile_in(folder)?, folder);
        first.append_to(self.pack.insert(pack))
    }
}
