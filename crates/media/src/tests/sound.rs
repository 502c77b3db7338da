//! The mixer on a simulated card, with real decoders.

use std::collections::VecDeque;
use std::sync::Arc;

use cyclorama_scene::Playback;
use cyclorama_site::Sound;

use super::Folder;
use crate::sound::{Mixer, RATE};
use crate::{CardReading, Film, FilmOptions, Key, MediaClock, SoundOrders, Tick, Timeline, Transport, Voice};

const BLOCK: usize = 480;
const CARD: u64 = 7;
const PICTURES: &str = "-f lavfi -i color=size=16x16";

fn orders(place: Sound, voices: Vec<Voice>) -> SoundOrders {
    SoundOrders { key: Key::random(), place, card: Some((CARD, 0.0)), voices, fade_out_seconds: 0.0 }
}

fn voice(seconds: f64, speed: f64) -> Voice {
    let timeline = Timeline { seconds, from: 0.0, speed, end: None };
    Voice { film: Key::random(), timeline, speed, gain: 1.0, fade_seconds: 0.0 }
}

/// What a card with that many channels plays in its first seconds.
fn play(film: &Arc<Film>, orders: SoundOrders, channels: usize, seconds: f64) -> Vec<f32> {
    let mut mixer = Mixer::default();
    mixer.set_card(CARD, channels as u32);
    mixer.follow(orders, vec![Some(film.clone())]);
    mixer.mix(0, &mut []);
    let mut samples = vec![0.0; (seconds * f64::from(RATE)) as usize * channels];
    for (place, block) in samples.chunks_mut(BLOCK * channels).enumerate() {
        mixer.await_tracks();
        mixer.mix((place * BLOCK) as u64, block);
    }
    samples
}

/// The times at which sound follows a tenth of a second of silence, in one channel of two.
fn onsets(stereo: &[f32]) -> Vec<f64> {
    let mut last_loud = f64::MIN;
    let loud = stereo.iter().step_by(2).enumerate().filter(|(_, sample)| sample.abs() > 0.1);
    let times = loud.map(|(place, _)| place as f64 / f64::from(RATE));
    times.filter(|&at| at - std::mem::replace(&mut last_loud, at) > 0.1).collect()
}

#[test]
fn a_click_and_a_flash_stay_together_for_an_hour_on_a_card_that_is_a_thousandth_off() {
    const REFRESH: f64 = 1.0 / 60.0;
    let folder = Folder::new();
    // The click is half a second into each second, with frame 12 of that. The sound is longer than the pictures.
    let clicks = "-f lavfi -i aevalsrc=between(mod(t\\,1)\\,0.5\\,0.505):s=44100:d=120.3";
    let film = folder.film(&format!("{PICTURES}:rate=24:d=120 {clicks} -c:a flac"), "a.mkv");
    let index = &film.facts.index;

    for card_rate in [1.001, 0.999].map(|ratio| ratio * f64::from(RATE)) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clock = MediaClock::default();
        let mut transport = Transport::new(1);
        let mut mixer = Mixer::default();
        mixer.set_card(CARD, 2);
        let key = Key::random();
        let mut readings = VecDeque::new();
        let mut block = [0.0; 2 * BLOCK];
        let mut written = 0;
        let mut flashes = Vec::new();
        let mut clicks = Vec::<f64>::new();
        let mut last_shown = 0;
        for frame in 0..216_100 {
            // A reading is up to 3 ms off, and comes two frames late, as from another host. The frame is shown two later.
            let now = f64::from(frame) * REFRESH;
            let seconds = now * card_rate / f64::from(RATE) + 0.006 * (random.f64() - 0.5);
            readings.push_back((CardReading { card: CARD, seconds }, now));
            if let Some((reading, at)) = (frame >= 2).then(|| readings.pop_front()).flatten() {
                clock.observe(reading, at);
            }
            let shown_at = now + 2.0 * REFRESH;
            let sound_lead = clock.card().map(|_| SoundOrders::lead_seconds(&Sound::default()));
            let tick = Tick { clock: clock.advance(shown_at), interval: REFRESH, is_live: true, sound_lead };
            let (playhead, _) = transport.advance(index, Some(Playback::default()), tick, &[]);
            if std::mem::replace(&mut last_shown, playhead.shown) != playhead.shown && playhead.shown % 24 == 12 {
                flashes.push(shown_at);
            }

            let voice = Voice { film: key, timeline: transport.timeline(), ..voice(0.0, 1.0) };
            mixer.follow(
                SoundOrders { card: clock.card(), ..orders(Sound::default(), vec![voice]) },
                vec![Some(film.clone())],
            );
            while (written as f64) < (now + 0.1) * card_rate {
                mixer.await_tracks();
                mixer.mix(written, &mut block);
                let heard_at = block
                    .iter()
                    .position(|&sample| sample > 0.3)
                    .map(|place| (written + place as u64 / 2) as f64 / card_rate);
                clicks.extend(heard_at.filter(|at| clicks.last().is_none_or(|last| at - last > 0.1)));
                written += BLOCK as u64;
            }
        }
        assert!(
            flashes.len() > 3590 && flashes.len().abs_diff(clicks.len()) <= 1,
            "{} {}",
            flashes.len(),
            clicks.len()
        );
        let worst = flashes.iter().zip(&clicks).map(|(flash, click)| (flash - click).abs()).fold(0.0, f64::max);
        println!("at {card_rate} samples a second, a flash is at worst {:.1} ms from its click", 1e3 * worst);
        assert!(worst < 0.02, "{worst}");
    }
}

