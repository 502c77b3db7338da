//! Wavefront OBJ as a warp: positions span -1 to 1 and texture coordinates 0 to 1, both upwards.

use std::collections::HashMap;

use glam::Vec2;

use super::grid::{flip, node};
use super::{Outcome, lines, numbers};
use crate::WarpMesh;
use crate::import::syntax::excerpt;

/// The viewport's sides are at `half_width` and its negative.
pub fn read(text: &str, half_width: f32) -> Outcome<WarpMesh> {
    let (mut positions, mut sources, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    let mut mesh = WarpMesh::default();
    for (line, written) in lines(text) {
        let mut words = written.split_whitespace();
        match words.next() {
            Some("v") => {
                let [x, y] = numbers(line, "x and y", words)?;
                positions.push(flip((Vec2::new(x / half_width, y) + 1.0) / 2.0));
            }
            Some("vt") => sources.push(flip(numbers(line, "u and v", words)?.into())),
            Some("f") => {
                let mut corners = Vec::new();
                for word in words {
                    let mut parts = word.split('/');
                    let position = parts.next().unwrap_or_default();
                    // Without an index of its own, a texture coordinate goes with the position of its number.
                    let source = parts.next().filter(|source| !source.is_empty()).unwrap_or(position);
                    let lacking = |what: &str| format!("line {line}: the corner \"{}\" has no {what}", excerpt(word));
                    let position = index(position, positions.len()).ok_or_else(|| lacking("position"))?;
                    let source = index(source, sources.len()).ok_or_else(|| lacking("texture coordinate"))?;
                    corners.push(*known.entry((position, source)).or_insert_with(|| {
                        mesh.vertices.push(node(positions[position], sources[source]));
                        mesh.vertices.len() as u32 - 1
                    }));
                }
                if corners.len() < 3 {
                    return Err(format!("line {line}: a face needs three corners"));
                }
                mesh.triangles.extend(corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]));
            }
            _ => {}
        }
    }
    Ok(mesh)
}

/// Indices count from 1, or back from the last of `count`.
fn index(written: &str, count: usize) -> Option<usize> {
    let index: isize = written.parse().ok()?;
    if index < 0 { count.checked_add_signed(index) } else { (index as usize).checked_sub(1).filter(|&at| at < count) }
}
