//! Curved surfaces, stereo and tracked heads, against projections that are worked out here.

use std::f64::consts::{PI, TAU};
use std::net::UdpSocket;

use glam::{DMat3, DVec2, DVec3};
use image::RgbImage;

use crate::support::{PROGRAM, Room, bytes_sent, until};

pub const SCREEN: &str = "screen = { lower_left = [-2, -1, -2], lower_right = [2, -1, -2], upper_left = [-2, 2, -2] }";
/// The cube is turned by 25 degrees about Y, and reaches into three faces of a dome.
const PLACE: DVec3 = DVec3::new(1.1, 1.5, -2.1);

/// A site of one node, with a display for each name and its keys.
pub fn site<S: AsRef<str>>(top: &str, size: [u32; 2], displays: &[(&str, S)]) -> String {
    let display = |(name, keys): &(&str, S)| {
        format!("[[display]]\nname = '{name}'\nnode = 'a'\nsize = {size:?}\n{}\n", keys.as_ref())
    };
    format!("version = 1\n{top}\n[[node]]\nname = 'a'\n{}", displays.iter().map(display).collect::<String>())
}

fn room_with_cube() -> Room {
    let room = Room::new();
    let corner = |at: i32| format!("v {} {} {}\n", (at & 1) * 2 - 1, (at & 2) - 1, (at & 4) / 2 - 1);
    let faces = "f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n";
    room.write("cube.obj", (0..8).map(corner).collect::<String>() + faces);
    room.write("path.txt", format!("0 25 0  1 {} {} {} 0 0 0", PLACE.x, PLACE.y, PLACE.z));
    room
}

const CUBE: &str = "cube.obj --path path.txt --shading mask";

/// `ray` takes fractions of the picture to a direction from `eye`. Counts the pixels that are more than one from the
/// cube's true outline and wrong.
fn misses(picture: &RgbImage, eye: DVec3, ray: impl Fn(DVec2) -> Option<DVec3>) -> usize {
    let (back, size) =
        (DMat3::from_rotation_y(-25_f64.to_radians()), glam::UVec2::from(picture.dimensions()).as_dvec2());
    let hits = |x: f64, y: f64| {
        ray(DVec2::new(x + 0.5, y + 0.5) / size).is_some_and(|ray| {
            let [low, high] = [-1.0, 1.0].map(|side| (side - back * (eye - PLACE)) / (back * ray));
            low.min(high).max_element().max(0.0) < low.max(high).min_element()
        })
    };
    assert!(picture.pixels().filter(|pixel| pixel[0] == 255).count() > 300, "the cube is out of sight");
    let around = || (0..17).map(|step| DVec2::from_angle(f64::from(step) * TAU / 16.0) * f64::from(step.min(1)));
    // 188 is half of white's light.
    let is_wrong = |&(x, y, pixel): &(u32, u32, &image::Rgb<u8>)| {
        around().all(|by| hits(f64::from(x) + by.x, f64::from(y) + by.y) != (pixel[0] >= 188))
    };
    picture.enumerate_pixels().filter(is_wrong).count()
}

fn dome(at: DVec2, aperture: f64, tilt: f64) -> Option<DVec3> {
    let (right, ahead) = (at.x * 2.0 - 1.0, at.y * 2.0 - 1.0);
    let (zenith, azimuth) = (right.hypot(ahead) * aperture.to_radians() / 2.0, right.atan2(ahead));
    let (middle, front) = DVec2::from_angle(tilt.to_radians()).to_array().into();
    let [up, forwards] = [DVec3::new(0.0, middle, -front), DVec3::new(0.0, -front, -middle)];
    (right.hypot(ahead) <= 1.0)
        .then(|| up * zenith.cos() + (DVec3::X * azimuth.sin() + forwards * azimuth.cos()) * zenith.sin())
}

fn wall(at: DVec2, eye: DVec3) -> Option<DVec3> {
    Some(DVec3::new(-2.0 + 4.0 * at.x, 2.0 - 3.0 * at.y, -2.0) - eye)
}

