//! A show's films and live pictures, on the coordinator. In each frame it names the frame of each, and orders their sound.
//!
//! Whatever nodes have been told of is decoded ahead, so a film that an item comes to show has its first frames at once.

mod sound;

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclorama_content::{AssetId, FrameSource};
use cyclorama_media::{Film, Holder, Holdings, Key, Notice, Playhead, SoundOrders, Tick, Transport, Voice};
use cyclorama_plan::NodeId;
use cyclorama_scene::Playback;
use cyclorama_site::Sound;

pub(crate) use self::sound::HostSound;
use self::sound::ShowSound;
use crate::delivery::{LoadReports, NodeLoad};

/// The seconds from one frame of `render` to the next.
const RENDER_INTERVAL: f64 = 1.0 / 60.0;
/// The share that the latest interval between two frames has in the usual one.
const INTERVAL_WEIGHT: f64 = 0.1;
/// Beside a frame for each node, which a split by time has, about this many are in flight.
const FRAMES_IN_FLIGHT: usize = 4;

/// Where a film is.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct FilmTime {
    /// From its start.
    pub seconds: f64,
    /// The seconds that it lasts.
    pub duration: f64,
}

/// What edits of a graph mean for its films.
#[derive(Default)]
pub(crate) struct FilmEdits {
    /// Each film that an item shows after them, unless there were no edits.
    pub playing: Option<Vec<(AssetId, Playback)>>,
    pub seeks: Vec<(AssetId, f64)>,
}

impl FilmEdits {
    /// Adds edits that follow these.
    pub fn append(&mut self, later: Self) {
        self.playing = later.playing.or(self.playing.take());
        self.seeks.extend(later.seeks);
    }
}

/// What a frame tells the nodes of films. Each field is `None` if it is as in the frame before.
pub(crate) struct FilmChanges {
    pub playheads: Option<BTreeMap<AssetId, Playhead>>,
    pub sound: Option<SoundOrders>,
}

/// A frame's place in the show's time.
#[derive(Clone, Copy, Default)]
pub(crate) struct FrameTime {
    /// When it is on the screens.
    pub shown_at: f64,
    /// When it is being made, if people watch the frames as they come.
    pub now: Option<f64>,
    /// The seconds of the fade that begins with it.
    pub fade_seconds: f64,
}

struct Entry {
    /// What messages call it.
    name: String,
    source: FrameSource,
    transport: Transport,
    /// The gain that its sound was last given and the seconds of that change, once an item has shown it.
    gain: Option<(f64, f64)>,
    has_told_of_damage: bool,
    /// The nodes whose hosts people have been told cannot get its frames.
    faulty: Vec<NodeId>,
}

#[derive(Default)]
pub(crate) struct Films {
    entries: BTreeMap<AssetId, Entry>,
    playing: Vec<(AssetId, Playback)>,
    seeks: Vec<(AssetId, f64)>,
    time: FrameTime,
    /// The time of the clock by which films run, in this frame.
    clock: f64,
    /// The usual seconds between two frames, once there have been two.
    interval: Option<f64>,
    /// What the nodes were last told.
    playheads: BTreeMap<AssetId, Playhead>,
    holders: Option<Vec<NodeId>>,
    sound: ShowSound,
}

impl Films {
    pub fn set_place(&mut self, place: &Sound) {
        self.sound.place = place.clone();
    }

    /// Call it before the application's update.
    pub fn begin_frame(&mut self, time: FrameTime, reports: &LoadReports) {
        let last = std::mem::replace(&mut self.time, time);
        if last.now.is_some() {
            let latest = (time.shown_at - last.shown_at).clamp(1e-3, 1.0);
            let usual = self.interval.unwrap_or(RENDER_INTERVAL);
            self.interval = Some(usual + INTERVAL_WEIGHT * (latest - usual));
        }
        self.clock = self.sound.read_clock(time, reports);
    }

