//! What the tools look like.

use cyclorama_scene::{Color, Label, VerticalAlign};
use glam::{DAffine3, DVec3};

use super::Tools;
use super::command::{Point, Tool};
use super::devices::{Device, Pointer};
use super::lengths::position_text;
use super::markup::MAX_TEXT_LETTERS;
use super::scene::Scene;
use super::sketch::Sketch;
use super::status::Ruler;

/// These are the angles that things subtend at the head, in radians. So they can be read at any distance.
const TEXT_ANGLE: f64 = 0.032;
const LEADER_ANGLE: f64 = 0.07;
const RULER_TEXT_GAP_ANGLE: f64 = 0.012;
const CROSS_HAIR_ANGLE: f64 = 0.02;
/// The length of a wand's ray that hits nothing, in metres.
const RAY_LENGTH: f64 = 10.0;
/// The line from a plane towards what it hides is this share of the scene's longest side.
const NORMAL_SHARE: f64 = 0.08;

const POINTER_COLOR: Color = [255, 70, 60, 255];
const PICK_COLOR: Color = [255, 170, 30, 255];
const RULER_COLOR: Color = [255, 230, 60, 255];
const LABEL_COLOR: Color = [255, 255, 255, 255];
const SELECTED_SECTION_COLOR: Color = [40, 200, 255, 255];
const SECTION_COLOR: Color = [150, 170, 190, 255];
const BOARD_COLOR: Color = [16, 18, 22, 248];

impl Tools {
    pub(super) fn sketch(&self, scene: &Scene<'_>) -> Sketch {
        let mut sketch = Sketch::new(scene.anchors().room_from_wall, scene.head());
        if self.tool == Some(Tool::Section) {
            self.draw_sections(scene, &mut sketch);
        }
        // Nothing is drawn in front of the menu.
        match &self.menu {
            Some(menu) => menu.draw(self.shown_pick().map_or("Tools", |pick| &pick.name), self.tool, &mut sketch),
            None => self.draw_marks(scene, &mut sketch),
        }
        if let Some(pointer) = self.takes_trigger().then(|| self.pointer(scene)).flatten() {
            self.draw_pointer(&pointer, scene, &mut sketch);
        }
        sketch
    }

    fn draw_sections(&self, scene: &Scene<'_>, sketch: &mut Sketch) {
        let bounds = scene.bounds();
        let in_room = |point| scene.frame.room_from_scene.transform_point3(point);
        for section in self.sections.all() {
            let color = if self.sections.selected() == Some(*section) { SELECTED_SECTION_COLOR } else { SECTION_COLOR };
            for ends in section.cut.outline(bounds) {
                sketch.add_line_in_depth(ends.map(in_room), color);
            }
            let handles = section.cut.handles();
            for handle in handles.iter().filter(|_| self.menu.is_none()) {
                sketch.add_dot(in_room(handle.position), color);
                if handle.face.is_some() || handles.len() == 1 {
                    let way = section.cut.outwards(handle.face) * NORMAL_SHARE * bounds.size().max_element();
                    sketch.add_line([handle.position, handle.position + way].map(in_room), color);
                }
            }
        }
    }

    /// Draws the labels, the rulers and the pick.
    fn draw_marks(&self, scene: &Scene<'_>, sketch: &mut Sketch) {
        for label in &self.labels {
            let text = match self.devices.typing.as_ref().filter(|typing| typing.label == label.id) {
                Some(typing) if typing.text.is_empty() => format!("[{}]", label.text),
                Some(typing) => format!("{}|", typing.text),
                None => label.text.clone(),
            };
            draw_callout(label.at, &text, LABEL_COLOR, scene, sketch);
        }
        for ruler in &self.rulers {
            draw_ruler(ruler, scene, sketch);
        }
        if let Some(start) = self.ruler_start.and_then(|start| scene.in_room(start)) {
            sketch.add_dot(start, RULER_COLOR);
        }
        if let Some(pick) = self.shown_pick()
            && let Some(position) = pick.position
            && let Some(description) = scene.graph.description(pick.item)
        {
            let text = format!("{}\n{}", pick.name, position_text(position, description.bulk.size().max_element()));
            draw_callout(Point { item: pick.item, position }, &text, PICK_COLOR, scene, sketch);
        }
    }

