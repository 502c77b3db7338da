//! Edits, and how they are made and taken back.

use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::check::Doubts;
use crate::node::array_mut;
use crate::tree::{bytes, is_translucent, term};
use crate::{Array, Color, EditError, Entry, Field, Id, Node, Source, Tree};

/// One change to a scene graph.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edit {
    /// Removes every node but the root, and makes the background black.
    Clear {},
    /// Makes a node.
    Add {
        /// One that no node has.
        id: Id,
        /// Where it goes.
        parent: Id,
        /// One that no node has, or an empty one.
        #[serde(default)]
        name: String,
        /// What it holds.
        node: Node,
    },
    /// Replaces all that a node holds.
    Set {
        /// Which node.
        id: Id,
        /// Of the same kind.
        node: Node,
    },
    /// Replaces some elements of one of a node's arrays.
    Change {
        /// Which node.
        id: Id,
        /// Which elements. Of one that comes twice, the last value counts.
        ids: Array<u32>,
        /// One for each.
        values: Values,
    },
    /// Has an item's film go on from another time. Its picture stands still until every host has decoded that frame.
    Seek {
        /// Which item.
        id: Id,
        /// From the film's start. A time beyond its ends means that end.
        seconds: f64,
    },
    /// Removes a node and all that is below it.
    Remove {
        /// Which node.
        id: Id,
    },
}

/// New elements for the node's array of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Values {
    /// For [`Node::Points`].
    Positions(Array<Vec3>),
    /// For [`Node::Triangles`].
    Corners(Array<[u32; 3]>),
    /// For [`Node::Normals`] and [`Node::PointNormals`].
    Normals(Array<Vec3>),
    /// For [`Node::ColoredLines`].
    Ends(Array<[u32; 2]>),
    /// For coloured points, lines or triangles, and for [`Node::PointColors`].
    Colors(Array<Color>),
    /// For [`Node::TexturedTriangles`].
    Coordinates(Array<Vec2>),
}

impl Values {
    /// The array that they are for, and their bytes.
    pub(crate) fn parts(&self) -> (Field, &[u8]) {
        match self {
            Self::Positions(values) => (Field::Positions, values.as_bytes()),
            Self::Corners(values) => (Field::Corners, values.as_bytes()),
            Self::Normals(values) => (Field::Normals, values.as_bytes()),
            Self::Ends(values) => (Field::Ends, values.as_bytes()),
            Self::Colors(values) => (Field::Colors, values.as_bytes()),
            Self::Coordinates(values) => (Field::Coordinates, values.as_bytes()),
        }
    }
}

impl Field {
    /// The array that `values` are for.
    pub fn of(values: &Values) -> Self {
        values.parts().0
    }
}

/// About how much these take in memory or in a message.
pub fn bytes_of(edits: &[Edit]) -> usize {
    let held = |edit: &Edit| match edit {
        Edit::Add { name, node, .. } => name.len() + bytes(node),
        Edit::Set { node, .. } => bytes(node),
        Edit::Change { ids, values, .. } => ids.as_bytes().len() + values.parts().1.len(),
        Edit::Clear {} | Edit::Seek { .. } | Edit::Remove { .. } => 0,
    };
    size_of_val(edits) + edits.iter().map(held).sum::<usize>()
}

/// What takes edits back.
#[derive(Debug, Default)]
pub struct Undo(Vec<Step>);

#[derive(Debug)]
enum Step {
    Extract(Id),
    Insert(Box<Entry>),
    Write(Id, Field, Vec<u32>, Vec<u8>),
}

