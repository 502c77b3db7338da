use glam::DVec3;

use super::*;
use crate::Angles;
use crate::import::tests::samples;

#[test]
fn real_meshes_and_masks_read() {
    let Some(folder) = samples() else { return };
    let read = |name: &str| {
        let correction = Correction { warp: Some(WarpFile::new(folder.join(name))), ..Correction::default() };
        load(&correction, UVec2::new(1920, 1080), Eye::Center).unwrap()
    };
    assert_shows(&read("mpcdi/sgct-test-suite/zero_distortion_mesh.mpcdi"), [0.3, 0.8], [0.3, 0.8]);
    assert_eq!(read("warp/obj-spherical-mirror/top_warp2.obj").warp.unwrap().triangles.len(), 4785);
    assert!(read("warp/bourke/standard_16x9.data").warp.unwrap().triangles.len() > 11_000);
    assert_eq!(read("warp/domeprojection/channel1_warp_mesh.csv").frustum.unwrap().down.round(), 8.0);
}

/// Its masks are uneven, but with them or the meshes upside down some direction gets no light, or too much.
#[test]
fn a_real_domes_six_projectors_light_every_direction() {
    let Some(folder) = samples() else { return };
    let projectors = [1, 2, 3, 4, 5, 6].map(|channel| {
        let file = |end: &str| folder.join(format!("warp/sciss-dome/channel{channel}{end}"));
        let (warp, blend) = (Some(WarpFile::new(file("_planar.sgc"))), Some(MaskFile::new(file(".png"))));
        let mut calibration = load(&Correction { warp, blend, ..Correction::default() }, SIZE, Eye::Center).unwrap();
        // From the picture to the projector.
        for vertex in &mut calibration.warp.as_mut().unwrap().vertices {
            std::mem::swap(&mut vertex.position, &mut vertex.source);
        }
        calibration
    });
    let light = |projector: &WarpAndBlend, way: DVec3| {
        let screen = projector.frustum?.screen(DVec3::ZERO, 1.0);
        let clip = Some(screen.clip_from_room(DVec3::ZERO) * way.extend(1.0)).filter(|clip| clip.w > 0.0)?;
        let at = source(projector, [clip.x, -clip.y].map(|value| (value / clip.w + 1.0) as f32 / 2.0))?;
        let mask = projector.blend.as_ref()?;
        let texel = (at * mask.size.as_vec2()).as_uvec2().min(mask.size - 1);
        Some((f32::from(mask.texels[(texel.y * mask.size.x + texel.x) as usize][1]) / 65_535.0).powf(2.2))
    };
    let sums: Vec<f32> = (0..48)
        .map(|step| Angles { yaw: f64::from(step) * 37.0, pitch: 20.0 + f64::from(step) * 1.4, roll: 0.0 })
        .map(|way| projectors.iter().filter_map(|projector| light(projector, way.rotation() * DVec3::NEG_Z)).sum())
        .collect();
    let error = sums.iter().map(|sum| (sum - 1.0).abs()).sum::<f32>() / 48.0;
    assert!(error < 0.2 && sums.iter().all(|sum| (0.6..2.0).contains(sum)), "{sums:?}");
}
