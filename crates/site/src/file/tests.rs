use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Choice, Curved, Eye, Projection, Shape, Site, Window};

const ROOM: &str = r#"version = 1
[viewer]
position = [0, 1.6, 0]
[[node]]
name = "a"
[[node]]
name = "spare"
host = "render1"
[[display]]
name = "front"
node = "a"
size = [200, 100]
screen = { lower_left = [-1, 1, -2], lower_right = [1, 1, -2], upper_left = [-1, 2, -2] }
[[display]]
name = "pair"
node = "a"
size = [200, 100]
[[display.viewport]]
rect = [0, 0, 100, 100]
dome = { aperture = 165 }
[[display.viewport]]
rect = [100, 0, 100, 100]
eye = "right"
screen = { lower_left = [1, 1, -2], lower_right = [1, 1, 0], upper_left = [1, 2, -2] }
"#;

#[test]
fn a_room_resolves() {
    let site = Site::parse("room", ROOM).unwrap();
    assert_eq!(site.nodes[1].host.as_deref(), Some("render1"));
    let pair = &site.displays[1].viewports;
    assert_eq!(pair[0].projection, Projection::Curved(Curved::new(Shape::Dome { aperture: 165.0, tilt: 0.0 })));
    assert_eq!((pair[1].eye, pair[1].rect), (Eye::Right, [100, 0, 100, 100].into()));
    assert_eq!(site.views().last().unwrap().view.eye, glam::vec3(0.032, 1.6, 0.0));
}

#[test]
fn it_reads_the_same_as_windows_saves_it() {
    let saved = format!("\u{feff}{}", ROOM.replace('\n', "\r\n").replace(" = ", "\t=\t"));
    assert_eq!(Site::parse("room", &saved).unwrap(), Site::parse("room", ROOM).unwrap());
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    for (from, to, expected) in [
        ("size = [200, 100]\ns", "sise = [200, 100]\ns", "line 12: unknown key \"sise\"; did you mean \"size\"?"),
        ("upper_left = [-1", "uper_left = [-1", "line 13: unknown key \"uper_left\"; did you mean \"upper_left\"?"),
        ("\"right\"", "\"Right\"", "line 23: unknown value \"Right\"; did you mean \"right\"?"),
        ("upper_left = [-1, 2", "upper_left = [0, 1", "line 13: the screen of display \"front\" has no area"),
        ("[0, 1.6, 0]", "[0, 1.6, -3]", "line 13: the viewer is in or behind"),
        ("[0, 1.6, 0]", "[0, 1,6, 0]", "line 3: expected 3 numbers"),
        ("[0, 1.6, 0]", "[0, nan, 0]", "line 3: a coordinate"),
        (
            "node = \"a\"",
            "node = \"spar\"",
            "line 11: display \"front\" names an unknown node \"spar\"; did you mean \"spare\"",
        ),
        ("\"pair\"", "\"front\"", "line 15: two displays are named \"front\""),
        ("\"pair\"", "\"../up\"", "line 15: \"../up\" cannot name a display"),
        ("[100, 0, 100, 100]", "[101, 0, 100, 100]", "line 22: a viewport is empty or leaves"),
        ("[100, 0, 100, 100]", "[4294967295, 0, 100, 100]", "line 22: a viewport is empty or leaves"),
        ("[200, 100]", "[0, 100]", "line 12: each side"),
        ("version = 1", "version = 2\nfuture = true", "line 1: this release reads site files of version 1, not 2"),
        ("version = 1", "", "line 1: the file must begin with version = 1"),
        (ROOM, "", "line 1: no display"),
    ] {
        let error = Site::parse("room.toml", &ROOM.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("room.toml, {expected}")), "{error}");
    }
}

