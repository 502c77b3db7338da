//! Editing a show, and saving it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::{Value, json};

use super::{BLUE, Console, GALLERY, GREEN, gallery, has_color, is_settled};

const DAY: &str = "models/day.show.toml";
const COMMENTED: &str = r#"# The open day. Don't touch!
loop = true   # all day
version = 1

# First the café.
[[cue]]
# Visitors read slowly.
seconds = 10 # at least
title   = 'Café'

[[cue.item]]   # the photograph
file = ".\red.png"

[wand]
0 = "next" # the trigger

# Then the rock.
[[cue]]
fade = 0.5 # gently
item = [
  # Scanned in May.
  { file = "rock.ply" },
]

# The end.
"#;
const EDITED: &str = r#"# The open day. Don't touch!
loop = false   # all day
version = 1

# Then the rock.
# gently
[[cue]]
item = [
  # Scanned in May.
  { file = "rock.ply" , up = "z" },
]

# First the café.
[[cue]]
# Visitors read slowly.
seconds = 12.5 # at least
title   = 'Café'

[[cue.item]]   # the photograph
file = ".\red.png"

[[cue.item]]
file = "blue.png"
rect = [0.5, 0, 0.5, 0.3333]

[wand]
0 = "next" # the trigger

# The end.
"#;

impl Console<'_> {
    #[track_caller]
    pub(super) fn edit(&self, edit: Value) -> Value {
        self.ask("document", json!({"edit": edit}))
    }

    /// Opens a show in place of any other, and returns the ids of its cues.
    #[track_caller]
    pub(super) fn open(&self, name: &str) -> Vec<Value> {
        self.ask("document", json!({"open": {"name": name, "discard": true}}));
        self.poll()["document"]["cues"].as_array().unwrap().iter().map(|cue| cue["id"].clone()).collect()
    }

    #[track_caller]
    pub(super) fn set(&self, cue: &Value, setting: Value) {
        self.edit(json!({"set_cue": {"cue": cue, "setting": setting}}));
    }
}

#[test]
fn saving_keeps_comments_order_line_endings_and_encoding_and_replaces_the_file_whole() {
    let room = gallery();
    let console = Console::start(&room, GALLERY);
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        room.write(DAY, encode(COMMENTED));
        fs::set_permissions(room.path(DAY), fs::Permissions::from_mode(0o640)).unwrap();
        let cues = console.open(DAY);
        console.ask("document", json!("save"));
        assert!(fs::read(room.path(DAY)).unwrap() == encode(COMMENTED));

        console.edit(json!({"set_loop": false}));
        console.set(&cues[0], json!({"seconds": 12.5}));
        console.set(&cues[1], json!({"fade": null}));
        console.edit(json!({"set_item": {"cue": cues[1], "item": 0, "name": "up", "value": "z"}}));
        console.edit(json!({"add_item": {"cue": cues[0], "file": "models/blue.png"}}));
        console.edit(json!({"place_item": {"cue": cues[0], "item": 1, "rect": [0.5, 0, 0.5, 1.0 / 3.0]}}));
        console.edit(json!({"move_cue": {"cue": cues[1], "to": 0}}));
        assert_eq!(console.poll()["document"]["is_modified"], true);

        // A reader that has the old file open goes on seeing all of it.
        let old = fs::File::open(room.path(DAY)).unwrap();
        assert_eq!(console.ask("document", json!("save")), DAY);
        let saved = fs::read(room.path(DAY)).unwrap();
        assert!(saved == encode(EDITED), "{}", String::from_utf8_lossy(&saved));
        let now = room.path(DAY).metadata().unwrap();
        assert!(now.ino() != old.metadata().unwrap().ino() && now.mode() & 0o777 == 0o640);
        assert_eq!(console.poll()["document"]["is_modified"], false);
    }
    assert_eq!(room.path("models").read_dir().unwrap().count(), 5);
}

#[test]
fn removing_a_cue_keeps_the_comments_that_are_not_its_own() {
    let room = gallery();
    let console = Console::start(&room, GALLERY);
    let [first, second, third] = ["# One\n[[cue]]\n", "[[cue]]\ntitle = 'Two'\n# seconds = 20\n", "# Three\n[[cue]]\n"];
    room.write(DAY, format!("version = 1\n# loop = true\n\n{first}\n{second}\n{third}"));
    let cues = console.open(DAY);
    console.edit(json!({"remove_cue": cues[0]}));
    console.edit(json!({"remove_cue": cues[2]}));
    console.ask("document", json!("save"));
    assert_eq!(room.read(DAY), "version = 1\n# seconds = 20\n\n# loop = true\n\n[[cue]]\ntitle = 'Two'\n");
}

