//! The menu in the room: the tools in one column, and beside it what can be done with the tool in hand.

use cyclorama_scene::{Align, Color, Facing, Label};
use glam::{DAffine3, DVec2, DVec3};

use super::Tools;
use super::command::{Command, Tool, ToolError};
use super::devices::{Device, Pointer};
use super::scene::Scene;
use super::sketch::Sketch;
use crate::graph::Ray;
use crate::input::PadButton;

/// The menu opens this far ahead of the wand, in metres.
const WAND_DISTANCE: f64 = 0.6;
/// Nearer to the head than this, in metres, it would be hard to fuse in stereo.
const MIN_HEAD_DISTANCE: f64 = 1.0;
/// The angle that a row subtends at the head, in radians.
const ROW_ANGLE: f64 = 0.05;
/// A row is at most this share of the front wall's height, so that the whole menu fits on that.
const MAX_ROW_SHARE: f64 = 0.085;
/// These four lengths are in heights of a row.
const COLUMN_WIDTH: f64 = 5.0;
const TEXT_HEIGHT: f32 = 0.7;
const TEXT_INDENT: f64 = 0.3;
const GAP: f64 = 0.04;
const MAX_HEADING_LETTERS: usize = 26;

const HEADING_COLOR: Color = [16, 18, 22, 255];
const ENTRY_COLOR: Color = [44, 48, 56, 255];
const TOOL_IN_HAND_COLOR: Color = [28, 84, 140, 255];
const CHOSEN_COLOR: Color = [176, 104, 0, 255];

const TOOLS: [(&str, Option<Tool>); 7] = [
    ("Pick", Some(Tool::Pick)),
    ("Move", Some(Tool::Move)),
    ("Section", Some(Tool::Section)),
    ("Ruler", Some(Tool::Ruler)),
    ("Label", Some(Tool::Label)),
    ("Teleport", Some(Tool::Teleport)),
    ("Put away", None),
];

struct Entry {
    text: &'static str,
    command: Command,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    column: usize,
    row: usize,
}

/// An open menu. It stays where it has opened.
pub(super) struct Menu {
    /// The menu's origin is its middle, with X right and Y up, and its unit is the height of a row.
    room_from_menu: DAffine3,
    columns: [Vec<Entry>; 2],
    chosen: Option<Cell>,
}

impl Menu {
    /// The number of rows, with the heading.
    fn height(&self) -> f64 {
        self.columns[0].len().max(self.columns[1].len()) as f64 + 1.0
    }

    /// The top left corner of a cell.
    fn corner(&self, Cell { column, row }: Cell) -> DVec2 {
        DVec2::new((column as f64 - 1.0) * COLUMN_WIDTH, self.height() / 2.0 - 1.0 - row as f64)
    }

    fn cells(&self) -> impl Iterator<Item = Cell> {
        (0..2).flat_map(|column| (0..self.columns[column].len()).map(move |row| Cell { column, row }))
    }

    /// The point of the menu's plane that a ray hits, in the menu's coordinates.
    fn crossing(&self, ray: Ray) -> Option<DVec2> {
        let menu_from_room = self.room_from_menu.inverse();
        let origin = menu_from_room.transform_point3(ray.origin);
        let direction = menu_from_room.transform_vector3(ray.direction);
        let distance = Some(-origin.z / direction.z).filter(|distance| distance.is_finite() && *distance > 0.0)?;
        Some((origin + direction * distance).truncate())
    }

    /// The point of the room at which a ray hits the menu.
    pub fn hit(&self, ray: Ray) -> Option<DVec3> {
        let half_size = DVec2::new(COLUMN_WIDTH, self.height() / 2.0);
        let point = self.crossing(ray).filter(|point| point.abs().cmple(half_size).all())?;
        // The dot lies a little in front, so that the menu does not cover it.
        Some(self.room_from_menu.transform_point3(point.extend(0.3)))
    }

