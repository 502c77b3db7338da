// Takes a pixel's colour and depth out of the eight bytes in which they have been composited.

import common::geometry::whole_view_corner;
import common::srgb::from_srgba;

struct Unpacked {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@group(0) @binding(0) var pixels: texture_2d<u32>;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

// An empty pixel has a depth of zero, and so fails the depth test.
@fragment
fn unpack(@builtin(position) position: vec4f) -> Unpacked {
    let pixel = textureLoad(pixels, vec2i(position.xy), 0);
    return Unpacked(from_srgba(unpack4x8unorm(pixel.x)), bitcast<f32>(pixel.y));
}
