//! Runs the application for the coordinator: its updates, its snapshots, and the camera and controls that it is given.
//!
//! An application need not be `Send`, so it stays on the thread that started the show. The coordinator's driver runs on
//! another, and the two exchange requests and replies. So nothing that the application does can stop the barrier or a
//! deadline.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_cluster::ShowFile;
use cyclorama_plan::Quality;
use cyclorama_site::Effects;
use glam::DAffine3;
use serde_json::Value;

use super::effects::SceneEffects;
use super::machine::{Event, UpdateRequest};
use super::snapshots::SnapshotLog;
use super::split::SplitError;
use crate::application::{Cut, Directions, Frame};
use crate::camera::Camera;
use crate::clock::{Clock, Time};
use crate::delivery::Deliveries;
use crate::digest::digest;
use crate::erased::{DynApplication, RendererFactory};
use crate::error::Error;
use crate::films::FrameTime;
use crate::input::Input;
use crate::notices::{KeyList, Notices, Panels};
use crate::options::{Balancer, ShowOptions};
use crate::outputs::ScreenshotFiles;
use crate::pattern::Pattern;
use crate::protocol::{Fade, FrameState, SharedBytes, Show};
use crate::remote::{Controls, Navigation, Outcome, Received, Reply, Request, Summary};
use crate::screenshot::ScreenshotSender;
use crate::shared::Shares;

/// How long one request waits for an application that is not ready. Other requests wait meanwhile.
const READY_TIMEOUT: Duration = Duration::from_millis(20);
/// How often consoles are told what the application says of itself.
const STATUS_INTERVAL: Duration = Duration::from_millis(250);

/// A request from the driver.
pub(super) enum ToUpdater {
    Update(UpdateRequest),
    Snapshot {
        incarnation: cyclorama_cluster::Incarnation,
        exact: bool,
    },
    Input(Input),
    /// A key or a button was pressed in that display's window.
    Pressed {
        display: usize,
    },
    Remote(Received),
    /// The show has been reloaded.
    SetSite(Arc<Show>),
}

/// A reply to the driver.
pub(super) enum FromUpdater {
    Event(Event),
    /// The lines that the next frame adds to the recording.
    Recorded(String),
    /// The application wants the pictures of that frame, which is the next.
    Screenshot(u64, ScreenshotSender),
    /// The files that the application has shared since it started have changed, and this is their edition.
    Files(u64, Vec<ShowFile>),
    /// What the console shows of the controls.
    Controls(Controls, Navigation),
    /// What the application says of itself.
    Status(Value),
    /// The application has failed, which ends the show.
    Failed(Error),
}

/// The application, as it has started.
pub(super) struct Started {
    pub application: Box<dyn DynApplication>,
    pub factory: RendererFactory,
    pub seed: u64,
    pub has_controls: bool,
    /// The keys that the application has described.
    pub keys: KeyList,
    /// Where the application lists the files that it shares from now on.
    pub shares: Shares,
    pub deliveries: Deliveries,
    pub is_split_by_data: bool,
    pub effects: SceneEffects,
}

/// A fade that is under way, or that begins with the next frame.
struct Fading {
    seconds: f64,
    /// The time of its first frame, once there has been one.
    began: Option<f64>,
}

impl Fading {
    /// The share that the picture from before the cut has at that time.
    fn kept_share(&mut self, now: f64) -> f32 {
        (1.0 - (now - *self.began.get_or_insert(now)) / self.seconds).max(0.0) as f32
    }
}

/// What only its own update knows of the latest frame.
#[derive(Clone, Copy, Default)]
struct Latest {
    number: u64,
    seconds: f64,
    room_from_scene: DAffine3,
    is_steered: bool,
}

