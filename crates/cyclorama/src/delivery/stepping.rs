//! Playing the time steps of items. A frame's state names each item's step, so all displays show the same.
//!
//! The next few steps are prepared in the background, and sent to the nodes like any asset. In `view`, time stands still
//! until every node has the step that is due, so no node waits. In `render`, the frame waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use cyclorama_assets::Cache;
use cyclorama_content::{PreparedAsset, Steps, Update};
use cyclorama_scene::{Id, Item, Playback};

use super::asset::{Asset, Readiness};
use super::background::beside_frames;

/// Nodes keep as many steps as fit in this, within the bounds below.
const AHEAD_BYTES: u64 = 512 << 20;
const MIN_AHEAD: usize = 2;
const MAX_AHEAD: usize = 16;
/// A step whose time is that of a frame comes with that frame, however the two are rounded.
const TOLERANCE_STEPS: f64 = 1e-6;

/// What edits of a graph mean for its items' steps.
#[derive(Default)]
pub(crate) struct StepEdits {
    /// Each item that has steps after them, with its first, unless there were no edits.
    pub playing: Option<Vec<(Id, Arc<Asset>, Playback)>>,
    pub seeks: Vec<(Id, f64)>,
}

impl StepEdits {
    /// Adds edits that follow these.
    pub fn append(&mut self, later: Self) {
        self.playing = later.playing.or(self.playing.take());
        self.seeks.extend(later.seeks);
    }
}

/// The players of all of a graph's items that have steps.
#[derive(Default)]
pub(crate) struct Stepping {
    players: BTreeMap<Id, Player>,
    /// Those that the next frame makes.
    edits: StepEdits,
    /// The show's clock in the last frame.
    last_seconds: f64,
}

impl Stepping {
    /// The seconds from an item's first step.
    pub fn seconds(&self, id: Id) -> Option<f64> {
        Some(self.players.get(&id)?.seconds)
    }

    /// The step that an item shows in place of its `first`, if it shows any.
    pub fn shown(&self, id: Id, first: &Arc<Asset>) -> Option<Arc<Asset>> {
        let player = self.players.get(&id).filter(|player| Arc::ptr_eq(&player.first, first));
        player.map_or(Some(first.clone()), |player| player.shown.clone())
    }

    /// Whether an item shows an earlier step in place of the one that is due, which the nodes still lack.
    pub fn is_behind(&self) -> bool {
        self.players.values().any(|player| player.is_behind)
    }

    pub fn follow(&mut self, edits: StepEdits) {
        self.edits.append(edits);
    }

    /// Moves on to the frame at that time of the show, and has its `update` show each item's step. `is_live` is whether
    /// people watch it. `want` starts an asset on its way to the nodes.
    pub fn advance(&mut self, seconds: f64, is_live: bool, want: &mut dyn FnMut(&Arc<Asset>), update: &mut Update) {
        let edits = std::mem::take(&mut self.edits);
        let elapsed = (seconds - std::mem::replace(&mut self.last_seconds, seconds)).max(0.0);
        self.players.values_mut().for_each(|player| player.run_clock(elapsed, is_live));
        if let Some(playing) = edits.playing {
            let mut earlier = std::mem::take(&mut self.players);
            for (id, first, playback) in playing {
                self.players.insert(id, Player::new(first, playback, earlier.remove(&id)));
            }
        }
        for (id, seconds) in edits.seeks {
            if let Some(player) = self.players.get_mut(&id) {
                player.seconds = seconds.clamp(0.0, player.last_seconds());
            }
        }
        for (&id, player) in &mut self.players {
            player.load(is_live, want);
            // An edit of an item binds it to its first step.
            let was_edited = update.bindings.iter().any(|&(edited, _)| edited == id);
            if std::mem::take(&mut player.has_changed) || was_edited {
                update.bindings.push((id, player.shown.as_ref().map(|asset| asset.binding())));
            }
        }
    }
}

struct Player {
    /// It stands for all the steps.
    first: Arc<Asset>,
    steps: Steps,
    playback: Playback,
    /// From the first step.
    seconds: f64,
    /// The steps that have been prepared and are still wanted. One that cannot be shown has no asset.
    loaded: BTreeMap<usize, Option<Arc<Asset>>>,
    /// The step that is being prepared.
    job: Option<(usize, JoinHandle<Result<PreparedAsset, String>>)>,
    shown: Option<Arc<Asset>>,
    /// Whether the nodes are yet to be told of that.
    has_changed: bool,
    /// Whether it is not the step that is due.
    is_behind: bool,
    /// Whether people have been told of each step that cannot be shown.
    has_warned: Vec<bool>,
}

