//! Slices, isosurfaces and changes of a volume's look, against what the processor works out for each pixel.

use cyclorama_assets::volume::{Bricked, Shape, Stored, Transfer, Volume, lattice};
use cyclorama_scene::{ColorMap, Edit, Isosurface, Item, Preset, Slice};
use glam::{DAffine3, DMat4, DVec3, UVec3};

use super::{LIT, clear, cube};
use crate::kinds::volume::asset_of_volume;
use crate::tests::fixture::*;
use crate::{Options, PreparedAsset};

/// In the scene.
const EYE: DVec3 = DVec3::new(0.0, 0.0, 2.0);
/// The linear light of the grey that lies half way from black to white.
const MIDDLE_GREY: f32 = 0.214;
const BALL_SIZE: UVec3 = UVec3::new(97, 81, 65);
const BALL_CENTER: DVec3 = DVec3::new(0.04, -0.03, 0.0);

/// The direction of each pixel's ray.
fn rays() -> impl Iterator<Item = DVec3> {
    let place = |pixel: u32| (f64::from(pixel) + 0.5) / f64::from(SIDE / 2) - 1.0;
    lattice(UVec3::new(SIDE, SIDE, 1)).map(move |at| DVec3::new(place(at.x), -place(at.y), -2.0).normalize())
}

fn encode(light: DVec3) -> [u8; 3] {
    let curve = |light: f64| if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    light.map(|light| (curve(light) * 255.0).round()).as_u8vec3().to_array()
}

/// Bounds the worst of the pixels for which a colour is expected. At least `least_lit` of those are not black.
#[track_caller]
fn assert_pixels(pixels: &Pixels, bound: u8, least_lit: usize, expected: impl Fn(DVec3) -> Option<[u8; 3]>) {
    let mut lit = 0;
    for (index, (ray, &pixel)) in rays().zip(pixels).enumerate() {
        let Some(expected) = expected(ray) else { continue };
        assert!(difference(pixel, expected) <= bound, "pixel {index} is {pixel:?}, not {expected:?}");
        lit += usize::from(expected != BLACK);
    }
    assert!(lit >= least_lit, "{lit} pixels are lit");
}

/// A function across the values from 0 to `high`, under which nothing shows.
fn invisible(high: f64) -> Transfer {
    Transfer { colors: vec![(0.0, [1.0; 3])], opacities: vec![(0.0, [0.0]), (high, [0.0])] }
}

/// A cube from -0.5 to 0.5, whose values are the distances from a point near its middle.
fn ball() -> PreparedAsset {
    let scene_from_grid =
        DAffine3::from_translation(DVec3::splat(-0.5)) * DAffine3::from_scale((BALL_SIZE - 1).as_dvec3().recip());
    let distance = |at: UVec3| scene_from_grid.transform_point3(at.as_dvec3()).distance(BALL_CENTER) as f32;
    let shape = Shape { size: BALL_SIZE, scene_from_grid, stored: Stored::F32, offset: 0.0, range: [0.0, 1.0] };
    let voxels = lattice(BALL_SIZE).map(distance).flat_map(f32::to_le_bytes).collect();
    asset_of_volume(&Bricked::from_volume(&Volume::new(shape, voxels)).unwrap(), invisible(1.0), false)
}

fn isosurface(value: f64, color: [u8; 3], opacity: f32) -> Isosurface {
    let mut isosurface = Isosurface::at(value);
    isosurface.color = Some(color);
    isosurface.opacity = opacity;
    isosurface
}

/// A surface that a ray meets.
struct Hit {
    distance: f64,
    light: DVec3,
    opacity: f64,
}

/// Where a ray enters and leaves a sphere around the ball's centre. `None` if it passes within a tenth of a pixel of the outline.
fn sphere_hits(ray: DVec3, radius: f64, color: DVec3, opacity: f64) -> Option<Vec<Hit>> {
    let along = (BALL_CENTER - EYE).dot(ray);
    let aside = (EYE + along * ray).distance(BALL_CENTER);
    let half_chord = (radius * radius - aside * aside).sqrt();
    let light = color * (0.15 + 0.85 * half_chord / radius);
    let hits = [along - half_chord, along + half_chord].map(|distance| Hit { distance, light, opacity });
    ((aside - radius).abs() > 0.0015).then(|| hits.into_iter().filter(|_| aside < radius).collect())
}

