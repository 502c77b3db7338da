// Lines, each a narrow rectangle in the picture. They are not lit.

import common::srgb::from_srgba;
@if(needs_finish) import package::shader::surface::finish;
import package::shader::view::{MASK, project, view};
import super::field::{HAS_FIELD, field_color, field_sample};
import super::instance::{Instance, SEE_THROUGH, opacity, pool, room_position};

const END_WORDS = 5u;
// A line is brought this many pixels nearer, so that it shows on the surface that it lies in.
const LINE_LIFT_PX = 2.0;

struct Stroke {
    @builtin(position) clip: vec4f,
    // With a field, red and green have its sample.
    @location(0) color: vec4f,
}

fn line_end(end: u32, instance: Instance) -> Stroke {
    let at = end * END_WORDS;
    let position = room_position(instance, bitcast<vec3f>(vec3(pool[at], pool[at + 1u], pool[at + 2u])));
    var color = instance.color.rgb * from_srgba(unpack4x8unorm(pool[at + 4u])).rgb;
    if HAS_FIELD {
        color = vec3(field_sample(bitcast<f32>(pool[at + 4u])), 0.0);
    }
    return Stroke(project(position), vec4(color, opacity(instance)));
}

// Moves an end that is behind the near plane onto it, since it has no place in the picture.
fn cut_at_near_plane(end: Stroke, other: Stroke) -> Stroke {
    let inside = vec2(end.clip.w - end.clip.z, other.clip.w - other.clip.z);
    if inside.x >= 0.0 || inside.y < 0.0 {
        return end;
    }
    let share = inside.x / (inside.x - inside.y);
    return Stroke(mix(end.clip, other.clip, share), mix(end.color, other.color, share));
}

// Each end draws one of the rectangle's two triangles: both corners at that end, and one at the other.
@vertex
fn line_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> Stroke {
    let own = line_end(index / 3u, instance);
    let other = line_end((index / 3u) ^ 1u, instance);
    let first = cut_at_near_plane(own, other);
    let last = cut_at_near_plane(other, own);
    let span = (last.clip.xy / last.clip.w - first.clip.xy / first.clip.w) / view.ndc_per_px;
    let is_first_end = (index / 3u) % 2u == 0u;
    let along = select(vec2(select(-1.0, 1.0, is_first_end), 0.0), normalize(span), dot(span, span) > 1e-12);

    // The rectangle reaches half its width beyond each end, so that lines which share one leave no gap.
    let corner = index % 3u;
    var stroke = first;
    var offset = -along;
    if corner == 2u {
        stroke = last;
        offset = along;
    }
    offset += vec2(-along.y, along.x) * select(-1.0, 1.0, corner == 0u);
    let shift = offset * view.min_radius_px * view.ndc_per_px * stroke.clip.w;
    let depth = stroke.clip.z * (1.0 + LINE_LIFT_PX / view.focal_px);
    return Stroke(vec4(stroke.clip.xy + shift, depth, stroke.clip.w), select(stroke.color, vec4(1.0), MASK));
}

@fragment
fn line_fragment(stroke: Stroke) -> @location(0) vec4f {
    var color = stroke.color.rgb;
    if HAS_FIELD {
        color = field_color(color.rg);
    }
    var drawn = vec4(color, select(1.0, stroke.color.a, SEE_THROUGH));
    @if(needs_finish) drawn = finish(drawn, stroke.clip);
    return drawn;
}
