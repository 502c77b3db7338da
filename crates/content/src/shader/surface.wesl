// The last step of a surface's fragment shader, in a cell, in a section, among volumes or with a highlight. Elsewhere the
// call is left out, since passing it the pixel's place gives the shader one more input, which slows down every small
// triangle.

@if(in_volumes) import super::medium::seen_through_volumes;
import super::section::{IS_CUT, is_cut_away, is_face_cut_away};
import super::view::{IS_IN_CELL, MASK, metres_deep, span_in_cell};

// A highlighted surface has this share of this colour, which keeps some of its shading.
const HIGHLIGHT_COLOR = vec3(1.0, 0.36, 0.02);
const HIGHLIGHT_SHARE = 0.7;

override IS_HIGHLIGHTED = false;
override IS_MULTISAMPLED = false;
// Whether it draws triangles, and discards none of their pixels before this step.
override HAS_WHOLE_FACES = false;

// Leaves out what lies beyond the task's cell or a section, and puts the volumes in front of a blended surface.
//
// The volumes have been drawn already, over all that lies behind the surface. Blending the surface as it is seen through
// them takes away just the light that it hides, and so gives the same as drawing everything from far to near.
fn finish(color: vec4f, pixel: vec4f) -> vec4f {
    if IS_CUT && IS_MULTISAMPLED && HAS_WHOLE_FACES {
        if is_face_cut_away(pixel.xy, pixel.z) {
            discard;
        }
    } else if IS_CUT && is_cut_away(pixel.xy, pixel.z) {
        discard;
    }
    if IS_IN_CELL {
        let span = span_in_cell(pixel.xy);
        let depth = metres_deep(pixel.z);
        if depth < span.x || depth >= span.y {
            discard;
        }
    }
    var seen = color.rgb;
    if IS_HIGHLIGHTED && !MASK {
        let brightness = saturate(0.25 + 1.5 * dot(seen, vec3(0.3, 0.5, 0.2)));
        seen = mix(seen, HIGHLIGHT_COLOR * brightness, HIGHLIGHT_SHARE);
    }
    @if(in_volumes) if color.a > 0.0 {
        seen = seen_through_volumes(seen, pixel);
    }
    return vec4(seen, color.a);
}
