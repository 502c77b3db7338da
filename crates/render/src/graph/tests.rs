//! Pictures of small graphs, compared with each other and with what the optics say.

use std::sync::LazyLock;

use cyclorama_scene::graph::{Color, Values};
use cyclorama_site::{Screen, Site};
use glam::{DMat4, DVec3, UVec2, Vec2};

use super::*;
use crate::{TaskView, draw_picture};

const SIDE: u32 = 128;
const WHOLE: PixelRect = PixelRect { x: 0, y: 0, width: SIDE, height: SIDE };
const RED: Color = [255, 0, 0, 255];
const GREEN: Color = [0, 255, 0, 255];
const BLUE: Color = [0, 0, 255, 255];
const BLACK: Color = [0, 0, 0, 255];

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(None, 0).unwrap());

/// A graph, and a renderer that has followed it. The picture spans -1 to 1 at a Z of 0, and the eye is at 2.
struct Fixture {
    tree: Tree,
    renderer: TreeRenderer,
    last_id: u64,
}

impl Fixture {
    fn of(tree: Tree) -> Self {
        let renderer = TreeRenderer::new(&GPU, &tree, ModelOptions::default(), |_| unreachable!()).unwrap();
        Self { tree, renderer, last_id: 0 }
    }

    fn edit(&mut self, edits: &[Edit]) {
        self.tree.apply(edits).unwrap();
        self.renderer.follow(&self.tree, edits, |_| unreachable!()).unwrap();
    }

    /// Adds each below the one before it, and returns their ids.
    fn chain<const N: usize>(&mut self, mut parent: Id, nodes: [Node; N]) -> [Id; N] {
        nodes.map(|node| {
            self.last_id += 1;
            self.edit(&[Edit::Add { id: Id(self.last_id), parent, name: String::new(), node }]);
            parent = Id(self.last_id);
            parent
        })
    }

    fn task(&mut self, rect: PixelRect) -> (Vec<Color>, u64) {
        self.task_of(rect, false)
    }

    fn task_of(&mut self, rect: PixelRect, is_cube_face: bool) -> (Vec<Color>, u64) {
        let [lower_left, lower_right, upper_left] =
            [(-1., -1.), (1., -1.), (-1., 1.)].map(|(x, y)| DVec3::new(x, y, -2.));
        let mut view = Screen { lower_left, lower_right, upper_left }.view(DVec3::ZERO, UVec2::splat(SIDE));
        view.is_cube_face = is_cube_face;
        let pose = Pose { room_from_scene: DAffine3::from_translation(DVec3::NEG_Z * 2.0), seconds: 0.0 };
        let job = TaskView { view, rect, detail: Site::small_wall().detail() };
        let (triangles, done) =
            draw_picture(&GPU, job, 1, |canvas| self.renderer.draw(canvas, &self.tree, &pose)).unwrap();
        let pixels = done.pixels.unwrap().to_rgb().unwrap();
        (pixels.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect(), triangles)
    }

    fn at<const N: usize>(&mut self, places: [(f32, f32); N]) -> [Color; N] {
        let pixels = self.task(WHOLE).0;
        let index = |side: f32| (side * SIDE as f32 / 2.0) as usize;
        places.map(|(x, y)| pixels[index(1.0 - y) * SIDE as usize + index(1.0 + x)])
    }

    fn covered(&mut self) -> usize {
        self.task(WHOLE).0.into_iter().filter(|&pixel| pixel != BLACK).count()
    }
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
    let mut fixture = Fixture::of(Tree::default());
    let places = [(0.2, -0.2), (-0.2, 0.2), (0.7, -0.7), (-0.7, 0.7)];
    let [_, triangles] = fixture.chain(Id::ROOT, square(0.8));
    let [smaller, _] = square(0.4);
    let colored = |triangles, colors: &[Color], lit| Node::ColoredTriangles { triangles, colors: colors.into(), lit };
    let [shown, _, paint] =
        fixture.chain(triangles, [Node::Visibility { visible: true }, smaller, colored(None, &[RED, GREEN], false)]);
    assert_eq!(fixture.at(places), [RED, GREEN, BLACK, BLACK]);
    fixture.edit(&[Edit::Set { id: paint, node: colored(Some([1].into()), &[BLUE], false) }]);
    assert_eq!(fixture.at(places), [BLACK, BLUE, BLACK, BLACK]);
    fixture.edit(&[Edit::Set { id: shown, node: Node::Visibility { visible: false } }]);
    assert_eq!(fixture.covered(), 0);

