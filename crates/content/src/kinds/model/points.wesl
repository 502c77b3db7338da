// Points, each a disc that faces the eye. Outside compute passes, a disc is cut out of one triangle.

import common::geometry::{disc_corner, unit};
import common::srgb::from_srgba;
import package::shader::light::shade;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{MASK, project, view};
import super::disc::{Disc, color_on, point_on};
import super::field::{HAS_FIELD, field_color, field_sample, shade_field};
import super::instance::{Instance, SEE_THROUGH, opacity, pool, room_normal, room_position, stretch, untextured};

const POINT_WORDS = 6u;

struct DiscCorner {
    @builtin(position) clip: vec4f,
    @location(0) color: vec4f,
    // From the middle, in radii.
    @location(1) offset: vec2f,
}

fn point_disc(point: u32, instance: Instance) -> Disc {
    let at = point * POINT_WORDS;
    let position = room_position(instance, bitcast<vec3f>(vec3(pool[at], pool[at + 1u], pool[at + 2u])));
    let normal_bits = pool[at + 3u];
    var color = instance.color.rgb * from_srgba(unpack4x8unorm(pool[at + 4u])).rgb;
    if HAS_FIELD {
        color = field_color(field_sample(bitcast<f32>(pool[at + 4u])));
    }
    if normal_bits != 0u && HAS_FIELD {
        color = shade_field(color, room_normal(instance, normal_bits), unit(view.eye - position));
    } else if normal_bits != 0u {
        // Scanners do not agree on which way a normal points.
        let normal = room_normal(instance, normal_bits);
        let to_eye = unit(view.eye - position);
        let facing_normal = select(-normal, normal, dot(normal, to_eye) >= 0.0);
        color = shade(untextured(color, instance.factors.zw), position, facing_normal, to_eye);
    }

    // The picture stretches what lies far from straight ahead, and more so outwards than sideways. So a disc that must
    // cover a pixel needs a smaller angle there.
    let sight = position - view.eye;
    let ahead = transpose(view.clip_from_room)[3].xyz;
    let cosine = dot(unit(sight), ahead);
    let least_radii = view.min_radius_px / view.focal_px * dot(sight, ahead) * vec2(1.0, cosine);
    let true_radius = bitcast<f32>(pool[at + 5u]) * abs(stretch(instance));
    let radii = max(vec2(min(true_radius, view.max_point_angle * length(sight))), least_radii);
    let across = transpose(view.clip_from_room)[0].xyz;
    let sideways = unit(cross(sight, select(ahead, across, abs(cosine) > 0.9999)));
    let outwards = cross(sideways, unit(sight));

    let x = view.clip_from_room * vec4(sideways * radii.x, 0.0);
    let y = view.clip_from_room * vec4(outwards * radii.y, 0.0);
    return Disc(project(position), x, y, select(color, vec3(1.0), MASK), mat2x3f());
}

fn corner_of(disc: Disc, index: u32, instance: Instance) -> DiscCorner {
    let offset = disc_corner(index);
    return DiscCorner(point_on(disc, offset), vec4(color_on(disc, offset), opacity(instance)), offset);
}

@vertex
fn point_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> DiscCorner {
    return corner_of(point_disc(index / 3u, instance), index, instance);
}

// The alpha of an opaque point, by which eye-dome lighting knows it.
fn point_alpha() -> f32 {
    return select(1.0, 0.0, view.eye_dome_angle > 0.0);
}

fn cut_disc(disc: DiscCorner, opaque_alpha: f32) -> vec4f {
    if dot(disc.offset, disc.offset) > 1.0 {
        discard;
    }
    var drawn = vec4(saturate(disc.color.rgb), select(opaque_alpha, disc.color.a, SEE_THROUGH));
    @if(needs_finish) drawn = finish(drawn, disc.clip);
    return drawn;
}

@fragment
fn point_fragment(corner: DiscCorner) -> @location(0) vec4f {
    return cut_disc(corner, point_alpha());
}
