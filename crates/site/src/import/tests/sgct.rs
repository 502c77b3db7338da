use super::*;
use crate::{Choice, Eye, Shape, Stereo, WarpFormat, Window};

pub const JSON: &str = r#"{ "version": 1, "masteraddress": "front",
"nodes": [
  { "address": "front", "port": 1, "windows": [
    { "name": "wall", "size": { "x": 200, "y": 100 }, "fullscreen": true, "monitor": 2, "msaa": 4,
      "stereo": "side_by_side_inverted", "viewports": [
      { "pos": { "x": 0.5, "y": 0 }, "size": { "x": 0.5, "y": 0.25 }, "tracked": true, "projection": {
        "type": "ProjectionPlane", "lowerleft": { "x": -1, "y": 0, "z": -2 },
        "upperleft": { "x": -1, "y": 2, "z": -2 }, "upperright": { "x": 3, "y": 2, "z": -2 } } },
      { "projection": { "type": "FisheyeProjection", "fov": 165, "tilt": 27, "quality": "1.5k" } } ] } ] },
  { "address": "127.0.0.1", "port": 2, "windows": [ { "draw3d": false, "viewports": [] } ] } ],
"users": [ { "eyeseparation": 0.07, "pos": { "x": 0, "y": 1, "z": 0 }, "tracking": { "tracker": "t", "device": "d" } } ],
"trackers": [ { "name": "t", "offset": { "x": 0, "y": 0, "z": -1 },
  "devices": [ { "name": "d", "sensors": [ { "id": 3, "vrpnaddress": "T@host:99" } ] } ] } ] }
"#;

pub const XML: &str = r#"<?xml version="1.0" ?>
<Cluster masterAddress="a"> <!-- R&D -- the lab -->
  <Scene><Orientation pitch="90"/></Scene>
  <Node ip="a" port="1"><Window fullScreen="true" name="R&amp;D & co"><Stereo type="active"/>
    <Viewport eye="Left" mesh="D:\site\warps\one.pfm" mask="C:/gone.png"><Viewplane>
      <Pos x="-1" y="0" z="-2"/><Pos x="-1" y="2" z="-2"/><Pos x="3" y="2" z="-2"/>
    </Viewplane></Viewport>
  </Window></Node>
</Cluster>
"#;

const PLANE: [[f64; 3]; 3] = [[-1.0, 0.0, -2.0], [3.0, 0.0, -2.0], [-1.0, 2.0, -2.0]];

#[test]
fn json_gives_windows_users_and_trackers() {
    let Reading { site, warnings, left_out } = read(JSON);
    let [display] = &site.displays[..] else { panic!() };
    assert_eq!((display.stereo, display.swap_eyes), (Stereo::SideBySide, true));
    assert_eq!(
        (&display.window, rect(&display.viewports[0])),
        (&Window::Monitor(Choice::Number(2)), [100, 75, 100, 25])
    );
    assert_corners(&display.viewports[0], PLANE);
    let Projection::Curved(dome) = display.viewports[1].projection else { panic!() };
    assert_eq!(dome.shape, Shape::Dome { aperture: 165.0, tilt: 27.0 });
    assert_eq!(display.viewports[1].resolution, Some([1536; 2].into()));
    assert_eq!(site.nodes.iter().map(|node| node.host.as_deref()).collect::<Vec<_>>(), [Some("front"), None]);

    let [tracked, still] = [0, 1].map(|viewport| &site.viewers[display.viewports[viewport].viewer]);
    let tracker = tracked.tracker.as_ref().unwrap();
    assert_eq!((tracker.source.to_string().as_str(), tracker.origin), ("VRPN T@host:99, sensor 3", DVec3::NEG_Z));
    assert_eq!((&still.tracker, still.position, still.eye_separation), (&None, DVec3::Y, 0.07));
    assert_says(&warnings, "line 10: a window that draws no 3D");
    assert_eq!(left_out, ["\"msaa\" (line 4)"]);
}

#[test]
fn a_swap_lock_is_a_present_barrier() {
    assert!(!read(JSON).site.present_barrier);
    assert!(read(JSON.replace("\"port\": 1,", "\"swaplock\": true,")).site.present_barrier);
}

#[test]
fn xml_is_read_leniently_and_its_files_are_looked_for_beside_it() {
    let folder = Folder::new();
    let warp = folder.write("warps/one.pfm", "");
    let Reading { site, warnings, left_out } = Reading::of(&folder.write("site.xml", XML)).unwrap();
    let (display, viewport) = (&site.displays[0], &site.displays[0].viewports[0]);
    assert_eq!((display.size.to_array(), display.stereo), ([1920, 1080], Stereo::QuadBuffer));
    assert_corners(viewport, PLANE);
    let found = viewport.correction.warp.as_ref().unwrap();
    assert_eq!((&found.path, found.format), (&warp, Some(WarpFormat::PfmPair)));
    assert_eq!(viewport.correction.blend.as_ref().unwrap().path, Path::new("C:/gone.png"));
    assert_says(&warnings, "line 4: it asks for quad-buffered stereo");
    assert_says(&warnings, "1920x1080 pixels are assumed");
    assert_eq!(left_out, ["\"Scene\" (line 3)"]);
}

