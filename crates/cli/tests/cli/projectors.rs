//! What owners do to their displays' pictures, and the patterns for checking it.

use image::{RgbImage, imageops};

use crate::rooms::{SCREEN, site};
use crate::support::Room;

fn light(value: u8, gamma: Option<f64>) -> f64 {
    let value = f64::from(value) / 255.0;
    let srgb = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    gamma.map_or(srgb, |gamma| value.powf(gamma))
}

/// The light that displays of 100x60 pixels throw on each pixel of a wall, from those places, and how many light it.
fn thrown(room: &Room, out: &str, places: &[(&str, [u32; 2])], gamma: Option<f64>) -> Vec<(f64, f64)> {
    let mut wall = std::collections::BTreeMap::<_, (f64, f64)>::new();
    for (name, [left, top]) in places {
        for (x, y, pixel) in room.picture(&format!("{out}/{name}/00000.png")).enumerate_pixels() {
            let sum = wall.entry((x + left, y + top)).or_default();
            *sum = (sum.0 + light(pixel[1], gamma), sum.1 + 1.0);
        }
    }
    wall.into_values().collect()
}

#[test]
fn overlapping_projectors_add_up_to_an_even_white_and_an_even_black() {
    let room = Room::with_rock();
    let window = format!("[[window]]\nname = 'all'\nsize = [170, 100]\n{SCREEN}");
    let places = [("a", [0, 0]), ("b", [70, 0]), ("c", [0, 40]), ("d", [70, 40])];
    room.write("behind.txt", "0 0 0  1 0 0 9 0 0 0");
    for (count, gamma, black) in [(2, None, 0.0), (2, Some(2.2), 0.0), (4, None, 0.01)] {
        let curve = gamma.map(|gamma| format!("gamma = {gamma}")).unwrap_or_default();
        let keys = places.map(|(name, at)| {
            (name, format!("window = 'all'\nat = {at:?}\nblend_overlaps = true\nblack = {black}\n{curve}"))
        });
        room.write("site.toml", site(&window, [100, 60], &keys[..count]));
        for (options, level, bound) in
            [("--pattern white", 1.0 + black, 2.0), ("--path behind.txt --shading mask", 4.0 * black, 0.5)]
        {
            room.render("out", &format!("rock.ply --site site.toml {options}"));
            for (sum, projectors) in thrown(&room, "out", &places[..count], gamma) {
                assert!(
                    (sum + projectors * black - level).abs() <= bound / 255.0,
                    "{count}, {options}: {sum} from {projectors}"
                );
            }
        }
    }
}

#[test]
fn turning_and_mirroring_move_bytes_and_gain_scales_light() {
    let room = Room::with_rock();
    let keys =
        [("plain", ""), ("x", "mirror = 'x'"), ("both", "mirror = 'y'\nrotate = 180"), ("dim", "gain = [0.5, 1, 0]")];
    let mut text = site("", [80, 60], &keys.map(|(name, keys)| (name, format!("{SCREEN}\n{keys}"))));
    text += &format!("[[display]]\nname = 'turned'\nnode = 'a'\nsize = [60, 80]\n{SCREEN}\nrotate = 90\nmirror = 'x'");
    room.write("site.toml", text);
    room.render("out", "rock.ply --site site.toml --path path.txt --frames 1");
    let picture = |name: &str| room.picture(&format!("out/{name}/00000.png"));
    let (plain, mirrored) = (picture("plain"), imageops::flip_horizontal(&picture("plain")));
    assert!(plain != mirrored && picture("x") == mirrored && picture("both") == mirrored);
    assert!(picture("turned") == imageops::rotate90(&mirrored));
    for (full, dim) in plain.pixels().zip(picture("dim").pixels()) {
        assert!((light(dim[0], None) - light(full[0], None) / 2.0).abs() < 1.0 / 255.0 && dim.0[1..] == [full[1], 0]);
    }
}

