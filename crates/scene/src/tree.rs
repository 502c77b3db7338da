//! The tree, and its digest.

use std::collections::{BTreeMap, BTreeSet};

use cyclorama_assets::mix;
use glam::Vec3;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::node::arrays;
use crate::{EditError, Field, Id, Label, Node, Source};

/// About what a letter takes on a node, once it is shaped.
const BYTES_PER_LETTER: usize = 64;

/// The nodes whose data a node sees: of each kind the nearest among itself and its ancestors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the kinds of node")]
pub struct Sources {
    pub points: Option<Id>,
    pub triangles: Option<Id>,
    pub normals: Option<Id>,
    pub colors: Option<Id>,
    pub texture: Option<Id>,
}

/// A node in its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its number.
    pub id: Id,
    /// The root is its own.
    pub parent: Id,
    /// Unique, unless it is empty.
    pub name: String,
    /// What it holds.
    pub node: Node,
    /// A node never moves, so these never change.
    pub sources: Sources,
}

impl Entry {
    /// Each of its arrays as bytes.
    pub fn arrays(&self) -> impl Iterator<Item = (Field, &[u8])> {
        arrays(&self.node)
    }

    /// One of them, or nothing.
    pub fn array(&self, field: Field) -> &[u8] {
        self.arrays().find(|array| array.0 == field).map_or(&[], |array| array.1)
    }

    /// How many elements that has.
    pub fn count(&self, field: Field) -> usize {
        self.array(field).len() / field.stride()
    }

    pub(crate) fn title(&self) -> String {
        match (self.node.kind(), self.name.as_str()) {
            (kind, "") => format!("{kind} node {}", self.id),
            (kind, name) => format!("{kind} node {} (\"{name}\")", self.id),
        }
    }

    /// Refuses an edit of this node.
    pub fn invalid(&self, problem: impl ToString) -> EditError {
        EditError::Invalid { node: self.title(), problem: cyclorama_files::without_error_numbers(problem.to_string()) }
    }

    fn bytes(&self) -> usize {
        self.name.len() + bytes(&self.node)
    }

    /// A sum, so that an element's term can be taken out again.
    fn digest(&self) -> u64 {
        let mut hasher = blake3::Hasher::new();
        let mut note = |what: &dyn std::fmt::Debug| _ = hasher.update(format!("{what:?}").as_bytes());
        note(&(self.id, self.parent, &self.name, self.node.kind()));
        match &self.node {
            Node::Points { .. } | Node::Triangles { .. } | Node::Normals { .. } => {}
            Node::PointNormals { .. } | Node::PointColors { .. } => {}
            // Nodes are sent no source, so only the rest must be alike.
            Node::Item(item) => {
                note(&(item.fixed_to, item.units, item.up, item.visible, item.opacity, item.quality));
                hasher.update(item.matrix.to_cols_array().map(f64::to_le_bytes).as_flattened());
                for list in item.parts.lists().into_iter().filter(|_| !item.parts.is_default()) {
                    hasher.update(&list.len().to_le_bytes()).update(bytemuck::cast_slice(list));
                }
            }
            Node::Texture { width, .. } => note(width),
            Node::ColoredPoints { width, .. } | Node::ColoredLines { width, .. } => note(width),
            Node::ColoredTriangles { triangles, lit, .. } | Node::TexturedTriangles { triangles, lit, .. } => {
                note(&(triangles.is_some(), lit));
            }
            small => note(small),
        }
        let own = u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]);
        let terms = self.arrays().flat_map(|(field, bytes)| {
            (0..).zip(bytes.chunks_exact(field.stride())).map(move |(at, element)| term(self.id, field, at, element))
        });
        terms.fold(own, u64::wrapping_add)
    }
}

pub(crate) fn bytes(node: &Node) -> usize {
    match node {
        Node::Model { path } => path.len(),
        Node::Billboard { text, .. } | Node::Label(Label { text, .. }) => text.len() * BYTES_PER_LETTER,
        Node::Item(item) => item.source.as_ref().map_or(0, Source::bytes) + item.parts.bytes(),
        _ => arrays(node).map(|array| array.1.len()).sum(),
    }
}

/// Whether a colour is neither opaque nor wholly clear.
pub(crate) fn is_translucent(color: &[u8]) -> bool {
    (1..255).contains(&color[3])
}

/// One element's part of the digest.
pub(crate) fn term(id: Id, field: Field, index: u32, element: &[u8]) -> u64 {
    let place = mix(mix(id.0) ^ (field as u64 + 1) << 32 ^ u64::from(index));
    element.as_chunks().0.iter().fold(place, |state, &word| mix(state ^ u64::from(u32::from_ne_bytes(word))))
}

