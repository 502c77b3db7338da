//! The wand, the mouse, the keys and the gamepad.

use super::*;
use crate::input::{Button, PadButton, Place};

const TRIGGER: u32 = 1 << TRIGGER_BUTTON;
const MENU: u32 = 1 << MENU_BUTTON;
const HAND: DVec3 = DVec3::new(0.2, -0.3, -0.3);
/// The middle of the lid's front, in the room.
const LID_FRONT: DVec3 = DVec3::new(0.5, 0.0, -1.875);

impl Show {
    fn click_wand(&mut self, to: DVec3, button: u32) {
        self.point_wand(HAND, to, button);
        self.point_wand(HAND, to, 0);
    }

    fn choose_with_wand(&mut self, entry: &str) {
        self.click_wand(LID_FRONT, MENU);
        self.click_wand(self.place_of(entry), TRIGGER);
    }

    fn press_keys(&mut self, keys: &str) -> bool {
        self.input(&Vec::from_iter(keys.split(' ').map(|key| Input::Key(key.into()))))
    }
}

/// Where the wall's right display shows a point of the room.
fn on_display(point: DVec3) -> Place {
    let view = Site::small_wall().views()[1].view;
    Place { display: 1, at: view.project_box(point.as_vec3(), point.as_vec3()).unwrap()[0] / view.size.as_vec2() }
}

fn click(point: DVec3) -> Vec<Input> {
    [Input::ButtonDown, Input::Click, Input::ButtonUp].map(|input| input(on_display(point))).into()
}

#[test]
fn the_wand_chooses_in_the_menu_and_picks_hides_and_teleports() {
    let mut show = Show::new();
    show.click_wand(LID_FRONT, TRIGGER);
    assert!(show.nodes().is_empty() && !show.tools.takes_trigger());

    show.click_wand(LID_FRONT, MENU);
    assert!(show.texts().iter().all(|(_, place)| (0.99..1.1).contains(&place.length())), "{:?}", show.texts());
    show.click_wand(DVec3::Y, TRIGGER);
    assert!(show.nodes().is_empty(), "a press beside the menu closes it");

    show.choose_with_wand("Pick");
    show.click_wand(LID_FRONT, TRIGGER);
    assert_near(show.status().pick.unwrap().position.unwrap(), [2.0, 0.0, 0.5]);
    let is_ray = |node: &&Node| match node {
        Node::Points { positions } if positions[0] == HAND.as_vec3() => {
            positions[1].abs_diff_eq(LID_FRONT.as_vec3(), 1e-3)
        }
        _ => false,
    };
    assert!(show.nodes().iter().any(is_ray));

    show.choose_with_wand("Go there");
    assert_near(show.directions.get_mut().navigation.destination.unwrap(), [2.0, 0.0, 0.5]);
    show.choose_with_wand("Hide");
    assert_eq!(show.item().parts.hidden, [LID]);
    show.choose_with_wand("Put away");
    assert!(show.nodes().is_empty());
}

#[test]
fn an_item_follows_the_wand_while_the_trigger_is_held_and_is_put_back() {
    let mut show = Show::new();
    show.choose_with_wand("Move");
    show.click_wand(LID_FRONT, TRIGGER);
    assert!(!show.status().items[0].is_moved);

    show.point_wand(HAND, LID_FRONT, TRIGGER);
    let target = DVec3::new(-1.0, 0.5, -1.0);
    show.point_wand(DVec3::ZERO, target, TRIGGER);
    show.point_wand(HAND, DVec3::Y, 0);
    let held =
        (show.room_from_scene * DAffine3::from_mat4(show.item().matrix)).transform_point3([2.0, 0.0, 0.5].into());
    assert_near(held, (target.normalize() * HAND.distance(LID_FRONT)).into());
    show.choose_with_wand("Put back");
    assert_eq!(show.item().matrix, glam::DMat4::IDENTITY);
}

