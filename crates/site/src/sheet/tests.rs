use glam::{DVec2, UVec2};

use crate::{Eye, Projection, Site};

fn site(size: [u32; 2], keys: &str) -> Site {
    let text =
        format!("version = 1\n[[node]]\nname = 'a'\n[[display]]\nname = 'd'\nnode = 'a'\nsize = {size:?}\n{keys}");
    Site::parse("site", &text).unwrap()
}

const SCREEN: &str = "screen = { lower_left = [-1, 0, -2], lower_right = [1, 0, -2], upper_left = [-1, 1, -2] }";

#[test]
fn only_the_needed_parts_of_the_needed_faces_are_drawn() {
    let faces = |keys: &str| site([400, 400], keys).views().iter().map(|view| view.face.unwrap().0).collect::<Vec<_>>();
    assert_eq!(faces("dome = { aperture = 90 }"), [2]);
    assert_eq!(faces("dome = {}"), [0, 1, 2, 4, 5]);
    assert_eq!(faces("dome = { aperture = 360 }").len(), 6);
    assert_eq!(faces("dome = {}\ntile = [0.8, 0.4, 0.2, 0.2]"), [0]);
    assert_eq!(faces("cylinder = { arc = 180, bottom = -30, top = 30 }"), [0, 1, 5]);
    // A whole face has 255 pixels each way, and a hemisphere needs the top half of each side.
    let sizes: Vec<UVec2> = site([400, 400], "dome = {}").views().iter().map(|view| view.view.size).collect();
    assert_eq!((sizes[0], sizes[2]), (UVec2::new(259, 132), UVec2::splat(259)));
}

#[test]
fn a_line_of_sight_leads_back_to_its_point_of_the_display() {
    let head = [glam::DAffine3::from_translation([0.3, 0.2, 0.1].into())];
    // Each site is given with a point of its display, the view that shows that, and the same point in the view.
    for (keys, at, index, in_view) in [
        ("", [0.25, 0.1], 0, [0.25, 0.1]),
        ("stereo = 'side_by_side'", [0.6, 0.1], 1, [0.2, 0.1]),
        ("rotate = 180\neye = 'left'", [0.25, 0.1], 0, [0.75, 0.9]),
    ] {
        let site = site([400, 200], &format!("{SCREEN}\n{keys}"));
        let line = site.sight_line(0, at.into(), &head).unwrap();
        let view = site.views()[index].seen(&head, 0);
        let point = (line.eye + 5.0 * line.direction).as_vec3();
        let [pixel, _] = view.project_box(point, point).unwrap();
        assert!(line.eye.as_vec3().abs_diff_eq(view.eye, 1e-6), "{keys}");
        assert!((pixel / view.size.as_vec2()).abs_diff_eq(in_view.into(), 1e-4), "{keys}: {pixel}");
    }

    let dome = site([400, 400], "dome = { tilt = 30 }");
    let direction = |at: [f64; 2]| Some(dome.sight_line(0, at.into(), &dome.heads())?.direction);
    let (sin, cos) = 30_f64.to_radians().sin_cos();
    assert!(direction([0.5, 0.5]).unwrap().abs_diff_eq([0.0, cos, -sin].into(), 1e-9));
    assert!(direction([0.5, 1.0]).unwrap().abs_diff_eq([0.0, -sin, -cos].into(), 1e-9));
    assert!(direction([1.0, 0.5]).unwrap().abs_diff_eq([1.0, 0.0, 0.0].into(), 1e-9));
    assert_eq!([direction([0.0, 0.0]), direction([0.5, 1.5])], [None; 2]);
}

#[test]
fn every_pixel_of_a_curved_picture_is_in_one_of_its_views() {
    for keys in [
        "dome = { aperture = 200, tilt = 27, orientation = { yaw = 10 } }\ntile = [0.3, 0.1, 0.6, 0.5]",
        "dome = { aperture = 100, radius = 2, center = [0.9, -0.4, 0.3] }\neye = 'left'",
        "cylinder = { arc = 250, bottom = -20, top = 41, radius = 3, center = [0, 0, -1] }",
        "equirectangular = {}\ntile = [0.1, 0.05, 0.3, 0.4]",
        "cube_map = {}",
        "spherical_mirror = {}",
    ] {
        let site = site([192, 108], keys);
        let (viewport, viewer, views) = (&site.displays[0].viewports[0], &site.viewers[0], site.views());
        let Projection::Curved(curved) = viewport.projection else { panic!("{keys}") };
        let (shift, aspect) =
            (viewport.to_center(&curved, viewer, viewport.eye, viewer.room_from_head()), viewport.aspect(&curved));
        let pixels = (0..192 * 108).map(|index| DVec2::new((index % 192).into(), (index / 192).into()) + 0.5);
        let points: Vec<_> =
            pixels.filter_map(|at| curved.shape.point(curved.tile.at(at / DVec2::new(192.0, 108.0)), aspect)).collect();
        assert!(points.len() > 5000, "{keys}: {}", points.len());
        for point in points {
            let seen = (viewer.eye(viewport.eye) + curved.rotation() * (point + shift)).as_vec3().extend(1.0);
            let clips = views.iter().map(|view| view.view.clip_from_room * seen);
            assert!(clips.into_iter().any(|clip| clip.x.abs().max(clip.y.abs()) < clip.w), "{keys}: {point}");
        }
    }
}

#[test]
fn stereo_gives_each_eye_its_share() {
    let sheets = |keys: &str| {
        let (sheets, views) = site([101, 50], &format!("{SCREEN}\n{keys}")).sheets();
        assert!(sheets.iter().all(|sheet| views[sheet.views.start].view.size == sheet.rect.size()));
        sheets.iter().map(|sheet| (sheet.eye, sheet.rect.into())).collect::<Vec<(Eye, [u32; 4])>>()
    };
    assert_eq!(sheets("stereo = 'side_by_side'"), [(Eye::Left, [0, 0, 50, 50]), (Eye::Right, [50, 0, 51, 50])]);
    let swapped = sheets("stereo = 'top_bottom'\nswap_eyes = true");
    assert_eq!(swapped, [(Eye::Right, [0, 0, 101, 25]), (Eye::Left, [0, 25, 101, 25])]);
    assert_eq!(sheets("stereo = 'side_by_side'\neye = 'right'"), [(Eye::Right, [50, 0, 51, 50])]);

    let sequential = site([8, 8], &format!("{SCREEN}\nstereo = 'sequential'"));
    let [view] = sequential.views()[..] else { panic!("one view serves both eyes") };
    assert_eq!([0, 1, 2].map(|frame| view.seen(&sequential.heads(), frame).eye.x), [-0.032, 0.032, -0.032]);
}
