//! From the mouse's moves and buttons to inputs. A button either clicks or drags.

use glam::Vec2;
use winit::event::MouseButton;

use crate::input::{Button, Input, Place};

/// A hand moves the mouse by up to this many pixels as it clicks.
const CLICK_PX: f32 = 3.0;

/// A pixel of a display's window.
#[derive(Clone, Copy)]
pub(super) struct WindowPoint {
    pub display: usize,
    pub pixel: Vec2,
    pub window_size: Vec2,
}

impl WindowPoint {
    fn place(self) -> Place {
        Place { display: self.display, at: (self.pixel + 0.5) / self.window_size }
    }
}

/// A button that is down.
struct Held {
    button: MouseButton,
    /// Whether it went down as the primary button.
    is_primary: bool,
    is_dragging: bool,
    /// Where it went down, or where the last drag has ended.
    from: Option<WindowPoint>,
}

#[derive(Default)]
pub(super) struct Mouse {
    pub has_shift: bool,
    point: Option<WindowPoint>,
    held: Option<Held>,
}

impl Mouse {
    pub fn move_to(&mut self, point: WindowPoint) -> Vec<Input> {
        self.point = Some(point);
        let mut inputs = vec![Input::Pointer(Some(point.place()))];
        let Some(held) = &mut self.held else { return inputs };
        match held.from.filter(|from| from.display == point.display) {
            Some(from) if !held.is_dragging && from.pixel.distance(point.pixel) <= CLICK_PX => return inputs,
            Some(from) => {
                let is_primary = held.button == MouseButton::Left && !self.has_shift;
                let button = if is_primary { Button::Primary } else { Button::Secondary };
                inputs.push(Input::Drag(button, (point.pixel - from.pixel) / point.window_size.y));
            }
            None => {}
        }
        held.is_dragging = true;
        held.from = Some(point);
        inputs
    }

    /// A drag goes on beyond the window's edge.
    pub fn leave(&self) -> Vec<Input> {
        if self.held.is_some() { Vec::new() } else { vec![Input::Pointer(None)] }
    }

    pub fn press(&mut self, button: MouseButton) -> Vec<Input> {
        // A second button ends the first one's gesture.
        let was_primary = self.held.as_ref().is_some_and(|held| held.is_primary);
        let is_primary = button == MouseButton::Left && !self.has_shift;
        self.held = Some(Held { button, is_primary, is_dragging: false, from: self.point });

        let Some(place) = self.point.map(WindowPoint::place) else { return Vec::new() };
        let mut inputs = Vec::from_iter(was_primary.then_some(Input::ButtonUp(place)));
        inputs.extend(is_primary.then_some(Input::ButtonDown(place)));
        inputs
    }

    pub fn release(&mut self) -> Vec<Input> {
        let Some(held) = self.held.take().filter(|held| held.is_primary) else { return Vec::new() };
        let Some(place) = self.point.map(WindowPoint::place) else { return Vec::new() };
        let mut inputs = Vec::from_iter((!held.is_dragging).then_some(Input::Click(place)));
        inputs.push(Input::ButtonUp(place));
        inputs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shaky_click_is_no_drag_and_a_drag_loses_none_of_its_way() {
        let at = |x: f32| WindowPoint { display: 1, pixel: Vec2::new(x, 0.0), window_size: Vec2::new(200.0, 100.0) };
        let mut mouse = Mouse::default();
        mouse.move_to(at(10.0));
        assert_eq!(mouse.press(MouseButton::Left), [Input::ButtonDown(at(10.0).place())]);
        assert_eq!(mouse.move_to(at(12.0)), [Input::Pointer(Some(at(12.0).place()))]);
        assert_eq!(mouse.release(), [Input::Click(at(12.0).place()), Input::ButtonUp(at(12.0).place())]);

        mouse.press(MouseButton::Left);
        mouse.move_to(at(14.0));
        assert_eq!(mouse.move_to(at(37.0))[1], Input::Drag(Button::Primary, Vec2::new(0.25, 0.0)));
        assert_eq!(mouse.release(), [Input::ButtonUp(at(37.0).place())]);
    }
}
