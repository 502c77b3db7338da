//! Editing the looks of volumes and of models with fields.

use std::fs;

use cyclorama_assets::volume::lattice;
use glam::{UVec3, Vec3};
use image::RgbImage;
use serde_json::{Value, json};

use super::browser::{ARROW_UP, Browser, DEVICES, TABLET};
use super::{Console, GALLERY, gallery, is_black, is_near, is_settled};
use crate::support::Room;

const HILL: &str = "models/hill.nrrd";
const DAY: &str = "models/day.show.toml";
const SIDE: u32 = 32;

/// A [`gallery`] with a volume whose values fall from 200 in its middle to 0.
fn laboratory() -> Room {
    let room = gallery();
    let header = format!("NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: {SIDE} {SIDE} {SIDE}\n\n");
    let voxel = |at: UVec3| (200.0 - 12.0 * at.as_vec3().distance(Vec3::splat(16.0))) as u8;
    room.write(HILL, Vec::from_iter(header.bytes().chain(lattice(UVec3::splat(SIDE)).map(voxel))));
    room
}

fn volume(state: &Value) -> &Value {
    &state["player"]["looks"][0]["volume"]
}

impl Console<'_> {
    /// Waits until the second cue's item has the wanted keys, and the wall has followed.
    #[track_caller]
    fn until_keys(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        self.state(|state| is_settled(state) && is_so(&state["document"]["cues"][1]["keys"]["item"][0]))
    }
}

fn has_pixel(pictures: &[RgbImage], is_so: impl Fn([u8; 3]) -> bool) -> bool {
    pictures.iter().flat_map(RgbImage::pixels).any(|pixel| is_so(pixel.0))
}

fn is_green([red, green, blue]: [u8; 3]) -> bool {
    green > 150 && red.max(blue) < 60
}

#[test]
fn a_cues_look_changes_on_the_wall_without_its_file_and_is_saved() {
    let room = laboratory();
    room.write(DAY, "version = 1\n[[cue]]\n[[cue.item]]\nfile = 'hill.nrrd' # the hill\n");
    let console = Console::start(&room, GALLERY);
    let state = console.show(Some(DAY));
    let cue = &state["document"]["cues"][0]["id"];
    let counts = volume(&state)["histogram"]["counts"].as_array().unwrap();
    assert_eq!(counts.iter().map(|count| count.as_u64().unwrap()).sum::<u64>(), u64::from(SIDE).pow(3));
    assert_eq!([&volume(&state)["window"], &volume(&state)["preset"]], [&json!([0.0, 200.0]), &json!("amber")]);

    // Nothing that follows can read the volume again.
    room.write(HILL, "damaged");
    let set = |keys: Value, continues: bool| json!({"set_look": {"cue": cue, "item": 0, "keys": keys, "continues": continues}});
    console.edit(set(json!({"range": [300, 400]}), false));
    console.pictures(|pictures| pictures.iter().all(is_black));
    console.edit(set(json!({"range": [0, 150]}), true));
    console.edit(json!({"set_item": {"cue": cue, "item": 0, "name": "transfer", "value": "plant"}}));
    console.state(|state| volume(state)["preset"] == "plant" && volume(state)["window"][1] == 150.0);
    console.pictures(|pictures| has_pixel(pictures, |[red, green, _]| green > red.saturating_add(30)));
    console.edit(set(json!({"isosurfaces": [{"value": 60, "color": "#00ff00"}], "slices": [{"x": "50%"}]}), false));
    console.pictures(|pictures| has_pixel(pictures, is_green));
    assert!(console.poll()["rejected"].is_null());

    for (keys, cause) in [
        (json!({"file": "rock.ply"}), "cannot be chosen"),
        (json!({"transfer": "/table.csv"}), "cannot be chosen"),
        (json!({"range": [2, 1]}), "two rising numbers"),
        (json!({"colormap": "plaid"}), "no colour map"),
    ] {
        assert!(console.refusal("document", json!({"edit": set(keys, false)})).contains(cause), "{cause}");
    }
    console.ask("document", json!("save"));
    let keys = "range = [0, 150]\ntransfer = \"plant\"\nisosurfaces = [{ color = \"#00ff00\", value = 60 }]\n";
    assert!(
        room.read(DAY).ends_with(&format!("# the hill\n{keys}slices = [{{ x = \"50%\" }}]\n")),
        "{}",
        room.read(DAY)
    );

    // The two ranges were one drag.
    for _ in 0..3 {
        console.ask("document", json!("undo"));
    }
    let state = console.state(|state| is_settled(state) && volume(state)["window"][1] == 200.0);
    assert!(state["document"]["can_undo"] == false && volume(&state)["preset"] == "amber");
}