#[test]
fn outlines_on_curved_surfaces_are_within_a_pixel_for_each_eye() {
    let room = room_with_cube();
    let displays = [
        ("left", "dome = { aperture = 200, tilt = 25 }\neye = 'left'"),
        ("right", "dome = { aperture = 200, tilt = 25 }\neye = 'right'"),
        ("real", "dome = { radius = 1.5, center = [0.2, 0, 0.3] }\neye = 'left'"),
        ("cylinder", "cylinder = { arc = 240, bottom = -10, top = 60, orientation = { yaw = 40 } }"),
        ("panorama", "equirectangular = {}\ntile = [0.4, 0, 0.5, 1]"),
        ("cube", "cube_map = {}\nresolution = [160, 160]"),
        (
            "mirror",
            "spherical_mirror = { ball = [0, 0, 0.9], ball_radius = 0.1, projector = [0, 0, 0], aim = [0, 0, 1], throw = 4 }\nresolution = [800, 800]",
        ),
    ];
    room.write("site.toml", site("viewer.eye_separation = 0.3", [240, 240], &displays));
    room.render("out", &format!("{CUBE} --site site.toml"));
    let (left, middle) = (DVec3::X * -0.15, DVec3::ZERO);
    let check = |name: &str, eye: DVec3, ray: &dyn Fn(DVec2) -> Option<DVec3>| {
        assert_eq!(misses(&room.picture(&format!("out/{name}/00000.png")), eye, ray), 0, "{name}");
    };
    check("left", left, &|at| dome(at, 200.0, 25.0));
    check("right", -left, &|at| dome(at, 200.0, 25.0));
    assert!(misses(&room.picture("out/left/00000.png"), -left, |at| dome(at, 200.0, 25.0)) > 100);
    check("real", left, &|at| Some(DVec3::new(0.2, 0.0, 0.3) + dome(at, 180.0, 0.0)? * 1.5 - left));
    check("cylinder", middle, &|at| {
        let (azimuth, [low, high]) =
            ((240.0 * at.x - 80.0).to_radians(), [-10_f64, 60.0].map(|at| at.to_radians().tan()));
        Some(DVec3::new(azimuth.sin(), low + (high - low) * (1.0 - at.y), -azimuth.cos()))
    });
    check("panorama", middle, &|at| {
        Some(
            DMat3::from_rotation_y((0.1 - at.x / 2.0) * TAU) * DMat3::from_rotation_x((0.5 - at.y) * PI) * DVec3::NEG_Z,
        )
    });
    check("cube", middle, &|at| {
        let (cell, quarter) = (at.clamp(DVec2::ZERO, DVec2::splat(0.9999)) * DVec2::new(3.0, 2.0), PI / 2.0);
        let turns = [(-1.0, 0.0), (1.0, 0.0), (0.0, 1.0), (0.0, -1.0), (2.0, 0.0), (0.0, 0.0)];
        let (left, up) = turns[cell.y as usize * 3 + cell.x as usize];
        let ahead = DVec3::new(cell.x.fract() * 2.0 - 1.0, 1.0 - cell.y.fract() * 2.0, -1.0);
        Some(DMat3::from_rotation_y(left * quarter) * DMat3::from_rotation_x(up * quarter) * ahead)
    });
    // In the plane through the axis: the angle of incidence by the law of sines, and then a march to the dome.
    check("mirror", middle, &|at| {
        let off_axis = DVec2::new(0.5 - at.x, 0.5 - at.y) / 4.0;
        let (beam, side) = (off_axis.length().atan(), off_axis.normalize().extend(0.0));
        let incidence = Some((0.9 * beam.sin() / 0.1).asin()).filter(|angle| angle.is_finite())?;
        let back = |angle: f64| side * angle.sin() - DVec3::Z * angle.cos();
        let (hit, onward) = (DVec3::Z * 0.9 + back(incidence - beam) * 0.1, back(2.0 * incidence - beam));
        let steps = (0..20).map(|halving| 0.5_f64.powi(halving));
        let lit = steps.fold(hit, |at, step| Some(at + onward * step).filter(|at| at.length() < 1.0).unwrap_or(at));
        (lit.y >= 0.0).then_some(lit)
    });
}