    let pixels =
        (0..64).map(|at| if at % 8 < 4 { [RED, GREEN][at / 32] } else { [BLUE, [9, 9, 9, 0]][at / 32] }).collect();
    let coordinates = [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::Y, Vec2::X, Vec2::ZERO].into();
    let textured = Node::TexturedTriangles { triangles: None, coordinates, lit: false };
    let [texture, _] = fixture.chain(triangles, [Node::Texture { width: 8, height: 8, pixels }, textured]);
    assert_eq!(fixture.at([(-0.4, 0.4), (0.4, 0.4), (-0.4, -0.4), (0.4, -0.4)]), [RED, BLUE, GREEN, BLACK]);
    fixture.edit(&[Edit::Remove { id: texture }]);

    // The key light is above and to the left.
    let normals = Node::Normals { normals: [Vec3::new(1., -1., 1.), Vec3::new(-1., 1., 1.)].into() };
    fixture.chain(triangles, [normals, colored(None, &[RED], true)]);
    let [away, towards, ..] = fixture.at(places);
    assert!(towards[0] > away[0] + 60, "{towards:?} {away:?}");
}

#[test]
fn a_disc_keeps_its_pixels_on_a_screen_and_its_angle_on_a_cube_face() {
    let mut fixture = Fixture::of(Tree::default());
    fixture.chain(Id::ROOT, [points([(0.7, -0.7, 0.0)]), Node::ColoredPoints { colors: [RED].into(), width: 24.0 }]);
    let secant = (Vec3::new(0.7, -0.7, 2.0) / 2.0).length();
    for (is_cube_face, stretch) in [(false, 1.0), (true, secant.powi(3))] {
        let area = fixture.task_of(WHOLE, is_cube_face).0.into_iter().filter(|&pixel| pixel == RED).count() as f32;
        assert!((area / (std::f32::consts::PI * 12.0 * 12.0 * stretch) - 1.0).abs() < 0.03, "{area}");
    }
}

#[test]
fn transforms_the_room_and_bounding_spheres_act_on_what_is_below_them() {
    let mut fixture = Fixture::of(Tree::default());
    let dot = |color| Node::ColoredPoints { colors: [color].into(), width: 9.0 };
    let [shift, half] = [DMat4::from_translation(DVec3::X * 0.5), DMat4::from_scale(DVec3::splat(0.5))]
        .map(|matrix| Node::Transform { matrix });
    let sphere = |x| Node::BoundingSphere { center: Vec3::X * x, radius: 0.1 };
    let [_, inner, bounds, ..] =
        fixture.chain(Id::ROOT, [shift, half, sphere(0.), points([(0., 1., 0.), (f32::NAN, 0., 0.)]), dot(RED)]);
    assert!(fixture.covered().abs_diff(64) < 8, "a disc of 9 pixels");
    fixture.chain(inner, [Node::Room {}, points([(-1., 0., -4.)]), dot(GREEN)]);
    assert_eq!(fixture.at([(0.5, 0.5), (-0.5, 0.)]), [RED, GREEN]);
    fixture.edit(&[
        Edit::Set { id: bounds, node: sphere(9.) },
        Edit::Set { id: Id::ROOT, node: Node::Root { background: [10, 100, 200, 255] } },
    ]);
    assert_eq!(fixture.at([(0.5, 0.5), (-0.5, 0.)]), [[10, 100, 200, 255], GREEN]);
}

#[test]
fn a_line_keeps_its_width_even_when_it_passes_the_eye() {
    let mut fixture = Fixture::of(Tree::default());
    let line = Node::ColoredLines { ends: [[0, 1]].into(), colors: [RED].into(), width: 4.0 };
    let [ends, _] = fixture.chain(Id::ROOT, [points([(-0.5, 0., 0.), (0.5, 0., 0.)]), line]);
    assert_eq!(fixture.covered(), (64 + 4) * 4);
    fixture.edit(&[Edit::Change {
        id: ends,
        ids: [0].into(),
        values: Values::Positions([Vec3::new(0.5, 0., 9.)].into()),
    }]);
    assert_eq!((fixture.covered(), fixture.at([(0.9, 0.)])), ((32 + 2) * 4, [RED]));
}

