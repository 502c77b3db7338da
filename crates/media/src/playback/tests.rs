//! A transport with simulated hosts, whose reports come two frames late.

use std::collections::VecDeque;

use cyclorama_scene::Playback;

use super::*;
use crate::film::Packet;
use crate::{Holdings, Index};

const REFRESH: f64 = 1.0 / 60.0;
const KEYFRAME_INTERVAL: u64 = 30;

fn index(rate: f64, frames: u64) -> Index {
    // Timestamps are rounded to milliseconds, as in Matroska.
    let packet = |frame: u64| Packet {
        timestamp: Some((frame as f64 * 1e3 / rate).round() as i64),
        is_keyframe: frame.is_multiple_of(KEYFRAME_INTERVAL),
        ..Packet::default()
    };
    Index::new(&Vec::from_iter((0..frames).map(packet)), 1e-3, rate).unwrap()
}

/// It decodes one frame after another, and goes to a keyframe where that is nearer.
struct Host {
    frames_per_tick: f64,
    /// It has the file as far as this frame.
    arrived: u64,
    /// It never gets these frames, since their decoders hang.
    lost: std::ops::Range<u64>,
    budget: f64,
    next: u64,
    held: Vec<u64>,
    reports: VecDeque<Holdings>,
}

impl Host {
    fn new(frames_per_tick: f64) -> Self {
        let reports = [Holdings::default(), Holdings::default()].into();
        Self { frames_per_tick, arrived: u64::MAX, lost: 0..0, budget: 0.0, next: 0, held: Vec::new(), reports }
    }

    fn follow(&mut self, playhead: &Playhead) {
        let wanted = Vec::from_iter([playhead.shown].into_iter().chain(playhead.ahead.iter().copied()));
        self.held.retain(|frame| wanted.contains(frame) && !self.lost.contains(frame));
        let mut holdings = Holdings { frames: self.held.clone(), ..Holdings::default() };
        holdings.condition.awaits_file = wanted.iter().any(|&frame| frame >= self.arrived);
        self.reports.push_back(holdings);

        // The keyframe that the displays skip to has a decoder of its own.
        let is_skipped_to = |pair: &&[u64]| pair[1].is_multiple_of(KEYFRAME_INTERVAL) && pair[1] > pair[0] + 8;
        let skipped_to = wanted.windows(2).find(is_skipped_to).map(|pair| pair[1]);
        self.held.extend(skipped_to.filter(|frame| *frame < self.arrived && !self.held.contains(frame)));

        self.budget = self.budget.min(1.0) + self.frames_per_tick;
        while let Some(&frame) = wanted.iter().find(|frame| !self.held.contains(frame) && **frame < self.arrived)
            && self.budget >= 1.0
        {
            let keyframe = frame - frame % KEYFRAME_INTERVAL;
            if !(keyframe..=frame).contains(&self.next) {
                self.next = keyframe;
            }
            self.held.extend(Some(self.next).filter(|next| wanted.contains(next) && !self.held.contains(next)));
            self.next += 1;
            self.budget -= 1.0;
        }
    }
}

struct Show {
    index: Index,
    transport: Transport,
    playback: Playback,
    hosts: [Host; 2],
    interval: f64,
    clock: f64,
    notices: Vec<Notice>,
}

impl Show {
    fn new(rate: f64, frames: u64, slower_frames_per_tick: f64) -> Self {
        Self {
            index: index(rate, frames),
            transport: Transport::new(1),
            playback: Playback::default(),
            hosts: [Host::new(100.0), Host::new(slower_frames_per_tick)],
            interval: REFRESH,
            clock: 0.0,
            notices: Vec::new(),
        }
    }

    /// The frame that each tick shows, which every host must hold once the film has begun.
    fn run(&mut self, ticks: usize) -> Vec<u64> {
        let mut shown = Vec::new();
        for _ in 0..ticks {
            self.clock += self.interval;
            let reports = [0, 1].map(|host| self.hosts[host].reports.pop_front().unwrap());
            let holders =
                [("fast", 0), ("slow", 1)].map(|(name, host)| Holder { name, holdings: Some(&reports[host]) });
            let tick = Tick { clock: self.clock, interval: self.interval, is_live: true, sound_lead: Some(0.0) };
            let (playhead, notice) = self.transport.advance(&self.index, Some(self.playback), tick, &holders);
            self.notices.extend(notice);
            for host in &mut self.hosts {
                assert!(playhead.shown == 0 || host.held.contains(&playhead.shown));
                host.follow(&playhead);
            }
            shown.push(playhead.shown);
        }
        shown
    }