/// Where a ray meets a [`plate`] that lies at that Z.
fn plate_hit(ray: DVec3, z: f64, light: DVec3, opacity: f64) -> Option<Hit> {
    let distance = (z - EYE.z) / ray.z;
    ((distance * ray).truncate().abs().max_element() < 0.5).then_some(Hit { distance, light, opacity })
}

fn blend(mut hits: Vec<Hit>) -> [u8; 3] {
    hits.sort_by(|one, other| other.distance.total_cmp(&one.distance));
    encode(hits.iter().fold(DVec3::ZERO, |behind, hit| behind.lerp(hit.light, hit.opacity)))
}

#[test]
fn an_isosurface_has_a_spheres_outline_and_light_however_few_the_samples() {
    for quality in [1.0, 0.125] {
        let mut fixture = Fixture::new(Options::default());
        let mut item = Item::default();
        item.quality = quality;
        item.volume.isosurfaces = vec![isosurface(0.4, [255; 3], 1.0)];
        fixture.show(&ball(), item);
        assert_pixels(&fixture.picture(), 2, 2_000, |ray| sphere_hits(ray, 0.4, DVec3::ONE, 1.0).map(blend));
        fixture.assert_tasks_match();
    }
}

#[test]
fn translucent_isosurfaces_mix_with_each_other_and_with_plates_in_the_order_of_distance() {
    let mut fixture = Fixture::new(Options::default());
    let mut item = Item::default();
    // The outer two lie closer together than the samples do.
    item.volume.isosurfaces =
        vec![isosurface(0.4, [255, 0, 0], 0.3), isosurface(0.2, [0, 255, 0], 0.6), isosurface(0.399, [255; 3], 0.2)];
    fixture.show(&ball(), item);
    fixture.show(&plate([0.0, 0.0, 1.0]), with_opacity(item_at(0.0, 0.0, 0.1), 0.5));
    fixture.show(&plate([0.0, 0.25, 0.25]), item_at(0.0, 0.0, -0.3));
    assert_pixels(&fixture.picture(), 3, 3_000, |ray| {
        let spheres = [(0.4, DVec3::X, 0.3), (0.2, DVec3::Y, 0.6), (0.399, DVec3::ONE, 0.2)];
        let mut hits = Vec::new();
        for (radius, color, opacity) in spheres {
            hits.extend(sphere_hits(ray, radius, color, opacity)?);
        }
        let is_on_plate = |hit: &Hit| [0.1, -0.3].iter().any(|z| (EYE.z + hit.distance * ray.z - z).abs() < 0.003);
        if hits.iter().any(is_on_plate) {
            return None;
        }
        hits.extend(plate_hit(ray, 0.1, DVec3::Z, 0.5));
        hits.extend(plate_hit(ray, -0.3, DVec3::new(0.0, 0.25, 0.25), 1.0));
        Some(blend(hits))
    });
    fixture.assert_tasks_match();
}

const NOISE_SIZE: UVec3 = UVec3::new(35, 21, 41);

fn noise(at: UVec3) -> u8 {
    ((at.dot(UVec3::new(7_919, 104_729, 1_299_709)).wrapping_mul(0x9e37_79b9) >> 16) % 201) as u8
}

/// The noise at a point of the cube.
fn interpolated(point: DVec3) -> f64 {
    let in_grid = (point + 0.5) * (NOISE_SIZE - 1).as_dvec3();
    let weighted = |corner: UVec3| {
        let voxel = in_grid.as_uvec3() + corner;
        (1.0 - (in_grid - voxel.as_dvec3()).abs()).element_product() * f64::from(noise(voxel))
    };
    lattice(UVec3::splat(2)).map(weighted).sum()
}

