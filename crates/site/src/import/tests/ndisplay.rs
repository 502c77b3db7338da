use glam::DQuat;

use super::*;
use crate::{Choice, Eye};

pub const JSON: &str = r#"{ "nDisplay": { "version": "5.00",
"scene": {
  "xforms": { "turn": { "parentId": "", "location": { "x": 0, "y": 0, "z": 0 }, "rotation": { "pitch": 0, "yaw": 0, "roll": 0 } } },
  "cameras": { "eye": { "interpupillaryDistance": 6.400000095367432, "stereoOffset": "right", "parentId": "" } },
  "screens": { "s": { "parentId": "turn", "location": { "x": 200, "y": -100, "z": 100 }, "size": { "width": 200, "height": 200 } } } },
"cluster": { "nodes": {
  "z": { "host": "10.0.0.1", "sound": true, "fullScreen": true, "window": { "x": 0, "y": 0, "w": 0, "h": 0 }, "viewports": {
    "v": { "camera": "eye", "gPUIndex": 1, "region": { "x": 10, "y": 20, "w": 300, "h": 200 },
      "projectionPolicy": { "type": "Simple", "parameters": { "screen": "s" } } } } },
  "a": { "host": "10.0.0.2", "viewports": { } } } } } }
"#;

pub const CFG: &str = r#"# A wall and a floor
[cluster_node] id=one addr=10.0.0.1 window="w" master=true # the only one
[window] id=w viewports="v, f" ResX=400 ResY=100
[viewport] id=v x=0 y=0 width=200 height=100 projection=p
[viewport] id=f x=200 y=0 width=200 height=100 screen=floor
[projection] id=p type=simple screen=s
[screen] id=s loc="X=2.Y=-1,Z=1" size="X=2,Y=2" parent= turn
[screen] id=floor loc="X=0,Y=0,Z=0" rot="P=-90,Y=0,R=0" size="X=2,Y=4"
[scene_node] id=turn rot="P=0,Y=0,R=0"
[camera] id=c loc="X=0,Y=0,Z=0" parent=glasses eye_dist=0.06
[scene_node] id=glasses tracker_id=t tracker_ch=2
[input] id=t type=tracker addr=T@10.0.0.9 loc="X=0,Y=0,Z=1" front=Y right=X up=Z
"#;

#[test]
fn centimetres_and_unreals_axes_become_ours() {
    for ([yaw, pitch, roll], corners) in TURNED {
        let json = JSON.replace(
            r#""pitch": 0, "yaw": 0, "roll": 0"#,
            &format!(r#""pitch": {pitch}, "yaw": {yaw}, "roll": {roll}"#),
        );
        assert_corners(&read(json).site.displays[0].viewports[0], corners);
        let cfg = CFG.replace("turn rot=\"P=0,Y=0,R=0", &format!("turn rot=\"P={pitch},Y={yaw},R={roll}"));
        assert_corners(&read(cfg).site.displays[0].viewports[0], corners);
        let manual = format!("type=manual rot=\"P={pitch},Y={yaw},R={roll}\" frustum=\"l=-45 r=0 t=45 b=0\"");
        let cfg = CFG.replace("type=simple screen=s", &manual).replace("\"v, f\"", "v");
        assert_corners(
            &read(cfg).site.displays[0].viewports[0],
            corners.map(|corner| corner.map(|metres| metres * 5.0)),
        );
    }
}

#[test]
fn json_gives_nodes_in_order_and_an_eye_for_each_camera() {
    let Reading { site, left_out, .. } = read(JSON);
    let viewport = &site.displays[0].viewports[0];
    assert_eq!(site.nodes.iter().map(|node| node.name.as_str()).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!((site.displays.len(), &site.nodes[0].gpu), (1, &Some(Choice::Number(1))));
    assert_eq!((site.displays[0].size.to_array(), rect(viewport)), ([310, 220], [10, 20, 300, 200]));
    assert_eq!((viewport.eye, site.viewers[0].eye_separation), (Eye::Right, 0.064));
    assert_eq!(left_out, ["\"sound\" (line 7)"]);
    assert_says(&read(JSON.replace("\"scene\"", "\"other\"")).warnings, "its geometry is in the .uasset");
}

#[test]
fn a_tracked_head_on_the_floor_stands_up() {
    let Reading { site, warnings, .. } = read(CFG);
    assert_corners(&site.displays[0].viewports[1], [[-1.0, 0.0, 2.0], [1.0, 0.0, 2.0], [-1.0, 0.0, -2.0]]);
    assert_eq!(site.viewers[0].position, DVec3::new(0.0, 1.6, 0.0));
    assert_says(&warnings, "is moved to [0.000, 1.600, 0.000]");
    // The tracker has Y ahead and Z up, and stands a metre high. A turn about its Z is one to the left.
    let head = site.viewers[0]
        .tracker
        .as_ref()
        .unwrap()
        .place(DVec3::new(1.0, 2.0, 3.0), DQuat::from_rotation_z(90_f64.to_radians()));
    assert!(head.translation.abs_diff_eq(DVec3::new(1.0, 4.0, -2.0), 1e-9), "{head}");
    assert!(head.transform_vector3(DVec3::NEG_Z).abs_diff_eq(DVec3::NEG_X, 1e-9), "{head}");
    let typed = read(CFG.replace("X=2.Y", "X=2.0.5,Y"));
    assert_eq!(typed.site, site);
    assert_says(&typed.warnings, "line 7: a number is read only up to its second point");
    let carried = read(CFG.replace("parent= turn", "parent=glasses")).site;
    assert!(carried.displays[0].viewports[0].head_mounted && !carried.displays[0].viewports[1].head_mounted);
}

#[test]
fn errors_name_the_line() {
    assert_errors(
        JSON,
        &[
            ("\"screen\": \"s\"", "\"screen\": \"t\"", "line 9: there is no screen \"t\""),
            ("\"parentId\": \"\"", "\"parentId\": \"s\"", "line 5: it is its own ancestor"),
            ("\"region\"", "\"area\"", "line 8: \"v\" lacks \"region\""),
        ],
    );
    assert_errors(
        CFG,
        &[
            ("v, f", "v, g", "line 3: there is no viewport \"g\""),
            ("parent= turn", "parent=tern", "line 7: there is no parent \"tern\""),
            ("Y=-1,", "Y=left,", "line 7: \"Y\" needs a number"),
            ("ResX=400", "ResX 400", "line 3: expected key=value"),
        ],
    );
}

#[test]
fn the_swap_policy_gives_vsync_and_the_present_barrier() {
    for (policy, vsync, present_barrier) in [(0, false, false), (1, true, false), (2, true, true)] {
        let site = read(format!("{CFG}\n[general] swap_sync_policy={policy}\n")).site;
        assert_eq!((site.vsync, site.present_barrier), (vsync, present_barrier));
    }
}
