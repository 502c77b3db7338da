//! The tools by the console, saving what they leave, and a cue's scenery.

use std::fs;

use serde_json::{Value, json};

use super::browser::{Browser, DEVICES, TABLET};
use super::{Console, GALLERY, is_near, is_settled, watch};
use crate::markup::room_with_cubes;
use crate::support::Room;

const CUBES: &str = "models/cubes.gltf";
const DAY: &str = "models/day.show.toml";
const MARKUP: &str = "<img src=x onerror=alert(1)>";
const SHOW: &str = "version = 1
[[cue]] # the cubes
exposure = 1
[[cue.item]]
file = 'cubes.gltf' # three of them
shading = 'unlit'
";

/// A room with a wall in `wall.toml`, and the cubes in the folder `models`.
fn workshop() -> Room {
    let room = room_with_cubes();
    fs::create_dir(room.path("models")).unwrap();
    for name in ["cubes.gltf", "cube.bin"] {
        fs::rename(room.path(name), room.path(&format!("models/{name}"))).unwrap();
    }
    room.write("wall.toml", cyclorama_testbed::wall([2, 1], [160, 120], &[0, 0]));
    room
}

/// Adds nodes to the cubes' file, and makes the last of them the only one at the top.
fn add_nodes(room: &Room, nodes: impl IntoIterator<Item = Value>) {
    let mut gltf: Value = serde_json::from_str(&room.read(CUBES)).unwrap();
    let all = gltf["nodes"].as_array_mut().unwrap();
    all.extend(nodes);
    let last = all.len() - 1;
    gltf["scenes"][0]["nodes"] = json!([last]);
    room.write(CUBES, gltf.to_string());
}

impl Console<'_> {
    #[track_caller]
    fn run_tool(&self, command: Value) -> Value {
        self.ask("tools", json!({"run": command}))
    }

    #[track_caller]
    fn until_tools(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        watch(self.room, || self.run_tool(json!("status")), is_so)
    }

    /// Plays a file, and returns the id of its first item.
    #[track_caller]
    fn show_item(&self, file: &str) -> Value {
        self.show(Some(file));
        self.until_tools(|tools| tools["items"][0]["part_count"] == 3)["items"][0]["id"].clone()
    }

    #[track_caller]
    fn keep_markup(&self) {
        self.ask("tools", json!({"keep": {"discard": false}}));
    }
}

#[test]
fn markup_is_saved_as_an_edit_of_the_open_show_and_the_tools_stay_as_they_are() {
    let room = workshop();
    room.write(DAY, SHOW);
    let console = Console::start(&room, GALLERY);
    let item = console.show_item(DAY);
    let cue = console.poll()["document"]["cues"][0]["id"].clone();
    console.set(&cue, json!({"name": "Cubes"}));
    console.state(is_settled);
    let point = |x: f64| json!({"item": item, "position": [x, 0, 0]});
    console.run_tool(json!({"hide": {"item": item, "part": 1}}));
    console.run_tool(json!({"add_label": {"at": point(1.0 / 3.0), "text": "Crack"}}));
    console.run_tool(json!({"add_ruler": {"from": point(0.0), "to": point(2.0)}}));
    console.run_tool(json!({"add_plane": "y"}));

    assert!(console.refusal("tools", json!({"run": "save"})).contains("a browser cannot"));
    console.keep_markup();
    assert_eq!(room.read(DAY), SHOW);
    console.ask("document", json!("save"));
    let saved = room.read(DAY);
    for text in ["# the cubes", "# three of them", "'unlit'", "\"Cubes\"", "\"Bolt#2\"", "0.3333333333", "sections"] {
        assert!(saved.contains(text), "{text} is not in {saved}");
    }
    console.state(is_settled);
    console.fresh_pictures();
    assert_eq!(console.run_tool(json!("status"))["rulers"][0]["length"], 2.0);

    console.ask("document", json!("undo"));
    console.until_tools(|tools| tools["labels"] == json!([]) && tools["items"][0]["hidden"] == json!([]));

    console.ask("document", json!({"new": {"discard": true}}));
    console.state(is_settled);
    assert!(console.refusal("tools", json!({"keep": {"discard": true}})).contains("not the open one"));
    console.show(None);
    console.fresh_pictures();
    assert!(console.refusal("tools", json!({"keep": {"discard": true}})).contains("demo scene"));
}

