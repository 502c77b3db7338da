// Bringing the pixels of draw.wesl into the task's colour and depth.

import common::geometry::square_corner;
import common::srgb::from_srgba;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::view;

struct Area {
    first: vec2u,
    size: vec2u,
}

struct Resolved {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@group(1) @binding(0) var<uniform> area: Area;
// Colour, and then depth.
@group(1) @binding(1) var<storage> pixels: array<vec2u>;

@vertex
fn area_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let ndc = vec2f(area.first + square_corner(index) * area.size) * view.ndc_per_px - 1.0;
    return vec4(ndc.x, -ndc.y, 0.5, 1.0);
}

// A pixel without a disc has a depth of zero, and so fails the depth test.
@fragment
fn resolve_fragment(@builtin(position) position: vec4f) -> Resolved {
    let within = vec2u(position.xy) - area.first;
    let pixel = pixels[within.y * area.size.x + within.x];
    let depth = bitcast<f32>(pixel.y);
    var drawn = from_srgba(unpack4x8unorm(pixel.x));
    @if(needs_finish) drawn = finish(drawn, vec4(position.xy, depth, 1.0));
    return Resolved(drawn, depth);
}
