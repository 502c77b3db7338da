//! What the default options make of ordinary models: their detail, their start view and their way up.

use image::RgbImage;

use crate::support::{PROGRAM, Room, bytes_sent};

const SINGLE: &str = "--site shared/sites/single.toml";

fn count(picture: &RgbImage, is_counted: impl Fn([u8; 3]) -> bool) -> f64 {
    picture.pixels().filter(|pixel| is_counted(pixel.0)).count() as f64
}

fn covered(picture: &RgbImage) -> f64 {
    count(picture, |pixel| pixel != [0; 3])
}

/// The first frame of a site whose one display is called `main`.
fn first_frame(room: &Room, arguments: &str) -> RgbImage {
    room.run(&format!("render {arguments} --out out"));
    room.picture("out/main/00000.png")
}

fn write_site(room: &Room, surface: &str) {
    let display = format!("[[display]]\nname = 'main'\nnode = 'a'\nsize = [512, 512]\n{surface}");
    room.write("site.toml", format!("version = 1\n[[node]]\nname = 'a'\n{display}"));
}

fn room_with_screen() -> Room {
    let room = Room::new();
    write_site(&room, "screen = { lower_left = [-1, -1, -2], lower_right = [1, -1, -2], upper_left = [-1, 1, -2] }");
    room
}

#[test]
fn a_real_scan_on_seven_balanced_nodes_gives_the_bytes_of_one() {
    let Some(room) = Room::with_shared() else { return };
    let show = "shared/models/scans/dragon_vrip.ply --site shared/sites/wall-3x2.toml --path shared/paths/tour.txt";
    room.render("one", &format!("{show} --local 1"));
    assert!(bytes_sent(&room.render("seven", &format!("{show} --local 7 --balance feedback"))) > 100_000);
    room.assert_same_pictures("one", "seven", 6 * 111);
}

#[test]
fn the_switch_hides_that_the_driver_draws_in_software() {
    let room = Room::with_rock();
    let mut command = room.command(PROGRAM, "render rock.ply --scale 0.1");
    let output = command.env("CYCLORAMA_GPU_PATHS", "1").output().unwrap();
    assert!(output.status.success() && !String::from_utf8(output.stderr).unwrap().contains("software"));
}

#[test]
fn the_shared_cases_of_detail_look_like_their_originals() {
    let Some(room) = Room::with_shared() else { return };
    let case = |arguments: &str| first_frame(&room, &format!("shared/cases/detail/{arguments} {SINGLE}"));
    let is_green = |[red, green, blue]: [u8; 3]| green > red.max(blue).saturating_add(20);
    let crown = count(&case("tree.ply"), is_green) / count(&case("tree.ply --exact"), is_green);
    assert!((0.8..1.3).contains(&crown), "{crown}");
    assert_eq!(count(&case("shells.ply --scale 1.5"), |[red, green, _]| red > green), 0.0);

    let [inverted, right] = ["inverted-shell.ply", "inverted-shell-right.ply"].map(case);
    let worst = std::iter::zip(inverted.as_raw(), right.as_raw()).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(worst <= Some(1), "{worst:?}");
}

#[test]
fn a_large_point_covers_the_same_angle_at_a_corner_of_a_domes_cube() {
    let room = Room::new();
    room.write("points.xyz", "0 0 0 255 255 255\n1 0 0 0 0 0\n-1 0 0 0 0 0\n");
    write_site(&room, "dome = { aperture = 180, tilt = 90 }");
    let radians_from_middle = [0.0, std::f64::consts::FRAC_PI_4, 2.0_f64.sqrt().atan()];
    for (place, angle) in ["0 0 -3", "2 0 -2", "1.7 1.7 -1.7"].into_iter().zip(radians_from_middle) {
        room.write("path.txt", format!("0 0 0  1 {place} 0 0 0"));
        let area = count(&first_frame(&room, "points.xyz --site site.toml --path path.txt"), |pixel| pixel[0] > 187);
        // An equidistant dome master stretches its rings by this much.
        let stretch = if angle == 0.0 { 1.0 } else { angle / angle.sin() };
        let disc = std::f64::consts::PI * 12.0 * 12.0 * stretch;
        assert!((area / disc - 1.0).abs() < 0.06, "{area} pixels at {place}");
    }
}

#[test]
fn strays_are_left_out_of_the_start_view_but_not_out_of_a_paths_box() {
    let room = room_with_screen();
    let point = |index: u32| format!("{} {} {} 255 255 255\n", index % 20, index / 20 % 20, index / 400);
    let cloud: String = (0..8_000).map(point).collect();
    room.write("clean.xyz", &cloud);
    room.write("strays.xyz", cloud + "9000 0 0 255 255 255\n0 -7000 0 255 255 255\n");
    let clean = covered(&first_frame(&room, "clean.xyz --site site.toml"));
    let [_, log] = room.run("render strays.xyz --site site.toml --out out");
    assert!(log.contains("strays.xyz") && log.contains("2 stray points of 8002"), "{log}");
    assert!(clean > 30_000.0 && (covered(&room.picture("out/main/00000.png")) / clean - 1.0).abs() < 0.01);

    room.write("path.txt", "0 0 0  1 0 0 -3 0 0 0");
    assert!((1.0..2_000.0).contains(&covered(&first_frame(&room, "strays.xyz --site site.toml --path path.txt"))));
}

#[test]
fn any_axis_can_point_up() {
    let room = room_with_screen();
    for (up, axis, sign) in [("x", 0, 1), ("y", 1, 1), ("Z", 2, 1), ("-x", 0, -1), ("-Y", 1, -1), ("-z", 2, -1)] {
        let point = |along: i32, color: &str| {
            let [x, y, z] = [0, 1, 2].map(|each| if each == axis { sign * along } else { 0 });
            format!("{x} {y} {z} {color}\n")
        };
        room.write(&format!("{axis}{sign}.xyz"), point(5, "255 0 0") + &point(3, "0 255 0"));
        let picture = first_frame(&room, &format!("{axis}{sign}.xyz --site site.toml --up {up}"));
        let top_row = |channel: usize| picture.enumerate_pixels().find(|(_, _, pixel)| pixel[channel] > 200).unwrap().1;
        assert!(top_row(0) + 200 < top_row(1), "--up {up}");
    }
}
