// Impostors, each the outline of a spheroid.

import common::geometry::{disc_corner, unit};
import common::srgb::from_srgba;
import package::shader::light::shade;
import package::shader::view::{project, view};
import super::disc::Disc;
import super::instance::{Instance, pool, room_position, stretch, turn_normal, unpack_normal, untextured};
import super::points::{DiscCorner, corner_of, cut_disc};

const IMPOSTOR_WORDS = 7u;
// The light is fitted to three points of the spheroid at this distance from its middle, which halves its area.
const LIT_RADIUS = 0.7071;

// The direction in a mesh's coordinates that its instance turns into this one of the room.
fn mesh_direction(instance: Instance, direction: vec3f) -> vec3f {
    let shrink = 1.0 / stretch(instance);
    let x = instance.x.xyz * shrink;
    let y = instance.y.xyz * shrink;
    let z = instance.z.xyz * shrink;
    return unit(mat3x3(cross(y, z), cross(z, x), cross(x, y)) * direction * sign(shrink));
}

fn impostor_disc(impostor: u32, instance: Instance) -> Disc {
    let at = impostor * IMPOSTOR_WORDS;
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

    // Where instances stand close, only their tops or sides show. So the light varies across an impostor too, by
    // the least-squares plane through the three points.
    var light = vec3(0.0);
    var gradient = mat2x3f();
    for (var corner = 0u; corner < 3u; corner++) {
        let offset = disc_corner(corner) * 0.5 * LIT_RADIUS;
        let on_ball = ball_from_outline * vec3(offset, LIT_RADIUS);
        let normal = turn_normal(instance, mesh_from_ball * (on_ball * radii.yyx / radii.x));
        let share = shade(untextured(color, instance.factors.zw), view.eye - sight, normal, unit(sight)) / 3.0;
        light += share;
        gradient += mat2x3(share * offset.x, share * offset.y) * (2.0 / dot(offset, offset));
    }
    let x = clip_step(instance, sideways * radii.x);
    let y = clip_step(instance, mesh_from_ball * (ball_from_outline[1] * radii.xxy));
    return Disc(project(room_position(instance, center)), x, y, light, gradient);
}

fn clip_step(instance: Instance, step: vec3f) -> vec4f {
    return view.clip_from_room * vec4(dot(instance.x.xyz, step), dot(instance.y.xyz, step), dot(instance.z.xyz, step), 0.0);
}

@vertex
fn impostor_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> DiscCorner {
    return corner_of(impostor_disc(index / 3u, instance), index, instance);
}

@fragment
fn impostor_fragment(corner: DiscCorner) -> @location(0) vec4f {
    return cut_disc(corner, 1.0);
}
