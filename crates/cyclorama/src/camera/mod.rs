//! Where the scene and the people are in the room. The scene is on a camera path or in its first place, and then as the
//! user has moved it.

#[cfg(feature = "gamepad")]
mod gamepad;
mod moves;
mod path;
mod pilot;
mod placing;
mod record;
#[cfg(test)]
mod tests;
mod viewpoints;

use cyclorama_site::{Angles, Site};
use glam::{DAffine3, DQuat, DVec3, Vec2};

pub(crate) use self::path::CameraPath;
use self::pilot::{Pilot, Push, dead_zone};
pub(crate) use self::record::is_recording;
use self::viewpoints::{Viewpoint, Viewpoints};
use crate::options::{CameraOptions, NavigationMode};
use crate::remote::Navigation;
use crate::tracking::Tracking;
use crate::{Button, Error, Input, Placing};

/// After a longer frame, the viewer has moved only as far as in one of this many seconds.
const LONGEST_STEP: f64 = 0.25;

/// What the application says of its scene.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub bounds: [DVec3; 2],
    pub bulk: Option<[DVec3; 2]>,
    pub placing: Placing,
}

pub(crate) struct Camera {
    pub tracking: Tracking,
    subject: Subject,
    metres: Option<f64>,
    path: Option<CameraPath>,
    /// Where the centred scene is without a path.
    first_place: DAffine3,
    /// The first viewer's head at rest.
    rest: DVec3,
    pilot: Pilot,
    #[cfg(feature = "gamepad")]
    gamepad: Option<gamepad::Gamepad>,
    viewpoints: Viewpoints,
    /// The viewpoint that was last gone to, and whether the next digit saves one.
    visited: Option<u8>,
    is_saving: bool,
    /// If the camera is recorded, the lines that have not been taken yet.
    recording: Option<String>,
    /// Of the last frame.
    frame: u64,
    seconds: f64,
}

impl Camera {
    pub fn new(
        site: &Site,
        path: Option<CameraPath>,
        subject: Subject,
        options: &CameraOptions,
    ) -> Result<Self, Error> {
        let mut camera = Self {
            tracking: Tracking::default(),
            subject,
            metres: options.units,
            path,
            first_place: DAffine3::IDENTITY,
            rest: DVec3::ZERO,
            pilot: Pilot::new(options.navigate, subject.placing, options.units.is_some()),
            #[cfg(feature = "gamepad")]
            gamepad: options.gamepad.clone().and_then(gamepad::Gamepad::open),
            viewpoints: Viewpoints::load(options.viewpoints.as_deref())?,
            visited: None,
            is_saving: false,
            recording: None,
            frame: 0,
            seconds: 0.0,
        };
        camera.set_site(site);
        if let Some(digit) = options.viewpoint.filter(|&digit| !camera.visit(digit)) {
            return Err(format!("no viewpoint {digit} has been saved; in a window, V and then {digit} saves it").into());
        }
        if options.gamepad.is_some() && cfg!(not(feature = "gamepad")) {
            tracing::warn!("--gamepad does nothing here; build this program with cyclorama's feature \"gamepad\"");
        }
        if options.record.is_some() {
            camera.recording = Some(record::header(Some(camera.framed()).filter(|&framed| framed != subject.bounds)));
        }
        Ok(camera)
    }

    pub fn set_site(&mut self, site: &Site) {
        self.tracking.set_site(site);
        self.first_place = placing::room_from_centred(site, self.subject.placing, self.size(), self.metres);
        self.rest = site.viewers[0].position;
        (self.pilot.moves.placed, self.pilot.moves.head) = (self.placed().translation, self.rest);
    }

    /// The box by which the scene is centred and scaled.
    fn framed(&self) -> [DVec3; 2] {
        match &self.path {
            Some(path) => path.framed.unwrap_or(self.subject.bounds),
            None => self.subject.bulk.unwrap_or(self.subject.bounds),
        }
    }

    /// A single point has no size to scale by.
    fn size(&self) -> DVec3 {
        let [min, max] = self.framed();
        Some(max - min).filter(|size| size.max_element() > 0.0).unwrap_or(DVec3::ONE)
    }

    /// On a path, the scene has its true size or else a longest side of 2.
    fn path_scale(&self) -> f64 {
        self.metres.unwrap_or(2.0 / self.size().max_element())
    }

    /// The centred scene, before the user's moves.
    fn placed(&self) -> DAffine3 {
        let Some(path) = &self.path else { return self.first_place };
        let mut placed = path.room_from_unit(self.frame) * DAffine3::from_scale(DVec3::splat(self.path_scale()));
        if path.is_from_head {
            placed.translation += self.rest;
        }
        placed
    }

