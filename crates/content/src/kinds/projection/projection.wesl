// Where a pixel's ray meets a flat picture or a sphere, in that picture's texels. mapping.rs describes the coordinates.

import common::geometry::square_corner;
import package::shader::view::view;

override IS_PANORAMA = false;

const PI = 3.14159265;
// A pixel that lies on a panorama's right edge, but for rounding, is left out, as it would be of a triangle.
const EDGE_TURNS = 2e-7;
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
    // The rest are for a pyramid.
    tile_side: i32,
    // The rows of tiles in level 0.
    tile_rows: i32,
    last_level: i32,
}

@group(1) @binding(0) var<uniform> picture: Picture;

// A point in texels from the origin, and how it changes from one pixel to the next.
struct Footprint {
    point: vec2f,
    across: vec2f,
    down: vec2f,
}

fn flat_corner(index: u32) -> vec4f {
    return picture.clip_from_corner * vec4f(2.0 * vec2f(square_corner(index)) - 1.0, 0.0, 1.0);
}

fn flat_footprint(pixel: vec2f) -> Footprint {
    let matrix = picture.picture_from_pixel;
    let homogeneous = matrix * vec3f(pixel, 1.0);
    // With several samples, a pixel's centre may lie beyond the picture's horizon.
    var footprint = Footprint(vec2f(0.0), vec2f(FAR_TEXELS, 0.0), vec2f(0.0, FAR_TEXELS));
    if homogeneous.z > 1e-12 {
        let depth = 1.0 / homogeneous.z;
        let point = homogeneous.xy * depth;
        footprint = Footprint(point, (matrix[0].xy - point * matrix[0].z) * depth, (matrix[1].xy - point * matrix[1].z) * depth);
    }
    return footprint;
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

struct SpherePixel {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth: f32,
}

struct SphereHit {
    footprint: Footprint,
    depth: f32,
}

// Discards a pixel whose ray misses the part of the sphere that the picture covers.
fn sphere_hit(pixel: vec2f) -> SphereHit {
    let ray = picture.picture_from_pixel * vec3f(pixel, 1.0);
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
    let footprint = Footprint(texel, texels_of(chart_step(polar, across)), texels_of(chart_step(polar, down)));
    return SphereHit(footprint, picture.depth_offset + picture.depth_scale * view.near / metres);
}
