//! Volumes, alone and with what stands inside them.

mod looks;

use cyclorama_assets::volume::{BRICK_CELLS, Bricked, Shape, Stored, Transfer, Volume, lattice};
use cyclorama_scene::{Edit, Item};
use glam::{DAffine3, DMat4, DVec3, UVec3};

use super::fixture::*;
use crate::kinds::volume::asset_of_volume;
use crate::{Options, PreparedAsset};

/// What has no gradient is lit by this much.
pub const LIT: f32 = 0.7;

/// A cube from -0.5 to 0.5.
pub fn cube(size: UVec3, stored: Stored, offset: f64, voxel: impl Fn(UVec3) -> u8) -> Bricked {
    let encode = |value: u8| match stored {
        Stored::U8 => vec![value],
        Stored::U16 => u16::from(value).to_le_bytes().into(),
        Stored::F32 => f32::from(value).to_le_bytes().into(),
    };
    let scene_from_grid =
        DAffine3::from_translation(DVec3::splat(-0.5)) * DAffine3::from_scale((size - 1).as_dvec3().recip());
    let shape = Shape { size, scene_from_grid, stored, offset, range: [offset, offset + 200.0] };
    Bricked::from_volume(&Volume::new(shape, lattice(size).map(voxel).flat_map(encode).collect())).unwrap()
}

/// An even fog, of which each 256th of the cube's side has that opacity.
pub fn fog(color: [f32; 3], opacity: f32) -> PreparedAsset {
    let transfer = Transfer { colors: vec![(0.0, color)], opacities: vec![(0.0, [opacity]), (9.0, [opacity])] };
    asset_of_volume(&cube(UVec3::splat(4 * BRICK_CELLS + 1), Stored::U8, 0.0, |_| 9), transfer, false)
}

/// The share of light that gets through such a fog.
pub fn clear(opacity: f32, thickness: f32) -> f32 {
    (1.0 - opacity).powf(256.0 * thickness)
}

#[test]
fn every_type_of_voxel_absorbs_as_its_thickness_says_or_shows_its_maximum() {
    // The voxels are unequal. There is nothing in the lower half, and above that only in the near quarter.
    let voxel = |at: UVec3| match at {
        _ if at.y < 10 || at.z < 121 => 0,
        _ if at.x < 20 => 150,
        _ => 200,
    };
    let transfer =
        Transfer { colors: vec![(0.0, [1.0; 3])], opacities: vec![(0.0, [0.0]), (50.0, [0.01]), (100.0, [0.03])] };
    let absorbed = [0.01, 0.03, 0.0].map(|opacity| LIT * (1.0 - clear(opacity, 0.25)));
    for stored in [Stored::U8, Stored::U16, Stored::F32] {
        let bricked = cube(UVec3::new(41, 21, 161), stored, -100.0, voxel);
        for (maximum, expected) in [(false, absorbed), (true, [0.5_f32.powf(2.2), 1.0, 0.0])] {
            let mut fixture = Fixture::new(Options::default());
            fixture.show(&asset_of_volume(&bricked, transfer.clone(), maximum), Item::default());
            for (pixel, light) in fixture.at([(-0.15, 0.15), (0.15, 0.15), (0.15, -0.15)]).into_iter().zip(expected) {
                assert_light(pixel, [light; 3]);
            }
            let brick_bytes = fixture.renderer.resident_bytes() - (512 << 10);
            assert!(brick_bytes < 20 * bricked.shape().brick_bytes() as u64, "empty bricks are loaded");
        }
    }
}

#[test]
fn surfaces_stand_inside_a_volume_at_any_number_of_samples() {
    for samples in [1, 4] {
        let mut fixture = Fixture::new(Options { samples, ..Options::default() });
        fixture.show(&plate([0.0, 0.0, 1.0]), with_opacity(item_at(0.0, 0.0, 0.25), 0.5));
        fixture.show(&fog([1.0, 0.0, 0.0], 0.005), Item::default());
        let mut tilted = item_at(0.0, 0.0, -0.25);
        tilted.matrix *= DMat4::from_rotation_z(0.3) * DMat4::from_scale(DVec3::splat(0.5));
        fixture.show(&plate([0.0, 1.0, 0.0]), tilted);

        let [near, between] = [0.25, 0.5].map(|thickness| clear(0.005, thickness));
        let red = LIT * (1.0 - near) + near * 0.5 * LIT * (1.0 - between);
        assert_light(fixture.at([(0.0, 0.0)])[0], [red, near * 0.5 * between, near * 0.5]);
        fixture.assert_tasks_match();
    }
}

#[test]
fn volumes_that_overlap_mix_and_each_has_its_own_opacity_and_quality() {
    let mut fixture = Fixture::new(Options::default());
    let mut fine = item_at(0.0, 0.0, -0.25);
    fine.quality = 2.0;
    fixture.show(&fog([0.0, 1.0, 0.0], 0.004), fine);
    let front = fixture.show(&fog([1.0, 0.0, 0.0], 0.008), with_opacity(item_at(0.0, 0.0, 0.25), 0.5));

    let half = clear(0.004, 0.5);
    let shared = half * (1.0 - half * half) / 2.0;
    let light = [1.0 - half + shared, shared + half.powi(3) * (1.0 - half), 0.0];
    assert_light(fixture.at([(0.0, 0.0)])[0], light.map(|light| LIT * light));
    fixture.assert_tasks_match();

    fixture.edit(&[Edit::Set { id: front, node: with_opacity(Item::default(), 0.0).into() }]);
    assert_light(fixture.at([(0.0, 0.0)])[0], [0.0, LIT * (1.0 - half * half), 0.0]);
}

