//! Warps and masks on their way to their displays' owners.
//!
//! The coordinator reads the site's files, so that faults show before any node starts and no host needs them. Each
//! owner then gets one file with what it needs.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use cyclorama_site::{
    Eye, MAX_NEIGHBOURS, Mask, Projection, Sheet, Site, SiteError, Tile, Viewport, WarpAndBlend, WarpMesh, WarpVertex,
    calibration,
};
use glam::{DVec2, DVec3, UVec2};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::cbor::{decode, encode};
use crate::error::Error;
use crate::shared::{SharedFile, Shares};

#[derive(Debug, thiserror::Error)]
enum CorrectionError {
    #[error("display \"{display}\": {cause}; --uncorrected shows the site without its calibration")]
    Display { display: String, cause: FileError },
    #[error("display \"{display}\" overlaps more than {MAX_NEIGHBOURS} others; blend it with a mask")]
    TooManyOverlaps { display: String },
    #[error("cannot write the calibration to a temporary file: {0}")]
    Unwritable(io::Error),
    #[error("cannot read its calibration: {0}")]
    Unreadable(io::Error),
}

/// What is wrong with a viewport's files.
#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error(transparent)]
    Invalid(#[from] SiteError),
    #[error("its warp's frustum is empty or too wide; use_frustum = false keeps its screen")]
    BadFrustum,
}

/// Names a sheet.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SheetKey {
    display: usize,
    viewport: usize,
    eye: Eye,
}

impl SheetKey {
    pub fn of(sheet: &Sheet) -> Self {
        Self { display: sheet.display, viewport: sheet.viewport, eye: sheet.eye }
    }
}

/// Numbers in these are in the machine's own byte order, since nodes are the same program.
#[derive(PartialEq, Serialize, Deserialize)]
struct PackedCorrection {
    warp: Option<PackedWarp>,
    blend: Option<PackedMask>,
    black_level: Option<PackedMask>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct PackedWarp {
    /// Five floats each: the position, the source and the intensity.
    vertices: ByteBuf,
    triangles: ByteBuf,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct PackedMask {
    size: UVec2,
    gamma: Option<f32>,
    texels: ByteBuf,
}

impl PackedCorrection {
    fn of(calibration: &WarpAndBlend) -> Self {
        Self {
            warp: calibration.warp.as_ref().map(PackedWarp::of),
            blend: calibration.blend.as_ref().map(PackedMask::of),
            black_level: calibration.black_level.as_ref().map(PackedMask::of),
        }
    }

    fn unpack(&self) -> WarpAndBlend {
        WarpAndBlend {
            warp: self.warp.as_ref().map(PackedWarp::unpack),
            blend: self.blend.as_ref().map(PackedMask::unpack),
            black_level: self.black_level.as_ref().map(PackedMask::unpack),
            frustum: None,
        }
    }
}

impl PackedWarp {
    fn of(mesh: &WarpMesh) -> Self {
        let floats =
            |&WarpVertex { position, source, intensity }| [position.x, position.y, source.x, source.y, intensity];
        let vertices: Vec<[f32; 5]> = mesh.vertices.iter().map(floats).collect();
        Self { vertices: to_bytes(&vertices), triangles: to_bytes(&mesh.triangles) }
    }

    fn unpack(&self) -> WarpMesh {
        let vertex = |[x, y, u, v, intensity]: [f32; 5]| WarpVertex {
            position: [x, y].into(),
            source: [u, v].into(),
            intensity,
        };
        let vertices = from_bytes(&self.vertices).into_iter().map(vertex).collect();
        WarpMesh { vertices, triangles: from_bytes(&self.triangles) }
    }
}

impl PackedMask {
    fn of(mask: &Mask) -> Self {
        Self { size: mask.size, gamma: mask.gamma, texels: to_bytes(&mask.texels) }
    }

    fn unpack(&self) -> Mask {
        Mask { size: self.size, gamma: self.gamma, texels: from_bytes(&self.texels) }
    }
}

fn to_bytes(numbers: &[impl bytemuck::Pod]) -> ByteBuf {
    ByteBuf::from(bytemuck::cast_slice::<_, u8>(numbers))
}

fn from_bytes<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// An owner's file is a list of these. Sheets that are alike, as both eyes' mostly are, share an entry.
#[derive(Serialize, Deserialize)]
struct Entry {
    sheets: Vec<SheetKey>,
    correction: PackedCorrection,
}

#[derive(Clone, Serialize, Deserialize)]
struct OwnerFile {
    node: usize,
    file: SharedFile,
}

/// The file of each node that owns a corrected display.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Corrections {
    files: Vec<OwnerFile>,
    /// The files have no names, so the coordinator keeps them open. The key is the hash of the contents.
    #[serde(skip)]
    open_files: HashMap<blake3::Hash, Arc<File>>,
}

impl Corrections {
    /// Reads the site's files, and fits `site` to what they say. An owner's file that is the same as in `earlier` is
    /// kept, so that it need not travel again.
    pub fn load(site: &mut Site, shares: &mut Shares, earlier: &Self) -> Result<Self, Error> {
        let mut corrections = Self::default();
        let (sheets, _) = site.sheets();
        for node in 0..site.nodes.len() {
            let entries = read_entries(site, &sheets, node)?;
            if entries.is_empty() {
                continue;
            }
            let file = corrections.store(&encode(&entries)?, earlier).map_err(CorrectionError::Unwritable)?;
            let path = cyclorama_platform::descriptor_path(&file);
            corrections.files.push(OwnerFile { node, file: shares.share(path.as_ref(), Some(node))? });
        }
        for (sheet, overlaps) in sheets.iter().zip(site.overlaps(&sheets)) {
            if overlaps.neighbours.len() > MAX_NEIGHBOURS {
                let display = site.displays[sheet.display].name.clone();
                return Err(CorrectionError::TooManyOverlaps { display }.into());
            }
        }
        Ok(corrections)
    }