#[test]
fn sound_is_in_its_place_after_a_seek_at_any_speed_with_a_delay_and_from_a_file_of_its_own() {
    let folder = Folder::new();
    let beep = "-f lavfi -i aevalsrc=between(t\\,2.5\\,2.6)*sin(t*6000):d=3";
    folder.ffmpeg(&format!("{beep} beep.mp3"));
    let films = ["a.mp4", "a.mkv", "a.ts"].map(|name| folder.film(&format!("{PICTURES}:d=3 {beep}"), name));
    let apart = folder.prepare("a.mp4", FilmOptions { sound: Some(&folder.path("beep.mp3")), fps: None }).unwrap();
    for film in films.iter().chain([&apart]) {
        let cases = [
            (0.0, 1.0, 0.0, [2.5, 5.5], 0.003),
            (2.0, 1.0, 0.25, [0.75, 3.75], 0.003),
            (2.0, 2.0, 0.0, [0.25, 1.75], 0.03),
        ];
        for (seconds, speed, delay, expected, tolerance) in cases {
            let place = Sound { delay, ..Sound::default() };
            let found = onsets(&play(film, orders(place, vec![voice(seconds, speed)]), 2, expected[1] + 0.2));
            assert!(
                found.len() == 2 && (0..2).all(|at| (found[at] - expected[at]).abs() < tolerance),
                "{found:?} {expected:?}"
            );
        }
    }
}

#[test]
fn a_loop_has_no_gap_and_a_fade_takes_its_time() {
    let folder = Folder::new();
    let film = folder.film(&format!("{PICTURES}:d=1 -f lavfi -i aevalsrc=0.5|0.5:s=48000:d=1 -c:a pcm_f32le"), "a.mov");
    let fading = Voice { gain: 0.8, fade_seconds: 0.5, ..voice(0.0, 1.0) };
    let samples = play(&film, orders(Sound::default(), vec![fading]), 2, 3.5);
    assert!((samples[RATE as usize / 2] - 0.2).abs() < 1e-3);
    assert!(samples[RATE as usize + 2..].iter().all(|sample| (sample - 0.4).abs() < 1e-4));
}

#[test]
fn each_channel_reaches_its_loudspeaker_and_none_is_lost_in_stereo() {
    let folder = Folder::new();
    let levels = |count: usize| Vec::from_iter((1..=count).map(|channel| format!("0.{channel:02}"))).join("|");
    let heard = |film: &Arc<Film>, channels: usize| {
        let samples = play(film, orders(Sound::default(), vec![voice(0.0, 1.0)]), channels, 0.5);
        Vec::from_iter(samples[samples.len() - channels..].iter().map(|sample| (sample * 100.0).round() as u32))
    };
    let surround =
        folder.film(&format!("{PICTURES}:d=1 -f lavfi -i aevalsrc={}:c=5.1:d=1 -c:a flac", levels(6)), "a.mkv");
    assert_eq!(heard(&surround, 6), [1, 2, 5, 6, 3, 4]);
    assert_eq!(heard(&surround, 10), [1, 2, 3, 4, 5, 6, 0, 0, 0, 0]);
    let many = folder.film(&format!("{PICTURES}:d=1 -f lavfi -i aevalsrc={}:d=1 -c:a pcm_s16le", levels(12)), "b.mkv");
    assert_eq!(heard(&many, 12), Vec::from_iter(1..=12));
    let centre =
        folder.film(&format!("{PICTURES}:d=1 -f lavfi -i aevalsrc=0|0|0.5|0|0|0:c=5.1:d=1 -c:a flac"), "c.mkv");
    assert!(heard(&centre, 2).iter().all(|&level| level > 10));
}

#[test]
fn sound_keeps_its_place_when_it_begins_late_changes_its_format_is_joined_or_outlasts_the_pictures() {
    let folder = Folder::new();
    let beep = "-f lavfi -i aevalsrc=between(t\\,1\\,1.1)*sin(t*6000):s=48000:d=1.92";
    let parts = [("stereo.ts", "-ac 2 -output_ts_offset 10"), ("six.ts", "-ac 6 -output_ts_offset 11.92")];
    let [stereo, six] = parts.map(|(name, options)| {
        folder.ffmpeg(&format!("{PICTURES}:d=1.92 {beep} -c:a ac3 {options} {name}"));
        std::fs::read(folder.path(name)).unwrap()
    });
    std::fs::write(folder.path("changing.ts"), [&stereo[..], &six].concat()).unwrap();
    std::fs::write(folder.path("joined.ts"), stereo.repeat(2)).unwrap();
    folder.ffmpeg(&format!("{PICTURES}:d=3 -itsoffset 0.5 {beep} -c:a flac late.mkv"));
    folder.ffmpeg(&format!("{PICTURES}:d=0.04 {beep} still.mp4"));
    for (name, seconds, expected) in [
        ("changing.ts", 0.0, [1.0, 2.92]),
        ("joined.ts", 0.0, [1.0, 2.92]),
        ("joined.ts", 2.5, [0.42, 2.34]),
        ("late.mkv", 0.0, [1.5, 4.5]),
        ("still.mp4", 0.0, [1.0, 2.92]),
    ] {
        let film = folder.prepare(name, FilmOptions::default()).unwrap();
        let found = onsets(&play(&film, orders(Sound::default(), vec![voice(seconds, 1.0)]), 2, expected[1] + 0.2));
        assert!(found.len() == 2 && (0..2).all(|at| (found[at] - expected[at]).abs() < 0.02), "{name}: {found:?}");
    }

    let apart = folder.prepare("late.mkv", FilmOptions { sound: Some(&folder.path("still.mp4")), fps: None }).unwrap();
    assert_eq!(apart.facts.warnings, ["its pictures last 3.0 s, but its file of sound lasts 1.9 s"]);
}
