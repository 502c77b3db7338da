//! Eye-dome lighting.

use cyclorama_site::Effects;

use super::*;

const GREY: [u8; 3] = [200; 3];

/// A grey square of points, with this side and at this depth.
fn sheet(points_per_side: u32, side: f32, z: f32) -> PreparedAsset {
    let mut model = point_grid(points_per_side);
    for mesh in &mut model.meshes {
        mesh.positions.iter_mut().for_each(|position| *position = (*position * side).with_z(z));
        mesh.colors.fill([200, 200, 200, 255]);
    }
    asset(model)
}

fn full_look(samples: u32) -> Options {
    let mut effects = Effects::NONE;
    effects.lighting = true;
    effects.eye_dome = true;
    Options { samples, effects, ..exact() }
}

#[test]
fn points_are_dark_beside_nearer_ones_and_a_flat_surface_that_faces_the_eye_keeps_its_colours() {
    // The larger clouds are rasterised in compute.
    for (samples, points_per_side) in [(1, 100), (4, 100), (1, 256), (4, 256)] {
        let scene = [sheet(points_per_side, 2.2, 0.0), sheet(points_per_side, 0.75, 0.5)];
        let mut fixture = showing(&scene, full_look(samples));
        let pixels = fixture.picture();
        for (index, &pixel) in pixels.iter().enumerate() {
            // The nearer sheet reaches 32 pixels from the middle.
            let place = UVec2::new(index as u32 % SIDE, index as u32 / SIDE).as_vec2() + 0.5 - SIDE as f32 / 2.0;
            let beyond_edge = place.abs().max_element() - 32.0;
            if place.x > 0.0 {
                // The few points that are left over for a cloud's last meshlet have larger discs, at the upper right.
                continue;
            }
            if !(0.0..5.0).contains(&beyond_edge) {
                assert_eq!(pixel, GREY, "{samples}, {points_per_side}: {place}");
            } else if beyond_edge == 1.5 && place.abs().min_element() < 28.0 {
                assert!(pixel[0] < 140, "{samples}, {points_per_side}: {pixel:?} at {place}");
            }
        }
        fixture.assert_tasks_match();
    }
}

#[test]
fn meshes_keep_their_colours_and_blended_surfaces_come_after_the_shade() {
    for samples in [1, 4] {
        let mut fixture = showing(&[sheet(100, 0.75, 0.5)], full_look(samples));
        fixture.show(&plate([0.0, 1.0, 0.0]), item_at(-0.5, 0.0, 0.0));
        fixture.show(&sheet(100, 1.0, 0.0), item_at(0.5, 0.0, 0.0));
        let places = [(-0.52, 0.2), (0.52, 0.2)];
        let [mesh, shaded] = fixture.at(places);
        assert!(mesh == [0, 255, 0] && shaded[0] < 140, "{mesh:?} {shaded:?}");

        fixture.show(&plate([0.0, 0.0, 1.0]), with_opacity(item_at(0.5, 0.0, 0.7), 0.5));
        let [_, blended] = fixture.at(places);
        assert!(blended[0] < shaded[0] && blended[2] >= 187, "{blended:?}");
    }
}
