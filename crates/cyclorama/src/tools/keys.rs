//! From keys to commands, and typing a label's text.
//!
//! Function keys take the tools in hand. Other keys act only while a tool is in hand, so they are otherwise free for
//! applications. F5 is left out, since presenters' remote controls send it.

use glam::DVec3;

use super::Tools;
use super::command::{Command, Tool, ToolError};
use super::devices::Device;
use super::scene::Scene;
use crate::application::{Frame, Startup};

/// A key slides a section by this share of the scene's longest side.
const SLIDE_SHARE: f64 = 0.02;
const TURN_DEGREES: f64 = 7.5;

const TOOL_KEYS: [(&str, Tool); 6] = [
    ("F2", Tool::Pick),
    ("F3", Tool::Move),
    ("F4", Tool::Section),
    ("F6", Tool::Ruler),
    ("F7", Tool::Label),
    ("F8", Tool::Teleport),
];

/// A label whose text is being typed.
pub(super) struct Typing {
    pub label: u32,
    pub text: String,
}

impl Tools {
    /// Adds the tools' keys to the list that the windows show.
    pub fn describe_keys(&self, startup: &mut Startup) {
        startup.describe_key("F10", "Open the menu of tools");
        startup.describe_key("F2, F3, F4", "Take a tool: pick, move, section");
        startup.describe_key("F6, F7, F8", "Take a tool: ruler, label, teleport");
        if self.can_save {
            startup.describe_key("F9", "Save labels, sections and hidden parts");
        }
    }

    /// Adds the keys of the tool in hand to a frame's list.
    pub(super) fn describe_tool_keys(&self, frame: &Frame<'_>) {
        let Some(tool) = self.tool else { return };
        frame.describe_key("H, I, O", "Hide, isolate or ghost the picked part");
        frame.describe_key("U, E", "Pick the part above; show everything");
        match tool {
            Tool::Move => frame.describe_key("Delete", "Put the item back"),
            Tool::Section => {
                frame.describe_key("X, Y, Z, C", "Add a plane across that axis, or a box");
                frame.describe_key("[ ]  ,.  ;'", "Slide, turn and tilt the section");
                frame.describe_key("F, /, Delete", "Flip it; select the next; remove it");
            }
            Tool::Ruler => frame.describe_key("Delete", "Remove the last ruler"),
            Tool::Label => frame.describe_key("Enter, Delete", "Type the last label again, or remove it"),
            Tool::Pick | Tool::Teleport => {}
        }
    }

    pub(super) fn follow_key(&mut self, key: &str, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let is_function_key = key.strip_prefix('F').is_some_and(|number| number.parse::<u8>().is_ok());
        if self.devices.typing.is_some() {
            self.is_used = true;
            self.type_key(if is_function_key { "Enter" } else { key }, scene)?;
            if !is_function_key {
                return Ok(());
            }
        }
        if key == "F10" {
            self.devices.active = Some(Device::Mouse);
        }
        if key == "Enter" && self.tool == Some(Tool::Label) {
            return self.begin_typing(scene);
        }
        let Some(command) = self.key_command(key, scene) else { return Ok(()) };
        if let Command::Take(Some(tool)) = command {
            scene.frame.notify(format!("{} tool; F1 lists its keys", format!("{tool:?}").to_lowercase()));
        }
        self.carry_out(command, scene)
    }

    pub(super) fn key_command(&self, key: &str, scene: &Scene<'_>) -> Option<Command> {
        if let Some(&(_, tool)) = TOOL_KEYS.iter().find(|(name, _)| *name == key) {
            return Some(Command::Take((self.tool != Some(tool)).then_some(tool)));
        }
        let slide = |steps: f64| {
            let by = steps * SLIDE_SHARE * scene.bounds().size().max_element();
            Command::SlideSection { section: None, face: None, by }
        };
        let turn = |axis: DVec3| Command::TurnSection { section: None, axis, degrees: TURN_DEGREES };
        // A section tilts about the scene's level axis that lies most nearly from left to right.
        let right = || {
            let right = scene.scene_from_room().transform_vector3(DVec3::X);
            if right.x.abs() >= right.z.abs() { DVec3::X * right.x.signum() } else { DVec3::Z * right.z.signum() }
        };
        Some(match (key.to_lowercase().as_str(), self.tool) {
            ("f9", _) if self.can_save => Command::Save,
            ("f10", _) => Command::ToggleMenu,
            (_, None) => return None,
            ("h", _) => Command::Hide(None),
            ("i", _) => Command::Isolate(None),
            ("o", _) => Command::Ghost(None),
            ("u", _) => Command::SelectParent,
            ("e", _) => Command::ShowAll,
            ("x", Some(Tool::Section)) => self.plane_across(DVec3::X, scene),
            ("y", Some(Tool::Section)) => self.plane_across(DVec3::Y, scene),
            ("z", Some(Tool::Section)) => self.plane_across(DVec3::Z, scene),
            ("c", Some(Tool::Section)) => Command::AddBox,
            ("f", Some(Tool::Section)) => Command::FlipSection(None),
            ("/", Some(Tool::Section)) => Command::SelectSection(self.sections.next()?),
            ("[", Some(Tool::Section)) => slide(-1.0),
            ("]", Some(Tool::Section)) => slide(1.0),
            (",", Some(Tool::Section)) => turn(DVec3::NEG_Y),
            (".", Some(Tool::Section)) => turn(DVec3::Y),
            (";", Some(Tool::Section)) => turn(-right()),
            ("'", Some(Tool::Section)) => turn(right()),
            ("delete", Some(Tool::Move)) => Command::PutBack(None),
            ("delete", Some(Tool::Section)) => Command::RemoveSection(None),
            ("delete", Some(Tool::Ruler)) => Command::RemoveRuler(None),
            ("delete", Some(Tool::Label)) => Command::RemoveLabel(None),
            _ => return None,
        })
    }

    /// The command for a plane across one of the scene's axes, which hides the viewer's side.
    pub(super) fn plane_across(&self, axis: DVec3, scene: &Scene<'_>) -> Command {
        Command::AddPlane(Some(scene.axis_to_viewer(self.section_point(scene), |direction| direction.abs() == axis)))
    }

    /// Has the next keys be the text of the latest label.
    pub(super) fn begin_typing(&mut self, scene: &Scene<'_>) -> Result<(), ToolError> {
        let label = self.labels.last().ok_or(ToolError::NoneYet("label"))?.id;
        self.devices.typing = Some(Typing { label, text: String::new() });
        scene.frame.notify("type the label's text, or keep this one, and press Enter");
        Ok(())
    }

    /// A label takes its text with each key, so that nothing is lost if Enter never comes.
    fn type_key(&mut self, key: &str, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let Some(Typing { label, text }) = &mut self.devices.typing else { return Ok(()) };
        let label = Some(*label);
        match key {
            "Enter" => {
                self.devices.typing = None;
                return Ok(());
            }
            "Delete" => {
                self.devices.typing = None;
                return self.carry_out(Command::RemoveLabel(label), scene);
            }
            "Backspace" => _ = text.pop(),
            "Space" => text.push(' '),
            _ if key.chars().count() == 1 => text.push_str(key),
            _ => {}
        }
        if text.trim().is_empty() {
            return Ok(());
        }
        let command = Command::SetLabel { label, text: text.clone() };
        self.carry_out(command, scene).inspect_err(|_| self.devices.typing = None)
    }
}
