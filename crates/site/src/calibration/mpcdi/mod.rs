//! VESA's MPCDI: a warp and two masks for each region.

mod package;
mod region;

use std::path::Path;

use glam::{DVec2, DVec3, UVec2, Vec3};

pub use self::package::Package;
pub use self::region::{Region, regions};
use super::grid::{self, flip, node};
use super::pfm::{Layout, Pfm};
use super::{Outcome, mask};
use crate::correction::GAMMAS;
use crate::import::syntax::{Entry, excerpt, xml};
use crate::{Angles, Frustum, WarpAndBlend, WarpFile, WarpMesh, WarpValues};

pub fn read(file: &WarpFile) -> Outcome<WarpAndBlend> {
    let mut package = Package::open(&file.path).map_err(|cause| cause.to_string())?;
    let text = std::mem::take(&mut package.text);
    let root = xml(&text, 0).map_err(|fault| fault.explain(&text))?;
    let regions = regions(&root).map_err(|fault| fault.explain(&text))?;
    let region = match &file.region {
        Some(id) => regions.iter().find(|region| region.id == id),
        None => regions.first().filter(|_| regions.len() == 1),
    };
    let region = region.ok_or_else(|| {
        let known: Vec<String> = regions.iter().take(20).map(|region| format!("\"{}\"", excerpt(region.id))).collect();
        format!("\"region\" must name one of its {} regions: {}", regions.len(), known.join(", "))
    })?;

    let gamma = |map: Option<&Entry>| {
        let written = map.and_then(|map| map.get("gammaEmbedded")).filter(|gamma| gamma.text() != "");
        let gamma = written.map(Entry::number).transpose().map_err(|fault| fault.explain(&text));
        match gamma?.filter(|&gamma| gamma > 0.0) {
            Some(gamma) if !GAMMAS.contains(&gamma) => Err(format!("\"gammaEmbedded\" is 0.1 to 10, not {gamma:?}")),
            gamma => Ok(gamma),
        }
    };
    let alpha_gamma = gamma(region.alpha)?.or(Some(1.0));
    let beta_gamma = gamma(region.beta)?.or(alpha_gamma);
    let blend = member(&mut package, region.alpha, |bytes| mask::read(bytes, alpha_gamma))?;
    let black_level = member(&mut package, region.beta, |bytes| mask::read(bytes, beta_gamma))?;
    let (warp, fitted) = member(&mut package, region.warp, |bytes| region.mesh(&Pfm::read(bytes)?, file))?.unzip();
    Ok(WarpAndBlend { warp, blend, black_level, frustum: fitted.unwrap_or(region.frustum).filter(|_| !region.is_flat) })
}

/// Reads the file that `entry` names.
fn member<T>(package: &mut Package, entry: Option<&Entry>, read: impl Fn(&[u8]) -> Outcome<T>) -> Outcome<Option<T>> {
    let read =
        |name: &str| package.file(name).and_then(|bytes| read(&bytes)).map_err(|cause| format!("{name}: {cause}"));
    entry.and_then(|entry| entry.word("path")).map(read).transpose()
}

impl Region<'_> {
    /// The view that it needs drawn. `path` is its file's.
    pub fn view(&self, path: &Path) -> Outcome<Option<Frustum>> {
        if self.frustum.is_some() || !self.has_points {
            return Ok(self.frustum);
        }
        let mut package = Package::open(path).map_err(|cause| cause.to_string())?;
        let mesh = member(&mut package, self.warp, |bytes| self.mesh(&Pfm::read(bytes)?, &WarpFile::new(path)))?;
        Ok(mesh.and_then(|(_, frustum)| frustum))
    }

    fn mesh(&self, map: &Pfm, file: &WarpFile) -> Outcome<(WarpMesh, Option<Frustum>)> {
        let is_per_pixel = self.size == Some(map.size.as_dvec2());
        if self.has_points && file.values.is_none() {
            return self.project(map, file.flip_rows, is_per_pixel).map(|(mesh, frustum)| (mesh, Some(frustum)));
        }
        let values = file.values.unwrap_or(if self.is_flat { WarpValues::Sources } else { guess(map) });
        let is_centred = Some(is_per_pixel && values == WarpValues::Sources);
        Ok((map.warp(Layout { values, flip_rows: file.flip_rows, y_is_up: false, is_centred })?, self.frustum))
    }

    /// Each sample is the point of the screen that its pixel lights. Without a frustum, one is fitted around them.
    fn project(&self, map: &Pfm, flip_rows: bool, is_centred: bool) -> Outcome<(WarpMesh, Frustum)> {
        let (samples, columns) = map.nodes(flip_rows, is_centred)?;
        let ray = |point: Vec3| (self.room_from_file * point.as_dvec3() - self.position).try_normalize();
        let rays: Vec<Option<DVec3>> = samples.iter().map(|&(_, point)| ray(point)).collect();
        let ahead = rays.iter().flatten().sum::<DVec3>().normalize_or(DVec3::NEG_Z);
        let towards =
            Angles { yaw: ahead.x.atan2(-ahead.z).to_degrees(), pitch: ahead.y.asin().to_degrees(), roll: 0.0 };
        let orientation = self.frustum.map_or(towards, |frustum| frustum.orientation);
        let view_from_room = orientation.rotation().inverse();
        let tangents =
            |ray: DVec3| Some(view_from_room * ray).filter(|ray| ray.z < -0.01).map(|ray| ray.truncate() / -ray.z);
        let tangents: Vec<Option<DVec2>> = rays.iter().map(|ray| ray.and_then(tangents)).collect();
        if self.frustum.is_none() && tangents.iter().flatten().count() < rays.iter().flatten().count() {
            return Err("its points span more than one flat view can show".into());
        }
        let bound = |pick: fn(DVec2, DVec2) -> DVec2| {
            tangents
                .iter()
                .flatten()
                .copied()
                .reduce(pick)
                .unwrap_or_default()
                .map(|tangent| tangent.atan().to_degrees())
        };
        let (min, max) = (bound(DVec2::min), bound(DVec2::max));
        let fitted = Frustum { orientation, left: min.x, right: max.x, down: min.y, up: max.y };
        let frustum = self.frustum.unwrap_or(fitted).checked()?;
        let [min, max] = [[frustum.left, frustum.down], [frustum.right, frustum.up]]
            .map(|angles| DVec2::from(angles).map(|angle| angle.to_radians().tan()));
        let nodes = samples.iter().zip(tangents).map(|(&(position, _), tangent)| {
            tangent.map(|tangent| node(position, flip(((tangent - min) / (max - min)).as_vec2())))
        });
        Ok((grid::mesh(&nodes.collect::<Vec<_>>(), columns), frustum))
    }
}

/// Writers of the 3D profile disagree. Sources sweep across the picture, and offsets stay near 0.
fn guess(map: &Pfm) -> WarpValues {
    let step = |count: u32| (0..count).step_by(count.div_ceil(64) as usize);
    let samples = step(map.size.y).flat_map(|y| step(map.size.x).map(move |x| map.sample(UVec2::new(x, y)).truncate()));
    let (sum, count) = samples
        .filter(|value| value.is_finite())
        .fold((0.0, 0.0), |(sum, count), value| (sum + value.element_sum() / 2.0, count + 1.0));
    if sum > 0.25 * count { WarpValues::Sources } else { WarpValues::Offsets }
}
