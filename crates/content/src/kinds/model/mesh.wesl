// Triangles: as depth alone, as a mask, lit at their corners, lit at each pixel, or coloured by a field.

import common::geometry::unit;
import common::srgb::from_srgba;
import package::shader::light::shade;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{project, view};
import super::deformation::deform;
import super::field::{field_color, field_sample, shade_field};
import super::fragment::{BLENDED, Fragment, shade_fragment};
import super::instance::{Instance, SEE_THROUGH, opacity, room_normal, room_position, untextured};
import super::instance::{turn_normal, unpack_normal};
import super::layers::{last_uvs_in_room, shade_layered_fragment};
import super::uv_sets::more_uvs;

override TWO_SIDED = false;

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

fn fragment_of(corner: Corner, front: bool) -> Fragment {
    let uv = corner.uv_and_factors.xy;
    return Fragment(corner.to_eye.xyz, corner.normal, front, corner.color, corner.uv_and_factors.zw, uv);
}

fn finish_shaded(corner: Corner, shaded: vec4f) -> vec4f {
    var drawn = shaded;
    drawn.a *= select(1.0, corner.to_eye.w, SEE_THROUGH);
    @if(needs_finish) drawn = finish(drawn, corner.clip);
    return drawn;
}

@fragment
fn shaded_fragment(corner: Corner, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return finish_shaded(corner, shade_fragment(fragment_of(corner, front)));
}

@fragment
fn layered_fragment(corner: Corner, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return finish_shaded(corner, shade_layered_fragment(fragment_of(corner, front)));
}

// What a vertex that deforms, or that has several sets of texture coordinates, has beyond its position and its normal.
struct Extras {
    @location(2) color: vec4f,
    @location(3) uv: vec2f,
    @location(9) record: u32,
    @location(10) second_uv: vec2f,
    @location(11) third_uv: vec2f,
    @location(12) fourth_uv: vec2f,
}

// A `Corner`, with the further texture coordinates.
struct ExtendedCorner {
    @builtin(position) @invariant clip: vec4f,
    @location(0) to_eye: vec4f,
    @location(1) normal: vec3f,
    @location(2) color: vec4f,
    @location(3) uv_and_factors: vec4f,
    @location(9) second_uv: vec2f,
    @location(10) last_uvs: vec4f,
}

@vertex
fn extended_mask_vertex(vertex: Vertex, extras: Extras, instance: Instance) -> @builtin(position) @invariant vec4f {
    return project(room_position(instance, deform(extras.record, vertex.position, vec3(0.0)).position));
}

@vertex
fn extended_vertex(vertex: Vertex, extras: Extras, instance: Instance) -> ExtendedCorner {
    let deformed = deform(extras.record, vertex.position, unpack_normal(vertex.normal));
    let corner = place_corner(Vertex(deformed.position, 0u), instance, from_srgba(extras.color), extras.uv);
    let normal = turn_normal(instance, deformed.normal);
    let last_uvs = last_uvs_in_room(instance, vec4(extras.third_uv, extras.fourth_uv));
    return ExtendedCorner(corner.clip, corner.to_eye, normal, corner.color, corner.uv_and_factors, extras.second_uv, last_uvs);
}

// What an `ExtendedCorner` has beyond a `Corner`.
struct MoreUvs {
    @location(9) second: vec2f,
    @location(10) last: vec4f,
}

fn extended_fragment_of(corner: Corner, more: MoreUvs, front: bool) -> Fragment {
    more_uvs = array(more.second, more.last.xy, more.last.zw);
    // Vertices without normals ask for flat shading. The side that shows is the one which faces the eye.
    let across = cross(unit(dpdx(corner.to_eye.xyz)), unit(dpdy(corner.to_eye.xyz)));
    let of_front = select(-across, across, (dot(across, corner.to_eye.xyz) > 0.0) == front);
    var fragment = fragment_of(corner, front);
    fragment.normal = select(corner.normal, of_front, all(corner.normal == vec3(0.0)));
    return fragment;
}

@fragment
fn extended_fragment(corner: Corner, more: MoreUvs, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return finish_shaded(corner, shade_fragment(extended_fragment_of(corner, more, front)));
}

@fragment
fn extended_layered_fragment(corner: Corner, more: MoreUvs, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return finish_shaded(corner, shade_layered_fragment(extended_fragment_of(corner, more, front)));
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
