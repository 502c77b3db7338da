use std::collections::HashMap;
use std::sync::LazyLock;

use glam::Vec2;

use super::*;
use crate::generate::rock;
use crate::model::{Alpha, Instance};

const TRIANGLES: u64 = 30_000;
static ROCK: LazyLock<Prepared> = LazyLock::new(|| prepared(rock(TRIANGLES, 1)));

pub fn open_edges(triangles: &[[Vec3; 3]]) -> usize {
    let mut balance = HashMap::<_, i32>::new();
    for [a, b, c] in triangles.iter().map(|triangle| triangle.map(bits)) {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
        }
    }
    balance.values().filter(|&&count| count != 0).count()
}

pub fn volume(triangles: &[[Vec3; 3]]) -> f32 {
    triangles.iter().map(|[a, b, c]| a.dot(b.cross(*c))).sum()
}

#[test]
fn exact_draws_the_triangles_of_the_model() {
    let mesh = &rock(TRIANGLES, 1).meshes[0];
    let original = mesh.triangles.iter().map(|triangle| triangle.map(|v| mesh.positions[v as usize] + 0.0));
    assert!(sorted(drawn(&ROCK, &ahead(5.0), None, Tolerance::EXACT, true)) == sorted(original));
}

#[test]
fn every_choice_of_detail_is_closed_and_covers_the_surface_once() {
    // Flat shading splits every vertex, and a seam must not open either.
    let mut faceted = rock(3_000, 2);
    faceted.meshes[0].faceted = true;
    for ready in [&*ROCK, &prepared(faceted)] {
        let exact = drawn(ready, &ahead(4.0), None, Tolerance::EXACT, true);
        let mut before = exact.len();
        for step in 0..28 {
            let tolerance = Tolerance { error_px: Some(0.1 * 1.3f32.powi(step)) };
            let triangles = drawn(ready, &ahead(4.0), None, tolerance, true);
            assert_eq!(open_edges(&triangles), 0, "{tolerance:?}");
            assert!((volume(&triangles) / volume(&exact) - 1.0).abs() < 0.1, "{tolerance:?}");
            assert!(triangles.len() <= before, "{tolerance:?}");
            before = triangles.len();
        }
        assert!(before < exact.len() / 10, "{before}");
    }
}

#[test]
fn a_real_scan_opens_no_crack() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/models/scans/dragon_vrip.ply");
    if !path.exists() {
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "no {}", path.display());
        return eprintln!("skipped: no {}", path.display());
    }
    // It is 0.2 long, and has slivers and edges that more than two triangles share.
    let dragon = prepared(crate::read::read(&path, &Default::default()).unwrap());
    for distance in [0.8, 1.3, 2.0, 4.0, 10.0, 40.0] {
        let triangles = drawn(&dragon, &ahead(distance), None, Tolerance::default(), true);
        assert!((1..200_000).contains(&triangles.len()), "{} at {distance}", triangles.len());
        assert_eq!(open_edges(&triangles), 0, "at {distance}");
    }
}

#[test]
fn culling_keeps_all_that_faces_the_eye_in_the_rectangle_and_little_else() {
    let (pose, view) = (ahead(4.0), Site::small_wall().views()[0].view);
    let all = drawn(&ROCK, &pose, None, Tolerance::EXACT, true);
    let rect = PixelRect::whole(view.size).split(1, view.size.y / 2)[0];
    let kept = sorted(drawn(&ROCK, &pose, Some(rect), Tolerance::EXACT, false));
    let shows = |triangle: &[Vec3; 3]| {
        let [a, b, c] = triangle.map(|corner| pose.transform_point3(corner.as_dvec3()).as_vec3());
        (b - a).cross(c - a).dot(view.eye - a) > 0.0 && a.y.max(b.y).max(c.y) > 0.0
    };
    let needed = sorted(all.iter().copied().filter(shows));
    assert!(needed.iter().all(|triangle| kept.binary_search(triangle).is_ok()));
    assert!(kept.len() < all.len() / 2, "{} of {}", kept.len(), all.len());
}

fn add_loose_triangle(model: &mut Model) {
    let mesh = &mut model.meshes[0];
    let first = mesh.positions.len() as u32;
    mesh.positions.extend(Vec3::AXES.map(|axis| 1.5 * axis));
    mesh.triangles.push([first, first + 1, first + 2]);
}

#[test]
fn back_faces_stay_unless_a_closed_opaque_mesh_is_seen_from_outside() {
    let culls = |change: fn(&mut Model), distance| {
        let mut model = rock(6_000, 3);
        change(&mut model);
        let ready = prepared(model);
        let count = |both_sides| drawn(&ready, &ahead(distance), None, Tolerance::EXACT, both_sides).len();
        count(false) < count(true)
    };
    assert!(culls(|_| (), 4.0));
    assert!(!culls(|_| (), 0.1));
    assert!(!culls(|model| model.meshes[0].triangles.truncate(5_000), 4.0));
    assert!(culls(add_loose_triangle, 4.0));
    assert!(culls(|model| model.meshes[0].triangles.iter_mut().for_each(|triangle| triangle.reverse()), 4.0));
    assert!(!culls(|model| model.materials[0].alpha = Alpha::Blend, 4.0));
    assert!(culls(|model| model.materials[0].single_sided = true, 0.1));
}

#[test]
fn loads_count_what_is_drawn_and_lie_where_it_shows() {
    let site = Site::small_wall();
    let (pose, view) = (ahead(4.0), site.views()[0].view);
    for tolerance in [Tolerance::EXACT, Tolerance { error_px: Some(4.0) }] {
        let mut loads = Vec::new();
        crate::loads(&[PlacedModel::new(&ROCK, pose, tolerance)], 0.0, &view, &site.detail(), &mut |load| {
            loads.push(load)
        });
        let triangles = drawn(&ROCK, &pose, None, tolerance, false);
        assert_eq!(loads.iter().map(|load| load.triangles as usize).sum::<usize>(), triangles.len());
        for [corner, ..] in triangles.into_iter().step_by(7) {
            let corner = pose.transform_point3(corner.as_dvec3()).as_vec3();
            let [pixel, _] = view.project_box(corner, corner).unwrap();
            assert!(loads.iter().any(|load| pixel.clamp(load.min, load.max).abs_diff_eq(pixel, 0.01)), "{pixel}");
        }
        let typical = loads.iter().map(|load| load.max - load.min).sum::<Vec2>() / loads.len() as f32;
        assert!(typical.max_element() < 100.0, "{typical}");
    }
}

#[test]
fn the_loads_of_many_objects_are_few() {
    let mut model = rock(12, 4);
    let place = |index: u32| {
        let at = DVec3::new(f64::from(index % 200) - 100.0, f64::from(index / 200) - 100.0, 0.0) * 3.0;
        Instance { mesh: 0, joint: None, joint_from_mesh: DAffine3::from_translation(at) }
    };
    model.instances = (0..40_000).map(place).collect();
    let (site, mut boxes, mut triangles) = (Site::small_wall(), 0, 0);
    let field = prepared(model);
    let models = [PlacedModel::new(&field, ahead(800.0), Tolerance::EXACT)];
    crate::loads(&models, 0.0, &site.views()[0].view, &site.detail(), &mut |load| {
        boxes += 1;
        triangles += load.triangles;
    });
    assert!((100..=1024).contains(&boxes), "{boxes}");
    assert_eq!(triangles, 12 * 40_000);
}
