//! Preparing the many assets of a show, and copying the small ones into one file. Thousands of them then cost each process
//! one descriptor, and each host one transfer.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::Cache;
use crate::{AssetFile, Error, Span};

/// An asset of this size is not worth copying, and hosts can keep it apart from the rest of a show.
const LARGE_BYTES: u64 = 4 << 20;
/// Each of these and each pack between them takes a descriptor, of which a process usually has 1,024.
const MAX_SEPARATE_ASSETS: usize = 128;
/// A file of up to this size keeps one core busy at most, so such files are prepared side by side.
const TINY_BYTES: u64 = 512 << 10;
/// Each asset of a batch takes a descriptor until the batch is packed.
pub(super) const BATCH_ASSETS: usize = 32;

/// Something that was prepared, and can be moved into a pack.
pub trait Packable: Send {
    /// Where it lies, if it lies in a file.
    fn span_mut(&mut self) -> Option<&mut Span>;
}

impl Cache {
    /// Calls `prepare` for each job, however many there are. Small assets that follow each other come to share a file.
    /// `path_of` gives the file that a job reads.
    pub fn prepare_all<J: Sync, T: Packable, E: From<Error> + Send>(
        &self,
        jobs: &[J],
        path_of: impl Fn(&J) -> Option<&Path> + Sync,
        prepare: impl Fn(&J) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        if let [job] = jobs {
            return Ok(vec![prepare(job)?]);
        }
        let is_tiny =
            |job| path_of(job).is_some_and(|path| path.metadata().is_ok_and(|found| found.len() <= TINY_BYTES));
        let mut packer = Packer { cache_folder: &self.folder, pack: None, separate_assets: 0, tiny_in_a_row: 0 };
        let mut assets = Vec::new();
        // On a thread of the pool, the parallel steps of a small asset do not each wait for another thread to wake.
        rayon::scope(|_| {
            for batch in jobs.chunks(BATCH_ASSETS) {
                // A tiny file may refer to large ones, and several of those at once could fill the memory. So the batch
                // before must have turned out tiny too.
                if packer.tiny_in_a_row >= BATCH_ASSETS && batch.iter().all(is_tiny) {
                    for asset in batch.par_iter().map(&prepare).collect::<Vec<_>>() {
                        assets.push(packer.add(asset?)?);
                    }
                } else {
                    for job in batch {
                        assets.push(packer.add(prepare(job)?)?);
                    }
                }
            }
            Ok(assets)
        })
    }
}

/// Takes a show's assets in their order. A pack holds assets that follow each other, so the files keep that order.
struct Packer<'a> {
    cache_folder: &'a Path,
    /// The pack that is being filled.
    pack: Option<Arc<AssetFile>>,
    separate_assets: usize,
    /// How many of the latest assets were tiny.
    tiny_in_a_row: usize,
}

impl Packer<'_> {
    /// Moves the asset into a pack, unless it is large.
    fn add<T: Packable>(&mut self, mut asset: T) -> Result<T, Error> {
        let Some(span) = asset.span_mut() else { return Ok(asset) };
        self.tiny_in_a_row = if span.bytes() <= TINY_BYTES { self.tiny_in_a_row + 1 } else { 0 };
        if span.bytes() >= LARGE_BYTES && self.separate_assets < MAX_SEPARATE_ASSETS {
            self.separate_assets += 1;
            self.pack = None;
        } else {
            *span = self.copy(span)?;
        }
        Ok(asset)
    }

    /// A full disk may end a pack, and the cache may be read-only.
    fn copy(&mut self, span: &Span) -> Result<Span, Error> {
        if let Some(copy) = self.pack.as_ref().and_then(|pack| span.append_to(pack).ok()) {
            return Ok(copy);
        }
        self.begin_pack(span, self.cache_folder).or_else(|_| {
            let folder = std::env::temp_dir();
            self.begin_pack(span, &folder).map_err(|cause| Error::Write { folder, cause })
        })
    }

    fn begin_pack(&mut self, first: &Span, folder: &Path) -> io::Result<Span> {
        let pack = AssetFile::new(tempfile::tempfile_in(folder)?, folder);
        first.append_to(self.pack.insert(pack))
    }
}
