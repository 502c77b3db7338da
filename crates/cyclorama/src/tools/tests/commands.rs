//! Commands, as remote controls send them.

use cyclorama_scene::Axis;
use glam::DMat4;

use super::*;

#[test]
fn the_tools_edit_only_what_changes_and_leave_nothing_behind() {
    let mut show = Show::new();
    let untouched = show.item();
    assert_eq!((show.update(), show.nodes().len()), (0, 0));

    show.run(Command::Pick(from_front(2.0, 0.0)));
    show.run(Command::AddLabel { at: None, text: None });
    show.run(Command::Move { item: None, by: DVec3::Y });
    show.run(Command::Ghost(show.part(FRAME)));
    show.run(Command::AddBox);
    show.run(Command::Take(Some(Tool::Section)));
    show.point_wand(DVec3::ZERO, DVec3::NEG_Z, 0);
    assert_eq!(show.update(), 0);
    let label = show.place_of("Lid");
    show.room_from_scene.translation.x -= 0.5;
    assert!(show.update() > 0 && (show.place_of("Lid").x - (label.x - 0.5)).abs() < 0.01);
    assert!(show.graph.add(Id::ROOT, "", Node::Room {}).unwrap() < FIRST_ID);

    show.run(Command::Clear);
    assert_eq!((show.update(), show.nodes().len(), show.item()), (0, 0, untouched));
}

#[test]
fn a_pick_is_named_and_highlighted_and_goes_up_the_tree() {
    let mut show = Show::new();
    let pick = show.run(Command::Pick(from_front(-2.25, 0.125))).pick.unwrap();
    assert_eq!((pick.part, &*pick.name), (Some(LEFT_BOLT), "Bolt"));
    assert_near(pick.position.unwrap(), [-2.25, 0.125, 0.5]);
    assert_eq!(show.texts()[0].0, "Bolt\n-2.2500, 0.1250, 0.5000");
    assert_eq!(show.item().parts.highlighted, [LEFT_BOLT]);

    assert_eq!(show.run(Command::SelectParent).pick.unwrap().name, "Frame");
    assert_eq!(show.run(Command::SelectParent).pick.unwrap().name, "cubes");
    assert_eq!(show.item().parts.highlighted, [FRAME, LID]);
    assert_eq!(show.try_run(Command::SelectParent), Err(ToolError::NoParent));
    assert_eq!(show.try_run(Command::Pick(from_front(1.0, 0.0))), Err(ToolError::NoHit));
    show.update();
    assert!(show.item().parts.is_default() && show.nodes().is_empty());

    assert_eq!(show.run(Command::Status).items[0].parts, None);
    assert_eq!(show.run(Command::ListParts).items[0].parts.as_ref().unwrap()[MIDDLE_BOLT as usize].parent, Some(FRAME));
}

#[test]
fn parts_are_hidden_isolated_and_shown_and_stay_so_when_the_application_sets_the_item() {
    let mut show = Show::new();
    let untouched = show.item();
    let other = show.graph.add(Id::ROOT, "", cubes().into()).unwrap();
    let hidden = |status: Status| (status.items[0].hidden.clone(), status.items[1].is_hidden);
    assert_eq!(hidden(show.run(Command::Hide(show.part(LEFT_BOLT)))), (vec![LEFT_BOLT], false));
    assert_eq!(hidden(show.run(Command::Hide(show.part(FRAME)))), (vec![FRAME], false));
    assert_eq!(hidden(show.run(Command::Show(show.part(LEFT_BOLT)))), (vec![MIDDLE_BOLT], false));
    assert_eq!(hidden(show.run(Command::Isolate(show.part(MIDDLE_BOLT)))), (vec![LEFT_BOLT, LID], true));
    assert_eq!(show.try_run(Command::Pick(from_front(2.0, 0.0))), Err(ToolError::NoHit));

    let mut moved = untouched;
    moved.matrix = DMat4::from_translation(DVec3::Y);
    show.graph.set(show.cubes, moved.clone().into()).unwrap();
    show.update();
    assert_eq!((show.item().parts.hidden, show.item().matrix), (vec![LEFT_BOLT, LID], moved.matrix));
    assert!(show.run(Command::Ghost(Some(Part { item: other, part: None }))).items[1].is_ghosted);
    let status = show.run(Command::ShowAll);
    assert!(!status.items[1].is_ghosted && !status.items[1].is_hidden && show.item() == moved);
}

#[test]
fn a_ruler_gives_known_lengths_in_the_models_units_wherever_the_model_is() {
    for (item_units, scene_units, text) in [
        (None, None, "4.031"),
        (None, Some(0.0254), "4.031 in"),
        (Some(1e-3), Some(1e-3), "4.031 mm"),
        (Some(0.5), Some(0.5), "2.016 m"),
    ] {
        let mut show = Show::new();
        let mut item = show.item();
        item.units = item_units;
        show.graph.set(show.cubes, item.into()).unwrap();
        show.scene_units = scene_units;
        show.run(Command::Take(Some(Tool::Ruler)));
        assert!(show.run(Command::Click(from_front(-2.0, -0.25))).rulers.is_empty());
        let ruler = show.run(Command::Click(from_front(2.0, 0.25))).rulers.remove(0);
        assert!((ruler.length - 4_f64.hypot(0.5)).abs() < 1e-3, "{ruler:?}");
        assert_eq!((&*ruler.text, ruler.metres.is_some()), (text, scene_units.is_some()));

        let before = show.place_of(text);
        assert_eq!(show.run(Command::Move { item: Some(show.cubes), by: DVec3::X }).rulers, [ruler]);
        assert!(show.place_of(text).x > before.x + 0.2);
    }

    // The second item is in millimetres, has Z up, and stands 3 m higher.
    let mut show = Show::new();
    let mut item = cubes();
    item.units = Some(1e-3);
    item.up = Some(Axis::Z);
    item.matrix = DMat4::from_translation(DVec3::Y * 3.0);
    let other = show.graph.add(Id::ROOT, "", item.into()).unwrap();
    let from = Point { item: other, position: DVec3::Z * 1000.0 };
    let to = Point { item: show.cubes, position: DVec3::X * 3.0 };
    assert_eq!(show.run(Command::AddRuler { from, to }).rulers[0].text, "5000 mm");
    assert_eq!(show.run(Command::Move { item: Some(other), by: DVec3::X * 3.0 }).rulers[0].text, "4000 mm");
    show.graph.remove(other).unwrap();
    show.update();
    assert!(show.status().rulers.is_empty() && show.nodes().is_empty());
}

