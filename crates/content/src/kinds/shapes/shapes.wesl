// Points, lines and triangles. Each vertex fetches its own data, so that a node can use its ancestors' arrays as they are.

import common::geometry::{disc_corner, square_corner, unit};
import common::srgb::from_srgba;
import package::shader::light::shade;
import package::shader::material::Surface;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{MASK, view};

struct Draw {
    clip_from_node: mat4x4f,
    room_from_node: mat4x4f,
    // The matrix that turns normals.
    cofactors: mat3x3f,
    // For a cube face: where straight ahead lies, and the tangent of the angle from there. Zero for other views.
    ahead_ndc: vec2f,
    tangent_per_ndc: vec2f,
    radius_px: f32,
    opacity: f32,
    // How many colours and normals each element has. With no colour of its own it takes the first.
    colors_each: u32,
    normals_each: u32,
    has_point_normals: u32,
    is_chosen: u32,
}

const ROUGHNESS = 0.6;
const NOWHERE = vec4(0.0, 0.0, -1.0, 1.0);

override TEXTURED = false;
override BLENDED = false;
override HAS_POINT_COLORS = false;

@group(1) @binding(0) var<uniform> draw: Draw;
// The elements of all blended nodes, each node's from far to near.
@group(1) @binding(1) var<storage> far_to_near: array<u32>;
@group(2) @binding(0) var<storage> positions: array<f32>;
// The ends of lines, or the corners of triangles.
@group(2) @binding(1) var<storage> indices: array<u32>;
@group(2) @binding(2) var<storage> chosen: array<u32>;
@group(2) @binding(3) var<storage> normals: array<f32>;
// Colours, or texture coordinates.
@group(2) @binding(4) var<storage> paint: array<u32>;
@group(2) @binding(5) var<storage> point_colors: array<u32>;
@group(2) @binding(6) var picture: texture_2d<f32>;
@group(2) @binding(7) var filtering: sampler;

// The element that is drawn in that turn.
fn element_at(turn: u32) -> u32 {
    if BLENDED {
        return far_to_near[turn];
    }
    return turn;
}

fn point(id: u32) -> vec4f {
    return vec4(positions[3u * id], positions[3u * id + 1u], positions[3u * id + 2u], 1.0);
}

// This tests the bits, since a compiler may take every number to be finite.
fn is_finite(position: vec4f) -> bool {
    return all((bitcast<vec4u>(position) & vec4(0x7f800000u)) != vec4(0x7f800000u));
}

fn place(each: u32, element: u32, corner: u32) -> u32 {
    return element * each + select(0u, corner, each > 1u);
}

fn point_color(id: u32) -> vec4f {
    if !HAS_POINT_COLORS {
        return vec4(1.0);
    }
    return from_srgba(unpack4x8unorm(point_colors[id]));
}

fn corner_color(element: u32, corner: u32, point_id: u32) -> vec4f {
    return from_srgba(unpack4x8unorm(paint[place(draw.colors_each, element, corner)])) * point_color(point_id);
}

// A node that is not blended has only opaque and clear colours, and its edge lies halfway between those.
fn drawn_color(color: vec4f) -> vec4f {
    if !BLENDED && color.a < 0.5 {
        discard;
    }
    return vec4(select(color.rgb, vec3(1.0), MASK), select(1.0, color.a * draw.opacity, BLENDED));
}

// Moves `center` by an offset in radii. Away from its middle a cube face has more pixels to the degree, and more so
// outwards than sideways, so there the offset grows to keep its angle.
fn widen(center: vec4f, offset: vec2f) -> vec4f {
    let tangent = (center.xy / max(center.w, 1e-9) - draw.ahead_ndc) * draw.tangent_per_ndc;
    // No part of a face is as much as 60 degrees from its middle.
    let secant = min(sqrt(1.0 + dot(tangent, tangent)), 2.0);
    let outwards = unit(vec3(tangent, 0.0)).xy;
    let stretched = secant * (offset + (secant - 1.0) * dot(offset, outwards) * outwards);
    return center + vec4(stretched * draw.radius_px * view.ndc_per_px * center.w, 0.0, 0.0);
}

struct Mark {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    // From the middle of a disc, in radii.
    @location(1) offset: vec2f,
}

@vertex
fn dot_vertex(@builtin(vertex_index) index: u32) -> Mark {
    let id = element_at(index);
    let clip = draw.clip_from_node * point(id);
    return Mark(select(NOWHERE, clip, is_finite(point(id))), corner_color(id, 0u, id), vec2(0.0));
}