    fn draw_pointer(&self, &Pointer { device, ray, .. }: &Pointer, scene: &Scene<'_>, sketch: &mut Sketch) {
        let end = match &self.menu {
            Some(_) if device == Device::Gamepad => return,
            Some(menu) => menu.hit(ray),
            None => scene.hit(ray).map(|hit| {
                let point = Point { item: hit.item, position: hit.item_position };
                if let Some(ruler) = self.ruler_start.and_then(|start| Ruler::between(scene, 0, start, point).ok()) {
                    draw_ruler(&ruler, scene, sketch);
                }
                hit.position
            }),
        };
        if let Some(end) = end {
            sketch.add_dot(end, POINTER_COLOR);
        }
        let along = |distance: f64| ray.origin + ray.direction * distance;
        match device {
            Device::Wand if self.menu.is_some() => {
                sketch.add_line([ray.origin, end.unwrap_or(along(RAY_LENGTH))], POINTER_COLOR);
            }
            Device::Wand => sketch.add_line_in_depth([ray.origin, end.unwrap_or(along(RAY_LENGTH))], POINTER_COLOR),
            // The windows of a real wall hide the mouse's own cursor.
            Device::Mouse if end.is_some() => {}
            Device::Mouse | Device::Gamepad => {
                let middle = end.unwrap_or(along(scene.head().distance(scene.stage())));
                let up = upwards_at(middle, scene) * CROSS_HAIR_ANGLE;
                for arm in [up, up.cross(ray.direction)] {
                    sketch.add_line([middle - arm, middle + arm], POINTER_COLOR);
                }
            }
        }
    }
}

/// Draws a text above a point, with a leader line down to it.
fn draw_callout(point: Point, text: &str, color: Color, scene: &Scene<'_>, sketch: &mut Sketch) {
    let Some(position) = scene.in_room(point) else { return };
    let top = position + upwards_at(position, scene) * LEADER_ANGLE;
    sketch.add_dot(position, color);
    sketch.add_line([position, top], color);
    draw_text(top, text, color, scene, sketch);
}

fn draw_ruler(ruler: &Ruler, scene: &Scene<'_>, sketch: &mut Sketch) {
    let (Some(from), Some(to)) = (scene.in_room(ruler.from), scene.in_room(ruler.to)) else { return };
    sketch.add_dot(from, RULER_COLOR);
    sketch.add_dot(to, RULER_COLOR);
    sketch.add_line([from, to], RULER_COLOR);
    // The text lies a little nearer than the line, and is as high above its middle as it would be there.
    let middle = from.midpoint(to);
    let foot = middle + upwards_at(middle, scene) * RULER_TEXT_GAP_ANGLE;
    draw_text(foot.lerp(scene.head(), 0.1), &ruler.text, RULER_COLOR, scene, sketch);
}

/// Draws a text that stands on a point.
fn draw_text(foot: DVec3, text: &str, color: Color, scene: &Scene<'_>, sketch: &mut Sketch) {
    let mut label = Label::new(String::from_iter(text.chars().take(MAX_TEXT_LETTERS)));
    label.height = 1.0;
    label.color = color;
    label.background = BOARD_COLOR;
    label.vertical_align = VerticalAlign::Bottom;
    let height = TEXT_ANGLE * scene.head().distance(foot);
    sketch.add_text(label, DAffine3::from_translation(foot) * DAffine3::from_scale(DVec3::splat(height)));
}

/// The direction that looks upwards at a point of the room, as long as that point is far from the head.
fn upwards_at(point: DVec3, scene: &Scene<'_>) -> DVec3 {
    let front = scene.head() - point;
    front.cross(DVec3::Y.cross(front).normalize_or(DVec3::X))
}
