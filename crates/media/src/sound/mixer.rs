//! Adding the voices up, for one block of a card's time after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclorama_site::Sound;

use super::channels::{self, Routing};
use super::track::Track;
use super::{RATE, SoundOrders, Voice};
use crate::{Film, Key};

/// Beyond these speeds, speech cannot be understood, so nothing is played.
const AUDIBLE_SPEEDS: std::ops::RangeInclusive<f64> = 0.5..=2.0;
/// No change of gain is quicker than this, or it would click.
const LEAST_FADE_SECONDS: f64 = 0.005;
/// A track that is further ahead of its voice than the first, or further behind than the second, is started again.
const MAX_OFFSET_SECONDS: [f64; 2] = [0.3, 3.0];
/// A track that is off by no more than this many samples is only so by rounding.
const SLACK_SAMPLES: i64 = 2;

#[derive(Default)]
pub(crate) struct Mixer {
    place: Sound,
    /// The card that is open, and its channels.
    card: Option<(u64, u32)>,
    /// The card that the clock follows, and the clock's time when that was opened.
    clock: Option<(u64, f64)>,
    voices: BTreeMap<Key, Playing>,
    warning: Option<String>,
}

struct Playing {
    film: Arc<Film>,
    voice: Voice,
    /// Whether it is no longer ordered, and only dies away.
    is_ending: bool,
    gain: f64,
    /// By how much the gain changes with each sample, until it is the voice's.
    gain_step: f64,
    track: Option<(Track, Routing)>,
}

impl Mixer {
    pub fn place(&self) -> &Sound {
        &self.place
    }

    /// `films` has that of each voice.
    pub fn follow(&mut self, orders: SoundOrders, films: Vec<Option<Arc<Film>>>) {
        self.place = orders.place;
        self.clock = orders.card;
        for (key, playing) in &mut self.voices {
            if !playing.is_ending && orders.voices.iter().all(|voice| voice.film != *key) {
                playing.is_ending = true;
                playing.set(Voice { gain: 0.0, fade_seconds: orders.fade_out_seconds, ..playing.voice });
            }
        }
        for (voice, film) in orders.voices.into_iter().zip(films) {
            let Some(film) = film else { continue };
            let silent = Voice { gain: 0.0, ..voice };
            let begin = || Playing { film, voice: silent, is_ending: false, gain: 0.0, gain_step: 0.0, track: None };
            let playing = self.voices.entry(voice.film).or_insert_with(begin);
            playing.is_ending = false;
            playing.set(voice);
        }
    }

    /// How many channels the card should have, if there is any voice. Those that wait do not interrupt one that is heard.
    pub fn wanted_channels(&self) -> Option<u32> {
        let of = |playing: &Playing| playing.film.facts.sound.as_ref().map(channels::wanted);
        let heard = self.voices.values().filter(|playing| playing.voice.gain > 0.0).filter_map(of).max();
        let most = heard.or_else(|| self.voices.values().filter_map(of).max())?;
        Some(self.place.channels.unwrap_or(most))
    }

    pub fn set_card(&mut self, id: u64, channels: u32) {
        self.silence();
        self.card = Some((id, channels));
    }

    /// Ends all decoders, as when there is no card.
    pub fn silence(&mut self) {
        self.voices.retain(|_, playing| !playing.is_ending);
        self.voices.values_mut().for_each(|playing| playing.track = None);
    }

    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }

    /// Fills a block, whose channels are interleaved, and which begins with that sample of the card's.
    pub fn mix(&mut self, first_sample: u64, block: &mut [f32]) {
        block.fill(0.0);
        let Some((card, channels)) = self.card else { return };
        let opened_at = self.clock.filter(|&(followed, _)| followed == card).map(|(_, opened_at)| opened_at);
        let clock = opened_at.map(|at| at + first_sample as f64 / f64::from(RATE) - self.place.delay);
        let loudspeakers = self.place.channels.unwrap_or(channels).min(channels);
        for playing in self.voices.values_mut() {
            playing.prepare_track(clock, loudspeakers, &mut self.warning);
            playing.add_to(block, channels as usize, clock);
        }
        self.voices.retain(|_, playing| !playing.is_ending || playing.gain > 0.0);
        block.iter_mut().for_each(|sample| *sample = sample.clamp(-1.0, 1.0));
    }

    /// Waits until each voice's decoder is ahead, as it is when time passes at its real pace.
    #[cfg(test)]
    pub fn await_tracks(&mut self) {
        self.voices.values_mut().flat_map(|playing| &mut playing.track).for_each(|(track, _)| track.await_samples());
    }
}

impl Playing {
    fn set(&mut self, voice: Voice) {
        if voice.gain != self.voice.gain {
            self.gain_step =
                (voice.gain - self.gain).abs() / (voice.fade_seconds.max(LEAST_FADE_SECONDS) * f64::from(RATE));
        }
        self.voice = voice;
    }

    /// Starts decoding at the voice's time, unless its track is near that.
    fn prepare_track(&mut self, clock: Option<f64>, loudspeakers: u32, warning: &mut Option<String>) {
        let Voice { timeline, speed, .. } = self.voice;
        let seconds = clock.map_or(timeline.seconds, |clock| timeline.at(clock));
        self.track.take_if(|(track, _)| {
            let behind = (seconds - track.seconds()) / speed;
            track.speed != speed || !(-MAX_OFFSET_SECONDS[0]..=MAX_OFFSET_SECONDS[1]).contains(&behind)
        });
        if let Some((track, _)) = &self.track {
            *warning = track.take_failure().or(warning.take());
        } else if let Some(sound) = self.film.facts.sound.as_ref().filter(|_| AUDIBLE_SPEEDS.contains(&speed)) {
            let routing = Routing::new(sound, loudspeakers);
            if routing.targets.contains(&None) {
                *warning = Some(format!(
                    "a film has {} channels of sound, and only {loudspeakers} are played",
                    sound.channels
                ));
            }
            self.track = Some((Track::start(self.film.clone(), seconds, speed, &routing), routing));
        }
    }

    fn add_to(&mut self, block: &mut [f32], channels: usize, clock: Option<f64>) {
        let Voice { timeline, gain: target_gain, .. } = self.voice;
        let rate = f64::from(RATE);
        for (place, out) in block.chunks_exact_mut(channels).enumerate() {
            self.gain += (target_gain - self.gain).clamp(-self.gain_step, self.gain_step);
            let now = clock
                .map(|clock| clock + place as f64 / rate)
                .filter(|&now| timeline.speed > 0.0 && now >= timeline.from);
            let seconds =
                now.map(|now| timeline.at(now)).filter(|&seconds| timeline.end.is_none_or(|end| seconds < end));
            let Some(((track, routing), seconds)) = self.track.as_mut().zip(seconds) else { continue };

            // A track that is ahead waits in silence, and one that is behind skips.
            let behind = ((seconds - track.seconds()) / track.speed * rate).round() as i64;
            if behind < -SLACK_SAMPLES || behind > SLACK_SAMPLES && !track.skip(behind as usize) {
                continue;
            }
            for (sample, target) in track.next().unwrap_or_default().iter().zip(&routing.targets) {
                if let Some(target) = *target {
                    out[target] += sample * self.gain as f32;
                }
            }
        }
    }
}
