//! Where the scene and the people are in the room. The scene is on a camera path or in its first place, and then as the
//! user has moved it.

mod floors;
#[cfg(feature = "gamepad")]
mod gamepad;
mod keys;
mod link;
mod motion;
mod navigator;
mod obstacles;
mod path;
mod placing;
mod pose;
mod record;
#[cfg(test)]
mod tests;
mod user_transform;
mod walker;
mod walking;
mod walls;

use cyclorama_scene::Anchors;
use cyclorama_site::{Angles, Site};
use glam::{DAffine3, DQuat, DVec3, Vec2};

pub(crate) use self::link::CameraLink;
pub(crate) use self::motion::frames_per_turn;
use self::motion::{Flight, Key, Pose, Trajectory};
use self::navigator::{Navigator, Sticks, dead_zone};
pub(crate) use self::obstacles::{Obstacles, Probe};
pub(crate) use self::path::CameraPath;
pub(crate) use self::placing::wall_aspect;
pub(crate) use self::pose::{CameraChange, CameraInfo, CameraPose};
pub(crate) use self::record::is_recording;
use self::user_transform::Wall;
use self::walking::{Arrival, Walking};
use crate::input::{Button, Input, PadButton};
use crate::notices::Notifier;
use crate::options::{CameraOptions, NavigationMode};
use crate::remote::{Navigation, SavedViewpoint};
use crate::shot::{Motion, Placing, Shot};
use crate::tracking::Tracking;
use crate::viewpoints::{Fault, Viewpoint, Viewpoints, ViewpointsError};

/// After a longer frame, the viewer has moved only as far as in one of this length.
const MAX_STEP_SECONDS: f64 = 0.25;
/// The longest drag that the console can ask for, in heights of a window.
const MAX_NUDGE: f32 = 4.0;
const MAX_NAME_LETTERS: usize = 100;
/// On a dome, the first view looks down on the scene by at least this many radians.
const DOME_TILT: f64 = 0.3;

pub(crate) struct Camera {
    pub tracking: Tracking,
    /// Takes the notices for the operator's display.
    pub notifier: Notifier,
    shot: Shot,
    /// What holds wherever a shot does not say otherwise.
    options: CameraOptions,
    path: Option<CameraPath>,
    /// The frame in which the path began.
    path_start: u64,
    site: Site,
    /// The places that do not move with the scene.
    anchors: Anchors,
    /// Where the centred scene is without a path.
    first_place: DAffine3,
    /// Where the first viewer's head is at rest.
    resting_head: DVec3,
    /// What a pixel of the site subtends, in radians.
    pixel_angle: f64,
    navigator: Navigator,
    walking: Walking,
    #[cfg(feature = "gamepad")]
    gamepad: Option<gamepad::Gamepad>,
    /// The gamepad's buttons that were pressed and do not steer, until they are taken.
    pub pad_buttons: Vec<PadButton>,
    /// The viewpoints of shots that have none of their own.
    common_viewpoints: Viewpoints,
    /// The shot's motion, until the user steers.
    trajectory: Option<Trajectory>,
    /// How far that motion has come. `None` before the shot's first frame.
    motion_seconds: Option<f64>,
    pub is_motion_paused: bool,
    /// Whether the user has moved the scene since this was last asked.
    is_steered: bool,
    /// The digit of the viewpoint that was last visited.
    visited: Option<u8>,
    /// Whether the next digit saves a viewpoint.
    is_saving: bool,
    /// If the camera is recorded, the lines that have not been taken yet.
    recording: Option<String>,
    /// The number of the latest frame.
    frame: u64,
    /// The time of the latest frame.
    seconds: f64,
}

