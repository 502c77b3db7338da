//! The decoders that get a host the frames of a film which its nodes want.
//!
//! One decoder is enough while a film just plays. Another is started for a frame that none is about to reach. Shortly
//! before a decoder's end, one is started for the frame that follows, so that a loop has no gap.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::UVec2;

use super::{Condition, Lender};
use crate::Error;
use crate::film::{Decoded, Decoder, DecoderOptions, Film, FrameReader, Seeking};
use crate::frame::{Frame, FrameFormat, Pool};

const MAX_DECODERS: usize = 4;
/// A decoder goes through this much of a film for nothing, since starting another takes about as long.
const SKIP_SECONDS: f64 = 0.5;
/// How much of a film a decoder has left when its successor is started.
const HANDOVER_SECONDS: f64 = 2.0;
/// A decoder ends when others have been at work for this long without it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
/// How often a file that is arriving is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The wait after a decoder could not be started, or has failed on a file that is arriving.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// The latest frames are kept for nodes that ask a moment later than others.
const RECENT_FRAMES: usize = 2;
/// If up to this many frames at a film's end give no picture, the one before them stays.
const MAX_MISSING_AT_END: u64 = 16;

enum Event {
    Wanted,
    /// What the decoder with that id has given.
    Read(u64, Result<Option<Decoded>, Error>),
    Stop,
}

/// The decoders end when this is dropped.
pub(super) struct Lending(flume::Sender<Event>);

impl Drop for Lending {
    fn drop(&mut self) {
        self.0.send(Event::Stop).ok();
    }
}

/// Becomes the lender of that name, unless it has one.
pub(super) fn start(name: &str, film: Arc<Film>) -> io::Result<Option<Lending>> {
    let (sender, events) = flume::unbounded();
    let on_want = sender.clone();
    let Some(lender) = Lender::open(name, move || drop(on_want.send(Event::Wanted)))? else { return Ok(None) };
    let decoders = Decoders {
        options: DecoderOptions {
            uses_hardware: cyclorama_platform::has_video_hardware(),
            ..DecoderOptions::default()
        },
        film,
        lender,
        pool: Pool::default(),
        runs: Vec::new(),
        run_count: 0,
        recent: VecDeque::new(),
        black: None,
        condition: Condition::default(),
        retry_at: Instant::now(),
        events: sender.clone(),
    };
    std::thread::spawn(move || decoders.serve(&events));
    Ok(Some(Lending(sender)))
}

/// A decoder, whose output a thread reads one frame at a time.
struct Run {
    id: u64,
    decoder: Decoder,
    options: DecoderOptions,
    first: u64,
    /// The frame that it gives next.
    next: u64,
    /// The last of the wanted frames that it is to give.
    goal: Option<u64>,
    /// Each message lets the thread read one frame.
    requests: flume::Sender<()>,
    is_reading: bool,
    used_at: Instant,
}

struct Decoders {
    film: Arc<Film>,
    lender: Lender,
    pool: Pool,
    options: DecoderOptions,
    runs: Vec<Run>,
    run_count: u64,
    /// Each after the number that follows it.
    recent: VecDeque<(u64, Arc<Frame>)>,
    /// What stands for frames that cannot be decoded, once there are any.
    black: Option<Arc<Frame>>,
    condition: Condition,
    /// No decoder is started before this.
    retry_at: Instant,
    events: flume::Sender<Event>,
}

impl Decoders {
    fn serve(mut self, events: &flume::Receiver<Event>) {
        loop {
            let is_waiting = self.condition.awaits_file || self.retry_at + POLL_INTERVAL > Instant::now();
            let first = if is_waiting { events.recv_timeout(POLL_INTERVAL).ok() } else { events.recv().ok() };
            for event in first.into_iter().chain(events.try_iter()) {
                match event {
                    Event::Wanted => {}
                    Event::Read(id, outcome) => self.take_in(id, outcome),
                    Event::Stop => return,
                }
            }
            self.schedule();
            self.lender.set_condition(&self.condition);
        }
    }

