//! What volumes and pictures look like by default, and what their options do.

use cyclorama_testbed::gpu::{MockGpu, Settings};
use glam::{UVec3, Vec3};
use image::{GrayImage, RgbImage};

use crate::support::{PROGRAM, Room};

const SIDE: u32 = 24;
const SITE: &str = "version = 1\n[[node]]\nname = 'a'\n[[display]]\nname = 'd'\nnode = 'a'\nsize = [48, 48]\n\
                    screen = { lower_left = [-1, -1, -2], lower_right = [1, -1, -2], upper_left = [-1, 1, -2] }\n";

/// A phantom in Hounsfield units: a ball of flesh in air, with a bone off its middle.
fn phantom(at: UVec3) -> i32 {
    if at.as_vec3().distance(Vec3::new(15.0, 14.0, 12.0)) < 3.0 {
        1200
    } else if at.as_vec3().distance(Vec3::splat(11.5)) < 9.0 {
        40
    } else {
        -1000
    }
}

fn is_outside_circle(at: UVec3) -> bool {
    at.as_vec3().truncate().distance(Vec3::splat(11.5).truncate()) > 12.0
}

impl Room {
    fn with_phantom() -> Self {
        let room = Self::new();
        room.write("site.toml", SITE);
        room.write_volume("clean.nrrd", "short", phantom);
        room
    }

    fn write_volume(&self, name: &str, kind: &str, value: impl Fn(UVec3) -> i32) {
        let header = format!(
            "NRRD0004\ntype: {kind}\nendian: little\nencoding: raw\ndimension: 3\nsizes: {SIDE} {SIDE} {SIDE}\n\n"
        );
        let bytes = if kind == "uchar" { 1 } else { 2 };
        let voxels = cyclorama_assets::volume::lattice(UVec3::splat(SIDE));
        let voxels = voxels.flat_map(|at| value(at).to_le_bytes().into_iter().take(bytes));
        self.write(name, header.bytes().chain(voxels).collect::<Vec<_>>());
    }

    /// The first frame of the display `d` of `site.toml`, and the log.
    fn look(&self, arguments: &str) -> (RgbImage, String) {
        let [_, log] = self.run(&format!("render {arguments} --site site.toml --frames 1 --out out"));
        (self.picture("out/d/00000.png"), log)
    }
}

/// How many pixels differ plainly.
fn differing(a: &RgbImage, b: &RgbImage) -> usize {
    a.pixels().zip(b.pixels()).filter(|(a, b)| (0..3).any(|at| a[at].abs_diff(b[at]) > 8)).count()
}

#[test]
fn a_hot_voxel_or_padding_does_not_change_the_picture_and_is_reported() {
    let room = Room::with_phantom();
    room.write_volume("hot.nrrd", "short", |at| if at == UVec3::splat(2) { 32_767 } else { phantom(at) });
    room.write_volume("low.nrrd", "short", |at| if is_outside_circle(at) { -3024 } else { phantom(at) });
    room.write_volume("high.nrrd", "short", |at| if is_outside_circle(at) { 32_767 } else { phantom(at) });
    let (clean, log) = room.look("clean.nrrd");
    assert!(differing(&clean, &RgbImage::new(48, 48)) > 100 && !log.contains("--window"), "{log}");
    for (name, said) in [("hot", "1 stray voxel"), ("low", "padding of -3024"), ("high", "padding of 32767")] {
        let (picture, log) = room.look(&format!("{name}.nrrd"));
        assert!(differing(&clean, &picture) <= 12, "{name}: {}", differing(&clean, &picture));
        assert!(log.contains(said) && log.contains("-1000 to 1200"), "{log}");
    }
    assert!(room.run("inspect low.nrrd --json")[0].contains("[-3024.0,1200.0]"));
}

#[test]
fn ct_shows_unsigned_voxels_as_it_shows_hounsfield_units() {
    let room = Room::with_phantom();
    room.write_volume("offset.nrrd", "ushort", |at| phantom(at) + 1024);
    room.write_volume("half.nrrd", "ushort", |at| phantom(at) + 32_768);
    room.write_volume("bytes.nrrd", "uchar", |at| (phantom(at) + 1000) / 20);
    let (signed, _) = room.look("clean.nrrd --transfer ct");
    assert!(differing(&signed, &RgbImage::new(48, 48)) > 100);
    for (name, said) in [("offset", "plus 1024"), ("half", "plus 32768"), ("bytes", "52 for flesh")] {
        let (picture, log) = room.look(&format!("{name}.nrrd --transfer ct"));
        assert!(differing(&signed, &picture) <= 4, "{name}: {}", differing(&signed, &picture));
        assert!(log.contains(said), "{log}");
    }
}

#[test]
fn a_window_moves_every_kind_of_transfer_function() {
    let room = Room::with_phantom();
    room.write("values.csv", "-900,1,1,1,0\n1200,1,1,1,0.1\n");
    for look in ["--transfer ct", "--transfer values.csv", "--maximum"] {
        let (whole, _) = room.look(&format!("clean.nrrd {look}"));
        let (bone, _) = room.look(&format!("clean.nrrd {look} --window 500,1200"));
        let [whole, bone] = [whole, bone].map(|picture| differing(&picture, &RgbImage::new(48, 48)));
        assert!(bone > 0 && bone < whole / 3, "{look}: {bone} of {whole}");
    }
}

