use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cyclorama_testbed::film::{CELL_PX, counter, number};

use super::Folder;
use crate::film::{Decoder, DecoderOptions};
use crate::frame::Pool;
use crate::{Copies, CopyPaths, Film, FilmOptions, Frames, Key, Loan};

const SIZE: [u32; 2] = [CELL_PX, 64];
const TIMEOUT: Duration = Duration::from_secs(100);

fn burnt_in(loan: &Loan) -> Option<u64> {
    let plane = loan.format.planes()[0];
    let brightness = |share: f64| {
        let texel = &loan.bytes()[(share * f64::from(plane.size.x)) as usize * plane.texel_bytes as usize..];
        let bits = loan.format.layout.bits;
        if bits == 8 { texel[0] } else { (u16::from_le_bytes([texel[0], texel[1]]) >> (bits - 8)) as u8 }
    };
    number(brightness)
}

fn frames_of(film: &Arc<Film>) -> Frames {
    Frames::of_film(Key::random().name_on(None), film.clone())
}

#[track_caller]
fn fetch(frames: &Frames, frame: u64) -> Option<u64> {
    frames.want([frame]);
    burnt_in(&frames.wait(frame, TIMEOUT).unwrap().unwrap())
}

#[test]
fn any_frame_is_found_in_each_codec_and_container() {
    let folder = Folder::new();
    let open_gop = "-c:v libx264 -g 12 -x264-params open-gop=1:b-adapt=0:scenecut=0";
    for (options, name) in [
        (open_gop, "h264.mp4"),
        (open_gop, "h264.mkv"),
        (open_gop, "h264.ts"),
        ("-c:v libx264 -g 12 -x264-params intra-refresh=1", "refresh.ts"),
        ("-c:v libx264 -g 12", "h264.avi"),
        ("-c:v libx264 -g 12", "bare.h264"),
        ("-c:v libx264 -g 12 -movflags frag_keyframe+empty_moov", "fragments.mp4"),
        ("-c:v libx265 -g 12 -pix_fmt yuv420p10le -x265-params log-level=error", "h265.mp4"),
        ("-c:v libaom-av1 -g 12 -cpu-used 8 -usage realtime", "av1.mkv"),
        ("-c:v libvpx-vp9 -g 12 -cpu-used 8", "vp9.webm"),
        ("-c:v prores_ks", "prores.mov"),
        ("-c:v hap", "hap.mov"),
        ("-c:v mpeg2video -g 12 -bf 2 -q 2", "mpeg2.mpg"),
        ("-start_number 7", "frame_%03d.tif"),
        ("-q 2", "frame_%d.jpg"),
    ] {
        let film = folder.film(&format!("{} {options}", counter(SIZE, "30000/1001", 60)), name);
        assert_eq!((film.facts.index.frames(), &film.facts.warnings[..]), (60, &[][..]), "{name}");
        let expected_rate = if name.contains('%') { 30.0 } else { 30_000.0 / 1001.0 };
        assert_eq!(film.facts.index.rate(), Some(expected_rate), "{name}");
        let frames = frames_of(&film);
        for frame in [47, 48, 49, 23, 12, 59, 0] {
            assert_eq!(fetch(&frames, frame), Some(frame), "{name}");
        }
        assert_eq!(frames.holdings().condition, Default::default(), "{name}");
    }
}

#[test]
fn a_trimmed_film_begins_at_its_cut_and_one_of_varying_rate_keeps_its_times() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} -g 30 whole.mp4", counter(SIZE, "25", 60)));
    let trimmed = folder.film("-ss 0.4 -i whole.mp4 -c copy", "trimmed.mp4");
    assert_eq!((trimmed.facts.index.frames(), fetch(&frames_of(&trimmed), 0)), (50, Some(10)));

    let varying = folder.film("-i whole.mp4 -vf select=lt(n\\,10)+not(mod(n\\,10)) -fps_mode vfr", "varying.mkv");
    let index = &varying.facts.index;
    assert_eq!((index.rate(), index.frames()), (None, 15));
    let frames = frames_of(&varying);
    for (seconds, expected) in [(0.36, 9), (0.399, 9), (0.4, 10), (0.79, 10), (0.8, 20), (9.0, 50)] {
        assert_eq!(fetch(&frames, index.frame_at(seconds)), Some(expected), "{seconds}");
    }
}

