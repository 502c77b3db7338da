//! The legacy format, up to version 5.1: <https://docs.vtk.org/en/latest/design_documents/VTKFileFormats.html>.

mod arrays;
mod cursor;
mod geometry;

use self::arrays::Arrays;
use self::cursor::Cursor;
use self::geometry::Sections;
use super::document::{Block, Content};
use super::maxima;
use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{self, Words};

struct Header {
    version: f64,
    dataset_type: String,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Content> {
    read_file(&mut Cursor::new(bytes), 0)
}

/// Whether the start of a file announces an image that spans three axes and has values.
pub(super) fn announces_volume(start: &[u8]) -> bool {
    let mut cursor = Cursor::new(start);
    if !read_header(&mut cursor).is_ok_and(|header| header.dataset_type == "STRUCTURED_POINTS") {
        return false;
    }
    let mut sections = Sections::default();
    while let Some(keyword) = cursor.keyword() {
        let read = match &*keyword {
            "FIELD" => Arrays::default().read(&keyword, &mut cursor),
            "POINT_DATA" | "CELL_DATA" => cursor.count().map(drop),
            "SCALARS" | "COLOR_SCALARS" | "VECTORS" | "NORMALS" | "TENSORS" | "TENSORS6" => break,
            _ => sections.read(&keyword, &mut cursor).map(drop),
        };
        if read.is_err() {
            return false;
        }
        if keyword.ends_with("_DATA") && cursor.accept("FIELD") {
            break;
        }
    }
    let has_values = cursor.words.next().is_some();
    has_values && sections.extent.is_some_and(|extent| extent.is_solid())
}

fn read_header(cursor: &mut Cursor) -> Result<Header> {
    let signature = cursor.line();
    if !Words(signature.strip_prefix(b"#").unwrap_or_default())
        .next()
        .is_some_and(|word| word.eq_ignore_ascii_case(b"vtk"))
    {
        return Err(invalid!("it is not a VTK file, which starts with \"# vtk DataFile\" or is XML"));
    }
    let version = Words(signature).last().and_then(|word| text::number(word).ok()).unwrap_or(0.0);
    let _title = cursor.line();
    cursor.is_binary = match cursor.keyword().as_deref() {
        Some("ASCII") => false,
        Some("BINARY") => true,
        _ => return Err(invalid!("its third line is neither ASCII nor BINARY")),
    };
    let dataset_type = match cursor.keyword().as_deref() {
        Some("DATASET") => cursor.keyword().ok_or_else(|| Cause::Truncated("it ends after DATASET".to_owned()))?,
        Some("FIELD") => "FIELD".to_owned(),
        _ => return Err(invalid!("its fourth line names no DATASET")),
    };
    Ok(Header { version, dataset_type })
}

/// Reads a whole file, or one that is a block within another.
fn read_file(cursor: &mut Cursor, depth: usize) -> Result<Content> {
    maxima::NESTING.check(depth)?;
    let header = read_header(cursor)?;
    match &*header.dataset_type {
        "POLYDATA" | "UNSTRUCTURED_GRID" | "STRUCTURED_GRID" | "RECTILINEAR_GRID" | "STRUCTURED_POINTS" => {
            read_dataset(cursor, &header)
        }
        "MULTIBLOCK" | "MULTIPIECE" | "PARTITIONED" | "PARTITIONED_COLLECTION" => read_blocks(cursor, depth),
        "FIELD" | "TABLE" => Err(invalid!("it holds only arrays of values, without points or cells")),
        other => Err(invalid!("datasets of the type {other:?} are not read; save it as an unstructured grid")),
    }
}

fn read_dataset(cursor: &mut Cursor, header: &Header) -> Result<Content> {
    let mut sections = Sections::default();
    let mut arrays = Arrays::default();
    while let Some(keyword) = cursor.keyword().filter(|keyword| keyword != "ENDCHILD") {
        if keyword.starts_with('#') {
            cursor.line();
            continue;
        }
        let read = match sections.read(&keyword, cursor) {
            Ok(false) => arrays.read(&keyword, cursor),
            other => other.map(drop),
        };
        read.map_err(|cause| cause.at(text::quoted(keyword.as_bytes())))?;
    }
    Ok(Content::Pieces(vec![arrays.into_dataset(sections.into_geometry(header)?)]))
}

/// Each block is a whole file between `CHILD type [name]` and `ENDCHILD`.
fn read_blocks(cursor: &mut Cursor, depth: usize) -> Result<Content> {
    if !cursor.accept("CHILDREN") {
        return Err(invalid!("it does not say how many CHILDREN it has"));
    }
    let count = cursor.count()?;
    cursor.blocks += count;
    maxima::BLOCKS.check(cursor.blocks)?;
    let mut blocks = Vec::new();
    for index in 0..count {
        if !cursor.accept("CHILD") {
            return Err(invalid!("it has only {index} of its {count} blocks"));
        }
        cursor.word()?;
        let name = match cursor.line() {
            [b'[', name @ .., b']'] => String::from_utf8_lossy(name).into_owned(),
            _ => format!("block {index}"),
        };
        if !cursor.accept("ENDCHILD") {
            let content = read_file(cursor, depth + 1).map_err(|cause| cause.at(&name))?;
            blocks.push(Block { name, content });
        }
    }
    // Only values of the whole and the order of its parts may follow.
    while cursor.keyword().is_some_and(|keyword| keyword != "ENDCHILD") {}
    Ok(Content::Blocks(blocks))
}
