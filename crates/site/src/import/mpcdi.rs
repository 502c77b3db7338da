//! MPCDI as a site: each region is a projector.

use std::path::Path;

use glam::{DAffine3, DVec2};

use super::Reading;
use super::draft::{Draft, Part, centred, from_bottom};
use super::syntax::{Entry, Result, excerpt, xml};
use crate::calibration::mpcdi::{Package, Region, regions};
use crate::{Projection, SiteError, Tile, Viewer, WarpFile, WarpFormat};

/// MPCDI gives directions only. Screens are put where SGCT puts them.
const DISTANCE: f64 = 10.0;

pub fn archive(path: &Path) -> std::result::Result<Reading, SiteError> {
    let package = Package::open(path).map_err(|cause| SiteError::Unreadable { path: path.into(), cause })?;
    let mut draft = Draft::new(path, &package.text);
    let outcome = xml(&package.text, 0).and_then(|root| {
        read(&root, path, &mut draft)?;
        draft.notes.leave_unread(&root);
        Ok(())
    });
    draft.finish(outcome)
}

pub fn read(root: &Entry, path: &Path, draft: &mut Draft) -> Result<()> {
    let path = std::path::absolute(path).unwrap_or(path.into());
    root.skip("version|date|geometry|color|level");
    for (index, region) in regions(root)?.iter().enumerate() {
        let at = region.entry;
        if index == 1 {
            draft.notes.warn(at, "MPCDI names no hosts, so every node is on this machine until you name them");
        }
        let viewer = draft.viewer(at, Viewer { position: region.position, ..Viewer::default() })?;
        let node = draft.node(at, Some(region.id), None, None)?;
        let size = region.size.or(region.buffer_size.map(|buffer| buffer * region.area.size));
        let size = size.unwrap_or_else(|| draft.assume_monitor(at));
        let part = part(at, region, &path, DAffine3::IDENTITY, viewer).map_err(|cause| at.fault(cause))?;
        if region.is_flat {
            draft.notes.warn(at, "a 2D profile has no sizes, so its buffer is taken to be 1 m high and 1 m ahead");
        }
        draft.add(at, draft.display(at, None, node, size)?, vec![part])?;
    }
    Ok(())
}

/// All of a display that shows `region` of the file at `path`, whose origin has that `pose`.
fn part(at: &Entry, region: &Region, path: &Path, pose: DAffine3, viewer: usize) -> std::result::Result<Part, String> {
    let screen = if region.is_flat {
        let whole = region.buffer_size.or(region.size.map(|size| size / region.area.size)).unwrap_or(DVec2::ONE);
        Some(centred(whole / whole.y, 1.0).tile(region.area))
    } else {
        region.view(path)?.map(|frustum| frustum.screen(region.position, DISTANCE))
    };
    let mut part = Part::new(at, Tile::WHOLE, screen.map(|screen| Projection::Flat(screen.moved(pose))), viewer);
    part.viewport.correction.warp = region.has_files().then(|| warp(path, Some(region.id)));
    Ok(part)
}

fn warp(path: &Path, region: Option<&str>) -> WarpFile {
    let (format, region) = (Some(WarpFormat::Mpcdi), region.map(String::from));
    WarpFile { format, region, use_frustum: false, ..WarpFile::new(path) }
}

/// Gives `use_them` the regions of the file that another system's file names, unless it is missing.
fn with_regions<T>(
    file: &Entry,
    draft: &Draft,
    use_them: impl FnOnce(&[Region], &Path) -> std::result::Result<T, String>,
) -> Result<Option<T>> {
    let path = draft.locate(file.text());
    let fault = |cause: String| file.fault(format!("cannot use {}: {cause}", path.display()));
    if !path.exists() {
        return Ok(None);
    }
    let package = Package::open(&path).map_err(|cause| fault(cause.to_string()))?;
    let root = xml(&package.text, 0).map_err(|cause| fault(cause.explain(&package.text)))?;
    let regions = regions(&root).map_err(|cause| fault(cause.explain(&package.text)))?;
    use_them(&regions, &path).map(Some).map_err(fault)
}

/// Stands for a file that is missing, so that it is asked for when a show starts.
fn missing(file: &Entry, region: Option<&str>, viewer: usize, draft: &Draft) -> Part {
    let mut part = Part::new(file, Tile::WHOLE, None, viewer);
    part.viewport.correction.warp = Some(WarpFile { use_frustum: true, ..warp(&draft.locate(file.text()), region) });
    part
}

/// The first buffer as SGCT shows it: its size, and a viewport for each region.
pub fn buffer(file: &Entry, viewer: usize, draft: &Draft) -> Result<(Option<DVec2>, Vec<Part>)> {
    let found = with_regions(file, draft, |regions, path| {
        let first = regions.first().ok_or("it has no region")?;
        let parts = regions.iter().filter(|region| region.buffer == first.buffer).map(|region| {
            let Tile { min, size } = region.area;
            let area = from_bottom([min.x, min.y, size.x, size.y]);
            Ok(Part { area, ..part(file, region, path, DAffine3::IDENTITY, viewer)? })
        });
        Ok((first.buffer_size, parts.collect::<std::result::Result<_, String>>()?))
    })?;
    Ok(found.unwrap_or_else(|| (None, vec![missing(file, None, viewer, draft)])))
}

/// One region, as nDisplay shows it.
pub fn region(file: &Entry, id: &str, pose: DAffine3, viewer: usize, draft: &Draft) -> Result<Part> {
    let found = with_regions(file, draft, |regions, path| {
        let region = regions.iter().find(|region| region.id == id);
        part(file, region.ok_or_else(|| format!("it has no region \"{}\"", excerpt(id)))?, path, pose, viewer)
    })?;
    Ok(found.unwrap_or_else(|| missing(file, Some(id), viewer, draft)))
}
