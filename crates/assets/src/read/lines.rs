//! Lines and loose points of the formats in which they share their vertices with faces.

use std::collections::HashSet;

use super::error::Result;
use super::faces::Seams;
use super::limits;
use crate::model::Mesh;

/// Removes the lines that run along an edge of a triangle. Some programs list every edge of a surface, which does not
/// ask for a wireframe.
pub(super) fn drop_face_edges<'a>(
    lines: &mut Vec<[u32; 2]>,
    triangles: impl Iterator<Item = &'a [u32; 3]>,
) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let undirected = |[a, b]: [u32; 2]| [a.min(b), a.max(b)];
    limits::probe_memory(32 * lines.len() as u64)?;
    let mut loose: HashSet<_> = lines.iter().copied().map(undirected).collect();
    for &[a, b, c] in triangles {
        for edge in [[a, b], [b, c], [c, a]] {
            loose.remove(&undirected(edge));
        }
    }
    lines.retain(|&line| loose.contains(&undirected(line)));
    Ok(())
}

/// The warning that `count` indices of lines or points were no use, if any were.
pub(super) fn bad_index_warning(count: usize) -> Option<String> {
    (count > 0).then(|| format!("lines and points are left out where an index names no vertex (indices: {count})"))
}

/// A mesh of these lines and the shared vertices that they use.
pub(super) fn lines_mesh(seams: &mut Seams<()>, lines: &[[u32; 2]]) -> Result<Mesh> {
    let (mesh, lines, _) = seams.split(lines.iter().map(|ends| ends.map(|vertex| (vertex, ()))))?;
    Ok(Mesh { lines, ..mesh })
}

/// A cloud of these shared vertices.
pub(super) fn points_mesh(seams: &mut Seams<()>, points: impl Iterator<Item = u32>) -> Result<Mesh> {
    let (mesh, ..) = seams.split(points.map(|vertex| [(vertex, ())]))?;
    Ok(mesh)
}

/// The vertices below `count` that none of the lines uses.
pub(super) fn unused<'a>(count: usize, lines: impl Iterator<Item = &'a [u32; 2]>) -> impl Iterator<Item = u32> {
    let mut is_used = vec![false; count];
    lines.flatten().for_each(|&vertex| is_used[vertex as usize] = true);
    (0..count as u32).filter(move |&vertex| !is_used[vertex as usize])
}
