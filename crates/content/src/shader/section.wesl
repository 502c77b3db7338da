// The planes of the scene's sections. They are given in a pixel's coordinates and the depth buffer's values, so these
// functions hold for any projection. Depth is reversed, so the greater is nearer.

import super::view::view;

// With several samples, a face may reach this far beyond a plane.
const MAX_OVERHANG_PX = 4.0;

// Whether sections cut what the pipeline draws.
override IS_CUT = false;

// Whether a section hides what lies at that pixel and that depth.
fn is_cut_away(pixel: vec2f, depth: f32) -> bool {
    var is_hidden = false;
    for (var index = 0u; index < view.section_count; index++) {
        is_hidden |= is_beyond_plane(index, pixel, depth);
    }
    return is_hidden;
}

// The same for a face that is drawn with several samples. Its depth is that at the pixel's middle, which it need not cover.
// So for a face that is seen edge on, that depth may be far from all of it. Such a face stays only where the whole pixel does.
// This takes derivatives, so it must be called before any pixel is discarded.
fn is_face_cut_away(pixel: vec2f, depth: f32) -> bool {
    let slope = vec2(dpdx(depth), dpdy(depth));
    var is_hidden = depth <= 0.0;
    for (var index = 0u; index < view.section_count; index++) {
        let plane = view.section_planes[index];
        let doubt = dot(abs(plane.xy + plane.z * slope), vec2(0.5)) - MAX_OVERHANG_PX / view.focal_px;
        is_hidden |= dot(plane, vec4(pixel, depth, 1.0)) < max(doubt, 0.0);
    }
    return is_hidden;
}

// Whether it lies between the eye and what stays.
fn is_before_cut(pixel: vec2f, depth: f32) -> bool {
    var is_before = false;
    for (var index = 0u; index < view.section_count; index++) {
        is_before |= is_entered(index) && is_beyond_plane(index, pixel, depth);
    }
    return is_before;
}

fn is_beyond_plane(index: u32, pixel: vec2f, depth: f32) -> bool {
    return dot(view.section_planes[index], vec4(pixel, depth, 1.0)) < 0.0;
}

// Whether the eye is on the side of a plane that is hidden.
fn is_entered(index: u32) -> bool {
    return view.section_planes[index].z < 0.0;
}

// The part of a pixel's ray that stays. There is none unless it is nearer at its entry than at its exit.
struct KeptSpan {
    entry_depth: f32,
    exit_depth: f32,
    entry_plane: u32,
}

fn kept_span(pixel: vec2f) -> KeptSpan {
    var span = KeptSpan(1e20, 0.0, 0u);
    for (var index = 0u; index < view.section_count; index++) {
        let plane = view.section_planes[index];
        let depth = -dot(plane.xyw, vec3(pixel, 1.0)) / plane.z;
        if !is_entered(index) {
            span.exit_depth = max(span.exit_depth, depth);
        } else if depth < span.entry_depth {
            span.entry_depth = depth;
            span.entry_plane = index;
        }
    }
    return span;
}