#[test]
fn options_without_effect_and_files_beyond_the_limits_are_refused_by_name() {
    let room = Room::with_phantom();
    room.write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    GrayImage::new(4, 4).save(room.path("a.png")).unwrap();
    GrayImage::new(300_000, 1).save(room.path("wide.png")).unwrap();
    GrayImage::new(1, 300_000).save(room.path("tall.png")).unwrap();
    room.write("huge.tga", [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 64, 0, 64, 24, 0]);
    room.write("thin_8192x8192x1_uint8.raw", vec![0; 1 << 26]);
    room.write("piped.mhd", "NDims = 1\nDimSize = 4\nElementType = MET_UCHAR\nElementDataFile = pipe.nrrd\n");
    assert!(room.command("mkfifo", "pipe.png pipe.nrrd").status().unwrap().success());
    std::fs::create_dir(room.path("folder.png")).unwrap();
    let cases: [(&str, &[&str]); 17] = [
        ("render a.png --window 0,1", &["--window is for volumes"]),
        ("render a.png --transfer bone", &["--transfer is for volumes"]),
        ("render a.png --raw 4x4x1_uint8", &["--raw is for volumes"]),
        ("render a.obj --spacing 1,1,2", &["--spacing is for volumes"]),
        ("inspect a.obj --spacing 1,1,2", &["--spacing is for volumes"]),
        ("render a.obj --picture wall", &["a.obj", "no PNG"]),
        ("render clean.nrrd --picture dome", &["clean.nrrd", "--picture is for pictures"]),
        ("render --picture dome", &["--picture is for a picture"]),
        ("render wide.png", &["wide.png", "300000x1"]),
        ("render tall.png", &["tall.png", "1x300000"]),
        ("render huge.tga", &["huge.tga", "memory"]),
        ("render thin_8192x8192x1_uint8.raw", &["thin_8192", "so thin"]),
        ("render pipe.png", &["pipe.png", "a pipe"]),
        ("render folder.png", &["folder.png", "a folder"]),
        ("render pipe.nrrd", &["pipe.nrrd", "a pipe"]),
        ("inspect piped.mhd", &["piped.mhd", "pipe.nrrd", "a pipe"]),
        ("render clean.nrrd --transfer pipe.png", &["pipe.png", "a pipe"]),
    ];
    for (arguments, words) in cases {
        let output =
            room.command("prlimit", "--as=2000000000").arg(PROGRAM).args(arguments.split(' ')).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && words.iter().all(|word| log.contains(word)), "{arguments}: {log}");
    }
}

#[test]
fn a_partial_panorama_covers_the_part_of_the_sphere_that_its_tags_say() {
    let room = Room::new();
    let display = "[[display]]\nname = 'd'\nnode = 'a'\nsize = [120, 60]\nequirectangular = {}\n";
    room.write("site.toml", format!("version = 1\n[[node]]\nname = 'a'\n{display}"));
    GrayImage::from_pixel(40, 16, [255].into()).save(room.path("a.jpg")).unwrap();
    let plain = std::fs::read(room.path("a.jpg")).unwrap();
    let xmp = b"http://ns.adobe.com/xap/1.0/\0<a GPano:FullPanoWidthPixels='120' GPano:FullPanoHeightPixels='60' \
                GPano:CroppedAreaLeftPixels='50' GPano:CroppedAreaTopPixels='20'/>";
    let length = (xmp.len() as u16 + 2).to_be_bytes();
    room.write("a.jpg", [&plain[..2], &[0xff, 0xe1], &length, xmp, &plain[2..]].concat());
    let (picture, _) = room.look("a.jpg --picture panorama");
    for (x, y, pixel) in picture.enumerate_pixels() {
        assert_eq!(pixel[0] > 127, (50..90).contains(&x) && (20..36).contains(&y), "{x}, {y}");
    }
}

#[test]
fn the_memory_budget_comes_from_the_card_less_the_targets_unless_it_is_given() {
    let room = Room::new();
    room.write("small.toml", SITE);
    room.write("large.toml", SITE.replace("[48, 48]", "[2560, 2560]"));
    // Bricks are cubes, so those of this thin volume take 96 MB.
    room.write("sheet.raw", [100, 200].repeat(2048 * 2048));
    let shortage = |card_mb: u64, options: &str| {
        let heap_bytes = Some(card_mb * 1_000_000);
        let gpu = MockGpu::new(Settings { heap_bytes, drops_draws: true, ..Settings::default() });
        let arguments = format!("render sheet.raw --raw 2048x2048x2_uint8 --window 0,200 --frames 1 {options}");
        let mut command = room.command(PROGRAM, &arguments);
        gpu.apply(&mut command);
        let output = command.output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{log}");
        log.contains("drawn coarser").then_some(log)
    };
    assert_eq!(shortage(150, "--site small.toml"), None);
    assert_eq!(shortage(150, "--site large.toml --memory-budget 100"), None);
    for (card_mb, options) in
        [(100, "--site small.toml"), (150, "--site large.toml"), (150, "--site small.toml --memory-budget 90")]
    {
        let log = shortage(card_mb, options).unwrap_or_else(|| panic!("it fits {card_mb} MB with {options}"));
        assert!(log.contains("takes 96 MB") && log.contains("--memory-budget"), "{log}");
    }
}
