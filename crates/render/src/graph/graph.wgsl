// The scene graph's nodes. Each vertex fetches its own data, so that a node can use its ancestors' arrays as they are.
// The models' light.wgsl is joined to this.

struct Draw {
    clip_from_node: mat4x4f,
    room_from_node: mat4x4f,
    // The matrix that turns normals.
    cofactors: mat3x3f,
    eye: vec3f,
    radius_px: f32,
    ndc_per_px: vec2f,
    // How many colours and normals each element has. With no colour of its own it takes the first.
    colors_each: u32,
    normals_each: u32,
    is_chosen: u32,
    // The number of letters in a line of a billboard.
    columns: u32,
    ink: u32,
    background: u32,
    // For a cube face: where straight ahead lies, and the tangent of the angle from there. Zero for other views.
    ahead_ndc: vec2f,
    tangent_per_ndc: vec2f,
}

struct Material {
    metallic: f32,
    roughness: f32,
    emissive: vec3f,
}

const material = Material(0.0, 0.6, vec3(0.0));
const NOWHERE = vec4(0.0, 0.0, -1.0, 1.0);

override UNLIT = false;
override TEXTURED = false;

@group(0) @binding(0) var<uniform> draw: Draw;
@group(1) @binding(0) var<storage> positions: array<f32>;
// The ends of lines, or the corners of triangles.
@group(1) @binding(1) var<storage> indices: array<u32>;
@group(1) @binding(2) var<storage> chosen: array<u32>;
@group(1) @binding(3) var<storage> normals: array<f32>;
// Colours, texture coordinates or glyphs.
@group(1) @binding(4) var<storage> paint: array<u32>;
@group(2) @binding(0) var picture: texture_2d<f32>;
@group(2) @binding(1) var filtering: sampler;

fn point(id: u32) -> vec4f {
    return vec4(positions[3u * id], positions[3u * id + 1u], positions[3u * id + 2u], 1.0);
}

// This tests the bits, since a compiler may take every number to be finite.
fn is_finite(position: vec4f) -> bool {
    return all((bitcast<vec4u>(position) & vec4(0x7f800000u)) != vec4(0x7f800000u));
}

fn linear(bits: u32) -> vec4f {
    let color = unpack4x8unorm(bits);
    let curve = pow((color.rgb + 0.055) / 1.055, vec3(2.4));
    return vec4(select(curve, color.rgb / 12.92, color.rgb <= vec3(0.04045)), color.a);
}

fn place(each: u32, element: u32, corner: u32) -> u32 {
    return element * each + select(0u, corner, each > 1u);
}

fn color(element: u32, corner: u32) -> vec4f {
    return linear(paint[place(draw.colors_each, element, corner)]);
}

// Normalises a vector, and leaves zero as it is.
fn unit(direction: vec3f) -> vec3f {
    return direction * inverseSqrt(max(dot(direction, direction), 1e-36));
}

// The corners of two triangles that make a square from 0 to 1.
fn square(index: u32) -> vec2u {
    return (vec2(0x32u, 0x2cu) >> vec2(index % 6u)) & vec2(1u);
}

// Moves `center` by an offset in radii. Away from its middle a cube face has more pixels to the degree, and more so
// outwards than sideways, so there the offset grows to keep its angle.
fn widen(center: vec4f, offset: vec2f) -> vec4f {
    let tangent = (center.xy / max(center.w, 1e-9) - draw.ahead_ndc) * draw.tangent_per_ndc;
    // No part of a face is as much as 60 degrees from its middle.
    let secant = min(sqrt(1.0 + dot(tangent, tangent)), 2.0);
    let outwards = unit(vec3(tangent, 0.0)).xy;
    let stretched = secant * (offset + (secant - 1.0) * dot(offset, outwards) * outwards);
    return center + vec4(stretched * draw.radius_px * draw.ndc_per_px * center.w, 0.0, 0.0);
}

struct Mark {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    // From the middle of a disc, in radii.
    @location(1) offset: vec2f,
}

@vertex
fn dot_vertex(@builtin(vertex_index) id: u32) -> Mark {
    return Mark(select(NOWHERE, draw.clip_from_node * point(id), is_finite(point(id))), color(id, 0u), vec2(0.0));
}

// The equilateral triangle around a disc.
@vertex
fn disc_vertex(@builtin(vertex_index) index: u32) -> Mark {
    let id = index / 3u;
    let corner = index % 3u;
    let offset = select(vec2(select(-1.7321, 1.7321, corner == 1u), -1.0), vec2(0.0, 2.0), corner == 2u);
    let clip = widen(draw.clip_from_node * point(id), offset);
    return Mark(select(NOWHERE, clip, is_finite(point(id))), color(id, 0u), offset);
}