#[test]
fn every_stereo_mode_packs_the_two_eyes_pictures() {
    let room = Room::with_rock();
    let modes = ["rows", "columns", "checkerboard", "anaglyph", "amber_blue", "sequential", "quad_buffer"];
    let mut displays = modes.map(|mode| (mode, format!("{SCREEN}\nstereo = '{mode}'"))).to_vec();
    displays.extend(["left", "right"].map(|eye| (eye, format!("{SCREEN}\neye = '{eye}'"))));
    displays.push(("swapped", format!("{SCREEN}\nstereo = 'rows'\nswap_eyes = true")));
    let mut text = site("viewer.eye_separation = 0.3", [80, 60], &displays);
    for (mode, size) in [("side_by_side", [160, 60]), ("top_bottom", [80, 120])] {
        text += &format!("[[display]]\nname = '{mode}'\nnode = 'a'\nsize = {size:?}\n{SCREEN}\nstereo = '{mode}'\n");
    }
    room.write("site.toml", text);
    room.render("out", "rock.ply --site site.toml --frames 2");
    let picture = |name: &str, frame: u32| room.picture(&format!("out/{name}/0000{frame}.png"));
    let eyes = [picture("left", 0), picture("right", 0)];
    assert_ne!(eyes[0], eyes[1]);
    // From the column, the row and the channel to the eye.
    type Pick = fn(u32, u32, u32) -> u32;
    let picks: [(&str, u32, Pick); 12] = [
        ("rows", 0, |_, y, _| y % 2),
        ("swapped", 0, |_, y, _| 1 - y % 2),
        ("columns", 0, |x, _, _| x % 2),
        ("checkerboard", 0, |x, y, _| (x + y) % 2),
        ("anaglyph", 0, |_, _, channel| channel.min(1)),
        ("amber_blue", 0, |_, _, channel| channel / 2),
        ("sequential", 0, |_, _, _| 0),
        ("sequential", 1, |_, _, _| 1),
        ("quad_buffer", 0, |_, _, _| 0),
        ("quad_buffer", 1, |_, _, _| 1),
        ("side_by_side", 0, |x, _, _| x / 80),
        ("top_bottom", 0, |_, y, _| y / 60),
    ];
    for (name, frame, pick) in picks {
        for (x, y, pixel) in picture(name, frame).enumerate_pixels() {
            let expected =
                [0, 1, 2].map(|channel| eyes[pick(x, y, channel) as usize][(x % 80, y % 60)][channel as usize]);
            assert_eq!(pixel.0, expected, "{name} at {x}, {y}");
        }
    }
}

#[test]
fn a_balanced_dome_and_a_stereo_cave_give_the_bytes_of_one_node() {
    let room = Room::with_rock();
    let left = "screen = { lower_left = [-2, -1, 2], lower_right = [-2, -1, -2], upper_left = [-2, 2, 2] }";
    let cave =
        [("front", format!("{SCREEN}\nstereo = 'anaglyph'")), ("left", format!("{left}\nstereo = 'side_by_side'"))];
    room.write("cave.toml", site("", [160, 120], &cave));
    room.write("dome.toml", site("", [200, 200], &[("dome", "dome = { tilt = 60, radius = 3 }\nstereo = 'rows'")]));
    for (name, count) in [("dome", 12), ("cave", 24)] {
        let show = format!("rock.ply --path path.txt --exact --site {name}.toml");
        room.render(name, &format!("{show} --local 1"));
        for balancer in ["feedback", "estimate", "auto"] {
            let frames = room.render(&format!("{name}-{balancer}"), &format!("{show} --local 3 --balance {balancer}"));
            assert!(bytes_sent(&frames) > 0 || balancer == "auto", "{name}, {balancer}");
            room.assert_same_pictures(name, &format!("{name}-{balancer}"), count);
        }
        for split in ["eye", "time"] {
            room.render(&format!("{name}-{split}"), &format!("{show} --local 3 --split {split}"));
            room.assert_same_pictures(name, &format!("{name}-{split}"), count);
        }
    }
}

