//! The page, as an operator uses it.

use image::RgbImage;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::browser::{ARROW_UP, Browser, DESKTOP, DEVICES, ENTER, PHONE, TABLET};
use super::{BLUE, Console, GALLERY, GREEN, RED, decode, gallery, has_color, is_black, is_near};
use crate::support::{Room, signal, until};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// Waits until the page's own two pictures are as wanted.
#[track_caller]
fn pictures(browser: &Browser<'_>, is_so: impl Fn(&[RgbImage]) -> bool) -> Vec<RgbImage> {
    let mut found = Vec::new();
    let is_reached = || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        let sources =
            browser.evaluate("all('#wall img').filter((it) => it.naturalWidth).map((it) => it.src.split(',')[1])");
        found = sources.as_array().unwrap().iter().filter_map(|text| text.as_str().map(decode)).collect();
        found.len() == 2 && is_so(&found)
    };
    until(is_reached, || format!("{}\n{:?}", browser.evaluate("document.body.innerText"), browser.complaints()));
    found
}

/// The pixels that are not of the background.
fn covered(pictures: &[RgbImage]) -> usize {
    let ground = pictures[0][(0, 0)];
    let differs = |pixel: &&image::Rgb<u8>| (0..3).any(|channel| pixel[channel].abs_diff(ground[channel]) > 20);
    pictures.iter().flat_map(RgbImage::pixels).filter(differs).count()
}

