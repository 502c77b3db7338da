//! KHR_lights_punctual.

use std::f32::consts::{FRAC_PI_2, PI};

use super::*;
use crate::model::{Light, LightKind};
use crate::{AnimationChoice, Prepared};

/// Each light has a node two units in front of the square.
fn lit_by(lights: Vec<Value>) -> Gltf {
    let mut gltf = Gltf::square();
    for light in 0..lights.len() {
        let node = json!({"translation": [0, 0, 2], "extensions": {"KHR_lights_punctual": {"light": light}}});
        let node = gltf.push("nodes", node);
        gltf.json["scenes"][0]["nodes"].as_array_mut().unwrap().push(node.into());
    }
    gltf.with("extensions/KHR_lights_punctual/lights", lights.into())
}

#[test]
fn lights_are_read_clamped_or_refused() {
    let gltf = lit_by(vec![
        json!({"type": "directional"}),
        json!({"type": "point", "color": [7, -1, 0.5], "intensity": 2, "range": 5}),
        json!({"type": "spot", "range": -1, "spot": {"innerConeAngle": 3, "outerConeAngle": 2}}),
        json!({"type": "point", "intensity": -4}),
    ]);
    let white = Vec3::ONE / PI;
    let wide = LightKind::Spot { inner_angle: FRAC_PI_2, outer_angle: FRAC_PI_2 };
    let expected = [
        Light { joint: 1, kind: LightKind::Directional, color: white, range: None },
        Light { joint: 2, kind: LightKind::Point, color: Vec3::new(2.0, 0.0, 1.0) / PI, range: Some(5.0) },
        Light { joint: 3, kind: wide, color: white, range: None },
    ];
    assert_eq!(gltf.model().lights, expected);
    assert_eq!(summary("a.glb", gltf.glb()).lights, 3);
    assert_eq!(gltf.with("nodes/1/extensions/KHR_node_visibility/visible", json!(false)).model().lights, expected[1..]);

    gltf.with("nodes/1/extensions/KHR_lights_punctual/light", json!(4)).assert_refused("light 4 is out of range");
    lit_by(vec![json!({"type": "area"})]).assert_refused("light 0: its type is");
    gltf.assert_survives();
}

#[test]
fn lights_that_would_turn_all_white_are_dimmed_together() {
    let sun = |lux| json!({"type": "directional", "intensity": lux});
    let lights = lit_by(vec![sun(1e5), sun(5e4)]).model().lights;
    assert!((lights[0].color.x - 1.0).abs() < 1e-5 && (lights[1].color.x - 0.5).abs() < 1e-5, "{lights:?}");
    // Half of the square is more than 2.15 units from the lamp.
    let lamp = lit_by(vec![json!({"type": "point", "intensity": 1e300})]).model().lights[0];
    assert!((lamp.color.x / 2.15_f32.powi(2) - 1.5).abs() < 0.03, "{lamp:?}");
}

#[test]
fn only_the_strongest_lights_are_kept() {
    let mut lights =
        Vec::from_iter((1..=40).map(|step| json!({"type": "point", "intensity": f64::from(step) / 100.0})));
    lights.push(json!({"type": "directional", "intensity": 0.001}));
    let model = lit_by(lights).model();
    assert!(model.lights.iter().map(|light| light.joint).eq((10..=41).rev()));
    assert_warns(&model, "only the strongest 32 of its 41 lights");
}

#[test]
fn an_animation_carries_a_light() {
    let mut gltf = lit_by(vec![json!({"type": "point"})]);
    let sampler = json!({"input": gltf.floats(&[[0.0], [2.0]]), "output": gltf.floats(&[[0.0; 3], [4.0, 0.0, 0.0]])});
    let channel = json!({"sampler": 0, "target": {"node": 1, "path": "translation"}});
    let model = gltf.with("animations", json!([{"samplers": [sampler], "channels": [channel]}])).model();
    let prepared = Prepared::from_model(model, &|_| ()).unwrap();
    let posture = prepared.posture(&AnimationChoice::default(), 0.5);
    assert_eq!(posture.model_from_light(&prepared.lights()[0]).unwrap().translation, DVec3::X);
}
