//! A scenario: a site, a way to divide its work, and the faults that strike it. All of it follows from one seed.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cyclorama_plan::{Balance, Exchange, Link, NodeId, Split, Strategy};
use cyclorama_site::{Latency, Site};
use fastrand::Rng;

use crate::application::Settings;
use crate::clock::{Time, ms};
use crate::coordinator::machine::Config;
use crate::protocol::{Show, Shown};

pub(super) const DEADLINE: Duration = Duration::from_secs(6);

/// Nodes and hosts are given by any number, which is taken modulo their count.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    Kill(usize),
    /// A node is stopped for this long, as by SIGSTOP and SIGCONT.
    Stop(usize, Duration),
    HangGpu(usize),
    /// The node's next step gives a wrong world.
    Desync(usize),
    /// The node's next process takes this long to load.
    SlowLoad(usize, Duration),
    /// Only the link between these two nodes closes.
    CutLink(usize, usize),
    /// The host reaches no other for this long.
    Partition(usize, Duration),
    /// The next message to the node, from it, or with a piece of its, vanishes without a trace.
    Drop(usize, Direction),
    StopCoordinator(Duration),
    /// The coordinator is killed, and another is started.
    RestartCoordinator,
    /// The application's next update takes this long.
    SlowUpdate(Duration),
    /// The application shares a new file, which hosts take this long to get.
    NewFile(Duration),
    OrderStop(usize),
    SetBalance(Balance),
    Reload(Change),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToNode,
    FromNode,
    Piece,
}

/// What a reload changes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Change {
    Nothing,
    /// The size of the first display.
    Window,
    NodeCount,
    /// The site has one more node, and none of its nodes can start.
    Broken,
}

/// The monitors of a live show, which refresh 60 times a second.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Monitors {
    /// Frames wait for no refresh.
    Unsynchronised,
    /// Each has its own phase, and a rate that is a little off.
    FreeRunning,
    Genlocked,
    /// They are genlocked, and a compositor takes their pictures 7 ms before each refresh, as Weston does.
    Composited,
}

#[derive(Debug, Clone)]
pub(super) struct Scenario {
    /// The seed of every delay.
    pub seed: u64,
    pub nodes: usize,
    pub displays: usize,
    /// 0 is a show on the coordinator's machine alone.
    pub hosts: usize,
    pub is_live: bool,
    pub monitors: Monitors,
    pub is_stereo: bool,
    pub has_lowest_latency: bool,
    pub split: Split,
    pub balance: Balance,
    pub exchange: Exchange,
    pub is_software: bool,
    /// Every node whose number this divides has another kind of GPU.
    pub unlike_every: Option<usize>,
    pub order_matters: bool,
    /// The world changes in every frame whose number this divides.
    pub steps_every: Option<u64>,
    pub has_large_states: bool,
    /// What drawing all views takes one GPU.
    pub draw_time: Duration,
    /// Whether delays vary.
    pub has_jitter: bool,
    pub faults: Vec<(Time, Fault)>,
}