    fn room_from_scene(&self) -> DAffine3 {
        let [min, max] = self.framed();
        self.pilot.moves.apply(self.placed()) * DAffine3::from_translation(-min.midpoint(max))
    }

    pub fn steer(&mut self, input: &Input) {
        if let Input::Key(key) = input {
            self.press(key);
        }
        self.pilot.steer(input);
    }

    fn press(&mut self, key: &str) {
        match (key, key.parse::<u8>()) {
            (_, Ok(digit)) if std::mem::take(&mut self.is_saving) => self.save(digit),
            (_, Ok(digit)) => drop(self.visit(digit)),
            ("Tab", _) => {
                let saved = || self.viewpoints.saved.keys().copied();
                saved().find(|&digit| Some(digit) > self.visited).or(saved().next()).map(|digit| self.visit(digit));
            }
            ("v" | "V", _) => self.is_saving = !self.is_saving,
            ("m" | "M", _) => self.pilot.change_gait(),
            ("r" | "R", _) => self.reset(),
            _ => {}
        }
    }

    /// For fingers: both drags, and notches towards the scene. More than a hand could do is cut short.
    pub fn nudge(&mut self, turn: Vec2, pan: Vec2, notches: f32) {
        for (button, by) in [(Button::Primary, turn), (Button::Secondary, pan)] {
            self.pilot.steer(&Input::Drag(button, by.clamp(Vec2::splat(-4.0), Vec2::splat(4.0))));
        }
        self.pilot.approach(notches.clamp(-100.0, 100.0).into());
    }

    pub fn reset(&mut self) {
        self.pilot.moves.set(DQuat::IDENTITY, self.placed().translation);
    }

    pub fn set_gait(&mut self, gait: NavigationMode) {
        self.pilot.set_gait(gait);
    }

    pub fn navigation(&self) -> Navigation {
        let gait = (self.subject.placing == Placing::Stage).then_some(self.pilot.gait);
        Navigation { gait, viewpoints: self.viewpoints.saved.keys().copied().collect() }
    }

    pub fn save(&mut self, digit: u8) {
        let scene_from_room = self.room_from_scene().inverse();
        let orientation = Angles::of(scene_from_room.to_scale_rotation_translation().1);
        self.viewpoints.save(digit, Viewpoint { position: scene_from_room.transform_point3(self.rest), orientation });
    }

    /// Returns whether there is such a viewpoint.
    pub fn visit(&mut self, digit: u8) -> bool {
        let Some(&Viewpoint { position, orientation }) = self.viewpoints.saved.get(&digit) else { return false };
        let [min, max] = self.framed();
        let (scale, placed, _) = self.placed().to_scale_rotation_translation();
        let turn = orientation.rotation().inverse();
        self.pilot.moves.set(turn * placed.inverse(), self.rest + turn * (min.midpoint(max) - position) * scale.x);
        self.visited = Some(digit);
        true
    }

    /// Samples the trackers and the gamepad, moves on to that frame, and returns where the scene is in the room.
    pub fn advance(&mut self, frame: u64, seconds: f64) -> DAffine3 {
        let step = (seconds - std::mem::replace(&mut self.seconds, seconds)).min(LONGEST_STEP);
        self.frame = frame;
        self.tracking.sample();
        (self.pilot.moves.placed, self.pilot.moves.head) =
            (self.placed().translation, self.tracking.heads[0].translation);
        let mut push = self.sample_gamepad();
        let mut pointing = DQuat::IDENTITY;
        if let Some(wand) = self.tracking.wand {
            (push.go.z, push.look.x) =
                (push.go.z - dead_zone(wand.stick.y.into()), push.look.x + dead_zone(wand.stick.x.into()));
            pointing = DQuat::from_mat3(&wand.room_from_wand.matrix3);
        }
        self.pilot.advance(step, push, pointing);
        self.record();
        self.room_from_scene()
    }

    /// Acts on the gamepad's buttons, and returns its push.
    fn sample_gamepad(&mut self) -> Push {
        #[cfg(feature = "gamepad")]
        if let Some((push, keys)) = self.gamepad.as_mut().map(gamepad::Gamepad::sample) {
            keys.into_iter().for_each(|key| self.press(key));
            return push;
        }
        Push::default()
    }

    fn record(&mut self) {
        let (scale, turn, middle) = self.pilot.moves.apply(self.placed()).to_scale_rotation_translation();
        // A path has its own scale. Scaled about the head, the scene looks the same.
        let from_head = (middle - self.rest) * self.path_scale() / scale.x;
        if let Some(recording) = &mut self.recording {
            *recording += &record::key(DAffine3::from_rotation_translation(turn, from_head));
        }
    }

    /// The recording's lines since the last call.
    pub fn take_recording(&mut self) -> String {
        self.recording.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
