//! Transfer functions from files: a table of points, or a colour map that ParaView exported.

mod paraview;
mod table;

use std::path::Path;

use crate::read::error::{Cause, Result, invalid};
use crate::read::{ReadError, limits};
use crate::volume::Transfer;

const MOST_BYTES: u64 = 64 << 20;

/// A function as its file gives it.
#[derive(Debug, Clone, PartialEq)]
pub struct TransferFile {
    /// In the volume's values.
    pub transfer: Transfer,
    /// Whether the file placed points by the window, and not by the volume's values alone.
    pub follows_window: bool,
}

/// Reads a function for a volume of which the values in `window` are to be shown.
pub fn read_transfer(path: &Path, window: [f64; 2]) -> Result<TransferFile, ReadError> {
    let read = || {
        let text = cyclorama_files::read_text(path, MOST_BYTES)?;
        let file = match text.trim_start().chars().next() {
            None => return Err(Cause::Empty),
            Some('[' | '{') => paraview::read(&text, window)?,
            Some(_) => table::read(&text, window)?,
        };
        let [least, most] = file.transfer.window();
        if least < most { Ok(file) } else { Err(invalid!("it needs points at two values at least")) }
    };
    read().map_err(|cause| ReadError::new(path, cause))
}

fn add<const N: usize>(points: &mut Vec<(f64, [f32; N])>, value: f64, levels: [f64; N]) -> Result<()> {
    limits::TRANSFER_POINTS.check(points.len() as u64 + 1)?;
    if let Some(level) = levels.iter().find(|level| !(0.0..=1.0).contains(*level)) {
        return Err(invalid!("colours and opacities run from 0 to 1, and this is {level}"));
    }
    if !(-1e30..1e30).contains(&value) || points.last().is_some_and(|last| last.0 > value) {
        return Err(invalid!("values must be finite and never fall, and this is {value}"));
    }
    points.push((value, levels.map(|level| level as f32)));
    Ok(())
}
