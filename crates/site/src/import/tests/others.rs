//! ParaView, Syzygy and MPCDI.

use super::*;
use crate::calibration::tests::{archive, pfm};
use crate::{Eye, Stereo, Window};

pub const PVX: &str = r#"<pvx><Process Type="client"/><Process Type="server">
<EyeSeparation Value="0.2"/><IndependentViewers><Viewer Id="1" EyeSeparation="0.3"/></IndependentViewers>
<Machine Name="side" Geometry="640x360-20+30" Environment="DISPLAY=:0.1" StereoType="Right" ViewerId="1"
  LowerLeft="-1 0 2" LowerRight="-1 0 -1" UpperRight="-1 2 -1" Coverable="1"/>
<Machine Name="side" StereoType="Dresden"/>
</Process></pvx>"#;

#[test]
fn paraviews_third_corner_is_the_upper_right() {
    let Reading { site, warnings, left_out } = read(PVX);
    let [side, bare] = &site.displays[..] else { panic!() };
    assert_corners(&side.viewports[0], [[-1.0, 0.0, 2.0], [-1.0, 0.0, -1.0], [-1.0, 2.0, 2.0]]);
    assert_eq!((side.size.to_array(), &side.window), ([640, 360], &Window::At([-20, 30].into())));
    assert_eq!((side.viewports[0].eye, bare.stereo, bare.name.as_str()), (Eye::Right, Stereo::Columns, "side-2"));
    assert_eq!((site.nodes[0].desktop.as_deref(), &site.nodes[0].host), (Some(":0.1"), &None));
    let viewers = [side, bare].map(|display| &site.viewers[display.viewports[0].viewer]);
    assert_eq!(viewers.map(|viewer| (viewer.position.z, viewer.eye_separation)), [(0.5, 0.3), (0.5, 0.2)]);
    assert_says(&warnings, "line 5: a window has no geometry");
    assert_eq!(left_out, ["\"Coverable\" (line 4)"]);

    let typed = read(PVX.replace("-1 0 -1\"", "-1 0 0/05\"")).warnings;
    ["line 4: \"-1 0 0/05\" is read as [-1, 0, 0]", "not a rectangle"]
        .iter()
        .for_each(|words| assert_says(&typed, words));
    assert_errors(
        PVX,
        &[
            ("640x360", "640*360", "line 3: \"Geometry\" is such as"),
            ("-1 0 2", "-1,5 0 2", "line 4: \"LowerLeft\" needs 3 numbers"),
            (PVX, "<pvx/>", "line 1: no display"),
        ],
    );
}

pub const SYZYGY: &str = r#"<szg_config>
<comment> R&D <b> </comment>
<assign>
cave SZG_CONF virtual true
cave SZG_DISPLAY number_screens 2
cave SZG_DISPLAY0 map east/SZG_DISPLAY1
cave SZG_DISPLAY1 map bare/SZG_DISPLAY0
east SZG_DISPLAY1 name window
east SZG_HEAD eye_spacing 0.25
east SZG_EXEC path G:\Program Files
other SZG_CONF virtual true
</assign>
<param><name> screen </name><value><szg_screen>
  <center x="5" y="5" z="0"/><normal x="2" y="0" z="0"/><up x="1" y="1" z="0"/><dim width="20" height="10"/>
  <headmounted value="no"/><tile tilex="1" numtilesx="2" tiley="0" numtilesy="2"/>
</szg_screen></value></param>
<param><name>window</name><value><szg_display><szg_window><size width="200" height="100"/>
  <szg_viewport_list viewmode="custom"><szg_viewport>
    <coords left="0" bottom="0" width="0.5" height="0.25"/><eyesign value="-1"/>
    <szg_camera><szg_screen usenamed="screen"/></szg_camera>
  </szg_viewport></szg_viewport_list>
</szg_window></szg_display></value></param>
<param><name>filter</name><value> a < b && c </value></param>
</szg_config>"#;

#[test]
fn syzygys_normal_points_away_and_its_tiles_count_from_the_bottom() {
    let Reading { site, warnings, left_out } = read(SYZYGY);
    let viewport = &site.displays[0].viewports[0];
    let feet = |corners: [[f64; 3]; 3]| corners.map(|corner| corner.map(|feet| feet * 0.3048));
    assert_corners(viewport, feet([[5.0, 0.0, 0.0], [5.0, 0.0, 10.0], [5.0, 5.0, 0.0]]));
    assert_eq!((rect(viewport), viewport.eye, viewport.head_mounted), ([0, 75, 100, 25], Eye::Left, false));
    assert_eq!((site.viewers[0].position.y, site.viewers[0].eye_separation), (1.524, 0.0762));
    assert_eq!(site.nodes.iter().map(|node| node.host.as_deref()).collect::<Vec<_>>(), [Some("east"), Some("bare")]);
    assert_says(&warnings, "line 11: the file has several virtual computers, and only the first, \"cave\", is taken");
    assert_says(&warnings, "line 7: a window has no geometry");
    assert_eq!(left_out, ["\"SZG_EXEC path\" (line 10)", "\"param\" (line 23)"]);

    assert!(read(SYZYGY.replace("<headmounted value=\"no\"/>", "")).site.displays[0].viewports[0].head_mounted);
    let packed = read(SYZYGY.replace("custom", "overunder")).site;
    assert_eq!((packed.displays[0].stereo, packed.displays[0].swap_eyes), (Stereo::TopBottom, true));
    assert_errors(
        SYZYGY,
        &[
            ("usenamed=\"screen\"", "usenamed=\"scren\"", "line 20: no param is named \"scren\""),
            ("tilex=\"1\"", "tilex=\"2\"", "line 15: a tile counts from 0"),
            ("number_screens 2", "number_screens 3", "line 5: \"cave SZG_DISPLAY2 map\" is missing"),
            ("name window", "window", "line 8: an assignment is"),
            ("</assign>", "", "line 3: <assign> is never closed"),
            (SYZYGY, "<szg_config></szg_config>", "line 1: no display"),
        ],
    );
}