@vertex
fn disc_vertex(@builtin(vertex_index) index: u32) -> Mark {
    let id = element_at(index / 3u);
    let offset = disc_corner(index);
    let clip = widen(draw.clip_from_node * point(id), offset);
    return Mark(select(NOWHERE, clip, is_finite(point(id))), corner_color(id, 0u, id), offset);
}

// A rectangle that reaches half its width beyond each end, so that lines which share a point leave no gap.
@vertex
fn line_vertex(@builtin(vertex_index) index: u32) -> Mark {
    let id = element_at(index / 6u);
    let end_ids = vec2(indices[2u * id], indices[2u * id + 1u]);
    let ends = array(point(end_ids.x), point(end_ids.y));
    let start = draw.clip_from_node * ends[0];
    let end = draw.clip_from_node * ends[1];
    // The line is cut at the near plane first, since what lies behind the eye has no place in the picture.
    let inside = vec2(start.w - start.z, end.w - end.z);
    let cut = inside.x / (inside.x - inside.y);
    let along = select(vec2(0.0, 1.0), vec2(cut), inside < vec2(0.0));
    let first = select(start, mix(start, end, cut), inside.x < 0.0);
    let last = select(end, mix(start, end, cut), inside.y < 0.0);
    let span = (last.xy / last.w - first.xy / first.w) / view.ndc_per_px;
    let way = select(vec2(1.0, 0.0), normalize(span), dot(span, span) > 1e-12);

    let corner = square_corner(index);
    let side = vec2f(corner) * 2.0 - 1.0;
    let center = select(first, last, corner.x == 1u);
    let offset = way * side.x + vec2(-way.y, way.x) * side.y;
    let is_drawn = is_finite(ends[0]) && is_finite(ends[1]) && any(inside >= vec2(0.0));
    let clip = select(NOWHERE, widen(center, offset), is_drawn);
    let color = mix(corner_color(id, 0u, end_ids.x), corner_color(id, 1u, end_ids.y), along[corner.x]);
    return Mark(clip, color, vec2(0.0));
}

@fragment
fn mark_fragment(mark: Mark) -> @location(0) vec4f {
    if dot(mark.offset, mark.offset) > 1.0 {
        discard;
    }
    var drawn = drawn_color(mark.color);
    @if(needs_finish) drawn = finish(drawn, mark.clip);
    return drawn;
}

struct Face {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    @location(1) normal: vec3f,
    @location(2) to_eye: vec3f,
    @location(3) uv: vec2f,
}

@vertex
fn face_vertex(@builtin(vertex_index) index: u32) -> Face {
    let corner = index % 3u;
    let element = element_at(index / 3u);
    var id = element;
    if draw.is_chosen != 0u {
        id = chosen[element];
    }
    let point_ids = vec3(indices[3u * id], indices[3u * id + 1u], indices[3u * id + 2u]);
    let point_id = select(select(point_ids.x, point_ids.y, corner == 1u), point_ids.z, corner == 2u);
    let a = point(point_ids.x);
    let b = point(point_ids.y);
    let c = point(point_ids.z);
    let position = select(select(a, b, corner == 1u), c, corner == 2u);
    let to_eye = view.eye - (draw.room_from_node * position).xyz;

    let plane = unit(draw.cofactors * cross(unit((b - a).xyz), unit((c - a).xyz)));
    var normal = plane;
    if draw.normals_each != 0u {
        let at = 3u * select(place(draw.normals_each, id, corner), point_id, draw.has_point_normals != 0u);
        normal = unit(draw.cofactors * vec3(normals[at], normals[at + 1u], normals[at + 2u]));
    }
    // The side that is seen is lit, whichever way the triangle is wound.
    normal = select(normal, -normal, dot(normal, plane) * dot(plane, to_eye) < 0.0);

    let is_drawn = is_finite(a) && is_finite(b) && is_finite(c);
    let clip = select(NOWHERE, draw.clip_from_node * position, is_drawn);
    if TEXTURED {
        let at = 2u * (3u * element + corner);
        return Face(clip, point_color(point_id), normal, to_eye, bitcast<vec2f>(vec2(paint[at], paint[at + 1u])));
    }
    return Face(clip, corner_color(element, corner, point_id), normal, to_eye, vec2(0.0));
}

@fragment
fn face_fragment(face: Face) -> @location(0) vec4f {
    var color = face.color;
    if TEXTURED {
        color *= textureSample(picture, filtering, face.uv);
    }
    let surface = Surface(color.rgb, 0.0, ROUGHNESS, 1.0, vec3(0.0));
    let lit = shade(surface, view.eye - face.to_eye, unit(face.normal), unit(face.to_eye));
    var drawn = drawn_color(vec4(lit, color.a));
    @if(needs_finish) drawn = finish(drawn, face.clip);
    return drawn;
}
