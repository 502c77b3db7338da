//! The frame loop over real nodes: state, estimates, plan, barrier, and carrying on when a node is lost.
//!
//! Messages name their frame and their show, and nothing that a dropped node says is heard, so no late message can
//! reach a frame that it does not belong to.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use cyclorama_cluster::{Crew, CrewEvent};
use cyclorama_plan::Loads;

use super::director::{Director, Take};
use super::journal::{Ending, Journal};
use super::roster::{self, TICK};
use crate::error::ShowError;
use crate::protocol::{Clock, Cue, Down, Show, Up};
use crate::{Application, Error};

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

struct Live<'a, A> {
    director: Director<A>,
    show: &'a Show,
    journal: &'a mut Journal,
    crew: Crew<Up>,
    clock: Clock,
    estimating: Option<Estimating>,
    drawing: VecDeque<Take>,
    released: VecDeque<Released>,
    last_release_ms: f64,
    /// The first display to lack pictures that were asked for.
    missing: Option<ShowError>,
}

pub(super) fn run<A: Application>(mut director: Director<A>, show: &Show, journal: &mut Journal) -> Result<(), Error> {
    let Some((crew, gpus)) = roster::assemble(show, || director.is_stopped())? else { return Ok(()) };
    director.meet(&gpus);
    let (clock, drawing, released) = (Clock::new(show), VecDeque::new(), VecDeque::new());
    let last_release_ms = clock.now();
    let mut live = Live {
        director,
        show,
        journal,
        crew,
        clock,
        estimating: None,
        drawing,
        released,
        last_release_ms,
        missing: None,
    };
    let mut progressed = Instant::now();
    while !live.director.is_stopped() && live.advance()? {
        match live.crew.next(TICK) {
            Some(CrewEvent::Message(_, Up::Input(input))) => live.director.input(input),
            Some(event) => {
                live.hear(event)?;
                progressed = Instant::now();
            }
            None => {}
        }
        if progressed.elapsed() > show.deadline + GRACE {
            live.drop_the_slowest()?;
            progressed = Instant::now();
        }
    }
    live.missing.map_or(Ok(()), |missing| Err(missing.into()))
}

