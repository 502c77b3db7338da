//! Headless Chromium, through its WebDriver.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::process::{Pid, Signal};
use serde_json::{Value, json};

use super::http::{connect, exchange};
use crate::support::{Room, Running, skip, until};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server";
/// No name is looked up, so the browser reaches only the addresses that a test gives it.
const NO_NAMES: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE 10.77.0.*";

/// A device, by the size of its screen.
#[derive(Clone, Copy, PartialEq)]
pub struct Device {
    pub name: &'static str,
    pub size: [u32; 2],
}

pub const DESKTOP: Device = Device { name: "desktop", size: [1600, 900] };
pub const TABLET: Device = Device { name: "tablet", size: [1180, 820] };
pub const PHONE: Device = Device { name: "phone", size: [375, 667] };
pub const DEVICES: [Device; 5] = [
    DESKTOP,
    TABLET,
    Device { name: "tablet-upright", size: [820, 1180] },
    PHONE,
    Device { name: "phone-sideways", size: [844, 390] },
];

/// WebDriver's codes for keys that are no letters.
pub const ENTER: &str = "\u{e007}";
pub const ARROW_LEFT: &str = "\u{e012}";
pub const ARROW_UP: &str = "\u{e013}";

pub struct Browser<'a> {
    room: &'a Room,
    driver: Running,
    address: String,
    /// The path of its session.
    session: String,
}

