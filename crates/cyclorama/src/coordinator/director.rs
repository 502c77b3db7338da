//! What is decided for each frame, whether the nodes are real or simulated: its state, its quality and its plan.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_plan::{
    Balance, Factors, Governor, Link, Loads, Measured, Network, Phase, Plan, Planner, Quality, Split, Strategy, Wall,
    WallNode, WallView,
};
use cyclorama_site::{Latency, Site, SiteView};

use super::Mode;
use crate::camera::Camera;
use crate::options::{Balancer, ShowOptions};
use crate::pattern::Pattern;
use crate::protocol::{Cue, Hardware, Report, Show, drawn_size, ms};
use crate::remote::Controls;
use crate::replica::Script;
use crate::shared::Shares;
use crate::{Error, Frame, Input};

/// What a real network is believed to carry until its links are measured.
const GBIT: f64 = 1.0;

/// A frame from its plan to its end.
pub(super) struct Take {
    pub frame: u64,
    pub quality: Quality,
    pub wall: Wall,
    pub plan: Plan,
    pub plan_ms: f64,
    /// By node.
    pub reports: Vec<Option<Report>>,
}

impl Take {
    /// By task. A piece counts only if both of its ends reported it.
    fn measured(&self) -> Vec<Option<Measured>> {
        let (mut drawn, mut whole) = (vec![None; self.plan.tasks.len()], vec![None; self.plan.tasks.len()]);
        for &(task, measured) in self.reports.iter().flatten().flat_map(|report| &report.drawn) {
            (if self.plan.tasks[task].travels() { &mut drawn } else { &mut whole })[task] = Some(measured);
        }
        for &(task, transfer_ms, receive_ms) in self.reports.iter().flatten().flat_map(|report| &report.received) {
            whole[task] = drawn[task].map(|sent| Measured { transfer_ms, receive_ms, ..sent });
        }
        whole
    }
}

/// The application, as it has started.
pub(super) struct Play {
    pub script: Box<dyn Script>,
    pub seed: u64,
    pub has_controls: bool,
    /// The files that it has shared since.
    pub shares: RefCell<Shares>,
}

pub(super) struct Director {
    pub play: Play,
    pub camera: Camera,
    inputs: Vec<Input>,
    pub tint: bool,
    pub pattern: Option<Pattern>,
    /// Of the next frame.
    pub wants_thumbnails: bool,
    /// The one that is wanted. `meet` puts it to work.
    pub balancer: Balancer,
    /// At full resolution.
    pub wall: Wall,
    pub network: Network,
    pub frames_in_flight: usize,
    strategy: Strategy,
    planner: Planner,
    governor: Option<Governor>,
    next_frame: u64,
    frames: Option<u64>,
    /// When the first frame began, if time is real.
    first_frame: Option<Instant>,
    is_real_time: bool,
    stop: Arc<AtomicBool>,
}

impl Director {
    pub fn new(
        play: Play,
        camera: Camera,
        show: &Show,
        options: &ShowOptions,
        mode: Mode,
        frames: Option<u64>,
        stop: Arc<AtomicBool>,
    ) -> Self {
        let wall = wall(&show.site, mode);
        let network = Network::new(&wall, Link::network(if let Mode::Simulate(gbit) = mode { gbit } else { GBIT }));
        Self {
            play,
            camera,
            inputs: Vec::new(),
            tint: options.tint,
            pattern: options.pattern,
            wants_thumbnails: false,
            balancer: options.balance,
            frames_in_flight: frames_in_flight(show),
            strategy: options.strategy(),
            planner: Planner::new(options.strategy(), &vec![Factors::HARDWARE; wall.nodes.len()], network.clone()),
            governor: options.target_fps.filter(|_| !show.settings.exact).map(Governor::new),
            wall,
            network,
            next_frame: 0,
            frames,
            first_frame: None,
            is_real_time: mode == Mode::View,
            stop,
        }
    }

    /// Goes on with the next frame on another site. Call `meet` next.
    pub fn move_to(&mut self, show: &Show) {
        self.camera.set_site(&show.site);
        self.wall = wall(&show.site, Mode::Render);
        self.network = Network::new(&self.wall, Link::network(GBIT));
        self.frames_in_flight = frames_in_flight(show);
    }

