//! Which eye each system shows where. A swap turns depth inside out.

use super::*;
use crate::{Eye, Stereo};

/// The eye whose picture is at that pixel of a display of woven stereo, counted from the bottom left.
fn eye_from_bottom(site: &Site, x: u32, y: u32) -> Eye {
    let row = site.displays[0].size.y - 1 - y;
    let parity = match site.displays[0].stereo {
        Stereo::Rows => row,
        Stereo::Columns => x,
        Stereo::Checkerboard => x + row,
        other => panic!("{other:?} is not woven"),
    };
    let slot = [Eye::Left, Eye::Right][parity as usize % 2];
    site.sheets().0.iter().find(|sheet| sheet.slot == slot).unwrap().eye
}

/// The eye of each sheet, with the left or upper share first.
fn eyes(text: impl AsRef<[u8]>) -> Vec<Eye> {
    read(text).site.sheets().0.iter().map(|sheet| sheet.eye).collect()
}

fn sgct(window: &str, viewport: &str) -> String {
    let planar = r#""projection": { "type": "PlanarProjection", "fov": { "hfov": 80, "vfov": 50 } }"#;
    format!(r#"{{ "nodes": [ {{ "windows": [ {{ {window}, "viewports": [ {{ {viewport} {planar} }} ] }} ] }} ] }}"#)
}

fn pvx(settings: &str, machine: &str) -> String {
    let corners = r#"LowerLeft="-1 -1 -2" LowerRight="1 -1 -2" UpperRight="1 1 -2" "#;
    format!("<pvx>{settings}<Machine {machine} {corners}/></pvx>")
}

#[test]
fn sgct_and_paraview_give_the_left_eye_the_bottom_left_pixel_at_any_size() {
    const L: Eye = Eye::Left;
    const R: Eye = Eye::Right;
    for [width, height] in [[8, 6], [8, 5], [7, 6], [7, 5]] {
        let sgct = |mode: &str| sgct(&format!(r#""size": {{ "x": {width}, "y": {height} }}, "stereo": "{mode}""#), "");
        let pvx = |mode: &str| pvx("", &format!(r#"Geometry="{width}x{height}+0+0" StereoType="{mode}""#));
        for (text, expected) in [
            (sgct("vertical_interlaced"), [L, L, R, R]),
            (sgct("vertical_interlaced_inverted"), [R, R, L, L]),
            (sgct("checkerboard"), [L, R, R, L]),
            (sgct("checkerboard_inverted"), [R, L, L, R]),
            (pvx("Interlaced"), [L, L, R, R]),
            (pvx("Checkerboard"), [L, R, R, L]),
            (pvx("Dresden"), [L, R, L, R]),
        ] {
            let site = read(&text).site;
            assert_eq!([[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| eye_from_bottom(&site, x, y)), expected, "{text}");
        }
    }
}

#[test]
fn sgcts_stereo_ignores_a_viewports_eye_and_its_halves_are_mirrored_with_the_window() {
    let (usual, swapped) = ([Eye::Left, Eye::Right], [Eye::Right, Eye::Left]);
    assert_eq!(eyes(sgct(r#""stereo": "none""#, r#""eye": "right","#)), [Eye::Right]);
    assert_eq!(eyes(sgct(r#""stereo": "anaglyph_red_cyan""#, r#""eye": "right","#)), usual);
    for (window, expected) in [
        (r#""stereo": "side_by_side", "mirrorx": true"#, swapped),
        (r#""stereo": "side_by_side", "mirrory": true"#, usual),
        (r#""stereo": "side_by_side_inverted", "mirrorx": true"#, usual),
        (r#""stereo": "top_bottom", "mirrorx": true"#, usual),
        (r#""stereo": "top_bottom", "mirrory": true"#, swapped),
        (r#""stereo": "active", "mirrorx": true, "mirrory": true"#, usual),
    ] {
        assert_eq!(eyes(sgct(window, "")), expected, "{window}");
    }
    let woven = read(sgct(r#""stereo": "checkerboard", "mirrory": true"#, ""));
    assert!(!woven.site.displays[0].viewports[0].correction.mirror_y);
    assert_says(&woven.warnings, "the picture is not mirrored");
}

#[test]
fn paraviews_unknown_stereo_is_a_warning() {
    let Reading { site, warnings, .. } = read(pvx("", r#"StereoType="Fake""#));
    assert_eq!(site.displays[0].stereo, Stereo::Off);
    assert_says(&warnings, "line 1: the unknown StereoType \"Fake\" is ignored");
}

#[test]
fn ndisplays_swap_gives_the_other_eye_for_each_camera() {
    let fixed = ndisplay::CFG.replace("eye_dist=0.06", "force_offset=-1");
    assert_eq!(eyes(&fixed), [Eye::Left; 2]);
    assert_eq!(eyes(fixed.replace("force_offset", "eye_swap=True force_offset")), [Eye::Right; 2]);
    assert_eq!(eyes(format!("{fixed}[stereo] eye_swap=true")), [Eye::Right; 2]);
    let second = "[camera] id=d parent=glasses force_offset=-1 eye_swap=true";
    assert_eq!(eyes(fixed.replace("screen=floor", "screen=floor camera=d") + second), [Eye::Left, Eye::Right]);
    assert_eq!(eyes(ndisplay::JSON.replace("\"stereoOffset\"", "\"swapEyes\": true, \"stereoOffset\"")), [Eye::Left]);

    // Unreal is told its kind of stereo on the command line, so the swap must last until a display is given one.
    let mut site = read(ndisplay::CFG.replace("eye_dist=0.06", "eye_swap=true")).site;
    site.override_display("one", &[("stereo".into(), "side_by_side".into())]).unwrap();
    assert_eq!(site.sheets().0[0].eye, Eye::Right);
}

#[test]
fn eyes_that_are_a_negative_distance_apart_are_swapped() {
    let crossed = |stereo: &str| pvx(r#"<EyeSeparation Value="-0.06"/>"#, &format!("StereoType=\"{stereo}\""));
    assert_eq!(eyes(crossed("Left")), [Eye::Right]);
    assert_eq!(eyes(crossed("Anaglyph")), [Eye::Right, Eye::Left]);
    assert_eq!(read(crossed("Left")).site.viewers[0].eye_separation, 0.06);

    let stereo = equalizer::WALL.replace("view { observer 0 }", "view { observer 0 mode STEREO }");
    assert_eq!(eyes(&stereo)[..2], [Eye::Left, Eye::Right]);
    for observer in ["eye_base -.07", "eye_left [ .03 0 0 ] eye_right [ -.03 0 0 ]"] {
        assert_eq!(
            eyes(stereo.replace("vrpn_tracker", &format!("{observer} vrpn_tracker")))[..2],
            [Eye::Right, Eye::Left]
        );
    }

    assert_eq!(eyes(others::SYZYGY)[0], Eye::Left);
    assert_eq!(eyes(others::SYZYGY.replace("eye_spacing 0.25", "eye_direction -1/0/0"))[0], Eye::Right);
}
