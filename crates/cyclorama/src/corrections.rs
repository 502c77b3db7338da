//! Warps and masks on their way to their displays' owners.
//!
//! The coordinator reads the site's files, so that faults show before any node starts and no host needs them. Each
//! owner then gets one file with what it needs.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use cyclorama_site::{
    Calibration, Eye, MAX_NEIGHBOURS, Mask, Projection, Sheet, Site, Tile, Viewport, WarpMesh, WarpVertex, calibration,
};
use glam::{DVec2, DVec3, UVec2};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::cbor::{decode, encode};
use crate::shared::Shares;
use crate::{Error, SharedFile};

/// A sheet by its display, its viewport and its eye.
type Key = (usize, usize, Eye);

/// Numbers are in the machine's own byte order: nodes are the same program.
#[derive(PartialEq, Serialize, Deserialize)]
struct Packed {
    /// Vertices and triangles.
    warp: Option<[ByteBuf; 2]>,
    masks: [Option<(UVec2, Option<f32>, ByteBuf)>; 2],
}

impl Packed {
    fn of(calibration: &Calibration) -> Self {
        let warp = |mesh: &WarpMesh| {
            let numbers = |of: &WarpVertex| [of.position.x, of.position.y, of.source.x, of.source.y, of.intensity];
            [bytes(&mesh.vertices.iter().map(numbers).collect::<Vec<_>>()), bytes(&mesh.triangles)]
        };
        let masks = [&calibration.blend, &calibration.black_level];
        let masks = masks.map(|mask| mask.as_ref().map(|mask| (mask.size, mask.gamma, bytes(&mask.texels))));
        Self { warp: calibration.warp.as_ref().map(warp), masks }
    }

    fn unpack(&self) -> Calibration {
        let warp = |[vertices, triangles]: &[ByteBuf; 2]| {
            let vertex = |[x, y, u, v, intensity]: [f32; 5]| WarpVertex {
                position: [x, y].into(),
                source: [u, v].into(),
                intensity,
            };
            let vertices = bytemuck::pod_collect_to_vec::<u8, _>(vertices).into_iter().map(vertex).collect();
            WarpMesh { vertices, triangles: bytemuck::pod_collect_to_vec::<u8, _>(triangles) }
        };
        let [blend, black_level] = self.masks.each_ref().map(|mask| {
            let (size, gamma, texels) = mask.as_ref()?;
            Some(Mask { size: *size, gamma: *gamma, texels: bytemuck::pod_collect_to_vec::<u8, _>(texels) })
        });
        Calibration { warp: self.warp.as_ref().map(warp), blend, black_level, frustum: None }
    }
}

fn bytes(numbers: &[impl bytemuck::Pod]) -> ByteBuf {
    ByteBuf::from(bytemuck::cast_slice::<_, u8>(numbers))
}

/// Each owner's file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Corrections {
    files: Vec<(usize, SharedFile)>,
    /// The coordinator's hold on those files, which have no names, by their hashes.
    #[serde(skip)]
    held: HashMap<blake3::Hash, Arc<File>>,
}

impl Corrections {
    /// Also fits `site` to what its files say. What is the same as in `earlier` keeps its file, so that it need not
    /// travel again.
    pub fn load(site: &mut Site, shares: &mut Shares, earlier: &Self) -> Result<Self, Error> {
        let (mut corrections, (sheets, _), mut sampled) = (Self::default(), site.sheets(), HashMap::new());
        for node in 0..site.nodes.len() {
            // Sheets that are alike, as both eyes' mostly are, share an entry.
            let mut entries: Vec<(Vec<Key>, Packed)> = Vec::new();
            for &Sheet { display, viewport: index, eye, .. } in &sheets {
                let of = &mut site.displays[display];
                let (name, viewport) = (&of.name, &mut of.viewports[index]);
                if of.node != node || !viewport.correction.has_files() {
                    continue;
                }
                let head = if viewport.head_mounted { DVec3::ZERO } else { site.viewers[viewport.viewer].position };
                let read = calibration::load(&viewport.correction, viewport.rect.size(), eye).map_err(Error::from);
                let read = read.and_then(|read| {
                    fit(viewport, &read, head, sampled.entry((display, index)).or_default()).map(|()| read)
                });
                let remedy = "--uncorrected shows the site without its calibration";
                let packed = Packed::of(&read.map_err(|cause| format!("display \"{name}\": {cause}; {remedy}"))?);
                match entries.last_mut().filter(|last| last.1 == packed) {
                    Some((keys, _)) => keys.push((display, index, eye)),
                    None => entries.push((vec![(display, index, eye)], packed)),
                }
            }
            if !entries.is_empty() {
                let file = corrections.keep(&encode(&entries)?, earlier);
                let file =
                    file.map_err(|cause| format!("cannot write the calibration to a temporary file: {cause}"))?;
                let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
                corrections.files.push((node, shares.share(path.as_ref(), Some(node))?));
            }
        }
        match site.overlaps(&sheets).iter().position(|overlaps| overlaps.neighbours.len() > MAX_NEIGHBOURS) {
            Some(sheet) => {
                let name = &site.displays[sheets[sheet].display].name;
                Err(format!("display \"{name}\" overlaps more than {MAX_NEIGHBOURS} others; blend it with a mask")
                    .into())
            }
            None => Ok(corrections),
        }
    }

