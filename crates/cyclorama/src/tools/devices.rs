//! From the mouse, the wand and the gamepad to commands.

use glam::{DQuat, DVec3};

use super::Tools;
use super::command::{Aim, Command, Tool, ToolError};
use super::keys::Typing;
use super::scene::Scene;
use crate::application::Frame;
use crate::graph::Ray;
use crate::input::{Button, Input, PadButton, Place};

/// The wand's button that uses the tool in hand, and chooses in the menu.
pub const TRIGGER_BUTTON: u8 = 0;
/// The wand's button that opens the menu, unless the application chooses others.
pub const MENU_BUTTON: u8 = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Device {
    Mouse,
    Wand,
    Gamepad,
}

/// Where a device points, in the room.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub device: Device,
    pub ray: Ray,
    /// How the wand is turned.
    pub rotation: DQuat,
}

impl Pointer {
    pub fn of_wand(frame: &Frame<'_>) -> Option<Self> {
        let (_, rotation, origin) = frame.wand?.room_from_wand.to_scale_rotation_translation();
        Some(Self { device: Device::Wand, ray: Ray { origin, direction: rotation * DVec3::NEG_Z }, rotation })
    }

    fn of_mouse(place: Place, frame: &Frame<'_>) -> Option<Self> {
        Some(Self { device: Device::Mouse, ray: frame.ray_through(place)?, rotation: DQuat::IDENTITY })
    }

    /// The gamepad aims from the head through the middle of the front wall.
    fn of_gamepad(scene: &Scene<'_>) -> Self {
        let ray = Ray { origin: scene.head(), direction: (scene.stage() - scene.head()).normalize_or(DVec3::NEG_Z) };
        Self { device: Device::Gamepad, ray, rotation: DQuat::IDENTITY }
    }

    pub fn click(&self) -> Command {
        Command::Click(Aim::Room { origin: self.ray.origin, direction: self.ray.direction })
    }
}

pub(super) struct Devices {
    /// The inputs that have come since the last update.
    pending: Vec<Input>,
    /// The one whose button was pressed last.
    pub active: Option<Device>,
    /// Where the mouse is, while it is in a window.
    mouse: Option<Place>,
    /// Whether the mouse's button has taken hold of something, so that letting it go is no click.
    has_mouse_grabbed: bool,
    /// The wand's buttons that were down in the last frame, a bit for each.
    wand_down: u32,
    menu_buttons: u32,
    pub typing: Option<Typing>,
}

impl Default for Devices {
    fn default() -> Self {
        Self {
            pending: Vec::new(),
            active: None,
            mouse: None,
            has_mouse_grabbed: false,
            wand_down: 0,
            menu_buttons: 1 << MENU_BUTTON,
            typing: None,
        }
    }
}

impl Tools {
    /// Notes an input for the next update. Returns true if it is the tools' alone, as
    /// [`Application::takes_input`](crate::Application::takes_input) does: the keys of a label's text, and a drag that moves
    /// something.
    pub fn takes_input(&mut self, input: &Input) -> bool {
        // Only the next update can tell whether a click or a press has hit anything. Until then it is taken to have.
        let pending = &self.devices.pending;
        let begins_text = |input: &Input| matches!(input, Input::Click(_)) || *input == Input::Key("Enter".into());
        let may_type = self.tool == Some(Tool::Label) && pending.iter().any(begins_text);
        let may_grab = matches!(self.tool, Some(Tool::Move | Tool::Section))
            && pending.iter().any(|input| matches!(input, Input::ButtonDown(_)));
        let is_taken = match input {
            Input::Drag(Button::Primary, _) => return may_grab || self.devices.has_mouse_grabbed,
            Input::Drag(..) | Input::Scroll(_) | Input::Release(_) => return false,
            Input::Key(_) => may_type || self.devices.typing.is_some(),
            _ => false,
        };
        if matches!(input, Input::Pointer(_)) {
            self.devices.pending.pop_if(|last| matches!(last, Input::Pointer(_)));
        }
        self.devices.pending.push(input.clone());
        is_taken
    }

    /// Chooses the wand's buttons that open the menu, with a bit for each. At first that is [`MENU_BUTTON`].
    pub fn set_menu_buttons(&mut self, buttons: u32) {
        self.devices.menu_buttons = buttons;
    }

    /// Whether the next update will take a press of the wand's [`TRIGGER_BUTTON`], which should then do nothing else.
    pub fn takes_trigger(&self) -> bool {
        self.tool.is_some() || self.menu.is_some()
    }

    /// The pointer of the device that was used last, or else the wand's, or else the mouse's.
    pub(super) fn pointer(&self, scene: &Scene<'_>) -> Option<Pointer> {
        let wand = || Pointer::of_wand(scene.frame);
        let mouse = || Pointer::of_mouse(self.devices.mouse?, scene.frame);
        match self.devices.active {
            Some(Device::Gamepad) => Some(Pointer::of_gamepad(scene)),
            Some(Device::Mouse) if self.hold.is_some() => mouse(),
            Some(Device::Mouse) => mouse().or_else(wand),
            Some(Device::Wand) | None => wand().or_else(mouse),
        }
    }

