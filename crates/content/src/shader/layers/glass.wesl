// Light that passes through a surface, by KHR_materials_transmission, _volume and _dispersion.
//
// Reading the screen would show seams between displays. So glass is blended over the scene, and the sky stands in for the
// scene as far as the glass would blur or bend the view.

import package::shader::material::SurfacePoint;
import package::shader::surroundings::radiance;
import super::values::{DISPERSION_LAYER, Layers, VOLUME_LAYER, has_layer};

// The roughnesses between which the scene behind glass gives way to the sky.
const CLEAR_ROUGHNESS = 0.1;
const FROSTED_ROUGHNESS = 0.8;
// A volume that is at least this share of its mesh's diagonal thick bends the view as a lens does. A pane does not.
const LENS_THICKNESS = 0.125;
// Where a lens turns a ray by an angle with this sine, it shows the sky alone.
const LENS_SINE = 0.6;
// Some of the scene stays in sight through any glass.
const MAX_SKY_SHARE = 0.9;

// What is seen through a surface.
struct Transmitted {
    // The light of the sky.
    light: vec3f,
    // The share of the scene behind it.
    passed: f32,
}

// The sky along a ray that the surface refracts. Blue is turned further than red.
fn refracted_sky(layers: Layers, point: SurfacePoint, blur: f32) -> vec3f {
    if !has_layer(VOLUME_LAYER) {
        return radiance(-point.to_eye, blur);
    }
    var sky = radiance(refract(-point.to_eye, point.bent_normal, 1.0 / layers.ior), blur);
    if has_layer(DISPERSION_LAYER) {
        // The dispersion is 20 over the Abbe number.
        let half_spread = (layers.ior - 1.0) * layers.dispersion / 40.0;
        sky.r = radiance(refract(-point.to_eye, point.bent_normal, 1.0 / max(layers.ior - half_spread, 1.0)), blur).r;
        sky.b = radiance(refract(-point.to_eye, point.bent_normal, 1.0 / (layers.ior + half_spread)), blur).b;
    }
    return sky;
}

// `transmittance` is the share of each colour that gets through.
fn transmit(layers: Layers, point: SurfacePoint, roughness: f32, transmittance: vec3f) -> Transmitted {
    // Facets turn no ray where the index of refraction is that of air.
    let blur = roughness * saturate(2.0 * layers.ior - 2.0);
    var clear_share = 1.0 - smoothstep(CLEAR_ROUGHNESS, FROSTED_ROUGHNESS, blur);
    if has_layer(VOLUME_LAYER) {
        let sine = length(cross(point.to_eye, refract(-point.to_eye, point.bent_normal, 1.0 / layers.ior)));
        clear_share *= 1.0 - saturate(layers.relative_thickness / LENS_THICKNESS) * saturate(sine / LENS_SINE);
    }

    // One alpha cannot tint the scene. It lets a grey through, and the rest of the glass's colour comes from the sky.
    let least = min(transmittance.r, min(transmittance.g, transmittance.b));
    let grey = mix(least, dot(transmittance, vec3(1.0 / 3.0)), 0.5);
    let passed = grey * mix(1.0 - MAX_SKY_SHARE, 1.0, clear_share);
    return Transmitted(max(transmittance - passed, vec3(0.0)) * refracted_sky(layers, point, blur), passed);
}
