// The sky behind the scene, and the ground under it. Each pixel finds both from its own ray.

import common::geometry::whole_view_corner;
import package::shader::setting::{map_sampler, setting};
import package::shader::sky::{HAS_SKY_MAP, PI, clear_sky, panorama_point};
import package::shader::surface::IS_MULTISAMPLED;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::surroundings::{irradiance, openness_at, sun_at};
import package::shader::tone::tone_map;
import package::shader::view::view;

// The sky is behind all else that is fixed to the sky, and the ground in front of that.
const SKY_METRES = 1e5;
const GROUND_METRES = 10.0;
const HAZE_RADIANS = 0.06;
const GROUND_COLOR = vec3(0.30, 0.29, 0.28);

@group(1) @binding(0) var panorama: texture_2d<f32>;

fn corner_at(index: u32, metres: f32) -> vec4f {
    return vec4(whole_view_corner(index).xy, view.near / metres, 1.0);
}

fn ray_through(pixel: vec4f) -> vec3f {
    return normalize(view.room_from_pixel * vec3(pixel.xy, 1.0));
}

@vertex
fn sky_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return corner_at(index, SKY_METRES);
}

@fragment
fn sky_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let direction = setting.sky_from_room * ray_through(pixel);
    var light = clear_sky(direction, HAZE_RADIANS);
    if HAS_SKY_MAP {
        let texels_per_pixel = setting.pixel_angle * f32(textureDimensions(panorama).y) / PI;
        light = textureSampleLevel(panorama, map_sampler, panorama_point(direction), floor(log2(texels_per_pixel))).rgb;
    }
    var drawn = vec4(tone_map(light), 1.0);
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}

@vertex
fn ground_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return corner_at(index, GROUND_METRES);
}

// The sun's light on what a pixel shows of the ground, which lies that far below the eye. The ground has no triangles that
// samples could smooth, so it takes its own, on a rotated grid.
fn sun_on_ground(pixel: vec4f, height: f32) -> vec3f {
    let count = select(1u, 4u, IS_MULTISAMPLED);
    var offset = select(vec2(0.0), vec2(0.125, 0.375), IS_MULTISAMPLED);
    var sum = vec3(0.0);
    for (var index = 0u; index < count; index++) {
        let ray = ray_through(pixel + vec4(offset, 0.0, 0.0));
        let position = view.eye + ray * (height / max(-dot(ray, setting.ground_normal), 1e-6));
        sum += sun_at(position, setting.ground_normal).color;
        offset = vec2(-offset.y, offset.x);
    }
    return sum / f32(count);
}

// The ground fades into the background towards its rim. Shadows darken both.
@fragment
fn ground_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let ray = ray_through(pixel);
    let up = setting.ground_normal;
    let height = dot(view.eye - setting.ground_center, up);
    let descent = -dot(ray, up);
    let position = view.eye + ray * (height / max(descent, 1e-6));
    let presence = 1.0 - smoothstep(0.3, 1.0, distance(position, setting.ground_center) / setting.ground_radius);
    if height <= 0.0 || descent <= 0.0 || presence <= 0.0 {
        discard;
    }

    let slant = max(dot(up, setting.sun_direction), 0.0);
    let unshadowed = irradiance(up) + setting.sun_color * slant;
    let shadowed = irradiance(up) * openness_at(position, up) + sun_on_ground(pixel, height) * slant;
    let lit_share = mix(1.0, dot(shadowed, vec3(1.0)) / max(dot(unshadowed, vec3(1.0)), 1e-12), presence);

    let own_share = setting.ground_opacity * presence;
    let alpha = 1.0 - (1.0 - own_share) * lit_share;
    let color = tone_map(GROUND_COLOR * unshadowed) * own_share * lit_share / max(alpha, 1e-6);
    var drawn = vec4(color, saturate(alpha));
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}