#[test]
fn text_reads_from_the_left_and_faces_the_viewer() {
    let mut fixture = Fixture::of(Tree::default());
    let matrix = DMat4::from_rotation_y(2.0) * DMat4::from_rotation_x(1.0);
    let text = Node::Billboard { text: "_ \n".into(), position: Vec3::ZERO, height: 1.0, color: RED, background: BLUE };
    fixture.chain(Id::ROOT, [Node::Transform { matrix }, text]);
    assert_eq!(
        fixture.at([(-0.4, -0.35), (0.4, -0.35), (-0.4, 0.35), (0.9, 0.), (0., 0.6)]),
        [RED, BLUE, BLUE, BLACK, BLACK]
    );
}

#[test]
fn tasks_cull_and_match_the_whole_picture_and_so_does_a_renderer_that_joins_late() {
    const COUNT: u32 = 6000;
    let on_spiral = |at: u32, radius: f32| {
        let (sin, cos) = (at as f32 * 0.002).sin_cos();
        Vec3::new(cos * radius, sin * radius, (at as f32 * 0.9).sin() * 0.2)
    };
    let colors = |count| (0..count).map(|at: u32| [at as u8, (at / 24) as u8, 200, 255]).collect();
    let mut fixture = Fixture::of(Tree::default());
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
    let before = fixture.task(WHOLE).0;
    let ids = Vec::from_iter((0..60).map(|at| at * 97));
    let moved = Values::Positions(ids.iter().map(|&at| on_spiral(at, 0.1)).collect());
    fixture.edit(&[
        Edit::Change { id: spiral, ids: ids.into(), values: moved },
        Edit::Change { id: lines, ids: [5].into(), values: Values::Ends([[5, 1500]].into()) },
        Edit::Change { id: lines, ids: [10, 10].into(), values: Values::Colors([BLUE, RED].into()) },
    ]);
    let (whole, all) = fixture.task(WHOLE);
    assert!(whole != before && whole == Fixture::of(fixture.tree.clone()).task(WHOLE).0);
    for rect in [[0, 0, 37, 41], [37, 0, 91, 63], [63, 63, 2, 65], [99, 41, 29, 87]].map(PixelRect::from) {
        let (part, triangles) = fixture.task(rect);
        let rows =
            (rect.y..rect.y + rect.height).map(|y| &whole[(y * SIDE + rect.x) as usize..][..rect.width as usize]);
        assert!(part == rows.collect::<Vec<_>>().concat() && (triangles < all || rect.width == 2), "{rect:?}");
    }
}

#[test]
fn arrays_and_textures_that_are_replaced_again_and_again_look_as_if_they_were_new() {
    let row = |count: usize, y: f32| points((0..count).map(|at| (at as f32 / count as f32 - 0.5, y, 0.1)));
    let texture = |width: u32, round: u32| {
        let pixels = (0..width * 5).map(|at| [(at * 7) as u8, (round * 40) as u8, (at / width * 50) as u8, 255]);
        Node::Texture { width, height: 5, pixels: pixels.collect() }
    };
    let mut fixture = Fixture::of(Tree::default());
    let [_, triangles] = fixture.chain(Id::ROOT, square(0.4));
    let coordinates = [Vec2::Y, Vec2::ONE, Vec2::X, Vec2::Y, Vec2::X, Vec2::ZERO].into();
    let textured = Node::TexturedTriangles { triangles: None, coordinates, lit: false };
    let [picture, _] = fixture.chain(triangles, [texture(7, 0), textured]);
    let rows = [(); 2]
        .map(|()| fixture.chain(Id::ROOT, [row(10, 0.5), Node::ColoredPoints { colors: [RED].into(), width: 3.0 }])[0]);

    // Rows of 64 texels need no padding, and 9,000 points are too many to be gathered with other writes.
    let mut before = fixture.task(WHOLE).0;
    for (round, (width, count)) in (1..).zip([(7, 4), (64, 12), (64, 9_000), (7, 6_000), (7, 3)]) {
        let y = 0.5 + round as f32 * 0.08;
        fixture.edit(&[
            Edit::Set { id: picture, node: texture(width, round) },
            Edit::Set { id: rows[0], node: row(count, y) },
            Edit::Set { id: rows[1], node: row(count + 2, -y) },
        ]);
        let after = fixture.task(WHOLE).0;
        assert!(after != before && after == Fixture::of(fixture.tree.clone()).task(WHOLE).0, "{round}");
        before = after;
    }
}