impl Camera {
    pub fn new(
        site: &Site,
        path: Option<CameraPath>,
        shot: Shot,
        options: &CameraOptions,
    ) -> Result<Self, ViewpointsError> {
        let common_viewpoints = options.viewpoints.as_ref().map(Viewpoints::in_file).unwrap_or_default();
        common_viewpoints.read()?;
        if let Some(digit) = options.viewpoint.filter(|&digit| common_viewpoints.get(digit).is_none()) {
            return Err(Fault::NotSaved { digit }.into());
        }
        let mut camera = Self {
            tracking: Tracking::default(),
            notifier: Notifier::default(),
            navigator: Navigator::new(options.navigate, shot.placing),
            walking: Walking::default(),
            shot,
            options: options.clone(),
            path,
            path_start: 0,
            site: site.clone(),
            anchors: Anchors::of_scene(DAffine3::IDENTITY),
            first_place: DAffine3::IDENTITY,
            resting_head: DVec3::ZERO,
            pixel_angle: 0.0,
            #[cfg(feature = "gamepad")]
            gamepad: options.gamepad.clone().and_then(gamepad::Gamepad::open),
            pad_buttons: Vec::new(),
            common_viewpoints,
            trajectory: None,
            motion_seconds: None,
            is_motion_paused: false,
            is_steered: false,
            visited: None,
            is_saving: false,
            recording: None,
            frame: 0,
            seconds: 0.0,
        };
        camera.tracking.set_site(site);
        camera.begin_shot();
        if options.gamepad.is_some() && cfg!(not(feature = "gamepad")) {
            tracing::warn!("--gamepad does nothing here; build this program with cyclorama's feature \"gamepad\"");
        }
        if options.record.is_some() {
            let framed = camera.framed_box();
            camera.recording = Some(record::header((framed != camera.shot.bounds).then_some(framed)));
        }
        Ok(camera)
    }

    pub fn set_site(&mut self, site: &Site) {
        self.tracking.set_site(site);
        self.site = site.clone();
        self.place();
    }

    /// Starts again with another shot, in the next frame.
    pub fn cut_to(&mut self, shot: Shot) {
        self.shot = shot;
        self.path_start = self.frame + 1;
        self.begin_shot();
    }

    fn begin_shot(&mut self) {
        let mode = self.shot.navigate.unwrap_or(self.options.navigate);
        self.navigator.restart(mode, self.shot.placing);
        self.walking.has_true_size = false;
        self.choose_size();
        self.visited = self.options.viewpoint.filter(|_| self.shot.viewpoints.is_none());
        self.go_to_first_view();
        self.trajectory = self.plan_motion();
        self.motion_seconds = None;
    }

    fn go_to_first_view(&mut self) {
        match self.shot.view.clone().or_else(|| self.viewpoints().get(self.visited?)) {
            Some(viewpoint) => self.show_viewpoint(&viewpoint),
            None => self.go_to_placed_view(),
        }
    }

    fn show_viewpoint(&mut self, viewpoint: &Viewpoint) {
        self.set_pose(self.pose_of(viewpoint));
        self.navigator.transform.forget_pivot();
        self.walking.begin(None);
    }

    /// Goes to the view that the placing gives.
    fn go_to_placed_view(&mut self) {
        self.navigator.transform.set(self.first_rotation(), self.placed().translation);
        self.navigator.transform.forget_pivot();
        self.walking.begin(Some(Arrival::AtStart));
    }

    /// How the scene is turned in that view. On a dome it faces the audience, unless it must stand on the floor.
    fn first_rotation(&self) -> DQuat {
        let metres_per_unit = self.metres_per_unit();
        let is_level = self.is_walking() || placing::stands_on_floor(&self.site, self.size(), metres_per_unit);
        match placing::dome_gaze(&self.site).filter(|_| self.shot.placing == Placing::Stage && !is_level) {
            _ if self.path.is_some() => DQuat::IDENTITY,
            Some(gaze) => gaze * DQuat::from_rotation_x(self.shot.tilt.max(DOME_TILT)),
            None if metres_per_unit.is_some() => DQuat::IDENTITY,
            None => DQuat::from_rotation_x(self.shot.tilt),
        }
    }

    /// The way that the shot's motion takes from the present view.
    fn plan_motion(&self) -> Option<Trajectory> {
        let start = self.pose();
        let turntable = |seconds_per_turn: f64| {
            seconds_per_turn.is_normal().then(|| Trajectory::Turntable {
                start,
                middle: self.middle(),
                seconds_per_turn,
            })
        };
        match &self.shot.motion {
            // A flat picture cannot be turned.
            Motion::Still if self.shot.placing == Placing::Wall => None,
            Motion::Still => self.options.turntable.map(motion::in_whole_frames).and_then(turntable),
            &Motion::Turntable { seconds_per_turn } => turntable(seconds_per_turn),
            Motion::Flight(legs) => {
                let mut keys = vec![Key { seconds: 0.0, pose: start, is_at_rest: true }];
                let mut seconds = 0.0;
                for leg in legs {
                    let pose = self.pose_of(&leg.to);
                    let is_at_rest = leg.hold_seconds > 0.0;
                    seconds += leg.seconds.max(0.0);
                    keys.push(Key { seconds, pose, is_at_rest });
                    if is_at_rest {
                        seconds += leg.hold_seconds;
                        keys.push(Key { seconds, pose, is_at_rest });
                    }
                }
                Some(Trajectory::Flight(Flight::new(keys, self.framed_box())))
            }
        }
    }

