//! What holds for items of any kind.

use cyclorama_assets::generate::rock;
use cyclorama_assets::model::{Material, Model, Texture, Wrap};
use cyclorama_assets::{Cache, PictureKind};
use cyclorama_scene::{Anchor, Axis, Edit, Id, Item, Source};
use glam::{DMat4, DVec3, Vec2};
use image::{Rgba, RgbaImage};

use super::fixture::*;
use crate::{Options, PreparedAsset};

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];

fn changed(mut item: Item, change: impl FnOnce(&mut Item)) -> Item {
    change(&mut item);
    item
}

fn picture(kind: PictureKind, [width, height]: [u32; 2], [red, green, blue]: [u8; 3]) -> PreparedAsset {
    let pixels = vec![[red, green, blue, 255]; (width * height) as usize].into();
    let item = changed(Item::of(Source::Picture { width, height, pixels }), |item| item.reading.picture = Some(kind));
    crate::prepare(&[&item], &Cache::at("unused"), &|_, _| ()).unwrap().remove(0)
}

#[test]
fn units_the_up_axis_and_visibility_act_before_the_matrix() {
    let mut fixture = Fixture::new(Options::default());
    let item = changed(item_at(0.5, 0.0, 0.0), |item| item.units = Some(0.5));
    let id = fixture.show(&plate([1.0, 0.0, 0.0]), item.clone());
    assert_eq!(covered(&fixture.picture()), 32 * 32);
    assert_eq!(fixture.at([(0.3, 0.2), (0.2, 0.0)]), [RED, BLACK]);

    // Seen from the height of its middle, a square that has been laid flat has no area.
    let mut set = |item: Item| {
        fixture.edit(&[Edit::Set { id, node: item.into() }]);
        covered(&fixture.picture())
    };
    assert_eq!(set(changed(item.clone(), |item| item.up = Some(Axis::Z))), 0);
    assert_eq!(set(changed(item.clone(), |item| item.up = Some(Axis::NegativeX))), 32 * 32);
    assert_eq!(set(changed(item, |item| item.visible = false)), 0);
}

#[test]
fn the_sky_lies_behind_all_and_the_wall_in_front_and_only_the_scene_moves() {
    let mut fixture = Fixture::new(Options::default());
    let fixed = |item, anchor| changed(item, |item| item.fixed_to = Some(anchor));
    let small = changed(item_at(-0.8, 0.8, 0.0), |item| item.matrix *= DMat4::from_scale(DVec3::splat(0.1)));
    fixture.show(&picture(PictureKind::Flat, [4, 2], RED), fixed(small, Anchor::Wall));
    fixture.show(&picture(PictureKind::Panorama, [64, 32], GREEN), fixed(Item::default(), Anchor::Sky));
    fixture.show(&plate([0.0, 0.0, 1.0]), fixed(item_at(-0.5, 0.5, -1.0), Anchor::Room));
    let far = changed(Item::default(), |item| item.matrix = DMat4::from_scale(DVec3::splat(1e4)));
    fixture.show(&plate([1.0; 3]), far);
    for (distance, scene_pixel) in [(2e4, [255; 3]), (2e5, GREEN)] {
        let (pixels, _) = fixture.task(&ahead(distance), WHOLE);
        let seen = [(-0.8, 0.8), (-0.8, 0.7), (0.4, -0.4), (0.9, -0.9)].map(|(x, y)| at(&pixels, x, y));
        assert_eq!(seen, [RED, [0, 0, 255], scene_pixel, GREEN]);
    }
}

#[test]
fn glass_is_seen_in_front_of_a_model_that_was_added_later() {
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&plate([1.0, 0.0, 0.0]), with_opacity(item_at(0.0, 0.0, 0.1), 0.25));
    fixture.show(&plate([0.0, 1.0, 0.0]), item_at(0.0, 0.0, 0.0));
    fixture.show(&plate([0.0, 0.0, 1.0]), with_opacity(item_at(0.0, 0.0, -0.1), 0.25));
    assert_light(fixture.at([(0.0, 0.0)])[0], [0.25, 0.75, 0.0]);
}

#[test]
fn quality_is_each_items_own() {
    let model = asset(rock(60_000, 6));
    let triangles = |quality| {
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&model, changed(Item::default(), |item| item.quality = quality));
        fixture.task(&ahead(2.6), WHOLE).1
    };
    assert!([0.3, 1.0, 3.0, f32::INFINITY].map(triangles).is_sorted_by(|fewer, more| fewer < more));
}

/// It has 4 MB of textures, which no GPU gets compressed, and 1 MB of pages.
fn textured_rock(seed: u64) -> PreparedAsset {
    let mut model = rock(20_000, seed);
    for mesh in &mut model.meshes {
        mesh.uvs = mesh.positions.iter().map(|position| Vec2::new(position.x, position.y)).collect();
    }
    let texture =
        Texture { image: 0, wrap: [Wrap::Repeat; 2], nearest: false, image_from_uv: Default::default(), uv_set: 0 };
    let images = vec![RgbaImage::from_fn(880, 880, |x, y| Rgba([x as u8, y as u8, 12 * seed as u8, 255]))];
    asset(Model {
        images,
        has_exact_images: true,
        materials: vec![Material { base_color_texture: Some(texture), ..Material::default() }],
        ..model
    })
}

#[test]
fn twenty_models_stay_within_one_budget_with_the_same_pixels() {
    const BUDGET: u64 = 64_000_000;
    let [mut roomy, mut cramped] = [None, Some(BUDGET)]
        .map(|memory_budget| Fixture::new(Options { memory_budget, exact: true, ..Options::default() }));
    for index in 0..20 {
        let model = textured_rock(index);
        let item = item_at((index % 5) as f64 * 1.5 - 3.0, (index / 5) as f64 * 1.5 - 2.25, 0.0);
        roomy.show(&model, item.clone());
        // Some upload their textures ahead, for as long as there is room.
        cramped.open_ahead(&model).unwrap();
        cramped.show(&model, item);
        assert!(cramped.renderer.resident_bytes() <= BUDGET, "after model {index}");
        cramped.task(&ahead(9.0), WHOLE);
    }
    for distance in [9.0, 3.0, 9.0] {
        assert!(cramped.task(&ahead(distance), WHOLE) == roomy.task(&ahead(distance), WHOLE));
        assert!(cramped.renderer.resident_bytes() <= BUDGET, "{}", cramped.renderer.resident_bytes());
    }
    assert!(roomy.renderer.resident_bytes() > BUDGET * 3 / 2, "{}", roomy.renderer.resident_bytes());

    roomy.edit(&[Edit::Clear {}]);
    roomy.renderer.retain_assets(|_| false);
    assert!(roomy.renderer.resident_bytes() < 100_000, "{}", roomy.renderer.resident_bytes());
}

#[test]
fn a_model_that_takes_the_place_of_another_looks_as_it_does_alone() {
    let [first, second] = [1, 2].map(textured_rock);
    let [mut alone, mut replaced] = [(); 2].map(|()| Fixture::new(Options::default()));
    for fixture in [&mut alone, &mut replaced] {
        fixture.show(&asset(rock(9_000, 3)), item_at(1.0, 0.0, -2.0));
    }
    let id: Id = replaced.show(&first, item_at(0.0, 0.0, -1.0));
    replaced.picture();
    replaced.edit(&[Edit::Remove { id }]);
    for fixture in [&mut alone, &mut replaced] {
        fixture.show(&second, item_at(0.0, 0.0, -1.0));
    }
    assert!(alone.picture() == replaced.picture() && covered(&alone.picture()) > 3_000);
}