#[test]
fn syzygys_includes_are_read_once_and_errors_name_them() {
    let (folder, (assigned, params)) = (Folder::new(), SYZYGY.split_at(SYZYGY.find("<param>").unwrap()));
    let main = folder.write("main.txt", format!("{assigned}<include> more.txt </include><include>gone.txt</include>"));
    folder.write("more.txt", format!("<include>more.txt</include>{params}"));
    let Reading { site, warnings, .. } = Reading::of(&main).unwrap();
    assert_eq!(site, read(SYZYGY).site);
    assert_says(&warnings, "\"gone.txt\" is not beside this one");
    folder.write("more.txt", params.replace("\"20\"", "\"wide\""));
    assert!(Reading::of(&main).unwrap_err().to_string().contains("more.txt, line 2: \"width\" needs a number"));
}

pub const MPCDI: &str = r#"<MPCDI profile="3d" version="2.0"><display><buffer id="b" Xresolution="400" yResolution="100">
<region id="one" x="0.5" y="0" xSize="0.5" ysize="1"><frustum><yaw>0</yaw><pitch>0</pitch><roll>0</roll>
<leftAngle>-45</leftAngle><rightAngle>0</rightAngle><downAngle>0</downAngle><upAngle>45</upAngle></frustum>
</region></buffer></display></MPCDI>"#;

#[test]
fn mpcdis_angles_are_signed_and_its_frame_gives_the_axes() {
    for ([yaw, pitch, roll], corners) in TURNED {
        let angles = format!("<yaw>{}</yaw><pitch>{pitch}</pitch><roll>{roll}</roll>", yaw - 360.0);
        let site = read(MPCDI.replace("<yaw>0</yaw><pitch>0</pitch><roll>0</roll>", &angles)).site;
        assert_corners(&site.displays[0].viewports[0], corners.map(|corner| corner.map(|metres| metres * 5.0)));
        assert_eq!(site.displays[0].size.to_array(), [200, 100]);
    }
    let surveyor = [("pos", [1, 2, 3]), ("pitch", [1, 0, 0]), ("yaw", [0, 0, -1]), ("roll", [0, 1, 0])];
    let frame = surveyor.map(|(n, [x, y, z])| format!("<{n}x>{x}</{n}x><{n}y>{y}</{n}y><{n}z>{z}</{n}z>")).concat();
    let site = read(MPCDI.replace("</region>", &format!("<coordinateFrame>{frame}</coordinateFrame></region>"))).site;
    assert_eq!(site.viewers[0].position, DVec3::new(1.0, 3.0, -2.0));
    assert_corners(&site.displays[0].viewports[0], [[-9.0, 3.0, -12.0], [1.0, 3.0, -12.0], [-9.0, 13.0, -12.0]]);
    let flat = read(MPCDI.replace("3d", "2d")).site;
    assert_corners(&flat.displays[0].viewports[0], [[0.0, -0.5, -1.0], [2.0, -0.5, -1.0], [0.0, 0.5, -1.0]]);
    assert_errors(MPCDI, &[(">-45<", ">45<", "line 2: a view from 45 to 0 degrees across")]);
}

#[test]
fn an_mpcdi_archive_is_a_site_alone_and_within_sgct_and_ndisplay() {
    let files =
        "<files><fileset region=\"one\"><geometryWarpFile><path>w.pfm</path></geometryWarpFile></fileset></files>";
    let (folder, xml) = (Folder::new(), MPCDI.replace("</MPCDI>", &format!("{files}</MPCDI>")));
    let path = folder.write("lab.mpcdi", archive(&[("any.xml", xml.as_bytes()), ("w.pfm", &pfm(2, &[[0.0; 3]; 4]))]));
    let sgct = folder.write("sgct.xml", r#"<Cluster><Node><Window mpcdi="C:\lab.mpcdi"/></Node></Cluster>"#);
    let cfg = ndisplay::CFG.replace("type=simple screen=s", "type=mpcdi file=lab.mpcdi buffer=b region=one");
    for (file, left) in [(&path, 0), (&sgct, 200), (&folder.write("unreal.cfg", cfg), 0)] {
        let viewport = &Reading::of(file).unwrap().site.displays[0].viewports[0];
        assert_corners(viewport, [[-10.0, 0.0, -10.0], [0.0, 0.0, -10.0], [-10.0, 10.0, -10.0]]);
        let warp = viewport.correction.warp.as_ref().unwrap();
        assert_eq!((rect(viewport), &warp.path, warp.region.as_deref()), ([left, 0, 200, 100], &path, Some("one")));
    }
}