#[test]
fn an_operator_starts_steers_blacks_out_and_stops_a_show_in_chromium() {
    let room = Room::new();
    let Some(browser) = Browser::open(&room) else { return };
    std::fs::create_dir(room.path("models")).unwrap();
    room.write(&format!("models/{MARKUP}.ply"), "not a model");
    room.run("generate models/rock.ply --triangles 2000");
    let site = cyclorama_testbed::wall([2, 1], [160, 120], &[0, 0]);
    room.write("wall.toml", site.replace("'n1'", "'<b>n1'").replace("'d1'", "'<i>d1'"));
    let mut console = Console::start(&room, "--site wall.toml --models models -- --stats live.jsonl");

    browser.go(&console.link);
    browser.until_text("#phase", "Stopped");
    assert_eq!(browser.evaluate("location.hash"), "");

    browser.tap("#models [value='models/rock.ply']");
    browser.until("all('#models [aria-pressed=true]')[0]?.value === 'models/rock.ply'");
    browser.tap("#models .main");
    browser.until_text("#notice", &format!("{MARKUP}.ply could not be shown"));
    browser.keep_screenshot("damaged");
    browser.tap("#models [value='models/rock.ply']");
    browser.until("all('#notice').length === 0");
    browser.tap("[data-panel=displays]");
    browser.tap("#outline");
    let first = pictures(&browser, |pictures| covered(pictures) > 500);
    browser.until_text("#wall .tag", "<i>d1");
    browser.until_text("#wall .task", "<b>n1");

    let [x, y] = browser.middle("#room");
    browser.touch(&[[[x, y], [x + 150.0, y + 40.0]]]);
    pictures(&browser, |now| now[0] != first[0] && now[1] != first[1]);
    browser.tap("#reset");
    pictures(&browser, |now| now == first);
    browser.touch(&[[[x - 150.0, y], [x - 50.0, y]], [[x + 150.0, y], [x + 50.0, y]]]);
    pictures(&browser, |now| (1..covered(&first) / 4).contains(&covered(now)));

    // Viewpoints are saved, named, visited and removed.
    browser.tap("#views");
    browser.enter("#view-name", "<i>Far");
    browser.until_text("#toast", "\"<i>Far\" is kept until the console ends");
    browser.tap("#reset");
    pictures(&browser, |now| now == first);
    browser.tap("#viewpoints button");
    pictures(&browser, |now| (1..covered(&first) / 4).contains(&covered(now)));
    browser.tap("#views");
    browser.enter("#saved-views input", "<i>Away");
    browser.until_text("#viewpoints", "<i>Away");
    browser.keep_screenshot("views");
    browser.tap("#saved-views .remove");
    browser.until("all('#viewpoints button').length === 0");
    browser.tap("#views-dialog .close");

    // The keyboard's focus stays on a control while the page follows its effect.
    let has_focus_and_effect = |selector: &str| {
        browser.until(&format!("all({})[0].matches('[aria-pressed=true]')", json!(selector)));
        assert_eq!(
            browser.evaluate(&format!("document.activeElement.matches({})", json!(selector))),
            true,
            "{selector}"
        );
    };
    for selector in ["#gaits [value=fly]", "#balancers [value=off]", "#tint", "#patterns [value=white]"] {
        browser.evaluate(&format!("all({})[0].focus()", json!(selector)));
        browser.press(ENTER);
        has_focus_and_effect(selector);
    }
    pictures(&browser, |now| has_color(now, super::WHITE));
    browser.tap("#blackout");
    has_focus_and_effect("#blackout");
    pictures(&browser, |now| now.iter().all(is_black));
    browser.until_text("#phase", "blacked out");
    for selector in ["#patterns [value='']", "#tint", "#blackout"] {
        browser.tap(selector);
    }

    // A model's option is beside it, and is still there when the page is loaded again.
    browser.tap("[data-panel=files]");
    let menu = "#models .entry:has([value='models/rock.ply']) select";
    browser.choose(menu, "z");
    console.state(|state| state["options"]["files"]["models/rock.ply"]["up"] == "z");
    browser.go(console.link.split('#').next().unwrap());
    browser.until(&format!("all({})[0]?.value === 'z'", json!(menu)));
    assert_eq!(browser.evaluate("all('#models select')[0].value"), "");

    // A node's crash stays on its card after it has come back. The log can be narrowed to the lines about it.
    signal(room.stats("live.jsonl").last().unwrap().nodes[1].pid, Signal::KILL);
    browser.tap("[data-panel=nodes]");
    browser.until_text(".card:last-child:has(.drawing) .crashes", " crash");
    browser.until(&format!(
        "{}.some((cause) => all('.crashes').at(-1).textContent.includes(cause))",
        json!(super::NODE_CAUSES)
    ));
    for device in DEVICES {
        browser.emulate(device);
        for (panel, text) in [("displays", "Balancing"), ("nodes", "<b>n1"), ("log", MARKUP), ("files", MARKUP)] {
            browser.tap(&format!("[data-panel={panel}]"));
            browser.until_text(&format!("#{panel}"), text);
            browser.inspect(device, panel);
        }
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('img[onerror], i, #wall b, b b').length"), 0);
    browser.emulate(TABLET);
    browser.tap("[data-panel=log]");
    browser.choose("#source", "Node <b>n1");
    browser.until_text("#lines .warning", "The show goes on");
    assert_eq!(browser.evaluate("all('#lines li').every((line) => line.textContent.includes('<b>n1'))"), true);

    browser.tap("#stop");
    browser.tap("#yes");
    browser.until_text("#phase", "Stopped");
    assert_eq!(console.poll()["phase"], "stopped");
    signal(console.process.0.id(), Signal::TERM);
    assert_eq!(console.process.exit_code(), Some(0));
    browser.until_text("#phase", "Unreachable");
    browser.keep_screenshot("unreachable");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}

#[test]
fn a_wrong_link_is_refused_in_words_and_erases_no_good_token() {
    let room = Room::new();
    let Some(browser) = Browser::open(&room) else { return };
    let console = Console::start(&room, "--keep kept");
    let (page, _) = console.link.split_once('#').unwrap();
    let old_link = format!("{page}#{}", "0".repeat(32));
    let open = |link: &str| {
        browser.go("about:blank");
        browser.go(link);
    };

    open(page);
    browser.until_text("#login", "Open the link");
    assert_eq!(browser.evaluate("all('#login-error')[0].textContent"), "");
    browser.enter("#link", &console.token[..31]);
    browser.until_text("#login-error", "not a whole link");
    browser.enter("#link", &old_link);
    browser.until_text("#login-error", "wrong or out of date");
    browser.keep_screenshot("locked");
    browser.enter("#link", &console.link);
    browser.until_text("#phase", "Stopped");

    for link in [old_link, format!("{page}#cut-short")] {
        open(&link);
        browser.until_text("#toast", "That link does not work");
        browser.until_text("#phase", "Stopped");
    }
    open(page);
    browser.until_text("#phase", "Stopped");

    // A console with a new token tells the page that is still open why it is shut out.
    let host = console.host.clone();
    drop(console);
    let _console = Console::of(&room, room.command(crate::support::PROGRAM, &format!("console --listen {host}")));
    browser.until_text("#login-error", "out of date");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}

#[test]
fn an_operator_puts_a_show_together_arranges_it_by_touch_saves_it_and_runs_it_in_chromium() {
    let room = gallery();
    let Some(browser) = Browser::open(&room) else { return };
    let console = Console::start(&room, GALLERY);
    let cues = || console.poll()["document"]["cues"].take();
    let until_cues = |is_so: &dyn Fn(&Value) -> bool| super::watch(&room, cues, is_so);
    let pick = |button: &str, name: &str| {
        browser.tap(button);
        browser.tap(&format!("#picker-files [value='models/{name}']"));
    };
    let until_order = |names: [&str; 3]| {
        browser.until(&format!("all('#cue-list b').map((it) => it.textContent).join() === {}", json!(names.join(","))));
    };
    browser.go(&console.link);

    // Cues come from the list of files and from the picker, and are reordered by finger and by key.
    browser.tap("#models .entry:has([value='models/rock.ply']) .add");
    browser.until_text("#toast", "rock.ply is the last cue");
    browser.tap("[data-panel=cues]");
    pick("#add-cue", "red.png");
    browser.until_text("#cue-list", "red.png");
    browser.tap("#add-title");
    browser.enter("#cue-title", "<i>Welcome");
    browser.enter("#cue-seconds", "900");
    until_cues(&|cues| cues[2]["keys"] == json!({"title": "<i>Welcome", "seconds": 900}));
    browser.tap("#close-editor");
    until_order(["rock.ply", "red.png", "<i>Welcome"]);
    let [x, top] = browser.middle("#cue-list li:nth-child(1) .grip");
    browser.touch(&[[browser.middle("#cue-list li:nth-child(3) .grip"), [x, top - 10.0]]]);
    until_order(["<i>Welcome", "rock.ply", "red.png"]);
    browser.evaluate("all('#cue-list .grip')[2].focus()");
    browser.press(ARROW_UP);
    until_order(["<i>Welcome", "red.png", "rock.ply"]);
    assert_eq!(browser.evaluate("document.activeElement === all('#cue-list .grip')[1]"), true);

    // The rock starts at a view of its own, and turns.
    browser.tap("#cue-list li:nth-child(3) .edit");
    browser.enter("#cue-seconds", "900");
    browser.tap("#show-cue");
    browser.until_text("#show-cue", "On the wall");
    browser.tap("#nearer");
    browser.tap("#views");
    browser.enter("#view-name", "Close");
    browser.until_text("#toast", "part of this cue");
    browser.choose("#cue-view", "Close");
    browser.tap("#motions [value=flight]");
    browser.enter("#legs input", "8");
    until_cues(&|cues| cues[2]["keys"]["flight"] == json!([{"to": "Close", "seconds": 8, "hold": 2}]));
    for device in DEVICES {
        browser.emulate(device);
        browser.middle("#legs");
        browser.inspect(device, "editor");
    }
    browser.emulate(TABLET);
    browser.tap("#motions [value=turntable]");
    until_cues(&|cues| cues[2]["keys"]["turntable"] == 30 && cues[2]["keys"]["flight"].is_null());
    browser.tap("#close-editor");

    // A blue picture is dragged over the red one, and the wall follows.
    browser.tap("#cue-list li:nth-child(2) .edit");
    browser.enter("#cue-seconds", "900");
    pick("#add-item", "blue.png");
    browser.until_text("#items", "blue.png");
    browser.tap("#arrange");
    let has_blue_at = |pictures: &[RgbImage], display: usize, x: u32, y: u32| is_near(&pictures[display][(x, y)], BLUE);
    pictures(&browser, |now| has_blue_at(now, 0, 24, 12) && has_color(&now[1..], RED));
    let blue_rect = || -> [f64; 4] { serde_json::from_value(cues()[1]["keys"]["item"][1]["rect"].take()).unwrap() };
    let until_rect = |is_so: &dyn Fn([f64; 4]) -> bool| until(|| is_so(blue_rect()), || format!("{:?}", blue_rect()));
    browser.until("all('.box').length === 2 && all('.box')[1].offsetHeight < 0.35 * all('#wall')[0].offsetHeight");
    let [x, y] = browser.middle(".box.selected");
    let [middle_x, middle_y] = browser.middle("#wall");
    let wall_width = browser.evaluate("all('#wall')[0].getBoundingClientRect().width").as_f64().unwrap();
    let [to_x, to_y] = [middle_x + wall_width / 4.0, middle_y];
    browser.touch(&[[[x, y], [to_x, to_y]]]);
    until_rect(&|[x, y, width, height]| (x + width / 2.0 - 0.75).abs() < 0.01 && (y + height / 2.0 - 0.5).abs() < 0.01);
    pictures(&browser, |now| has_color(&now[..1], RED) && has_blue_at(now, 1, 32, 24) && !has_blue_at(now, 1, 6, 24));
    browser.touch(&[[[to_x - 40.0, to_y], [to_x - 60.0, to_y]], [[to_x + 40.0, to_y], [to_x + 60.0, to_y]]]);
    until_rect(&|[_, _, width, _]| (width - 0.45).abs() < 0.01);
    pictures(&browser, |now| has_blue_at(now, 1, 8, 24));
    for device in DEVICES {
        browser.emulate(device);
        browser.middle("#room");
        browser.inspect(device, "arranging");
    }
    browser.emulate(TABLET);
    let [x, y] = browser.middle(".selected .corner");
    browser.touch(&[[[x, y], [x - 80.0, y - 30.0]]]);
    until_rect(&|[x, _, width, _]| (x - 0.525).abs() < 0.01 && width < 0.4);
    browser.tap("#arranged");
    console.state(|state| state["player"]["is_paused"] == false);
    browser.tap("#close-editor");

    browser.tap("#save-show");
    browser.enter("#save-name", "Open day");
    browser.until_text("#toast", "Saved as models/Open day.show.toml");
    browser.until_text("#show-about", "· saved");
    std::fs::copy(room.path("models/Open day.show.toml"), room.path("models/copy.show.toml")).unwrap();
    room.run("render models/copy.show.toml --site wall.toml --cue 2 --frames 1 --out saved");
    let saved = ["d0", "d1"].map(|display| room.picture(&format!("saved/{display}/00000.png")));
    assert!(has_color(&saved[..1], RED) && has_blue_at(&saved, 1, 16, 20));

    // The list says what is on and what is next, with a thumbnail of each cue.
    browser.until("all('#cue-list img').filter((it) => it.naturalWidth).length === 3");
    browser.until_text("#cue-list .on", "red.png");
    browser.until_text("#cue-list .next", "rock.ply");
    browser.until_text("#time-left", " left");
    for device in DEVICES {
        browser.emulate(device);
        browser.middle("#room");
        browser.inspect(device, "cues");
    }
    browser.emulate(PHONE);
    browser.tap("#next");
    browser.until_text("#now", "3. rock.ply");
    browser.tap("#pause");
    browser.until_text("#phase", "Paused");
    browser.tap("#cue-list li:nth-child(1) .main");
    browser.until_text("#now", "1. <i>Welcome");
    browser.keep_screenshot("phone-list");
    browser.emulate(DESKTOP);
    browser.tap("#back");
    browser.until_text("#now", "3. rock.ply");

    // Changes that are not saved are not lost without a question.
    pick("#add-cue", "green.png");
    browser.tap("#cue-list li:nth-child(4) .main");
    pictures(&browser, |now| has_color(now, GREEN));
    browser.tap("#new-show");
    browser.until_text("#question", "Discard the changes to Open day?");
    browser.tap("#confirm [value='']");
    browser.tap("#undo");
    browser.until_text("#show-about", "3 cues · 45:00 · saved");
    assert_eq!(browser.evaluate("document.querySelectorAll('i').length"), 0);
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}
