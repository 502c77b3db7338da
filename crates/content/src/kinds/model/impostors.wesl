// Impostors, each the outline of a spheroid, cut out of one triangle.

import common::geometry::{disc_corner, unit};
import common::srgb::from_srgba;
import package::shader::light::shade;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{project, view};
import super::instance::{
    Instance, SEE_THROUGH, opacity, pool, room_position, stretch, turn_normal, unpack_normal, untextured,
};

const IMPOSTOR_WORDS = 7u;
// Each corner is lit as the spheroid is at this distance from its middle, which halves its area.
const LIT_RADIUS = 0.7071;

struct Outline {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    // From the middle, in radii.
    @location(1) offset: vec2f,
}

// The direction in a mesh's coordinates that its instance turns into this one of the room.
fn mesh_direction(instance: Instance, direction: vec3f) -> vec3f {
    let shrink = 1.0 / stretch(instance);
    let x = instance.x.xyz * shrink;
    let y = instance.y.xyz * shrink;
    let z = instance.z.xyz * shrink;
    return unit(mat3x3(cross(y, z), cross(z, x), cross(x, y)) * direction * sign(shrink));
}

@vertex
fn impostor_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> Outline {
    let at = index / 3u * IMPOSTOR_WORDS;
    let center = bitcast<vec3f>(vec3(pool[at], pool[at + 1u], pool[at + 2u]));
    let axis = unit(unpack_normal(pool[at + 3u]));
    let color = from_srgba(unpack4x8unorm(pool[at + 4u])).rgb;
    let sight = view.eye - room_position(instance, center);
    var radii = bitcast<vec2f>(vec2(pool[at + 5u], pool[at + 6u]));
    radii *= min(1.0, view.max_point_angle * length(sight) / (max(radii.x, radii.y) * abs(stretch(instance))));
    radii = max(radii, 0.01 * radii.yx);

    // The spheroid is a stretched ball. On that ball, the outline is the circle around the direction of the eye.
    let to_eye = mesh_direction(instance, sight);
    let cosine = dot(axis, to_eye);
    let any_other = select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(axis.x) > 0.5);
    let sideways = unit(cross(axis, select(to_eye, any_other, abs(cosine) > 0.9999)));
    let outwards = cross(sideways, axis);
    let leaning = normalize(vec2(radii.x * cosine, radii.y * dot(outwards, to_eye)) / radii.x);
    let ball_from_outline = mat3x3(1.0, 0.0, 0.0, 0.0, leaning.x, -leaning.y, 0.0, leaning.y, leaning.x);
    let mesh_from_ball = mat3x3(sideways, outwards, axis);

    let offset = disc_corner(index);
    let corner = center + mesh_from_ball * (ball_from_outline * vec3(offset, 0.0) * radii.xxy);
    let lit_point = ball_from_outline * vec3(offset * 0.5 * LIT_RADIUS, LIT_RADIUS);
    let normal = turn_normal(instance, mesh_from_ball * (lit_point * radii.yyx / radii.x));
    let lit = shade(untextured(color, instance.factors.zw), normal, unit(sight));
    return Outline(project(room_position(instance, corner)), vec4(lit, opacity(instance)), offset);
}

@fragment
fn impostor_fragment(outline: Outline) -> @location(0) vec4f {
    if dot(outline.offset, outline.offset) > 1.0 {
        discard;
    }
    var drawn = vec4(outline.color.rgb, select(1.0, outline.color.a, SEE_THROUGH));
    @if(needs_finish) drawn = finish(drawn, outline.clip);
    return drawn;
}
