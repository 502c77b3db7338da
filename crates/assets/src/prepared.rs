//! A prepared model: its tables in memory, and its pages in a file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::cache::Cached;
use crate::format::{Blob, Directory, Group, MAGIC, Meshlet, Node, Part, Stamp};
use crate::instances::{Batch, Body, Cluster, Instance};
use crate::model::{Alpha, Animation, Light, Material, Model};
use crate::texels::{self, Encoding, Image};
use crate::{
    AssetFile, Bounds, Camera, Channel, Deviation, Error, Extent, Field, FieldRanges, Metadata, NamedPart, Progress,
    Shading, Span, page, prepare,
};

/// One model, ready to draw. Clones share the tables and the file.
///
/// Opening reads and checks the tables; each page is checked when it is asked for, so a node reads only what it draws.
#[derive(Debug, Clone)]
pub struct Prepared {
    span: Span,
    tables: Arc<Tables>,
    warnings: Vec<String>,
    /// What its pages have in place of colours.
    channel: Option<Channel>,
    /// Its materials as they are drawn, where those are not the file's.
    shown_materials: Option<Arc<[Material]>>,
}

/// One level of detail of a part.
#[derive(Debug)]
pub struct Level {
    /// Encloses [`Group::coarser`] of all its groups.
    pub coarser: Deviation,
    /// The index of each of its groups and the box around it, in the order in which they are drawn.
    pub groups: Vec<(u32, Extent)>,
}

