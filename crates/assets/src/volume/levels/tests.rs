//! The window of made-up volumes: spoilt ones, and ordinary ones that only look so.

use glam::{DAffine3, UVec3, Vec3};

use crate::volume::{Shape, Stored, Volume, lattice};

const SIZE: UVec3 = UVec3::splat(40);

fn volume(value: impl Fn(UVec3) -> f32) -> Volume {
    let values: Vec<_> = lattice(SIZE).map(value).collect();
    let range = [f32::min, f32::max].map(|pick| values.iter().copied().reduce(pick).unwrap().into());
    let shape = Shape { size: SIZE, scene_from_grid: DAffine3::IDENTITY, stored: Stored::F32, offset: 0.0, range };
    Volume::new(shape, values.into_iter().flat_map(f32::to_le_bytes).collect())
}

fn hash(at: UVec3) -> u32 {
    u32::from_le_bytes(*blake3::hash(bytemuck::bytes_of(&at)).as_bytes().first_chunk().unwrap())
}

/// From 0 to 20.
fn noise(at: UVec3) -> f32 {
    (hash(at) % 21) as f32
}

fn is_one_of(at: UVec3, count: u32) -> bool {
    (hash(at) >> 8).is_multiple_of(count)
}

fn radius(at: UVec3) -> f32 {
    at.as_vec3().distance(Vec3::splat(19.5))
}

/// Air, flesh and a little bone, from -1010 to 1210.
fn body(at: UVec3) -> f32 {
    let tissue = match radius(at) {
        ..3.0 => 1200.0,
        ..14.0 => 40.0,
        _ => -1000.0,
    };
    tissue + noise(at) - 10.0
}

/// How far a voxel lies outside a scanner's circle.
fn beyond_circle(at: UVec3) -> f32 {
    radius(at.with_z(20)) - 20.0
}

#[test]
fn hot_and_cold_voxels_are_left_out_whether_alone_in_a_line_or_in_a_clump() {
    let strays: [(&dyn Fn(UVec3) -> bool, f32); 6] = [
        (&|at| at == UVec3::splat(5), 65_535.0),
        (&|at| at == UVec3::splat(5), 1e20),
        (&|at| at == UVec3::ZERO, -32_768.0),
        (&|at| is_one_of(at, 500), 4095.0),
        (&|at| at.x == 3 && at.y == 7, 30_000.0),
        (&|at| at.max_element() < 3, 65_535.0),
    ];
    for (is_stray, value) in strays {
        let levels = volume(|at| if is_stray(at) { value } else { body(at) }).levels();
        let count = lattice(SIZE).filter(|&at| is_stray(at)).count() as u64;
        assert_eq!((levels.window, levels.strays), ([-1010.0, 1210.0], count), "{count} of {value}");
    }
}

#[test]
fn a_hot_voxel_is_left_out_of_a_mask_and_of_sparse_points() {
    let mask = |at| f32::from(radius(at) < 5.0);
    let points = |at| if is_one_of(at, 300) { 1.0 } else { 0.0 };
    for clean in [&mask as &dyn Fn(UVec3) -> f32, &points] {
        assert_eq!(volume(|at| if at == UVec3::ONE { 255.0 } else { clean(at) }).levels().window, [0.0, 1.0]);
    }
}

#[test]
fn padding_is_left_out_and_cleared_below_the_data_and_above_it() {
    for padding in [-2000.0, -3024.0, -32_768.0, 63_536.0, 1e20] {
        let value = |at| if beyond_circle(at) > 0.0 { padding } else { body(at) };
        let mut padded = volume(|at| if at == UVec3::splat(9) { 30_000.0 } else { value(at) });
        let levels = padded.levels();
        assert_eq!((levels.window, &levels.padding[..]), ([-1010.0, 1210.0], &[padding.into()][..]));
        assert!((30.0..=50.0).contains(&levels.typical));

        padded.clear_padding(&levels, Some([-1e21, 1e21]), -1010.0);
        assert_eq!(padded.stored(0), padding);
        padded.clear_padding(&levels, None, -1010.0);
        assert_eq!(padded.stored(0), -1010.0);
    }
    let blurred = volume(|at| body(at) - (2014.0 + noise(at)) * (beyond_circle(at) * 3.0).clamp(0.0, 1.0));
    assert!((-1100.0..=-1010.0).contains(&blurred.levels().window[0]), "{:?}", blurred.levels());
}