    fn schedule(&mut self) {
        let count = self.film.facts.index.frames();
        let arrived = self.film.arrived_frames();
        let mut wanted = self.lender.wanted();
        let is_held_up = arrived < count && Instant::now() < self.retry_at;
        self.condition.awaits_file = is_held_up || wanted.iter().any(|&number| number >= arrived);

        // The decoders that run come first, so that none is ended which a later frame needs.
        self.runs.iter_mut().for_each(|run| run.goal = None);
        wanted.retain(|&number| number < arrived && !self.assign(number));
        for number in wanted {
            if !self.assign(number) && self.make_room() && self.start_run(number) {
                self.assign(number);
            }
        }
        self.start_successor(arrived);

        let now = Instant::now();
        for run in self.runs.iter_mut().filter(|run| run.goal.is_some()) {
            run.used_at = now;
            if !std::mem::replace(&mut run.is_reading, true) {
                run.requests.send(()).ok();
            }
        }
        if self.runs.iter().any(|run| run.goal.is_some()) {
            self.runs.retain(|run| now - run.used_at < IDLE_TIMEOUT);
        }
    }

    /// Has the decoder that is nearest to a frame go on to it. Returns false if a new one would get there sooner.
    fn assign(&mut self, number: u64) -> bool {
        let index = &self.film.facts.index;
        let skipped = index.frames_in(SKIP_SECONDS).max(2);
        let reaches = |run: &&mut Run| {
            (run.next..run.decoder.end).contains(&number)
                && index.keyframe_of(number) <= run.goal.unwrap_or(run.next) + skipped
        };
        let Some(run) = self.runs.iter_mut().filter(reaches).max_by_key(|run| run.next) else { return false };
        run.goal = run.goal.max(Some(number));
        true
    }

    fn make_room(&mut self) -> bool {
        let idle = (0..self.runs.len()).filter(|&place| self.runs[place].goal.is_none());
        if let Some(oldest) =
            idle.min_by_key(|&place| self.runs[place].used_at).filter(|_| self.runs.len() >= MAX_DECODERS)
        {
            self.runs.remove(oldest);
        }
        self.runs.len() < MAX_DECODERS
    }

    fn start_successor(&mut self, arrived: u64) {
        let index = &self.film.facts.index;
        let handover = index.frames_in(HANDOVER_SECONDS);
        let successor = self.runs.iter().find_map(|run| {
            let is_ending = run.goal.is_some() && run.next > run.first && run.decoder.end - run.next <= handover;
            let first = run.decoder.end % index.frames();
            let has_one = self.runs.iter().any(|other| other.id > run.id && other.first.abs_diff(first) <= handover);
            (is_ending && !has_one && first < arrived).then_some(first)
        });
        if let Some(first) = successor.filter(|_| self.make_room()) {
            self.start_run(first);
        }
    }

    /// Returns whether it could.
    fn start_run(&mut self, first: u64) -> bool {
        if Instant::now() < self.retry_at {
            return false;
        }
        let (decoder, reader) = match Decoder::start(&self.film, first, self.options, &self.pool) {
            Ok(started) => started,
            Err(cause) => {
                self.fail(&cause);
                return false;
            }
        };
        self.run_count += 1;
        let id = self.run_count;
        let (requests, received) = flume::unbounded();
        let events = self.events.clone();
        std::thread::spawn(move || read(id, reader, &received, &events));
        let options = self.options;
        let used_at = Instant::now();
        self.runs.push(Run {
            id,
            decoder,
            options,
            first,
            next: first,
            goal: None,
            requests,
            is_reading: false,
            used_at,
        });
        true
    }

    fn fail(&mut self, cause: &Error) {
        self.condition.fault = Some(cyclorama_files::without_error_numbers(cause));
        self.retry_at = Instant::now() + RETRY_INTERVAL;
    }

