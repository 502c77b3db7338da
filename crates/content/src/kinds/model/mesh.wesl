// Triangles: as depth alone, as a mask, lit at their corners, lit at each pixel, or coloured by a field.

import common::geometry::unit;
import common::srgb::from_srgba;
import package::shader::light::shade;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{project, view};
import super::field::{field_color, field_sample, shade_field};
import super::instance::{Instance, SEE_THROUGH, material, opacity, room_normal, room_position, untextured};

override TWO_SIDED = false;
override CUTOUT = false;
override BLENDED = false;
// A bit for each texture that the material has.
override TEXTURES = 0u;

const BASE_COLOR = 0u;
const METALLIC_ROUGHNESS = 1u;
const NORMAL = 2u;
const OCCLUSION = 3u;
const EMISSIVE = 4u;

@group(1) @binding(1) var base_color_image: texture_2d<f32>;
@group(1) @binding(2) var base_color_sampler: sampler;
@group(1) @binding(3) var metallic_roughness_image: texture_2d<f32>;
@group(1) @binding(4) var metallic_roughness_sampler: sampler;
@group(1) @binding(5) var normal_image: texture_2d<f32>;
@group(1) @binding(6) var normal_sampler: sampler;
@group(1) @binding(7) var occlusion_image: texture_2d<f32>;
@group(1) @binding(8) var occlusion_sampler: sampler;
@group(1) @binding(9) var emissive_image: texture_2d<f32>;
@group(1) @binding(10) var emissive_sampler: sampler;

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: u32,
}

@vertex
fn mask_vertex(@location(0) position: vec3f, instance: Instance) -> @builtin(position) @invariant vec4f {
    return project(room_position(instance, position));
}

@fragment
fn mask_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    var drawn = vec4(1.0);
    @if(needs_finish) drawn = finish(drawn, pixel);
    return drawn;
}

struct LitCorner {
    @builtin(position) @invariant clip: vec4f,
    @location(0) front: vec3f,
    @location(1) back: vec3f,
}

fn light_corner(vertex: Vertex, instance: Instance, color: vec3f) -> LitCorner {
    let position = room_position(instance, vertex.position);
    let normal = room_normal(instance, vertex.normal);
    let to_eye = unit(view.eye - position);
    let surface = untextured(instance.color.rgb * color, instance.factors.zw);
    var corner = LitCorner(project(position), shade(surface, position, normal, to_eye), vec3(0.0));
    if TWO_SIDED {
        corner.back = shade(surface, position, -normal, to_eye);
    }
    return corner;
}

@vertex
fn lit_vertex(vertex: Vertex, instance: Instance) -> LitCorner {
    return light_corner(vertex, instance, vec3(1.0));
}

@vertex
fn lit_colored_vertex(vertex: Vertex, @location(2) color: vec4f, instance: Instance) -> LitCorner {
    return light_corner(vertex, instance, from_srgba(color).rgb);
}

@fragment
fn lit_fragment(corner: LitCorner, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    var drawn = vec4(select(corner.front, corner.back, TWO_SIDED && !front), 1.0);
    @if(needs_finish) drawn = finish(drawn, corner.clip);
    return drawn;
}

struct Corner {
    @builtin(position) @invariant clip: vec4f,
    // The way to the eye, and in W the item's opacity. A location of its own would slow down every small triangle.
    @location(0) to_eye: vec4f,
    @location(1) normal: vec3f,
    @location(2) color: vec4f,
    // The texture coordinates, and then metalness and roughness.
    @location(3) uv_and_factors: vec4f,
}

fn place_corner(vertex: Vertex, instance: Instance, color: vec4f, uv: vec2f) -> Corner {
    let position = room_position(instance, vertex.position);
    let normal = room_normal(instance, vertex.normal);
    let to_eye = vec4(view.eye - position, opacity(instance));
    return Corner(project(position), to_eye, normal, instance.color * color, vec4(uv, instance.factors.zw));
}

@vertex
fn plain_vertex(vertex: Vertex, instance: Instance) -> Corner {
    return place_corner(vertex, instance, vec4(1.0), vec2(0.0));
}

@vertex
fn colored_vertex(vertex: Vertex, @location(2) color: vec4f, instance: Instance) -> Corner {
    return place_corner(vertex, instance, from_srgba(color), vec2(0.0));
}