impl<'a> Browser<'a> {
    /// With a tablet's screen, on its side.
    pub fn open(room: &'a Room) -> Option<Self> {
        let mut command = room.command("chromedriver", "--port=0");
        command.env("HOME", room.path("")).env_remove("TMPDIR").process_group(0);
        let Ok(driver) = command.stdout(File::create(room.path("driver.txt")).unwrap()).spawn().map(Running) else {
            skip("chromedriver");
            return None;
        };
        let port =
            || Some(room.read("driver.txt").split_once("successfully on port ")?.1.split_once('.')?.0.to_owned());
        until(|| port().is_some(), || room.read("driver.txt"));
        let mut browser = Self { room, driver, address: format!("127.0.0.1:{}", port()?), session: "/session".into() };
        let profile = format!("--user-data-dir={}", room.path("profile").display());
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let flags: Vec<_> = FLAGS.split_whitespace().chain([NO_NAMES, &profile]).chain(as_root).collect();
        let wanted = json!({
            "acceptInsecureCerts": true,
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        });
        let opened = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("/session/{}", opened["sessionId"].as_str().unwrap());
        browser.emulate(TABLET);
        Some(browser)
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let call = format!("POST {}{path}", self.session);
        let host = format!("Host: {}\r\n", self.address);
        exchange(connect(&self.address), &call, &host, &body.to_string()).unwrap().json()["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn emulate(&self, device: Device) {
        let [width, height] = device.size;
        let is_mobile = device != DESKTOP;
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_mobile});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools("Emulation.setTouchEmulationEnabled", json!({"enabled": is_mobile, "maxTouchPoints": 2}));
    }

    pub fn go(&self, link: &str) {
        self.call("/url", json!({"url": link}));
    }

    /// `all(selector)` gives the elements that are in sight.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let all =
            "const all = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility())";
        self.call("/execute/sync", json!({"script": format!("{all}; return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn until(&self, expression: &str) {
        let is_so = || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.evaluate(expression) == true
        };
        let page = || self.evaluate("document.body.innerText");
        until(is_so, || {
            format!("never {expression}\n{}\n{:?}\n{}", page(), self.complaints(), self.room.read("console.log"))
        });
    }

    #[track_caller]
    pub fn until_text(&self, selector: &str, text: &str) {
        self.until(&format!("all({}).some((it) => it.textContent.includes({}))", json!(selector), json!(text)));
    }

    /// The middle of the first such element, once it can be used.
    #[track_caller]
    pub fn middle(&self, selector: &str) -> [f64; 2] {
        let element = format!("all({})[0]", json!(selector));
        self.until(&format!("{element}?.matches(':not(:disabled)')"));
        let rect = self.evaluate(&format!(
            "({element}.scrollIntoView({{block: 'nearest', inline: 'nearest'}}), {element}.getBoundingClientRect())"
        ));
        [["x", "width"], ["y", "height"]]
            .map(|[at, size]| rect[at].as_f64().unwrap() + rect[size].as_f64().unwrap() / 2.0)
    }

    /// With the mouse, since a loaded machine could draw a finger's tap out into a long press.
    #[track_caller]
    pub fn tap(&self, selector: &str) {
        self.tap_at(self.middle(selector));
    }

    pub fn tap_at(&self, [x, y]: [f64; 2]) {
        for kind in ["mousePressed", "mouseReleased"] {
            self.devtools(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    /// Presses keys, one after another, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.call("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]}));
    }

    /// Types in place of a field's text, and presses Enter.
    #[track_caller]
    pub fn enter(&self, selector: &str, text: &str) {
        self.tap(selector);
        self.evaluate("document.activeElement.select()");
        self.press(&format!("{text}{ENTER}"));
    }

    /// Chooses from a menu, whose list a headless browser does not open.
    #[track_caller]
    pub fn choose(&self, selector: &str, value: &str) {
        let menu = format!("all({})[0]", json!(selector));
        self.until(&format!("[...{menu}?.options ?? []].some((it) => it.value === {})", json!(value)));
        self.evaluate(&format!(
            "Object.assign({menu}, {{value: {}}}).dispatchEvent(new Event('change'))",
            json!(value)
        ));
    }

    /// Checks what every view of the page must have on every device, and keeps a screenshot.
    #[track_caller]
    pub fn inspect(&self, device: Device, view: &str) {
        let name = format!("{}-{view}", device.name);
        self.keep_screenshot(&name);
        let list = |selector: &str, is_wrong: &str| {
            self.evaluate(&format!("all('{selector}').filter((it) => {is_wrong}).map((it) => it.outerHTML)"))
        };
        let small = list("button, select, input", "Math.min(it.offsetWidth, it.offsetHeight) < 44");
        assert_eq!(small, json!([]), "{name} has targets that are too small for a finger");
        assert_eq!(list("main, section, nav", "it.scrollWidth > it.clientWidth"), json!([]), "{name} is too wide");
        assert_eq!(self.evaluate("document.documentElement.scrollWidth"), device.size[0], "{name}");
        let wall_width = self.evaluate("document.getElementById('wall').offsetWidth").as_u64().unwrap();
        assert!(wall_width >= 340, "in {name} the room is {wall_width} pixels wide");
    }

    /// Each finger goes from one point to another.
    pub fn touch(&self, fingers: &[[[f64; 2]; 2]]) {
        for (kind, share) in [("touchStart", 0.0), ("touchMove", 0.5), ("touchMove", 1.0)] {
            let point = |(id, [from, to]): (usize, &[[f64; 2]; 2])| json!({"id": id, "x": from[0] + (to[0] - from[0]) * share, "y": from[1] + (to[1] - from[1]) * share});
            let points: Value = fingers.iter().enumerate().map(point).collect();
            self.devtools("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
        self.devtools("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    /// The errors of scripts and of the content policy, since the last call.
    pub fn complaints(&self) -> Vec<Value> {
        let mut log: Vec<Value> = serde_json::from_value(self.call("/se/log", json!({"type": "browser"}))).unwrap();
        log.retain(|entry| entry["level"] == "SEVERE" && entry["source"] != "network");
        log
    }

    /// For people to look at, in the target folder's `tmp`.
    pub fn keep_screenshot(&self, name: &str) {
        let picture = super::decode(self.devtools("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        picture.save(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("console-{name}.png"))).unwrap();
    }
}

impl Drop for Browser<'_> {
    fn drop(&mut self) {
        let host = format!("Host: {}\r\n", self.address);
        exchange(connect(&self.address), &format!("DELETE {}", self.session), &host, "").ok();
        // The driver's group has the browser in it.
        rustix::process::kill_process_group(Pid::from_child(&self.driver.0), Signal::KILL).ok();
    }
}