#[test]
fn neither_a_file_nor_an_edit_is_lost_and_a_wrong_edit_changes_nothing() {
    let room = gallery();
    let console = Console::start(&room, GALLERY);
    let refusal = |request| console.refusal("document", request);
    let save_as = |name| json!({"save_as": {"folder": "models", "name": name}});
    room.write("models/wrong.show.toml", "version = 1\n[[cue]]\nsecnods = 3\n");
    assert!(console.refusal("start", json!({"model": "models/wrong.show.toml"})).contains("line 3"));
    assert_eq!(refusal(json!({"open": {"name": "models/rock.ply", "discard": true}})), "that file is no show");

    room.write(DAY, COMMENTED);
    let cues = console.open(DAY);
    for wrong in [
        json!({"set_cue": {"cue": cues[0], "setting": {"seconds": -1}}}),
        json!({"place_item": {"cue": cues[0], "item": 0, "rect": [0, 0, 0, 1]}}),
        json!({"set_item": {"cue": cues[0], "item": 0, "name": "file", "value": "/etc/passwd"}}),
        json!({"move_cue": {"cue": cues[0], "to": 2}}),
        json!({"remove_item": {"cue": cues[0], "item": 1}}),
        json!({"remove_cue": 999}),
    ] {
        refusal(json!({"edit": wrong}));
        assert_eq!(console.poll()["document"]["is_modified"], false, "{wrong}");
    }

    console.edit(json!({"remove_cue": cues[0]}));
    assert!(refusal(json!({"new": {"discard": false}})).contains("not saved"));
    assert!(console.refusal("start", json!({"model": "models/wrong.show.toml"})).contains("not saved"));
    fs::set_permissions(room.path(DAY), fs::Permissions::from_mode(0o444)).unwrap();
    assert!(refusal(json!("save")).contains("read-only"));
    fs::remove_file(room.path(DAY)).unwrap();
    room.write(DAY, "A colleague's notes");
    assert!(refusal(json!("save")).contains("has changed since it was opened"));
    assert!(refusal(save_as("day")).contains("exists already"));
    assert_eq!(room.read(DAY), "A colleague's notes");
    assert_eq!(console.poll()["document"]["is_modified"], true);
    console.ask("document", json!("undo"));
    assert_eq!(console.ask("document", save_as("Journée.show.toml")), "models/Journée.show.toml");
    assert_eq!(room.read("models/Journée.show.toml"), COMMENTED);

    // A comment in Latin-1 would not survive.
    room.write(DAY, b"# Caf\xe9\nversion = 1\n[[cue]]\n");
    console.open(DAY);
    assert!(refusal(json!("save")).contains("not UTF-8"));
    console.ask("document", json!({"new": {"discard": false}}));
    assert!(refusal(save_as("empty")).contains("no cue"));
}

#[test]
fn a_new_show_takes_a_models_options_and_viewpoints_and_its_paths_follow_its_file() {
    let room = gallery();
    fs::create_dir(room.path("shows")).unwrap();
    let console = Console::start(&room, &format!("{GALLERY} --models shows"));
    console.ask("option", json!({"of": {"file": "models/rock.ply"}, "name": "up", "value": "z"}));
    console.show(Some("models/rock.ply"));
    console.ask("steer", json!({"move": {"turn": [0.3, 0.1], "pan": [0, 0], "zoom": 1}}));
    let turned = console.fresh_pictures();
    console.ask("viewpoints", json!({"save": "Nose"}));

    console.ask("document", json!({"new": {"discard": false}}));
    let cue = console.edit(json!({"add_cue": {"file": "models/rock.ply"}}));
    console.set(&cue, json!({"view": "Nose"}));
    console.set(&cue, json!({"seconds": null}));
    console.ask("document", json!({"play": {"cue": cue}}));
    console.state(|state| is_settled(state) && state["shown"]["title"] == "New show");
    assert!(console.fresh_pictures() == turned);

    // A view that is saved now goes into the show, and leaves the camera where it is.
    console.ask("steer", json!({"move": {"turn": [0.2, 0], "pan": [0, 0], "zoom": 0}}));
    let side = console.fresh_pictures();
    assert_eq!(console.ask("viewpoints", json!({"save": "Side"}))["kept"], "document");
    console.state(is_settled);
    assert!(console.fresh_pictures() == side);
    let own = |index: usize| json!({"in_cue": {"cue": cue, "index": index}});
    console.ask("viewpoints", json!({"visit": own(0)}));
    assert!(console.fresh_pictures() == turned);

    // The start view and the flight follow a viewpoint's name.
    console.set(&cue, json!({"motion": {"flight": [{"to": "Side"}, {"to": "Nose", "seconds": 3}]}}));
    console.ask("viewpoints", json!({"rename": {"viewpoint": own(0), "name": "Front"}}));
    console.ask("viewpoints", json!({"remove": own(1)}));
    console.ask("document", json!({"save_as": {"folder": "shows", "name": "rock"}}));
    let text = room.read("shows/rock.show.toml");
    for line in [
        "view = \"Front\"",
        "flight = [{ to = \"Front\", seconds = 3 }]",
        "file = \"../models/rock.ply\"",
        "up = \"z\"",
    ] {
        assert!(text.lines().any(|found| found == line), "{line} is not in\n{text}");
    }
    assert!(!text.contains("Side"), "{text}");
    room.run("render shows/rock.show.toml --site wall.toml --frames 1");
}

#[test]
fn an_edit_reaches_the_wall_and_the_show_stays_in_its_cue_with_its_clock() {
    let room = gallery();
    let cues =
        ["red", "green", "blue"].map(|name| format!("[[cue]]\nseconds = 900\n[[cue.item]]\nfile = '{name}.png'\n"));
    room.write(DAY, format!("version = 1\n{}", cues.concat()));
    let console = Console::start(&room, GALLERY);
    let cues = console.open(DAY);
    console.ask("document", json!({"play": {"cue": cues[1]}}));
    console.state(|state| is_settled(state) && state["player"]["seconds_left"].as_f64() < Some(899.9));
    console.ask("cue", json!("pause"));
    let before = console.state(|state| state["player"]["is_paused"] == true);

    console.edit(json!({"move_cue": {"cue": cues[1], "to": 0}}));
    console.edit(json!({"remove_cue": cues[0]}));
    console.set(&cues[1], json!({"name": "Meadow"}));
    let player = &console.state(is_settled)["player"];
    assert!(player["current"]["cue"] == 0 && player["cues"][0]["name"] == "Meadow", "{player}");
    assert_eq!(player["seconds_left"], before["player"]["seconds_left"]);
    console.pictures(|pictures| has_color(pictures, GREEN));

    // The cue that follows takes the place of one that is removed.
    console.edit(json!({"remove_cue": cues[1]}));
    console.pictures(|pictures| has_color(pictures, BLUE));
}
