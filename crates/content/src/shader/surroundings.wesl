// The light that reaches a point from the sky and the sun. Positions and directions are in the room, and a light's colour
// is what a white surface that faces it reflects.

const SUN_DIRECTION = vec3(-0.52, 0.64, 0.5657);
const SUN_COLOR = vec3(0.62, 0.58, 0.52);
const ZENITH_COLOR = vec3(0.62, 0.68, 0.78);
const NADIR_COLOR = vec3(0.26, 0.24, 0.22);

struct Light {
    // Towards the light.
    direction: vec3f,
    color: vec3f,
}

// The sun, as far as it reaches a point of a surface.
fn sun_at(position: vec3f, normal: vec3f) -> Light {
    return Light(SUN_DIRECTION, SUN_COLOR);
}

// The share of the sky's light that reaches a point of a surface.
fn openness_at(position: vec3f, normal: vec3f) -> f32 {
    return 1.0;
}

// What a matt white surface reflects of the whole sky.
fn irradiance(normal: vec3f) -> vec3f {
    return mix(NADIR_COLOR, ZENITH_COLOR, 0.5 + 0.5 * normal.y);
}

// The sky in one direction, blurred as a mirror of that roughness shows it.
fn radiance(direction: vec3f, roughness: f32) -> vec3f {
    return mix(NADIR_COLOR, ZENITH_COLOR, saturate(0.5 + 0.5 * direction.y / (0.05 + roughness * roughness)));
}
