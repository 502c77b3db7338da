// One round of tallying the solids that each pixel's point of the cut lies in. mod.rs explains the rounds.
//
// A tally has the number of solids in W. In the last round XYZ have the sum of their colours, and before that the sums of
// three digits of their smallness. Each term is centred on zero, which keeps the sums small on their way.

import package::kinds::model::instance::{Instance, room_position, stretch};
import package::shader::section::is_before_cut;
import package::shader::view::project;

const DIGIT_VALUES = vec3(1024.0, 32.0, 1.0);

override IS_FIRST_ROUND = true;
override IS_LAST_ROUND = true;

@group(1) @binding(0) var earlier_tallies: texture_2d<f32>;

struct TalliedFace {
    @builtin(position) @invariant clip: vec4f,
    // What a ray adds that leaves the solid here.
    @location(0) @interpolate(flat) term: vec4f,
    @location(1) @interpolate(flat) smallness: f32,
}

// The instance has its solid's colour and smallness in place of its own colour.
@vertex
fn tally_vertex(@location(0) position: vec3f, instance: Instance) -> TalliedFace {
    let digits = vec3f((vec3(u32(instance.color.a)) >> vec3(10u, 5u, 0u)) & vec3(31u)) - 16.0;
    let term = vec4(select(digits, instance.color.rgb - 32.0, IS_LAST_ROUND), 1.0) * sign(stretch(instance));
    return TalliedFace(project(room_position(instance, position)), term, dot(digits, DIGIT_VALUES));
}

@fragment
fn tally_fragment(face: TalliedFace, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    if is_before_cut(face.clip.xy, face.clip.z) {
        discard;
    }
    if !IS_FIRST_ROUND {
        let earlier = textureLoad(earlier_tallies, vec2i(face.clip.xy), 0);
        if earlier.w < 0.5 || face.smallness * earlier.w < dot(earlier.xyz, DIGIT_VALUES) {
            discard;
        }
    }
    return select(face.term, -face.term, is_front);
}