impl<A: Application> Live<'_, A> {
    /// Takes every step that waits for nothing. Returns whether any frame is left.
    fn advance(&mut self) -> Result<bool, Error> {
        while self.drawing.front().is_some_and(|take| self.lacking(&take.reports).is_none()) {
            self.release()?;
        }
        while self.released.front().is_some_and(|frame| self.lacking(&frame.heard_ms).is_none()) {
            self.record()?;
        }
        loop {
            if let Some(Estimating { cue, loads, .. }) = self.estimating.take_if(|frame| frame.owed.is_empty()) {
                let take = self.director.plan(&cue, &loads);
                self.crew.broadcast(&Down::Plan(take.frame, take.plan.clone()))?;
                self.drawing.push_back(take);
            }
            if self.estimating.is_some() || self.drawing.len() >= self.director.frames_in_flight {
                return Ok(true);
            }
            let Some(cue) = self.director.begin()? else {
                return Ok(!self.drawing.is_empty() || !self.released.is_empty());
            };
            self.crew.broadcast(&Down::State(cue.clone()))?;
            let loads = vec![Loads::default(); self.director.wall.views.len()];
            self.estimating = Some(Estimating { owed: cue.estimators.clone(), cue, loads });
        }
    }

    /// The first living node that has not answered.
    fn lacking<T>(&self, answers: &[Option<T>]) -> Option<usize> {
        self.director.wall.living().find(|&node| answers[node].is_none())
    }

    fn release(&mut self) -> Result<(), Error> {
        let Some(mut take) = self.drawing.pop_front() else { return Ok(()) };
        let released_ms = self.clock.now();
        self.crew.broadcast(&Down::Release(take.frame))?;
        let frame_ms = released_ms - std::mem::replace(&mut self.last_release_ms, released_ms);
        self.director.learn(&mut take, frame_ms);
        let (heard_ms, ending) = (vec![None; take.reports.len()], Ending { released_ms, frame_ms, barrier_ms: 0.0 });
        self.released.push_back(Released { take, ending, heard_ms });
        Ok(())
    }

    fn record(&mut self) -> Result<(), Error> {
        let Some(Released { take, ending, heard_ms }) = self.released.pop_front() else { return Ok(()) };
        let last_ready = take.reports.iter().flatten().map(|report| report.ready_ms).fold(0.0, f64::max);
        let barrier_ms = heard_ms.into_iter().flatten().fold(last_ready, f64::max) - last_ready;
        let pid = |node: usize| self.director.wall.nodes[node].alive.then(|| self.crew.pid(node));
        self.journal.record(&take, Ending { barrier_ms, ..ending }, pid)
    }

    fn hear(&mut self, event: CrewEvent<Up>) -> Result<(), Error> {
        match event {
            CrewEvent::Message(_, Up::Estimate { frame, view, loads }) => {
                if let Some(estimating) = self.estimating.as_mut().filter(|estimating| estimating.cue.frame == frame) {
                    estimating.owed.retain(|owed| owed.0 != view);
                    estimating.loads[view] = Loads::from_bytes(&loads);
                }
            }
            CrewEvent::Message(node, Up::Ready(frame, report)) => {
                if let Some(take) = self.drawing.iter_mut().find(|take| take.frame == frame) {
                    take.reports[node] = Some(report);
                }
            }
            CrewEvent::Message(node, Up::Presented { frame, released_ms }) => {
                if let Some(released) = self.released.iter_mut().find(|released| released.take.frame == frame) {
                    released.heard_ms[node] = Some(released_ms);
                }
            }
            CrewEvent::Message(_, Up::Quit) => self.director.quit(),
            CrewEvent::Message(node, Up::Failed(cause)) => self.lose(node, Some(format!("failed: {cause}")))?,
            CrewEvent::Message(node, Up::Stuck(doing)) => self.lose(node, Some(self.stuck(&doing)))?,
            CrewEvent::Lost(node) => self.lose(node, None)?,
            CrewEvent::Message(_, Up::Joined | Up::Opened(_) | Up::Input(_)) => {}
        }
        Ok(())
    }

    fn stuck(&self, doing: &str) -> String {
        let remedy = "its GPU or driver has probably hung; if the scene is just heavy, raise --deadline";
        format!("made no progress for {:?} while {doing}; {remedy}", self.show.deadline)
    }

    /// For a node that lives but is silent about its trouble: drops the one that the oldest wait is for.
    fn drop_the_slowest(&mut self) -> Result<(), Error> {
        let showing = self.released.front().and_then(|frame| Some((self.lacking(&frame.heard_ms)?, frame.take.frame)));
        let drawing = self.drawing.front().and_then(|take| {
            // An owner may only be waiting for its helper.
            let is_late = |node: usize| self.director.wall.nodes[node].alive && take.reports[node].is_none();
            let helper = take.plan.tasks.iter().find(|task| task.travels() && is_late(task.node)).map(|task| task.node);
            Some((helper.or(self.lacking(&take.reports))?, take.frame))
        });
        let estimating = self.estimating.as_ref().and_then(|frame| Some((frame.owed.first()?.1, frame.cue.frame)));
        let late = showing.or(drawing).or(estimating);
        late.map_or(Ok(()), |(node, frame)| self.lose(node, Some(self.stuck(&format!("it owed frame {frame}")))))
    }

    fn lose(&mut self, node: usize, fate: Option<String>) -> Result<(), Error> {
        self.director.wall.nodes[node].alive = false;
        self.crew.broadcast(&Down::Lost(node))?;
        self.estimating.iter_mut().for_each(|frame| frame.owed.retain(|owed| owed.1 != node));
        let status = self.crew.dismiss(node);
        let site = &self.show.site;
        let loss =
            ShowError::Node { node: site.nodes[node].name.clone(), fate: fate.unwrap_or_else(|| roster::fate(status)) };
        if self.director.wall.shown().next().is_none() {
            return Err(loss.into());
        }
        let dark: Vec<&str> = site.displays.iter().filter(|of| of.node == node).map(|of| of.name.as_str()).collect();
        match dark[..] {
            [] => self.journal.warn(&format!("{loss}. The other nodes take over its work")),
            _ => self.journal.warn(&format!("{loss}. The show goes on without its displays: {}", dark.join(", "))),
        }
        if let (Some(display), Some(_)) = (dark.first(), &self.show.out) {
            let unshown = self.released.iter().filter(|frame| frame.heard_ms[node].is_none()).map(|frame| &frame.take);
            let frames =
                unshown.chain(&self.drawing).map(|take| take.frame).chain(self.estimating.iter().map(|e| e.cue.frame));
            let missing =
                frames.min().map(|frame| ShowError::MissingPictures { display: (*display).to_owned(), frame });
            self.missing = self.missing.take().or(missing);
        }
        Ok(())
    }
}
