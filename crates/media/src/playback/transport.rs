//! The controls and the plan of one film.
//!
//! Hosts are told the next few frames, and their nodes report which of those they hold. A live show names a frame only when
//! its time has come and every node holds it, so no node ever waits. If a host falls behind, all displays fall behind with
//! it, until the host has decoded a later keyframe and they all skip to that. `render` names each frame on time, and waits.

use std::collections::VecDeque;

use cyclorama_scene::Playback;

use super::laps::Laps;
use super::{Playhead, Timeline};
use crate::{Holdings, Index};

/// Hosts decode as many frames ahead as fit in this, within the bounds below.
const AHEAD_BYTES: usize = 256 << 20;
const MIN_AHEAD: usize = 8;
const MAX_AHEAD: usize = 16;
/// After a start or a seek, the film runs when every node holds this many frames.
const PREROLL_FRAMES: usize = 4;
/// It takes this many frames of the show until nodes have been told of something, and their reports have come back.
const ROUND_TRIP: u64 = 3;
/// A film's frame is named when it is due within this share of a frame of the show. At the usual rates, that keeps its time
/// farthest from the moment of choosing, so jitter cannot make it judder.
const EARLINESS: f64 = 0.25;
/// Frames are planned at this share of the show's pace, since that pace varies.
const PLANNING_SHARE: f64 = 0.75;
/// Displays that are this far behind the clock skip ahead.
const MAX_LAG_SECONDS: f64 = 0.25;
/// The least and the most time that hosts get to decode the keyframe to which the displays skip.
const SKIP_LEAD_SECONDS: [f64; 2] = [0.5, 4.0];
/// A keyframe that hosts still lack this long after its time is given up for a later one, since its decoder may hang.
const MAX_SKIP_DELAY_SECONDS: f64 = 4.0;
/// People are told of a start or a seek that takes this long, and of one film no more often than this.
const NOTICEABLE_SECONDS: f64 = 3.0;
const NOTICE_INTERVAL_SECONDS: f64 = 30.0;

/// One frame of the show, as a film's transport sees it.
#[derive(Debug, Clone, Copy)]
pub struct Tick {
    /// The time of the [`MediaClock`](super::MediaClock) at which the frame is on the screens.
    pub clock: f64,
    /// The usual seconds from one frame of the show to the next.
    pub interval: f64,
    /// Whether people watch the frames as they come.
    pub is_live: bool,
    /// How long before it is heard sound must be ordered. `None` while the sound card is being opened.
    pub sound_lead: Option<f64>,
}

/// A node without which no frame is named.
#[derive(Debug, Clone, Copy)]
pub struct Holder<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// What it last reported, if it has opened the film.
    pub holdings: Option<&'a Holdings>,
}

/// What people should hear about the node of that name.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    /// It cannot decode the film fast enough.
    TooSlow(String),
    /// The film waits until more of its file has been sent to the node's host.
    AwaitsFile(String),
    /// The film waits for it to decode the frame at which the film is to go on.
    AwaitsFrame(String),
}

#[derive(Debug, Clone, Copy)]
struct Planned {
    frame: u64,
    /// The tick in which it was planned.
    tick: u64,
}

/// Decides which frame of a film is shown.
#[derive(Debug)]
pub struct Transport {
    ahead_count: usize,
    timeline: Timeline,
    /// Since when the film has been waiting for the frames at its timeline's time, unless it runs or is only paused.
    cued_at: Option<f64>,
    shown: u64,
    planned: VecDeque<Planned>,
    /// The keyframe to which the displays are going to skip.
    skip: Option<u64>,
    skip_lead_seconds: f64,
    tick_count: u64,
    noticed_at: Option<f64>,
}

impl Transport {
    /// A film that stands at its first frame, and whose frames have that many bytes.
    pub fn new(frame_bytes: usize) -> Self {
        Self {
            ahead_count: (AHEAD_BYTES / frame_bytes.max(1)).clamp(MIN_AHEAD, MAX_AHEAD),
            timeline: Timeline::default(),
            cued_at: Some(f64::INFINITY),
            shown: 0,
            planned: VecDeque::new(),
            skip: None,
            skip_lead_seconds: SKIP_LEAD_SECONDS[0],
            tick_count: 0,
            noticed_at: None,
        }
    }

    /// How the film's time follows from the clock's.
    pub fn timeline(&self) -> Timeline {
        self.timeline
    }

    /// The seconds from the film's start at that time of the clock.
    pub fn seconds(&self, index: &Index, clock: f64) -> f64 {
        let seconds = self.timeline.at(clock);
        (seconds - self.laps(index).lap_at(seconds) as f64 * index.seconds()).max(0.0)
    }

    /// Has the film go on from that time, once the hosts have decoded it.
    pub fn seek(&mut self, index: &Index, seconds: f64, clock: f64) {
        // The last frame may stay for as long as there is sound.
        let last = index.seconds_of(index.frames() - 1).max(index.seconds() - 0.1);
        self.timeline.end = self.timeline.end.map(|_| index.seconds());
        self.cue(seconds.clamp(0.0, last), clock);
    }

