//! Point clouds as tables of text: XYZ, Leica's PTS, and what spreadsheets and CloudCompare save.

mod columns;

use glam::DVec3;

use self::columns::{Columns, Separator};
use super::Contents;
use super::error::{Cause, Result, invalid};
use super::faces::place_once;
use super::vertices::{VertexBlock, Vertices};
use super::{limits, text};
use crate::model::{Material, Model};

pub(super) fn read(file: &[u8], extension: &str) -> Result<Contents> {
    let file = text::plain(file)?;
    let (head, body) = split_head(file)?;
    let mut model = Model { materials: vec![Material::default()], ..Model::default() };
    // CloudCompare puts the number of points between the names and the table.
    let above = text::lines(head).filter(|line| count(line).is_none()).last();
    let columns = Columns::of(above, body, extension, &mut model.warnings);
    // PTS puts the number of points before each scan.
    let has_counts = extension == "pts";
    let mut promised = text::lines(head).filter(|_| has_counts).filter_map(count).last().unwrap_or(0);

    let parse = |block: &&[u8]| {
        let (mut parsed, mut promised, mut fields) = (VertexBlock::default(), 0_u64, Vec::new());
        for line in text::lines(block).filter(|line| !is_remark(line)) {
            match has_counts.then(|| count(line)).flatten() {
                Some(count) => promised = promised.saturating_add(count),
                None => {
                    point(&columns, line, &mut fields, &mut parsed).map_err(|cause| text::at_line(cause, file, line))?
                }
            }
        }
        Ok((parsed, promised))
    };
    let mut vertices = Vertices::default();
    text::in_order(&text::blocks(body, |_| true), parse, |(parsed, count)| {
        promised = promised.saturating_add(count);
        vertices.append(&parsed)
    })?;

    let found = vertices.mesh.positions.len();
    if promised > found as u64 {
        return Err(Cause::Truncated(format!("it promises {promised} points, and holds {found}")));
    }
    place_once(model, vec![vertices.mesh], found)
}

fn count(line: &[u8]) -> Option<u64> {
    str::from_utf8(line).ok()?.parse().ok()
}

/// A comment, or the empty row of a spreadsheet. A failed formula is neither.
fn is_remark(line: &[u8]) -> bool {
    let is_failure = || {
        ["#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"].iter().any(|mark| line.starts_with(mark.as_bytes()))
    };
    line.starts_with(b"#") && !is_failure()
        || line.starts_with(b"//")
        || line.iter().all(|byte| b",;\" \t".contains(byte))
}

/// Titles, counts and the names of the columns; then everything from the first point on.
fn split_head(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let mut follows_names = false;
    for line in text::lines(file).take(limits::HEADER_LINES.most as usize) {
        let separator = Separator::of(line);
        let numbers =
            |fields| separator.fields(line).take(fields).filter(|field| separator.number(field).is_ok()).count();
        // A damaged first point must not pass for a title, so two numbers are enough.
        if !is_remark(line) && (numbers(2) == 2 || follows_names && numbers(usize::MAX) >= 2) {
            return Ok(file.split_at(text::offset_in(file, line)));
        }
        follows_names = Columns::named(line, separator).is_some();
    }
    Err(invalid!("it is not a table of points: no line starts with x, y and z"))
}

fn point<'a>(columns: &Columns, line: &'a [u8], fields: &mut Vec<&'a [u8]>, parsed: &mut VertexBlock) -> Result<()> {
    fields.clear();
    fields.extend(columns.separator.fields(line).take(columns.needed()));
    if fields.len() < columns.needed() {
        return Err(invalid!("it has {} of {} columns; the file may be truncated", fields.len(), columns.needed()));
    }
    let number = |column: usize| columns.separator.number(fields[column]);
    let vector = |[x, y, z]: [usize; 3]| Ok::<_, Cause>(DVec3::new(number(x)?, number(y)?, number(z)?));
    parsed.positions.push(vector(columns.position)?);
    parsed.normals.extend(columns.normal.map(vector).transpose()?.map(|normal| normal.as_vec3()));
    parsed.colors.extend(columns.color.map(vector).transpose()?.map(|color| color.as_vec3()));
    Ok(())
}