    /// Chooses the entry that the wand or the mouse points at.
    pub fn point(&mut self, pointer: &Pointer) {
        if pointer.device == Device::Gamepad {
            return;
        }
        let point = self.crossing(pointer.ray);
        let is_pointed_at = |&cell: &Cell| {
            let within = point.map(|point| (point - self.corner(cell)) / DVec2::new(COLUMN_WIDTH, -1.0));
            within.is_some_and(|within| within.min_element() >= 0.0 && within.max_element() < 1.0)
        };
        let chosen = self.cells().find(is_pointed_at);
        self.chosen = chosen;
    }

    /// Chooses a neighbouring entry.
    pub fn step(&mut self, direction: PadButton) {
        let Cell { mut column, mut row } = self.chosen.unwrap_or(Cell { column: 0, row: 0 });
        let count = self.columns[column].len();
        match direction {
            PadButton::Up => row = (row + count - 1) % count,
            PadButton::Down => row = (row + 1) % count,
            _ => column = 1 - column,
        }
        self.chosen = Some(Cell { column, row: row.min(self.columns[column].len() - 1) });
    }

    pub fn draw(&self, heading: &str, tool: Option<Tool>, sketch: &mut Sketch) {
        let half_size = DVec2::new(COLUMN_WIDTH, self.height() / 2.0) + GAP;
        let behind = |signs| self.room_from_menu.transform_point3((half_size * DVec2::from(signs)).extend(-0.05));
        sketch.add_board([[-1.0, 1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]].map(behind), HEADING_COLOR);

        let mut draw_cell = |corner: DVec2, width: f64, text: String, color: Color| {
            let corners = [[GAP, -GAP], [width - GAP, -GAP], [width - GAP, GAP - 1.0], [GAP, GAP - 1.0]];
            let in_room = |offset| self.room_from_menu.transform_point3((corner + DVec2::from(offset)).extend(0.0));
            sketch.add_board(corners.map(in_room), color);
            let mut label = Label::new(text);
            label.height = TEXT_HEIGHT;
            label.facing = Facing::Flat;
            label.align = Align::Left;
            let start = (corner + DVec2::new(TEXT_INDENT, -0.5)).extend(0.1);
            sketch.add_text(label, self.room_from_menu * DAffine3::from_translation(start));
        };
        let mut short =
            String::from_iter(heading.chars().filter(|letter| !letter.is_control()).take(MAX_HEADING_LETTERS));
        if heading.chars().count() > MAX_HEADING_LETTERS {
            short.push('…');
        }
        draw_cell(DVec2::new(-COLUMN_WIDTH, self.height() / 2.0), 2.0 * COLUMN_WIDTH, short, HEADING_COLOR);
        for cell in self.cells() {
            let entry = &self.columns[cell.column][cell.row];
            let color = match &entry.command {
                _ if self.chosen == Some(cell) => CHOSEN_COLOR,
                Command::Take(taken @ Some(_)) if *taken == tool => TOOL_IN_HAND_COLOR,
                _ => ENTRY_COLOR,
            };
            draw_cell(self.corner(cell), COLUMN_WIDTH, entry.text.into(), color);
        }
    }
}

impl Tools {
    pub(super) fn toggle_menu(&mut self, scene: &Scene<'_>) -> Result<(), ToolError> {
        if self.menu.take().is_some() {
            return Ok(());
        }
        if !scene.can_draw() {
            return Err(ToolError::CannotDraw);
        }
        self.hold = None;
        let wand = Pointer::of_wand(scene.frame).filter(|_| self.devices.active == Some(Device::Wand));
        let tools = TOOLS.map(|(text, tool)| Entry { text, command: Command::Take(tool) });
        let row = TOOLS.iter().position(|&(_, tool)| tool.is_some() && tool == self.tool).unwrap_or(0);
        self.menu = Some(Menu {
            room_from_menu: wand.map_or_else(|| on_front_wall(scene), |wand| ahead_of(wand.ray, scene.head())),
            columns: [tools.into(), self.actions(scene)],
            chosen: Some(Cell { column: 0, row }),
        });
        Ok(())
    }