pub(super) struct Updater {
    application: Box<dyn DynApplication>,
    seed: u64,
    has_controls: bool,
    is_split_by_data: bool,
    effects: SceneEffects,
    shares: RefCell<Shares>,
    deliveries: RefCell<Deliveries>,
    /// The edition of the files that the driver was last told of.
    told_edition: u64,
    snapshots: SnapshotLog,
    camera: Camera,
    latest: Latest,
    /// The input that has come since the last frame.
    inputs: Vec<Input>,
    tint: bool,
    pattern: Option<Pattern>,
    directions: RefCell<Directions>,
    fading: Option<Fading>,
    show: Arc<Show>,
    /// The state of the latest frame, if that has several subframes.
    repeated: Option<FrameState>,
    notices: Notices,
    own_keys: KeyList,
    lists_keys: bool,
    screenshot_files: ScreenshotFiles,
    balancer: Balancer,
    /// When consoles are next told of the application. `None` until one has looked.
    status_due: Option<Instant>,
    /// Whether the console wants thumbnails of the next frame.
    wants_thumbnails: bool,
    is_live: bool,
    clock: Clock,
    /// When the first frame was expected on the screens.
    first_frame_at: Option<Time>,
    stop: Arc<AtomicBool>,
}

impl Updater {
    pub fn new(
        started: Started,
        camera: Camera,
        show: &Arc<Show>,
        options: &ShowOptions,
        is_live: bool,
        stop: Arc<AtomicBool>,
    ) -> Self {
        let mut deliveries = started.deliveries;
        deliveries.films.set_place(&show.site.sound);
        let blackout = options.pattern == Some(Pattern::Black);
        let notifier = camera.notifier.clone();
        Self {
            application: started.application,
            seed: started.seed,
            has_controls: started.has_controls,
            is_split_by_data: started.is_split_by_data,
            effects: started.effects,
            shares: started.shares.into(),
            deliveries: deliveries.into(),
            told_edition: 0,
            snapshots: SnapshotLog::new(started.factory.fold),
            camera,
            latest: Latest::default(),
            inputs: Vec::new(),
            tint: options.tint,
            pattern: options.pattern.filter(|_| !blackout),
            directions: Directions { blackout, notifier, ..Directions::default() }.into(),
            fading: None,
            show: show.clone(),
            repeated: None,
            notices: Notices::default(),
            own_keys: started.keys,
            lists_keys: false,
            screenshot_files: ScreenshotFiles::default(),
            status_due: options.remote.then(Instant::now),
            balancer: options.balance,
            wants_thumbnails: false,
            is_live,
            clock: Clock::new(show.began),
            first_frame_at: None,
            stop,
        }
    }

    /// Answers requests in their order, until the driver has ended or the application has failed.
    pub fn serve(&mut self, requests: &flume::Receiver<ToUpdater>, reply: &dyn Fn(FromUpdater)) {
        self.tell_controls(reply);
        for request in requests.iter().take_while(|_| !requests.is_disconnected()) {
            if let Err(error) = self.answer(request, reply) {
                return reply(FromUpdater::Failed(error));
            }
        }
    }

    /// Tells the application that the show has ended well.
    pub fn finish(&mut self) {
        self.application.finish();
        self.screenshot_files.finish();
    }

    fn answer(&mut self, request: ToUpdater, reply: &dyn Fn(FromUpdater)) -> Result<(), Error> {
        match request {
            ToUpdater::Update(request) if self.show.subframes.at(request.frame).index > 0 => {
                reply(FromUpdater::Event(Event::Updated(self.repeat(&request))));
            }
            ToUpdater::Update(mut request) => {
                let reported_frame = &mut request.load_reports.frame;
                *reported_frame = reported_frame.map(|subframe| self.show.subframes.at(subframe).frame);
                self.answer_update(&request, reply)?;
            }
            ToUpdater::Snapshot { incarnation, exact } => {
                let _span = tracing::trace_span!(target: "cyclorama::frame", "snapshot").entered();
                let snapshot = self.snapshots.snapshot(exact, || self.application.snapshot())?;
                reply(FromUpdater::Event(Event::Snapshot(incarnation, snapshot)));
            }
            ToUpdater::Input(input) => {
                let is_key = matches!(input, Input::Key(_));
                self.on_input(input);
                if is_key {
                    self.tell_controls(reply);
                }
            }
            ToUpdater::Pressed { display } => self.notices.display = display,
            ToUpdater::Remote(received) => self.on_remote_request(received, reply),
            ToUpdater::SetSite(show) => {
                crate::delivery::wall::set_site(&show.site);
                self.camera.set_site(&show.site);
                self.deliveries.get_mut().films.set_place(&show.site.sound);
                self.show = show;
            }
        }
        Ok(())
    }

