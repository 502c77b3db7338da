//! Gathers the vertices that parsers produce, block by block, into one mesh.

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::error::{Result, invalid};
use super::limits::{self, append, reserve, resize};
use crate::model::Mesh;

/// The colour of a vertex that has none among vertices that do: white, whatever range the colours turn out to have.
pub(super) const UNPAINTED: Vec3 = Vec3::INFINITY;

/// Vertices as the file has them.
#[derive(Default)]
pub(super) struct VertexBlock {
    pub positions: Vec<DVec3>,
    pub normals: Vec<Vec3>,
    pub colors: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
}

#[derive(Default)]
pub(super) struct Vertices {
    pub mesh: Mesh,
    pub color_range: ColorRange,
    has_origin: bool,
}

impl Vertices {
    pub fn append(&mut self, block: &VertexBlock) -> Result<()> {
        let mesh = &mut self.mesh;
        let first = mesh.positions.len();
        limits::VERTICES.check((first + block.positions.len()) as u64)?;
        if !self.has_origin
            && let Some(origin) = origin_near(&block.positions)
        {
            (mesh.origin, self.has_origin) = (origin, true);
        }
        reserve(&mut mesh.positions, block.positions.len())?;
        mesh.positions.extend(block.positions.iter().map(|position| (position - mesh.origin).as_vec3()));
        append(&mut mesh.normals, &block.normals)?;
        append(&mut mesh.uvs, &block.uvs)?;
        if block.colors.is_empty() && mesh.colors.is_empty() {
            return Ok(());
        }
        // In OBJ, some vertices may have a colour while others do not.
        self.color_range.widen(&mut mesh.colors, &block.colors);
        resize(&mut mesh.colors, first, [255; 4])?;
        self.color_range.append(&mut mesh.colors, &block.colors)?;
        resize(&mut mesh.colors, mesh.positions.len(), [255; 4])
    }
}

/// Zero, unless the sample lies so far away that 32 bits would lose its detail. It takes the median because scanners
/// write missed returns as zero.
pub(super) fn origin_near(sample: &[DVec3]) -> Option<DVec3> {
    let mut sample: Vec<_> = sample.iter().copied().filter(|position| is_usable(position.as_vec3())).collect();
    let first = *sample.first()?;
    let extent = sample.iter().map(|position| (position - first).abs().max_element()).fold(0.0, f64::max);
    let middle = sample.len() / 2;
    let median = |axis| sample.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
    let median = DVec3::from([0, 1, 2].map(median));
    let is_far = median.abs().max_element() > f64::min(4096.0, 256.0 * extent);
    Some(if is_far { median.as_vec3().as_dvec3() } else { DVec3::ZERO })
}

/// The value that stands for white. Files use 1, 255 or 65,535, whatever type they declare.
#[derive(Clone, Copy)]
pub(super) struct ColorRange(f32);

impl Default for ColorRange {
    fn default() -> Self {
        Self(1.0)
    }
}

impl ColorRange {
    pub const BYTE: Self = Self(255.0);

    /// Widens the range when `more` clearly exceeds it, and then darkens the colours gathered so far to match. A few
    /// odd colours are clipped instead, or they would turn all the others black.
    fn widen(&mut self, colors: &mut [[u8; 4]], more: &[Vec3]) {
        const ODD_ONE_IN: usize = 50;
        let brightnesses = || more.iter().map(|color| color.max_element()).filter(|value| value.is_finite());
        let above = |limit: f32| brightnesses().filter(|&brightness| brightness > limit).count();
        let most_odd = above(0.0) / ODD_ONE_IN;
        let white = [1.0, 255.0].into_iter().find(|white| above(2.0 * white) <= most_odd).unwrap_or(65_535.0);
        if white > self.0 {
            for channel in colors.iter_mut().flat_map(|color| &mut color[..3]) {
                *channel = (f32::from(*channel) * self.0 / white + 0.5) as u8;
            }
            self.0 = white;
        }
    }

    pub fn append(&mut self, colors: &mut Vec<[u8; 4]>, more: &[Vec3]) -> Result<()> {
        self.widen(colors, more);
        reserve(colors, more.len())?;
        let encoded = more.iter().map(|color| color * (255.0 / self.0) + 0.5);
        colors.extend(encoded.map(|color| [color.x as u8, color.y as u8, color.z as u8, 255]));
        Ok(())
    }
}

/// Whether there is nothing but black, which programs write when they have no colours.
pub(super) fn is_black(colors: &[[u8; 4]]) -> bool {
    colors.iter().all(|color| color[..3] == [0; 3])
}

/// Removes colours and alphas that are zero throughout a model. A black or clear part among others is meant so.
pub(super) fn drop_blank_colors(meshes: &mut [Mesh]) {
    let is_all_black = meshes.iter().all(|mesh| is_black(&mesh.colors));
    for mesh in meshes.iter_mut().filter(|mesh| is_all_black || mesh.colors.iter().all(|&color| color == [0; 4])) {
        mesh.colors = Vec::new();
    }
    if meshes.iter().flat_map(|mesh| &mesh.colors).all(|color| color[3] == 0) {
        meshes.iter_mut().flat_map(|mesh| &mut mesh.colors).for_each(|color| color[3] = 255);
    }
}

fn is_usable(position: Vec3) -> bool {
    position.abs().cmple(Vec3::splat(limits::COORDINATE)).all()
}

/// Makes every number of `mesh` finite, and returns how many vertices were not. Organised scans mark their holes so,
/// and plotted lines their gaps; a triangle with such a corner is damage.
pub(super) fn make_finite(mesh: &mut Mesh) -> Result<usize> {
    mesh.normals.par_iter_mut().filter(|normal| !normal.is_finite()).for_each(|normal| *normal = Vec3::ZERO);
    for uvs in [&mut mesh.uvs].into_iter().chain(&mut mesh.more_uvs) {
        uvs.par_iter_mut().filter(|uv| !uv.is_finite()).for_each(|uv| *uv = Vec2::ZERO);
    }
    if mesh.positions.par_iter().all(|&position| is_usable(position)) {
        return Ok(0);
    }

    let mut kept: Vec<bool> = mesh.positions.iter().map(|&position| is_usable(position)).collect();
    let unusable = kept.iter().filter(|&&kept| !kept).count();
    let is_whole = |corners: &[u32]| corners.iter().all(|&corner| kept[corner as usize]);
    if let Some(triangle) = mesh.triangles.iter().position(|corners| !is_whole(corners)) {
        return Err(invalid!("triangle {triangle} has a corner whose position is not a finite number below 1e18"));
    }
    if !mesh.lines.is_empty() {
        mesh.lines.retain(|ends| is_whole(ends));
        kept.fill(false);
        mesh.lines.as_flattened().iter().for_each(|&end| kept[end as usize] = true);
    }
    if !(mesh.triangles.is_empty() && mesh.lines.is_empty()) {
        let renumbered: Vec<u32> =
            kept.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect();
        for index in mesh.triangles.as_flattened_mut().iter_mut().chain(mesh.lines.as_flattened_mut()) {
            *index = renumbered[*index as usize];
        }
    }
    retain(&mut mesh.positions, &kept);
    retain(&mut mesh.normals, &kept);
    retain(&mut mesh.colors, &kept);
    retain(&mut mesh.uvs, &kept);
    mesh.more_uvs.iter_mut().for_each(|uvs| retain(uvs, &kept));
    Ok(unusable)
}

fn retain<T>(attribute: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    attribute.retain(|_| kept.next() == Some(&true));
}