    /// A press beside the entries closes the menu. So does any entry but those that are often chosen twice.
    pub(super) fn choose_in_menu(&mut self, pointer: &Pointer, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let Some(mut menu) = self.menu.take() else { return Ok(()) };
        menu.point(pointer);
        let Some(Cell { column, row }) = menu.chosen else { return Ok(()) };
        let command = menu.columns[column][row].command.clone();
        let stays_open = matches!(command, Command::SelectParent | Command::SelectSection(_));
        let outcome = self.carry_out(command, scene);
        self.menu =
            stays_open.then(|| Menu { columns: [std::mem::take(&mut menu.columns[0]), self.actions(scene)], ..menu });
        outcome
    }

    /// What can be done with the tool in hand.
    fn actions(&self, scene: &Scene<'_>) -> Vec<Entry> {
        let mut actions = Vec::new();
        let mut add = |text, command| actions.push(Entry { text, command });
        match self.tool {
            Some(Tool::Pick) => {
                add("Hide", Command::Hide(None));
                add("Isolate", Command::Isolate(None));
                add("Ghost", Command::Ghost(None));
                add("Parent", Command::SelectParent);
                add("Show all", Command::ShowAll);
                add("Go there", Command::Teleport);
            }
            Some(Tool::Move) => add("Put back", Command::PutBack(None)),
            Some(Tool::Section) => {
                add("Plane X", self.plane_across(DVec3::X, scene));
                add("Plane Y", self.plane_across(DVec3::Y, scene));
                add("Plane Z", self.plane_across(DVec3::Z, scene));
                add("Box", Command::AddBox);
                if let Some(next) = self.sections.next() {
                    if scene.frame.wand.is_some() {
                        add("Hold in wand", Command::HoldSection(None));
                    }
                    add("Flip", Command::FlipSection(None));
                    add("Select next", Command::SelectSection(next));
                    add("Remove", Command::RemoveSection(None));
                }
                return actions;
            }
            Some(Tool::Ruler) => add("Remove last", Command::RemoveRuler(None)),
            Some(Tool::Label) => add("Remove last", Command::RemoveLabel(None)),
            Some(Tool::Teleport) => {}
            None => add("Show all", Command::ShowAll),
        }
        if self.can_save && !self.is_save_hidden {
            add("Save", Command::Save);
        }
        add("Clear all", Command::Clear);
        actions
    }
}

/// A place on the wand's ray, turned towards the head.
fn ahead_of(ray: Ray, head: DVec3) -> DAffine3 {
    // This is where the ray leaves the sphere around the head, if it meets that.
    let to_head = head - ray.origin;
    let nearest = to_head.dot(ray.direction);
    let half_chord = (MIN_HEAD_DISTANCE.powi(2) - to_head.length_squared() + nearest.powi(2)).sqrt();
    let middle = ray.origin + ray.direction * WAND_DISTANCE.max(nearest + half_chord);

    let front = (head - middle).normalize_or(DVec3::Z);
    let right = DVec3::Y.cross(front).normalize_or(DVec3::X);
    let row_height = ROW_ANGLE * head.distance(middle);
    DAffine3::from_cols(right * row_height, front.cross(right) * row_height, front * row_height, middle)
}

/// The middle of the front wall, where both eyes see the same.
fn on_front_wall(scene: &Scene<'_>) -> DAffine3 {
    let room_from_wall = scene.anchors().room_from_wall;
    // The wall is two of its units high.
    let metres_per_unit = room_from_wall.matrix3.y_axis.length();
    let row_height = (ROW_ANGLE * scene.head().distance(scene.stage()) / metres_per_unit).min(2.0 * MAX_ROW_SHARE);
    room_from_wall * DAffine3::from_scale(DVec3::splat(row_height))
}