    fn take_in(&mut self, id: u64, outcome: Result<Option<Decoded>, Error>) {
        let Some(place) = self.runs.iter().position(|run| run.id == id) else { return };
        let mut run = self.runs.remove(place);
        run.is_reading = false;
        let is_whole = run.decoder.end == self.film.facts.index.frames();
        let Decoded { number, frame, damage } = match outcome {
            Ok(Some(decoded)) => decoded,
            _ if !is_whole => return self.retry_at = Instant::now() + RETRY_INTERVAL,
            Ok(None) => return self.on_early_end(&run, None),
            Err(cause) => return self.on_early_end(&run, Some(cause)),
        };
        let has_landed_late = number > run.next && run.next == run.first && run.first > 0;
        if let Some(safer) = run.options.seeking.safer().filter(|_| has_landed_late) {
            return self.options.seeking = self.options.seeking.max(safer);
        }
        if number >= run.decoder.end || number > run.next && !is_whole {
            return self.retry_at = Instant::now() + RETRY_INTERVAL;
        }
        if let Some(damage) = damage {
            self.note_damage(run.next, Some(Error::Ffmpeg(damage)));
        }
        if number > run.next && self.film.picture_name(run.next).is_some() {
            self.note_damage(run.next, None);
        }
        self.condition.fault = None;

        // A frame stands for those before it that gave no picture, wherever decoding began.
        if number >= run.next {
            self.offer(run.next..number + 1, Arc::new(frame));
            run.next = number + 1;
        }
        if run.next < run.decoder.end {
            self.runs.insert(place, run);
        }
    }

    /// A decoder of the whole file has ended before its last frame. If it gave any, another goes on when that is needed.
    fn on_early_end(&mut self, run: &Run, cause: Option<Error>) {
        let index = &self.film.facts.index;
        let least = if run.first > 0 { Seeking::BeforeItsKeyframe } else { Seeking::AtTheFrame };
        let safest = DecoderOptions { uses_hardware: false, seeking: run.options.seeking.max(least) };
        if run.next > run.first {
            let last = self.recent.iter().find(|(after, _)| *after == run.next).map(|(_, frame)| frame.clone());
            if let Some(last) = last.filter(|_| index.frames() - run.next <= MAX_MISSING_AT_END) {
                self.offer(run.next..index.frames(), last);
                if cause.is_some() {
                    self.note_damage(run.next, cause);
                }
            }
        } else if run.options != safest {
            self.options = safest;
        } else if run.first == 0 {
            // The coordinator has decoded this frame, so the fault is this host's.
            self.fail(&cause.unwrap_or_else(|| Error::Unsuitable("FFmpeg gives none of its frames".into())));
        } else {
            let numbers = run.first..index.keyframe_from(run.first + 1);
            self.note_damage(run.first, cause);
            match self.black.clone().map_or_else(|| self.pool.frame(FrameFormat::srgb(UVec2::ONE)).map(black), Ok) {
                Ok(black) => self.lender.offer(numbers, self.black.insert(black)),
                Err(cause) => self.fail(&cause.into()),
            }
        }
    }

    fn offer(&mut self, numbers: Range<u64>, frame: Arc<Frame>) {
        self.lender.offer(numbers.clone(), &frame);
        self.recent.push_back((numbers.end, frame));
        if self.recent.len() > RECENT_FRAMES {
            self.recent.pop_front();
        }
    }

    fn note_damage(&mut self, frame: u64, cause: Option<Error>) {
        let seconds = self.film.facts.index.seconds_of(frame);
        let place = self.film.picture_name(frame).map_or(format!("{seconds:.1} s"), |name| name.to_string());
        let damage = match cause {
            Some(cause) => format!("it is damaged near {place}; {cause}"),
            None => format!("it is damaged at {place}"),
        };
        self.condition.damage.get_or_insert(damage);
    }
}

fn black(mut frame: Frame) -> Arc<Frame> {
    frame.bytes_mut().fill(0);
    frame.into()
}

fn read(id: u64, mut reader: FrameReader, requests: &flume::Receiver<()>, events: &flume::Sender<Event>) {
    for () in requests {
        events.send(Event::Read(id, reader.next())).ok();
    }
}
