//! Holding an item or a section, so that it follows the wand, the mouse or the gamepad's cross-hair.

use cyclorama_scene::{Axis, Id};
use glam::{DAffine3, DMat4, DQuat, DVec3};

use super::Tools;
use super::command::{Tool, ToolError};
use super::devices::{Device, Pointer};
use super::markup::Cut;
use super::scene::Scene;
use super::status::SectionStatus;

/// A ray within this angle of a handle takes it, in radians.
const HANDLE_ANGLE: f64 = 0.03;
/// A section that is held in the wand lies this far ahead of it, in metres.
const WAND_REACH: f64 = 0.4;
/// The sine of the least angle between a ray and a direction along which the mouse can slide something.
const MIN_SLIDE_SINE: f64 = 0.3;

/// The point that a pointer holds, and how the pointer is turned, in the scene's coordinates. Only the wand turns.
#[derive(Clone, Copy, PartialEq)]
struct Grip {
    position: DVec3,
    rotation: DQuat,
}

impl Grip {
    fn of(pointer: &Pointer, reach: f64, scene: &Scene<'_>) -> Self {
        let scene_from_room = scene.scene_from_room();
        let (_, scene_turn, _) = scene_from_room.to_scale_rotation_translation();
        Self {
            position: scene_from_room.transform_point3(pointer.ray.origin + pointer.ray.direction * reach),
            rotation: if pointer.device == Device::Wand { scene_turn * pointer.rotation } else { DQuat::IDENTITY },
        }
    }
}

/// What is held, as it was when it was taken.
#[derive(Clone, Copy)]
enum Held {
    Item { id: Id, matrix: DMat4 },
    Section { section: SectionStatus, face: Option<Axis> },
}

#[derive(Clone, Copy)]
pub(super) struct Hold {
    held: Held,
    /// The distance along the ray to the point that is held, in metres.
    reach: f64,
    start: Grip,
    /// Whether it ends when the button is let go. Otherwise it ends with the next press.
    pub needs_button: bool,
}

impl Tools {
    /// Takes hold of what the tool in hand can drag, and returns whether the pointer is on such a thing.
    pub(super) fn grab(&mut self, pointer: &Pointer, scene: &mut Scene<'_>) -> Result<bool, ToolError> {
        let found = match self.tool {
            Some(Tool::Section) => self.handle_at(pointer, scene),
            Some(Tool::Move) => match scene.hit(pointer.ray) {
                Some(hit) => {
                    let matrix = self.items.get(scene.graph, hit.item)?.own.matrix;
                    self.carry_out(pointer.click(), scene)?;
                    Some((Held::Item { id: hit.item, matrix }, hit.distance))
                }
                None => None,
            },
            _ => None,
        };
        let needs_button = pointer.device != Device::Gamepad;
        self.hold =
            found.map(|(held, reach)| Hold { held, reach, start: Grip::of(pointer, reach, scene), needs_button });
        Ok(self.hold.is_some())
    }

    /// The handle that is nearest to the ray, with its distance.
    fn handle_at(&self, Pointer { ray, .. }: &Pointer, scene: &Scene<'_>) -> Option<(Held, f64)> {
        let mut nearest = None;
        let mut least_angle = HANDLE_ANGLE;
        for &section in self.sections.all() {
            for handle in section.cut.handles() {
                let way = scene.frame.room_from_scene.transform_point3(handle.position) - ray.origin;
                let angle = way.angle_between(ray.direction);
                if angle < least_angle {
                    least_angle = angle;
                    nearest = Some((Held::Section { section, face: handle.face }, way.length()));
                }
            }
        }
        nearest
    }

    /// Puts a section just ahead of the wand. A plane then hides the side on which the hand is.
    pub(super) fn hold_in_wand(&mut self, section: SectionStatus, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let pointer = Pointer::of_wand(scene.frame).ok_or(ToolError::NoWand)?;
        let start = Grip::of(&pointer, WAND_REACH, scene);
        let cut = match section.cut {
            Cut::Plane { .. } => Cut::Plane { point: start.position, normal: start.rotation * DVec3::Z },
            cut @ Cut::Box { .. } => cut.placed(start.position, DQuat::IDENTITY),
        };
        self.sections.set(scene.graph, section.id, cut)?;
        let held = Held::Section { section: SectionStatus { cut, ..section }, face: None };
        self.hold = Some(Hold { held, reach: WAND_REACH, start, needs_button: false });
        self.tool = Some(Tool::Section);
        self.devices.active = Some(Device::Wand);
        Ok(())
    }

    /// Has what is held follow the pointer.
    pub(super) fn drag(&mut self, pointer: &Pointer, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let Some(Hold { held, reach, start, .. }) = self.hold else { return Ok(()) };
        self.is_used = true;
        let now = Grip::of(pointer, reach, scene);
        let turn =
            if now.rotation == start.rotation { DQuat::IDENTITY } else { now.rotation * start.rotation.inverse() };
        let motion = DAffine3::from_rotation_translation(turn, now.position - turn * start.position);
        match held {
            Held::Item { id, matrix } => self.move_item(scene, id, matrix, motion),
            Held::Section { section: SectionStatus { id, cut }, face } => {
                let slides = face.is_some() || matches!(cut, Cut::Plane { .. }) && pointer.device != Device::Wand;
                let cut = match slides {
                    true => cut.slid(face, slide(now.position - start.position, cut.outwards(face), pointer, scene)),
                    false => cut.placed(motion.transform_point3(cut.pivot()), turn),
                };
                self.sections.set(scene.graph, id, cut)
            }
        }
    }

    /// Gives an item the place that `matrix` gives it, and then moves it by `motion`, which is in the scene's coordinates.
    pub(super) fn move_item(
        &mut self,
        scene: &mut Scene<'_>,
        item: Id,
        matrix: DMat4,
        motion: DAffine3,
    ) -> Result<(), ToolError> {
        let room_from_parent = scene.graph.room_from_parent(item, &scene.anchors()).ok_or(ToolError::Hidden(item))?;
        let scene_from_parent = scene.scene_from_room() * room_from_parent;
        let moved = DMat4::from(scene_from_parent.inverse() * motion * scene_from_parent) * matrix;
        // Rounding must not make an item count as moved that has only been clicked.
        let moved = if motion == DAffine3::IDENTITY { matrix } else { moved };
        self.items.edit(scene.graph, item, |edited| edited.own.matrix = moved)
    }
}

/// How far something slides along the unit vector `outwards` when the point that holds it has moved by `way`.
fn slide(way: DVec3, outwards: DVec3, pointer: &Pointer, scene: &Scene<'_>) -> f64 {
    if pointer.device != Device::Mouse {
        return way.dot(outwards);
    }
    // The mouse moves only across its ray, so it follows the direction as that appears from the eye.
    let in_scene = |direction| scene.scene_from_room().transform_vector3(direction).normalize();
    let ahead = in_scene(pointer.ray.direction);
    let apparent = outwards.reject_from_normalized(ahead);
    if apparent.length() >= MIN_SLIDE_SINE {
        return way.dot(apparent) / apparent.length_squared();
    }
    // What faces the viewer is pushed away by moving the mouse up.
    way.dot(in_scene(DVec3::Y)) * outwards.dot(ahead).signum()
}
