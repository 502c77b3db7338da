//! Dividing a large mesh into regions, so that one thread can work on each, in little memory.
//!
//! Regions are the cells of a k-d tree. A position that several of them use lies on their *border*.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::triangle::Triangle;
use crate::bounds::Extent;

/// How many triangles decide where a region is split.
const SAMPLES: usize = 1024;
/// A split is given up if one side would get less than one triangle in this many.
const MAX_IMBALANCE: usize = 8;
/// A position on the border with more triangles than this is a hub. Each region shows the others only one of them, or a
/// large fan would be copied to every region.
const MAX_GHOST_FAN: u32 = 1024;

/// Triangles that lie together. They index the vertices of the whole mesh.
#[derive(Default)]
pub(super) struct Region {
    pub triangles: Vec<[u32; 3]>,
    /// The triangles of other regions that touch this one. The normals on the border depend on them.
    ghosts: Vec<[u32; 3]>,
    /// How many of the ghosts come from earlier regions.
    earlier_ghosts: usize,
}

impl Region {
    pub fn new(triangles: Vec<[u32; 3]>) -> Self {
        Self { triangles, ..Self::default() }
    }

    /// Its triangles among its ghosts, and which of them are its own. Every region has the triangles around a position
    /// in the same order, so that sums over them round alike.
    pub fn with_ghosts(self) -> (Vec<[u32; 3]>, Range<usize>) {
        let (earlier, later) = self.ghosts.split_at(self.earlier_ghosts);
        let own = earlier.len()..earlier.len() + self.triangles.len();
        ([earlier, &self.triangles, later].concat(), own)
    }
}

/// A position as a key. Equal positions have equal bits.
pub(super) type PositionBits = [u32; 3];

pub(super) fn position_bits(position: Vec3) -> PositionBits {
    // Adding zero turns -0 into 0.
    (position + 0.0).to_array().map(f32::to_bits)
}

/// The positions that regions may share, numbered from zero.
pub(super) struct Border {
    numbers: FxHashMap<PositionBits, u32>,
    /// A bit for each vertex of the mesh, which spares most of them the search.
    flags: Vec<u64>,
}

