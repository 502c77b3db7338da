//! A film's sound from some time on, as one endless run of samples. Each loop has exactly the length of the pictures.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use super::RATE;
use super::channels::Routing;
use crate::ffmpeg::{Arguments, Errors, Process, await_sound};
use crate::{Error, Film};

/// A thread decodes this many blocks ahead, of this many samples each. That is 2 s, in which the next loop's decoder starts.
const QUEUE_BLOCKS: usize = 40;
const BLOCK_SAMPLES: usize = 2400;
/// Decoding begins this long before the sound that is wanted, since codecs need a moment to settle.
const PREROLL_SECONDS: f64 = 0.5;
/// How often a file that is arriving is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Its decoder ends when this is dropped.
pub(super) struct Track {
    pub speed: f64,
    /// The film's time at its first sample, counted on from loop to loop.
    start_seconds: f64,
    channels: usize,
    blocks: flume::Receiver<Vec<f32>>,
    failures: flume::Receiver<String>,
    block: std::vec::IntoIter<f32>,
    /// How many samples of each channel have been taken.
    taken: u64,
    sample: Vec<f32>,
}

impl Track {
    pub fn start(film: Arc<Film>, start_seconds: f64, speed: f64, routing: &Routing) -> Self {
        let channels = routing.targets.len();
        let (sender, blocks) = flume::bounded(QUEUE_BLOCKS);
        let (failed, failures) = flume::bounded(1);
        let feeder = Feeder { film, start_seconds, speed, layout: routing.layout, channels, sent: 0, sender, failed };
        std::thread::spawn(move || feeder.run());
        Self {
            speed,
            start_seconds,
            channels,
            blocks,
            failures,
            block: Default::default(),
            taken: 0,
            sample: Vec::new(),
        }
    }

    /// The film's time at its next sample.
    pub fn seconds(&self) -> f64 {
        self.start_seconds + self.taken as f64 * self.speed / f64::from(RATE)
    }

    /// The next sample of each channel, unless the decoder is not that far yet.
    pub fn next(&mut self) -> Option<&[f32]> {
        if self.block.len() == 0 {
            self.block = self.blocks.try_recv().ok()?.into_iter();
        }
        self.sample.clear();
        self.sample.extend(self.block.by_ref().take(self.channels));
        self.taken += 1;
        Some(&self.sample)
    }

    /// Returns whether it had that many.
    pub fn skip(&mut self, samples: usize) -> bool {
        (0..samples).all(|_| self.next().is_some())
    }

    pub fn take_failure(&self) -> Option<String> {
        self.failures.try_recv().ok()
    }

    #[cfg(test)]
    pub fn await_samples(&self) {
        while self.blocks.len() < 2 && !self.blocks.is_disconnected() {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

struct Feeder {
    film: Arc<Film>,
    start_seconds: f64,
    speed: f64,
    layout: Option<&'static str>,
    channels: usize,
    /// How many samples of each channel it has sent.
    sent: u64,
    sender: flume::Sender<Vec<f32>>,
    failed: flume::Sender<String>,
}

impl Feeder {
    fn run(mut self) {
        let length = self.film.facts.index.seconds();
        let mut lap = (self.start_seconds / length).floor();
        while !self.sender.is_disconnected() {
            let lap_start = lap * length;
            let end = self.sample_at(lap_start + length);
            if self.sent >= end {
                lap += 1.0;
            } else if let Err(cause) = self.decode(lap_start, end) {
                self.failed.try_send(format!("a film's sound cannot be decoded: {cause}")).ok();
                self.send(std::io::empty(), end);
            }
        }
    }

    fn sample_at(&self, seconds: f64) -> u64 {
        ((seconds - self.start_seconds) / self.speed * f64::from(RATE)).round() as u64
    }

    /// Sends the rest of the loop that begins at that time and ends before that sample, or as much as has arrived.
    fn decode(&mut self, lap_start: f64, lap_end: u64) -> Result<(), Error> {
        let Some(sound) = &self.film.facts.sound else { return Err(Error::Unsuitable("it has none".into())) };
        let arrived = self.film.sound_input()?;
        let end = match &arrived {
            Some((_, Some(seconds))) => self.sample_at(lap_start + seconds).min(lap_end),
            Some((_, None)) => lap_end,
            None => 0,
        };
        let Some((input, _)) = arrived.filter(|_| end > self.sent) else {
            std::thread::sleep(POLL_INTERVAL);
            return Ok(());
        };

        let into_lap = self.start_seconds + self.sent as f64 * self.speed / f64::from(RATE) - lap_start;
        let in_file = sound.start_seconds + into_lap;
        let mut arguments = Arguments::default().words("-copyts");
        if into_lap > 2.0 * PREROLL_SECONDS && !self.film.counts_samples() {
            let seconds = format!("{:.6}", in_file - PREROLL_SECONDS);
            arguments = arguments.words("-seek_timestamp 1 -noaccurate_seek").option("-ss", seconds);
        }
        let times = match self.film.counts_samples() {
            true => format!("(N/SR+({:.6}))/TB", sound.first_seconds),
            false => "PTS".into(),
        };
        // The resampler fills gaps with silence. It is made anew whenever the sound's format changes, so it cannot fill the
        // one before the first sample.
        let mut filters = format!("asetpts={times}-({in_file:.6})/TB,atrim=start=0,aresample={RATE}:async=1");
        if let Some(layout) = self.layout {
            // Mixing down must not make sound louder than a card can play.
            filters += &format!(":rematrix_maxval=1,aformat=channel_layouts={layout}");
        }
        filters += ",ashowinfo";
        if self.speed != 1.0 {
            filters += &format!(",atempo={}", self.speed);
        }
        let arguments = arguments.then(input.arguments.clone()).option("-map", format!("0:{}", sound.stream));
        let arguments = arguments.option("-filter:a", filters).option("-ac", self.channels).option("-ar", RATE);
        let format = if cfg!(target_endian = "little") { "f32le" } else { "f32be" };
        let (_process, pipes) = Process::ffmpeg("info", arguments.option("-f", format).words("pipe:1"))?;
        let errors = Errors::default();
        let silent_seconds = await_sound(pipes.log, errors.clone()).unwrap_or(0.0);
        self.send(std::io::empty(), self.sample_at(lap_start + into_lap + silent_seconds).min(end));
        let has_sound = self.send(pipes.output, end);
        errors.take().filter(|_| !has_sound).map_or(Ok(()), |error| Err(Error::Ffmpeg(error)))
    }

    /// Sends samples until the one at `end`, and silence if they run out. Returns whether there were any.
    fn send(&mut self, mut samples: impl Read, end: u64) -> bool {
        let mut has_sound = false;
        while self.sent < end {
            let count = (end - self.sent).min(BLOCK_SAMPLES as u64) as usize;
            let mut block = vec![0.0_f32; count * self.channels];
            let mut bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut block);
            let len = bytes.len() as u64;
            has_sound |= std::io::copy(&mut samples.by_ref().take(len), &mut bytes).is_ok_and(|len| len > 0);
            block.iter_mut().filter(|sample| !sample.is_finite()).for_each(|sample| *sample = 0.0);
            self.sent += count as u64;
            if self.sender.send(block).is_err() {
                break;
            }
        }
        has_sound
    }
}
