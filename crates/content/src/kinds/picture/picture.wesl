// Pictures. A pixel finds its point of the picture from its ray, and filters the texels itself, so that neither a tile's
// edge nor its place in the atlas leaves a trace. mapping.rs describes the coordinates, and needs.rs bounds what is read.

import common::geometry::{square_corner, unit, whole_view_corner};
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{MASK, view};

override IS_PANORAMA = false;

const PI = 3.14159265;
const MAX_ANISOTROPY = 8.0;
// Towards a panorama's poles, its rows are squeezed ever more but hold no more detail. So they are blurred at most this much.
const MAX_POLAR_BLUR = 2.0;
// A pixel that lies on a panorama's right edge, but for rounding, is left out, as it would be of a triangle.
const EDGE_TURNS = 2e-7;
// A footprint that is up to this many times as long as it is wide takes one sample.
const ROUND_FOOTPRINT = 1.25;
// Within this many levels of a whole number, only that level is read. So rounding cannot blur a picture at its own size.
const LEVEL_SNAP = 0.03;
// Weights are rounded to this many steps, as samplers round them, and for the same reason.
const WEIGHT_STEPS = 256.0;
// More texels than any picture is wide.
const FAR_TEXELS = 1e7;

struct Picture {
    // For a flat picture, whose corners are at -1 and 1.
    clip_from_corner: mat4x4f,
    // For a flat picture, to homogeneous texels from the origin. For a sphere, to the ray whose multiples are depths.
    picture_from_pixel: mat3x3f,
    // The eye, where the sphere has a radius of 1.
    eye: vec3f,
    // 1 for the sphere's far side, and -1 for its near side.
    side: f32,
    // The columns of a sphere's matrix, and then its translation.
    texel_from_chart: vec4f,
    texel_offset: vec2f,
    // The texel from which points are counted.
    origin: vec2i,
    // The texels that this eye sees.
    texel_min: vec2i,
    texel_end: vec2i,
    // 1 for an axis along which the picture meets itself.
    wraps: vec2i,
    crop_corner: vec2f,
    crop_size: vec2f,
    // What the viewport would make of a depth. It does not apply to one that a shader writes.
    depth_offset: f32,
    depth_scale: f32,
    opacity: f32,
    tile_side: i32,
    // The rows of tiles in level 0.
    tile_rows: i32,
    last_level: i32,
}

@group(1) @binding(0) var<uniform> picture: Picture;
@group(2) @binding(0) var atlas: texture_2d<f32>;
@group(2) @binding(1) var tile_table: texture_2d<u32>;

// A point in texels from the origin, and how it changes from one pixel to the next.
struct Footprint {
    point: vec2f,
    across: vec2f,
    down: vec2f,
}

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
    return picture.clip_from_corner * vec4f(2.0 * vec2f(square_corner(index)) - 1.0, 0.0, 1.0);
}

@fragment
fn flat_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let matrix = picture.picture_from_pixel;
    let homogeneous = matrix * vec3f(pixel.xy, 1.0);
    // With several samples, a pixel's centre may lie beyond the picture's horizon.
    var footprint = Footprint(vec2f(0.0), vec2f(FAR_TEXELS, 0.0), vec2f(0.0, FAR_TEXELS));
    if homogeneous.z > 1e-12 {
        let depth = 1.0 / homogeneous.z;
        let point = homogeneous.xy * depth;
        footprint = Footprint(point, (matrix[0].xy - point * matrix[0].z) * depth, (matrix[1].xy - point * matrix[1].z) * depth);
    }
    var drawn = filtered(footprint);
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}

