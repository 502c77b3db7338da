//! The frame loop over real nodes: state, estimates, plan, barrier, and carrying on as nodes leave and return.
//!
//! Each frame has its own cast, and nothing that a dropped process says is heard, so no late message can reach a frame
//! that it does not belong to.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use cyclorama_plan::Loads;

use super::director::{Director, Take};
use super::journal::{Ending, Journal};
use super::roster::{News, Roster, Standing};
use super::skew::Skew;
use crate::Error;
use crate::error::ShowError;
use crate::protocol::{Clock, Cue, Down, Up};

/// Nodes watch their own progress and can say what they were doing. The coordinator gives them this much longer.
const GRACE: Duration = Duration::from_secs(2);

/// A frame that waits for estimates.
struct Estimating {
    cue: Cue,
    loads: Vec<Loads>,
    /// Views, and the nodes that owe them.
    owed: Vec<(usize, usize)>,
}

/// A frame that waits to be shown.
struct Released {
    take: Take,
    ending: Ending,
    /// When each node got the release.
    heard_ms: Vec<Option<f64>>,
}

pub(super) struct Live<'a> {
    pub director: &'a mut Director,
    pub journal: &'a mut Journal,
    pub roster: Roster,
    clock: Clock,
    skews: Vec<Skew>,
    /// The last frame that was begun.
    snapshot: Option<Cue>,
    /// A frame that waits for hosts to get a new file.
    held: Option<Cue>,
    /// The nodes that have yet to compare their worlds. The coordinator's stays as it is meanwhile, for a snapshot.
    unchecked: Vec<usize>,
    /// Whether a node was admitted since the last frame.
    has_newcomer: bool,
    /// How often each node has diverged.
    divergences: Vec<u64>,
    estimating: Option<Estimating>,
    drawing: VecDeque<Take>,
    released: VecDeque<Released>,
    last_release_ms: f64,
    progressed: Instant,
}

impl<'a> Live<'a> {
    pub fn new(director: &'a mut Director, journal: &'a mut Journal, roster: Roster) -> Self {
        director.meet(&roster.gpus());
        director.wall.nodes.iter_mut().enumerate().for_each(|(index, node)| node.alive = roster.plays(index));
        let (clock, skews) = (Clock::new(&roster.show), vec![Skew::default(); roster.standings.len()]);
        let (last_release_ms, progressed) = (journal.last_release_ms().unwrap_or(clock.now()), Instant::now());
        let divergences = vec![0; roster.standings.len()];
        let (held, unchecked, has_newcomer, snapshot, estimating, drawing, released) = Default::default();
        Self {
            director,
            journal,
            roster,
            clock,
            skews,
            snapshot,
            held,
            unchecked,
            has_newcomer,
            divergences,
            estimating,
            drawing,
            released,
            last_release_ms,
            progressed,
        }
    }

    /// Whether no frame is in flight.
    pub fn is_idle(&self) -> bool {
        self.held.is_none() && self.estimating.is_none() && self.drawing.is_empty() && self.released.is_empty()
    }

