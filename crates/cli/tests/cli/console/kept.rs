//! The options and the viewpoints that are kept for each file.

use std::fs;

use serde_json::{Value, json};

use super::{Console, GALLERY, gallery, is_settled};

const ROCK: &str = "models/rock.ply";
const KEEPING: &str = "--site wall.toml --models models --keep kept";
/// As the first release wrote it.
const FIRST_VIEWPOINTS: &str = r#"{
  "version": 1,
  "viewpoints": {
    "0": { "position": [0.0, 0.0, 9.0], "orientation": { "yaw": 0.0, "pitch": 0.0, "roll": 0.0 } },
    "3": { "position": [4.0, 0.0, 0.0], "orientation": { "yaw": -90.0, "pitch": 0.0, "roll": 0.0 } }
  }
}
"#;
/// This is frozen: later releases must read it.
const FIRST_OPTIONS: &str = r#"{
  "version": 1,
  "show": {},
  "files": {
    "models/rock.ply": {
      "up": "z"
    }
  }
}
"#;

fn set_up(console: &Console<'_>, axis: Option<&str>) {
    console.ask("option", json!({"of": {"file": ROCK}, "name": "up", "value": axis}));
    console.state(is_settled);
}

#[track_caller]
fn until_viewpoints(console: &Console<'_>, expected: Value) {
    console.state(|state| state["status"]["navigation"]["viewpoints"] == expected);
}

#[test]
fn a_files_options_and_viewpoints_are_its_own_and_outlast_the_console() {
    let room = gallery();
    fs::copy(room.path(ROCK), room.path("models/twin.ply")).unwrap();
    let console = Console::start(&room, KEEPING);
    console.show(Some(ROCK));
    let upright = console.fresh_pictures();
    let pid = console.show_pid();
    set_up(&console, Some("z"));
    let lying = console.fresh_pictures();
    assert!(lying != upright);
    assert_eq!(console.show_pid(), pid);
    assert_eq!(room.read("kept/options.json"), FIRST_OPTIONS);

    console.ask("steer", json!({"move": {"turn": [0.3, 0.1], "pan": [0, 0], "zoom": 1}}));
    let turned = console.fresh_pictures();
    assert_eq!(console.ask("viewpoints", json!({"save": "Nose"})), json!({"name": "Nose", "kept": "file"}));
    assert!(room.read("kept/viewpoints/models/rock.ply.json").contains("Nose"));
    assert!(console.refusal("viewpoints", json!({"save": "Nose"})).contains("another view"));

    // The same shape in another file has neither the axis nor the view.
    console.show(Some("models/twin.ply"));
    assert!(console.fresh_pictures() == upright);
    until_viewpoints(&console, json!([]));

    drop(console);
    let console = Console::start(&room, KEEPING);
    console.show(Some(ROCK));
    assert!(console.fresh_pictures() == lying);
    // The view is the same with any axis.
    for axis in [Some("z"), None] {
        set_up(&console, axis);
        console.ask("viewpoints", json!({"visit": {"digit": 1}}));
        let found = console.fresh_pictures();
        let differences = found.iter().zip(&turned).flat_map(|(one, other)| one.iter().zip(other.iter()));
        assert!(differences.map(|(one, other)| one.abs_diff(*other)).max() < Some(12), "{axis:?}");
    }
}

#[test]
fn without_keep_they_last_for_the_consoles_run_and_leave_nothing_behind() {
    let room = gallery();
    let console = Console::start(&room, GALLERY);
    console.show(Some(ROCK));
    set_up(&console, Some("x"));
    assert_eq!(console.ask("viewpoints", json!({"save": ""})), json!({"name": "View 1", "kept": "console"}));
    console.ask("stop", json!(null));
    console.state(|state| state["phase"] == "stopped");
    assert_eq!(console.show(Some(ROCK))["options"]["files"][ROCK]["up"], "x");
    until_viewpoints(&console, json!([{"digit": 1, "name": null}]));
    let is_there =
        || room.path("temporary files").read_dir().unwrap().flatten().any(|it| it.path().join("options.json").exists());
    assert!(is_there());
    drop(console);
    assert!(!is_there());
}

#[test]
fn the_first_releases_viewpoints_open_whole_and_are_named_and_removed() {
    let room = gallery();
    fs::create_dir_all(room.path("kept/viewpoints/models")).unwrap();
    let files = ["kept/viewpoints/models/rock.ply.json", "kept/viewpoints/demo.json"];
    files.iter().for_each(|file| room.write(file, FIRST_VIEWPOINTS));
    let console = Console::start(&room, KEEPING);
    for model in [None, Some(ROCK)] {
        console.show(model);
        until_viewpoints(&console, json!([{"digit": 0, "name": null}, {"digit": 3, "name": null}]));
    }
    console.ask("viewpoints", json!({"rename": {"viewpoint": {"digit": 3}, "name": "Side"}}));
    console.ask("viewpoints", json!({"remove": {"digit": 0}}));
    let [first, now] =
        [FIRST_VIEWPOINTS, &room.read(files[0])].map(|text| serde_json::from_str::<Value>(text).unwrap());
    let mut expected = first["viewpoints"]["3"].clone();
    expected["name"] = json!("Side");
    assert_eq!(now["viewpoints"], json!({"3": expected}));
    assert_eq!(room.read(files[1]), FIRST_VIEWPOINTS);
}

#[test]
fn a_damaged_file_blocks_no_model_is_not_overwritten_and_is_never_called_saved() {
    let room = gallery();
    fs::create_dir_all(room.path("kept/viewpoints/models")).unwrap();
    room.write("kept/options.json", r#"{"version": 2, "files": []}"#);
    let console = Console::start(&room, KEEPING);
    let refusal = console.refusal("option", json!({"of": {"file": ROCK}, "name": "up", "value": "z"}));
    assert!(refusal.contains("version 1, not 2") && refusal.contains("only until the console ends"), "{refusal}");
    assert_eq!(room.read("kept/options.json"), r#"{"version": 2, "files": []}"#);

    for (model, text) in
        [("red.png", "{ \"version\": 1, \"viewp"), ("green.png", r#"{"version": 7, "viewpoints": {}}"#)]
    {
        let file = format!("kept/viewpoints/models/{model}.json");
        room.write(&file, text);
        console.show(Some(&format!("models/{model}")));
        assert!(console.refusal("viewpoints", json!({"save": "Here"})).contains("cannot read the viewpoints"));
        assert_eq!(room.read(&file), text);
    }
    room.write("kept/viewpoints/models/blue.png.json", "");
    console.show(Some("models/blue.png"));
    assert_eq!(console.ask("viewpoints", json!({"save": ""}))["kept"], "file");

    // Now nothing can be written, even by root.
    fs::remove_dir_all(room.path("kept/viewpoints")).unwrap();
    room.write("kept/viewpoints", "");
    assert!(console.refusal("viewpoints", json!({"remove": {"digit": 1}})).contains("blue.png.json"));
    console.show(Some(ROCK));
    assert!(console.refusal("viewpoints", json!({"save": ""})).contains("rock.ply.json"));
}