#[test]
fn nodes_share_one_copy_of_a_frame_and_one_goes_on_when_the_lender_has_gone() {
    let folder = Folder::new();
    let film = folder.film(&counter(SIZE, "25", 60), "a.mp4");
    let name = Key::random().name_on(None);
    let first = Frames::of_film(name.clone(), film.clone());
    assert_eq!(fetch(&first, 20), Some(20));

    // This node could decode nothing itself.
    let nowhere = CopyPaths { whole: folder.path("none"), arriving: folder.path("none") };
    let unable = Film::open(film.span.clone(), Copies { pictures: Some(nowhere), sound: None }).unwrap();
    let borrower = Frames::of_film(name.clone(), unable.into());
    assert_eq!([fetch(&borrower, 20), fetch(&borrower, 40)], [Some(20), Some(40)]);
    drop(borrower);

    let second = Frames::of_film(name, film);
    assert_eq!(fetch(&second, 21), Some(21));
    let kept = second.wait(21, TIMEOUT).unwrap().unwrap();
    drop(first);
    for frame in (22..60).chain(0..5) {
        assert_eq!(fetch(&second, frame), Some(frame));
    }
    assert_eq!(burnt_in(&kept), Some(21));
}

#[test]
fn a_film_is_decoded_as_far_as_it_has_arrived_even_with_its_index_at_the_end() {
    let folder = Folder::new();
    for name in ["a.mp4", "a.mkv", "a.ts", "a_%03d.png"] {
        let noise = "-vf noise=alls=20:allf=t -g 25";
        let film = folder.film(&format!("{} {noise}", counter(SIZE, "25", 200)), name);
        let mut bytes = Vec::new();
        std::io::copy(&mut film.pictures_source().reader(0), &mut bytes).unwrap();
        let paths =
            CopyPaths { whole: folder.path(&format!("{name}.whole")), arriving: folder.path(&format!("{name}.part")) };
        let mut part = std::fs::File::create(&paths.arriving).unwrap();
        let copy = Film::open(film.span.clone(), Copies { pictures: Some(paths.clone()), sound: None }).unwrap();
        let frames = frames_of(&copy.into());

        part.write_all(&bytes[..bytes.len() / 2]).unwrap();
        assert_eq!([fetch(&frames, 0), fetch(&frames, 60)], [Some(0), Some(60)], "{name}");
        frames.want([150]);
        let begun = Instant::now();
        while !frames.holdings().condition.awaits_file {
            assert!(begun.elapsed() < TIMEOUT && frames.holdings().frames.is_empty(), "{name}");
            std::thread::sleep(Duration::from_millis(5));
        }

        part.write_all(&bytes[bytes.len() / 2..]).unwrap();
        std::fs::rename(&paths.arriving, &paths.whole).unwrap();
        for frame in 61..200 {
            assert_eq!(fetch(&frames, frame), Some(frame), "{name}");
        }
        assert_eq!(frames.holdings().condition.damage, None, "{name}");
    }
}

#[test]
fn a_machine_whose_hardware_cannot_decode_does_it_in_software() {
    let folder = Folder::new();
    let film = folder.film(&counter(SIZE, "25", 10), "a.mp4");
    let options = DecoderOptions { uses_hardware: true, ..DecoderOptions::default() };
    let (_decoder, mut reader) = Decoder::start(&film, 3, options, &Pool::default()).unwrap();
    let decoded = reader.next().unwrap().unwrap();
    assert_eq!((decoded.number, decoded.damage), (3, None));
}

