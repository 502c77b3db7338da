//! The files that prepared assets lie in, which every node of a host reads.
//!
//! A file is never mapped. Another program may cut it short or rewrite it, and that must be an error, not a signal.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;

use crate::Error;
use crate::format::{self, Blob, Header, VERSION};

const DAMAGED: &str = "is damaged";
const CHANGED: &str = "is damaged: its file was cut short or changed";

/// An open file that holds one prepared asset, or several in a row.
#[derive(Debug)]
pub struct AssetFile {
    storage: Storage,
    /// What messages call the file.
    name: PathBuf,
}

#[derive(Debug)]
enum Storage {
    Local { file: File, descriptor_path: PathBuf },
    Remote(Box<dyn RemoteFile>),
}

/// A file of another machine, whose parts are fetched as they are read.
pub trait RemoteFile: Debug + Send + Sync {
    /// The length of the whole file.
    fn bytes(&self) -> u64;
    /// Fills `bytes` from that offset on.
    fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()>;
}

impl AssetFile {
    /// Opens a file of this machine. The cache does not evict a file while it is open.
    pub fn open(path: &Path) -> Result<Arc<Self>, Error> {
        let file = File::open(path).map_err(|cause| Error::Open { path: path.into(), cause })?;
        // Another process's descriptor is a link to the file's name.
        let target = path.read_link().ok().filter(|_| cyclorama_platform::is_descriptor_path(path));
        Ok(Self::new(file, target.as_deref().unwrap_or(path)))
    }

    /// A file of another machine, which messages call by that name.
    pub fn remote(file: impl RemoteFile + 'static, name: &Path) -> Arc<Self> {
        Arc::new(Self { storage: Storage::Remote(Box::new(file)), name: name.into() })
    }

    /// Makes a file without a name, which goes when the last process closes it, and has `write` fill it.
    pub fn temporary(write: impl FnOnce(&File) -> io::Result<()>) -> Result<Arc<Self>, Error> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile_in(&folder).and_then(|file| write(&file).map(|()| file));
        Ok(Self::new(file.map_err(|cause| Error::Write { folder: folder.clone(), cause })?, &folder))
    }

    pub(crate) fn new(file: File, name: &Path) -> Arc<Self> {
        // The lock only tells the cache that the file is in use; a file system without locks loses nothing else.
        let _ = file.try_lock_shared();
        let descriptor_path = cyclorama_platform::descriptor_path(&file).into();
        Arc::new(Self { storage: Storage::Local { file, descriptor_path }, name: name.into() })
    }

    /// A path by which another process of this host opens this very file for as long as this value lives, even if the
    /// cache has replaced it since.
    pub fn path(&self) -> &Path {
        match &self.storage {
            Storage::Local { descriptor_path, .. } => descriptor_path,
            Storage::Remote(_) => &self.name,
        }
    }

    /// The file's length.
    pub fn bytes(&self) -> Result<u64, Error> {
        match &self.storage {
            Storage::Local { file, .. } => Ok(file.metadata().map_err(|cause| self.unreadable(cause))?.len()),
            Storage::Remote(file) => Ok(file.bytes()),
        }
    }

    /// Fills `bytes` from that offset on.
    pub fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<(), Error> {
        let read = match &self.storage {
            Storage::Local { file, .. } => file.read_exact_at(bytes, offset),
            Storage::Remote(file) => file.read_exact_at(bytes, offset),
        };
        read.map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => self.damaged(CHANGED),
            _ => self.unreadable(cause),
        })
    }

    pub(crate) fn local(&self) -> io::Result<&File> {
        match &self.storage {
            Storage::Local { file, .. } => Ok(file),
            Storage::Remote(_) => Err(ErrorKind::Unsupported.into()),
        }
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Open { path: self.name.clone(), cause }
    }

    fn damaged(&self, cause: &'static str) -> Error {
        Error::Damaged { path: self.name.clone(), source_file: None, cause }
    }
}

/// Where one asset lies. It begins with a header, from which the offsets of its blobs count.
#[derive(Debug, Clone)]
pub struct Span {
    file: Arc<AssetFile>,
    start: u64,
    header: Header,
}

impl Span {
    /// The asset that begins at `start`.
    pub fn at(file: Arc<AssetFile>, start: u64) -> Result<Self, Error> {
        let mut header = Header::zeroed();
        file.read_at(bytemuck::bytes_of_mut(&mut header), start)?;
        if header.version != VERSION {
            return Err(file.damaged("is damaged, or from another version of Cyclorama"));
        }
        let span = Self { file, start, header };
        if span.bytes() < size_of::<Header>() as u64 || span.bytes() > span.file.bytes()? - start {
            return Err(span.file.damaged(CHANGED));
        }
        Ok(span)
    }