#[test]
fn a_tracked_head_moves_every_display_in_one_frame_and_is_held_when_it_falls_silent() {
    let room = room_with_cube();
    let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let viewers = format!("[[viewer]]\ntracker = {{ osc = '{port}', address = '/head' }}\n[[viewer]]\nname = 'guest'");
    let (mounted, guest) = (format!("{SCREEN}\nhead_mounted = true"), format!("{SCREEN}\nviewer = 'guest'"));
    let displays = [("one", SCREEN), ("two", SCREEN), ("mounted", &mounted), ("guest", &guest)];
    room.write("site.toml", site(&viewers, [120, 90], &displays));
    let arguments = format!("render {CUBE} --site site.toml --local 2 --track --frames 99999 --out out");
    let _show = room.start(room.command(PROGRAM, &arguments));

    let (head, turn) = (DVec3::new(0.5, 0.25, 0.75), glam::DQuat::from_rotation_y(-0.4));
    let numbers = head.to_array().into_iter().chain(turn.to_array()).flat_map(|number| (number as f32).to_be_bytes());
    let message: Vec<u8> = b"/head\0\0\0,fffffff\0\0\0\0".iter().copied().chain(numbers).collect();
    until(|| room.read("log").contains("It has not moved yet"), || room.read("log"));
    let before = room.stats("live.jsonl").len();
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&message, port).unwrap();
    let after = room.stats("live.jsonl").len();
    until(
        || room.read("log").contains("Its last pose is held") && room.stats("live.jsonl").len() > after + 5,
        || room.read("log"),
    );

    let last = room.stats("live.jsonl").len() - 1;
    let picture = |name: &str, frame: usize| room.picture(&format!("out/{name}/{frame:05}.png"));
    let moved = ["one", "two", "mounted"]
        .map(|name| (before - 1..=last).find(|&frame| picture(name, frame) != picture(name, 0)));
    // Stats tell of a frame once it is shown, and by then the next has been begun; one more may have been.
    assert!(
        moved.iter().all(|&frame| frame == moved[0]) && moved[0].is_some_and(|frame| frame <= after + 2),
        "{moved:?} {after}"
    );
    assert_eq!(misses(&picture("two", last), head, |at| wall(at, head)), 0);
    assert_eq!(misses(&picture("mounted", last), head, |at| Some(turn * wall(at, DVec3::ZERO)?)), 0);
    assert_eq!(misses(&picture("guest", last), DVec3::ZERO, |at| wall(at, DVec3::ZERO)), 0);
}

#[test]
fn a_picture_a_panorama_and_a_dome_master_come_out_as_they_went_in() {
    let room = Room::new();
    let smooth = |x: u32, y: u32| image::Rgb([60 + x, 200 - y, 100 + (x + y) / 4].map(|value| value as u8));
    let sharp =
        RgbImage::from_fn(128, 96, |x, y| image::Rgb([x * 2, 80 + (x * 37 + y * 11) % 128, y * 2].map(|at| at as u8)));
    sharp.save(room.path("wall.png")).unwrap();
    RgbImage::from_fn(192, 96, smooth).save(room.path("panorama.png")).unwrap();
    RgbImage::from_fn(128, 128, smooth).save(room.path("dome.png")).unwrap();
    let halves = [("a", "window = 'all'"), ("b", "window = 'all'\nat = [64, 0]")];
    room.write("wall.toml", site(&format!("[[window]]\nname = 'all'\nsize = [128, 96]\n{SCREEN}"), [64, 96], &halves));
    room.write("panorama.toml", site("", [192, 96], &[("a", "equirectangular = {}")]));
    room.write("dome.toml", site("", [128, 128], &[("a", "dome = { tilt = 30 }")]));
    for (kind, shown) in [("wall", "a"), ("wall", "b"), ("panorama", "a"), ("dome", "a")] {
        room.render(kind, &format!("{kind}.png --picture {kind} --site {kind}.toml"));
        let (source, picture) =
            (room.picture(&format!("{kind}.png")), room.picture(&format!("{kind}/{shown}/00000.png")));
        let counts = |&(x, y, _): &(u32, u32, _)| match kind {
            "dome" => (f64::from(x) - 63.5).hypot(f64::from(y) - 63.5) < 62.0,
            // This picture has a seam at the back, and does not close at the poles.
            "panorama" => (8..184).contains(&x) && (16..80).contains(&y),
            _ => true,
        };
        for (x, y, pixel) in picture.enumerate_pixels().filter(counts) {
            let expected = source[(if shown == "b" { x + 64 } else { x }, y)];
            assert!(
                (0..3).all(|at| pixel[at].abs_diff(expected[at]) <= 2),
                "{kind} at {x}, {y}: {pixel:?} for {expected:?}"
            );
        }
    }
}