    fn cue(&mut self, seconds: f64, clock: f64) {
        self.timeline = Timeline { seconds, from: clock, speed: 0.0, ..self.timeline };
        self.cued_at = Some(clock);
        self.planned.clear();
        self.skip = None;
    }

    fn laps<'a>(&self, index: &'a Index) -> Laps<'a> {
        Laps { index, end: self.timeline.end }
    }

    /// Moves on to the next frame of the show. Without `playback`, no item shows the film, and it waits at its time.
    pub fn advance(
        &mut self,
        index: &Index,
        playback: Option<Playback>,
        tick: Tick,
        holders: &[Holder<'_>],
    ) -> (Playhead, Option<Notice>) {
        self.tick_count += 1;
        self.follow_controls(index, playback, tick);
        let laps = self.laps(index);
        let speed = playback.map_or(1.0, |playback| playback.speed);
        let mut notice = None;
        if !tick.is_live {
            self.plan_exactly(laps, tick, speed);
        } else if self.cued_at.is_some() {
            notice = self.await_preroll(laps, playback, tick, holders);
            self.plan_ahead(laps, tick, speed, None);
        } else {
            let is_behind = self.show_what_is_due(laps, tick, holders);
            if is_behind {
                notice = self.catch_up(laps, tick, holders);
            }
            // No frame is planned whose time will have passed before nodes can report it, unless they are catching up.
            let reported_at = tick.clock + ROUND_TRIP as f64 * tick.interval;
            let is_planned_anew = !is_behind && self.cued_at.is_none();
            self.plan_ahead(laps, tick, speed, is_planned_anew.then(|| laps.frame_at(self.timeline.at(reported_at))));
        }

        let skipped_to =
            self.skip.into_iter().flat_map(|keyframe| keyframe..keyframe + 2).filter(|&frame| laps.has(frame));
        let ahead = self.planned.iter().map(|planned| planned.frame).chain(skipped_to).map(|frame| laps.own(frame));
        let playhead = Playhead { shown: laps.own(self.shown), ahead: ahead.collect(), is_essential: !tick.is_live };
        let notice = notice.filter(|_| self.noticed_at.is_none_or(|at| tick.clock - at > NOTICE_INTERVAL_SECONDS));
        if notice.is_some() {
            self.noticed_at = Some(tick.clock);
        }
        (playhead, notice)
    }

    fn follow_controls(&mut self, index: &Index, playback: Option<Playback>, tick: Tick) {
        let seconds = self.timeline.at(tick.clock);
        let loops = playback.is_none_or(|playback| playback.loops);
        if playback.is_some() && loops != self.timeline.end.is_none() {
            let end = (!loops).then(|| (self.laps(index).lap_at(seconds) + 1) as f64 * index.seconds());
            self.timeline = Timeline { seconds, from: tick.clock.max(self.timeline.from), end, ..self.timeline };
            let laps = self.laps(index);
            self.planned.retain(|planned| laps.has(planned.frame));
            self.skip = None;
        }

        if playback.is_some() {
            self.cued_at = self.cued_at.filter(|_| tick.is_live).map(|since| since.min(tick.clock));
        }
        let speed = playback.filter(|playback| !playback.paused).map_or(0.0, |playback| playback.speed);
        if self.cued_at.is_none() && speed != self.timeline.speed {
            self.timeline = Timeline { seconds, from: tick.clock.max(self.timeline.from), speed, ..self.timeline };
        }
    }

    /// In `render`, the frames that the show is going to need are known.
    fn plan_exactly(&mut self, laps: Laps<'_>, tick: Tick, speed: f64) {
        let seconds = self.timeline.at(tick.clock);
        let step = tick.interval * speed;
        self.shown = laps.frame_at(seconds);
        self.planned.clear();
        let mut last = self.shown;
        let mut steps = 0.0_f64;
        while self.planned.len() < self.ahead_count && laps.has(last + 1) {
            steps = ((laps.seconds_of(last + 1) - seconds) / step).floor().max(steps + 1.0);
            let frame = laps.frame_at(seconds + steps * step);
            if frame > last {
                self.planned.push_back(Planned { frame, tick: self.tick_count });
                last = frame;
            }
        }
    }

    /// Shows the frame at the timeline's time once it is held, and lets the film run once the next few are too.
    fn await_preroll(
        &mut self,
        laps: Laps<'_>,
        playback: Option<Playback>,
        tick: Tick,
        holders: &[Holder<'_>],
    ) -> Option<Notice> {
        let target = laps.frame_at(self.timeline.seconds);
        if self.shown != target && lacking(holders, laps.own(target)).is_none() {
            self.shown = target;
        }
        if self.shown == target {
            self.planned.retain(|planned| planned.frame != target);
        } else if self.planned.is_empty() {
            self.planned.push_back(Planned { frame: target, tick: self.tick_count });
        }

        let playback = playback?;
        let mut preroll =
            [target].into_iter().chain(self.planned.iter().map(|planned| planned.frame)).take(PREROLL_FRAMES);
        let is_unplanned = self.planned.is_empty() && laps.has(target + 1);
        match (preroll.find_map(|frame| lacking(holders, laps.own(frame))), tick.sound_lead) {
            (None, Some(lead)) if !is_unplanned => {
                self.timeline.from = tick.clock + lead;
                self.timeline.speed = if playback.paused { 0.0 } else { playback.speed };
                self.cued_at = None;
                None
            }
            (Some(holder), _) if self.cued_at.is_some_and(|since| tick.clock - since > NOTICEABLE_SECONDS) => {
                Some(if awaits_file(holder) { Notice::AwaitsFile } else { Notice::AwaitsFrame }(holder.name.into()))
            }
            _ => None,
        }
    }

    /// Shows the latest frame that is due and held. Returns whether a later one is due.
    fn show_what_is_due(&mut self, laps: Laps<'_>, tick: Tick, holders: &[Holder<'_>]) -> bool {
        let due = laps.frame_at(self.timeline.at(tick.clock + EARLINESS * tick.interval));
        let can_be_shown = |frame: &u64| *frame <= due && lacking(holders, laps.own(*frame)).is_none();
        if let Some(keyframe) = self.skip.filter(can_be_shown) {
            let was_late =
                self.timeline.at(tick.clock) - laps.seconds_of(keyframe) > MAX_LAG_SECONDS * self.timeline.speed;
            if was_late {
                self.skip_lead_seconds = (2.0 * self.skip_lead_seconds).min(SKIP_LEAD_SECONDS[1]);
            }
            self.shown = keyframe;
            self.skip = None;
            self.planned.clear();
            self.planned
                .extend(laps.has(keyframe + 1).then_some(Planned { frame: keyframe + 1, tick: self.tick_count }));
        }
        if let Some(place) = self.planned.iter().rposition(|planned| can_be_shown(&planned.frame)) {
            self.shown = self.planned[place].frame;
            self.planned.drain(..=place);
        }

        let is_behind = self.planned.front().is_some_and(|planned| planned.frame <= due);
        let last = self.planned.back().map_or(self.shown, |planned| planned.frame);
        self.skip = self.skip.filter(|&keyframe| is_behind && keyframe > last);
        is_behind
    }

    /// Waits for a host that lacks a part of the file, and has the displays skip ahead for one that is too slow.
    fn catch_up(&mut self, laps: Laps<'_>, tick: Tick, holders: &[Holder<'_>]) -> Option<Notice> {
        let next = *self.planned.front().filter(|planned| planned.tick + ROUND_TRIP < self.tick_count)?;
        let holder = lacking(holders, laps.own(next.frame))?;
        if awaits_file(holder) {
            let planned = std::mem::take(&mut self.planned);
            self.cue(laps.seconds_of(next.frame), tick.clock);
            self.planned = planned;
            return Some(Notice::AwaitsFile(holder.name.into()));
        }
        let lag = self.timeline.at(tick.clock) - laps.seconds_of(next.frame);
        if self.timeline.speed == 0.0 || lag <= MAX_LAG_SECONDS * self.timeline.speed {
            return None;
        }
        let overdue = self.timeline.at(tick.clock - MAX_SKIP_DELAY_SECONDS);
        if self.skip.is_none_or(|keyframe| laps.seconds_of(keyframe) < overdue) {
            let earliest = laps.frame_at(self.timeline.at(tick.clock + self.skip_lead_seconds));
            let last = self.planned.back().map_or(next.frame, |planned| planned.frame);
            self.skip = Some(laps.keyframe_from(earliest.max(last + 1))).filter(|&keyframe| laps.has(keyframe));
        }
        Some(Notice::TooSlow(holder.name.into()))
    }

    /// Fills the plan with the frames that the show's pace can use, from `earliest` on.
    fn plan_ahead(&mut self, laps: Laps<'_>, tick: Tick, speed: f64, earliest: Option<u64>) {
        let step = PLANNING_SHARE * tick.interval * speed;
        while self.planned.len() < self.ahead_count {
            let last = self.planned.back().map_or(self.shown, |planned| planned.frame);
            let frame = laps.frame_at(laps.seconds_of(last) + step).max(last + 1).max(earliest.unwrap_or(0));
            if !laps.has(frame) {
                return;
            }
            self.planned.push_back(Planned { frame, tick: self.tick_count });
        }
    }
}

/// A node that does not hold a frame. One whose host can get no frames at all holds nobody up.
fn lacking<'a>(holders: &[Holder<'a>], frame: u64) -> Option<Holder<'a>> {
    let is_served = |holdings: &Holdings| holdings.frames.contains(&frame) || holdings.condition.fault.is_some();
    holders.iter().copied().find(|holder| !holder.holdings.is_some_and(is_served))
}

fn awaits_file(holder: Holder<'_>) -> bool {
    holder.holdings.is_some_and(|holdings| holdings.condition.awaits_file)
}
