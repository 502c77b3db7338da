//! A film's colours and its shape, against what FFmpeg makes of the same file.

use cyclorama_testbed::wall;
use image::{Rgb, RgbImage};

use crate::support::Room;

const SIZE: [u32; 2] = [256, 128];
/// Eight bars of 32 pixels across, with grey ramps' steps below them.
const BARS: [[u8; 3]; 8] = [
    [191, 191, 191],
    [191, 191, 0],
    [0, 191, 191],
    [0, 191, 0],
    [191, 0, 191],
    [191, 0, 0],
    [0, 0, 191],
    [200, 120, 90],
];

fn room_with_bars() -> Room {
    let room = Room::new();
    room.write("wall.toml", wall([1, 1], SIZE, &[0]));
    let bar = |x: u32, y: u32| if y < 64 { Rgb(BARS[x as usize / 32]) } else { Rgb([(x / 32 * 255 / 7) as u8; 3]) };
    RgbImage::from_fn(SIZE[0], SIZE[1], bar).save(room.path("bars.png")).unwrap();
    room
}

fn first_frame(room: &Room, arguments: &str) -> RgbImage {
    room.run(&format!("render {arguments} --out out --force"));
    room.picture("out/d0/00000.png")
}

/// The worst difference of all pixels that are at least 8 from a bar's edge, where chroma is filtered in different ways.
fn worst_in_bars(one: &RgbImage, other: &RgbImage) -> u8 {
    let is_inside = |&(x, y, _): &(u32, u32, &Rgb<u8>)| (8..24).contains(&(x % 32)) && (8..56).contains(&(y % 64));
    let difference = |(x, y, pixel): (u32, u32, &Rgb<u8>)| (0..3).map(|at| pixel[at].abs_diff(other[(x, y)][at])).max();
    one.enumerate_pixels().filter(is_inside).filter_map(difference).max().unwrap()
}

#[test]
fn colour_bars_are_within_2_of_ffmpegs_own_conversion() {
    let room = room_with_bars();
    let tagged = |matrix: &str, tag: &str, range: &str| {
        format!("-vf scale=out_color_matrix={matrix}:out_range={range} -colorspace {tag} -color_range {range}")
    };
    let bt709 = tagged("bt709", "bt709", "tv");
    for (name, options) in [
        ("untagged.mp4", "-pix_fmt yuv420p".to_owned()),
        ("bt709.mp4", format!("{bt709} -color_primaries bt709 -color_trc bt709 -pix_fmt yuv420p")),
        ("bt601.mp4", format!("{} -pix_fmt yuv422p", tagged("bt601", "smpte170m", "tv"))),
        ("full.mp4", format!("{} -pix_fmt yuv420p", tagged("bt709", "bt709", "pc"))),
        ("bt2020.mp4", format!("{} -pix_fmt yuv420p10le", tagged("bt2020", "bt2020nc", "tv"))),
        ("prores.mov", format!("{bt709} -c:v prores_ks -pix_fmt yuv444p10le")),
        ("jpeg.avi", "-c:v mjpeg -q 2 -pix_fmt yuvj420p".to_owned()),
        ("hap.mov", "-c:v hap".to_owned()),
        ("nv12.nut", "-c:v rawvideo -pix_fmt nv12".to_owned()),
        ("deep.mkv", "-c:v ffv1 -pix_fmt gbrp16le".to_owned()),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray".to_owned()),
    ] {
        room.ffmpeg(&format!("-i bars.png {options} {name}"));
        let bytes =
            room.ffmpeg(&format!("-i {name} -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -"));
        let expected = RgbImage::from_vec(SIZE[0], SIZE[1], bytes).unwrap();
        let worst = worst_in_bars(&first_frame(&room, &format!("{name} --site wall.toml")), &expected);
        println!("{name} is at worst {worst} off");
        assert!(worst <= 2, "{name} is {worst} off");
    }
}

