//! Edge collapses for a group in which no vertex that may move lies on a seam or on an open edge.
//!
//! Nearly all groups of a large scan are so. With only one kind of vertex, the cheapest can simply go first, and each
//! collapse is paid for once. meshoptimizer, which knows all kinds, ranks every edge anew in each of its passes.

use glam::{U8Vec4, Vec3A, Vec4};

use super::fans::{Blade, Fans};
use super::quadric::{Point, Quadric};
use super::queue::Queue;
use super::{COLOR_WEIGHT, Collapsed, NORMAL_WEIGHT};
use crate::bounds::Extent;
use crate::format::{Vertex, pack_normal, unpack_normal};
use crate::mix::mix;

/// No change may turn a triangle further than this, which is about 75°. A few such turns would fold the surface.
const MIN_TURN_COSINE: f32 = 0.25;
/// To suit its attributes, a vertex may raise the square of its distance from the surface by this factor, or up to this
/// square of a share of the group's size.
const MAX_DISTANCE_GROWTH: f32 = 1.5;
const NEGLIGIBLE_DISTANCE: f32 = 1e-6;

/// Whether every vertex that is not locked is alone at its site, and has triangles all around it.
pub(super) fn suits(triangles: &[[u32; 3]], sites: &[u32], is_locked: &[bool]) -> bool {
    let mut vertices_at = vec![0; sites.len()];
    sites.iter().for_each(|&site| vertices_at[site as usize] += 1);
    if std::iter::zip(sites, is_locked).any(|(&site, &is_locked)| vertices_at[site as usize] > 1 && !is_locked) {
        return false;
    }

    // Around such a vertex, each neighbour follows as often as it precedes.
    let hashes: Vec<u64> = (1..=is_locked.len() as u64).map(mix).collect();
    let mut balances = vec![0_u64; is_locked.len()];
    for &[a, b, c] in triangles {
        for [vertex, next, previous] in [[a, b, c], [b, c, a], [c, a, b]] {
            let balance = &mut balances[vertex as usize];
            *balance = balance.wrapping_add(hashes[next as usize]).wrapping_sub(hashes[previous as usize]);
        }
    }
    std::iter::zip(balances, is_locked).all(|(balance, &is_locked)| balance == 0 || is_locked)
}

/// As [`Collapser::collapse`](super::Collapser::collapse). `N` is 1 if only normals count, and 2 if colours do too.
pub(super) fn collapse<const N: usize>(
    vertices: &[Vertex],
    is_locked: &[bool],
    triangles: &[[u32; 3]],
    target: usize,
    max_error: f32,
) -> Collapsed {
    // In a box of size one around the origin, single precision is enough for the quadrics.
    let extent = Extent::around(vertices.iter().map(|vertex| vertex.position));
    let size = (2.0 * extent.half.max_element()).max(f32::MIN_POSITIVE);
    let point = |vertex: &Vertex| {
        let normal = unpack_normal(vertex.normal).extend(0.0) * NORMAL_WEIGHT;
        let color = U8Vec4::from(vertex.color).as_vec4() * (COLOR_WEIGHT / 255.0);
        let position = ((vertex.position - extent.center) / size).extend(1.0);
        Point { position, attributes: std::array::from_fn(|index| [normal, color][index]) }
    };
    let mut surface = Surface::<N>::new(vertices.iter().map(point).collect(), triangles);

    let squared_error = surface.reduce(is_locked, triangles, target, (max_error / size).powi(2));

    let mut vertices = vertices.to_vec();
    for (index, vertex) in (0..).zip(&mut vertices).filter(|&(index, _)| !is_locked[index as usize]) {
        let Some(Point { position, attributes }) = surface.refit(index) else { continue };
        let normal = pack_normal(attributes[0].truncate());
        vertex.position = position.truncate() * size + extent.center;
        vertex.normal = if normal == 0 { vertex.normal } else { normal };
        if let Some(&color) = attributes.get(1) {
            vertex.color = (color * (255.0 / COLOR_WEIGHT) + 0.5).as_u8vec4().into();
        }
    }
    Collapsed { vertices, triangles: surface.fans.into_triangles(), error: squared_error.sqrt() * size }
}

struct Surface<const N: usize> {
    points: Vec<Point<N>>,
    quadrics: Vec<Quadric<N>>,
    fans: Fans,
    /// The fan of the vertex that is being looked at.
    fan: Vec<Blade>,
}

impl<const N: usize> Surface<N> {
    fn new(points: Vec<Point<N>>, triangles: &[[u32; 3]]) -> Self {
        let mut quadrics = vec![Quadric::ZERO; points.len()];
        for &[a, b, c] in triangles {
            if let Some(quadric) = Quadric::of_triangle(&points[a as usize], &points[b as usize], &points[c as usize]) {
                quadrics[a as usize] += &quadric;
                quadrics[b as usize] += &quadric;
                quadrics[c as usize] += &quadric;
            }
        }
        std::iter::zip(&mut quadrics, &points).for_each(|(quadric, point)| quadric.anchor(point.position));
        Self { fans: Fans::new(points.len(), triangles), points, quadrics, fan: Vec::new() }
    }

