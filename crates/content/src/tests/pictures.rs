//! Pictures as pyramids of tiles.

use std::f64::consts::{PI, TAU};

use cyclorama_assets::{Cache, PictureKind, StereoLayout, mix};
use cyclorama_scene::{Anchor, Edit, Item, Source};
use cyclorama_site::{Eye, PixelRect};
use glam::{DAffine3, DMat4, DQuat, DVec2, DVec3, EulerRot, UVec2};

use super::fixture::*;
use crate::{Moment, Options, PreparedAsset};

/// A picture that is opened ahead loads all its levels for this wall.
const VAST_WALL: UVec2 = UVec2::splat(100_000);

fn item(kind: PictureKind, size: UVec2, color: impl Fn(UVec2) -> [u8; 3]) -> Item {
    let colors = (0..size.element_product()).map(|index| color(UVec2::new(index % size.x, index / size.x)));
    let pixels = colors.map(|[red, green, blue]| [red, green, blue, 255]).collect();
    let mut item = Item::of(Source::Picture { width: size.x, height: size.y, pixels });
    item.reading.picture = Some(kind);
    item
}

fn prepared(item: &Item) -> PreparedAsset {
    crate::prepare_for_wall(&[item], VAST_WALL, &Cache::at("unused"), &|_, _| ()).unwrap().remove(0)
}

/// It is nowhere black, and has detail at every scale.
fn noise(at: UVec2) -> [u8; 3] {
    [0, 2, 5]
        .map(|coarseness| 40 + (mix(u64::from(at.x >> coarseness) << 32 | u64::from(at.y >> coarseness)) % 200) as u8)
}

fn light(code: u8) -> f64 {
    let value = f64::from(code) / 255.0;
    if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Each pixel, with its ray as far as a depth of 2.
fn with_rays(pixels: Pixels) -> impl Iterator<Item = ([u8; 3], DVec3)> {
    (0..).zip(pixels).map(|(index, pixel)| {
        let at = (UVec2::new(index % SIDE, index / SIDE).as_dvec2() + 0.5) / f64::from(SIDE / 2) - 1.0;
        (pixel, DVec3::new(at.x, -at.y, -2.0))
    })
}

/// The place in which a texel spans so many pixels, and this point of a flat picture is in the middle of the view.
fn looking_at(point: DVec2, size: UVec2, pixels_per_texel: f64) -> Moment {
    let texel = 2.0 / f64::from(SIDE) * pixels_per_texel;
    let middle = (size.as_dvec2() / 2.0 - point) * texel;
    let scale = DVec3::splat(f64::from(size.max_element()) / 2.0 * texel);
    placed(DAffine3::from_scale_rotation_translation(scale, DQuat::IDENTITY, DVec3::new(middle.x, -middle.y, -2.0)))
}

#[test]
fn four_tiles_meet_without_a_seam_at_any_scale_and_exactly_at_their_own() {
    let size = UVec2::new(1101, 1050);
    let corner = DVec2::splat(512.0);
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&prepared(&item(PictureKind::Flat, size, noise)), Item::default());

    let texel = |at: UVec2, level: u32| {
        let side = 1 << level;
        let finest = (0..side * side).map(|index| noise(at * side + UVec2::new(index % side, index / side)));
        finest.map(|color| DVec3::from(color.map(light))).sum::<DVec3>() / f64::from(side * side)
    };
    let bilinear = |point: DVec2, level: u32| {
        let point = point / f64::from(1 << level) - 0.5;
        let row = |y| [0, 1].map(|x| texel(point.as_uvec2() + UVec2::new(x, y), level));
        let [top, bottom] = [0, 1].map(row).map(|[left, right]| left.lerp(right, point.fract().x));
        top.lerp(bottom, point.fract().y)
    };
    // Halfway between two levels, each counts half.
    let scales = [(3.7, [0, 0]), (1.0, [0, 0]), (0.5_f64.sqrt(), [0, 1]), (0.5, [1, 1]), (0.125_f64.sqrt(), [1, 2])];
    for (pixels_per_texel, levels) in scales {
        for (pixel, ray) in with_rays(fixture.task(&looking_at(corner, size, pixels_per_texel), WHOLE).0) {
            let point = corner + DVec2::new(ray.x, -ray.y) * f64::from(SIDE / 2) / pixels_per_texel;
            let [finer, coarser] = levels.map(|level| bilinear(point, level));
            assert_light(pixel, finer.midpoint(coarser).as_vec3().to_array());
            assert!(pixels_per_texel != 1.0 || pixel == noise(point.as_uvec2()), "{point}");
        }
    }
}

