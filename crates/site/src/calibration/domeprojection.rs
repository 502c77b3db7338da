//! Domeprojection's CSV: a table of a grid's nodes, and beside it a table of one view.

use std::path::Path;

use glam::Vec2;

use super::grid::{self, node};
use super::{Outcome, numbers};
use crate::{Angles, Frustum, WarpMesh};

/// Each row's line, and its values in the columns `names`. A table without a header has just those, in that order.
fn table<const N: usize>(text: &str, names: [&str; N]) -> Outcome<Vec<(usize, [f32; N])>> {
    let (mut columns, mut rows, mut has_header) = (std::array::from_fn::<_, N, _>(|column| column), Vec::new(), false);
    for (line, written) in (1..).zip(text.lines()) {
        // A spreadsheet that parts cells by semicolons or tabs may write decimal commas.
        let written = if written.contains([';', '\t']) { written.replace(',', ".") } else { written.into() };
        let cells: Vec<&str> =
            written.split([';', ',', '\t']).map(|cell| cell.trim().trim_matches('"').trim()).collect();
        let named = names.map(|name| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
        if named.iter().all(Option::is_some) {
            (columns, has_header) = (named.map(Option::unwrap_or_default), true);
        } else if has_header && cells.iter().any(|cell| !cell.is_empty()) || cells[0].parse::<f32>().is_ok() {
            let values = columns.iter().map_while(|&column| cells.get(column).copied());
            rows.push((line, numbers(line, &names.join(";"), values)?));
        }
    }
    Ok(rows)
}

pub fn read(text: &str) -> Outcome<WarpMesh> {
    let rows = table(text, ["x", "y", "u", "v", "column", "row"])?;
    let count =
        |axis: usize| rows.iter().map(|(_, values)| (values[axis] as usize).saturating_add(1)).max().unwrap_or(0);
    let (width, height) = (count(4), count(5));
    if rows.is_empty() {
        return Err("it has no row of x;y;u;v;column;row".into());
    }
    if width.min(height) < 2 || width.checked_mul(height) != Some(rows.len()) {
        return Err(format!(
            "its columns and rows span a grid of {width} by {height}, but it has {} nodes",
            rows.len()
        ));
    }
    let mut nodes = vec![None; rows.len()];
    for (line, [x, y, u, v, column, row]) in rows {
        if nodes[row as usize * width + column as usize].replace(node(Vec2::new(x, y), Vec2::new(u, v))).is_some() {
            return Err(format!("line {line}: column {column} of row {row} is there twice"));
        }
    }
    Ok(grid::mesh(&nodes, width))
}

/// The view in the file whose name has `frustum` in place of `mesh` or `warpmap`, if there is one.
pub fn frustum_beside(mesh: &Path) -> Outcome<Option<Frustum>> {
    let name = mesh.file_name().unwrap_or_default().to_string_lossy();
    let parts = ["warpmap", "mesh"].into_iter().find_map(|word| name.rsplit_once(word));
    let path = parts.map(|(before, after)| mesh.with_file_name(format!("{before}frustum{after}")));
    let Some(path) = path.filter(|path| path.exists()) else { return Ok(None) };
    let frustum = super::read(&path).and_then(|bytes| frustum(&crate::files::text(&bytes)));
    frustum.map(Some).map_err(|cause| format!("{}: {cause}", path.display()))
}

fn frustum(text: &str) -> Outcome<Frustum> {
    let rows = table(text, ["x", "y", "z", "heading", "pitch", "bank", "left", "right", "bottom", "top"])?;
    let [_, _, _, yaw, pitch, roll, left, right, down, up] = rows.first().ok_or("it has no view")?.1.map(f64::from);
    // The vendor's left and bottom are signed. SGCT writes them positive outwards, and gives a width of 0.
    let has_no_width = table(text, ["width", "top"]).is_ok_and(|rows| rows.first().is_some_and(|row| row.1[0] == 0.0));
    let sign = if left >= right || has_no_width && text.contains("width") { -1.0 } else { 1.0 };
    let frustum = Frustum { orientation: Angles { yaw, pitch, roll }, left: left * sign, right, down: down * sign, up };
    frustum.checked()
}