    pub fn follow(&mut self, edits: FilmEdits) {
        self.playing = edits.playing.unwrap_or(std::mem::take(&mut self.playing));
        self.seeks.extend(edits.seeks);
    }

    /// The seconds from a film's start in this frame, if nodes have been told of it.
    pub fn seconds(&self, id: AssetId) -> Option<f64> {
        let Entry { source: FrameSource::Film(film, _), transport, .. } = self.entries.get(&id)? else { return None };
        Some(transport.seconds(&film.facts.index, self.clock))
    }

    /// The nodes that hold the frames which the last call of [`Self::advance`] named, if any item shows a film.
    pub fn take_holders(&mut self) -> Option<Vec<NodeId>> {
        self.holders.take()
    }

    /// Moves on to this frame. `announced` are the assets with frames that nodes have been told of, each with its name.
    pub fn advance(&mut self, announced: Vec<(AssetId, &str, &FrameSource)>, reports: &LoadReports) -> FilmChanges {
        let playback_of =
            |id: AssetId| self.playing.iter().find(|(playing, _)| *playing == id).map(|&(_, playback)| playback);
        self.entries.retain(|&id, _| playback_of(id).is_some() || announced.iter().any(|&(other, ..)| other == id));
        for (id, name, source) in announced {
            self.entries.entry(id).or_insert_with(|| Entry::new(name, source));
        }
        for (id, seconds) in self.seeks.drain(..) {
            if let Some(Entry { source: FrameSource::Film(film, _), transport, .. }) = self.entries.get_mut(&id) {
                transport.seek(&film.facts.index, seconds, self.clock);
            }
        }

        let heard = self.playing.iter().filter(|(_, playback)| playback.volume > 0.0);
        let channels = heard.filter_map(|(id, _)| self.entries.get(id)?.wanted_channels()).max();
        self.sound.expect(channels.unwrap_or(0), self.time);

        let is_live = self.time.now.is_some();
        let interval = self.interval.unwrap_or(RENDER_INTERVAL);
        let tick = Tick { clock: self.clock, interval, is_live, sound_lead: self.sound.lead(self.time) };
        let mut playheads = BTreeMap::new();
        let mut voices = Vec::new();
        let mut holders = Vec::from_iter(&reports.by_node);
        for (&id, entry) in &mut self.entries {
            let playback = playback_of(id);
            let playhead = entry.advance(id, playback, tick, reports);
            if playback.is_some() {
                holders.retain(|load| load.holdings(id).is_some_and(|holdings| entry.is_held(&playhead, holdings)));
                entry.tell_of_trouble(id, &reports.by_node);
            }
            voices.extend(entry.voice(playback, self.time.fade_seconds).filter(|_| is_live));
            playheads.insert(id, playhead);
        }
        self.holders = (!self.playing.is_empty()).then(|| holders.iter().map(|load| load.node).collect());

        // Steps that come steadily do not make the coordinator expect that nodes will load something.
        let is_running = self.entries.values().any(|entry| entry.transport.timeline().speed > 0.0);
        let is_told = is_running || playheads != self.playheads;
        self.playheads = playheads;
        let find = |key| self.entries.values().find_map(|entry| entry.film_with(key));
        FilmChanges {
            playheads: is_told.then(|| self.playheads.clone()),
            sound: self.sound.order(voices, self.time, find),
        }
    }
}

impl Entry {
    fn new(name: &str, source: &FrameSource) -> Self {
        let frame_bytes = match source {
            FrameSource::Film(film, _) => film.facts.video.format.bytes(),
            FrameSource::Live(_) => 0,
        };
        Self {
            name: name.into(),
            source: source.clone(),
            transport: Transport::new(frame_bytes),
            gain: None,
            has_told_of_damage: false,
            faulty: Vec::new(),
        }
    }

    fn wanted_channels(&self) -> Option<u32> {
        let FrameSource::Film(film, _) = &self.source else { return None };
        Some(film.facts.sound.as_ref()?.wanted_channels())
    }

