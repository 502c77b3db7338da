//! Windows under a window manager, under Wayland, and on monitors that come and go.

use std::process::{Command, Stdio};

use image::{GenericImage, RgbImage};
use x11rb::connection::Connection;
use x11rb::protocol::randr::{ConnectionExt as _, Rotation};
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _, MapState, Window};
use x11rb::rust_connection::RustConnection;

use super::{Desktop, SIZE, screenshot, worst_difference};
use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, Running, skip, until};

const SHOW: &str = "rock.ply --site site.toml";
/// Its rows would show any stretching, and any shift by one pixel.
const INTERLEAVED: &str = "stereo = 'rows'";

/// Writes a site of one display called "a", and returns its picture.
fn write_site(room: &Room, size: [u32; 2], keys: &str) -> RgbImage {
    room.write("site.toml", site("viewer.eye_separation = 0.3", size, &[("a", format!("{SCREEN}\n{keys}"))]));
    room.render("out", SHOW);
    room.picture("out/a/00000.png")
}

#[track_caller]
fn await_screen(room: &Room, picture: &RgbImage, [x, y]: [u32; 2]) {
    let part = || screenshot(room).sub_image(x, y, picture.width(), picture.height()).to_image();
    until(
        || worst_difference(&part(), picture) <= 1,
        || format!("the picture is not at {x}, {y}\n{}", room.read("log")),
    );
}

#[track_caller]
fn await_warning(room: &Room, words: &str) {
    until(|| room.read("log").contains(words), || room.read("log"));
}

/// However slow the machine is, frames that wait for a 60 Hz refresh cannot come faster than it.
#[track_caller]
fn assert_paced(room: &Room) {
    const FRAMES: usize = 30;
    let before = room.stats("live.jsonl").len();
    until(|| room.stats("live.jsonl").len() >= before + FRAMES, || room.read("log"));
    let total_ms: f64 = room.stats("live.jsonl")[before..][..FRAMES].iter().map(|frame| frame.frame_ms).sum();
    assert!(total_ms > FRAMES as f64 * 14.0, "{total_ms} ms");
}

impl Desktop<'_> {
    fn connect(&self) -> (RustConnection, Window) {
        let (server, screen) = RustConnection::connect(Some(&self.name)).unwrap();
        let root = server.setup().roots[screen].root;
        (server, root)
    }

    /// The first number in a property of a window.
    fn property(&self, window: Window, name: &str) -> Option<u32> {
        let (server, _) = self.connect();
        let atom = server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        server.get_property(false, window, atom, AtomEnum::ANY, 0, 1).unwrap().reply().unwrap().value32()?.next()
    }

    fn window(&self) -> Window {
        let found = self.command("xdotool", "search --name Cyclorama:.a").output().unwrap().stdout;
        String::from_utf8(found).unwrap().trim().parse().unwrap()
    }

    /// Starts a program of the desktop, whose files stay in the room.
    fn launch(&self, program: &str, arguments: &str) -> Option<Running> {
        let mut command = self.command(program, arguments);
        command.env("XDG_RUNTIME_DIR", self.room.path("")).env("HOME", self.room.path(""));
        let running = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Running);
        running.map_err(|_| skip(program)).ok()
    }

    /// `rules` is what Openbox does to every new window.
    fn start_openbox(&self, rules: &str) -> Option<Running> {
        let rules = format!("<applications><application class='*'>{rules}</application></applications>");
        self.room
            .write("rc.xml", format!("<openbox_config xmlns='http://openbox.org/3.4/rc'>{rules}</openbox_config>"));
        let openbox = self.launch("openbox", "--sm-disable --config-file rc.xml")?;
        let (_, root) = self.connect();
        until(|| self.property(root, "_NET_WORKAREA").is_some(), || "Openbox does not start".into());
        Some(openbox)
    }

    /// Weston's one output fills the X screen, and has `scale` pixels to each of its own units.
    fn start_weston(&self, scale: u32) -> Option<Running> {
        self.room.write("weston.ini", "[shell]\npanel-position=none\nstartup-animation=none\nlocking=false\n");
        let [width, height] = SIZE.map(|side| side / scale);
        let output = format!("--backend=x11-backend.so --use-pixman --width={width} --height={height} --scale={scale}");
        let config = self.room.path("weston.ini");
        let weston = self.launch("weston", &format!("{output} --socket=wayland-test --config={}", config.display()))?;
        until(|| self.room.path("wayland-test").exists(), || "Weston does not start".into());
        Some(weston)
    }
}