impl Scenario {
    /// A live show on one machine, to which nothing happens.
    pub fn quiet(nodes: usize, displays: usize) -> Self {
        Self {
            seed: 0,
            nodes,
            displays,
            hosts: 0,
            is_live: true,
            monitors: Monitors::Unsynchronised,
            is_stereo: false,
            has_lowest_latency: false,
            split: Split::Screen,
            balance: Balance::Estimate,
            exchange: Exchange::Auto,
            is_software: false,
            unlike_every: None,
            order_matters: false,
            steps_every: None,
            has_large_states: false,
            draw_time: Duration::from_millis(60),
            has_jitter: false,
            faults: Vec::new(),
        }
    }

    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let most_nodes = pick(rng, &[3, 3, 3, 4, 4, 6, 6, 8, 16, 64]);
        let nodes = rng.usize(1..=most_nodes);
        let splits = [
            Split::Screen,
            Split::Screen,
            Split::Data,
            Split::Time,
            Split::Eye,
            Split::DataAndScreen,
            Split::EyeAndScreen,
        ];
        let span = Duration::from_millis(pick(rng, &[1500, 4000, 12_000]));
        let mut faults: Vec<_> = (0..rng.usize(0..=8)).map(|_| (span.mul_f64(rng.f64()), random_fault(rng))).collect();
        faults.sort_by_key(|&(at, _)| at);
        Self {
            seed,
            nodes,
            displays: rng.usize(1..=nodes.min(5) + 1),
            hosts: pick(rng, &[0, 0, 1, 2, 3, 8]).min(nodes),
            is_live: rng.u8(..3) > 0,
            is_stereo: rng.u8(..3) == 0,
            has_lowest_latency: rng.u8(..5) == 0,
            split: pick(rng, &splits),
            balance: random_balance(rng),
            exchange: pick(rng, &[Exchange::Auto, Exchange::Direct, Exchange::Radix(2), Exchange::Radix(3)]),
            is_software: rng.bool(),
            unlike_every: pick(rng, &[None, None, None, Some(3)]),
            order_matters: rng.bool(),
            steps_every: pick(rng, &[None, Some(1), Some(3)]),
            has_large_states: rng.u8(..4) == 0,
            // Large sites get slow frames, so that every seed takes about as long to run.
            draw_time: Duration::from_millis(rng.u64(40..200) * (1 + nodes as u64 / 6).pow(2).min(5)),
            monitors: pick(rng, &[Monitors::Unsynchronised, Monitors::FreeRunning, Monitors::Genlocked]),
            has_jitter: true,
            faults,
        }
    }

    /// The scenarios that are one step simpler than this.
    pub fn simpler(&self) -> Vec<Self> {
        let mut simpler: Vec<Self> = (0..self.faults.len())
            .map(|index| Self { faults: [&self.faults[..index], &self.faults[index + 1..]].concat(), ..self.clone() })
            .collect();
        for nodes in [self.nodes / 2, self.nodes - 1].into_iter().filter(|&nodes| nodes > 0) {
            simpler.push(Self { nodes, hosts: self.hosts.min(nodes), ..self.clone() });
        }
        simpler.extend((self.displays > 1).then(|| Self { displays: self.displays - 1, ..self.clone() }));
        simpler.extend((self.hosts > 0).then(|| Self { hosts: self.hosts - 1, ..self.clone() }));
        simpler.extend(self.is_stereo.then(|| Self { is_stereo: false, ..self.clone() }));
        simpler.extend(self.steps_every.map(|_| Self { steps_every: None, ..self.clone() }));
        simpler.extend((self.split != Split::Screen).then(|| Self { split: Split::Screen, ..self.clone() }));
        simpler.extend(self.has_jitter.then(|| Self { has_jitter: false, ..self.clone() }));
        simpler
    }

    /// A node's host, where 0 is the coordinator's machine.
    pub fn host_of(&self, node: NodeId) -> usize {
        if self.hosts == 0 { 0 } else { 1 + node.0 % self.hosts }
    }

    /// When a display shows a frame that it is given now, if it waits for a refresh.
    pub fn next_refresh(&self, display: usize, now: Time) -> Option<Shown> {
        let oddness = match self.monitors {
            Monitors::FreeRunning if self.is_live => (display as f64 * 0.618).fract(),
            Monitors::Genlocked | Monitors::Composited if self.is_live => 0.0,
            _ => return None,
        };
        let refresh_ms = (1000.0 + oddness) / 60.0;
        let lead_ms = if self.monitors == Monitors::Composited { 7.0 } else { 0.0 };
        let refreshes = ((ms(now) + lead_ms) / refresh_ms - oddness).floor() + 1.0;
        Some(Shown { at_ms: (refreshes + oddness) * refresh_ms, refresh_ms })
    }

    pub fn config(&self) -> Config {
        Config {
            strategy: Strategy {
                split: self.split,
                balance: self.balance,
                exchange: self.exchange,
                ..Default::default()
            },
            mixes_gpus: false,
            target_fps: None,
            frame_count: None,
            between_hosts: Link::network(10.0),
            separates_nodes: false,
        }
    }

    /// The show on `nodes` nodes, with a first display of that width. The others are large enough to have bands.
    pub fn show(&self, nodes: usize, first_width: u32) -> Arc<Show> {
        let mut text = String::from("version = 1\n");
        for node in NodeId::all(nodes) {
            writeln!(text, "[[node]]\nname = \"n{}\"", node.0).unwrap();
            if self.hosts > 0 {
                writeln!(text, "host = \"h{}\"", self.host_of(node)).unwrap();
            }
        }
        for display in 0..self.displays {
            let width = if display == 0 { first_width } else { 900 };
            writeln!(
                text,
                "[[display]]\nname = \"d{display}\"\nnode = \"n{}\"\nsize = [{width}, 400]",
                display % nodes
            )
            .unwrap();
            let right = display + 1;
            writeln!(text, "screen = {{ lower_left = [{display}, 0, -2], lower_right = [{right}, 0, -2], upper_left = [{display}, 1, -2] }}").unwrap();
            if self.is_stereo {
                text += "stereo = \"side_by_side\"\n";
            }
        }
        let mut site = Site::parse("site", &text).unwrap();
        if self.has_lowest_latency {
            site.latency = Latency::Lowest;
        }
        Arc::new(Show {
            renderer: String::new(),
            site,
            corrections: Default::default(),
            settings: Settings::new(false, 1),
            split: self.split,
            blocks_on_readback: false,
            has_windows: self.is_live,
            out: None,
            sends_pixels: false,
            subframes: Default::default(),
            shares_memory: true,
            deadline: DEADLINE,
            stall_timeout: Duration::from_secs_f64(crate::ShowOptions::default().stall_timeout),
            began: SystemTime::UNIX_EPOCH,
        })
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_balance(rng: &mut Rng) -> Balance {
    pick(rng, &[Balance::Off, Balance::Feedback, Balance::Estimate, Balance::Auto])
}

fn random_fault(rng: &mut Rng) -> Fault {
    // Owners have the low numbers.
    let node = if rng.bool() { rng.usize(..3) } else { rng.usize(..64) };
    // Most of these lie near the heartbeat's second.
    let duration = Duration::from_millis(pick(rng, &[50, 600, 950, 1020, 1090, 1200, 2500, 9000]));
    match rng.u8(..22) {
        0..=3 => Fault::Kill(node),
        4 | 5 => Fault::Stop(node, duration),
        6 => Fault::HangGpu(node),
        7 => Fault::Desync(node),
        8 => Fault::SlowLoad(node, duration),
        9 => Fault::CutLink(node, rng.usize(..64)),
        10 | 11 => Fault::Partition(node, duration),
        12 => Fault::Drop(node, pick(rng, &[Direction::ToNode, Direction::FromNode, Direction::Piece])),
        13 => Fault::StopCoordinator(duration),
        14 => Fault::RestartCoordinator,
        15 => Fault::SlowUpdate(duration),
        16 => Fault::NewFile(duration),
        17 => Fault::OrderStop(node),
        18 => Fault::SetBalance(random_balance(rng)),
        _ => Fault::Reload(pick(rng, &[Change::Nothing, Change::Window, Change::NodeCount, Change::Broken])),
    }
}
