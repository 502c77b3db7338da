//! Points, lines and triangles that the scene's own nodes hold.

use cyclorama_scene::{Color, Edit, Id, Node, Values};
use cyclorama_site::PixelRect;
use glam::{DMat4, DVec3, Vec2, Vec3};

use super::fixture::{Fixture, WHOLE, ahead, assert_light, covered, crop, item_at, plate, with_opacity};
use crate::Options;

const RED: Color = [255, 0, 0, 255];
const GREEN: Color = [0, 255, 0, 255];
const BLUE: Color = [0, 0, 255, 255];
const NOTHING: Color = [0, 0, 0, 255];

#[track_caller]
fn assert_shows<const N: usize>(fixture: &mut Fixture, places: [(f32, f32); N], colors: [Color; N]) {
    assert_eq!(fixture.at(places), colors.map(|[red, green, blue, _]| [red, green, blue]));
}

fn points(positions: impl IntoIterator<Item = (f32, f32, f32)>) -> Node {
    Node::Points { positions: positions.into_iter().map(Vec3::from).collect() }
}

/// Its first triangle is the lower right one.
fn square(half: f32) -> [Node; 2] {
    let corners = [(-half, -half, 0.), (half, -half, 0.), (half, half, 0.), (-half, half, 0.)];
    [points(corners), Node::Triangles { corners: [[0, 1, 2], [0, 2, 3]].into() }]
}

#[test]
fn each_node_draws_with_the_data_of_its_nearest_ancestors() {
    let mut fixture = Fixture::new(Options::default());
    let places = [(0.2, -0.2), (-0.2, 0.2), (0.7, -0.7), (-0.7, 0.7)];
    let [_, triangles] = fixture.chain(Id::ROOT, square(0.8));
    let [smaller, _] = square(0.4);
    let colored = |triangles, colors: &[Color], lit| Node::ColoredTriangles { triangles, colors: colors.into(), lit };
    let [shown, _, paint] =
        fixture.chain(triangles, [Node::Visibility { visible: true }, smaller, colored(None, &[RED, GREEN], false)]);
    assert_shows(&mut fixture, places, [RED, GREEN, NOTHING, NOTHING]);
    fixture.edit(&[Edit::Set { id: paint, node: colored(Some([1].into()), &[BLUE], false) }]);
    assert_shows(&mut fixture, places, [NOTHING, BLUE, NOTHING, NOTHING]);
    fixture.edit(&[Edit::Set { id: shown, node: Node::Visibility { visible: false } }]);
    assert_eq!(covered(&fixture.picture()), 0);

    let pixels =
        (0..64).map(|at| if at % 8 < 4 { [RED, GREEN][at / 32] } else { [BLUE, [9, 9, 9, 0]][at / 32] }).collect();
    let coordinates = [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::Y, Vec2::X, Vec2::ZERO].into();
    let textured = Node::TexturedTriangles { triangles: None, coordinates, lit: false };
    let [texture, _] = fixture.chain(triangles, [Node::Texture { width: 8, height: 8, pixels }, textured]);
    assert_shows(&mut fixture, [(-0.4, 0.4), (0.4, 0.4), (-0.4, -0.4), (0.4, -0.4)], [RED, BLUE, GREEN, NOTHING]);
    fixture.edit(&[Edit::Remove { id: texture }]);

    // The key light is above and to the left.
    let normals = Node::Normals { normals: [Vec3::new(1., -1., 1.), Vec3::new(-1., 1., 1.)].into() };
    fixture.chain(triangles, [normals, colored(None, &[RED], true)]);
    let [away, towards, ..] = fixture.at(places);
    assert!(towards[0] > away[0] + 60, "{towards:?} {away:?}");
}

#[test]
fn a_disc_keeps_its_pixels_on_a_screen_and_its_angle_on_a_cube_face() {
    let mut fixture = Fixture::new(Options::default());
    fixture.chain(Id::ROOT, [points([(0.7, -0.7, 0.0)]), Node::ColoredPoints { colors: [RED].into(), width: 24.0 }]);
    let secant = (Vec3::new(0.7, -0.7, 2.0) / 2.0).length();
    for (is_cube_face, stretch) in [(false, 1.0), (true, secant.powi(3))] {
        fixture.is_cube_face = is_cube_face;
        let area = covered(&fixture.picture()) as f32;
        assert!((area / (std::f32::consts::PI * 12.0 * 12.0 * stretch) - 1.0).abs() < 0.03, "{area}");
    }
}