    /// Takes in every node's GPU, before the first frame on a site or with another balancer.
    pub fn meet(&mut self, gpus: &[Hardware]) {
        if let Some(software) = gpus.iter().find(|gpu| gpu.is_software && self.next_frame == 0) {
            tracing::warn!("drawing in software, on {}; a GPU is many times faster", software.name);
        }
        let factors: Vec<Factors> = gpus.iter().map(|gpu| gpu.factors).collect();
        self.strategy.balance = self.balancer.for_planner();
        self.planner = Planner::new(self.strategy.clone(), &factors, self.network.clone());
    }

    /// A planner learns only from its own plans, so no frame may be in flight when it is changed.
    pub fn wants_other_balancer(&self) -> bool {
        self.balancer.for_planner() != self.strategy.balance
    }

    pub fn controls(&self) -> Controls {
        Controls { pattern: self.pattern, tint: self.tint, balance: self.balancer }
    }

    pub fn input(&mut self, input: Input) {
        if !self.play.has_controls && input != Input::Key("Escape".into()) {
            return self.inputs.push(input);
        }
        match &input {
            Input::Key(key) if key == "Escape" || key.eq_ignore_ascii_case("q") => self.quit(),
            Input::Key(key) if key.eq_ignore_ascii_case("t") => self.tint = !self.tint,
            _ => self.camera.steer(&input),
        }
        if let Input::Key(key) = &input {
            self.pattern = Pattern::after_key(self.pattern, key);
        }
        self.inputs.push(input);
    }