    fn film_with(&self, key: Key) -> Option<Arc<Film>> {
        match &self.source {
            FrameSource::Film(film, own) if *own == key => Some(film.clone()),
            _ => None,
        }
    }

    fn advance(&mut self, id: AssetId, playback: Option<Playback>, tick: Tick, reports: &LoadReports) -> Playhead {
        let film = match &self.source {
            FrameSource::Film(film, _) => film,
            FrameSource::Live(source) => {
                let shown = source.name_frame(reports.by_node.len() + FRAMES_IN_FLIGHT);
                return Playhead { shown, ahead: Vec::new(), is_essential: !tick.is_live };
            }
        };
        let needed = reports.by_node.iter().filter(|load| load.is_needed);
        let mut holders = Vec::from_iter(needed.map(|load| Holder { name: &load.name, holdings: load.holdings(id) }));
        if holders.is_empty() {
            holders.push(Holder { name: "the first node", holdings: None });
        }
        let sound_lead = if film.facts.sound.is_some() { tick.sound_lead } else { Some(0.0) };
        let (playhead, notice) =
            self.transport.advance(&film.facts.index, playback, Tick { sound_lead, ..tick }, &holders);

        let name = &self.name;
        match notice {
            Some(Notice::TooSlow(node)) => tracing::warn!(
                "{node} cannot decode {name} fast enough, so all displays drop the same frames; encode it smaller, or with a \
                 codec that the GPU decodes"
            ),
            Some(Notice::AwaitsFile(node)) => {
                tracing::warn!(
                    "{name} waits until more of it has reached {node}; \"cyclorama prepare\" sends it ahead of time"
                );
            }
            Some(Notice::AwaitsFrame(node)) => {
                tracing::warn!("{name} waits for {node} to decode the frame that it goes on from")
            }
            None => {}
        }
        playhead
    }

    /// A host has every live frame that is named, though its nodes ask for one only then.
    fn is_held(&self, playhead: &Playhead, holdings: &Holdings) -> bool {
        match self.source {
            FrameSource::Film(..) => holdings.frames.contains(&playhead.shown),
            FrameSource::Live(_) => holdings.has_begun && holdings.condition.fault.is_none(),
        }
    }

    fn tell_of_trouble(&mut self, id: AssetId, loads: &[NodeLoad]) {
        for load in loads {
            let Some(Holdings { condition, .. }) = load.holdings(id) else { continue };
            if let Some(damage) = condition.damage.as_ref().filter(|_| !self.has_told_of_damage) {
                self.has_told_of_damage = true;
                tracing::warn!("{}: {damage}", self.name);
            }
            match &condition.fault {
                Some(_) if self.faulty.contains(&load.node) => {}
                Some(fault) => {
                    self.faulty.push(load.node);
                    tracing::warn!("{} goes without {}: {fault}", load.name, self.name);
                }
                None => self.faulty.retain(|&node| node != load.node),
            }
        }
    }

    /// A film that no item has shown yet has a silent voice, so that its sound is ready. It comes in with the picture's fade.
    fn voice(&mut self, playback: Option<Playback>, fade_seconds: f64) -> Option<Voice> {
        let FrameSource::Film(film, key) = &self.source else { return None };
        film.facts.sound.as_ref()?;
        let (gain, fade_seconds) = match (playback, self.gain) {
            (None, None) => (0.0, 0.0),
            (None, Some(_)) => return None,
            (Some(playback), None) => *self.gain.insert((playback.volume, fade_seconds)),
            (Some(playback), Some(known)) if playback.volume == known.0 => known,
            (Some(playback), Some(_)) => *self.gain.insert((playback.volume, playback.volume_fade)),
        };
        let speed = playback.map_or(1.0, |playback| playback.speed);
        Some(Voice { film: *key, timeline: self.transport.timeline(), speed, gain, fade_seconds })
    }
}