    /// The length of the scene's unit, if the scene is shown at its true size.
    pub fn metres_per_unit(&self) -> Option<f64> {
        self.given_units().or(self.walking.has_true_size.then_some(1.0))
    }

    /// That length, if the user has given it.
    fn given_units(&self) -> Option<f64> {
        self.shot.units.or(self.options.units)
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    fn viewpoints(&self) -> &Viewpoints {
        self.shot.viewpoints.as_ref().unwrap_or(&self.common_viewpoints)
    }

    /// The places that things can be fixed to in the latest frame.
    pub fn anchors(&self) -> Anchors {
        let room_from_scene = self.room_from_scene();
        let (_, rotation, _) = room_from_scene.to_scale_rotation_translation();
        let room_from_sky = self.anchors.room_from_sky * DAffine3::from_quat(rotation);
        Anchors { room_from_scene, room_from_sky, ..self.anchors }
    }

    fn place(&mut self) {
        let site = &self.site;
        self.anchors = placing::anchors(site, self.metres_per_unit());
        self.first_place = placing::room_from_centred(site, self.shot.placing, self.size(), self.metres_per_unit());
        self.resting_head = site.viewers[0].position;
        self.pixel_angle = site.detail().nominal_pixel_angle.into();
        self.navigator.transform.placed_middle = self.placed().translation;
        self.navigator.transform.head = self.resting_head;
        let faces_stage = self.shot.placing == Placing::Stage && self.path.is_none();
        self.navigator.transform.gaze = placing::dome_gaze(site).filter(|_| faces_stage).unwrap_or_default();
        let stays_on_wall = self.shot.placing == Placing::Wall && self.path.is_none();
        self.navigator.transform.wall =
            stays_on_wall.then(|| Wall { screen: site.stage().wall, eye: self.resting_head });
    }

    /// The box by which the scene is centred and scaled.
    fn framed_box(&self) -> [DVec3; 2] {
        match &self.path {
            Some(path) => path.framed.unwrap_or(self.shot.bounds),
            None => self.shot.bulk.unwrap_or(self.shot.bounds),
        }
    }

    /// The middle of the framed box, in the scene's coordinates.
    fn middle(&self) -> DVec3 {
        let [min, max] = self.framed_box();
        min.midpoint(max)
    }

    /// The size of the framed box. A single point has none to scale by, so it counts as a unit cube.
    fn size(&self) -> DVec3 {
        let [min, max] = self.framed_box();
        let size = max - min;
        if size.max_element() > 0.0 { size } else { DVec3::ONE }
    }

    /// On a path, the scene has its true size or else a longest side of 2.
    fn path_scale(&self) -> f64 {
        self.given_units().unwrap_or(2.0 / self.size().max_element())
    }

    /// Where the centred scene is before the user has moved it.
    fn placed(&self) -> DAffine3 {
        let Some(path) = &self.path else { return self.first_place };
        let mut placed = path.room_from_unit(self.frame.saturating_sub(self.path_start))
            * DAffine3::from_scale(DVec3::splat(self.path_scale()));
        if path.is_from_head {
            placed.translation += self.resting_head;
        }
        placed
    }

    fn room_from_centred(&self) -> DAffine3 {
        self.navigator.transform.apply(self.placed())
    }

    fn room_from_scene(&self) -> DAffine3 {
        self.room_from_centred() * DAffine3::from_translation(-self.middle())
    }

    pub fn steer(&mut self, input: &Input) {
        match input {
            Input::Key(key) => self.press(key),
            Input::Drag(..) | Input::Scroll(_) => self.take_over(),
            _ => {}
        }
        self.navigator.steer(input);
    }

    /// Leaves the view to the user.
    fn take_over(&mut self) {
        self.trajectory = None;
        self.is_steered = true;
    }

    /// Whether the user has moved the scene since the last call.
    pub fn take_is_steered(&mut self) -> bool {
        std::mem::take(&mut self.is_steered)
    }

    fn press(&mut self, key: &str) {
        if let Ok(digit) = key.parse() {
            if std::mem::take(&mut self.is_saving) {
                self.save(digit, drop);
            } else {
                self.visit(digit);
            }
            return;
        }
        match key {
            "Tab" => self.visit_next(),
            "v" | "V" => self.is_saving = !self.is_saving,
            "m" | "M" => self.set_navigation_mode(self.navigator.next_mode()),
            "j" | "J" => self.jump_ahead(),
            "r" | "R" => self.reset(),
            _ => {}
        }
    }

    /// Acts on the console's gestures: both drags, and notches towards the scene. More than a hand could do is cut
    /// short.
    pub fn nudge(&mut self, turn: Vec2, pan: Vec2, notches: f32) {
        self.take_over();
        let limit = Vec2::splat(MAX_NUDGE);
        self.navigator.steer(&Input::Drag(Button::Primary, turn.clamp(-limit, limit)));
        self.navigator.steer(&Input::Drag(Button::Secondary, pan.clamp(-limit, limit)));
        self.navigator.approach(notches.clamp(-100.0, 100.0).into());
    }

    pub fn reset(&mut self) {
        self.take_over();
        self.visited = None;
        self.choose_size();
        self.go_to_first_view();
    }

    pub fn set_navigation_mode(&mut self, mode: NavigationMode) {
        let name = format!("{mode:?}").to_lowercase();
        tracing::info!("navigation: {name}");
        self.notifier.notify(name);
        self.navigator.set_mode(mode);
        if self.is_walking() {
            self.begin_walking();
        }
    }

    /// What the console shows of the camera.
    pub fn navigation(&self) -> Navigation {
        let gait = (self.shot.placing == Placing::Stage).then_some(self.navigator.mode);
        let saved = self.viewpoints().all().into_iter();
        Navigation {
            gait,
            viewpoints: saved.map(|(digit, Viewpoint { name, .. })| SavedViewpoint { digit, name }).collect(),
        }
    }

    fn pose(&self) -> Pose {
        let scene_from_room = self.room_from_scene().inverse();
        let (_, rotation, _) = scene_from_room.to_scale_rotation_translation();
        Pose { position: scene_from_room.transform_point3(self.resting_head), rotation }
    }

    fn set_pose(&mut self, Pose { position, rotation }: Pose) {
        let (scale, placed_rotation, _) = self.placed().to_scale_rotation_translation();
        let room_from_scene = rotation.inverse();
        let middle = self.resting_head + room_from_scene * (self.middle() - position) * scale.x;
        self.navigator.transform.set(room_from_scene * placed_rotation.inverse(), middle);
    }

    fn pose_of(&self, viewpoint: &Viewpoint) -> Pose {
        let turn = viewpoint.turn_for(self.shot.up);
        Pose { position: turn * viewpoint.position, rotation: turn * viewpoint.orientation.rotation() }
    }

    /// The present view.
    pub fn viewpoint(&self) -> Viewpoint {
        let Pose { position, rotation } = self.pose();
        Viewpoint { name: None, position, orientation: Angles::of(rotation), up: Some(self.shot.up) }
    }

    /// Saves the present view as the viewpoint with that digit, which keeps any name that it has. `on_done` is called as
    /// by [`Viewpoints::change`].
    pub fn save(&self, digit: u8, on_done: impl FnOnce(Result<(), String>) + Send + 'static) {
        if digit > 9 {
            return on_done(Err("viewpoints have the digits from 0 to 9".into()));
        }
        let name = self.viewpoints().get(digit).and_then(|earlier| earlier.name);
        let notifier = self.notifier.clone();
        self.viewpoints().change(digit, Some(Viewpoint { name, ..self.viewpoint() }), move |outcome| {
            let limit = if outcome.is_ok() { "" } else { " for this show only; its file cannot be written" };
            notifier.notify(format!("view {digit} saved{limit}"));
            on_done(outcome);
        });
    }

    /// An empty name takes the viewpoint's name away.
    pub fn rename(&self, digit: u8, name: &str, on_done: impl FnOnce(Result<(), String>) + Send + 'static) {
        let mut others = self.viewpoints().all();
        let Some(viewpoint) = others.remove(&digit) else { return on_done(Err(Fault::NotSaved { digit }.to_string())) };
        let name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
        match &name {
            Some(name) if name.chars().count() > MAX_NAME_LETTERS || name.contains(char::is_control) => {
                on_done(Err(format!("a viewpoint's name is one line of at most {MAX_NAME_LETTERS} letters")));
            }
            Some(text) if others.values().any(|other| other.name == name) => {
                on_done(Err(format!("another viewpoint is named \"{text}\"")));
            }
            _ => self.viewpoints().change(digit, Some(Viewpoint { name, ..viewpoint }), on_done),
        }
    }

    pub fn forget(&self, digit: u8, on_done: impl FnOnce(Result<(), String>) + Send + 'static) {
        self.viewpoints().change(digit, None, on_done);
    }

    /// Goes to the viewpoint with that digit, and returns whether there is one.
    pub fn visit(&mut self, digit: u8) -> bool {
        let Some(viewpoint) = self.viewpoints().get(digit) else {
            self.notifier.notify(format!("no view {digit}"));
            return false;
        };
        let name = viewpoint.name.as_ref().map(|name| format!(": {name}")).unwrap_or_default();
        self.notifier.notify(format!("view {digit}{name}"));
        self.go_to(&viewpoint);
        self.visited = Some(digit);
        true
    }

    pub fn go_to(&mut self, viewpoint: &Viewpoint) {
        self.take_over();
        self.show_viewpoint(viewpoint);
    }

    /// Goes to the viewpoint with the next higher digit, or else to the first.
    fn visit_next(&mut self) {
        let digits = Vec::from_iter(self.viewpoints().all().into_keys());
        let higher = digits.iter().find(|&&digit| Some(digit) > self.visited);
        if let Some(&digit) = higher.or(digits.first()) {
            self.visit(digit);
        }
    }

    /// Samples the trackers and the gamepad, moves on to that frame, and returns where the scene is in the room.
    pub fn advance(&mut self, frame: u64, seconds: f64) -> DAffine3 {
        let elapsed = seconds - self.seconds;
        self.frame = frame;
        self.seconds = seconds;

        self.tracking.sample();
        self.navigator.transform.placed_middle = self.placed().translation;
        self.navigator.transform.head = self.tracking.heads[0].translation;

        // The wand's stick turns the viewer, and moves the viewer the way that the wand points.
        let mut sticks = self.sample_gamepad();
        let mut pointing = self.navigator.transform.gaze;
        if let Some(wand) = self.tracking.wand {
            sticks.movement.z -= dead_zone(wand.stick.y.into());
            sticks.look.x += dead_zone(wand.stick.x.into());
            pointing = DQuat::from_mat3(&wand.room_from_wand.matrix3);
        }
        if self.navigator.advance(elapsed.min(MAX_STEP_SECONDS), sticks, pointing) {
            self.take_over();
        }
        self.walk(elapsed.clamp(0.0, MAX_STEP_SECONDS));

        let step = if self.is_motion_paused { 0.0 } else { elapsed };
        let motion_seconds = *self.motion_seconds.insert(self.motion_seconds.map_or(0.0, |so_far| so_far + step));
        if let Some(trajectory) = &self.trajectory {
            self.set_pose(trajectory.pose_at(motion_seconds));
        }

        self.record();
        self.room_from_scene()
    }

    /// Acts on the gamepad's buttons, and returns its sticks.
    fn sample_gamepad(&mut self) -> Sticks {
        #[cfg(feature = "gamepad")]
        if let Some(gamepad) = &mut self.gamepad {
            let sample = gamepad.sample();
            for key in sample.keys {
                self.press(key);
            }
            self.pad_buttons.extend(sample.buttons);
            return sample.sticks;
        }
        Sticks::default()
    }

    fn record(&mut self) {
        let (scale, rotation, middle) = self.room_from_centred().to_scale_rotation_translation();
        // A path has its own scale. The scene looks the same when it is scaled about the head.
        let head_to_middle = (middle - self.resting_head) * self.path_scale() / scale.x;
        if let Some(recording) = &mut self.recording {
            *recording += &record::key(DAffine3::from_rotation_translation(rotation, head_to_middle));
        }
    }

    /// Replaces the latest frame's line, after the view has changed within that frame.
    fn record_again(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.truncate(recording.trim_end().rfind('\n').map_or(0, |end| end + 1));
        }
        self.record();
    }

    /// The recording's lines since the last call.
    pub fn take_recording(&mut self) -> String {
        self.recording.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