#[derive(Debug)]
struct Tables {
    directory: Directory,
    nodes: Vec<Node>,
    groups: Vec<Group>,
    meshlets: Vec<Meshlet>,
    clusters: Vec<Cluster>,
    instances: Vec<Instance>,
    deformation_table: Vec<u32>,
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
            clusters: span.table(directory.clusters)?,
            instances: span.table(directory.instances)?,
            deformation_table: span.table(directory.deformation_table)?,
            directory,
        };
        Ok(Self {
            span,
            warnings: tables.directory.warnings.clone(),
            tables: Arc::new(tables),
            channel: None,
            shown_materials: None,
        })
    }

    /// The same model, whose pages have the values of a channel of its [fields](Self::fields) in place of colours.
    #[must_use]
    pub fn with_channel(self, channel: Option<Channel>) -> Self {
        Self { channel, ..self }
    }

    /// The same model, with its materials as the user's choice and the look show them. The plain look has no lighting.
    #[must_use]
    pub fn with_shading(self, shading: Option<Shading>, has_lighting: bool) -> Self {
        let read = &self.directory().materials;
        let change = |material: &Material| material.as_shown(shading, has_lighting);
        let shown = read.iter().map(|material| change(material).unwrap_or_else(|| material.clone()));
        let shown_materials = read.iter().any(|material| change(material).is_some()).then(|| shown.collect());
        Self { shown_materials, ..self }
    }

    /// Whether its pages have values in place of colours.
    pub fn shows_field(&self) -> bool {
        self.channel.is_some()
    }

    /// Its fields.
    pub fn fields(&self) -> &[Field] {
        &self.directory().fields
    }

    /// The ranges of their values.
    pub fn field_ranges(&self) -> &FieldRanges {
        &self.directory().field_ranges
    }

    /// The one that colours it unless the user chooses otherwise.
    pub fn default_field(&self) -> Option<usize> {
        self.directory().default_field
    }

    /// What its file says of units, of the up axis and of time.
    pub fn metadata(&self) -> &Metadata {
        &self.directory().metadata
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

    /// The box around the rest pose, and around where the animations take the meshes that deform.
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

    /// Its named parts. A model without names has none.
    pub fn part_tree(&self) -> &[NamedPart] {
        &self.directory().part_tree
    }

    /// Its materials, whose textures refer to [`Self::images`].
    pub fn materials(&self) -> &[Material] {
        self.shown_materials.as_deref().unwrap_or(&self.directory().materials)
    }

    /// Whether it has an animation that plays.
    pub fn is_animated(&self) -> bool {
        !self.directory().tracks.is_empty()
    }

    /// Its animations, in the order of its file.
    pub fn animations(&self) -> &[Animation] {
        &self.directory().animations
    }

    /// The cameras of its file.
    pub fn cameras(&self) -> &[Camera] {
        &self.directory().cameras
    }

    /// The bones and the morph targets of its vertices, as shaders read them. This is empty if nothing deforms.
    pub fn deformation_table(&self) -> &[u32] {
        &self.tables.deformation_table
    }

    /// Whether any of its surfaces is blended with what lies behind it.
    pub fn is_transparent(&self) -> bool {
        self.batches().iter().any(|batch| self.is_blended(batch))
    }

    /// Whether a batch is blended with what lies behind it.
    pub fn is_blended(&self, batch: &Batch) -> bool {
        self.parts()[batch.part as usize].layout.has_faces()
            && self.materials()[batch.material as usize].alpha == Alpha::Blend
    }

    /// The lights that it brings.
    pub fn lights(&self) -> &[Light] {
        &self.directory().lights
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        &self.directory().images
    }

    /// The groups of all its parts.
    pub fn groups(&self) -> &[Group] {
        &self.tables.groups
    }

    /// What moves as one.
    pub fn bodies(&self) -> &[Body] {
        &self.directory().bodies
    }

    /// The batches of all its bodies.
    pub fn batches(&self) -> &[Batch] {
        &self.directory().batches
    }

    /// The batches of a body.
    pub fn batches_of(&self, body: &Body) -> &[Batch] {
        &self.batches()[body.batches.start as usize..body.batches.end as usize]
    }

    /// The clusters of all its batches.
    pub fn clusters(&self) -> &[Cluster] {
        &self.tables.clusters
    }

    /// The clusters of a batch.
    pub fn clusters_of(&self, batch: &Batch) -> &[Cluster] {
        &self.clusters()[batch.clusters.start as usize..batch.clusters.end as usize]
    }

    /// The instances of all its clusters.
    pub fn instances(&self) -> &[Instance] {
        &self.tables.instances
    }

    /// Where the instances of a body lie in [`Self::instances`].
    pub fn instances_of(&self, body: &Body) -> Range<u32> {
        let first = &self.clusters()[self.batches()[body.batches.start as usize].clusters.start as usize];
        let last = &self.clusters()[self.batches()[body.batches.end as usize - 1].clusters.end as usize - 1];
        first.instances().start..last.instances().end
    }

    /// The levels of detail of a part, finest first.
    pub fn levels(&self, part: &Part) -> impl Iterator<Item = Level> {
        part.roots.clone().map(|root| {
            let root = &self.nodes()[root as usize];
            let mut groups = Vec::new();
            let mut pending = vec![root];
            while let Some(node) = pending.pop() {
                match node.children {
                    0 => groups.push((node.first, node.extent)),
                    count => pending.extend(self.nodes()[node.first as usize..][..count as usize].iter().rev()),
                }
            }
            Level { coarser: root.coarser, groups }
        })
    }

    /// The meshlets of all its groups.
    pub fn all_meshlets(&self) -> &[Meshlet] {
        &self.tables.meshlets
    }

    /// The meshlets of a group.
    pub fn meshlets(&self, group: &Group) -> &[Meshlet] {
        &self.tables.meshlets[group.first_meshlet as usize..][..group.meshlet_count as usize]
    }

    /// Replaces `bytes` with a group's vertices, then three `u16` for each of its triangles.
    pub fn read_page(&self, group: &Group, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let mut stored = Vec::new();
        self.read(group.page, &mut stored)?;
        let columns = self.channel.map(|channel| channel.columns(self.fields()));
        page::decode(group, &stored, columns, bytes).ok_or_else(|| self.span.damaged().with_source(self.sources()))
    }

    /// The texels of one level of an image, as they are stored or else as RGBA8.
    pub fn read_texels(&self, image: &Image, level: u32, encoding: Encoding) -> Result<Vec<u8>, Error> {
        let mut stored = Vec::new();
        self.read(image.levels[level as usize], &mut stored)?;
        let size = image.level_size(level);
        let texels = if encoding == image.encoding { Some(stored) } else { texels::decompress(&stored, size) };
        let texels = texels.filter(|texels| texels.len() == encoding.bytes(size));
        texels.ok_or_else(|| self.span.damaged().with_source(self.sources()))
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.tables.directory
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.tables.nodes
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
