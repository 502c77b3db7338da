use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Eye, Projection, Site};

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
    assert_eq!(pair[0].projection, Projection::Dome { aperture: 165.0, tilt: 0.0 });
    assert_eq!((pair[1].eye, pair[1].rect), (Eye::Right, [100, 0, 100, 100].into()));
    assert_eq!(site.views()[1].view.eye, glam::vec3(0.032, 1.6, 0.0));
}

#[test]
fn it_reads_the_same_as_windows_saves_it() {
    let saved = format!("\u{feff}{}", ROOM.replace('\n', "\r\n").replace(" = ", "\t=\t"));
    assert_eq!(Site::parse("room", &saved).unwrap(), Site::parse("room", ROOM).unwrap());
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    for (from, to, expected) in [
        ("size = [200, 100]\ns", "sise = [200, 100]\ns", "line 12: unknown key `sise`; did you mean `size`?"),
        ("upper_left = [-1", "uper_left = [-1", "line 13: unknown key `uper_left`; did you mean `upper_left`?"),
        ("\"right\"", "\"Right\"", "line 23: unknown value `Right`; did you mean `right`?"),
        ("upper_left = [-1, 2", "upper_left = [0, 1", "line 13: the screen of display `front` has no area"),
        ("[0, 1.6, 0]", "[0, 1.6, -3]", "line 13: the viewer is in or behind"),
        ("[0, 1.6, 0]", "[0, 1,6, 0]", "line 3: expected 3 numbers"),
        ("[0, 1.6, 0]", "[0, nan, 0]", "line 3: a coordinate"),
        (
            "node = \"a\"",
            "node = \"spar\"",
            "line 11: display `front` names an unknown node `spar`; did you mean `spare`",
        ),
        ("\"pair\"", "\"front\"", "line 15: two displays are named `front`"),
        ("\"pair\"", "\"../up\"", "line 15: \"../up\" cannot name a display"),
        ("[100, 0, 100, 100]", "[101, 0, 100, 100]", "line 22: a viewport is empty or leaves"),
        ("[100, 0, 100, 100]", "[4294967295, 0, 100, 100]", "line 22: a viewport is empty or leaves"),
        ("[200, 100]", "[0, 100]", "line 12: each side"),
        ("version = 1", "version = 2\nfuture = true", "line 1: this release reads site files of version 1, not 2"),
        ("version = 1", "", "line 1: the file must begin with `version = 1`"),
        (ROOM, "", "line 1: no display"),
    ] {
        let error = Site::parse("room.toml", &ROOM.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("room.toml, {expected}")), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_views(at in 0..ROOM.len(), cut in 0..6usize, typed in "[-0-9e.,\"]{0,3}") {
        let text = format!("{}{typed}{}", &ROOM[..at], &ROOM[(at + cut).min(ROOM.len())..]);
        if let Ok(site) = Site::parse("room", &text) {
            prop_assert!(site.views().iter().all(|view| view.view.clip_from_room.is_finite()));
        }
    }
}