fn view_on_wayland(room: &Room) -> Command {
    let mut command = room.command(PROGRAM, &format!("view {SHOW}"));
    command.env("XDG_RUNTIME_DIR", room.path("")).env("WAYLAND_DISPLAY", "wayland-test");
    command
}

#[test]
fn under_openbox_a_window_keeps_its_position_and_its_pixels() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(_openbox) = desktop.start_openbox("<position force='yes'><x>200</x><y>150</y></position>") else { return };
    let picture = write_site(&room, [120, 90], &format!("{INTERLEAVED}\nposition = [31, 17]"));
    let mut view = room.start(desktop.command(PROGRAM, &format!("view {SHOW}")));
    await_screen(&room, &picture, [31, 17]);
    let window = desktop.window();
    assert_eq!(desktop.property(window, "_NET_WM_BYPASS_COMPOSITOR"), Some(1));
    assert_paced(&room);

    desktop.act(&format!("windowmove {window} 150 100"));
    // The window manager takes requests in order, so it has moved the window by the time that it has minimised it.
    desktop.act(&format!("windowminimize {window}"));
    await_warning(&room, "display \"a\" shows nothing, because its window is covered or minimised");
    desktop.act(&format!("windowactivate --sync {window}"));
    await_screen(&room, &picture, [31, 17]);
    desktop.act("keydown Escape");
    assert_eq!(view.exit_code(), Some(0), "{}", room.read("log"));
}

#[test]
fn under_openbox_a_monitor_is_filled_and_a_stretched_window_is_named() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(_openbox) = desktop.start_openbox("") else { return };
    let picture = write_site(&room, SIZE, &format!("{INTERLEAVED}\nmonitor = 0"));
    let view = room.start(desktop.command(PROGRAM, &format!("view {SHOW}")));
    await_screen(&room, &picture, [0, 0]);
    drop(view);

    std::fs::remove_file(room.path("live.jsonl")).unwrap();
    write_site(&room, [120, 90], "monitor = 0");
    let _view = room.start(desktop.command(PROGRAM, &format!("view {SHOW}")));
    await_warning(&room, "display \"a\" is stretched from 120x90 to 400x300 pixels");
}

#[test]
fn a_monitor_that_is_unplugged_is_named_and_is_taken_again_when_it_returns() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(_openbox) = desktop.start_openbox("") else { return };
    let picture = write_site(&room, SIZE, "monitor = 0");
    let _view = room.start(desktop.command(PROGRAM, &format!("view {SHOW}")));
    await_screen(&room, &picture, [0, 0]);

    let (server, root) = desktop.connect();
    let screen = server.randr_get_screen_resources(root).unwrap().reply().unwrap();
    let drive = |mode, outputs: &[_]| {
        let crtc = screen.crtcs[0];
        let time = screen.config_timestamp;
        server.randr_set_crtc_config(crtc, 0, time, 0, 0, mode, Rotation::ROTATE0, outputs).unwrap().reply().unwrap();
    };
    let window = desktop.window();
    drive(x11rb::NONE, &[]);
    await_warning(&room, "display \"a\" shows nothing, because its monitor screen is unplugged");
    let map_state = || server.get_window_attributes(window).unwrap().reply().unwrap().map_state;
    until(|| map_state() == MapState::UNMAPPED, || "the window could cover another display".into());

    drive(screen.modes[0].id, &screen.outputs);
    until(|| map_state() == MapState::VIEWABLE, || "the window does not come back".into());
    await_screen(&room, &picture, [0, 0]);
}

#[test]
fn under_weston_a_monitor_is_filled_at_its_pace_and_keys_arrive() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(_weston) = desktop.start_weston(1) else { return };
    let picture = write_site(&room, SIZE, &format!("{INTERLEAVED}\nmonitor = 0"));
    let mut view = room.start(view_on_wayland(&room));
    desktop.act("mousemove 399 299");
    await_screen(&room, &picture, [0, 0]);
    assert_paced(&room);
    desktop.act("key b");
    await_screen(&room, &RgbImage::new(SIZE[0], SIZE[1]), [0, 0]);
    desktop.act("keydown Escape");
    assert_eq!(view.exit_code(), Some(0), "{}", room.read("log"));
}

#[test]
fn under_weston_a_scaled_desktop_does_not_stretch_a_window() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(_weston) = desktop.start_weston(2) else { return };
    // Wayland chooses a window's place, so this one leaves it no choice.
    let picture = write_site(&room, SIZE, &format!("{INTERLEAVED}\nposition = [0, 0]"));
    let _view = room.start(view_on_wayland(&room));
    desktop.act("mousemove 399 299");
    await_screen(&room, &picture, [0, 0]);
}