#[test]
fn damage_is_named_and_every_frame_still_has_a_picture() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} -vf noise=alls=20:allf=t -g 10 -movflags faststart a.mp4", counter(SIZE, "25", 100)));
    let whole = std::fs::read(folder.path("a.mp4")).unwrap();
    std::fs::write(folder.path("cut.mp4"), &whole[..whole.len() / 2]).unwrap();
    let mut holed = whole.clone();
    holed[whole.len() * 6 / 10..whole.len() * 8 / 10].fill(0);
    std::fs::write(folder.path("holed.mp4"), holed).unwrap();

    let cut = folder.prepare("cut.mp4", FilmOptions::default()).unwrap();
    assert!(cut.facts.warnings[0].contains("cut short") && cut.facts.warnings[0].contains("of its 4.0 s"));
    let holed = folder.prepare("holed.mp4", FilmOptions::default()).unwrap();
    for (film, sound_frames) in [(cut, [0, 30]), (holed, [30, 99])] {
        let frames = frames_of(&film);
        let found = Vec::from_iter((0..film.facts.index.frames()).map(|frame| fetch(&frames, frame)));
        assert!(sound_frames.iter().all(|&frame| found[frame as usize] == Some(frame)), "{found:?}");
        assert!(!film.facts.warnings.is_empty() || frames.holdings().condition.damage.is_some());
    }
}

#[test]
fn a_file_can_make_ffmpeg_open_no_other_file_and_no_address() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} secret.ts", counter(SIZE, "25", 10)));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let secret = folder.path("secret.ts").display().to_string();
    let playlist = |entry: &str| format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{entry}\n#EXT-X-ENDLIST\n");
    for (index, text) in [
        playlist(&secret),
        playlist(&format!("http://{address}/a.ts")),
        format!("ffconcat version 1.0\nfile '{secret}'\n"),
        "ffconcat version 1.0\nfile secret.ts\n".into(),
        format!("v=0\nc=IN IP4 127.0.0.1\nm=video {} RTP/AVP 33\n", address.port()),
    ]
    .iter()
    .enumerate()
    {
        let name = format!("{index}.mp4");
        std::fs::write(folder.path(&name), text).unwrap();
        let error = folder.prepare(&name, FilmOptions::default()).unwrap_err();
        assert!(error.contains(&name) && (error.contains("playlist") || error.contains("no film")), "{error}");
    }
    assert!(listener.accept().is_err());

    // A name is never taken for an option, a protocol or a pattern.
    for name in ["-i.ts", "concat:secret.ts|a.ts", "a%d b;$(c).ts"] {
        std::fs::copy(&secret, folder.path(name)).unwrap();
        assert_eq!(fetch(&frames_of(&folder.prepare(name, FilmOptions::default()).unwrap()), 9), Some(9));
    }
}

#[test]
fn formats_that_end_without_complaint_are_named_when_cut_short() {
    let folder = Folder::new();
    for name in ["a.avi", "a.gif"] {
        let whole = folder.film(&format!("{} -vf noise=alls=20:allf=t", counter(SIZE, "25", 50)), name);
        assert_eq!(whole.facts.warnings, [""; 0]);
        let bytes = std::fs::read(folder.path(name)).unwrap();
        std::fs::write(folder.path(&format!("cut-{name}")), &bytes[..bytes.len() / 2]).unwrap();
        let cut = folder.prepare(&format!("cut-{name}"), FilmOptions::default()).unwrap();
        assert!(cut.facts.warnings[0].contains("cut short"), "{name}");
    }
}

#[test]
fn a_bad_numbered_picture_is_named_and_costs_no_other_and_alpha_may_come_late() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} -pix_fmt rgb24 -start_number 0 f%d.png", counter(SIZE, "25", 12)));
    folder.ffmpeg("-i f11.png -pix_fmt rgba -update 1 f12.png");
    let bytes = std::fs::read(folder.path("f4.png")).unwrap();
    std::fs::write(folder.path("f4.png"), &bytes[..bytes.len() / 2]).unwrap();
    std::fs::write(folder.path("f9.png"), "").unwrap();

    let film = folder.prepare("f%d.png", FilmOptions::default()).unwrap();
    assert!(film.facts.warnings[0].contains("f9.png is empty") && film.facts.video.format.layout.has_alpha);
    let frames = frames_of(&film);
    let found =
        Vec::from_iter((0..12).filter_map(|at| fetch(&frames, film.facts.index.frame_at(f64::from(at) / 30.0))));
    assert_eq!(found, [0, 1, 2, 3, 5, 5, 6, 7, 8, 8, 10, 11]);
    assert_eq!(frames.holdings().condition.damage.unwrap(), "it is damaged at f4.png");
}
