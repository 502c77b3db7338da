//! What `auto` believes that a frame costs, and how it learns that from timings.

use super::pace::Paces;
use super::pieces::{Extent, Pieces};
use super::warmth::Warmth;
use crate::{Factors, Fit, Measured, Network, NodeId, Plan, Task, Wall, timeline};

/// How firmly the calibrated factors are held, in tasks.
const STIFFNESS: f64 = 0.3;
/// The weight that a frame's timings keep in the next: they last for about a hundred frames.
const MEMORY: f64 = 0.99;
/// Work can be far slower than the factors say, as with a dear shader. A task's fixed cost is not taken to grow with
/// that beyond this many times its calibrated value, or no view would seem worth cutting.
const LARGEST_TASK_GROWTH: f64 = 4.0;
/// That is judged only by a frame whose work takes this long, and of which triangles and pixels are this part.
const TELLING_MS: f64 = 5.0;
const TELLING_PART: f64 = 0.01;

/// The times that the model expects of a plan.
#[derive(Debug, Clone, Copy)]
pub(super) struct Times {
    /// From one frame to the next, if helpers draw the next while owners compose.
    pub period_ms: f64,
    /// From the plan until every display's picture is made.
    pub latency_ms: f64,
}

/// What a frame's timings have shown.
pub(super) struct Observed {
    /// Each node's time for drawing.
    pub draw_ms: Vec<f64>,
    /// The longest time that a node took to draw and to compose.
    pub busiest_ms: f64,
    /// Whether a GPU that had been idle was still slow.
    pub is_warming_up: bool,
}

pub(super) struct Model {
    pub pieces: Pieces,
    fit: Fit,
    factors: Factors,
    calibrated_task_ms: f64,
    /// The factor of a task that the fit holds to.
    guessed_task_ms: f64,
    paces: Paces,
    warmth: Warmth,
    /// How long each node takes to make its displays' pictures, which no helper can do for it.
    composing_ms: Vec<f64>,
}

impl Model {
    pub fn new(factors: Factors, slowness: Vec<f64>, network: Network) -> Self {
        let nodes = slowness.len();
        Self {
            pieces: Pieces::new(nodes, network),
            fit: Fit::new(factors, STIFFNESS),
            factors,
            calibrated_task_ms: factors.task,
            guessed_task_ms: factors.task,
            paces: Paces::new(slowness),
            warmth: Warmth::new(nodes),
            composing_ms: vec![0.0; nodes],
        }
    }

    pub fn factors(&self) -> &Factors {
        &self.factors
    }

    /// A node's time for work that takes a millisecond by the factors.
    pub fn pace(&self, node: NodeId) -> f64 {
        self.paces.get(node)
    }

    pub fn composing_ms(&self, node: NodeId) -> f64 {
        self.composing_ms[node]
    }

    /// A sudden rise is believed only in steps: it is probably a shader being compiled.
    pub fn observe_composing(&mut self, node: NodeId, ms: f64) {
        let known = &mut self.composing_ms[node];
        *known = known.midpoint(ms.min(5.0 * *known + 10.0));
    }

    /// Until a frame has been timed, work cannot be weighed against transfers.
    pub fn has_learnt(&self) -> bool {
        self.paces.has_learnt()
    }

    /// What a task that has its terms costs by the factors.
    pub fn work(&self, task: &Task) -> f64 {
        task.terms.map_or(0.0, |terms| self.factors.cost(&terms))
    }

    /// How long a frame of tasks that have their terms would take.
    pub fn times(&self, wall: &Wall, tasks: &[Task]) -> Times {
        let mut costs: Vec<Measured> = tasks.iter().map(|task| self.predict(wall, task)).collect();
        let filled_ms = timeline::filled_ms(wall, self.pieces.network(), tasks, &mut costs);
        let mut busy_ms = self.composing_ms.clone();
        for (task, cost) in tasks.iter().zip(&costs) {
            busy_ms[task.node] += cost.draw_ms;
        }
        Times {
            period_ms: wall.living().map(|node| filled_ms[node].max(busy_ms[node])).fold(0.0, f64::max),
            latency_ms: wall.living().map(|node| filled_ms[node] + self.composing_ms[node]).fold(0.0, f64::max),
        }
    }

