use super::*;
use crate::{Choice, Eye, Latency, Stereo, Window};

pub const WALL: &str = r#"#Equalizer 1.2 ascii
global { EQ_CONFIG_FATTR_EYE_BASE .07 EQ_NODE_SATTR_LAUNCH_COMMAND "never run" }
server { config { latency 0
    appNode { pipe { device 1 viewport [ 0 0 1000 800 ]
        window { name "main/1" viewport [ .1 .25 .4 .5 ] attributes { hint_decoration OFF }
            channel { name "low" viewport [ 0 0 1 .25 ] } channel { name "high" viewport [ 0 100 400 300 ] } } } }
    node { connection { hostname "far" } pipe { window { channel { name "source" } } } }
    observer { vrpn_tracker "Head@tracker" }
    layout { view { observer 0 } } layout { name "spare" view { } }
    canvas { layout 0 layout "spare"
        wall { bottom_left [ -2 0 -3 ] bottom_right [ 2 0 -3 ] top_left [ -2 4. -3 ] }
        segment { channel "low" viewport [ 0 0 .5 .25 ] }
        segment { channel "high" viewport [ .5 .25 .5 .75 ] } }
    compound { channel ( segment 0 view 0 ) compound { channel "source" outputframe {} } } // by hand
} config { } }
"#;

#[test]
fn a_canvas_is_cut_by_its_segments_and_a_source_only_helps() {
    let Reading { site, warnings, left_out } = read(WALL);
    let [display] = &site.displays[..] else { panic!() };
    assert_eq!((display.name.as_str(), display.size.to_array()), ("main-1", [400, 400]));
    assert_eq!(display.window, Window::At([100, 200].into()));
    assert_eq!(display.viewports.iter().map(rect).collect::<Vec<_>>(), [[0, 300, 400, 100], [0, 0, 400, 300]]);
    assert_corners(&display.viewports[0], [[-2.0, 0.0, -3.0], [0.0, 0.0, -3.0], [-2.0, 1.0, -3.0]]);
    assert_corners(&display.viewports[1], [[0.0, 1.0, -3.0], [2.0, 1.0, -3.0], [0.0, 4.0, -3.0]]);
    assert_eq!((&site.nodes[0].gpu, site.nodes[1].host.as_deref()), (&Some(Choice::Number(1)), Some("far")));
    assert_eq!((site.latency, site.viewers[0].eye_separation), (Latency::Lowest, 0.07));
    assert_eq!(site.viewers[0].tracker.as_ref().unwrap().source.to_string(), "VRPN Head@tracker, sensor 0");
    assert_says(&warnings, "line 14: compounds are not carried over");
    assert_says(&warnings, "line 15: the file has several configs");
    assert_eq!(left_out, ["\"EQ_NODE_SATTR_LAUNCH_COMMAND\" (line 2)", "\"layout\" (line 9)"]);
}

fn one_window(rest: &str) -> Reading {
    read(format!(
        "config {{ appNode {{ pipe {{ window {{ viewport [ 0 0 200 100 ] channel {{ name \"c\" }} }} }} }} {rest} }}"
    ))
}

#[test]
fn a_projectors_heading_turns_left_and_its_roll_raises_the_right() {
    // Unturned, its corners are (-2, -2, -2), (2, -2, -2) and (-2, 2, -2) from (0.5, 0, 0).
    for (hpr, corners) in [
        ("90 0 0", [[-1.5, -2.0, 2.0], [-1.5, -2.0, -2.0], [-1.5, 2.0, 2.0]]),
        ("0 90 0", [[-1.5, 2.0, -2.0], [2.5, 2.0, -2.0], [-1.5, 2.0, 2.0]]),
        ("0 0 90", [[2.5, -2.0, -2.0], [2.5, 2.0, -2.0], [-1.5, -2.0, -2.0]]),
        ("90 90 0", [[-1.5, 2.0, 2.0], [-1.5, 2.0, -2.0], [2.5, 2.0, 2.0]]),
        ("90 0 90", [[-1.5, -2.0, -2.0], [-1.5, 2.0, -2.0], [-1.5, -2.0, 2.0]]),
    ] {
        let projection = format!("projection {{ origin [ .5 0 0 ] distance 2 fov [ 90 90 ] hpr [ {hpr} ] }}");
        let reading = one_window(&format!("compound {{ channel \"c\" {projection} }}"));
        assert_corners(&reading.site.displays[0].viewports[0], corners);
    }
}

