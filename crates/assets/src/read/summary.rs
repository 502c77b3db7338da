//! Counts and bounds of a model.

use serde::Serialize;

use super::Contents;
use super::survey::Outline;
use crate::model::{Animation, Model};
use crate::part_tree::PartTree;
use crate::{Camera, Field, FieldRanges, Metadata, NamedPart};

/// What a model holds, in the file's own coordinates and its rest pose.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// Of every drawn instance. A face with n corners counts n - 2.
    pub triangles: u64,
    /// Line segments of every drawn instance.
    #[serde(skip_serializing_if = "is_zero")]
    pub lines: u64,
    /// Vertices as the file lists them; in glTF, those of every drawn instance.
    pub points: u64,
    /// The lowest corner of the bounding box.
    pub min: [f64; 3],
    /// The highest corner of the bounding box.
    pub max: [f64; 3],
    /// Its fields.
    #[serde(skip)]
    pub fields: Vec<Field>,
    /// The ranges of their values.
    #[serde(skip)]
    pub field_ranges: FieldRanges,
    /// Its named parts. Each comes after the one that it belongs to, and before the next that does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<ListedPart>,
    /// The lights that shine in it.
    #[serde(skip_serializing_if = "is_zero")]
    pub lights: u64,
    /// The names of the sets of materials that its file offers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
    /// Its animations.
    #[serde(skip)]
    pub animations: Vec<Animation>,
    /// Its cameras.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cameras: Vec<Camera>,
    /// Those that hold geometry, as [`Prepared::part_tree`](crate::Prepared::part_tree) has them.
    #[serde(skip)]
    pub part_tree: Vec<NamedPart>,
    /// What its file says of units, of the up axis and of time.
    #[serde(skip)]
    pub metadata: Metadata,
    /// As [`Model::warnings`](crate::model::Model::warnings).
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// One entry in the tree of a model's parts.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ListedPart {
    /// What the file calls it.
    pub name: String,
    /// How many named parts it lies within.
    pub depth: usize,
}

/// Lists the joints that have names, depth first.
fn named_parts(model: &Model) -> Vec<ListedPart> {
    let mut children = vec![Vec::new(); model.joint_names.len()];
    let mut pending = Vec::new();
    for (index, joint) in model.joints.iter().enumerate().take(children.len()).rev() {
        match joint.parent {
            Some(parent) => children[parent as usize].push(index),
            None => pending.push((index, 0)),
        }
    }
    let mut parts = Vec::new();
    while let Some((index, mut depth)) = pending.pop() {
        let name = &model.joint_names[index];
        if !name.is_empty() {
            parts.push(ListedPart { name: name.clone(), depth });
            depth += 1;
        }
        pending.extend(children[index].iter().map(|&child| (child, depth)));
    }
    parts
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Summary {
    pub(super) fn of_survey(Outline { model, field_ranges, listed_points, listed_bounds, .. }: Outline) -> Self {
        let of_model = Self::of(Contents { model, listed_vertices: Some(listed_points) });
        Self { min: listed_bounds.min.into(), max: listed_bounds.max.into(), field_ranges, ..of_model }
    }

    pub(super) fn of(Contents { model, listed_vertices }: Contents) -> Self {
        let drawn = || model.instances.iter().map(|instance| &model.meshes[instance.mesh as usize]);
        let bounds = model.bounds(true).unwrap_or_default();
        Self {
            triangles: drawn().map(|mesh| mesh.triangles.len() as u64).sum(),
            lines: drawn().map(|mesh| mesh.lines.len() as u64).sum(),
            points: listed_vertices.unwrap_or_else(|| drawn().map(|mesh| mesh.positions.len() as u64).sum()),
            min: bounds.min.into(),
            max: bounds.max.into(),
            field_ranges: FieldRanges::of(&model.fields, &model.meshes),
            parts: named_parts(&model),
            part_tree: PartTree::of(&model).parts,
            fields: model.fields,
            lights: model.lights.len() as u64,
            variants: model.variants,
            animations: model.animations,
            cameras: model.cameras,
            metadata: model.metadata,
            warnings: model.warnings,
        }
    }
}
