//! Points and lines.

use super::*;

fn lines(ends: &[[f32; 3]], material: u32) -> Mesh {
    let lines = (0..ends.len() as u32 / 2).map(|line| [2 * line, 2 * line + 1]).collect();
    Mesh { positions: ends.iter().map(|&end| end.into()).collect(), lines, material, ..Mesh::default() }
}

#[test]
fn a_line_is_unbroken_narrow_and_coloured_by_its_ends() {
    let colors = vec![[255, 0, 0, 255], [0, 0, 255, 255]];
    let mesh = Mesh { colors, ..lines(&[[-0.8, -0.3, 0.0], [0.8, 0.5, 0.0]], 0) };
    let pixels = picture(Model::from_meshes(vec![mesh], vec![Material::default()]), Default::default(), &ahead(2.0));
    for column in 13..115 {
        let height = pixels.iter().skip(column).step_by(SIDE as usize).filter(|&&pixel| pixel != BLACK).count();
        assert!((1..=2).contains(&height), "{height} in column {column}");
    }
    let [start, end] = [at(&pixels, -0.79, -0.295), at(&pixels, 0.79, 0.495)];
    assert!(start[0] > 250 && start[2] < 40 && end[2] > 250 && end[0] < 40, "{start:?} {end:?}");
}

#[test]
fn a_line_shows_on_its_surface_but_not_through_it_and_may_pass_the_eye() {
    let on_and_behind = [[-0.4, 0.2, 0.0], [0.4, 0.2, 0.0], [-0.4, 0.0, -0.2], [0.4, 0.0, -0.2]];
    let past_the_eye = [[0.0, -0.6, 0.0], [0.0, -0.6, 9.0]];
    let meshes = vec![square(0.0, 0), lines(&on_and_behind, 1), lines(&past_the_eye, 1)];
    let model = Model::from_meshes(meshes, vec![unlit([1.0; 4]), unlit([1.0, 0.0, 0.0, 1.0])]);
    let pixels = picture(model, exact(), &ahead(2.0));
    assert_eq!([at(&pixels, 0.1, 0.2), at(&pixels, 0.1, 0.0)], [[255, 0, 0], [255; 3]]);
    assert_eq!([at(&pixels, 0.0, -0.95), at(&pixels, 0.0, 0.95)], [[255, 0, 0], BLACK]);
}

#[test]
fn tasks_draw_the_points_and_lines_that_reach_into_them() {
    let spot = |index: u32| Vec3::new((index as f32 * 2.4).sin(), (index as f32 * 1.7).cos(), 0.0);
    let spokes: Vec<[f32; 3]> = (0..600).map(|index| spot(index).into()).collect();
    // Each pair of points is a cloud of its own, and so sparse that its discs are as large as any.
    let clouds = (0..30).map(|index| Mesh { positions: vec![spot(index), spot(index) - Vec3::Z], ..Mesh::default() });
    let meshes = clouds.chain([lines(&spokes, 0)]).collect();
    let mut renderer = showing(&scene(Model::from_meshes(meshes, vec![Material::default()])), exact());
    let (whole, _) = renderer.task(&ahead(1.9), WHOLE);
    assert!(covered(&whole) > 4_000);
    for y in (0..SIDE).step_by(8) {
        let (strip, _) = renderer.task(&ahead(1.9), PixelRect { y, height: 8, ..WHOLE });
        assert!(strip == whole[(y * SIDE) as usize..][..strip.len()], "at {y}");
    }
}

#[test]
fn a_large_cloud_looks_in_compute_as_it_does_in_triangles_and_any_task_or_budget_has_its_bytes() {
    // Discs that are blended, however slightly, are cut out of triangles.
    let scene = scene(point_grid(256));
    let mut blended = Fixture::new(Options::default());
    blended.show(&scene[0], with_opacity(Item::default(), 0.9999));
    let [mut roomy, mut cramped] =
        [None, Some(300_000)].map(|memory_budget| showing(&scene, Options { memory_budget, ..exact() }));
    let mut default = showing(&scene, Options::default());
    for distance in [0.02, 0.3, 2.0] {
        let moment = placed(ahead(distance).anchors.room_from_scene * DAffine3::from_rotation_y(0.5));
        let [computed, rasterised] = [&mut default, &mut blended].map(|fixture| fixture.task(&moment, WHOLE).0);
        let unlike = std::iter::zip(&computed, &rasterised).filter(|&(&a, &b)| difference(a, b) > 24).count();
        assert!(covered(&computed) > 2_000 && unlike < covered(&computed) / 100, "{unlike} at {distance}");
        assert!(cramped.task(&moment, WHOLE).0 == roomy.task(&moment, WHOLE).0);
    }
    roomy.show(&plate([1.0, 0.0, 0.0]), item_at(0.4, 0.0, 0.1));
    roomy.show(&plate([0.0, 1.0, 0.0]), item_at(-0.4, 0.0, -0.1));
    let [before, behind] = roomy.at([(0.3, 0.0), (-0.3, 0.0)]);
    assert!(before == [255, 0, 0] && behind[2] > 100, "{before:?} {behind:?}");
    roomy.assert_tasks_match();
}