#[test]
fn any_value_far_from_data_with_their_own_background_is_padding() {
    let ball = |at| (1.0 - radius(at) / 16.0).max(0.0);
    let cases: [(&dyn Fn(UVec3) -> f32, f32); 7] = [
        (&|at| body(at) + 32_768.0, 0.0),
        (&|at| 32_768.0 + if radius(at) < 9.0 { -900.0 } else { 40.0 }, 0.0),
        (&|at| 20_000.0 + 1000.0 * ball(at), 0.0),
        (&ball, -1000.0),
        (&|at| at.x as f32 / 4000.0, -1.0),
        (&|at| 40.0 * ball(at), 255.0),
        (&|at| 250.0 * ball(at), 4095.0),
    ];
    for (case, (value, padding)) in cases.into_iter().enumerate() {
        let levels = volume(|at| if beyond_circle(at) > 0.0 { padding } else { value(at) }).levels();
        assert_eq!((levels.window, levels.padding), (volume(value).shape.range, vec![padding.into()]), "case {case}");
    }
}

#[test]
fn ordinary_volumes_masks_and_sparse_ones_keep_their_whole_range() {
    let within = |at, reach: f32, inside: f32, outside: f32| if radius(at) < reach { inside } else { outside };
    let blob = |at: UVec3, x: u32| at.chebyshev_distance(UVec3::new(x, 20, 20)) < 6;
    let volumes: [(&str, &dyn Fn(UVec3) -> f32); 17] = [
        ("a body", &body),
        ("a phantom in air", &|at| within(at, 14.0, 30.0 + noise(at), -1000.0)),
        ("a segmented organ", &|at| within(at, 14.0, 1000.0 + noise(at), 0.0)),
        ("a large even object", &|at| within(at, 20.0, 1000.0 + noise(at), 0.0)),
        ("a large phantom", &|at| within(at, 20.0, 30.0 + noise(at), -1000.0)),
        ("a warm part", &|at| within(at, 12.0, 310.0 - radius(at), 0.0)),
        ("high labels", &|at| within(at, 9.0, 1002.0, within(at, 20.0, 1001.0, 0.0))),
        ("a bright floor", &|at| if at.z < 5 { 255.0 } else { noise(at) }),
        ("a mask", &|at| within(at, 2.0, 255.0, 0.0)),
        ("a signed mask", &|at| within(at, 9.0, 32_767.0, -32_768.0)),
        ("labels", &|at| within(at, 2.0, 4.0, within(at, 15.0, 1.0, 0.0))),
        ("two charges", &|at| 2000.0 * (f32::from(blob(at, 10)) - f32::from(blob(at, 30)))),
        ("sparse points", &|at| if is_one_of(at, 400) { 1.3_f32.powf(noise(at)) } else { 0.0 }),
        ("points in noise", &|at| if is_one_of(at, 2000) { 5000.0 } else { noise(at) }),
        ("a bead in noise", &|at| within(at, 2.0, 5000.0, noise(at))),
        ("a bead on a slope", &|at| within(at, 3.0, 5000.0, at.x as f32)),
        ("a peak", &|at| 1e4 * (-radius(at).powi(2) / 20.0).exp()),
    ];
    for (name, value) in volumes {
        let volume = volume(value);
        let levels = volume.levels();
        assert_eq!((levels.window, levels.strays, levels.padding), (volume.shape.range, 0, vec![]), "{name}");
    }
    assert_eq!(volume(|_| 5.0).levels().window, [0.0, 5.0]);
}