#[test]
fn a_panorama_and_a_dome_master_show_each_direction_where_it_lies() {
    let color_of = |direction: DVec3| (128.0 + 100.0 * (3.0 * direction).map(f64::sin)).round().as_u8vec3().to_array();
    let of_panorama = |at: UVec2| {
        let [longitude, latitude] = (((at.as_dvec2() + 0.5) / 700.0 - DVec2::new(1.0, 0.5)) * PI).to_array();
        color_of(DVec3::new(longitude.sin() * latitude.cos(), -latitude.sin(), -longitude.cos() * latitude.cos()))
    };
    let of_dome = |at: UVec2| {
        let centred = (at.as_dvec2() + 0.5) / 700.0 - 0.5;
        let outwards = centred.normalize() * (centred.length() * PI).sin();
        color_of(DVec3::new(outwards.x, (centred.length() * PI).cos(), -outwards.y))
    };
    let panorama = item(PictureKind::Panorama, UVec2::new(1400, 700), of_panorama);
    let dome = item(PictureKind::Dome, UVec2::splat(700), of_dome);
    for (item, least_height) in [(panorama, -2.0), (dome, 0.0)] {
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&prepared(&item), Item::default());
        // Ahead, at the back where a panorama meets itself, at the zenith, and at the nadir.
        for [yaw, pitch] in [[0.0, 0.0], [PI, 0.3], [1.0, PI / 2.0], [2.0, -1.5]] {
            let turn = DQuat::from_euler(EulerRot::YXZ, yaw, pitch, 0.0);
            let around = DAffine3::from_scale_rotation_translation(DVec3::splat(9.0), turn.inverse(), DVec3::ZERO);
            for (pixel, ray) in with_rays(fixture.task(&placed(around), WHOLE).0) {
                let direction = turn * ray.normalize();
                let expected = if direction.y > least_height { color_of(direction) } else { BLACK };
                let is_at_rim = (direction.y - least_height).abs() < 1e-4;
                assert!(is_at_rim || difference(pixel, expected) <= 2, "{direction}: {pixel:?}, not {expected:?}");
            }
        }
    }
}

#[test]
fn stripes_that_are_seen_at_a_slant_stay_sharp_along_it_and_do_not_flicker_across_it() {
    let size = UVec2::splat(1024);
    let stripes = |at: UVec2| [at.x / 4 % 2, at.y % 2, 1].map(|is_lit| 255 * is_lit as u8);
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&prepared(&item(PictureKind::Flat, size, stripes)), Item::default());
    let upright = looking_at(DVec2::splat(512.0), size, 1.0).anchors.room_from_scene;
    let (pixels, _) = fixture.task(&placed(upright * DAffine3::from_rotation_x(-1.4)), WHOLE);
    let middle = crop(&pixels, [48, 62, 32, 4].into());
    assert!(middle.iter().any(|pixel| pixel[0] > 245) && middle.iter().any(|pixel| pixel[0] < 60), "{middle:?}");
    assert!(middle.iter().all(|pixel| (150..=215).contains(&pixel[1])), "{middle:?}");
}

#[test]
fn a_task_that_has_loaded_only_its_own_tiles_gives_the_bytes_of_one_that_has_all() {
    let mut count = 0;
    let mut random = move || {
        count += 1;
        (mix(count) % 1000) as f64 / 1000.0
    };
    let kinds = [PictureKind::Flat, PictureKind::Panorama, PictureKind::Dome];
    let [mut whole, mut fresh] = [(); 2].map(|()| Fixture::new(Options { samples: 4, ..Options::default() }));
    let mut lit = 0;
    for (kind, stereo) in kinds.into_iter().zip([Some(StereoLayout::SideBySide), None, None]) {
        let mut item = item(kind, UVec2::new(2049, 1027), noise);
        item.reading.stereo = stereo;
        let asset = prepared(&item);
        whole.edit(&[Edit::Clear {}]);
        whole.open_ahead(&asset).unwrap();
        whole.show(&asset, Item::default());

        for round in 0..40 {
            // A point of the picture is put in view, at any slant and from 0.5 to 60 times the picture's radius away.
            let turn = DQuat::from_euler(EulerRot::YXZ, random() * TAU, random() * TAU, random() * TAU);
            let point = DVec3::new(2.0 * random() - 1.0, 2.0 * random() - 1.0, 0.0);
            let point = if kind == PictureKind::Flat { point } else { point.lerp(DVec3::Y, random()).normalize() };
            let scale = DVec3::splat(0.5 * 120_f64.powf(random()));
            let place = DAffine3::from_scale_rotation_translation(scale, turn, DVec3::NEG_Z * 2.0);
            let moment = placed(place * DAffine3::from_translation(-point));
            let rect =
                PixelRect::from([random() * 90.0, random() * 90.0, 38.0, 1.0 + random() * 37.0].map(|px| px as u32));

            fresh.edit(&[Edit::Clear {}]);
            fresh.renderer.retain_assets(|_| false);
            fresh.show(&asset, Item::default());
            whole.eye = [Eye::Left, Eye::Right][round % 2];
            fresh.eye = whole.eye;
            let (pixels, _) = fresh.task(&moment, rect);
            assert!(pixels == crop(&whole.task(&moment, WHOLE).0, rect), "{kind:?} in round {round}");
            lit += usize::from(covered(&pixels) > 0);
        }
    }
    assert!(lit > 60, "{lit}");
}

