//! Cuts a face into triangles.

use earcut::Earcut;
use glam::{DVec3, Vec3};

use super::error::Result;
use super::limits;

/// Keeps its buffers from face to face.
#[derive(Default)]
pub(super) struct Triangulator {
    outline: Vec<DVec3>,
    earcut: Earcut<f64>,
    ears: Vec<usize>,
    triangles: Vec<[usize; 3]>,
}

impl Triangulator {
    /// Gives n - 2 triangles for n corners, as places in the face, and wound as it is.
    #[inline]
    pub fn cut(&mut self, corners: impl ExactSizeIterator<Item = Vec3>) -> Result<&[[usize; 3]]> {
        match corners.len() {
            0..3 => Ok(&[]),
            3 => Ok(&[[0, 1, 2]]),
            _ => {
                self.outline.clear();
                self.outline.extend(corners.map(Vec3::as_dvec3));
                self.cut_outline()
            }
        }
    }

    fn cut_outline(&mut self) -> Result<&[[usize; 3]]> {
        let (outline, count) = (&self.outline, self.outline.len());
        let area = |[a, b, c]: [usize; 3]| (outline[b] - outline[a]).cross(outline[c] - outline[a]);
        let fan = (2..count).map(|corner| [0, corner - 1, corner]);
        let normal: DVec3 = fan.clone().map(area).sum();
        self.triangles.clear();

        // The fan serves unless one of its triangles faces backwards.
        let facing = normal.try_normalize().filter(|&normal| fan.clone().any(|part| area(part).dot(normal) < 0.0));
        let Some(normal) = facing else {
            self.triangles.extend(fan);
            return Ok(&self.triangles);
        };
        if count == 4 {
            return Ok(&[[1, 2, 3], [1, 3, 0]]);
        }

        limits::CONCAVE_CORNERS.check(count as u64)?;
        // Dropping an axis is exact, so the doubled corners of a bridge to a hole stay equal.
        let dropped = normal.abs().max_position();
        let flat = outline.iter().map(|corner| [corner[(dropped + 1) % 3], corner[(dropped + 2) % 3]]);
        self.earcut.earcut(flat, &[], &mut self.ears);
        let ears = self.ears.as_chunks::<3>().0.iter();
        self.triangles
            .extend(ears.map(|&[a, b, c]| if area([a, b, c]).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] }));
        // Earcut skips corners on a straight edge. Empty triangles keep the count that other programs report.
        self.triangles.resize(count - 2, [0; 3]);
        Ok(&self.triangles)
    }
}
