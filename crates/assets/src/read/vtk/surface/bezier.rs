//! The control points of a Bézier cell lie off its surface, so each is replaced by the point that it stands for.

use rustc_hash::FxHashMap;

use super::lattice::Patch;
use crate::read::error::{Cause, Result};
use crate::read::limits;
use crate::read::vtk::dataset::Array;
use crate::read::vtk::maxima;

/// For each control point that is replaced, the points whose positions and values are blended in its place.
///
/// A point on an edge depends on that edge alone, so cells that share it agree on its blend.
#[derive(Default)]
pub(in crate::read::vtk) struct Blends(FxHashMap<u32, Vec<Share>>);

struct Share {
    point: u32,
    weight: f64,
}

impl Blends {
    /// `weights` are those of a rational cell's control points.
    pub(super) fn add(&mut self, patch: &Patch, weights: Option<&Array>) -> Result<()> {
        let [columns, rows] = patch.degrees;
        maxima::BEZIER_DEGREE.check(columns.max(rows))?;
        self.0.try_reserve(patch.points.len()).map_err(|_| Cause::Memory(64 * self.0.len() as u64))?;
        for place in patch.places() {
            let replaced = patch.at(place[0], place[1]);
            if self.0.contains_key(&replaced) {
                continue;
            }
            let mut shares = Vec::new();
            limits::reserve(&mut shares, patch.points.len())?;
            for control in patch.places() {
                let point = patch.at(control[0], control[1]);
                let basis = if patch.is_triangle {
                    let with_rest = |[column, row]: [usize; 2]| [column, row, columns - column - row];
                    bernstein(with_rest(control), with_rest(place))
                } else {
                    bernstein([control[0], columns - control[0]], [place[0], columns - place[0]])
                        * bernstein([control[1], rows - control[1]], [place[1], rows - place[1]])
                };
                if basis > 0.0 {
                    let weight = basis * weights.map_or(1.0, |weights| weights.numbers.get(point as usize));
                    shares.push(Share { point, weight });
                }
            }
            let total: f64 = shares.iter().map(|share| share.weight).sum();
            shares.iter_mut().for_each(|share| share.weight /= total);
            self.0.insert(replaced, shares);
        }
        Ok(())
    }

    /// A coordinate or a value at a point of the surface, from those that the file has.
    #[inline]
    pub fn evaluate<T>(&self, point: u32, listed: impl Fn(u32) -> T) -> T
    where
        T: std::ops::Mul<f64, Output = T> + std::iter::Sum,
    {
        match self.0.get(&point) {
            Some(shares) => shares.iter().map(|share| listed(share.point) * share.weight).sum(),
            None => listed(point),
        }
    }
}

/// The Bernstein polynomial with these powers, at barycentric coordinates that are in proportion to `place`.
fn bernstein<const N: usize>(powers: [usize; N], place: [usize; N]) -> f64 {
    let factorial = |number: usize| (1..=number).product::<usize>() as f64;
    let degree: usize = powers.iter().sum();
    let factor = |at: usize| (place[at] as f64 / degree.max(1) as f64).powi(powers[at] as i32) / factorial(powers[at]);
    factorial(degree) * (0..N).map(factor).product::<f64>()
}
