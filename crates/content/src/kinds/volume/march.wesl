// All volumes of a task, as far as the opaque surfaces.

import common::geometry::whole_view_corner;
import package::shader::medium::{begin_ray, cast_to, light_so_far};
import package::shader::view::metres_deep;

const MAX_SAMPLES = 16u;

@group(1) @binding(0) var depth: texture_depth_2d;
@group(1) @binding(0) var depth_samples: texture_depth_multisampled_2d;

@vertex
fn volume_vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return whole_view_corner(index);
}

@fragment
fn volume_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    begin_ray(pixel.xy);
    cast_to(metres_deep(textureLoad(depth, vec2i(pixel.xy), 0)));
    return light_so_far();
}

// One ray serves all of a pixel's samples. It stops at the depth of each in turn, and the results are averaged.
@fragment
fn multisampled_volume_fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let count = min(textureNumSamples(depth_samples), MAX_SAMPLES);
    var sum = vec4f(0.0);
    // Depth is reversed, and none is above one.
    var reached = 2.0;
    begin_ray(pixel.xy);
    for (var done = 0u; done < count;) {
        var nearest = -1.0;
        var equals = 0u;
        for (var index = 0u; index < count; index++) {
            let own = textureLoad(depth_samples, vec2i(pixel.xy), i32(index));
            if own < reached && own >= nearest {
                equals = select(1u, equals + 1u, own == nearest);
                nearest = own;
            }
        }
        cast_to(metres_deep(nearest));
        sum += light_so_far() * f32(equals);
        reached = nearest;
        done += max(equals, 1u);
    }
    return sum / f32(count);
}