#[test]
fn hdr_keeps_its_midtones_and_squeezes_its_highlights() {
    let room = room_with_bars();
    let bars = room.picture("bars.png");
    for transfer in ["smpte2084", "arib-std-b67"] {
        // Diffuse white is 203 nits. The second film is made of light that is four times as bright.
        let [plain, bright] = [203, 812].map(|nits| {
            let from = "tin=iec61966-2-1:pin=bt709:min=gbr:rin=full";
            let filter = format!(
                "format=gbrp,zscale={from}:t={transfer}:p=bt2020:m=2020_ncl:r=tv:npl={nits},format=yuv420p10le"
            );
            let tags = format!("-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc");
            room.ffmpeg(&format!("-i bars.png -vf {filter} {tags} -qp 0 hdr-{nits}.mp4"));
            first_frame(&room, &format!("hdr-{nits}.mp4 --site wall.toml"))
        });
        let steps = |picture: &RgbImage| Vec::from_iter((0..8).map(|step| picture[(32 * step + 16, 96)][1]));
        assert!(steps(&plain).iter().zip(steps(&bars)).take(6).all(|(found, expected)| found.abs_diff(expected) <= 2));
        assert!(steps(&bright).is_sorted_by(|darker, lighter| darker < lighter), "{:?}", steps(&bright));
        // FFmpeg's HLG treats each colour alone, which BT.2100 does not. A dark channel shows the smallest error.
        if transfer == "smpte2084" {
            assert!(plain[(240, 32)].0.iter().zip(BARS[7]).all(|(found, expected)| found.abs_diff(expected) <= 2));
        }
    }
}

#[test]
fn rotation_and_pixel_aspect_are_honoured() {
    let room = room_with_bars();
    let bars = room.picture("bars.png");
    for (stored, tags) in [
        ("transpose=clock", "-metadata:s:v rotate=90"),
        ("transpose=cclock", "-metadata:s:v rotate=270"),
        ("hflip,vflip", "-metadata:s:v rotate=180"),
        ("scale=128:128:flags=neighbor,setsar=2", ""),
        ("scale=128:128:flags=neighbor,setsar=2,transpose=clock", "-metadata:s:v rotate=90"),
    ] {
        room.ffmpeg(&format!("-i bars.png -vf {stored} -c:v libx264rgb -qp 0 stored.mp4"));
        room.ffmpeg(&format!("-i stored.mp4 -c copy {tags} tagged.mp4"));
        let bytes = room.ffmpeg("-i tagged.mp4 -s 256x128 -sws_flags neighbor -pix_fmt rgb24 -f rawvideo -");
        assert_eq!(
            worst_in_bars(&RgbImage::from_vec(256, 128, bytes).unwrap(), &bars),
            0,
            "FFmpeg turns {stored} otherwise"
        );
        assert_eq!(worst_in_bars(&first_frame(&room, "tagged.mp4 --site wall.toml"), &bars), 0, "{stored}");
    }
}

#[test]
fn alpha_shows_what_lies_behind() {
    let room = room_with_bars();
    let source = "-f lavfi -i color=white:size=256x128:d=0.1,format=rgba,geq=r=255:g=255:b=255:a=if(lt(X\\,96)\\,0\\,if(lt(X\\,160)\\,128\\,255))";
    for (name, options) in [
        ("prores.mov", "-c:v prores_ks -pix_fmt yuva444p10le"),
        ("vp9.webm", "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuva420p"),
        ("hap.mov", "-c:v hap -format hap_alpha"),
        ("frame%d.png", ""),
    ] {
        room.ffmpeg(&format!("{source} {options} {name}"));
        let items = ["bars.png", name].map(|file| format!("{{ file = '{file}', rect = [0, 0, 1, 1] }}")).join(", ");
        room.write("a.show.toml", format!("version = 1\ncue = [{{ item = [{items}] }}]"));
        let shown = first_frame(&room, "a.show.toml --site wall.toml");
        // Half of white's light over the green bar is 188 where that has none.
        for (x, expected) in [(48, BARS[1]), (112, [188, 226, 188]), (208, [255; 3])] {
            assert!(
                shown[(x, 32)].0.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 2),
                "{name} {x}"
            );
        }
    }
}

/// Puts boxes into the video's sample description of an MP4 file that has its index at the end.
fn add_tags(room: &Room, name: &str, boxes: &[u8]) {
    let mut file = std::fs::read(room.path(name)).unwrap();
    let place = |file: &[u8], kind: &[u8]| file.windows(4).rposition(|found| found == kind).unwrap() - 4;
    for kind in [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"] {
        let at = place(&file, kind);
        let len = u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) + boxes.len() as u32;
        file[at..at + 4].copy_from_slice(&len.to_be_bytes());
    }
    let at = place(&file, b"avcC");
    file.splice(at..at, boxes.iter().copied());
    room.write(name, file);
}

fn mp4_box(kind: &[u8; 4], contents: &[&[u8]]) -> Vec<u8> {
    [&(contents.concat().len() as u32 + 8).to_be_bytes()[..], kind, &contents.concat()].concat()
}

/// The boxes of Spherical Video V2, for a whole panorama that is turned by that many degrees.
fn spherical(yaw: i32) -> Vec<u8> {
    let pose = mp4_box(b"prhd", &[&[0; 4], &(yaw << 16).to_be_bytes(), &[0; 8]]);
    mp4_box(b"sv3d", &[&mp4_box(b"svhd", &[&[0; 5]]), &mp4_box(b"proj", &[&pose, &mp4_box(b"equi", &[&[0; 20]])])])
}

