//! Hidden, ghosted and highlighted parts.

use cyclorama_assets::model::{Instance, Interpolation, Joint, Property, Track};
use cyclorama_scene::{Edit, PartLooks, Section};
use glam::DQuat;

use super::*;
use crate::tests::sections::cut;
use crate::tests::sections::shapes::cube;
use crate::{Partition, Selector};

const SELECTORS: [Selector; 3] = [Selector::Processor, Selector::Gpu, Selector::Fastest];

/// Cubes on a grid from -0.8 to 0.8, each a part, and each row a part above those. The first row moves. Cubes for which
/// `has_cube` is false, by their column and row, are left out.
fn rows_of_cubes(side: u32, has_cube: impl Fn(UVec2) -> bool) -> Model {
    let spacing = 1.6 / f64::from(side);
    let mut model = Model::from_meshes(vec![cube(DVec3::ZERO, 0.35 * spacing).mesh()], vec![Material::default()]);
    model.instances.clear();
    let joint = |parent, translation| Joint { parent, translation, rotation: DQuat::IDENTITY, scale: DVec3::ONE };
    let place = |index: u32| (f64::from(index) + 0.5) * spacing - 0.8;
    for row in 0..side {
        let parent = model.joints.len() as u32;
        model.joints.push(joint(None, DVec3::Y * place(row)));
        for column in 0..side {
            if has_cube(UVec2::new(column, row)) {
                let joint = Some(model.joints.len() as u32);
                model.instances.push(Instance { mesh: 0, joint, joint_from_mesh: DAffine3::IDENTITY });
            }
            model.joints.push(joint(Some(parent), DVec3::X * place(column)));
        }
    }
    model.joint_names = (0..model.joints.len()).map(|number| format!("part {number}")).collect();
    let (property, interpolation) = (Property::Rotation, Interpolation::Linear);
    let values = vec![Vec4::W, Vec4::new(0.6, 0.0, 0.0, 0.8)];
    model
        .add_animation(String::new(), vec![Track { joint: 0, property, interpolation, times: vec![0.0, 2.0], values }]);
    model
}

fn number_of(side: u32, column: u32, row: u32) -> u32 {
    row * (side + 1) + 1 + column
}

fn with_parts(mut item: Item, parts: PartLooks) -> Item {
    item.parts = parts;
    item
}

#[test]
fn hidden_parts_give_the_picture_of_a_model_without_them() {
    // The larger one is a crowd, whose clusters are far enough to have impostors.
    for (side, distance) in [(4, 2.0), (40, 3.0)] {
        let moment = Moment { seconds: 1.0, ..ahead(distance) };
        let hidden = vec![number_of(side, 1, 0), number_of(side, 0, 2) - 1, number_of(side, 3, 3), u32::MAX];
        let is_kept = |at: UVec2| at != UVec2::X && at.y != 2 && at != UVec2::splat(3);
        let expected = picture(rows_of_cubes(side, is_kept), exact(), &moment);
        let whole = asset(rows_of_cubes(side, |_| true));
        for selector in SELECTORS {
            let mut fixture = Fixture::new(Options { selector, ..Options::default() });
            let id = fixture.show(&whole, Item::default());
            let (before, triangles) = fixture.task(&moment, WHOLE);
            assert!(before != expected && (side == 4 || triangles < 3000), "{triangles}");
            let looks = PartLooks { hidden: hidden.clone(), ..PartLooks::default() };
            fixture.edit(&[Edit::Set { id, node: with_parts(Item::default(), looks).into() }]);
            assert!(fixture.task(&moment, WHOLE).0 == expected, "{side}, {selector:?}");
            assert!(selector == Selector::Fastest || (selector == Selector::Gpu) == (fixture.chosen_by_gpu > 0));
            fixture.edit(&[Edit::Set { id, node: Item::default().into() }]);
            assert!(fixture.task(&moment, WHOLE).0 == before, "{side}, {selector:?}");
        }
    }
}

#[test]
fn two_items_of_one_asset_each_isolate_one_of_a_hundred_thousand_parts() {
    let side = 317;
    let whole = asset(rows_of_cubes(side, |_| true));
    let middle = number_of(side, side / 2, side / 2);
    let isolating = |shown: u32| {
        let leaves = (0..side * (side + 1)).filter(|part| part % (side + 1) != 0);
        PartLooks { hidden: leaves.filter(|&part| part != shown).collect(), ..PartLooks::default() }
    };
    let moment = placed(ahead(2.0).anchors.room_from_scene * DAffine3::from_scale(DVec3::splat(80.0)));
    for selector in SELECTORS {
        let mut fixture = Fixture::new(Options { selector, ..Options::default() });
        fixture.show(&whole, with_parts(Item::default(), isolating(middle)));
        fixture.show(&whole, with_parts(item_at(0.0, 0.005, 0.0), isolating(middle + 1)));
        let (pixels, triangles) = fixture.task(&moment, WHOLE);
        let places = [(0.0, 0.0), (0.4, 0.0), (0.0, 0.4), (0.4, 0.4)];
        assert_eq!(places.map(|(x, y)| at(&pixels, x, y) != BLACK), [true, false, false, true], "{selector:?}");
        assert_eq!(triangles, 24);
    }
}

#[test]
fn a_ghost_is_faint_and_has_no_cap_and_a_highlight_is_tinted() {
    let mut model = rows_of_cubes(2, |_| true);
    model.materials[0] = unlit([0.0, 0.0, 1.0, 1.0]);
    let cubes = asset(model);
    let looks = PartLooks { ghosted: vec![1], highlighted: vec![2], hidden: vec![4] };
    let places = [(-0.4, -0.4), (0.4, -0.4), (-0.4, 0.4), (0.4, 0.4)];
    let pictures = SELECTORS.map(|selector| {
        let mut fixture = Fixture::new(Options { selector, ..Options::default() });
        let id = fixture.show(&cubes, Item::default());
        assert_eq!(fixture.scene.partition().unwrap(), Partition::Anyhow);
        fixture.edit(&[Edit::Set { id, node: with_parts(Item::default(), looks.clone()).into() }]);
        assert_eq!(fixture.scene.partition().unwrap(), Partition::InOrder);
        let [ghost, highlight, hidden, usual] = fixture.at(places);
        assert_light(ghost, [0.0, 0.0, 1.0 - 0.88 * 0.88]);
        assert!(highlight[0] > highlight[2] && hidden == BLACK && usual == [0, 0, 255], "{highlight:?}");
        fixture.assert_tasks_match();

        cut(&mut fixture, &Section::plane(DVec3::ZERO, DVec3::Z));
        let [ghost, highlight, hidden, usual] = fixture.at(places);
        assert_light(ghost, [0.0, 0.0, 0.12]);
        assert!(highlight[0] > highlight[2] && hidden == BLACK && (100..250).contains(&usual[2]), "{highlight:?}");
        fixture.picture()
    });
    assert!(pictures[1] == pictures[0] && pictures[2] == pictures[0]);
}
