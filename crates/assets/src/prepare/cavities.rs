//! Telling the wall of a cavity from a solid that is wound backwards. A section must leave the cavity empty.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};

use super::regions::Region;
use super::shells::Run;

/// The search is given up after this many tests of a point against a triangle, which take a few seconds.
const MAX_TESTS: usize = 500_000_000;

/// What a shell may be to the search.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Open,
    /// It is closed, and its file has wound it as the largest solid of its mesh.
    Outer,
    /// It is closed, and its file has wound it the other way.
    Opposed,
}

/// One of the outermost vertices of an opposed shell.
struct Probe {
    position: DVec3,
    shell: u32,
    /// How many outer shells it lies in.
    winding: i32,
}

/// Winds the opposed shells that lie within outer ones inwards. All closed shells are wound outwards before. Returns
/// whether there was any.
pub(super) fn turn_inwards(regions: &mut [Region], runs: &[Vec<Run>], roles: &[Role], positions: &[Vec3]) -> bool {
    if !roles.contains(&Role::Opposed) {
        return false;
    }
    let triangles_of = |role: Role| {
        let all = std::iter::zip(&*regions, runs).flat_map(|(region, runs)| runs.iter().map(move |run| (region, run)));
        let own = all.filter(move |(_, run)| roles[run.shell as usize] == role);
        own.flat_map(|(region, run)| region.triangles[run.span.clone()].iter().map(|triangle| (run.shell, triangle)))
    };
    let position_of = |vertex: u32| positions[vertex as usize].as_dvec3();

    // The lowest and the highest vertex along each axis stand for a shell.
    let mut outermost = BTreeMap::new();
    for (shell, triangle) in triangles_of(Role::Opposed) {
        for corner in triangle.map(position_of) {
            for (axis, [low, high]) in outermost.entry(shell).or_insert([[corner; 2]; 3]).iter_mut().enumerate() {
                *low = if corner[axis] < low[axis] { corner } else { *low };
                *high = if corner[axis] > high[axis] { corner } else { *high };
            }
        }
    }
    let mut probes = Vec::new();
    for (&shell, vertices) in &outermost {
        probes.extend(vertices.as_flattened().iter().map(|&position| Probe { position, shell, winding: 0 }));
    }
    probes.sort_by(|one, other| one.position.x.total_cmp(&other.position.x));

    let mut tests = 0;
    for (_, triangle) in triangles_of(Role::Outer) {
        let corners = triangle.map(position_of);
        let [a, b, c] = corners.map(|corner| corner.x);
        let first = probes.partition_point(|probe| probe.position.x < a.min(b).min(c));
        let end = probes.partition_point(|probe| probe.position.x <= a.max(b).max(c));
        tests += end - first;
        if tests > MAX_TESTS {
            return false;
        }
        probes[first..end].iter_mut().for_each(|probe| probe.winding += crossing_above(probe.position, corners));
    }

    let mut are_cavities = Vec::from_iter(roles.iter().map(|&role| role == Role::Opposed));
    probes.iter().for_each(|probe| are_cavities[probe.shell as usize] &= probe.winding > 0);
    for (region, runs) in std::iter::zip(regions, runs) {
        for run in runs.iter().filter(|run| are_cavities[run.shell as usize]) {
            region.triangles[run.span.clone()].iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
    }
    are_cavities.contains(&true)
}

/// 1 if a ray from the point along Z leaves a solid through the triangle, -1 if it enters there, and otherwise 0.
fn crossing_above(point: DVec3, corners: [DVec3; 3]) -> i32 {
    let [a, b, c] = corners.map(|corner| corner - point);
    let turns: i32 = [[a, b], [b, c], [c, a]].map(|[from, to]| edge_crossing(from.xy(), to.xy())).iter().sum();
    if f64::from(turns) * a.dot(b.cross(c)) > 0.0 { turns } else { 0 }
}

/// An edge's share of the turns that a polygon makes around the origin (Sunday 2001). The same edge backwards gives just the
/// opposite, so a ray through an edge counts for one of its two triangles.
fn edge_crossing(from: DVec2, to: DVec2) -> i32 {
    let side = from.perp_dot(to);
    i32::from(from.y <= 0.0 && to.y > 0.0 && side > 0.0) - i32::from(to.y <= 0.0 && from.y > 0.0 && side < 0.0)
}