impl Border {
    fn new(positions: &[Vec3], shared: Vec<PositionBits>) -> Self {
        let mut numbers = FxHashMap::default();
        for position in shared {
            let next = numbers.len() as u32;
            numbers.entry(position).or_insert(next);
        }
        let flags_of = |positions: &[Vec3]| {
            let flags = positions.iter().map(|&position| numbers.contains_key(&position_bits(position)));
            flags.rfold(0, |word, flag| word << 1 | u64::from(flag))
        };
        let flags = if numbers.is_empty() { Vec::new() } else { positions.par_chunks(64).map(flags_of).collect() };
        Self { numbers, flags }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// The number of a vertex's position, if that is on the border.
    #[inline]
    pub fn number(&self, positions: &[Vec3], vertex: u32) -> Option<u32> {
        let word = self.flags.get(vertex as usize / 64)?;
        (word >> (vertex % 64) & 1 == 1).then(|| self.numbers[&position_bits(positions[vertex as usize])])
    }
}

/// Returns one region or more, of about half of `max_triangles` up to that many.
pub(super) fn split(positions: &[Vec3], mut triangles: Vec<[u32; 3]>, max_triangles: usize) -> (Vec<Region>, Border) {
    let (lengths, shared) = bisect(positions, &mut triangles, max_triangles);

    // The whole shrinks as its regions leave it, so the triangles are never held twice.
    let mut regions = Vec::new();
    for length in lengths.into_iter().rev() {
        regions.push(Region::new(triangles.split_off(triangles.len() - length)));
        triangles.shrink_to_fit();
    }
    regions.reverse();
    (regions, Border::new(positions, shared))
}

/// Orders the triangles by region. Returns each region's length, and the positions that regions may share.
fn bisect(positions: &[Vec3], triangles: &mut [[u32; 3]], max_triangles: usize) -> (Vec<usize>, Vec<PositionBits>) {
    let plane = (triangles.len() > max_triangles).then(|| Plane::halving(positions, triangles));
    let Some(Plane { axis, level }) = plane.flatten() else { return (vec![triangles.len()], Vec::new()) };

    // A triangle goes by its middle. Both sides can only use a position that one of them reaches across the plane for.
    let mut shared = Vec::new();
    let mut low_count = 0;
    for index in 0..triangles.len() {
        let triangle = triangles[index];
        let coordinate = |corner: usize| positions[triangle[corner] as usize].as_ref()[axis];
        let corners = [coordinate(0), coordinate(1), coordinate(2)];
        let mut is_low = corners[0] < level;
        if (corners[1] < level) != is_low || (corners[2] < level) != is_low {
            let Triangle(corners) = Triangle::at(positions, &triangle);
            is_low = Triangle(corners).middle()[axis] < level;
            shared.extend(corners.into_iter().filter(|corner| (corner[axis] < level) != is_low).map(position_bits));
        }
        triangles.swap(low_count, index);
        low_count += usize::from(is_low);
    }
    shared.sort_unstable();
    shared.dedup();

    let (low, high) = triangles.split_at_mut(low_count);
    let (low, high) = rayon::join(|| bisect(positions, low, max_triangles), || bisect(positions, high, max_triangles));
    ([low.0, high.0].concat(), [shared, low.1, high.1].concat())
}

/// A plane across one axis.
struct Plane {
    axis: usize,
    level: f32,
}

impl Plane {
    /// One that has about half of the triangles on each side, unless most of them lie in one place.
    fn halving(positions: &[Vec3], triangles: &[[u32; 3]]) -> Option<Self> {
        // Steps of the golden ratio fall in with no grid's rows.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let index = |step: usize| ((step as f64 * GOLDEN).fract() * triangles.len() as f64) as usize;
        let middle = |step: usize| Triangle::at(positions, &triangles[index(step)]).middle();
        let mut sample: Vec<Vec3> = (0..SAMPLES).map(middle).collect();

        let size = Extent::around_bulk(sample.iter().copied()).half;
        let mut axes = [0, 1, 2];
        axes.sort_by(|&a, &b| size[b].total_cmp(&size[a]));
        axes.into_iter().find_map(|axis| {
            sample.sort_unstable_by(|a, b| a[axis].total_cmp(&b[axis]));
            let level = sample[SAMPLES / 2][axis];
            (sample[SAMPLES / MAX_IMBALANCE][axis] < level).then_some(Self { axis, level })
        })
    }
}

/// Gives each region its ghosts. The order of their triangles must not change after this.
pub(super) fn add_ghosts(regions: &mut [Region], positions: &[Vec3], border: &Border) {
    let numbers = |triangle: [u32; 3]| triangle.into_iter().filter_map(|vertex| border.number(positions, vertex));
    let on_border = |region: &Region| -> Vec<[u32; 3]> {
        region.triangles.iter().copied().filter(|&triangle| numbers(triangle).next().is_some()).collect()
    };
    let bands: Vec<_> = regions.par_iter().map(on_border).collect();

    // Each position on the border, with each region that uses it.
    let mut users: Vec<(u32, u32)> = Vec::new();
    let mut fan_sizes = vec![0; border.len()];
    for (region, band) in (0..).zip(&bands) {
        let mut used: Vec<u32> = band.iter().flat_map(|&triangle| numbers(triangle)).collect();
        used.iter().for_each(|&number| fan_sizes[number as usize] += 1);
        used.sort_unstable();
        used.dedup();
        users.extend(used.into_iter().map(|number| (number, region)));
    }
    users.par_sort_unstable();
    let users_of = |number: u32| {
        let from_first = &users[users.partition_point(|&(other, _)| other < number)..];
        from_first.iter().take_while(move |&&(other, _)| other == number).map(|&(_, region)| region as usize)
    };

    let mut touched = Vec::new();
    for (owner, band) in bands.into_iter().enumerate() {
        regions[owner].earlier_ghosts = regions[owner].ghosts.len();
        let mut shown_hubs = FxHashSet::default();
        for triangle in band {
            let shown =
                numbers(triangle).filter(|&at| fan_sizes[at as usize] <= MAX_GHOST_FAN || shown_hubs.insert(at));
            touched.clear();
            touched.extend(shown.flat_map(users_of).filter(|&region| region != owner));
            touched.sort_unstable();
            touched.dedup();
            touched.iter().for_each(|&region| regions[region].ghosts.push(triangle));
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    #[test]
    fn a_large_fan_is_not_copied_to_every_region_but_its_hub_is_on_every_border() {
        const BLADES: u32 = 20_000;
        let rim = (0..BLADES).map(|step| Vec2::from_angle(step as f32 * 6.0 / BLADES as f32).extend(0.0));
        let positions: Vec<Vec3> = rim.chain([Vec3::Z]).collect();
        let fan = (1..BLADES).map(|step| [step - 1, step, BLADES]).collect();
        let (mut regions, border) = split(&positions, fan, 1_000);
        add_ghosts(&mut regions, &positions, &border);
        assert!(regions.len() >= 16);
        assert!(regions.iter().all(|region| (1..100).contains(&region.ghosts.len())));
    }
}
