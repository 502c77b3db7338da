//! The films of the cue on the wall: what the operator has done to them, where they are, and their subtitles.

use cyclorama::Frame;
use cyclorama::graph::{EditError, Label, LoadedItem, Playback};
use cyclorama_media::Subtitles;

use super::control::{FilmStatus, Refusal};
use super::stage::Stage;
use crate::cues::{Cue, FilmCommand};
use crate::films::{NO_FILM, read_subtitles};

/// A subtitle whose time is that of a frame comes with that frame, however the two are rounded.
const SUBTITLE_TOLERANCE_SECONDS: f64 = 1e-6;

/// A cue's films. The first takes longest to play, and stands for them all.
pub(super) struct CueFilms(Vec<CueFilm>);

struct CueFilm {
    /// Its place among the cue's items.
    item: usize,
    duration: f64,
    /// As the cue has it.
    playback: Playback,
    subtitles: Option<Subtitles>,
}

impl CueFilms {
    pub fn of(cue: &Cue, loaded: &[LoadedItem]) -> Result<Self, String> {
        let mut films = Vec::new();
        for (item, (written, loaded)) in cue.items.iter().zip(loaded).enumerate() {
            if let Some(duration) = loaded.duration {
                let subtitles = written.subtitles.as_deref().map(read_subtitles).transpose()?;
                films.push(CueFilm { item, duration, playback: written.item.playback, subtitles });
            }
        }
        let playing_time = |film: &CueFilm| film.duration / film.playback.speed;
        films.sort_by(|one, other| playing_time(other).total_cmp(&playing_time(one)));
        if cue.ends_with_film {
            films.first_mut().ok_or(NO_FILM)?.playback.loops = false;
        }
        Ok(Self(films))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) struct FilmControls {
    /// These two multiply each film's own.
    speed: f64,
    pub volume: f64,
    volume_fade: f64,
    /// Where the first film is.
    seconds: f64,
    /// Whether the films are yet to be sent there.
    is_seeking: bool,
    /// The subtitle on the wall.
    subtitle: String,
}

impl FilmControls {
    pub fn new(volume: f64) -> Self {
        Self { speed: 1.0, volume, volume_fade: 0.0, seconds: 0.0, is_seeking: false, subtitle: String::new() }
    }

    /// Only the volume lasts from cue to cue.
    pub fn begin_cue(&mut self) {
        *self = Self::new(self.volume);
    }

    pub fn obey(&mut self, command: FilmCommand, films: Option<&CueFilms>) -> Result<(), Refusal> {
        let first = films.and_then(|films| films.0.first()).ok_or(Refusal::NoFilm);
        match command.check().map_err(Refusal::OutOfRange)? {
            FilmCommand::Seek(seconds) => self.seek(seconds, first?),
            FilmCommand::Skip(seconds) => self.seek(self.seconds + seconds, first?),
            FilmCommand::Speed(speed) => self.speed = first.map(|_| speed)?,
            FilmCommand::SpeedUp(factor) => self.speed = first.map(|_| within_speeds(self.speed * factor))?,
            FilmCommand::Volume { level, fade } => {
                self.volume = level;
                self.volume_fade = fade;
            }
        }
        Ok(())
    }

    fn seek(&mut self, seconds: f64, first: &CueFilm) {
        self.seconds = seconds.clamp(0.0, first.duration);
        self.is_seeking = true;
    }

    /// Brings the films on the stage up to date, and notes where they are. `subtitle` makes the label for a text.
    pub fn follow(
        &mut self,
        films: &CueFilms,
        is_paused: bool,
        stage: &mut Stage,
        frame: &Frame<'_>,
        subtitle: impl Fn(&str) -> Label,
    ) -> Result<(), EditError> {
        let is_seeking = std::mem::take(&mut self.is_seeking);
        let mut texts = Vec::new();
        for (place, film) in films.0.iter().enumerate() {
            let Some(id) = stage.id(film.item) else { continue };
            stage.set_playback(id, self.playback(film, is_paused))?;
            let mut seconds = stage.graph.film_time(id, frame).map_or(0.0, |time| time.seconds);
            if is_seeking {
                // Each film goes to where it would be if they had all played from the start.
                seconds = self.seconds * film.playback.speed / films.0[0].playback.speed;
                if place > 0 && film.playback.loops {
                    seconds %= film.duration;
                }
                stage.graph.seek(id, seconds)?;
            } else if place == 0 {
                self.seconds = seconds;
            }
            texts.extend(film.subtitles.as_ref().map(|subtitles| subtitles.at(seconds + SUBTITLE_TOLERANCE_SECONDS)));
        }

        let text = texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
        if text != self.subtitle || stage.has_subtitle() == text.is_empty() {
            stage.set_subtitle((!text.is_empty()).then(|| subtitle(&text)))?;
            self.subtitle = text;
        }
        Ok(())
    }

    fn playback(&self, film: &CueFilm, is_paused: bool) -> Playback {
        let mut playback = film.playback;
        playback.paused = is_paused;
        playback.speed = within_speeds(playback.speed * self.speed);
        playback.volume = (playback.volume * self.volume).min(*Playback::VOLUMES.end());
        playback.volume_fade = self.volume_fade;
        playback
    }

    /// How long the first film takes to reach its end.
    pub fn seconds_left(&self, films: &CueFilms) -> Option<f64> {
        let first = films.0.first()?;
        Some((first.duration - self.seconds) / self.playback(first, false).speed)
    }

    pub fn status(&self, films: &CueFilms) -> Option<FilmStatus> {
        Some(FilmStatus { seconds: self.seconds, duration: films.0.first()?.duration, speed: self.speed })
    }
}

fn within_speeds(speed: f64) -> f64 {
    speed.clamp(*Playback::SPEEDS.start(), *Playback::SPEEDS.end())
}