#[test]
fn a_files_look_is_kept_and_goes_with_it_into_a_show() {
    let room = laboratory();
    fs::create_dir(room.path("kept")).unwrap();
    let options = format!("{GALLERY} --keep kept");
    let keys = json!({"slices": [{"z": "50%"}], "colormap": "Greens_r", "range": [500, 600], "legend": false});
    {
        let console = Console::start(&room, &options);
        console.show(Some(HILL));
        console.ask("look", json!({"file": HILL, "keys": keys}));
        console.state(|state| volume(state)["window"][0] == 500.0);
        assert!(console.refusal("look", json!({"file": HILL, "keys": {"slices": [{"w": 1}]}})).contains("w"));
        assert!(console.refusal("look", json!({"file": "models/red.png", "keys": {"log": true}})).contains("cannot"));
    }
    let console = Console::start(&room, &options);
    console.show(Some(HILL));
    console.pictures(|pictures| has_pixel(pictures, |pixel| is_near(&pixel.into(), [0, 0x44, 0x1b])));
    console.ask("document", json!({"new": {"discard": true}}));
    console.edit(json!({"add_cue": {"file": HILL}}));
    let mut expected = keys;
    expected["file"] = "hill.nrrd".into();
    assert_eq!(console.poll()["document"]["cues"][0]["keys"]["item"][0], expected);
}

#[test]
fn time_steps_share_one_window_and_are_steered_as_a_film_whose_time_outlasts_a_change_of_look() {
    let room = gallery();
    for (step, greatest) in [50, 100, 200].into_iter().enumerate() {
        let header = "NRRD0004\ntype: uchar\nencoding: ascii\ndimension: 3\nsizes: 2 2 3\n\n";
        room.write(
            &format!("models/step_{step}.nrrd"),
            format!("{header}0 0 0 0 {}", format!("{greatest} ").repeat(8)),
        );
    }
    room.write(
        DAY,
        "version = 1\n[[cue]]\nitem = [{ file = 'step_%d.nrrd', fps = 0.001, slices = [{ z = '100%' }] }]\n",
    );
    let console = Console::start(&room, GALLERY);
    let cue = &console.show(Some(DAY))["document"]["cues"][0]["id"];
    let until_grey = |level: u8| console.pictures(|pictures| is_near(&pictures[0][(60, 24)], [level; 3]));
    until_grey(64);
    console.edit(json!({"set_cue": {"cue": cue, "setting": {"ends_with_film": true}}}));
    console.state(is_settled);
    console.ask("cue", json!({"film": {"seek": 1500}}));
    until_grey(128);
    console.edit(json!({"set_look": {"cue": cue, "item": 0, "keys": {"range": [0, 125]}, "continues": false}}));
    until_grey(204);
}