#[test]
fn a_maximum_that_is_hidden_shows_nothing_even_in_the_slot_of_another_volume() {
    let mut fixture = Fixture::new(Options::default());
    let first = fixture.show(&fog([1.0; 3], 0.5), Item::default());
    fixture.picture();
    let mut hidden = Item::default();
    hidden.visible = false;
    let transfer = Transfer { colors: vec![(0.0, [1.0; 3])], opacities: vec![(0.0, [0.0]), (9.0, [1.0])] };
    fixture.show(&asset_of_volume(&cube(UVec3::splat(3), Stored::U8, 0.0, |_| 9), transfer, true), hidden);
    fixture.show(&fog([1.0, 0.0, 0.0], 0.005), Item::default());
    fixture.edit(&[Edit::Remove { id: first }]);
    assert_light(fixture.at([(0.0, 0.0)])[0], [LIT * (1.0 - clear(0.005, 1.0)), 0.0, 0.0]);
}

#[test]
fn a_volume_beyond_the_budget_is_coarser_where_it_is_far_and_alike_on_all_nodes() {
    const BUDGET: u64 = 1_500_000;
    const SIZE: u32 = 8 * BRICK_CELLS + 1;
    // An opaque floor, with stripes that only the finest level has.
    let voxel = |at: UVec3| if at.y > 60 { 0 } else { 110 + 80 * (at.x % 2) as u8 };
    let colors = vec![(110.0, [1.0, 0.0, 0.0]), (190.0, [0.0, 0.0, 1.0])];
    let transfer = Transfer { colors, opacities: vec![(0.0, [0.0]), (60.0, [0.0]), (100.0, [0.3]), (200.0, [0.3])] };
    let floor = asset_of_volume(&cube(UVec3::splat(SIZE), Stored::U8, 0.0, voxel), transfer, false);
    let showing = |memory_budget, is_ahead: bool| {
        let mut fixture = Fixture::new(Options { memory_budget, ..Options::default() });
        if is_ahead {
            fixture.open_ahead(&floor).unwrap();
        }
        fixture.show(&floor, Item::default());
        fixture
    };
    let [mut roomy, mut cramped, mut latecomer] =
        [showing(None, false), showing(Some(BUDGET), false), showing(Some(BUDGET), true)];
    let from_above =
        |turn: f64| placed(DAffine3::from_translation(DVec3::new(0.0, -0.1, -0.65)) * DAffine3::from_rotation_y(turn));
    for turn in [0.0, std::f64::consts::PI, 0.0] {
        let [fine, reduced] = [&mut roomy, &mut cramped].map(|fixture| fixture.task(&from_above(turn), WHOLE).0);
        let [near, far] = [[0, 112, SIDE, 16], [0, 76, SIDE, 8]]
            .map(|rows| worst_difference(&crop(&fine, rows.into()), &crop(&reduced, rows.into())));
        assert!(near <= 1 && far > 10, "{near} near and {far} far, turned by {turn}");
        assert!(covered(&reduced).abs_diff(covered(&fine)) < covered(&fine) / 20);
        assert!(cramped.renderer.resident_bytes() <= BUDGET && roomy.renderer.resident_bytes() > BUDGET);
    }
    // What a node held before does not matter.
    assert!(latecomer.task(&from_above(0.0), WHOLE).0 == cramped.task(&from_above(0.0), WHOLE).0);
    cramped.assert_tasks_match();

    // It has all its detail once the volume that took its room has gone.
    let mut successor = Fixture::new(Options { memory_budget: Some(2_200_000), ..Options::default() });
    let id = successor.show(&fog([1.0; 3], 0.01), Item::default());
    successor.picture();
    successor.show(&floor, Item::default());
    successor.picture();
    successor.edit(&[Edit::Remove { id }]);
    assert!(successor.task(&from_above(0.0), WHOLE).0 == roomy.task(&from_above(0.0), WHOLE).0);
    assert!(covered(&showing(Some(1), false).picture()) > 1_000);
}

#[test]
fn a_volume_within_the_budget_makes_models_give_way() {
    const BUDGET: u64 = 1_300_000;
    let options = |memory_budget| Options { memory_budget, exact: true, ..Options::default() };
    let [mut roomy, mut cramped] = [None, Some(BUDGET)].map(|budget| Fixture::new(options(budget)));
    for fixture in [&mut roomy, &mut cramped] {
        fixture.show(&asset(cyclorama_assets::generate::rock(60_000, 1)), item_at(0.0, 0.0, -1.0));
        fixture.picture();
        fixture.show(&fog([1.0; 3], 0.002), Item::default());
    }
    assert!(roomy.picture() == cramped.picture());
    assert!((cramped.renderer.resident_bytes()..roomy.renderer.resident_bytes()).contains(&BUDGET));
}