#[test]
fn sound_is_written_as_it_was_read_and_needs_a_node_on_its_host() {
    let mut site = Site::small_wall();
    site.nodes[1].host = Some("render1".into());
    site.sound =
        crate::Sound { host: Some("render1".into()), device: Some("plughw:1".into()), channels: Some(6), delay: -0.04 };
    assert_eq!(Site::parse("room", &site.to_toml()).unwrap().sound, site.sound);
    for (right, wrong, message) in [
        ("[sound]\nhost = \"render1\"", "[sound]\nhost = \"desk\"", "no node is on host \"desk\""),
        ("delay = -0.04", "delay = 40", "in seconds"),
        ("channels = 6", "channels = 0", "from 1 to"),
    ] {
        let error = Site::parse("room", &site.to_toml().replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_present_barrier_needs_vsync() {
    let with = |keys: &str| Site::parse("room.toml", &ROOM.replacen("version = 1", &format!("version = 1\n{keys}"), 1));
    assert!(with("present_barrier = true").unwrap().present_barrier);
    let error = with("present_barrier = true\nvsync = false").unwrap_err().to_string();
    assert!(error.contains("needs \"vsync\""), "{error}");
}

const EVERYTHING: &str = r#"version = 1
latency = "lowest"
vsync = false
[wand]
osc = "127.0.0.1:7000"
address = "/wand"
[[viewer]]
name = "guide"
position = [0, 1.6, 0]
orientation = { yaw = 10 }
tracker = { vrpn = "Head@localhost", sensor = 2, flystick = 1, origin = [1, 0, 0], scale = 0.001, turn = { roll = 90 } }
[[viewer]]
name = "guest's"
eye_separation = 0.05
[[node]]
name = "a"
gpu = "0000:65:00.0"
desktop = ":0.1"
[[window]]
name = "wall"
size = [400, 200]
[[window.viewport]]
rect = [0, 0, 400, 200]
screen = { lower_left = [-2, 0, -2], lower_right = [2, 0, -2], upper_left = [-2, 2, -2] }
[[window.viewport]]
rect = [250, 0, 100, 100]
dome = { tilt = 20, stretch = true, radius = 9, center = [0, 1, 0] }
[[display]]
name = "portrait"
node = "a"
size = [200, 100]
window = "wall"
at = [300, 0]
rotate = 90
monitor = "DP-1"
[[display]]
name = "warped"
node = "a"
size = [200, 100]
stereo = "amber_blue"
swap_eyes = true
gain = [1, 0.9, 0.8]
gamma = 2.2
black = 0.001
blend_overlaps = true
viewer = "guest's"
head_mounted = true
resolution = [64, 64]
cylinder = { arc = 120, orientation = { pitch = 3 } }
mirror = "x"
warp = { path = 'calibration\a.mpcdi', region = "left", values = "offsets", flip_rows = true, use_frustum = false, mirror = "both" }
blend = "blend.png"
black_level = { path = "black.pfm", gamma = 2, mirror = "y" }
[[display]]
name = "mirror"
node = "a"
size = [200, 100]
position = [-200, 0]
spherical_mirror = { throw = 2 }
"#;

#[test]
fn what_is_written_reads_back_the_same() {
    for text in [ROOM, EVERYTHING] {
        let site = Site::parse("room", text).unwrap();
        assert_eq!(Site::parse("again", &site.to_toml()).unwrap(), site, "{}", site.to_toml());
    }
    let mut site = Site::small_wall();
    assert_eq!(site.clone().checked().unwrap(), site);
    site.displays[1].gain.x = f64::NAN;
    assert!(site.clone().checked().unwrap_err().to_string().starts_with("display \"right\": \"gain\""));
    site.displays[1].node = 7;
    assert!(site.checked().unwrap_err().to_string().contains("unknown node"));
}

#[test]
fn a_virtual_window_is_cut_into_each_display_s_viewports() {
    let site = Site::parse("room", EVERYTHING).unwrap();
    let [wall, dome] = &site.displays[0].viewports[..] else { panic!("two viewports reach the display") };
    let Projection::Flat(screen) = wall.projection else { panic!("the wall is flat") };
    assert_eq!(screen.corners().map(|at| [at.x, at.y]), [[1.0, 0.0], [2.0, 0.0], [1.0, 2.0], [2.0, 2.0]]);
    // Turned clockwise, the picture's top left is at the display's top right.
    assert_eq!([wall.rect, dome.rect], [[0, 0, 200, 100].into(), [100, 0, 100, 50].into()]);
    let Projection::Curved(curved) = dome.projection else { panic!("the dome is curved") };
    assert_eq!((curved.tile.min.x, curved.tile.size.x, dome.aspect(&curved)), (0.5, 0.5, 1.0));
}

#[test]
fn errors_in_the_keys_of_rooms_name_their_line() {
    for (from, to, expected) in [
        ("Head@localhost", "Head", "line 11: \"vrpn\" is"),
        ("127.0.0.1:7000", "7000", "line 5: \"osc\" is"),
        ("yaw = 10", "yaw = inf", "line 10: an angle"),
        ("flystick = 1", "flystick = 32", "line 11: \"flystick\" goes with"),
        ("yaw = 10", "yow = 10", "line 10: unknown key \"yow\"; did you mean \"yaw\"?"),
        ("radius = 9", "radius = 0.5", "line 27: the viewer is outside"),
        ("at = [300, 0]", "at = [400, 0]", "line 32: display \"portrait\" shows nothing"),
        ("window = \"wall\"", "window = \"wal\"", "line 32: display \"portrait\" names an unknown window \"wal\""),
        ("rotate = 90", "rotate = 45", "line 34: \"rotate\""),
        ("rotate = 90", "blend = 'b.png'", "line 29: display \"portrait\" shows several"),
        ("viewer = \"guest's", "viewer = \"guests", "line 46: display \"warped\" names an unknown viewer"),
        ("region", "regoin", "line 51: unknown key \"regoin\"; did you mean \"region\"?"),
        ("throw = 2", "throw = 0", "line 59: \"throw\""),
        ("throw = 2", "aim = [0, 0, 0]", "line 59: display \"mirror\" shows nothing"),
        ("\"DP-1\"", "-1", "line 35: expected a whole number from 0, or a name"),
    ] {
        let error = Site::parse("room.toml", &EVERYTHING.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("room.toml, {expected}")), "{error}");
    }
}

#[test]
fn overrides_replace_keys_and_errors_name_theirs() {
    let keys =
        |pairs: &[(&str, &str)]| pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect::<Vec<_>>();
    let mut site = Site::parse("room", ROOM).unwrap();
    site.override_display("front", &keys(&[("eye", "right"), ("monitor", "DP-2"), ("size", "[20, 10]")])).unwrap();
    let front = &site.displays[0];
    assert_eq!((front.viewports[0].eye, front.viewports[0].rect), (Eye::Right, [0, 0, 20, 10].into()));
    assert_eq!(front.window, Window::Monitor(Choice::Name("DP-2".into())));
    site.override_display("pair", &keys(&[("eye", "\"left\""), ("cube_map", "{}")])).unwrap();
    let cube = Projection::Curved(Curved::new(Shape::CubeMap));
    assert!(site.displays[1].viewports.iter().all(|viewport| (viewport.eye, viewport.projection) == (Eye::Left, cube)));

    let before = site.clone();
    let error = site.override_display("front", &keys(&[("gamma", "2.2"), ("eye", "rihgt")])).unwrap_err().to_string();
    assert_eq!(error, "display \"front\", key \"eye\": unknown value \"rihgt\"; did you mean \"right\"?");
    assert!(site.override_display("frnt", &[]).unwrap_err().to_string().contains("did you mean \"front\""));
    assert_eq!(site, before);
}

#[test]
fn extreme_rooms_are_refused_or_give_views_and_a_stage() {
    let parse = |keys: &str| {
        let display = "[[node]]\nname = 'a'\n[[display]]\nname = 'a'\nnode = 'a'\nsize = [9000, 90]";
        Site::parse("room", &format!("version = 1\nviewer.eye_separation = 4\n{display}\n{keys}"))
    };
    let speck = "screen = { lower_left = [0, 0, -1], lower_right = [1e-50, 0, -1], upper_left = [0, 1e-50, -1] }";
    assert!(parse(speck).unwrap_err().to_string().contains("has no area"));
    for keys in [
        "cylinder = { arc = 0.001, bottom = 0, top = 0.001 }\ntile = [0.5, 0.5, 1e-7, 1e-7]",
        "eye = 'left'\nscreen = { lower_left = [-1, 0, -1], lower_right = [-1, 0, 1], upper_left = [-1, 1, -1] }",
    ] {
        let site = parse(keys).unwrap();
        for view in site.views().iter().map(|of| of.view) {
            assert!(view.clip_from_room.is_finite() && view.size.min_element() > 0, "{keys}: {view:?}");
        }
        assert!(site.stage().center.is_finite() && site.stage().radius > 0.0, "{keys}: {:?}", site.stage());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_room_is_refused_or_gives_finite_views(at in 0..EVERYTHING.len(), typed in "[-0-9e.]{1,3}") {
        let digit = EVERYTHING[at..].find(|c: char| c.is_ascii_digit()).map_or(at, |after| at + after);
        if let Ok(site) = Site::parse("room", &format!("{}{typed}{}", &EVERYTHING[..digit], &EVERYTHING[digit + 1..])) {
            prop_assert!(site.views().iter().all(|view| view.view.clip_from_room.is_finite()));
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_views(at in 0..ROOM.len(), cut in 0..6usize, typed in "[-0-9e.,\"]{0,3}") {
        let text = format!("{}{typed}{}", &ROOM[..at], &ROOM[(at + cut).min(ROOM.len())..]);
        if let Ok(site) = Site::parse("room", &text) {
            prop_assert!(site.views().iter().all(|view| view.view.clip_from_room.is_finite()));
        }
    }
}
