//! `--out` with a film, against the PNG files of the same frames.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use image::RgbImage;
use rustix::process::Signal;

use crate::support::{PROGRAM, Room, signal};

const TOUR: &str = "rock.ply --path path.txt --size 161x91";
const FRAMES: usize = 12;

fn with_ffmpeg() -> Option<Room> {
    let room = Room::with_rock();
    room.run_tool("ffmpeg", "-version").then_some(room)
}

/// A film's frames, which FFmpeg converts as the film's tags say.
fn decode(room: &Room, name: &str, [width, height]: [u32; 2]) -> Vec<RgbImage> {
    let arguments = format!("-v error -i {name} -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -");
    let bytes = room.command("ffmpeg", &arguments).output().unwrap().stdout;
    let frames = bytes.chunks((width * height * 3) as usize);
    frames.map(|frame| RgbImage::from_vec(width, height, frame.to_vec()).expect("frames have that size")).collect()
}

/// The mean difference over the pixels of `original`. A film is lossy, so no single pixel is bounded.
fn difference(original: &RgbImage, decoded: &RgbImage) -> f64 {
    let of_pixel = |(x, y, pixel): (u32, u32, &image::Rgb<u8>)| {
        (0..3).map(|channel| f64::from(pixel[channel].abs_diff(decoded[(x, y)][channel]))).sum::<f64>()
    };
    original.enumerate_pixels().map(of_pixel).sum::<f64>() / original.len() as f64
}

#[test]
fn a_film_has_every_frame_in_order_with_the_tags_that_players_need() {
    let Some(room) = with_ffmpeg() else { return };
    room.render("frames", TOUR);
    let originals: Vec<_> = (0..FRAMES).map(|frame| room.picture(&format!("frames/main/{frame:05}.png"))).collect();
    let films = [
        ("tour.mp4", "h264", "--local 3 --split time"),
        ("tour.MOV", "h264", "--max-tile 96x48"),
        ("tour.mkv", "h264", ""),
        ("tour.webm", "vp9", ""),
    ];
    for (name, codec, options) in films {
        room.run(&format!("render {TOUR} {options} --out {name}"));
        let entries =
            "codec_name,width,height,pix_fmt,color_range,color_space,color_transfer,color_primaries,r_frame_rate";
        let probe =
            room.command("ffprobe", &format!("-v error -show_entries stream={entries} -of csv=p=0 {name}")).output();
        let tags = String::from_utf8(probe.unwrap().stdout).unwrap();
        assert_eq!(tags.trim(), format!("{codec},162,92,yuv420p,tv,bt709,bt709,bt709,60/1"));

        let decoded = decode(&room, name, [162, 92]);
        assert_eq!(decoded.len(), FRAMES, "{name}");
        for (frame, picture) in decoded.iter().enumerate() {
            let differences: Vec<f64> = originals.iter().map(|original| difference(original, picture)).collect();
            let nearest = differences.iter().copied().fold(f64::MAX, f64::min);
            assert!(differences[frame] == nearest && nearest < 3.0, "frame {frame} of {name}: {differences:?}");
        }
    }
    let film = fs::read(room.path("tour.mp4")).unwrap();
    let place_of = |atom: &[u8]| film.windows(4).position(|bytes| bytes == atom).unwrap();
    assert!(place_of(b"moov") < place_of(b"mdat"), "a browser would have to load all of it first");
}

#[test]
fn saturated_colours_keep_their_values_in_a_film_of_the_unfolded_wall() {
    let Some(room) = with_ffmpeg() else { return };
    let colors = [[255, 0, 0], [0, 200, 0], [20, 40, 255], [128, 128, 128]];
    RgbImage::from_fn(256, 144, |x, _| colors[x as usize / 64].into()).save(room.path("bars.png")).unwrap();
    room.run("render bars.png --scale 0.2 --frames 2 --unfold --out wall.mp4");
    let last = &decode(&room, "wall.mp4", [256, 144])[1];
    for (x, color) in [32, 96, 160, 224].into_iter().zip(colors) {
        let found = last[(x, 72)].0;
        assert!((0..3).all(|channel| found[channel].abs_diff(color[channel]) <= 3), "{color:?} became {found:?}");
    }
}

#[test]
fn a_film_replaces_only_an_earlier_one_and_a_failure_leaves_that_as_it_was() {
    let Some(room) = with_ffmpeg() else { return };
    let tour = format!("render {TOUR} --out films/tour.mp4");
    fs::create_dir(room.path("films")).unwrap();
    room.run_tool("ffmpeg", "-f lavfi -i color=size=16x16 -frames 1 films/tour.mp4");
    room.assert_refuses(&tour, 1, &["tour.mp4", "--force"]);
    room.run(&format!("{tour} --frames 1 --force"));
    room.run(&format!("{tour} --frames 2"));
    let earlier = fs::read(room.path("films/tour.mp4")).unwrap();

    room.assert_refuses("render rock.ply --out films/tour.mp4", 1, &["one display", "has 2", "--unfold"]);
    room.assert_refuses("render --size 20000x100 --out films/tour.mp4", 1, &["20000x100", "--size"]);
    room.assert_refuses(&format!("{tour} --transparent"), 1, &["transparent"]);
    for ending in [Signal::INT, Signal::KILL] {
        fs::remove_file(room.path("live.jsonl")).ok();
        let mut show = room.start(room.command(PROGRAM, &format!("{tour} --frames 1000000")));
        signal(show.0.id(), ending);
        assert_ne!(show.exit_code(), Some(0));
    }

    let log_with_own_ffmpeg = || {
        let output = room.command(PROGRAM, &tour).env("PATH", room.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(log_with_own_ffmpeg().contains("install FFmpeg"));
    let script = "#!/bin/sh\ncase \"$*\" in *-encoders*) echo 'V libx264';; \
        *) echo half; echo '[error] No space left on device' >&2; exit 1;; esac\n";
    room.write("ffmpeg", script);
    fs::set_permissions(room.path("ffmpeg"), fs::Permissions::from_mode(0o755)).unwrap();
    let log = log_with_own_ffmpeg();
    assert!(log.contains("tour.mp4") && log.contains("No space left"), "{log}");

    assert!(fs::read(room.path("films/tour.mp4")).unwrap() == earlier);
    assert_eq!(room.path("films").read_dir().unwrap().count(), 1);
}
