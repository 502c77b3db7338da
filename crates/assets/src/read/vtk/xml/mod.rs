//! The XML formats: <https://docs.vtk.org/en/latest/design_documents/VTKFileFormats.html>.

mod compression;
mod decoder;
mod piece;
mod stream;
mod tree;

use glam::{DAffine3, DMat3, DVec3};

use self::decoder::Decoder;
use self::piece::PieceReader;
pub(super) use self::tree::Element;
use super::dataset::is_bookkeeping;
use super::document::{Content, Document, Request};
use super::{lists, maxima};
use crate::read::error::{Result, invalid};
use crate::read::text::{self, Words};

const DATASET_TYPES: [&str; 5] = ["ImageData", "RectilinearGrid", "StructuredGrid", "UnstructuredGrid", "PolyData"];

pub(super) fn parse(bytes: &[u8], request: Request) -> Result<Document> {
    let root = Element::parse(bytes, true)?;
    if let Some(list) = lists::of_xml(&root, request.step)? {
        return Ok(list);
    }
    let body = body(&root)?;
    if !DATASET_TYPES.contains(&&*body.name) {
        let reason = format!("datasets of the type {:?} are not read", body.name);
        return Ok(Document { times: Vec::new(), content: Content::Unread(reason) });
    }
    maxima::BLOCKS.check(body.children.len())?;

    let time_values = body.attribute("TimeValues").unwrap_or_default();
    maxima::STEPS.check(Words(time_values.as_bytes()).count())?;
    let times = Words(time_values.as_bytes()).map(text::number).collect::<Result<Vec<_>>>()?;
    Document::at_step(times.clone(), request.step, |time| {
        let mut reader = PieceReader {
            decoder: Decoder::new(&root, bytes.len())?,
            body,
            step: times.iter().position(|&listed| Some(listed) == time).unwrap_or(0),
            volume: request.volume,
            has_old_hexahedra: root.numbers("version").ok().flatten().is_some_and(|[version]| version < 2.1),
        };
        body.children("Piece").map(|piece| reader.read(piece)).collect::<Result<_>>().map(Content::Pieces)
    })
}

/// The element that is named for the type of the file.
pub(super) fn body<'a>(root: &'a Element<'a>) -> Result<&'a Element<'a>> {
    if root.name != "VTKFile" {
        return Err(invalid!("it is XML, but not a VTK file"));
    }
    let body = root.attribute("type").and_then(|name| root.children(name).next());
    body.or(root.children.first()).ok_or_else(|| invalid!("it holds no dataset"))
}

pub(super) fn scene_from_extent(image: &Element) -> Result<DAffine3> {
    let origin = image.numbers("Origin")?.map_or(DVec3::ZERO, DVec3::from);
    let spacing = image.numbers("Spacing")?.map_or(DVec3::ONE, DVec3::from);
    let direction =
        image.numbers("Direction")?.map_or(DMat3::IDENTITY, |rows| DMat3::from_cols_array(&rows).transpose());
    Ok(DAffine3::from_mat3_translation(direction * DMat3::from_diagonal(spacing), origin))
}

/// Whether the start of a file announces an image that spans three axes and has values.
pub(super) fn announces_volume(root: &Element, is_whole: bool) -> bool {
    let Some(image) = body(root).ok().filter(|body| body.name == "ImageData") else { return false };
    let piece = image.children("Piece").next();
    let extent = |element: &Element, key| element.extent(key).ok().flatten();
    let own_extent = piece.and_then(|piece| extent(piece, "Extent")).filter(|extent| extent.count() > 0);
    let is_field = |array: &Element| {
        decoder::sample(array).is_ok_and(|sample| sample.is_some())
            && !array.attribute("Name").is_some_and(is_bookkeeping)
    };
    let sections =
        image.children("Piece").flat_map(|piece| piece.children("PointData").chain(piece.children("CellData")));
    let has_field = sections.flat_map(|section| &section.children).any(is_field);
    // A file whose XML goes on beyond its start is long because it holds values.
    let goes_on = !is_whole && root.children("AppendedData").next().is_none();
    (has_field || goes_on) && own_extent.or(extent(image, "WholeExtent")).is_some_and(|extent| extent.is_solid())
}