#[test]
fn what_the_show_saves_itself_joins_the_consoles_edits_but_other_changes_of_the_file_do_not() {
    let room = workshop();
    room.write(DAY, SHOW);
    let console = Console::start(&room, GALLERY);
    let item = console.show_item(DAY);
    let cue = console.poll()["document"]["cues"][0]["id"].clone();
    console.set(&cue, json!({"name": "Cubes"}));
    console.state(is_settled);
    console.run_tool(json!({"ghost": {"item": item, "part": 2}}));
    room.run("show tools save");
    assert!(room.read(DAY).contains("\"Lid\"") && !room.read(DAY).contains("\"Cubes\""));
    console.ask("document", json!("save"));
    assert!(room.read(DAY).contains("\"Lid\"") && room.read(DAY).contains("\"Cubes\""));

    let by_hand = room.read(DAY).replace("Lid", "Bolt") + "# by hand\n";
    room.write(DAY, &by_hand);
    assert!(console.refusal("document", json!("save")).contains("has changed since it was opened"));
    assert_eq!(room.read(DAY), by_hand);
}

#[test]
fn a_cue_gets_its_scenery_and_a_sky_and_keeps_its_other_keys_through_edits() {
    let room = workshop();
    fs::create_dir(room.path("others")).unwrap();
    room.write("models/quarry.hdr", "");
    room.write("models/studio.exr", "");
    let cue_keys = "sections = [{ point = [0, 0, 0], normal = [0, 1, 0] }]\ncamera = 'Front'";
    let item_keys = "hidden = ['Bolt#1']\nghosted = ['Lid']\nlabels = [{ text = 'A', point = [1, 2, 3] }]\n\
                     variant = 'Red'\nanimation = 2\n";
    room.write(DAY, SHOW.replace("exposure = 1", cue_keys) + item_keys);
    let console = Console::start(&room, &format!("{GALLERY} --models others"));
    let files = &console.ask("models", Value::Null)["listing"]["files"];
    assert!(files["models/quarry.hdr"]["kind"] == "sky" && files["models/studio.exr"]["kind"] == "sky");

    let cue = &console.open(DAY)[0];
    let keys = |index: usize| console.poll()["document"]["cues"][index]["keys"].clone();
    let mut expected = keys(0);
    let scenery = json!({"background": "#203040", "ground": true, "sun": [10, 20.5], "exposure": -1});
    for (key, value) in scenery.as_object().unwrap() {
        console.set(cue, json!({key: value}));
        expected[key] = value.clone();
    }
    let too_low = json!({"edit": {"set_cue": {"cue": cue, "setting": {"sun": [0, -5]}}}});
    assert!(console.refusal("document", too_low).contains("from 0 to 90 degrees"));
    console.edit(json!({"add_item": {"cue": cue, "file": "models/quarry.hdr"}}));
    console.edit(json!({"move_item": {"cue": cue, "item": 1, "to": 0}}));
    console.edit(json!({"set_item": {"cue": cue, "item": 1, "name": "up", "value": "z"}}));
    console.edit(json!({"add_cue": {"file": null}}));
    console.edit(json!({"move_cue": {"cue": cue, "to": 1}}));
    console.ask("document", json!({"save_as": {"folder": "others", "name": "Copy"}}));
    console.open(DAY);
    console.open("others/Copy.show.toml");
    expected["item"][0]["file"] = json!("../models/cubes.gltf");
    expected["item"][0]["up"] = json!("z");
    expected["item"].as_array_mut().unwrap().insert(0, json!({"file": "../models/quarry.hdr"}));
    assert_eq!(keys(1), expected);
}