#[test]
fn a_views_frustum_beats_its_segments_which_beats_the_canvas() {
    let wall = |z| format!("wall {{ bottom_left [ 0 0 {z} ] bottom_right [ 4 0 {z} ] top_left [ 0 2 {z} ] }}");
    let views =
        format!("layout {{ view {{ viewport [ 0 0 .5 1 ] {} }} view {{ viewport [ .5 0 .5 .5 ] }} }}", wall(-1));
    let canvas =
        format!("canvas {{ layout 0 {} segment {{ channel \"c\" viewport [ .25 0 .5 1 ] {} }} }}", wall(-3), wall(-2));
    let viewports = one_window(&(views + &canvas)).site.displays.remove(0).viewports;
    assert_eq!(viewports.iter().map(rect).collect::<Vec<_>>(), [[0, 0, 100, 100], [100, 50, 100, 50]]);
    assert_corners(&viewports[0], [[2.0, 0.0, -1.0], [4.0, 0.0, -1.0], [2.0, 2.0, -1.0]]);
    assert_corners(&viewports[1], [[2.0, 0.0, -2.0], [4.0, 0.0, -2.0], [2.0, 1.0, -2.0]]);
}

#[test]
fn stereo_follows_the_view_the_segment_and_the_compound() {
    let quad = "compound { channel ( view 0 ) attributes { stereo_mode QUAD } }";
    for (mode, eyes, compound, stereo, eye) in [
        ("MONO", "LEFT CYCLOP", "", Stereo::Off, Eye::Center),
        ("STEREO", "LEFT CYCLOP", "", Stereo::Off, Eye::Left),
        ("STEREO", "LEFT RIGHT", "", Stereo::Anaglyph, Eye::Center),
        (
            "STEREO",
            "LEFT RIGHT",
            "compound { eye [ RIGHT ] compound { channel ( segment 0 ) } }",
            Stereo::Off,
            Eye::Right,
        ),
        ("STEREO", "LEFT RIGHT", quad, Stereo::QuadBuffer, Eye::Center),
    ] {
        let canvas = format!("canvas {{ layout 0 wall {{ type HMD }} segment {{ eye [ {eyes} ] channel \"c\" }} }}");
        let Reading { site, warnings, .. } =
            one_window(&format!("layout {{ view {{ mode {mode} }} }} {canvas} {compound}"));
        let viewport = &site.displays[0].viewports[0];
        assert_eq!((site.displays[0].stereo, viewport.eye, viewport.head_mounted), (stereo, eye, true));
        assert_corners(viewport, [[-0.8, -0.5, -1.0], [0.8, -0.5, -1.0], [-0.8, 0.5, -1.0]]);
        assert_eq!(warnings.iter().any(|warning| warning.contains("quad-buffered")), compound == quad);
    }
}

#[test]
fn only_a_swap_barrier_of_nvidias_is_a_present_barrier() {
    for (barrier, is_hardware) in [("name \"b\"", false), ("NV_group 0", false), ("NV_group 1 NV_barrier 1", true)] {
        let canvas = format!("canvas {{ wall {{ }} segment {{ channel \"c\" swapbarrier {{ {barrier} }} }} }}");
        assert_eq!(one_window(&canvas).site.present_barrier, is_hardware, "{barrier}");
    }
}

#[test]
fn a_bare_window_gets_a_default_screen_and_stray_letters_are_skipped() {
    let Reading { site, warnings, .. } =
        one_window("compound { channel \"c\" viewport [ 0 0 1.f 1 ] buffers [ COLOR ] ; }");
    assert_corners(&site.displays[0].viewports[0], [[-1.0, -0.5, -1.0], [1.0, -0.5, -1.0], [-1.0, 0.5, -1.0]]);
    ["default screen", "skipped \"f\"", "skipped \"s\"", "skipped ';'"]
        .iter()
        .for_each(|words| assert_says(&warnings, words));
}

#[test]
fn a_screen_that_is_seen_from_behind_is_mirrored() {
    let wall = "wall { bottom_left [ 1 0 -1 ] bottom_right [ -1 0 -1 ] top_left [ 1 1 -1 ] }";
    let viewport = &one_window(&format!("compound {{ channel \"c\" {wall} }}")).site.displays[0].viewports[0];
    assert_corners(viewport, [[-1.0, 0.0, -1.0], [1.0, 0.0, -1.0], [-1.0, 1.0, -1.0]]);
    assert!(viewport.correction.mirror_x);
}

#[test]
fn errors_name_the_line() {
    assert_errors(
        WALL,
        &[
            ("channel \"high\" v", "channel \"hihg\" v", "line 13: no channel is named \"hihg\""),
            ("bottom_right [", "botom_right [", "line 11: unknown key \"botom_right\"; did you mean \"bottom_right\"?"),
            ("[ 2 0 -3 ]", "[ 2 0 ]", "line 11: \"bottom_right\" needs 3 numbers"),
            ("[ 2 0 -3 ]", "[ -2 2 -3 ]", "line 12: the screen has no area"),
            ("layout 0", "layout 7", "line 10: there is no layout \"7\""),
            ("\"far\"", "\"far", "line 7: the quote is never closed"),
            ("config { } }", "", "line 3: \"server\" lacks its \"}\""),
            (WALL, "server { config { appNode { } } }", "line 1: no display"),
        ],
    );
}