#[test]
fn patterns_run_on_across_seams_and_names_tell_displays_apart() {
    let room = Room::with_rock();
    let window = format!("[[window]]\nname = 'all'\nsize = [200, 150]\n{SCREEN}");
    room.write("one.toml", site(&window, [200, 150], &[("a", "window = 'all'")]));
    room.write(
        "two.toml",
        site(&window, [100, 150], &[("a", "window = 'all'"), ("b", "window = 'all'\nat = [100, 0]")]),
    );
    let show =
        |site: &str, pattern: &str| room.render(site, &format!("rock.ply --site {site}.toml --pattern {pattern}"));
    let picture = |site: &str, name: &str| room.picture(&format!("{site}/{name}/00000.png"));
    for pattern in ["grid", "globe"] {
        show("one", pattern);
        show("two", pattern);
        let (whole, mut joined) = (picture("one", "a"), RgbImage::new(200, 150));
        [("a", 0), ("b", 100)]
            .iter()
            .for_each(|&(name, x)| imageops::replace(&mut joined, &picture("two", name), x, 0));
        assert!((1000..15_000).contains(&whole.pixels().filter(|pixel| pixel[1] > 128).count()), "{pattern}");
        assert!(whole.iter().zip(joined.iter()).all(|(a, b)| a.abs_diff(*b) <= 3), "{pattern}");
    }
    show("two", "names");
    let letters = |name| picture("two", name).pixels().map(|pixel| pixel.0 == [255; 3]).collect::<Vec<_>>();
    assert_ne!(letters("a"), letters("b"));
    show("two", "black");
    assert!(picture("two", "b").iter().all(|&value| value == 0));
}

/// A Bourke mesh for a display of 4:3, with 17x13 nodes. `node` takes fractions from the bottom left to the source.
fn mesh(node: impl Fn(f64, f64) -> [f64; 3]) -> String {
    let line = |index: u32| {
        let (x, y) = (f64::from(index % 17) / 16.0, f64::from(index / 17) / 12.0);
        let [u, v, intensity] = node(x, y);
        format!("{:.6} {:.6} {u:.6} {v:.6} {intensity}\n", (x * 2.0 - 1.0) * 4.0 / 3.0, y * 2.0 - 1.0)
    };
    "2\n17 13\n".to_owned() + &(0..17 * 13).map(line).collect::<String>()
}

#[test]
fn an_identity_warp_changes_no_byte_and_others_do_as_their_files_say() {
    let room = Room::new();
    let noise = |x: u32, y: u32| image::Rgb([x * 7 + y * 131, x * y, (x + y) % 2 * 255].map(|value| value as u8));
    RgbImage::from_fn(332, 249, noise).save(room.path("noise.png")).unwrap();
    room.write("same.data", mesh(|x, y| [x, y, 1.0]));
    room.write("flip.data", mesh(|x, y| [x, 1.0 - y, 0.5]));
    // SCISS: a frustum that is the right half of the screen, and one triangle that covers the viewport.
    let view = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 45.0, -0.5_f32.atan().to_degrees(), 0.0, 45.0];
    let corners = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]].map(|[x, y]: [f32; 2]| [x, y, 0.0, x, 1.0 - y, 0.0]);
    let words =
        [&[0][..], &view.map(f32::to_bits), &[4, 3], &corners.map(|of| of.map(f32::to_bits)).concat(), &[3, 0, 1, 2]];
    room.write("half.sgc", [b"SGC2", bytemuck::cast_slice(&words.concat())].concat());
    let keys = [
        ("plain", ""),
        ("same", "warp = 'same.data'"),
        ("gamma", "warp = 'same.data'\ngamma = 2.2"),
        ("flip", "warp = 'flip.data'"),
        ("half", "warp = 'half.sgc'\nresolution = [166, 249]"),
    ];
    room.write("site.toml", site("", [332, 249], &keys.map(|(name, keys)| (name, format!("{SCREEN}\n{keys}")))));
    room.render("out", "noise.png --site site.toml");
    let picture = |name: &str| room.picture(&format!("out/{name}/00000.png"));
    let plain = picture("plain");
    assert_eq!(plain.iter().collect::<std::collections::HashSet<_>>().len(), 256);
    assert!(picture("same") == plain && picture("gamma") == plain);
    assert!(
        picture("flip")
            .iter()
            .zip(imageops::flip_vertical(&plain).iter())
            .all(|(dim, full)| dim.abs_diff(full / 2) <= 1)
    );
    // Its first column is the first of the right half, and so on at twice the width.
    let half = picture("half");
    assert!(
        (0..249).all(|y| [(0, 166), (331, 331)]
            .iter()
            .all(|&(x, from)| half[(x, y)][0].abs_diff(plain[(from, y)][0]) <= 2))
    );

    std::fs::remove_file(room.path("flip.data")).unwrap();
    for verb in ["view", "render"] {
        let output = room.output(&format!("{verb} noise.png --site site.toml"));
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1)
                && ["\"flip\"", "flip.data", "--uncorrected"].iter().all(|of| log.contains(of)),
            "{log}"
        );
    }
    room.render("out", "noise.png --site site.toml --uncorrected");
    assert!(picture("flip") == plain);
}

