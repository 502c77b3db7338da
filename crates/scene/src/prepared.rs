//! A prepared model: its tables in memory, and its pages in a file that every node of a host reads.
//!
//! The file is never mapped. Another program may cut it short or rewrite it, and that must be an error, not a signal.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::format::{self, Blob, Directory, Group, Header, Image, MAGIC, Meshlet, Node, Part, StoredInstance, VERSION};
use crate::model::{Alpha, Material, Model};
use crate::{Bounds, Error, Progress, prepare};

const DAMAGED: &str = "is damaged";
const CHANGED: &str = "is damaged: its file was cut short or changed";

/// One model, ready to draw. Clones share the tables and the file.
///
/// Opening reads and checks the tables; each page is checked when it is asked for, so a node reads only what it draws.
#[derive(Debug, Clone)]
pub struct Prepared {
    span: Span,
    tables: Arc<Tables>,
    warnings: Vec<String>,
}

/// An open file that holds one prepared model, or several in a row.
#[derive(Debug)]
pub(crate) struct PreparedFile {
    file: File,
    /// What messages call the file.
    name: PathBuf,
    descriptor_path: PathBuf,
}

/// Where one model lies. The offsets of its blobs count from `start`.
#[derive(Debug, Clone)]
struct Span {
    file: Arc<PreparedFile>,
    start: u64,
    len: u64,
}

#[derive(Debug)]
struct Tables {
    directory: Directory,
    nodes: Vec<Node>,
    groups: Vec<Group>,
    meshlets: Vec<Meshlet>,
    instances: Vec<StoredInstance>,
}

impl Prepared {
    /// Opens a file of one prepared model. The cache does not evict a file while it is open.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_only(PreparedFile::open(path.as_ref())?)
    }

    /// Opens a file of one prepared model or more, as [`Cache::prepare_all`](crate::Cache::prepare_all) makes them.
    pub fn open_all(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let file = PreparedFile::open(path.as_ref())?;
        let file_bytes = file.len()?;
        let mut models = Vec::new();
        let mut start = 0;
        while start < file_bytes || models.is_empty() {
            let model = Self::load(&file, start, file_bytes)?;
            start += model.span.len;
            models.push(model);
        }
        Ok(models)
    }

    /// Prepares a model into a temporary file without a name, which goes when the last process closes it.
    pub fn from_model(model: Model, progress: &(dyn Fn(Progress) + Sync)) -> Result<Self, Error> {
        let folder = std::env::temp_dir();
        let unwritten = |cause| Error::Write { folder: folder.clone(), cause };
        let file = tempfile::tempfile_in(&folder).map_err(unwritten)?;
        prepare::write(model, Vec::new(), &file, progress).map_err(unwritten)?;
        Self::load_only(PreparedFile::new(file, &folder))
    }

    /// Reads the tables of the one model that fills `file`.
    pub(crate) fn load_only(file: Arc<PreparedFile>) -> Result<Self, Error> {
        let file_bytes = file.len()?;
        let model = Self::load(&file, 0, file_bytes)?;
        if model.span.len == file_bytes { Ok(model) } else { Err(file.damaged(DAMAGED)) }
    }

    fn load(file: &Arc<PreparedFile>, start: u64, file_bytes: u64) -> Result<Self, Error> {
        let mut header = Header::zeroed();
        file.read_at(bytemuck::bytes_of_mut(&mut header), start)?;
        if header.magic != MAGIC || header.version != VERSION {
            return Err(file.damaged("is damaged, or from another version of Cyclorama"));
        }
        let span = Span { file: file.clone(), start, len: header.directory.padded_end() };
        if span.len < size_of::<Header>() as u64 || span.len > file_bytes - start {
            return Err(file.damaged(CHANGED));
        }

        let encoded: Vec<u8> = span.table(header.directory)?;
        let mut unread = encoded.as_slice();
        let directory: Directory = ciborium::from_reader(&mut unread).map_err(|_| file.damaged(DAMAGED))?;
        if !unread.is_empty() {
            return Err(file.damaged(DAMAGED));
        }
        let tables = Tables {
            nodes: span.table(directory.nodes)?,
            groups: span.table(directory.groups)?,
            meshlets: span.table(directory.meshlets)?,
            instances: span.table(directory.instances)?,
            directory,
        };
        Ok(Self { span, warnings: tables.directory.warnings.clone(), tables: Arc::new(tables) })
    }

    /// A path by which another process of this host opens this model's very file for as long as this value lives, even
    /// if the cache has replaced it since.
    pub fn path(&self) -> &Path {
        self.span.file.path()
    }

    /// What the user should hear each time the model is shown.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The triangles of the model file, counted once for each instance.
    pub fn triangles(&self) -> u64 {
        self.directory().triangles
    }

    /// The points and vertices of the model file, counted once for each instance.
    pub fn points(&self) -> u64 {
        self.directory().points
    }

    /// The box around the rest pose.
    pub fn bounds(&self) -> Bounds {
        self.directory().bounds.unwrap_or_default()
    }

    /// Its meshes.
    pub fn parts(&self) -> &[Part] {
        &self.directory().parts
    }

    /// Its materials, whose textures refer to [`Self::images`].
    pub fn materials(&self) -> &[Material] {
        &self.directory().materials
    }

    /// Whether it has an animation that plays.
    pub fn is_animated(&self) -> bool {
        !self.directory().tracks.is_empty()
    }

    /// Whether any of its surfaces is blended with what lies behind it.
    pub fn is_transparent(&self) -> bool {
        let is_blended = |part: &Part| self.materials()[part.material as usize].alpha == Alpha::Blend;
        self.parts().iter().any(|part| part.layout.has_faces() && is_blended(part))
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        &self.directory().images
    }

    /// The groups of all its parts.
    pub fn groups(&self) -> &[Group] {
        &self.tables.groups
    }

    /// The meshlets of a group.
    pub fn meshlets(&self, group: &Group) -> &[Meshlet] {
        &self.tables.meshlets[group.first_meshlet as usize..][..group.meshlet_count as usize]
    }

    /// Replaces `bytes` with a group's vertices, then three `u16` for each of its triangles.
    pub fn read_page(&self, group: &Group, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.read(group.page, bytes)
    }

    /// Replaces `bytes` with the texels of one level of an image, row by row.
    pub fn read_texels(&self, image: &Image, level: u32, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.read(image.levels[level as usize], bytes)
    }

    /// Checks all that opening did not.
    pub(crate) fn is_intact(&self) -> bool {
        self.groups().par_iter().all(|group| self.span.is_intact(group.page))
            && self.images().par_iter().all(|image| image.levels.iter().all(|&level| self.span.is_intact(level)))
    }

    /// Copies the model to the end of `pack`, and returns that copy. A failure leaves the pack as it was.
    pub(crate) fn append_to(&self, pack: &Arc<PreparedFile>) -> io::Result<Self> {
        let mut source = self.file();
        let mut target = &pack.file;
        source.seek(SeekFrom::Start(self.span.start))?;
        let start = target.seek(SeekFrom::End(0))?;
        match io::copy(&mut source.take(self.span.len), &mut target) {
            Ok(len) if len == self.span.len => {
                Ok(Self { span: Span { file: pack.clone(), start, len }, ..self.clone() })
            }
            copied => {
                target.set_len(start)?;
                Err(copied
                    .err()
                    .unwrap_or_else(|| io::Error::other(format!("{} was cut short", self.span.file.name.display()))))
            }
        }
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub(crate) fn file(&self) -> &File {
        &self.span.file.file
    }

    /// How much of its file it takes.
    pub(crate) fn file_bytes(&self) -> u64 {
        self.span.len
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.tables.directory
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.tables.nodes
    }

    pub(crate) fn instances(&self) -> &[StoredInstance] {
        &self.tables.instances
    }

    /// The error names the model's own file too, which is the one that the user knows.
    fn read(&self, blob: Blob, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.span.read(blob, bytes).map_err(|mut error| {
            if let Error::Damaged { model, .. } = &mut error {
                *model = self.directory().sources.first().map(|source| source.path().to_owned());
            }
            error
        })
    }
}

