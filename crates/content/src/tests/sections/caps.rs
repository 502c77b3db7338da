//! Every pixel of cut solids, against a ray that the processor casts through their exact shapes.

use std::collections::HashMap;

use cyclorama_assets::model::{Material, Mesh, Model};
use cyclorama_scene::{Item, Section};
use glam::{DAffine3, DVec2, DVec3, Vec3};

use super::shapes::{Shape, cube};
use super::{cut, oblique};
use crate::tests::fixture::*;
use crate::{Moment, Options, Selector};

/// Solid number N has only channel N. It is unlit, so its surface has all of that, and its cap, which is lit, has less.
fn model_of(shapes: &[Shape]) -> Model {
    let meshes = (0..).zip(shapes).map(|(material, shape)| Mesh { material, ..shape.mesh() });
    Model::from_meshes(meshes.collect(), Vec3::AXES.map(|color| unlit(color.extend(1.0).into())).into())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Seen {
    Nothing,
    Surface(usize),
    Cap { solid: usize, plane: usize },
}

/// Where solids overlap, the one that is later in the list must be the smaller.
fn cast(shapes: &[Shape], section: &Section, moment: &Moment, pixel: DVec2) -> Seen {
    let scene_from_room = moment.anchors.room_from_scene.inverse();
    let origin = scene_from_room.translation;
    let on_screen = pixel / f64::from(SIDE / 2) - 1.0;
    let direction = scene_from_room.transform_vector3(DVec3::new(on_screen.x, -on_screen.y, -2.0));
    let mut entry = 0.0;
    let mut exit = f64::MAX;
    let mut plane = 0;
    for (index, own) in section.planes.iter().enumerate() {
        let rise = own.truncate().dot(direction);
        let at = -own.dot(origin.extend(1.0)) / rise;
        if rise < 0.0 {
            exit = exit.min(at);
        } else if at > entry {
            (entry, plane) = (at, index);
        }
    }

    let mut nearest = (exit, Seen::Nothing);
    for (solid, shape) in shapes.iter().enumerate().filter(|_| entry < exit) {
        for [start, end] in shape.spans(origin, direction) {
            if start < entry && entry < end {
                nearest = (entry, Seen::Cap { solid, plane });
            } else if entry <= start && start < nearest.0 {
                nearest = (start, Seen::Surface(solid));
            }
        }
    }
    nearest.1
}

/// Checks all pixels whose middles are not within a quarter of a pixel of an edge. Each cap must have one colour.
#[track_caller]
fn assert_cut(pixels: &Pixels, shapes: &[Shape], section: &Section, moment: &Moment, cap_count: usize) {
    let mut cap_colors = HashMap::new();
    for (index, &color) in (0..).zip(pixels) {
        let middle = DVec2::new(f64::from(index % SIDE), f64::from(index / SIDE)) + 0.5;
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].map(DVec2::from);
        let [seen, others @ ..] = corners.map(|corner| cast(shapes, section, moment, middle + corner / 4.0));
        if others != [seen; 3] {
            continue;
        }
        let is_right = match seen {
            Seen::Nothing => color == BLACK,
            Seen::Surface(solid) => color == [0, 1, 2].map(|channel| if channel == solid { 255 } else { 0 }),
            Seen::Cap { solid, .. } => {
                let has_hue = (0..3).all(|channel| channel == solid || color[channel] < color[solid] / 2);
                let first = *cap_colors.entry(seen).or_insert(color);
                has_hue && color[solid] < 250 && first[solid].abs_diff(color[solid]) <= 3
            }
        };
        assert!(is_right, "the pixel at {middle} is {color:?}, and should show {seen:?}");
    }
    assert_eq!(cap_colors.len(), cap_count, "{cap_colors:?}");
}

#[track_caller]
fn assert_model_cut(model: Model, shapes: &[Shape], section: &Section, moment: &Moment, cap_count: usize) {
    let asset = asset(model);
    let [processor, gpu, fastest] = [Selector::Processor, Selector::Gpu, Selector::Fastest].map(|selector| {
        let mut fixture = Fixture::new(Options { exact: true, selector, ..Options::default() });
        fixture.show(&asset, Item::default());
        cut(&mut fixture, section);
        fixture.task(moment, WHOLE).0
    });
    assert_cut(&processor, shapes, section, moment, cap_count);
    assert!(gpu == processor && fastest == processor);
}

fn slanted_plane() -> Section {
    Section::plane(DVec3::new(0.0, 0.0, 0.05), DVec3::new(0.2, 0.1, 1.0))
}

#[test]
fn a_cube_a_ball_a_tube_and_a_hollow_ball_are_capped_where_they_are_solid() {
    let ball = |radius| Shape::Ball { center: DVec3::ZERO, radius };
    let tube = Shape::Tube { radii: [0.3, 0.55], half_length: 0.4 };
    for shape in [cube(DVec3::ZERO, 0.45), ball(0.6), tube, Shape::Hollow(ball(0.6).into(), ball(0.35).into())] {
        let shapes = [shape];
        assert_model_cut(model_of(&shapes), &shapes, &slanted_plane(), &oblique(), 1);
    }
}

