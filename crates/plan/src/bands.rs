//! In how many bands a sort-first task is drawn. One band travels while the next is drawn, but each is culled and
//! submitted by itself, and draws again the objects that its edges cross.

use std::collections::BTreeMap;

use crate::{Factors, Measured, NodeId, PieceCosts, Task, ViewId, Wall};

/// The numbers of bands to choose from. They are far apart, so that noise seldom changes the choice.
const COUNTS: [u32; 4] = [1, 2, 4, 8];
/// Further bands must save this many times what they cost.
const CAUTION: f64 = 2.0;
/// Bands are not used to save less than this.
const LEAST_SAVING_MS: f64 = 0.25;
/// The part of a task's time that a further band is taken to add, where no estimate says.
const CUT_COST: f64 = 0.04;
/// The pieces from whose timings one choice is made.
const SAMPLES: u32 = 16;
/// Another number of bands must promise to save this part of a piece's time.
const HYSTERESIS: f64 = 0.05;

/// The times of a task that travels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Overlap {
    /// Drawing and sending it.
    pub draw_ms: f64,
    pub transfer_ms: f64,
    /// What each band beyond the first adds.
    pub band_ms: f64,
}

impl Overlap {
    /// The time until the last band has arrived, without what the bands add.
    pub fn total_ms(&self, bands: u32) -> f64 {
        self.draw_ms.max(self.transfer_ms) + self.draw_ms.min(self.transfer_ms) / f64::from(bands)
    }

    pub fn best_bands(&self, max_bands: u32) -> u32 {
        let worthwhile =
            COUNTS.into_iter().filter(|&bands| bands <= max_bands && self.saving_ms(bands) > LEAST_SAVING_MS);
        worthwhile.max_by(|&a, &b| self.saving_ms(a).total_cmp(&self.saving_ms(b))).unwrap_or(1)
    }

    fn saving_ms(&self, bands: u32) -> f64 {
        self.total_ms(1) - self.total_ms(bands) - CAUTION * f64::from(bands - 1) * self.band_ms
    }
}

/// What one node's pieces of one view have taken since their bands were last chosen.
struct History {
    bands: u32,
    samples: u32,
    draw_ms: f64,
    transfer_ms: f64,
}

impl History {
    fn new(bands: u32) -> Self {
        Self { bands, samples: 0, draw_ms: 0.0, transfer_ms: 0.0 }
    }
}

/// Chooses bands from past timings, for the balancers that have no model of their own.
pub(crate) struct BandChooser {
    max_bands: u32,
    /// What a task costs each node, however small it is.
    task_ms: Vec<f64>,
    /// What a band costs each node to send or to receive.
    band_ms: Vec<f64>,
    histories: BTreeMap<(ViewId, NodeId), History>,
}

impl BandChooser {
    pub fn new(max_bands: u32, gpus: &[Factors]) -> Self {
        Self {
            max_bands,
            task_ms: gpus.iter().map(|factors| factors.task).collect(),
            band_ms: vec![PieceCosts::GUESS.band_ms; gpus.len()],
            histories: BTreeMap::new(),
        }
    }

    pub fn introduce(&mut self, node: NodeId, costs: PieceCosts) {
        self.band_ms[node] = costs.or_guess().band_ms;
    }

    pub fn bands(&self, task: &Task) -> u32 {
        self.histories.get(&(task.view, task.node)).map_or(1, |history| history.bands).min(task.rect.height)
    }

    pub fn observe(&mut self, wall: &Wall, task: &Task, measured: &Measured) {
        if wall.share_host(task.node, task.destination) {
            return;
        }
        let history = self.histories.entry((task.view, task.node)).or_insert(History::new(1));
        history.samples += 1;
        history.draw_ms += measured.draw_ms + measured.send_ms;
        history.transfer_ms += measured.transfer_ms;
        if history.samples < SAMPLES {
            return;
        }
        let draw_ms = history.draw_ms / f64::from(SAMPLES);
        let fixed_ms = self.task_ms[task.node] + self.band_ms[task.node] + self.band_ms[task.destination];
        let overlap = Overlap {
            draw_ms,
            transfer_ms: history.transfer_ms / f64::from(SAMPLES),
            band_ms: fixed_ms + CUT_COST * draw_ms,
        };
        let best = overlap.best_bands(self.max_bands);
        let is_better = overlap.saving_ms(best) > overlap.saving_ms(history.bands) + HYSTERESIS * overlap.total_ms(1);
        *history = History::new(if is_better { best } else { history.bands });
    }
}
