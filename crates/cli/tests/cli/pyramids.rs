//! Large pictures: their formats against libvips, and their pixels however the work is divided.

use cyclorama_assets::Pyramid;
use cyclorama_assets::read::{PageChoice, ReadOptions, read_picture};
use image::{GenericImage, Rgb, RgbImage, Rgba, RgbaImage};

use crate::pictures::ODD_SITE;
use crate::support::Room;

/// Its sides are odd, and one more than some whole tiles.
fn photo() -> RgbImage {
    let wave = |x: u32, y: u32, length: f32| 128.0 + 100.0 * (x as f32 / length).sin() * (y as f32 / length).cos();
    RgbImage::from_fn(1025, 515, |x, y| Rgb([9.0, 23.0, 61.0].map(|length| wave(x, y, length) as u8)))
}

fn prepared(room: &Room, name: &str) -> Pyramid {
    let picture = read_picture(&room.path(name), &ReadOptions::default(), PageChoice::default()).unwrap();
    Pyramid::from_picture(picture, &|_| ()).unwrap()
}

fn level(pyramid: &Pyramid, level: u32) -> RgbImage {
    let grid = pyramid.grid();
    let size = grid.level_size(level);
    let mut pixels = RgbImage::new(size.x, size.y);
    for tile in grid.tiles(level) {
        let corner = tile.at * grid.tile_side;
        pixels.copy_from(&pyramid.read_tile(tile).unwrap(), corner.x, corner.y).unwrap();
    }
    pixels
}

#[track_caller]
fn assert_close(found: &RgbImage, expected: &RgbImage, max_error: u8, what: &str) {
    assert_eq!(found.dimensions(), expected.dimensions(), "{what}");
    let worst = std::iter::zip(found.iter(), expected.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
    assert!(worst <= max_error, "{what}: a pixel is {worst} off");
}

#[test]
fn every_kind_of_tiff_and_png_has_the_pixels_that_libvips_reads() {
    let room = Room::new();
    photo().save(room.path("rgb.png")).unwrap();
    let translucent = |x, y| Rgba([200, x as u8, y as u8, (x / 3) as u8]);
    RgbaImage::from_fn(700, 300, translucent).save(room.path("rgba.png")).unwrap();
    let others = ["rgb.png grey.png b-w", "rgb.png deep.png rgb16", "rgba.png grey-alpha.png b-w"];
    if !others.iter().all(|arguments| room.run_tool("vips", &format!("colourspace {arguments}"))) {
        return;
    }
    // Two decoders of JPEG differ a little.
    let cases = [
        ("rgb.png", "tif", "", 0),
        ("rgb.png", "tif", "compression=lzw,tile,tile-width=64,tile-height=32,bigtiff", 0),
        ("rgb.png", "tif", "compression=deflate,tile,pyramid", 0),
        ("grey.png", "tif", "compression=lzw,predictor=none,tile,tile-width=32,tile-height=32", 0),
        ("rgb.png", "tif", "compression=packbits", 0),
        ("rgb.png", "tif", "compression=webp,lossless,tile", 0),
        ("rgb.png", "tif", "compression=jpeg", 4),
        ("rgb.png", "tif", "compression=jpeg,tile,Q=95", 4),
        ("grey.png", "tif", "compression=jpeg,tile,tile-width=64,tile-height=64", 4),
        ("grey.png", "tif", "compression=ccittfax4,bitdepth=1,miniswhite", 0),
        ("grey.png", "tif", "bitdepth=4", 0),
        ("deep.png", "tif", "compression=deflate", 1),
        ("rgba.png", "tif", "compression=lzw,tile", 1),
        ("grey-alpha.png", "tif", "", 1),
        ("deep.png", "png", "interlace", 1),
        ("rgb.png", "png", "palette", 0),
    ];
    for (source, extension, options, max_error) in cases {
        let name = format!("a.{extension}");
        room.run_tool("vips", &format!("copy {source} {name}[{options}]"));
        let operation = if source.contains("rgba") || source.contains("alpha") { "flatten" } else { "copy" };
        room.run_tool("vips", &format!("{operation} {name} expected.png[compression=1]"));
        let expected = image::open(room.path("expected.png")).unwrap().into_rgb8();
        assert_close(&level(&prepared(&room, &name), 0), &expected, max_error, &format!("{source} {options}"));
    }
}

#[test]
fn a_pyramid_keeps_its_own_tiles_and_has_every_level_in_its_place() {
    let room = Room::new();
    photo().save(room.path("photo.png")).unwrap();
    let jpeg = "compression=jpeg,tile,pyramid,tile-width=256,tile-height=256,Q=85";
    let tiffs = [
        ("chain.tif", "", ["", "[page=1]", "[page=2]"]),
        ("below.tif", ",subifd,bigtiff", ["", "[subifd=0]", "[subifd=1]"]),
    ];
    for (name, options, levels) in tiffs {
        if !room.run_tool("vips", &format!("copy photo.png {name}[{jpeg}{options}]")) {
            return;
        }
        let pyramid = prepared(&room, name);
        for (number, choice) in (0..).zip(levels) {
            room.run_tool("vips", &format!("copy {name}{choice} expected.png[compression=1]"));
            assert_close(&level(&pyramid, number), &room.picture("expected.png"), 4, &format!("{name}{choice}"));
        }
        let source_bytes = room.path(name).metadata().unwrap().len();
        assert!(pyramid.span().bytes() < source_bytes * 3 / 2, "{name}: {}", pyramid.span().bytes());
    }

    let own = prepared(&room, "photo.png");
    assert_close(&level(&own, 0), &photo(), 0, "photo.png");
    let deep_zooms = [
        ("lossy", "--suffix .jpg[Q=95]", 6),
        ("exact", "--suffix .png --overlap 3 --tile-size 128", 0),
        ("odd", "--suffix .png --tile-size 99", 0),
    ];
    for (name, options, max_error) in deep_zooms {
        room.run_tool("vips", &format!("dzsave photo.png {name} {options}"));
        let pyramid = prepared(&room, &format!("{name}.dzi"));
        assert_close(&level(&pyramid, 0), &photo(), max_error, name);
        // libvips averages codes, and not light.
        for number in 1..=2 {
            assert_close(&level(&pyramid, number), &level(&own, number), max_error + 4, name);
        }
    }

    // The profile is applied as each tile is read.
    room.run_tool("vips", &format!("copy photo.png wide.tif[{jpeg},profile=p3]"));
    room.run_tool("vips", "icc_transform wide.tif expected.png srgb --embedded");
    let in_light = |mut image: RgbImage| {
        image.iter_mut().for_each(|code| *code = (f32::from(*code).powi(2) / 255.0) as u8);
        image
    };
    let found = in_light(level(&prepared(&room, "wide.tif"), 0));
    assert_close(&found, &in_light(room.picture("expected.png")), 6, "wide.tif");
}

#[test]
fn a_tiff_is_turned_upright_and_one_that_is_cut_short_is_refused_by_name() {
    let room = Room::new();
    let photo = image::imageops::crop_imm(&photo(), 0, 0, 300, 200).to_image();
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut file = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut file);
    image::ImageEncoder::set_exif_metadata(&mut encoder, exif.to_vec()).unwrap();
    encoder.encode_image(&photo).unwrap();
    room.write("turned.jpg", file);
    if !room.run_tool("vips", "copy turned.jpg turned.tif") {
        return;
    }
    room.run_tool("vips", "autorot turned.tif upright.png");
    assert_eq!(room.run("inspect turned.tif --json")[0].trim(), r#"{"pages":1,"size":[200,300]}"#);
    let screen = "screen = { lower_left = [-1, -1.5, -2], lower_right = [1, -1.5, -2], upper_left = [-1, 1.5, -2] }";
    let display = format!("[[display]]\nname = 'd'\nnode = 'a'\nsize = [200, 300]\n{screen}\n");
    room.write("site.toml", format!("version = 1\n[[node]]\nname = 'a'\n{display}"));
    room.render("out", "turned.tif --site site.toml");
    assert_close(&room.picture("out/d/00000.png"), &room.picture("upright.png"), 0, "turned.tif");

    room.write("short.tif", &std::fs::read(room.path("turned.tif")).unwrap()[..100_000]);
    let output = room.output("prepare short.tif");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("short.tif: the file is truncated"), "{message}");
}

