//! Keeping the pixels that a group covers.
//!
//! A leaf or a thin bar is near to nothing, so erasing it has a small error. Erasing ten thousand of them takes the crown
//! off a tree, at any distance. So each connected component of a group is compared with its simplified form, and one
//! that has lost or gained too much coverage is kept as it was.

use std::f32::consts::TAU;

use glam::{Vec3, Vec4};

use super::triangle::Triangle;

/// The share of its coverage that a component may lose or gain, over all levels together.
const MAX_DRIFT: f32 = 0.08;
/// A component is a sheet if its normals' mean is at least this long. A hemisphere's is 0.5.
const SHEET_COHERENCE: f32 = 0.6;
/// A triangle counts for at most this many of its component's typical ones, so that a floor cannot outweigh the railing
/// that stands on it.
const MAX_WEIGHT: f32 = 8.0;
/// For a smaller change of area, or a component of fewer triangles, the area is estimate enough and no lines are cast.
const MIN_CAST_CHANGE: f32 = 0.01;
const MIN_CAST_TRIANGLES: usize = 32;
const CAST_LINES: usize = 128;
/// Specks may go regardless, up to this share of the group's area and this share of the square of its error. At the
/// default error, that is one pixel.
const SPECK_SHARE_OF_GROUP: f32 = 0.005;
const SPECK_SHARE_OF_ERROR: f32 = 0.1;

/// One connected component of a group.
#[derive(Default, Clone)]
pub(super) struct Component {
    pub before: Vec<Triangle>,
    pub after: Vec<Triangle>,
    /// The share of its coverage that earlier levels have added. A loss is negative.
    pub drift: f32,
}

/// For each component, its drift once it is simplified, or `None` if it must stay as it is. `error` is that of the
/// simplified group.
pub(super) fn judge(components: &[Component], error: f32) -> Vec<Option<f32>> {
    let changes: Vec<Change> = components.iter().map(Change::of).collect();
    let drift = |index: usize| components[index].drift + changes[index].share;
    let mut verdicts: Vec<_> =
        (0..components.len()).map(|index| Some(drift(index)).filter(|drift| drift.abs() <= MAX_DRIFT)).collect();

    let group_area: f32 = changes.iter().map(|change| change.area).sum();
    // By Cauchy's formula, a convex body covers a quarter of its area on average.
    let mut allowance = (SPECK_SHARE_OF_GROUP * group_area).min(4.0 * SPECK_SHARE_OF_ERROR * error * error);
    let mut refused: Vec<usize> = (0..components.len()).filter(|&index| verdicts[index].is_none()).collect();
    refused.sort_by(|&a, &b| changes[a].area.total_cmp(&changes[b].area));
    for index in refused {
        allowance -= changes[index].area;
        if allowance < 0.0 {
            break;
        }
        verdicts[index] = Some(drift(index));
    }
    verdicts
}

/// What simplifying does to a component's coverage.
struct Change {
    /// Negative for a loss.
    share: f32,
    /// The area that it is a share of.
    area: f32,
}

impl Change {
    fn of(Component { before, after, .. }: &Component) -> Self {
        let vector_areas =
            |triangles: &[Triangle]| -> Vec<Vec3> { triangles.iter().map(|t| t.vector_area()).collect() };
        let areas_before = vector_areas(before);
        let lengths: Vec<f32> = areas_before.iter().map(|area| area.length()).collect();
        let max_area = MAX_WEIGHT * typical_area(&lengths);
        let area: f32 = lengths.iter().map(|length| length.min(max_area)).sum();
        if !area.is_normal() {
            return Self { share: 0.0, area: 0.0 };
        }

        // Smoothing a rough sheet takes much of its area, but what it covers depends on its outline alone.
        let weighted =
            |(&area, &length): (&Vec3, &f32)| if length > max_area { area * (max_area / length) } else { area };
        let is_sheet =
            std::iter::zip(&areas_before, &lengths).map(weighted).sum::<Vec3>().length() >= SHEET_COHERENCE * area;
        let measure = |areas: &[Vec3]| match is_sheet {
            true => areas.iter().sum::<Vec3>().length(),
            false => areas.iter().map(|area| area.length()).sum(),
        };
        let share = (measure(&vector_areas(after)) - measure(&areas_before)) / area;
        if is_sheet || share.abs() < MIN_CAST_CHANGE || before.len() < MIN_CAST_TRIANGLES {
            return Self { share, area };
        }

        // Dents, drilled holes and inner walls have area too. Lines of sight tell them from what forms the outline.
        let share = if share < 0.0 {
            share.max(-uncovered_share(before, after, max_area))
        } else {
            share.min(uncovered_share(after, before, 2.0 * max_area))
        };
        Self { share, area }
    }
}

/// The geometric mean, which a few huge triangles hardly move.
fn typical_area(areas: &[f32]) -> f32 {
    // A float's bits are its logarithm, to within 6% of the float.
    let logarithms = areas.iter().filter(|area| area.is_normal()).map(|area| u64::from(area.to_bits()));
    let (sum, count) = logarithms.fold((0, 0), |(sum, count), logarithm| (sum + logarithm, count + 1));
    f32::from_bits((sum / u64::max(count, 1)) as u32)
}

/// The share of the lines through `surface`, from all directions, that miss `cover`.
fn uncovered_share(surface: &[Triangle], cover: &[Triangle], max_area: f32) -> f32 {
    let misses = |&(_, origin, direction): &(usize, Vec3, Vec3)| {
        cover.iter().all(|other| other.crossing(origin, direction).is_none())
    };
    lines_through(surface, max_area, CAST_LINES).filter(misses).count() as f32 / CAST_LINES as f32
}

/// About `count` lines that are spread evenly over all that cross a surface, whose triangles count for at most `max_area`.
/// Each is the index of a triangle, a point on that, and a direction.
pub(super) fn lines_through(
    surface: &[Triangle],
    max_area: f32,
    count: usize,
) -> impl Iterator<Item = (usize, Vec3, Vec3)> {
    let weight = move |triangle: &Triangle| triangle.vector_area().length().min(max_area);
    let step = surface.iter().map(weight).sum::<f32>() / count as f32;
    let mut passed = 0.0;
    let mut cast = 0;
    surface.iter().enumerate().flat_map(move |(index, triangle)| {
        passed += weight(triangle);
        let first = cast;
        while cast < count && (cast as f32 + 0.5) * step < passed {
            cast += 1;
        }
        (first..cast).map(move |line| {
            let (origin, direction) = line_through(*triangle, line);
            (index, origin, direction)
        })
    })
}

/// One of a sequence of lines that are spread evenly over all that cross a triangle.
fn line_through(triangle: Triangle, index: usize) -> (Vec3, Vec3) {
    // Multiples of the square roots of primes fill the unit hypercube evenly (Richtmyer 1951).
    let sample = (Vec4::new(2.0, 3.0, 5.0, 7.0).map(f32::sqrt) * (index + 1) as f32).fract();
    let [a, b, c] = triangle.0;
    let origin = a.lerp(b.lerp(c, sample.x), sample.y.sqrt());

    // Directions are weighted by their cosine, as the area that the triangle shows to them is.
    let normal = triangle.vector_area().normalize_or(Vec3::Z);
    let (tangent, bitangent) = normal.any_orthonormal_pair();
    let (sine, cosine) = (TAU * sample.z).sin_cos();
    let direction = (tangent * cosine + bitangent * sine) * sample.w.sqrt() + normal * (1.0 - sample.w).sqrt();
    (origin, direction)
}
