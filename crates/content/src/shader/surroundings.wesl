// The light that reaches a point from the sky and the sun. Positions and directions are in the room, and a light's colour
// is what a white surface that faces it reflects.

import super::occlusion::openness;
import super::setting::setting;
import super::shadows::sunlit_share;
import super::sky::{sky_irradiance, sky_radiance};

override HAS_SHADOWS = false;
override HAS_OCCLUSION = false;

struct Light {
    // Towards the light.
    direction: vec3f,
    color: vec3f,
}

// The sun, as far as it reaches a point of a surface.
fn sun_at(position: vec3f, normal: vec3f) -> Light {
    var color = setting.sun_color;
    if HAS_SHADOWS && setting.shadow_count > 0u {
        color *= sunlit_share(position, normal);
    }
    return Light(setting.sun_direction, color);
}

// The share of the sky's light that reaches a point of a surface.
fn openness_at(position: vec3f, normal: vec3f) -> f32 {
    if HAS_OCCLUSION && setting.grid_count > 0u {
        return openness(position, normal);
    }
    return 1.0;
}

// What a matt white surface reflects of the whole sky.
fn irradiance(normal: vec3f) -> vec3f {
    return sky_irradiance(setting.sky_from_room * normal) * setting.sky_share;
}

// The sky in one direction, blurred as a mirror of that roughness shows it.
fn radiance(direction: vec3f, roughness: f32) -> vec3f {
    return sky_radiance(setting.sky_from_room * direction, roughness) * setting.sky_share;
}