    fn seconds(&self) -> f64 {
        self.transport.seconds(&self.index, self.clock)
    }
}

#[test]
fn render_names_the_frame_at_each_sixtieth_of_a_second_and_has_announced_it() {
    for (above, below) in [(24, 1), (25, 1), (30_000, 1001), (60, 1), (100, 1)] {
        let index = index(above as f64 / below as f64, 70);
        let mut transport = Transport::new(1);
        let mut last: Option<Playhead> = None;
        for frame in 0..50_000_u64 {
            let tick = Tick { clock: frame as f64 / 60.0, interval: REFRESH, is_live: false, sound_lead: Some(0.0) };
            let (playhead, _) = transport.advance(&index, Some(Playback::default()), tick, &[]);
            assert_eq!(playhead.shown, frame * above / (60 * below) % 70, "{above}/{below} in {frame}");
            assert!(last.is_none_or(|last| [last.shown, last.ahead[0]].contains(&playhead.shown)));
            last = Some(playhead);
        }
    }
}

#[test]
fn a_live_show_drops_no_frame_and_keeps_the_cadence_across_loops() {
    for (rate, cadences) in [(24.0, 2..=3), (25.0, 2..=3), (30_000.0 / 1001.0, 2..=3), (60.0, 1..=1)] {
        let mut show = Show::new(rate, 70, 3.0);
        show.run(30);
        let shown = show.run(5000);
        let runs = Vec::from_iter(shown.chunk_by(|one, other| one == other));
        assert!(runs.windows(2).all(|pair| pair[1][0] == (pair[0][0] + 1) % 70), "{rate}");
        assert!(runs[1..runs.len() - 1].iter().all(|run| cadences.contains(&run.len())), "{rate}");
        assert_eq!(show.notices, []);
    }
}

#[test]
fn pause_seek_speed_and_the_end_are_obeyed() {
    let mut show = Show::new(25.0, 500, 8.0);
    show.run(60);
    show.playback.paused = true;
    let paused = show.run(30);
    assert!(paused.iter().all(|&frame| frame == paused[0]) && paused[0] > 15);

    show.transport.seek(&show.index, 10.0, show.clock);
    let mut sought = show.run(30);
    sought.dedup();
    assert_eq!(sought, [paused[0], 250]);

    show.playback.paused = false;
    show.playback.speed = 4.0;
    assert!(show.run(61)[60].abs_diff(350) <= 2);
    show.playback.loops = false;
    assert_eq!((show.run(200)[199], show.seconds()), (499, 20.0));
    show.transport.seek(&show.index, 1.0, show.clock);
    assert!((55..=75).contains(&show.run(30)[29]));
    assert_eq!(show.notices, []);
}

#[test]
fn a_slow_host_is_named_and_all_displays_skip_so_as_to_stay_near_the_clock() {
    let mut show = Show::new(60.0, 100_000, 0.6);
    let mut last = 0;
    for _ in 0..3000 {
        let shown = show.run(1)[0];
        assert!(shown >= last && show.seconds() - shown as f64 / 60.0 < 1.2, "{shown} at {}", show.seconds());
        last = shown;
    }
    assert!(show.seconds() > 49.0);
    assert_eq!(show.notices, [Notice::TooSlow("slow".into()), Notice::TooSlow("slow".into())]);
}

#[test]
fn a_film_goes_on_though_the_decoder_of_the_keyframe_that_it_skips_to_hangs_too() {
    let mut show = Show::new(60.0, 100_000, 100.0);
    show.hosts[1].lost = 100..300;
    let shown = show.run(600);
    assert_eq!(shown[300], 99);
    assert!(shown[599] > 580, "{}", shown[599]);
}

#[test]
fn a_slow_wall_is_blamed_on_no_host() {
    let mut show = Show::new(60.0, 100_000, 100.0);
    show.interval = 0.2;
    let shown = show.run(200);
    assert!(show.seconds() - shown[199] as f64 / 60.0 < 0.2 && show.seconds() > 38.0);
    assert_eq!(show.notices, []);
}

#[test]
fn a_film_waits_for_its_file_and_then_goes_on_without_a_skip() {
    let mut show = Show::new(25.0, 500, 3.0);
    show.hosts[1].arrived = 50;
    let mut shown = show.run(600);
    assert_eq!((shown[599], &show.notices[..]), (49, &[Notice::AwaitsFile("slow".into())][..]));
    show.hosts[1].arrived = u64::MAX;
    shown.extend(show.run(100));
    shown.dedup();
    assert!(shown.len() > 80 && shown.iter().copied().eq(0..shown.len() as u64), "{shown:?}");
}
