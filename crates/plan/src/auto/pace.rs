//! How fast each node is: its measured time over the time that was expected. Paces are kept as logarithms.

use crate::NodeId;

/// How far a pace moves towards a measurement in one frame: if the change may be noise, and if it surely is none.
const QUICKNESS: [f64; 2] = [0.1, 0.7];
/// The same for the usual pace, which leaves the faults of the factors for the fit to find.
const USUAL_QUICKNESS: f64 = 0.05;
/// What is known of an idle node fades by this in each frame, so that one which was slow is tried again.
const FADING: f64 = 0.995;
/// A node seems slow when it takes this many times as long as the others would.
const SLOW: f64 = 1.25;
/// A node that is expected to work for this part of the busiest one's time shows all of its speed.
const REAL_WORK: f64 = 0.25;

#[derive(Debug, Clone, Default)]
struct Pace {
    /// The pace that calibration found. The other paces are relative to this one.
    calibrated: f64,
    /// The last three measurements. The least counts: compiling a shader or being interrupted only ever adds time.
    samples: Vec<f64>,
    /// The usual size of the smaller of two steps in a row, from one measurement to the next.
    noise: f64,
    recent: f64,
    usual: f64,
    /// How far the measurements are believed: from 0, where the node is taken to be like the rest, to 1.
    trust: f64,
    /// How many frames of real work it has been timed on.
    experience: f64,
}

pub(super) struct Paces {
    nodes: Vec<Pace>,
    /// The recent pace of the nodes that are at work.
    common: Option<f64>,
    /// How much the measurements of a typical node differ from frame to frame, beside the others'.
    spread: f64,
    /// What [`Paces::get`] returns.
    current: Vec<f64>,
}

impl Paces {
    pub fn new(slowness: Vec<f64>) -> Self {
        let nodes = slowness.iter().map(|&calibrated| Pace { calibrated, ..Default::default() }).collect();
        Self { nodes, common: None, spread: 0.3, current: slowness }
    }

    pub fn has_learnt(&self) -> bool {
        self.common.is_some()
    }

    /// The pace of the nodes at work over what calibration found, once a node is past its first frames.
    pub fn settled_common(&self) -> Option<f64> {
        self.common.filter(|_| self.nodes.iter().any(|pace| pace.samples.len() == 3)).map(f64::exp)
    }

    pub fn get(&self, node: NodeId) -> f64 {
        self.current[node]
    }

    /// The pace over many frames, once the node is past its first ones.
    pub fn usual(&self, node: NodeId) -> Option<f64> {
        let pace = &self.nodes[node];
        (pace.samples.len() == 3).then(|| pace.calibrated * pace.usual.exp())
    }

    /// Whether a node took clearly longer for its work than the others would have, beyond what calibration explains.
    pub fn seems_slow(&self, node: NodeId, expected_ms: f64, actual_ms: f64) -> bool {
        let Some(common) = self.common.filter(|_| expected_ms > 0.0) else { return false };
        actual_ms > SLOW * expected_ms * self.nodes[node].calibrated * common.exp()
    }

    /// All three are by node, and some node was expected to work.
    pub fn observe(&mut self, expected_ms: &[f64], actual_ms: &[f64], is_left_out: &[bool]) {
        let most_ms = expected_ms.iter().copied().fold(0.0, f64::max);
        // A node with next to nothing to do shows little of its speed.
        let weight = |(ms, &is_left_out): (&f64, &bool)| {
            if is_left_out { 0.0 } else { (ms / (REAL_WORK * most_ms)).min(1.0).powi(2) }
        };
        let weights = || expected_ms.iter().zip(is_left_out).map(weight);
        if weights().all(|weight| weight < 1.0) {
            return;
        }
        for ((pace, weight), (expected, actual)) in
            self.nodes.iter_mut().zip(weights()).zip(expected_ms.iter().zip(actual_ms))
        {
            pace.trust *= FADING;
            if weight > 0.0 {
                pace.add((actual.max(1e-6) / (expected * pace.calibrated)).ln(), weight);
            }
        }
        let mean = |of: fn(&Pace) -> f64| {
            self.nodes.iter().zip(weights()).map(|(pace, weight)| of(pace) * weight).sum::<f64>()
                / weights().sum::<f64>()
        };
        let common = mean(|pace| pace.recent);
        let usual = mean(|pace| pace.usual);
        let last_step = |pace: &Pace| if let [new, old, ..] = pace.samples[..] { Some(new - old) } else { None };
        let working = self.nodes.iter().zip(weights()).filter(|(_, weight)| *weight > 0.1);
        let steps: Vec<f64> = working.filter_map(|(pace, _)| last_step(pace)).collect();
        if !steps.is_empty() {
            let mean = steps.iter().sum::<f64>() / steps.len() as f64;
            let spread = steps.iter().map(|step| (step - mean).abs()).sum::<f64>() / steps.len() as f64;
            self.spread += 0.4 * (spread - self.spread);
        }
        for (pace, current) in self.nodes.iter_mut().zip(&mut self.current) {
            // An estimate that is wrong for one region looks like a slow node, until that node draws other regions.
            let lead = pace.recent - common;
            let doubt = (3.0 * self.spread).powi(2) / pace.experience.clamp(1.0, 9.0);
            let belief = pace.trust * lead.powi(2) / (lead.powi(2) + doubt + 1e-12);
            *current = pace.calibrated * (common + belief * lead).exp();
            if pace.experience < 1.0 {
                pace.usual = usual;
            }
        }
        self.common = Some(common);
    }
}

impl Pace {
    fn add(&mut self, sample: f64, weight: f64) {
        self.experience += weight;
        let is_new = self.experience <= 2.0;
        if let [last, before, ..] = self.samples[..]
            && !is_new
        {
            // A change that lasts makes one large step, and noise makes several in a row.
            let step = (sample - last).abs().min((last - before).abs());
            self.noise += 0.1 * weight * (step.min(0.5) - self.noise);
        }
        self.samples.truncate(2);
        self.samples.insert(0, sample);
        let least = self.samples.iter().copied().fold(sample, f64::min);
        let change = least - self.recent;
        let sureness = change.powi(2) / (change.powi(2) + (6.0 * self.noise).powi(2) + 1e-12);
        let quickness = QUICKNESS[0] + (QUICKNESS[1] - QUICKNESS[0]) * sureness;
        self.recent += change * if is_new { 1.0 } else { quickness * weight };
        self.usual +=
            (least - self.usual) * if is_new { 1.0 } else { weight * USUAL_QUICKNESS.max(1.0 / self.experience) };
        self.trust += (1.0 - self.trust) * weight * if is_new { 0.5 } else { 0.8 };
    }
}
