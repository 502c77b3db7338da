//! What is loaded: textures in blocks and from the level that is needed, and pages ahead of their first task.

use std::time::{Duration, Instant};

use cyclorama_assets::generate::rock;
use cyclorama_assets::{Encoding, Prepared};
use image::{Rgba, RgbaImage};

use super::*;

const TEXTURE_SIDE: u32 = 1024;

/// A square with a texture of smooth colours, and of lines that only its larger levels have.
fn poster(has_exact_images: bool) -> Model {
    let material = Material { base_color_texture: texture(0), ..unlit([1.0; 4]) };
    let texel = |x: u32, y: u32| Rgba([(x / 4) as u8, (y / 4) as u8, if x % 16 < 4 { 220 } else { 40 }, 255]);
    let images = vec![RgbaImage::from_fn(TEXTURE_SIDE, TEXTURE_SIDE, texel)];
    Model { images, has_exact_images, ..Model::from_meshes(vec![square(0.0, 0)], vec![material]) }
}

#[test]
fn a_large_texture_is_stored_in_a_quarter_of_its_bytes_and_looks_the_same() {
    let [compressed, original] = [false, true].map(|is_exact| Prepared::from_model(poster(is_exact), &|_| ()).unwrap());
    assert_eq!([&compressed, &original].map(|model| model.images()[0].encoding), [Encoding::Bc7, Encoding::Rgba8]);
    assert!(compressed.span().bytes() < original.span().bytes() * 26 / 100);
    let [mut compressed, mut original] =
        [compressed, original].map(|model| showing(&[crate::asset_of_model(&model)], exact()));
    // From afar, each block has the whole spread of colours.
    for (distance, most) in [(0.1, 6), (1.0, 6), (30.0, 48)] {
        let [blocks, texels] = [&mut compressed, &mut original].map(|fixture| fixture.task(&ahead(distance), WHOLE).0);
        assert!(
            covered(&texels) > 10 && worst_difference(&blocks, &texels) <= most,
            "{}",
            worst_difference(&blocks, &texels)
        );
    }
    let is_smaller = compressed.renderer.resident_bytes() < original.renderer.resident_bytes() / 3;
    assert_eq!(is_smaller, !GPU.is_software());
}

#[test]
fn only_the_levels_that_are_needed_are_loaded_and_that_changes_no_byte() {
    let scene = scene(poster(true));
    let [mut all, mut needed, mut once_near] =
        [exact(), Options::default(), Options::default()].map(|options| showing(&scene, options));
    once_near.task(&ahead(0.1), WHOLE);
    let mut last_bytes = 0;
    for distance in [20.0, 5.0, 1.2, 0.1] {
        let pixels = needed.task(&ahead(distance), WHOLE).0;
        assert!(pixels == once_near.task(&ahead(distance), WHOLE).0, "at {distance}");
        assert!(worst_difference(&pixels, &all.task(&ahead(distance), WHOLE).0) <= 1, "at {distance}");
        let bytes = needed.renderer.resident_bytes();
        assert!(bytes > last_bytes && (distance < 5.0 || bytes < all.renderer.resident_bytes() / 10), "{bytes}");
        last_bytes = bytes;
    }
}

#[test]
fn two_items_of_one_model_each_have_the_levels_for_their_own_distance() {
    let poster = asset(poster(true));
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&poster, item_at(-6.0, 0.0, -16.0));
    fixture.show(&poster, item_at(0.55, 0.0, 1.5));
    fixture.assert_tasks_match();
}

#[test]
fn a_palette_keeps_its_largest_level_at_any_distance() {
    let mut model = poster(true);
    model.meshes[0].uvs.fill(Vec2::new(2.0, 0.5) / TEXTURE_SIDE as f32);
    assert_eq!(at(&picture(model, Options::default(), &ahead(20.0)), 0.0, 0.0), [0, 0, 220]);
}

#[test]
fn what_lies_just_beyond_the_view_is_read_before_a_task_needs_it() {
    // The view reaches 2 to either side at this distance, and its margin 0.8 further.
    let beside = |x: f64| placed(DAffine3::from_translation(DVec3::new(x, 0.0, -4.0)));
    for (model, hidden_at) in [(rock(60_000, 1), 3.7), (poster(true), 2.7)] {
        let model = Prepared::from_model(model, &|_| ()).unwrap();
        let mut fixture = showing(&[crate::asset_of_model(&model)], exact());
        assert_eq!(fixture.task(&beside(9.0), WHOLE).1, 0);
        let empty_bytes = fixture.renderer.resident_bytes();
        let deadline = Instant::now() + Duration::from_secs(20);
        while fixture.renderer.resident_bytes() < empty_bytes + 200_000 {
            assert_eq!(fixture.task(&beside(hidden_at), WHOLE).1, 0);
            assert!(Instant::now() < deadline, "nothing is loaded ahead");
        }

        // It can be drawn with its file gone.
        (0..40).for_each(|_| drop(fixture.task(&beside(hidden_at), WHOLE)));
        std::fs::File::create(model.span().file().path()).unwrap();
        assert!(fixture.task(&beside(hidden_at - 0.4), WHOLE).1 > 0);
    }
}