// atan2, to the last digits. A GPU's own may be wrong by many texels of a large panorama. The polynomial is Taylor's, for
// an argument that has been brought below tan(pi / 8).
fn angle(y: f32, x: f32) -> f32 {
    let low = min(abs(x), abs(y));
    let high = max(max(abs(x), abs(y)), 1e-30);
    let is_steep = low > 0.41421356 * high;
    let t = select(low, low - high, is_steep) / select(high, low + high, is_steep);
    let s = t * t;
    let late_terms = 1.0 / 9.0 - s * (1.0 / 11.0 - s * (1.0 / 13.0 - s / 15.0));
    let octant = select(0.0, PI / 4.0, is_steep) + t * (1.0 - s * (1.0 / 3.0 - s * (1.0 / 5.0 - s * (1.0 / 7.0 - s * late_terms))));
    let quadrant = select(octant, PI / 2.0 - octant, abs(y) > abs(x));
    let half = select(quadrant, PI - quadrant, x < 0.0);
    return select(half, -half, y < 0.0);
}

// A point of the sphere, by its distance from the axis, its way outwards from there, and its angle from the zenith.
// Outwards has X, and then -Z.
struct Polar {
    height: f32,
    ring_radius: f32,
    outwards: vec2f,
    from_zenith: f32,
}

// What a small step on the sphere is in the chart.
fn chart_step(polar: Polar, change: vec3f) -> vec2f {
    let level_change = vec2f(change.x, -change.z);
    let around = vec2f(polar.outwards.y, -polar.outwards.x);
    let turn = dot(level_change, around) / polar.ring_radius;
    let descent = polar.height * dot(level_change, polar.outwards) - polar.ring_radius * change.y;
    if IS_PANORAMA {
        return vec2f(0.5 * turn, descent) / PI;
    }
    return (polar.outwards * descent + around * turn * polar.from_zenith) / PI;
}

fn texels_of(chart: vec2f) -> vec2f {
    return picture.texel_from_chart.xy * chart.x + picture.texel_from_chart.zw * chart.y;
}

@vertex
fn sphere_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

struct SpherePixel {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn sphere_fragment(@builtin(position) pixel: vec4f) -> SpherePixel {
    let ray = picture.picture_from_pixel * vec3f(pixel.xy, 1.0);
    let to_closest = -dot(picture.eye, ray) / dot(ray, ray);
    let closest = picture.eye + ray * to_closest;
    let within = 1.0 - dot(closest, closest);
    let beyond_closest = picture.side * sqrt(max(within, 1e-12) / dot(ray, ray));
    let metres = to_closest + beyond_closest;
    let point = closest + ray * beyond_closest;

    let level_point = vec2f(point.x, -point.z);
    let is_on_axis = length(level_point) < 1e-9;
    let ring_radius = max(length(level_point), 1e-9);
    let outwards = select(level_point / ring_radius, vec2f(0.0, 1.0), is_on_axis);
    let polar = Polar(point.y, ring_radius, outwards, angle(ring_radius, point.y));

    var chart = outwards * polar.from_zenith / PI;
    var is_shown = point.y >= 0.0;
    if IS_PANORAMA {
        chart = vec2f(angle(outwards.x, outwards.y) / (2.0 * PI) + 0.5, min(polar.from_zenith / PI, 1.0)) - picture.crop_corner;
        chart.x = fract(chart.x);
        let is_between_sides = picture.crop_size.x == 1.0 || chart.x < picture.crop_size.x - EDGE_TURNS;
        is_shown = is_between_sides && chart.y >= 0.0 && chart.y <= picture.crop_size.y;
    }
    if within <= 0.0 || metres < view.near || !is_shown {
        discard;
    }

    // A neighbouring ray, at the same depth, is moved along itself onto the sphere.
    let slide = ray / dot(point, ray);
    let across = metres * (picture.picture_from_pixel[0] - slide * dot(point, picture.picture_from_pixel[0]));
    let down = metres * (picture.picture_from_pixel[1] - slide * dot(point, picture.picture_from_pixel[1]));
    let texel = texels_of(chart) + picture.texel_offset;
    var drawn = filtered(Footprint(texel, texels_of(chart_step(polar, across)), texels_of(chart_step(polar, down))));

    let depth = picture.depth_offset + picture.depth_scale * view.near / metres;
    @if(needs_finish) drawn = finish(drawn, vec4f(pixel.xy, depth, 1.0));
    return SpherePixel(drawn, depth);
}
