//! The choice of balancer, and the rules that all of them obey.

use crate::auto::Auto;
use crate::feedback::Feedback;
use crate::{Cut, Factors, Loads, Measured, Network, Plan, Wall, estimate};

/// How work is moved between nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Balance {
    /// Each node draws only its own displays.
    Off,
    /// From past timings, after Erol et al.
    Feedback,
    /// From this frame's estimates, after Roth et al.
    Estimate,
    /// From estimates corrected by timings, counting what it costs to move pixels.
    #[default]
    Auto,
}

/// A balancer and its limits.
#[derive(Debug, Clone, PartialEq)]
pub struct Strategy {
    /// The balancer.
    pub balance: Balance,
    /// The most nodes, beside its owner, that may draw for one display.
    pub most_helpers: usize,
    /// Whether a node helps only displays of its own host.
    pub within_host: bool,
    /// For the balancers that use estimates.
    pub cut: Cut,
    /// Whether [`Balance::Estimate`] counts the constant, the relative and the pixel costs.
    pub terms: [bool; 3],
}

impl Default for Strategy {
    fn default() -> Self {
        Self { balance: Balance::Auto, most_helpers: usize::MAX, within_host: false, cut: Cut::Best, terms: [true; 3] }
    }
}

enum Balancer {
    Off,
    Feedback(Feedback),
    Estimate { factors: Factors, slowness: Vec<f64> },
    Auto(Box<Auto>),
}

/// Plans one frame after another. Every [`Wall`] that it is given has the same nodes and views.
pub struct Planner {
    strategy: Strategy,
    balancer: Balancer,
}

impl Planner {
    /// `gpus` has each node's factors, and `network` what is known of the links before any is used.
    pub fn new(strategy: Strategy, gpus: &[Factors], network: Network) -> Self {
        let slowness = gpus.iter().map(|gpu| gpu.typical_cost() / gpus[0].typical_cost()).collect();
        let balancer = match strategy.balance {
            Balance::Off => Balancer::Off,
            Balance::Feedback => Balancer::Feedback(Feedback::default()),
            Balance::Estimate => {
                let ([constant, relative, pixel], all) = (strategy.terms.map(f64::from), gpus[0]);
                let pixel = all.pixel.map(|factor| factor * pixel);
                let factors =
                    Factors { constant: all.constant * constant, relative: all.relative * relative, pixel, ..all };
                Balancer::Estimate { factors, slowness }
            }
            Balance::Auto => Balancer::Auto(Box::new(Auto::new(gpus[0], slowness, network))),
        };
        Self { strategy, balancer }
    }

    /// Whether the next plan is worth a round of estimates.
    pub fn wants_estimates(&self, wall: &Wall) -> bool {
        wall.living().count() > 1
            && match &self.balancer {
                Balancer::Off | Balancer::Feedback(_) => false,
                Balancer::Estimate { .. } => true,
                Balancer::Auto(auto) => auto.wants_estimates(),
            }
    }

    /// `loads` has the estimate of every view, if they were wanted.
    pub fn plan(&mut self, wall: &Wall, loads: Option<&[Loads]>) -> Plan {
        let mut tasks = match (&mut self.balancer, loads) {
            (Balancer::Feedback(feedback), _) => feedback.plan(wall, &self.strategy),
            (Balancer::Estimate { factors, slowness }, Some(loads)) => {
                estimate::plan(wall, loads, factors, slowness, &self.strategy)
            }
            (Balancer::Auto(auto), Some(loads)) => return auto.plan(wall, loads, &self.strategy),
            _ => wall.unbalanced(),
        };
        tasks.sort_by_key(|task| !task.travels());
        Plan { tasks, forecast: None }
    }

    /// Takes in what a frame took, and each task unless its node was lost. `wall` is the one that was planned for.
    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>], frame_ms: f64) {
        match &mut self.balancer {
            Balancer::Feedback(feedback) => feedback.observe(wall, plan, measured),
            Balancer::Auto(auto) => auto.observe(wall, plan, measured, frame_ms),
            Balancer::Off | Balancer::Estimate { .. } => {}
        }
    }
}

/// Who helps each display in the plan that is being made.
pub(crate) struct Helpers<'a> {
    wall: &'a Wall,
    strategy: &'a Strategy,
    by_display: Vec<Vec<usize>>,
}

impl<'a> Helpers<'a> {
    pub fn new(wall: &'a Wall, strategy: &'a Strategy) -> Self {
        let displays = wall.views.iter().map(|view| view.display + 1).max().unwrap_or(0);
        Self { wall, strategy, by_display: vec![Vec::new(); displays] }
    }

    pub fn allows(&self, view: usize, node: usize) -> bool {
        let view = &self.wall.views[view];
        let helpers = &self.by_display[view.display];
        self.wall.nodes[node].alive
            && node != view.owner
            && (!self.strategy.within_host || self.wall.share_host(node, view.owner))
            && (helpers.len() < self.strategy.most_helpers || helpers.contains(&node))
    }

    pub fn add(&mut self, view: usize, node: usize) {
        let helpers = &mut self.by_display[self.wall.views[view].display];
        if !helpers.contains(&node) {
            helpers.push(node);
        }
    }
}
