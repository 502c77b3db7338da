//! What a ray hits among a graph's items.

use glam::{DMat4, DVec3};

use super::show::{Show, assert_near, loaded, model_of};
use crate::graph::*;
use crate::options::CameraOptions;
use crate::shot::{Placing, Shot};

fn show_of(items: impl IntoIterator<Item = Item>) -> Show {
    let mut graph = Graph::default();
    for (index, item) in items.into_iter().enumerate() {
        graph.add(Id::ROOT, &index.to_string(), item.into()).unwrap();
    }
    Show::new(graph, Shot::new([DVec3::splat(-8.0), DVec3::splat(8.0)], Placing::Stage), &CameraOptions::default())
}

/// Casts a ray of the scene, and returns the hit with its position in the scene.
fn pick(show: &mut Show, origin: [f64; 3], direction: DVec3) -> Option<Hit> {
    show.frame(|graph, frame| {
        let ray = Ray { origin: origin.into(), direction }.transformed(&frame.room_from_scene);
        let hit = graph.pick(frame, ray)?;
        assert!((hit.distance - hit.position.distance(ray.origin)).abs() < 1e-9);
        Some(Hit { position: frame.room_from_scene.inverse().transform_point3(hit.position), ..hit })
    })
}

fn edit(show: &mut Show, change: impl FnOnce(&mut Item)) {
    let id = show.graph.find("0").unwrap();
    let mut item = show.graph.get(id).unwrap().as_item().unwrap().into_owned();
    change(&mut item);
    show.graph.set(id, item.into()).unwrap();
}

fn three_boxes() -> Item {
    let blocks = [2.0, 0.0, -2.0].map(|z| ("box", [-1.0, -1.0, z], [1.0, 1.0, z + 1.0]));
    loaded(model_of(&blocks)).item
}

#[test]
fn a_hit_is_in_the_room_and_in_the_coordinates_of_a_file_that_names_its_units_and_its_up_axis() {
    let mut model = model_of(&[("survey", [5e8, 0.0, 0.0], [5e8 + 1000.0, 2000.0, 3000.0])]);
    model.metadata.units = Some(0.001);
    model.metadata.up = Some(Axis::Z);
    let mut item = loaded(model).item;
    item.matrix = DMat4::from_translation(DVec3::X * -5e5);
    let mut show = show_of([item]);
    let hit = pick(&mut show, [0.25, 9.0, -0.5], DVec3::NEG_Y * 7.0).unwrap();
    assert_eq!(Some(hit.item), show.graph.find("0"));
    assert_near(hit.position, [0.25, 3.0, -0.5], 1e-6);
    assert_near(hit.normal, [0.0, 1.0, 0.0], 1e-9);
    assert_near(hit.item_position, [5e8 + 250.0, 500.0, 3000.0], 1e-3);

    // A section below the item is in those coordinates too.
    show.graph.add(hit.item, "", Section::plane(DVec3::Z * 1200.0, DVec3::Z).into()).unwrap();
    assert_near(pick(&mut show, [0.25, 9.0, -0.5], DVec3::NEG_Y).unwrap().position, [0.25, 1.2, -0.5], 1e-6);
    for direction in [DVec3::ZERO, DVec3::NAN] {
        assert_eq!(pick(&mut show, [0.25, 9.0, -0.5], direction), None);
    }
}

#[test]
fn hidden_and_ghosted_parts_are_passed_through() {
    let mut show = show_of([three_boxes()]);
    let part = |show: &mut Show| pick(show, [0.0, 0.0, 9.0], DVec3::NEG_Z).map(|hit| hit.part.unwrap());
    assert_eq!(part(&mut show), Some(0));
    edit(&mut show, |item| item.parts.hidden = vec![0]);
    assert_eq!(part(&mut show), Some(1));
    edit(&mut show, |item| item.parts.ghosted = vec![1]);
    assert_eq!(part(&mut show), Some(2));
    edit(&mut show, |item| item.visible = false);
    assert_eq!(part(&mut show), None);
}

#[test]
fn what_a_section_cuts_away_is_passed_through_and_a_cap_is_hit() {
    let mut show = show_of([three_boxes()]);
    let normal = DVec3::new(0.6, 0.0, 0.8);
    let section = show.graph.add(Id::ROOT, "", Section::plane(DVec3::Z * 0.5, normal).into()).unwrap();
    let cap = pick(&mut show, [0.0, 0.0, 9.0], DVec3::NEG_Z).unwrap();
    assert_eq!(cap.part, Some(1));
    assert_near(cap.position, [0.0, 0.0, 0.5], 1e-9);
    assert_near(cap.normal, normal.into(), 1e-9);

    show.graph.set(section, Section::plane(DVec3::Z * 1.5, DVec3::Z).into()).unwrap();
    assert_near(pick(&mut show, [0.0, 0.0, 9.0], DVec3::NEG_Z).unwrap().position, [0.0, 0.0, 1.0], 1e-9);
    assert_eq!(pick(&mut show, [0.0, 0.0, 1.2], DVec3::Z), None);
    assert_eq!(pick(&mut show, [9.0, 0.0, 2.5], DVec3::NEG_X), None);
}

