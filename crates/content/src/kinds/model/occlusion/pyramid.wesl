// One level of the depth pyramid. Each of its cells takes the farthest depth of a square of the level before.

import common::geometry::whole_view_corner;

const CELL_SIDE = 4u;

// The task's texels in the level before. What lies beyond them is not the task's concern.
struct Source {
    first: vec2u,
    last: vec2u,
}

var<immediate> source: Source;
@group(0) @binding(0) var depths: texture_2d<f32>;
@group(0) @binding(0) var depth_samples: texture_depth_multisampled_2d;

fn texel_of(cell: vec4f, index: u32) -> vec2u {
    return clamp(vec2u(cell.xy) * CELL_SIDE + vec2(index % CELL_SIDE, index / CELL_SIDE), source.first, source.last);
}

@vertex
fn cell_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

// Depth is reversed, so the least is the farthest.
@fragment
fn reduce(@builtin(position) cell: vec4f) -> @location(0) f32 {
    var farthest = 1.0;
    for (var index = 0u; index < CELL_SIDE * CELL_SIDE; index++) {
        farthest = min(farthest, textureLoad(depths, texel_of(cell, index), 0).r);
    }
    return farthest;
}

@fragment
fn reduce_samples(@builtin(position) cell: vec4f) -> @location(0) f32 {
    var farthest = 1.0;
    for (var index = 0u; index < CELL_SIDE * CELL_SIDE; index++) {
        for (var sample = 0u; sample < textureNumSamples(depth_samples); sample++) {
            farthest = min(farthest, textureLoad(depth_samples, texel_of(cell, index), i32(sample)));
        }
    }
    return farthest;
}
