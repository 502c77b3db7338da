//! Who plays a show's sound: the coordinator, or one node of the host that the site names.

use std::sync::Arc;

use cyclorama_media::{Film, Key, MediaClock, SoundOrders, SoundPlayer, SoundReport, Voice};
use cyclorama_platform::Rendezvous;
use cyclorama_site::Sound;

use super::FrameTime;
use crate::delivery::LoadReports;

/// A film waits this long at most for the sound card to be opened, and then starts in silence.
const CARD_TIMEOUT_SECONDS: f64 = 2.0;

/// The coordinator's part.
#[derive(Default)]
pub(super) struct ShowSound {
    pub place: Sound,
    clock: MediaClock,
    /// The latest orders, once any film has had sound.
    orders: Option<SoundOrders>,
    /// The player of this machine, if the sound is played here.
    player: Option<SoundPlayer>,
    /// What the player last said.
    report: SoundReport,
    /// The most channels that any film has needed, and the show's time at which the card was last opened for more.
    channels: u32,
    ordered_at: f64,
}

impl ShowSound {
    /// Takes in how far the card has played, and returns the time of the clock by which films run in this frame.
    pub fn read_clock(&mut self, time: FrameTime, reports: &LoadReports) -> f64 {
        let of_player = self.player.as_ref().zip(time.now).map(|(player, now)| (player.report(), now));
        let of_node =
            || reports.by_node.iter().find_map(|load| Some((load.report.sound.clone()?, load.made_at_seconds)));
        let (report, made_at) = of_player.or_else(of_node).unwrap_or_default();
        if let Some(reading) = report.reading {
            self.clock.observe(reading, made_at);
        }

        let machine = self.place.host.as_ref().map_or(String::new(), |host| format!(" on host \"{host}\""));
        if let Some(fault) = report.fault.as_ref().filter(|_| report.fault != self.report.fault) {
            tracing::warn!("films are silent{machine}: {fault}");
        }
        if let Some(warning) = report.warning.as_ref().filter(|_| report.warning != self.report.warning) {
            tracing::warn!("{warning}");
        }
        self.report = report;
        self.clock.advance(time.shown_at)
    }

    /// Takes in the channels that the films which are heard need.
    pub fn expect(&mut self, channels: u32, time: FrameTime) {
        if channels > self.channels {
            self.channels = channels;
            self.ordered_at = time.shown_at;
        }
    }

    /// See [`Tick::sound_lead`](cyclorama_media::Tick::sound_lead).
    pub fn lead(&self, time: FrameTime) -> Option<f64> {
        let has_waited = self.orders.is_some() && time.shown_at - self.ordered_at > CARD_TIMEOUT_SECONDS;
        let is_wide_enough = self.place.channels.is_some() || self.report.wanted_channels >= self.channels;
        match self.report.reading.filter(|_| is_wide_enough || has_waited) {
            Some(_) => Some(SoundOrders::lead_seconds(&self.place)),
            None => (has_waited || self.report.fault.is_some()).then_some(0.0),
        }
    }

    /// Orders these voices. Returns the orders for the nodes, if they have changed.
    pub fn order(
        &mut self,
        voices: Vec<Voice>,
        time: FrameTime,
        find: impl Fn(Key) -> Option<Arc<Film>>,
    ) -> Option<SoundOrders> {
        let last = self.orders.as_ref();
        if last.is_none() {
            voices.first()?;
            self.ordered_at = time.shown_at;
        }
        let is_gone = |voice: &Voice| voices.iter().all(|kept| kept.film != voice.film);
        let earlier_fade = last.filter(|last| !last.voices.iter().any(is_gone)).map(|last| last.fade_out_seconds);
        let orders = SoundOrders {
            key: last.map_or_else(Key::random, |last| last.key),
            place: self.place.clone(),
            card: self.clock.card(),
            fade_out_seconds: earlier_fade.unwrap_or(time.fade_seconds),
            voices,
        };
        if last == Some(&orders) {
            return None;
        }
        match orders.place.host {
            Some(_) => self.player = None,
            None => self.player.get_or_insert_with(SoundPlayer::start).order(&orders, find),
        }
        self.orders = Some(orders);
        self.orders.clone()
    }
}

/// A node's part. Of the nodes on the chosen host, the one that claims the orders' name plays. If that is lost, another does.
#[derive(Default)]
pub(crate) struct HostSound {
    /// The latest orders, if they are for this host.
    orders: Option<SoundOrders>,
    /// Whether the player has been given those, with all their films.
    is_up_to_date: bool,
    player: Option<(Rendezvous, SoundPlayer)>,
}

impl HostSound {
    /// Takes in new orders, if there are any.
    pub fn set_orders(&mut self, orders: Option<&SoundOrders>) {
        if let Some(orders) = orders {
            let is_for_this_host = orders.place.host.is_some() && orders.place.host == cyclorama_cluster::daemon_host();
            self.orders = is_for_this_host.then(|| orders.clone());
            self.is_up_to_date = false;
        }
    }

    /// Call it in each frame. Returns how the sound is doing, if this node plays it.
    pub fn play(&mut self, find: impl Fn(Key) -> Option<Arc<Film>>) -> Option<SoundReport> {
        let Some(orders) = &self.orders else {
            self.player = None;
            return None;
        };
        if self.player.is_none() {
            let claim = Rendezvous::claim(&orders.key.name_on(orders.place.host.as_deref())).ok()??;
            self.player = Some((claim, SoundPlayer::start()));
        }
        let (_, player) = self.player.as_ref()?;
        if !self.is_up_to_date {
            self.is_up_to_date = orders.voices.iter().all(|voice| find(voice.film).is_some());
            player.order(orders, find);
        }
        Some(player.report())
    }
}