    /// Takes every step that waits for nothing, but begins no frame if `is_ending`. Returns whether any frame is left.
    pub fn advance(&mut self, is_ending: bool) -> Result<bool, Error> {
        while self.drawing.front().is_some_and(|take| self.lacking(take, &take.reports).is_none()) {
            self.release()?;
        }
        while self.released.front().is_some_and(|frame| self.lacking(&frame.take, &frame.heard_ms).is_none()) {
            self.record()?;
        }
        loop {
            if let Some(cue) = self.held.take() {
                self.cue(cue)?;
            }
            if let Some(Estimating { cue, loads, .. }) = self.estimating.take_if(|frame| frame.owed.is_empty()) {
                let take = self.director.plan(&cue, &loads);
                self.roster.broadcast(&Down::Plan(take.frame, take.plan.clone()))?;
                self.drawing.push_back(take);
            }
            let is_waiting = self.held.is_some() || self.estimating.is_some() || !self.unchecked.is_empty();
            if is_waiting || self.drawing.len() >= self.director.frames_in_flight || is_ending {
                return Ok(true);
            }
            self.welcome()?;
            if self.director.wall.shown().next().is_none() {
                return Ok(true);
            }
            let can_rest = self.is_idle() && self.director.wall.nodes.iter().all(|node| node.alive);
            self.director.play.shares.borrow_mut().set_delivered(self.roster.delivered());
            let is_ready = !self.roster.has_straggler() && self.director.is_ready(can_rest);
            let shares = self.director.play.shares.borrow();
            self.roster.share(shares.edition(), &shares.files);
            drop(shares);
            if !is_ready {
                // Neither wait is the fault of the nodes that play.
                self.progressed = if self.is_idle() { Instant::now() } else { self.progressed };
                return Ok(true);
            }
            self.journal.outputs.open(&self.roster.show.site)?;
            let Some(cue) = self.director.begin()? else { return Ok(!self.is_idle()) };
            // Nor is the time that the application's update took.
            self.progressed = Instant::now();
            if cue.steps {
                self.roster.step_newcomers(&cue.state)?;
            }
            self.tend_files(cue.frame);
            self.held = Some(cue);
        }
    }

    fn tend_files(&mut self, next_frame: u64) {
        let oldest = self.takes().next().map_or(next_frame, |take| take.frame);
        let mut shares = self.director.play.shares.borrow_mut();
        shares.reclaim(self.roster.newcomers().next().is_none().then_some(oldest..=next_frame));
        self.roster.share(shares.edition(), &shares.files);
    }

    fn cue(&mut self, mut cue: Cue) -> Result<(), Error> {
        if std::mem::take(&mut self.has_newcomer) {
            cue.digest.get_or_insert_with(|| self.director.play.script.digest());
        }
        cue.estimators.retain(|estimator| self.roster.plays(estimator.1));
        self.unchecked.extend(self.director.wall.living().filter(|_| cue.digest.is_some()));
        self.roster.broadcast(&Down::State(cue.clone()))?;
        let loads = vec![Loads::default(); self.director.wall.views.len()];
        self.snapshot = Some(cue.clone());
        self.estimating = Some(Estimating { owed: cue.estimators.clone(), cue, loads });
        Ok(())
    }

    fn bring_in_step(&mut self, node: usize, frame: u64) -> Result<(), Error> {
        self.divergences[node] += 1;
        // A step that is always wrong would flood the log.
        if self.divergences[node].is_power_of_two() {
            let cause = "the program's step must depend on the world and the state alone";
            let fate = format!("diverged in frame {frame}, and was brought back in step; {cause}");
            self.journal
                .warn(Some(&self.roster.show.site.nodes[node].name), &self.roster.named(node, fate).to_string());
        }
        Ok(self.roster.crew.send([node], &Down::World(self.director.play.script.snapshot()?))?)
    }