#[test]
fn sections_slide_turn_and_flip() {
    let mut show = Show::new();
    let is_there = |show: &mut Show| [-2.0, 0.25, 2.0].map(|x| show.try_run(Command::Pick(from_front(x, 0.0))).is_ok());
    show.run(Command::AddPlane(Some(Axis::X)));
    assert_eq!(show.nodes().len(), 1, "a section has an outline only while its tool is in hand");
    assert_eq!(is_there(&mut show), [true, false, false]);
    show.run(Command::SlideSection { section: None, face: None, by: 1.0 });
    assert_eq!(is_there(&mut show), [true, true, false]);
    show.run(Command::FlipSection(None));
    assert_eq!(is_there(&mut show), [false, false, true]);
    let turned = show.run(Command::TurnSection { section: None, axis: DVec3::Z, degrees: 90.0 }).sections[0].cut;
    assert_near(turned.outwards(None), [0.0, -1.0, 0.0]);
    show.run(Command::RemoveSection(None));

    show.run(Command::Unpick);
    show.run(Command::AddBox);
    assert_eq!(is_there(&mut show), [false, true, false]);
    let status = show.run(Command::SlideSection { section: None, face: Some(Axis::NegativeX), by: 1.0 });
    assert_near(status.sections[0].cut.pivot(), [-0.5, 0.0, 0.0]);
    assert_eq!(is_there(&mut show), [true, true, false]);
    assert_eq!(show.try_run(Command::AddBox), Err(ToolError::TooManyPlanes));
    assert_eq!(show.try_run(Command::FlipSection(None)), Err(ToolError::FlippedBox));
}

#[test]
fn markup_comes_back_by_the_names_of_parts() {
    let mut show = Show::new();
    show.run(Command::Pick(from_front(2.0, 0.0)));
    show.run(Command::AddLabel { at: None, text: Some("Öl".into()) });
    show.run(Command::Ghost(None));
    show.run(Command::Hide(show.part(MIDDLE_BOLT)));
    show.run(Command::AddPlane(None));
    let mut markup = show.tools.markup(&show.graph, &[show.cubes]);
    assert_eq!(
        (&markup.items[0].hidden[..], &markup.items[0].ghosted[..]),
        (&["Bolt#2".into()][..], &["Lid".into()][..])
    );

    let mut later = Show::new();
    assert!(later.tools.restore(&mut later.graph, &[later.cubes], &markup).is_empty());
    assert_eq!(later.tools.markup(&later.graph, &[later.cubes]), markup);
    assert_eq!(later.status().items, show.status().items);

    later.run(Command::Clear);
    markup.items[0].hidden = vec!["Bolt".into(), "Nut".into(), "Bolt#0".into()];
    let warnings = later.tools.restore(&mut later.graph, &[later.cubes], &markup);
    assert_eq!(warnings, ["cubes has no part \"Nut\"", "cubes has no part \"Bolt#0\""]);
    assert_eq!(later.item().parts.hidden, [LEFT_BOLT, MIDDLE_BOLT]);
}

#[test]
fn a_bad_command_names_its_cause_and_changes_nothing() {
    let mut show = Show::new();
    let untouched = show.status();
    for (json, cause) in [
        (r#"{"hide": null}"#, "nothing is picked"),
        (r#"{"hide": {"item": 7}}"#, "no item 7"),
        (r#"{"select": {"item": 1, "part": 4}}"#, "no part 4"),
        (r#"{"click": {"room": {"origin": [0, 0, 0], "direction": [0, 0, -1]}}}"#, "no tool is in hand"),
        (r#"{"pick": {"room": {"origin": [0, 0, 0], "direction": [0, 0, 0]}}}"#, "direction"),
        (r#"{"pick": {"display": {"name": "top", "at": [0, 0]}}}"#, "no display \"top\""),
        (r#"{"pick": {"display": {"name": "left", "at": [2, 0]}}}"#, "shows nothing at that point"),
        (r#"{"move": {"item": 1, "by": [1e300, 0, 0]}}"#, "coordinates must lie"),
        (r#"{"add_section": {"plane": {"point": [0, 0, 0], "normal": [0, 0, 0]}}}"#, "normal"),
        (r#"{"add_section": {"box": {"center": [0, 0, 0], "size": [1, -1, 1]}}}"#, "longer than 0"),
        (r#"{"slide_section": {"by": 1}}"#, "there is no section"),
        (r#"{"remove_ruler": 3}"#, "there is no ruler 3"),
        (r#"{"add_label": {"at": {"item": 1, "position": [0, 0, 0]}, "text": " "}}"#, "from 1 to 1000 letters"),
        (r#""save""#, "no show file"),
    ] {
        let error = show.try_run(serde_json::from_str(json).expect(json)).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
        assert_eq!((show.update(), show.status()), (0, untouched.clone()), "{json}");
    }
}
