use std::sync::LazyLock;

use super::*;
use crate::generate::rock;
use crate::prepare::triangle::Triangle;

/// A rock's vertices, with normals that point away from its middle and colours in stripes.
fn stone() -> (Vec<Vertex>, Vec<[u32; 3]>) {
    let mesh = rock(2_000, 3).meshes.remove(0);
    let vertex = |&position: &Vec3| {
        let red = (127.0 + 120.0 * (4.0 * position.x).sin()) as u8;
        Vertex { position, normal: pack_normal(position), color: [red, 90, 90, 255], uv: Vec2::ZERO, row: 0 }
    };
    (mesh.positions.iter().map(vertex).collect(), mesh.triangles)
}

/// Each vertex has a site of its own.
static SITES: LazyLock<Vec<u32>> = LazyLock::new(|| (0..2_000).collect());

fn collapser<'a>(vertices: &'a [Vertex], triangles: &[[u32; 3]], layout: Layout) -> Collapser<'a> {
    Collapser::new(vertices, &SITES[..vertices.len()], triangles, layout, false)
}

/// How far the surface lies from each of some vertices along its normal, at worst, and how far its red is off there.
fn worst_errors(original: &[Vertex], collapsed: &Collapsed) -> [f32; 2] {
    let errors = |vertex: &Vertex| {
        let direction = vertex.position.normalize();
        let hit = |indices: &[u32; 3]| {
            let Triangle(corners) = Triangle::of(&collapsed.vertices, indices);
            let distance = Triangle(corners).crossing(vertex.position, direction)?;
            let at = vertex.position + direction * distance;
            let weight = |k: usize| Triangle([at, corners[(k + 1) % 3], corners[(k + 2) % 3]]).vector_area().length();
            let red = |k: usize| weight(k) * f32::from(collapsed.vertices[indices[k] as usize].color[0]);
            let red = (0..3).map(red).sum::<f32>() / (0..3).map(weight).sum::<f32>();
            Some([distance.abs(), (red - f32::from(vertex.color[0])).abs()])
        };
        collapsed.triangles.iter().filter_map(hit).min_by(|a, b| a[0].total_cmp(&b[0])).filter(|hit| hit[0] < 0.5)
    };
    original.iter().filter_map(errors).fold([0.0; 2], |worst, own| [worst[0].max(own[0]), worst[1].max(own[1])])
}

#[test]
fn the_seamless_way_is_as_good_as_meshoptimizer_and_tells_the_same_error() {
    let (vertices, triangles) = stone();
    assert!(seamless::suits(&triangles, &SITES, &vec![false; vertices.len()]));
    for layout in [Layout::Plain, Layout::Colored] {
        let collapser = collapser(&vertices, &triangles, layout);
        let ours = collapser.collapse(&triangles, triangles.len() / 2, f32::MAX);
        let theirs = collapser.collapse_any(&triangles, triangles.len() / 2, f32::MAX);
        assert!(ours.triangles.len().abs_diff(triangles.len() / 2) <= 2);
        assert!((0.85..1.15).contains(&(ours.error / theirs.error)), "{} {}", ours.error, theirs.error);

        let [distance, red] = worst_errors(&vertices, &ours);
        let [their_distance, their_red] = worst_errors(&vertices, &theirs);
        assert!(distance < 1.3 * their_distance, "{layout:?}: {distance} {their_distance}");
        assert!(layout == Layout::Plain || red < 1.3 * their_red, "{red} {their_red}");
    }
}

#[test]
fn the_seamless_way_keeps_locked_vertices_and_stops_at_the_largest_error() {
    let (vertices, triangles) = stone();
    let mut collapser = collapser(&vertices, &triangles, Layout::Plain);
    let halved = collapser.collapse(&triangles, triangles.len() / 2, f32::MAX);
    let bounded = collapser.collapse(&triangles, 0, halved.error / 2.0);
    assert!(bounded.error <= halved.error / 2.0);
    assert!((halved.triangles.len() + 1..triangles.len()).contains(&bounded.triangles.len()));

    let locked = || (0..vertices.len()).step_by(7);
    locked().for_each(|vertex| collapser.lock(vertex));
    let collapsed = collapser.collapse(&triangles, triangles.len() / 3, f32::MAX);
    for vertex in locked() {
        assert_eq!(collapsed.vertices[vertex], vertices[vertex]);
        assert!(collapsed.triangles.as_flattened().contains(&(vertex as u32)));
    }
}

#[test]
fn an_open_edge_suits_the_seamless_way_only_if_it_is_locked() {
    let (vertices, mut triangles) = stone();
    let hole = triangles.pop().unwrap();
    let mut is_locked = vec![false; vertices.len()];
    for vertex in hole {
        assert!(!seamless::suits(&triangles, &SITES, &is_locked));
        is_locked[vertex as usize] = true;
    }
    assert!(seamless::suits(&triangles, &SITES, &is_locked));
}

#[test]
fn layers_that_coincide_do_not_suit_the_seamless_way() {
    let (vertices, fronts) = stone();
    let count = vertices.len() as u32;
    let backs = fronts.iter().map(|&[a, b, c]| [count + a, count + c, count + b]);
    let triangles = Vec::from_iter(fronts.iter().copied().chain(backs));
    let is_locked = vec![false; 2 * vertices.len()];
    assert!(seamless::suits(&triangles, &Vec::from_iter(0..2 * count), &is_locked));
    assert!(!seamless::suits(&triangles, &Vec::from_iter((0..count).chain(0..count)), &is_locked));
}

#[test]
fn a_flat_sheet_stays_flat_unfolded_and_even() {
    const SIDE: u32 = 33;
    let position = |index: u32| Vec3::new((index % SIDE) as f32, (index / SIDE) as f32, 0.0);
    let vertex = |index| Vertex { position: position(index), normal: pack_normal(Vec3::Z), ..Vertex::default() };
    let vertices = Vec::from_iter((0..SIDE * SIDE).map(vertex));
    let cells = (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE != SIDE - 1);
    let triangles = Vec::from_iter(cells.flat_map(|at| [[at, at + 1, at + SIDE + 1], [at, at + SIDE + 1, at + SIDE]]));
    let mut collapser = collapser(&vertices, &triangles, Layout::Plain);
    let is_outermost = |at: Vec3| [at.x, at.y].iter().any(|&side| side == 0.0 || side == (SIDE - 1) as f32);
    (0..vertices.len()).filter(|&v| is_outermost(vertices[v].position)).for_each(|v| collapser.lock(v));

    let collapsed = collapser.collapse(&triangles, triangles.len() / 2, f32::MAX);
    assert_eq!(collapsed.triangles.len(), triangles.len() / 2);
    assert!(collapsed.error < 0.05, "{}", collapsed.error);
    for indices in &collapsed.triangles {
        let triangle = Triangle::of(&collapsed.vertices, indices);
        assert!(triangle.0.iter().all(|corner| corner.z.abs() < 1e-4), "{triangle:?}");
        assert!((0.1..6.0).contains(&triangle.vector_area().z), "{triangle:?}");
    }
}