    /// The one asset that fills `file`.
    pub(crate) fn filling(file: Arc<AssetFile>) -> Result<Self, Error> {
        let span = Self::at(file, 0)?;
        if span.bytes() == span.file.bytes()? { Ok(span) } else { Err(span.file.damaged(DAMAGED)) }
    }

    /// The file that it lies in.
    pub fn file(&self) -> &Arc<AssetFile> {
        &self.file
    }

    /// Where it begins there.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// How much of its file it takes.
    pub fn bytes(&self) -> u64 {
        self.header.directory.padded_end()
    }

    /// A hash of all that it holds, since its directory has the checksums of the rest.
    pub fn checksum(&self) -> u64 {
        self.header.directory.checksum
    }

    /// Reads the directory of an asset of the kind that has this magic number.
    pub(crate) fn directory<T: DeserializeOwned>(&self, magic: [u8; 8]) -> Result<T, Error> {
        let encoded: Vec<u8> = self.table(self.header.directory)?;
        let mut unread = encoded.as_slice();
        let directory = ciborium::from_reader(&mut unread).ok();
        directory.filter(|_| self.header.magic == magic && unread.is_empty()).ok_or_else(|| self.damaged())
    }

    pub(crate) fn damaged(&self) -> Error {
        self.file.damaged(DAMAGED)
    }

    pub(crate) fn table<T: Pod>(&self, blob: Blob) -> Result<Vec<T>, Error> {
        let mut table = Vec::new();
        self.read(blob, &mut table)?;
        Ok(table)
    }

    /// Replaces `items` with those of a blob whose checksum is right.
    pub(crate) fn read<T: Pod>(&self, blob: Blob, items: &mut Vec<T>) -> Result<(), Error> {
        if blob.padded_end() > self.bytes() || !blob.len.is_multiple_of(size_of::<T>() as u64) {
            return Err(self.damaged());
        }
        let padded_bytes = (blob.padded_end() - blob.offset) as usize;
        let padded_count = padded_bytes.div_ceil(size_of::<T>());
        let reserved = items.try_reserve_exact(padded_count.saturating_sub(items.len()));
        reserved.map_err(|_| self.file.unreadable(ErrorKind::OutOfMemory.into()))?;
        items.resize(padded_count, T::zeroed());

        let bytes = &mut bytemuck::cast_slice_mut::<T, u8>(items)[..padded_bytes];
        self.file.read_at(bytes, self.start + blob.offset)?;
        if format::checksum(blake3::Hasher::new().update(bytes)) != blob.checksum {
            return Err(self.file.damaged(CHANGED));
        }
        items.truncate(blob.len as usize / size_of::<T>());
        Ok(())
    }

    /// Reads through a small buffer, so that checking a large image takes little memory.
    pub(crate) fn is_intact(&self, blob: Blob) -> bool {
        const BUFFER_BYTES: u64 = 1 << 18;
        let end = blob.padded_end();
        if end > self.bytes() {
            return false;
        }
        let mut buffer = vec![0; (end - blob.offset).min(BUFFER_BYTES) as usize];
        let mut hasher = blake3::Hasher::new();
        for offset in (blob.offset..end).step_by(BUFFER_BYTES as usize) {
            let chunk = &mut buffer[..(end - offset).min(BUFFER_BYTES) as usize];
            if self.file.read_at(chunk, self.start + offset).is_err() {
                return false;
            }
            hasher.update(chunk);
        }
        format::checksum(&hasher) == blob.checksum
    }

    /// Copies the asset to the end of `pack`, and returns that copy. A failure leaves the pack as it was.
    pub(crate) fn append_to(&self, pack: &Arc<AssetFile>) -> io::Result<Self> {
        let mut source = self.file.local()?;
        let mut target = pack.local()?;
        source.seek(SeekFrom::Start(self.start))?;
        let start = target.seek(SeekFrom::End(0))?;
        match io::copy(&mut source.take(self.bytes()), &mut target) {
            Ok(bytes) if bytes == self.bytes() => Ok(Self { file: pack.clone(), start, header: self.header }),
            copied => {
                target.set_len(start)?;
                let cut_short = || io::Error::other(format!("{} was cut short", self.file.name.display()));
                Err(copied.err().unwrap_or_else(cut_short))
            }
        }
    }
}