    pub fn quit(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    /// Whether the user wants the show to end now.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Whether `begin` may be called. For a show with nothing else to do, it waits a moment.
    pub fn is_ready(&self, is_idle: bool) -> bool {
        let patience = Duration::from_millis(if is_idle { 200 } else { 0 });
        self.frames == Some(self.next_frame) || self.play.script.is_ready(&mut self.play.shares.borrow_mut(), patience)
    }

    /// Updates the application. `None` after the last frame.
    pub fn begin(&mut self) -> Result<Option<Cue>, Error> {
        let number = self.next_frame;
        if self.frames == Some(number) {
            return Ok(None);
        }
        self.next_frame += 1;
        let elapsed = self.first_frame.get_or_insert_with(Instant::now).elapsed();
        let seconds = if self.is_real_time { elapsed.as_secs_f64() } else { number as f64 / 60.0 };
        let room_from_scene = self.camera.advance(number, seconds);
        let tracking = &self.camera.tracking;
        let (inputs, room_from_heads, wand) = (&self.inputs, &tracking.heads, tracking.wand);
        let (seed, shares) = (crate::digest(&(self.play.seed, number)), &self.play.shares);
        let frame = Frame {
            number,
            seconds,
            room_from_scene,
            inputs,
            room_from_heads,
            wand,
            seed,
            shares,
            is_live: self.is_real_time,
        };
        let (state, steps) = self.play.script.update(&frame)?;
        let digest = steps.then(|| self.play.script.digest());
        self.inputs.clear();
        let mut estimators = Vec::new();
        if self.planner.wants_estimates(&self.wall) {
            let nodes: Vec<usize> = self.wall.living().collect();
            estimators.extend(self.wall.shown().map(|(view, _)| view).zip(nodes.into_iter().cycle()));
        }
        let quality = self.governor.as_ref().map_or(Quality::FULL, Governor::quality);
        let (tint, pattern, heads) = (self.tint, self.pattern, self.camera.tracking.heads.clone());
        let has_thumbnails = std::mem::take(&mut self.wants_thumbnails);
        Ok(Some(Cue { frame: number, state, steps, digest, quality, tint, pattern, has_thumbnails, heads, estimators }))
    }

    /// `loads` is by view, and is read only if the cue asked for estimates.
    pub fn plan(&mut self, cue: &Cue, loads: &[Loads]) -> Take {
        let (begun, mut wall) = (Instant::now(), self.wall.clone());
        wall.views.iter_mut().for_each(|view| view.size = drawn_size(view.size, cue.quality));
        let plan = self.planner.plan(&wall, (!cue.estimators.is_empty()).then_some(loads));
        let reports = vec![None; wall.nodes.len()];
        Take { frame: cue.frame, quality: cue.quality, wall, plan, plan_ms: ms(begun.elapsed()), reports }
    }

    /// A frame for a newcomer to draw alone, so that its shaders and its data are ready when it joins: its own views,
    /// or if it has none the first, as if it were its own. If the data is split, it draws only the range that it will get.
    pub fn rehearsal(&self, cue: &Cue, node: usize) -> (Cue, Plan) {
        let mut wall = self.wall.clone();
        wall.nodes.iter_mut().enumerate().for_each(|(index, other)| other.alive = index == node);
        wall.views.iter_mut().for_each(|view| view.size = drawn_size(view.size, cue.quality));
        if wall.shown().next().is_none() {
            wall.views[0].owner = node;
        }
        let (split, gpus) = (self.strategy.split, vec![Factors::HARDWARE; wall.nodes.len()]);
        let alone = Strategy { split, balance: Balance::Off, ..Default::default() };
        let mut plan = Planner::new(alone, &gpus, self.network.clone()).plan(&wall, None);
        if let Some(ranges) = &mut plan.ranges {
            let count = self.wall.living().filter(|&other| other != node).count() + 1;
            ranges.nodes = vec![node; count];
            ranges.cuts = (0..=count).map(|cut| cut as f64 / count as f64).collect();
            ranges.rehearsed = Some(self.wall.living().filter(|&other| other < node).count());
        }
        (Cue { estimators: Vec::new(), steps: false, digest: None, has_thumbnails: false, ..cue.clone() }, plan)
    }

    /// Learns from a frame that was released.
    pub fn learn(&mut self, take: &mut Take, frame_ms: f64) {
        let begun = Instant::now();
        self.planner.observe(&take.wall, &take.plan, &take.measured(), frame_ms);
        for (node, report) in take.reports.iter().enumerate().filter(|_| self.frames_in_flight > 1) {
            let Some(report) = report else { continue };
            let receiving_ms: f64 = report.received.iter().map(|piece| piece.2).sum();
            self.planner
                .observe_composing(node, (report.total_ms(|phase| phase == Phase::Compose) - receiving_ms).max(0.0));
        }
        let busy = |report: &Option<Report>| Some(report.as_ref()?.total_ms(|phase| phase != Phase::Transfer));
        let busy_ms: Vec<_> = take.reports.iter().map(busy).collect();
        take.plan.ranges.iter().for_each(|ranges| self.planner.observe_ranges(ranges, &busy_ms));
        take.plan_ms += ms(begun.elapsed());
        if let Some(governor) = &mut self.governor {
            // A frame that is drawn in turn has the time of a whole round.
            let turns = if self.strategy.split == Split::Time { take.wall.living().count() } else { 1 };
            governor.observe(take.quality, frame_ms, busy_ms.into_iter().flatten().fold(0.0, f64::max) / turns as f64);
        }
    }
}

fn frames_in_flight(show: &Show) -> usize {
    match show.settings.split {
        _ if show.site.latency == Latency::Lowest => 1,
        Split::Time => show.site.nodes.len() + 1,
        _ => 2,
    }
}

fn wall(site: &Site, mode: Mode) -> Wall {
    let apart = matches!(mode, Mode::Simulate(_)) && site.nodes.iter().all(|node| node.host.is_none());
    let first_on_host = |node: usize| site.nodes.iter().position(|other| other.host == site.nodes[node].host);
    let host = |node: usize| first_on_host(node).filter(|_| !apart).unwrap_or(node);
    let views = site.views();
    let eye = |of: &SiteView| {
        views.iter().position(|first| (first.viewer, first.eye) == (of.viewer, of.eye)).unwrap_or_default()
    };
    Wall {
        nodes: (0..site.nodes.len()).map(|node| WallNode { host: host(node), alive: true }).collect(),
        views: views
            .iter()
            .map(|v| WallView { size: v.view.size, display: v.display, owner: v.owner, eye: eye(v) })
            .collect(),
    }
}
