//! LAS and LAZ.

use ::las::{Color, Point};

use super::files::{las, las_header, slope};
use super::*;
use crate::read::tests::damage::assert_survives;
use crate::{Channel, FieldRanges};

/// Where the header has these.
const MINOR_VERSION: usize = 25;
const POINTS_OFFSET: usize = 96;
const RECORD_COUNT: usize = 100;
const POINT_FORMAT: usize = 104;
const OLD_POINT_COUNT: usize = 107;

fn patched(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    file[at..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn number_at(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

#[test]
fn every_point_format_is_read_plain_and_compressed() {
    let points = slope(250);
    for format in 0..=10 {
        for (is_compressed, extra_bytes) in [(false, 0), (false, 3), (true, 0), (true, 3)] {
            let mut header = las_header(format, is_compressed);
            header.point_format.extra_bytes = extra_bytes;
            let has_color = header.point_format.has_color;
            let model = model("a.laz", las(header, &points));

            assert_near(&positions(&model), &Vec::from_iter(points.iter().map(position)), 1e-5);
            assert_eq!(field_names(&model), ["intensity", "class", "height"]);
            let mesh = &model.meshes[0];
            assert_eq!(Vec::from_iter(mesh.values.iter().map(|list| list[103])), [721.0, 6.0, 300.5]);
            assert_eq!(mesh.colors.get(103), has_color.then_some(&[103, 128, 255, 255]), "format {format}");
            assert_eq!(model.default_field, (!has_color).then_some(0));
        }
    }
}

#[test]
fn every_version_is_read() {
    let expected = summary("a.las", las(las_header(1, false), &slope(9)));
    for minor in 0..=3 {
        let mut header = las_header(1, false);
        header.version = (1, minor).into();
        assert_eq!(summary("a.las", las(header, &slope(9))), expected);
    }
}

#[test]
fn chunks_keep_their_order() {
    let points = slope(100_001);
    let found = positions(&model("a.laz", las(las_header(0, true), &points)));
    assert_near(&found, &Vec::from_iter(points.iter().map(position)), 1e-4);
}

/// Times of five flight lines that take turns, with steps of every size in both directions. Times are coded by their bits.
fn with_restless_times(mut points: Vec<Point>) -> Vec<Point> {
    let mut bits = [1.0, 2.0, 3.0, 4.0, 5.0].map(f64::to_bits);
    for (index, point) in (0..).zip(&mut points) {
        let multiples = [0, 1, 1, 1, 2, 9, 10, 499, 500, 3000, -1, -9, -10, -3000, 1 << 30];
        let time = &mut bits[crate::mix(index / 40) as usize % 5];
        *time = time.wrapping_add_signed(100 * multiples[crate::mix(!index / 2) as usize % multiples.len()]);
        point.gps_time = Some(f64::from_bits(*time));
    }
    points
}

#[test]
fn times_of_every_kind_are_passed_over() {
    let points = with_restless_times(slope(20_000));
    let found = positions(&model("a.laz", las(las_header(1, true), &points)));
    assert_near(&found, &Vec::from_iter(points.iter().map(position)), 1e-4);
}

#[test]
fn erased_bytes_within_a_chunk_do_not_overflow_the_stack() {
    let file = las(las_header(1, true), &with_restless_times(slope(2000)));
    let start = number_at(&file, POINTS_OFFSET);
    let end = number_at(&file, start);
    let folder = Folder::new();
    let is_refused = |from: &usize| {
        let path = folder.write("a.laz", patched(&file, *from, &vec![0xff; end - from]));
        inspect(&path, &ReadOptions::default()).is_err()
    };
    assert!((start + 50..start + 250).filter(is_refused).count() > 0);
}

#[test]
fn a_chunk_table_is_found_from_the_end_and_early_files_need_none() {
    let file = las(las_header(1, true), &slope(50));
    let expected = summary("a.laz", &file);
    let start = number_at(&file, POINTS_OFFSET);
    let streamed = [&patched(&file, start, &[0xff; 8]), &file[start..][..8]].concat();
    assert_eq!(summary("a.laz", streamed), expected);

    let compressor = memchr::memmem::find(&file, b"laszip encoded").unwrap() + 52;
    let pointwise = [&patched(&file, compressor, &[1])[..start], &file[start + 8..number_at(&file, start)]].concat();
    assert_eq!(summary("a.laz", pointwise), expected);
}

#[test]
fn colours_of_eight_bits_are_kept_and_what_is_constant_is_no_field() {
    let with = |change: fn(&Point) -> Point| {
        model("a.las", las(las_header(2, false), &Vec::from_iter(slope(3).iter().map(change))))
    };
    let narrow = with(|point| Point { color: Some(Color::new(point.intensity, 0, 255)), ..point.clone() });
    assert_eq!(narrow.meshes[0].colors[2], [14, 0, 255, 255]);

    let white = with(|point| Point { color: Some(Color::new(0xffff, 0xffff, 0xffff)), ..point.clone() });
    assert!(white.meshes[0].colors.is_empty());
    assert_eq!(white.default_field, Some(0));

    let bare = with(|point| Point { x: point.x, y: point.y, z: point.z, ..Point::default() });
    assert_eq!(field_names(&bare), ["height"]);
    assert_eq!(bare.default_field, Some(0));
}

#[test]
fn classes_have_their_names_and_fields_their_ranges() {
    let file = las(las_header(6, false), &slope(200));
    let model = model("a.las", &file);
    let classes = Vec::from_iter(model.fields[1].classes.iter().map(|class| (class.value, class.name.as_str())));
    assert_eq!(classes, [(2, "ground"), (6, "building"), (31, "class 31")]);
    let ranges = summary("a.las", &file).field_ranges;
    assert_eq!(ranges, FieldRanges::of(&model.fields, &model.meshes));
    assert_eq!(ranges.get(Channel { field: 0, component: None }).unwrap().least_positive, Some(7.0));
}

#[test]
fn withheld_points_are_listed_but_not_drawn() {
    for format in [1, 6] {
        let mut points = slope(3);
        points[2].is_withheld = true;
        let file = las(las_header(format, true), &points);
        let model = model("a.laz", &file);
        assert_eq!(positions(&model).len(), 2);
        assert_warns(&model, "withheld are left out: 1");
        assert_eq!(summary("a.laz", &file).points, 3);
        assert_refused("a.las", las(las_header(format, false), &points[2..]), "all its points are marked as withheld");
    }
}

#[test]
fn sites_that_lie_far_apart_keep_their_millimetres() {
    let mut points = slope(20);
    points[10..].iter_mut().for_each(|point| point.x += 900_000.0);
    let found = positions(&model("a.las", las(las_header(0, false), &points)));
    assert_near(&found, &Vec::from_iter(points.iter().map(position)), 1e-5);
}

#[test]
fn damaged_headers_are_refused_by_cause() {
    let file = las(las_header(3, false), &slope(50));
    assert_refused("a.las", "<html>", "not a LAS or LAZ file");
    assert_refused("a.las", &file[..100], "ends in its header");
    assert_refused("a.las", &file[..file.len() - 1], "49 of its 50 points");
    assert_refused("a.las", las(las_header(3, false), &[]), "no points");
    assert_refused("a.las", patched(&file, MINOR_VERSION - 1, &[2]), "LAS 2.4");
    assert_refused("a.las", patched(&file, POINT_FORMAT, &[11]), "point format is 11");
    assert_refused("a.las", patched(&file, POINT_FORMAT, &[5]), "format 5 needs 63");
    assert_refused("a.las", patched(&file, POINT_FORMAT, &[0x83]), "does not say how");
    assert_refused("a.las", patched(&file, OLD_POINT_COUNT, &[0xff; 4]), "too many points");
    assert_eq!(summary("a.las", patched(&file, RECORD_COUNT, &[0xff; 4])).points, 50);
}

#[test]
fn damaged_chunks_are_refused_by_cause() {
    let file = las(las_header(1, true), &slope(500));
    let start = number_at(&file, POINTS_OFFSET);
    let table = number_at(&file, start);
    assert_refused("a.laz", &file[..table - 1], "truncated");
    assert_refused("a.laz", patched(&file, start, &[0; 8]), "did not finish");
    assert_refused("a.laz", patched(&file, table + 4, &[0xff; 4]), "too many chunks");
    assert_refused("a.laz", patched(&file, OLD_POINT_COUNT, &[0, 0, 0, 1]), "its chunks hold at most 50000");
    assert_refused("a.laz", patched(&file, OLD_POINT_COUNT, &[0, 100]), "compressed points are damaged");
    assert_refused("a.laz", patched(&file, POINT_FORMAT, &[0x80]), "does not fit its point format");
    assert_refused("a.laz", patched(&file, start + 8, &vec![0xff; table - start - 8]), "compressed points are damaged");

    let layered = las(las_header(6, true), &slope(500));
    let first_layer_size = number_at(&layered, POINTS_OFFSET) + 8 + 30 + 4;
    assert_refused("a.laz", patched(&layered, first_layer_size, &[0xff; 4]), "compressed points are damaged");
}

#[test]
fn damage_is_survived() {
    for (format, is_compressed) in [(3, false), (3, true), (8, true)] {
        let file = las(las_header(format, is_compressed), &slope(40));
        assert_survives(&Folder::new(), "a.laz", "a.laz", &file, 500);
    }
}
