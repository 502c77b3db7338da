//! Researchers' files, with their fields, their time steps, their units and their up axes.

use image::RgbImage;
use serde_json::Value;

use crate::cues::{cue, write_show};
use crate::support::Room;

/// The ends of viridis.
const LOWEST: [u8; 3] = [0x44, 0x01, 0x54];
const HIGHEST: [u8; 3] = [0xfd, 0xe7, 0x25];

/// A square whose left edge is at `x`, with a value of `heat` at each of its two edges and a vector for each cell.
pub fn plate(x: f64, [left, right]: [f64; 2]) -> String {
    let end = x + 1.0;
    format!(
        "# vtk DataFile Version 3.0\nplate\nASCII\nDATASET POLYDATA\nPOINTS 4 double\n{x} 0 0 {end} 0 0 {end} 1 0 {x} 1 0\n\
         POLYGONS 1 5\n4 0 1 2 3\nPOINT_DATA 4\nSCALARS heat float\nLOOKUP_TABLE default\n{left} {right} {right} {left}\n\
         CELL_DATA 1\nVECTORS flow float\n3 4 0\n"
    )
}

/// Writes `plate_0.vtk` and on, each of one heat. In `gray` from 0 to 256, a step's grey is 20 more than ten times its number.
pub fn write_steps(room: &Room, count: u8) {
    for step in 0..count {
        room.write(&format!("plate_{step}.vtk"), plate(0.0, [20.5 + 10.0 * f64::from(step); 2]));
    }
}

/// The step of [`write_steps`] that a picture has, unless it is black.
pub fn step_in(picture: &RgbImage) -> Option<u8> {
    let greys = Vec::from_iter(picture.pixels().map(|pixel| pixel[1]).filter(|&grey| grey > 0));
    let grey = *greys.first()?;
    assert!(greys.iter().all(|&other| other == grey) && grey % 10 == 0, "{greys:?}");
    Some(grey / 10 - 2)
}

pub const IN_GREY: &str = "--colormap gray --range 0,256 --no-legend";

fn steps(room: &Room, out: &str, count: usize) -> Vec<Option<u8>> {
    let of_frame = |frame: usize| {
        let [left, right] =
            ["left", "right"].map(|name| step_in(&room.picture(&format!("{out}/{name}/{frame:05}.png"))));
        assert_eq!(left, right, "frame {frame}");
        left
    };
    (0..count).map(of_frame).collect()
}

fn has_color(picture: &RgbImage, color: [u8; 3]) -> bool {
    picture.pixels().any(|pixel| std::iter::zip(pixel.0, color).all(|(found, wanted)| found.abs_diff(wanted) <= 6))
}

fn inspect(room: &Room, file: &str) -> Value {
    serde_json::from_str(&room.run(&format!("inspect --json {file}"))[0]).unwrap()
}

fn cache_entries(room: &Room) -> usize {
    room.path("cache/cyclorama/models").read_dir().unwrap().count()
}