    fn predict(&self, wall: &Wall, task: &Task) -> Measured {
        let draw_ms = self.work(task) * self.pace(task.node);
        if !task.travels() {
            return Measured { draw_ms, ..Measured::default() };
        }
        let piece = self.pieces.route(wall, task.node, task.destination).cost(Extent::of(task));
        Measured {
            draw_ms,
            send_ms: piece.send_ms,
            receive_ms: piece.receive_ms,
            bytes: piece.bytes as u64,
            ..Measured::default()
        }
    }

    /// Learns from a frame.
    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>]) -> Observed {
        let timed = || plan.tasks.iter().zip(measured).filter_map(|(task, measured)| Some((task, measured.as_ref()?)));
        let nodes = NodeId::all(wall.nodes.len());
        let mut expected_ms = vec![0.0; wall.nodes.len()];
        let mut draw_ms = vec![0.0; wall.nodes.len()];
        self.pieces.fade();
        for (task, measured) in timed() {
            draw_ms[task.node] += measured.draw_ms;
            expected_ms[task.node] += self.work(task);
            if task.travels() {
                self.pieces.observe(wall, task, measured);
            }
        }

        // A GPU that is slow after it has had little to do may only have low clocks, so its timings are left out.
        self.warmth.observe(&draw_ms);
        let is_clocked_down =
            |node: NodeId| self.warmth.is_cold(node) && self.paces.seems_slow(node, expected_ms[node], draw_ms[node]);
        let is_left_out: Vec<bool> = nodes.clone().map(is_clocked_down).collect();

        let most_ms = expected_ms.iter().copied().fold(0.0, f64::max);
        if most_ms > 0.0 {
            self.paces.observe(&expected_ms, &draw_ms, &is_left_out);
            self.fit.fade(MEMORY);
            for (task, measured) in timed().filter(|(task, _)| !is_left_out[task.node]) {
                if let (Some(terms), Some(pace)) = (&task.terms, self.paces.usual(task.node)) {
                    let expected = self.factors.cost(terms);
                    let ms = (measured.draw_ms / pace).clamp(expected / 2.0, expected * 2.0);
                    self.fit.add(terms, ms, expected + 0.1 * most_ms);
                }
            }
            self.factors = self.fit.solve(10);
            self.limit_task_cost(plan);
        }
        Observed {
            busiest_ms: wall.living().map(|node| draw_ms[node] + self.composing_ms[node]).fold(0.0, f64::max),
            is_warming_up: nodes.clone().any(|node| is_left_out[node] && self.warmth.is_busy(node)),
            draw_ms,
        }
    }

    /// Moves what a slow pace has added to the fixed cost of tasks over to their triangles and pixels. The work of
    /// `plan` stays what it is, so the paces still hold.
    fn limit_task_cost(&mut self, plan: &Plan) {
        let Some(pace) = self.paces.settled_common() else { return };
        let count = plan.tasks.len() as f64;
        let work: f64 = plan.tasks.iter().map(|task| self.work(task)).sum();
        let Factors { task, constant, relative, pixel } = self.factors;
        let divisible = work - count * task;
        // A short or nearly empty frame says nothing of what triangles and pixels cost.
        let is_telling = work * pace >= TELLING_MS && divisible >= TELLING_PART * work;
        if !is_telling || self.guessed_task_ms * pace <= LARGEST_TASK_GROWTH * self.calibrated_task_ms {
            return;
        }
        self.guessed_task_ms = task.min(self.calibrated_task_ms / pace);
        let growth = (work - count * self.guessed_task_ms) / divisible;
        self.factors = Factors {
            task: self.guessed_task_ms,
            constant: constant * growth,
            relative: relative * growth,
            pixel: pixel.map(|factor| factor * growth),
        };
        self.fit = Fit::new(self.factors, STIFFNESS);
    }
}
