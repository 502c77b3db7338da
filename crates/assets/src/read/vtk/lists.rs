//! Files that list other files: multi-block and parallel datasets, and time series.

use serde::Deserialize;

use super::document::{Block, Content, Document, PieceFile, without_preamble};
use super::maxima;
use super::xml::{self, Element};
use crate::read::error::{Result, invalid};

/// What an XML file lists, or `None` if it holds data of its own.
pub(super) fn of_xml(root: &Element, step: usize) -> Result<Option<Document>> {
    let timeless = |content| Ok(Some(Document { times: Vec::new(), content }));
    if root.name == "File" && root.attribute("dataType").is_some() {
        let files = piece_files(root, "fileName", "extent")?;
        return timeless(Content::PieceFiles { files, scene_from_extent: None });
    }
    let body = xml::body(root)?;
    match &*body.name {
        "Collection" => collection(body, step).map(Some),
        "PImageData" | "PRectilinearGrid" | "PStructuredGrid" | "PUnstructuredGrid" | "PPolyData" => {
            let scene_from_extent = body.attribute("Spacing").map(|_| xml::scene_from_extent(body)).transpose()?;
            timeless(Content::PieceFiles { files: piece_files(body, "Source", "Extent")?, scene_from_extent })
        }
        "vtkOverlappingAMR" | "vtkHierarchicalBoxDataSet" => timeless(Content::Levels(blocks(body))),
        name if name.starts_with("vtk") => timeless(Content::Blocks(blocks(body))),
        _ => Ok(None),
    }
}

fn piece_files(parent: &Element, name_key: &str, extent_key: &str) -> Result<Vec<PieceFile>> {
    let mut files = Vec::new();
    for piece in parent.children("Piece") {
        if let Some(name) = piece.attribute(name_key) {
            files.push(PieceFile { name: name.to_owned(), extent: piece.extent(extent_key)? });
        }
    }
    Ok(files)
}

/// The blocks of a multi-block, partitioned or adaptively refined dataset.
fn blocks(parent: &Element) -> Vec<Block> {
    let is_block = |child: &&Element| ["Block", "Piece", "Partitions", "DataSet"].contains(&&*child.name);
    let block = |(index, child): (usize, &Element)| {
        let name = match (child.attribute("name"), child.attribute("level")) {
            (Some(name), _) => name.to_owned(),
            (None, Some(level)) => format!("level {level}"),
            (None, None) => format!("block {index}"),
        };
        let content = child
            .attribute("file")
            .map_or_else(|| Content::Blocks(blocks(child)), |file| Content::File(file.to_owned()));
        Block { name, content }
    };
    parent.children.iter().filter(is_block).enumerate().map(block).collect()
}

/// ParaView's .pvd file. A dataset without a time belongs to every step.
fn collection(body: &Element, step: usize) -> Result<Document> {
    let mut entries = Vec::new();
    for element in body.children("DataSet") {
        if let Some(file) = element.attribute("file") {
            let label = |key| element.attribute(key).filter(|_| key != "group" || element.attribute("part").is_none());
            let name = label("name").or(label("group")).map(str::to_owned);
            entries.push(Entry {
                file: file.to_owned(),
                time: element.numbers("timestep")?.map(|[time]| time),
                name: name.or_else(|| label("part").map(|part| format!("part {part}"))),
            });
        }
    }
    at_step(entries, step)
}

/// ParaView's .series file, which is JSON. A file without a time has its place in the list for one.
pub(super) fn series(bytes: &[u8], step: usize) -> Result<Document> {
    #[derive(Deserialize)]
    struct Series {
        files: Vec<File>,
    }
    #[derive(Deserialize)]
    struct File {
        name: String,
        time: Option<f64>,
    }

    maxima::SERIES_BYTES.check(bytes.len())?;
    let series: Series = serde_json::from_slice(without_preamble(bytes))
        .map_err(|error| invalid!("it is no list of files and times: {}", cyclorama_files::with_plain_quotes(error)))?;
    let entry = |(index, file): (usize, File)| Entry {
        file: file.name,
        time: Some(file.time.unwrap_or(index as f64)),
        name: None,
    };
    at_step(series.files.into_iter().enumerate().map(entry).collect(), step)
}

/// One file of a time series.
struct Entry {
    file: String,
    time: Option<f64>,
    name: Option<String>,
}

fn at_step(mut entries: Vec<Entry>, step: usize) -> Result<Document> {
    let times = entries.iter().filter_map(|entry| entry.time).collect();
    let has_parts = entries.iter().any(|entry| entry.name != entries[0].name);
    Document::at_step(times, step, |time| {
        entries.retain(|entry| entry.time.is_none() || entry.time == time);
        if entries.len() == 1 && !has_parts {
            return Ok(Content::File(entries.remove(0).file));
        }
        let block = |(index, entry): (usize, Entry)| Block {
            name: entry.name.filter(|_| has_parts).unwrap_or_else(|| format!("part {index}")),
            content: Content::File(entry.file),
        };
        Ok(Content::Blocks(entries.into_iter().enumerate().map(block).collect()))
    })
}