#[test]
fn transforms_the_room_and_bounding_spheres_act_on_what_is_below_them() {
    let mut fixture = Fixture::new(Options::default());
    let dot = |color| Node::ColoredPoints { colors: [color].into(), width: 9.0 };
    let [shift, half] = [DMat4::from_translation(DVec3::X * 0.5), DMat4::from_scale(DVec3::splat(0.5))]
        .map(|matrix| Node::Transform { matrix });
    let sphere = |x| Node::BoundingSphere { center: Vec3::X * x, radius: 0.1 };
    let [_, inner, bounds, ..] =
        fixture.chain(Id::ROOT, [shift, half, sphere(0.), points([(0., 1., 0.), (f32::NAN, 0., 0.)]), dot(RED)]);
    assert!(covered(&fixture.picture()).abs_diff(64) < 8, "a disc of 9 pixels");
    fixture.chain(inner, [Node::Room {}, points([(-1., 0., -4.)]), dot(GREEN)]);
    assert_shows(&mut fixture, [(0.5, 0.5), (-0.5, 0.)], [RED, GREEN]);
    fixture.edit(&[
        Edit::Set { id: bounds, node: sphere(9.) },
        Edit::Set { id: Id::ROOT, node: Node::Root { background: [10, 100, 200, 255] } },
    ]);
    assert_shows(&mut fixture, [(0.5, 0.5), (-0.5, 0.)], [[10, 100, 200, 255], GREEN]);
}

#[test]
fn a_line_keeps_its_width_even_when_it_passes_the_eye() {
    let mut fixture = Fixture::new(Options::default());
    let line = Node::ColoredLines { ends: [[0, 1]].into(), colors: [RED].into(), width: 4.0 };
    let [ends, _] = fixture.chain(Id::ROOT, [points([(-0.5, 0., 0.), (0.5, 0., 0.)]), line]);
    assert_eq!(covered(&fixture.picture()), (64 + 4) * 4);
    fixture.edit(&[Edit::Change {
        id: ends,
        ids: [0].into(),
        values: Values::Positions([Vec3::new(0.5, 0., 9.)].into()),
    }]);
    assert_eq!(covered(&fixture.picture()), (32 + 2) * 4);
    assert_shows(&mut fixture, [(0.9, 0.)], [RED]);
}

#[test]
fn tasks_cull_and_match_the_whole_picture_and_so_does_a_renderer_that_joins_late() {
    const COUNT: u32 = 6000;
    let on_spiral = |at: u32, radius: f32| {
        let (sin, cos) = (at as f32 * 0.002).sin_cos();
        Vec3::new(cos * radius, sin * radius, (at as f32 * 0.9).sin() * 0.2)
    };
    let colors = |count| (0..count).map(|at: u32| [at as u8, (at / 24) as u8, 200, 255]).collect();
    let mut fixture = Fixture::new(Options::default());
    let [spiral] =
        fixture.chain(Id::ROOT, [Node::Points { positions: (0..COUNT).map(|at| on_spiral(at, 0.6)).collect() }]);
    let ends = (1..COUNT).map(|at| [at - 1, at]).collect();
    let [lines] = fixture.chain(spiral, [Node::ColoredLines { ends, colors: colors(2 * COUNT - 2), width: 3.0 }]);
    for width in [1.0, 7.0] {
        let matrix = DMat4::from_scale(DVec3::splat(0.4 + width / 7.0));
        fixture.chain(
            spiral,
            [Node::Transform { matrix }, Node::ColoredPoints { colors: colors(COUNT), width: width as f32 }],
        );
    }
    let before = fixture.picture();
    let ids = Vec::from_iter((0..60).map(|at| at * 97));
    let moved = Values::Positions(ids.iter().map(|&at| on_spiral(at, 0.1)).collect());
    fixture.edit(&[
        Edit::Change { id: spiral, ids: ids.into(), values: moved },
        Edit::Change { id: lines, ids: [5].into(), values: Values::Ends([[5, 1500]].into()) },
        Edit::Change { id: lines, ids: [10, 10].into(), values: Values::Colors([BLUE, RED].into()) },
    ]);
    let (whole, all) = fixture.task(&ahead(2.0), WHOLE);
    assert!(whole != before && whole == fixture.newcomer().picture());
    for rect in [[0, 0, 37, 41], [37, 0, 91, 63], [63, 63, 2, 65], [99, 41, 29, 87]].map(PixelRect::from) {
        let (part, triangles) = fixture.task(&ahead(2.0), rect);
        assert!(part == crop(&whole, rect) && (triangles < all || rect.width == 2), "{rect:?}");
    }
}