#[test]
fn spherical_and_stereo_tags_place_a_film_as_the_options_place_a_picture() {
    let room = room_with_bars();
    let screen = "screen = { lower_left = [-2, -1, -1], lower_right = [2, -1, -1], upper_left = [-2, 1, -1] }";
    let display =
        |name: &str, keys: &str| format!("[[display]]\nname = '{name}'\nnode = 'n'\nsize = [128, 128]\n{keys}\n");
    let displays =
        [display("d0", screen), display("d1", &format!("{screen}\neye = 'right'")), display("d2", "dome = {}")];
    room.write("room.toml", format!("version = 1\n[[node]]\nname = 'n'\n{}", displays.concat()));
    room.ffmpeg("-f lavfi -i nullsrc=size=256x128,format=gbrp,geq=r=127+127*sin(X*PI/128):g=2*Y:b=127+127*cos(X*PI/128) -frames:v 1 a.png");
    room.ffmpeg("-i a.png -vf scroll=hpos=0.25 turned.png");

    let top_bottom = mp4_box(b"st3d", &[&[0, 0, 0, 0, 1]]);
    for (boxes, options, picture) in [
        (spherical(0), "", "a.png --picture panorama"),
        (spherical(90), "", "turned.png --picture panorama"),
        ([top_bottom.clone(), spherical(0)].concat(), "", "a.png --picture panorama --stereo top-bottom"),
        (top_bottom, "", "a.png --stereo top-bottom"),
        (spherical(0), "--picture dome", "a.png --picture dome"),
    ] {
        room.ffmpeg("-i a.png -c:v libx264rgb -qp 0 a.mp4");
        add_tags(&room, "a.mp4", &boxes);
        room.run(&format!("render a.mp4 {options} --site room.toml --out film --force"));
        room.run(&format!("render {picture} --site room.toml --out picture --force"));
        for display in ["d0", "d1", "d2"] {
            let [film, still] = ["film", "picture"].map(|out| room.picture(&format!("{out}/{display}/00000.png")));
            // A picture is filtered in linear light, and a film as it is encoded.
            let worst = film.iter().zip(still.iter()).map(|(one, other)| one.abs_diff(*other)).max().unwrap();
            assert!(worst <= 12, "{picture} on {display}: {worst}");
        }
    }
}

#[test]
fn fine_stripes_average_out_in_a_film_that_is_larger_than_its_display() {
    let room = room_with_bars();
    room.ffmpeg("-f lavfi -i nullsrc=size=1900x950:d=0.04,format=gray,geq=255*mod(X\\,2) -c:v ffv1 a.mkv");
    let shown = first_frame(&room, "a.mkv --site wall.toml");
    let row = Vec::from_iter((2..254).map(|x| shown[(x, 64)][1]));
    assert!(row.iter().all(|value| (90..165).contains(value)), "{row:?}");
}

#[test]
fn every_split_gives_the_bytes_of_one_node_though_each_uploads_only_its_part() {
    let room = Room::with_rock();
    room.ffmpeg("-f lavfi -i testsrc2=size=1026x514:rate=60:d=0.1,noise=alls=60:allf=t -pix_fmt yuv420p a.mp4");
    room.write("wall.toml", wall([3, 2], [96, 64], &[0; 6]));
    for (name, show) in [
        ("flat", "a.mp4 --site wall.toml"),
        ("behind", "a.mp4 rock.ply --path path.txt --site wall.toml --exact"),
        ("panorama", "a.mp4 --picture panorama --path path.txt --site wall.toml"),
        ("dome", "a.mp4 --picture dome --stereo side-by-side --site dome.toml"),
    ] {
        let dome = "version = 1\n[[node]]\nname = 'n'\n[[display]]\nname = 'd'\nnode = 'n'\nsize = [192, 192]\ndome = { tilt = 20 }";
        room.write("dome.toml", dome);
        room.render(name, &format!("{show} --frames 8 --local 1"));
        for (index, split) in
            ["--local 3 --balance estimate", "--local 2 --split time", "--local 6 --simulate 10"].iter().enumerate()
        {
            let other = format!("{name}{index}");
            room.render(&other, &format!("{show} --frames 8 {split}"));
            room.assert_same_pictures(name, &other, if name == "dome" { 8 } else { 48 });
        }
    }
    room.render("data", "a.mp4 --site wall.toml --frames 8 --local 2 --split data");
    room.assert_same_pictures("flat", "data", 48);
}