// A rectangle that reaches half its width beyond each end, so that lines which share a point leave no gap.
@vertex
fn line_vertex(@builtin(vertex_index) index: u32) -> Mark {
    let id = index / 6u;
    let ends = array(point(indices[2u * id]), point(indices[2u * id + 1u]));
    let start = draw.clip_from_node * ends[0];
    let end = draw.clip_from_node * ends[1];
    // The line is cut at the near plane first, since what lies behind the eye has no place in the picture.
    let inside = vec2(start.w - start.z, end.w - end.z);
    let cut = inside.x / (inside.x - inside.y);
    let along = select(vec2(0.0, 1.0), vec2(cut), inside < vec2(0.0));
    let first = select(start, mix(start, end, cut), inside.x < 0.0);
    let last = select(end, mix(start, end, cut), inside.y < 0.0);
    let span = (last.xy / last.w - first.xy / first.w) / draw.ndc_per_px;
    let way = select(vec2(1.0, 0.0), normalize(span), dot(span, span) > 1e-12);

    let corner = square(index);
    let side = vec2f(corner) * 2.0 - 1.0;
    let center = select(first, last, corner.x == 1u);
    let offset = way * side.x + vec2(-way.y, way.x) * side.y;
    let is_drawn = is_finite(ends[0]) && is_finite(ends[1]) && any(inside >= vec2(0.0));
    let clip = select(NOWHERE, widen(center, offset), is_drawn);
    return Mark(clip, mix(color(id, 0u), color(id, 1u), along[corner.x]), vec2(0.0));
}

@fragment
fn mark_fragment(mark: Mark) -> @location(0) vec4f {
    if dot(mark.offset, mark.offset) > 1.0 || mark.color.a < 0.5 {
        discard;
    }
    return vec4(mark.color.rgb, 1.0);
}

struct Face {
    @builtin(position) clip: vec4f,
    // A colour, or texture coordinates.
    @location(0) color: vec4f,
    @location(1) normal: vec3f,
    @location(2) to_eye: vec3f,
}

@vertex
fn face_vertex(@builtin(vertex_index) index: u32) -> Face {
    let corner = index % 3u;
    var id = index / 3u;
    if draw.is_chosen != 0u {
        id = chosen[id];
    }
    let a = point(indices[3u * id]);
    let b = point(indices[3u * id + 1u]);
    let c = point(indices[3u * id + 2u]);
    let position = select(select(a, b, corner == 1u), c, corner == 2u);
    let to_eye = draw.eye - (draw.room_from_node * position).xyz;

    let flat = unit(draw.cofactors * cross(unit((b - a).xyz), unit((c - a).xyz)));
    var normal = flat;
    if draw.normals_each != 0u {
        let at = 3u * place(draw.normals_each, id, corner);
        normal = unit(draw.cofactors * vec3(normals[at], normals[at + 1u], normals[at + 2u]));
    }
    // The side that is seen is lit, whichever way the triangle is wound.
    normal = select(normal, -normal, dot(normal, flat) * dot(flat, to_eye) < 0.0);

    var paints = vec4(0.0);
    if TEXTURED {
        paints = vec4(bitcast<vec2f>(vec2(paint[2u * index], paint[2u * index + 1u])), 0.0, 0.0);
    } else {
        paints = color(index / 3u, corner);
    }
    let is_drawn = is_finite(a) && is_finite(b) && is_finite(c);
    return Face(select(NOWHERE, draw.clip_from_node * position, is_drawn), paints, normal, to_eye);
}

@fragment
fn face_fragment(face: Face) -> @location(0) vec4f {
    var color = face.color;
    if TEXTURED {
        color = textureSample(picture, filtering, face.color.xy);
    }
    if color.a < 0.5 {
        discard;
    }
    return vec4(shade(untextured(color.rgb), unit(face.normal), unit(face.to_eye)), 1.0);
}

struct Letter {
    @builtin(position) clip: vec4f,
    // Eight rows of eight dots.
    @location(0) @interpolate(flat) glyph: vec2u,
    @location(1) dots: vec2f,
}

// The node's coordinates count letters and lines, from the top left.
@vertex
fn text_vertex(@builtin(vertex_index) index: u32) -> Letter {
    let id = index / 6u;
    let corner = square(index);
    let cell = vec2f(vec2(id % draw.columns, id / draw.columns) + corner);
    let glyph = vec2(paint[2u * id], paint[2u * id + 1u]);
    return Letter(draw.clip_from_node * vec4(cell, 0.0, 1.0), glyph, vec2f(corner) * vec2(8.0, 10.0));
}

@fragment
fn text_fragment(letter: Letter) -> @location(0) vec4f {
    // A line has an empty row above its glyphs and another below.
    let at = vec2u(clamp(vec2i(letter.dots), vec2(0), vec2(7, 9)) - vec2(0, 1));
    let rows = select(letter.glyph.x, letter.glyph.y, at.y >= 4u);
    let is_ink = at.y < 8u && ((rows >> (at.y % 4u * 8u + at.x)) & 1u) != 0u;
    let color = linear(select(draw.background, draw.ink, is_ink));
    if color.a < 0.5 {
        discard;
    }
    return vec4(color.rgb, 1.0);
}
