//! What the channels of a file's animations change, by their paths or by KHR_animation_pointer. Nothing is decoded here.

use std::collections::BTreeSet;

use gltf::json::animation as json;
use gltf::json::validation::Checked::Valid;

use super::document::{Document, Mesh, Target};
use crate::model::Property;
use crate::read::cad::part_name;

/// The warning names no more properties than this.
const MOST_NAMED_PROPERTIES: usize = 5;

/// What any of the animations changes. The nodes may be out of range.
#[derive(Default)]
pub(super) struct Animated {
    /// The nodes whose transforms change.
    pub moved: BTreeSet<usize>,
    /// Those whose morph weights change.
    pub morphed: BTreeSet<usize>,
    /// Those that are shown or hidden.
    pub switched: BTreeSet<usize>,
    /// The pointers that are not played, with an asterisk for each number.
    unplayed: BTreeSet<String>,
    /// How many morph targets each mesh has.
    pub target_counts: Vec<u32>,
}

impl Animated {
    pub fn of(document: &Document) -> Self {
        let target_count = |mesh: &Mesh| {
            let counts = mesh.primitives.iter().map(|primitive| primitive.targets.as_ref().map_or(0, Vec::len));
            counts.max().unwrap_or(0) as u32
        };
        let mut animated =
            Self { target_counts: document.meshes.iter().map(target_count).collect(), ..Self::default() };
        for channel in document.animations.iter().flat_map(|animation| animation.channels.iter()) {
            match animated.property(document, &channel.target) {
                Some((_, Property::Weights { count: 0, .. })) => false,
                Some((node, Property::Weights { .. })) => animated.morphed.insert(node),
                Some((node, Property::Visibility)) => animated.switched.insert(node),
                Some((node, _)) => animated.moved.insert(node),
                None => pointer(&channel.target).is_some_and(|it| animated.unplayed.insert(without_numbers(it))),
            };
        }
        animated
    }

    /// The node and the property that a channel changes, if that is one which plays.
    pub fn property(&self, document: &Document, target: &Target) -> Option<(usize, Property)> {
        let (node, path) = match (target.node, target.path) {
            (Some(node), Valid(json::Property::Translation)) => (node, "translation"),
            (Some(node), Valid(json::Property::Rotation)) => (node, "rotation"),
            (Some(node), Valid(json::Property::Scale)) => (node, "scale"),
            (Some(node), Valid(json::Property::MorphTargetWeights)) => (node, "weights"),
            _ => {
                let (node, path) = pointer(target)?.strip_prefix("/nodes/")?.split_once('/')?;
                (node.parse().ok()?, path)
            }
        };
        let mesh = document.nodes.get(node).and_then(|node| node.mesh);
        let target_count = mesh.and_then(|mesh| self.target_counts.get(mesh)).copied().unwrap_or(0);
        let property = match path {
            "translation" => Property::Translation,
            "rotation" => Property::Rotation,
            "scale" => Property::Scale,
            "weights" => Property::Weights { first: 0, count: target_count },
            "extensions/KHR_node_visibility/visible" => Property::Visibility,
            _ => {
                let first = path.strip_prefix("weights/")?.parse().ok().filter(|&first| first < target_count)?;
                Property::Weights { first, count: 1 }
            }
        };
        Some((node, property))
    }

    /// Names what is not played, if there is anything.
    pub fn warning(&self) -> Option<String> {
        let named = Vec::from_iter(self.unplayed.iter().take(MOST_NAMED_PROPERTIES).map(String::as_str)).join(", ");
        match self.unplayed.len() {
            0 => None,
            1..=MOST_NAMED_PROPERTIES => Some(format!("the animation of {named} is not played")),
            count => Some(format!("the animation of {named} and {} more is not played", count - MOST_NAMED_PROPERTIES)),
        }
    }
}

fn pointer(target: &Target) -> Option<&str> {
    Some(&target.extensions.pointer.as_ref()?.pointer)
}

fn without_numbers(pointer: &str) -> String {
    let steps = pointer.split('/').map(|step| if step.parse::<u64>().is_ok() { "*" } else { step });
    part_name(&Vec::from_iter(steps).join("/"))
}