    pub(super) fn follow_devices(&mut self, scene: &mut Scene<'_>) {
        let frame = scene.frame;
        let report = |outcome: Result<(), ToolError>| match outcome {
            // A click beside the model only forgets the pick.
            Ok(()) | Err(ToolError::NoHit) => {}
            Err(error) => frame.notify(error.to_string()),
        };
        for input in std::mem::take(&mut self.devices.pending) {
            report(self.follow_input(input, scene));
        }
        report(self.follow_wand(scene));
        report(self.follow_pointer(scene));
    }

    fn follow_input(&mut self, input: Input, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        match input {
            Input::Key(key) => self.follow_key(&key, scene)?,
            Input::Pad(button) => self.follow_pad(button, scene)?,
            Input::Pointer(place) => self.devices.mouse = place,
            Input::ButtonDown(place) => {
                self.devices.mouse = Some(place);
                self.devices.has_mouse_grabbed = false;
                // The mouse may steer while somebody else holds something in the wand.
                if self.hold.is_none() && self.takes_trigger() {
                    self.devices.active = Some(Device::Mouse);
                    if let Some(pointer) = Pointer::of_mouse(place, scene.frame).filter(|_| self.menu.is_none()) {
                        self.devices.has_mouse_grabbed = self.grab(&pointer, scene)?;
                    }
                }
            }
            Input::Click(place) if self.takes_trigger() && !self.devices.has_mouse_grabbed => {
                let Some(pointer) = Pointer::of_mouse(place, scene.frame) else { return Ok(()) };
                let adds_label = self.tool == Some(Tool::Label) && self.menu.is_none() && self.hold.is_none();
                self.press(&pointer, scene)?;
                if adds_label {
                    self.begin_typing(scene)?;
                }
            }
            Input::ButtonUp(place) if self.devices.has_mouse_grabbed => {
                self.devices.has_mouse_grabbed = false;
                self.devices.mouse = Some(place);
                self.follow_pointer(scene)?;
                self.hold = None;
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_wand(&mut self, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let down = scene.frame.wand.map_or(0, |wand| wand.buttons);
        let pressed = down & !std::mem::replace(&mut self.devices.wand_down, down);
        let trigger = 1 << TRIGGER_BUTTON;
        if self.devices.active == Some(Device::Wand) && down & trigger == 0 {
            self.hold.take_if(|hold| hold.needs_button);
        }
        match Pointer::of_wand(scene.frame) {
            Some(pointer) if pressed & trigger != 0 && self.takes_trigger() => self.press(&pointer, scene),
            Some(_) if pressed & self.devices.menu_buttons != 0 => {
                self.devices.active = Some(Device::Wand);
                self.carry_out(Command::ToggleMenu, scene)
            }
            _ => Ok(()),
        }
    }

    fn follow_pad(&mut self, button: PadButton, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        if self.hold.is_none() {
            self.devices.active = Some(Device::Gamepad);
        }
        let is_in_use = self.takes_trigger();
        let key = match (button, &mut self.menu) {
            (PadButton::Menu, _) => return self.carry_out(Command::ToggleMenu, scene),
            (PadButton::Trigger, _) if is_in_use => return self.press(&Pointer::of_gamepad(scene), scene),
            (PadButton::Trigger, _) => return Ok(()),
            (direction, Some(menu)) => {
                menu.step(direction);
                return Ok(());
            }
            (PadButton::Up, None) => "[",
            (PadButton::Down, None) => "]",
            (PadButton::Left, None) => ",",
            (PadButton::Right, None) => ".",
        };
        self.key_command(key, scene).map_or(Ok(()), |command| self.carry_out(command, scene))
    }

    /// Acts on a click, or on a press of a trigger.
    fn press(&mut self, pointer: &Pointer, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        self.devices.active = Some(pointer.device);
        self.devices.typing = None;
        if self.menu.is_some() {
            return self.choose_in_menu(pointer, scene);
        }
        if self.hold.take().is_some() || pointer.device != Device::Mouse && self.grab(pointer, scene)? {
            return Ok(());
        }
        self.carry_out(pointer.click(), scene)
    }

    /// Has the menu and what is held follow the pointer.
    fn follow_pointer(&mut self, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        if self.menu.is_none() && self.hold.is_none() {
            return Ok(());
        }
        let Some(pointer) = self.pointer(scene) else { return Ok(()) };
        if let Some(menu) = &mut self.menu {
            menu.point(&pointer);
        }
        self.drag(&pointer, scene).inspect_err(|_| self.hold = None)
    }
}
