// The plain look has lights that stand still in the room, so that lighting is continuous from screen to screen: a warm
// key light, a cool fill light, and a sky over a darker floor. A light's colour is what a white surface facing it reflects.

import super::material::Surface;

const KEY_DIRECTION = vec3(-0.52, 0.64, 0.5657);
const KEY_COLOR = vec3(0.80, 0.75, 0.68);
const FILL_DIRECTION = vec3(0.85, 0.1, 0.5172);
const FILL_COLOR = vec3(0.14, 0.17, 0.22);
const SKY_COLOR = vec3(0.22, 0.24, 0.28);
const FLOOR_COLOR = vec3(0.07, 0.06, 0.05);
// The surroundings have nothing in them to mirror, so metals would look dull at their true brightness.
const REFLECTION_GAIN = 2.8;
// A perfect mirror would show a light without size in no pixel at all.
const MIN_ROUGHNESS = 0.1;
// Brighter colours are compressed instead of clipped.
const SHOULDER = 0.8;

// The GGX lobe times pi, with the visibility term of Kelemen and Szirmay-Kalos 2001.
fn highlight(normal: vec3f, to_eye: vec3f, to_light: vec3f, alpha_squared: f32) -> f32 {
    let halfway = to_eye + to_light;
    // Four times the squared cosine between the light and the halfway vector.
    let length_squared = max(dot(halfway, halfway), 0.1);
    let along = dot(normal, halfway);
    let spread = min(along * along / length_squared, 1.0) * (alpha_squared - 1.0) + 1.0;
    return alpha_squared / (spread * spread * length_squared);
}

fn shade_plainly(surface: Surface, normal: vec3f, to_eye: vec3f) -> vec3f {
    let roughness = clamp(surface.roughness, MIN_ROUGHNESS, 1.0);
    let alpha = roughness * roughness;
    let key = KEY_COLOR * max(dot(normal, KEY_DIRECTION), 0.0);
    let fill = FILL_COLOR * max(dot(normal, FILL_DIRECTION), 0.0);
    let ambient = mix(FLOOR_COLOR, SKY_COLOR, 0.5 + 0.5 * normal.y) * surface.occlusion;
    let diffuse = surface.color * (1.0 - surface.metallic) * (key + fill + ambient);

    let highlights = key * highlight(normal, to_eye, KEY_DIRECTION, alpha * alpha)
        + fill * highlight(normal, to_eye, FILL_DIRECTION, alpha * alpha);
    let facing = saturate(dot(normal, to_eye));
    let mirrored_height = 2.0 * facing * normal.y - to_eye.y;
    let horizon = saturate(0.5 + 0.5 * mirrored_height / (0.1 + alpha));
    let mirrored = mix(FLOOR_COLOR, SKY_COLOR, horizon) * REFLECTION_GAIN * surface.occlusion;
    // Schlick 1994, damped on rough surfaces.
    let head_on = mix(vec3(0.04), surface.color, surface.metallic);
    let grazing = (1.0 - facing) * (1.0 - facing);
    let gloss = (1.0 - roughness) * (1.0 - roughness);
    let fresnel = mix(head_on, max(head_on, vec3(gloss)), grazing * grazing * (1.0 - facing));

    return compress(diffuse + head_on * highlights + fresnel * mirrored + surface.emissive);
}

// Leaves the shoulder with a slope of one, and tends to white.
fn compress(color: vec3f) -> vec3f {
    let excess = max(color - SHOULDER, vec3(0.0));
    return color - excess * excess / (excess + (1.0 - SHOULDER));
}
