// The caps of the solids that tally.wesl has found, each at the depth of the plane through which its pixel's ray enters.

import common::geometry::whole_view_corner;
import common::srgb::from_srgb;
import package::shader::light::shade;
import package::shader::material::Surface;
import package::shader::section::kept_span;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{MASK, metres_deep, view};

const CAP_ROUGHNESS = 0.9;

@group(1) @binding(0) var tallies: texture_2d<f32>;

struct Cap {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@vertex
fn cap_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

// The mean colour of a pixel's solids in steps of sRGB, and then 1. It is zero where there is none.
fn solid_at(pixel: vec2i) -> vec4f {
    let last = vec2i(round(2.0 / view.ndc_per_px)) - 1;
    let tally = textureLoad(tallies, clamp(pixel, vec2(0), last), 0);
    return select(vec4(0.0), vec4(tally.rgb / max(tally.w, 1.0) + 32.0, 1.0), tally.w > 0.5);
}

// A ray through a crack in a solid's surface gets a wrong tally. So a pixel follows its neighbours if seven of them agree.
fn mended_solid_at(pixel: vec2i) -> vec4f {
    let left = solid_at(pixel - vec2(1, 0));
    let right = solid_at(pixel + vec2(1, 0));
    var votes = vec2(1u + u32(all(left == right)));
    for (var index = 0; index < 6; index++) {
        let neighbour = solid_at(pixel + vec2(index % 3 - 1, index / 3 * 2 - 1));
        votes += vec2(u32(all(neighbour == left)), u32(all(neighbour == right)));
    }
    return select(select(solid_at(pixel), right, votes.y >= 7u), left, votes.x >= 7u);
}

@fragment
fn cap_fragment(@builtin(position) pixel: vec4f) -> Cap {
    let span = kept_span(pixel.xy);
    let depth = span.entry_depth;
    if depth > 1.0 || depth <= span.exit_depth {
        discard;
    }
    let solid = mended_solid_at(vec2i(pixel.xy));
    if solid.a == 0.0 {
        discard;
    }

    var drawn = vec4(1.0);
    if !MASK {
        let sight = view.room_from_pixel * vec3(pixel.xy, 1.0);
        let surface = Surface(from_srgb(saturate(solid.rgb / 63.0)), 0.0, CAP_ROUGHNESS, 1.0, vec3(0.0));
        let normal = view.section_normals[span.entry_plane].xyz;
        drawn = vec4(shade(surface, view.eye + sight * metres_deep(depth), normal, -normalize(sight)), 1.0);
    }
    @if(needs_finish) drawn = finish(drawn, vec4(pixel.xy, depth, 1.0));
    return Cap(drawn, depth);
}
