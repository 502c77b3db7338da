// The last step of a surface's fragment shader, in a cell or among volumes. Elsewhere the call is left out, since passing
// it the pixel's place gives the shader one more input, which slows down every small triangle.

@if(in_volumes) import super::medium::seen_through_volumes;
import super::view::{IS_IN_CELL, metres_deep, span_in_cell};

// Leaves out what lies beyond the task's cell, and puts the volumes in front of a blended surface.
//
// The volumes have been drawn already, over all that lies behind the surface. Blending the surface as it is seen through
// them takes away just the light that it hides, and so gives the same as drawing everything from far to near.
fn finish(color: vec4f, pixel: vec4f) -> vec4f {
    if IS_IN_CELL {
        let span = span_in_cell(pixel.xy);
        let depth = metres_deep(pixel.z);
        if depth < span.x || depth >= span.y {
            discard;
        }
    }
    var seen = color.rgb;
    @if(in_volumes) if color.a > 0.0 {
        seen = seen_through_volumes(seen, pixel);
    }
    return vec4(seen, color.a);
}