    /// Puts the bytes in a nameless file, unless `earlier` has one with the same.
    fn store(&mut self, bytes: &[u8], earlier: &Self) -> io::Result<Arc<File>> {
        let hash = blake3::hash(bytes);
        let file = match earlier.open_files.get(&hash) {
            Some(file) => file.clone(),
            None => {
                let mut file = tempfile::tempfile()?;
                file.write_all(bytes)?;
                Arc::new(file)
            }
        };
        self.open_files.insert(hash, file.clone());
        Ok(file)
    }

    /// Reads what the node `owner` was sent or, without one, what every node was.
    pub fn read(&self, owner: Option<usize>) -> Result<HashMap<SheetKey, Arc<WarpAndBlend>>, Error> {
        let mut by_sheet = HashMap::new();
        for OwnerFile { node, file } in &self.files {
            if owner.is_some_and(|owner| owner != *node) {
                continue;
            }
            let bytes = std::fs::read(file.path()).map_err(CorrectionError::Unreadable)?;
            for entry in decode::<Vec<Entry>>(&bytes)? {
                let calibration = Arc::new(entry.correction.unpack());
                by_sheet.extend(entry.sheets.into_iter().map(|sheet| (sheet, calibration.clone())));
            }
        }
        Ok(by_sheet)
    }
}

/// Reads the files of the sheets that the node owns, and fits their viewports to them.
fn read_entries(site: &mut Site, sheets: &[Sheet], node: usize) -> Result<Vec<Entry>, CorrectionError> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut sampled_by_viewport = HashMap::new();
    for sheet in sheets {
        let display = &mut site.displays[sheet.display];
        let viewport = &mut display.viewports[sheet.viewport];
        if display.node != node || !viewport.correction.has_files() {
            continue;
        }
        let head = if viewport.head_mounted { DVec3::ZERO } else { site.viewers[viewport.viewer].position };
        let sampled = sampled_by_viewport.entry([sheet.display, sheet.viewport]).or_insert(SampledArea::EMPTY);
        let in_display = |cause| CorrectionError::Display { display: display.name.clone(), cause };
        let calibration = read_and_fit(viewport, sheet.eye, head, sampled).map_err(in_display)?;

        let key = SheetKey::of(sheet);
        let correction = PackedCorrection::of(&calibration);
        match entries.last_mut() {
            Some(last) if last.correction == correction => last.sheets.push(key),
            _ => entries.push(Entry { sheets: vec![key], correction }),
        }
    }
    Ok(entries)
}

/// The part of a viewport's picture that the warps of its eyes read, from 0 to 1.
struct SampledArea {
    min: DVec2,
    max: DVec2,
}

impl SampledArea {
    const EMPTY: Self = Self { min: DVec2::ONE, max: DVec2::ZERO };
}

/// Reads one eye's files. A flat viewport takes their frustum, and a curved one learns what part of its picture is
/// read.
fn read_and_fit(
    viewport: &mut Viewport,
    eye: Eye,
    head: DVec3,
    sampled: &mut SampledArea,
) -> Result<WarpAndBlend, FileError> {
    let calibration = calibration::load(&viewport.correction, viewport.rect.size(), eye)?;
    match (&mut viewport.projection, calibration.frustum, &calibration.warp) {
        (Projection::Flat(screen), Some(frustum), _) => {
            let fitted = frustum.screen(head, screen.distance(head).abs().max(0.01));
            let is_valid = |low: f64, high: f64| -89.9 < low && low + 1e-3 < high && high < 89.9;
            let has_valid_angles = is_valid(frustum.left, frustum.right) && is_valid(frustum.down, frustum.up);
            if !has_valid_angles || !fitted.lower_left.is_finite() {
                return Err(FileError::BadFrustum);
            }
            *screen = fitted;
        }
        (Projection::Curved(_), _, Some(mesh)) => {
            let upright_from_shown = viewport.correction.upright_from_shown();
            for &vertex in mesh.triangles.as_flattened() {
                let source = mesh.vertices[vertex as usize].source.as_dvec2();
                let upright = upright_from_shown.transform_point2(source).clamp(DVec2::ZERO, DVec2::ONE);
                sampled.min = sampled.min.min(upright);
                sampled.max = sampled.max.max(upright);
            }
            viewport.sampled = Tile { min: sampled.min, size: (sampled.max - sampled.min).max(DVec2::splat(1e-3)) };
        }
        _ => {}
    }
    Ok(calibration)
}

/// Takes the warps, masks, blending and gain out of a site. Rotation and mirroring stay.
pub(crate) fn take_out(site: &mut Site) {
    for display in &mut site.displays {
        display.gain = DVec3::ONE;
        display.blend_overlaps = false;
        for Viewport { correction, .. } in &mut display.viewports {
            // The site file still names these files, so no output may replace them.
            for path in correction.paths_mut() {
                cyclorama_files::note_input(path);
            }
            correction.warp = None;
            correction.blend = None;
            correction.black_level = None;
        }
    }
}
