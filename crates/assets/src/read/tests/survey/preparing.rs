//! Preparing surveys in tiles.

use std::sync::Mutex;

use super::files::{OFFSET, las, las_header, slope};
use super::*;
use crate::format::{Meshlet, Vertex};
use crate::prepare::cloud;
use crate::read::{Opened, open};
use crate::{Cache, Channel, Prepared};

const TILE_POINTS: u64 = 1000;

fn prepared_in_tiles(folder: &Folder, path: &std::path::Path) -> Prepared {
    let Opened::Survey(survey) = open(path, &ReadOptions::default()).unwrap() else { panic!("it is no survey") };
    let file = tempfile::NamedTempFile::new_in(&folder.0).unwrap();
    cloud::write(*survey, TILE_POINTS, Vec::new(), file.as_file(), folder.0.path(), &|_| ()).unwrap();
    Prepared::open(file.path()).unwrap()
}

/// Each point of the finest level as its millimetres on each axis and its intensity, in sorted order.
fn finest_points(prepared: &Prepared) -> Vec<[i64; 4]> {
    let prepared = prepared.clone().with_channel(Some(Channel { field: 0, component: None }));
    let mut points = Vec::new();
    let mut page = Vec::new();
    for instance in prepared.instances() {
        let part = &prepared.parts()[instance.part as usize];
        let origin = prepared.bodies()[0].origin + instance.body_from_mesh().translation;
        for group in &prepared.groups()[part.groups.start as usize..part.groups.end as usize] {
            if prepared.meshlets(group)[0].finer != Meshlet::ORIGINAL {
                continue;
            }
            prepared.read_page(group, &mut page).unwrap();
            for vertex in page.chunks_exact(part.layout.stride()) {
                let position: Vec3 = bytemuck::pod_read_unaligned(&vertex[..size_of::<Vec3>()]);
                let intensity =
                    f32::from_ne_bytes(*vertex[std::mem::offset_of!(Vertex, color)..].first_chunk().unwrap());
                points.push(key(origin + position.as_dvec3(), intensity as u16));
            }
        }
    }
    points.sort_unstable();
    points
}

fn key(position: DVec3, intensity: u16) -> [i64; 4] {
    (position * 1000.0).round().as_i64vec3().extend(intensity.into()).to_array()
}

/// A slope, three tiles' worth of points in one place on it, and two strays.
fn uneven() -> Vec<::las::Point> {
    let mut points = slope(10_000);
    points.extend(vec![points[5050].clone(); 3 * TILE_POINTS as usize]);
    points[17].z = 90_000.0;
    points[6000].x = OFFSET[0] - 500_000.0;
    points
}

#[test]
fn tiles_hold_every_point_to_the_millimetre() {
    let folder = Folder::new();
    let points = uneven();
    let path = folder.write("a.las", las(las_header(1, false), &points));
    let prepared = prepared_in_tiles(&folder, &path);

    let mut expected = Vec::from_iter(points.iter().map(|point| key(position(point), point.intensity)));
    expected.sort_unstable();
    assert!(finest_points(&prepared) == expected);
    assert!(prepared.parts().len() <= 20, "{}", prepared.parts().len());
    assert!(prepared.parts().iter().all(|part| u64::from(part.elements) <= TILE_POINTS));
    // Tiles that overlapped would cover the slope more than once.
    let area: f32 = prepared.parts().iter().map(|part| 4.0 * part.extent.half.x * part.extent.half.y).sum();
    assert!(area < 100.0 * 100.0, "{area}");
}

#[test]
fn tiles_give_the_bounds_and_the_bulk_that_a_whole_model_has() {
    let folder = Folder::new();
    let path = folder.write("a.las", las(las_header(1, false), &uneven()));
    let tiled = prepared_in_tiles(&folder, &path);
    let whole = Prepared::from_model(read(&path, &ReadOptions::default()).unwrap(), &|_| ()).unwrap();

    let corners = |model: &Prepared| [model.bounds().min, model.bounds().max, model.bulk().min, model.bulk().max];
    assert_near(&corners(&tiled), &corners(&whole), 1e-4);
    assert_eq!(tiled.warnings(), ["the start view leaves out 2 stray points of 13000, which lie far from the rest"]);
    assert_eq!(tiled.points(), whole.points());
    assert_eq!(tiled.fields(), whole.fields());
    assert_eq!(tiled.field_ranges(), whole.field_ranges());
    assert_eq!(tiled.default_field(), Some(0));
    assert_eq!(tiled.metadata().up, Some(Axis::Z));
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let folder = Folder::new();
    let path = folder.write("a.laz", las(las_header(7, true), &uneven()));
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| prepared_in_tiles(&folder, &path).span().checksum())
    });
    assert_eq!(one, five);
}

#[test]
fn the_cache_prepares_a_survey_with_progress_and_names_a_damaged_one() {
    let folder = Folder::new();
    let mut file = las(las_header(3, true), &slope(300));
    let cache = Cache::at(folder.0.path().join("cache"));
    let finished = Mutex::new(Vec::new());
    let note = |progress: crate::Progress| {
        finished.lock().unwrap().extend((progress.fraction == 1.0).then_some(progress.stage))
    };
    assert_eq!(cache.prepare(folder.write("a.laz", &file), &ReadOptions::default(), &note).unwrap().points(), 300);
    let mut finished = finished.into_inner().unwrap();
    finished.dedup();
    assert_eq!(finished, ["reading", "preparing"]);
    assert_eq!(cache.folder().read_dir().unwrap().count(), 1);

    // The header counts more points than the chunk has, which only reading them shows.
    file[108] = 100;
    let error = cache.prepare(folder.write("b.laz", file), &ReadOptions::default(), &|_| ()).unwrap_err();
    assert!(matches!(&error, crate::Error::Read(error) if error.to_string().contains("b.laz")), "{error}");
}

#[test]
fn a_stray_far_above_is_left_out_of_the_usual_range_of_heights() {
    let folder = Folder::new();
    let heights = |points: &[::las::Point]| {
        let prepared = prepared_in_tiles(&folder, &folder.write("a.las", las(las_header(1, false), points)));
        prepared.fields().iter().find(|field| field.name == "height").unwrap().usual_range
    };
    let mut points = slope(10_000);
    assert_eq!(heights(&points), None);

    let mut sorted = Vec::from_iter(points.iter().map(|point| point.z as f32));
    sorted.sort_by(f32::total_cmp);
    points[17].z = 90_000.0;
    let [low, high] = heights(&points).unwrap();
    assert!(low <= sorted[100] + 1e-3 && high >= sorted[9900] - 1e-3 && high <= sorted[9999] + 1e-3, "{low} to {high}");
}
