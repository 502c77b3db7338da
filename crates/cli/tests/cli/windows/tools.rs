//! The tools in real windows, by the mouse, the keys and the wand.

use cyclorama::glam::DVec3;
use cyclorama::tools::{Status, Tool};
use rosc::OscType;

use super::cues::{free_port, send_osc, status};
use super::{Desktop, SIZE, screenshot, worst_difference};
use crate::markup::{room_with_cubes, white_pixels};
use crate::rooms::site;
use crate::support::{PROGRAM, Room, until};

/// The cubes' fronts lie in this screen when `path.txt` places them, and one of their units is then 50 pixels long.
const SCREEN: &str = "position = [0, 0]
screen = { lower_left = [-1.6, -1.2, -2], lower_right = [1.6, -1.2, -2], upper_left = [-1.6, 1.2, -2] }";
const PATH: &str = "0 0 0\n1 0 0 -2.2 0 0 0\n";

#[track_caller]
fn await_tools(room: &Room, is_so: impl Fn(&Status) -> bool) -> Status {
    let tools = || serde_json::from_str::<Status>(&room.run("show tools")[0]).unwrap();
    until(|| is_so(&tools()), || format!("{:?}\n{}", tools(), room.read("log")));
    tools()
}

#[test]
fn the_mouse_picks_measures_and_labels_and_the_saved_file_shows_the_same() {
    let room = room_with_cubes();
    let Some(desktop) = Desktop::start(&room) else { return };
    room.write("site.toml", site("", SIZE, &[("only", SCREEN)]));
    room.write("path.txt", PATH);
    room.write("cubes.show.toml", "not ours");
    let options = "--site site.toml --path path.txt";
    room.render("plain", &format!("cubes.gltf {options}"));
    let plain = room.picture("plain/only/00000.png");
    let _view = room.start(desktop.command(PROGRAM, &format!("view cubes.gltf {options}")));
    until(|| worst_difference(&screenshot(&room), &plain) <= 1, || room.read("log"));

    desktop.act("search --name Cyclorama:.only windowfocus --sync key F2 mousemove 310 160 click 1");
    let pick = await_tools(&room, |tools| tools.pick.is_some()).pick.unwrap();
    assert_eq!(pick.name, "Lid");
    assert!(pick.position.unwrap().abs_diff_eq(DVec3::new(2.21, -0.21, 0.5), 0.002), "{pick:?}");
    until(|| screenshot(&room)[(290, 170)] != plain[(290, 170)], || "the lid is not highlighted".into());

    desktop.act("key F6 mousemove 100 140 click 1 mousemove 300 140 click 1");
    assert_eq!(await_tools(&room, |tools| tools.rulers.len() == 1).rulers[0].text, "4.000 m");
    until(|| screenshot(&room)[(150, 140)].0 == [255, 230, 60], || "the ruler is not drawn".into());
    desktop.act("key Delete F7");
    await_tools(&room, |tools| tools.tool == Some(Tool::Label));
    desktop.act("mousemove 200 150 click 1 key q b Return mousemove 100 150 click 1 key Return h F7 F9");
    until(|| room.path("cubes 2.show.toml").exists(), || room.read("log"));
    let saved = room.read("cubes 2.show.toml");
    assert!(["\"qb\"", "\"Bolt#1\"", "file = \"cubes.gltf\""].iter().all(|text| saved.contains(text)), "{saved}");
    assert_eq!(room.read("cubes.show.toml"), "not ours");

    room.write("saved.show.toml", saved);
    room.render("saved", &format!("saved.show.toml {options}"));
    let saved = room.picture("saved/only/00000.png");
    assert!(white_pixels(&saved) > 40);
    until(|| worst_difference(&screenshot(&room), &saved) <= 1, || "the saved file shows something else".into());

    // A drag beside the model steers, and one on it moves it.
    desktop.act("key F3");
    await_tools(&room, |tools| tools.tool == Some(Tool::Move));
    desktop.act("mousemove 300 150 mousedown 1 mousemove 300 200 mousemove 300 250 mouseup 1");
    await_tools(&room, |tools| tools.items[0].is_moved);
    desktop.act("key Delete F3");
    until(|| worst_difference(&screenshot(&room), &saved) <= 1, || "the drag has steered too".into());
    desktop.act("key F6 mousemove 300 150 mousedown 1 mousemove 320 200 mouseup 1 key F6");
    until(|| screenshot(&room)[(300, 130)] != saved[(300, 130)], || "a drag does not steer".into());
}

#[test]
fn the_wand_serves_the_tools_and_the_cues_and_saving_keeps_a_files_comments() {
    let room = room_with_cubes();
    let Some(desktop) = Desktop::start(&room) else { return };
    let port = free_port();
    room.write(
        "site.toml",
        site(&format!("[wand]\nosc = '127.0.0.1:{port}'\naddress = '/wand'"), SIZE, &[("only", SCREEN)]),
    );
    let first =
        "# The day\nversion = 1\nloop = true\n\n[[cue]]\n# The cubes\n[[cue.item]]\nfile = 'cubes.gltf' # small\n";
    let second = "\n# The end\n[[cue]]\n[[cue.item]]\nfile = 'cubes.gltf'\n";
    room.write("day.show.toml", format!("{first}{second}"));
    let _view = room.start(desktop.command(PROGRAM, "view day.show.toml --site site.toml --section y=0.25"));
    await_tools(&room, |tools| !tools.items.is_empty() && tools.sections.len() == 1);
    let frames_pass = || {
        let frames = room.stats("live.jsonl").len();
        until(|| room.stats("live.jsonl").len() > frames + 5, || room.read("log"));
    };
    let press = |button: i32| {
        for state in [1, 0] {
            send_osc(port, "/wand", [0.0, 0.0, -0.3].map(OscType::Float).into());
            send_osc(port, "/wand/button", vec![OscType::Int(button), OscType::Int(state)]);
            frames_pass();
        }
    };

    press(5);
    await_tools(&room, |tools| tools.is_menu_open);
    room.run(r#"show tools {"take":"label"}"#);
    press(0);
    assert_eq!(await_tools(&room, |tools| tools.labels.len() == 1).labels[0].text, "Bolt");
    assert_eq!(status(&room)["cue"], 1);
    room.run("show tools add_box");
    room.run("show tools save");
    let saved = room.read("day.show.toml");
    assert!(saved.ends_with(second) && saved.contains("sections = [") && saved.contains("text = \"Bolt\""), "{saved}");
    assert!(first.lines().all(|line| saved.lines().any(|kept| kept == line)), "{saved}");

    room.run("show next");
    await_tools(&room, |tools| tools.labels.is_empty() && tools.sections.len() == 1 && tools.tool.is_none());
    press(0);
    await_tools(&room, |tools| tools.labels.len() == 1 && tools.sections.len() == 2);

    room.write("day.show.toml", saved.replace("cubes.gltf", "other.gltf"));
    let refusal = String::from_utf8(room.output("show tools save").stderr).unwrap();
    assert!(refusal.contains("no longer has the files"), "{refusal}");
}
