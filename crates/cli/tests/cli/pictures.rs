//! What is drawn, and that dividing the work never changes it.

use glam::DVec3;

use crate::support::{ROCK, Room, bytes_sent};

/// Two displays on one node, one of them with two eyes and a margin; a third on another node; and a helper.
pub const ODD_SITE: &str = r#"version = 1
node = [{ name = "two" }, { name = "one" }, { name = "helper" }]
[[display]]
name = "stereo"
node = "two"
size = [1001, 500]
viewport = [
  { rect = [0, 7, 500, 490], eye = "left", screen = { lower_left = [-1, -0.5, -1], lower_right = [0, -0.5, -1], upper_left = [-1, 0.5, -1] } },
  { rect = [510, 0, 491, 500], eye = "right", screen = { lower_left = [-1, -0.5, -1], lower_right = [0, -0.5, -1], upper_left = [-1, 0.5, -1] } },
]
[[display]]
name = "above"
node = "two"
size = [333, 200]
screen = { lower_left = [-1, 0.2, -1], lower_right = [0, 0.2, -1], upper_left = [-1, 0.8, -0.8] }
[[display]]
name = "right"
node = "one"
size = [500, 500]
screen = { lower_left = [0, -0.5, -1], lower_right = [1, -0.5, -0.7], upper_left = [0, 0.5, -1] }
"#;

#[test]
fn outlines_in_a_cave_and_on_a_tilted_screen_agree_with_ray_casting() {
    let (room, eye) = (Room::new(), DVec3::new(0.31, 0.17, 0.23));
    let screens = [
        [[-1.5, -1.5, -1.5], [1.5, -1.5, -1.5], [-1.5, 1.5, -1.5]],
        [[-1.5, -1.5, 1.5], [-1.5, -1.5, -1.5], [-1.5, 1.5, 1.5]],
        [[1.5, -1.5, -1.5], [1.5, -1.5, 1.5], [1.5, 1.5, -1.5]],
        [[-1.5, -1.5, 1.5], [1.5, -1.5, 1.5], [-1.5, -1.5, -1.5]],
        [[-1.0, -1.0, -1.0], [0.6, -1.0, -2.2], [-0.64, 1.0, -0.52]],
    ];
    let mut site = format!("version = 1\nviewer.position = {eye}\n[[node]]\nname = 'a'\n");
    for (name, [a, b, c]) in screens.iter().enumerate() {
        site += &format!("[[display]]\nname = '{name}'\nnode = 'a'\nsize = [500, 400]\n");
        site += &format!("screen = {{ lower_left = {a:?}, lower_right = {b:?}, upper_left = {c:?} }}\n");
    }
    // They span -1 to 1 on every axis, so the path leaves them where they are. Some pass behind the eye.
    let triangles = [
        [[-1.0, -0.3, 1.0], [-0.7, 0.6, -0.9], [0.2, -0.4, -1.0]],
        [[1.0, 1.0, -0.8], [0.9, -0.2, 0.9], [0.4, -1.0, -0.3]],
        [[-0.6, -0.9, 0.5], [0.1, -0.7, -0.4], [0.5, -0.8, 0.7]],
    ];
    let mut ply =
        "ply\nformat ascii 1.0\nelement vertex 9\nproperty float x\nproperty float y\nproperty float z\n".to_owned();
    ply += "element face 3\nproperty list uchar int vertex_indices\nend_header\n";
    triangles.as_flattened().iter().for_each(|[x, y, z]| ply += &format!("{x} {y} {z}\n"));
    room.write("model.ply", ply + "3 0 1 2\n3 3 4 5\n3 6 7 8\n");
    room.write("site.toml", site);
    room.write("path.txt", "0 0 0 1 0 0 0 0 0 0");
    room.render("out", "model.ply --site site.toml --path path.txt --shading mask --samples 4");

    let hits = |ray: DVec3, triangle: &[[f64; 3]; 3]| {
        let [a, b, c] = triangle.map(|corner| DVec3::from(corner) - eye);
        [a.cross(b), b.cross(c), c.cross(a)].iter().all(|side| side.dot(ray) * a.cross(b).dot(c) > 0.0)
    };
    for (name, screen) in screens.iter().enumerate() {
        let [lower_left, lower_right, upper_left] = screen.map(DVec3::from);
        let (mut covered, mut wrong) = (0, 0);
        for (x, y, pixel) in room.picture(&format!("out/{name}/00000.png")).enumerate_pixels() {
            let (across, down) = ((f64::from(x) + 0.5) / 500.0, (f64::from(y) + 0.5) / 400.0);
            let point = upper_left + (lower_right - lower_left) * across + (lower_left - upper_left) * down;
            let is_covered = triangles.iter().any(|triangle| hits(point - eye, triangle));
            covered += u32::from(is_covered);
            wrong += u32::from(pixel.0 != [if is_covered { 255 } else { 0 }; 3]);
        }
        assert!((10_000..190_000).contains(&covered) && wrong <= covered / 2000, "{name}: {wrong} of {covered}");
    }
}

