//! Reads warp meshes and masks.

mod bourke;
mod domeprojection;
mod grid;
mod mask;
pub(crate) mod mpcdi;
mod obj;
mod pfm;
pub(crate) mod sciss;
mod simcad;
#[cfg(test)]
pub(crate) mod tests;

use std::path::Path;

use glam::{BVec2, UVec2, Vec2};

use self::pfm::{Layout, Pfm};
use crate::{Correction, Eye, Flip, MaskFile, SiteError, WarpAndBlend, WarpFile, WarpFormat, WarpMesh, WarpValues};

/// A PFM with a sample for each pixel of an 8K projector takes four fifths of this.
const MAX_BYTES: u64 = 512 << 20;

/// The error is the cause, and begins with its line if it has one.
type Outcome<T> = Result<T, String>;

/// Reads the files of a viewport of `size` pixels. `eye` picks the half of a file that holds two.
pub fn load(correction: &Correction, size: UVec2, eye: Eye) -> Result<WarpAndBlend, SiteError> {
    let mut calibration = correction.warp.as_ref().map_or(Ok(WarpAndBlend::default()), |file| warp(file, size, eye))?;
    let mask = |file: &MaskFile| {
        let mask = read(&file.path).and_then(|bytes| mask::read(&bytes, file.gamma));
        mask.map(|mask| mask::mirrored(mask, file.mirror))
            .map_err(|cause| SiteError::Calibration { path: file.path.clone(), cause })
    };
    calibration.blend = correction.blend.as_ref().map(mask).transpose()?.or(calibration.blend);
    calibration.black_level = correction.black_level.as_ref().map(mask).transpose()?.or(calibration.black_level);
    Ok(calibration)
}

/// The format that a file is said to have, or that its extension stands for.
pub fn format(file: &WarpFile) -> Result<WarpFormat, SiteError> {
    let extension = file.path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    Ok(match (file.format, extension.as_str()) {
        (Some(format), _) => format,
        (_, "mpcdi" | "xml" | "zip") => WarpFormat::Mpcdi,
        (_, "data") => WarpFormat::Bourke,
        (_, "obj") => WarpFormat::Obj,
        (_, "sgc") => WarpFormat::Sciss,
        (_, "csv") => WarpFormat::Domeprojection,
        (_, "pfm") => WarpFormat::Pfm,
        (_, "simcad") => WarpFormat::Simcad,
        _ => {
            let cause =
                "a warp is .mpcdi, .data, .obj, .sgc, .csv, .pfm or .simcad, unless its \"format\" is given".into();
            return Err(SiteError::Calibration { path: file.path.clone(), cause });
        }
    })
}

fn warp(file: &WarpFile, size: UVec2, eye: Eye) -> Result<WarpAndBlend, SiteError> {
    let unusable = |cause| SiteError::Calibration { path: file.path.clone(), cause };
    // Opened first, so that a folder is called a folder, and is not blamed for lacking an extension.
    cyclorama_files::open(&file.path).map_err(|cause| unusable(cause.to_string()))?;
    let format = format(file)?;
    let aspect = size.x as f32 / size.y as f32;
    let read_it = || {
        let text = || read(&file.path).map(|bytes| crate::files::text(&bytes));
        let loose = |usual| Layout { values: file.values.unwrap_or(usual), flip_rows: file.flip_rows, ..Layout::LOOSE };
        let (mesh, frustum) = match format {
            WarpFormat::Mpcdi => return mpcdi::read(file),
            WarpFormat::Bourke => (bourke::read(&text()?, aspect)?, None),
            WarpFormat::Obj => (obj::read(&text()?, 1.0)?, None),
            WarpFormat::MirrorObj => (obj::read(&text()?, aspect)?, None),
            WarpFormat::Simcad => (simcad::read(&text()?)?, None),
            WarpFormat::Sciss => sciss::read(&read(&file.path)?).map(|(mesh, frustum)| (mesh, Some(frustum)))?,
            WarpFormat::Domeprojection => {
                let frustum = file.use_frustum.then(|| domeprojection::frustum_beside(&file.path));
                (domeprojection::read(&text()?)?, frustum.transpose()?.flatten())
            }
            WarpFormat::Pfm => (Pfm::read(&read(&file.path)?)?.warp(loose(WarpValues::Sources))?, None),
            WarpFormat::PfmPair => {
                (Pfm::read(&read(&file.path)?)?.half(eye)?.warp(loose(WarpValues::Positions))?, None)
            }
        };
        Ok(WarpAndBlend { warp: Some(mesh), frustum, ..WarpAndBlend::default() })
    };
    let checked = read_it().and_then(|calibration: WarpAndBlend| {
        calibration.warp.as_ref().map_or(Ok(()), check)?;
        Ok(WarpAndBlend {
            warp: calibration.warp.map(|mesh| mirrored(mesh, file.mirror)),
            blend: calibration.blend.map(|mask| mask::mirrored(mask, file.mirror)),
            black_level: calibration.black_level.map(|mask| mask::mirrored(mask, file.mirror)),
            frustum: calibration.frustum.filter(|_| file.use_frustum),
        })
    });
    checked.map_err(unusable)
}

fn mirrored(mut mesh: WarpMesh, flip: Flip) -> WarpMesh {
    let axes = BVec2::new(flip.x(), flip.y());
    for vertex in &mut mesh.vertices {
        vertex.position = Vec2::select(axes, 1.0 - vertex.position, vertex.position);
    }
    mesh
}

fn check(mesh: &WarpMesh) -> Outcome<()> {
    let is_sound = |vertex: &crate::WarpVertex| {
        [vertex.position, vertex.source].iter().all(|point| point.abs().cmplt(Vec2::splat(1e6)).all())
            && vertex.intensity.is_finite()
    };
    match mesh.vertices.iter().position(|vertex| !is_sound(vertex)) {
        Some(index) => Err(format!("node {} is not a number, or is far out of range", index + 1)),
        None if mesh.triangles.is_empty() => Err("it has no triangle that can be used".into()),
        None => Ok(()),
    }
}

fn read(path: &Path) -> Outcome<Vec<u8>> {
    cyclorama_files::read(path, MAX_BYTES).map_err(|cause| cause.to_string())
}

/// The lines that hold something, each with its number, and without its comment.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// The first `N` of `words`, which are `what` on that line.
fn numbers<'a, const N: usize>(line: usize, what: &str, mut words: impl Iterator<Item = &'a str>) -> Outcome<[f32; N]> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        let word = words.next().ok_or_else(|| format!("line {line}: expected {what}, but the line ends early"))?;
        let parsed = word.parse().ok().filter(|number: &f32| number.is_finite());
        let found = || format!("line {line}: expected {what}, but found \"{}\"", crate::import::syntax::excerpt(word));
        *number = parsed.ok_or_else(found)?;
    }
    Ok(numbers)
}