#[test]
fn a_plane_is_held_in_the_wand_and_a_boxs_face_is_dragged_by_its_handle() {
    let mut show = Show::new();
    show.choose_with_wand("Section");
    show.choose_with_wand("Plane Y");
    show.choose_with_wand("Hold in wand");
    show.point_wand(DVec3::new(-0.4, 0.0, -2.0), DVec3::new(1.0, 0.0, -2.0), 0);
    show.point_wand(DVec3::new(-0.4, 0.0, -2.0), DVec3::new(1.0, 0.0, -2.0), TRIGGER);
    show.point_wand(HAND, LID_FRONT, 0);
    let plane = show.status().sections[0].cut;
    assert_near(plane.pivot(), [0.0; 3]);
    assert_near(plane.outwards(None), [-1.0, 0.0, 0.0]);

    show.choose_with_wand("Remove");
    show.choose_with_wand("Box");
    let face = show.room_from_scene.transform_point3(DVec3::X * 1.25);
    let shift = DVec3::new(0.25, 0.1, 0.0);
    show.point_wand(HAND, face, TRIGGER);
    show.point_wand(HAND + shift, face + shift, TRIGGER);
    let Cut::Box { center, size, .. } = show.status().sections[0].cut else { panic!("it is no box") };
    assert_near(center, [0.5, 0.0, 0.0]);
    assert_near(size, [3.5, 0.5, 0.5]);
}

#[test]
fn a_click_makes_a_label_whose_keys_do_nothing_else() {
    let mut show = Show::new();
    assert!(!show.press_keys("h F7"));
    // These keys come before any frame has seen the click.
    assert!(show.input(&[click(LID_FRONT), vec![Input::Key("q".into())]].concat()));
    assert!(show.press_keys("Backspace Shift H i Space 5 Enter"));
    assert!(!show.press_keys("q"));
    show.input(&click(DVec3::new(0.05, 0.0, -1.875)));
    show.press_keys("Enter");
    assert_eq!(Vec::from_iter(show.texts().into_iter().map(|(text, _)| text)), ["Hi 5", "Bolt"]);
    show.press_keys("Delete");
    assert_eq!(show.status().labels.len(), 1);
    assert!(show.item().parts.is_default());
}

#[test]
fn a_drag_moves_an_item_or_a_plane_only_if_it_begins_on_that() {
    let mut show = Show::new();
    let drag = |show: &mut Show, from: DVec3, to: DVec3| {
        show.input(&[Input::ButtonDown(on_display(from))]);
        let is_taken = show.input(&[Input::Pointer(Some(on_display(to))), Input::Drag(Button::Primary, Vec2::Y)]);
        show.input(&[Input::ButtonUp(on_display(to)), Input::Pointer(Some(on_display(from)))]);
        is_taken
    };
    show.press_keys("F3");
    assert!(!drag(&mut show, LID_FRONT + DVec3::Y * 0.5, LID_FRONT) && !show.status().items[0].is_moved);
    assert!(drag(&mut show, LID_FRONT - DVec3::Y * 0.1, LID_FRONT + DVec3::Y * 0.1));
    assert_near(show.item().matrix.w_axis.truncate(), [0.0, 0.8, 0.0]);

    show.press_keys("Delete F4");
    show.run(Command::AddSection(Cut::Plane { point: DVec3::new(2.0, -0.4, 0.0), normal: DVec3::Y }));
    assert!(drag(&mut show, DVec3::new(0.5, -0.1, -2.0), DVec3::new(0.5, 0.1, -2.0)));
    let pivot = show.status().sections[0].cut.pivot();
    assert!(pivot.abs_diff_eq(DVec3::new(2.0, 0.4, 0.0), 0.01), "{pivot}");
}

#[test]
fn the_gamepad_steps_through_the_menu_and_aims_ahead() {
    let mut show = Show::new();
    let press = |show: &mut Show, buttons: &[PadButton]| {
        show.input(&Vec::from_iter(buttons.iter().copied().map(Input::Pad)));
    };
    press(&mut show, &[PadButton::Menu, PadButton::Down, PadButton::Trigger]);
    assert_eq!(show.status().tool, Some(Tool::Move));
    press(&mut show, &[PadButton::Trigger]);
    assert_eq!(show.status().pick.unwrap().part, Some(MIDDLE_BOLT));

    // The item stays at the cross-hair as the viewer goes to the right.
    show.room_from_scene.translation.x -= 0.25;
    show.update();
    press(&mut show, &[PadButton::Trigger]);
    show.room_from_scene.translation.x -= 0.25;
    show.update();
    assert_near(show.item().matrix.w_axis.truncate(), [1.0, 0.0, 0.0]);
    press(&mut show, &[PadButton::Menu, PadButton::Right, PadButton::Up, PadButton::Trigger]);
    assert!(!show.status().items[0].is_moved);
}
