//! The nodes of the default scene into joints, and which of them draw a mesh in which shape.

use std::collections::BTreeMap;

use glam::{DMat3, DMat4, DQuat, DVec3, DVec4};
use gltf::json::mesh::Semantic;

use super::channels::Animated;
use super::document::{Document, Mesh, Node};
use super::matrix::decompose;
use super::primitives::accessor_of;
use crate::model::{Joint, Model};
use crate::read::cad::part_name;
use crate::read::error::{Result, invalid};
use crate::read::limits::{self, reserve};

pub(super) struct Hierarchy<'a> {
    document: &'a Document,
    animated: &'a Animated,
    /// For each node, its joint if it is part of the scene or of a skeleton.
    joints: Vec<Option<u32>>,
    /// The nodes of the scene that are visible or may become so.
    pub visible_nodes: Vec<usize>,
    /// In the order of the nodes.
    pub carriers: Vec<Carrier>,
    /// In the order of the meshes.
    pub shapes: Vec<Shape<'a>>,
}

/// A node of the scene that has a mesh, and that is visible or may become so.
pub(super) struct Carrier {
    pub node: usize,
    pub joint: u32,
    /// Index into [`Hierarchy::shapes`].
    pub shape: usize,
}

/// A mesh as some nodes deform it.
pub(super) struct Shape<'a> {
    /// It is in range.
    pub mesh: usize,
    /// Of the morph targets.
    pub weights: &'a [f32],
    /// How many of those an animation may change: all or none.
    pub moving_targets: u32,
    pub skin: Option<usize>,
}

impl<'a> Hierarchy<'a> {
    /// Adds the joints to `model`.
    pub fn of(document: &'a Document, animated: &'a Animated, model: &mut Model) -> Result<Self> {
        let joints = vec![None; document.nodes.len()];
        let mut hierarchy =
            Self { document, animated, joints, visible_nodes: Vec::new(), carriers: Vec::new(), shapes: Vec::new() };
        let visible = hierarchy.add_trees(roots(document)?, model)?;
        hierarchy.visible_nodes.clone_from(&visible);
        hierarchy.add_carriers(visible)?;

        if hierarchy.shapes.iter().any(|shape| shape.skin.is_some()) {
            // Some exporters leave a skeleton out of the scene.
            let mut bones = document.skins.iter().flat_map(|skin| skin.joints.iter());
            if bones.any(|&bone| hierarchy.joints.get(bone) == Some(&None)) {
                let mut others = parentless(document)?;
                others.retain(|&node| hierarchy.joints[node].is_none());
                hierarchy.add_trees(others, model)?;
            }
        }
        Ok(hierarchy)
    }

    pub fn joint(&self, node: usize) -> Result<Option<u32>> {
        self.document.nodes.item("node", node).map(|_| self.joints[node])
    }

    /// Returns the nodes of these trees that are visible or may become so. KHR_node_visibility hides a node with everything below it.
    fn add_trees(&mut self, roots: Vec<usize>, model: &mut Model) -> Result<Vec<usize>> {
        let mut visible = Vec::new();
        let mut waiting: Vec<_> = roots.into_iter().rev().map(|node| (node, None, 1, true)).collect();
        while let Some((index, parent, depth, is_parent_visible)) = waiting.pop() {
            let node = self.document.nodes.item("node", index)?;
            if self.joints[index].is_some() {
                return Err(invalid!("node {index} has two parents, or is its own ancestor"));
            }
            limits::NESTING.check(depth)?;
            add_joints(node, parent, &mut model.joints).map_err(|cause| cause.at(format_args!("node {index}")))?;
            reserve(&mut model.joint_names, 2)?;
            // Some exporters name only the meshes.
            let of_mesh = || self.document.meshes.get(node.mesh?)?.name.as_str();
            model.joint_names.push(part_name(node.name.as_str().or_else(of_mesh).unwrap_or_default()));
            model.joint_names.resize(model.joints.len(), String::new());
            self.joints[index] = Some(model.joints.len() as u32 - 1);
            let is_hidden = node.extensions.visibility.visible == Some(false);
            let is_switched = self.animated.switched.contains(&index);
            model.hidden_joints.extend(self.joints[index].filter(|_| is_hidden && is_switched));
            let is_visible = is_parent_visible && (is_switched || !is_hidden);
            visible.extend(is_visible.then_some(index));
            reserve(&mut waiting, node.children.len())?;
            waiting.extend(node.children.iter().rev().map(|&child| (child, self.joints[index], depth + 1, is_visible)));
        }
        Ok(visible)
    }