    fn answer_update(&mut self, request: &UpdateRequest, reply: &dyn Fn(FromUpdater)) -> Result<(), Error> {
        self.shares.get_mut().set_delivered(request.delivered_edition.unwrap_or(u64::MAX));
        self.deliveries.get_mut().reports = request.load_reports.clone();
        let was_blacked_out = self.directions.get_mut().blackout;
        let mut state = self.application.is_ready(READY_TIMEOUT).then(|| self.update(request)).transpose()?;
        let has_cut = state.as_mut().is_some_and(|state| self.follow_directions(state));
        if has_cut || was_blacked_out != self.directions.get_mut().blackout {
            self.tell_controls(reply);
        } else if self.status_due.is_some_and(|due| due <= Instant::now()) {
            self.tell_status(reply);
        }

        let shares = self.shares.get_mut();
        if state.is_some() {
            self.deliveries.get_mut().reclaim(shares, request.unfinished.clone());
        }
        if shares.edition() != self.told_edition {
            self.told_edition = shares.edition();
            reply(FromUpdater::Files(shares.edition(), shares.files.clone()));
        }

        let Some(state) = state else {
            reply(FromUpdater::Event(Event::NotReady));
            return Ok(());
        };
        let recorded = self.camera.take_recording();
        if !recorded.is_empty() {
            reply(FromUpdater::Recorded(recorded));
        }
        if let Some(sender) = self.directions.get_mut().screenshot.take() {
            reply(FromUpdater::Screenshot(state.frame, sender));
        }
        self.repeated = (self.show.subframes.per_frame() > 1).then(|| state.clone());
        let step = state.steps.then(|| state.state.clone());
        reply(FromUpdater::Event(Event::Updated(state)));
        step.map_or(Ok(()), |step| self.snapshots.record(step, || self.application.snapshot()))
    }

    /// The state of a further subframe of the latest frame.
    fn repeat(&self, request: &UpdateRequest) -> FrameState {
        FrameState {
            frame: request.frame,
            steps: false,
            digest: request.needs_digest.then(|| self.application.digest()),
            has_thumbnails: false,
            has_screenshot: self.show.sends_pixels,
            ..self.repeated.clone().expect("a frame's first subframe comes first")
        }
    }

    fn update(&mut self, request: &UpdateRequest) -> Result<FrameState, Error> {
        let number = self.show.subframes.at(request.frame).frame;
        let _span = tracing::trace_span!(target: "cyclorama::frame", "update", frame = number).entered();
        let elapsed = request.shown_at.saturating_sub(*self.first_frame_at.get_or_insert(request.shown_at));
        let seconds = if self.is_live { elapsed.as_secs_f64() } else { number as f64 / 60.0 };
        if let Some(change) = self.application.change_camera() {
            self.camera.change(change);
        }
        let room_from_scene = self.camera.advance(number, seconds);
        self.directions.get_mut().camera = Some(self.camera.info());
        self.directions.get_mut().navigation = self.camera.link();
        for button in std::mem::take(&mut self.camera.pad_buttons) {
            self.on_input(Input::Pad(button));
        }
        let is_steered = self.camera.take_is_steered();
        let time = FrameTime {
            shown_at: if self.is_live { request.shown_at.as_secs_f64() } else { seconds },
            now: self.is_live.then(|| self.clock.now().as_secs_f64()),
            fade_seconds: self
                .fading
                .as_ref()
                .filter(|fading| fading.began.is_none())
                .map_or(0.0, |fading| fading.seconds),
        };
        self.deliveries.get_mut().films.begin_frame(time, &request.load_reports);
        self.directions.get_mut().keys = self.lists_keys.then(KeyList::default);
        self.latest = Latest { number, seconds, room_from_scene, is_steered };
        let (state, steps) = self.with_frame(|application, frame| application.update(frame))?;
        self.inputs.clear();
        let directions = self.directions.get_mut();
        if directions.screenshot.is_none() {
            directions.screenshot = self.screenshot_files.begin(&self.show.site, &directions.notifier);
        }
        if steps && self.is_split_by_data {
            self.application.compositing().map_err(SplitError::NoOperator)?;
        }
        if steps || number == 0 {
            self.effects.follow(&*self.application);
        }
        let kept_share = self.fading.as_mut().map_or(0.0, |fading| fading.kept_share(seconds));
        Ok(FrameState {
            frame: request.frame,
            state: SharedBytes::from(state),
            steps,
            digest: (steps || request.needs_digest).then(|| self.application.digest()),
            quality: Quality::FULL,
            useful_effects: self.effects.useful(),
            effects: Effects::NONE,
            is_for_software: false,
            planned_guard_px: 0,
            tint: self.tint,
            pattern: if self.directions.get_mut().blackout { Some(Pattern::Black) } else { self.pattern },
            fade: Fade { kept_share, keeps_views: false },
            has_thumbnails: std::mem::take(&mut self.wants_thumbnails),
            has_screenshot: self.show.sends_pixels || self.directions.get_mut().screenshot.is_some(),
            panels: self.advance_notices(request.needs_digest),
            heads: self.camera.tracking.heads.clone(),
            estimators: Vec::new(),
            film_holders: self.deliveries.get_mut().films.take_holders(),
        })
    }