    /// Between frames: sends newcomers their snapshot, and admits those that have drawn it.
    fn welcome(&mut self) -> Result<(), Error> {
        for node in 0..self.roster.standings.len() {
            // Frames that its last process had a part in must end first.
            let is_free = || self.takes().all(|take| !take.wall.nodes[node].alive);
            match (self.roster.standings[node], &self.snapshot) {
                (Standing::Opened, Some(cue)) => {
                    let (cue, plan) = self.director.rehearsal(cue, node);
                    let frame = cue.frame;
                    self.roster.crew.send([node], &Down::State(cue))?;
                    self.roster.crew.send([node], &Down::Plan(frame, plan))?;
                    self.roster.standings[node] = Standing::Rehearsing(Instant::now());
                }
                (Standing::Opened | Standing::Waiting, _) if is_free() => {
                    self.roster.admit(node)?;
                    (self.director.wall.nodes[node].alive, self.skews[node]) = (true, Skew::default());
                    (self.progressed, self.has_newcomer) = (Instant::now(), true);
                    self.journal.tell(
                        Some(&self.roster.show.site.nodes[node].name),
                        &self.roster.named(node, "has joined the show".into()).to_string(),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn takes(&self) -> impl Iterator<Item = &Take> {
        self.released.iter().map(|frame| &frame.take).chain(&self.drawing)
    }

    fn is_cast(&self, take: &Take, node: usize) -> bool {
        take.wall.nodes[node].alive && self.director.wall.nodes[node].alive
    }

    /// The first node of the frame's cast that lives and has not answered.
    fn lacking<T>(&self, take: &Take, answers: &[Option<T>]) -> Option<usize> {
        (0..answers.len()).find(|&node| answers[node].is_none() && self.is_cast(take, node))
    }

    fn release(&mut self) -> Result<(), Error> {
        let Some(mut take) = self.drawing.pop_front() else { return Ok(()) };
        let released_ms = self.clock.now();
        self.roster
            .crew
            .send(take.wall.living().filter(|&node| self.is_cast(&take, node)), &Down::Release(take.frame))?;
        self.journal.outputs.record(&self.director.camera.take_recording())?;
        let frame_ms = released_ms - std::mem::replace(&mut self.last_release_ms, released_ms);
        self.director.learn(&mut take, frame_ms);
        let (heard_ms, ending) = (vec![None; take.reports.len()], Ending { released_ms, frame_ms, barrier_ms: 0.0 });
        self.released.push_back(Released { take, ending, heard_ms });
        Ok(())
    }

    fn record(&mut self) -> Result<(), Error> {
        let Some(Released { mut take, ending, mut heard_ms }) = self.released.pop_front() else { return Ok(()) };
        for (node, skew) in
            self.skews.iter().enumerate().filter(|(node, _)| self.roster.show.site.nodes[*node].host.is_some())
        {
            take.reports[node].iter_mut().for_each(|report| report.shift(skew.correction_ms()));
            heard_ms[node].iter_mut().for_each(|heard_ms| *heard_ms += skew.correction_ms());
        }
        let last_ready = take.reports.iter().flatten().map(|report| report.ready_ms).fold(0.0, f64::max);
        let barrier_ms = heard_ms.into_iter().flatten().fold(last_ready, f64::max) - last_ready;
        let pids: Vec<_> =
            (0..take.reports.len()).map(|n| self.roster.crew.pid(n).filter(|_| self.is_cast(&take, n))).collect();
        self.journal.record(&take, Ending { barrier_ms, ..ending }, |node| pids[node])
    }

    /// Waits a moment for news, and acts on it and on the progress deadline.
    pub fn listen(&mut self) -> Result<(), Error> {
        match self.roster.next(self.director)? {
            Some(News::Heard(node, message)) => self.hear(node, message)?,
            Some(News::Lost(node, fate)) => self.lose(node, fate)?,
            Some(News::Trouble { nodes, cause, .. }) => self.roster.warn(&nodes, &cause),
            Some(News::Step(_)) if self.is_idle() => self.progressed = Instant::now(),
            Some(News::Step(_)) | None => {}
        }
        if self.progressed.elapsed() > self.roster.show.deadline + GRACE {
            self.drop_the_slowest()?;
            self.progressed = Instant::now();
        }
        Ok(())
    }

    fn hear(&mut self, node: usize, message: Up) -> Result<(), Error> {
        match message {
            Up::Estimate { frame, view, loads } => {
                if let Some(estimating) = self.estimating.as_mut().filter(|estimating| estimating.cue.frame == frame) {
                    estimating.owed.retain(|owed| owed.0 != view);
                    estimating.loads[view] = Loads::from_bytes(&loads);
                }
            }
            Up::InStep(frame, is_in_step) => {
                self.unchecked.retain(|&other| other != node);
                (!is_in_step).then(|| self.bring_in_step(node, frame)).transpose()?;
            }
            Up::Ready(frame, report) => {
                self.skews[node].saw_up(report.ready_ms, self.clock.now());
                if let Some(take) = self.drawing.iter_mut().find(|take| take.frame == frame) {
                    take.reports[node] = Some(report);
                }
            }
            Up::Presented { frame, released_ms } => {
                if let Some(released) = self.released.iter_mut().find(|released| released.take.frame == frame) {
                    self.skews[node].saw_down(released.ending.released_ms, released_ms);
                    released.heard_ms[node] = Some(released_ms);
                }
            }
            Up::Picture { frame, display, png } => self.roster.show.save(frame, display, &png)?,
            Up::Thumbnail { display, jpeg } => {
                self.journal.show_thumbnail(display, jpeg);
                return Ok(());
            }
            Up::Quit => self.director.quit(),
            Up::Input(input) => {
                self.director.input(input);
                return Ok(());
            }
            Up::Opened(_) | Up::Failed(_) | Up::Stuck(_) => {}
        }
        self.progressed = Instant::now();
        Ok(())
    }

    /// For a node that lives but is silent about its trouble: drops the one that the oldest wait is for.
    fn drop_the_slowest(&mut self) -> Result<(), Error> {
        let showing = self.released.front().and_then(|it| Some((self.lacking(&it.take, &it.heard_ms)?, it.take.frame)));
        let drawing = self.drawing.front().and_then(|take| {
            // An owner may only be waiting for its helper.
            let is_late = |node: usize| self.is_cast(take, node) && take.reports[node].is_none();
            let helper = take.plan.tasks.iter().find(|task| task.travels() && is_late(task.node)).map(|task| task.node);
            Some((helper.or(self.lacking(take, &take.reports))?, take.frame))
        });
        let estimating = self.estimating.as_ref().and_then(|frame| Some((frame.owed.first()?.1, frame.cue.frame)));
        match showing.or(drawing).or(estimating) {
            Some((node, frame)) => {
                self.roster.dismiss(node);
                self.lose(node, self.roster.stuck(&format!("it owed frame {frame}")))
            }
            // A wall that people look at waits for its hosts for as long as it takes.
            None if self.roster.show.has_windows => Ok(()),
            None => Err(format!("no display's node came back within {:?}", self.roster.show.deadline).into()),
        }
    }

    /// Goes on without a node that has been dismissed.
    pub fn lose(&mut self, node: usize, fate: String) -> Result<(), Error> {
        self.director.wall.nodes[node].alive = false;
        self.roster.broadcast(&Down::Lost(node))?;
        self.unchecked.retain(|&other| other != node);
        self.estimating.iter_mut().for_each(|frame| frame.owed.retain(|owed| owed.1 != node));
        self.progressed = Instant::now();
        let (site, loss) = (&self.roster.show.site, self.roster.named(node, fate));
        if self.director.wall.shown().next().is_none() && site.nodes.iter().all(|node| node.host.is_none()) {
            return Err(loss.into());
        }
        let dark: Vec<&str> = site.displays.iter().filter(|of| of.node == node).map(|of| of.name.as_str()).collect();
        match dark[..] {
            [] => self.journal.warn(
                Some(&self.roster.show.site.nodes[node].name),
                &format!("{loss}. The other nodes take over its work"),
            ),
            _ => self.journal.warn(
                Some(&self.roster.show.site.nodes[node].name),
                &format!("{loss}. The show goes on without its displays: {}", dark.join(", ")),
            ),
        }
        if let (Some(display), Some(_)) = (dark.first(), &self.roster.show.out) {
            let unshown = self.released.iter().filter(|frame| frame.heard_ms[node].is_none()).map(|frame| &frame.take);
            let frames =
                unshown.chain(&self.drawing).map(|take| take.frame).chain(self.estimating.iter().map(|e| e.cue.frame));
            let missing =
                frames.min().map(|frame| ShowError::MissingPictures { display: (*display).to_owned(), frame });
            self.journal.missing = self.journal.missing.take().or(missing);
        }
        Ok(())
    }
}