    fn keep(&mut self, bytes: &[u8], earlier: &Self) -> std::io::Result<Arc<File>> {
        let hash = blake3::hash(bytes);
        let file = match earlier.held.get(&hash) {
            Some(file) => file.clone(),
            None => Arc::new(tempfile::tempfile().and_then(|mut file| file.write_all(bytes).map(|()| file))?),
        };
        self.held.insert(hash, file.clone());
        Ok(file)
    }

    /// What `owner` was sent, or everyone, by display, viewport and eye.
    pub fn read(&self, owner: Option<usize>) -> Result<HashMap<Key, Arc<Calibration>>, Error> {
        let mut all = HashMap::new();
        for (_, file) in self.files.iter().filter(|file| owner.is_none_or(|owner| owner == file.0)) {
            let bytes = std::fs::read(file.path()).map_err(|cause| format!("cannot read its calibration: {cause}"))?;
            for (keys, packed) in decode::<Vec<(Vec<Key>, Packed)>>(&bytes)? {
                let calibration = Arc::new(packed.unpack());
                all.extend(keys.into_iter().map(|key| (key, calibration.clone())));
            }
        }
        Ok(all)
    }
}

/// Gives a flat viewport the file's frustum, and tells a curved one what part of its picture is looked at. `seen` is
/// that part's least and greatest corner over the eyes so far.
fn fit(viewport: &mut Viewport, read: &Calibration, head: DVec3, seen: &mut Option<[DVec2; 2]>) -> Result<(), Error> {
    match (&mut viewport.projection, read.frustum, &read.warp) {
        (Projection::Flat(screen), Some(frustum), _) => {
            let fitted = frustum.screen(head, screen.distance(head).abs().max(0.01));
            let is_sound = |low: f64, high: f64| -89.9 < low && low + 1e-3 < high && high < 89.9;
            if !(is_sound(frustum.left, frustum.right)
                && is_sound(frustum.down, frustum.up)
                && fitted.lower_left.is_finite())
            {
                return Err("its warp's frustum is empty or too wide; use_frustum = false keeps its screen".into());
            }
            *screen = fitted;
        }
        (Projection::Curved(_), _, Some(mesh)) => {
            let upright = viewport.correction.upright_from_shown();
            let sources = mesh.triangles.as_flattened().iter().map(|&at| mesh.vertices[at as usize].source.as_dvec2());
            let sources = sources.map(|source| upright.transform_point2(source).clamp(DVec2::ZERO, DVec2::ONE));
            let [min, max] =
                sources.fold(seen.unwrap_or([DVec2::ONE, DVec2::ZERO]), |[min, max], at| [min.min(at), max.max(at)]);
            (*seen, viewport.sampled) = (Some([min, max]), Tile { min, size: (max - min).max(DVec2::splat(1e-3)) });
        }
        _ => {}
    }
    Ok(())
}

/// Leaves of a site's correction only the turning and the mirroring.
pub(crate) fn take_out(site: &mut Site) {
    for display in &mut site.displays {
        (display.gain, display.blend_overlaps) = (DVec3::ONE, false);
        for Viewport { correction, .. } in &mut display.viewports {
            // The site still names these files, so no output may replace them.
            correction.paths_mut().for_each(|path| cyclorama_files::note_input(path));
            (correction.warp, correction.blend, correction.black_level) = (None, None, None);
        }
    }
}