    /// Calls the application with the latest frame.
    fn with_frame<T>(&mut self, call: impl FnOnce(&mut dyn DynApplication, &Frame<'_>) -> T) -> T {
        let Latest { number, seconds, room_from_scene, is_steered } = self.latest;
        let frame = Frame {
            number,
            seconds,
            room_from_scene,
            inputs: &self.inputs,
            room_from_heads: &self.camera.tracking.heads,
            wand: self.camera.tracking.wand,
            seed: digest(&(self.seed, number)),
            anchors: self.camera.anchors(),
            site: self.camera.site(),
            scene_units: self.camera.metres_per_unit(),
            shares: &self.shares,
            deliveries: &self.deliveries,
            directions: &self.directions,
            is_steered,
            is_live: self.is_live,
            is_split_by_data: self.is_split_by_data,
        };
        call(&mut *self.application, &frame)
    }

    /// Returns what the operator's display is to show, if the nodes must be told.
    fn advance_notices(&mut self, has_newcomer: bool) -> Option<Box<Panels>> {
        let directions = self.directions.get_mut();
        let notice = directions.notifier.take();
        if !self.show.has_windows {
            return None;
        }
        if let Some(notice) = notice {
            tracing::debug!("notice: {notice}");
            self.notices.show(&notice);
        }
        let keys = directions.keys.take().map(|mut keys| {
            let mut library_keys = self.camera.keys();
            library_keys.add_show_keys();
            keys.add_unless_taken(&self.own_keys);
            keys.add_unless_taken(&library_keys);
            keys
        });
        self.notices.advance(&self.show.site, keys, has_newcomer)
    }

    /// Does what the update that made `state` has asked for, and returns whether that was a cut.
    fn follow_directions(&mut self, state: &mut FrameState) -> bool {
        let directions = self.directions.get_mut();
        self.camera.is_motion_paused = directions.is_motion_paused;
        self.camera.follow(std::mem::take(&mut directions.navigation));
        let Some(Cut { shot, fade_seconds }) = directions.cut.take() else { return false };
        self.camera.cut_to(shot);
        self.fading = (fade_seconds > 0.0).then_some(Fading { seconds: fade_seconds, began: None });
        state.fade.keeps_views = self.fading.is_some();
        true
    }

    fn on_input(&mut self, input: Input) {
        if self.application.takes_input(&input) {
            return;
        }
        match &input {
            _ if !self.has_controls => {}
            Input::Key(key) if key.eq_ignore_ascii_case("q") => self.stop.store(true, Ordering::Relaxed),
            Input::Key(key) if key.eq_ignore_ascii_case("t") => {
                self.tint = !self.tint;
                self.directions.get_mut().notifier.notify(if self.tint { "tinted by node" } else { "no tint" });
            }
            Input::Key(key) if key.eq_ignore_ascii_case("b") => {
                let directions = self.directions.get_mut();
                directions.blackout = !directions.blackout;
                directions.notifier.notify(if directions.blackout { "blackout" } else { "blackout ended" });
            }
            Input::Key(key) if key == "?" || key == "F1" => self.lists_keys = !self.lists_keys,
            Input::Key(key) if key == "F12" => self.screenshot_files.is_wanted = true,
            Input::Key(key) => {
                self.camera.steer(&input);
                let pattern = Pattern::after_key(self.pattern, key);
                if std::mem::replace(&mut self.pattern, pattern) != pattern {
                    self.directions.get_mut().notifier.notify(Pattern::notice(pattern));
                }
            }
            _ => self.camera.steer(&input),
        }
        if matches!(input, Input::Pointer(_)) {
            self.inputs.retain(|earlier| !matches!(earlier, Input::Pointer(_)));
        }
        self.inputs.push(input);
    }

    fn on_remote_request(&mut self, received: Received, reply: &dyn Fn(FromUpdater)) {
        let Received { request, is_from_parent, reply: remote } = received;
        let changes_controls = !matches!(
            request,
            Request::Look | Request::Move { .. } | Request::Status | Request::Viewpoint | Request::Viewpoints
        );
        let when_written =
            |remote: Reply| move |outcome: Result<(), String>| remote.send(outcome.map(|()| Value::Null));
        match request {
            Request::Save(digit) => self.camera.save(digit, when_written(remote)),
            Request::Rename { digit, name } => self.camera.rename(digit, &name, when_written(remote)),
            Request::Forget(digit) => self.camera.forget(digit, when_written(remote)),
            request => remote.send(self.carry_out(request, is_from_parent, reply)),
        }
        if changes_controls {
            self.tell_controls(reply);
        }
    }

    /// Carries out a request that waits for no file.
    fn carry_out(&mut self, request: Request, is_from_parent: bool, reply: &dyn Fn(FromUpdater)) -> Outcome {
        match request {
            Request::Status => {
                let summary =
                    Summary { blackout: self.directions.get_mut().blackout, application: self.application.status() };
                return serde_json::to_value(summary).map_err(|error| error.to_string());
            }
            Request::Viewpoints => {
                return serde_json::to_value(self.camera.navigation().viewpoints).map_err(|error| error.to_string());
            }
            Request::SetViewpoint(viewpoint) => self.camera.go_to(&viewpoint),
            Request::Viewpoint => {
                return serde_json::to_value(self.camera.viewpoint()).map_err(|error| error.to_string());
            }
            Request::Look => {
                self.wants_thumbnails = true;
                self.status_due.get_or_insert_with(Instant::now);
            }
            Request::Move { turn, pan, zoom } => self.camera.nudge(turn, pan, zoom),
            Request::Reset => self.camera.reset(),
            Request::Navigate(mode) => self.camera.set_navigation_mode(mode),
            Request::Visit(digit) => _ = self.camera.visit(digit),
            Request::Blackout(blackout) => self.directions.get_mut().blackout = blackout,
            Request::Pattern(Some(Pattern::Black)) => self.directions.get_mut().blackout = true,
            Request::Pattern(pattern) => self.pattern = pattern,
            Request::Tint(tint) => self.tint = tint,
            Request::Balance(balancer) => {
                self.balancer = balancer;
                reply(FromUpdater::Event(Event::SetBalance(balancer.for_planner())));
            }
            Request::Application(command) => {
                let answer = self.with_frame(|application, frame| application.obey(command, is_from_parent, frame));
                return answer.map_err(cyclorama_files::without_error_numbers);
            }
            Request::Watch | Request::Save(_) | Request::Rename { .. } | Request::Forget(_) => {}
        }
        Ok(Value::Null)
    }

    fn tell_status(&mut self, reply: &dyn Fn(FromUpdater)) {
        if let Some(due) = &mut self.status_due {
            *due = Instant::now() + STATUS_INTERVAL;
            reply(FromUpdater::Status(self.application.status()));
        }
    }

    fn tell_controls(&mut self, reply: &dyn Fn(FromUpdater)) {
        self.tell_status(reply);
        let blackout = self.directions.get_mut().blackout;
        let controls = Controls { pattern: self.pattern, blackout, tint: self.tint, balance: self.balancer };
        reply(FromUpdater::Controls(controls, self.camera.navigation()));
    }
}
