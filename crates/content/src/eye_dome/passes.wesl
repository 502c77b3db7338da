// The two draws of eye-dome lighting. Their depth test leaves out the samples on which nothing was drawn.

import common::geometry::whole_view_corner;
import super::shade::{NEIGHBOURS, OFFSETS, is_in_scene, neighbour_at, neighbourhood_of, obscurance, shade_from};

@group(0) @binding(1) var depth: texture_depth_2d;
@group(0) @binding(1) var depth_samples: texture_depth_multisampled_2d;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(whole_view_corner(index).xy, 0.0, 1.0);
}

fn depth_at(pixel: vec2i) -> f32 {
    return textureLoad(depth, pixel, 0);
}

@fragment
fn measure(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let own = depth_at(vec2i(pixel.xy));
    var total = 0.0;
    if is_in_scene(vec4(own)).x {
        let around = neighbourhood_of(pixel.xy, own);
        for (var index = 0u; index < NEIGHBOURS; index++) {
            let neighbour = neighbour_at(around, OFFSETS[index]);
            let at = neighbour.corner;
            let depths = vec4(depth_at(at), depth_at(at + vec2(1, 0)), depth_at(at + vec2(0, 1)), depth_at(at + 1));
            total += obscurance(neighbour, depths);
        }
    }
    return vec4(shade_from(total));
}

// A disc covers whole pixels, so the first sample's depth stands for all.
fn sample_at(pixel: vec2i) -> f32 {
    return textureLoad(depth_samples, pixel, 0);
}

@fragment
fn measure_multisampled(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let own = sample_at(vec2i(pixel.xy));
    var total = 0.0;
    if is_in_scene(vec4(own)).x {
        let around = neighbourhood_of(pixel.xy, own);
        for (var index = 0u; index < NEIGHBOURS; index++) {
            let neighbour = neighbour_at(around, OFFSETS[index]);
            let at = neighbour.corner;
            let depths = vec4(sample_at(at), sample_at(at + vec2(1, 0)), sample_at(at + vec2(0, 1)), sample_at(at + 1));
            total += obscurance(neighbour, depths);
        }
    }
    return vec4(shade_from(total));
}

@fragment
fn darken() -> @location(0) vec4f {
    return vec4(1.0);
}
