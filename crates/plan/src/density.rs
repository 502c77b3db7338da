//! Where a view's work lies, as far as the timings of its tasks can tell.

use std::collections::VecDeque;

use cyclorama_site::PixelRect;
use glam::{DVec2, UVec2};

const CELLS: usize = 32;
/// Each frame is fitted again with this many before it. Their cuts differ, which shows the work between them.
const FRAMES: usize = 3;
/// The part of the work that is spread evenly again in each frame, so that work is found where there was none.
const FORGETTING: f64 = 0.03;

/// A task's corners as fractions of the view, and its time.
type Timing = ([DVec2; 2], f64);

#[derive(Debug, Clone)]
pub(crate) struct Density {
    cells: Vec<[f64; CELLS]>,
    frames: VecDeque<Vec<Timing>>,
}

impl Default for Density {
    fn default() -> Self {
        Self { cells: vec![[1.0; CELLS]; CELLS], frames: VecDeque::new() }
    }
}

impl Density {
    /// Takes in the tasks of one frame, by iterative proportional fitting.
    pub fn observe(&mut self, size: UVec2, tasks: impl Iterator<Item = (PixelRect, f64)>) {
        let mut timings: Vec<Timing> = tasks.map(|(rect, ms)| (fractions(rect, size), ms.max(1e-6))).collect();
        let total: f64 = timings.iter().map(|timing| timing.1).sum();
        timings.iter_mut().for_each(|timing| timing.1 /= total);
        // An uncut view tells nothing of where its work lies, and what was known grows stale.
        let forgetting = if timings.len() > 1 { FORGETTING } else { 0.5 };
        let cells = self.cells.as_flattened_mut();
        let mean = cells.iter().sum::<f64>() / cells.len() as f64;
        cells
            .iter_mut()
            .for_each(|cell| *cell = (*cell / mean * (1.0 - forgetting) + forgetting) / (CELLS * CELLS) as f64);
        self.frames.truncate(FRAMES - 1);
        self.frames.push_front(timings);
        for timings in self.frames.iter().rev().filter(|timings| timings.len() > 1) {
            let before = self.cells.clone();
            self.cells.fill([0.0; CELLS]);
            for &(corners, part) in timings {
                let ratio = part / covered(corners).map(|(x, y, share)| before[y][x] * share).sum::<f64>();
                covered(corners).for_each(|(x, y, share)| self.cells[y][x] += before[y][x] * share * ratio);
            }
            // A task that was lost has no timing.
            self.cells.as_flattened_mut().iter_mut().for_each(|cell| *cell = cell.max(1e-12));
        }
    }

    /// The column (`axis` 0) or row before which `part` of the work in `rect` lies, as a fraction of the view.
    pub fn cut(&self, size: UVec2, rect: PixelRect, axis: usize, part: f64) -> f64 {
        let corners = fractions(rect, size);
        let mut lines = [0.0; CELLS];
        covered(corners).for_each(|(x, y, share)| lines[[x, y][axis]] += self.cells[y][x] * share);
        let mut wanted = part * lines.iter().sum::<f64>();
        for (line, from, length) in overlaps(corners, axis) {
            if wanted <= lines[line] {
                return (from + length * wanted / lines[line]) / CELLS as f64;
            }
            wanted -= lines[line];
        }
        corners[1][axis]
    }
}

fn fractions(rect: PixelRect, size: UVec2) -> [DVec2; 2] {
    [rect.min(), rect.end()].map(|corner| corner.as_dvec2() / size.as_dvec2())
}

/// The columns or rows of cells that a rectangle touches, with the start and length of its part of each.
fn overlaps(corners: [DVec2; 2], axis: usize) -> impl Iterator<Item = (usize, f64, f64)> {
    let [from, to] = corners.map(|corner| corner[axis] * CELLS as f64);
    (from as usize..(to.ceil() as usize).min(CELLS)).map(move |line| {
        let start = from.max(line as f64);
        (line, start, to.min(line as f64 + 1.0) - start)
    })
}

/// The cells that a rectangle touches, with its share of each.
fn covered(corners: [DVec2; 2]) -> impl Iterator<Item = (usize, usize, f64)> {
    overlaps(corners, 1).flat_map(move |(y, _, high)| overlaps(corners, 0).map(move |(x, _, wide)| (x, y, wide * high)))
}