/// Taps the left cube for a `side` of -1, the middle one for 0, and the right one for 1.
fn tap_cube(browser: &Browser<'_>, side: f64) {
    let [x, y] = browser.middle("#wall");
    let width = browser.evaluate("all('#wall')[0].offsetWidth").as_f64().unwrap();
    browser.tap_at([x + side * 0.14 * width, y]);
}

fn drag(browser: &Browser<'_>, selector: &str, right: f64) {
    let [x, y] = browser.middle(selector);
    browser.touch(&[[[x, y], [x + right, y]]]);
}

fn inspect(browser: &Browser<'_>, view: &str) {
    for device in DEVICES {
        browser.emulate(device);
        browser.inspect(device, view);
    }
    browser.emulate(TABLET);
}

#[test]
fn an_operator_picks_hides_moves_cuts_measures_labels_and_saves_in_chromium() {
    let room = workshop();
    let Some(browser) = Browser::open(&room) else { return };
    add_nodes(&room, [json!({"name": MARKUP, "children": [0, 1, 2]})]);
    let console = Console::start(&room, GALLERY);
    let take = |tool: &str| {
        browser.tap(&format!("#tool-choices [value={tool}]"));
        browser.until(&format!("all('#tool-choices [aria-pressed=true]')[0]?.value === '{tool}'"));
    };
    browser.go(&console.link);
    browser.tap(&format!("#models [value='{CUBES}']"));
    browser.tap("[data-panel=tools]");
    browser.until_text("#part-list b", MARKUP);

    tap_cube(&browser, 1.0);
    browser.until_text("#pick-name", "Lid");
    browser.until_text("#part-list [aria-pressed=true]", "Lid");
    browser.tap("#isolate-pick");
    browser.until("all('.part.off').length === 2");
    inspect(&browser, "parts");
    browser.tap("#show-all");
    browser.until("all('.part.off').length === 0");
    browser.tap("#ghost-pick");
    console.until_tools(|tools| tools["items"][0]["ghosted"] == json!([3]));
    browser.until_text("#part-list small", "ghosted");
    browser.tap("#show-pick");
    browser.until("!all('#part-list')[0].textContent.includes('ghosted')");
    browser.tap(".part:nth-child(4) .shown");
    console.until_tools(|tools| tools["items"][0]["hidden"] == json!([2]) && tools["items"][0]["ghosted"] == json!([]));
    tap_cube(&browser, 0.0);
    browser.until_text("#toast", "The ray hits nothing");

    take("ruler");
    tap_cube(&browser, -1.0);
    browser.until_text("#tool-hint", "other end");
    tap_cube(&browser, 1.0);
    let ruler = console.until_tools(|tools| tools["rulers"][0].is_object())["rulers"][0].clone();
    assert!((3.0..5.0).contains(&ruler["length"].as_f64().unwrap()), "{ruler}");
    browser.until_text("#ruler-list", ruler["text"].as_str().unwrap());

    take("label");
    browser.enter("#label-text", "Crack");
    tap_cube(&browser, -1.0);
    browser.until("all('#label-list input')[0]?.value === 'Crack'");
    browser.enter("#label-list input", MARKUP);
    console.until_tools(|tools| tools["labels"][0]["text"] == MARKUP);
    inspect(&browser, "labels");

    take("move");
    let least_x = |tools: &Value| tools["bounds"][0][0].as_f64().unwrap();
    drag(&browser, "#jogs input", 60.0);
    console.until_tools(|tools| least_x(tools) > -2.0);
    browser.until("all('#put-back[aria-disabled=false]').length === 1");
    browser.tap("#put-back");
    console.until_tools(|tools| (least_x(tools) + 2.5).abs() < 1e-3);

    take("section");
    browser.tap("#add-plane-y");
    browser.tap("#section-list .flip");
    console.until_tools(|tools| tools["sections"][0]["cut"]["plane"]["normal"][1] == -1.0);
    drag(&browser, "#section-list input", -100.0);
    console.until_tools(|tools| tools["sections"][0]["cut"]["plane"]["point"][1].as_f64().unwrap() < -0.2);
    browser.tap("#add-box");
    browser.choose("#section-list select", "x");
    drag(&browser, "#section-list .jog", 60.0);
    let size = |tools: &Value, axis: usize| tools["sections"][1]["cut"]["box"]["size"][axis].as_f64().unwrap();
    console.until_tools(|tools| size(tools, 0) > 3.0 && size(tools, 1) < 0.6);
    browser.tap("#add-box");
    browser.until_text("#toast", "8 planes in all");
    inspect(&browser, "sections");
    browser.tap("#section-list li:nth-child(2) .remove");
    browser.until("all('#section-list li').length === 1");

    browser.tap("#save-markup");
    browser.enter("#save-name", "Review");
    browser.until_text("#toast", "Saved as models/Review.show.toml");
    let saved = room.read("models/Review.show.toml");
    for text in ["file = \"cubes.gltf\"", "\"Bolt#2\"", MARKUP, "normal = [0, -1, 0]", "view = \"Start\""] {
        assert!(saved.contains(text), "{text} is not in {saved}");
    }
    assert!(!saved.contains("seconds"), "{saved}");
    console.state(|state| is_settled(state) && state["shown"]["file"] == "models/Review.show.toml");
    console.until_tools(|tools| tools["labels"][0]["text"] == MARKUP && tools["items"][0]["hidden"] == json!([2]));

    browser.tap("[data-panel=cues]");
    browser.tap("#cue-list .edit");
    browser.choose("#cue-background", "color");
    browser.choose("#cue-ground", "true");
    browser.enter("#cue-sun-up", "10");
    browser.enter("#cue-exposure", "99");
    browser.until_text("#toast", "the show is unchanged");
    browser.until("all('#cue-exposure')[0].value === '' && all('#cue-sun-right')[0].value === '-40'");
    let keys = console.poll()["document"]["cues"][0]["keys"].clone();
    assert_eq!(json!([keys["background"], keys["ground"], keys["sun"]]), json!(["#203040", true, [-40, 10]]));
    console.pictures(|pictures| is_near(&pictures[0][(0, 0)], [0x20, 0x30, 0x40]));
    inspect(&browser, "scenery");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}

