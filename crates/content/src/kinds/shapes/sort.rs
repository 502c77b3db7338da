//! Putting the elements of a blended shape in order.

use std::collections::HashMap;

use cyclorama_scene::{Entry, Field, Id, Node, Tree};
use glam::{Affine3A, DAffine3, Vec3, Vec3A};
use rayon::prelude::*;

/// A node keeps its order for this many places of the eye.
const KEPT_EYES: usize = 2;

/// An element, and the square of its middle's distance from the eye. These sort from far to near.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ranked(u64);

impl Ranked {
    fn new(element: u32, distance_squared: f32) -> Self {
        // The bits of positive floats sort as the floats do.
        Self(u64::from(!distance_squared.abs().to_bits()) << 32 | u64::from(element))
    }

    pub fn element(self) -> u32 {
        self.0 as u32
    }

    pub fn distance_squared(self) -> f32 {
        f32::from_bits(!(self.0 >> 32) as u32)
    }
}

/// The latest orders of each node, since all tasks of one eye need the same. An edit outdates them.
#[derive(Default)]
pub(super) struct Rankings(HashMap<Id, Vec<Ranking>>);

struct Ranking {
    eye_from_node: Affine3A,
    elements: Vec<Ranked>,
}

impl Rankings {
    /// All of a node's elements from far to near.
    pub fn of(&mut self, tree: &Tree, entry: &Entry, room_from_node: &DAffine3, eye: Vec3) -> &[Ranked] {
        let eye_from_node = (DAffine3::from_translation(-eye.as_dvec3()) * *room_from_node).as_affine3a();
        let kept = self.0.entry(entry.id).or_default();
        let index = kept.iter().position(|ranking| ranking.eye_from_node == eye_from_node).unwrap_or_else(|| {
            kept.truncate(KEPT_EYES - 1);
            kept.insert(0, Ranking { eye_from_node, elements: far_to_near(tree, entry, &eye_from_node) });
            0
        });
        &kept[index].elements
    }
}

fn far_to_near(tree: &Tree, entry: &Entry, eye_from_node: &Affine3A) -> Vec<Ranked> {
    let words = |source, field| bytemuck::try_cast_slice::<u8, u32>(tree.array(source, field)).unwrap_or_default();
    let positions: &[Vec3] = bytemuck::cast_slice(words(entry.sources.points, Field::Positions));
    let chosen = words(Some(entry.id), Field::Triangles);
    let (indices, points_each) = match entry.node {
        Node::ColoredPoints { .. } => (&[][..], 0),
        Node::ColoredLines { .. } => (words(Some(entry.id), Field::Ends), 2),
        _ => (words(entry.sources.triangles, Field::Corners), 3),
    };
    let middle = |element: usize| {
        if points_each == 0 {
            return positions[element];
        }
        let id = chosen.get(element).map_or(element, |&id| id as usize);
        let points = indices[id * points_each..][..points_each].iter().map(|&point| positions[point as usize]);
        points.sum::<Vec3>() / points_each as f32
    };
    let rank = |element: usize| {
        Ranked::new(element as u32, eye_from_node.transform_point3a(Vec3A::from(middle(element))).length_squared())
    };
    let mut ranked: Vec<_> = (0..tree.drawn(entry)).map(rank).collect();
    ranked.par_sort_unstable();
    ranked
}
