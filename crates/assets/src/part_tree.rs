//! The tree of a model's named parts, which users pick, hide and isolate.

use serde::{Deserialize, Serialize};

use crate::model::Model;

/// What the part is called that holds all geometry without a name, in a model that has other parts.
const UNNAMED: &str = "unnamed";

/// One entry in the tree of a model's parts. The list is depth first, so a parent comes before its children.
///
/// Only the leaves hold geometry, and all geometry of a model that has parts is in one of them. So any choice of leaves
/// can be shown alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedPart {
    /// What the file calls it. Several parts may have one name.
    pub name: String,
    /// The index of the part that it belongs to.
    pub parent: Option<u32>,
}

/// A model's parts, and the one that each of its joints draws into.
#[derive(Debug, Default)]
pub(crate) struct PartTree {
    pub parts: Vec<NamedPart>,
    /// For each joint, the leaf that holds its instances.
    leaves: Vec<Option<u32>>,
    /// The leaf that holds the instances below no named joint.
    unnamed: Option<u32>,
}

impl PartTree {
    /// The joints with names become parts, unless nothing is drawn below them, as with cameras and bones.
    pub fn of(model: &Model) -> Self {
        let names = &model.joint_names;
        if names.iter().all(String::is_empty) {
            return Self::default();
        }

        // The owner of a joint is the nearest named one among itself and its ancestors.
        let mut owners: Vec<Option<usize>> = Vec::with_capacity(names.len());
        let mut named_parents = Vec::with_capacity(names.len());
        for (index, (joint, name)) in std::iter::zip(&model.joints, names).enumerate() {
            let above = joint.parent.and_then(|parent| owners[parent as usize]);
            named_parents.push(above);
            owners.push(if name.is_empty() { above } else { Some(index) });
        }
        let owner_of = |joint: Option<u32>| owners.get(joint? as usize).copied().flatten();

        let mut have_geometry = vec![false; owners.len()];
        let mut has_unnamed_geometry = false;
        for instance in &model.instances {
            match owner_of(instance.joint) {
                Some(owner) => have_geometry[owner] = true,
                None => has_unnamed_geometry = true,
            }
        }

        // Children come after their parents, so each list is complete when it is looked at. The lists end up reversed.
        let mut children = vec![Vec::new(); owners.len()];
        let mut pending = Vec::new();
        for joint in (0..owners.len()).rev() {
            if have_geometry[joint] || !children[joint].is_empty() {
                match named_parents[joint] {
                    Some(parent) => children[parent].push(joint),
                    None => pending.push((joint, None)),
                }
            }
        }

        let mut tree = Self::default();
        let mut own_leaves = vec![None; owners.len()];
        while let Some((joint, parent)) = pending.pop() {
            let part = tree.add(&names[joint], parent);
            if have_geometry[joint] {
                let is_leaf = children[joint].is_empty();
                own_leaves[joint] = Some(if is_leaf { part } else { tree.add(&names[joint], Some(part)) });
            }
            pending.extend(children[joint].iter().map(|&child| (child, Some(part))));
        }
        if has_unnamed_geometry && !tree.parts.is_empty() {
            tree.unnamed = Some(tree.add(UNNAMED, None));
        }
        tree.leaves = owners.iter().map(|owner| own_leaves[(*owner)?]).collect();
        tree
    }

    /// The part of the instances that a joint carries.
    pub fn leaf_of(&self, joint: Option<u32>) -> Option<u32> {
        joint.and_then(|joint| *self.leaves.get(joint as usize)?).or(self.unnamed)
    }

    fn add(&mut self, name: &str, parent: Option<u32>) -> u32 {
        self.parts.push(NamedPart { name: name.to_owned(), parent });
        self.parts.len() as u32 - 1
    }
}
