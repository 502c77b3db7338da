//! The GPU chooses what the processor does, and what it culls for being hidden changes no byte.

use cyclorama_assets::generate::{demo, rock};
use cyclorama_assets::model::Instance;
use glam::DQuat;

use super::sameness::medley;
use super::*;
use crate::Selector;

/// On the software driver, the fastest is the processor with depth that is read back.
const CULLING_SELECTORS: [Selector; 2] = [Selector::Gpu, Selector::Fastest];

fn both(scene: &[PreparedAsset], options: Options) -> [Fixture; 2] {
    [Selector::Processor, Selector::Gpu].map(|selector| showing(scene, Options { selector, ..options }))
}

/// Poses that turn, mirror and stretch the scene, from far away to within it.
fn flight(steps: u32) -> impl Iterator<Item = Moment> {
    (0..steps).map(move |step| {
        let time = f64::from(step) / f64::from(steps);
        let scale = [DVec3::ONE, DVec3::ONE, DVec3::new(-1.0, 1.0, 1.0), DVec3::new(1.0, 0.6, 1.3)][step as usize % 4];
        let turn = DQuat::from_rotation_y(7.0 * time) * DQuat::from_rotation_x(3.0 * time);
        let distance = 30.0 * 0.01_f64.powf(time);
        let moment = placed(DAffine3::from_scale_rotation_translation(scale, turn, DVec3::NEG_Z * distance));
        Moment { seconds: 5.0 * time, ..moment }
    })
}

/// A block of small rocks in two colours, some of them mirrored, far from the origin of their model.
fn heap() -> Model {
    let mut model = rock(300, 1);
    model.materials.push(unlit([0.1, 0.9, 0.2, 1.0]));
    model.meshes.push(Mesh { material: 1, ..rock(40, 2).meshes.remove(0) });
    let place = |index: u32| {
        let cell = glam::UVec3::new(index % 15, index / 15 % 15, index / 225).as_dvec3();
        let scale = DVec3::new(if index.is_multiple_of(7) { -0.04 } else { 0.04 }, 0.05, 0.03);
        let turn = DQuat::from_rotation_z(f64::from(index));
        let joint_from_mesh = DAffine3::from_scale_rotation_translation(scale, turn, cell / 7.0 - 1.0);
        Instance { mesh: index % 2, joint: None, joint_from_mesh }
    };
    model.instances = (0..15 * 15 * 15).map(place).collect();
    model
}

fn wire() -> Model {
    let positions =
        (0..3000).map(|step| step as f32 / 100.0).map(|turn| Vec3::new(turn.sin(), turn / 15.0 - 1.0, turn.cos()));
    let lines = (1..3000).map(|end| [end - 1, end]).collect();
    Model::from_meshes(
        vec![Mesh { positions: positions.collect(), lines, ..Mesh::default() }],
        vec![Material::default()],
    )
}

#[test]
fn both_selectors_give_the_same_bytes_from_anywhere() {
    let default = Options::default();
    let scenes = [medley(), scene(demo()), [heap(), wire(), point_grid(300), rock(100_000, 3)].map(asset).into()];
    for (number, scene) in scenes.iter().enumerate() {
        for options in [default, exact(), Options { samples: 4, ..default }, Options { mask: true, ..default }] {
            let [mut processor, mut gpu] = both(scene, options);
            let steps = if options == default { 24 } else { 5 };
            let mut chosen_by_gpu = 0;
            for (step, moment) in flight(steps).enumerate() {
                let (expected, all) = processor.task(&moment, WHOLE);
                let (pixels, unhidden) = gpu.task(&moment, WHOLE);
                assert!(pixels == expected, "scene {number}, step {step}, {options:?}");
                assert!(unhidden <= all + all / 100, "{unhidden} of {all}");
                chosen_by_gpu += gpu.chosen_by_gpu;
            }
            assert!(chosen_by_gpu > 0 && processor.chosen_by_gpu == 0, "scene {number}, {options:?}");
        }
    }
}