#[test]
fn a_picture_is_hit_in_its_pixels_and_one_on_the_wall_comes_first() {
    let picture = Item::of(Source::Picture { width: 40, height: 20, pixels: vec![[255; 4]; 800].into() });
    let mut show = show_of([picture]);
    assert_near(pick(&mut show, [0.5, 0.4, 9.0], DVec3::NEG_Z).unwrap().item_position, [10.0, 8.0, 0.0], 1e-9);
    assert_eq!(pick(&mut show, [0.5, 0.6, 9.0], DVec3::NEG_Z), None);

    let boxes = show.graph.add(Id::ROOT, "", three_boxes().into()).unwrap();
    assert_eq!(pick(&mut show, [0.5, 0.4, 9.0], DVec3::NEG_Z).unwrap().item, boxes);
    edit(&mut show, |item| item.fixed_to = Some(Anchor::Wall));
    assert_ne!(pick(&mut show, [0.5, 0.4, 9.0], DVec3::NEG_Z).unwrap().item, boxes);
}

/// A cube of 64 cells, whose value is its Z.
fn ramp() -> Item {
    let voxels = Vec::from_iter((0..65u32.pow(3)).map(|index| (index / 65 / 65) as u8));
    let mut item = Item::of(Source::Volume { size: [65; 3], voxels: Voxels::U8(voxels.into()) });
    item.reading.window = Some([0.0, 64.0]);
    item
}

#[test]
fn a_volume_is_hit_where_it_is_half_opaque_or_at_a_slice_or_an_isosurface() {
    let mut show = show_of([ramp()]);
    let depth = |show: &mut Show| pick(show, [20.0, 30.0, 99.0], DVec3::NEG_Z).map(|hit| hit.position.z);
    // Each layer of a quarter of a cell lets 99% through.
    edit(&mut show, |item| item.volume.opacities = vec![(0.0, 0.01), (1.0, 0.01)]);
    let expected = 64.0 - 0.25 * 0.5f64.ln() / 0.99f64.ln();
    assert!((depth(&mut show).unwrap() - expected).abs() < 0.01);
    edit(&mut show, |item| item.opacity = 0.2);
    assert_eq!(depth(&mut show), None);

    edit(&mut show, |item| item.volume.isosurfaces = vec![Isosurface::at(21.3)]);
    let hit = pick(&mut show, [0.0, 30.0, 61.3], DVec3::new(1.0, 0.0, -2.0)).unwrap();
    assert_near(hit.position, [20.0, 30.0, 21.3], 0.001);
    assert_near(hit.normal, [0.0, 0.0, 1.0], 1e-9);
    edit(&mut show, |item| item.volume.slices = vec![Slice::at_share([0.0, 0.0, 1.0], 0.5)]);
    assert!((depth(&mut show).unwrap() - 32.0).abs() < 1e-9);
    show.graph.add(Id::ROOT, "", Section::plane(DVec3::Z * 30.0, DVec3::Z).into()).unwrap();
    assert!((depth(&mut show).unwrap() - 21.3).abs() < 0.001);
}

#[test]
fn a_volume_that_shows_its_maximum_is_hit_at_that() {
    let mut item = ramp();
    item.reading.maximum = true;
    assert_near(pick(&mut show_of([item]), [20.0, 30.0, -9.0], DVec3::Z).unwrap().position, [20.0, 30.0, 64.0], 1e-6);
}

#[test]
fn a_ray_meets_the_time_step_that_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    for step in 0..2 {
        let triangle = format!("v -1 -1 {step}\nv 1 -1 {step}\nv 0 1 {step}\nf 1 2 3\n");
        std::fs::write(folder.path().join(format!("step_{step}.obj")), triangle).unwrap();
    }
    let mut show = show_of([Item::file(folder.path().join("step_%d.obj"))]);
    let depths = [(); 9].map(|()| pick(&mut show, [0.0, 0.0, 9.0], DVec3::NEG_Z).unwrap().position.z.round());
    // A step lasts six frames, and a pick sees that of the latest frame that was made.
    assert_eq!(depths, [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
}