fn json_viewport(projection: &str) -> Vec<Viewport> {
    let window =
        format!(r#"{{ "size": {{ "x": 200, "y": 100 }}, "viewports": [ {{ "projection": {{ {projection} }} }} ] }}"#);
    read(format!(r#"{{ "nodes": [ {{ "windows": [ {window} ] }} ] }}"#)).site.displays.remove(0).viewports
}

fn xml_viewport(orientation: &str) -> Viewport {
    let planar = format!(r#"<FOV left="45" right="0" down="0" up="45" distance="2"/><Orientation {orientation}/>"#);
    let window = format!("<Window><Viewport><PlanarProjection>{planar}</PlanarProjection></Viewport></Window>");
    read(format!("<Cluster><Node>{window}</Node></Cluster>")).site.displays[0].viewports[0].clone()
}

#[test]
fn yaw_turns_right_and_roll_lowers_the_right() {
    let planar = |more: &str| {
        let fov = r#""fov": { "hfov": 90, "right": 0, "down": 0, "up": 45, "distance": 2 }"#;
        json_viewport(&format!(r#""type": "PlanarProjection", {fov}, {more}"#)).remove(0)
    };
    for ([yaw, pitch, roll], corners) in TURNED {
        assert_corners(
            &planar(&format!(r#""orientation": {{ "yaw": {yaw}, "pitch": {pitch}, "roll": {roll} }}"#)),
            corners,
        );
        assert_corners(&xml_viewport(&format!(r#"heading="{yaw}" elevation="{pitch}" bank="{roll}""#)), corners);
    }
    // Bare angles and quaternions are right-handed, so these turn right as well.
    assert_corners(&xml_viewport(r#"y="-90""#), TURNED[0].1);
    assert_corners(&planar(r#""orientation": { "x": 0, "y": -0.5, "z": 0, "w": 0.5 }"#), TURNED[0].1);
    // Rx·Ry turns right first, and then about the room's X.
    assert_corners(&xml_viewport(r#"x="90" y="-90""#), [[2.0, 2.0, 0.0], [2.0, 0.0, 0.0], [2.0, 2.0, 2.0]]);
    let moved = planar(r#""orientation": { "yaw": 90 }, "offset": { "x": 0, "y": 1, "z": 0 }"#);
    assert_corners(&moved, [[-2.0, 1.0, -2.0], [0.0, 1.0, -2.0], [-2.0, 3.0, -2.0]]);
    let usual = json_viewport(r#""type": "PlanarProjection", "fov": { "hfov": 90, "up": 45, "down": -0.0 }"#);
    assert_corners(&usual[0], [[-10.0, 0.0, -10.0], [10.0, 0.0, -10.0], [-10.0, 10.0, -10.0]]);
}

#[test]
fn a_cropped_fisheye_fills_its_viewport_and_a_mirror_has_four_faces() {
    let cropped =
        json_viewport(r#""type": "FisheyeProjection", "crop": { "top": 0.5, "left": 0, "right": 0, "bottom": 0 }"#);
    let Projection::Curved(dome) = cropped[0].projection else { panic!() };
    assert_eq!((dome.tile.min.to_array(), dome.tile.size.to_array()), ([0.0, 0.5], [1.0, 0.5]));
    let meshes = r#""geometry": { "bottom": "b.obj", "left": "l.obj", "right": "r.obj", "top": "t.obj" }"#;
    let faces = json_viewport(&format!(r#""type": "SphericalMirrorProjection", "tilt": 45, {meshes}"#));
    assert!(faces.len() == 4 && faces[2].correction.warp.as_ref().unwrap().path.ends_with("r.obj"));
    assert_corners(&faces[2], [[7.4, -7.4, -7.4], [7.4, -7.4, 7.4], [7.4, 7.4, -7.4]]);
}

fn windows(windows: &str, users: &str) -> String {
    format!(r#"{{ "nodes": [ {{ "windows": [ {windows} ] }} ], "users": [ {users} ] }}"#)
}

/// The viewports of a window that has one, which looks `yaw` degrees to the right.
fn looking(yaw: u32, more: &str) -> String {
    let fov = r#""fov": { "left": 45, "right": 0, "down": 0, "up": 45, "distance": 2 }"#;
    let orientation = format!(r#""orientation": {{ "yaw": {yaw}, "pitch": 0, "roll": 0 }}"#);
    format!(r#""viewports": [ {{ {more} "projection": {{ "type": "PlanarProjection", {fov}, {orientation} }} }} ]"#)
}

#[test]
fn a_window_without_a_size_has_that_of_its_dialect() {
    let json = read(windows(&format!("{{ {} }}", looking(0, "")), ""));
    assert_eq!(json.site.displays[0].size.to_array(), [1280, 720]);
    assert_says(&json.warnings, "1920x1080 pixels are assumed");
    assert_eq!(read(XML.replace("fullScreen=\"true\"", "")).site.displays[0].size.to_array(), [640, 480]);
}

#[test]
fn a_hidden_window_is_seen_only_in_the_window_that_copies_it() {
    let hidden = format!(r#"{{ "id": 7, "hidden": true, {} }}"#, looking(90, r#""eye": "left","#));
    let own = looking(0, r#""size": { "x": 0.5, "y": 1 }, "blendmask": "own.png","#);
    let copy =
        format!(r#"{{ "name": "copy", "size": {{ "x": 200, "y": 100 }}, "draw3d": false, "blitwindowid": 7, {own} }}"#);
    let text = windows(&format!("{copy}, {hidden}"), "");
    let Reading { site, warnings, left_out } = read(text.replace("own.png", "/own.png"));
    let [display] = &site.displays[..] else { panic!("{site:?}") };
    let viewport = &display.viewports[0];
    assert_eq!((display.name.as_str(), rect(viewport), viewport.eye), ("copy", [0, 0, 100, 100], Eye::Left));
    assert_corners(viewport, TURNED[0].1);
    assert!(viewport.correction.blend.is_some() && left_out.is_empty(), "{left_out:?}");
    assert_says(&warnings, "a hidden window is not a display");
    assert_errors(
        &text,
        &[
            ("\"id\": 7", "\"id\": 8", "line 1: the window copies window 7, which its node lacks"),
            ("\"hidden\": true", "\"draw3d\": false, \"blitwindowid\": 0", "line 1: the windows copy each other"),
        ],
    );

    let copy = "<Window draw3D='false' copyPreviousWindowToCurrentWindow='true'><Viewport/></Window></Node>";
    let site = read(XML.replace("</Node>", copy)).site;
    assert_corners(&site.displays[1].viewports[0], PLANE);
}

#[test]
fn the_default_user_is_the_first_in_json_and_the_unnamed_one_in_xml() {
    let users = r#"{ "name": "pilot", "pos": { "x": 1 } }, { "pos": { "x": -1 } }"#;
    let x = |text: String| read(text).site.viewers[0].position.x;
    assert_eq!(x(windows(&format!("{{ {} }}", looking(0, "")), users)), 1.0);
    assert_eq!(x(windows(&format!("{{ {} }}", looking(0, r#""user": "default","#)), users)), -1.0);
    let users = "<User name='pilot'><Pos x='1'/></User><User><Pos x='-1'/></User></Cluster>";
    assert_eq!(x(XML.replace("</Cluster>", users)), -1.0);
}

#[test]
fn a_sciss_mesh_moves_its_nodes_user_but_not_its_screen() {
    let folder = Folder::new();
    let first = format!("{{ {} }}", looking(0, ""));
    let second = format!("{{ {} }}", looking(90, r#""mesh": "view.sgc","#));
    let path = folder.write("site.json", windows(&format!("{first}, {second}"), r#"{ "pos": { "y": 1 } }"#));
    for z in [4.0, 0.0] {
        let view: [f32; 11] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, z, 45.0, 0.0, -45.0, 0.0];
        folder.write("view.sgc", [b"SGC\x01\0\0\0\0", view.map(f32::to_le_bytes).as_flattened()].concat());
        let site = Site::load(&path).unwrap();
        assert_eq!(site.viewers.iter().map(|viewer| viewer.position).collect::<Vec<_>>(), [DVec3::Z * f64::from(z)]);
        let viewport = &site.displays[1].viewports[0];
        assert_corners(viewport, [[-10.0, 0.0, -10.0], [0.0, 0.0, -10.0], [-10.0, 10.0, -10.0]]);
        assert_eq!(viewport.correction.warp.as_ref().unwrap().use_frustum, z == 0.0);
    }
}

#[test]
fn errors_name_the_line() {
    assert_errors(
        JSON,
        &[
            ("\"msaa\": 4,", "\"msaa\": 4", "line 5: this is not JSON"),
            ("\"x\": 200", "\"x\": \"wide\"", "line 4: \"x\" needs a number, not \"wide\""),
            ("\"x\": 200", "\"x\": 20000", "line 4: each side of a window"),
            ("\"upperright\"", "\"lowerright\"", "line 6: \"projection\" lacks \"upperright\""),
            ("Fisheye", "Fishy", "line 9: unknown kind of projection \"fishy\""),
            ("\"tracked\": true", "\"user\": \"Eve\"", "line 6: no user is named \"Eve\""),
            (JSON, "{ }", "line 1: no display"),
        ],
    );
    assert_errors(
        XML,
        &[
            ("</Viewplane>", "", "line 7: this is not XML"),
            ("<Pos x=\"3\" y=\"2\" z=\"-2\"/>", "", "line 5: a plane needs three of \"Pos\""),
            ("x=\"3\"", "x=\"3,5\"", "line 6: \"x\" needs a number, not \"3,5\""),
            ("</Cluster>", "", "line 2: <Cluster> is never closed"),
            (XML, "<html/>", "line 1: no display"),
        ],
    );
}
