//! The page, as an operator uses it.

use image::RgbImage;
use rustix::process::Signal;

use super::browser::Browser;
use super::{Console, decode, is_black};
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

    browser.go(console.link.split('#').next().unwrap());
    browser.until_text("#login", "Open the link");
    browser.keep_screenshot("locked");
    browser.go(&console.link);
    browser.until_text("#phase", "Stopped");
    assert_eq!(browser.evaluate("location.hash"), "");

    browser.until_text("#models button", MARKUP);
    browser.tap("#models button:nth-child(1)");
    browser.until_text("#overlay", &format!("{MARKUP}.ply"));
    browser.keep_screenshot("failed");
    browser.tap("#models button:nth-child(2)");
    browser.until_text("#phase", "Running");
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
    browser.tap("#save");
    browser.tap("#viewpoints button:nth-child(2)");
    browser.until_text("#viewpoints", "View 2");

    browser.tap("#blackout");
    pictures(&browser, |now| now.iter().all(is_black));
    browser.until_text("#phase", "blacked out");
    browser.tap("[data-panel=displays]");
    browser.tap("#patterns [value=white]");
    pictures(&browser, |now| now.iter().all(|picture| picture.iter().all(|&channel| channel > 250)));
    browser.tap("#patterns [value='']");
    browser.until("all('#patterns [aria-pressed=true]')[0]?.value === ''");

    for (size, name) in [([820, 1180], "upright"), ([1180, 820], "sideways")] {
        browser.resize(size[0], size[1]);
        for (panel, text) in [("displays", "Balancing"), ("nodes", "<b>n1"), ("log", MARKUP), ("shows", MARKUP)] {
            browser.tap(&format!("[data-panel={panel}]"));
            browser.until_text(&format!("#{panel}"), text);
            browser.keep_screenshot(&format!("{name}-{panel}"));
            let small = "all('button, select').filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44).length";
            assert_eq!(browser.evaluate(small), 0, "{panel} has targets that are too small for a finger");
            assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), size[0], "{panel}");
        }
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('img[onerror], i, #wall b, b b').length"), 0);

    // The log's lines are coloured by their level, and can be narrowed to those about one node.
    browser.tap("[data-panel=log]");
    browser.until_text("#lines .error", "the show has failed");
    signal(room.stats("live.jsonl").last().unwrap().nodes[1].pid, Signal::KILL);
    browser.evaluate("Object.assign(all('#source')[0], {value: 'Node <b>n1'}).dispatchEvent(new Event('change'))");
    browser.until_text("#lines .warning", "ended");
    assert_eq!(browser.evaluate("all('#lines li').every((line) => line.textContent.includes('<b>n1'))"), true);

    browser.tap("#stop");
    browser.tap("#yes");
    browser.until_text("#phase", "Stopped");
    assert_eq!(console.poll()["phase"], "stopped");
    signal(console.process.0.id(), Signal::TERM);
    assert_eq!(console.process.exit_code(), Some(0));
    browser.until_text("#phase", "Unreachable");
    browser.keep_screenshot("unreachable");
    assert_eq!(browser.complaints(), Vec::<serde_json::Value>::new());
}