#[test]
fn outlines_on_a_turned_equalizer_projector_and_through_a_warp_of_a_dome_are_within_a_pixel() {
    let room = room_with_cube();
    let window = "window { viewport [ 0 0 200 150 ] channel { name \"c\" } }";
    let projection = "projection { origin [ 0 0 0 ] distance 2 fov [ 90 70 ] hpr [ -20 25 15 ] }";
    room.write(
        "site.eqc",
        format!(
            "server {{ config {{ appNode {{ pipe {{ {window} }} }} compound {{ channel \"c\" {projection} }} }} }}"
        ),
    );
    room.render("turned", &format!("{CUBE} --site site.eqc --local 1"));
    let folder = room.path("turned").read_dir().unwrap().next().unwrap().unwrap().path();
    let [heading, pitch, roll] = [-20_f64, 25.0, 15.0].map(f64::to_radians);
    let turn = DMat3::from_rotation_y(heading) * DMat3::from_rotation_x(pitch) * DMat3::from_rotation_z(roll);
    let ray =
        |at: DVec2| Some(turn * DVec3::new(at.x * 2.0 - 1.0, (1.0 - at.y * 2.0) * 35_f64.to_radians().tan(), -1.0));
    assert_eq!(misses(&room.picture(&folder.join("00000.png").to_string_lossy()), DVec3::ZERO, ray), 0);

    // A projector that lights only the front right of the dome.
    room.write("part.data", "2\n2 2\n-1.5 -1 0.5 0 1\n1.5 -1 0.95 0 1\n-1.5 1 0.5 0.4 1\n1.5 1 0.95 0.4 1\n");
    room.write("site.toml", site("", [180, 120], &[("part", "dome = {}\nwarp = 'part.data'")]));
    let frames = room.render("warped", &format!("{CUBE} --site site.toml"));
    let ray = |at: DVec2| dome(DVec2::new(0.5, 0.6) + at * DVec2::new(0.45, 0.4), 180.0, 0.0);
    assert_eq!(misses(&room.picture("warped/part/00000.png"), DVec3::ZERO, ray), 0);
    assert_eq!(frames[0].tasks.len(), 3, "it needs the faces above, ahead and to the right");
}

#[test]
fn a_display_that_lies_outside_its_dome_is_black() {
    let room = room_with_cube();
    room.write("site.toml", site("", [16, 16], &[("corner", "dome = {}\ntile = [0, 0, 0.1, 0.1]")]));
    room.render("out", &format!("{CUBE} --site site.toml"));
    assert!(room.picture("out/corner/00000.png").iter().all(|&value| value == 0));
}

#[test]
fn a_mask_stays_black_and_white_on_a_dome() {
    let room = Room::with_rock();
    room.write(
        "dome.toml",
        "version = 1\n[[node]]\nname = 'a'\n[[display]]\nname = 'd'\nnode = 'a'\nsize = [99, 99]\ndome = {}",
    );
    room.render("out", "rock.ply --site dome.toml --shading mask");
    let levels: std::collections::BTreeSet<u8> = room.picture("out/d/00000.png").into_raw().into_iter().collect();
    assert_eq!(levels, [0, 255].into());
}
