//! The choice among the sort-first balancers, which cut views into regions.

use crate::auto::Auto;
use crate::cost::{Factors, Loads};
use crate::estimate;
use crate::feedback::Feedback;
use crate::link::Network;
use crate::plan::{Measured, Plan};
use crate::strategy::{Balance, Strategy};
use crate::wall::Wall;

pub(crate) enum ScreenBalancer {
    Off,
    Feedback(Feedback),
    Estimate { factors: Factors, slowness: Vec<f64> },
    Auto(Box<Auto>),
}

impl ScreenBalancer {
    /// `slowness` is each node's time for work that takes a millisecond by `factors`.
    pub fn new(strategy: &Strategy, factors: Factors, slowness: Vec<f64>, network: Network) -> Self {
        match strategy.balance {
            Balance::Off => Self::Off,
            Balance::Feedback => Self::Feedback(Feedback::default()),
            Balance::Estimate => {
                let [constant, relative, pixel] = strategy.terms.map(f64::from);
                let factors = Factors {
                    task: factors.task,
                    constant: factors.constant * constant,
                    relative: factors.relative * relative,
                    pixel: factors.pixel.map(|factor| factor * pixel),
                };
                Self::Estimate { factors, slowness }
            }
            Balance::Auto => Self::Auto(Box::new(Auto::new(factors, slowness, network))),
        }
    }

    pub fn wants_estimates(&self) -> bool {
        match self {
            Self::Off | Self::Feedback(_) => false,
            Self::Estimate { .. } => true,
            Self::Auto(auto) => auto.wants_estimates(),
        }
    }

    /// The tasks are in no particular order.
    pub fn plan(&mut self, wall: &Wall, loads: Option<&[Loads]>, strategy: &Strategy) -> Plan {
        let tasks = match (self, loads) {
            (Self::Feedback(feedback), _) => feedback.plan(wall, strategy),
            (Self::Estimate { factors, slowness }, Some(loads)) => {
                estimate::plan(wall, loads, factors, slowness, strategy)
            }
            (Self::Auto(auto), Some(loads)) => return auto.plan(wall, loads, strategy),
            _ => wall.unbalanced(),
        };
        Plan { tasks, ..Plan::default() }
    }

    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>], frame_ms: f64) {
        match self {
            Self::Off | Self::Estimate { .. } => {}
            Self::Feedback(feedback) => feedback.observe(wall, plan, measured),
            Self::Auto(auto) => auto.observe(wall, plan, measured, frame_ms),
        }
    }
}
