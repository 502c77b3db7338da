//! Films and live pictures under the console.

use std::fs;
use std::net::UdpSocket;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::browser::{ARROW_LEFT, Browser, DEVICES, PHONE};
use super::{BLUE, Console, GALLERY, GREEN, RED, decode, gallery, has_color, is_near, is_settled, loopback, watch};
use crate::support::{Room, Running, signal};

const FILM: &str = "models/film.mp4";
const DAY: &str = "models/day.show.toml";
const PASSWORD: &str = "opensesame42";

fn plain_source([red, green, blue]: [u8; 3]) -> String {
    format!("color=0x{red:02x}{green:02x}{blue:02x}:size=160x60")
}

/// A [`gallery`] with a film that is red, green and then blue, for 1,000 seconds each.
fn cinema() -> Option<Room> {
    let room = gallery();
    let [red, green, blue] = [RED, GREEN, BLUE].map(|color| format!("{}:rate=1:duration=1000", plain_source(color)));
    let graph = format!("{red}[r];{green}[g];{blue}[b];[r][g][b]concat=n=3");
    room.run_tool("ffmpeg", &format!("-f lavfi -i {graph} -g 10 -preset ultrafast {FILM}")).then_some(room)
}

impl Console<'_> {
    #[track_caller]
    fn steer_film(&self, command: Value) {
        self.ask("cue", json!({"film": command}));
    }

    #[track_caller]
    fn until_film_at(&self, seconds: f64) {
        self.state(|state| state["player"]["film"]["seconds"] == seconds);
    }

    fn cue_keys(&self, index: usize) -> Value {
        self.poll()["document"]["cues"][index]["keys"].take()
    }
}

#[test]
fn a_film_is_listed_played_and_steered_and_its_volume_outlasts_a_crash() {
    let Some(room) = cinema() else { return };
    room.run_tool("ffmpeg", &format!("-i {FILM} -t 2 -c copy models/stream.ts"));
    room.write("models/script.ts", "Globals.answer = 42;");
    let console = Console::start(&room, GALLERY);
    let catalogue = console.ask("models", Value::Null);
    let kinds = [FILM, "models/stream.ts", "models/script.ts"].map(|name| &catalogue["listing"]["files"][name]["kind"]);
    assert_eq!(json!(kinds), json!(["film", "film", null]));
    assert_eq!(catalogue["choices"]["film"], json!(["picture", "stereo"]));

    console.show(Some(FILM));
    console.pictures(|pictures| has_color(pictures, RED));
    console.ask("cue", json!("pause"));
    console.steer_film(json!({"seek": 1500}));
    console.pictures(|pictures| has_color(pictures, GREEN));
    console.steer_film(json!({"skip": 1000}));
    console.pictures(|pictures| has_color(pictures, BLUE));
    console.until_film_at(2500.0);
    assert!(console.refusal("cue", json!({"film": {"speed": 100}})).contains("speed must be from"));

    console.steer_film(json!({"volume": {"level": 0.25, "fade": 0}}));
    let show = console.state(|state| state["player"]["volume"] == 0.25)["show"].clone();
    signal(console.show_pid(), Signal::KILL);
    let state = console.state(|state| is_settled(state) && state["show"] != show);
    assert_eq!(state["player"]["volume"], 0.25);

    console.show(Some("models/red.png"));
    assert_eq!(console.refusal("cue", json!({"film": {"seek": 0}})), "the cue on the wall has no film");
}