/// A scene graph. Siblings are drawn in the order of their ids.
#[derive(Debug, Clone, PartialEq)]
pub struct Tree {
    pub(crate) entries: BTreeMap<Id, Entry>,
    /// Parents and their children.
    family: BTreeSet<(Id, Id)>,
    names: BTreeMap<String, Id>,
    /// How many translucent colours or pixels each node has, if it has any.
    pub(crate) translucent_colors: BTreeMap<Id, usize>,
    /// The nodes that are sections.
    pub(crate) sections: BTreeSet<Id>,
    pub(crate) digest: u64,
    pub(crate) bytes: usize,
}

impl Default for Tree {
    fn default() -> Self {
        let node = Node::Root { background: [0, 0, 0, 255] };
        Self::of(vec![Entry { id: Id::ROOT, parent: Id::ROOT, name: "root".into(), node, sources: Sources::default() }])
    }
}

impl Tree {
    fn of(entries: Vec<Entry>) -> Self {
        let mut tree = Self {
            entries: BTreeMap::new(),
            family: BTreeSet::new(),
            names: BTreeMap::new(),
            translucent_colors: BTreeMap::new(),
            sections: BTreeSet::new(),
            digest: 0,
            bytes: 0,
        };
        entries.into_iter().for_each(|entry| tree.insert(entry));
        tree
    }

    /// The node with that id.
    pub fn get(&self, id: Id) -> Result<&Entry, EditError> {
        self.entries.get(&id).ok_or(EditError::UnknownId(id))
    }

    /// The node with that name.
    pub fn find(&self, name: &str) -> Option<Id> {
        self.names.get(name).copied()
    }

    /// Of all that it holds. It is kept up to date at a cost in proportion to each change.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The array that a node sees in that field of a source, or nothing.
    pub fn array(&self, source: Option<Id>, field: Field) -> &[u8] {
        source.and_then(|id| self.entries.get(&id)).map_or(&[], |entry| entry.array(field))
    }

    /// How many points, lines or triangles a node draws.
    pub fn drawn(&self, entry: &Entry) -> usize {
        match &entry.node {
            Node::ColoredPoints { .. } => self.array(entry.sources.points, Field::Positions).len() / size_of::<Vec3>(),
            Node::ColoredLines { ends, .. } => ends.len(),
            Node::ColoredTriangles { triangles, .. } | Node::TexturedTriangles { triangles, .. } => {
                let all = self.array(entry.sources.triangles, Field::Corners).len() / Field::Corners.stride();
                triangles.as_ref().map_or(all, |chosen| chosen.len())
            }
            _ => 0,
        }
    }

    /// Whether any colour with which a node draws is translucent.
    pub fn has_translucent_colors(&self, entry: &Entry) -> bool {
        let texture = entry.sources.texture.filter(|_| matches!(entry.node, Node::TexturedTriangles { .. }));
        [Some(entry.id), entry.sources.colors, texture]
            .iter()
            .flatten()
            .any(|id| self.translucent_colors.contains_key(id))
    }

    pub(crate) fn children(&self, id: Id) -> impl DoubleEndedIterator<Item = Id> {
        self.family.range((id, Id(1))..=(id, Id(u64::MAX))).map(|pair| pair.1)
    }

    /// A node and all that is below it, each parent before its children.
    pub fn subtree(&self, top: Id) -> impl Iterator<Item = &Entry> {
        let mut stack = Vec::from_iter(self.entries.contains_key(&top).then_some(top));
        std::iter::from_fn(move || {
            let id = stack.pop()?;
            stack.extend(self.children(id).rev());
            Some(&self.entries[&id])
        })
    }

    pub(crate) fn insert(&mut self, entry: Entry) {
        (self.digest, self.bytes) = (self.digest.wrapping_add(entry.digest()), self.bytes + entry.bytes());
        let colors = [Field::Colors, Field::Pixels].into_iter().flat_map(|field| entry.array(field).chunks_exact(4));
        let translucent_count = colors.filter(|color| is_translucent(color)).count();
        if translucent_count > 0 {
            self.translucent_colors.insert(entry.id, translucent_count);
        }
        if matches!(entry.node, Node::Section(_)) {
            self.sections.insert(entry.id);
        }
        self.family.insert((entry.parent, entry.id));
        self.names.extend((!entry.name.is_empty()).then(|| (entry.name.clone(), entry.id)));
        self.entries.insert(entry.id, entry);
    }

    /// Leaves its children where they are.
    pub(crate) fn extract(&mut self, id: Id) -> Entry {
        let entry = self.entries.remove(&id).expect("the caller has found it");
        (self.digest, self.bytes) = (self.digest.wrapping_sub(entry.digest()), self.bytes - entry.bytes());
        self.translucent_colors.remove(&id);
        self.sections.remove(&id);
        self.family.remove(&(entry.parent, id));
        self.names.remove(&entry.name);
        entry
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries.values())
    }
}

/// For a coordinator's snapshot, which is trusted.
impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::of)
    }
}