#[test]
fn the_smallest_shows_where_solids_nest_overlap_or_touch() {
    let nested = [0.55, 0.5, 0.2].map(|half| cube(DVec3::ZERO, half));
    let overlapping = [(-0.2, 0.4), (0.2, 0.35), (0.0, 0.25)].map(|(x, half)| cube(DVec3::new(x, x * x, 0.0), half));
    // The third lies behind the cut, within the first.
    let touching = [(-0.3, 0.0, 0.3), (0.3, 0.0, 0.3), (-0.3, -0.15, 0.1)];
    let touching = touching.map(|(x, z, half)| cube(DVec3::new(x, 0.0, z), half));
    for (shapes, cap_count) in [(nested, 3), (overlapping, 3), (touching, 2)] {
        assert_model_cut(model_of(&shapes), &shapes, &slanted_plane(), &oblique(), cap_count);
    }
}

#[test]
fn a_box_caps_each_of_its_faces_that_is_in_sight_in_a_mirrored_scene_too() {
    let shapes = [Shape::Ball { center: DVec3::ZERO, radius: 0.6 }, cube(DVec3::splat(0.2), 0.12)];
    let section = Section::of_box(DVec3::new(-0.3, -0.5, -0.2), DVec3::new(0.25, 0.25, 0.25));
    let moment = oblique();
    assert_model_cut(model_of(&shapes), &shapes, &section, &moment, 6);
    let swap = DAffine3::from_cols(DVec3::Y, DVec3::X, DVec3::Z, DVec3::ZERO);
    assert_model_cut(model_of(&shapes), &shapes, &section, &placed(moment.anchors.room_from_scene * swap), 6);
}

#[test]
fn a_solid_of_several_single_sided_meshes_is_capped_though_it_has_a_crack() {
    let shapes = [cube(DVec3::ZERO, 0.45)];
    let mut model = model_of(&shapes);
    model.materials[0] = Material { single_sided: true, ..model.materials[0].clone() };
    let mut rest = model.meshes[0].clone();
    rest.triangles = model.meshes[0].triangles.split_off(5);
    rest.positions[0] += 1e-5;
    model.meshes.push(rest);
    assert_model_cut(Model::from_meshes(model.meshes, model.materials), &shapes, &slanted_plane(), &oblique(), 1);
}

#[test]
fn open_surfaces_get_no_caps_and_show_their_insides() {
    let mut open_box = cube(DVec3::ZERO, 0.45).mesh();
    open_box.triangles.truncate(8);
    let mut holed_ball = Shape::Ball { center: DVec3::ZERO, radius: 0.6 }.mesh();
    let positions = holed_ball.positions.clone();
    holed_ball.triangles.retain(|triangle| positions[triangle[0] as usize].abs().max_element() < 0.59);
    for mesh in [open_box, holed_ball] {
        let material = Material { single_sided: true, ..unlit([1.0, 0.0, 0.0, 1.0]) };
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&asset(Model::from_meshes(vec![mesh], vec![material])), Item::default());
        cut(&mut fixture, &slanted_plane());
        let pixels = fixture.task(&oblique(), WHOLE).0;
        assert!(covered(&pixels) > 2000 && pixels.iter().all(|pixel| [BLACK, [255, 0, 0]].contains(pixel)));
    }
}

#[test]
fn a_box_that_just_fits_a_solid_leaves_it_as_it_is() {
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&asset(model_of(&[cube(DVec3::ZERO, 0.45)])), Item::default());
    let whole = fixture.task(&oblique(), WHOLE).0;
    cut(&mut fixture, &Section::of_box(DVec3::splat(-0.45), DVec3::splat(0.45)));
    assert!(fixture.task(&oblique(), WHOLE).0 == whole);
}

#[test]
fn caps_are_the_same_in_every_rectangle_and_white_in_a_mask() {
    let shapes = [Shape::Ball { center: DVec3::ZERO, radius: 0.8 }, cube(DVec3::splat(0.1), 0.3)];
    let asset = asset(model_of(&shapes));
    let default = Options::default();
    let tiny_pool = Options { memory_budget: Some(1), ..default };
    let all =
        [default, tiny_pool, Options { samples: 4, ..default }, Options { mask: true, ..default }].map(|options| {
            let mut fixture = Fixture::new(options);
            fixture.show(&asset, Item::default());
            // Nothing but caps is left in sight.
            cut(&mut fixture, &Section::of_box(DVec3::new(-0.5, -0.5, 0.0), DVec3::new(0.5, 0.5, 0.01)));
            fixture.assert_tasks_match();
            fixture.picture()
        });
    assert!(all[1] == all[0] && all[2] == all[0] && covered(&all[0]) == 64 * 64);
    assert!(std::iter::zip(&all[0], &all[3]).all(|(lit, mask)| *mask == if *lit == BLACK { BLACK } else { [255; 3] }));
}