#[test]
fn every_balancer_gives_the_bytes_of_one_node() {
    let room = Room::with_rock();
    room.write("site.toml", ODD_SITE);
    let show = format!("{ROCK} --site site.toml --samples 4");
    assert_eq!(bytes_sent(&room.render("one", &format!("{show} --local 1"))), 0);
    let ways = [
        ("--balance off", Some(false)),
        ("--balance feedback", Some(true)),
        ("--balance estimate --no-shared-memory --local 5", Some(true)),
        ("--balance estimate --median-cut --only-cost pixel --max-helpers 1", Some(true)),
        ("--balance estimate --simulate 1", Some(true)),
        ("--balance auto --simulate 0.00001", Some(false)),
        // Whether help pays depends on the machine.
        ("--balance auto", None),
        ("--balance auto --simulate 0.5 --local 8", None),
    ];
    for (index, (way, sends)) in ways.into_iter().enumerate() {
        let frames = room.render(&index.to_string(), &format!("{show} {way}"));
        room.assert_same_pictures("one", &index.to_string(), 3 * 12);
        assert!(sends.is_none_or(|sends| sends == (bytes_sent(&frames) > 0)), "{way}");
        for (number, frame) in (0..).zip(&frames) {
            assert!(frame.frame == number && frame.simulated == way.contains("simulate") && frame.frame_ms > 0.0);
            assert!(frame.nodes.iter().all(|node| node.state_hash == frame.nodes[0].state_hash), "{frame:?}");
        }
        assert_ne!(frames[0].nodes[0].state_hash, frames[1].nodes[0].state_hash);
    }
}

#[test]
fn simulated_gpus_draw_at_the_speed_that_they_are_given() {
    let room = Room::with_rock();
    let [slow_ms, fast_ms] = ["0.01", "100"].map(|speed| {
        let frames = room.render(speed, &format!("{ROCK} --local 1 --simulate 10 --gpu-speed {speed}"));
        frames.iter().map(|frame| frame.frame_ms).fold(f64::INFINITY, f64::min)
    });
    room.assert_same_pictures("0.01", "100", 2 * 12);
    assert!(slow_ms > 3.0 * fast_ms, "{slow_ms} {fast_ms}");
}

#[test]
fn large_pieces_cross_sockets_whole_with_one_frame_in_flight() {
    let room = Room::with_rock();
    room.write("site.toml", format!("latency = 'lowest'\n{ODD_SITE}"));
    room.write("path.txt", "0 0 0 1 -0.6 0 -1.2 0 0 0");
    let show = "rock.ply --path path.txt --site site.toml --scale 2 --frames 2";
    room.render("one", &format!("{show} --local 1"));
    let frames = room.render("many", &format!("{show} --balance estimate --no-shared-memory"));
    assert!(frames[0].bytes_sent > 1_000_000, "{}", frames[0].bytes_sent);
    room.assert_same_pictures("one", "many", 3 * 2);
}

#[test]
fn a_frame_rate_out_of_reach_costs_detail_and_then_resolution_unless_exact() {
    let room = Room::with_rock();
    room.write("path.txt", "0 0 0 1 -0.5 0 -2 0 0 0");
    let frames = room.render("fast", &format!("{ROCK} --frames 12 --target-fps 1000000 --balance feedback"));
    let triangles = |frame: usize| frames[frame].nodes.iter().map(|node| node.triangles).sum::<u64>();
    assert!(frames[11].resolution < 0.3 && frames[11].coarseness > 7.0 && triangles(11) < triangles(0) / 2);
    let lit =
        |frame: &str| room.picture(&format!("fast/left/{frame}.png")).pixels().filter(|pixel| pixel.0[0] > 20).count();
    assert!(lit("00011").abs_diff(lit("00000")) < lit("00000") / 5, "the coarse picture does not fill the display");

    let frames = room.render("exact", &format!("{ROCK} --frames 12 --target-fps 1000000 --exact"));
    assert!(frames.iter().all(|frame| frame.resolution == 1.0 && frame.coarseness == 1.0));
}

#[test]
fn a_z_up_model_is_turned_upright_and_several_files_show_together() {
    let room = Room::new();
    room.write("y.obj", "v -1 0 0\nv 1 0 0\nv 0.5 3 0\nv -1 1 -1\nv -0.5 1 -1\nv -1 3 -1\nf 1 2 3\nf 4 5 6\n");
    room.write("z1.obj", "v -1 0 0\nv 1 0 0\nv 0.5 0 3\nf 1 2 3\n");
    room.write("z2.obj", "v -1 1 1\nv -0.5 1 1\nv -1 1 3\nf 1 2 3\n");
    room.render("y", "y.obj --scale 0.2 --shading mask");
    room.render("z", "z1.obj z2.obj --up z --scale 0.2 --shading mask");
    room.assert_same_pictures("y", "z", 2);
}

#[test]
fn every_sample_model_is_the_same_on_one_node_and_on_three() {
    let Some(room) = Room::with_shared() else { return };
    room.write("path.txt", "20 30 0  1 -0.6 0.1 -2.4 0 0 0  1 0.2 0 -1.6 0 0 10");
    let table = room.read("shared/models/expected.tsv");
    let models =
        table.lines().skip(1).filter_map(|row| row.split('\t').next()).filter(|name| !name.starts_with("volumes"));
    for (index, model) in models.enumerate() {
        let show = format!("shared/models/{model} --path path.txt --scale 0.25 --samples 4");
        room.render(&format!("{index}-one"), &format!("{show} --local 1"));
        let frames = room.render(&format!("{index}-three"), &format!("{show} --local 3 --balance estimate"));
        assert!(bytes_sent(&frames) > 0, "{model}");
        room.assert_same_pictures(&format!("{index}-one"), &format!("{index}-three"), 4);
    }
}