/// The colour of the noise where a ray first meets one of some planes, each given by a point and a normal.
fn slice_pixel(ray: DVec3, planes: &[[DVec3; 2]], color: impl Fn(f64) -> Option<[u8; 3]>) -> Option<[u8; 3]> {
    let mut points =
        Vec::from_iter(planes.iter().map(|[at, normal]| EYE + ray * (at - EYE).dot(*normal) / ray.dot(*normal)));
    points.sort_by(|one, other| other.z.total_cmp(&one.z));
    match points.into_iter().find(|point| point.abs().max_element() < 0.502) {
        Some(point) if point.truncate().abs().max_element() > 0.498 || (-0.502..-0.498).contains(&point.z) => None,
        Some(point) if point.z > 0.5 + 1e-9 => None,
        Some(point) => color(interpolated(point)),
        None => Some(BLACK),
    }
}

fn grey(share: f64) -> Option<[u8; 3]> {
    Some([(share.clamp(0.0, 1.0) * 255.0).round() as u8; 3])
}

#[test]
fn slices_show_the_interpolated_values_through_the_window_for_every_type_of_voxel() {
    let tilted = [DVec3::new(0.1, 0.0, -0.1), DVec3::new(1.0, -0.5, 1.0)];
    for stored in [Stored::U8, Stored::U16, Stored::F32] {
        let volume = asset_of_volume(&cube(NOISE_SIZE, stored, -100.0, noise), invisible(100.0), false);
        let mut fixture = Fixture::new(Options::default());
        let mut item = Item::default();
        item.coloring.range = Some([-20.0, 30.0]);
        item.volume.slices =
            vec![Slice::at_share([0.0, 0.0, -2.0], 0.6), Slice::through(tilted[1].into(), tilted[0].into())];
        fixture.show(&volume, item);
        let planes = [[DVec3::Z * -0.1, DVec3::Z], tilted];
        assert_pixels(&fixture.picture(), 1, 3_000, |ray| {
            slice_pixel(ray, &planes, |stored| grey((stored - 80.0) / 50.0))
        });
        fixture.assert_tasks_match();
    }
}

#[test]
fn a_slice_in_a_volumes_face_takes_a_colour_map_and_a_logarithmic_scale() {
    let colors = [[255, 0, 0], [10, 200, 30], [0, 0, 255], [128, 128, 0]];
    let volume = asset_of_volume(&cube(NOISE_SIZE, Stored::U8, -40.0, noise), invisible(160.0), false);
    let mut fixture = Fixture::new(Options::default());
    let mut item = Item::default();
    item.coloring.log = true;
    item.coloring.range = Some([2.0, 128.0]);
    item.volume.slices = vec![Slice::at_share([0.0, 0.0, 1.0], 1.0)];
    let id = fixture.show(&volume, item.clone());
    let face = [[DVec3::Z * 0.5, DVec3::Z]];
    let share = |stored: f64| ((stored - 40.0).max(2.0).log2() - 1.0) / 6.0;
    assert_pixels(&fixture.picture(), 2, 6_000, |ray| slice_pixel(ray, &face, |stored| grey(share(stored))));

    item.coloring.map = Some(ColorMap::Colors(colors.into()));
    fixture.edit(&[Edit::Set { id, node: item.into() }]);
    let color = |stored: f64| {
        let [below, above] = [-0.002, 0.002].map(|aside| colors[((4.0 * (share(stored) + aside)) as usize).min(3)]);
        (below == above).then_some(below)
    };
    assert_pixels(&fixture.picture(), 1, 6_000, |ray| slice_pixel(ray, &face, color));
}

#[test]
fn a_cloud_with_given_points_lies_before_a_slice_at_any_number_of_samples() {
    let volume = asset_of_volume(&cube(UVec3::splat(33), Stored::U8, 0.0, |_| 50), invisible(100.0), false);
    for samples in [1, 4] {
        let mut fixture = Fixture::new(Options { samples, ..Options::default() });
        let mut item = Item::default();
        item.volume.opacities = vec![(0.25, 0.0), (0.75, 0.02)];
        item.volume.slices = vec![Slice::at_share([0.0, 0.0, 1.0], 0.75)];
        let id = fixture.show(&volume, item.clone());
        assert_light(fixture.at([(0.0, 0.0)])[0], [MIDDLE_GREY; 3]);

        item.volume.cloud = Some(true);
        fixture.edit(&[Edit::Set { id, node: item.clone().into() }]);
        let behind = clear(0.01, 0.25);
        assert_light(fixture.at([(0.0, 0.0)])[0], [LIT * (1.0 - behind) + MIDDLE_GREY * behind; 3]);

        item.volume.colors = vec![(0.5, [255, 0, 0])];
        fixture.edit(&[Edit::Set { id, node: item.into() }]);
        assert_light(fixture.at([(0.0, 0.0)])[0], [LIT * (1.0 - behind) + behind, 0.0, 0.0]);
        fixture.assert_tasks_match();
    }
}

