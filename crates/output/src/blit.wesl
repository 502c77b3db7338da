// One overlay: a quad over the pass's viewport, showing a picture or a tinted frame.

import common::srgb::to_srgb;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat) rgba: u32,
}

override SWAPS_RED_AND_BLUE: bool = false;

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;

// The instance index carries the tint, which saves a buffer.
@vertex
fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) rgba: u32) -> Corner {
    let uv = vec2f(f32(index & 1u), f32(index >> 1u));
    return Corner(vec4f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0, 1.0), uv, rgba);
}

fn sample_picture(uv: vec2f) -> vec3f {
    let color = textureSampleLevel(picture, bilinear, uv, 0.0);
    return select(color.rgb, color.bgr, SWAPS_RED_AND_BLUE);
}

@fragment
fn stretch(at: Corner) -> @location(0) vec4f {
    return vec4f(sample_picture(at.uv), 1.0);
}

// This is for a target that does not encode to sRGB by itself.
@fragment
fn stretch_and_encode(at: Corner) -> @location(0) vec4f {
    return vec4f(to_srgb(sample_picture(at.uv)), 1.0);
}

@fragment
fn tint(at: Corner) -> @location(0) vec4f {
    let pixels_from_edge = min(at.uv, 1.0 - at.uv) / fwidth(at.uv);
    let on_edge = min(pixels_from_edge.x, pixels_from_edge.y) < 2.0;
    return vec4f(unpack4x8unorm(at.rgba).rgb, select(0.05, 1.0, on_edge));
}