#[test]
fn a_short_budget_changes_no_pixel_and_a_closed_picture_leaves_nothing() {
    const BUDGET: u64 = 15_000_000;
    let size = UVec2::new(256, 16_384);
    let asset = prepared(&item(PictureKind::Flat, size, noise));
    let [mut roomy, mut cramped] =
        [None, Some(BUDGET)].map(|memory_budget| Fixture::new(Options { memory_budget, ..Options::default() }));
    for fixture in [&mut roomy, &mut cramped] {
        // One is squeezed into the view, so that its draw alone needs too many tiles.
        let mut squeezed = item_at(0.0, 0.0, -1e-4);
        squeezed.matrix *= DMat4::from_scale(DVec3::new(1.0, 1.0 / 128.0, 1.0));
        fixture.show(&asset, squeezed);
        // Of the others, two columns of pixels show. Each needs other tiles than the one before.
        for card in (4..64).map(f64::from) {
            fixture.show(&asset, item_at((64.0 + 2.0 * card) / 8192.0, card / 32.0 - 1.0, card * 1e-7));
        }
    }
    for row in [8192.0, 8300.0] {
        let moment = looking_at(DVec2::new(128.0, row), size, 1.0);
        assert!(cramped.task(&moment, WHOLE) == roomy.task(&moment, WHOLE), "{row}");
        assert!(cramped.renderer.resident_bytes() <= BUDGET, "{}", cramped.renderer.resident_bytes());
    }
    assert!(roomy.renderer.resident_bytes() > 2 * BUDGET, "{}", roomy.renderer.resident_bytes());

    roomy.edit(&[Edit::Clear {}]);
    roomy.renderer.retain_assets(|_| false);
    assert!(roomy.renderer.resident_bytes() < 100_000, "{}", roomy.renderer.resident_bytes());
    cramped.edit(&[Edit::Clear {}]);
    cramped.renderer.retain_assets(|_| false);
    // A thread may still be reading ahead.
    let file = asset.span.as_ref().unwrap().file();
    let began = std::time::Instant::now();
    while std::sync::Arc::strong_count(file) > 1 {
        assert!(began.elapsed().as_secs() < 10, "the picture's file is still open");
        std::thread::yield_now();
    }
}

#[test]
fn a_node_that_roams_over_a_picture_holds_no_more_than_a_few_frames_need() {
    let size = UVec2::new(16_384, 256);
    let mut fixture = Fixture::new(Options::default());
    fixture.show(&prepared(&item(PictureKind::Flat, size, noise)), Item::default());
    for step in 0..40 {
        let point = DVec2::new(100.0 + 400.0 * f64::from(step), 128.0);
        assert_eq!(fixture.task(&looking_at(point, size, 1.0), WHOLE).0[64 * 128 + 64], noise(point.as_uvec2()));
    }
    // All of its tiles take 34 MB.
    assert!(fixture.renderer.resident_bytes() < 10_000_000, "{}", fixture.renderer.resident_bytes());
}

#[test]
fn each_eye_has_its_own_half_in_every_level() {
    let colors = [[255, 0, 0], [0, 0, 255]];
    for layout in [StereoLayout::SideBySide, StereoLayout::TopBottom] {
        let size = UVec2::splat(602) + UVec2::AXES[layout.axis()] * 602;
        let mut item = item(PictureKind::Flat, size, |at| colors[at[layout.axis()] as usize / 602]);
        item.reading.stereo = Some(layout);
        let asset = prepared(&item);
        assert_eq!(asset.description.bounds.size(), DVec3::new(602.0, 602.0, 0.0));
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&asset, Item::default());
        for (eye, half) in [(Eye::Center, 0), (Eye::Left, 0), (Eye::Right, 1)] {
            fixture.eye = eye;
            assert!(fixture.picture().iter().all(|&pixel| pixel == colors[half]), "{layout:?} {eye:?}");
        }
    }
}

#[test]
fn a_picture_fades_evenly_over_another_that_lies_where_it_does() {
    for (kind, anchor) in [(PictureKind::Flat, Anchor::Scene), (PictureKind::Panorama, Anchor::Sky)] {
        let mut fixture = Fixture::new(Options::default());
        for (color, opacity, turn) in [([255, 0, 0], 1.0, 0.0), ([0, 255, 0], 0.25, 0.4)] {
            let mut shown = with_opacity(Item::default(), opacity);
            shown.fixed_to = Some(anchor);
            shown.matrix = DMat4::from_rotation_z(turn);
            fixture.show(&prepared(&item(kind, UVec2::splat(8), |_| color)), shown);
        }
        let slanted = DAffine3::from_rotation_translation(DQuat::from_rotation_y(0.3), DVec3::NEG_Z * 1.2);
        fixture.task(&placed(slanted), WHOLE).0.into_iter().for_each(|pixel| assert_light(pixel, [0.75, 0.25, 0.0]));
    }
}