/// A TIFF file of 4 by 4 grey pixels of 16 bits, which follow its header.
fn tiff_of(value: u16) -> Vec<u8> {
    const SHORT: u16 = 3;
    let tags = [(256, 4), (257, 4), (258, 16), (259, 1), (262, 1), (273, 8), (277, 1), (278, 4), (279, 32)];
    let mut words = vec![0x4949, 42, 40, 0];
    words.extend([value; 16]);
    words.push(tags.len() as u16);
    words.extend(tags.into_iter().flat_map(|(tag, number)| [tag, SHORT, 1, 0, number, 0]));
    words.extend([0, 0]);
    words.into_iter().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_folder_of_tiff_slices_is_listed_and_played_as_one_volume() {
    let room = gallery();
    fs::create_dir(room.path("models/stack")).unwrap();
    for slice in 0..24 {
        room.write(&format!("models/stack/slice_{slice:03}.tif"), tiff_of(10 * slice));
    }
    let console = Console::start(&room, GALLERY);
    let catalogue = console.ask("models", Value::Null);
    let files = catalogue["listing"]["files"].as_object().unwrap();
    assert_eq!(Vec::from_iter(files.keys().filter(|name| name.contains("stack"))), ["models/stack"]);
    assert_eq!(files["models/stack"]["kind"], "volume");
    assert_eq!(volume(&console.show(Some("models/stack")))["window"], json!([0.0, 230.0]));
}

#[test]
fn the_pieces_of_a_collection_are_not_listed() {
    let room = gallery();
    fs::create_dir(room.path("models/flow")).unwrap();
    for name in ["flow/a.vtu", "flow/b.vtu", "c.vtp", "d.vtp", "alone.vtu"] {
        room.write(&format!("models/{name}"), "");
    }
    room.write("models/flow.pvd", "<VTKFile><DataSet timestep='0' file='flow/a.vtu'/>\n<DataSet file = \"c.vtp\"/>");
    room.write("models/flow/b.vtu.series", r#"{"files": [{"name": "b.vtu", "time": 0}, {"name" : "../d.vtp"}]}"#);
    let catalogue = Console::start(&room, GALLERY).ask("models", Value::Null);
    let names = catalogue["listing"]["files"].as_object().unwrap().keys();
    let names = Vec::from_iter(names.filter(|name| name.contains("vt") || name.contains("flow")));
    assert_eq!(names, ["models/alone.vtu", "models/flow.pvd", "models/flow/b.vtu.series"]);
}

#[test]
fn an_operator_drags_the_window_the_opacity_and_a_slice_in_chromium() {
    let room = laboratory();
    let Some(browser) = Browser::open(&room) else { return };
    room.write(DAY, "version = 1\n[[cue]]\ntitle = 'Hills'\n[[cue]]\nitem = [{ file = 'hill.nrrd' }]\n");
    let console = Console::start(&room, GALLERY);
    let near =
        |value: &Value, expected: f64, bound: f64| value.as_f64().is_some_and(|it| (it - expected).abs() < bound);
    browser.go(&console.link);
    browser.tap(&format!("#models [value='{DAY}']"));
    browser.tap("#cue-list li:nth-child(2) .edit");
    browser.tap("#items .look");
    browser.until("all('#look-high')[0]?.value === '200' && all('.point').length === 5");
    assert!(browser.evaluate("all('#histogram')[0].getBoundingClientRect().height").as_f64().unwrap() > 100.0);

    let width = browser.evaluate("all('#plot')[0].offsetWidth").as_f64().unwrap();
    let drag = |selector: &str, [right, down]: [f64; 2]| {
        let [x, y] = browser.middle(selector);
        browser.touch(&[[[x, y], [x + right, y + down]]]);
    };
    drag("#window-high", [-width / 2.0, 0.0]);
    console.until_keys(|keys| keys["range"][0] == 0 && near(&keys["range"][1], 100.0, 2.0));
    drag("#window", [width / 4.0, 0.0]);
    console.until_keys(|keys| near(&keys["range"][0], 50.0, 2.0) && near(&keys["range"][1], 150.0, 2.0));
    drag(".point:nth-child(4)", [0.0, 150.0]);
    console.until_keys(|keys| near(&keys["opacities"][3][0], 0.6, 0.01) && keys["opacities"][3][1] == 0);
    browser.evaluate("all('.point')[3].focus()");
    browser.press(&ARROW_UP.repeat(10));
    console.until_keys(|keys| near(&keys["opacities"][3][1], 0.01, 0.002));
    browser.tap("#remove-point");
    console.until_keys(|keys| keys["opacities"].as_array().unwrap().len() == 4);
    browser.choose("#look-preset", "fire");
    console.until_keys(|keys| keys["transfer"] == "fire" && keys["opacities"].is_null());
    browser.until("all('.point').length === 4");
    browser.enter("#look-low", "20");
    console.until_keys(|keys| keys["range"][0] == 20);

    browser.tap("#add-slice-z");
    drag("#slices input", [-40.0, 0.0]);
    console.state(|state| near(&volume(state)["look"]["slices"][0]["share"], 0.3, 0.15));
    browser.choose("#look-map", "Greens");
    browser.tap("#add-isosurface");
    browser.enter("#isosurfaces [type=number]", "90");
    browser.tap("#cloud");
    let state = console.until_keys(|keys| keys["cloud"] == true);
    assert_eq!(volume(&state)["look"]["isosurfaces"][0]["value"], 90.0);
    assert_eq!(state["player"]["looks"][0]["coloring"]["map"], "Greens");
    for device in DEVICES {
        browser.emulate(device);
        browser.inspect(device, "look");
    }

    browser.emulate(TABLET);
    browser.tap("#look-reset");
    console.until_keys(|keys| *keys == json!({"file": "hill.nrrd", "transfer": "fire"}));
    browser.until("all('#slices input').length === 0");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}
