//! What one file holds, whichever of VTK's formats it has.

use glam::DAffine3;

use super::dataset::{DataSet, Extent};
use super::{legacy, lists, xml};
use crate::read::VolumeOptions;
use crate::read::error::{Result, invalid};

/// Which part of a file is wanted.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub step: usize,
    /// If only a volume is wanted, what chooses its field.
    pub volume: Option<&'a VolumeOptions>,
}

pub(super) struct Document {
    /// Those of all steps. This is empty unless there are several.
    pub times: Vec<f64>,
    /// That of the step that was asked for.
    pub content: Content,
}

pub(super) enum Content {
    /// The pieces of one dataset.
    Pieces(Vec<DataSet>),
    /// The same, with each piece in a file of its own.
    PieceFiles {
        files: Vec<PieceFile>,
        scene_from_extent: Option<DAffine3>,
    },
    File(String),
    Blocks(Vec<Block>),
    /// Blocks of which the finer lie within the coarser.
    Levels(Vec<Block>),
    /// Data that has no geometry or is not read, with the reason.
    Unread(String),
}

pub(super) struct PieceFile {
    pub name: String,
    /// Where it lies in the whole, if that is a grid.
    pub extent: Option<Extent>,
}

pub(super) struct Block {
    pub name: String,
    pub content: Content,
}

impl Document {
    pub fn parse(bytes: &[u8], request: Request) -> Result<Self> {
        match Syntax::of(bytes) {
            Some(Syntax::Legacy) => Ok(Self { times: Vec::new(), content: legacy::parse(bytes)? }),
            Some(Syntax::Xml) => xml::parse(bytes, request),
            Some(Syntax::Json) => lists::series(bytes, request.step),
            None if bytes.starts_with(b"\x89HDF") => {
                Err(invalid!("it is VTKHDF, which is not read; save it as VTK XML"))
            }
            None => Err(invalid!("it is not a VTK file, which starts with \"# vtk DataFile\" or is XML")),
        }
    }

    /// Sorts the times that a file names, and has `content` read what belongs to that of one step.
    pub fn at_step(
        mut times: Vec<f64>,
        step: usize,
        content: impl FnOnce(Option<f64>) -> Result<Content>,
    ) -> Result<Self> {
        if !times.iter().all(|time| time.is_finite()) {
            return Err(invalid!("one of its times is not a finite number"));
        }
        times.sort_by(f64::total_cmp);
        times.dedup();
        if times.len() < 2 {
            return Ok(Self { times: Vec::new(), content: content(times.first().copied())? });
        }
        match times.get(step) {
            Some(&time) => Ok(Self { times, content: content(Some(time))? }),
            None => Err(invalid!("it has no step {step}; its steps are 0 to {}", times.len() - 1)),
        }
    }
}

pub(super) enum Syntax {
    Legacy,
    Xml,
    Json,
}

impl Syntax {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match without_preamble(bytes).first()? {
            b'#' => Some(Self::Legacy),
            b'<' => Some(Self::Xml),
            b'{' => Some(Self::Json),
            _ => None,
        }
    }
}

/// Leaves out a byte-order mark and white space.
pub(super) fn without_preamble(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}