#[test]
fn masks_blend_in_linear_light_and_raise_black() {
    let room = Room::with_rock();
    let encoded = |light: f64| image::Luma([(light.powf(1.0 / 2.2) * 65535.0).round() as u16]);
    let ramp = |x: u32| ((f64::from(x) + 0.5) / 30.0).min(1.0);
    image::ImageBuffer::from_fn(100, 60, |x, _| encoded(ramp(99 - x))).save(room.path("a.png")).unwrap();
    image::ImageBuffer::from_fn(100, 60, |x, _| encoded(ramp(x))).save(room.path("b.png")).unwrap();
    let keys =
        [("a", "blend = 'a.png'"), ("b", "blend = 'b.png'"), ("c", "black_level = { path = 'b.png', gamma = 4.4 }")];
    room.write(
        "site.toml",
        site("", [100, 60], &keys.map(|(name, keys)| (name, format!("{SCREEN}\ngamma = 2.2\n{keys}")))),
    );
    room.render("out", "rock.ply --site site.toml --pattern white");
    assert!(
        thrown(&room, "out", &[("a", [0, 0]), ("b", [70, 0])], Some(2.2))
            .iter()
            .all(|of| (of.0 - 1.0).abs() <= 2.0 / 255.0)
    );
    room.render("out", "rock.ply --site site.toml --pattern gray");
    let gray = light(room.picture("out/a/00000.png")[(0, 0)][0], Some(2.2));
    for (x, _, pixel) in room.picture("out/c/00000.png").enumerate_pixels() {
        let black = ramp(x).powi(2);
        assert!((light(pixel[0], Some(2.2)) - (gray * (1.0 - black) + black)).abs() <= 2.0 / 255.0, "{x}");
    }
}

#[test]
fn a_dark_blend_is_dithered_so_that_it_shows_no_bands() {
    let room = Room::with_rock();
    // The ramp rises by one step of 8 bits over 25 columns.
    let ramp = |x: u32| 40.0 + f64::from(x) / 25.0;
    let mask = image::ImageBuffer::from_fn(100, 200, |x, _| image::Luma([(ramp(x) * 257.0).round() as u16]));
    mask.save(room.path("ramp.png")).unwrap();
    room.write("site.toml", site("", [100, 200], &[("a", format!("{SCREEN}\nblend = 'ramp.png'"))]));
    room.render("out", "rock.ply --site site.toml --pattern white --frames 2");
    let picture = room.picture("out/a/00000.png");
    for x in 0..100 {
        let errors: Vec<_> = (0..200).map(|y| f64::from(picture[(x, y)][1]) - ramp(x)).collect();
        assert!(errors.iter().all(|error| error.abs() < 1.0), "column {x}: {errors:?}");
        // Rounding would leave columns that are half a step off.
        let mean_error = errors.iter().sum::<f64>() / 200.0;
        assert!(mean_error.abs() < 0.08, "column {x}: {mean_error}");
    }
    assert!(room.picture("out/a/00001.png") == picture, "the noise moves");
}

#[test]
fn a_balanced_warped_wall_gives_the_bytes_of_one_node() {
    let room = Room::with_rock();
    room.write("bent.data", mesh(|x, y| [x + 0.3 * x * (1.0 - x) * y, y * y, 1.0 - x / 4.0]));
    let window = format!("[[window]]\nname = 'all'\nsize = [300, 120]\n{SCREEN}");
    let keys = [("a", 0), ("b", 140)]
        .map(|(name, x)| (name, format!("window = 'all'\nat = [{x}, 0]\nwarp = 'bent.data'\nblend_overlaps = true")));
    room.write("site.toml", site(&window, [160, 120], &keys));
    let show = "rock.ply --path path.txt --exact --site site.toml";
    room.render("one", &format!("{show} --local 1"));
    for (name, options) in
        [("three", "--local 3 --balance estimate"), ("simulated", "--local 3 --balance feedback --simulate 10")]
    {
        assert!(crate::support::bytes_sent(&room.render(name, &format!("{show} {options}"))) > 0);
        room.assert_same_pictures("one", name, 24);
    }
}