impl Undo {
    /// Adds what takes back later edits.
    pub fn extend(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

impl Tree {
    /// Makes all of these edits or none. Nodes must agree with each other only after the last, so that arrays which
    /// belong together can change their sizes together.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<Undo, EditError> {
        let (mut undo, mut doubts) = (Undo::default(), Doubts::default());
        let made = edits.iter().try_for_each(|edit| self.make(edit, &mut undo.0, &mut doubts));
        if let Err(error) = made.and_then(|()| doubts.settle(self)) {
            self.undo(undo);
            return Err(error);
        }
        Ok(undo)
    }

    /// Takes back the last edits.
    pub fn undo(&mut self, undo: Undo) {
        for step in undo.0.into_iter().rev() {
            match step {
                Step::Extract(id) => _ = self.extract(id),
                Step::Insert(entry) => self.insert(*entry),
                Step::Write(id, field, ids, old) => {
                    _ = self.write(id, field, ids.into_iter().zip(old.chunks_exact(field.stride())).rev());
                }
            }
        }
    }

    fn make<'a>(&mut self, edit: &'a Edit, undo: &mut Vec<Step>, doubts: &mut Doubts<'a>) -> Result<(), EditError> {
        match edit {
            Edit::Clear {} => {
                self.prune(Id::ROOT, undo);
                self.insert(Self::default().extract(Id::ROOT));
                undo.push(Step::Extract(Id::ROOT));
            }
            &Edit::Add { id, parent, ref name, ref node } => {
                let mut sources = self.get(parent)?.sources;
                match node {
                    Node::Points { .. } => sources.points = Some(id),
                    Node::Triangles { .. } => sources.triangles = Some(id),
                    Node::Normals { .. } | Node::PointNormals { .. } => sources.normals = Some(id),
                    Node::PointColors { .. } => sources.colors = Some(id),
                    Node::Texture { .. } => sources.texture = Some(id),
                    _ => {}
                }
                let entry = Entry { id, parent, name: name.clone(), node: node.clone(), sources };
                match (self.get(id), self.find(name), node) {
                    (Ok(other), ..) => Err(entry.invalid(format!("its id is taken, by {}", other.title())))?,
                    (_, Some(other), _) => Err(entry.invalid(format!("its name is taken, by node {other}")))?,
                    (.., Node::Root { .. }) => Err(entry.invalid("a graph has only one root"))?,
                    _ => self.insert(entry),
                }
                undo.push(Step::Extract(id));
                doubts.nodes.insert(id);
            }
            &Edit::Set { id, ref node } => {
                let old = self.get(id)?;
                if old.node.kind() != node.kind() {
                    return Err(old.invalid(format!("it cannot become a {} node", node.kind())));
                }
                let node = match (node, &old.node) {
                    (Node::Item(new), Node::Item(old)) if new.source == Some(Source::Unchanged {}) => {
                        new.with_source(old.source.clone()).into()
                    }
                    _ => node.clone(),
                };
                let entry = Entry { name: old.name.clone(), node, ..*old };
                let is_resized = |field| old.count(field) != entry.count(field);
                let concerns_descendants = match entry.node {
                    Node::Triangles { .. } => true,
                    Node::PointColors { .. } => is_resized(Field::Colors),
                    _ => is_resized(Field::Positions) || is_resized(Field::Normals),
                };
                if concerns_descendants {
                    doubts.subtrees.insert(id);
                }
                doubts.nodes.insert(id);
                undo.extend([Step::Insert(self.extract(id).into()), Step::Extract(id)]);
                self.insert(entry);
            }
            &Edit::Change { id, ref ids, ref values } => {
                let (entry, (field, bytes)) = (self.get(id)?, values.parts());
                let (of, count, given) = (field.name(), entry.count(field), bytes.len() / field.stride());
                if entry.arrays().all(|array| array.0 != field) {
                    return Err(entry.invalid(format!("it has no {of}")));
                } else if given != ids.len() {
                    return Err(entry.invalid(format!("{} ids came with {given} {of}", ids.len())));
                } else if let Some(&index) = ids.iter().find(|&&index| index as usize >= count) {
                    return Err(EditError::OutOfRange { node: entry.title(), index, count, of });
                }
                let old = self.write(id, field, ids.iter().copied().zip(bytes.chunks_exact(field.stride())));
                undo.push(Step::Write(id, field, ids.to_vec(), old));
                doubts.indices.extend(matches!(field, Field::Corners | Field::Ends).then_some((id, field, &ids[..])));
            }
            &Edit::Seek { id, seconds } => {
                let entry = self.get(id)?;
                if !matches!(entry.node, Node::Item(_)) {
                    return Err(entry.invalid("it is no item, so it has no film to seek in"));
                } else if !seconds.is_finite() {
                    return Err(entry.invalid(format!("its film has no time {seconds}")));
                }
            }
            Edit::Remove { id: Id::ROOT } => Err(self.get(Id::ROOT)?.invalid("it cannot be removed"))?,
            &Edit::Remove { id } => self.prune(self.get(id)?.id, undo),
        }
        Ok(())
    }

    fn prune(&mut self, top: Id, undo: &mut Vec<Step>) {
        let ids: Vec<Id> = self.subtree(top).map(|entry| entry.id).collect();
        undo.extend(ids.into_iter().map(|id| Step::Insert(self.extract(id).into())));
    }

    /// Returns what each element replaced.
    fn write<'a>(&mut self, id: Id, field: Field, elements: impl Iterator<Item = (u32, &'a [u8])>) -> Vec<u8> {
        let array = self.entries.get_mut(&id).and_then(|entry| array_mut(&mut entry.node, field));
        let (array, mut old) = (array.expect("the caller has found it"), Vec::new());
        for (index, new) in elements {
            let element = &mut array[index as usize * new.len()..][..new.len()];
            let change = term(id, field, index, new).wrapping_sub(term(id, field, index, element));
            self.digest = self.digest.wrapping_add(change);
            if field == Field::Colors && is_translucent(new) != is_translucent(element) {
                let count = self.translucent_colors.entry(id).or_default();
                *count = if is_translucent(new) { *count + 1 } else { *count - 1 };
                if *count == 0 {
                    self.translucent_colors.remove(&id);
                }
            }
            old.extend_from_slice(element);
            element.copy_from_slice(new);
        }
        old
    }
}