#[test]
fn every_split_gives_the_bytes_of_one_node_and_each_eye_has_its_half() {
    let room = Room::new();
    let mut both = RgbImage::new(1025, 1030);
    let tinted = |channel: usize| {
        RgbImage::from_fn(1025, 515, |x, y| {
            let mut pixel = [0, (x * 7 + y * y) as u8, 0];
            pixel[channel] = 255;
            Rgb(pixel)
        })
    };
    both.copy_from(&tinted(0), 0, 0).unwrap();
    both.copy_from(&tinted(2), 0, 515).unwrap();
    both.save(room.path("both.png")).unwrap();
    room.write("site.toml", ODD_SITE);
    room.write("path.txt", "0 0 0  1 0 0 -3 0 0 0  3 0.3 0.1 -0.4 30 20 0");

    for (kind, path) in [("wall", "--path path.txt"), ("panorama", "--frames 4")] {
        let show = format!("both.png --stereo top-bottom --picture {kind} --site site.toml --scale 0.5 {path}");
        room.render("one", &format!("{show} --local 1"));
        for way in ["--balance estimate --memory-budget 4", "--split data", "--split eye"] {
            room.render("many", &format!("{show} {way}"));
            room.assert_same_pictures("one", "many", 3 * 4);
        }
        let stereo = room.picture("one/stereo/00000.png");
        let [left_eye, right_eye] = [240, 495].map(|x| stereo[(x, 125)].0);
        let mono = room.picture("one/right/00000.png")[(10, 125)].0;
        let tints = [left_eye, right_eye, mono].map(|[red, _, blue]| [red, blue]);
        assert_eq!(tints, [[255, 0], [0, 255], [255, 0]], "{kind}");
    }
}
