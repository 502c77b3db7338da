//! Follows a collection through its files, and hands over one dataset at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::dataset::{DataSet, Geometry, GridPoints};
use super::document::{Content, Document, PieceFile, Request};
use super::{maxima, pieces};
use crate::Location;
use crate::read::error::{Result, invalid};
use crate::read::files::{self, SideFiles};
use crate::read::refuse_pointer;

/// What is known of a file once all its datasets have been handed over.
#[derive(Default)]
pub(super) struct Outline {
    pub parts: Vec<Part>,
    pub times: Vec<f64>,
    pub warnings: Vec<String>,
}

pub(super) struct Part {
    pub name: String,
    pub parent: Option<u32>,
}

/// Takes the pieces of one dataset, and the part that it is.
type Take<'a> = &'a mut dyn FnMut(Vec<DataSet>, Option<u32>) -> Result<()>;

struct Loader<'a> {
    files: &'a mut SideFiles,
    request: Request<'a>,
    take: Take<'a>,
    outline: Outline,
    /// Every file that has been read. One that is listed again would add nothing to the picture.
    seen: HashSet<PathBuf>,
    /// The files that lead to the present one.
    ancestors: Vec<PathBuf>,
}

/// Where in a collection some content is.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The file that holds it, as named from the first file's folder.
    file: &'a str,
    part: Option<u32>,
    depth: usize,
}

pub(super) fn load<'a>(path: &Path, request: Request<'a>, files: &'a mut SideFiles, take: Take<'a>) -> Result<Outline> {
    let mut loader =
        Loader { files, request, take, outline: Outline::default(), seen: HashSet::new(), ancestors: Vec::new() };
    let content = loader.parse(&files::read(path)?)?;
    if let Content::Unread(reason) = content {
        return Err(invalid!("{reason}"));
    }
    loader.visit(content, Place { file: "", part: None, depth: 0 })?;
    Ok(loader.outline)
}

impl Loader<'_> {
    /// The first file that has time steps gives those of the whole.
    fn parse(&mut self, bytes: &[u8]) -> Result<Content> {
        refuse_pointer(bytes)?;
        let Document { times, content } = Document::parse(bytes, self.request)?;
        // A list that has chosen a step names files that hold only that step.
        if !times.is_empty() && !matches!(content, Content::Pieces(_)) {
            self.request.step = 0;
        }
        if self.outline.times.is_empty() {
            self.outline.times = times;
        }
        Ok(content)
    }

    fn visit(&mut self, content: Content, place: Place) -> Result<()> {
        maxima::NESTING.check(place.depth)?;
        let depth = place.depth + 1;
        match content {
            Content::Pieces(pieces) => self.hand_over(pieces, place.part),
            Content::PieceFiles { files, scene_from_extent } => {
                let mut pieces = Vec::new();
                for file in files {
                    pieces.extend(self.read_piece(&file, place)?);
                }
                for piece in &mut pieces {
                    if let Geometry::Grid { points: GridPoints::Image(own), .. } = &mut piece.geometry {
                        *own = scene_from_extent.unwrap_or(*own);
                    }
                }
                self.hand_over(pieces, place.part)
            }
            Content::File(name) => {
                let file = beside(place.file, &name);
                self.visit_file(Place { file: &file, depth, ..place }).map_err(|cause| cause.at(name))
            }
            Content::Blocks(blocks) => blocks.into_iter().try_for_each(|block| {
                let parts = &mut self.outline.parts;
                maxima::BLOCKS.check(parts.len() + 1)?;
                let part = Some(parts.len() as u32);
                parts.push(Part { name: block.name, parent: place.part });
                self.visit(block.content, Place { part, depth, ..place })
            }),
            Content::Levels(levels) => {
                if levels.len() > 1 {
                    let warning =
                        "all its levels of refinement are drawn, and overlap unless their files hide refined cells";
                    self.outline.warnings.push(warning.to_owned());
                }
                self.visit(Content::Blocks(levels), place)
            }
            Content::Unread(reason) => {
                let name = place.part.map_or(place.file, |part| &self.outline.parts[part as usize].name);
                self.outline.warnings.push(format!("{name} is left out: {reason}"));
                Ok(())
            }
        }
    }

    fn visit_file(&mut self, place: Place) -> Result<()> {
        let path = self.files.locate_or_beside(place.file)?;
        if self.ancestors.contains(&path) {
            return Err(invalid!("it is listed within itself"));
        }
        let Some(content) = self.read_once(place.file)? else { return Ok(()) };
        self.ancestors.push(path);
        self.visit(content, place)?;
        self.ancestors.pop();
        Ok(())
    }

    fn read_once(&mut self, name: &str) -> Result<Option<Content>> {
        if !self.seen.insert(self.files.locate_or_beside(name)?) {
            return Ok(None);
        }
        // Pieces in different folders often share a name, so only a path of another machine is looked for elsewhere.
        let bytes = if is_absolute(name) { self.files.open_or_beside(name) } else { self.files.open(name) };
        self.parse(&bytes?).map(Some)
    }

    fn read_piece(&mut self, file: &PieceFile, place: Place) -> Result<Vec<DataSet>> {
        let mut pieces = match self.read_once(&beside(place.file, &file.name)).map_err(|cause| cause.at(&file.name))? {
            Some(Content::Pieces(pieces)) => pieces,
            Some(_) => return Err(invalid!("it is listed as a piece, but holds no dataset").at(&file.name)),
            None => Vec::new(),
        };
        if let ([piece], Some(extent)) = (&mut pieces[..], file.extent) {
            pieces::renumber(piece, extent);
        }
        Ok(pieces)
    }

    fn hand_over(&mut self, mut pieces: Vec<DataSet>, part: Option<u32>) -> Result<()> {
        for piece in &mut pieces {
            self.outline.warnings.append(&mut piece.warnings);
        }
        pieces.retain(|piece| piece.geometry.count(Location::Points) > 0);
        if pieces.is_empty() {
            return Ok(());
        }
        let mut pieces = pieces::join_grids(pieces)?;
        self.outline.warnings.append(&mut pieces[0].warnings);
        (self.take)(pieces, part)
    }
}

fn is_absolute(name: &str) -> bool {
    matches!(name.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

/// The path of the file that `lister` calls `name`.
fn beside(lister: &str, name: &str) -> String {
    match lister.rsplit_once(['/', '\\']) {
        Some((folder, _)) if !is_absolute(name) => format!("{folder}/{name}"),
        _ => name.to_owned(),
    }
}
