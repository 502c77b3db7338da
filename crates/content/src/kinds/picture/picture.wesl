// Pictures. A pixel filters the texels itself, so that neither a tile's edge nor its place in the atlas leaves a trace.
// needs.rs bounds what is read.

import common::geometry::{unit, whole_view_corner};
import package::kinds::projection::projection::{
    FAR_TEXELS, Footprint, IS_PANORAMA, SpherePixel, flat_corner, flat_footprint, picture, sphere_hit,
};
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::MASK;

const MAX_ANISOTROPY = 8.0;
// Towards a panorama's poles, its rows are squeezed ever more but hold no more detail. So they are blurred at most this much.
const MAX_POLAR_BLUR = 2.0;
// A footprint that is up to this many times as long as it is wide takes one sample.
const ROUND_FOOTPRINT = 1.25;
// Within this many levels of a whole number, only that level is read. So rounding cannot blur a picture at its own size.
const LEVEL_SNAP = 0.03;
// Weights are rounded to this many steps, as samplers round them, and for the same reason.
const WEIGHT_STEPS = 256.0;

@group(2) @binding(0) var atlas: texture_2d<f32>;
@group(2) @binding(1) var tile_table: texture_2d<u32>;

fn load_texel(tile: vec2i, within: vec2i) -> vec3f {
    let slot = textureLoad(tile_table, tile, 0).x;
    return textureLoad(atlas, vec2i(vec2u(slot & 0xffffu, slot >> 16u)) + within, 0).rgb;
}

// The tile of a texel, and then its place within that tile. Beyond `first` and `last`, the picture wraps or is clamped.
fn locate(texel: vec2i, first: vec2i, last: vec2i) -> vec4i {
    let period = (last - first + 1) * picture.wraps;
    let wrapped = texel + select(vec2i(0), period, texel < first) - select(vec2i(0), period, texel > last);
    let inside = clamp(wrapped, first, last);
    let tile = vec2i((vec2f(inside) + 0.5) / f32(picture.tile_side));
    return vec4i(tile, inside - tile * picture.tile_side);
}

fn bilinear(point: vec2f, level: i32) -> vec3f {
    let shift = vec2u(u32(level));
    let below_texel = (1 << u32(level)) - 1;
    // A texel that both eyes have a part of is left out.
    let last = max(picture.texel_end >> shift, vec2i(1)) - 1;
    let first = min((picture.texel_min + below_texel) >> shift, last);

    let from_origin = (vec2f(picture.origin & vec2i(below_texel)) + point) / f32(below_texel + 1) - 0.5;
    let corner = floor(from_origin);
    let weight = round((from_origin - corner) * WEIGHT_STEPS) / WEIGHT_STEPS;
    let texel = (picture.origin >> shift) + vec2i(corner);

    let table_row = 2 * picture.tile_rows - ((2 * picture.tile_rows) >> u32(level)) + level;
    let low = locate(texel, first, last) + vec4i(0, table_row, 0, 0);
    let high = locate(texel + 1, first, last) + vec4i(0, table_row, 0, 0);
    let top = mix(load_texel(low.xy, low.zw), load_texel(vec2i(high.x, low.y), vec2i(high.z, low.w)), weight.x);
    let bottom = mix(load_texel(vec2i(low.x, high.y), vec2i(low.z, high.w)), load_texel(high.xy, high.zw), weight.x);
    return mix(top, bottom, weight.y);
}

// Filters two levels, with a line of samples along the footprint's longer axis.
fn filtered(footprint: Footprint) -> vec4f {
    if MASK {
        return vec4f(1.0);
    }
    // The footprint is an ellipse, whose axes are the singular values of its derivatives.
    let across = clamp(footprint.across, vec2f(-FAR_TEXELS), vec2f(FAR_TEXELS));
    let down = clamp(footprint.down, vec2f(-FAR_TEXELS), vec2f(FAR_TEXELS));
    let squares = across * across + down * down;
    let mixed = across.x * across.y + down.x * down.y;
    let major_squared = 0.5 * (squares.x + squares.y) + length(vec2f(0.5 * (squares.x - squares.y), mixed));
    let major = sqrt(max(major_squared, 1e-20));
    let minor = abs(across.x * down.y - across.y * down.x) / major;
    let axis = select(vec2f(mixed, major_squared - squares.x), vec2f(major_squared - squares.y, mixed), squares.x >= squares.y);

    var width = max(minor, major / MAX_ANISOTROPY);
    if IS_PANORAMA {
        width = min(width, MAX_POLAR_BLUR * minor);
    }
    width = max(width, 1.0);
    let line_length = max(min(major, MAX_ANISOTROPY * width) - ROUND_FOOTPRINT * width, 0.0);
    let line = unit(vec3f(axis, 0.0)).xy * line_length;
    let gaps = ceil(line_length / width);

    let detail = min(log2(width), f32(picture.last_level)) + LEVEL_SNAP;
    let level = i32(detail);
    let coarser_weight = saturate((fract(detail) - 2.0 * LEVEL_SNAP) / (1.0 - 2.0 * LEVEL_SNAP));

    let point = clamp(footprint.point, vec2f(picture.texel_min - picture.origin), vec2f(picture.texel_end - picture.origin));
    // One loop serves both levels, since the software driver would run a branch that no pixel takes.
    let samples = i32(gaps) + 1;
    let count = select(samples, 2 * samples, coarser_weight > 0.0);
    var sum = vec3f(0.0);
    for (var index = 0; index < count; index++) {
        let is_coarser = index >= samples;
        let along = f32(select(index, index - samples, is_coarser)) / max(gaps, 1.0) - 0.5;
        let weight = select(1.0 - coarser_weight, coarser_weight, is_coarser);
        sum += weight * bilinear(point + along * line, level + i32(is_coarser));
    }
    return vec4f(sum / f32(samples), picture.opacity);
}

@vertex
fn flat_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) @invariant vec4f {
    return flat_corner(index);
}

@fragment
fn flat_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    var drawn = filtered(flat_footprint(pixel.xy));
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}

@vertex
fn sphere_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

@fragment
fn sphere_fragment(@builtin(position) pixel: vec4f) -> SpherePixel {
    let hit = sphere_hit(pixel.xy);
    var drawn = filtered(hit.footprint);
    @if(needs_finish) drawn = finish(drawn, vec4f(pixel.xy, hit.depth, 1.0));
    return SpherePixel(drawn, hit.depth);
}