/// Tiles of many colours in three layers that lie in one plane, and that overlap.
fn coplanar_tiles() -> Model {
    let materials = (0..7).map(|index| unlit([index as f32 / 7.0, 1.0 - index as f32 / 7.0, 0.5, 1.0]));
    let mut model = Model::from_meshes((0..7).map(|material| square(0.0, material)).collect(), materials.collect());
    let place = |index: u32| {
        let at = DVec3::new(f64::from(index % 8), f64::from(index / 8 % 8), 0.0) / 4.0 - DVec3::new(0.9, 0.9, 0.0);
        Instance {
            mesh: index * 5 % 7,
            joint: None,
            joint_from_mesh: DAffine3::from_scale_rotation_translation(DVec3::splat(0.5), DQuat::IDENTITY, at),
        }
    };
    model.instances = (0..3 * 64).map(place).collect();
    model
}

#[test]
fn coplanar_faces_keep_their_bytes_under_moving_cuts_and_a_moving_occluder() {
    let scene = [coplanar_tiles(), coplanar_tiles(), heap()].map(asset);
    for selector in CULLING_SELECTORS {
        let [processor, culling] =
            [Selector::Processor, selector].map(|selector| showing(&scene, Options { selector, ..exact() }));
        compare_under_moving_cuts(processor, culling);
    }
}

fn compare_under_moving_cuts(mut processor: Fixture, mut gpu: Fixture) {
    let curtain = plate([1.0, 1.0, 1.0]);
    let ids = [&mut processor, &mut gpu].map(|fixture| fixture.show(&curtain, item_at(0.0, 0.0, 1.5)));
    let mut has_culled = false;
    for step in 0..16 {
        let node = item_at(f64::from(step % 8) * 0.2 - 0.7, 0.1, 1.5).into();
        for (fixture, id) in [&mut processor, &mut gpu].into_iter().zip(ids) {
            fixture.edit(&[cyclorama_scene::Edit::Set { id, node: Clone::clone(&node) }]);
        }
        let turn = DAffine3::from_rotation_y(if step < 8 { 0.0 } else { 0.3 });
        let moment = placed(ahead(2.6).anchors.room_from_scene * turn);
        let whole = processor.task(&moment, WHOLE).0;
        for rect in WHOLE.split(0, 11 + 7 * step).into_iter().flat_map(|column| column.split(1, 117 - 5 * step)) {
            let (piece, triangles) = gpu.task(&moment, rect);
            assert!(piece == crop(&whole, rect), "step {step}, {rect:?}");
            has_culled |= triangles < processor.task(&moment, rect).1 / 2;
        }
    }
    assert!(has_culled);
}

#[test]
fn what_is_behind_a_wall_is_not_drawn() {
    let scene = [heap(), wire(), point_grid(100), rock(50_000, 1)].map(asset);
    let cases = [exact(), Options { samples: 4, ..exact() }];
    for options in cases.into_iter().flat_map(|case| CULLING_SELECTORS.map(|selector| Options { selector, ..case })) {
        let mut gpu = showing(&scene, options);
        let (_, in_the_open) = gpu.task(&ahead(6.0), WHOLE);
        gpu.show(&plate([1.0, 0.0, 0.0]), item_at(0.0, 0.0, 5.5));
        // A test that has not paid is not tried again at once.
        let (pixels, behind_wall) =
            (0..17).map(|_| gpu.task(&ahead(6.0), WHOLE)).find(|task| task.1 < in_the_open).unwrap();
        // A GPU leaves light models to the processor, which culls none of them.
        let most = if options.selector == Selector::Fastest && !GPU.is_software() { in_the_open / 4 } else { 2 };
        assert!(in_the_open > 5_000 && behind_wall <= most, "{behind_wall} of {in_the_open}");
        assert!(pixels.iter().all(|&pixel| pixel == [255, 0, 0]));
    }
}

#[test]
fn a_budget_that_the_gpu_cannot_choose_within_changes_no_byte() {
    const BUDGET: u64 = 2_000_000;
    let scene = scene(rock(200_000, 2));
    let [mut roomy, _] = both(&scene, exact());
    let [_, mut cramped] = both(&scene, Options { memory_budget: Some(BUDGET), ..exact() });
    let corner = PixelRect::from([30, 30, 12, 12]);
    for (rect, is_on_gpu) in [(corner, true), (WHOLE, false), (corner, true)] {
        assert!(cramped.task(&ahead(2.5), rect).0 == roomy.task(&ahead(2.5), rect).0);
        assert_eq!(cramped.chosen_by_gpu > 0, is_on_gpu, "{rect:?}");
        assert!(cramped.renderer.resident_bytes() <= BUDGET, "{}", cramped.renderer.resident_bytes());
    }
}
