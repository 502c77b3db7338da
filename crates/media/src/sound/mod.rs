//! The sound of films. The coordinator orders voices by the [`MediaClock`](crate::MediaClock), which follows the card. So
//! each sample has its place in the card's own time, and is played there.

mod channels;
mod mixer;
mod track;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cyclorama_platform::SoundCard;
use cyclorama_site::Sound;
use serde::{Deserialize, Serialize};

pub(crate) use self::channels::wanted as wanted_channels;
pub(crate) use self::mixer::Mixer;
use crate::{CardReading, Film, Key, Timeline, lock};

/// The samples in a second of each channel.
pub(crate) const RATE: u32 = 48_000;
/// How many of those are mixed at a time.
const BLOCK_SAMPLES: usize = 480;
/// How much sound the card holds, which is how long the thread that feeds it may be kept from running.
const LATENCY: Duration = Duration::from_millis(100);
/// A reading is not used for longer than this, since the card may have stalled.
const READING_LIFETIME: Duration = Duration::from_millis(150);
/// A sound server's first estimates of its delay are rough, so a card is read only after it has played this long.
const SETTLING_SECONDS: f64 = 0.2;
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// All that is to be heard.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SoundOrders {
    /// The name by which a host's nodes choose the one that plays.
    pub key: Key,
    /// Where it is played.
    pub place: Sound,
    /// The card that the clock follows, and the clock's time when that was opened. Any other card stays silent.
    pub card: Option<(u64, f64)>,
    /// The films that have sound.
    pub voices: Vec<Voice>,
    /// The seconds in which a voice dies away that is no longer among those.
    pub fade_out_seconds: f64,
}

impl SoundOrders {
    /// How long before it is heard a sound must be ordered, at that place.
    pub fn lead_seconds(place: &Sound) -> f64 {
        1.5 * LATENCY.as_secs_f64() + (-place.delay).max(0.0)
    }
}

/// The sound of one film.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Voice {
    /// Which film.
    pub film: Key,
    /// Where it is at each time.
    pub timeline: Timeline,
    /// The speed at which it runs, or is going to.
    pub speed: f64,
    /// What its samples are multiplied by.
    pub gain: f64,
    /// The seconds that it takes to get to that gain from the one before. A new voice has none before.
    pub fade_seconds: f64,
}

/// How a player is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SoundReport {
    /// How far its card has played at this moment, if it is playing.
    pub reading: Option<CardReading>,
    /// How many channels were asked of that card.
    pub wanted_channels: u32,
    /// Why nothing can be heard.
    pub fault: Option<String>,
    /// What else people should hear.
    pub warning: Option<String>,
}

/// Plays sound on this machine, until it is dropped. It opens the card for the first voice, and then keeps it open.
pub struct SoundPlayer(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    /// The newest orders with their voices' films, until the mixer has taken them.
    orders: Option<(SoundOrders, Vec<Option<Arc<Film>>>)>,
    report: SoundReport,
    read_at: Option<Instant>,
    is_closed: bool,
}

impl SoundPlayer {
    /// Starts the thread that feeds the card.
    pub fn start() -> Self {
        let shared = Arc::<Mutex<Shared>>::default();
        let player = Self(shared.clone());
        std::thread::spawn(move || {
            let mut mixer = Mixer::default();
            while follow_orders(&shared, &mut mixer) {
                let Some(channels) = mixer.wanted_channels() else {
                    std::thread::sleep(LATENCY / 10);
                    continue;
                };
                if let Err(cause) = play(&shared, &mut mixer, channels) {
                    let device = mixer.place().device.as_deref().unwrap_or("default");
                    let cause = cyclorama_files::without_error_numbers(cause);
                    let fault = Some(format!("the sound card \"{device}\" cannot be used: {cause}"));
                    lock(&shared).report = SoundReport { fault, ..SoundReport::default() };
                    mixer.silence();
                    std::thread::sleep(RETRY_INTERVAL);
                }
            }
        });
        player
    }

    /// Replaces the orders. `find` gives each voice's film, if this process has it.
    pub fn order(&self, orders: &SoundOrders, find: impl Fn(Key) -> Option<Arc<Film>>) {
        lock(&self.0).orders = Some((orders.clone(), orders.voices.iter().map(|voice| find(voice.film)).collect()));
    }

    /// How it is doing at this moment.
    pub fn report(&self) -> SoundReport {
        let shared = lock(&self.0);
        let age = shared.read_at.map(|at| at.elapsed()).filter(|&age| age < READING_LIFETIME);
        let now = |(reading, age): (CardReading, Duration)| CardReading {
            seconds: reading.seconds + age.as_secs_f64(),
            ..reading
        };
        SoundReport { reading: shared.report.reading.zip(age).map(now), ..shared.report.clone() }
    }
}

impl Drop for SoundPlayer {
    fn drop(&mut self) {
        lock(&self.0).is_closed = true;
    }
}

/// Returns false once the player has been dropped.
fn follow_orders(shared: &Mutex<Shared>, mixer: &mut Mixer) -> bool {
    let (orders, is_closed) = {
        let mut shared = lock(shared);
        (shared.orders.take(), shared.is_closed)
    };
    if let Some((orders, films)) = orders {
        mixer.follow(orders, films);
    }
    !is_closed
}

/// Opens a card and feeds it, until the player is dropped, or another card or more channels are wanted.
fn play(shared: &Mutex<Shared>, mixer: &mut Mixer, wanted_channels: u32) -> std::io::Result<()> {
    let place = mixer.place().clone();
    let counts = (wanted_channels..=Sound::MAX_CHANNELS).chain((1..wanted_channels).rev());
    let mut card = SoundCard::open(place.device.as_deref().unwrap_or("default"), RATE, counts, LATENCY)?;
    let id = getrandom::u64().expect("the system has random numbers");
    mixer.set_card(id, card.channels());
    lock(shared).report = SoundReport { wanted_channels, ..SoundReport::default() };

    let opened_at = Instant::now();
    let mut block = vec![0.0; BLOCK_SAMPLES * card.channels() as usize];
    let mut written = 0;
    while follow_orders(shared, mixer) {
        let is_same_card = mixer.place().device == place.device && mixer.place().channels == place.channels;
        if !is_same_card || mixer.wanted_channels() > Some(wanted_channels) {
            break;
        }
        mixer.mix(written, &mut block);
        card.write(&block)?;
        written += BLOCK_SAMPLES as u64;

        let heard = card.unheard_samples().and_then(|unheard| written.checked_sub(unheard));
        let seconds =
            heard.map(|samples| samples as f64 / f64::from(RATE)).filter(|&seconds| seconds > SETTLING_SECONDS);
        if seconds > Some(1.0 + 1.1 * opened_at.elapsed().as_secs_f64()) {
            return Err(std::io::Error::other("it takes sound faster than that can be played"));
        }
        let mut shared = lock(shared);
        shared.report.reading = seconds.map(|seconds| CardReading { card: id, seconds });
        shared.read_at = Some(Instant::now());
        if let Some(warning) = mixer.take_warning() {
            shared.report.warning = Some(warning);
        }
    }
    Ok(())
}
