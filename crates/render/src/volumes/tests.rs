//! Pictures of made-up volumes, against what the optics say.

use cyclorama_scene::volume::{Stored, Transfer, Volume, lattice};
use cyclorama_site::{PixelRect, Screen, Site};
use glam::UVec2;

use super::*;
use crate::{COLOR_FORMAT, TaskView, draw_picture};

/// A cube of side 1 in unequal voxels: nothing in its lower half, and above that 150 on the left and 200 on the right,
/// in the near quarter only. Returns the linear red that it shows straight ahead of the upper left, upper right and
/// lower right.
fn shown(stored: Stored, maximum: bool, memory_budget: Option<u64>) -> Result<[f32; 3], VolumeError> {
    let gpu = Gpu::open(None, 0)?;
    let size = UVec3::new(41, 21, 161);
    let voxel = |at: UVec3| {
        if at.y < 10 || at.z < 121 {
            0_u8
        } else if at.x < 20 {
            150
        } else {
            200
        }
    };
    let encode = |value: u8| match stored {
        Stored::U8 => vec![value],
        Stored::U16 => u16::from(value).to_le_bytes().into(),
        Stored::F32 => f32::from(value).to_le_bytes().into(),
    };
    let scene_from_grid = DAffine3::from_scale((size - 1).as_dvec3().recip());
    let shape = Shape { size, scene_from_grid, stored, offset: -100.0, range: [-100.0, 100.0] };
    let volume = Volume {
        shape,
        voxels: lattice(size).map(voxel).flat_map(encode).collect(),
        missing: None,
        warnings: Vec::new(),
    };
    let opacities = vec![(0.0, [0.0]), (50.0, [0.01]), (100.0, [0.03])];
    let transfer = Transfer { colors: vec![(0.0, [1.0; 3])], opacities };
    let options = VolumeOptions { transfer, maximum, mask: false, format: COLOR_FORMAT, samples: 1, memory_budget };
    let mut renderer = VolumeRenderer::new(&gpu, Bricked::from_volume(&volume, &|_| ())?, &options)?;

    let [lower_left, lower_right, upper_left] =
        [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5)].map(|(x, y)| DVec3::new(x, y, -20.0));
    let view = Screen { lower_left, lower_right, upper_left }.view(DVec3::ZERO, UVec2::splat(16));
    let job = TaskView { view, rect: PixelRect::whole(view.size), detail: Site::small_wall().detail() };
    let room_from_scene = DAffine3::from_translation(DVec3::new(-0.5, -0.5, -21.0));
    let (_, done) = draw_picture(&gpu, job, 1, |canvas| renderer.draw(canvas, &room_from_scene))?;
    assert!(renderer.occupancy.bricks.len() <= 3 * 2 * 3, "empty bricks are loaded");
    let rgb = done.pixels.expect("pixels are read back").to_rgb()?;
    let linear = |encoded: u8| ((f32::from(encoded) / 255.0 + 0.055) / 1.055).powf(2.4);
    Ok([(3, 3), (12, 3), (12, 12)].map(|(x, y)| linear(rgb[3 * (16 * y + x)])))
}

#[test]
fn every_type_of_voxel_absorbs_as_its_thickness_says_or_shows_its_maximum() {
    // A quarter of the side is 64 times the reference thickness, and what has no gradient is lit by 0.7.
    let absorbed = [0.01, 0.03, 0.0_f32].map(|opacity| 0.7 * (1.0 - (1.0 - opacity).powi(64)));
    for stored in [Stored::U8, Stored::U16, Stored::F32] {
        for (maximum, expected) in [(false, absorbed), (true, [0.5_f32.powf(2.2), 1.0, 0.0])] {
            let found = shown(stored, maximum, None).unwrap();
            assert!(Vec3::from(found).abs_diff_eq(expected.into(), 0.012), "{stored:?}: {found:?}, not {expected:?}");
        }
    }
    assert!(shown(Stored::U8, false, Some(50_000)).unwrap_err().to_string().contains("--split data"));
}

#[test]
fn the_atlas_of_a_whole_volume_has_one_size_under_any_budget_that_it_fits() {
    let gpu = Gpu::open(None, 0).unwrap();
    let size = UVec3::splat(4 * BRICK_CELLS + 1);
    let shape = Shape { size, scene_from_grid: DAffine3::IDENTITY, stored: Stored::U8, offset: 0.0, range: [0.0, 9.0] };
    let volume = Volume { shape, voxels: lattice(size).map(|_| 9).collect(), missing: None, warnings: Vec::new() };
    let [tight, roomy] = [Some(64 * shape.brick_bytes() as u64), None].map(|memory_budget| {
        let transfer = Transfer { colors: vec![(0.0, [1.0; 3])], opacities: vec![(0.0, [0.0]), (9.0, [0.1])] };
        let options =
            VolumeOptions { transfer, maximum: false, mask: false, format: COLOR_FORMAT, samples: 1, memory_budget };
        let mut renderer =
            VolumeRenderer::new(&gpu, Bricked::from_volume(&volume, &|_| ()).unwrap(), &options).unwrap();
        renderer.load(None, DataRange::whole()).unwrap().atlas.voxels.size()
    });
    assert_eq!(tight, roomy);
}