#[test]
fn a_cue_lasts_as_long_as_its_film_and_takes_its_sound_and_subtitles_along() {
    let Some(room) = cinema() else { return };
    fs::create_dir(room.path("models/inner")).unwrap();
    room.run_tool("ffmpeg", "-f lavfi -i sine=duration=1 models/inner/tone.wav");
    room.write("models/inner/words.srt", "1\n00:00:05,000 --> 00:00:06,000\nHello\n");
    for number in 1..=2 {
        fs::copy(room.path("models/green.png"), room.path(&format!("models/inner/frame_{number}.png"))).unwrap();
    }
    let item = "{ file = 'frame_%d.png', fps = 0.1, sound = 'tone.wav', subtitles = 'words.srt' }";
    room.write("models/inner/day.show.toml", format!("version = 1\n[[cue]]\nseconds = 'Film'\nitem = [{item}]\n"));
    let console = Console::start(&room, GALLERY);
    let numbered = &console.open("models/inner/day.show.toml")[0];
    let film = console.edit(json!({"add_cue": {"file": FILM}}));
    assert_eq!(console.cue_keys(0)["seconds"], "film");
    assert_eq!(console.cue_keys(1), json!({"seconds": "film", "item": [{"file": "../film.mp4"}]}));

    let cues = console.poll()["document"]["cues"].take();
    let keys = json!([cues[0]["preview"], cues[1]["preview"]]);
    let is_complete = |previews: &Value| previews.as_object().unwrap().len() == 2;
    let previews = watch(&room, || console.ask("previews", keys.clone()), is_complete);
    for (index, color) in [GREEN, RED].into_iter().enumerate() {
        assert_eq!(cues[index]["kinds"], json!(["film"]));
        let preview = previews[keys[index].as_str().unwrap()].as_str().expect("it has a thumbnail");
        assert!(has_color(&[decode(preview)], color), "cue {index}");
    }

    console.edit(json!({"set_item": {"cue": numbered, "item": 0, "name": "picture", "value": "dome"}}));
    console.ask("document", json!({"save_as": {"folder": "models", "name": "day"}}));
    for path in ["inner/frame_%d.png", "inner/tone.wav", "inner/words.srt"] {
        assert!(room.read(DAY).contains(path), "{}", room.read(DAY));
    }

    // No edit leaves a cue waiting for the end of a film that it lacks.
    console.set(&film, json!({"seconds": 5}));
    console.set(&film, json!({"ends_with_film": true}));
    console.edit(json!({"add_item": {"cue": film, "file": "models/red.png"}}));
    assert_eq!(console.cue_keys(1)["seconds"], "film");
    console.edit(json!({"remove_item": {"cue": film, "item": 0}}));
    assert_eq!(console.cue_keys(1)["seconds"], 10);
    let setting = json!({"edit": {"set_cue": {"cue": film, "setting": {"ends_with_film": true}}}});
    assert!(console.refusal("document", setting).contains("has no film"));
}

#[test]
fn a_film_has_no_picture_sound_or_subtitles_from_outside_the_folders() {
    let room = gallery();
    fs::copy(room.path("models/red.png"), room.path("private.png")).unwrap();
    symlink("green.png", room.path("models/frame_01.png")).unwrap();
    let write_show = |keys| room.write(DAY, format!("version = 1\n[[cue]]\nitem = [{{ {keys} }}]\n"));
    write_show("file = 'frame_##.png'");
    let console = Console::start(&room, GALLERY);
    let cue = &console.open(DAY)[0];

    symlink("../private.png", room.path("models/frame_02.png")).unwrap();
    for request in [json!({"play": {"cue": cue}}), json!({"edit": {"set_loop": true}})] {
        assert!(console.refusal("document", request).contains("frame_02.png, which is outside"));
    }
    for keys in [
        "file = 'frame_%02d.png'",
        "file = '../frame_%d.png'",
        "file = 'film.mp4', sound = '../tone.wav'",
        "file = 'film.mp4', subtitles = '../words.srt'",
    ] {
        write_show(keys);
        assert!(console.refusal("start", json!({"model": DAY})).contains("outside the console's folders"), "{keys}");
    }
    assert_eq!(console.poll()["phase"], "stopped");
}