#[test]
fn arrays_and_textures_that_are_replaced_again_and_again_look_as_if_they_were_new() {
    let row = |count: usize, y: f32| points((0..count).map(|at| (at as f32 / count as f32 - 0.5, y, 0.1)));
    let texture = |width: u32, round: u32| {
        let pixels = (0..width * 5).map(|at| [(at * 7) as u8, (round * 40) as u8, (at / width * 50) as u8, 255]);
        Node::Texture { width, height: 5, pixels: pixels.collect() }
    };
    let mut fixture = Fixture::new(Options::default());
    let [_, triangles] = fixture.chain(Id::ROOT, square(0.4));
    let coordinates = [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::Y, Vec2::X, Vec2::ZERO].into();
    let textured = Node::TexturedTriangles { triangles: None, coordinates, lit: false };
    let [picture, _] = fixture.chain(triangles, [texture(7, 0), textured]);
    let rows = [(); 2]
        .map(|()| fixture.chain(Id::ROOT, [row(10, 0.5), Node::ColoredPoints { colors: [RED].into(), width: 3.0 }])[0]);

    // Rows of 64 texels need no padding, and 9,000 points are too many to be gathered with other writes.
    let mut before = fixture.picture();
    for (round, (width, count)) in (1..).zip([(7, 4), (64, 12), (64, 9_000), (7, 6_000), (7, 3)]) {
        let y = 0.5 + round as f32 * 0.08;
        fixture.edit(&[
            Edit::Set { id: picture, node: texture(width, round) },
            Edit::Set { id: rows[0], node: row(count, y) },
            Edit::Set { id: rows[1], node: row(count + 2, -y) },
        ]);
        let after = fixture.picture();
        assert!(after != before && after == fixture.newcomer().picture(), "{round}");
        before = after;
    }
}

#[test]
fn translucent_elements_are_blended_from_far_to_near_with_what_lies_between_them() {
    let mut fixture = Fixture::new(Options::default());
    let corners = |z| [(-1., -1., z), (1., -1., z), (0., 1., z)];
    let triangles = Node::Triangles { corners: [[0, 1, 2], [3, 4, 5]].into() };
    let paint = Node::ColoredTriangles { triangles: None, colors: [RED, BLUE].into(), lit: false };
    let [placed, _, painted] =
        fixture.chain(Id::ROOT, [points([corners(0.3), corners(-0.3)].concat()), triangles, paint]);
    fixture.show(&plate([0.0, 1.0, 0.0]), with_opacity(item_at(0.0, 0.0, 0.0), 0.5));
    assert_shows(&mut fixture, [(0.0, 0.0)], [RED]);

    let values = Values::Colors([[255, 0, 0, 51], [0, 0, 255, 102]].into());
    fixture.edit(&[Edit::Change { id: painted, ids: [0, 1].into(), values }]);
    assert_light(fixture.at([(0.0, 0.0)])[0], [0.2, 0.8 * 0.5, 0.8 * 0.5 * 0.4]);
    fixture.assert_tasks_match();

    fixture.edit(&[Edit::Set { id: placed, node: points([corners(-0.3), corners(0.3)].concat()) }]);
    assert_light(fixture.at([(0.0, 0.0)])[0], [0.6 * 0.5 * 0.2, 0.6 * 0.5, 0.4]);
}

#[test]
fn an_items_opacity_holds_for_the_points_and_lines_below_it() {
    let mut fixture = Fixture::new(Options::default());
    let group = with_opacity(item_at(0.0, 0.0, 0.0), 0.5).into();
    let [_, ends] = fixture.chain(Id::ROOT, [group, points([(0., 0., 0.1), (0., 0., -0.1), (0.5, 0., -0.1)])]);
    fixture.chain(ends, [Node::ColoredPoints { colors: [RED, GREEN, [0; 4]].into(), width: 9.0 }]);
    let behind = points([(0.3, -0.5, 0.), (0.3, 0.5, 0.)]);
    fixture.chain(ends, [behind, Node::ColoredLines { ends: [[0, 1]].into(), colors: [BLUE].into(), width: 5.0 }]);
    let [dots, line] = fixture.at([(0.0, 0.0), (0.3, 0.2)]);
    assert_light(dots, [0.5, 0.25, 0.0]);
    assert_light(line, [0.0, 0.0, 0.5]);
}

#[test]
fn a_colour_and_a_normal_for_each_point_look_like_those_for_each_corner() {
    let colors = [RED, GREEN, BLUE, [255; 4]];
    let normals = [Vec3::new(1., 0., 1.), Vec3::new(0., 1., 1.), Vec3::new(-1., 1., 1.), Vec3::Z];
    let corners = [0, 1, 2, 0, 2, 3];
    let painted = |colors: &[Color]| Node::ColoredTriangles { triangles: None, colors: colors.into(), lit: true };
    let [mut by_point, mut by_corner] = [(); 2].map(|()| Fixture::new(Options::default()));
    let [_, triangles] = by_point.chain(Id::ROOT, square(0.8));
    let nodes = [
        Node::PointColors { colors: colors.into() },
        Node::PointNormals { normals: normals.into() },
        painted(&[[255; 4]]),
    ];
    by_point.chain(triangles, nodes);
    let [_, triangles] = by_corner.chain(Id::ROOT, square(0.8));
    by_corner.chain(
        triangles,
        [Node::Normals { normals: corners.map(|at| normals[at]).into() }, painted(&corners.map(|at| colors[at]))],
    );
    assert!(by_point.picture() == by_corner.picture() && covered(&by_point.picture()) > 10_000);
}