@vertex
fn textured_vertex(vertex: Vertex, @location(2) color: vec4f, @location(3) uv: vec2f, instance: Instance) -> Corner {
    return place_corner(vertex, instance, from_srgba(color), uv);
}

fn has(slot: u32) -> bool {
    return (TEXTURES & (1u << slot)) != 0u;
}

fn image_point(slot: u32, uv: vec2f) -> vec2f {
    let point = vec3(uv, 1.0);
    let row = 2u * slot;
    return vec2(dot(material.image_from_uv[row].xyz, point), dot(material.image_from_uv[row + 1u].xyz, point));
}

// The tangents come from screen-space derivatives, so they suit every level of detail and mirrored textures too.
fn bend(normal: vec3f, position: vec3f, uv: vec2f) -> vec3f {
    let texel = textureSample(normal_image, normal_sampler, uv).xyz * 2.0 - 1.0;
    let uv_x = dpdx(uv);
    let uv_y = dpdy(uv);
    let handedness = sign(uv_x.x * uv_y.y - uv_x.y * uv_y.x);
    let right = (dpdx(position) * uv_y.y - dpdy(position) * uv_x.y) * handedness;
    // Green points up the image, against V.
    let up = (dpdx(position) * uv_y.x - dpdy(position) * uv_x.x) * handedness;
    let tangent = unit(right - normal * dot(normal, right));
    let across = cross(normal, tangent);
    let bitangent = across * sign(dot(across, up));
    return unit((tangent * texel.x + bitangent * texel.y) * material.normal_scale + normal * texel.z);
}

@fragment
fn shaded_fragment(corner: Corner, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let uv = corner.uv_and_factors.xy;
    var color = corner.color;
    if has(BASE_COLOR) {
        color *= textureSample(base_color_image, base_color_sampler, image_point(BASE_COLOR, uv));
    }
    var surface = untextured(color.rgb, corner.uv_and_factors.zw);
    if has(METALLIC_ROUGHNESS) {
        let at = image_point(METALLIC_ROUGHNESS, uv);
        let texel = textureSample(metallic_roughness_image, metallic_roughness_sampler, at);
        surface.roughness *= texel.g;
        surface.metallic *= texel.b;
    }
    if has(OCCLUSION) {
        let texel = textureSample(occlusion_image, occlusion_sampler, image_point(OCCLUSION, uv));
        surface.occlusion = mix(1.0, texel.r, material.occlusion_strength);
    }
    if has(EMISSIVE) {
        surface.emissive *= textureSample(emissive_image, emissive_sampler, image_point(EMISSIVE, uv)).rgb;
    }
    var normal = unit(corner.normal);
    if has(NORMAL) {
        normal = bend(normal, -corner.to_eye.xyz, image_point(NORMAL, uv));
    }
    if CUTOUT && color.a < material.alpha_cutoff {
        discard;
    }
    let lit = shade(surface, view.eye - corner.to_eye.xyz, select(-normal, normal, front), unit(corner.to_eye.xyz));
    let alpha = select(1.0, color.a, BLENDED) * select(1.0, corner.to_eye.w, SEE_THROUGH);
    var drawn = vec4(lit, alpha);
    @if(needs_finish) drawn = finish(drawn, corner.clip);
    return drawn;
}

struct FieldCorner {
    @builtin(position) @invariant clip: vec4f,
    // The way to the eye, and in W the surface's opacity.
    @location(0) to_eye: vec4f,
    @location(1) normal: vec3f,
    // At the middle of a pixel that the triangle covers only in part, the value may be one that it has nowhere.
    @location(2) @interpolate(perspective, centroid) field: vec2f,
}

@vertex
fn field_vertex(vertex: Vertex, @location(2) value: f32, instance: Instance) -> FieldCorner {
    let position = room_position(instance, vertex.position);
    let alpha = select(1.0, instance.color.a, BLENDED) * opacity(instance);
    let normal = room_normal(instance, vertex.normal);
    return FieldCorner(project(position), vec4(view.eye - position, alpha), normal, field_sample(value));
}

@fragment
fn field_fragment(corner: FieldCorner) -> @location(0) vec4f {
    let color = field_color(corner.field);
    let lit = shade_field(color, unit(corner.normal), unit(corner.to_eye.xyz));
    var drawn = vec4(lit, select(1.0, corner.to_eye.w, BLENDED || SEE_THROUGH));
    @if(needs_finish) drawn = finish(drawn, corner.clip);
    return drawn;
}
