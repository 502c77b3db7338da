//! Where the scene and the people are in the room. The scene is on a camera path or in its first place, and then as the
//! user has moved it.

#[cfg(feature = "gamepad")]
mod gamepad;
mod navigator;
mod path;
mod placing;
mod record;
#[cfg(test)]
mod tests;
mod user_transform;
mod viewpoints;

use cyclorama_scene::Anchors;
use cyclorama_site::{Angles, Site};
use glam::{DAffine3, DQuat, DVec3, Vec2};

use self::navigator::{Navigator, Sticks, dead_zone};
pub(crate) use self::path::CameraPath;
pub(crate) use self::record::is_recording;
use self::viewpoints::{Viewpoint, Viewpoints, ViewpointsError};
use crate::application::{Placing, Subject};
use crate::input::{Button, Input};
use crate::options::{CameraOptions, NavigationMode};
use crate::remote::Navigation;
use crate::tracking::Tracking;

/// After a longer frame, the viewer has moved only as far as in one of this length.
const MAX_STEP_SECONDS: f64 = 0.25;
/// The longest drag that the console can ask for, in heights of a window.
const MAX_NUDGE: f32 = 4.0;

pub(crate) struct Camera {
    pub tracking: Tracking,
    subject: Subject,
    /// The length of the scene's unit, if the scene is shown at its true size.
    metres_per_unit: Option<f64>,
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
    navigator: Navigator,
    #[cfg(feature = "gamepad")]
    gamepad: Option<gamepad::Gamepad>,
    viewpoints: Viewpoints,
    /// The digit of the viewpoint at which the show begins, if it has one.
    first_viewpoint: Option<u8>,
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
        subject: Subject,
        options: &CameraOptions,
    ) -> Result<Self, ViewpointsError> {
        let mut camera = Self {
            tracking: Tracking::default(),
            subject,
            metres_per_unit: options.units,
            path,
            path_start: 0,
            site: site.clone(),
            anchors: Anchors::of_scene(DAffine3::IDENTITY),
            first_place: DAffine3::IDENTITY,
            resting_head: DVec3::ZERO,
            navigator: Navigator::new(options.navigate, subject.placing, options.units.is_some()),
            #[cfg(feature = "gamepad")]
            gamepad: options.gamepad.clone().and_then(gamepad::Gamepad::open),
            viewpoints: Viewpoints::load(options.viewpoints.as_deref())?,
            first_viewpoint: options.viewpoint,
            visited: None,
            is_saving: false,
            recording: None,
            frame: 0,
            seconds: 0.0,
        };
        camera.set_site(site);
        if let Some(digit) = options.viewpoint
            && !camera.visit(digit)
        {
            return Err(ViewpointsError::NotSaved { digit });
        }
        if options.gamepad.is_some() && cfg!(not(feature = "gamepad")) {
            tracing::warn!("--gamepad does nothing here; build this program with cyclorama's feature \"gamepad\"");
        }
        if options.record.is_some() {
            let framed = camera.framed_box();
            camera.recording = Some(record::header((framed != subject.bounds).then_some(framed)));
        }
        Ok(camera)
    }

    pub fn set_site(&mut self, site: &Site) {
        self.tracking.set_site(site);
        self.site = site.clone();
        self.place();
    }

    /// Starts again with another subject, in the next frame.
    pub fn set_subject(&mut self, subject: Subject) {
        self.subject = subject;
        self.navigator.placing = subject.placing;
        self.path_start = self.frame + 1;
        self.place();
        self.reset();
        if let Some(digit) = self.first_viewpoint {
            self.visit(digit);
        }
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
        self.anchors = placing::anchors(site, self.metres_per_unit);
        self.first_place = placing::room_from_centred(site, self.subject.placing, self.size(), self.metres_per_unit);
        self.resting_head = site.viewers[0].position;
        self.navigator.transform.placed_middle = self.placed().translation;
        self.navigator.transform.head = self.resting_head;
    }

    /// The box by which the scene is centred and scaled.
    fn framed_box(&self) -> [DVec3; 2] {
        match &self.path {
            Some(path) => path.framed.unwrap_or(self.subject.bounds),
            None => self.subject.bulk.unwrap_or(self.subject.bounds),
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
        self.metres_per_unit.unwrap_or(2.0 / self.size().max_element())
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
        if let Input::Key(key) = input {
            self.press(key);
        }
        self.navigator.steer(input);
    }

    fn press(&mut self, key: &str) {
        if let Ok(digit) = key.parse() {
            if std::mem::take(&mut self.is_saving) {
                self.save(digit);
            } else {
                self.visit(digit);
            }
            return;
        }
        match key {
            "Tab" => self.visit_next(),
            "v" | "V" => self.is_saving = !self.is_saving,
            "m" | "M" => self.navigator.cycle_mode(),
            "r" | "R" => self.reset(),
            _ => {}
        }
    }

    /// Acts on the console's gestures: both drags, and notches towards the scene. More than a hand could do is cut
    /// short.
    pub fn nudge(&mut self, turn: Vec2, pan: Vec2, notches: f32) {
        let limit = Vec2::splat(MAX_NUDGE);
        self.navigator.steer(&Input::Drag(Button::Primary, turn.clamp(-limit, limit)));
        self.navigator.steer(&Input::Drag(Button::Secondary, pan.clamp(-limit, limit)));
        self.navigator.approach(notches.clamp(-100.0, 100.0).into());
    }

    pub fn reset(&mut self) {
        self.navigator.transform.set(DQuat::IDENTITY, self.placed().translation);
    }

    pub fn set_navigation_mode(&mut self, mode: NavigationMode) {
        self.navigator.set_mode(mode);
    }

    /// What the console shows of the camera.
    pub fn navigation(&self) -> Navigation {
        let gait = (self.subject.placing == Placing::Stage).then_some(self.navigator.mode);
        Navigation { gait, viewpoints: self.viewpoints.digits() }
    }

    /// Saves the present view as the viewpoint with that digit.
    pub fn save(&mut self, digit: u8) {
        let scene_from_room = self.room_from_scene().inverse();
        let (_, rotation, _) = scene_from_room.to_scale_rotation_translation();
        let position = scene_from_room.transform_point3(self.resting_head);
        self.viewpoints.save(digit, Viewpoint { position, orientation: Angles::of(rotation) });
    }

    /// Goes to the viewpoint with that digit, and returns whether there is one.
    pub fn visit(&mut self, digit: u8) -> bool {
        let Some(Viewpoint { position, orientation }) = self.viewpoints.get(digit) else { return false };
        let (scale, placed_rotation, _) = self.placed().to_scale_rotation_translation();
        let room_from_scene = orientation.rotation().inverse();
        let middle = self.resting_head + room_from_scene * (self.middle() - position) * scale.x;
        self.navigator.transform.set(room_from_scene * placed_rotation.inverse(), middle);
        self.visited = Some(digit);
        true
    }

    /// Goes to the viewpoint with the next higher digit, or else to the first.
    fn visit_next(&mut self) {
        let digits = self.viewpoints.digits();
        let higher = digits.iter().find(|&&digit| Some(digit) > self.visited);
        if let Some(&digit) = higher.or(digits.first()) {
            self.visit(digit);
        }
    }

    /// Samples the trackers and the gamepad, moves on to that frame, and returns where the scene is in the room.
    pub fn advance(&mut self, frame: u64, seconds: f64) -> DAffine3 {
        let step_seconds = (seconds - self.seconds).min(MAX_STEP_SECONDS);
        self.frame = frame;
        self.seconds = seconds;

        self.tracking.sample();
        self.navigator.transform.placed_middle = self.placed().translation;
        self.navigator.transform.head = self.tracking.heads[0].translation;

        // The wand's stick turns the viewer, and moves the viewer the way that the wand points.
        let mut sticks = self.sample_gamepad();
        let mut pointing = DQuat::IDENTITY;
        if let Some(wand) = self.tracking.wand {
            sticks.movement.z -= dead_zone(wand.stick.y.into());
            sticks.look.x += dead_zone(wand.stick.x.into());
            pointing = DQuat::from_mat3(&wand.room_from_wand.matrix3);
        }
        self.navigator.advance(step_seconds, sticks, pointing);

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

    /// The recording's lines since the last call.
    pub fn take_recording(&mut self) -> String {
        self.recording.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
