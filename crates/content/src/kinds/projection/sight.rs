//! A picture as one view sees it, and which of its parts lie in which pixels.

use cyclorama_assets::PictureKind;
use cyclorama_site::View;
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};

use super::{Mapping, Patch};

/// A picture as one view sees it.
#[derive(Clone, Copy)]
pub(in crate::kinds) struct Sight {
    pub mapping: Mapping,
    pub room_from_picture: DAffine3,
    pub clip_from_picture: DMat4,
    /// The rows that give a point's X and Y in pixels, times its depth, and then that depth.
    pub pixel_rows: [DVec4; 3],
    near: f64,
}

impl Sight {
    pub fn new(mapping: Mapping, room_from_picture: DAffine3, view: &View) -> Self {
        let clip_from_picture = view.clip_from_room.as_dmat4() * DMat4::from(room_from_picture);
        let [x, y, w] = [0, 1, 3].map(|row| clip_from_picture.row(row));
        let half = view.size.as_dvec2() / 2.0;
        let pixel_rows = [(x + w) * half.x, (w - y) * half.y, w];
        Self { mapping, room_from_picture, clip_from_picture, pixel_rows, near: view.clip_from_room.w_axis.z.into() }
    }

    /// The most pixels that a length of one can span on a patch, between these corners of the view. `None` if the patch
    /// lies outside them.
    pub fn greatest_scale(&self, patch: &Patch, [min, max]: [DVec2; 2]) -> Option<f64> {
        let range = |row: DVec4| {
            let middle = row.dot(patch.center.extend(1.0));
            let reach = patch.reach(row.truncate());
            [middle - reach, middle + reach]
        };
        let [x, y, w] = self.pixel_rows;
        let planes = [x - min.x * w, max.x * w - x, y - min.y * w, max.y * w - y, w];
        if planes.into_iter().any(|plane| range(plane)[1] < 0.0) {
            return None;
        }

        let depths = range(w);
        let pixel_range = |row: DVec4, least: f64, most: f64| {
            if depths[0] <= 0.0 {
                return [least, most];
            }
            let [low, high] = range(row);
            [(low / depths[0]).min(low / depths[1]).max(least), (high / depths[0]).max(high / depths[1]).min(most)]
        };
        // The derivative of a pixel's place, times its depth, is linear in that place. So its norm is greatest at a corner.
        let along_picture = if self.mapping.kind == PictureKind::Flat { DVec3::ONE.with_z(0.0) } else { DVec3::ONE };
        let derivative = |row: DVec4, pixel: f64| (row - pixel * w).truncate() * along_picture;
        let mut greatest: f64 = 0.0;
        for across in pixel_range(x, min.x, max.x) {
            for down in pixel_range(y, min.y, max.y) {
                greatest = greatest.max(spectral_norm(derivative(x, across), derivative(y, down)));
            }
        }
        Some(greatest / depths[0].max(self.near))
    }
}

/// The greatest singular value of the matrix that has these rows.
fn spectral_norm(first: DVec3, second: DVec3) -> f64 {
    let [a, c] = [first, second].map(DVec3::length_squared);
    let b = first.dot(second);
    (a.midpoint(c) + ((a - c).powi(2) / 4.0 + b * b).sqrt()).sqrt()
}
