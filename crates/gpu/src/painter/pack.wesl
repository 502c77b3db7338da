// Packs a pixel's colour and depth into eight bytes, so that both are read back in one step. Where nothing wrote
// depth, all eight are zero.

import common::geometry::whole_view_corner;

@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var depth: texture_depth_2d;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

@fragment
fn pack(@builtin(position) pixel: vec4f) -> @location(0) vec2u {
    let nearness = bitcast<u32>(textureLoad(depth, vec2i(pixel.xy), 0));
    return vec2u(select(0u, pack4x8unorm(textureLoad(color, vec2i(pixel.xy), 0)), nearness != 0u), nearness);
}
