// Points, each a disc that faces the eye, cut out of one triangle. They are fetched by hand, because an instance for
// each is slow.

const POINT_WORDS = 6u;

override MASK = false;

@group(2) @binding(0) var<storage> slab: array<u32>;

struct Disc {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) color: vec3f,
    // From the middle, in radii.
    @location(1) offset: vec2f,
}

@vertex
fn point_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> Disc {
    let at = index / 3u * POINT_WORDS;
    let position = room_position(instance, bitcast<vec3f>(vec3(slab[at], slab[at + 1u], slab[at + 2u])));
    let normal_bits = slab[at + 3u];
    var color = material.base_color.rgb * linear_from_srgb(unpack4x8unorm(slab[at + 4u])).rgb;
    if normal_bits != 0u {
        // Scanners do not agree on which way a normal points.
        let normal = room_normal(instance, normal_bits);
        let to_eye = unit(camera.eye - position);
        color = shade(untextured(color), select(-normal, normal, dot(normal, to_eye) >= 0.0), to_eye);
    }

    // The picture stretches what lies far from straight ahead, and more so outwards than sideways. So a disc that must
    // cover a pixel needs a smaller angle there.
    let sight = position - camera.eye;
    let ahead = transpose(camera.clip_from_room)[3].xyz;
    let cosine = dot(unit(sight), ahead);
    let least_radii = camera.min_radius_px / camera.focal_px * dot(sight, ahead) * vec2(1.0, cosine);
    let true_radius = bitcast<f32>(slab[at + 5u]) * abs(instance.stretch);
    let radii = max(vec2(min(true_radius, camera.max_point_angle * length(sight))), least_radii);
    let across = transpose(camera.clip_from_room)[0].xyz;
    let sideways = unit(cross(sight, select(ahead, across, abs(cosine) > 0.9999)));
    let outwards = cross(sideways, unit(sight));

    // The equilateral triangle around the unit circle.
    let corner = index % 3u;
    let offset = select(vec2(select(-1.7321, 1.7321, corner == 1u), -1.0), vec2(0.0, 2.0), corner == 2u);
    let step = sideways * offset.x * radii.x + outwards * offset.y * radii.y;
    let clip = project(position) + camera.clip_from_room * vec4(step, 0.0);
    return Disc(clip, select(color, vec3(1.0), MASK), offset);
}

@fragment
fn point_fragment(disc: Disc) -> @location(0) vec4f {
    if dot(disc.offset, disc.offset) > 1.0 {
        discard;
    }
    return vec4(disc.color, 1.0);
}
