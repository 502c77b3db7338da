//! Point clouds as tables of text: XYZ, Leica's PTS, and what spreadsheets, ParaView and CloudCompare save.

mod colors;
mod columns;
mod guess;
mod head;
mod names;
mod rows;
mod sample;

use std::path::Path;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use self::columns::Columns;
use self::head::Head;
use self::rows::{Cell, Rows, Separator};
use self::sample::Sample;
use super::error::{Cause, Result, invalid};
use super::faces::place_once;
use super::photographs;
use super::vertices::{UNPAINTED, VertexBlock, Vertices};
use super::{Contents, extension, limits, text};
use crate::model::Model;

pub(super) fn read(file: &[u8], path: &Path) -> Result<Contents> {
    let decoded = cyclorama_files::text(file);
    let file = text::plain(decoded.as_bytes())?;
    let head = Head::of(file)?;
    let blocks = blocks(head.body);
    // PTS puts the number of points before each scan.
    let has_counts = extension(path) == "pts";
    let mut promised = text::lines(head.text).filter(|_| has_counts).filter_map(count).last().unwrap_or(0);

    let mut model = Model { materials: vec![photographs::bare_material()], ..Model::default() };
    let table = Table::of(head, &blocks, path, &mut model.warnings)?;
    let mut vertices = Vertices::default();
    let parse = |block: &&[u8]| {
        let mut rows = Rows::new(block, table.separator, table.columns.needed());
        table.points(&mut rows, has_counts).map_err(|cause| text::at_line(cause, file, rows.line))
    };
    text::in_order(&blocks, parse, |(parsed, count)| {
        promised = promised.saturating_add(count);
        vertices.append(&parsed)
    })?;

    let found = vertices.mesh.positions.len();
    if promised > found as u64 {
        return Err(Cause::Truncated(format!("it promises {promised} points, and holds {found}")));
    }
    place_once(model, vec![vertices.mesh], found)
}

/// The number on a line that holds nothing else.
fn count(line: &[u8]) -> Option<u64> {
    str::from_utf8(line.trim_ascii()).ok()?.parse().ok()
}

/// Whether a label marks the row in which a spreadsheet adds up the others.
#[inline]
fn is_total(label: &[u8]) -> bool {
    let word = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum"].iter().any(|total| word.eq_ignore_ascii_case(total.as_bytes()))
}

/// Runs of whole rows. If a quoted cell may hold a line end, nothing but reading in order tells where a row starts.
fn blocks(body: &[u8]) -> Vec<&[u8]> {
    let mut blocks = text::blocks(body, |_| true);
    // A block is cut before the white space that ends its last line, but a tab there leads an empty cell.
    for block in &mut blocks {
        let start = text::offset_in(body, block);
        let end = start + block.len();
        *block = &body[start..end + rows::first_line(&body[end..]).len()];
    }
    let is_divisible =
        |block: &&[u8]| memchr::memchr(b'"', block).is_none() || !text::lines(block).any(rows::has_open_quote);
    if blocks.par_iter().all(is_divisible) { blocks } else { vec![body] }
}

/// How the rows of one table are read.
struct Table<'a> {
    separator: Separator,
    columns: Columns,
    /// Whether a comma in a quoted number may as well stand between its thousands.
    has_doubtful_commas: bool,
    /// Tables that were joined into one file repeat it.
    line_of_names: Option<&'a [u8]>,
    /// The last row, if it has no line end and the rows before it are all complete. If it is short, it was cut off.
    open_row: Option<&'a [u8]>,
}

impl<'a> Table<'a> {
    fn of(head: Head<'a>, blocks: &[&[u8]], path: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        let mut separator = head.separator;
        let mut sample = Sample::of(blocks, separator);
        // Tabs may only align the columns, and then two in a row do not make an empty cell.
        let has_cells = head.names.as_ref().map_or(sample.is_rectangular(), |names| names.fits_tabs(&sample));
        if separator == Separator::Tab && !has_cells {
            separator = Separator::Space;
            sample = Sample::of(blocks, separator);
        }

        let line_of_names = head.names.as_ref().map(|names| names.line);
        let named = head.names.map(|names| names.columns(&sample, separator, head.body, warnings));
        let columns = match named.transpose()?.flatten() {
            Some(columns) => columns,
            None => {
                let title = [path.file_name().unwrap_or_default().as_encoded_bytes(), head.text].concat();
                guess::columns(&sample, &extension(path), &String::from_utf8_lossy(&title).to_uppercase(), warnings)?
            }
        };
        let has_doubtful_commas = separator == Separator::Comma && !sample.has_decimal_commas();
        let is_ragged = sample.rows.iter().rev().skip(1).any(|row| row.len() < columns.needed());
        let open_row = head.body.rsplit(|byte| b"\r\n".contains(byte)).next().filter(|_| !is_ragged);
        Ok(Self { separator, columns, has_doubtful_commas, line_of_names, open_row })
    }

    /// The points of the rows, and the sum of the counts among them.
    fn points(&self, rows: &mut Rows, has_counts: bool) -> Result<(VertexBlock, u64)> {
        let mut parsed = VertexBlock::default();
        let mut promised = 0_u64;
        let needed = self.columns.needed();
        while rows.advance()? {
            let found = rows.cells.len();
            if rows.cells.first().is_some_and(|label| is_total(label)) {
                continue;
            }
            let is_open = || self.open_row.is_some_and(|row| row.as_ptr() == rows.line.as_ptr());
            if found >= needed || self.columns.are_whole_in(found) && !is_open() {
                match self.point(&rows.cells, &mut parsed) {
                    Err(_) if self.line_of_names == Some(rows.line.trim_ascii()) => {}
                    outcome => outcome?,
                }
            } else if let Some(count) = count(rows.line).filter(|_| has_counts) {
                promised = promised.saturating_add(count);
            } else {
                return Err(invalid!("it has {found} of {needed} columns; the file may be truncated"));
            }
        }
        Ok((parsed, promised))
    }

    #[inline]
    fn point(&self, cells: &[Cell], parsed: &mut VertexBlock) -> Result<()> {
        let Columns { position, normal, color } = self.columns;
        // A point that lacks a coordinate is left out later, with those that are not finite.
        let position = self.vector(cells, position)?.unwrap_or(DVec3::NAN);
        limits::append(&mut parsed.positions, &[position])?;
        if let Some(columns) = normal {
            let normal = self.vector(cells, columns)?.map_or(Vec3::ZERO, DVec3::as_vec3);
            limits::append(&mut parsed.normals, &[normal])?;
        }
        if let Some(columns) = color {
            let color = self.vector(cells, columns)?.map_or(UNPAINTED, DVec3::as_vec3);
            limits::append(&mut parsed.colors, &[color])?;
        }
        Ok(())
    }

    /// `None` if one of its cells is empty or absent.
    #[inline]
    fn vector(&self, cells: &[Cell], columns: [usize; 3]) -> Result<Option<DVec3>> {
        let mut vector = DVec3::ZERO;
        for (axis, column) in columns.into_iter().enumerate() {
            let Some(cell) = cells.get(column).map(|cell| &**cell) else { return Ok(None) };
            vector[axis] = match fast_float2::parse(cell) {
                Ok(number) => number,
                Err(_) if rows::is_missing(cell) => return Ok(None),
                Err(_) if self.has_doubtful_commas => rows::check_comma(cell).and(rows::number(cell))?,
                Err(_) => rows::number(cell)?,
            };
        }
        Ok(Some(vector))
    }
}