#[test]
fn a_field_has_a_legend_on_every_split_and_changing_it_prepares_nothing_again() {
    let room = Room::new();
    room.write("plate.vtk", plate(0.0, [10.0, 30.0]));
    room.write("path.txt", "0 0 0\n1 -1 -0.5 -3 0 0 0\n2 -1.2 -0.5 -3 0 10 0\n");
    let show = "plate.vtk --scale 0.5 --path path.txt";
    room.render("one", &format!("{show} --local 1"));
    for (name, split) in [("screen", "--local 4 --balance estimate"), ("data", "--local 3 --split data")] {
        room.render(name, &format!("{show} {split}"));
        let [one, other] = ["one", name].map(|out| room.picture(&format!("{out}/right/00001.png")));
        let worst = std::iter::zip(one.as_raw(), other.as_raw()).map(|(one, other)| one.abs_diff(*other)).max();
        assert!(worst <= Some(if name == "data" { 2 } else { 0 }), "{name}: {worst:?}");
    }
    let legend = room.picture("one/right/00000.png");
    assert!(has_color(&legend, LOWEST) && has_color(&legend, HIGHEST));

    room.render("bare", &format!("{show} --field flow:y --colormap hot --range 1,10 --log --no-legend"));
    assert!(room.picture("bare/right/00000.png").iter().all(|&byte| byte == 0));
    assert_eq!(cache_entries(&room), 1);
    let refusal = String::from_utf8(room.output("render plate.vtk --field speed --frames 1").stderr).unwrap();
    assert!(refusal.contains(r#"plate.vtk: it has no field "speed"; it has "heat", "flow""#), "{refusal}");
}

#[test]
fn files_that_show_one_field_share_its_range() {
    let room = Room::new();
    room.write("cold.vtk", plate(0.0, [0.0, 1.0]));
    room.write("warm.vtk", plate(1.0, [99.0, 100.0]));
    // A file of one value does not widen it.
    room.write("even.vtk", plate(1.0, [100.0; 2]));
    room.render("out", "cold.vtk warm.vtk even.vtk --scale 0.2 --frames 1 --no-legend");
    let [left, right] = ["left", "right"].map(|name| room.picture(&format!("out/{name}/00000.png")));
    assert_eq!([LOWEST, HIGHEST].map(|color| has_color(&left, color)), [true, false]);
    assert_eq!([LOWEST, HIGHEST].map(|color| has_color(&right, color)), [false, true]);
}

#[test]
fn steps_come_on_their_frames_and_a_damaged_one_is_named_once_and_shows_nothing() {
    let room = Room::new();
    write_steps(&room, 12);
    room.write("plate_3.vtk", &plate(0.0, [0.0; 2])[..90]);
    let [_, log] =
        room.run(&format!("render plate_%d.vtk {IN_GREY} --fps 30 --scale 0.1 --frames 40 --local 3 --out out"));
    let expected = (0..40).map(|frame| Some(frame / 2 % 12).filter(|&step| step != 3));
    assert_eq!(steps(&room, "out", 40), Vec::from_iter(expected));
    assert_eq!(log.matches("shows nothing in step 4 of 12: cannot read plate_3.vtk").count(), 1, "{log}");
    assert_eq!(inspect(&room, "plate_##.vtk")["times"].as_array().unwrap().len(), 12);
}

#[test]
fn a_collection_keeps_one_range_through_its_steps_and_a_cue_can_last_as_long() {
    let room = Room::new();
    write_steps(&room, 3);
    let files = [0, 1, 2].map(|step| format!(r#"{{"name": "plate_{step}.vtk", "time": {step}.5}}"#)).join(",");
    room.write("plate.vtk.series", format!(r#"{{"file-series-version": "1.0", "files": [{files}]}}"#));
    assert_eq!(inspect(&room, "plate.vtk.series")["times"], serde_json::json!([0.5, 1.5, 2.5]));

    write_show(&room, "", &[cue("plate.vtk.series", "seconds = 'film'"), cue("plate_1.vtk", "seconds = 1")]);
    room.run("prepare day.show.toml");
    assert_eq!(cache_entries(&room), 4);
    room.render("out", "day.show.toml --colormap gray --no-legend --scale 0.1 --frames 21");
    let grey = |frame: usize| room.picture(&format!("out/left/{frame:05}.png")).iter().copied().max().unwrap();
    // A field of one value has the grey in the middle.
    assert_eq!([0, 5, 6, 11, 12, 17, 20].map(grey), [0, 0, 128, 128, 255, 255, 128]);
}

#[test]
fn every_sample_has_the_count_and_the_bounds_that_other_readers_find_and_is_drawn() {
    let Some(room) = Room::with_shared() else { return };
    for row in room.read("shared/models/research/expected.tsv").lines().skip(1) {
        let [name, kind, count, bounds, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        if kind == "splats" {
            continue;
        }
        let file = format!("shared/models/research/{name}");
        let found = inspect(&room, &file);
        let numbers = |keys: &[&str]| {
            Vec::from_iter(keys.iter().flat_map(|key| found[key].as_array().unwrap()).map(|it| it.as_f64().unwrap()))
        };
        let (found_count, found_bounds) = match kind {
            "voxels" => (Vec::from_iter(numbers(&["size"]).iter().map(f64::to_string)).join("x"), numbers(&["range"])),
            _ => (found[kind].to_string(), numbers(&["min", "max"])),
        };
        assert_eq!(found_count, count, "{name}");
        let expected = Vec::from_iter(bounds.split(' ').map(|number| number.parse::<f64>().unwrap()));
        let size = expected[expected.len() / 2] - expected[0];
        let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-5 * size;
        assert!(std::iter::zip(&found_bounds, &expected).all(is_near), "{name}: {found_bounds:?}");

        room.run(&format!("render {file} --no-legend --scale 0.1 --frames 1 --out out --force"));
        let is_drawn = |display| room.picture(&format!("out/{display}/00000.png")).iter().any(|&byte| byte > 0);
        assert!(["left", "right"].into_iter().any(is_drawn), "{name}");
    }
}

#[test]
fn a_file_keeps_its_own_units_and_a_landscape_is_first_seen_from_above() {
    let Some(room) = Room::with_shared() else { return };
    // The columns and the rows of the left display that are not black.
    let extent = |file: &str| {
        room.run(&format!("render shared/models/research/{file} --no-legend --frames 1 --scale 0.5 --out out --force"));
        let picture = room.picture("out/left/00000.png");
        let lit = Vec::from_iter(picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 != [0; 3]));
        let count = |along: Vec<u32>| std::collections::BTreeSet::from_iter(along).len();
        [count(lit.iter().map(|pixel| pixel.0).collect()), count(lit.iter().map(|pixel| pixel.1).collect())]
    };
    let part = extent("cad/featuretype.3MF --units m");
    assert!(part[0] > 8 && part[0] < extent("cad/featuretype.3MF")[0] / 2, "{part:?}");
    assert_eq!(extent("cad/featuretype.3MF --units mm"), part);

    let [columns, rows] = extent("survey/autzen.las");
    assert!(rows > columns, "{columns} by {rows}");
}

#[test]
fn steps_may_lack_the_field_or_its_values_or_be_empty_and_the_others_keep_their_colours() {
    let room = Room::new();
    write_steps(&room, 5);
    room.write("plate_0.vtk", plate(0.0, [0.0; 2]).replace("heat", "other"));
    room.write("plate_1.vtk", "# vtk DataFile Version 3.0\nnothing\nASCII\nDATASET POLYDATA\nPOINTS 0 float\n");
    room.write("plate_2.vtk", plate(0.0, [f64::NAN; 2]));
    let [_, log] = room.run("prepare plate_%d.vtk --field heat");
    assert!(log.contains("step 2 will show nothing") && cache_entries(&room) == 4, "{log}");

    room.write("plate_4.vtk", plate(0.0, [40.5, 60.5]));
    room.render("out", "plate_%d.vtk --field heat --colormap gray --no-legend --fps 60 --scale 0.1 --frames 4");
    let red = |frame: usize| room.picture(&format!("out/left/{frame:05}.png")).pixels().map(|it| it[0]).max().unwrap();
    assert!(red(0) > 0);
    assert_eq!([1, 2, 3].map(red), [0, 128, 128]);
    assert!(!room.output("render plate_%d.vtk --field speed --frames 1").status.success());
}

#[test]
fn a_volume_that_begins_uniform_takes_the_window_of_its_later_steps() {
    let room = Room::new();
    for (step, peak) in [300, 310, 320].into_iter().enumerate() {
        let values = Vec::from_iter((0..125).map(|voxel| if voxel == 62 { peak } else { 300 }.to_string())).join(" ");
        let header =
            "# vtk DataFile Version 3.0\nheat\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 5 5 5\nPOINT_DATA 125";
        room.write(
            &format!("heat_{step}.vtk"),
            format!("{header}\nSCALARS heat float\nLOOKUP_TABLE default\n{values}\n"),
        );
    }
    room.render("all", "heat_%d.vtk --fps 60 --scale 0.2 --frames 3");
    room.render("last", "heat_2.vtk --scale 0.2 --frames 1");
    let last = room.picture("last/left/00000.png");
    assert!(last.iter().any(|&byte| byte > 0) && room.picture("all/left/00002.png") == last);
    assert!(room.picture("all/left/00000.png").iter().all(|&byte| byte == 0));
}