fn hill(at: UVec3) -> u8 {
    (200.0 - 5.0 * at.as_dvec3().distance(DVec3::new(30.0, 35.0, 28.0))) as u8
}

#[test]
fn a_look_that_changes_gives_the_bytes_of_a_node_that_has_seen_no_other() {
    let bricked = cube(UVec3::splat(81), Stored::U8, 0.0, hill);
    let volume = asset_of_volume(&bricked, Preset::Bone.transfer([0.0, 200.0]), false);
    let changes: [fn(&mut Item); 8] = [
        |item| item.coloring.range = Some([150.0, 200.0]),
        |item| item.coloring.range = Some([-20.0, 100.0]),
        |item| item.volume.preset = Some(Preset::Fire),
        |item| item.volume.slices = vec![Slice::at_share([0.0, 0.0, 1.0], 0.2)],
        |item| item.volume.slices[0].share = 0.5,
        |item| item.volume.isosurfaces = vec![Isosurface::at(120.0)],
        |item| item.volume.cloud = Some(true),
        |item| *item = Item::default(),
    ];
    let mut veteran = Fixture::new(Options::default());
    veteran.open_ahead(&volume).unwrap();
    let mut item = Item::default();
    let id = veteran.show(&volume, item.clone());
    let mut before = veteran.picture();
    for (index, change) in changes.into_iter().enumerate() {
        change(&mut item);
        veteran.edit(&[Edit::Set { id, node: item.clone().into() }]);
        let mut newcomer = Fixture::new(Options::default());
        newcomer.show(&volume, item.clone());
        let picture = veteran.picture();
        assert!(picture == newcomer.picture() && worst_difference(&picture, &before) > 20, "change {index}");
        assert_eq!(veteran.renderer.resident_bytes(), newcomer.renderer.resident_bytes(), "change {index}");
        before = picture;
    }

    // A window that is given to an item does what one does that the volume was read with.
    item.coloring.range = Some([20.0, 120.0]);
    veteran.edit(&[Edit::Set { id, node: item.into() }]);
    let mut reread = Fixture::new(Options::default());
    reread.show(
        &asset_of_volume(&bricked, Preset::Bone.transfer([0.0, 200.0]).across([20.0, 120.0]), false),
        Item::default(),
    );
    assert!(worst_difference(&veteran.picture(), &reread.picture()) <= 1);
}

#[test]
fn items_of_one_volume_have_their_own_looks_and_a_slice_loads_only_its_bricks() {
    let volume = ball();
    let mut items = [Item::default(), Item::default()];
    for (item, x) in items.iter_mut().zip([-0.5, 0.5]) {
        item.matrix = DMat4::from_translation(DVec3::X * x) * DMat4::from_scale(DVec3::splat(0.7));
    }
    items[0].volume.slices = vec![Slice::at_share([0.0, 0.0, 1.0], 0.4)];
    items[1].volume.isosurfaces = vec![Isosurface::at(0.3)];
    let mut both = Fixture::new(Options::default());
    let mut alone = Vec::new();
    for item in items {
        both.show(&volume, item.clone());
        let mut fixture = Fixture::new(Options::default());
        fixture.show(&volume, item);
        alone.push((fixture.picture(), fixture.renderer.resident_bytes()));
    }
    let expected = Vec::from_iter(alone[0].0.iter().zip(&alone[1].0).map(|(left, right)| *left.max(right)));
    assert!(covered(&alone[1].0) > 400 && worst_difference(&both.picture(), &expected) <= 1);
    // The slice meets 30 of the 120 bricks.
    assert!(alone[0].1 - (512 << 10) < 40 * 18 * 18 * 18 * 4);
}