#[test]
fn a_tree_of_many_parts_is_listed_by_pages_and_searched_in_chromium() {
    const COUNT: usize = 2000;
    let room = workshop();
    let Some(browser) = Browser::open(&room) else { return };
    let rivet = |number: usize| json!({"name": format!("Rivet {number}"), "mesh": 0, "translation": [number, 0, 0]});
    let hull = json!({"name": "Hull", "children": Vec::from_iter(3..3 + COUNT)});
    add_nodes(&room, (0..COUNT).map(rivet).chain([hull]));
    let console = Console::start(&room, GALLERY);
    browser.go(&console.link);
    browser.tap(&format!("#models [value='{CUBES}']"));
    browser.tap("[data-panel=tools]");
    browser.until_text(".more", "1900 more");
    browser.tap(".more");
    browser.until("all('.part .main').length === 202");

    browser.enter("#part-search", "RIVET 19");
    browser.until_text("#parts-note", "The first 100 of 111");
    browser.enter("#part-search", "rivet 1999");
    browser.until("all('.part').length === 1");
    browser.tap(".part .main");
    browser.until_text("#pick-name", "Rivet 1999");
    browser.enter("#part-search", " ");
    browser.until("all('.part .main').length === 203");
    browser.until_text("#part-list [aria-pressed=true]", "Rivet 1999");
    browser.tap(".part:nth-child(2) .fold");
    browser.until("all('.part').length === 2");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}