impl PreparedFile {
    pub fn new(file: File, name: &Path) -> Arc<Self> {
        // The lock only tells the cache that the file is in use; a file system without locks loses nothing else.
        let _ = file.try_lock_shared();
        let descriptor_path = cyclorama_platform::descriptor_path(&file).into();
        Arc::new(Self { file, name: name.into(), descriptor_path })
    }

    fn open(path: &Path) -> Result<Arc<Self>, Error> {
        let file = File::open(path).map_err(|cause| Error::Open { path: path.into(), cause })?;
        // Another process's descriptor is a link to the file's name.
        let target = path.read_link().ok().filter(|_| cyclorama_platform::is_descriptor_path(path));
        Ok(Self::new(file, target.as_deref().unwrap_or(path)))
    }

    /// The path of its descriptor.
    pub fn path(&self) -> &Path {
        &self.descriptor_path
    }

    fn len(&self) -> Result<u64, Error> {
        self.file.metadata().map(|found| found.len()).map_err(|cause| self.unreadable(cause))
    }

    fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<(), Error> {
        self.file.read_exact_at(bytes, offset).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => self.damaged(CHANGED),
            _ => self.unreadable(cause),
        })
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Open { path: self.name.clone(), cause }
    }

    fn damaged(&self, cause: &'static str) -> Error {
        Error::Damaged { path: self.name.clone(), model: None, cause }
    }
}

impl Span {
    fn table<T: Pod>(&self, blob: Blob) -> Result<Vec<T>, Error> {
        let mut table = Vec::new();
        self.read(blob, &mut table)?;
        Ok(table)
    }

    /// Replaces `items` with those of a blob whose checksum is right.
    fn read<T: Pod>(&self, blob: Blob, items: &mut Vec<T>) -> Result<(), Error> {
        if blob.padded_end() > self.len || !blob.len.is_multiple_of(size_of::<T>() as u64) {
            return Err(self.file.damaged(DAMAGED));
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
    fn is_intact(&self, blob: Blob) -> bool {
        const BUFFER_BYTES: u64 = 1 << 18;
        let end = blob.padded_end();
        if end > self.len {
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
}