    /// The square of the error of moving a vertex onto another.
    #[inline]
    fn error(&self, vertex: u32, target: u32) -> f32 {
        self.quadrics[vertex as usize].error(&self.points[target as usize])
    }

    /// Removes the cheapest vertices until `target` triangles are left. Returns the square of the largest error.
    fn reduce(&mut self, is_locked: &[bool], triangles: &[[u32; 3]], target: usize, max_error: f32) -> f32 {
        let mut least_errors = vec![f32::INFINITY; self.points.len()];
        for &[a, b, c] in triangles {
            for (vertex, next) in [(a, b), (b, c), (c, a)] {
                least_errors[vertex as usize] = least_errors[vertex as usize].min(self.error(vertex, next));
            }
        }
        let mut queue = Queue::new(self.points.len());
        for (vertex, error) in (0..).zip(least_errors).filter(|&(vertex, _)| !is_locked[vertex as usize]) {
            queue.push(vertex, error);
        }

        // A vertex's place in the queue is a guess, which is checked when its turn comes.
        let mut largest_error = 0.0_f32;
        let mut errors = Vec::new();
        while self.fans.triangle_count > target
            && let Some(vertex) = queue.pop()
        {
            self.fans.around(vertex, &mut self.fan);
            errors.clear();
            errors.extend(self.fan.iter().map(|blade| self.error(vertex, blade.next)));
            while let Some((blade, error)) = take_least(&mut errors).filter(|&(_, error)| error <= max_error) {
                let neighbour = self.fan[blade].next;
                if !queue.is_due(error) {
                    queue.push(vertex, error);
                    break;
                }
                if !self.would_fold(vertex, self.points[neighbour as usize].xyz(), Some(neighbour)) {
                    self.fans.collapse(vertex, &self.fan, neighbour);
                    let quadric = self.quadrics[vertex as usize];
                    self.quadrics[neighbour as usize] += &quadric;
                    largest_error = largest_error.max(error);
                    break;
                }
            }
        }
        largest_error
    }

    /// Whether moving the vertex whose fan is at hand turns a triangle too far. Those that it shares with the neighbour
    /// that it moves `onto` go, and do not count.
    fn would_fold(&self, vertex: u32, destination: Vec3A, onto: Option<u32>) -> bool {
        let position = self.points[vertex as usize].xyz();
        self.fan.iter().fold(false, |folds, blade| {
            let next = self.points[blade.next as usize].xyz();
            let far_edge = self.points[blade.previous as usize].xyz() - next;
            let before = far_edge.cross(position - next);
            let after = far_edge.cross(destination - next);
            let turns =
                before.dot(after) <= MIN_TURN_COSINE * (before.length_squared() * after.length_squared()).sqrt();
            folds | turns & (Some(blade.next) != onto) & (Some(blade.previous) != onto)
        })
    }

    /// Moves a vertex to where it best fits the triangles that it stands for, and returns it. `None` if it has none.
    fn refit(&mut self, vertex: u32) -> Option<Point<N>> {
        self.fans.around(vertex, &mut self.fan);
        let quadric = &self.quadrics[vertex as usize];
        if self.fan.is_empty() || !quadric.area.is_normal() {
            return None;
        }
        let old = self.points[vertex as usize].position;
        let is_safe = |new: &Vec4| {
            let step = new.distance_squared(old);
            self.fan.iter().any(|blade| step <= self.points[blade.next as usize].position.distance_squared(old))
                && quadric.distance_error(*new)
                    <= MAX_DISTANCE_GROWTH * quadric.distance_error(old) + NEGLIGIBLE_DISTANCE
                && !self.would_fold(vertex, Vec3A::from_vec4(*new), None)
        };
        let position = quadric.best_position(old).filter(is_safe).unwrap_or(old);
        self.points[vertex as usize] = Point { position, attributes: quadric.best_attributes(position) };
        Some(self.points[vertex as usize])
    }
}

/// Returns the least finite error with its index, and leaves infinity in its place.
fn take_least(errors: &mut [f32]) -> Option<(usize, f32)> {
    // Errors are positive, so their bits sort as they do.
    let least = (0..).zip(&*errors).map(|(index, error): (u64, _)| u64::from(error.to_bits()) << 32 | index).min()?;
    let index = least as u32 as usize;
    Some((index, std::mem::replace(&mut errors[index], f32::INFINITY))).filter(|(_, error)| error.is_finite())
}
