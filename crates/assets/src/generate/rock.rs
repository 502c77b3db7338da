//! A closed surface with detail at every scale, which simplifying cannot remove for free.

use glam::{DVec3, UVec3};
use rayon::prelude::*;

use super::noise::noise;
use crate::mix::mix;
use crate::model::{Material, Mesh, Model};

/// Each octave has half the wavelength of the last, and this share of its height.
const GAIN: f64 = 0.46;

/// A boulder of about `triangles` triangles, displaced by noise down to the length of its edges.
pub fn rock(triangles: u64, seed: u64) -> Model {
    // The lattice has 4 n² + 8 n m triangles.
    let n = (triangles as f64 / 12.0).sqrt().round().max(1.0);
    let m = ((triangles as f64 - 4.0 * n * n) / (8.0 * n)).round().max(1.0);
    let lattice = Lattice { n: n as u32, m: m as u32 };
    let octaves = (n / 3.0).log2().max(1.0) as i32 + 1;

    let position = |index| {
        let on_cube = lattice.point(index).as_dvec3() / DVec3::new(n, n, m) * 2.0 - 1.0;
        // Equal angles between lattice lines make triangles of nearly one size.
        let direction = on_cube.map(|x| (x * std::f64::consts::FRAC_PI_4).tan()).normalize();
        let octave = |octave: i32| {
            let point = direction * 1.3 * 2f64.powi(octave) + 0.37 * f64::from(octave + 1);
            f64::from(noise(point, mix(mix(seed) ^ octave as u64))) * GAIN.powi(octave)
        };
        let radius = 1.0 + 0.42 * (0..octaves).map(octave).sum::<f64>();
        (direction * radius * DVec3::new(1.0, 0.7, 0.75)).as_vec3()
    };
    let positions = (0..lattice.len()).into_par_iter().map(position).collect();
    let mesh = Mesh { positions, triangles: lattice.triangles(), ..Mesh::default() };
    Model::from_meshes(vec![mesh], vec![Material::default()])
}

/// The points on the surface of a box of n by n by m cells: two caps, and the rings between them.
struct Lattice {
    n: u32,
    m: u32,
}

impl Lattice {
    fn cap_len(&self) -> u32 {
        (self.n + 1) * (self.n + 1)
    }

    fn len(&self) -> u32 {
        2 * self.cap_len() + 4 * self.n * (self.m - 1)
    }

    /// X and Y after `step` steps counter-clockwise around the box.
    fn around(&self, step: u32) -> (u32, u32) {
        let (n, along) = (self.n, step % self.n);
        [(along, 0), (n, along), (n - along, n), (0, n - along)][(step / n % 4) as usize]
    }

    fn point(&self, index: u32) -> UVec3 {
        if let Some(index) = index.checked_sub(2 * self.cap_len()) {
            let (x, y) = self.around(index);
            return UVec3::new(x, y, 1 + index / (4 * self.n));
        }
        let within = index % self.cap_len();
        UVec3::new(within % (self.n + 1), within / (self.n + 1), index / self.cap_len() * self.m)
    }

    fn on_cap(&self, cap: u32, (x, y): (u32, u32)) -> u32 {
        cap * self.cap_len() + y * (self.n + 1) + x
    }

    fn on_ring(&self, step: u32, z: u32) -> u32 {
        if z.is_multiple_of(self.m) {
            self.on_cap(z / self.m, self.around(step))
        } else {
            2 * self.cap_len() + (z - 1) * 4 * self.n + step % (4 * self.n)
        }
    }

    fn triangles(&self) -> Vec<[u32; 3]> {
        const SQUARE: [(u32, u32); 4] = [(0, 0), (1, 0), (1, 1), (0, 1)];
        let (n, m) = (self.n, self.m);
        let cells = |width: u32, height: u32| (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)));
        let back = cells(n, n).map(|(x, y)| SQUARE.map(|(i, j)| self.on_cap(0, (x + j, y + i))));
        let front = cells(n, n).map(|(x, y)| SQUARE.map(|(i, j)| self.on_cap(1, (x + i, y + j))));
        let sides = cells(4 * n, m).map(|(step, z)| SQUARE.map(|(i, j)| self.on_ring(step + i, z + j)));
        let mut triangles = Vec::with_capacity(2 * self.len() as usize);
        triangles.extend(back.chain(front).chain(sides).flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]));
        triangles
    }
}