    fn add_carriers(&mut self, visible: Vec<usize>) -> Result<()> {
        let document = self.document;
        let has_bones = |mesh: &Mesh| {
            mesh.primitives.iter().any(|primitive| accessor_of(primitive, &Semantic::Joints(0)).is_some())
        };
        let is_skinned: Vec<_> = document.meshes.iter().map(has_bones).collect();
        let mut by_shape = BTreeMap::<_, (Shape, Vec<usize>)>::new();
        for index in visible {
            let node = &document.nodes[index];
            let Some(mesh) = node.mesh else { continue };
            let weights = node.weights.as_ref().unwrap_or(&document.meshes.item("mesh", mesh)?.weights);
            let skin = node.skin.filter(|_| is_skinned[mesh]);
            let own_weights: Option<&[u32]> = node.weights.as_deref().map(bytemuck::cast_slice);
            let is_morphed = self.animated.morphed.contains(&index);
            let moving_targets = if is_morphed { self.animated.target_counts[mesh] } else { 0 };
            let shape = Shape { mesh, weights, moving_targets, skin };
            by_shape.entry((mesh, skin, own_weights, is_morphed)).or_insert((shape, Vec::new())).1.push(index);
        }
        for (shape, nodes) in by_shape.into_values() {
            let carrier = |node: usize| Some(Carrier { node, joint: self.joints[node]?, shape: self.shapes.len() });
            self.carriers.extend(nodes.into_iter().filter_map(carrier));
            self.shapes.push(shape);
        }
        self.carriers.sort_by_key(|carrier| carrier.node);
        Ok(())
    }
}

/// A file without scenes is a library of nodes, and all of it is shown.
fn roots(document: &Document) -> Result<Vec<usize>> {
    if !document.scenes.is_empty() {
        return Ok(document.scenes.item("scene", document.scene.unwrap_or(0))?.nodes.to_vec());
    }
    parentless(document)
}

fn parentless(document: &Document) -> Result<Vec<usize>> {
    let mut is_root = vec![true; document.nodes.len()];
    for &child in document.nodes.iter().flat_map(|node| node.children.iter()) {
        document.nodes.item("node", child)?;
        is_root[child] = false;
    }
    Ok((0..is_root.len()).filter(|&node| is_root[node]).collect())
}

pub(super) fn is_usable(numbers: &[f64]) -> bool {
    numbers.iter().all(|number| number.abs() <= limits::COORDINATE.into())
}

pub(super) fn unit_rotation(quaternion: DVec4) -> DQuat {
    DQuat::from_vec4(quaternion.normalize_or(DVec4::W))
}

/// Adds one joint, or two for a matrix that shears. The last carries the node.
fn add_joints(node: &Node, parent: Option<u32>, joints: &mut Vec<Joint>) -> Result<()> {
    let (translation, scale) = (node.translation, node.scale.unwrap_or([1.0; 3]));
    if !(is_usable(&translation) && is_usable(&scale) && node.matrix.is_none_or(|matrix| is_usable(&matrix))) {
        return Err(invalid!("its transform is not made of numbers below 1e18"));
    }
    reserve(joints, 2)?;
    // Some exporters write an identity matrix beside the real transform.
    let Some(matrix) = node.matrix.map(|matrix| DMat4::from_cols_array(&matrix)).filter(|m| *m != DMat4::IDENTITY)
    else {
        let rotation = unit_rotation(node.rotation.unwrap_or_default().into());
        joints.push(Joint { parent, translation: translation.into(), rotation, scale: scale.into() });
        return Ok(());
    };
    let (rotation, scale, inner) = decompose(DMat3::from_mat4(matrix));
    joints.push(Joint { parent, translation: matrix.w_axis.truncate(), rotation, scale });
    if inner != DQuat::IDENTITY {
        let parent = Some(joints.len() as u32 - 1);
        joints.push(Joint { parent, translation: DVec3::ZERO, rotation: inner, scale: DVec3::ONE });
    }
    Ok(())
}