impl Player {
    /// It goes on where the item's `earlier` player was, if that played the same file.
    fn new(first: Arc<Asset>, playback: Playback, earlier: Option<Self>) -> Self {
        let earlier = match earlier {
            Some(earlier) if Arc::ptr_eq(&earlier.first, &first) => return Self { playback, ..earlier },
            earlier => earlier.filter(|earlier| earlier.first.path == first.path),
        };
        let steps = first.prepared.steps.clone().expect("only items that have steps are played");
        let step = earlier.as_ref().map_or(0.0, |earlier| earlier.seconds * earlier.steps.per_second);
        Self {
            playback,
            seconds: step.min(steps.count as f64) / steps.per_second,
            loaded: BTreeMap::from([(0, Some(first.clone()))]),
            job: None,
            shown: earlier.map_or(Some(first.clone()), |earlier| earlier.shown),
            has_changed: false,
            is_behind: false,
            has_warned: vec![false; steps.count],
            first,
            steps,
        }
    }

    /// The latest time that can be sought.
    fn last_seconds(&self) -> f64 {
        (self.steps.count as f64 - 2.0 * TOLERANCE_STEPS) / self.steps.per_second
    }

    /// How many steps have begun before the present one, in all laps. `seconds` may lie beyond the end.
    fn steps_before(&self, seconds: f64) -> usize {
        (seconds * self.steps.per_second + TOLERANCE_STEPS) as usize
    }

    /// The step that is shown after that many others.
    fn step_after(&self, count: usize) -> usize {
        if self.playback.loops { count % self.steps.count } else { count.min(self.steps.count - 1) }
    }

    fn is_ready(&self, step: usize) -> bool {
        self.loaded.get(&step).is_some_and(|asset| Asset::readiness(asset) != Readiness::Waiting)
    }

    /// In a live show, time stops at the first step that the nodes lack.
    fn run_clock(&mut self, elapsed: f64, is_live: bool) {
        if self.playback.paused {
            return;
        }
        let mut seconds = self.seconds + elapsed * self.playback.speed;
        let passed = (self.steps_before(self.seconds)..=self.steps_before(seconds)).take(self.steps.count);
        if let Some(lacking) = passed.filter(|_| is_live).find(|&count| !self.is_ready(self.step_after(count))) {
            seconds = self.seconds.max(lacking as f64 / self.steps.per_second);
        }
        let duration = self.steps.duration();
        self.seconds = if self.playback.loops { seconds % duration } else { seconds.min(duration) };
    }

    /// Shows the step that is due if the nodes have it, and prepares those that follow.
    fn load(&mut self, is_live: bool, want: &mut dyn FnMut(&Arc<Asset>)) {
        let ahead = ((AHEAD_BYTES / self.first.bytes().max(1)) as usize).clamp(MIN_AHEAD, MAX_AHEAD);
        let before = self.steps_before(self.seconds);
        let wanted = Vec::from_iter((before..=before + ahead).map(|count| self.step_after(count)));
        let due = wanted[0];

        // What a frame of "render" tells the nodes must not depend on how long preparing takes.
        if is_live && self.job.as_ref().is_some_and(|(_, thread)| thread.is_finished()) {
            self.finish_job();
        }
        while !is_live && !self.loaded.contains_key(&due) {
            self.start_job(due);
            self.finish_job();
        }
        self.loaded.retain(|step, _| *step == 0 || wanted.contains(step));
        self.loaded.values().flatten().for_each(want);
        if let Some(&step) = wanted.iter().find(|step| !self.loaded.contains_key(step)) {
            self.start_job(step);
        }

        if let Some(Readiness::Failed(cause)) = self.loaded.get(&due).map(Asset::readiness) {
            self.give_up(due, &cause);
        }
        self.is_behind = is_live && !self.is_ready(due);
        if !self.is_behind {
            let asset = self.loaded[&due].clone();
            self.has_changed |= asset.as_ref().map(|asset| asset.id) != self.shown.as_ref().map(|asset| asset.id);
            self.shown = asset;
        }
    }

    /// Does nothing while another step is being prepared.
    fn start_job(&mut self, step: usize) {
        self.job.get_or_insert_with(|| {
            let steps = self.steps.clone();
            let first = self.first.prepared.description.clone();
            let prepare =
                move || steps.prepare(step, &first, &Cache::user()).map_err(cyclorama_files::without_error_numbers);
            (step, std::thread::spawn(|| beside_frames(prepare)))
        });
    }

    fn finish_job(&mut self) {
        let Some((step, thread)) = self.job.take() else { return };
        match thread.join().unwrap_or_else(|_| Err("preparing it has panicked".into())) {
            Ok(prepared) => {
                let item = self.first.path.clone().map_or_else(Item::default, Item::file);
                self.loaded.insert(step, Some(Asset::new(&item, prepared)));
            }
            Err(cause) => self.give_up(step, &cause),
        }
    }

    fn give_up(&mut self, step: usize, cause: &str) {
        self.loaded.insert(step, None);
        if !std::mem::replace(&mut self.has_warned[step], true) {
            let count = self.steps.count;
            tracing::warn!("{} shows nothing in step {} of {count}: {cause}", self.first.name(), step + 1);
        }
    }
}
