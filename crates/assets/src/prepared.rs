//! A prepared model: its tables in memory, and its pages in a file.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::cache::Cached;
use crate::format::{Blob, Directory, Group, Image, MAGIC, Meshlet, Node, Part, Stamp, StoredInstance};
use crate::model::{Alpha, Material, Model};
use crate::{AssetFile, Bounds, Error, Progress, Span, page, prepare};

/// One model, ready to draw. Clones share the tables and the file.
///
/// Opening reads and checks the tables; each page is checked when it is asked for, so a node reads only what it draws.
#[derive(Debug, Clone)]
pub struct Prepared {
    span: Span,
    tables: Arc<Tables>,
    warnings: Vec<String>,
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
        Self::load(Span::filling(AssetFile::open(path.as_ref())?)?)
    }

    /// Prepares a model into a temporary file without a name.
    pub fn from_model(model: Model, progress: &(dyn Fn(Progress) + Sync)) -> Result<Self, Error> {
        let file = AssetFile::temporary(|file| prepare::write(model, Vec::new(), file, progress))?;
        Self::load(Span::filling(file)?)
    }

    /// Reads the tables of the model that lies there.
    pub fn load(span: Span) -> Result<Self, Error> {
        let directory: Directory = span.directory(MAGIC)?;
        let tables = Tables {
            nodes: span.table(directory.nodes)?,
            groups: span.table(directory.groups)?,
            meshlets: span.table(directory.meshlets)?,
            instances: span.table(directory.instances)?,
            directory,
        };
        Ok(Self { span, warnings: tables.directory.warnings.clone(), tables: Arc::new(tables) })
    }

    /// Where it lies.
    pub fn span(&self) -> &Span {
        &self.span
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

    /// The same without stray and unused vertices: what a start view should frame.
    pub fn bulk(&self) -> Bounds {
        self.directory().bulk.unwrap_or(self.bounds())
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
        let mut stored = Vec::new();
        self.read(group.page, &mut stored)?;
        page::decode(group, &stored, bytes).ok_or_else(|| self.span.damaged().with_source(self.sources()))
    }

    /// Replaces `bytes` with the texels of one level of an image, row by row.
    pub fn read_texels(&self, image: &Image, level: u32, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.read(image.levels[level as usize], bytes)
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

    fn read(&self, blob: Blob, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.span.read(blob, bytes).map_err(|error| error.with_source(self.sources()))
    }
}

impl Cached for Prepared {
    fn load(span: Span) -> Result<Self, Error> {
        Self::load(span)
    }

    fn sources(&self) -> &[Stamp] {
        &self.directory().sources
    }

    fn is_intact(&self) -> bool {
        self.groups().par_iter().all(|group| self.span.is_intact(group.page))
            && self.images().par_iter().all(|image| image.levels.iter().all(|&level| self.span.is_intact(level)))
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}
