// The point, spot and directional lights that the scene's models bring, by KHR_lights_punctual.

import common::geometry::unit;
import super::surroundings::Light;

// Whether the scene may have any. The software driver takes time even for a loop that does not run.
override HAS_PUNCTUAL_LIGHTS = false;

const MAX_PUNCTUAL_LIGHTS = 32u;

struct PunctualLight {
    // In the room.
    position: vec3f,
    // The units of its model in one metre of the room, or zero for a directional light.
    units_per_metre: f32,
    // The way in which it shines.
    direction: vec3f,
    // One over the square of its range, in its model's units.
    inverse_range_squared: f32,
    // What a white surface reflects of it at a distance of one unit.
    color: vec3f,
    // The slope and the offset that take the cosine of the angle from its direction to the share of the light there.
    cone: vec2f,
}

struct PunctualLights {
    count: u32,
    list: array<PunctualLight, MAX_PUNCTUAL_LIGHTS>,
}

@group(0) @binding(8) var<storage> punctual_lights: PunctualLights;

// One of the lights, as it arrives at a point.
fn punctual_light_at(index: u32, position: vec3f) -> Light {
    let light = punctual_lights.list[index];
    if light.units_per_metre == 0.0 {
        return Light(-light.direction, light.color);
    }
    let to_light = (light.position - position) * light.units_per_metre;
    let distance_squared = max(dot(to_light, to_light), 1e-12);
    let direction = unit(to_light);
    let reach = min(distance_squared * light.inverse_range_squared, 1.0);
    let in_cone = saturate(light.cone.y - light.cone.x * dot(direction, light.direction));
    return Light(direction, light.color * ((1.0 - reach * reach) * in_cone * in_cone / distance_squared));
}