#[test]
fn only_a_live_address_that_was_given_is_opened_and_no_browser_learns_its_password() {
    let Some(room) = cinema() else { return };
    let place = UdpSocket::bind((loopback(), 0)).unwrap().local_addr().unwrap();
    let address = format!("srt://{place}?passphrase={PASSWORD}");
    let sender = format!("-v error -nostdin -re -f lavfi -i {} -g 5 -tune zerolatency -f mpegts", plain_source(GREEN));
    let _sender = Running(room.command("ffmpeg", &format!("{sender} {address}&mode=listener")).spawn().unwrap());
    let write_show =
        |address: &str| room.write(DAY, format!("version = 1\n[[cue]]\nitem = [{{ live = '{address}' }}]\n"));
    let assert_is_refused = |console: &Console<'_>| {
        let open = json!({"open": {"name": DAY, "discard": true}});
        for refusal in [console.refusal("start", json!({"model": DAY})), console.refusal("document", open)] {
            assert!(refusal.contains(&format!("srt://{place},")) && refusal.contains("--live"), "{refusal}");
            assert!(!refusal.contains(PASSWORD), "{refusal}");
        }
    };
    write_show(&address);
    assert_is_refused(&Console::start(&room, GALLERY));
    let console = Console::start(&room, &format!("{GALLERY} --live {address}"));
    write_show(&format!("{address}&latency=1"));
    assert_is_refused(&console);

    write_show(&address);
    let cue = &console.open(DAY)[0];
    let name = format!("srt {place}");
    console.edit(json!({"set_item": {"cue": cue, "item": 0, "name": "picture", "value": "wall"}}));
    console.edit(json!({"add_cue": {"file": name}}));
    console.ask("document", json!("save"));
    assert_eq!(room.read(DAY).matches(&address).count(), 2, "{}", room.read(DAY));
    let described = &console.poll()["document"]["cues"][1];
    assert_eq!(described["keys"], json!({"item": [{"live": format!("srt://{place}")}]}));
    assert!(described["preview"].is_null() && described["kinds"] == json!(["live"]), "{described}");

    console.ask("option", json!({"of": {"file": name}, "name": "picture", "value": "wall"}));
    console.show(Some(&name));
    let state = console.state(|state| super::thumbnails(state).iter().any(|it| is_near(&it[(32, 24)], GREEN)));
    console.show(Some(DAY));
    for answer in [state, console.poll(), console.ask("models", Value::Null)] {
        assert!(!answer.to_string().contains(PASSWORD), "{answer}");
    }
}

#[test]
fn an_operator_steers_a_film_by_touch_and_by_keys_in_chromium() {
    let Some(room) = cinema() else { return };
    let Some(browser) = Browser::open(&room) else { return };
    // This source is only listed and edited, and is never opened.
    let console = Console::start(&room, &format!("{GALLERY} --live srt://{}:9000?passphrase={PASSWORD}", loopback()));
    browser.go(&console.link);
    browser.tap(&format!("#models [value='{FILM}']"));
    browser.until_text("#film-length", "50:00");
    browser.tap("#film-pause");
    browser.until_text("#phase", "Paused");

    browser.emulate(PHONE);
    let [x, y] = browser.middle("#seek");
    browser.touch(&[[[x - 60.0, y], [x, y]]]);
    console.pictures(|pictures| has_color(pictures, GREEN));
    console.steer_film(json!({"seek": 1500}));
    browser.until_text("#seek-text", "25:00");
    browser.tap("#skip-on");
    console.until_film_at(1510.0);
    browser.evaluate("all('#seek')[0].focus()");
    browser.press(ARROW_LEFT);
    console.until_film_at(1505.0);
    browser.tap("#skip-back");
    browser.until_text("#seek-text", "24:55");
    browser.choose("#speed", "2");
    browser.evaluate("all('#volume')[0].focus()");
    browser.press(&ARROW_LEFT.repeat(4));
    console.state(|state| state["player"]["volume"] == 0.8 && state["player"]["film"]["speed"] == 2.0);
    for device in DEVICES {
        browser.emulate(device);
        browser.inspect(device, "film");
    }

    // The second file is added before the page has heard of the new show.
    let add = |value: &str| format!("all(\"#models .entry:has([value^='{value}']) .add\")[0].click()");
    browser.evaluate(&format!("({}, {})", add(FILM), add("srt")));
    browser.until_text("#toast", "last cue");
    browser.tap("[data-panel=cues]");
    browser.until_text("#show-about", "2 cues · 1 film");
    browser.until_text("#cue-list li:first-child", "As long as its film");
    browser.tap("#cue-list li:nth-child(2) .edit");
    browser.until_text("#items", "srt://127.");
    browser.keep_screenshot("live-editor");
    browser.tap("#close-editor");
    browser.tap("#cue-list .edit");
    browser.enter("#cue-seconds", "20");
    browser.until("all('#ends-with-film[aria-pressed=false]').length === 1");
    browser.tap("#ends-with-film");
    browser.until("all('#cue-seconds')[0].value === ''");

    console.edit(json!({"remove_cue": console.poll()["document"]["cues"][1]["id"]}));
    browser.tap("#show-cue");
    browser.until_text("#show-cue", "On the wall");
    console.steer_film(json!({"seek": 1500}));
    browser.until("Math.abs(all('#elapsed')[0]?.value - 0.5) < 0.05 && all('#film-pause').length === 0");
    for device in DEVICES {
        browser.emulate(device);
        browser.inspect(device, "film-cue");
    }
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}
